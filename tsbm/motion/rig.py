"""One rig, many bodies: carrying clips to and from a common joint order, size and up axis."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsbm.datasets import Motion, Skeleton, anatomy
from tsbm.datasets import rotations as quat
from tsbm.errors import TsbmError
from tsbm.motion.curves import Array
from tsbm.motion.joint_axes import frames_by_posture, mean_rotations
from tsbm.motion.spatial import Tree

Feet = str | Iterable[str] | None

# Rotation vectors, in quarter turns, that bring each axis upright.
_UPRIGHT = {
    "y": (0, 0, 0),
    "-y": (2, 0, 0),
    "z": (-1, 0, 0),
    "-z": (1, 0, 0),
    "x": (0, 0, 1),
    "-x": (0, 0, -1),
}
# People's bones differ in direction by less than this; beyond it, the rest poses differ (T against A).
_OTHER_REST_POSE = np.radians(25)
# No rest pose turns a bone this far; the joints have other axes, as when every bone lies along X.
_OTHER_AXES = np.radians(120)
_SHORTEST_TELLING_BONE = 0.05
_SAME_BUILD = 0.02


def name_of(clip: Motion, fallback: str) -> str:
    """What to call a clip in a message."""
    return clip.source or fallback


def listed(names: list[str], limit: int = 4) -> str:
    """The first few names, and a count of the rest."""
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def thinned(clip: Motion, n_frames: int) -> Motion:
    """About `n_frames` frames or fewer, spread over the clip."""
    return clip[:: max(1, len(clip) // n_frames)]


def shortest_arc(start: Array, end: Array) -> Array:
    """The smallest rotation that points the vector `start` along `end`."""
    start, end = start / np.linalg.norm(start), end / np.linalg.norm(end)
    turn = np.append(np.cross(start, end), 1 + start @ end)
    if turn[3] < 1e-12:
        turn = np.append(np.cross(start, np.eye(3)[np.abs(start).argmin()]), 0.0)
    return np.asarray(turn / np.linalg.norm(turn))


@cache
def _axis_swaps() -> Array:
    """Every rotation that takes axes to axes, no rotation first."""
    return quat.from_euler(list(itertools.product((0, 90, 180, 270), repeat=3)), "XYZ", degrees=True)


def _bones(clip: Motion) -> Array:
    # Offsets mean nothing where position channels override them.
    return np.asarray(np.median(thinned(clip, 100).translations(), axis=0))


def _mean_pose(clip: Motion) -> Array:
    return mean_rotations(thinned(clip, 100).rotations())


def _named_feet(clip: Motion, names: str | Iterable[str]) -> tuple[tuple[int, ...], ...]:
    """Each named joint with those that hang from it."""
    where, ankles = name_of(clip, "The first clip"), []
    if not isinstance(names, Iterable):
        raise TsbmError(f"feet must be a list of joints' names, not {names!r}.")
    for name in [names] if isinstance(names, str) else names:
        if name not in clip.names:
            raise TsbmError(f"{where} has no joint {name!r} to use as a foot; choose from {', '.join(clip.names)}.")
        ankles.append(clip.names.index(name))
        if anatomy.leg(clip, ankles[-1]) is None:
            raise TsbmError(f"{where}: {name} has no hip and knee above it; name the joint at the end of each leg.")
    for one, other in itertools.combinations(ankles, 2):
        if clip.body.limb_through(one)[0] == clip.body.limb_through(other)[0]:
            raise TsbmError(f"{clip.names[one]} and {clip.names[other]} are on one leg; name one joint for each foot.")
    return tuple(tuple(clip.body.joints(clip.body.branch(ankle))) for ankle in ankles)


@dataclass(frozen=True, eq=False)
class Rig:
    """The skeleton that a model was trained on, with its `(joints, 3)` bones in metres and its mean pose."""

    skeleton: Skeleton
    bones: Array
    pose: Array
    hips: int
    feet: tuple[tuple[int, ...], ...]
    source: str

    @classmethod
    def of(cls, clip: Motion, feet: Feet = None) -> "Rig":
        """The rig of a clip, with its travelling joint worked out, and its feet unless they are named."""
        bones, source = _bones(clip) * clip.metres_per_unit, PurePath(name_of(clip, "the first clip")).name
        found = anatomy.feet(clip) if feet is None else _named_feet(clip, feet)
        return cls(clip.skeleton, bones, _mean_pose(clip), anatomy.travelling_joint(clip), found, source)

    def to_dict(self) -> dict[str, Any]:
        """The rig as plain values, for saving."""
        fields = {"bones": self.bones, "pose": self.pose, "hips": int(self.hips), "source": self.source}
        feet = [[int(joint) for joint in foot] for foot in self.feet]
        return fields | {"skeleton": self.skeleton.to_dict(), "feet": feet}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Rig":
        """The rig that `to_dict` described."""
        skeleton = Skeleton.from_dict(saved["skeleton"])
        bones = np.reshape(saved["bones"], skeleton.offsets.shape)
        feet = tuple(tuple(map(int, foot)) for foot in saved["feet"])
        pose = np.reshape(saved["pose"], (len(bones), 4))
        return cls(skeleton, bones, pose, int(saved["hips"]), feet, saved["source"])

    def tree(self, turner: int) -> Tree:
        """The hierarchy for compiled code, given the joint that turns the figure."""
        return Tree(np.array(self.skeleton.parents, np.intp), int(self.hips), int(turner))

    def line_to(self, joint: int) -> list[int]:
        """The joints from the root down to `joint`."""
        return [*self.line_to(self.skeleton.parents[joint]), joint] if joint >= 0 else []

    @cached_property
    def limbs(self) -> list[int]:
        """The joints that hang from the hips."""
        others = (joint for joint in range(len(self.bones)) if joint != self.hips)
        return [joint for joint in others if self.hips in self.line_to(joint)]

    @cached_property
    def figure(self) -> list[int]:
        """The hips and all that hangs from them: a fixed root is no part of the figure."""
        return [self.hips, *self.limbs]

    def size(self, bones: Array) -> float:
        """The length of the legs, which sets the stride; without legs, of all the bones."""
        legs = [joint for foot in self.feet for joint in self.line_to(foot[0]) if joint in self.limbs]
        return float(np.linalg.norm(bones[legs or self.limbs], axis=1).sum())

    def match(self, clip: Motion, fallback: str = "The clip") -> "Body":
        """How `clip` maps to this rig. Joints match by name and parent, in any order."""
        order = self._order(clip.skeleton, name_of(clip, fallback))
        bones = _bones(clip)[order]
        size = self.size(bones)
        scale = self.size(self.bones) / size if size else clip.metres_per_unit
        frames = self._frames_by_rest_pose(bones * scale)
        if frames is None:
            theirs = (bones * scale, _mean_pose(clip)[order])
            frames = frames_by_posture(self.skeleton.parents, (self.bones, self.pose), theirs)
        return Body(self, clip.skeleton, clip.up, clip.metres_per_unit, order, scale, frames, bones)

    def own_body(self, up: str, metres_per_unit: float) -> "Body":
        """The body of the clip that the rig was taken from."""
        order, frames = np.arange(len(self.bones)), quat.identity(len(self.bones))
        bones = self.bones / metres_per_unit
        return Body(self, self.skeleton, up, metres_per_unit, order, metres_per_unit, frames, bones)

    def _order(self, other: Skeleton, name: str) -> NDArray[np.intp]:
        ours, theirs = _parent_names(self.skeleton), _parent_names(other)
        faults = []
        if missing := [joint for joint in ours if joint not in theirs]:
            faults.append(f"it lacks the joints {listed(missing, 3)}")
        if extra := [joint for joint in theirs if joint not in ours]:
            faults.append(f"it adds the joints {listed(extra, 3)}")
        if not faults and (moved := [joint for joint in ours if ours[joint] != theirs[joint]]):
            faults.append(f"{moved[0]} hangs from {theirs[moved[0]]}, not from {ours[moved[0]]}")
        if faults:
            raise TsbmError(
                f"{name} has another rig than {self.source} ({'; '.join(faults)}); "
                "use clips with the same joint names and hierarchy, or train a model for each rig."
            )
        return np.array([other.names.index(joint) for joint in ours])

    def _frames_by_rest_pose(self, bones: Array) -> Array | None:
        """For each joint, the rotation from the clip's axes to the rig's, if the rest poses can tell it."""
        swaps = _axis_swaps()
        agreement = (quat.rotate(swaps[:, None], bones[self.limbs]) * self.bones[self.limbs]).sum(axis=(1, 2))
        frames = np.tile(swaps[agreement.round(9).argmax()], (len(bones), 1))
        lengths = np.linalg.norm([bones, self.bones], axis=2)
        along = (quat.rotate(frames, bones) * self.bones).sum(axis=1)
        opposed = (along < np.cos(_OTHER_AXES) * lengths.prod(axis=0)) & (lengths.min(axis=0) > _SHORTEST_TELLING_BONE)
        # One alone may be a prop that has been put elsewhere.
        if opposed[self.limbs].sum() > 1:
            return None
        for joint in self.limbs:
            frames[joint] = frames[self.skeleton.parents[joint]]
            children = self.skeleton.children[joint]
            if len(children) == 1 and lengths[:, children[0]].min() > _SHORTEST_TELLING_BONE:
                theirs, ours = quat.rotate(frames[joint], bones[children[0]]), self.bones[children[0]]
                if theirs @ ours < np.cos(_OTHER_REST_POSE) * lengths[:, children[0]].prod():
                    frames[joint] = quat.multiply(shortest_arc(theirs, ours), frames[joint])
        return frames


def _parent_names(skeleton: Skeleton) -> dict[str, str]:
    names = (*skeleton.names, "nothing")
    return {name: names[parent] for name, parent in zip(skeleton.names, skeleton.parents, strict=True)}


@dataclass(frozen=True, eq=False)
class Body:
    """One performer or export of a rig. Poses on the rig are Y-up, in metres, at the rig's size."""

    rig: Rig
    skeleton: Skeleton
    up: str
    metres_per_unit: float
    order: NDArray[np.intp]
    scale: float
    frames: Array
    own_bones: Array

    @cached_property
    def _upright(self) -> Array:
        return quat.from_rotvec(np.array(_UPRIGHT[self.up]) * np.pi / 2)

    @cached_property
    def parent_frames(self) -> Array:
        """For each joint, the rotation from its parent's own axes to the rig's, `(joints, 4)`."""
        return np.vstack([self.frames, self._upright])[list(self.rig.skeleton.parents)]

    @cached_property
    def bones(self) -> Array:
        """This body's bones on the rig, `(joints, 3)`."""
        return quat.rotate(self.parent_frames, self.own_bones * self.scale)

    @cached_property
    def tips(self) -> Array:
        """Each joint's End Site on the rig, `(joints, 3)`; zero where it has none."""
        tips = np.zeros_like(self.own_bones)
        for joint, tip in self.skeleton.end_sites:
            tips[joint] = tip
        return quat.rotate(self.frames, tips[self.order] * self.scale)

    @property
    def has_other_build(self) -> bool:
        """Whether its size or proportions differ from the rig's, beyond a change of unit."""
        ours, theirs = (np.linalg.norm(bones[self.rig.limbs], axis=1) for bones in (self.rig.bones, self.bones))
        resized = abs(self.scale / self.metres_per_unit - 1) > _SAME_BUILD
        return bool(resized or np.abs(ours - theirs).sum() > _SAME_BUILD * ours.sum())

    def poses(self, clip: Motion) -> tuple[Array, Array]:
        """The clip's local rotations and translations on the rig."""
        turns = quat.multiply(self.parent_frames, clip.rotations()[:, self.order])
        moves = quat.rotate(self.parent_frames, clip.translations()[:, self.order] * self.scale)
        return quat.multiply(turns, quat.conjugate(self.frames)), moves

    def motion(self, turns: Array, moves: Array, fps: float) -> Motion:
        """The inverse of `poses`: a clip on this body's own skeleton, units and up axis."""
        back, unsorted = quat.conjugate(self.parent_frames), np.argsort(self.order)
        turns = quat.multiply(back, quat.multiply(turns, self.frames))[:, unsorted]
        moves = quat.rotate(back, moves / self.scale)[:, unsorted]
        return Motion.from_poses(self.skeleton, turns, moves, fps, up=self.up, metres_per_unit=self.metres_per_unit)

    def positions(self, clip: Motion) -> Array:
        """World positions of the rig's joints, `(frames, joints, 3)`."""
        return self._placed(clip.positions()[:, self.order])

    def lowest_points(self, clip: Motion) -> Array:
        """Where the figure is nearest the floor, `(frames, 3)`."""
        points = self._placed(clip.positions(end_sites=True))
        owners = [*range(len(self.order)), *(joint for joint, _ in self.skeleton.end_sites)]
        points = points[:, np.isin(owners, self.order[self.rig.limbs or self.rig.figure])]
        return np.asarray(points[np.arange(len(points)), points[..., 1].argmin(axis=1)])

    def _placed(self, points: Array) -> Array:
        matrix = quat.rotate(self._upright, np.eye(3) * self.scale)
        return (points.reshape(-1, 3) @ matrix).reshape(points.shape)
