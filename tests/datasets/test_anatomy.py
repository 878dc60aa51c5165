import dataclasses

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tsbm.datasets import Motion, Skeleton, anatomy, read
from tsbm.datasets import rotations as quat
from tsbm.datasets.units import up_vector

QUARTER_TURNS = Rotation.create_group("O")
CMU = 0.0254 / 0.45
REAL_RIGS = {
    "biovision_tabs": ("y", 0.0254, "LeftFoot"),
    "blender_zup_mixed_channels": ("z", 0.1, "foot.L"),
    "blender_zup_relative_root": ("z", 0.1, "Foot_L"),
    "cmu_3dsmax_mixed_order": ("y", CMU, "LeftAnkle"),
    "cmu_cgspeed_mixed_eol": ("y", CMU, "LeftFoot"),
    "kinect_openni_hash_names": ("y", 0.001, "LEFT_FOOT"),
    "missing_end_sites": ("y", 0.0254, "LeftFoot"),
    "mixamo_colon_names": ("y", 0.01, "mixamorig:LeftFoot"),
    "motionbuilder_exponents": ("y", 0.01, "LeftFoot"),
    "secondlife_qavimator_trailer": ("y", 0.0254, "lFoot"),
    "xsens_no_final_newline": ("y", 0.01, "LeftAnkle"),
}


def disguised(clip, turn=QUARTER_TURNS.identity(), scale=1, shift=0):  # noqa: B008
    """The same motion without names, turned, rescaled and moved."""
    rig = clip.skeleton
    rig = dataclasses.replace(
        rig,
        names=[f"j{joint}" for joint in range(len(rig.names))],
        offsets=rig.offsets * scale,
        end_sites=[(joint, np.multiply(tip, scale)) for joint, tip in rig.end_sites],
    )
    turns, moves = clip.rotations(), clip.translations() * scale
    turns[:, 0], moves[:, 0] = quat.multiply(turn.as_quat(), turns[:, 0]), turn.apply(moves[:, 0]) + shift
    return Motion.from_poses(rig, turns, moves, clip.fps)


def under_a_root(clip, root_travel, prop):
    """The motion on the child of a root that stays on the floor, and perhaps a prop beside the figure."""
    rig, extra = clip.skeleton, int(prop)
    rig = Skeleton(
        ["Reference", *rig.names, *["Prop"] * extra],
        [-1, *(parent + 1 for parent in rig.parents), *[0] * extra],
        [[0, 0, 0], *rig.offsets, *[[300, -40, 0]] * extra],
        [rig.channels[0], *rig.channels, *[()] * extra],
        [(joint + 1, tip) for joint, tip in rig.end_sites],
    )
    root = np.zeros((len(clip), 6))
    root[:, 2] = root_travel * clip.values[:, 2]
    values = np.hstack([root, clip.values])
    values[:, 8] -= root[:, 2]
    values[:, 7] += np.sin(np.arange(len(clip)))
    return Motion(rig, values, clip.fps)


def foot_names(clip, names):
    return [[names[joint] for joint in foot] for foot in anatomy.feet(clip)]


def named_sides(names):
    return [name.startswith("Right") - name.startswith("Left") for name in names]


@pytest.mark.parametrize("shift", [0, -93, 500])
def test_a_nameless_biped_in_any_axes_wherever_the_floor_is(shift, biped):
    for turn in QUARTER_TURNS:
        clip = disguised(biped, turn, shift=turn.apply([0, shift, 0]))
        np.testing.assert_allclose(up_vector(clip.up), turn.apply([0, 1, 0]), atol=1e-9)
        assert foot_names(clip, biped.names) == [["LeftFoot", "LeftToe"], ["RightFoot", "RightToe"]]
        assert anatomy.sides(clip).tolist() == named_sides(biped.names)
        assert clip.metres_per_unit == 0.01


@pytest.mark.parametrize("metres", [1, 0.1, 0.01, 0.001, 0.0254, CMU, 0.3048])
def test_standard_units_are_found_exactly(metres, biped):
    assert disguised(biped, scale=0.01 / metres).metres_per_unit == metres


def test_an_odd_unit_gives_a_person_s_height(biped):
    clip = disguised(biped, scale=2.7)
    assert clip.metres_per_unit == pytest.approx(0.01 / 2.7, rel=0.05)
    assert clip.replace(values=clip.values[:9] * 3).metres_per_unit == clip.metres_per_unit


def test_a_lying_rest_pose_in_frame_0_does_not_count(biped):
    clip = disguised(biped, Rotation.from_euler("x", 90, degrees=True))
    clip.values[0] = 0
    assert (clip.up, clip[:1].up, clip[:1].resample(7).up) == ("z", "z", "z")
    assert clip.replace(values=clip.values[:1]).up == "y"


