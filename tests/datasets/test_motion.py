import dataclasses
import json
import pickle

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tsbm.datasets import Motion, Skeleton, Store, walkers
from tsbm.errors import TsbmError

MIXED = Skeleton(
    ("root", "hinge", "fixed", "slider", "pair"),
    (-1, 0, 1, 2, 0),
    np.arange(15).reshape(5, 3) - 6,
    (
        ("Yrotation", "Xposition", "Xrotation", "Zposition", "Zrotation", "Yposition"),
        ("Zrotation",),
        (),
        ("Yposition", "Xrotation", "Zrotation", "Yrotation"),
        ("Zrotation", "Xrotation"),
    ),
    ((4, (1, 2, 3)), (3, (0, 1, 0))),
)


def random_clip(frames=9, **fields):
    return Motion(MIXED, np.random.default_rng(0).uniform(-180, 180, (frames, 13)), 120, **fields)


def plain_matrices(skeleton, row):
    """Each joint's 4 x 4 world matrix, a channel at a time."""
    values, world = iter(row), []
    for parent, offset, channels in zip(skeleton.parents, skeleton.offsets, skeleton.channels, strict=True):
        local = np.eye(4)
        local[:3, 3] = offset
        for channel in channels:
            if channel.endswith("position"):
                local[:3, 3]["XYZ".index(channel[0])] = next(values)
            else:
                local[:3, :3] @= Rotation.from_euler(channel[0], next(values), degrees=True).as_matrix()
        world.append(local if parent < 0 else world[parent] @ local)
    return np.array(world)


def test_kinematics_match_plain_matrices():
    clip = random_clip(1700)
    positions, turns = clip.positions(end_sites=True), clip.world_rotations()
    for frame in (0, 767, 768, 1699):
        world = plain_matrices(MIXED, clip.values[frame])
        tips = [(world[joint] @ [*tip, 1])[:3] for joint, tip in MIXED.end_sites]
        np.testing.assert_allclose(positions[frame], [*world[:, :3, 3], *tips], atol=1e-9)
        np.testing.assert_allclose(Rotation.from_quat(turns[frame]).as_matrix(), world[:, :3, :3], atol=1e-9)
    np.testing.assert_array_equal(clip.positions(), positions[:, :5])


def test_from_poses_gives_the_same_poses_back():
    clip = random_clip()
    again = Motion.from_poses(MIXED, clip.rotations(), clip.translations(), 120, label="same")
    np.testing.assert_allclose(again.positions(True), clip.positions(True), atol=1e-9)
    assert again.label == "same"


def test_slices_keep_what_is_known_and_own_their_values():
    clip = random_clip(label="cat", up="Z", metres_per_unit=0.5, style_weights={"cat": np.arange(9)})
    part = clip[1:8:3]
    assert (len(part), part.fps, part.label, part.up, part.metres_per_unit) == (3, 40, "cat", "z", 0.5)
    assert part.duration == pytest.approx(3 / 40)
    assert part.style_weights["cat"].tolist() == [1, 4, 7]
    np.testing.assert_array_equal(np.asarray(part), clip.values[1:8:3])
    np.testing.assert_array_equal(clip[-1], clip.values[8])
    part.values[:] = 0
    assert clip.values.all()
    assert clip[::-1].fps == 120
    assert clip[5:5].resample(7).positions().shape == (0, 5, 3)


def test_whole_ratios_pick_frames():
    clip = random_clip()
    np.testing.assert_array_equal(clip.resample(30).values, clip.values[::4])
    np.testing.assert_allclose(clip.resample(360).positions()[::3], clip.positions(), atol=1e-9)
    assert len(clip.resample(360)) == 25


@pytest.mark.parametrize("fps", [24, 29.97, 50, 200])
def test_resampling_follows_a_steady_spin_through_wrapped_angles(fps):
    axis = np.array([1, 2, 2]) / 3
    rig = Skeleton(("a",), (-1,), [[0, 0, 0]], (("Xposition", "Zrotation", "Yrotation", "Xrotation"),))
    time = np.arange(61) / 30
    angles = Rotation.from_rotvec(9 * time[:, None] * axis).as_euler("ZYX", degrees=True)
    clip = Motion(rig, np.column_stack([time, angles]), 30, style_weights={"a": time}).resample(fps)
    time = np.arange(int(2 * fps) + 1) / fps
    expected = Rotation.from_rotvec(9 * time[:, None] * axis)
    assert (Rotation.from_quat(clip.rotations()[:, 0]).inv() * expected).magnitude().max() < 1e-9
    np.testing.assert_allclose([clip.values[:, 0], clip.style_weights["a"]], [time, time], atol=1e-12)


def test_clips_survive_pickle_and_skeletons_json(biped):
    assert biped.up == pickle.loads(pickle.dumps(biped)).up == "y"
    again = Skeleton.from_dict(json.loads(json.dumps(MIXED.to_dict(), default=np.ndarray.tolist)))
    assert (again.channel_names, again.parents, again.end_sites) == (
        MIXED.channel_names,
        MIXED.parents,
        MIXED.end_sites,
    )
    np.testing.assert_array_equal(again.offsets, MIXED.offsets)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"values": np.zeros((4, 12))}, "(frames, 13)"),
        (
            {"values": np.where(np.eye(13)[[0, 6]] * [[0], [1]], np.nan, 0)},
            "hinge.Zrotation is nan in frame 1",
        ),
        ({"fps": 0}, "above zero"),
        ({"up": "w"}, "give one of"),
        ({"metres_per_unit": np.inf}, "above zero"),
        ({"style_weights": {"cat": [1]}}, "one weight for each"),
    ],
)
def test_bad_clips_are_refused(fields, expected, refusal):
    assert expected in refusal(random_clip().replace, **fields)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"parents": (-1, 0, 0, 1, 0)}, "depth first"),
        ({"parents": (-1, 0, 1, 2, -1)}, "one root"),
        ({"names": tuple("abcda")}, "same name"),
        ({"offsets": np.zeros((4, 3))}, "for each joint"),
        ({"channels": (("Xscale",), (), (), (), ())}, "Xscale"),
        ({"end_sites": ((5, (0, 0, 0)),)}, "end site"),
    ],
)
def test_bad_skeletons_are_refused(fields, expected, refusal):
    assert expected in refusal(dataclasses.replace, MIXED, **fields)


def test_contacts_are_sliced_resampled_joined_and_stored(tmp_path):
    walk = walkers.walk(seconds=1)
    down = np.arange(30) >= 10
    clip = walk.replace(contacts={"LeftFoot": down})
    assert clip[8:14:2].contacts["LeftFoot"].tolist() == [False, True, True]
    assert clip.resample(45).contacts["LeftFoot"].argmax() == 15
    whole = Motion.join([clip[:12], clip[12:]])
    np.testing.assert_array_equal(whole.values, clip.values)
    with Store(tmp_path / "clips.h5", "w") as store:
        store["walk"] = whole
        np.testing.assert_array_equal(store["walk"].contacts["LeftFoot"], down, strict=True)
    with pytest.raises(TsbmError, match="foot 'LeftFoot' needs one flag for each of 30"):
        walk.replace(contacts={"LeftFoot": down[1:]})
    with pytest.raises(TsbmError, match="differ in their channels or frame rate"):
        Motion.join([clip, clip[::2]])
