"""The static models' examples, run whole, and the noise benchmark's reader of CIFAR-10."""

import pickle
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    """Run an example, check that it names the files it writes, and return its variables."""

    def run(name, *arguments):
        script, before = ROOT / "examples" / "static" / f"{name}.py", set(tmp_path.iterdir())
        monkeypatch.setattr(sys, "argv", [str(script), *arguments])
        variables, printed = runpy.run_path(str(script), run_name="__main__"), capsys.readouterr().out
        assert all(file.name in printed for file in set(tmp_path.iterdir()) - before)
        return variables

    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    yield run
    pyplot.close("all")


def test_digit_features_tell_digits_apart(run):
    assert run("digit_features")["on_features"] > 0.94


def test_codes_fetch_documents_on_the_subject(run):
    assert run("topics")["precision"] > 0.85


def test_completed_ratings_beat_item_means(run):
    from_means, from_rbm = run("ratings")["errors"]
    assert from_rbm < 0.8 * from_means


def test_the_rbm_layer_resists_noise_best(run):
    scores = run("noisy_inputs")["scores"]
    assert max(scores, key=lambda name: scores[name][-1]) == "on an RBM's layer"


def test_attention_brings_out_the_digit_looked_for(run):
    errors = run("attention")["errors"]
    assert errors["looking for its class"] < errors["recurrent"] < errors["cluttered"]


def test_ratings_come_from_a_users_file(run):
    lines = [f'{user},"film, {item}",{1 + item}.5,0' for user in range(30) for item in range(4) if user + item]
    Path("own.csv").write_text("\n".join(["userId,title,rating,time", *lines]))
    found = run("ratings", "own.csv")
    assert (found["items"][found["item"]], found["completed"][0, 0]) == ("film, 0", 1.5)


def test_both_versions_of_cifar_give_the_same_grey_images(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "benchmarks" / "static")
    cifar = runpy.run_path(str(ROOT / "benchmarks" / "static" / "noise.py"))["cifar"]
    planes = np.uint8(255 * np.eye(3)).repeat(1024, axis=1)  # a red, a green and a blue image
    for name in "data_batch_1", "data_batch_2", "test_batch":
        for file, content in {
            tmp_path / "python" / name: pickle.dumps({"data": planes, "labels": [0, 1, 2]}, protocol=2),
            tmp_path / "binary" / f"{name}.bin": np.column_stack([np.uint8([0, 1, 2]), planes]).tobytes(),
        }.items():
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(content)
    for folder in tmp_path / "python", tmp_path / "binary", tmp_path:
        data = cifar(folder, valid=False)
        assert (data.X.shape, data.y_scored.tolist()) == ((6, 1024), [0, 1, 2])
        np.testing.assert_allclose(data.X.mean(axis=1), np.take([76.2, 149.7, 29.1], data.y), atol=0.1)