@pytest.mark.parametrize("height", [np.linspace(93, 900, 60), 93 + 80 * np.abs(np.sin(np.arange(60) / 6))])
def test_climbing_and_jumping_on_the_spot(height, biped):
    biped.values[:, 1], biped.values[:, 2] = height, 0
    assert disguised(biped, Rotation.from_euler("x", 90, degrees=True)).up == "z"


@pytest.mark.parametrize("prop", [False, True])
@pytest.mark.parametrize("root_travel", [0, 1])
def test_hips_below_the_root(root_travel, prop, biped):
    named = under_a_root(biped, root_travel, prop)
    clip = disguised(named)
    assert (anatomy.travelling_joint(clip), clip.up, clip.metres_per_unit) == (1, "y", 0.01)
    assert [foot[0] for foot in foot_names(clip, named.names)] == ["LeftFoot", "RightFoot"]
    assert anatomy.sides(clip).tolist() == named_sides(named.names)


def test_bones_that_jitter_in_length_do_not_travel(biped):
    rig = dataclasses.replace(biped.skeleton, channels=[biped.skeleton.channels[0]] * len(biped.names))
    moves = biped.translations() + np.random.default_rng(0).normal(0, 0.4, (60, len(biped.names), 3))
    clip = disguised(Motion.from_poses(rig, biped.rotations(), moves, 30))
    assert anatomy.travelling_joint(clip) == 0
    assert [foot[0] for foot in foot_names(clip, biped.names)] == ["LeftFoot", "RightFoot"]


def test_limbs_that_do_not_mirror_each_other_go_by_their_names(biped):
    poles = [(biped.names.index(name), (0, 0, 150)) for name in ("LeftHand", "RightShin")]
    clip = biped.replace(skeleton=dataclasses.replace(biped.skeleton, end_sites=[*biped.skeleton.end_sites, *poles]))
    assert foot_names(clip, clip.names) == [["LeftFoot", "LeftToe"], ["RightFoot", "RightToe"]]
    assert (anatomy.sides(clip).tolist(), clip.up) == (named_sides(clip.names), "y")


def test_a_quadruped_has_four_feet(quadruped):
    for turn in QUARTER_TURNS:
        clip = disguised(quadruped, turn)
        np.testing.assert_allclose(up_vector(clip.up), turn.apply([0, 1, 0]), atol=1e-9)
        assert foot_names(clip, quadruped.names) == [["LeftB3"], ["RightB3"], ["LeftF3"], ["RightF3"]]
        assert anatomy.sides(clip).tolist() == named_sides(quadruped.names)
        assert clip.metres_per_unit == 0.01


@pytest.mark.parametrize(("joints", "length", "frames"), [(1, 0, 5), (6, 0, 5), (6, 10, 5), (6, 10, 0)])
def test_chains_and_points_have_no_feet_or_sides(joints, length, frames):
    channels = [("Xposition",)] + [("Zrotation",)] * (joints - 1)
    rig = Skeleton(list("abcdef")[:joints], range(-1, joints - 1), [[length, 0, 0]] * joints, channels)
    clip = Motion(rig, np.arange(frames * joints).reshape(frames, joints), 30)
    assert (anatomy.feet(clip), anatomy.travelling_joint(clip)) == ((), 0)
    assert anatomy.sides(clip).tolist() == [0] * joints
    assert 0 < clip.metres_per_unit < np.inf


@pytest.mark.parametrize("name", REAL_RIGS)
def test_real_rigs_with_and_without_names(name, real_formats):
    clip = read(real_formats / f"bvh/{name}.bvh")
    up, metres, left_ankle = REAL_RIGS[name]
    assert (clip.up, clip.metres_per_unit, anatomy.travelling_joint(clip)) == (up, metres, 0)
    assert len(anatomy.feet(clip)) == 2
    assert clip.names[anatomy.feet(clip)[0][0]] == left_ankle
    assert anatomy.sides(clip)[clip.names.index(left_ankle)] == -1
    for turn in QUARTER_TURNS[::2]:
        copy = disguised(clip, turn, scale=metres * 100)
        np.testing.assert_allclose(up_vector(copy.up), turn.apply(up_vector(up)), atol=1e-9)
        assert (anatomy.feet(copy)[:2], copy.metres_per_unit) == (anatomy.feet(clip), 0.01)
        np.testing.assert_array_equal(anatomy.sides(copy), anatomy.sides(clip))


def test_a_real_spine_without_limbs(real_formats):
    clip = read(real_formats / "bvh/secondlife_avastar_one_6ch.bvh")
    assert (clip.up, clip.metres_per_unit, anatomy.feet(clip)) == ("y", 0.0254, ())
    for turn in QUARTER_TURNS:
        np.testing.assert_allclose(up_vector(disguised(clip, turn).up), turn.apply([0, 1, 0]), atol=1e-9)
