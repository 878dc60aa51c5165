import numpy as np
import pytest

import tsbm
from tsbm import TsbmError
from tsbm.datasets import walkers
from tsbm.motion import compare


def assert_no_jump(seed, made):
    """Across the join, no joint changes its velocity by much more than it does within the seed."""
    joined = np.concatenate([seed.positions(), made.positions()[:3]]) * seed.metres_per_unit
    bends = np.linalg.norm(np.diff(joined, 2, axis=0), axis=2).max(axis=1)
    assert bends[-3:].max() <= 1.5 * bends[:-3].max()
    assert np.abs(made.values[0] - seed.values[-1]).max() <= 1.5 * np.abs(np.diff(seed.values, axis=0)).max()


SEEDS = {
    "plain": lambda edit, clip: clip,
    "elsewhere": lambda edit, clip: edit.moved(clip, (0, 140, 0), (30, 1.5, -8)),
    "blender": lambda edit, clip: edit.z_up_centimetres(clip),
    "reordered": lambda edit, clip: edit.reordered(clip),
    "child": lambda edit, clip: edit.stretched(clip, 0.6),
    "wound": lambda edit, clip: edit.with_channel(clip, "Hips.Yrotation", clip.values[:, 3] + 720),
    "bent wrist": lambda edit, clip: edit.with_channel(clip, "LeftHand.Yrotation", 130),
}


@pytest.mark.parametrize("kind", SEEDS)
def test_a_seed_goes_on_in_its_own_style_and_form(model, clips, edit, kind):
    seed = SEEDS[kind](edit, walkers.walk("march", 3, random_state=7)).replace(label="take 12")
    made = model.generate(seed, 10, random_state=0)
    assert (made.skeleton, made.up, made.metres_per_unit) == (seed.skeleton, seed.up, seed.metres_per_unit)
    assert (len(made), made.label) == (300, "march")
    assert_no_jump(seed, made)
    assert compare(made, clips)["march"].ratios["speed"] == pytest.approx(1, abs=0.15)
    floors = [clip.positions(end_sites=True)[..., "xyz".index(seed.up)].min() for clip in (seed, made)]
    assert abs(floors[1] - floors[0]) * seed.metres_per_unit < 0.04


@pytest.mark.parametrize("fps", [12, 24, 29.97, 100, 120])
def test_the_first_new_frame_is_one_seed_frame_later(model, fps):
    whole = walkers.walk("normal", 3, fps=fps, random_state=3)
    seed, made = whole[:-1], model.generate(whole[:-1], 2, random_state=0)
    assert (made.fps, len(made)) == (fps, round(2 * fps))
    step = np.linalg.norm(whole.values[-1, :3] - seed.values[-1, :3])
    assert np.linalg.norm(made.values[0, :3] - whole.values[-1, :3]) < 0.25 * step
    assert_no_jump(seed, made)


def test_a_change_of_style_at_the_join_is_smooth(model, clips):
    made = model.generate(clips[0], 12, "march", random_state=0)
    assert_no_jump(clips[0], made)
    assert compare(made[60:], clips)["march"].style_kept == 1


def test_a_channel_that_never_moved_in_training_keeps_the_seeds_value(quick, clips, edit):
    def bent(clip, angle):
        for axis, value in zip("XYZ", (angle, 0, 0), strict=True):
            clip = edit.with_channel(clip, f"LeftHand.{axis}rotation", value)
        return clip

    made = quick.fit(bent(clips[0], 5)).generate(bent(clips[0], 60), 3)
    np.testing.assert_allclose(made.values[:, made.skeleton.channel_names.index("LeftHand.Xrotation")], 60)


def test_a_seed_with_a_t_pose_and_a_standing_end_gets_going(model, clips, edit):
    seed = edit.after_t_pose(edit.held(clips[2], -1, 5)).replace(label="normal")
    made = model.generate(seed, 10, random_state=0)
    assert np.abs(made.positions()[0] - seed.positions()[-1]).max() < 0.01
    assert compare(made, clips)["march"].still_walking


@pytest.mark.parametrize("number", [1, 3, 5])
def test_a_seed_with_other_joint_axes_goes_on_as_its_twin_does(model, clips, edit, number):
    seed = clips[number][:90]
    twin, other = (model.generate(each, 2, random_state=0) for each in (seed, edit.with_other_axes(seed)))
    assert other.label == seed.label
    gaps = np.linalg.norm(other.positions() - twin.positions(), axis=2)
    assert gaps[0].max() < 0.01
    assert gaps.mean() < 0.05


