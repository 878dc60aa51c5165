"""What `SeriesModel` does with one series of a table at a time."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets import Table
from tsbm.errors import TsbmError
from tsbm.series import bridging, calendars, effects, futures
from tsbm.series.coding import Coded, Coding, for_each_feature, split
from tsbm.series.detector import Detector
from tsbm.series.forecaster import REACH, Forecaster
from tsbm.series.forecasts import Forecast
from tsbm.series.past import Array, Past, some
from tsbm.series.relations import Relation, fit_relations
from tsbm.temporal.autoregression import Autoregression

_LOOKBACK, _SEASONS_BACK = 2000, 20
_LONGEST_HORIZON, _MOST_VALUES = 20_000, 100_000_000
_RELATIONS_SAY = 0.6  # in a gap where the other columns are seen; the machine has the rest
_MARKS = 500


@dataclass(frozen=True)
class TableModel:
    coding: Coding
    targets: list[int]  # places in the coding's columns
    effects: Array
    process: Autoregression
    forecaster: Forecaster
    relations: list[Relation]
    detector: Detector
    marks: Array  # sums of a few training frames, by which a backtest knows them again

    @classmethod
    def fit(cls, tables: Sequence[Table], coding: Coding, targets: list[int], model: Any, seasons: Any) -> "TableModel":
        observed = [coding.encode(table).observed for table in tables]
        known = [coding.known(table, table.index[:0]) for table in tables]
        causes = [effects.regressors(own, coding.n_inputs) for own in known]
        slopes = effects.fit_effects(observed, causes)
        added = [own @ slopes for own in causes]
        process = bridging.fit_process([x - own for x, own in zip(observed, added, strict=True)])
        pasts = [bridging.past_of(process, *own) for own in zip(observed, known, added, strict=True)]

        main = int(np.argmax([len(table) for table in tables]))
        seasons = calendars.seasons_of(tables[main].timeline, coding.cycles, pasts[main].values, seasons)
        wants_mean = for_each_feature(coding.columns, [column.wants_mean for column in coding.columns])
        forecaster, *trials = Forecaster.fit(model, pasts, seasons, wants_mean)
        coding = coding.calibrated(*(x.swapaxes(1, 2).reshape(-1, len(wants_mean)) for x in trials))
        marks = np.concatenate([_marks(coding.values(table)) for table in tables])
        relations, detector = fit_relations(pasts, coding.owners), Detector.fit(pasts)
        return cls(coding, targets, slopes, process, forecaster, relations, detector, marks[some(len(marks), _MARKS)])

    @property
    def names(self) -> list[str]:
        return [self.coding.columns[at].name for at in self.targets]

    def has_seen(self, table: Table) -> bool:
        """Tell if some of these frames were trained on."""
        return bool(np.isin(_marks(self.coding.values(table)), self.marks).any())

    def forecast(
        self,
        table: Table,
        horizon: Any,
        future: Table | None,
        n_samples: int,
        random: np.random.Generator,
        labels: list[Hashable],
    ) -> Forecast:
        steps = calendars.steps_in(horizon, table.timeline, "horizon")
        if steps > _LONGEST_HORIZON or steps * n_samples * len(self.coding.owners) > _MOST_VALUES:
            raise TsbmError(
                f"{n_samples:,} samples of {steps:,} steps are too many; ask for up to {_LONGEST_HORIZON:,} steps "
                f"and {_MOST_VALUES:,} values in all."
            )
        table, inputs = futures.inputs_ahead(self.coding, table, future, steps)
        table = table[-max(_LOOKBACK, _SEASONS_BACK * max(self.forecaster.guide.seasons, default=0)) :]
        later = table.timeline.future(steps + REACH)
        coded, past = self._read(table, later, inputs)
        paths = self.forecaster.forecast(past, steps, n_samples, random)
        parts = coded.each(paths.centre), coded.each(paths.samples), split(coded.columns, paths.ranks)
        samples = [coded.columns[at].draw(*(part[at] for part in parts)) for at in self.targets]
        return Forecast(np.stack(samples, axis=2), later[:steps], labels, [coded.columns[at] for at in self.targets])

    def likeliest(self, table: Table, hidden: Array | None = None) -> Array:
        """The targets' likeliest values, (frames, targets), where they are missing or `hidden`."""
        coded, past = self._read(table, table.index[:0], hidden=hidden)
        first = past.values if past.seen.all() else self.forecaster.machine.imputed(past)
        filled = first.copy()
        for relation in self.relations:
            own = relation.features
            if past.seen[:, own].any() and not past.seen[:, own].all():
                say = _RELATIONS_SAY * past.seen[:, relation.partners].mean(axis=1, keepdims=True)
                filled[:, own] += say * (relation.filled(first, past.seen) - first[:, own])
        return coded.decode(filled)[:, self.targets]

    def scores(self, table: Table) -> Array:
        """The targets' anomaly scores, (frames, targets), with NaN for gaps."""
        by_feature = self.detector.scores(self._read(table, table.index[:0])[1])
        values, scores = self.coding.values(table), np.full((len(table), len(self.targets)), np.nan)
        for place, at in enumerate(self.targets):
            column = self.coding.columns[at]
            if column.name in table.names:
                novel = np.isnan(column.encode(values[:, at])).any(axis=1) | np.isnan(values[:, at])
                novel |= column.rules_out(values[:, at])
                own = by_feature[:, self.coding.owners == at].max(axis=1, initial=0)
                given = ~np.isnan(self.coding.cells(table, column.name))
                scores[given, place] = np.where(novel, self.detector.unheard_of, own)[given]
        return scores

    def _read(
        self, table: Table, later: pd.Index, inputs: Array | None = None, hidden: Array | None = None
    ) -> tuple[Coded, Past]:
        self.coding.check(table)
        coded, known = self.coding.encode(table), self.coding.known(table, later, inputs)
        if np.isnan(coded.observed).all():
            raise TsbmError(f"{table.source or 'The table'}: the modelled columns are all empty; give some values.")
        for at, rows in zip(self.targets, () if hidden is None else hidden.T, strict=False):
            coded.observed[np.ix_(rows, self.coding.owners == at)] = np.nan
        effect = effects.regressors(known, self.coding.n_inputs) @ self.effects
        return coded, bridging.past_of(self.process, coded.observed, known, effect)


def _marks(values: Array) -> Array:
    sums = np.nan_to_num(values).sum(axis=1)
    return np.extract(np.diff(sums)[1:] != 0, sums[2:] + np.pi * sums[1:-1] + np.e * sums[:-2])
