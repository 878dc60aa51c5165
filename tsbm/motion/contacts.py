"""When each foot is on the ground, told from how its sole moves."""

import math

import numpy as np

from tsbm.jit import compiled
from tsbm.motion.curves import Array
from tsbm.motion.features import Poser
from tsbm.motion.legs import ANKLE, BALL, HEEL, TIP, TOE, Limbs
from tsbm.motion.spatial import Vector, add, in_world, ramp, rotate, set_vector, turned, vector

PLANTED = 0.9  # the weight of contact from which a foot counts as planted
# A sole is surely down while it is no faster than the usual slip. By this many times the root of the figure's speed
# more, it is surely up. Speeds are in m/s.
_SURELY_UP, _AT_REST, _SLIP_SECONDS = 1.45, 0.12, 1.0
# Heights in metres between which a sole is let go: above the lowest foot, and above the floor.
_ABOVE_THE_OTHERS, _ABOVE_THE_FLOOR = (0.04, 0.1), (0.12, 0.2)


@compiled
def sole_of(limbs: Limbs, leg: int, turns: Array, moves: Array) -> tuple[Vector, Vector, Vector]:
    """Where a foot's heel, ball and tip are."""
    own = limbs.vectors[leg]
    foot, ankle = in_world(limbs.tree.parents, turns, moves, limbs.joints[leg, ANKLE])
    toes, toe = in_world(limbs.tree.parents, turns, moves, limbs.joints[leg, TOE])
    heel = add(ankle, rotate(foot, vector(own, HEEL)), 1.0)
    return heel, add(toe, rotate(toes, vector(own, BALL)), 1.0), add(toe, rotate(toes, vector(own, TIP)), 1.0)


@compiled
def soles(limbs: Limbs, turns: Array, moves: Array) -> Array:
    """`(frames, legs, 3, 3)`: each foot's heel, ball and tip."""
    points = np.empty((len(turns), len(limbs.joints), 3, 3))
    for frame in range(len(turns)):
        for leg in range(len(limbs.joints)):
            sole = sole_of(limbs, leg, turns[frame], moves[frame])
            for point in range(3):
                set_vector(points[frame, leg], point, sole[point])
    return points


class Touch:
    """Tells contacts from `soles` at `fps`, a block at a time.

    `leeway` scales the speed at which a sole may still be down: 1 suits a model's steps, and truer ones need less.
    """

    def __init__(self, limbs: Limbs, fps: float, leeway: float = 1.0) -> None:
        self._size, self._fps, self._margin = limbs.size, float(fps), _SURELY_UP * leeway
        # The frame before, and how fast the slowest foot usually slips.
        self._last, self._slip = np.zeros((0, 3, 3)), np.full(1, 0.1 * limbs.size * leeway)

    def weights(self, points: Array, travel: Array, speeds: Array) -> Array:
        """`(frames, legs)` weights from 0 to 1, for the step that ends at each frame. Heights are above the floor.

        `travel` is how fast the points' origin moves (sideways, forward, turn), and `speeds` its usual speed.
        """
        is_first = len(self._last) != points.shape[1]
        if is_first:
            self._last = points[0].copy()
        found = _weights(points, travel, speeds, self._last, self._slip, self._margin, self._fps, self._size)
        if is_first:
            found[0] = found[min(1, len(found) - 1)]
        return found


@compiled
def _weights(
    points: Array, travel: Array, speeds: Array, last: Array, slip: Array, margin: float, fps: float, size: float
) -> Array:
    n_frames, n_legs = points.shape[:2]
    weights, paces, heights = np.empty((n_frames, n_legs)), np.empty(n_legs), np.empty(n_legs)
    for frame in range(n_frames):
        step, turn = complex(travel[frame, 0], travel[frame, 1]) / fps, travel[frame, 2] / fps
        slowest = lowest = math.inf
        for leg in range(n_legs):
            paces[leg] = heights[leg] = math.inf
            for point in range(3):
                now, before = vector(points[frame, leg], point), vector(last[leg], point)
                slid = turned(complex(now[0], now[2]), turn / 2) - turned(complex(before[0], before[2]), -turn / 2)
                paces[leg] = min(paces[leg], math.hypot(abs(slid + step), now[1] - before[1]) * fps)
                heights[leg] = min(heights[leg], now[1] / size)
                set_vector(last[leg], point, now)
            slowest, lowest = min(slowest, paces[leg]), min(lowest, heights[leg])
        # The truer the motion, the less of each step's start and end need be held.
        slip[0] += (min(slowest, _AT_REST * size + 0.35 * speeds[frame]) - slip[0]) / (_SLIP_SECONDS * fps + 1)
        down = slip[0]
        up = down + margin * math.sqrt(size * (speeds[frame] + _AT_REST * size / 4))
        # What the slowest foot slips is more likely a fault of the travel than a step.
        excused = 0.8 * min(slowest, down)
        for leg in range(n_legs):
            weights[frame, leg] = (
                (1 - ramp(paces[leg] - excused, down, up))
                * (1 - ramp(heights[leg] - lowest, *_ABOVE_THE_OTHERS))
                * (1 - ramp(heights[leg], *_ABOVE_THE_FLOOR))
            )
    return weights


def belt_speed(poser: Poser, limbs: Limbs, rows: Array, fps: float) -> Array:
    """How fast a gait on the spot would travel, (sideways, forward), if its lowest foot stood still."""
    if not len(limbs.joints) or len(rows) < 2 or np.hypot(*rows[:, :2].mean(axis=0)) > _AT_REST * limbs.size:
        return np.zeros(2)
    points = soles(limbs, *poser.on_the_spot(rows, 0.0)).reshape(len(rows), -1, 3)
    lowest = (points[1:] + points[:-1])[..., 1].argmin(axis=1)
    slips = np.diff(points, axis=0)[np.arange(len(lowest)), lowest, ::2] * fps + rows[1:, :2]
    speed = -np.median(slips, axis=0)
    return np.asarray(speed * (np.hypot(*speed) > _AT_REST * limbs.size))
