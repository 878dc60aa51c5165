"""One series on unit scale, and the running summaries of it that forecasts are made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from tsbm.datasets.runs import runs

Array = NDArray[Any]


@dataclass(frozen=True)
class Past:
    """`values` are (frames, features) with every gap bridged, and `seen` says which were observed.

    `known` holds the calendar and the inputs, and `effect` what they add to each feature. Both go on past the last
    frame as far as a forecast needs. An *origin* is the number of frames that a forecast may look at.
    """

    values: Array
    seen: Array
    known: Array
    effect: Array

    def __len__(self) -> int:
        return len(self.values)

    @property
    def unexplained(self) -> Array:
        return np.asarray(self.values - self.effect[: len(self)])

    def followed_by(self, frames: Array) -> "Past":
        seen = np.concatenate([self.seen, np.zeros(frames.shape, bool)])
        return Past(np.concatenate([self.values, frames.astype(np.float32)]), seen, self.known, self.effect)

    def outcomes(self, origins: Array, steps: int) -> Array:
        """What was observed after each origin, (origins, features, steps), with NaN for the rest."""
        padded = np.pad(np.where(self.seen, self.values, np.nan), [(0, steps), (0, 0)], constant_values=np.nan)
        return ahead(padded, origins, steps)


def running_mean(x: Array, memory: float, season: int = 1, prior: float = 0.0) -> Array:
    """An exponential mean of the rows so far that lie whole seasons back. `prior` rows of zeros steady its start."""
    cycles = np.concatenate([x, np.zeros((-len(x) % season, *x.shape[1:]), x.dtype)]).reshape(-1, season, *x.shape[1:])
    kept = 1 - 1 / memory
    weights = (1 - kept ** np.arange(1, len(cycles) + 1)) * memory + prior
    sums = lfilter([1.0], [1.0, -kept], cycles, axis=0)
    return np.asarray(sums / weights.reshape(-1, *[1] * x.ndim), np.float32).reshape(-1, *x.shape[1:])[: len(x)]


def delayed(x: Array, steps: int) -> Array:
    """Each row's value `steps` earlier, and zeros at first."""
    return np.concatenate([np.zeros_like(x[:steps]), x[:-steps]])


def behind(x: Array, origins: Array, steps: int) -> Array:
    """The rows before each origin, latest first, (origins, features, steps). The first row stands for earlier ones."""
    return x[np.maximum(origins[:, None] - np.arange(1, steps + 1), 0)].swapaxes(1, 2)


def ahead(x: Array, origins: Array, steps: int) -> Array:
    """The rows from each origin on, (origins, features, steps). The last row stands for later ones."""
    return x[np.minimum(origins[:, None] + np.arange(steps), len(x) - 1)].swapaxes(1, 2)


def latest(x: Array, origins: Array) -> Array:
    """The row before each origin, (origins, features, 1)."""
    return behind(x, origins, 1)


def repeated(x: Array, origins: Array, steps: int, season: int) -> Array:
    """The last season before each origin, laid over the steps ahead, (origins, features, steps)."""
    return np.asarray(x[(origins[:, None] - season + np.arange(steps) % season).clip(0)].swapaxes(1, 2))


def run_lengths(flags: Array) -> Array:
    """The length of the run that each true cell is in, and 0 elsewhere."""
    _, starts, stops = runs(flags)
    lengths = np.zeros(flags.T.shape, np.int64)
    lengths[flags.T] = (stops - starts).repeat(stops - starts)
    return lengths.T


def ages(flags: Array) -> Array:
    """For each cell, the rows since its column was last true: 0 where it is."""
    rows = np.arange(len(flags)).reshape(-1, *[1] * (flags.ndim - 1))
    return np.asarray(rows - np.maximum.accumulate(np.where(flags, rows, -1), axis=0))


def interpolated(x: Array) -> Array:
    """Gaps crossed by straight lines, and held level at the ends. An empty column becomes zeros."""
    filled, rows = np.nan_to_num(x), np.arange(len(x))
    for column in np.flatnonzero(np.isnan(x).any(axis=0) & ~np.isnan(x).all(axis=0)):
        seen = ~np.isnan(x[:, column])
        filled[:, column] = np.interp(rows, rows[seen], x[seen, column])
    return filled


def horizon_groups(reach: int) -> list[slice]:
    """Steps ahead that are alike enough to share their weights."""
    edges = [edge for edge in (0, 1, 3, 7, 14) if edge < reach]
    return list(map(slice, edges, [*edges[1:], reach]))


def some(count: int, most: int) -> Array:
    """Up to `most` of `count` places, in order. They are drawn, since an even stride could keep to one hour."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def some_rows(lengths: Sequence[int], most: int) -> list[Array]:
    """Up to `most` rows in all of series with these lengths, for each in turn."""
    starts, picked = np.cumsum([0, *lengths]), some(sum(lengths), most)
    parts = np.split(picked, np.searchsorted(picked, starts[1:-1]))
    return [part - start for part, start in zip(parts, starts, strict=False)]
