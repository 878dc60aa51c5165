"""Poses on the rig as a body's own channel values, each frame's angles going on from the last."""

import math

import numpy as np
from numpy.typing import NDArray

from tsbm.datasets import Motion
from tsbm.datasets import rotations as quat
from tsbm.jit import compiled
from tsbm.motion.curves import Array
from tsbm.motion.rig import Body
from tsbm.motion.spatial import Quaternion, Vector, multiply, quaternion, rotate, vector

# A row of the layout: the number of rotation axes, all three axes in order, their columns, and X, Y, Z's.
_AXES, _ANGLES, _PLACES = 1, 4, 7


class Speller:
    """Like `Body.motion`, but a block at a time. `previous` values, such as 370 degrees, are followed."""

    def __init__(self, body: Body, previous: Array | None = None) -> None:
        skeleton = body.skeleton
        layout = np.full((len(skeleton.names), _PLACES + 3), -1)
        for order, (joints, columns) in skeleton.rotation_layout.items():
            layout[joints, 0] = len(order)
            layout[joints, _AXES:_ANGLES] = list(map("XYZ".index, dict.fromkeys(order + "XYZ")))
            layout[joints, _ANGLES : _ANGLES + len(order)] = columns
        joints, axes, columns = skeleton.position_layout
        layout[joints, _PLACES + axes] = columns
        self._body, self._layout, self._back = body, layout[body.order], quat.conjugate(body.parent_frames)
        self._last = np.zeros(len(skeleton.channel_names)) if previous is None else np.array(previous)

    def values(self, turns: Array, moves: Array) -> Array:
        """`(frames, channels)` from `(frames, joints, 4)` and `(frames, joints, 3)`."""
        values = np.empty((len(turns), len(self._last)))
        _spell(self._layout, self._back, self._body.frames, self._body.scale, turns, moves, self._last, values)
        return values

    @classmethod
    def respelled(cls, clip: Motion, body: Body, turns: Array, moves: Array) -> Motion:
        """The clip with other poses, in angles near its own."""
        values = cls(body, clip.values[0]).values(turns, moves)
        return clip.replace(values=values, up=clip.up, metres_per_unit=clip.metres_per_unit)


@compiled
def _spell(
    layout: NDArray[np.intp],
    back: Array,
    frames: Array,
    scale: float,
    turns: Array,
    moves: Array,
    last: Array,
    out: Array,
) -> None:
    for frame in range(len(turns)):
        pose, places = turns[frame], moves[frame]
        for joint in range(len(layout)):
            own, count = quaternion(back, joint), layout[joint, 0]
            move = rotate(own, vector(places, joint))
            for axis in range(3):
                if layout[joint, _PLACES + axis] >= 0:
                    last[layout[joint, _PLACES + axis]] = move[axis] / scale
            if count > 0:
                turn = multiply(own, multiply(quaternion(pose, joint), quaternion(frames, joint)))
                i, j, k, a, b, c = layout[joint, _AXES:_PLACES]
                angles = _angles(turn, count, i, j, k, (last[a], last[b], last[c]))
                for axis in range(count):
                    column = layout[joint, _ANGLES + axis]
                    last[column] += _wrapped(angles[axis] - last[column])
        for column in range(len(last)):
            out[frame, column] = last[column]


@compiled
def _wrapped(degrees: float) -> float:
    return degrees - 360 * math.floor(degrees / 360 + 0.5)


@compiled
def _angles(q: Quaternion, count: int, i: int, j: int, k: int, last: Vector) -> Vector:
    """Degrees about the first `count` of the axes, as `rotations.to_euler` finds them, nearest to `last`."""
    sign, degrees = 1.0 if (j - i) % 3 == 1 else -1.0, 180 / math.pi
    if count == 1:
        return 2 * degrees * math.atan2(q[i], q[3]), 0.0, 0.0
    if count == 2:
        mean, spread = math.atan2(q[i] + q[j], q[3] - sign * q[k]), math.atan2(q[i] - q[j], q[3] + sign * q[k])
        return degrees * (mean + spread), degrees * (mean - spread), 0.0
    a, b, c, d = q[i] + sign * q[k], q[3] + q[j], q[i] - sign * q[k], q[3] - q[j]
    half_sum, half_gap = degrees * math.atan2(a, b), degrees * math.atan2(c, d)
    middle = 2 * degrees * math.atan(math.sqrt((a * a + b * b) / (c * c + d * d))) - 90
    if abs(middle) > 90 - 1e-7:
        return (2 * half_sum - sign * last[2] if middle > 0 else 2 * half_gap + sign * last[2]), middle, last[2]
    first, third = half_sum + half_gap, sign * (half_sum - half_gap)
    outer = abs(_wrapped(first - last[0])) + abs(_wrapped(third - last[2]))
    if 360 - outer + abs(_wrapped(180 - middle - last[1])) < outer + abs(_wrapped(middle - last[1])):
        return first + 180, 180 - middle, third + 180
    return first, middle, third
