"""Forecasts of processes whose true uncertainty is known, and the parts that they rest on."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy.stats import norm
from sklearn.linear_model import Ridge

import tsbm
from tsbm.datasets import Table
from tsbm.series import backtest, bridging, calendars, evidence, inference, ridge

EXAMPLES = Path(__file__).parents[2] / "examples/series"
SMALL = {"n_hidden": 8, "n_epochs": 2, "lookahead": 2}


def noise(*shape):
    return np.random.default_rng(1).normal(size=shape)


def test_a_random_walk_far_from_home_spreads_as_the_root_of_time():
    walk = pd.DataFrame(noise(2500, 2).cumsum(axis=0))
    ahead = tsbm.SeriesModel(settings=SMALL).fit(walk).forecast(walk + 1000, 100)
    assert ahead.columns == [0, 1] and ahead.index[0] == 2500
    assert np.abs(ahead.median.iloc[23] - walk.iloc[-1] - 1000).max() < 2.5
    assert np.corrcoef(ahead.samples[:, [5, 23], 0].T)[0, 1] == pytest.approx(0.5, abs=0.2)
    assert ahead.samples.std(axis=0).mean(axis=1)[[0, 23, 99]] == pytest.approx([1, 24**0.5, 10], rel=0.3)


def test_a_long_season_is_found_without_a_clock_and_beats_the_baselines():
    values = np.tile(noise(150), 12) + 0.5 * np.random.default_rng(2).normal(size=1800)
    model = tsbm.SeriesModel(settings=SMALL).fit(values[:1440])
    report = tsbm.series.evaluate(model, values)
    assert model.seasons_ == [150] and model.model_.order < 10
    assert report["CRPS"].idxmin() == "model"
    assert report.loc["model", "CRPS"] == pytest.approx(0.5 / np.sqrt(np.pi) / values.std(), rel=0.2)
    assert report.loc["seasonal naive", "MAE"] == pytest.approx(1 / np.sqrt(np.pi) / values.std(), rel=0.1)
    assert report["90% coverage"].between(0.84, 0.97).all()
    assert model.tables.has_seen(Table(values[1000:, None])) and not model.tables.has_seen(Table(values[1440:, None]))


def test_series_of_unlike_sizes_share_one_model(tmp_path):
    days = pd.date_range("2024-01-01", periods=140)
    week = 1 + 0.5 * (days.day_of_week >= 5) + 0.02 * noise(3, 140)
    shops = [
        pd.DataFrame({"day": days, "shop": name, "sold": size * own})
        for name, size, own in zip("abc", (1, 1e4, 50), week, strict=True)
    ]
    model = tsbm.SeriesModel(group="shop", targets=pd.Index(["sold"]), settings=SMALL).fit(pd.concat(shops[:2]))
    model.save(tmp_path / "shops.h5")
    every = pd.concat(shops).sort_values("day")
    ahead = model.forecast(every, "1w")
    for name, size in zip("abc", (1, 1e4, 50), strict=True):
        assert ahead.mean.loc[name, "sold"].to_numpy() == pytest.approx(size * np.r_[[1] * 5, 1.5, 1.5], rel=0.05)
    gappy = every.copy()
    gappy.iloc[100:103, 2] = np.nan
    assert model.fill(gappy)["sold"].to_numpy() == pytest.approx(every["sold"].to_numpy(), rel=0.1)
    every.iloc[200, 2] *= 3
    assert model.anomalies(every)[["shop", "start"]].to_numpy().tolist() == [every.iloc[200][["shop", "day"]].tolist()]


@pytest.mark.parametrize("temporal", [None, "rnn-rbm", "factored-iotrbm", tsbm.TRBM(n_hidden=8, order=1)], ids=str)
def test_twenty_rows_give_a_sensible_answer_with_any_model(temporal):
    months = pd.date_range("2020-01-01", periods=20, freq="MS")
    frame = pd.DataFrame({"a": 50 + noise(20), "b": np.arange(20.0) ** 1.1}, months)
    model = tsbm.SeriesModel(temporal, settings={"n_epochs": 5}).fit(frame)
    ahead = model.forecast(frame, "6 months", n_samples=1 if temporal else 200)
    assert ahead.index[-1] == pd.Timestamp("2022-02-01")
    assert ahead.median["a"].between(*((40, 60) if temporal else (48, 52))).all()
    assert model.fill(frame.mask(frame["b"] == 1, axis=0)).notna().all(axis=None)
    assert model.anomalies(frame).empty


@pytest.mark.parametrize(
    ("span", "steps"), [(5, 5), ("5", 5), ("2H", 12), ("1d", 144), ("25min", 3), ("2 weeks", 2016)]
)
def test_spans_are_steps_or_durations(span, steps):
    table = Table.from_frame(pd.DataFrame({"a": noise(9)}, pd.date_range("2024", periods=9, freq="10min")))
    assert calendars.steps_in(span, table.timeline, "horizon") == steps


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (np.random.default_rng(0).poisson(3, 500), "non-negative"),
        (np.random.default_rng(0).poisson(0.5, 500), "mostly-zero"),
        (np.random.default_rng(0).integers(1, 5, 500), "categorical"),
        (np.random.default_rng(0).uniform(0, 360, 500), "non-negative"),
        ((noise(2000).cumsum() / 3 + np.pi) % (2 * np.pi) - np.pi, "circular"),
    ],
)
def test_kinds_are_told_from_values_and_survive_coding(values, kind):
    column = inference.column_of("x", values.astype(float), [])
    assert column.kind == kind
    if kind != "mostly-zero":
        assert column.decode(column.encode(values.astype(float))) == pytest.approx(values)


def test_ridge_agrees_with_scikit_learn():
    x, weights, folds = noise(60, 4), np.linspace(0.5, 2, 60), np.arange(60) // 12
    y = x @ [1, 2, 0, -1] + np.random.default_rng(3).normal(size=60)
    slopes, held_out = ridge.ridge(x, y[:, None, None], weights, folds)
    fits = [Ridge(p * (weights @ x**2).mean(), fit_intercept=False).fit(x, y, weights) for p in ridge._PENALTIES]
    (same,) = [fit for fit in fits if np.allclose(fit.coef_, slopes.ravel(), atol=1e-5)]
    assert same.fit(x[12:], y[12:], weights[12:]).predict(x[:12]) == pytest.approx(held_out[:12].ravel(), abs=1e-4)


def test_a_spikes_gain_is_the_energy_that_bridging_it_releases():
    values = noise(400, 2).cumsum(axis=0).astype(np.float32) / 10
    process, seen = bridging.fit_process([values]), np.ones(values.shape, bool)
    values[200, 1] += 2
    gappy = values.copy()
    gappy[200, 1] = np.nan
    before, after = (
        process.energy(x, np.arange(400), seen[:, 0])[0].sum() for x in (values, bridging.bridged(process, gappy))
    )
    assert evidence.misfits(process, values, seen)[0].gains[200, 1] == pytest.approx(2 * (before - after), rel=1e-3)


def test_both_crps_formulas_agree_with_the_definition():
    grid, draws = np.linspace(-20, 20, 40_001), 2 * norm.ppf((np.arange(2000) + 0.5) / 2000)
    defined = np.trapezoid((norm.cdf(grid, scale=2) - (grid >= 1.3)) ** 2, grid)
    assert [backtest.crps(draws, 1.3), backtest.gaussian_crps(1.3, 2)] == pytest.approx([defined] * 2, rel=2e-3)


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda script: script.stem)
def test_an_example_writes_its_pictures(script, tmp_path, monkeypatch, capsys):
    fit = tsbm.SeriesModel.fit
    monkeypatch.setattr(tsbm.SeriesModel, "fit", lambda self, data: fit(self.set_params(settings=SMALL), data))
    monkeypatch.setattr(sys, "argv", [str(script)])
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    runpy.run_path(str(script), run_name="__main__")
    pyplot.close("all")
    written = set(capsys.readouterr().out.splitlines()[-1].split()) - {"Wrote", "and"}
    assert written == {file.name for file in tmp_path.iterdir()} != set()


def test_faults_in_the_training_data_do_not_pass_for_normal():
    values = noise(1500, 3) + 3 * np.sin(np.arange(1500)[:, None] / 4)
    values[100::250, 0] += 15
    values[700:724, 1] = values[699, 1]
    events = tsbm.SeriesModel(settings=SMALL).fit(values).anomalies(values)
    assert events["start"].tolist() == [100, 350, 600, 700, 850, 1100, 1350]


def test_many_series_of_any_length_and_a_history_of_one_row():
    series = [pd.DataFrame({"a": noise(length) + length}) for length in (1, 2, 5, *range(30, 60))]
    model = tsbm.SeriesModel(settings=SMALL).fit(series)
    assert [own.median["a"].mean() for own in model.forecast(series[::8], 3)] == pytest.approx(
        [1, 35, 43, 51, 59], abs=1.5
    )
    assert [len(scores) for scores in model.anomaly_scores(series[:3])] == [1, 2, 5]
