"""Where the figure goes: the hips follow the planted feet, and chase a guide when there is one."""

import math
from typing import Any

import numpy as np

from tsbm.jit import compiled
from tsbm.motion.curves import Array
from tsbm.motion.legs import Limbs
from tsbm.motion.planting import FOOT, STEP, Records, plant
from tsbm.motion.spatial import UP, Vector, about, carry, ramp, turned

# The columns of a frame's orders. Steps and turns are those of the poses, over that frame; the guide's are rates.
SIDEWAYS, FORWARD, TURN = range(3)
# The gait's mean turn, the direction of its travel from ahead, how far the hips may follow the feet, the factors
# on the steps' length and on the joints' swing, and a treadmill's speed under the figure.
DRIFT, BEARING, FOLLOW, STRETCH, VIGOUR, BELT = range(3, 9)
# A point to keep up with, the way that it heads, its speed and its rate of turn.
GUIDE_X, GUIDE_Z, GUIDE_HEADING, GUIDE_SPEED, GUIDE_TURN = range(9, 14)
N_ORDERS = 14

FREE, STEERED, IN_PLACE = range(3)

# The heading is a smooth `course` plus the hips' `sway` about it, whose slow part is `veer`. `trim` lengthens steps to
# keep up, and `haste` and `crab` are the lasting parts of the corrections to stride and course. `slip` and `rising`
# are the hips' velocity after the feet, and `lag` is how far the planted feet usually are from the pose's.
_STATE = np.dtype(
    [(name, complex) for name in ("place", "slip", "lag")]
    + [
        (name, float)
        for name in ("course", "sway", "veer", "turning", "trim", "haste", "crab", "tilt", "rising", "age")
    ]
)

SWAY_SECONDS = 1.0
_ONSET_SECONDS, _LAG_SECONDS = 0.4, 0.6
# How briskly the hips follow the feet, over the ground and in height, in radians a second.
_FOLLOWING, _RISING = 5.0, 5.0
_FASTEST_TURN = math.radians(150)
_GRAVITY = 9.8


class Traveller:
    """The state of one figure on its way. `floor` is a plane under the poses; a `settled` one needs no onset."""

    def __init__(self, limbs: Limbs, floor: Vector, fps: float, settled: bool) -> None:
        self._limbs, self._floor, self._seconds = limbs, floor, 1 / fps
        self._feet, self._step = np.zeros(len(limbs.joints), FOOT), np.zeros(1, STEP)
        self._state = np.zeros(1, _STATE)
        self.state = self._state[0]
        self.state["age"] = _ONSET_SECONDS * settled

    @property
    def last_step(self) -> complex:
        """How far the last frame moved the figure, to its left and ahead."""
        return complex(self._step["moved"][0])

    def go(self, turns: Array, moves: Array, contacts: Array, orders: Array, mode: int, origin: Vector) -> None:
        """Plant the feet of a block of poses and carry them along, in place. `origin` is (x, z, heading)."""
        figure = self._limbs, self._feet, self._state, self._step
        _go(*figure, turns, moves, contacts, orders, mode, origin, self._floor, self._seconds)


