"""SeriesModel on one table with every kind of column, whose laws are known."""

import logging

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.base import clone

import tsbm
from tsbm import TsbmError, viz

SMALL = {"n_hidden": 8, "n_epochs": 2, "lookahead": 2}
STOP = 1200


def station(n=1500):
    random, times = np.random.default_rng(0), pd.date_range("2024-01-01", periods=n, freq="h", name="time")
    day, sale = np.sin(2 * np.pi * times.hour / 24).to_numpy(), random.random(n) < 0.3
    temperature = 5 * day + random.normal(0, 0.5, n)
    wet = np.convolve(random.normal(size=n), np.ones(6), "same") > 2.5
    columns = {
        "t $a$": temperature,
        "load": np.exp(temperature / 5 + random.normal(0, 0.05, n)),
        "sales": 20.0 + 10 * sale + random.normal(0, 1, n),
        "rain": wet * random.gamma(2, 1, n),
        "wind_dir": random.normal(0, 20, n) % 360,
        "open": (times.hour >= 8) & (times.hour < 18),
        "shift": np.array(["night", "$day$", "late"])[times.hour // 8],
        "visits": random.poisson(12, n),
        "sale": sale.astype(int),
        "fixed": 7.5,
        "empty": np.nan,
        "note": [f"entry {number}" for number in range(n)],
    }
    return pd.DataFrame(columns, times)


@pytest.fixture(scope="module")
def frame():
    return station()


@pytest.fixture(scope="module")
def model(frame):
    gappy = frame[:STOP].copy()
    gappy.iloc[100:160, :2] = np.nan
    return tsbm.SeriesModel(inputs="sale", settings=SMALL).fit(gappy)


@pytest.fixture(scope="module")
def ahead(model, frame):
    return model.forecast(frame[:STOP], "3d", frame[STOP:], n_samples=400)


def test_kinds_and_seasons_are_found(model):
    assert list(model.kinds_.values()) == [
        *("real", "non-negative", "non-negative", "mostly-zero", "circular", "binary", "categorical"),
        *("non-negative", "constant", "binary"),
    ]
    assert model.seasons_ == [24, 168]


def test_no_draw_is_impossible(ahead, frame):
    drawn = dict(zip(ahead.columns, np.moveaxis(ahead.samples, 2, 0), strict=True))
    assert ahead.samples.shape == (400, 72, 9)
    assert ahead.mean.index.equals(frame.index[STOP : STOP + 72])
    assert min(drawn["load"].min(), drawn["rain"].min(), drawn["wind_dir"].min()) >= 0
    assert drawn["wind_dir"].max() < 360
    assert set(drawn["open"].flat) == {0, 1}
    assert (drawn["visits"] % 1 == 0).all() and (drawn["fixed"] == 7.5).all()
    assert (ahead.quantile(0.37)["visits"] % 1 == 0).all()


def test_draws_follow_the_known_laws(ahead, frame):
    truth, mean, width = (
        frame[STOP : STOP + 72],
        ahead.mean,
        ahead.quantile(0.95)["t $a$"] - ahead.quantile(0.05)["t $a$"],
    )
    assert np.abs(mean["t $a$"] - 5 * np.sin(2 * np.pi * truth.index.hour / 24)).mean() < 0.25
    assert width.mean() == pytest.approx(2 * 1.645 * 0.5, rel=0.25)
    assert np.abs(mean["sales"] - 20 - 10 * truth["sale"]).mean() < 0.5
    assert np.cos(np.radians(mean["wind_dir"])).min() > 0.9
    assert (mean["shift"] == truth["shift"]).all()
    assert np.abs(mean["open"] - truth["open"]).mean() < 0.05
    assert (ahead.samples[:, 12:, 3] > 0).mean() == pytest.approx((frame["rain"] > 0).mean(), abs=0.07)
    assert ahead.samples[:, :24, 2].sum(axis=1).std() == pytest.approx(24**0.5, rel=0.4)
    assert np.corrcoef(ahead.samples[:, 5, 0], ahead.samples[:, 5, 1])[0, 1] > 0.7
    assert ahead.probabilities("shift").sum(axis=1).to_numpy() == pytest.approx(1)


def test_inputs_may_follow_in_the_historys_last_rows(model, frame):
    waiting = frame[: STOP + 5].astype({"open": object})
    waiting.loc[waiting.index[STOP:], waiting.columns != "sale"] = np.nan
    given = model.forecast(frame[:STOP], 5, frame[STOP:][["sale"]].reset_index(drop=True))
    assert np.array_equal(model.forecast(waiting, 5).samples, given.samples)


def test_a_saved_model_answers_the_same_whatever_the_column_order(model, frame, ahead, tmp_path):
    model.save(tmp_path / "model.h5")
    loaded = tsbm.load(tmp_path / "model.h5")
    again = loaded.forecast(frame.iloc[:STOP, ::-1], pd.Timedelta(days=3), frame[STOP:], n_samples=400)
    assert np.array_equal(again.samples, ahead.samples)
    assert loaded.anomaly_scores(frame[STOP:]).equals(model.anomaly_scores(frame[STOP:]))


def test_fill_changes_the_gaps_alone(model, frame, caplog):
    truth = frame[STOP:].drop(frame.index[STOP + 7]).iloc[::-1].astype({"rain": "Float64"})
    gappy = truth.copy()
    gappy.iloc[50:74, 0] = gappy.iloc[100:110, 6] = gappy.iloc[150:160, 3:5] = np.nan
    with caplog.at_level(logging.WARNING, "tsbm"):
        filled = model.fill(gappy)
    pd.testing.assert_frame_equal(filled.where(gappy.notna()), gappy.where(gappy.notna()))
    assert filled.attrs["filled"] == {"t $a$": 24, "rain": 10, "wind_dir": 10, "shift": 10}
    assert "filled 54 cell" in caplog.text
    assert filled["empty"].isna().all() and filled["shift"].equals(truth["shift"])
    assert np.abs(filled["t $a$"] - truth["t $a$"]).iloc[50:74].mean() < 0.3  # Without `load`, 0.4 at best.
    assert filled["rain"].min() >= 0 and filled["wind_dir"].between(0, 360).all()


def test_anomalies_are_placed_and_named(model, frame):
    clean = frame[STOP:]
    faulty, at = clean.copy(), clean.index
    faulty.loc[at[40], "t $a$"] += 10
    faulty.loc[at[100:124], "sales"] = faulty["sales"].iloc[99]
    faulty.loc[at[200:224], "visits"] += 25
    faulty.loc[at[260], ["shift", "fixed"]] = "holiday", 8.0
    events = model.anomalies(faulty).set_index("column")
    spans = {name: (at.get_loc(own.start), at.get_loc(own.end)) for name, own in events.iterrows()}
    assert spans == {
        "t $a$": (40, 40),
        "sales": (100, 123),
        "visits": (200, 223),
        "shift": (260, 260),
        "fixed": (260, 260),
    }
    assert events.loc["t $a$", "observed"] == faulty["t $a$"].iloc[40]
    assert events.loc["t $a$", "expected"] == pytest.approx(clean["t $a$"].iloc[40], abs=1)
    assert events.loc["fixed", "expected"] == 7.5
    assert model.anomalies(clean).empty
    assert (model.anomaly_scores(clean).max(axis=1) > 1).mean() < 0.2


def test_pictures_keep_dollar_signs_as_text(model, frame, ahead):
    pyplot.switch_backend("agg")
    recent = frame[STOP:].rename(columns={"load": "$\\nonsense$"})
    gappy = recent.mask(np.arange(recent.size).reshape(recent.shape) // 200 == 3)
    events = pd.DataFrame({"start": recent.index[[5]], "end": recent.index[[9]], "column": ["$\\nonsense$"]})
    fan = viz.plot_forecast(ahead, frame, ["t $a$", "wind_dir", "shift"], actual=frame[STOP : STOP + 72])
    filled, struck = viz.plot_filled(gappy, recent, "$\\nonsense$"), viz.plot_anomalies(recent, events)
    for figure in fan, filled, struck:
        figure.canvas.draw()
    assert fan.axes[0].get_title("left") == r"t \$a\$"
    assert np.array_equal(fan.axes[0].lines[1].get_ydata(), ahead.median["t $a$"])
    assert np.isfinite(filled.axes[0].lines[1].get_ydata()).sum() == gappy.iloc[:, 1].isna().sum() + 2
    assert np.flatnonzero(np.isfinite(struck.axes[0].lines[1].get_ydata())).tolist() == [5, 6, 7, 8, 9]
    pyplot.close("all")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda m, x: m.forecast(x, 3), "needs sale for all 3 steps"),
        (lambda m, x: m.forecast(x[:99], 30, x[99:110]), "needs sale"),
        (lambda m, x: m.forecast(x[:1], 1, {"sale": [0]}), "one row"),
        (lambda m, x: m.forecast(x, "soon"), "duration"),
        (lambda m, x: m.forecast(x, 0), "1 or more"),
        (lambda m, x: m.forecast(x, 10**7), "too many"),
        (lambda m, x: m.fill(x.drop(columns="load")), "needs load"),
        (lambda m, x: m.fill(x[::2]), "a step is 2 h"),
        (lambda m, x: m.fill(x.reset_index(drop=True)), "no dates"),
        (lambda m, x: m.anomalies(x, 0), "false_alarm_rate"),
        (lambda m, x: m.fill("data.csv"), "no table"),
        (lambda m, x: clone(m).fill(x), "not fitted"),
        (lambda m, x: clone(m).fit(x[:5]), "5 rows are too few"),
        (lambda m, x: tsbm.SeriesModel().fit(x[["fixed", "empty"]]), "no column to model varies"),
        (lambda m, x: tsbm.SeriesModel(targets="lode").fit(x), "no column 'lode'"),
        (lambda m, x: tsbm.SeriesModel(targets="note").fit(x), "free text"),
        (lambda m, x: tsbm.SeriesModel(group="site").fit(x), "no column 'site'"),
        (lambda m, x: tsbm.SeriesModel(kinds={"load": "binary"}).fit(x), "at most 2"),
        (lambda m, x: tsbm.SeriesModel(kinds={"t $a$": "non-negative"}).fit(x), "goes down to"),
        (lambda m, x: tsbm.SeriesModel("gpt").fit(x), "factored-crbm"),
    ],
)
def test_bad_input_is_refused_in_one_line(model, frame, call, words):
    with pytest.raises(TsbmError, match=words) as caught:
        call(model, frame[:200])
    assert "\n" not in str(caught.value)


