import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tsbm import TsbmError, datasets
from tsbm.datasets import Motion, Skeleton, anatomy, walkers
from tsbm.motion import mirror, plant_feet
from tsbm.motion.rig import Rig
from tsbm.motion.spelling import Speller


def knee_angles(clip):
    hip, knee, ankle = clip.positions()[:, anatomy.leg(clip, anatomy.feet(clip)[0][0])].swapaxes(0, 1)
    thigh, shin = knee - hip, ankle - knee
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(thigh, shin), axis=1), (thigh * shin).sum(axis=1)))


@pytest.mark.parametrize("steering", [{}, {"speed": 1.5, "turn": 40}, {"speed": 0.4}])
def test_planted_feet_stay_put_above_the_floor(model, clips, gauge, steering):
    made = model.generate(seconds=12, style={"normal": 2, "old": 1}, random_state=0, **steering)
    assert list(made.contacts) == model.feet_ == ["LeftFoot", "RightFoot"]
    assert 0.5 < made.contacts["LeftFoot"].mean() < 0.8
    assert (made.contacts["LeftFoot"] | made.contacts["RightFoot"]).mean() > 0.98
    assert gauge.slip(made) < 0.03
    assert made.positions(end_sites=True)[..., 1].min() > clips[0].positions(end_sites=True)[..., 1].min() - 0.003
    np.testing.assert_array_equal(made.translations()[:, 1:], clips[0][:1].translations().repeat(360, axis=0)[:, 1:])
    real = np.abs(np.diff(knee_angles(clips[0]), 2)).max()
    assert np.abs(np.diff(knee_angles(made), 2)).max() < 2 * real


def test_a_knee_with_one_channel_is_planted_within_it(small, clips, edit, gauge):
    channels = [("Xrotation",) if name in ("LeftLeg", "RightLeg") else own for name, own in edit.joints(clips[0])]
    hinged = edit.rebuilt(clips[0], edit.with_skeleton(clips[0].skeleton, channels=channels))
    stream = small.fit(hinged).stream(random_state=0, turn=30)
    assert gauge.slip(Motion.join(stream.step() for _ in range(90))) < 0.04


def test_a_real_knee_stays_a_hinge(quick, real_data):
    clip = datasets.read(real_data / "cmu137/137_29.amc").resample(30)
    made = quick.fit(clip).generate(seconds=4, turn=40, random_state=0)
    turns = np.concatenate([each.rotations()[:, clip.names.index("ltibia")] for each in (clip, made)])
    assert np.linalg.svd(Rotation.from_quat(turns).as_rotvec(), compute_uv=False)[1] < 1e-3


def without_joints(edit, clip, gone):
    """The rig ends in End Sites where these joints were."""
    old = clip.skeleton
    kept = [joint for joint, name in enumerate(old.names) if not name.endswith(gone)]
    tips = [(joint, tip) for joint, tip in old.end_sites if joint in kept]
    tips += [(parent, old.offsets[j]) for j, parent in enumerate(old.parents) if j not in kept and parent in kept]
    skeleton = Skeleton(
        [f"joint {joint}" for joint in kept],
        [-1, *(kept.index(old.parents[joint]) for joint in kept[1:])],
        old.offsets[kept],
        [old.channels[joint] for joint in kept],
        [(kept.index(joint), tip) for joint, tip in tips],
    )
    return edit.rebuilt(clip, skeleton, clip.rotations()[:, kept], clip.translations()[:, kept])


