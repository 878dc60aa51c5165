"""Curves through frames: smooth interpolation and easing."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsbm.jit import compiled

Array = NDArray[np.float64]


def ease(progress: ArrayLike) -> Array:
    """Rise from 0 to 1 as `progress` does, with no speed at either end."""
    share = np.clip(np.asarray(progress, dtype=np.float64), 0.0, 1.0)
    return share * share * (3 - 2 * share)


def interpolate(frames: Array, at: Array) -> Array:
    """Evaluate the Catmull-Rom spline through `frames` (time first) at fractional frame numbers."""
    whole = np.rint(at)
    if len(frames) == 1 or np.abs(at - whole).max(initial=0.0) < 1e-6:
        return np.take(frames, whole.astype(int), axis=0, mode="clip")
    flat = np.ascontiguousarray(frames, dtype=np.float64).reshape(len(frames), -1)
    return spline(flat, np.array(at, dtype=np.float64)).reshape(len(at), *frames.shape[1:])


@compiled
def spline(rows: Array, at: Array) -> Array:
    """`interpolate` for two or more rows of numbers. The line through each end's two rows carries on beyond it."""
    values, last = np.empty((len(at), rows.shape[1])), len(rows) - 2
    for frame in range(len(at)):
        left = min(max(int(at[frame]), 0), last)
        t = at[frame] - left
        for column in range(rows.shape[1]):
            b, c = rows[left, column], rows[left + 1, column]
            a = rows[left - 1, column] if left else 2 * b - c
            d = rows[left + 2, column] if left < last else 2 * c - b
            values[frame, column] = b + 0.5 * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))
    return values


def frame_step(fps: float, new_fps: float) -> float:
    """Old frames to a new one. Files round their frame time, so 120.0005 to 30 is exactly 4."""
    step = fps / new_fps
    return float(round(step)) if abs(step - round(step)) < 1e-3 * step else step


def every(step: float, n_frames: int, start: float = 0.0) -> Array:
    """Frame numbers `step` apart, from `start` to the last of `n_frames`."""
    return np.arange(start, n_frames - 1 + 1e-6, step, dtype=np.float64)


def running_mean(frames: Array, width: float) -> Array:
    """The mean over about `width` frames around each frame, over fewer at either end."""
    reach, at = round(width / 2 - 0.25), np.arange(len(frames))
    sums = np.concatenate([np.zeros((1, *frames.shape[1:])), np.cumsum(frames, axis=0)])
    start, stop = np.maximum(at - reach, 0), np.minimum(at + reach + 1, len(frames))
    return np.asarray((sums[stop] - sums[start]) / (stop - start).reshape(-1, *[1] * (frames.ndim - 1)))
