"""The demo and the example scripts, run whole on a small model."""

import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image

import tsbm
from tsbm import datasets
from tsbm.cli import main

FOLDER = Path(__file__).parents[1] / "examples"
MUSIC, CUSTOM = FOLDER / "piano_roll.py", FOLDER / "custom_model.py"  # CUSTOM is tested in temporal/
EXAMPLES = sorted(set(FOLDER.glob("*.py")) - {MUSIC, CUSTOM})


@pytest.fixture(autouse=True)
def brief_training(monkeypatch, tmp_path):
    fit = tsbm.MotionModel.fit
    small = tsbm.FactoredCRBM(n_hidden=16, n_factors=16, order=3, n_epochs=5, history_noise=0.5)
    monkeypatch.setattr(tsbm.MotionModel, "fit", lambda self, *data: fit(self.set_params(model=small), *data))
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def assert_it_told_what_it_wrote(folder, printed):
    assert all(file.name in printed for file in folder.iterdir())
    frames = []
    for file in folder.glob("*.gif"):
        with Image.open(file) as gif:
            frames.append(gif.n_frames)
    assert min(frames) >= 50


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.stem)
def test_an_example_writes_its_animation(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert_it_told_what_it_wrote(Path(), capsys.readouterr().out)


@pytest.mark.parametrize("files", [[], ["own.mid"]])
def test_the_music_example_plays_what_it_learned(files, monkeypatch, capsys):
    datasets.write_midi(np.eye(88)[[70, 72, 74, 75] * 300], "own.mid", frames_per_beat=2)
    monkeypatch.setattr(sys, "argv", [str(MUSIC), *files])
    (taught,) = runpy.run_path(str(MUSIC), run_name="__main__")["rolls"]
    played = datasets.read_midi("music.mid", frames_per_beat=2)
    known = set(map(bytes, taught))
    assert "music.mid" in capsys.readouterr().out
    assert taught[0, 70] == bool(files)
    assert len(played) == 128
    assert np.mean([bytes(frame) in known for frame in played]) > 0.8


def test_the_demo_runs_twice_and_its_advice_works(capsys, monkeypatch):
    monkeypatch.setattr(sys.modules["tsbm.cli.demo"], "MOST_STYLES", 2)
    assert main(["demo"]) == main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert_it_told_what_it_wrote(Path("tsbm-demo"), printed)
    for advice in printed.splitlines()[-2:]:
        assert main([*shlex.split(advice)[1:], "--seconds", "3"]) == 0
