"""From a table's named columns to features on unit scale, and back."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets import Table
from tsbm.datasets.notices import listed, logger
from tsbm.datasets.tables.timeline import describe_seconds
from tsbm.errors import TsbmError
from tsbm.series.calendars import calendar_cycles, calendar_features
from tsbm.series.inference import column_of
from tsbm.series.kinds import Column
from tsbm.series.past import Array, interpolated

_OWN_SCALE_ROWS, _MOST_FEATURES = 5, 1000


@dataclass(frozen=True)
class Coded:
    """One series' features, `(x - centre) / scale`, with NaN for gaps."""

    observed: Array
    columns: list[Column]
    centre: Array
    scale: Array

    def each(self, features: Array) -> list[Array]:
        """Features on unit scale, as each column's own in its own units."""
        return split(self.columns, features * self.scale + self.centre)

    def decode(self, features: Array) -> Array:
        return np.stack([col.decode(own) for col, own in zip(self.columns, self.each(features), strict=True)], axis=-1)


def split(columns: Sequence[Column], features: Array) -> list[Array]:
    return np.split(features, np.cumsum([column.width for column in columns])[:-1], axis=-1)


def for_each_feature(columns: Sequence[Column], values: Sequence[Any]) -> Array:
    return np.repeat(values, [column.width for column in columns])


@dataclass(frozen=True)
class Coding:
    """`columns` are modelled and `inputs` are known in advance. With `own_scales`, each series has its own."""

    columns: list[Column]
    inputs: list[Column]
    moments: Array  # the mean and deviation of the columns' features, (2, features)
    input_moments: Array
    own_scales: bool
    cycles: list[str]
    seconds: float | None  # in a step
    codes: dict[str, list[float]]  # that stood for gaps in training

    @classmethod
    def fit(cls, tables: Sequence[Table], inputs: Sequence[str], kinds: Mapping[str, str], calendar: bool) -> "Coding":
        first, found = tables[0], {}
        names = list(dict.fromkeys(name for table in tables for name in table.names if name != table.group))
        for name in names:
            labels = list(dict.fromkeys(word for table in tables for word in table.categories.get(name, ())))
            values = np.concatenate([np.append(_values(table, name, labels), np.nan) for table in tables])
            found[name] = column_of(name, values, labels, kinds.get(name))
        if unusable := [name for name in names if found[name] is None]:
            logger.warning("Not modelled, being empty or free text: %s.", listed(unusable))
        usable = [column for column in found.values() if column is not None]
        columns, known = ([column for column in usable if (column.name in inputs) == side] for side in (False, True))
        if not any(column.width for column in columns):
            raise TsbmError(f"{_where(first)}: no column to model varies; give one with at least two values.")
        if (width := sum(column.width for column in usable)) > _MOST_FEATURES:
            raise TsbmError(
                f"{_where(first)}: its columns make {width:,} features, over the limit of {_MOST_FEATURES:,}; "
                "model fewer at a time, or put like series one below another and give group=."
            )
        codes = {name: list(values) for table in tables for name, values in table.codes.items()}
        moments = [_moments(np.concatenate([_features(x, own, codes) for x in tables])) for own in (columns, known)]
        cycles = calendar_cycles([table.timeline for table in tables]) if calendar else []
        return cls(columns, known, moments[0], moments[1], len(tables) > 1, cycles, first.timeline.seconds, codes)

    @property
    def n_inputs(self) -> int:
        return int(self.input_moments.shape[1])

    @property
    def owners(self) -> Array:
        """Each feature's place in `columns`."""
        return for_each_feature(self.columns, range(len(self.columns)))

    def cells(self, table: Table, name: str) -> Array:
        """A column as the table numbers it, with NaN for gaps."""
        return _values(table, name, list(table.categories.get(name, ())), self.codes)

    def values(self, table: Table) -> Array:
        """The modelled columns, (frames, columns), with text as places in each column's labels."""
        return np.column_stack([_values(table, col.name, col.labels, self.codes) for col in self.columns])

    def check(self, table: Table) -> None:
        """Refuse a table that lacks a column, or has other steps than those that were learned."""
        if absent := [col.name for col in (*self.columns, *self.inputs) if col.width and col.name not in table.names]:
            raise TsbmError(
                f"{_where(table)}: the model needs {listed(absent)}, but the columns are {listed(table.names)}; "
                "add or rename them. An empty column will do for one that is not known."
            )
        if self.cycles and not isinstance(table.index, pd.DatetimeIndex):
            raise TsbmError(f"{_where(table)}: the model uses the calendar, but there are no dates; add them.")
        step = table.timeline.seconds
        if step and self.seconds and len(table) > 1 and not math.isclose(step, self.seconds, rel_tol=0.02):
            raise TsbmError(
                f"{_where(table)}: a step is {describe_seconds(step)}, but the model's is "
                f"{describe_seconds(self.seconds)}; resample the data, or train on it."
            )

    def encode(self, table: Table) -> Coded:
        features, (centre, scale) = _features(table, self.columns, self.codes), self.moments
        if self.own_scales:
            amounts = for_each_feature(self.columns, [column.is_amount for column in self.columns])
            counts, (own_centre, own_scale) = (~np.isnan(features)).sum(axis=0), _moments(features, scale)
            centre = np.where(amounts & (counts > 0), own_centre, centre)
            scale = np.where(amounts & (counts >= _OWN_SCALE_ROWS), own_scale, scale)
        columns = [column.allowing(own) for column, own in zip(self.columns, self.values(table).T, strict=True)]
        return Coded(((features - centre) / scale).clip(-1e6, 1e6).astype(np.float32), columns, centre, scale)

    def known(self, table: Table, later: pd.Index, future: Array | None = None) -> Array:
        """The inputs, then the calendar, for the table's frames and the `later` ones. `future` are their inputs."""
        onward = np.full((len(later), self.n_inputs), np.nan)
        if future is not None:
            onward[: len(future)] = future[: len(later)]
        inputs = (np.vstack([self.input_features(table), onward]) - self.input_moments[0]) / self.input_moments[1]
        calendar = calendar_features(table.index.append(later), self.cycles)
        return np.hstack([interpolated(inputs), calendar]).astype(np.float32)

    def input_features(self, table: Table) -> Array:
        return _features(table, self.inputs, self.codes)

    def calibrated(self, forecasts: Array, outcomes: Array) -> "Coding":
        """Learn from held-out forecasts on unit scale, (cases, features), what chances they stand for."""
        columns = []
        parts = (split(self.columns, x * self.moments[1] + self.moments[0]) for x in (forecasts, outcomes))
        for column, said, came in zip(self.columns, *parts, strict=True):
            known = ~np.isnan(came).any(axis=1)
            columns.append(column.calibrated(said[known], came[known]) if known.sum() > 3 else column)
        return replace(self, columns=columns)


