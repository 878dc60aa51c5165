"""Signs that something is wrong: a marker leaves its neighbours or leaps, or the body moves as it never did."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tsbm.datasets import clouds
from tsbm.datasets.rotations import Floats
from tsbm.datasets.runs import run_bounds
from tsbm.series import markers_neighbours
from tsbm.series.markers_dynamics import HELD_OUT, Dynamics, phases
from tsbm.series.markers_layout import complete, well_seen

_NEIGHBOURS = 4
_LEAST_WOBBLE, _LEAST_LEAP = 5e-4, 2e-4  # in sizes of the cloud: about what cameras resolve
_BULK, _TAIL = 0.8, 0.97
_SURELY_WRONG = -np.log(1e-3)


def _leaps(points: Floats) -> Floats:
    """How far each point is from the cubic through the two frames on each side, `(frames, markers)`."""
    leaps = np.full(points.shape[:2], np.nan)
    leaps[2:-2] = np.linalg.norm(np.diff(points, 4, axis=0), axis=2) / 6
    return leaps


def _usual(values: Floats, share: float) -> Floats:
    """A quantile over the frames, leaving out NaN; NaN where there is nothing else."""
    counts = np.isfinite(values).sum(axis=0, keepdims=True)
    return np.asarray(np.take_along_axis(np.sort(values, axis=0), (share * (counts - 1).clip(0)).astype(int), 0)[0])


@dataclass(frozen=True)
class Habits:
    """Each marker's firmest `neighbours`, the `lengths` and `wobbles` of the distances to them, and its usual leap.

    They are quantiles, so that faults in the training data do not pass for habits.
    """

    neighbours: NDArray[np.intp]
    lengths: Floats
    wobbles: Floats
    leaps: Floats

    @classmethod
    def fit(cls, recordings: Sequence[Floats]) -> "Habits":
        poses = clouds.poses(np.concatenate(recordings))
        lengths, wobbles = np.zeros((2, poses.shape[1], poses.shape[1]))
        for marker in range(poses.shape[1]):
            apart = np.linalg.norm(poses - poses[:, [marker]], axis=2)
            lengths[marker] = _usual(apart, 0.5)
            wobbles[marker] = _usual(np.abs(apart - lengths[marker]), 0.85) + _LEAST_WOBBLE + 0.005 * lengths[marker]
        np.fill_diagonal(wobbles, np.nan)
        neighbours = np.argsort(wobbles + 0.01 * lengths, axis=1)[:, :_NEIGHBOURS]
        leaps = _usual(np.concatenate([_leaps(points) for points in recordings]), 0.9) + _LEAST_LEAP
        near = np.arange(len(neighbours))[:, None], neighbours
        return cls(neighbours, lengths[near], wobbles[near], leaps)

    def oddness(self, points: Floats) -> Floats:
        """`(frames, markers)`, about 1 as a rule, and NaN in gaps."""
        apart = np.stack([np.linalg.norm(points[:, near] - points, axis=2) for near in self.neighbours.T], axis=2)
        strains = np.nan_to_num(np.abs(apart - self.lengths) / self.wobbles)
        # One strained distance may be the neighbour's fault, and counts only in part. Two are this marker's.
        second = -min(2, strains.shape[2])
        own = np.sort(strains, axis=2)[..., second]
        explained = own[:, self.neighbours] > np.maximum(1.5 * own[..., None], 2)
        strains = np.sort(np.where(explained, 0, strains), axis=2)
        own = np.maximum(strains[..., second], np.sqrt(strains[..., -1]))
        leaps = np.nan_to_num(_leaps(points) / self.leaps)
        # A leap also bends the curve through the frames beside it, but less.
        around = np.pad(leaps, ((2, 2), (0, 0)))
        echo = np.max([around[shift : shift + len(leaps)] for shift in (0, 1, 3, 4)], axis=0)
        leaps = np.where(echo > 1.2 * leaps, np.minimum(leaps, 1), leaps)
        return np.where(np.isnan(points[..., 0]), np.nan, np.maximum(own, leaps / 2))


@dataclass(frozen=True)
class Rarity:
    """Turns a sign into minus the log of its chance on clean data, whose tail is taken to fall as a power."""

    signs: Floats
    rarities: Floats

    @classmethod
    def fit(cls, held_out: Floats) -> "Rarity":
        signs = held_out[np.isfinite(held_out)]
        shares = np.linspace(0, _TAIL, 40)
        found = np.quantile(np.log(signs + 1e-3), shares) if len(signs) else shares
        # The further tail is not looked at: the data's own faults are there.
        slope = (found[-1] - np.interp(_BULK, shares, found)) / np.log((1 - _BULK) / (1 - _TAIL))
        rarities = -np.log1p(-shares)
        return cls(np.append(found, found[-1] + 1000 * max(slope, 0.15)), np.append(rarities, rarities[-1] + 1000))

    def of(self, signs: Floats) -> Floats:
        return np.asarray(np.interp(np.log(signs + 1e-3), self.signs, self.rarities))


@dataclass(frozen=True)
class Alarms:
    habits: Habits
    fps: float  # of the recordings
    of_markers: Rarity
    of_movement: Rarity

    @classmethod
    def fit(cls, recordings: Sequence[Floats], fps: float, trial: Dynamics, takes: Sequence[Floats]) -> "Alarms":
        """Signs are counted at the end of each recording, by habits and a `trial` model that have not seen it."""
        cuts = [int(np.quantile(np.flatnonzero(well_seen(points)), 1 - HELD_OUT)) + 1 for points in recordings]
        habits = Habits.fit([points[:cut] for points, cut in zip(recordings, cuts, strict=True)])
        odd = [habits.oddness(points)[cut:] for points, cut in zip(recordings, cuts, strict=True)]
        surprises = [trial.surprise(take)[trial.unseen_from(take) :] for take in takes]
        return cls(Habits.fit(recordings), fps, Rarity.fit(np.concatenate(odd)), Rarity.fit(np.concatenate(surprises)))

    def scores(self, points: Floats, fps: float, poses: Floats, dynamics: Dynamics, step: float) -> Floats:
        """`(frames, markers + 1)`. The last is the movement's, with wrong markers put right first.

        A frame's highest score exceeds `s` in a share `10 ** -s` of clean frames, or fewer.
        """
        # A smooth path leaps more between frames that are further apart.
        habits = replace(self.habits, leaps=self.habits.leaps * max(self.fps / fps, 1) ** 3)
        markers = self.of_markers.of(habits.oddness(points))
        mended = np.where(markers[..., None] > _SURELY_WRONG, np.nan, points)
        mended = markers_neighbours.fill(mended, fps, poses, np.broadcast_to(well_seen(points)[:, None], markers.shape))
        movement = np.full(len(points), np.nan)
        for start, stop in run_bounds(complete(mended)):
            surprises = dynamics.surprise(phases(mended[start:stop], step, 1)[0])
            back = np.rint((stop - 1 - np.arange(start, stop)) / step).astype(int)
            movement[start:stop] = surprises[::-1][back.clip(max=len(surprises) - 1)]
        rarities = np.column_stack([markers, self.of_movement.of(movement)])
        # Half of the false alarms are the movement's to raise, and the markers share the rest.
        rarities -= np.log([2 * markers.shape[1]] * markers.shape[1] + [2])
        with np.errstate(invalid="ignore"):
            return np.asarray(np.logaddexp(rarities, 0) / np.log(10))
