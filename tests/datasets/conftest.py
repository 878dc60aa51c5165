import numpy as np
import pytest

from tsbm import TsbmError
from tsbm.datasets import Motion, Skeleton

TURNS = ("Zrotation", "Xrotation", "Yrotation")
FREE = ("Xposition", "Yposition", "Zposition", *TURNS)

BVH = """\
HIERARCHY
ROOT Hips
{
\tOFFSET 5 5 5
\tCHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
\tJOINT Arm
\t{
\t\tOFFSET 0 2 0
\t\tCHANNELS 3 Xrotation Yrotation Zrotation
\t\tEnd Site
\t\t{
\t\t\tOFFSET 1.5 0 0
\t\t}
\t}
}
MOTION
Frames: 4
Frame Time: 0.0083333
1.0 2.0 3.0 0.0 0.0 0.0 0.0 0.0 0.0
1.0 2.0 3.0 90.0 0.0 0.0 0.0 0.0 0.0
0.5 0.0 0.0 0.0 0.0 0.0 90.0 90.0 0.0
0.0 0.0 0.0 0.0 -90.0 0.0 0.0 0.0 90.0
"""

ASF = """\
# A leg
:version 1.10
:units
  length 0.45
  angle deg
:root
  order TX TY TZ RX RY RZ
  axis XYZ
  position 0 0 0
  orientation 0 0 0
:bonedata
  begin
    name hip
    direction 1 0 0
    length 1
    axis 0 0 0 XYZ
  end
  begin
    name thigh
    direction 0 -1 0
    length 4
    axis 0 90 0 XYZ
    dof rx rz
    limits (-90.0 90.0)
           (-90.0 90.0)
  end
:hierarchy
  begin
    root hip
    hip thigh
  end
"""

AMC = """\
#!OML:ASF leg.ASF
:FULLY-SPECIFIED
:DEGREES
1
root 0 9 0 0 0 0
thigh 0 0
2
root 1.5 9 0 0 0 0
thigh 90 0
3
root 0 9 0 90 0 90
thigh 0 0
"""


@pytest.fixture
def bvh_text():
    return BVH


@pytest.fixture
def asf_text():
    return ASF


@pytest.fixture
def amc_text():
    return AMC


@pytest.fixture
def put(tmp_path):
    """Write text or bytes to a file under tmp_path, and return its path."""

    def put(name, content=BVH):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return put


@pytest.fixture
def refusal():
    """The one line that a call is refused with."""

    def refusal(function, *args, **kwargs):
        with pytest.raises(TsbmError) as caught:
            function(*args, **kwargs)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal


def build(bones, swings, frames=60):
    """A clip from (name, parent, offset) bones, where None names an End Site, and angles for each frame."""
    joints = [bone for bone in bones if bone[0]]
    names = [name for name, _, _ in joints]
    skeleton = Skeleton(
        names,
        [names.index(parent) if parent else -1 for _, parent, _ in joints],
        [offset for _, _, offset in joints],
        [FREE, *[TURNS] * (len(names) - 1)],
        [(names.index(parent), offset) for name, parent, offset in bones if not name],
    )
    values = np.zeros((frames, len(skeleton.channel_names)))
    for channel, column in swings.items():
        values[:, skeleton.channel_names.index(channel)] = column
    return Motion(skeleton, values, 30)


def limb(side, hub, names, offsets):
    x = 1 if side == "Left" else -1
    names = [*(side + name for name in names), None]
    return [(n, p, (x * o[0], *o[1:])) for n, p, o in zip(names, [hub, *names], offsets, strict=False)]


@pytest.fixture
def biped():
    """A person of 1.75 m who walks along z, in centimetres with y up."""
    bones = [("Hips", None, (0, 0, 0))]
    for side in ("Right", "Left"):
        leg = [(9, -5, 0), (0, -42, 0), (0, -41, 0), (0, -6, 13), (0, 0, 6)]
        bones += limb(side, "Hips", ["Thigh", "Shin", "Foot", "Toe"], leg)
    bones += [("Spine", "Hips", (0, 12, 0)), ("Chest", "Spine", (0, 28, 0))]
    bones += [("Neck", "Chest", (0, 14, 0)), ("Head", "Neck", (0, 10, 0)), (None, "Head", (0, 17, 0))]
    for side in ("Left", "Right"):
        arm = [(4, 8, 0), (14, 0, 0), (0, -29, 0), (0, -26, 0), (0, -17, 0)]
        bones += limb(side, "Chest", ["Collar", "Arm", "Elbow", "Hand"], arm)
    time = np.arange(60) / 30
    swings = {"Hips.Yposition": 93, "Hips.Zposition": 120 * time}
    for side, phase in (("Left", 0), ("Right", np.pi)):
        swing = np.sin(2 * np.pi * time + phase)
        swings |= {f"{side}Thigh.Xrotation": 20 * swing - 8, f"{side}Shin.Xrotation": 18 + 18 * swing}
        swings |= {f"{side}Arm.Xrotation": -20 * swing, f"{side}Elbow.Xrotation": -20}
    return build(bones, swings)


@pytest.fixture
def quadruped():
    """A dog that trots along z, in centimetres with y up."""
    leg = [(7, -5, 0), (0, -22, 3), (0, -22, -3), (0, -3, 6)]
    bones = [("Pelvis", None, (0, 0, 0))]
    bones += [bone for side in ("Left", "Right") for bone in limb(side, "Pelvis", ["B1", "B2", "B3"], leg)]
    bones += [("Tail", "Pelvis", (0, 0, -10)), (None, "Tail", (0, 5, -25)), ("Back", "Pelvis", (0, 0, 55))]
    bones += [bone for side in ("Left", "Right") for bone in limb(side, "Back", ["F1", "F2", "F3"], leg)]
    bones += [("Skull", "Back", (0, 15, 15)), (None, "Skull", (0, 0, 18))]
    time = np.arange(60) / 30
    swing = 15 * np.sin(4 * np.pi * time)
    swings = {"Pelvis.Yposition": 52, "Pelvis.Zposition": 150 * time}
    swings |= {"LeftB1.Xrotation": swing, "RightF1.Xrotation": swing}
    return build(bones, swings | {"RightB1.Xrotation": -swing, "LeftF1.Xrotation": -swing})
