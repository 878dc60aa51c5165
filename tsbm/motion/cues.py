"""Cues: what the temporal model is told beside its past, for what happens too slowly for it to see.

Left to itself, a model with a memory of a few frames settles: in one posture, or in the sharpest turn that it
has seen. So it is trained with slow trends as inputs, and in generation those trends are made to wander.
"""

from dataclasses import dataclass, replace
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
        haste = np.gradient(passage.phases) / max(float(weights @ gaits.cadences), 1e-3) - 1
        trends = np.column_stack([travel, haste, drift @ np.tensordot(weights, self.gestures, 1)])
        return np.hstack([rhythm.harmonics(passage.phases), np.clip(trends, -_FARTHEST, _FARTHEST)])

    def through(self, past: Passage, weights: Array, random: np.random.Generator) -> Array:
        """The cues of `past`, then new ones for each row of `(frames, gaits)` weights."""
        known, seconds = self._of(past, weights[0]), np.arange(len(weights)) / self.fps
        travel = rhythm.wander(seconds / _TRAVEL_WANDER_SECONDS, N_TRAVEL + 1, random) * _TRAVEL_WANDER
        gestures = rhythm.wander(np.cumsum(weights @ self.tempos), N_GESTURES, random) * _GESTURE_WANDER
        trends = np.hstack([travel, gestures])
        trends += (1 - ease(seconds / _SETTLE_SECONDS))[:, None] * (known[-1, -trends.shape[1] :] - trends)
        phases = past.phases[-1] + np.cumsum(weights @ self.gaits.cadences * (1 + trends[:, N_TRAVEL]))
        new = np.hstack([rhythm.harmonics(phases), trends])
        cues = np.vstack([self._spelled(known, weights[:1]), self._spelled(new, weights)])
        return np.clip(cues, self.limits[0], self.limits[1])

    def _spelled(self, cues: Array, weights: Array) -> Array:
        """Add the features that the cues suggest, for a model whose style gates nothing cannot tell."""
        sources = np.hstack([cues[:, : 2 * rhythm.N_HARMONICS], cues[:, -N_GESTURES:]])
        meant = np.zeros((len(cues), self.gestures.shape[1]))
        for gait in np.flatnonzero(weights.any(axis=0)):
            cycle = self.gaits.cycles[gait] / self.gaits.scales[gait]
            meant += weights[:, [gait]] * (sources @ np.vstack([cycle, np.linalg.pinv(self.gestures[gait])]))
        return np.hstack([cues, meant])


def _drift(gaits: Gaits, weights: Array, passage: Passage, fps: float) -> Array:
    return running_mean(gaits.departures(weights, passage.rows, passage.phases), _TREND_SECONDS * fps)
