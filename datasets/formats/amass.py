"""AMASS-style .npz: a rotation vector for each joint of an SMPL body, put on a skeleton that the user supplies."""

import re
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from tsbm.datasets import rotations as quat
from tsbm.datasets.motion import Motion
from tsbm.datasets.notices import listed, notice
from tsbm.datasets.rotations import Floats
from tsbm.datasets.skeleton import POSITION_CHANNELS, Skeleton
from tsbm.datasets.stance import infer_up
from tsbm.errors import TsbmError

_RATES = ("mocap_framerate", "mocap_frame_rate")
_KEYS = ("poses", "root_orient", "pose_body", "trans", *_RATES)
_BODY = (  # noqa: SIM905
    "pelvis lefthip righthip spine1 leftknee rightknee spine2 leftankle rightankle spine3 leftfoot rightfoot neck "
    "leftcollar rightcollar head leftshoulder rightshoulder leftelbow rightelbow leftwrist rightwrist"
).split()
_FINGERS = [
    f"{side}{finger}{bone}"
    for side in ("left", "right")
    for finger in ("index", "middle", "pinky", "ring", "thumb")
    for bone in "123"
]
# SMPL, SMPL+H and SMPL-X, by their number of joints.
_JOINTS = {
    22: _BODY,
    24: [*_BODY, "lefthand", "righthand"],
    52: _BODY + _FINGERS,
    55: [*_BODY, "jaw", "lefteye", "righteye", *_FINGERS],
}
# Legs, spine, neck and arms, as places in `_BODY`.
_LEGS, _SPINE, _NECK, _ARMS = ((1, 4, 7, 10), (2, 5, 8, 11)), (3, 6, 9), (12, 15), ((13, 16, 18, 20), (14, 17, 19, 21))


def is_amass(keys: set[str]) -> bool:
    """Whether an archive with these arrays is of an SMPL body, moving or not."""
    return bool(keys & {*_RATES, "pose_body"}) or {"poses", "trans"} <= keys or {"betas", "gender"} <= keys


def parse(path: Path, rig: Skeleton | None, fps: float | None, scale: float | None) -> Motion:
    """`scale` is the metres in a unit of the rig, if known."""
    arrays = _arrays(path)
    turns, moves = _poses(arrays, path)
    rate = fps or next((float(np.ravel(arrays[key])[0]) for key in _RATES if np.size(arrays.get(key, ()))), 0.0)
    if not 0 < rate < np.inf:
        raise TsbmError(f"{path}: the file gives no mocap_framerate; set it with fps (--fps).")
    if rig is None:
        raise TsbmError(f"{path}: AMASS poses have no bone lengths; give an SMPL rig's BVH as skeleton (--skeleton).")
    joints = _match(rig, turns.shape[1], path)
    turning = ("Zrotation", "Yrotation", "Xrotation")
    rig = replace(rig, channels=tuple(POSITION_CHANNELS * (j == joints[0]) + turning for j in range(len(rig.names))))
    rotations = quat.identity(len(turns), len(rig.names))
    rotations[:, list(joints.values())] = quat.from_rotvec(turns[:, list(joints)])
    translations = np.repeat(rig.offsets[None], len(turns), axis=0)
    scale = scale or Motion.from_poses(rig, quat.identity(1, len(rig.names)), translations[:1], 1).metres_per_unit
    translations[:, joints[0]] += moves / scale
    clip = Motion.from_poses(rig, rotations, translations, rate, metres_per_unit=scale, source=str(path))
    return clip.replace(up=infer_up(clip.body, expected="z"))


