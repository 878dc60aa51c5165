"""What `SeriesModel.forecast` returns."""

import numbers
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsbm.errors import TsbmError
from tsbm.series.kinds import Angle, Choice, Column, Constant
from tsbm.series.past import Array

USUAL_QUANTILES = 0.05, 0.25, 0.5, 0.75, 0.95


@dataclass(frozen=True, repr=False)
class Forecast:
    """Draws of what follows a series. `samples` is (samples, horizon, columns); `index` continues its time.

    In `samples`, a text column's values are places in `categories[name]`. Summaries are DataFrames.

    >>> ahead = model.forecast(frame, "24h")
    >>> ahead.mean, ahead.quantile(0.95), ahead.samples.sum(axis=1)
    """

    samples: Array
    index: pd.Index
    columns: list[Hashable]
    _kinds: list[Column]

    @property
    def categories(self) -> dict[Hashable, list[str]]:
        return {name: kind.labels for name, kind in zip(self.columns, self._kinds, strict=True) if kind.labels}

    @property
    def unordered(self) -> list[Hashable]:
        """The columns of categories."""
        return [name for name, kind in zip(self.columns, self._kinds, strict=True) if is_unordered(kind)]

    @property
    def mean(self) -> pd.DataFrame:
        """The mean, which for 0 and 1 is the chance of 1. Angles get their mean direction, categories the likeliest."""
        return self._frame([_mean(kind, draws) for kind, draws in self._each()])

    @property
    def median(self) -> pd.DataFrame:
        return self.quantile(0.5)

    def quantile(self, q: float | Sequence[float]) -> pd.DataFrame:
        """The value that a share `q` of the draws do not exceed. Several shares give columns of (column, share).

        Angles are ordered from opposite their mean direction, so a lower quantile may be the larger number.
        Categories have no order, and give the likeliest.
        """
        if np.ndim(q) == 1:
            frames = {share: self.quantile(share) for share in np.asarray(q).tolist()}
            return pd.concat(frames, axis=1).swaplevel(axis=1)[self.columns]
        if not isinstance(q, numbers.Real) or not 0 <= float(q) <= 1:
            raise TsbmError(f"A quantile is a share from 0 to 1, such as 0.95, not {q!r}.")
        return self._frame([quantile_of(kind, draws, float(q)) for kind, draws in self._each()])

    def probabilities(self, column: Hashable) -> pd.DataFrame:
        """The chance of each value of a binary or categorical column, (horizon, values)."""
        choices = {str(name): pair for name, pair in zip(self.columns, self._each(), strict=True)}
        kind, draws = choices.get(str(column), (None, self.samples))
        if not isinstance(kind, Choice | Constant):
            raise TsbmError(f"{column!r} is no binary or categorical column of this forecast; use quantile or samples.")
        levels = kind.levels if isinstance(kind, Choice) else np.array([kind.value])
        return pd.DataFrame((draws[..., None] == levels).mean(axis=0), self.index, spelt(kind, levels))

    def to_frame(self, quantiles: Sequence[float] = USUAL_QUANTILES) -> pd.DataFrame:
        """Each column's mean under its own name, then its quantiles as `name_q05` and so on."""
        mean, shares, columns = self.mean, {q: self.quantile(q) for q in quantiles}, []
        for at, (name, kind) in enumerate(zip(self.columns, self._kinds, strict=True)):
            columns.append(mean.iloc[:, at])
            if not is_unordered(kind):
                columns += [own.iloc[:, at].rename(f"{name}_q{100 * q:02g}") for q, own in shares.items()]
        return pd.concat(columns, axis=1)

    def _each(self) -> list[tuple[Column, Array]]:
        return list(zip(self._kinds, np.moveaxis(self.samples, 2, 0), strict=True))

    def _frame(self, values: Sequence[Array]) -> pd.DataFrame:
        cells = dict(enumerate(map(spelt, self._kinds, values)))
        return pd.DataFrame(cells, self.index).set_axis(self.columns, axis=1)

    def __repr__(self) -> str:
        n_samples, horizon, n_columns = self.samples.shape
        return f"<Forecast of {n_columns} columns, {horizon} steps from {self.index[0]}, {n_samples} samples>"


class Forecasts(dict[Any, Forecast]):
    """A `Forecast` for each of several series, by name. Summaries are stacked, the name first in the index."""

    def __init__(self, forecasts: dict[Any, Forecast], group: Hashable = "series") -> None:
        super().__init__(forecasts)
        self.group = group

    @property
    def mean(self) -> pd.DataFrame:
        return self._stacked(lambda forecast: forecast.mean)

    @property
    def median(self) -> pd.DataFrame:
        return self.quantile(0.5)

    def quantile(self, q: float | Sequence[float]) -> pd.DataFrame:
        return self._stacked(lambda forecast: forecast.quantile(q))

    def to_frame(self, quantiles: Sequence[float] = USUAL_QUANTILES) -> pd.DataFrame:
        return self._stacked(lambda forecast: forecast.to_frame(quantiles))

    def _stacked(self, summary: Callable[[Forecast], pd.DataFrame]) -> pd.DataFrame:
        return pd.concat({name: summary(forecast) for name, forecast in self.items()}, names=[self.group])


def is_unordered(kind: Column) -> bool:
    return bool(kind.labels) or kind.kind == "categorical"


def spelt(kind: Column, values: Array) -> Array:
    """Numbers as they are, and a text column's as its words."""
    if not kind.labels:
        return values
    return np.asarray(np.array([*kind.labels, None], object)[np.nan_to_num(values, nan=-1).astype(np.intp)])


def quantile_of(kind: Column, draws: Array, q: float) -> Array:
    if is_unordered(kind):
        return _mean(kind, draws)
    if isinstance(kind, Angle):
        middle = _mean(kind, draws)
        return kind.wrapped(middle + np.quantile(kind.turn(draws, middle), q, axis=0))
    # Between two draws of a count or a flag lies no possible value.
    return np.asarray(np.quantile(draws, q, axis=0, method="inverted_cdf" if kind.is_discrete else "hazen"))


def _mean(kind: Column, draws: Array) -> Array:
    if isinstance(kind, Constant):
        return np.asarray(draws[0])
    if is_unordered(kind) or isinstance(kind, Angle):
        return kind.decode(kind.encode(draws.ravel()).reshape(*draws.shape, -1).mean(axis=0))
    return np.asarray(draws.mean(axis=0))
