"""Cues: what the temporal model is told beside its past, for what happens too slowly for it to see.

Left to itself, a model with a memory of a few frames settles: in one posture, or in the sharpest turn that it
has seen. So it is trained with slow trends as inputs, and in generation those trends are made to wander.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tsbm.motion import rhythm
from tsbm.motion.curves import Array, ease, running_mean
from tsbm.motion.features import N_TRAVEL
from tsbm.motion.gaits import Gaits, Passage

N_GESTURES = 6
_TREND_SECONDS, _SETTLE_SECONDS = 0.5, 1.5
# How far generated trends stray, in their own deviations: sideways and forward speed, turn rate, cadence.
_TRAVEL_WANDER = (0.0, 0.0, 0.15, 0.02)
_GESTURE_WANDER = 0.8
_TRAVEL_WANDER_SECONDS = 2.0
_N_WAVES = 3
_FARTHEST = 3.0


@dataclass(frozen=True)
class Cues:
    """A row a frame: the phase's harmonics, the trends of travel, cadence and a few gestures, and
    the standardised features that phase and gestures suggest.

    A gait's `gestures` are the main ways in which its posture drifts from the mean cycle, as
    `(features, N_GESTURES)` weights that give unit variance. `tempos` are how fast they change, a frame.
    `limits` are each cue's lowest and highest value in training, which generation keeps within.
    """

    gaits: Gaits
    fps: float
    gestures: Array
    tempos: Array
    limits: Array

    @classmethod
    def fit(cls, gaits: Gaits, passages: list[list[Passage]], fps: float) -> "Cues":
        """Find the gestures of each gait."""
        gestures, tempos = np.zeros((*gaits.means.shape, N_GESTURES)), []
        for gait, group in enumerate(passages):
            drifts = [_drift(gaits, gaits.only(gait), one, fps)[:, N_TRAVEL:] for one in group]
            frames = np.concatenate(drifts)
            variances, axes = np.linalg.eigh(frames.T @ frames / len(frames))
            variances, axes = variances[::-1][:N_GESTURES], axes[:, ::-1][:, :N_GESTURES]
            # A drift too small to see stays small, rather than being blown up to unit variance.
            gestures[gait, N_TRAVEL:, : len(variances)] = axes / np.sqrt(variances + 0.05)
            steps = np.concatenate([np.diff(drift, axis=0) for drift in drifts]) @ axes
            tempos.append(np.sqrt((steps**2).sum() / len(steps) / (variances.sum() + 1e-9)) / 1.7)
        unbounded = cls(gaits, fps, gestures, np.array(tempos), np.empty(0))
        seen = [unbounded.of(one, gaits.only(gait)) for gait, group in enumerate(passages) for one in group]
        return replace(unbounded, limits=np.quantile(np.concatenate(seen), [0, 1], axis=0))

    def to_dict(self) -> dict[str, Any]:
        """All but the gaits, for saving."""
        return {"fps": self.fps, "gestures": self.gestures, "tempos": self.tempos, "limits": self.limits}

    def of(self, passage: Passage, weights: Array) -> Array:
        """The cues that go with known motion, under `(gaits,)` weights."""
        return self._spelled(self._of(passage, weights), weights[None])

    def _of(self, passage: Passage, weights: Array) -> Array:
        gaits, drift = self.gaits, _drift(self.gaits, weights, passage, self.fps)
        travel = (drift * (weights @ gaits.scales) / (weights @ gaits.spreads))[:, :N_TRAVEL]
        haste = np.gradient(passage.phases) / gaits.cadence(weights) - 1
        trends = np.column_stack([travel, haste, drift @ np.tensordot(weights, self.gestures, 1)])
        return np.hstack([rhythm.harmonics(passage.phases), np.clip(trends, -_FARTHEST, _FARTHEST)])

    @cached_property
    def _meanings(self) -> Array:
        """`(gaits, cues, features)`: the standardised features that a unit of each cue suggests."""
        cycles, gestures = self.gaits.cycles / self.gaits.scales[:, None], np.linalg.pinv(self.gestures)
        return np.concatenate([cycles, np.zeros((len(cycles), N_TRAVEL + 1, cycles.shape[2])), gestures], axis=1)

    def _spelled(self, cues: Array, weights: Array) -> Array:
        """Add the features that the cues suggest, for a model whose style gates nothing cannot tell."""
        (used,) = weights.any(axis=0).nonzero()
        meant = (weights.T[used, :, None] * (cues @ self._meanings[used])).sum(axis=0)
        return np.concatenate([cues, meant], axis=1)


class Wandering:
    """The cues of new motion, a block at a time. Those of `past` are `known`, and the trends set out from theirs."""

    def __init__(self, cues: Cues, past: Passage, weights: Array, random: np.random.Generator) -> None:
        known = cues._of(past, weights)
        self._cues, self._start = cues, known[-1, 2 * rhythm.N_HARMONICS :]
        self.known = self._finished(known, weights[None])
        self._sizes = np.append(_TRAVEL_WANDER, [_GESTURE_WANDER] * N_GESTURES) * np.sqrt(2 / _N_WAVES)
        # Each trend is a few slow waves of unrelated lengths, so it never repeats.
        bands = (np.arange(_N_WAVES) + random.uniform(size=(len(self._sizes), _N_WAVES))) / _N_WAVES
        self._rates, self._offsets = 0.3 + 2.7 * bands, random.uniform(0, 2 * np.pi, bands.shape)
        self._tempos = np.full((len(cues.tempos), len(self._sizes)), 1 / (_TRAVEL_WANDER_SECONDS * cues.fps))
        self._tempos[:, -N_GESTURES:] = cues.tempos[:, None]
        self._progress, self._phase, self._n_made = np.zeros(len(self._sizes)), past.phases[-1], 0

    def take(self, weights: Array, cadences: Array) -> tuple[Array, Array]:
        """The cues and the phases of the next frames, which have `(frames, gaits)` weights."""
        progress = self._progress + (weights @ self._tempos).cumsum(axis=0)
        trends = np.sin(progress[..., None] * self._rates + self._offsets).sum(axis=2) * self._sizes
        if self._n_made < (settled := _SETTLE_SECONDS * self._cues.fps):
            trends += (1 - ease((self._n_made + np.arange(len(weights))) / settled))[:, None] * (self._start - trends)
        phases = self._phase + (cadences * (1 + trends[:, N_TRAVEL])).cumsum()
        self._progress, self._phase, self._n_made = progress[-1], phases[-1], self._n_made + len(weights)
        return self._finished(np.concatenate([rhythm.harmonics(phases), trends], axis=1), weights), phases

    def _finished(self, cues: Array, weights: Array) -> Array:
        low, high = self._cues.limits
        return np.asarray(np.minimum(np.maximum(self._cues._spelled(cues, weights), low), high))


def _drift(gaits: Gaits, weights: Array, passage: Passage, fps: float) -> Array:
    return running_mean(gaits.departures(weights, passage.rows, passage.phases), _TREND_SECONDS * fps)
