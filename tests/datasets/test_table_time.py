"""Even steps and missing-value codes, through DataFrames."""

import numpy as np
import pandas as pd
import pytest

from tsbm.datasets import Table
from tsbm.errors import TsbmError

MINUTES = pd.date_range("2024-05-01", periods=300, freq="min")


def counting(times, **options):
    """A table whose one column says which row each frame came from."""
    return Table.from_frame(pd.DataFrame({"time": times, "v": np.arange(len(times)) + 0.5}), **options)


@pytest.mark.parametrize("piles_up", [False, True])
def test_jitter_snaps_to_the_step(caplog, piles_up):
    jitter = np.random.default_rng(0).integers(-1, 2, 300)
    times = MINUTES + pd.to_timedelta(jitter.cumsum() if piles_up else jitter, unit="s")
    table = counting(times.delete([40, 41]))
    assert table.index.tolist() == MINUTES.tolist()
    assert np.flatnonzero(np.isnan(table.values)).tolist() == [40, 41]
    assert "snapped" in caplog.text
    assert table.as_saved()["time"].tolist() == times.delete([40, 41]).tolist()


@pytest.mark.parametrize(("fps", "decimals"), [(30, 3), (60, 2), (120, 3), (29.97, 4), (100, 9), (1 / 59, 0)])
def test_rounded_seconds_give_the_true_rate(fps, decimals):
    table = counting((np.arange(2000) / fps).round(decimals))
    assert (len(table), table.fps) == (2000, pytest.approx(fps, rel=1e-5))


def test_skipped_and_shuffled_rows_find_their_frames(caplog):
    frames = np.random.default_rng(0).permutation(np.arange(1, 299))[:110]
    table = counting(MINUTES[frames])
    np.testing.assert_array_equal(table.rows, frames - frames.min())
    np.testing.assert_array_equal(table.values[table.rows, 0], np.arange(110) + 0.5)
    assert "skipped" in caplog.text
    assert "sorted" in caplog.text


@pytest.mark.parametrize("freq", ["MS", "ME", "BME", "QS", "YE", "W", "28D", "B", "D", "6h", "250ms"])
def test_calendar_steps_with_a_gap_and_their_future(freq):
    times = pd.date_range("2021-01-04", periods=44, freq=freq)
    table = counting(times[:40].delete(9))
    assert table.index.append(table.timeline.future(4)).tolist() == times.tolist()
    assert np.flatnonzero(np.isnan(table.values)).tolist() == [9]


@pytest.mark.parametrize(
    ("texts", "step", "second"),
    [
        (pd.date_range("2020", periods=30, freq="MS").strftime("%d/%m/%Y"), "month", "2020-02-01"),
        (pd.date_range("2020", periods=30, freq="MS").strftime("%b-%y"), "month", "2020-02-01"),
        (pd.date_range("2020", periods=30, freq="MS").strftime("%Y-%m"), "month", "2020-02-01"),
        (pd.date_range("2020-02-01", periods=72, freq="h").strftime("%d/%m/%Y %H:%M"), "1 h", "2020-02-01 01:00"),
        (pd.period_range("2020", periods=9, freq="Q").astype(str), "3 months", "2020-04-01"),
        (pd.date_range("2020", periods=30, freq="MS").strftime("%m.%Y"), "month", "2020-02-01"),
        (pd.date_range("2020-12-21", periods=9, freq="7D").strftime("%G-W%V"), "7 days", "2020-12-28"),
        (pd.period_range("2020", periods=9, freq="M"), "month", "2020-02-01"),
        (["2020-01-15", "2020-02-15", "2020-03-15", "2020-05-15"], "month", "2020-02-15"),
    ],
)
def test_spelt_calendar_steps(texts, step, second):
    table = counting(texts)
    assert (table.timeline.describe_step(), table.index[1]) == (step, pd.Timestamp(second))


@pytest.mark.parametrize("freq", ["30min", "D"])
@pytest.mark.parametrize("start", ["2024-03-30", "2024-10-26"])
def test_daylight_saving_with_zones_offsets_and_neither(caplog, start, freq):
    times = pd.date_range(start, periods=100, freq=freq, tz="Europe/Rome")
    naive = times.tz_localize(None)
    for table in counting(times), counting(times.astype(str)), counting(naive, timezone="Europe/Rome"):
        assert table.index.tolist() == times.tolist()
        assert table.index.hour.tolist() == times.hour.tolist()
        np.testing.assert_array_equal(table.values[:, 0], np.arange(100) + 0.5)
    assert ("local clock" in caplog.text) == bool(caplog.text) == (freq == "D")
    if freq != "D" and start == "2024-10-26":
        with pytest.raises(TsbmError, match=r"daylight saving.*timezone"):
            counting(naive)
    elif freq != "D":
        assert np.isnan(counting(naive).values).sum() == 2
        assert "timezone" in caplog.text


