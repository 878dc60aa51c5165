import zipfile

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tsbm import datasets
from tsbm.datasets import Motion, Skeleton
from tsbm.errors import TsbmError

NAMES = (
    "Pelvis L_Hip R_Hip Spine1 L_Knee R_Knee Spine2 L_Ankle R_Ankle Spine3 L_Foot R_Foot Neck L_Collar R_Collar Head"
)
NAMES = [*NAMES.split(), "L_Shoulder", "R_Shoulder", "L_Elbow", "R_Elbow", "L_Wrist", "R_Wrist"]
PARENTS = [-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19]
X = [0, 7, -7, 0, 3, -3, 0, 0, 0, 0, 2, -2, 0, 8, -8, 0, 10, -10, 26, -26, 25, -25]
Y = [-22, -9, -9, 11, -38, -38, 13, -40, -40, 5, -6, -6, 21, 12, 12, 7, 3, 3, 0, 0, 0, 0]
OFFSETS = np.column_stack([X, Y, np.isin(range(22), (10, 11)) * 12.0])  # centimetres


def depth_first(joint=0):
    return [joint, *(one for child in range(21, 0, -1) if PARENTS[child] == joint for one in depth_first(child))]


def rig(names):
    order = depth_first()
    parents = [order.index(PARENTS[joint]) if joint else -1 for joint in order]
    return Skeleton([names[joint] for joint in order], parents, OFFSETS[order], [("Xrotation",)] * 22)


@pytest.mark.parametrize(
    ("names", "n_joints", "rate"),
    [
        ([f"m_avg_{name}" for name in NAMES], 52, "mocap_framerate"),
        ([f"j{n}" for n in range(22)], 55, "mocap_frame_rate"),
    ],
)
def test_poses_move_the_rig_as_smpl_does(tmp_path, names, n_joints, rate):
    random = np.random.default_rng(0)
    poses, trans = random.normal(0, 0.1, (4, n_joints, 3)), random.normal((0, 0, 1.1), 0.01, (4, 3))
    poses[:, 0, 0] += np.pi / 2
    np.savez(tmp_path / "a.npz", poses=poses.reshape(4, -1), trans=trans, gender="male", **{rate: 60.0})
    datasets.write(Motion(rig(names), np.zeros((1, 22)), 30), tmp_path / "rig.bvh")
    clip = datasets.read(tmp_path / "a.npz", skeleton=tmp_path / "rig.bvh")
    turns, places = [Rotation.from_rotvec(poses[:, 0])], [OFFSETS[0] + 100 * trans]
    for joint, parent in list(enumerate(PARENTS))[1:]:
        turns.append(turns[parent] * Rotation.from_rotvec(poses[:, joint]))
        places.append(places[parent] + turns[parent].apply(OFFSETS[joint]))
    assert (clip.fps, clip.up, clip.metres_per_unit) == (60, "z", 0.01)
    np.testing.assert_allclose(clip.positions(), np.stack(places, axis=1)[:, depth_first()], atol=1e-6)


def test_refusals(tmp_path):
    np.savez(tmp_path / "shape.npz", betas=np.zeros(16), gender="female")
    np.savez(tmp_path / "take.npz", poses=np.zeros((2, 72)), trans=np.zeros((2, 3)), mocap_framerate=120)
    with zipfile.ZipFile(tmp_path / "take.npz") as sound, zipfile.ZipFile(tmp_path / "false.zip", "w") as false:
        for name in sound.namelist():
            false.writestr(name, sound.read(name).replace(b"(2, 72), }" + b" " * 9, b"(2000000000, 72), }"))
    stick = Skeleton(["a"], [-1], [[0, 0, 0]], [()])
    for name, skeleton, message in [
        ("shape.npz", rig(NAMES), "no motion"),
        ("take.npz", None, "no bone lengths"),
        ("take.npz", stick, "not built like SMPL"),
        ("false.zip", rig(NAMES), "damaged"),
    ]:
        with pytest.raises(TsbmError, match=message):
            datasets.read(tmp_path / name, skeleton=skeleton)
    assert [clip.label for clip in datasets.read_all(tmp_path / "*.npz", skeleton=rig(NAMES))] == ["take"]