@compiled
def _go(
    limbs: Limbs,
    feet: Records,
    states: Records,
    steps: Records,
    turns: Array,
    moves: Array,
    contacts: Array,
    orders: Array,
    mode: int,
    origin: Vector,
    floor: Vector,
    seconds: float,
) -> None:
    state, step = states[0], steps[0]
    for frame in range(len(turns)):
        order, heading = orders[frame], state.course + state.sway
        if mode == FREE:
            state.turning = state.sway / SWAY_SECONDS + order[DRIFT]
            state.trim -= state.trim * _share(seconds, 0.3)
        else:
            _steer(state, order, limbs.size, seconds)
        state.sway += order[TURN] - (order[DRIFT] + state.sway / SWAY_SECONDS) * seconds
        state.course += state.turning * seconds
        leaning = 0.0 if mode == FREE or not len(feet) else math.atan(order[GUIDE_SPEED] * state.turning / _GRAVITY)
        state.tilt += (0.7 * leaning - state.tilt) * _share(seconds, 0.2)
        state.age += seconds

        step.lean += (state.tilt - step.lean) * _share(seconds, 0.2)
        step.turned, step.way = state.course + state.sway - heading, turned(1j, order[BEARING] - state.sway)
        step.strength, step.vigour = ramp(state.age, 0.0, _ONSET_SECONDS), order[VIGOUR]
        # A seed's feet are where it left them, however short the first steps are to be.
        step.stretch = 1 + step.strength * (order[STRETCH] * (1 + state.trim) - 1)
        moved = turned(complex(order[SIDEWAYS], order[FORWARD]), -step.turned / 2)
        belt = order[BELT] * seconds * step.way
        moved += (step.stretch - 1) * ((moved + belt) / step.way).real * step.way + state.slip * seconds
        step.moved = moved + belt
        state.place += turned(moved if mode == FREE else step.moved, heading + step.turned)
        step.lift += state.rising * seconds

        if len(feet):
            pull, rise = plant(limbs, feet, step, contacts[frame], turns[frame], moves[frame], floor, seconds)
            # Feet are held a little early and let go a little late. To follow that would slow the figure down.
            state.lag += (pull - state.lag) * _share(seconds, _LAG_SECONDS)
            step.lead -= (state.lag * step.vigour + step.lead) * _share(seconds, 2 * _LAG_SECONDS)
            pull = (pull - state.lag) * (order[FOLLOW] if mode == FREE else 1.0)
            state.slip = (state.slip + _FOLLOWING**2 * seconds * pull) / (1 + _FOLLOWING * seconds) ** 2
            state.rising = (state.rising + _RISING**2 * seconds * rise) / (1 + _RISING * seconds) ** 2

        place, heading = state.place, state.course + state.sway
        if mode == IN_PLACE:
            place = turned(place - complex(order[GUIDE_X], order[GUIDE_Z]), -order[GUIDE_HEADING])
            heading -= order[GUIDE_HEADING]
        place = complex(origin[0], origin[1]) + turned(place, origin[2])
        carry(limbs.tree, turns[frame], moves[frame], about(UP, origin[2] + heading), (place.real, 0.0, place.imag))


@compiled
def _share(seconds: float, lag: float) -> float:
    return 1 - math.exp(-seconds / lag)


@compiled
def _steer(state: Any, order: Array, size: float, seconds: float) -> None:
    """Turn toward the guide's track, and lengthen or shorten the steps to stay level with it."""
    gap = turned(complex(order[GUIDE_X], order[GUIDE_Z]) - state.place, -order[GUIDE_HEADING])
    speed, stepping = max(order[GUIDE_SPEED], 0.3 * size), ramp(order[GUIDE_SPEED], 0.0, 0.15 * size)
    aside = stepping * math.atan2(gap.real, max(speed, 0.5 * size) + max(gap.imag, 0.0))
    state.crab = min(max(state.crab + 0.3 * min(max(aside, -0.15), 0.15) * seconds, -0.3), 0.3)
    state.veer += (state.sway - state.veer) * _share(seconds, 0.6)
    astray = order[GUIDE_HEADING] - order[BEARING] + aside + state.crab
    astray -= state.course + state.veer + state.turning * seconds
    astray -= 2 * math.pi * math.floor(astray / (2 * math.pi) + 0.5)
    wanted = min(max(order[GUIDE_TURN] + 4 * astray, -_FASTEST_TURN), _FASTEST_TURN) * min(4 * order[VIGOUR], 1.0)
    state.turning += (wanted - state.turning) * _share(seconds, 0.1)

    late = stepping * gap.imag / speed
    state.haste = min(max(state.haste + 0.3 * min(max(late, -0.15), 0.15) * seconds, -0.2), 0.2)
    state.trim += (min(max(late + state.haste, -0.3), 0.25) - state.trim) * _share(seconds, 0.25)
