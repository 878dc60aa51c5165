"""What `--style` accepts: a name, a blend or a timeline."""

import math
import re
from collections.abc import Collection, Sequence

from tsbm.errors import TsbmError

Blend = str | dict[str, float]

# Within a known name, the separators are swapped for private-use characters while the text is split.
_SEPARATORS, _STAND_INS = ",+:@", "\ue000\ue001\ue002\ue003"
_HIDE, _SHOW = str.maketrans(_SEPARATORS, _STAND_INS), str.maketrans(_STAND_INS, _SEPARATORS)


def parse_style(text: str, known: Collection[str], one_value: bool = False) -> Blend | list[tuple[float, Blend]]:
    """Read "cat", "cat:0.7,drunk:0.3" or "cat,cat+drunk@4,drunk@8" as `MotionModel.generate` takes them.

    With `one_value`, the style is a single real value, so "speed:1" is a whole stage of a timeline.
    """
    if text in known:
        return text
    names = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    hidden = re.sub(rf"(?<![^,+])\s*(?:{names})\s*(?![^,+:@])", lambda name: name[0].translate(_HIDE), text)
    if "@" not in hidden:
        return _blend(hidden, text)
    timeline: list[tuple[float, Blend]] = []
    for stage in hidden.split(","):
        blend, at, time = stage.rpartition("@")
        if not at and timeline:
            raise _unreadable(text, f"{stage.strip().translate(_SHOW)!r} has no time")
        style = _blend(blend if at else stage, text)
        if isinstance(style, dict) and len(style) == 1 and not one_value:
            raise _unreadable(text, "within a timeline, a blend's styles are joined by +")
        timeline.append((_number(time.strip().removesuffix("s"), text) if at else 0.0, style))
    return timeline


def values_in(labels: Sequence[str | None]) -> list[Blend] | None:
    """The real-valued styles that labels such as "speed:1.2,stride:1.4" spell, if all of them do."""
    value = r"[^\W\d][^,+:@]*:\s*-?[\d.]+(e-?\d+)?\s*"
    spelled = [label for label in labels if label and re.fullmatch(rf"{value}(,\s*{value})*", label)]
    return [_blend(label, label) for label in spelled] if len(spelled) == len(labels) else None


def _blend(blend: str, text: str) -> Blend:
    terms = re.split("[,+]", blend)
    weights: dict[str, float] = {}
    weighted = set()
    for term in terms:
        name, colon, weight = term.rpartition(":") if ":" in term else (term, "", "")
        name = name.strip().translate(_SHOW)
        if not name or name in weights:
            raise _unreadable(text, f"{name!r} comes twice" if name else "a style's name is missing")
        weights[name] = _number(weight, text) if colon else 1 / len(terms)
        weighted.add(colon)
    if len(weighted) > 1:
        raise _unreadable(text, "only some of the styles have a weight")
    return next(iter(weights)) if weighted == {""} and len(terms) == 1 else weights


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
