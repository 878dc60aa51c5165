"""Columns that rest, columns with a ceiling, and levels that shift."""

import numpy as np
import pandas as pd
import pytest

import tsbm

SMALL = {"n_hidden": 8, "n_epochs": 2, "lookahead": 2}


@pytest.fixture(scope="module")
def weather():
    random = np.random.default_rng(0)
    slow = [np.convolve(random.normal(size=500), np.ones(12) / 12**0.5, "same") for _ in range(5)]
    columns = {
        "level": slow[0] + random.normal(0, 0.2, 500),
        "door": slow[1] > 0.5,
        "cloud %": (60 * slow[2] - 10).clip(0, 99),
        "moisture": 100 / (1 + np.exp(-2.5 - 1.5 * slow[3])),
        "on": slow[4] > 0,
    }
    frame = pd.DataFrame(columns)
    return frame, tsbm.SeriesModel(settings=SMALL).fit(frame)


def test_columns_that_rest_do_not_hide_the_faults_of_others(weather):
    frame, model = weather
    faulty = frame.copy()
    faulty.loc[250, "level"] += 4
    assert model.anomalies(faulty)[["start", "column"]].to_numpy().tolist() == [[250, "level"]]


def test_percentages_stop_at_100(weather):
    frame, model = weather
    assert model.forecast(frame, 48).samples[..., 2:4].max() <= 100


def test_a_gap_soon_after_a_shift_is_filled_at_the_new_level():
    series = 10 + 20 * (np.arange(600) > 560) + np.random.default_rng(0).normal(size=600)
    series[575:585] = np.nan
    frame = pd.DataFrame({"y": series}, pd.date_range("2022-01-01", periods=600))
    assert tsbm.SeriesModel().fit(frame).fill(frame)["y"][575:585].mean() == pytest.approx(30, abs=4)


@pytest.mark.parametrize("edge", [250, 300])
def test_a_shift_in_the_training_data_is_an_event_at_its_edge(edge):
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(600, 2)), columns=["a", "b"])
    frame.loc[edge:, "a"] += 20
    events = tsbm.SeriesModel(settings=SMALL).fit(frame).anomalies(frame)
    strongest = events.loc[events["score"].idxmax()]
    assert strongest["column"] == "a" and strongest["start"] <= edge <= strongest["end"] + 1
    assert events[["start", "end"]].stack().between(edge - 50, edge + 50).all()


def test_short_training_keeps_false_alarms_near_the_asked_rate(real_data):
    air = tsbm.datasets.read(real_data / "series/AirQualityUCI.csv")[:2000]
    scores = tsbm.SeriesModel(settings=SMALL).fit(air[:1300]).anomaly_scores(air[1300:])
    assert (scores.max(axis=1) > -np.log10(0.05)).mean() < 0.1
