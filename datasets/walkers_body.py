"""A walker's skeleton, and the poses that carry it over planned footsteps."""

from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsbm.datasets import rotations
from tsbm.datasets.skeleton import Skeleton
from tsbm.datasets.walkers_steps import BALL, RATE, Array, Foot, Steps, on_ground

THIGH = SHIN = 0.43
REACH = 0.997 * (THIGH + SHIN)  # a knee that locked straight would pop
HIP = np.array([0.09, -0.06, 0.0])  # the left one, from the root
SIDES = {"Left": 1, "Right": -1}

# Joint, parent and offset in metres. Limbs are the left ones; in the rest pose the arms hang down.
TRUNK = [
    ("Hips", "", (0, 0, 0)),
    ("Spine", "Hips", (0, 0.11, -0.01)),
    ("Chest", "Spine", (0, 0.17, 0)),
    ("Neck", "Chest", (0, 0.22, 0)),
    ("Head", "Neck", (0, 0.09, 0.015)),
]
ARM = [
    ("Shoulder", "Chest", (0.04, 0.16, 0)),
    ("Arm", "Shoulder", (0.145, 0, 0)),
    ("ForeArm", "Arm", (0, -0.29, 0)),
    ("Hand", "ForeArm", (0, -0.25, 0)),
]
LEG = [
    ("UpLeg", "Hips", HIP),
    ("Leg", "UpLeg", (0, -THIGH, 0)),
    ("Foot", "Leg", (0, -SHIN, 0)),
    ("Toe", "Foot", BALL),
]
TIPS = {"Head": (0.0, 0.17, 0.0), "Hand": (0.0, -0.13, 0.0), "Toe": (0.0, 0.0, 0.06)}


def _skeleton() -> Skeleton:
    joints = [(name, parent, np.array(offset, float)) for name, parent, offset in TRUNK]
    for limb in (ARM, LEG):
        for side, sign in SIDES.items():
            for index, (name, parent, offset) in enumerate(limb):
                joints.append((side + name, side + parent if index else parent, np.array(offset) * (sign, 1, 1)))
    names, parents, offsets = zip(*joints, strict=True)
    # The heading comes first at the root and the bend last elsewhere, which keeps both from gimbal lock.
    root = ("Xposition", "Yposition", "Zposition", "Yrotation", "Xrotation", "Zrotation")
    return Skeleton(
        names=names,
        parents=(-1, *(names.index(parent) for parent in parents[1:])),
        offsets=np.array(offsets),
        channels=(root, *[("Zrotation", "Yrotation", "Xrotation")] * (len(names) - 1)),
        end_sites=tuple((i, tip) for i, name in enumerate(names) for end, tip in TIPS.items() if name.endswith(end)),
    )


SKELETON = _skeleton()


def pose(steps: Steps) -> tuple[Array, Array]:
    """The root's positions (n, 3) and every joint's local rotation (n, joints, 4) at the plan's times."""
    world = _trunk(steps)
    feet = {side: steps.foot(sign) for side, sign in SIDES.items()}
    hips = {side: rotations.rotate(world["Hips"], HIP * (sign, 1, 1)) for side, sign in SIDES.items()}
    root = _root(steps, [feet[side].ankle - hips[side] for side in SIDES])
    for side, sign in SIDES.items():
        limbs = _arm(steps, sign, world["Chest"]) | _leg(steps, root + hips[side], feet[side])
        world |= {side + name: rotation for name, rotation in limbs.items()}
    local = np.stack([world[name] for name in SKELETON.names], axis=1)
    local[:, 1:] = rotations.multiply(rotations.conjugate(local[:, SKELETON.parents[1:]]), local[:, 1:])
    return root, local


def _turned(**radians: Array) -> Array:
    """Rotations about the named axes, outermost first: y turns left, x tips forward, z lifts the left."""
    parts = []
    for axis, angle in radians.items():
        part = np.zeros((len(angle), 4))
        part[:, "xyz".index(axis)], part[:, 3] = np.sin(angle / 2), np.cos(angle / 2)
        parts.append(part)
    return reduce(rotations.multiply, parts)


def _wave(steps: Steps, peak: float, per_cycle: int = 1) -> Array:
    """A cosine that peaks this share of a cycle after the left heel lands."""
    return np.cos(2 * np.pi * per_cycle * (steps.phase - peak))


