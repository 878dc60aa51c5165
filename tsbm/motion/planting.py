"""Keeping feet where they came down, one pose at a time and without looking ahead.

Each foot carries an offset from where the pose has it. In contact the offset takes up whatever the sole's lowest
part would slip, so the foot can still roll from heel to toe; in the air it dies away.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsbm.jit import compiled
from tsbm.motion.contacts import sole_of
from tsbm.motion.curves import Array
from tsbm.motion.legs import ANKLE, HIP, SHIN_END, SOLE_UP, TOE_AXIS, Limbs
from tsbm.motion.reaching import bend_toes, reach
from tsbm.motion.spatial import (
    UP,
    Vector,
    about,
    add,
    arc,
    carry,
    dot,
    in_world,
    inverse,
    multiply,
    ramp,
    rotate,
    rounded_max,
    turned,
    vector,
)

Records = NDArray[Any]

# What a foot remembers: its offset, extra turn and push downward; its height, and the depths that a seed left it at;
# its sole's points and the pose's rotation a frame ago; and the place and rotation that its ankle is to have.
FOOT = np.dtype(
    [
        ("known", np.bool_),
        ("offset", complex),
        ("yaw", float),
        ("press", float),
        ("height", float),
        ("grace", float),
        ("toe_grace", float),
        ("sole", complex, 3),
        ("rotation", float, 4),
        ("ankle", float, 3),
        ("aim", float, 4),
    ],
    align=True,
)
# What one frame asks: how the figure moved over the floor to get here, how far it is lifted and leans to the
# left, the direction and factor by which its steps are stretched, how vigorous they are, and how far the
# corrections have set in. Steps are stretched about `centre`, the feet's usual distance ahead of the hips, and
# `lead` makes up for the feet's usual offset.
STEP = np.dtype(
    [(name, complex) for name in ("moved", "way", "lead")]
    + [(name, float) for name in ("turned", "lift", "lean", "stretch", "vigour", "strength", "centre")]
)

_RELEASE_RATE, _PRESS_RATE = 6.0, 12.0  # a second
_PIVOT, _CLEARANCE, _TOE_GIVE = 0.008, 0.006, 0.03  # metres
# A foot gives way between these offsets in metres, and these turns in radians.
_OFFSET_LIMITS, _YAW_LIMITS = (0.2, 0.35), (0.45, 0.8)
_NEARLY_FLAT = 0.14  # radians
_KNEE_FOLLOWS, _CENTRE_SECONDS = 0.6, 1.0


@compiled
def plant(
    limbs: Limbs, feet: Records, step: Any, weights: Array, turns: Array, moves: Array, floor: Vector, seconds: float
) -> tuple[complex, float]:
    """Correct one pose in place, under `(legs,)` weights of contact. `floor` is the plane a x + b z + c.

    Return how far the hips would have to move, over the ground and upward, for the legs to need no correction.
    """
    parents = limbs.tree.parents
    pull, rise, drop, centre, total = 0j, 0.0, 0.0, 0.0, 0.0
    for leg in range(len(feet)):
        height, ahead, shortening = _aim(limbs, leg, feet[leg], step, weights[leg], turns, moves, floor, seconds)
        say = weights[leg] ** 2
        pull, rise, total = pull + say * feet[leg].offset, rise - say * height, total + say
        drop, centre = drop + shortening / len(feet), centre + ahead / len(feet)
    step.centre += centre * seconds / (_CENTRE_SECONDS + seconds)

    lift = step.lift - drop
    for at in range(len(limbs.grazers)):
        facing, place = in_world(parents, turns, moves, limbs.grazers[at])
        depth = _level(floor, place) - place[1] - min(rotate(facing, vector(limbs.tips, at))[1], 0.0)
        lift += step.strength * (rounded_max(lift, depth, 0.02 * limbs.size) - lift)
    carry(limbs.tree, turns, moves, about((step.way.real, 0.0, step.way.imag), -step.lean), (0.0, lift, 0.0))

    for leg in range(len(feet)):
        foot = feet[leg]
        target, aim = (
            (foot.ankle[0], foot.ankle[1], foot.ankle[2]),
            (foot.aim[0], foot.aim[1], foot.aim[2], foot.aim[3]),
        )
        missed = reach(limbs, leg, turns, moves, target, aim, _KNEE_FOLLOWS * foot.yaw, step.strength)
        rise -= 0.5 * weights[leg] ** 2 * missed
        bend_toes(limbs, leg, turns, moves, _level(floor, target) + (1 - step.strength) * foot.toe_grace)
    return pull / max(total, 1.0), rise / max(total, 1.0)


@compiled
def _level(floor: Vector, point: Vector) -> float:
    return floor[0] * point[0] + floor[1] * point[2] + floor[2]


@compiled
def _aim(
    limbs: Limbs,
    leg: int,
    foot: Any,
    step: Any,
    contact: float,
    turns: Array,
    moves: Array,
    floor: Vector,
    seconds: float,
) -> tuple[float, float, float]:
    """Set a foot's target. Return the sole's height in the pose, its lead, and how far a longer step lowers the hip."""
    parents, own, size = limbs.tree.parents, limbs.vectors[leg], limbs.size
    rotation, ankle = in_world(parents, turns, moves, limbs.joints[leg, ANKLE])
    ankle = add(ankle, rotate(rotation, vector(own, SHIN_END)), 1.0)
    hip, sole = in_world(parents, turns, moves, limbs.joints[leg, HIP])[1], sole_of(limbs, leg, turns, moves)
    held = contact if foot.known else 0.0
    fading = math.exp(-_RELEASE_RATE * seconds * min(4 * step.vigour, 1.0))

    change = multiply(rotation, inverse((foot.rotation[0], foot.rotation[1], foot.rotation[2], foot.rotation[3])))
    locked = foot.yaw - step.turned - (2 * math.atan(change[1] / change[3]) if foot.known else 0.0)
    grip = held * (1 - ramp(abs(locked), *_YAW_LIMITS))
    foot.yaw = grip * locked + (1 - grip) * fading * foot.yaw
    up = rotate(rotation, vector(own, SOLE_UP))
    flattening = (
        step.strength * contact * math.exp(-(up[0] ** 2 + up[2] ** 2) / (_NEARLY_FLAT * (4 - 3 * step.vigour)) ** 2)
    )
    twist = multiply(about(UP, foot.yaw), arc(up, UP, flattening))

    ahead = (complex(ankle[0] - hip[0], ankle[2] - hip[2]) / step.way).real - step.centre
    length, aside = max(hip[1] - ankle[1], 0.3 * size), math.tan(step.lean) * (hip[1] - _level(floor, hip))
    place = complex(ankle[0], ankle[2]) + step.lead + step.way * complex((step.stretch - 1) * ahead, aside)
    shortening = (0.8 * (step.stretch**2 - 1) * ahead**2 + aside**2) / (2 * length)

    heel, ball, tip = (
        rotate(twist, add(sole[0], ankle, -1.0)),
        rotate(twist, add(sole[1], ankle, -1.0)),
        rotate(twist, add(sole[2], ankle, -1.0)),
    )
    points, lowest = (heel, ball, tip), min(heel[1], ball[1], tip[1])
    # Toes that can bend may reach a little below the floor: they are bent afterwards.
    give = _TOE_GIVE * size * dot(vector(own, TOE_AXIS), vector(own, TOE_AXIS))
    firm, above = min(heel[1], ball[1], tip[1] + give), ankle[1] + step.lift - _level(floor, ankle)
    height = max(above + lowest, 0.0) + min(above + firm, 0.0)
    ground = height - above
    locking, total = 0j, 0.0
    for at in range(3):
        share = math.exp(min(ground - points[at][1], 0.0) / (_PIVOT * size))
        was = turned(foot.sole[at], -step.turned) - step.moved
        locking, total = locking + share * (was - place - complex(points[at][0], points[at][2])), total + share
    locking /= total
    grip = held * (1 - ramp(abs(locking) / size, *_OFFSET_LIMITS))
    foot.offset = grip * locking + (1 - grip) * fading * turned(foot.offset, -step.turned)
    place += foot.offset
    for at in range(3):
        foot.sole[at] = place + complex(points[at][0], points[at][2])

    # A foot that stops above the floor is pressed down onto it gently, and one in the air is kept clear of it.
    resting = max(min(foot.height * math.exp(-_PRESS_RATE * seconds), height + foot.press), 0.0)
    foot.press = held * min(resting - height, 0.0) + (1 - held) * fading * foot.press
    foot.height = rounded_max(
        height + foot.press, _CLEARANCE * size * step.vigour * (1 - contact), 0.02 * size * (1 - contact)
    )
    if not foot.known:
        foot.grace, foot.toe_grace = height - foot.height, min(above + lowest - 0.004 * size, 0.0)
    target = place.real, ankle[1] + step.lift + foot.height - height + (1 - step.strength) * foot.grace, place.imag
    aim = multiply(twist, rotation)
    for at in range(3):
        foot.ankle[at] = target[at]
    for at in range(4):
        foot.aim[at], foot.rotation[at] = aim[at], rotation[at]
    foot.known = True
    return height, ahead, shortening
