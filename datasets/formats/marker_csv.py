"""Markers in CSV: the exports of Motive, Vicon Nexus and DeepLabCut, and tsbm's own plain table."""

import re
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import TypeVar

import numpy as np

from tsbm.datasets.formats.marker_fields import in_metric_units, markers_from, needs_up, one_line
from tsbm.datasets.formats.marker_rows import END, START, Row, Rows, rate_in, write_rows
from tsbm.datasets.formats.text import quoted
from tsbm.datasets.markers import Markers
from tsbm.datasets.names import as_text, from_text
from tsbm.datasets.notices import listed, notice
from tsbm.errors import TsbmError

LEAST_LIKELIHOOD = 0.1  # Under this, DeepLabCut has not found the part, and its point is anywhere in the picture.
_VIDEO_FPS = 30
_FLAGS = re.IGNORECASE | re.MULTILINE
_COLUMN = re.compile(r"(.+) ([XYZ]) \((m|cm|mm|px)(?: (up|down))?\)", re.IGNORECASE)
_SECTIONS = "Devices|Trajectories|Model Outputs|Joints|Segments|Events"
# How each starts, and where its separator shows.
SIGNATURES = {
    "motive": re.compile(rf"{START}Format Version{END}\d", _FLAGS),
    "vicon": re.compile(rf'{START}({_SECTIONS})[ \t,;|"]*\n{START}[\d.,]+[ \t,;|"]*$', _FLAGS),
    # The scorer's name, over every column, can make the first row longer than what is looked at.
    "deeplabcut": re.compile(
        rf'{START}scorer{END}(.*\n{START}(individuals|bodyparts)\b|(?P<who>\w[\w.-]*)([\t,;|" ]+(?P=who)){{5}})', _FLAGS
    ),
    "marker csv": re.compile(rf"{START}frame{END}time \(s\).*? X \((m|cm|mm|px)( up| down)?\)", _FLAGS),
}
_SEPARATOR = re.compile(rf"{START}(Format Version|Frame|scorer){END}", _FLAGS)

Key = TypeVar("Key", bound=Hashable)


def parse(kind: str, text: str, path: Path, fps: float | None = None) -> Markers:
    """`kind` is the one of `SIGNATURES` that the text starts with."""
    readers: dict[str, Callable[[Rows, float | None], Markers]]
    readers = {"motive": _motive, "vicon": _vicon, "deeplabcut": _deeplabcut, "marker csv": _plain}
    found = _SEPARATOR.search(text)
    return readers[kind](Rows(text, path, found["separator"] if found else ","), fps)


def _grouped(cells: Iterable[tuple[int, Key, str]]) -> list[tuple[Key, dict[str, int]]]:
    """From each column's number, owner and axis: each owner's columns by axis. An axis seen again starts another."""
    groups: list[tuple[Key, dict[str, int]]] = []
    latest: dict[Key, dict[str, int]] = {}
    for column, owner, axis in cells:
        if owner not in latest or axis.lower() in latest[owner]:
            latest[owner] = {}
            groups.append((owner, latest[owner]))
        latest[owner][axis.lower()] = column
    return groups


def _columns(rows: Rows, groups: list[tuple[str, dict[str, int]]], axes: Iterable[str]) -> list[int]:
    if not groups:
        raise rows.error("the header names no position; export the file with markers' positions.")
    for name, own in groups:
        for axis in set(axes) - own.keys():
            raise rows.error(f"{quoted(name)} has no {axis} column; export the file again.")
    return [own[axis] for _, own in groups for axis in axes]


def _padded(rows: list[Row]) -> list[Row]:
    return [row + [""] * (max(map(len, rows)) - len(row)) for row in rows]


def _motive(rows: Rows, fps: float | None) -> Markers:
    first = rows.find("Format Version", "its header")
    fields = dict(zip(map(str.lower, first[::2]), first[1::2], strict=False))
    declared = rate_in(fields.get("export frame rate") or fields.get("capture frame rate", ""), rows)
    header = [rows.take("its Frame row")]
    while header[-1][0].lower() != "frame":
        header.append(rows.take("its Frame row"))
    while header and not any(re.search("marker|rigid body|bone", cell, re.IGNORECASE) for cell in header[0][2:]):
        del header[0]
    if len(header) < 4:
        raise rows.error("the rows of types and names are missing above this; export the file with its header.")
    types, names, *_, kinds, axes = _padded(header)
    found = _grouped(
        (column, (types[column].lower(), names[column]), axis)
        for column, axis in enumerate(axes)
        if kinds[column].lower() == "position"
    )
    # A body's markers come twice, as solved and as seen. Only those seen have true gaps.
    seen = {name for (kind, name), _ in found if kind == "marker"}
    groups = [(name, own) for (kind, name), own in found if not (kind.endswith(" marker") and name in seen)]
    labelled = [(name, own) for name, own in groups if not name.lower().startswith("unlabeled")]
    if 0 < len(labelled) < len(groups):
        notice(rows.path, f"{len(groups) - len(labelled)} unlabelled markers were left out.")
        groups = labelled
    body = rows.numbers([0, 1, *_columns(rows, groups, "xyz")])
    points = body.on_frames(body.values[:, 2:].reshape(len(body.values), -1, 3))
    rate, unit = fps or body.rate(declared, body.values[:, 1]), fields.get("length units", "")
    return markers_from(rows.path, [name for name, _ in groups], points, rate, unit, usual_up="y")