FORMS = {
    "plain": lambda edit, clip: clip,
    "blender": lambda edit, clip: edit.z_up_centimetres(clip),
    "other axes": lambda edit, clip: edit.with_other_axes(clip),
    "fixed root": lambda edit, clip: edit.under_root(clip),
    "travelling root": lambda edit, clip: edit.under_root(clip, root_travels=True),
    "no toes": lambda edit, clip: without_joints(edit, clip, ("Toe",)),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_sliding_clip_is_cleaned_on_any_rig(edit, gauge, form):
    true = walkers.walk(seconds=5, fps=60)
    sliding = FORMS[form](edit, edit.with_channel(true, "Hips.Zposition", 0.88 * true.values[:, 2]))
    planted = plant_feet(sliding)
    assert gauge.slip(sliding.replace(contacts=planted.contacts)) > 0.12
    assert gauge.slip(planted) < 0.04
    assert all(flags.mean() > 0.45 for flags in planted.contacts.values())
    moved = np.linalg.norm(planted.positions() - sliding.positions(), axis=2) * sliding.metres_per_unit
    assert moved[:, anatomy.travelling_joint(sliding)].max() < 0.02


def test_only_the_steps_that_slip_are_changed(edit):
    true = walkers.walk(seconds=6, fps=60)
    np.testing.assert_allclose(plant_feet(true).values, true.values, atol=1e-6)
    shoved = edit.with_channel(true, "Hips.Zposition", true.values[:, 2] + np.interp(range(360), [160, 190], [0, 0.08]))
    moved = np.abs(plant_feet(shoved).positions() - shoved.positions()).max(axis=(1, 2))
    assert max(moved[:60].max(), moved[-60:].max()) < 1e-6
    assert 0.03 < moved.max() < 0.1


def test_feet_are_found_far_from_a_fixed_root(clips, edit):
    far = edit.under_root(edit.moved(clips[0], shift=(30, 0, 30)))
    assert list(plant_feet(far).contacts) == ["LeftFoot", "RightFoot"]


def test_legs_that_end_in_the_shin_are_planted(clips, edit):
    stilts = without_joints(edit, clips[4], ("Foot", "Toe"))
    planted = plant_feet(edit.with_channel(stilts, "joint 0.Zposition", 0.8 * stilts.values[:, 2]))
    (shin, down), _ = planted.contacts.items()
    tip = len(stilts.names) + [joint for joint, _ in stilts.skeleton.end_sites].index(stilts.names.index(shin))
    steps = np.linalg.norm(np.diff(planted.positions(end_sites=True)[:, tip, ::2], axis=0), axis=1)
    assert down.mean() > 0.4
    assert np.median(steps[down[1:]]) * 30 < 0.01


def test_feet_can_be_named_and_a_creature_without_any_still_moves(small, quick, clips, edit, gauge):
    made = small.set_params(feet=["RightFoot"]).fit(clips[0]).generate(seconds=3, random_state=0)
    assert list(made.contacts) == ["RightFoot"]
    assert gauge.slip(made) < 0.04
    legless = without_joints(edit, clips[0], ("Leg", "Foot", "Toe", "Shoulder", "Arm", "Hand"))
    made = quick.fit(legless).generate(seconds=6, speed=1.0, random_state=0)
    assert (made.contacts, made.values[-1, 2]) == (None, pytest.approx(6, abs=0.2))
    with pytest.raises(TsbmError, match="no legs to plant; name its ankles"):
        plant_feet(legless)


@pytest.mark.parametrize(
    ("feet", "message"),
    [(["Paw"], "no joint 'Paw'"), ("Hips", "no hip and knee"), (["LeftFoot", "LeftToe"], "one leg"), (2, "a list")],
)
def test_bad_feet_are_named(quick, clips, feet, message):
    with pytest.raises(TsbmError, match=message):
        quick.set_params(feet=feet).fit(clips[0])


@pytest.mark.parametrize("channels", ["ZXY", "XYZ", "YZ", "ZY", "X", ""])
def test_compiled_angles_agree_with_the_clips_own(channels):
    rotation = tuple(f"{axis}rotation" for axis in channels)
    skeleton = Skeleton(("a", "b"), (-1, 0), [[0, 0, 0], [0, 1, 0]], (("Yposition", *rotation), rotation))
    values = np.cumsum(np.random.default_rng(0).normal(4, 8, (200, len(skeleton.channel_names))), axis=0)
    clip = Motion(skeleton, values, 30, up="z", metres_per_unit=0.01)
    body = Rig.of(clip).match(clip)
    made = Speller.respelled(clip, body, *body.poses(clip))
    np.testing.assert_allclose(np.abs((made.rotations() * clip.rotations()).sum(axis=2)), 1)
    np.testing.assert_allclose(made.values[:, 0], values[:, 0])
    assert np.abs(np.diff(made.values, axis=0)).max() < 120


@pytest.mark.parametrize("form", ["plain", "blender", "other axes", "no toes"])
def test_a_mirror_image_exchanges_left_and_right(clips, edit, form):
    clip = FORMS[form](edit, clips[0])
    twins = anatomy.twins(clip)
    assert twins[anatomy.feet(clip)[0][0]] == anatomy.feet(clip)[1][0]
    gaps = np.linalg.norm(mirror(clip).positions()[:, twins] * [-1, 1, 1] - clip.positions(), axis=2)
    assert gaps.max() * clip.metres_per_unit < (0.03 if form == "other axes" else 1e-6)


def test_mirroring_takes_the_bias_out_of_clips_that_bend_one_way(quick, clips):
    turns = [quick.set_params(mirror=both).fit(clips[1]).gaits_.means[0, 2] for both in (False, True)]
    assert np.degrees(turns) == pytest.approx([15, 0], abs=1)
    assert quick.seconds_["normal"] == pytest.approx(8)
