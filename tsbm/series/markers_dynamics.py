"""A temporal model of a moving cloud: it forecasts, crosses stretches where nothing was seen, and is surprised.

Points are `(frames, markers, axes)` in sizes of the cloud.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from tsbm.datasets.clouds import between
from tsbm.datasets.rotations import Floats
from tsbm.series.markers_features import N_TRAVEL, BodyFrame, Components

# Which part of a seed's pose that the features cannot hold is left after each frame.
_FADING = 0.93
_CONTEXT = 30  # frames on each side of a gap
HELD_OUT = 0.3  # of each take, from a first model whose errors there set the width of forecasts and alarms
RECIPE = {"n_hidden": 100, "history_noise": 0.15, "standardize": False, "validation_fraction": 0, "schedule": "cosine"}
_REACH, _TRIALS, _STILL = 30, 40, 0.1
_SMALLEST_EPOCH, _UPDATES = 5000, (1000, 4000)


def phases(points: Floats, step: float, most: int = 4) -> list[Floats]:
    """Every `step`-th frame, from a few different starts. The first series ends on the last frame."""
    starts = len(points) - 1 - np.unique((np.arange(most) * max(step, 1) / most).astype(int))
    return [
        between(points, start - step * np.arange(int(start / step + 1e-6), -1, -1)) for start in starts[starts >= 0]
    ]


def _spline_miss(points: Floats, start: int, stop: int) -> float:
    """What a spline is likely to miss by in a gap, from gaps as long in the longer stretch beside it."""
    side = max(points[:start], points[stop:], key=len)
    length = min(stop - start, len(side) - 4)
    if length < 2:
        return np.inf
    misses = []
    for first in np.linspace(2, len(side) - length - 2, 4).astype(int):
        known, hidden = np.r_[:first, first + length : len(side)], np.arange(first, first + length)
        misses.append(np.linalg.norm(CubicSpline(known, side[known])(hidden) - side[hidden], axis=2).mean())
    return float(np.mean(misses) * ((stop - start) / length) ** 2 + 1e-9)


def train(model: Any, sequences: list[Floats], inputs: list[Floats] | None = None) -> Any:
    """Fit for a number of updates that grows slowly with the data, unless the model has its own epochs."""
    # Markers that stand still, as in a calibration trial, would make any error look like divergence.
    if np.concatenate(sequences).std(axis=0).max() < _STILL:
        random = np.random.default_rng(0)
        sequences = [sequence + random.normal(0, _STILL, sequence.shape) for sequence in sequences]
    if model.n_epochs is None:
        count = sum(map(len, sequences))
        repeats = max(_SMALLEST_EPOCH // count, 1)
        sequences, inputs = sequences * repeats, inputs and inputs * repeats
        updates = np.clip(25 * count**0.5, *_UPDATES) * model.batch_size * model.n_unrolled
        model.set_params(n_epochs=max(round(updates / (count * repeats)), 1))
    return model.fit([sequence.astype(np.float32) for sequence in sequences], inputs=inputs)


@dataclass(frozen=True)
class Dynamics:
    frame: BodyFrame
    components: Components
    model: Any

    @classmethod
    def fit(cls, model: Any, takes: Sequence[Floats]) -> "Dynamics":
        """`takes` have no gaps, and run at the model's rate."""
        poses = np.concatenate(takes)
        frame = BodyFrame.fit(poses[:: len(poses) // 1000 + 1])
        rows = [frame.rows(take) for take in takes]
        components = Components.fit(np.concatenate(rows))
        return cls(frame, components, train(model, [components.encode(own) for own in rows]))

    def features(self, points: Floats) -> Floats:
        return self.components.encode(self.frame.rows(points))

    def onward(self, features: Floats, seed: Floats) -> Floats:
        """The points of `(..., frames, features)` that follow a seed's, without a jump."""
        rest = self.components.rest(self.frame.rows(seed[-2:])[-1])
        rows = self.components.decode(features) + rest * _FADING ** np.arange(1, features.shape[-2] + 1)[:, None]
        return self.frame.points(rows, seed[-1])

    def forecast(self, seed: Floats, horizon: int, n_samples: int, random: np.random.Generator) -> Floats:
        """`(samples, horizon, markers, axes)`."""
        drawn = self.model.forecast(self.features(seed), horizon, n_samples, gibbs_steps=3, random_state=random)
        return self.onward(drawn, seed)

    def unseen_from(self, take: Floats) -> int:
        """The first frame of a take that a first model is tried on."""
        return int(max(round((1 - HELD_OUT) * len(take)), self.model.n_seed_frames + 1))

    def tried_on(self, takes: Sequence[Floats], random: np.random.Generator) -> tuple[Floats, Floats]:
        """For each step ahead in the takes' ends: the mean miss, and the factor on the spread that covers 90%."""
        origins = [(take, at) for take in takes for at in range(self.unseen_from(take), len(take))]
        misses, spreads = np.full((2, min(len(origins), _TRIALS), _REACH, *takes[0][0].shape), np.nan)
        for row, number in enumerate(np.linspace(0, len(origins) - 1, len(misses)).astype(int)):
            take, at = origins[number]
            truth = take[at : at + _REACH]
            drawn = self.forecast(take[max(at - 2 * _REACH, 0) : at], len(truth), 32, random)
            misses[row, : len(truth)], spreads[row, : len(truth)] = truth - drawn.mean(axis=0), drawn.std(axis=0)
        tried = np.isfinite(misses[:, :, 0, 0]).sum(axis=0) >= max(len(misses) // 3, 1)
        if not tried.any():
            return np.ones(1), np.ones(1)
        widths = np.nanquantile((np.abs(misses) / (spreads + 1e-5))[:, tried], 0.9, axis=(0, 2, 3)) / 1.645
        # A few strides say little about how large the next errors may be.
        widths *= 1 + 9 / (len(origins) + 15)
        return np.nanmean(np.linalg.norm(misses[:, tried], axis=3), axis=(0, 2)), np.maximum(widths, 0.5)

    def surprise(self, points: Floats) -> Floats:
        """How far each frame's features are from those expected. NaN for frames that have too short a past."""
        features = self.features(points)
        misses = np.linalg.norm(features - self.model.predict(features), axis=1)
        misses[: self.model.n_seed_frames + 1] = np.nan
        return np.asarray(misses)

    def bridge(self, points: Floats, start: int, stop: int, step: float, misses: Floats) -> Floats:
        """Frames `start:stop` of `points`, which has no other gap, from both sides. A model frame is `step` frames.

        The model and a spline each count by how well they do: `misses` are the model's, for each step ahead.
        """
        known = np.r_[:start, stop : len(points)]
        spline = CubicSpline(known, points[known])
        # The model's frames are spaced so as to fall on both edges of the gap.
        count = max(round((stop - start + 1) / step), 2)
        grid = (start - 1 + np.arange(-_CONTEXT, count + _CONTEXT + 1) * (stop - start + 1) / count).round(6)
        grid = grid[(grid >= (0 if start else -1)) & (grid <= len(points) - (stop < len(points)))]
        unseen = ((grid > start - 1) | (start == 0)) & ((grid < stop) | (stop == len(points)))
        guess = spline(grid.clip(known[0], known[-1]))
        rows = self.frame.rows(guess)
        features = self.components.encode(rows)
        features[unseen], features[np.roll(unseen, 1), :N_TRAVEL] = np.nan, np.nan
        rows = self.components.decode(self.model.impute(features)) + self.components.rest(rows)

        # The path that the steps add up to is laid onto the frames at each edge.
        places, headings, local = self.frame.split(self.frame.points(rows, guess[0]))
        true_places, true_headings, _ = self.frame.split(guess)
        edges = np.flatnonzero(~unseen & (np.r_[unseen[1:], False] | np.r_[False, unseen[:-1]]))
        turns = np.interp(grid, grid[edges], np.unwrap((true_headings - headings)[edges]))
        places = np.cumsum(np.diff(places, prepend=0) * np.exp(1j * turns))
        places += np.interp(grid, grid[edges], (true_places - places)[edges])
        knots = np.concatenate([known, grid[unseen]])
        values = np.concatenate([points[known], self.frame.join(places, headings + turns, local)[unseen]])
        modelled = CubicSpline(np.sort(knots), values[np.argsort(knots)])(np.arange(start, stop))
        miss = misses[min(count // 3, len(misses) - 1)]
        say = 1 / (1 + (miss / _spline_miss(points, start, stop)) ** 2) if len(edges) == 2 else 1
        return np.asarray(say * modelled + (1 - say) * spline(np.arange(start, stop)))
