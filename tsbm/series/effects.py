"""What is known in advance, the calendar and the inputs, and what it adds to each feature."""

from collections.abc import Sequence

import numpy as np

from tsbm.series.past import Array, behind, interpolated, running_mean, some_rows
from tsbm.series.ridge import folds_of, ridge

_MOST_CASES = 20_000
_DRIFT = 24  # steps: slower changes are taken out of both sides, lest two trends pass for cause and effect


def regressors(known: Array, n_inputs: int) -> Array:
    """The known features, whose first `n_inputs` may also act late, slowly or on both sides of their mean."""
    inputs = known[:, :n_inputs]
    late = behind(inputs, np.arange(len(known)), 3).reshape(len(known), 3 * n_inputs)
    slow = [running_mean(inputs, memory) for memory in (6, 24)] if n_inputs else []
    return np.hstack([known, late, np.abs(inputs), *slow]).astype(np.float32)


def fit_effects(observed: Sequence[Array], causes: Sequence[Array]) -> Array:
    """Return slopes, (causes, features), from each series' features with gaps and its regressors."""
    slopes = np.zeros((causes[0].shape[1], observed[0].shape[1]), np.float32)
    if not slopes.size:
        return slopes
    rows = some_rows([len(x) for x in observed], _MOST_CASES)

    def quick(series: Sequence[Array]) -> Array:
        return np.concatenate([(x - running_mean(x, _DRIFT))[own] for x, own in zip(series, rows, strict=True)])

    x, y = quick(causes), quick([interpolated(x) for x in observed])
    seen = np.concatenate([~np.isnan(x[own]) for x, own in zip(observed, rows, strict=True)])
    folds = np.concatenate([folds_of(own, len(x)) for x, own in zip(observed, rows, strict=True)])
    patterns, alike = np.unique(seen, axis=1, return_inverse=True)
    for number, pattern in enumerate(patterns.T):
        slopes[:, alike.ravel() == number] = ridge(x, y[:, alike.ravel() == number, None], pattern, folds)[0][..., 0]
    return slopes