def _arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Each array lies on the bytes that are there, so that a false shape reserves no memory."""
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            for key in (key for key in _KEYS if f"{key}.npy" in archive.namelist()):
                with archive.open(f"{key}.npy") as file:
                    header = npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
                    shape, fortran, dtype = header(file)
                    flat = np.frombuffer(file.read(), dtype).astype(np.float64)
                    arrays[key] = flat.reshape(shape, order="F" if fortran else "C")
    except (EOFError, RuntimeError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise TsbmError(f"{path}: its poses are damaged or are not numbers; copy or save it again.") from error
    return arrays


def _poses(arrays: Mapping[str, Any], path: Path) -> tuple[Floats, Floats]:
    """Rotation vectors `(frames, joints, 3)`, and the pelvis's travel in metres `(frames, 3)`."""
    parts = [arrays[key] for key in (["poses"] if "poses" in arrays else ["root_orient", "pose_body"]) if key in arrays]
    if not parts or not all(map(np.size, parts)) or ("poses" not in arrays and len(parts) < 2):
        raise TsbmError(f"{path}: this AMASS file holds a body's shape but no motion; give one of its takes.")
    try:
        turns = np.hstack([np.reshape(part, (len(part), -1, 3)) for part in parts if part.ndim > 1])
        moves = arrays.get("trans", 0 * turns[:, 0]).reshape(len(turns), 3)
    except ValueError:
        raise TsbmError(f"{path}: poses must be (frames, 3 * joints) and trans (frames, 3); save it so.") from None
    for frame in np.flatnonzero(~np.isfinite(turns).all(axis=(1, 2)) | ~np.isfinite(moves).all(axis=1))[:1]:
        raise TsbmError(f"{path}: frame {frame} holds NaN or infinity; cut it from the file.")
    return turns, moves


def _match(rig: Skeleton, count: int, path: Path) -> dict[int, int]:
    """The rig's joint for each of the file's that has one: by SMPL's names, else by its build."""
    if count not in _JOINTS:
        if count != len(rig.names):
            raise TsbmError(f"{path}: it poses {count} joints, the skeleton has {len(rig.names)}; give one that fits.")
        return {joint: joint for joint in range(count)}
    named = {_plain(name): joint for joint, name in enumerate(rig.names)}
    by_name = {at: named[name] for at, name in enumerate(_JOINTS[count]) if name in named}
    if by_name.keys() >= set(range(len(_BODY))):
        return by_name
    by_build = _by_build(rig)
    if by_build is None:
        lacking = listed((name for name in _BODY if name not in named), 4)
        raise TsbmError(f"{path}: the skeleton is not built like SMPL and lacks {lacking}; give an SMPL rig.")
    notice(path, "the skeleton's joints were matched to SMPL's by their build; it must rest in SMPL's T-pose.")
    return by_build


def _plain(name: str) -> str:
    """SMPL's name for a joint called "m_avg_L_Hip", "left_hip" or "rig:left_eye_smplhf"."""
    short = re.sub(r"^(.*:)?([fm]_avg_)?|_smplhf$", "", name.lower())
    return re.sub(r"[\W_]", "", re.sub(r"^r[\W_]", "right", re.sub(r"^l[\W_]", "left", short)))


def _by_build(rig: Skeleton) -> dict[int, int] | None:
    """SMPL forks in three at the pelvis and at the chest, and its left is +X."""
    found: dict[int, int] = {}

    def follow(places: tuple[int, ...], joint: int) -> int:
        for place in places[:-1]:
            found[place] = joint
            (joint,) = rig.children[joint]
        found[places[-1]] = joint
        return joint

    def fork(joint: int) -> list[int]:
        return sorted(rig.children[joint], key=lambda child: -rig.offsets[child, 0])

    try:
        found[0] = next(joint for joint, children in enumerate(rig.children) if len(children) > 1)
        left_hip, spine, right_hip = fork(found[0])
        left_collar, neck, right_collar = fork(follow(_SPINE, spine))
        starts = (left_hip, right_hip, neck, left_collar, right_collar)
        for places, start in zip((*_LEGS, _NECK, *_ARMS), starts, strict=True):
            follow(places, start)
    except (StopIteration, ValueError):
        return None
    return found