def test_a_generated_seed_keeps_its_blend(model):
    blend = model.generate(seconds=3, style={"old": 3, "march": 1}, random_state=0)
    weights = model.generate(blend, 3, random_state=0).style_weights
    assert {style: w[-1] for style, w in weights.items()} == {"normal": 0, "march": 0.25, "old": 0.75}


def test_motion_that_continues_itself_stays_on_the_floor(model, clips):
    made = clips[2]
    for random_state in range(25):
        made = model.generate(made, 4, random_state=random_state)
    assert abs(made.positions(end_sites=True)[..., 1].min() - clips[2].positions()[..., 1].min()) < 0.015


def test_a_blend_lies_between_its_styles(model):
    def speed(share):
        made = model.generate(seconds=10, style={"old": 1 - share, "normal": share}, random_state=0)
        return np.linalg.norm(np.diff(made.values[:, [0, 2]], axis=0), axis=1).mean() * made.fps

    assert (np.diff([speed(share) for share in np.linspace(0, 1, 5)]) > 0.1).all()


def test_a_timeline_changes_style_smoothly(model, clips):
    made = model.generate(seconds=16, style=[(8, "old"), (0, "march")], random_state=0)
    old = made.style_weights["old"]
    assert (old[:241] == 0).all()
    assert (old[270:] == 1).all()
    assert np.diff(old).max() < 0.06
    report = compare([made[:240], made[270:]], clips)
    assert (list(report), report.style_kept, report.n_still_walking) == (["march", "old"], 1, 2)
    assert compare(made, clips)["march + old"].ratios["pops"] < 1.5


def test_a_timeline_starts_in_the_seeds_style_and_says_what_it_cannot_reach(model, clips, caplog):
    made = model.generate(clips[4], 4, [(2, "march"), (9, "normal")], random_state=0)
    assert (made.style_weights["old"][0], made.style_weights["march"][-1]) == (1, 1)
    assert "before the change of style at 9 s" in caplog.text


def test_random_state_repeats_a_run(model, clips):
    first, same, other = (model.generate(clips[0], 5, random_state=state).values for state in (1, 1, 2))
    np.testing.assert_array_equal(first, same)
    assert np.abs(first - other).max() > 1


def test_a_loaded_model_generates_the_same_frames(model, clips, tmp_path):
    model.save(tmp_path / "walker.h5")
    loaded = tsbm.load(tmp_path / "walker.h5")
    for seed in None, clips[2]:
        made = [each.generate(seed, 3, "old", random_state=5) for each in (model, loaded)]
        np.testing.assert_array_equal(*made)
    assert (loaded.styles_, loaded.seconds_) == (model.styles_, model.seconds_)


def test_the_shortest_seed_and_the_shortest_result(model, clips):
    needed = model.model_.n_seed_frames
    assert len(model.generate(clips[0][:needed], 0.001)) == 1
    with pytest.raises(TsbmError, match=f"a.bvh has {needed - 1} frame.*needs {needed} at 30 fps"):
        model.generate(clips[0][: needed - 1].replace(source="a.bvh"))


def test_a_seed_of_another_rig_is_refused(model, clips, edit):
    names = [name.replace("Toe", "Ball") for name in clips[0].names]
    with pytest.raises(TsbmError, match=r"The seed has another rig.*lacks the joints LeftToe"):
        model.generate(clips[0].replace(skeleton=edit.with_skeleton(clips[0].skeleton, names=names)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"style": "run"}, "Unknown style 'run'; this model knows normal, march, old"),
        ({"style": {"old": 0}}, "no weight above zero"),
        ({"style": {"old": -1, "march": 2}}, "weight -1"),
        ({"style": {"old": float("nan")}}, "weight nan"),
        ({"style": ["old", "march"]}, "Cannot read the style"),
        ({"style": []}, "Cannot read the style"),
        ({"style": [("old", 0)]}, "the time 'old'"),
        ({"style": [(1, "old"), (1, "march")]}, "two styles at 1 s"),
        ({"seconds": 0}, "seconds must be"),
        ({"seconds": float("inf")}, "seconds must be"),
        ({"seconds": 1e9}, "too long"),
        ({"seed": 42}, "random_state"),
    ],
)
def test_bad_requests_are_named(model, arguments, message):
    with pytest.raises(TsbmError, match=message):
        model.generate(**arguments)
