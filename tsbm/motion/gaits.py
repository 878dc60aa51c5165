"""Gaits: what the temporal model is conditioned on. A style has one, or one for each distinct pace."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsbm.motion.curves import Array
from tsbm.motion.takes import Piece
from tsbm.motion.trimming import IDLE_PACE

# Walks and runs under one label are this far apart in pace; walks among themselves are not.
_OTHER_PACE = 1.6
_N_STARTS = 24
# In deviations: beyond this lie marker glitches, and the habits of another performer.
_FARTHEST = 4.0


def split_by_pace(pieces: list[Piece], styles: list[str]) -> list[list[Piece]]:
    """Group the pieces into gaits, so that a model does not drift from a run into a walk of the same style."""
    gaits: list[list[Piece]] = []
    for style in styles:
        slowest_first = sorted(
            (piece for piece in pieces if piece.style == style), key=lambda piece: piece.pace
        )
        groups: list[list[Piece]] = []
        for piece in slowest_first:
            if not groups or piece.pace > _OTHER_PACE * max(groups[-1][-1].pace, IDLE_PACE):
                groups.append([])
            groups[-1].append(piece)
        gaits += sorted(groups, key=lambda group: -sum(piece.clip.duration for piece in group))
    return gaits


@dataclass(frozen=True)
class Gaits:
    """For each gait: its style, its pace, its features' mean and scale, and moments to start from.

    The model sees features standardised within their gait. A shuffle then counts as much as a stride, and a
    blend's posture moves evenly with its weights. A style's longest gait comes first.
    """

    styles: NDArray[np.intp]
    paces: Array
    means: Array
    scales: Array
    starts: Array

    @classmethod
    def fit(
        cls,
        sequences: list[list[Array]],
        styles: list[int],
        paces: list[float],
        resolution: Array,
        n_seed: int,
    ) -> "Gaits":
        """Describe each gait's list of `(frames, features)` sequences."""
        means, scales, starts = [], [], []
        for group in sequences:
            frames = np.concatenate(group)
            means.append(frames.mean(axis=0))
            scales.append(np.hypot(frames.std(axis=0), resolution))
            # Mid-stride moments: the ends of a piece are where it slows down.
            moments = [(rows, at) for rows in group for at in _middle(len(rows) - n_seed + 1)]
            chosen = (moments[int(at)] for at in np.linspace(0, len(moments) - 1, _N_STARTS))
            starts.append([rows[at : at + n_seed] for rows, at in chosen])
        return cls(np.array(styles), np.array(paces), np.array(means), np.array(scales), np.array(starts))

    def to_dict(self) -> dict[str, Any]:
        """The gaits as arrays, for saving."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def only(self, gait: int) -> Array:
        """Weights for this gait alone."""
        return np.asarray(np.arange(len(self.styles)) == gait, dtype=np.float64)

    def standardise(self, rows: Array, weights: Array) -> Array:
        """Features as the model sees them, under `(gaits,)` or `(frames, gaits)` weights."""
        return np.clip((rows - weights @ self.means) / (weights @ self.scales), -_FARTHEST, _FARTHEST)

    def restore(self, standardised: Array, weights: Array) -> Array:
        """The inverse of `standardise`."""
        return np.asarray(weights @ self.means + standardised * (weights @ self.scales))

    def resemblance(self, rows: Array, pace: float) -> Array:
        """How like each gait some `(frames, features)` are. Heavy tails forgive a few unfamiliar joints."""
        deviations = (rows[:, None] - self.means) / self.scales
        posture = -(4 * np.log1p(deviations**2 / 7) + np.log(self.scales)).mean(axis=(0, 2))
        return np.asarray(posture - np.log((pace + IDLE_PACE) / (self.paces + IDLE_PACE)) ** 2)

    def for_styles(self, resemblance: Array | None = None) -> Array:
        """The `(styles, gaits)` matrix that picks each style's gait: the most like a seed, else the longest."""
        scores = np.zeros(len(self.styles)) if resemblance is None else resemblance
        own = self.styles == np.arange(self.styles.max() + 1)[:, None]
        return np.array([self.only(gait) for gait in np.where(own, scores, -np.inf).argmax(axis=1)])

    def nearest_start(self, gait: int, row: Array) -> Array:
        """The gait's start that ends nearest to a pose."""
        distances = np.abs((self.starts[gait, :, -1] - row) / self.scales[gait]).sum(axis=1)
        return np.asarray(self.starts[gait, distances.argmin()])


def _middle(count: int) -> range:
    return range(count // 6, count - count // 6)
