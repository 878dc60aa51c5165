"""Turning a style, a blend or a timeline into a weight for each style and frame."""

import logging
import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TypeGuard, cast

import numpy as np

from tsbm.errors import TsbmError
from tsbm.motion.curves import Array, ease

Blend = str | Mapping[str, float]
Style = Blend | Sequence[tuple[float, Blend]]

CHANGE_SECONDS = 1.0

logger = logging.getLogger("tsbm")


def is_amount(value: object) -> bool:
    """Whether `value` is a finite number, zero or more."""
    return isinstance(value, Real) and math.isfinite(value) and float(value) >= 0


def blend_weights(blend: Blend, known: Sequence[str]) -> Array:
    """Return (styles,) weights that sum to 1, from a style's name or a {name: weight} mapping."""
    weights = np.zeros(len(known))
    for name, weight in blend.items() if isinstance(blend, Mapping) else [(blend, 1.0)]:
        if str(name) not in known:
            raise TsbmError(f"Unknown style {str(name)!r}; this model knows {', '.join(known)}.")
        if not is_amount(weight):
            raise TsbmError(f"Style {name!r} has the weight {weight!r}; give a number, zero or more.")
        weights[known.index(str(name))] += weight
    if not weights.any():
        raise TsbmError("The blend has no weight above zero; give at least one style a positive weight.")
    weights /= weights.max()
    return np.asarray(weights / weights.sum())


def frame_weights(style: Style | None, known: Sequence[str], times: Array, before: Array | None) -> Array:
    """Return (len(times), styles) weights. `before` holds until the first style that is asked for."""
    changes = [] if style is None else _changes(style, known)
    if changes and (before is None or changes[0][0] == 0):
        before = changes.pop(0)[1]
    weights = np.tile(blend_weights(known[0], known) if before is None else before, (len(times), 1))
    for time, target in changes:
        weights += ease((times - time) / CHANGE_SECONDS)[:, None] * (target - weights)
    return weights


def warn_of_late_changes(style: Style | None, seconds: float) -> None:
    """Say so when a timeline, already checked, asks for a change that the motion will not reach."""
    late = [f"{time:g} s" for time, _ in style if time >= seconds] if _is_timeline(style) else []
    if late:
        logger.warning("The motion ends at %g s, before the change of style at %s.", seconds, ", ".join(late))


def _is_timeline(style: Style | None) -> TypeGuard[Sequence[tuple[float, Blend]]]:
    return isinstance(style, Sequence) and not isinstance(style, str)


def _changes(style: Style, known: Sequence[str]) -> list[tuple[float, Array]]:
    pairs = style if _is_timeline(style) else [(0.0, cast(Blend, style))]
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise TsbmError(
            f"Cannot read the style {style!r}; give a name, a blend such as {{{known[0]!r}: 0.7, ...}} "
            f"or a timeline such as [(0, {known[0]!r}), (8, ...)]."
        )
    changes = {}
    for time, blend in pairs:
        if not is_amount(time):
            raise TsbmError(f"The timeline has the time {time!r}; give seconds from the start, zero or more.")
        if time in changes:
            raise TsbmError(f"The timeline has two styles at {time:g} s; give one, or a blend of the two.")
        changes[time] = blend_weights(blend, known)
    return [(time, changes[time]) for time in sorted(changes)]
