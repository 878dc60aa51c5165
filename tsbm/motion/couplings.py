"""What the rest of the body says of a missing limb, at each phase of a gait.

A leg answers to the pelvis in one way while it bears weight, and in another while it swings. So a limb's departures
from the gait's cycle are a Gaussian process: a regression on the other joints, with weights that follow the phase,
plus habits of the clip's own. Training keeps only the weights. The habits are read from around each gap,
and from the clip's mirror image, in which the other leg stands in for the missing one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag, solve

from tsbm.datasets.runs import run_bounds
from tsbm.motion.curves import Array, ease, running_mean
from tsbm.motion.features import N_TRAVEL

Columns = NDArray[np.intp]

_MOST_INPUTS, _LAG_SECONDS, _SWAY_SECONDS = 28, np.arange(-2, 3) / 30, 0.6
_TRAVEL_SAY, _SWAY_SAY = 1.5, 30.0
# Prior variances of the weights' constant part and of their first two harmonics, and of white noise.
_VARIANCES, _NOISE = np.array([0.4, 0.2, 0.05]), 0.05
_UNSETTLED = 0.3  # the share of the weights' prior that is left for a clip's own frames to settle
_MIRRORED = 0.6  # the correlation of a clip's lasting habits with those of its mirror image
_CONTEXT_SECONDS = 3.0
# Beside a known frame the temporal model knows best. From this far into a gap, the regression has this share.
_ONSET_SECONDS, _SHARE = 0.1, 0.7
_FARTHEST = 3.0  # in units of a feature's scatter; beyond lie marker glitches


class Departures(NamedTuple):
    """`(frames, features)` departures from a gait's cycle, in units of their scatter; which are guesses; the phases."""

    values: Array
    missing: NDArray[np.bool_]
    phases: Array


@dataclass(frozen=True)
class Coupling:
    """A limb's `columns`, the `inputs` that tell of them, and `(gaits, terms, columns)` weights."""

    columns: Columns
    inputs: Columns
    weights: NDArray[np.float16]

    def changes(self, views: list[Departures], absent: NDArray[np.bool_], gaits: Array, fps: float) -> Array:
        """What to add to the limb's guessed departures in the `absent` frames, under `(frames, gaits)` weights.

        `views` holds the clip, and then perhaps its mirror image.
        """
        values, missing, phases = map(np.concatenate, zip(*views, strict=True))
        clues = np.concatenate([_clues(view.values, self.inputs, fps) for view in views])
        sides, frames = np.divmod(np.arange(len(values)), len(absent))
        changes, reach = np.zeros((len(absent), len(self.columns))), round(_CONTEXT_SECONDS * fps)
        seen, weights = np.flatnonzero(~missing[:, self.columns].any(axis=1)), self.weights.astype(float)
        for start, stop in run_bounds(absent):
            if stop - start < _ONSET_SECONDS * fps:
                continue
            known = seen[np.minimum(np.abs(frames[seen] - start), np.abs(frames[seen] - stop)) < reach]
            at, n = np.append(known, np.arange(start, stop)), len(known)
            terms, errors = _terms(clues[at], _waves(phases[at])), values[np.ix_(at, self.columns)]
            for gait in np.flatnonzero(gaits[frames[at]].any(axis=0)):
                errors -= gaits[frames[at], gait, None] * (terms @ weights[gait])
            brief, lasting = _habits(frames[at] / fps, phases[at], n)
            lasting += _UNSETTLED * terms @ terms[:n].T
            covariance = np.where(sides[at, None] == sides[known], brief + lasting, _MIRRORED * lasting)
            habit = covariance[n:] @ np.linalg.solve(covariance[:n] + _NOISE / 10 * np.eye(n), errors[:n])
            depths = np.abs(at[n:, None] - known[sides[known] == 0]).min(axis=1, keepdims=True, initial=reach) / fps
            changes[start:stop] = _SHARE * ease(depths / _ONSET_SECONDS) * (habit - errors[n:])
        return changes


def fit_couplings(gaits: list[list[Departures]], limbs: list[Columns], say: Array, fps: float) -> list[Coupling]:
    """Learn each limb's coupling from each gait's lessons. Travel and the columns with the most `say` are inputs."""
    ranked = np.append(np.arange(N_TRAVEL), N_TRAVEL + np.argsort(-say[N_TRAVEL:]))
    inputs = [ranked[~np.isin(ranked, limb)][:_MOST_INPUTS] for limb in limbs]
    weights = zip(*(_weights(lessons, limbs, inputs, fps) for lessons in gaits), strict=True)
    return list(map(Coupling, limbs, inputs, (np.array(found, np.float16) for found in weights)))


def _weights(lessons: list[Departures], limbs: list[Columns], inputs: list[Columns], fps: float) -> Iterator[Array]:
    """Generalised least squares, under which one clip's habit does not pass for a rule."""
    waves = _waves(np.concatenate([one.phases for one in lessons]))
    habits = block_diag(*(np.add(*_habits(np.arange(len(one.phases)) / fps, one.phases)) for one in lessons))
    gates, habits = waves @ waves.T, habits + _NOISE * np.eye(len(waves))
    targets = np.concatenate([one.values for one in lessons]).clip(-_FARTHEST, _FARTHEST)
    for columns, own in zip(limbs, inputs, strict=True):
        clues = np.concatenate([_clues(one.values, own, fps) for one in lessons])
        yield _terms(clues, waves).T @ solve(clues @ clues.T * gates + habits, targets[:, columns], assume_a="pos")


def _clues(departures: Array, inputs: Columns, fps: float) -> Array:
    """The inputs a little before and after each frame, and how far the hips have swayed from an even path."""

    def quick(values: Array) -> Array:
        return values - running_mean(values, _SWAY_SECONDS * fps)

    values = departures[:, inputs].clip(-_FARTHEST, _FARTHEST)
    sway = _SWAY_SAY * quick(np.cumsum(quick(values[:, :N_TRAVEL]), axis=0) / fps)
    values[:, :N_TRAVEL] *= _TRAVEL_SAY
    around = np.arange(len(values))[:, None] + np.rint(_LAG_SECONDS * fps).astype(int)
    clues = np.hstack([values, sway]).take(around, axis=0, mode="clip").reshape(len(values), -1)
    return np.asarray(clues / np.sqrt(clues.shape[1]))


def _waves(phases: Array) -> Array:
    turns = np.sqrt(_VARIANCES) * np.exp(1j * phases[:, None] * np.arange(len(_VARIANCES)))
    return np.hstack([turns.real, turns.imag[:, 1:]])


def _terms(clues: Array, waves: Array) -> Array:
    return (waves[:, :, None] * clues[:, None]).reshape(len(clues), -1)


def _habits(seconds: Array, phases: Array, n_first: int | None = None) -> tuple[Array, Array]:
    """How a clip's frames covary with its first ones: briefly, and by an offset and what recurs with each cycle."""
    apart, in_step = np.abs(seconds[:, None] - seconds[:n_first]), np.cos(phases[:, None] - phases[:n_first])
    wobble, drift = ((1 + apart / lasting) * np.exp(-apart / lasting) for lasting in (0.08, 0.23))
    recurring = (in_step + np.exp(2 * (in_step - 1))) * np.exp(-apart / _CONTEXT_SECONDS)
    return 0.08 * wobble + 0.15 * drift, 0.03 + 0.12 * recurring
