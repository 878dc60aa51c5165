import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tsbm
from tsbm import datasets
from tsbm.cli.styles import parse_style
from tsbm.errors import TsbmError
from tsbm.temporal import MODELS

QUICK = "--epochs 1 --hidden 8"


def test_help_and_version_import_nothing_heavy():
    script = (
        "import sys; from tsbm.cli import main; main(['train', '--help']); main(['--version']);"
        "print({'numpy', 'numba', 'h5py', 'sklearn', 'PIL'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "--epochs" in printed
    assert printed.split()[-2:] == [tsbm.__version__, "set()"]


def test_train_names_its_styles_and_takes_its_settings(run):
    printed = run(f"train quick=takes/*march* slow=takes/a_old_1.bvh --model crbm --order 2 {QUICK} -o new.h5")
    model = tsbm.load("new.h5")
    assert (model.styles_, type(model.model_).__name__) == (["quick", "slow"], "CRBM")
    assert (model.model_.order, model.model_.n_hidden, model.model_.n_epochs) == (2, 8, 1)
    assert all(word in printed for word in ("quick", "slow", "Wrote new.h5"))


def test_setting_the_size_keeps_the_usual_length_of_training(run):
    run("train takes/a_march_1.bvh --model crbm --hidden 2 --order 1 -o new.h5")
    # So short a clip gets 1,400 updates of 100 windows, in epochs for which it is repeated to 10,000.
    assert tsbm.load("new.h5").model_.n_epochs == 14


def test_train_says_when_it_compiles_and_what_it_skips(run, monkeypatch):
    monkeypatch.setattr("tsbm.kernels.needs_compiling", lambda: True)
    Path("takes/notes.txt").write_text("day one")
    printed = run(f"train takes {QUICK} -o new.h5")
    assert "Compiling" in printed
    assert "notes.txt" in printed


@pytest.mark.parametrize(
    ("text", "style"),
    [("old", "old"), ("march:3,old:1", {"march": 3, "old": 1}), ("march,old@1", [(0, "march"), (1, "old")])],
)
def test_generate_writes_what_the_library_makes(run, text, style):
    run("generate model.h5 --seed seed.bvh --seconds 2 --random-state 3 -o out.bvh --style", text)
    expected = tsbm.load("model.h5").generate(datasets.read("seed.bvh"), 2, style, random_state=3)
    np.testing.assert_allclose(datasets.read("out.bvh").values, expected.values, atol=1e-3)


def test_generate_writes_several_outputs_and_films_the_seed_too(run):
    run("generate model.h5 --seed seed.bvh --seconds 1 -o out.bvh -o OUT.GIF")
    with Image.open("OUT.GIF") as gif:
        assert (len(datasets.read("out.bvh")), gif.n_frames) == (30, 50)


def test_evaluate_prints_the_librarys_report(run):
    model, real = tsbm.load("model.h5"), datasets.read_all("takes", labels="a_{label}_*")
    assert str(tsbm.motion.evaluate(model, seconds=3)) in run("evaluate model.h5 --seconds 3")
    printed = run("evaluate model.h5 takes --labels a_{label}_* --seconds 3 --random-state 1")
    assert str(tsbm.motion.evaluate(model, real, 3, 1)) in printed


def test_view_without_a_name_replaces_nothing(run):
    Path("seed.gif").write_text("mine")
    run("view seed.bvh takes --end 0.4 --size 300x100")
    with Image.open("seed-2.gif") as gif:
        assert (gif.size, gif.n_frames, Path("seed.gif").read_text()) == ((300, 100), 10, "mine")


def test_convert_cuts_retimes_and_resamples(run):
    run("convert takes/a_old_1.bvh --fps 120 --start 0.5 --end 1.5 --resample 30 -o part.bvh")
    part = datasets.read("part.bvh")
    np.testing.assert_allclose(part.values, datasets.read("takes/a_old_1.bvh").values[60:180:4])
    assert part.fps == pytest.approx(30)


def test_clips_go_through_a_store_and_back_into_a_folder(run):
    Path("takes/seed.bvh").write_bytes(Path("takes/a_old_1.bvh").read_bytes())
    run("convert one=seed.bvh two=takes/seed.bvh --up -z --units cm -o clips.h5")
    with datasets.Store("clips.h5") as store:
        assert store.labels == {"seed": "one", "seed-2": "two"}
        assert (store["seed"].up, store["seed"].metres_per_unit) == ("-z", 0.01)
    run("convert clips.h5 -o back/")
    np.testing.assert_allclose(datasets.read("back/seed-2.bvh").values, datasets.read("takes/seed.bvh").values)


def test_a_stored_name_cannot_lead_out_of_the_folder(run):
    with datasets.Store("clips.h5", "w") as store:
        store["../up"] = datasets.read("seed.bvh")
    run("convert clips.h5 -o back/")
    assert [file.name for file in Path("back").iterdir()] == ["_up.bvh"]


@pytest.mark.parametrize("name", ["speed=2.bvh", "take [1].bvh", "~take.bvh", "walkers"])
def test_an_odd_name_is_still_a_file(run, name):
    Path("seed.bvh").rename(name)
    assert "30 frames at 30 fps" in run("info", name)


def test_a_tilde_is_home_or_part_of_a_name(run, monkeypatch):
    monkeypatch.setenv("HOME", str(Path("takes").resolve()))
    Path("model.h5").rename("~model.h5")
    run("generate ~model.h5 --seconds 1 -o ~new.bvh -o ~/new.bvh")
    run("convert ~new.bvh -o ~folder/")
    assert len(datasets.read("takes/new.bvh")) == len(datasets.read("~folder/new.bvh")) == 30
    run(f"train ~quick=~/new.bvh {QUICK} -o ~model.h5")
    assert tsbm.load("~model.h5").styles_ == ["~quick"]


def test_help_names_every_model(run):
    assert set(MODELS) <= set(run("train --help").replace(",", " ").replace(".", " ").split())


@pytest.mark.parametrize("name", MODELS)
def test_every_model_trains_generates_and_is_described(run, name):
    run(f"train takes --model {name} --epochs 1 --hidden 24 -o new.h5")
    assert f"{MODELS[name]} on poses" in run("info new.h5")
    run("generate new.h5 --seed seed.bvh --seconds 1 -o out.bvh")
    assert len(datasets.read("out.bvh")) == 30


def test_info_tells_of_models_folders_stores_and_sets(run):
    run("convert takes -o clips.h5")
    assert all(word in run("info model.h5") for word in ("FactoredCRBM", "n_hidden=16", "march", "LeftToe"))
    assert run("info takes").startswith("2 clips, 9.0 s, 2 style(s), 1 rig(s)")
    assert "clips.h5:a_old_1" in run("info clips.h5")
    assert "5 style(s)" in run("info walkers")


def test_an_amc_clip_needs_its_skeleton(run, refused, real_formats):
    Path("lone.amc").write_bytes((real_formats / "asf_amc/cmu_11_01.amc").read_bytes())
    assert ".asf" in refused("convert lone.amc -o out.bvh")
    run("convert lone.amc -o out.bvh --asf", real_formats / "asf_amc/cmu_11.asf")
    assert "lfemur" in datasets.read("out.bvh").names


@pytest.mark.parametrize(
    ("text", "style"),
    [
        ("137_04", "137_04"),
        ("a,b:c@1", "a,b:c@1"),
        (" cat : 70% , owl:.3", {"cat": 0.7, "owl": 0.3}),
        ("cat,owl", {"cat": 0.5, "owl": 0.5}),
        ("c++:1,owl:2", {"c++": 1, "owl": 2}),
        ("a,b:c@1:3, cat:1", {"a,b:c@1": 3, "cat": 1}),
        ("c++,a,b:c@1+owl@2,a,b:c@1@4", [(0, "c++"), (2, {"a,b:c@1": 0.5, "owl": 0.5}), (4, "a,b:c@1")]),
        ("owl@8s", [(8, "owl")]),
        ("cat, cat:1+owl:3@2.5, owl@8", [(0, "cat"), (2.5, {"cat": 1, "owl": 3}), (8, "owl")]),
    ],
)
def test_styles_are_read_as_typed(text, style):
    assert parse_style(text, ["cat", "owl", "137_04", "a,b:c@1", "c++"]) == style


@pytest.mark.parametrize(
    "text", ["", "cat:", "cat:nan", "cat:0,7,owl:0,3", "cat:1,owl", "cat,cat", "cat@0,owl", "cat:.5,owl:.5@8"]
)
def test_unclear_styles_are_refused(text):
    with pytest.raises(TsbmError, match="--style"):
        parse_style(text, ["cat", "owl"])