def test_flags_and_arrays_are_plotted():
    pyplot.switch_backend("agg")
    whole = pd.DataFrame({"on": [True, False, False, True, True, False]})
    filled = viz.plot_filled(whole.astype(object).mask(whole.index.to_series() == 3), whole)
    np.testing.assert_array_equal(filled.axes[0].lines[1].get_ydata(), [np.nan, np.nan, 0, 1, 1, np.nan])
    struck = viz.plot_anomalies(np.arange(4.0), pd.DataFrame({"start": [2], "end": [2], "column": ["column_1"]}))
    np.testing.assert_array_equal(struck.axes[0].lines[1].get_ydata(), [np.nan, np.nan, 2, np.nan])
    pyplot.close("all")


def test_a_long_tables_answers_name_their_series(frame):
    long = pd.concat([frame[:40][["load", "sale"]].assign(site=site) for site in ("north", "south")])
    table = tsbm.datasets.Table.from_frame(long, group="site")
    model = tsbm.SeriesModel(inputs="sale", settings=SMALL).fit(table)
    assert model.anomaly_scores(table).loc["south"].index.equals(frame.index[:40])
    with pytest.raises(TsbmError, match="ahead of south"):
        model.forecast(table, 2, frame[40:42][["sale"]].assign(site="north"))


def test_values_that_a_kind_rules_out_are_anomalies(model, frame):
    faulty, at = frame[STOP:].copy(), frame.index[STOP:]
    faults = {"rain": (30, -5), "wind_dir": (90, 720), "visits": (150, -1)}
    for name, (row, value) in faults.items():
        faulty.loc[at[row], name] = value
    events = model.anomalies(faulty)
    assert {own.column: (at.get_loc(own.start), own.observed) for own in events.itertuples()} == faults
    assert (events["score"] == model.tables.detector.unheard_of).all()
