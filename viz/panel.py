"""One figure on its floor, seen by a camera that follows it."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tsbm.viz import colours, raster
from tsbm.viz.cloud import Cloud
from tsbm.viz.figure import Figure
from tsbm.viz.raster import Array

DISTANCE = 3.4  # from the camera to the figure, in body heights like every length here
PITCH = np.radians(13)
LIGHT = (0.42, 0.3)  # where the shadow of a point one unit up falls: to the right, and beyond


class Panel:
    """Draws a figure's frames into the box (left, top, width, height) of a canvas."""

    def __init__(self, figure: Figure | Cloud, box: tuple[int, int, int, int], angle: float, fps: float):
        self.figure, self.box = figure, box
        _, _, width, height = box
        self._target = _smooth(figure.centre, 0.3 * fps)
        # Smoothed as a direction first, so that a pirouette does not swing the camera round.
        facing = _smooth(figure.facing, fps, ends="even")
        self._yaw = _smooth(np.unwrap(np.arctan2(facing[:, :1], facing[:, 2:]), axis=0), fps)[:, 0]
        self._yaw += np.radians(angle)

        # Jumps widen the view; a climb beyond that lifts it.
        tops = np.fmax.reduce(figure.points[:, :, 1], axis=1, initial=0)
        tall = float(np.clip(tops.max(), 1, 1.4))
        self._target[:, 1] = 0.5 * tall + _smooth(np.maximum(tops - tall, 0)[:, None], 0.3 * fps)[:, 0]
        # A long creature, or a person lying down, needs more room than one who walks.
        reach = np.linalg.norm(figure.points[:, :, ::2] - figure.centre[:, None, ::2], axis=-1)
        wide = max(0.92, 2.3 * float(np.nanmedian(np.fmax.reduce(reach, axis=1))))
        self._focal = DISTANCE * min(height / (1.36 * tall), width / wide)
        self._shade, self._shadow, self._nearest, self._sides = np.zeros((4, height, width))

    def draw(self, canvas: NDArray[np.uint8], frame: int) -> None:
        """Paint into `canvas` (height, width, 4)."""
        left, top = self.box[:2]
        target, yaw = self._target[frame], self._yaw[frame]
        x, up, z = (self.figure.points[frame] - (target[0], 0, target[2])).T
        across, beyond = x * np.cos(yaw) - z * np.sin(yaw), -x * np.sin(yaw) - z * np.cos(yaw)

        rows = self._floor_rows(target[1])
        raster.shade_floor(self._shade, rows, target[0], target[2], yaw)
        shadows = raster.without_gaps(self._shadows(across, np.maximum(up, 0), beyond))
        raster.shade_shadows(self._shadow, rows, shadows)
        ramp = colours.FLOOR.view(np.uint32).ravel()
        raster.paint_floor(canvas.view(np.uint32)[..., 0], left, top, self._shade, self._shadow, ramp)
        self._nearest.fill(-np.inf)
        paint = colours.SEED if frame < self.figure.n_seed_frames else colours.FIGURE
        capsules = raster.without_gaps(self._capsules(across, up - target[1], beyond, paint))
        raster.paint_capsules(canvas, left, top, self._nearest, self._sides, capsules)

    def _floor_rows(self, target_height: float) -> Array:
        height = self.box[3]
        rise = (0.5 * height - 0.5 - np.arange(height)) / self._focal
        fall = np.sin(PITCH) - rise * np.cos(PITCH)
        depth = (target_height + DISTANCE * np.sin(PITCH)) / np.maximum(fall, 1e-3)
        beyond = depth * (np.cos(PITCH) + rise * np.sin(PITCH)) - DISTANCE * np.cos(PITCH)
        return np.column_stack([beyond, np.where(fall > 1e-3, depth / self._focal, 0)])

    def _shadows(self, across: Array, up: Array, beyond: Array) -> Array:
        ends = self.figure.ends
        cast = np.column_stack([across + LIGHT[0] * up, beyond + LIGHT[1] * up])[ends].reshape(-1, 4)
        return np.column_stack([cast, 0.8 * self.figure.radii.mean(axis=1), 0.014 + 0.03 * up[ends].mean(axis=1)])

    def _capsules(self, across: Array, up: Array, beyond: Array, paint: Array) -> Array:
        _, _, width, height = self.box
        depth = np.maximum(DISTANCE + beyond * np.cos(PITCH) - up * np.sin(PITCH), 0.2)
        scale = self._focal / depth
        x = 0.5 * width + across * scale
        y = 0.5 * height - (up * np.cos(PITCH) + beyond * np.sin(PITCH)) * scale
        ends = np.column_stack([x, y, -depth * self._focal / DISTANCE, scale])[self.figure.ends]
        ends[..., 3] *= self.figure.radii
        capsules = np.column_stack([ends.reshape(-1, 8), paint[self.figure.sides + 1], self.figure.sides])
        return capsules[np.argsort(ends[:, 0, 2] + ends[:, 1, 2])]


def _smooth(track: Array, frames: float, ends: Literal["odd", "even"] = "odd") -> Array:
    """Blur each column. Odd ends keep the slope, so the camera never lags; even ends ignore a T-pose."""
    half = int(3 * frames) + 1
    weights = np.exp(-0.5 * (np.arange(-half, half + 1) / frames) ** 2)
    padded = np.pad(track, ((half, half), (0, 0)), mode="reflect", reflect_type=ends)
    return np.column_stack([np.convolve(column, weights / weights.sum(), "valid") for column in padded.T])
