"""Markers as features that recur: the pose, seen from the body, and the body's step and turn.

Points are `(frames, markers, axes)` in sizes of the cloud. The first two axes span the floor, or the picture, and are
handled as one complex number. A third is the height.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsbm.datasets import clouds
from tsbm.datasets.rotations import Floats

Complexes = NDArray[np.complex128]

N_TRAVEL = 3  # A step forward and sideways, and a turn, come before the pose.
_MOST_COMPONENTS, _LEFT_OUT = 40, 1e-4
_SWAY = 0.02  # Markers that sway less than this count fully toward the body's place and heading.


def _planar(points: Floats) -> Complexes:
    return np.asarray(points[..., 0] + 1j * points[..., 1])


def _with_plane(points: Floats, plane: Complexes) -> Floats:
    return np.concatenate([plane.real[..., None], plane.imag[..., None], points[..., 2:]], axis=-1)


@dataclass(frozen=True)
class BodyFrame:
    """`weights` `(markers,)` favour the trunk. `shape` `(markers, 2)` is the body from above, or zero without one."""

    weights: Floats
    shape: Floats

    @classmethod
    def fit(cls, poses: Floats) -> "BodyFrame":
        """Lay poses without gaps on each other, trusting those markers most that then move least."""
        count = poses.shape[1]
        frame = cls(np.full(count, 1 / count), poses[0, :, :2] - poses[0, :, :2].mean(axis=0))
        for _ in range(5):
            local = frame.split(poses)[2][..., :2]
            sway = local.var(axis=0).sum(axis=1)
            weights = 1 / (sway + _SWAY**2)
            weights /= weights.sum()
            frame = cls(weights, local.mean(axis=0) - weights @ local.mean(axis=0))
        formless = weights @ sway >= 0.25 * weights @ np.square(frame.shape).sum(axis=1)
        # A figure that is filmed from the side leans, but has no heading that could turn for good.
        leaning = poses.shape[2] == 2 and abs(np.exp(1j * frame.split(poses)[1]).mean()) > 0.95
        return cls(weights, 0 * frame.shape) if formless or leaning else frame

    def split(self, points: Floats) -> tuple[Complexes, Floats, Floats]:
        """Each frame's place, its heading in radians, and its points as seen from there."""
        places = _planar(points) @ self.weights
        around = _planar(points) - places[:, None]
        headings = np.unwrap(np.angle(around @ (self.weights * _planar(self.shape).conj()) + 1e-12))
        return places, headings, _with_plane(points, around * np.exp(-1j * headings)[:, None])

    @staticmethod
    def join(places: Complexes, headings: Floats, local: Floats) -> Floats:
        return _with_plane(local, _planar(local) * np.exp(1j * headings)[..., None] + places[..., None])

    def rows(self, points: Floats) -> Floats:
        """Travel since the frame before, then the flattened pose. The first frame travels as the second does."""
        places, headings, local = self.split(points)
        steps = np.diff(places) * np.exp(-1j * headings[:-1])
        travel = np.column_stack([steps.real, steps.imag, np.diff(headings)])
        travel = np.vstack([travel[:1], travel]) if len(travel) else np.zeros((1, N_TRAVEL))
        return np.hstack([travel, local.reshape(len(points), -1)])

    def points(self, rows: Floats, after: Floats) -> Floats:
        """The points of `(..., frames, columns)` rows that follow the `(markers, axes)` points `after`."""
        place, heading, _ = self.split(after[None])
        headings = heading + np.cumsum(rows[..., 2], axis=-1)
        places = place + np.cumsum(_planar(rows) * np.exp(1j * (headings - rows[..., 2])), axis=-1)
        return self.join(places, headings, rows[..., N_TRAVEL:].reshape(*rows.shape[:-1], *after.shape))


@dataclass(frozen=True)
class Components:
    """Rows as few numbers near 1: the travel, and the pose's principal components, whose axes are in `basis`."""

    mean: Floats
    basis: Floats  # (features, columns), orthonormal
    scale: Floats

    @classmethod
    def fit(cls, rows: Floats) -> "Components":
        from scipy.linalg import block_diag

        mean = rows.mean(axis=0)
        poses = (rows - mean)[:: len(rows) // 4000 + 1, N_TRAVEL:]
        _, spreads, axes = np.linalg.svd(poses / np.sqrt(len(poses)), full_matrices=False)
        count = min(int((np.cumsum(spreads**2) < (1 - _LEFT_OUT) * np.sum(spreads**2)).sum()) + 1, _MOST_COMPONENTS)
        # Small components are made larger, but not so large that their noise counts as much as the stride.
        poses = spreads[:count] ** 0.25 * spreads[0] ** 0.75 / 2
        scale = np.concatenate([rows[:, :N_TRAVEL].std(axis=0), poses])
        return cls(mean, block_diag(np.eye(N_TRAVEL), axes[:count]), np.maximum(scale, 1e-3))

    def encode(self, rows: Floats) -> Floats:
        return np.asarray((rows - self.mean) @ self.basis.T / self.scale)

    def rest(self, rows: Floats) -> Floats:
        """What the features cannot hold."""
        return rows - self.decode(self.encode(rows))

    def decode(self, features: NDArray[Any]) -> Floats:
        return np.asarray((features * self.scale) @ self.basis + self.mean)


@dataclass(frozen=True)
class Sticks:
    """`pairs` of markers that keep their distance, with the `lengths` and `slack` seen in training."""

    pairs: NDArray[np.intp]
    lengths: Floats
    slack: Floats

    @classmethod
    def fit(cls, points: Floats) -> "Sticks":
        pairs = clouds.sticks(points)
        mean, deviation = (measure[*pairs.T] for measure in clouds.distances(points))
        return cls(pairs, mean, 2 * deviation)

    def restore(self, points: Floats, like: Floats) -> Floats:
        """Move `(..., markers, axes)` points until no stick strays further than it did in training, or in `like`."""
        first, second = self.pairs.T
        own = np.linalg.norm(like[first] - like[second], axis=-1)
        least, most = np.minimum(self.lengths - self.slack, own), np.maximum(self.lengths + self.slack, own)
        pulls = np.eye(len(like))[:, first] - np.eye(len(like))[:, second]
        shares = pulls / np.maximum(np.abs(pulls).sum(axis=1, keepdims=True), 2)
        for _ in range(12):
            sticks = pulls.T @ points
            lengths = np.sqrt(np.einsum("...a,...a->...", sticks, sticks)) + 1e-12
            points = points - shares @ (sticks * (1 - lengths.clip(least, most) / lengths)[..., None])
        return points
