"""What a cloud of markers tells without its names: which way is up, how long a unit is, and what is rigid.

Points are `(frames, markers, 3)`, with NaN in gaps.
"""

import math

import numpy as np
from numpy.typing import NDArray

from tsbm.datasets.rotations import Floats
from tsbm.datasets.units import UP_AXES, up_vector

_POSES = 256
_A_FIGURE = 12  # Fewer markers than this may be anything, of any shape.
_CUSTOM = {"z": 0.3, "y": 0.25}
_USUAL_SIZE = 1.0  # Metres. With a step of ten or more between units, anything from a leg to a horse fits.


def poses(points: Floats, most: int = _POSES) -> Floats:
    """Up to `most` frames from all over the clip, among those that show at least half of what the best one shows."""
    seen = np.isfinite(points[..., 0]).sum(axis=1)
    frames = np.flatnonzero(seen >= max(seen.max(initial=0) / 2, 1))
    if len(frames) > most:
        # Steps of the golden ratio cannot keep time with a gait, as even steps could.
        frames = frames[np.sort((np.arange(most) * 0.618034 % 1 * len(frames)).astype(int))]
    return points[frames]


def between(points: Floats, frames: Floats) -> Floats:
    """The points at frame numbers that need not be whole."""
    frames = frames.round(6)
    before, after = points[np.floor(frames).astype(int)], points[np.ceil(frames).astype(int)]
    return np.asarray(before + (frames % 1)[:, None, None] * (after - before))


def size(points: Floats) -> float:
    """The cloud's usual extent along its longest axis; for a single marker, that of its path. Never zero."""
    sample = poses(points)
    if not len(sample):
        return 1.0
    extent = np.quantile((np.nanmax(sample, axis=1) - np.nanmin(sample, axis=1)).max(axis=1), 0.75)
    return float(extent or (np.nanmax(sample, axis=(0, 1)) - np.nanmin(sample, axis=(0, 1))).max() or 1.0)


def infer_up(points: Floats, flat: bool = False, expected: str | None = None) -> str:
    """The axis along which the cloud is tall and stands on a steady floor near zero.

    The `expected` axis gives way only to clear evidence.
    """
    sample = poses(points) / size(points)
    if not len(sample) or (expected and points.shape[1] < _A_FIGURE):
        return expected or "z"

    def score(axis: str) -> float:
        heights = sample @ up_vector(axis)
        bottoms, tops = np.nanmin(heights, axis=1), np.nanmax(heights, axis=1)
        low, floor, high = np.quantile(bottoms, [0.1, 0.5, 0.9])
        grounded = math.exp(-((min(abs(floor), 1) / 0.1) ** 2)) + 0.5 * (low > -0.05)
        prior = 1.5 if axis == expected else _CUSTOM.get(axis, 0)
        return float(2 * np.median(tops - bottoms) + grounded - min(2.5 * (high - low), 1) + prior)

    return max((axis for axis in UP_AXES if not (flat and "z" in axis)), key=score)


def infer_metres_per_unit(points: Floats) -> float:
    """Metres, centimetres or millimetres: whichever makes the cloud most nearly a metre long."""
    extent = size(points)
    return min((1.0, 0.01, 0.001), key=lambda metres: abs(math.log(extent * metres / _USUAL_SIZE)))


def distances(points: Floats) -> tuple[Floats, Floats]:
    """The mean and the deviation of the distance between each two markers, both `(markers, markers)`.

    NaN for two that are seen together in under three frames.
    """
    sample, count = poses(points), points.shape[1]
    mean, deviation = np.full((2, count, count), np.nan)
    for marker in range(count):
        apart = np.linalg.norm(sample - sample[:, [marker]], axis=2)
        known = np.isfinite(apart).sum(axis=0) >= 3
        mean[marker, known] = np.nanmean(apart[:, known], axis=0)
        deviation[marker, known] = np.nanstd(apart[:, known], axis=0)
    return mean, deviation


def sticks(points: Floats) -> NDArray[np.intp]:
    """Pairs of markers, `(sticks, 2)`, whose distance stays constant.

    They are the steadiest and shortest pairs that join the markers up, and each marker's nearest rigid neighbours.
    """
    from scipy.sparse.csgraph import minimum_spanning_tree

    length, wobble = (measure / size(points) for measure in distances(points))
    steady = (wobble < 0.006 + 0.05 * length) & (length < 0.45) & ~np.eye(len(length), dtype=bool)
    cost = np.where(steady, wobble + 0.02 * length + 1e-6, np.inf)
    chosen = minimum_spanning_tree(np.where(steady, cost, 0)).toarray() > 0
    rows, nearest = np.arange(len(cost))[:, None], np.argsort(cost, axis=1)[:, :3]
    chosen[rows, nearest] |= (steady & (wobble < 0.004) & (length < 0.25))[rows, nearest]
    return np.argwhere(np.triu(chosen | chosen.T))
