"""A rolling backtest of a SeriesModel beside simple baselines."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from sklearn.base import clone

from tsbm.datasets import Markers, Table
from tsbm.datasets.notices import logger
from tsbm.engine.estimator import check_number, random_generator
from tsbm.errors import TsbmError
from tsbm.series.baselines import Baselines
from tsbm.series.calendars import steps_in
from tsbm.series.forecasts import is_unordered
from tsbm.series.kinds import Angle, Column
from tsbm.series.model import SeriesModel
from tsbm.series.past import Array, ahead
from tsbm.series.sources import Source, parts_of

MEASURES = "MAE", "CRPS", "90% coverage"
_MOST_ORIGINS, _N_SAMPLES = 500, 200


def evaluate(
    model: SeriesModel,
    data: Any,
    horizon: Any = 24,
    every: Any = None,
    train_share: float = 0.8,
    by_column: bool = False,
    wrap_angles: bool = True,
) -> pd.DataFrame:
    """Forecast `horizon` ahead from origins `every` so many steps in the last part of each series.

    Returns the MAE of the median, the CRPS and the share of outcomes within the 90% interval, for the model and
    three baselines. Errors are in units of each column's deviation in the first `train_share` of the rows. If the
    model is unfitted, or was trained on the rest, a copy is fitted to that first part. Categories are not scored.
    Errors of markers are in millimetres, or in pixels.

    >>> tsbm.series.evaluate(tsbm.SeriesModel(), frame, "24h").loc["model", "CRPS"]
    """
    check_number("train_share", train_share, least=0.05, below=1)
    given = list(parts_of(data).values())
    if any(isinstance(part, Markers) for part in given) or getattr(model, "markers_", None):
        from tsbm.series import markers_backtest

        return markers_backtest.evaluate(model, given, horizon, every, train_share, by_column)
    group = model.group_ if model._is_fitted() else model.group
    tables = [table for part in given for table in Source.of(part, group).table.split().values()]
    stops = [int(train_share * len(table)) for table in tables]
    steps = steps_in(horizon, tables[0].timeline, "horizon")
    stride = steps if every is None else steps_in(every, tables[0].timeline, "every")
    spare = [len(table) - steps - stop for table, stop in zip(tables, stops, strict=True)]
    if max(spare) < 0 or max(stops) < 2 * steps:
        raise TsbmError(
            f"{tables[0].source or 'The table'}: {max(map(len, tables))} rows are too few to learn from "
            f"{train_share:.0%} and test {steps} steps ahead on the rest; shorten the horizon, or give more rows."
        )
    if every is None:
        stride *= -(-sum(rows // stride + 1 for rows in spare if rows >= 0) // max(_MOST_ORIGINS, len(tables)))
    cases = list(zip(tables, stops, strict=True))
    if model._is_fitted() and any(model.tables.has_seen(table[stop:]) for table, stop in cases):
        logger.warning(
            "The model has seen the rows to test on, so a copy is trained on the first %.0f%%.", 100 * train_share
        )
        model = clone(model)
    if not model._is_fitted():
        model = clone(model).fit([table[:stop] for table, stop in cases])

    results, n_origins = defaultdict(list), 0
    for table, stop in cases:
        origins = np.arange(stop, len(table) - steps + 1, stride)
        for name, measures in _backtest(model, table, origins, steps, wrap_angles).items():
            results[name].append(measures)
        n_origins += len(origins)
    scored = [column.name for column in _scored(model)]
    report = report_of(results, scored, by_column)
    report.attrs = {"origins": n_origins, "horizon": steps, "columns": scored}
    return report


def report_of(results: dict[str, list[Array]], scored: list[str], by_column: bool) -> pd.DataFrame:
    """The means of each contestant's measures over several series."""
    if by_column:
        means = {name: _mean(np.concatenate(own, axis=1), (1, 3)).T for name, own in results.items()}
        report = pd.concat({name: pd.DataFrame(own, scored, MEASURES) for name, own in means.items()})
    else:
        report = pd.DataFrame(
            [_mean(np.concatenate(own, axis=1), (1, 2, 3)) for own in results.values()], list(results), MEASURES
        )
    return report


