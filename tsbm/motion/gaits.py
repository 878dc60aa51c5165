"""Gaits: what the temporal model is conditioned on. A style has one, or one for each distinct pace and direction."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsbm.jit import compiled
from tsbm.motion import rhythm
from tsbm.motion.curves import Array, every, frame_step
from tsbm.motion.features import PoseFeatures
from tsbm.motion.grouping import SAME_WAY
from tsbm.motion.takes import Piece
from tsbm.motion.trimming import IDLE_PACE

_MOST_OFFSETS = 8
# In deviations: beyond this lie marker glitches, and the habits of another performer.
_FARTHEST = 4.0
# 0 would give every feature the same say, and 1 a say in proportion to how far it moves the figure.
_EMPHASIS = 0.75
# In m/s and radians a frame: they give a gait on the spot a stride of sorts.
_CRAWL, _SLOWEST_CADENCE = 0.02, 0.01


@dataclass(frozen=True)
class Passage:
    """A training sequence at the model's rate: `(frames, features)`, and each frame's phase."""

    rows: Array
    phases: Array


def within(weights: Array) -> Array:
    """The blend nearest to `(..., gaits)` weights, of which some may be negative; they themselves if none is."""
    if weights.min() > -1e-9:
        return weights
    inner = np.maximum(weights, 0)
    return np.asarray(inner / inner.sum(axis=-1, keepdims=True))


@compiled
def blended_cadence(strides: Array, weights: Array) -> float:
    """Speeds and strides blend, and the cadence follows from them."""
    speed = stride = 0.0
    slowest = shortest = np.inf
    for gait in range(len(weights)):
        speed, stride = speed + weights[gait] * strides[gait, 0], stride + weights[gait] * strides[gait, 1]
        slowest, shortest = min(slowest, strides[gait, 0]), min(shortest, strides[gait, 1])
    return max(speed, slowest / 3) / max(stride, shortest / 3)


def passages(gaits: list[list[Piece]], features: PoseFeatures, fps: float, n_seed: int) -> list[list[Passage]]:
    """Each gait's training sequences, with the phases of all gaits in step."""
    found = [[one for one in _passages(pieces, features, fps) if len(one.rows) > n_seed] for pieces in gaits]
    shifts = rhythm.common_beat(np.array([_cycle(group) for group in found]) / features.resolution)
    return [
        [Passage(one.rows, one.phases + shift) for one in group] for group, shift in zip(found, shifts, strict=True)
    ]


def _passages(pieces: list[Piece], features: PoseFeatures, fps: float) -> list[Passage]:
    tracks = [features.track(piece.clip, piece.body) for piece in pieces]
    postures = [track.postures(piece.figure) for track, piece in zip(tracks, pieces, strict=True)]
    found = []
    for track, phases in zip(tracks, rhythm.find_phases(postures, [track.fps for track in tracks]), strict=True):
        step = frame_step(track.fps, fps)
        # A faster clip gives a sequence from each of its first frames.
        for start in np.linspace(0, step, min(max(round(step), 1), _MOST_OFFSETS), endpoint=False):
            sampled = np.interp(every(step, len(phases), start), np.arange(len(phases)), phases)
            # The first row's speeds are a guess.
            found.append(Passage(track.features(fps, start)[1:], sampled[1:]))
    return found


def _cycle(group: list[Passage]) -> Array:
    rows = np.concatenate([one.rows for one in group])
    return rhythm.fit_cycle(rows - rows.mean(axis=0), np.concatenate([one.phases for one in group]))


