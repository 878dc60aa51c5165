"""Inverse kinematics of one leg. Only rotations change, so bones keep their length."""

import math

from tsbm.jit import compiled
from tsbm.motion.curves import Array
from tsbm.motion.legs import ANKLE, HIP, KNEE, KNEE_AXIS, SHIN_END, TIP, TOE, TOE_AXIS, Limbs
from tsbm.motion.spatial import (
    UP,
    Quaternion,
    Vector,
    about,
    add,
    arc,
    cross,
    dot,
    face,
    in_world,
    inverse,
    multiply,
    quaternion,
    rotate,
    rounded_max,
    seen_from,
    set_quaternion,
    vector,
)

# Near straight, a millimetre of reach costs degrees of knee: the pop. So the last few degrees are never quite spent.
_SOFT_KNEE = math.radians(10)
_TIGHTEST_KNEE = math.radians(165)


@compiled
def _hinge(fixed: Vector, swung: Vector, axis: Vector) -> tuple[float, float, float]:
    """`(mean, swing, peak)`: with `swung` turned about `axis`, their product is `mean + swing * cos(turn - peak)`."""
    mean = dot(fixed, axis) * dot(swung, axis)
    along, across = dot(fixed, swung) - mean, dot(fixed, cross(axis, swung))
    return mean, math.hypot(along, across), math.atan2(across, along)


@compiled
def reach(
    limbs: Limbs, leg: int, turns: Array, moves: Array, target: Vector, foot: Quaternion, swivel: float, strength: float
) -> float:
    """Bring the ankle to `target` and the foot to a rotation, the knee turned `swivel` to the left.

    The knee bends only about its own axis. A target out of reach is missed from above, so that the foot
    rises rather than slides; the result says by how much.
    """
    parents, own = limbs.tree.parents, limbs.vectors[leg]
    hip, knee, ankle = limbs.joints[leg, HIP], limbs.joints[leg, KNEE], limbs.joints[leg, ANKLE]
    upper, origin = in_world(parents, turns, moves, hip)
    lower, thigh = seen_from(parents, turns, moves, knee, hip)
    shin = add(seen_from(parents, turns, moves, ankle, knee)[1], vector(own, SHIN_END), 1.0)
    thigh, axis, wanted = rotate(inverse(lower), thigh), vector(own, KNEE_AXIS), add(target, origin, -1.0)

    mean, swing, straight = _hinge(thigh, shin, axis)
    # For small angles, this is the square of the knee's bend; it is negative where the leg is too short.
    slack = 2 - (dot(wanted, wanted) - dot(thigh, thigh) - dot(shin, shin) - 2 * mean) / (swing + 1e-12)
    locked = max(straight, 0.0)
    slack -= 4 * (1 - math.cos(locked)) * strength
    slack = (slack + math.hypot(slack, strength * _SOFT_KNEE**2)) / 2
    # Nor is a bent knee pulled straight.
    own_slack = 2 - 2 * math.cos(min(straight, 0.0))
    slack = min(rounded_max(slack, 0.3 * own_slack, 0.6 * own_slack), 2 - 2 * math.cos(_TIGHTEST_KNEE))
    bend = about(axis, straight + math.acos(1 - slack / 2) - 2 * locked * (1 - strength))
    set_quaternion(turns, knee, multiply(quaternion(turns, knee), bend))

    upper = multiply(about(UP, swivel), upper)
    span = rotate(multiply(upper, lower), add(thigh, rotate(bend, shin), 1.0))
    far = dot(wanted, wanted)
    short = math.sqrt(far) - math.sqrt(dot(span, span))
    missed = short * math.sqrt(far) * max(-wanted[1], 0.0) / max(wanted[1] ** 2, far / 2, 1e-12)
    face(parents, turns, moves, hip, multiply(arc(span, add(wanted, UP, missed), 1.0), upper))
    if ankle != knee:
        face(parents, turns, moves, ankle, foot)
    return missed


@compiled
def bend_toes(limbs: Limbs, leg: int, turns: Array, moves: Array, floor: float) -> None:
    """Lift the toes until their tip is clear of the floor."""
    own, toe = limbs.vectors[leg], limbs.joints[leg, TOE]
    toes, place = in_world(limbs.tree.parents, turns, moves, toe)
    mean, swing, highest = _hinge(rotate(inverse(toes), UP), vector(own, TIP), vector(own, TOE_AXIS))
    height = rounded_max(mean + swing * math.cos(highest), floor - place[1], 0.004 * limbs.size)
    lift = abs(highest) - math.acos(min(max((height - mean) / (swing + 1e-12), -1.0), 1.0))
    bend = about(vector(own, TOE_AXIS), lift if highest > 0 else 0.0)
    set_quaternion(turns, toe, multiply(quaternion(turns, toe), bend))