def measures_of_draws(errors: Array) -> Array:
    """The `MEASURES`, from the errors of draws along the first axis."""
    low, median, high = np.quantile(errors, [0.05, 0.5, 0.95], axis=0, method="hazen")
    return np.array([np.abs(median), crps(errors, np.zeros(1)), (low <= 1e-12) & (high >= -1e-12)])


def measures_of_gaussians(errors: Array, deviations: Array) -> Array:
    return np.array([np.abs(errors), gaussian_crps(errors, deviations), np.abs(errors) <= ndtri(0.95) * deviations])


def crps(samples: Array, truth: Array) -> Array:
    """The continuous ranked probability score of draws along the first axis."""
    n = len(samples)
    gaps = np.tensordot(2 * np.arange(n) - n + 1, np.sort(samples, axis=0), axes=1) / n**2
    return np.asarray(np.abs(samples - truth).mean(axis=0) - gaps)


def gaussian_crps(errors: Array, deviations: Array) -> Array:
    z = errors / deviations
    return np.asarray(
        deviations * (z * (2 * ndtr(z) - 1) + np.sqrt(2 / np.pi) * np.exp(-z * z / 2) - 1 / np.sqrt(np.pi))
    )


def _scored(model: SeriesModel) -> list[Column]:
    columns = [model.tables.coding.columns[at] for at in model.tables.targets]
    if not (columns := [column for column in columns if column.width and not is_unordered(column)]):
        raise TsbmError("No target is a number that varies, so there is no error to measure; choose other targets.")
    return columns


def _backtest(model: SeriesModel, table: Table, origins: Array, steps: int, wrap_angles: bool) -> dict[str, Array]:
    """Each contestant's measures, (measures, origins, columns, steps), with NaN where the outcome is not known."""
    if not len(origins) or origins[0] < 2 * steps:
        return {}
    learned, columns = model.tables, _scored(model)
    values = np.column_stack([learned.coding.cells(table, column.name) for column in columns])
    early = pd.DataFrame(values[: origins[0]])
    mean, scale = early.mean().to_numpy(), early.std(ddof=0).replace(0, np.nan).to_numpy()
    truth = ahead(values, origins, steps)

    def on_unit_scale(errors: Array) -> Array:
        for at, column in enumerate(columns):
            if wrap_angles and isinstance(column, Angle):
                errors[..., at, :] = column.turn(errors[..., at, :], np.zeros(1))
        return np.asarray(errors / scale[:, None])

    places, random = [learned.names.index(column.name) for column in columns], random_generator(model.random_state)
    measures = []
    for origin, outcome in zip(origins, truth, strict=True):
        future = table[origin : origin + steps] if learned.coding.n_inputs else None
        forecast = learned.forecast(table[:origin], steps, future, _N_SAMPLES, random, list(learned.names))
        # Angles are put in order around the forecast, not around the outcome.
        drawn, middle = forecast.samples[..., places].swapaxes(1, 2), forecast.mean.iloc[:, places].to_numpy(float).T
        errors = on_unit_scale(drawn - middle) + on_unit_scale(middle - outcome)
        measures.append(measures_of_draws(errors))
    found = {"model": np.array(measures).swapaxes(0, 1)}

    season = min(model.seasons_, default=None)
    for name, (means, deviations) in (
        Baselines((values - mean) / scale, origins[0], steps, season).forecasts(origins).items()
    ):
        errors = on_unit_scale(means * scale[:, None] + mean[:, None] - truth)
        found[name] = measures_of_gaussians(errors, deviations)
    return {name: np.where(np.isnan(truth / scale[:, None]), np.nan, own) for name, own in found.items()}


def _mean(measures: Array, axes: tuple[int, ...]) -> Array:
    counts = (~np.isnan(measures)).sum(axis=axes)
    return np.asarray(np.nansum(measures, axis=axes) / np.where(counts > 0, counts, np.nan))
