"""Markers as something to draw: a ball for each, and sticks between those that keep their distance."""

import re

import numpy as np
from numpy.typing import NDArray

from tsbm.datasets import clouds
from tsbm.datasets.markers import Markers
from tsbm.datasets.units import upright
from tsbm.errors import TsbmError
from tsbm.viz import colours, raster
from tsbm.viz.figure import film_times
from tsbm.viz.raster import Array

BALL, STICK = 0.0125, 0.0042  # radii, in lengths of the cloud
_LEFT = re.compile(r"(?i:left)|(?<![A-Za-z])[lL]|L$")
_TO_RIGHT = {"l": "r", "L": "R", "Left": "Right", "LEFT": "RIGHT"}


class Cloud:
    """What `Figure` is to a skeleton, with the same attributes. `points` are NaN in gaps."""

    def __init__(self, clip: Markers, seed: Markers | None, fps: float):
        times, self.n_seed_frames = film_times(clip, seed, fps)
        self._label = clip.label
        points = clip.at(times[self.n_seed_frames :])
        if seed is not None:
            if not set(clip.names) <= set(seed.names):
                raise TsbmError(
                    f"{seed.source or 'The seed'}: its markers are not those of the clip it leads into; "
                    "give the seed that the clip was generated from."
                )
            before = seed.select(clip.names).at(times[: self.n_seed_frames] + seed.duration)
            points = np.concatenate([before, points])
        if np.isnan(points).all():
            raise TsbmError(f"{clip.source or 'The clip'}: no marker is seen in these frames; choose other frames.")
        self.points = points @ upright(clip.up) / clouds.size(points)

        balls, sticks = np.arange(len(clip.names)).repeat(2).reshape(-1, 2), clouds.sticks(points)
        self.ends = np.concatenate([balls, sticks])
        self.radii = np.repeat([(BALL, BALL), (STICK, STICK)], [len(balls), len(sticks)], axis=0)
        sides = _sides(clip.names)
        self.sides = np.where(sides[self.ends[:, 0]] == sides[self.ends[:, 1]], sides[self.ends[:, 0]], 0)
        # A floor at zero is the laboratory's. Otherwise the cloud stands on its lowest points.
        lowest = np.percentile(np.nanmin(clouds.poses(self.points)[..., 1], axis=1), 5)
        self.points[..., 1] -= lowest - BALL if not 0 < lowest < 0.15 else 0
        self.centre = _mean(self.points)
        left, right = self.points[:, sides < 0], self.points[:, sides > 0]
        self.facing = np.cross(_mean(left) - _mean(right), (0, 1, 0)) + np.array([0, 0, 1e-6])

    def caption(self, frame: int) -> str:
        return self._label or ""


def _sides(names: tuple[str, ...]) -> NDArray[np.intp]:
    """-1 and 1 for markers that are named as a pair, such as LKNE and RKNE, and 0 for the rest."""
    places, sides = {name: at for at, name in enumerate(names)}, np.zeros(len(names), np.intp)
    for at, name in enumerate(names):
        for side in _LEFT.finditer(name):
            twin = places.get(name[: side.start()] + _TO_RIGHT.get(side[0], "right") + name[side.end() :])
            if twin is not None:
                sides[[at, twin]] = -1, 1
    return sides


def _mean(points: Array) -> Array:
    """The middle of what is seen in each frame, `(frames, 3)`, joined up across frames that show nothing."""
    frames = np.flatnonzero(np.isfinite(points).any(axis=(1, 2)))
    if not len(frames):
        return np.zeros((len(points), 3))
    means = np.nanmean(points[frames], axis=1)
    return np.column_stack([np.interp(np.arange(len(points)), frames, axis) for axis in means.T])


class FlatPanel:
    """What `Panel` is to a figure in space, for points in a picture: seen straight on, by a camera that stays."""

    def __init__(self, figure: Cloud, box: tuple[int, int, int, int], up: str):
        self.figure, self.box = figure, box
        _, _, width, height = box
        # Back in the file's own axes, the picture's X runs to the right.
        self._places = (figure.points @ upright(up).T)[..., :2] * (1, 1 if up == "-y" else -1)
        low, high = np.nanmin(self._places, axis=(0, 1)), np.nanmax(self._places, axis=(0, 1))
        zoom = float((np.array([0.92 * width, 0.78 * height]) / np.maximum(high - low, 0.1)).min())
        self._places = (self._places - (low + high) / 2) * zoom + (width / 2, height / 2)
        self._radii = figure.radii * np.clip(zoom, 0.5 * height, height)
        self._nearest, self._sides = np.zeros((2, height, width))

    def draw(self, canvas: NDArray[np.uint8], frame: int) -> None:
        left, top, width, height = self.box
        figure = self.figure
        canvas[top : top + height, left : left + width, :3] = colours.SKY
        ends = np.dstack([self._places[frame][figure.ends], 0 * self._radii, self._radii]).reshape(-1, 8)
        paint = colours.SEED if frame < figure.n_seed_frames else colours.FIGURE
        capsules = np.column_stack([ends, paint[figure.sides + 1], figure.sides])[::-1]
        self._nearest.fill(-np.inf)
        raster.paint_capsules(canvas, left, top, self._nearest, self._sides, raster.without_gaps(capsules))
