"""SeriesModel: tables in; forecasts, filled gaps and anomalies out."""

import copy
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from tsbm.datasets import Markers, Table
from tsbm.datasets.notices import listed
from tsbm.engine.estimator import Estimator, RandomState, check_count, check_number, random_generator
from tsbm.errors import TsbmError
from tsbm.files import PathLike
from tsbm.series import futures, machine, markers_events, parts, repairs
from tsbm.series.coding import Coding
from tsbm.series.forecasts import Forecast, Forecasts
from tsbm.series.markers import MarkerModel
from tsbm.series.sources import Source, for_each, parts_of
from tsbm.series.tables import TableModel

Names = Hashable | Sequence[Hashable] | None
FEWEST_ROWS = 16


class SeriesModel(Estimator):
    """Learns a table of measurements, then forecasts it, fills its gaps and finds its anomalies.

    `model` is None, a name in `tsbm.temporal.MODELS` or an unfitted temporal model, and `settings` change its
    arguments. `targets` are the columns to answer for; the others still inform them. `inputs` are columns that are
    known in advance. `kinds` overrides what is inferred, as in `{"wind": "circular"}`. `group` is the column that
    tells series apart. `seasons`, as steps or durations, replace those that are found. `calendar=False` hides the
    time of day, week and year.

    Fitted to `Markers`, it does the same for them, and can `generate` more. Only `model` and `settings` then apply.

    After `fit`: `targets_`, `kinds_`, `seasons_` (in steps) and `model_` (the temporal model).

    >>> sensors = tsbm.SeriesModel().fit(frame)
    >>> sensors.forecast(frame, "24h").quantile(0.95)
    """

    def __init__(
        self,
        model: Any = None,
        targets: Names = None,
        inputs: Names = None,
        kinds: Mapping[Hashable, str] | None = None,
        group: Hashable | None = None,
        random_state: RandomState = 0,
        seasons: Any = None,
        calendar: bool = True,
        settings: dict[str, Any] | None = None,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.targets = targets
        self.inputs = inputs
        self.kinds = kinds
        self.group = group
        self.random_state = random_state
        self.seasons = seasons
        self.calendar = calendar
        self.settings = settings
        self.verbose = verbose

    @property
    def tables(self) -> TableModel:
        """What was learned of tables."""
        self._check_fitted()
        if self.markers_:
            raise TsbmError("This model was trained on markers, and this needs one that was trained on a table.")
        return self.tables_

    @property
    def model_(self) -> Any:
        return self.markers_.dynamics.model if self.markers_ else self.tables.forecaster.machine.model

    @property
    def kinds_(self) -> dict[str, str]:
        return {column.name: column.kind for column in (*self.tables.coding.columns, *self.tables.coding.inputs)}

    @property
    def seasons_(self) -> list[int]:
        return self.tables.forecaster.guide.seasons

    def fit(self, data: Any) -> "SeriesModel":
        """Learn from a DataFrame, a Table, an array, Markers, or a list or Store of them. Gaps are welcome."""
        given = list(parts_of(data).values())
        if any(isinstance(part, Markers) for part in given):
            return self._fit_markers(given)
        sources = [Source.of(part, self.group) for part in given]
        tables = [table for source in sources for table in source.table.split().values()]
        targets, inputs, kinds = self._chosen_columns(tables)
        if (longest := max(map(len, tables))) < FEWEST_ROWS:
            raise TsbmError(
                f"{tables[0].source or 'The table'}: {longest} rows are too few; give {FEWEST_ROWS} or more."
            )
        temporal = machine.untrained(self.model, self.settings, self.random_state, self.verbose, longest)
        coding = Coding.fit(tables, inputs, kinds, self.calendar)
        modelled = [column.name for column in coding.columns]
        if unusable := [name for name in targets if name not in modelled]:
            raise TsbmError(f"The target {unusable[0]!r} is empty or free text; choose from {listed(modelled)}.")
        for table in tables:
            coding.check(table)

        places = [modelled.index(name) for name in targets or modelled]
        self.tables_ = TableModel.fit(tables, coding, places, temporal, self.seasons)
        self.targets_ = targets or modelled
        self.names_, self.group_ = list(tables[0].names), tables[0].group
        self.markers_: MarkerModel | None = None
        return self

    def _fit_markers(self, clips: list[Any]) -> "SeriesModel":
        if others := [clip for clip in clips if not isinstance(clip, Markers)]:
            raise TsbmError(f"Markers and a {type(others[0]).__name__} are mixed; train a model for each kind.")
        for name in ("targets", "inputs", "kinds", "group", "seasons"):
            if getattr(self, name) is not None:
                raise TsbmError(f"{name} is for tables; leave it out, and choose markers with Markers.select.")
        markers = MarkerModel.fit(clips, self.model, self.settings, random_generator(self.random_state))
        for name in super()._get_state():
            delattr(self, name)
        self.markers_, self.targets_ = markers, list(markers.layout.names)
        return self

    def generate(self, seed: Markers | None = None, seconds: float = 10, random_state: RandomState = None) -> Markers:
        """New frames of markers that go on from `seed`, or from the start of the first training clip.

        >>> SeriesModel().fit(walk).generate(walk, seconds=20).positions().shape
        (2400, 41, 3)
        """
        self._check_fitted()
        if not self.markers_:
            raise TsbmError("generate is for markers; for a table, use forecast, whose samples are possible futures.")
        random = random_generator(self.random_state if random_state is None else random_state)
        return self.markers_.generate(seed, seconds, random)

    def forecast(
        self,
        history: Any,
        horizon: Any = 24,
        future: Any = None,
        n_samples: int = 200,
        random_state: RandomState = None,
    ) -> Any:
        """Draw what follows `history`, for a number of steps or a duration such as "24h". Returns a `Forecast`.

        A model with `inputs` needs their values ahead: in `future`, or in last rows of `history` that hold nothing
        else. A table of several series gives `Forecasts`, by name, and a list gives a list.
        """
        self._check_fitted()
        check_count("n_samples", n_samples)
        random = random_generator(self.random_state if random_state is None else random_state)
        if markers := self.markers_:
            if future is not None:
                raise TsbmError("A model of markers has no inputs; leave out future.")
            return for_each(history, lambda clip: markers.forecast(clip, horizon, n_samples, random))
        several = isinstance(history, list | tuple | Mapping) and isinstance(future, list | tuple | Mapping)
        if several and parts_of(future).keys() != parts_of(history).keys():
            raise TsbmError(f"There are {len(history)} histories but {len(future)} futures; give one for each.")
        plans = iter([parts_of(future)[key] if several else future for key in parts_of(history)])

        def forecast_table(given: Any) -> Forecast | Forecasts:
            source, plan = self._source(given), futures.by_series(next(plans), self.tables.coding, self.group_)
            if len(source.table) == 1 and source.table.fps:
                raise TsbmError(f"{source.table.source or 'The history'}: one row shows no step in time; give more.")
            labels, made = source.labels(self.targets_), {}
            for name, table in source.table.split().items():
                made[name] = self.tables.forecast(
                    table, horizon, plan.get(name, plan.get(None)), n_samples, random, labels
                )
            return made.popitem()[1] if len(made) == 1 else Forecasts(made, source.table.group)

        return for_each(history, forecast_table)

    def fill(self, data: Any) -> Any:
        """Return `data` with the targets' gaps filled from both sides and from the other columns.

        Every other cell, and every name and stamp, stays as it is. What was filled is logged, and a DataFrame's
        `attrs["filled"]` counts it by column.
        """
        self._check_fitted()
        return for_each(
            data, self.markers_.fill if self.markers_ else lambda x: repairs.fill(self.tables, self._source(x))
        )

    def anomaly_scores(self, data: Any) -> Any:
        """Return a DataFrame with a score for each row and target, and NaN for gaps. High is unusual.

        A row's highest score passes 3 in one clean row of a thousand or fewer, 4 in one of ten thousand, and so on.
        """
        self._check_fitted()
        if markers := self.markers_:
            return for_each(data, lambda clip: markers_events.scores(markers, clip))
        return for_each(data, lambda given: repairs.scores(self.tables, self._source(given)))

    def anomalies(self, data: Any, false_alarm_rate: float = 0.001) -> Any:
        """Return a DataFrame of events: spikes, stuck values, and stretches that do not fit their surroundings.

        Each has its first and last time (`start`, `end`), its `column`, the `observed` and the `expected` value where
        they differ most, and its `score`. Of clean rows, a share `false_alarm_rate` or less lies in an event.
        """
        check_number("false_alarm_rate", false_alarm_rate, least=1e-12, below=0.5)
        threshold = -math.log10(false_alarm_rate)
        self._check_fitted()
        if markers := self.markers_:
            return for_each(data, lambda clip: markers_events.events(markers, clip, threshold))
        return for_each(data, lambda given: repairs.events(self.tables, self._source(given), threshold))

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the fitted model to one HDF5 file for `tsbm.load`."""
        plain = copy.copy(self)
        plain.targets, plain.inputs = (_as_names(names) or None for names in (self.targets, self.inputs))
        plain.seasons = self.seasons_ if self.seasons is not None and self._is_fitted() else self.seasons
        Estimator.save(plain, path, force)

    def _source(self, given: Any) -> Source:
        self._check_fitted()
        if isinstance(given, Markers):
            raise TsbmError(f"{given.source or 'The clip'}: this model was trained on a table; train one on markers.")
        return Source.of(given, self.group_, self.names_)

    def _chosen_columns(self, tables: Sequence[Table]) -> tuple[list[str], list[str], dict[str, str]]:
        if not isinstance(self.kinds, Mapping | None):
            raise TsbmError(f"kinds maps columns to kinds, as in {{'wind': 'circular'}}, and cannot be {self.kinds!r}.")
        if self.group is not None and tables[0].group is None:
            raise TsbmError(f"There is no column {self.group!r} for group; choose from {listed(tables[0].names, 20)}.")
        names = list(dict.fromkeys(name for table in tables for name in table.names if name != table.group))
        kinds = {str(name): kind for name, kind in (self.kinds or {}).items()}
        targets, inputs = _as_names(self.targets), _as_names(self.inputs)
        for role, chosen in ("targets", targets), ("inputs", inputs), ("kinds", list(kinds)):
            if unknown := [name for name in chosen if name not in names]:
                raise TsbmError(f"There is no column {unknown[0]!r} for {role}; choose from {listed(names, 20)}.")
        if both := [name for name in targets if name in inputs]:
            raise TsbmError(f"{both[0]!r} is both a target and an input; name it as one of them.")
        return targets, inputs, kinds

    def _get_state(self) -> dict[str, Any]:
        return {name: parts.packed(value) for name, value in super()._get_state().items()}

    def _set_state(self, state: dict[str, Any]) -> None:
        super()._set_state({name: parts.unpacked(value) for name, value in state.items()})
        if not self.markers_ and self.model_.n_features_in_ != len(self.tables.coding.owners):
            raise ValueError("the temporal model does not fit the columns")


def _as_names(given: Any) -> list[str]:
    if given is None:
        return []
    return list(dict.fromkeys(map(str, given if np.iterable(given) and not isinstance(given, str) else [given])))
