"""The recent course of all features as one point, and forecasts from what followed similar points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import randomized_svd

from tsbm.series.past import Array, Past, ahead, behind, latest, running_mean, some, some_rows
from tsbm.series.ridge import bumps, squared_distances

_WINDOW, _FADE, _LEVEL = 32, 16, 96  # steps
_MOST_AXES, _MOST_CENTRES, _STUDIED = 80, 400, 1500
_SEARCHED, _N_ANALOGUES, _FEWEST_CANDIDATES = 1200, 12, 48
_BLOCK = 256


def level_of(values: Array) -> Array:
    """The slow level from which situations are measured, so that a series may drift."""
    return running_mean(values, _LEVEL)


@dataclass(frozen=True)
class Situations:
    """`axes`, (features, window, axes), project a window; `centres` are typical situations, for kernel regression."""

    axes: Array
    centres: Array
    width: float
    mean_bumps: Array
    gain: float  # which gives the linear part the weight of the kernels

    @classmethod
    def fit(cls, pasts: Sequence[Past]) -> "Situations":
        fading, windows = np.exp(-np.arange(_WINDOW, dtype=np.float32) / _FADE), []
        for past, rows in zip(pasts, some_rows([len(past) for past in pasts], _STUDIED), strict=True):
            windows.append(behind(past.values, rows + 1, _WINDOW) - latest(level_of(past.values), rows + 1))
        flat = (np.concatenate(windows) * fading).reshape(-1, windows[0].shape[1] * _WINDOW)
        axes = randomized_svd(flat, min(_MOST_AXES, *flat.shape), n_iter=2, random_state=0)[2].T
        points = flat @ axes
        centres = points[some(len(points), min(_MOST_CENTRES, len(points) // 3 + 1))]
        width = float(np.median(squared_distances(points, centres))) / 1.5 + 1e-6
        kernels = bumps(points, centres, width)
        gain = float(np.sqrt(kernels.var(axis=0).sum() / (points.var(axis=0).sum() + 1e-9)))
        return cls(axes.reshape(-1, _WINDOW, axes.shape[1]) * fading[:, None], centres, width, kernels.mean(0), gain)

    def at(self, values: Array, level: Array, origins: Array) -> Array:
        """The situation before each origin, (origins, axes)."""
        points = -level[origins - 1] @ self.axes.sum(axis=1)
        for lag in range(_WINDOW):
            points += values[np.maximum(origins - 1 - lag, 0)] @ self.axes[:, lag]
        return np.asarray(points)

    def regressors(self, points: Array) -> Array:
        return np.hstack([bumps(points, self.centres, self.width) - self.mean_bumps, points * np.float32(self.gain)])

    def analogues(self, values: Array, level: Array, origins: Array, steps: int) -> Array:
        """What followed the most similar earlier situations, from the level, (origins, features, steps).

        It is NaN where there is too little history to search.
        """
        found = np.full((len(origins), values.shape[1], steps), np.nan, np.float32)
        (able,) = np.nonzero(origins - steps - _FADE >= _FEWEST_CANDIDATES)
        for block in np.split(able, np.flatnonzero(np.diff(origins[able] // _BLOCK)) + 1) if len(able) else []:
            now = origins[block, None]
            earlier = np.arange(max(now.min() - _SEARCHED, _FADE), now.max() - steps + 1)
            distances = squared_distances(self.at(values, level, now[:, 0]), self.at(values, level, earlier))
            distances[(earlier > now - steps) | (earlier < now - _SEARCHED)] = np.inf
            nearest = np.argpartition(distances, _N_ANALOGUES, axis=1)[:, :_N_ANALOGUES]
            distances = np.take_along_axis(distances, nearest, axis=1) + 1e-6
            weights = np.exp(3 - 3 * distances / distances.min(axis=1, keepdims=True))
            found[block] = 0
            for chosen, weight in zip(earlier[nearest].T, (weights / weights.sum(1, keepdims=True)).T, strict=True):
                found[block] += weight[:, None, None] * (ahead(values, chosen, steps) - latest(level, chosen))
        return found
