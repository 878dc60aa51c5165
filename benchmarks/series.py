"""Forecasts, filled gaps and anomalies on real tables, with default settings.

    TSBM_DATA=... python benchmarks/series.py [SET ...] [--validate]

Each file's first 80% is learned and the rest is tested on. With --validate, those are the first 60% and the next 20%.
The motion sensors' six files get a model each, and their figures are averaged.
"""

import logging
import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import tsbm
from tsbm import datasets
from tsbm.series.past import run_lengths

FILES = {"ETTh1": "ETTh1.csv", "air": "AirQualityUCI.csv", "exchange": "exchange_rate.txt", "sensors": "imu/*.csv"}
SPAN, MARGIN = 24, 48
RATES = 0.05, 0.01, 0.001


def forecasts(model, table, stop):
    # Angles are scored as plain numbers, as the baselines take them.
    report = tsbm.series.evaluate(model, table, SPAN, train_share=(stop + 0.5) / len(table), wrap_angles=False)
    ours = {"MAE": report["MAE"]["model"], "coverage": report["90% coverage"]["model"]}
    return report["CRPS"].to_dict() | ours | {"machine's share": model.tables.forecaster.say.mean()}


def two_sided_linear(z, stop, column, starts):
    """Ridge regression of a gap on both its sides and on the other columns, tuned on the training rows' last fifth."""
    whole = pd.DataFrame(z).interpolate(limit_direction="both").fillna(0).to_numpy(np.float32)
    own, others, gap = whole[:, column], np.delete(whole, column, axis=1), np.arange(SPAN)

    def regressors(at, sides, beyond):
        around = others[at[:, None] + np.arange(-beyond, SPAN + beyond)].reshape(len(at), -1)
        return np.hstack([own[at[:, None] + np.r_[-sides:0, SPAN : SPAN + sides]], around, np.ones((len(at), 1))])

    def fills(end, at, design, penalties):
        cases = np.arange(MARGIN, end - SPAN - MARGIN)
        cases = cases[np.isfinite(z[cases[:, None] + gap, column]).mean(axis=1) > 0.9][:: 1 + end // 5000 * 4]
        x = regressors(cases, *design)
        gram, moments = x.T @ x, x.T @ own[cases[:, None] + gap]
        return [regressors(at, *design) @ np.linalg.solve(gram + p * np.eye(len(gram)), moments) for p in penalties]

    split, penalties, tried = int(0.8 * stop), (0.01, 0.1, 1, 10, 100), []
    trials = np.arange(split, stop - SPAN - MARGIN, 5)
    for design in (8, 2), (MARGIN, 6):
        for penalty, filled in zip(penalties, fills(split, trials, design, penalties), strict=True):
            tried.append((np.nansum(np.abs(filled - z[trials[:, None] + gap, column])), design, penalty))
    _, design, penalty = min(tried)
    return fills(stop, starts, design, [penalty])[0]


def gaps(model, table, stop):
    """The MAE in gaps of 24 steps, 77 apart, in each column in turn."""
    mean, scale = np.nanmean(table.values[:stop], axis=0), np.nanstd(table.values[:stop], axis=0)
    z, starts, first = (table.values - mean) / scale, np.arange(stop + 5, len(table) - SPAN - MARGIN, 77), stop - 500
    rows, errors = starts[:, None] + np.arange(SPAN), []
    for column in tested_columns(table, stop):
        values = table.values.copy()
        values[rows, column] = np.nan
        filled = model.fill(table.replace(values=values)[first:]).values[rows - first, column]
        line = pd.Series(values[:, column]).interpolate().to_numpy()[rows]
        guesses = [(x - mean[column]) / scale[column] for x in (filled, line)]
        guesses.append(two_sided_linear(z, stop, column, starts))
        errors.append([np.nanmean(np.abs(guess - z[rows, column])) for guess in guesses])
    return dict(zip(("model", "interpolation", "two-sided linear"), np.mean(errors, axis=0), strict=True))


def anomalies(model, table, stop):
    """AUC by the struck column's scores, and by each row's highest; then the clean rows that lie in an event."""
    test, scale, random = table[stop:], np.nanstd(table.values[:stop], axis=0), np.random.default_rng(0)
    still = np.diff(test.values, axis=0, prepend=np.nan) == 0
    natural, found = run_lengths(still) >= 6, {}
    for kind in "spike", "stuck", "swap":
        areas = []
        for column in tested_columns(table, stop):
            values, struck = test.values.copy(), np.zeros(len(test), bool)
            for start in np.arange(50, len(test) - 60, max(120, len(test) // 15)) + random.integers(20):
                span = slice(start, start + (1 if kind == "spike" else SPAN))
                other = table.values[random.integers(stop - SPAN) :][:SPAN, column]
                spike = values[start, column] + random.choice([-3, 3]) * scale[column]
                values[span, column] = {"spike": spike, "stuck": values[start - 1, column], "swap": other}[kind]
                struck[span] = True
            scores = model.anomaly_scores(test.replace(values=values)).to_numpy()
            judged = np.isfinite(scores[:, column]) & ~natural[:, column]
            highest = np.nan_to_num(np.where(natural, 0, scores)).max(axis=1)
            areas.append([roc_auc_score(struck[judged], own[judged]) for own in (scores[:, column], highest)])
        found[kind], found[f"{kind}, by row"] = np.mean(areas, axis=0)
    highest = np.nan_to_num(np.where(natural, 0, model.anomaly_scores(test))).max(axis=1)
    return found | {f"alarms at {rate:g}": np.mean(highest > -np.log10(rate)) for rate in RATES}


def tested_columns(table, stop):
    return np.flatnonzero(np.isfinite(table.values[stop:]).mean(axis=0) > 0.5)


def main():
    logging.getLogger("tsbm").setLevel(logging.ERROR)
    validates, results = "--validate" in sys.argv, {"Forecasts: CRPS": {}, "Gaps: MAE": {}, "Anomalies": {}}
    for name in [word for word in sys.argv[1:] if word in FILES] or FILES:
        found = []
        for path in sorted((Path(os.environ["TSBM_DATA"]) / "series").glob(FILES[name])):
            table = datasets.read(path)
            table, stop = (table[: int(0.8 * len(table))], int(0.6 * len(table))) if validates else (table, None)
            stop, clocks = stop or int(0.8 * len(table)), (time.perf_counter(), time.process_time())
            model = tsbm.SeriesModel().fit(table[:stop])
            wall, cpu = time.perf_counter() - clocks[0], time.process_time() - clocks[1]
            print(f"{path.name}: trained in {wall:.1f} s, {cpu:.1f} s of CPU", flush=True)
            found.append([measure(model, table, stop) for measure in (forecasts, gaps, anomalies)])
        for own, figures in zip(results.values(), zip(*found, strict=True), strict=True):
            own[name] = pd.DataFrame(figures).mean()
            print(name, own[name].round(4).to_dict(), flush=True)
    crps = pd.DataFrame(results["Forecasts: CRPS"]).T
    best = crps[["last value", "seasonal naive", "ridge autoregression"]].min(axis=1)
    results["Forecasts: CRPS"] = crps.assign(**{"against the best": crps["model"] / best - 1}).T
    for title, figures in results.items():
        print(f"\n{title}\n{pd.DataFrame(figures).T.round(4).to_string()}")


if __name__ == "__main__":
    main()
