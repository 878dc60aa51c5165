import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tsbm import TsbmError, datasets
from tsbm.datasets import walkers
from tsbm.motion import PoseFeatures


def round_trip_error(features, clip):
    again = features.decode(*features.encode(clip), clip.fps)
    assert again.skeleton is clip.skeleton
    gaps = again.positions(end_sites=True) - clip.positions(end_sites=True)
    return np.abs(gaps).max() * clip.metres_per_unit


EXPORTS = {
    "elsewhere": lambda edit, clip: edit.moved(clip, (0, 170, 0), (40, 0.7, -9)),
    "z-up root": lambda edit, clip: edit.moved(clip, (90, 0, 0), up="z"),
    "upside down": lambda edit, clip: edit.moved(clip, (180, 0, 0), up="-y"),
    "x-up": lambda edit, clip: edit.moved(clip, (0, 0, -90), up="x"),
    "blender": lambda edit, clip: edit.z_up_centimetres(clip),
    "reordered": lambda edit, clip: edit.reordered(clip),
    "other joint axes": lambda edit, clip: edit.with_other_axes(clip),
    "child": lambda edit, clip: edit.stretched(clip, 0.6),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_of_a_clip_has_the_same_features_and_comes_back(clips, edit, export):
    features, clip = PoseFeatures.fit(clips), EXPORTS[export](edit, clips[0])
    np.testing.assert_allclose(features.transform(clip), features.transform(clips[0]), atol=1e-6)
    assert round_trip_error(features, clip) < 1e-6


def test_another_rest_pose_has_the_same_features(clips, edit):
    clip, swing = clips[0], Rotation.from_rotvec([0, 0, 50], degrees=True)
    arm, forearm, hand = (clip.names.index(name) for name in ("LeftArm", "LeftForeArm", "LeftHand"))
    offsets, rotations = clip.skeleton.offsets.copy(), clip.rotations()
    offsets[[forearm, hand]] = swing.apply(offsets[[forearm, hand]])
    for joint, before in (arm, Rotation.identity()), (forearm, swing), (hand, swing):
        rotations[:, joint] = (before * Rotation.from_quat(rotations[:, joint]) * swing.inv()).as_quat()
    other = edit.rebuilt(clip, edit.with_skeleton(clip.skeleton, offsets=offsets), rotations)
    np.testing.assert_allclose(other.positions(), clip.positions(), atol=1e-9)
    features = PoseFeatures.fit(clips)
    np.testing.assert_allclose(features.transform(other), features.transform(clip), atol=1e-6)


@pytest.mark.parametrize("root_travels", [False, True])
def test_speed_and_turn_are_found_under_any_root(edit, root_travels):
    clip = edit.under_root(walkers.walk(seconds=10, speed=1.2, turn=45), root_travels)
    features = PoseFeatures.fit([clip])
    sideways, forward, turn = features.transform(clip)[:, :3].mean(axis=0)
    assert (sideways, forward, np.degrees(turn)) == pytest.approx((0, 1.2, 45), rel=0.05, abs=0.05)
    assert round_trip_error(features, clip) < 1e-6


def test_a_tilted_floor_does_not_show_in_the_height(edit):
    clip = walkers.walk(seconds=10)
    features = PoseFeatures.fit([clip])
    tilted, height = edit.moved(clip, (1.5, 0, 0)), features.names.index("Hips.position1")
    assert np.ptp(tilted.values[:, 1]) > 0.3
    np.testing.assert_allclose(features.transform(tilted)[:, height], features.transform(clip)[:, height], atol=0.01)
    assert round_trip_error(features, tilted) < 1e-6


def test_rotations_about_half_a_turn_are_continuous(clips, edit):
    clip = edit.with_channel(clips[0], "LeftHand.Zrotation", 180 + 20 * np.sin(np.arange(len(clips[0])) / 5))
    features = PoseFeatures.fit([clip])
    hand = features.transform(clip)[:, np.array(features.joints) == "LeftHand"]
    assert np.abs(np.diff(hand, axis=0)).max() < 0.2
    assert round_trip_error(features, clip) < 1e-6


def test_a_joint_has_as_many_columns_as_ways_to_move(clips, edit):
    clip, wave = clips[0], np.sin(np.arange(len(clips[0])) / 5)
    channels = list(clip.skeleton.channels)
    channels[clip.names.index("LeftForeArm")] = ("Xrotation",)
    channels[clip.names.index("LeftHand")] = ()
    channels[clip.names.index("Head")] = ("Yposition",)
    clip = edit.rebuilt(clip, edit.with_skeleton(clip.skeleton, channels=channels))
    clip = edit.with_channel(clip, "Head.Yposition", 0.1 + 0.02 * wave)
    features = PoseFeatures.fit([clip])
    assert [features.joints.count(name) for name in ("LeftForeArm", "LeftHand", "Head")] == [1, 0, 1]
    assert "Head.position1" in features.names
    assert round_trip_error(features, clip) < 1e-6


def test_features_at_another_rate_describe_the_same_moments():
    fast, slow = walkers.walk(seconds=4, fps=50), walkers.walk(seconds=4, fps=30)
    features = PoseFeatures.fit([slow])
    np.testing.assert_allclose(features.transform(fast, 30)[:, 3:], features.transform(slow)[:, 3:], atol=0.03)


def test_features_of_the_wrong_width_are_refused(clips):
    features = PoseFeatures.fit(clips)
    rows, anchor = features.encode(clips[0])
    with pytest.raises(TsbmError, match="Features have shape"):
        features.decode(rows[:, 1:], anchor, 30)


def test_real_rigs_come_back(real_formats):
    paths = [*real_formats.glob("bvh/*.bvh"), *real_formats.glob("asf_amc/*.amc")]
    assert paths
    for clip in map(datasets.read, paths):
        assert round_trip_error(PoseFeatures.fit([clip]), clip) < 1e-4, clip.source
