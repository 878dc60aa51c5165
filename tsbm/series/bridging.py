"""Crosses gaps with a linear process, so that everything else can train and forecast through them."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter1d

from tsbm.series.past import Array, Past, ages, interpolated, run_lengths
from tsbm.temporal.autoregression import Autoregression
from tsbm.temporal.descent import minimise

_MOST_FRAMES, _STRETCH = 16_000, 1000
_SHORT_GAP = 3  # steps, over which a straight line is good enough to learn from
_LEAST_VARIANCE, _SPARSE_VARIANCE = 1e-5, 0.05


def fit_process(series: Sequence[Array]) -> Autoregression:
    """Learn from (frames, features) series with gaps, and from their unbroken stretches alone if there are enough."""
    starts = [(x, start) for x in series for start in range(0, len(x), _STRETCH)]
    drawn = [starts[at] for at in np.random.default_rng(0).permutation(len(starts))]
    counts = np.cumsum([min(len(x) - start, _STRETCH) for x, start in drawn])
    pieces = [x[start : start + _STRETCH] for x, start in drawn[: np.searchsorted(counts, _MOST_FRAMES) + 1]]
    gaps = np.concatenate([run_lengths(np.isnan(x)) for x in pieces])
    values = np.concatenate([interpolated(x) for x in pieces])
    age = np.concatenate([np.arange(len(x)) for x in pieces])

    broken = gaps > _SHORT_GAP
    sparse = broken.mean(axis=0) > 0.5
    if sparse.any() and not sparse.all():
        _guess_from_others(values, gaps == 0, broken, sparse)
    sound = broken[:, ~sparse | sparse.all()].sum(axis=1) == 0
    floor = np.where(sparse & ~sparse.all(), _SPARSE_VARIANCE, _LEAST_VARIANCE)
    sound_age = np.minimum(ages(~sound) - 1, age)[sound]
    if sound.sum() > min(0.3 * len(sound), 1000) and np.median(sound_age) >= min(np.median(age), 10):
        return Autoregression.fit(values[sound], sound_age, floor)
    return Autoregression.fit(values, age, floor)


def _guess_from_others(values: Array, seen: Array, broken: Array, sparse: Array) -> None:
    """A straight line through most of a column would teach that it follows nothing."""
    others = np.column_stack([values[:, ~sparse], np.ones(len(values))])
    for column in np.flatnonzero(sparse):
        x = others[seen[:, column]]
        gram = x.T @ x + (1 + 0.01 * len(x)) * np.eye(x.shape[1])
        slopes = np.linalg.solve(gram, x.T @ values[seen[:, column], column])
        values[broken[:, column], column] = others[broken[:, column]] @ slopes


def past_of(process: Autoregression, observed: Array, known: Array, effect: Array) -> Past:
    own, seen = effect[: len(observed)], ~np.isnan(observed)
    return Past(np.where(seen, observed, bridged(process, observed - own) + own), seen, known, effect)


def bridged(process: Autoregression, observed: Array) -> Array:
    """Return the series with the process's likeliest values in its gaps."""
    missing = np.isnan(observed)
    if not missing.any():
        return observed
    filled = interpolated(observed).astype(np.float64)
    # Only frames within the process's order of a gap have a bearing on it.
    near = maximum_filter1d(missing.any(axis=1), 2 * process.order + 1)
    values, age = filled[near], (ages(~near) - 1)[near]
    rows, columns = missing[near].nonzero()
    pieces = np.cumsum(age == 0) - 1
    remaining = (np.bincount(pieces)[pieces] - 1 - age)[rows]
    solve = process.solver(rows, columns, remaining, np.zeros(len(rows)))

    def objective(cells: Array) -> tuple[Array, Array]:
        values[rows, columns] = cells
        energies, slopes = process.energy(values, age, age >= 0)
        return np.bincount(pieces, energies), slopes[rows, columns]

    filled[missing] = minimise(objective, values[rows, columns], pieces[rows], lambda _, slope: solve(slope))
    limit = 2 * np.abs(observed[~missing]).max(initial=3)
    return filled.clip(-limit, limit).astype(np.float32)
