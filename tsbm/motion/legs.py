"""What planting needs to know of a rig's legs: how they bend, and where their soles are."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsbm.datasets import Motion, anatomy
from tsbm.datasets import rotations as quat
from tsbm.datasets.body import unit
from tsbm.errors import TsbmError
from tsbm.motion.curves import Array
from tsbm.motion.joint_axes import mean_rotations
from tsbm.motion.rig import Body, Rig
from tsbm.motion.spatial import UP, Tree

HIP, KNEE, ANKLE, TOE = range(4)
# Rows of `Limbs.vectors`, each in its own joint's frame. The sole's three points come first.
HEEL, BALL, TIP, SHIN_END, SOLE_UP, KNEE_AXIS, TOE_AXIS = range(7)

_HEEL_BEHIND = 0.2  # of the foot's length ahead of the ankle
_NEAR_THE_FLOOR = 0.1  # of the figure's size
_STIFF = 1e-4  # radians


class Limbs(NamedTuple):
    """One body's legs, for compiled code: `(legs, 4)` joints and `(legs, 7, 3)` vectors.

    `grazers` are other joints that come near the floor, and `tips` their End Sites. `size` is 1 for a person.
    """

    tree: Tree
    joints: NDArray[np.intp]
    vectors: Array
    grazers: NDArray[np.intp]
    tips: Array
    size: float


@dataclass(frozen=True)
class Legs:
    """Each leg's hip, knee, ankle, toe and last joint, and what the clips show of them.

    `axes` holds the axis about which each joint of the rig turns most, and `stance` its local rotation while
    its foot is flat. `ups` is the vertical in each ankle's frame at such times.
    """

    joints: NDArray[np.intp]
    axes: Array
    stance: Array
    ups: Array
    grazers: NDArray[np.intp]

    @classmethod
    def fit(cls, first: Motion, clips: Sequence[tuple[Body, Motion]]) -> "Legs":
        """Learn from clips with their bodies. `first` is the clip that their rig was taken from."""
        rig = clips[0][0].rig
        step = 1 + sum(len(clip) for _, clip in clips) // 20_000
        poses = [body.poses(clip[::step]) for body, clip in clips]
        worlds = [rig.skeleton.forward(*pose) for pose in poses]
        turns, facings = np.concatenate([pose[0] for pose in poses]), np.concatenate([world[0] for world in worlds])
        stance = mean_rotations(turns)
        rotvecs = quat.to_rotvec(quat.multiply(quat.conjugate(stance), turns))
        axes, spreads = _main_axes(rotvecs), rotvecs.var(axis=0).sum(axis=1)
        # Hips without position channels cannot rise, fall or follow the feet.
        can_move = np.count_nonzero(rig.skeleton.position_layout[0] == rig.hips) == 3
        found = [leg for foot in rig.feet if can_move and (leg := anatomy.leg(first, foot[0]))]
        joints, ups = [], []
        for hip, knee, ankle in found:
            # A bone from the pelvis to the thigh can look like the hip, but it hardly turns.
            hip = max((joint for joint in rig.line_to(knee)[:-1] if joint >= hip), key=lambda joint: spreads[joint])
            flat = np.concatenate([_is_flat(facing[:, ankle], places[:, ankle, 1]) for facing, places in worlds])
            foot = first.body.joints(first.body.path_from(ankle))
            stance[foot[1:]] = mean_rotations(turns[flat][:, foot[1:]])
            ups.append(unit(quat.rotate(quat.conjugate(facings[flat, ankle]), UP).mean(axis=0)))
            reach = first.body.reach[ankle] - first.body.lengths[ankle]
            toe = min(foot, key=lambda joint: abs(first.body.reach[joint] - first.body.lengths[joint] - reach / 3))
            joints.append((hip, knee, ankle, toe, foot[-1]))
        grazers = _grazers(rig, clips[0][0].tips, worlds) if found else []
        joints_found = np.array(joints, np.intp).reshape(-1, 5)
        return cls(joints_found, axes, stance, np.reshape(ups, (-1, 3)), np.array(grazers, np.intp))

    def to_dict(self) -> dict[str, Any]:
        """The legs as arrays, for saving."""
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any], rig: Rig) -> "Legs":
        """The legs that `to_dict` described. Compiled code trusts their joints, so they are checked here."""
        legs = cls(**saved)
        in_order = all(list(leg) == sorted(leg) and set(leg) <= set(rig.line_to(leg[-1])) for leg in legs.joints)
        if not (in_order and set(legs.grazers) <= set(rig.limbs)):
            raise TsbmError("its legs do not fit its skeleton")
        return legs

    def names(self, rig: Rig) -> list[str]:
        """The feet's names."""
        return [rig.skeleton.names[ankle] for ankle in self.joints[:, ANKLE]]

    def on(self, body: Body, turner: int) -> Limbs:
        """These legs with the bones of `body`."""
        rig = body.rig
        facings, places = (part[0] for part in rig.skeleton.forward(self.stance[None], body.bones[None]))
        ends = places + quat.rotate(facings, body.tips)
        vectors, lengths = np.zeros((len(self.joints), 7, 3)), []
        for own, (hip, knee, ankle, toe, last), up in zip(vectors, self.joints, self.ups, strict=True):
            effector = ends[ankle] if ankle == knee else places[ankle]
            thigh, shin = places[knee] - places[hip], effector - places[knee]
            lengths.append(np.linalg.norm([thigh, shin], axis=1).sum())
            # A positive turn bends the knee further, and lifts the toes.
            bends = np.cross(thigh, shin) @ quat.rotate(facings[knee], self.axes[knee]) >= 0
            own[KNEE_AXIS] = self.axes[knee] if bends else -self.axes[knee]
            if ankle == knee:
                own[[HEEL, BALL, TIP, SHIN_END]] = body.tips[ankle]
                continue
            vertical, holders = quat.rotate(facings[ankle], up), [ankle, toe, toe]
            soles = _sole(places[ankle], ends[last] if toe == ankle else places[toe], ends[last], vertical)
            own[:SHIN_END], own[SOLE_UP] = quat.rotate(quat.conjugate(facings[holders]), soles - places[holders]), up
            lifts = np.cross(quat.rotate(facings[toe], self.axes[toe]), unit(ends[last] - places[toe])) @ vertical
            own[TOE_AXIS] = np.sign(lifts) * self.axes[toe] * (toe != ankle and abs(lifts) > 0.5)
        size = float(np.mean(lengths or [0.8]) / 0.8)
        return Limbs(rig.tree(turner), self.joints[:, :4].copy(), vectors, self.grazers, body.tips[self.grazers], size)