def _trunk(steps: Steps) -> dict[str, Array]:
    gait = steps.gait
    bank = -np.degrees(np.arctan(gait.speed * steps.turn / 9.81))
    nod = _wave(steps, 0.1, per_cycle=2)
    # Rows of turn, tip and roll in degrees. Chest and head look into a turn before the hips follow.
    hips = np.array(
        [-gait.hip_twist * _wave(steps, 0), gait.lean + 0.7 * nod, gait.hip_roll * _wave(steps, 0.18) + bank]
    )
    chest = np.array(
        [
            gait.chest_twist * _wave(steps, 0.02) + 0.1 * np.degrees(steps.turn) + steps.drift(1),
            gait.lean + gait.hunch + nod + steps.drift(0.7),
            -gait.chest_roll * _wave(steps, 0.25) + bank + steps.drift(0.5),
        ]
    )
    head = np.array([0.35 * np.degrees(steps.turn) + steps.drift(3), gait.look_down + steps.drift(1.5), bank / 2])
    angles = {
        "Hips": hips,
        "Spine": (hips + chest) / 2,
        "Chest": chest,
        "Neck": (chest + head) / 2,
        "Head": head,
    }
    return {
        name: _turned(y=steps.heading + np.radians(turn), x=np.radians(tip), z=np.radians(roll))
        for name, (turn, tip, roll) in angles.items()
    }


def _root(steps: Steps, ankles: list[Array]) -> Array:
    """As high as both legs allow, smoothly. `ankles` are shifted so that the root stands in for each hip."""
    gait = steps.gait
    surge = 0.007 * gait.stride * _wave(steps, 0.15, per_cycle=2)
    root = steps.path + on_ground(steps.heading, gait.sway * _wave(steps, 0.3), surge)
    apart = [np.sum((ankle - root)[:, ::2] ** 2, axis=1) for ankle in ankles]
    ceiling = np.minimum(*(a[:, 1] + np.sqrt(np.maximum(REACH**2 - d, 0)) for a, d in zip(ankles, apart, strict=True)))
    # An average of running minima, both over one window, never rises above the ceiling.
    half = round(0.085 * RATE * gait.stride / gait.speed)
    window = np.hanning(2 * half + 1)
    lowest = sliding_window_view(np.pad(ceiling, 2 * half, mode="edge"), len(window)).min(axis=1)
    height = np.convolve(lowest, window / window.sum(), mode="valid")
    root[:, 1] = height - gait.crouch - gait.bounce * (1 + _wave(steps, 0.06, per_cycle=2))
    return root


def _leg(steps: Steps, hip: Array, foot: Foot) -> dict[str, Array]:
    """Two-bone inverse kinematics, with the knee pointing between the path and the toes."""
    heading = (foot.heading + steps.heading) / 2
    left, up, ahead = rotations.rotate(_turned(y=-heading), foot.ankle - hip).T
    out, forward = np.arctan2(left, -up), np.arctan2(ahead, np.hypot(left, up))
    bend = np.arccos(np.minimum(np.linalg.norm(foot.ankle - hip, axis=1) / (THIGH + SHIN), 1))
    return {
        "UpLeg": _turned(y=heading, z=out, x=-forward - bend),
        "Leg": _turned(y=heading, z=out, x=-forward + bend),
        "Foot": _turned(y=foot.heading, x=foot.pitch),
        "Toe": _turned(y=foot.heading, x=foot.toe_pitch),
    }


def _arm(steps: Steps, sign: int, chest: Array) -> dict[str, Array]:
    """Each arm swings against its own side's leg; the forearm and the hand trail a little behind."""
    gait = steps.gait
    vigour = sign * (1 + steps.drift(0.07))
    back = vigour * _wave(steps, 0.01)
    shoulder = rotations.multiply(chest, _turned(y=np.radians(sign * 0.15 * gait.arm_swing * back)))
    # Arms hang by their weight, so the chest's lean is taken back out.
    swing = gait.arm_swing * back - gait.arm_forward - gait.lean - gait.hunch
    out = sign * (gait.arm_out + steps.drift(0.8))
    inward = np.full_like(out, -sign * (8 + gait.arm_out / 2))
    arm = rotations.multiply(chest, _turned(x=np.radians(swing), z=np.radians(out), y=np.radians(inward)))
    elbow = gait.elbow - gait.elbow_swing * vigour * _wave(steps, 0.06) + steps.drift(1.5)
    forearm = rotations.multiply(arm, _turned(x=np.radians(-elbow)))
    wrist = gait.wrist + 0.4 * gait.elbow_swing * vigour * _wave(steps, 0.16)
    hand = rotations.multiply(forearm, _turned(x=np.radians(wrist)))
    return {"Shoulder": shoulder, "Arm": arm, "ForeArm": forearm, "Hand": hand}
