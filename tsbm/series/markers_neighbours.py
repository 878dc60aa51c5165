"""Rebuilds a lost marker from the markers that keep their distance from it.

Seen from a frame that moves with those neighbours, the marker hardly moves. What motion is left is a Gaussian process
in time and in the pose of the other markers. Several such processes are tried on stretches where the marker was
seen, and count by how well they did.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tsbm.datasets import clouds
from tsbm.datasets.rotations import Floats
from tsbm.datasets.runs import each_run

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

_CARRIERS, _NEAR, _MOST_WITNESSES = 5, 8, 48  # markers that make the frame, tell of the joint, and tell of the pose
_ROWS_A_SIDE, _ROWS_ELSEWHERE, _LEAST_ROWS = 50, 110, 8
_BRIEF = 0.04  # seconds. Over so short a gap, time alone tells enough.
_MOST_STRETCHES, _POOR = 6, 0.005
# How long a drift lasts, in seconds; and the variances of the pose's part and of noise, beside the drift's.
_DRIFTS, _POSE_SHARES, _NOISE = (0.15, 0.6), (3, 100), 0.05


def best_turns(shapes: Floats, reference: Floats, weights: Floats) -> Floats:
    """Kabsch's rotations `(frames, axes, axes)`, which lay centred `(frames, markers, axes)` shapes on one."""
    left, _, right = np.linalg.svd((shapes * weights[..., None]).mT @ reference)
    left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
    return np.asarray(left @ right)


def among(poses: Floats, points: Floats) -> Flags:
    """Which poses are frames of these very points, be some of their markers missing there."""
    ours, theirs = (each[..., 0] + np.pi * each[..., 1] for each in (poses, points))
    return np.asarray(np.isin(ours, theirs).sum(axis=1) > np.isfinite(ours).sum(axis=1) / 2)


