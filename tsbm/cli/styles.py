"""What `--style` accepts: a name, a blend or a timeline."""

import math
from collections.abc import Collection

from tsbm.errors import TsbmError

Blend = str | dict[str, float]


def parse_style(text: str, known: Collection[str]) -> Blend | list[tuple[float, Blend]]:
    """Read "cat", "cat:0.7,drunk:0.3" or "cat,cat+drunk@4,drunk@8" as `MotionModel.generate` takes them."""
    if text in known or "@" not in text:
        return _blend(text, known, text)
    timeline: list[tuple[float, Blend]] = []
    for stage in text.split(","):
        blend, at, time = stage.rpartition("@")
        if not at and timeline:
            raise _unreadable(text, f"{stage.strip()!r} has no time")
        style = _blend(blend if at else stage, known, text)
        if isinstance(style, dict) and len(style) == 1:
            raise _unreadable(text, "within a timeline, a blend's styles are joined by +")
        timeline.append((_number(time.strip().removesuffix("s"), text) if at else 0.0, style))
    return timeline


def _blend(blend: str, known: Collection[str], text: str) -> Blend:
    if blend in known:
        return blend
    terms = [term.strip() for term in blend.split(",")]
    terms = [part.strip() for term in terms for part in ([term] if _named(term, known) else term.split("+"))]
    weights: dict[str, float] = {}
    weighted = set()
    for term in terms:
        name, colon, weight = (term, "", "") if term in known or ":" not in term else term.rpartition(":")
        name = name.strip()
        if not name or name in weights:
            raise _unreadable(text, f"{name!r} comes twice" if name else "a style's name is missing")
        weights[name] = _number(weight, text) if colon else 1 / len(terms)
        weighted.add(colon)
    if len(weighted) > 1:
        raise _unreadable(text, "only some of the styles have a weight")
    return terms[0] if weighted == {""} and len(terms) == 1 else weights


def _named(term: str, known: Collection[str]) -> bool:
    return term in known or term.rpartition(":")[0] in known


def _number(word: str, text: str) -> float:
    try:
        number = float(word.strip().removesuffix("%")) / (100 if "%" in word else 1)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise _unreadable(text, f"{word!r} is not a number")
    return number


def _unreadable(text: str, why: str) -> TsbmError:
    return TsbmError(f"--style {text}: {why}; write cat, cat:0.7,drunk:0.3 or cat,cat+drunk@4,drunk@8.")
