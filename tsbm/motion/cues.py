"""Cues: what the temporal model is told beside its past, for what happens too slowly for it to see.

Left to itself, a model with a memory of a few frames settles: in one posture, or in the sharpest turn that it
has seen. So it is trained with slow trends as inputs, and in generation those trends are made to wander.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tsbm.jit import compiled
from tsbm.motion import rhythm
from tsbm.motion.curves import Array, running_mean
from tsbm.motion.features import N_TRAVEL
from tsbm.motion.gaits import Gaits, Passage, blended_cadence
from tsbm.motion.spatial import ramp

N_GESTURES = 6
_TREND_SECONDS, _SETTLE_SECONDS = 0.5, 1.5
# How far generated trends stray, in their own deviations: sideways and forward speed, turn rate, cadence.
_TRAVEL_WANDER = (0.0, 0.0, 0.15, 0.02)
_GESTURE_WANDER = 0.8
_TRAVEL_WANDER_SECONDS = 2.0
_N_WAVES, _N_CLOCK = 3, 2 * rhythm.N_HARMONICS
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
        return self._spelled(self._of(passage, weights), weights)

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
        return np.hstack([cues, cues @ np.tensordot(weights, self._meanings, 1)])


class Wandering:
    """The cues of new motion, a block at a time. Those of `past` are `known`, and the trends set out from theirs."""

    def __init__(self, cues: Cues, past: Passage, weights: Array, random: np.random.Generator) -> None:
        self.known = cues.of(past, weights).clip(*cues.limits)
        sizes = np.append(_TRAVEL_WANDER, [_GESTURE_WANDER] * N_GESTURES) * np.sqrt(2 / _N_WAVES)
        # Each trend is a few slow waves of unrelated lengths, so it never repeats.
        bands = (np.arange(_N_WAVES)[:, None] + random.uniform(size=(_N_WAVES, len(sizes)))) / _N_WAVES
        start = self.known[-1, _N_CLOCK : _N_CLOCK + len(sizes)]
        waves = 0.3 + 2.7 * bands, random.uniform(0, 2 * np.pi, bands.shape), sizes, start
        gaits = cues.gaits.strides, cues.tempos, cues._meanings, cues.limits
        self._parts = (*waves, *gaits, np.array([past.phases[-1], 0.0]), cues.fps)

    def take(self, weights: Array, inner: Array) -> tuple[Array, Array]:
        """The cues and the phases of frames with `(frames, gaits)` weights, and those `within` the gaits."""
        return _wander(weights, inner, *self._parts)


@compiled
def _wander(
    weights: Array,
    inner: Array,
    rates: Array,
    angles: Array,
    sizes: Array,
    start: Array,
    strides: Array,
    tempos: Array,
    meanings: Array,
    limits: Array,
    clock: Array,
    fps: float,
) -> tuple[Array, Array]:
    """Advance the waves' `angles` and the `clock`, which holds the phase and the seconds so far."""
    cues, phases, n_own = np.zeros((len(weights), limits.shape[1])), np.empty(len(weights)), meanings.shape[1]
    for frame in range(len(weights)):
        row, tempo = cues[frame], 0.0
        for gait in range(len(tempos)):
            tempo += inner[frame, gait] * tempos[gait]
        settled = ramp(clock[1], 0.0, _SETTLE_SECONDS)
        for trend in range(len(sizes)):
            row[_N_CLOCK + trend] = (1 - settled) * start[trend]
            for wave in range(_N_WAVES):
                angles[wave, trend] += rates[wave, trend] * (
                    tempo if trend > N_TRAVEL else 1 / _TRAVEL_WANDER_SECONDS / fps
                )
                row[_N_CLOCK + trend] += settled * sizes[trend] * math.sin(angles[wave, trend])
        clock[0] += blended_cadence(strides, weights[frame]) * (1 + row[_N_CLOCK + N_TRAVEL])
        phases[frame], clock[1] = clock[0], clock[1] + 1 / fps
        for at in range(_N_CLOCK // 2):
            row[at], row[_N_CLOCK // 2 + at] = math.cos((at + 1) * clock[0]), math.sin((at + 1) * clock[0])
        for gait in range(len(tempos)):
            for cue in range(n_own if inner[frame, gait] else 0):
                for feature in range(meanings.shape[2]):
                    row[n_own + feature] += inner[frame, gait] * row[cue] * meanings[gait, cue, feature]
        for cue in range(len(row)):
            row[cue] = min(max(row[cue], limits[0, cue]), limits[1, cue])
    return cues, phases


def _drift(gaits: Gaits, weights: Array, passage: Passage, fps: float) -> Array:
    return running_mean(gaits.departures(weights, passage.rows, passage.phases), _TREND_SECONDS * fps)
