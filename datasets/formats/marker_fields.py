"""Names, units and gaps, as marker files give them and as they are given to marker files."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tsbm.datasets import clouds
from tsbm.datasets.markers import Markers
from tsbm.datasets.names import distinct
from tsbm.datasets.notices import listed, notice
from tsbm.datasets.rotations import Floats
from tsbm.datasets.units import METRES_PER_UNIT, metres_in
from tsbm.errors import TsbmError


def markers_from(
    path: Path, names: Sequence[str], points: Floats, fps: float, unit: str = "", usual_up: str | None = None
) -> Markers:
    """A file's clip. `usual_up` is the axis that the file or its program suggests, but may have wrong."""
    names = [name or f"marker{number}" for number, name in enumerate(names, 1)]
    unique = distinct(names)
    if unique != names:
        renamed = (new for old, new in zip(names, unique, strict=True) if old != new)
        notice(path, f"markers share a name, so the later ones are called {listed(renamed)}.")
    partial = np.asarray(np.isnan(points).any(axis=2) & ~np.isnan(points).all(axis=2))
    if partial.any():
        whose = listed(name for name, own in zip(unique, partial.T, strict=True) if own.any())
        notice(path, f"{partial.sum()} points lack a coordinate, and are gaps: {whose}.")
    try:
        scale = metres_in(unit) if unit.isalpha() else None
    except TsbmError:
        notice(path, f"the unit {unit!r} is unknown, so it is inferred; set it with units (--units).")
        scale = None
    up = usual_up and clouds.infer_up(points, expected=usual_up)
    return Markers(unique, points, fps, up=up, metres_per_unit=scale, source=str(path))


def zeros_as_gaps(points: Floats, path: Path) -> Floats:
    """In a file that marks no gap, a marker that leaps to exactly (0, 0, 0) was lost there."""
    zero = (points == 0).all(axis=2)
    if np.isnan(points).any() or not zero.any():
        return points
    lost = np.zeros_like(zero)
    # One that is only at zero to begin with, or throughout, is the origin.
    for marker in np.flatnonzero(zero[1:].any(axis=0) & ((~zero).sum(axis=0) > 1)):
        track = points[~zero[:, marker], marker]
        usual_step = np.median(np.linalg.norm(np.diff(track, axis=0), axis=1))
        lost[:, marker] = zero[:, marker] & (np.linalg.norm(track, axis=1).min() > 3 * usual_step)
    if lost.any():
        notice(path, f"{lost.sum()} points at exactly (0, 0, 0) were taken for gaps.")
    return np.where(lost[..., None], np.nan, points)


def in_metric_units(clip: Markers) -> tuple[Markers, str]:
    """The clip in a unit that other programs know, and that unit's name. An odd one becomes millimetres."""
    for unit in ("m", "cm", "mm"):
        if math.isclose(clip.metres_per_unit, METRES_PER_UNIT[unit]):
            return clip, unit
    return clip.replace(points=clip.points * (1000 * clip.metres_per_unit), up=clip.up, metres_per_unit=0.001), "mm"


def needs_up(clip: Markers) -> bool:
    """Whether a reader would infer another up axis than the clip's."""
    return clouds.infer_up(clip.points, clip.flat) != clip.up


def one_line(names: Sequence[str]) -> list[str]:
    """Names without the tabs, line ends and outer spaces that a header cannot hold."""
    return distinct([" ".join(name.split()) or "marker" for name in names])