def _where(table: Table) -> str:
    return table.source or "The table"


def _values(table: Table, name: str, labels: list[str], codes: Mapping[str, list[float]] | None = None) -> Array:
    """A column as numbers. Each table numbers its words in its own way, and one that is not in `labels` is a gap."""
    if name not in table.names:
        return np.full(len(table), np.nan)
    values, words = table.values[:, table.names.index(name)], table.categories.get(name)
    if bool(labels) != (words is not None) and not np.isnan(values).all():
        what = "numbers here but text" if labels else "text here but numbers"
        raise TsbmError(f"{_where(table)}: {name!r} holds {what} in the training data; make them agree.")
    if words is not None:
        numbers = {label: number for number, label in enumerate(labels)}
        places = np.array([*(numbers.get(word, np.nan) for word in words), np.nan])
        return np.asarray(places[np.nan_to_num(values, nan=-1).astype(np.intp)])
    return np.where(np.isin(values, (codes or {}).get(name, [])), np.nan, values)


def _features(table: Table, columns: Sequence[Column], codes: Mapping[str, list[float]]) -> Array:
    parts = [column.encode(_values(table, column.name, column.labels, codes)) for column in columns]
    return np.hstack([np.zeros((len(table), 0)), *parts])


def _moments(features: Array, otherwise: Array | float = 1.0) -> Array:
    """Each feature's mean and deviation, over what is known. One that does not vary gets `otherwise`."""
    counts = np.maximum((~np.isnan(features)).sum(axis=0), 1)
    mean = np.nansum(features, axis=0) / counts
    deviation = np.sqrt(np.nansum(np.square(features - mean), axis=0) / counts)
    return np.array([mean, np.where(deviation > 1e-13 * np.abs(mean), deviation, otherwise)])