def _vicon(rows: Rows, fps: float | None) -> Markers:
    rows.find("Trajectories", "any Trajectories section")
    declared = rate_in(rows.take("the rate of its trajectories")[0], rows)
    names, axes, units = _padded([rows.take(f"the {what} of its trajectories") for what in ("names", "axes", "units")])
    if axes[0].lower() != "frame" or units[0]:
        raise rows.error("Trajectories must be followed by rows of names, axes and units; export the file again.")
    for column in range(1, len(names)):
        names[column] = names[column] or names[column - 1]
    # Velocities and accelerations have primes after their axes.
    groups = _grouped((at, names[at], axis) for at, axis in enumerate(axes) if axis.lower() in ("x", "y", "z"))
    columns = _columns(rows, groups, "xyz")
    body = rows.numbers([0, *columns], until=lambda row: row[0][:1].isalpha() and not any(map(str.strip, row[1:])))
    points = body.on_frames(body.values[:, 1:].reshape(len(body.values), -1, 3))
    rate = fps or body.rate(declared)
    return markers_from(rows.path, [name for name, _ in groups], points, rate, units[columns[0]], usual_up="z")


def _deeplabcut(rows: Rows, fps: float | None) -> Markers:
    rows.find("scorer", "its header")
    header = [rows.take("its coords row")]
    while header[-1][0].lower() != "coords":
        header.append(rows.take("its coords row"))
    *owners, coords = _padded(header)
    known = ("x", "y", "z", "likelihood")
    columns = (column for column, axis in enumerate(coords) if axis.lower() in known)
    groups = _grouped((column, ":".join(row[column] for row in owners), coords[column]) for column in columns)
    axes = [axis for axis in known if axis in "xy" or any(axis in own for _, own in groups)]
    body = rows.numbers([0, *_columns(rows, groups, axes)])
    points = body.values[:, 1:].reshape(len(body.values), -1, len(axes))
    if "likelihood" in axes:
        doubtful = points[..., -1] < LEAST_LIKELIHOOD
        points = np.where(doubtful[..., None], np.nan, points[..., :-1])
        if doubtful.any():
            notice(rows.path, f"{doubtful.sum()} points with a likelihood under {LEAST_LIKELIHOOD} are gaps.")
    if fps is None:
        notice(rows.path, f"DeepLabCut saves no frame rate, so {_VIDEO_FPS} is assumed; set it with fps (--fps).")
    clip = markers_from(rows.path, [name for name, _ in groups], body.on_frames(points), fps or body.rate(_VIDEO_FPS))
    return clip if "z" in axes else clip.replace(up="-y")  # A picture's rows count downward.


def _plain(rows: Rows, fps: float | None) -> Markers:
    header = rows.find("frame", "its header")
    matches = {column: _COLUMN.fullmatch(cell) for column, cell in enumerate(header) if column > 1}
    found = {column: match for column, match in matches.items() if match}
    if others := [header[column] for column in matches if column not in found and header[column]]:
        notice(rows.path, f"columns that are no marker's were left out: {listed(others)}.")
    units = {match[3].lower() for match in found.values()}
    if len(units) > 1:
        raise rows.error(f"the columns are in {listed(sorted(units))}; give all markers in one unit.")
    groups = _grouped((column, from_text(match[1]), match[2]) for column, match in found.items())
    axes = "xyz" if any("z" in own for _, own in groups) else "xy"
    body = rows.numbers([0, 1, *_columns(rows, groups, axes)])
    points = body.on_frames(body.values[:, 2:].reshape(len(body.values), -1, len(axes)))
    rate, unit = fps or body.rate(None, body.values[:, 1]), units.pop()
    clip = markers_from(rows.path, [name for name, _ in groups], points, rate, "" if unit == "px" else unit)
    ups = ("-" * (match[4].lower() == "down") + match[2] for match in found.values() if match[4])
    return clip.replace(up=next(ups, None))


def write(clip: Markers, path: Path, name: str) -> None:
    """One row of names such as "LTOE X (mm)". The up axis is marked only where it would be inferred wrongly."""
    if len(clip) < 2:
        raise TsbmError(f"{name}: a table of one frame would lose the frame rate; write it as .trc or .c3d.")
    clip, unit = (clip, "px") if clip.in_pixels else in_metric_units(clip)
    axes = "XY" if clip.flat and "z" not in clip.up else "XYZ"
    marks = {clip.up[-1].upper(): " down" if clip.up[0] == "-" else " up"} if needs_up(clip) else {}
    titles = [f"{as_text(own)} {axis} ({unit}{marks.get(axis, '')})" for own in one_line(clip.names) for axis in axes]
    write_rows(path, [["frame", "time (s)", *titles]], 0, clip, len(axes), ",")
