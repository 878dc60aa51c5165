import itertools

import numpy as np
import pytest

import tsbm
from tsbm import MotionModel, TsbmError
from tsbm.datasets import Motion, walkers
from tsbm.motion import compare


@pytest.mark.parametrize("fps", [24, 30, 120])
def test_single_poses_are_the_frames_that_generate_makes(model, fps):
    seed = walkers.walk("old", 2, fps=fps)
    whole = model.generate(seed, 5, [(1, "march")], 3, speed=[(2, 1.3)], turn=[(3, -20)])
    stream, asked = model.stream(seed, random_state=3), {1: {"style": "march"}, 2: {"speed": 1.3}, 3: {"turn": -20}}
    poses = Motion.join(stream.step(**asked.get(frame / fps, {})) for frame in range(5 * fps))
    np.testing.assert_allclose(poses.values, whole.values, atol=1e-3)
    np.testing.assert_array_equal(poses.contacts["LeftFoot"], whole.contacts["LeftFoot"])
    np.testing.assert_allclose(poses.style_weights["march"], whole.style_weights["march"])


def test_controls_that_jump_on_every_frame_give_a_smooth_walk(model, clips, gauge):
    random, stream = np.random.default_rng(0), model.stream(random_state=0)
    made = Motion.join(
        stream.step(str(random.choice(model.styles_)), random.uniform(0.6, 1.4), random.uniform(-60, 60))
        for _ in range(300)
    )
    (scores,) = compare(made, clips).values()
    assert scores.still_walking
    assert scores.ratios["pops"] < 1.5
    assert gauge.slip(made) < 0.03


def test_a_stream_takes_a_path_on_the_way_and_returns_to_its_own_pace(model):
    stream = model.stream(style="old", fps=60, random_state=0)
    assert [(len(pose), pose.fps) for pose in itertools.islice(stream, 2)] == [(1, 60), (1, 60)]
    stream.take(120)
    for _ in range(4):
        stream.change(speed=0.7, path=[(1, 3), (3, 3)])
        stream.take(150)
    assert stream.place[:2] == pytest.approx((3, 3), abs=0.15)
    stream.own_pace()
    stream.take(240)
    assert stream.speed == pytest.approx(0.5, abs=0.03)
    assert stream.place[:2] == pytest.approx((4.85, 3), abs=0.3)


def test_a_refused_request_changes_nothing(model):
    stream, twin = (model.stream(random_state=0) for _ in range(2))
    for bad in {"style": "run"}, {"style": "old", "speed": -1}, {"speed": 1, "path": [(0, 0)]}:
        with pytest.raises(TsbmError):
            stream.step(**bad)
    np.testing.assert_array_equal(stream.take(40), twin.take(40))


@pytest.fixture(scope="module")
def paced():
    styles = [{"speed": speed, "stride": stride} for speed in (0.7, 1.3) for stride in (1.0, 1.4)]
    clips = [walkers.walk("normal", 8, **style) for style in styles]
    return MotionModel(settings={"n_epochs": 12}).fit(clips, styles)


@pytest.mark.parametrize(("speed", "stride"), [(1.0, 1.2), (1.2, 1.05), (1.45, 1.5), (0.55, 0.9)])
def test_speeds_and_strides_that_were_not_trained_come_out(paced, caplog, speed, stride):
    made = paced.generate(seconds=20, style={"stride": stride, "speed": speed}, random_state=0)
    landings = np.flatnonzero(np.diff(made.contacts["LeftFoot"].astype(int)) > 0)
    strides = np.linalg.norm(np.diff(made.positions()[landings, 0], axis=0), axis=1)
    assert (strides.sum() / np.ptp(landings) * 30, strides.mean()) == pytest.approx((speed, stride), rel=0.06)
    assert (made.label, made.style_weights["speed"][0], caplog.text) == (
        f"speed:{speed:g},stride:{stride:g}",
        speed,
        "",
    )


def test_values_change_in_time_are_carried_on_and_are_saved(paced, tmp_path):
    made = paced.generate(seconds=4, style=[(0, (0.8, 1.1)), (1, {"speed": 1.2})], random_state=0)
    paced.save(tmp_path / "paced.h5")
    assert tsbm.load(tmp_path / "paced.h5").generate(made, 1).label == "speed:1.2,stride:1.2"


def test_values_far_from_the_clips_are_clamped(paced, caplog):
    assert paced.generate(seconds=1, style={"speed": 9, "stride": -1}).label == "speed:1.6,stride:0.8"
    assert "speed:9,stride:-1 is too far from the clips; using speed:1.6,stride:0.8" in caplog.text


def test_bad_values_are_named(paced, quick, clips):
    for style in "march", {"pace": 1}, {"speed": np.nan}, {}, (1, 2, 3):
        with pytest.raises(TsbmError, match=r"takes values such as speed:0\.7,stride:1"):
            paced.generate(style=style)
    for styles in [{"speed": 1}, "slow"], [{"speed": 1}, {"stride": 1}], [0.5, np.inf]:
        with pytest.raises(TsbmError, match="clip 2 has the style"):
            quick.fit(clips[:2], styles)