@dataclass(frozen=True)
class Gaits:
    """For each gait: its style, pace and cadence, and its features' mean, spread, scale, cycle and range.

    The model sees features standardised within their gait. A shuffle then counts as much as a stride, and a
    blend's posture moves evenly with its weights. A style's usual gait comes first.
    """

    styles: NDArray[np.intp]
    paces: Array
    cadences: Array
    means: Array
    spreads: Array
    scales: Array
    cycles: Array
    lowest: Array
    highest: Array

    @classmethod
    def fit(
        cls, gaits: list[list[Piece]], sequences: list[list[Passage]], styles: list[str], resolution: Array
    ) -> "Gaits":
        """Describe each gait from its pieces and their `passages`."""
        frames = [np.concatenate([one.rows for one in group]) for group in sequences]
        spreads = np.hypot([rows.std(axis=0) for rows in frames], resolution)
        say = (spreads / resolution) ** _EMPHASIS
        durations = [[piece.clip.duration for piece in group] for group in gaits]
        return cls(
            styles=np.array([styles.index(group[0].style) for group in gaits]),
            paces=np.array([np.average([p.pace for p in g], weights=w) for g, w in zip(gaits, durations, strict=True)]),
            cadences=np.array([np.concatenate([np.diff(one.phases) for one in group]).mean() for group in sequences]),
            means=np.array([rows.mean(axis=0) for rows in frames]),
            spreads=spreads,
            scales=spreads / say * np.sqrt((say**2).mean(axis=1, keepdims=True)),
            cycles=np.array([_cycle(group) for group in sequences]),
            lowest=np.array([rows.min(axis=0) for rows in frames]),
            highest=np.array([rows.max(axis=0) for rows in frames]),
        )

    def to_dict(self) -> dict[str, Any]:
        """The gaits as arrays, for saving."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def only(self, gait: int) -> Array:
        """Weights for this gait alone."""
        return np.asarray(np.arange(len(self.styles)) == gait, dtype=np.float64)

    def standardise(self, rows: Array, weights: Array) -> Array:
        """Features as the model sees them, under `(gaits,)` or `(frames, gaits)` weights."""
        limit = _FARTHEST * weights @ self.spreads
        return np.asarray(np.clip(rows - weights @ self.means, -limit, limit) / (weights @ self.scales))

    def restore(self, standardised: Array, weights: Array) -> Array:
        """The inverse of `standardise`, kept near the trained range: what never moved in a gait stays put."""
        ranges = (weights @ self._ranges).reshape(*weights.shape[:-1], 4, -1)
        rows = ranges[..., 0, :] + standardised * ranges[..., 1, :]
        return np.asarray(np.minimum(np.maximum(rows, ranges[..., 2, :]), ranges[..., 3, :]))

    @cached_property
    def _ranges(self) -> Array:
        margins = (self.highest - self.lowest) / 4
        return np.hstack([self.means, self.scales, self.lowest - margins, self.highest + margins])

    def resemblance(self, rows: Array, pace: float) -> Array:
        """How like each gait some `(frames, features)` are. Heavy tails forgive a few unfamiliar joints."""
        deviations = (rows[:, None] - self.means) / self.spreads
        posture = -(4 * np.log1p(deviations**2 / 7) + np.log(self.spreads)).mean(axis=(0, 2))
        return np.asarray(posture - np.log((pace + IDLE_PACE) / (self.paces + IDLE_PACE)) ** 2)

    def for_styles(self, resemblance: Array | None = None) -> Array:
        """The `(styles, gaits)` matrix that picks a style's gait: the most like a seed, else its usual one."""
        if resemblance is None:
            return self._best(np.zeros(len(self.styles)), True)
        return self._best(resemblance, self._same_way[resemblance.argmax()])

    def rechosen(self, choice: Array, scores: Array) -> Array:
        """Like `choice`, with each style's best gait by `(gaits,)` scores among those that go the same way."""
        return self._best(scores, choice @ self._same_way > 0)

    def _best(self, scores: Array, preferred: NDArray[np.bool_] | bool) -> Array:
        own = self.styles == np.arange(self.styles.max() + 1)[:, None]
        allowed = np.where((own & preferred).any(axis=1, keepdims=True), own & preferred, own)
        return np.asarray(np.eye(len(self.styles))[np.where(allowed, scores, -np.inf).argmax(axis=1)])

    @cached_property
    def _same_way(self) -> NDArray[np.bool_]:
        """`(gaits, gaits)`. One that stays on the spot goes with any."""
        travel = self.means[:, :2]
        speeds = np.hypot(*travel.T)
        idle = speeds < IDLE_PACE
        return np.asarray((travel @ travel.T > SAME_WAY * np.outer(speeds, speeds)) | idle | idle[:, None])

    @cached_property
    def strides(self) -> Array:
        """Each gait's speed and stride, which `blended_cadence` takes."""
        speeds = np.hypot(*self.means[:, :2].T) + _CRAWL
        return np.column_stack([speeds, speeds / np.maximum(self.cadences, _SLOWEST_CADENCE)])

    def cadence(self, weights: Array) -> float:
        """Radians of phase a frame under `(gaits,)` weights."""
        return blended_cadence(self.strides, np.array(weights, dtype=np.float64))

    def phases_until(self, weights: Array, last: float | Array, n_frames: int) -> Array:
        """The `(..., n_frames)` phases that end at `last`, at the cadence of `(gaits,)` weights."""
        return np.asarray(np.add.outer(last, np.arange(1 - n_frames, 1) * self.cadence(weights)))

    def typical(self, weights: Array, phases: Array) -> Array:
        """The mean features at these phases, under `(gaits,)` weights or a row of them for each phase."""
        cycles = (weights @ self.cycles.reshape(len(self.cycles), -1)).reshape(
            *weights.shape[:-1], *self.cycles.shape[1:]
        )
        return np.asarray(weights @ self.means + (rhythm.harmonics(phases)[..., None, :] @ cycles)[..., 0, :])

    def departures(self, weights: Array, rows: Array, phases: Array) -> Array:
        """How standardised features differ from the mean cycle."""
        return self.standardise(rows, weights) - self.standardise(self.typical(weights, phases), weights)

    def last_phase(self, weights: Array, rows: Array) -> float:
        """The phase at which these `(frames, features)` end."""
        candidates = np.linspace(0, 2 * np.pi, 90, endpoint=False)
        misfits = self.departures(weights, rows, self.phases_until(weights, candidates, len(rows))) ** 2
        return float(candidates[misfits.sum(axis=(1, 2)).argmin()])
