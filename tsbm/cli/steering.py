"""What `--speed`, `--turn` and `--path` accept."""

import os.path
import re
from pathlib import Path
from typing import Any

from tsbm.errors import TsbmError
from tsbm.files import expand_home

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_POINT = rf"({_NUMBER})[\s,;]+({_NUMBER})"
_PATH_FORMS = "give points such as '0,0 0,3 2,5', a file with one on each line, circle:3 or eight:2"


def parse_schedule(option: str, text: str | None) -> list[tuple[float, float]] | None:
    """Read "1.2", or "0.8,1.4@5" for a change at 5 s."""
    if text is None:
        return None
    stages = [re.fullmatch(rf"\s*({_NUMBER})\s*(?:@\s*({_NUMBER})s?\s*)?", stage) for stage in text.split(",")]
    timed = [
        (float(stage[2] or 0), float(stage[1])) for at, stage in enumerate(stages) if stage and (stage[2] or not at)
    ]
    if len(timed) < len(stages):
        raise TsbmError(f"--{option} {text}: write a number such as 1.2, or 0.8,1.4@5 for a change at 5 s.")
    return timed


def path_file(text: str | None) -> list[Path]:
    """The file that `--path` names, if it names one."""
    return [expand_home(text)] if text and os.path.isfile(expand_home(text)) else []  # noqa: PTH113


def parse_path(text: str | None) -> Any:
    """Read points, a file of them, or a shape with its radius."""
    from tsbm.datasets.formats.text import decode, read_bytes
    from tsbm.motion import circle, figure_of_eight

    if text is None:
        return None
    if shape := re.fullmatch(rf"(circle|eight):({_NUMBER})", text):
        return (circle if shape[1] == "circle" else figure_of_eight)(float(shape[2]))
    for file in path_file(text):
        return _points_in(decode(read_bytes(file)), text)
    points = re.sub(r"[()\[\]]", " ", text)
    if not re.fullmatch(rf"\s*(?:{_NUMBER}\s*,\s*{_NUMBER}(?:[\s,;]+|$))+", points):
        raise TsbmError(f"--path {text}: this is no file and no list of points; {_PATH_FORMS}.")
    return [(float(left), float(ahead)) for left, ahead in re.findall(_POINT, points)]


def _points_in(content: str, name: str) -> list[tuple[float, float]]:
    points = []
    for number, line in enumerate(content.splitlines(), start=1):
        cells = line.partition("#")[0].replace('"', "").strip(" \t,;")
        # Beside a semicolon or a tab, a comma is a decimal one.
        if point := re.fullmatch(_POINT, re.sub(r"(?<=\d),(?=\d)", ".", cells) if re.search("[;\t]", cells) else cells):
            points.append((float(point[1]), float(point[2])))
        elif cells and (points or not re.match(r"[^\W\d]", cells)):  # Words before the first point are a header.
            raise TsbmError(f"{name}, line {number}: expected two numbers, metres to the left and ahead, as in 0.5,3.")
    return points
