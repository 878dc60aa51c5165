import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

import tsbm
from tsbm import datasets

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, limits and links")
MAIN = "import sys; from tsbm.cli import main; sys.exit(main())"


@pytest.fixture
def awkward_files():
    seed = datasets.read("seed.bvh")
    text = Path("seed.bvh").read_text()
    Path("cut.bvh").write_text(text[: len(text) // 2])
    datasets.write(seed[:1], "short.bvh")
    worm = datasets.Skeleton(["a", "b"], [-1, 0], np.eye(2, 3), [["Xposition"], ["Xrotation"]])
    datasets.write(datasets.Motion(worm, np.arange(120.0).reshape(60, 2), 30), "worm.bvh")
    Path("cut.h5").write_bytes(Path("model.h5").read_bytes()[:3000])
    Path("newer.h5").write_bytes(Path("model.h5").read_bytes())
    with h5py.File("newer.h5", "a") as file:
        file.attrs["version"] = 99
    tsbm.load("model.h5").model_.save("bare.h5")
    with datasets.Store("store.h5", "w") as store:
        store["seed"] = seed
    Path("letter.gif").write_text("Dear all")


@pytest.mark.usefixtures("awkward_files")
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("trian", "train"),
        ("train takes", "--output"),
        ("train -o new.h5", "No clips"),
        ("train nowhere.bvh -o new.h5", "nowhere.bvh"),
        ("train takes cut.bvh -o new.h5", "cut.bvh"),
        ("train takes worm.bvh -o new.h5", "worm.bvh"),
        ("train cat= -o new.h5", "cat="),
        ("train takes --model gpt -o new.h5", "factored-crbm"),
        ("train takes --epochs 0 -o new.h5", "--epochs"),
        ("train takes --up w -o new.h5", "up"),
        ("train takes -o new.gif", ".h5"),
        ("train takes -o missing/new.h5", "does not exist"),
        ("train takes -o takes", "folder"),
        ("train takes -o store.h5", "no model"),
        ("train store.h5 -o ./store.h5", "also an input"),
        ("generate model.h5 --style cot -o new.bvh", "march, old"),
        ("generate model.h5 --seed short.bvh -o new.bvh", "short.bvh"),
        ("generate model.h5 --seed worm.bvh -o new.bvh", "worm.bvh"),
        ("generate model.h5 --seed takes -o new.bvh", "2 clips"),
        ("generate model.h5 --seed 42 -o new.bvh", "--random-state 42"),
        ("generate model.h5 --fps 60 -o new.bvh", "--seed"),
        ("generate model.h5 --seconds -1 -o new.bvh", "seconds"),
        ("generate model.h5 --seed seed.bvh -o seed.bvh", "also an input"),
        ("generate model.h5 -o new.bvh -o new.fbx", "new.fbx"),
        ("generate model.h5 -o new.bvh -o ./new.bvh", "twice"),
        ("generate model.h5 -o new.bvh -o letter.gif", "--force"),
        ("generate cut.h5 -o new.bvh", "cut.h5"),
        ("generate newer.h5 -o new.bvh", "upgrade"),
        ("generate bare.h5 -o new.bvh", "tsbm train"),
        ("generate store.h5 -o new.bvh", "not a tsbm model"),
        ("evaluate seed.bvh", "seed.bvh"),
        ("info cut.h5", "damaged"),
        ("info letter.gif", "letter.gif"),
        ("view seed.bvh --size big", "1280x720"),
        ("view seed.bvh --start 5", "1.00 s"),
        ("convert takes -o new.bvh", "one clip"),
        ("convert takes -o model.h5", "no store"),
        ("convert takes -o takes/", "also an input"),
        ("convert takes/*old* -o takes/a_old_1.bvh", "also an input"),
        ("convert store.* -o store.h5", "also an input"),
        ("demo --data nothing", "nothing"),
        ("demo -o letter.gif", "letter.gif"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(refused, line, words):
    assert words in refused(line)


def test_a_missing_video_extra_is_found_before_generating(refused, monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    assert "pip install" in refused("generate model.h5 -o new.bvh -o new.mp4")


@posix
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_known_through_a_link(refused, link):
    link("seed.bvh", "link.bvh")
    assert "also an input" in refused("convert seed.bvh -o link.bvh")
    assert "also an input" in refused("convert link.bvh -o seed.bvh")


def test_a_file_of_the_same_kind_is_replaced_and_force_replaces_any(run):
    run("convert seed.bvh -o takes/a_old_1.bvh")
    run("convert seed.bvh --resample 10 -o seed.bvh --force")
    run("convert seed.bvh -o model.h5 --force")
    assert [len(clip) for clip in datasets.read_all(["takes/a_old_1.bvh", "model.h5"])] == [30, 10]


@posix
@pytest.mark.parametrize("line", ["view takes -o old.gif", "convert walkers -o old.h5"])
def test_a_full_disk_leaves_the_old_file(run, files, line):
    run(line, "--end", "0.1")
    before = files()
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000));"
    result = subprocess.run([sys.executable, "-c", limit + MAIN, *line.split()], capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert f"{line.split()[-1]}: not written" in result.stderr
    assert files() == before


@posix
@pytest.mark.parametrize(("number", "name"), [(signal.SIGINT, "long.gif"), (signal.SIGTERM, "long.mp4")])
def test_an_interruption_leaves_nothing_behind(files, number, name):
    before = files()
    command = [sys.executable, "-c", MAIN, "view", "takes", "--fps", "1", "-o", name]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(file.stat().st_size for file in Path().glob(".tsbm-*")):
            time.sleep(0.02)
        process.send_signal(number)
        assert process.communicate()[1].count("\n") == 1
    assert (process.returncode, files()) == (130, before)
