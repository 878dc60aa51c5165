"""The commands on tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def data(workplace):
    times, random = pd.date_range("2024-03-01", periods=400, freq="h", name="when"), np.random.default_rng(0)
    wave = 10 * np.sin(2 * np.pi * times.hour / 24) + random.normal(0, 0.5, 400)
    frame = pd.DataFrame({"=cost, $": wave, "b": 30 + random.normal(size=400)}, times).round(2)
    frame.iloc[300, 1] += 25
    frame.mask(np.arange(800).reshape(400, 2) == 200, -9999).to_csv("data.csv", sep=";", decimal=",")
    return frame


def test_one_command_goes_from_a_file_to_a_fan_chart(run):
    printed = run("forecast data.csv --horizon 1d --quantiles 0.1,0.9 -o out.csv -o out.png --targets", "=cost, $")
    ahead = pd.read_csv("out.csv", index_col=0, parse_dates=True)
    assert "Trained on 400 frames" in printed and Path("out.png").read_bytes().startswith(b"\x89PNG")
    assert ahead.shape == (24, 3) and not any(name.startswith("=") for name in ahead)
    assert ahead.index[0] == pd.Timestamp("2024-03-17 16:00")
    assert np.abs(ahead.iloc[:, 0] - 10 * np.sin(2 * np.pi * ahead.index.hour / 24)).max() < 1.5
    assert (ahead.iloc[:, 1] < ahead.iloc[:, 2]).all()


def test_a_saved_model_fills_searches_and_is_backtested(run, refused, data):
    run("train data.csv --kinds b=real --epochs 2 --hidden 8 -o table.h5")
    assert "24 steps" in run("info table.h5")
    assert "Filled 1 of 1" in run("fill table.h5 data.csv -o filled.csv")
    before, after = (Path(name).read_text().splitlines()[1:] for name in ("data.csv", "filled.csv"))
    assert [row for row, (a, b) in enumerate(zip(before, after, strict=True)) if a != b] == [100]
    assert float(after[100].split(";")[1].replace(",", ".")) == pytest.approx(data.iloc[100, 0], abs=1.5)
    run("anomalies table.h5 data.csv -o events.csv --scores scores.csv")
    assert pd.read_csv("events.csv")[["start", "column"]].to_numpy().tolist() == [[str(data.index[300]), "b"]]
    assert pd.read_csv("scores.csv")["b"].idxmax() == 300
    printed = run("evaluate table.h5 data.csv --horizon 12h")
    assert all(words in printed for words in ("a copy is trained", "6 forecasts of 12 steps", "ridge autoregression"))
    assert "is for training" in refused("forecast table.h5 data.csv --targets b")


def test_fill_does_not_count_the_blanks_of_free_text(run, data):
    noted = data[:60].assign(note=[f"entry {row}" if row % 6 == 0 else None for row in range(60)])
    noted.iloc[20:23, 0] = np.nan
    noted.to_csv("noted.csv")
    assert "Filled 3 of 3 " in run("fill noted.csv -o filled.csv")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("forecast", "Name a table"),
        ("forecast data.csv -o data.csv", "also an input"),
        ("forecast data.csv -o out.bvh", ".png"),
        ("forecast data.csv --horizon soon", "--horizon"),
        ("forecast data.csv --quantiles 5,95", "--quantiles"),
        ("forecast data.csv --kinds b", "wind=circular"),
        ("forecast model.h5 data.csv", "no model of tables"),
        ("anomalies seed.bvh", "skeletal"),
        ("fill data.csv --joints Head -o out.csv", "--joints is for skeletons"),
        ("fill seed.bvh -o out.bvh", "give both"),
        ("train takes --targets b -o new.h5", "--targets is for tables"),
        ("evaluate data.csv --horizon 300", "too few"),
    ],
)
def test_mistakes_are_refused_before_any_work(refused, line, words):
    assert words in refused(line)
