"""From a speed, a turn or a path to each frame's orders: how long and quick the steps are, and a guide to follow.

The guide is a point that moves exactly as asked. The model goes on at its gait's own pace; its steps are then
stretched and retimed, so clips that only go straight at one speed can be steered all the same.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsbm.errors import TsbmError
from tsbm.jit import compiled
from tsbm.motion import travel
from tsbm.motion.curves import Array
from tsbm.motion.gaits import Gaits
from tsbm.motion.paths import Route, read_path
from tsbm.motion.spatial import ramp, turned
from tsbm.motion.timeline import Easing, is_amount, is_number

SHARPEST_TURN = 90.0  # degrees a second
_CHANGE_SECONDS, _BRAKING_SECONDS = 0.8, 0.4
# For a person, in metres and m/s: the longest stride that stretching makes, and the speed of a gait on the spot.
_LONGEST_STRIDE, _ON_THE_SPOT = 1.55, 0.05
_STRETCH_LIMITS, _QUICKEST = (1.2, 3.0), 1.5
_NO_ROUTE = Route(np.zeros((0, 4)), 1.0, 0.0, 0.0)


def read_speed(speed: Any) -> float:
    if not is_amount(speed):
        raise TsbmError(f"The speed is {speed!r}; give metres a second, zero or more.")
    return float(speed)


def read_turn(turn: Any) -> float:
    if not is_number(turn):
        raise TsbmError(f"The turn is {turn!r}; give degrees a second, positive to the left.")
    return float(turn)


def check_one_course(turn: object, path: object) -> None:
    if turn is not None and path is not None:
        raise TsbmError("A path sets its own turns; give either a turn or a path.")


class Steering:
    """What is asked of one figure's travel. `scale` turns its own metres into the rig's, and `size` is the rig's.

    `belts` are each gait's `(sideways, forward)` speed over a treadmill. `notify(topic, message)` tells of clamps.
    """

    def __init__(
        self,
        gaits: Gaits,
        belts: Array,
        rates: tuple[float, float],
        scale: float,
        size: float,
        notify: Callable[[str, str], None],
    ) -> None:
        model_fps, self._fps = rates
        self.scale, self._size, self._notify = scale, size, notify
        whole = gaits.means[:, :2] + belts
        self.own_speeds = np.hypot(*whole.T)
        travels = np.hypot(*gaits.means[:, :2].T) > _ON_THE_SPOT * size
        strides = self.own_speeds * 2 * np.pi / np.maximum(gaits.cadences * model_fps, 0.1)
        self._traits = np.column_stack([whole, belts, gaits.means[:, 2], travels, strides])
        # A speed, the share that is left to the gait's own speed, and a turn.
        self._asked = Easing(np.array([0.0, 1.0, 0.0]), _CHANGE_SECONDS * self._fps)
        self.speed: float | None = None
        self.turn = 0.0
        self.route, self._points = _NO_ROUTE, np.empty(0)
        # The guide's x, z and heading, and how far along the route it is.
        self.guide = np.zeros(4)

    def ask(self, speed: float | None, turn: float | None, path: ArrayLike | None) -> None:
        """Change what is given, and keep the rest. A turn ends a path, and a path a turn."""
        check_one_course(turn, path)
        wanted = self.speed if speed is None else read_speed(speed) * self.scale
        if turn is not None:
            self.turn, self.route = min(max(read_turn(turn), -SHARPEST_TURN), SHARPEST_TURN), _NO_ROUTE
            if self.turn != turn:
                self._notify("turn", f"A turn of {turn:g} degrees a second is too sharp; using {self.turn:g}.")
        # A game may give the same path on every frame: that is no reason to start it again.
        if path is not None and not (self.route.length and np.array_equal(read_path(path), self._points)):
            self._points = read_path(path)
            self.turn, self.route = 0.0, Route.through(self._points * self.scale, complex(*self.guide[:2]))
            self.guide[3] = 0
        self.speed = wanted
        self._asked.aim(np.array([min(wanted or 0.0, 100.0), wanted is None, math.radians(self.turn)]))

    def start_from(self, is_under_way: bool) -> None:
        """Ease toward what is asked from the gait's own speed, or from standing."""
        target = self._asked.target
        self._hold(np.array([0.0, is_under_way, 0.0]))
        self._asked.aim(target)

    @contextmanager
    def lead_in(self, weights: Array) -> Iterator[None]:
        """Meanwhile keep off the route, at the speed with which it begins. After that, what is asked holds at once."""
        route, target, pace = self.route, self._asked.target, self.pace(weights)
        is_open = route.length and not route.lap
        self._hold(np.array([pace * _braking(route.length, pace), 0.0, 0.0]) if is_open else target)
        self.route = _NO_ROUTE
        yield
        self.route = route
        self._hold(target)

    def _hold(self, asked: Array) -> None:
        self._asked = Easing(asked, _CHANGE_SECONDS * self._fps)

    def bearing(self, weights: Array) -> float:
        """The direction in which a mix of gaits travels, to the left of where it faces."""
        sideways, forward = weights @ self._traits[:, :2]
        return _bearing(sideways, forward, self._size)

    def orders(self, weights: Array, steered: bool) -> tuple[Array, Array]:
        """The orders for `(frames, gaits)` weights but for the poses' own steps, and each frame's tempo."""
        orders, tempos, route = np.zeros((len(weights), travel.N_ORDERS)), np.empty(len(weights)), self.route
        asked, traits = self._asked.take(len(weights)), weights @ self._traits
        way = route.places, route.spacing, route.length, route.lap
        _give_orders(
            traits, asked, self._asked.target, steered, self.guide, *way, self._size, self._fps, orders, tempos
        )
        return orders, tempos

    def pace(self, weights: Array) -> float:
        """The speed that a mix of gaits comes to under what is asked."""
        traits = (weights @ self._traits).tolist()
        own = math.hypot(traits[0], traits[1])
        return own if self.speed is None else min(self.speed, own * _room(own, traits[-1], self._size) * _QUICKEST)

    def check(self, weights: Array) -> None:
        """Refuse a path, or tell of a speed, that is beyond a mix of gaits."""
        pace = self.pace(weights)
        if self.speed is not None and pace < self.speed:
            asked, used = self.speed / self.scale, pace / self.scale
            self._notify("speed", f"A speed of {asked:g} m/s is too fast for this style; using {used:.2f} m/s.")
        elif self.speed is None and self.route.length and pace < _ON_THE_SPOT * self._size:
            self._notify("path", "This style stays on the spot, so it does not move along the path.")


