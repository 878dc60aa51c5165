"""Each feature as a curved function of the other columns around the same time, plus a process of its own.

A linear process misses what is curved: humidity from temperature, or a sensor that saturates.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsbm.series.bridging import bridged, fit_process
from tsbm.series.past import Array, Past, running_mean, some, some_rows
from tsbm.series.ridge import bumps, folds_of, ridge, squared_distances
from tsbm.temporal.autoregression import Autoregression

_OFFSETS, _CURVED_OFFSETS = np.array([-4, -2, -1, 0, 1, 2, 4]), [1, 3, 3, 5]
_MOST_PARTNERS, _MOST_CENTRES, _DRIFT = 16, 200, 24
_MOST_CASES, _FEWEST_CASES, _CASES_IN_ALL = 6000, 600, 80_000


@dataclass(frozen=True)
class Relation:
    """How one column's `features` follow their `partners` in other columns."""

    features: Array
    partners: Array
    centres: Array
    width: float
    slopes: Array  # (regressors, features)
    process: Autoregression  # of what is left

    def explained(self, values: Array) -> Array:
        around = _around(values, self.partners, np.arange(len(values)))
        return np.asarray(_regressors(around, self.centres, self.width) @ self.slopes)

    def filled(self, values: Array, seen: Array) -> Array:
        """The column's features with their gaps filled, given that `values` has the other columns'."""
        explained = self.explained(values)
        return explained + bridged(self.process, np.where(seen, values, np.nan)[:, self.features] - explained)


def fit_relations(pasts: Sequence[Past], owners: Array) -> list[Relation]:
    """One for each column that varies, if there are several. `owners` gives each feature's column."""
    columns = np.unique(owners)
    if len(columns) < 2:
        return []
    n_cases = int(np.clip(_CASES_IN_ALL / len(columns), _FEWEST_CASES, _MOST_CASES))
    stretches = _stretches(pasts, n_cases)
    values, seen = (np.concatenate(parts) for parts in zip(*stretches, strict=True))
    quick = values - running_mean(values, _DRIFT)
    precision = np.linalg.inv(quick.T @ quick / len(quick) + 1e-2 * np.diag(quick.var(axis=0) + 1e-6))
    links = np.abs(precision) / np.sqrt(np.diag(precision))
    relations = []
    for column in columns:
        (features,), (others,) = np.nonzero(owners == column), np.nonzero(owners != column)
        partners = others[np.argsort(-links[features][:, others].max(axis=0))[:_MOST_PARTNERS]]
        around = _around(values, partners, np.arange(len(values)))
        points = _points(around)
        centres = points[some(len(points), min(_MOST_CENTRES, len(points) // 6 + 1))]
        width = float(np.median(squared_distances(points[::5], centres))) + 1e-6
        x, known = _regressors(around, centres, width), seen[:, features].min(axis=1)
        # Slow changes are left to the process, which sees both ends of a gap.
        weights, folds = known * seen[:, partners].mean(axis=1) ** 2, folds_of(np.arange(len(x)), len(x))
        slopes = ridge(x - running_mean(x, _DRIFT), quick[:, None, features], weights, folds)[0][:, 0]
        left = np.where(known[:, None], values[:, features] - x @ slopes, np.nan)
        cuts = np.cumsum([len(own) for own, _ in stretches])[:-1]
        relations.append(Relation(features, partners, centres, width, slopes, fit_process(np.split(left, cuts))))
    return relations


def _stretches(pasts: Sequence[Past], n_frames: int) -> list[tuple[Array, Array]]:
    length = max(n_frames // 12, 200)
    picked = some_rows([-(-len(past) // length) for past in pasts], n_frames // length)
    spans = [
        (past, slice(at * length, (at + 1) * length)) for past, own in zip(pasts, picked, strict=True) for at in own
    ]
    return [(past.values[span], past.seen[span]) for past, span in spans]


def _around(values: Array, partners: Array, rows: Array) -> Array:
    return np.asarray(values[:, partners][(rows[:, None] + _OFFSETS).clip(0, len(values) - 1)])


def _points(around: Array) -> Array:
    return around[:, _CURVED_OFFSETS].reshape(len(around), -1)


def _regressors(around: Array, centres: Array, width: float) -> Array:
    now = around[:, len(_OFFSETS) // 2]
    return np.hstack([around.reshape(len(around), -1), 2 * np.tanh(now), 3 * bumps(_points(around), centres, width)])