def test_times_of_day_pass_midnight():
    table = counting(pd.date_range("2024-01-01 23:59:50", periods=20, freq="s").strftime("%H:%M:%S"))
    assert (len(table), table.fps, table.index[-1]) == (20, 1, 86409)


def test_frame_numbers_show_gaps_but_no_rate():
    table = Table.from_frame(pd.DataFrame({"frame": [3, 4, 5, 8, 9], "a": 1.5}))
    assert (table.fps, table.index.tolist()) == (None, list(range(3, 10)))


@pytest.mark.parametrize("stray", ["1970-01-01", "2024-05-02", "2199-01-01"])
def test_a_stray_stamp_is_named(stray):
    with pytest.raises(TsbmError, match=f"row 7: {stray}"):
        counting(MINUTES.insert(7, pd.Timestamp(stray)))


def test_uneven_stamps_need_a_step():
    seconds = np.random.default_rng(0).exponential(5, 200).cumsum()
    with pytest.raises(TsbmError, match=r"uneven.*step"):
        counting(seconds)
    expected = pd.Series(np.arange(200) + 0.5).groupby(np.rint(seconds / 60)).mean()
    np.testing.assert_allclose(counting(seconds, step="1min").values[:, 0], expected)
    with pytest.raises(TsbmError, match="would span"):
        counting(seconds, step="1ns")


def test_long_tables_split_by_the_column_that_tells_rows_apart():
    frame = pd.DataFrame({"time": MINUTES[:20].repeat(2), "site": ["n", "s"] * 20, "v": np.arange(40.0)})
    table = Table.from_frame(frame.drop([1, 10]))
    north, south = table.split().values()
    assert (table.group, len(north), len(south)) == ("site", 20, 19)
    assert north.to_frame()["site"].tolist() == ["n"] * 20
    np.testing.assert_array_equal(south.column("v"), np.arange(3, 40, 2))
    filled = table.replace(values=np.nan_to_num(table.values, nan=10)).as_saved()
    assert sorted(filled.itertuples(index=False)) == sorted(frame.drop(1).itertuples(index=False))
    assert Table.from_frame(frame.set_index(["site", "time"])).group == "site"


def test_a_frame_comes_back_in_its_own_shape():
    frame = pd.DataFrame(
        {7: np.float32([1, np.nan, 3, 4]), "n": [5, 2, 3, 9], "w": list("abab")}, MINUTES[[0, 1, 2, 4]]
    )
    table = Table.from_frame(frame)
    pd.testing.assert_frame_equal(table.as_saved(), frame)
    filled = table.replace(values=np.nan_to_num(table.values))
    pd.testing.assert_frame_equal(filled.as_saved(new_rows=False), frame.fillna(0))
    frame.loc[MINUTES[3]] = np.float32(0), 0, "a"
    pd.testing.assert_frame_equal(
        filled.as_saved(), frame.fillna(0).sort_index().astype({7: "float32"}), check_freq=False
    )


NOISE = np.random.default_rng(0).normal(size=500)


@pytest.mark.parametrize(
    ("values", "code", "dropped", "told"),
    [
        (NOISE, -9999, True, True),
        (NOISE.astype(np.float32), np.float32(-999.9), True, True),
        (np.abs(NOISE * 900).round(), -200, True, True),
        (np.abs(NOISE * 50).round(), 999, True, True),
        (NOISE, 9.96921e36, True, True),
        ((NOISE * 300).round(), -200, False, True),
        (np.abs(NOISE), -1, False, True),
        ((1005 + 5 * NOISE).round(), 999, False, False),
        (np.clip(NOISE.round(), -1, 2) * 100, -200, False, False),
        (np.minimum(NOISE * 20000, 32767).round(), 32767, False, False),
    ],
)
def test_codes_are_dropped_only_where_they_cannot_be_data(caplog, values, code, dropped, told):
    values = values.copy()
    values[::20] = code
    table = Table.from_frame(pd.DataFrame({"a": values}))
    assert (np.isnan(table.values).sum(), "missing-value code" in caplog.text) == (25 * dropped, told)
    assert not np.isnan(Table.from_frame(pd.DataFrame({"a": values}), missing="none").values).any()
    assert np.isnan(Table.from_frame(pd.DataFrame({"a": values}), missing=code).values[::20]).all()


def test_a_code_among_words_is_a_gap():
    frame = pd.DataFrame({"sky": ["sun", "-9999", "rain", None, "sun"], "v": [1.5, 2, 3, 1, 2]})
    table = Table.from_frame(frame)
    assert table.to_frame()["sky"].fillna("gap").tolist() == ["sun", "gap", "rain", "gap", "sun"]
    assert table.as_saved().equals(frame)
    for options in {"missing": "none"}, {"text": "sky"}:
        assert Table.from_frame(frame, **options).categories["sky"] == ("-9999", "rain", "sun")
