from pathlib import Path

import numpy as np
import pytest

import tsbm
from tsbm import datasets
from tsbm.cli.steering import parse_path


def end_of(name):
    return datasets.read(name).positions()[-1, 0, ::2]


def test_speed_and_turn_steer(run):
    run("generate model.h5 --speed 1 --turn -30 --seconds 3 -o out.bvh")
    assert end_of("out.bvh") == pytest.approx([-1.91, 1.91], abs=0.25)
    run("generate model.h5 --speed 1,0@2s --seconds 5 -o out.bvh")
    assert end_of("out.bvh") == pytest.approx([0, 2.4], abs=0.25)


def test_a_path_sets_the_length(run):
    assert "Generated 6.0 s" in run("generate model.h5 --speed 1 -o out.bvh --path", "0,0 -3,4")
    assert end_of("out.bvh") == pytest.approx([-3, 4], abs=0.25)
    assert "Generated 6.3 s" in run("generate model.h5 --speed 1 -o out.bvh --path circle:1")


@pytest.mark.parametrize("text", ["0,0\n-1.5,3\n", "left;ahead\r\n0;0\r\n-1,5;3\r\n\r\n", "# m\n0 0\n-1.5\t3  # end"])
def test_path_files_as_people_save_them(text):
    Path("way.csv").write_text(text, encoding="utf-8-sig")
    assert parse_path("way.csv") == parse_path("[(0, 0), (-1.5, 3)]") == parse_path("0,0;-1.5,3") == [(0, 0), (-1.5, 3)]


def test_a_loop_in_place_says_how_fast_to_move_it(run):
    printed = run("generate model.h5 --loop --in-place --speed 0.9 --seconds 2 -o out.bvh")
    assert "a loop of" in printed
    assert "at 0.900 m/s" in printed
    assert np.ptp(datasets.read("out.bvh").positions()[:, 0, ::2], axis=0).max() < 0.15


def test_values_feet_and_mirroring_in_training(run):
    clips = "speed:1.15=takes/a_march_1.bvh speed:0.5=takes/a_old_1.bvh"
    run(f"train {clips} --feet LeftFoot --mirror --epochs 2 --hidden 8 -o new.h5")
    model = tsbm.load("new.h5")
    assert (model.feet_, model.mirror, list(model.values_)) == (["LeftFoot"], True, ["speed"])
    assert "of speed:0.8" in run("generate new.h5 --style speed:0.8 --seconds 1 -o out.bvh")
    run("generate new.h5 --style speed:0.6,speed:1@1 --seconds 2 -o out.bvh")
    assert "speed:0.5" in run("evaluate new.h5 --seconds 2")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--path 1,2", "only one point"),
        ("--path 0,0,0,1,1", "no file and no list of points"),
        ("--path way.csv", "no file and no list of points"),
        ("--path seed.bvh", "seed.bvh, line 3: expected two numbers"),
        ("--speed 1,5", "write a number such as 1.2"),
        ("--speed -1", "zero or more"),
        ("--loop --turn 0,20@1", "no path or timeline"),
    ],
)
def test_bad_steering_is_refused(refused, options, message):
    assert message in refused(f"generate model.h5 -o out.bvh {options}")
