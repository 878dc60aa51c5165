"""Vectors, xyzw quaternions and kinematics for compiled code that works on one pose at a time.

A pose is `turns`, `(joints, 4)` local rotations, and `moves`, `(joints, 3)` local translations. Y is up. A
point on the ground is the complex number x + iz, so that `exp(-i * angle)` turns it to the left.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsbm.jit import compiled
from tsbm.motion.curves import Array

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]

UP, NO_TURN = (0.0, 1.0, 0.0), (0.0, 0.0, 0.0, 1.0)


class Tree(NamedTuple):
    """Each joint's parent, the joint that travels, and the joint that turns the figure."""

    parents: NDArray[np.intp]
    hips: int
    turner: int


@compiled
def add(a: Vector, b: Vector, times: float) -> Vector:
    """`a + times * b`."""
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@compiled
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compiled
def multiply(a: Quaternion, b: Quaternion) -> Quaternion:
    x, y, z = add(add(cross(a[:3], b[:3]), a[:3], b[3]), b[:3], a[3])
    return x, y, z, a[3] * b[3] - dot(a[:3], b[:3])


@compiled
def inverse(q: Quaternion) -> Quaternion:
    return -q[0], -q[1], -q[2], q[3]


@compiled
def rotate(q: Quaternion, v: Vector) -> Vector:
    return add(v, cross(q[:3], add(cross(q[:3], v), v, q[3])), 2.0)


@compiled
def about(axis: Vector, times: float) -> Quaternion:
    """The rotation whose axis times angle is `times * axis`."""
    half = 0.5 * times * math.sqrt(dot(axis, axis))
    scale = 0.5 * times * (math.sin(half) / half if half else 1.0)
    return scale * axis[0], scale * axis[1], scale * axis[2], math.cos(half)


@compiled
def arc(start: Vector, end: Vector, share: float) -> Quaternion:
    """That share of the smallest rotation which points `start` along `end`."""
    axis = cross(start, end)
    sine = math.sqrt(dot(axis, axis))
    return about(axis, share * math.atan2(sine, dot(start, end)) / (sine + 1e-12))


@compiled
def vector(rows: Array, at: int) -> Vector:
    return rows[at, 0], rows[at, 1], rows[at, 2]


@compiled
def quaternion(rows: Array, at: int) -> Quaternion:
    return rows[at, 0], rows[at, 1], rows[at, 2], rows[at, 3]


@compiled
def set_vector(rows: Array, at: int, v: Vector) -> None:
    rows[at, 0], rows[at, 1], rows[at, 2] = v


@compiled
def set_quaternion(rows: Array, at: int, q: Quaternion) -> None:
    rows[at, 0], rows[at, 1], rows[at, 2], rows[at, 3] = q


@compiled
def seen_from(parents: NDArray[np.intp], turns: Array, moves: Array, joint: int, top: int) -> tuple[Quaternion, Vector]:
    """A joint's rotation and position in the frame of its ancestor `top`. The root's parent is the world."""
    rotation, position = NO_TURN, (0.0, 0.0, 0.0)
    while joint != top:
        turn = quaternion(turns, joint)
        rotation, position = multiply(turn, rotation), add(vector(moves, joint), rotate(turn, position), 1.0)
        joint = parents[joint]
    return rotation, position


@compiled
def in_world(parents: NDArray[np.intp], turns: Array, moves: Array, joint: int) -> tuple[Quaternion, Vector]:
    return seen_from(parents, turns, moves, joint, parents[0])


@compiled
def face(parents: NDArray[np.intp], turns: Array, moves: Array, joint: int, rotation: Quaternion) -> None:
    """Give a joint this rotation in the world."""
    set_quaternion(turns, joint, multiply(inverse(in_world(parents, turns, moves, parents[joint])[0]), rotation))


@compiled
def put(tree: Tree, turns: Array, moves: Array, facing: Quaternion, hips: Vector) -> None:
    """Give the turning joint this rotation in the world, and the hips this position."""
    face(tree.parents, turns, moves, tree.turner, facing)
    above, origin = in_world(tree.parents, turns, moves, tree.parents[tree.hips])
    set_vector(moves, tree.hips, rotate(inverse(above), add(hips, origin, -1.0)))


@compiled
def carry(tree: Tree, turns: Array, moves: Array, spin: Quaternion, shift: Vector) -> None:
    """Spin the figure about its hips, and shift it."""
    facing, hips = in_world(tree.parents, turns, moves, tree.turner)[0], in_world(tree.parents, turns, moves, tree.hips)
    put(tree, turns, moves, multiply(spin, facing), add(hips[1], shift, 1.0))


@compiled
def turned(point: complex, angle: float) -> complex:
    """A ground point turned to the left about the origin."""
    return point * complex(math.cos(angle), -math.sin(angle))


@compiled
def ramp(value: float, low: float, high: float) -> float:
    """Rise from 0 at `low` to 1 at `high`, with no slope at either."""
    share = min(max((value - low) / (high - low), 0.0), 1.0)
    return share * share * (3 - 2 * share)


@compiled
def rounded_max(a: float, b: float, width: float) -> float:
    """The larger, with the corner rounded where they are within `width` of each other."""
    near = max(width - abs(a - b), 0.0)
    return max(a, b) + near * near / (4 * width + 1e-12)