def _main_axes(rotvecs: Array) -> Array:
    """For each joint, the axis along which its `(frames, joints, 3)` rotations vary most; zero if it is stiff."""
    by_joint = rotvecs.transpose(1, 2, 0)
    variances, axes = np.linalg.eigh(by_joint @ by_joint.swapaxes(1, 2) / len(rotvecs))
    return np.asarray(axes[..., -1] * (variances[:, -1:] > _STIFF**2))


def _is_flat(facings: Array, heights: Array) -> NDArray[np.bool_]:
    """The frames in which a foot stands: it is low, and hardly turns."""
    turning = 1 - np.abs((facings * np.roll(facings, 1, axis=0)).sum(axis=1))
    low = heights <= np.quantile(heights, 0.4)
    return np.asarray(low & (turning <= np.median(turning[low])))


def _sole(ankle: Array, ball: Array, tip: Array, vertical: Array) -> Array:
    """Heel, ball and tip of a flat foot, all brought down to the lowest of them."""
    points = np.array([ankle, ball, tip])
    heights = points @ vertical
    points -= np.outer(heights - heights.min(), vertical)
    points[HEEL] -= _HEEL_BEHIND * (points[TIP] - points[HEEL])
    return points


def _grazers(rig: Rig, tips: Array, worlds: list[tuple[Array, Array]]) -> list[int]:
    near = np.zeros(len(tips), dtype=bool)
    for facings, places in worlds:
        heights = np.minimum(places, places + quat.rotate(facings, tips))[..., 1]
        floor = np.median(heights[:, rig.figure].min(axis=1))
        near |= heights.min(axis=0) < floor + _NEAR_THE_FLOOR * np.ptp(places[:, rig.figure], axis=1).max()
    feet = {joint for foot in rig.feet for joint in foot}
    # A travelling joint may itself lie on the floor, under the figure.
    return [joint for joint in rig.limbs if near[joint] and joint not in feet]