@compiled
def _bearing(sideways: float, forward: float, size: float) -> float:
    return math.atan2(sideways, forward + _ON_THE_SPOT * size * (math.hypot(sideways, forward) < _ON_THE_SPOT * size))


@compiled
def _braking(distance: float, speed: float) -> float:
    """The share of its speed that the figure keeps, this far from the end of a route."""
    return math.tanh(distance / (_BRAKING_SECONDS * speed + 1e-9))


@compiled
def _room(speed: float, stride: float, size: float) -> float:
    """How many times as long a gait's steps may be made. One that stays on the spot has none."""
    if speed < _ON_THE_SPOT * size:
        return 0.0
    return min(max(_LONGEST_STRIDE * size / max(stride, 1e-9), _STRETCH_LIMITS[0]), _STRETCH_LIMITS[1])


@compiled
def _give_orders(
    traits: Array,
    asked: Array,
    target: Array,
    steered: bool,
    guide: Array,
    places: Array,
    spacing: float,
    length: float,
    lap: float,
    size: float,
    fps: float,
    orders: Array,
    tempos: Array,
) -> None:
    for frame in range(len(traits)):
        sideways, forward, belt_sideways, belt_forward, drift, travels, stride = traits[frame]
        own, order = math.hypot(sideways, forward), orders[frame]
        room = _room(own, stride, size)
        fastest = own * room * _QUICKEST
        speed, turn = min(max(asked[frame, 0] + asked[frame, 1] * own, 0.0), fastest), asked[frame, 2]
        if len(places):
            # The guide takes no time to reach its speed, so that it is where a steady walker would be.
            steady = min(target[0] + target[1] * own, fastest)
            braking = 1.0 if lap else _braking(length - guide[3], steady)
            speed, guide[3] = speed * braking, guide[3] + steady * braking / fps
            if lap and guide[3] > length + lap:
                guide[3] -= lap
            at = min(max(int(guide[3] / spacing), 0), len(places) - 2)
            share = guide[3] / spacing - at
            for part in range(3):
                guide[part] = places[at, part] + share * (places[at + 1, part] - places[at, part])
            turn = speed * places[at, 3]
        else:
            step = turned(1j * speed / fps, guide[2] + turn / fps / 2)
            guide[0], guide[1], guide[2] = guide[0] + step.real, guide[1] + step.imag, guide[2] + turn / fps

        ratio = speed / own if steered and room else 1.0
        tempo = 0.7 + 0.3 * ratio
        if ratio > 1:
            # People go faster by longer and by quicker steps alike; short steps have more to gain by length.
            tempo = ratio / min(ratio ** min(0.5 + 0.5 * math.log(room), 0.95), room)
        # Short steps come with less swing in every joint, down to standing. Turning on the spot takes some.
        stretch, turning = ratio / tempo, 0.7 * ramp(abs(turn), 0.0, 0.3)
        vigour = 1 - (1 - min(stretch, 1.0)) ** 2 * (1 - turning)
        # The steps take the rest of the stretch. Toward standing that tends to a half, where the quotient is 0 / 0.
        near_rest = 0.05 * (1 - ramp(vigour, 0.0, 0.5))
        tempos[frame], order[travel.VIGOUR] = tempo, vigour
        order[travel.STRETCH] = (stretch + near_rest / 2) / (vigour + near_rest)
        order[travel.DRIFT], order[travel.BEARING] = drift * tempo * vigour, _bearing(sideways, forward, size)
        order[travel.FOLLOW] = min(max(travels, 0.0), 1.0)
        order[travel.BELT] = math.hypot(belt_sideways, belt_forward) * tempo * vigour
        order[travel.GUIDE_SPEED], order[travel.GUIDE_TURN] = speed, turn
        order[travel.GUIDE_X], order[travel.GUIDE_Z], order[travel.GUIDE_HEADING] = guide[0], guide[1], guide[2]
