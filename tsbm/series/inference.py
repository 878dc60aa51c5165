"""Tells each column's kind from its values and its name."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from tsbm.errors import TsbmError
from tsbm.series.kinds import Amount, Angle, Choice, Column, Constant, MostlyZero
from tsbm.series.past import Array

KINDS = ("real", "non-negative", "mostly-zero", "binary", "categorical", "circular")
MOST_LEVELS = 40
_FEW_CODES, _RAREST_CODE = 8, 0.01
_ZEROS = 0.4
_PERCENT = re.compile(r"%|percent|prozent|humidity|(?<![a-z])(pct|rh)(?![a-z])", re.IGNORECASE)
_DIRECTION = re.compile(r"wind.?dir|direction|heading|bearing|azimuth|(?<![a-z])(dir|wd)(?![a-z])", re.IGNORECASE)


def column_of(name: str, values: Array, labels: list[str], kind: str | None = None) -> Column | None:
    """The column of this `kind`, or of the kind that fits. None for an empty one, or free text."""
    seen = values[~np.isnan(values)]
    levels, counts = np.unique(seen, return_counts=True)
    if kind is not None:
        kind = _checked(name, str(kind).lower().replace("_", "-").replace("nonneg", "non-neg"), levels, labels)
    if not len(seen) or (kind is None and labels and len(levels) > min(MOST_LEVELS, max(len(seen) / 2, 1))):
        return None
    if len(levels) == 1:
        return Constant(name=name, labels=labels, kind="constant", value=float(levels[0]))
    declared, whole = kind is not None, bool((levels % 1 == 0).all())
    kind = kind or _inferred(name, values, levels, counts / len(seen), bool(labels))
    if kind in ("binary", "categorical"):
        return Choice(name=name, labels=labels, kind=kind, levels=levels)
    if kind == "circular":
        period = 2 * np.pi if np.abs(levels).max() <= 2 * np.pi + 0.01 else 360.0
        angle = Angle(name=name, kind=kind, low=-period / 2 if levels[0] < 0 else 0.0, period=period)
        return replace(angle, bounded=not angle.rules_out(levels).any())
    high = _ceiling(name, seen)
    if kind == "mostly-zero":
        wet = seen[seen > 0]
        least, typical = float(wet.min()), float(np.sqrt(wet).mean())
        return MostlyZero(name=name, kind=kind, least=least, typical=typical, high=high, whole=whole)
    if kind == "real":
        return Amount(name=name, kind=kind, whole=whole and not declared)
    top, offset = float(levels[-1]), 0.1 * float(min(seen.std(), np.median(seen[seen > 0])))
    # Bent no further than it was seen, or a first frost would pass for a huge fall.
    bend: dict[str, Any] = {
        "power": _power(values + offset),
        "offset": offset,
        "bottom": float(np.quantile(seen, 0.02)),
    }
    return Amount(name=name, kind=kind, top=top, low=0.0, high=high, whole=whole, declared=declared, **bend)


def _ceiling(name: str, seen: Array) -> float:
    """1 or 100 for a share: it is named as one, has touched that top again and again, or crowds just below it."""
    top = 1.0 if seen.max() <= 1 else 100.0
    crowds = np.mean(top - seen < 0.05 * np.ptp(seen)) > 0.05 and np.mean(np.diff(seen) < 0) > 0.1
    is_share = (seen == top).sum() > 1 or crowds or (top == 100 and _PERCENT.search(name))
    return top if is_share and seen.max() <= top else np.inf


def _checked(name: str, kind: str, levels: Array, labels: list[str]) -> str:
    if kind not in KINDS:
        raise TsbmError(f"The kind of {name!r} is {kind!r}; choose one of {', '.join(KINDS)}.")
    most = {"binary": 2, "categorical": MOST_LEVELS}.get(kind)
    if most is None and labels:
        raise TsbmError(f"{name!r} holds text, so it cannot be {kind}; call it categorical, or leave it out.")
    if most is not None and len(levels) > most:
        raise TsbmError(f"{name!r} has {len(levels)} values, but a {kind} column at most {most}; choose another kind.")
    if kind in ("non-negative", "mostly-zero") and (levels < 0).any():
        raise TsbmError(f"{name!r} goes down to {levels[0]:g}, so it is not {kind}; call it real, or blank that value.")
    return kind


def _inferred(name: str, values: Array, levels: Array, shares: Array, is_text: bool) -> str:
    if len(levels) == 2:
        return "binary"
    if is_text:
        return "categorical"
    if _goes_round(name, values, levels):
        return "circular"
    # Codes are all in use, where counts have a rare tail or thin out as they rise.
    thins_out = levels[0] == 0 and (np.diff(shares[1:]) < 0).all() and shares[-1] < 0.1
    few = len(levels) <= min(_FEW_CODES, np.count_nonzero(~np.isnan(values)) / 10)
    if few and (levels % 1 == 0).all() and shares.min() >= _RAREST_CODE and not thins_out:
        return "categorical"
    if levels[0] == 0 and shares[0] >= _ZEROS:
        return "mostly-zero"
    return "non-negative" if levels[0] >= 0 else "real"


def _goes_round(name: str, values: Array, levels: Array) -> bool:
    """Tell if the values keep to one turn, and are named as a direction or cross from one end to the other."""
    jumps, span = np.abs(np.diff(values)), levels[-1] - levels[0]
    for period in 2 * np.pi, 360.0:
        low = -period / 2 if levels[0] < 0 else 0
        if levels[0] >= low - 0.002 * period and levels[-1] <= low + 1.002 * period:
            wraps, halves = (jumps > 0.8 * period).sum(), (np.abs(jumps / period - 0.6) < 0.1).sum()
            named = bool(_DIRECTION.search(name)) and len(levels) > _FEW_CODES * (period < 360)
            return bool(named or (span > 0.95 * period and wraps > max(halves, 1)))
    return False


def _power(values: Array) -> float:
    """The power under which steps are most alike in size, by Box and Cox's likelihood. 1 wins a close call."""
    if np.isnan(np.diff(values)).all():
        return 1.0
    powers, logs = np.array([1.0, 0.5, 0.1]), np.nanmean(np.log(values))
    fits = [(p - 1) * logs - np.log(np.nanmean(np.abs(np.diff(values**p / p))) + 1e-300) for p in powers]
    return float(powers[np.argmax(np.add(fits, [0.02, 0, 0]))])