def fill(points: Floats, fps: float, poses: Floats, wanted: Flags) -> Floats:
    """`(frames, markers, axes)` points with the `wanted` `(frames, markers)` filled in, where anything tells of them.

    `poses` are frames of the same markers from elsewhere. Lengths are in sizes of the cloud.
    """
    poses = poses[~among(poses, points)]
    every = np.concatenate([points, poses])
    seen = np.isfinite(every[..., 0])
    known = seen.copy()
    length, wobble = clouds.distances(np.concatenate([clouds.poses(points), poses]))
    # Two markers that were seen together only for a moment had no time to part.
    together = (seen.T.astype(np.float32) @ seen) / fps
    looseness = np.nan_to_num(wobble + 0.01 * length + 3e-4 + 0.02 * np.exp(-together / 0.15), nan=np.inf)
    np.fill_diagonal(looseness, np.inf)

    def support(gap: tuple[int, int, int]) -> float:
        marker, start, stop = gap
        return float(np.sort(looseness[marker, known[(start + stop) // 2]])[:3].sum())

    # What is filled helps with the rest, so the surest go first: short gaps, and then those with firm neighbours.
    gaps = sorted(each_run(wanted & ~seen[: len(points)]), key=lambda gap: gap[2] - gap[1])
    for _, alike in itertools.groupby(gaps, key=lambda gap: int(2 * np.log2(gap[2] - gap[1]))):
        waiting = list(alike)
        while waiting:
            marker, start, stop = gap = min(waiting[: points.shape[1]], key=support)
            waiting.remove(gap)
            ranked = np.argsort(looseness[marker])[: np.isfinite(looseness[marker]).sum()]
            evidence = seen[:, marker].copy()
            for frames in _pieces(known[start:stop, ranked], start, stop == len(points) or start > 0):
                gap_now = _Gap(every, known, len(points), fps, marker, evidence, frames, stop - start)
                every[frames, marker] = gap_now.estimate(ranked, looseness[marker])
                known[frames, marker] = evidence[frames] = np.isfinite(every[frames, marker, 0])
    return every[: len(points)]


def _pieces(known: Flags, start: int, forward: bool) -> list[Indices]:
    """A gap's frames, cut where its firmest neighbours come or go, from the side on which it is tied to data."""
    firmest = known & (known.cumsum(axis=1) <= 3)
    cuts = 1 + np.flatnonzero((firmest[1:] != firmest[:-1]).any(axis=1))
    return np.split(start + np.arange(len(known)), cuts)[:: 1 if forward else -1]


class _Gap:
    """Some `frames` of one marker, and the rows of `every` that teach about them. The first `n_own` are the clip's."""

    def __init__(
        self, every: Floats, known: Flags, n_own: int, fps: float, marker: int, seen: Flags, frames: Indices, span: int
    ) -> None:
        self.every, self.known, self.n_own, self.fps = every, known, n_own, fps
        self.marker, self.frames, self.span = marker, frames, span
        own, brief = np.flatnonzero(seen[:n_own]), span <= _BRIEF * fps
        count = 12 if brief else _ROWS_A_SIDE
        # Every frame beside the gap, and ever fewer further off.
        steps = np.unique((np.arange(count) + (np.arange(count) / count) ** 2 * max(2 * span - count, 0)).astype(int))
        at = np.searchsorted(own, frames[0])
        places = np.concatenate([at - 1 - steps[::-1], at + steps])
        self.rows = own[places[(places >= 0) & (places < len(own))]]
        if not brief or len(self.rows) < _LEAST_ROWS:
            others = np.setdiff1d(np.flatnonzero(seen), self.rows, assume_unique=True)
            spread = np.linspace(0, len(others) - 1, min(len(others), _ROWS_ELSEWHERE)).astype(int)
            self.rows = np.union1d(self.rows, others[spread])
        self.brief = brief

    def estimate(self, ranked: Indices, looseness: Floats) -> Floats:
        helpers, rows = self._helpers(ranked)
        guesses: list[tuple[float, Floats]] = []
        if len(helpers) >= self.every.shape[2]:
            guesses += self._carried(helpers, rows, looseness[helpers], turning=True)
        # Helpers in a line, or on several limbs, tell a turn badly.
        if len(helpers) and min((error for error, _ in guesses), default=np.inf) > _POOR:
            guesses += self._carried(helpers, rows, looseness[helpers], turning=False)
        if len(own := self.rows[self.rows < self.n_own]):
            guesses += self._alone(own)
        if not guesses:
            return np.full(self.every[self.frames, 0].shape, np.nan)
        errors = np.array([error for error, _ in guesses]) + 1e-9
        return np.asarray(np.average([guess for _, guess in guesses], axis=0, weights=(errors.min() / errors) ** 6))

    def _helpers(self, ranked: Indices) -> tuple[Indices, Indices]:
        """The markers known through the gap, firmest first, and the rows in which all of them are known too."""
        helpers, usable = list[int](), np.ones(len(self.rows), bool)
        for helper in ranked[self.known[np.ix_(self.frames, ranked)].all(axis=0)][:_MOST_WITNESSES]:
            left = usable & self.known[self.rows, helper]
            # The looser a helper, the fewer rows it is worth.
            share = 0.3 if len(helpers) < 3 else 0.85 if len(helpers) < _NEAR else 1
            if left.sum() >= max(_LEAST_ROWS, share * usable.sum()):
                helpers.append(helper)
                usable = left
        return np.array(helpers, np.intp), self.rows[usable]

    def _carried(
        self, helpers: Indices, rows: Indices, looseness: Floats, turning: bool
    ) -> Iterator[tuple[float, Floats]]:
        both, n = np.concatenate([rows, self.frames]), len(rows)
        around, weights = self.every[np.ix_(both, helpers)], looseness[:_CARRIERS] ** -2
        centres = np.average(around[:, :_CARRIERS], axis=1, weights=weights)[:, None]
        around = around - centres
        turns = best_turns(around[:, :_CARRIERS], around[n, :_CARRIERS], weights)
        if not turning:
            turns[:] = np.eye(around.shape[2])
        around = around @ turns
        targets = ((self.every[rows, self.marker, None] - centres[:n]) @ turns[:n])[:, 0]

        times = self._times(both)
        drifts = [_matern(times, n, scale) for scale in _DRIFTS[: 1 if self.brief else None]]
        kernels = drifts.copy()
        if not self.brief:
            joint, pose = (_likeness(around[:, :count].reshape(len(both), -1), n) for count in (_NEAR, None))
            kernels += [drift + share * like for drift in drifts for like in (joint, pose) for share in _POSE_SHARES]
        for kernel in kernels:
            error, guess = self._regress(kernel + 100, targets, rows, _NOISE)
            yield error, (guess[:, None] @ turns[n:].mT + centres[n:])[:, 0]

    def _alone(self, rows: Indices) -> list[tuple[float, Floats]]:
        """Much like a cubic spline through the marker's own path, but at rest far from any data."""
        kernel = _matern(self._times(np.concatenate([rows, self.frames])), len(rows), 3.0) + 100
        # Its error grows fast with the distance from data, which the stretches that it is tried on may not match.
        reach = self.span * (1 if rows[0] < self.frames[0] < rows[-1] else 4)
        tries = (self._regress(kernel, self.every[rows, self.marker], rows, noise) for noise in (1e-9, 1e-6))
        return [(error * (reach / self._stretch(rows)) ** 2, guess) for error, guess in tries]

    def _stretch(self, rows: Indices) -> int:
        return max(min(self.span, int(np.ptp(rows)) // 4), 1)

    def _times(self, rows: Indices) -> Floats:
        """Poses from elsewhere are far in time from the clip and from each other."""
        return np.where(rows < self.n_own, rows / self.fps, -1000.0 * rows - 1000)

    def _regress(self, kernel: Floats, targets: Floats, rows: Indices, noise: float) -> tuple[float, Floats]:
        """The error over stretches like the gap, each left out in turn, and the estimate in the gap."""
        n, mean = len(rows), targets.mean(axis=0)
        precision = np.linalg.inv(kernel[:n] + noise * np.eye(n))
        weights = precision @ (targets - mean)
        own = rows[rows < self.n_own]
        if len(own) < _LEAST_ROWS:
            stretches = np.array_split(np.arange(n), min(n, _MOST_STRETCHES))
        else:
            blocks = (own - self.frames[0]) // self._stretch(own)
            nearest = sorted(set(blocks[1:-1]) - {blocks[0], blocks[-1]} or set(blocks), key=abs)[:_MOST_STRETCHES]
            stretches = [np.flatnonzero(blocks == block) for block in nearest]
        misses = np.concatenate([np.linalg.solve(precision[np.ix_(part, part)], weights[part]) for part in stretches])
        error = np.linalg.norm(misses, axis=1).mean() if len(own) >= _LEAST_ROWS or n > len(own) else 1.0
        return float(error), kernel[n:] @ weights + mean


def _matern(times: Floats, n: int, scale: float) -> Floats:
    apart = np.minimum(np.abs(times[:, None] - times[:n]) * (3**0.5 / scale), 50)
    return np.asarray((1 + apart) * np.exp(-apart))


def _likeness(features: Floats, n: int) -> Floats:
    """A linear and a radial kernel between all rows and the first `n`."""
    centred = features - features[:n].mean(axis=0)
    centred /= np.sqrt(np.square(centred[:n]).sum(axis=1).mean()) + 1e-4
    linear, squares = centred @ centred[:n].T, np.square(centred).sum(axis=1)
    return np.asarray(linear + np.exp((2 * linear - squares[:, None] - squares[:n]) / 4))
