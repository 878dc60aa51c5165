"""Where a walker goes and where its feet are. Y is up, Z is ahead at the start and X is to the left."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsbm.datasets.walkers_gaits import Gait

Array = NDArray[np.float64]

RATE = 120  # plans are laid out this many times a second, whatever the clip's frame rate
ANKLE_HEIGHT = 0.08
BALL = np.array([0.0, -0.055, 0.135])  # the toe joint, from the ankle
HEEL = np.array([0.0, -ANKLE_HEIGHT, -0.05])
FOOT_FLAT = 0.1  # share of the cycle from the heel's strike until the sole is down


def ease(x: Array) -> Array:
    """Rise from 0 to 1 as `x` does, at rest at both ends."""
    x = np.clip(x, 0, 1)
    return x * x * (3 - 2 * x)


def on_ground(heading: Array, left: Array | float, ahead: Array | float) -> Array:
    """Level vectors (n, 3), given relative to headings in radians."""
    sin, cos = np.sin(heading), np.cos(heading)
    return np.stack([left * cos + ahead * sin, np.zeros_like(sin), ahead * cos - left * sin], axis=-1)


def _rocked(pivot: Array, pitch: Array) -> tuple[Array, Array]:
    """How far the ankle goes up and ahead when the foot tips about a point of its own."""
    _, down, along = pivot
    sin, cos = np.sin(pitch), np.cos(pitch)
    return down * (1 - cos) + along * sin, along * (1 - cos) - down * sin


class Foot(NamedTuple):
    """The ankle's positions (n, 3), and angles (n,) in radians. A positive pitch lifts the heel."""

    ankle: Array
    heading: Array
    pitch: Array
    toe_pitch: Array


class Steps:
    """A walk's path and rhythm at `times` (RATE a second), and the footprints along it."""

    def __init__(self, gait: Gait, times: Array, turn: Array, variation: float, rng: np.random.Generator):
        self.gait, self.times, self._variation, self._rng = gait, times, variation, rng
        pace = 1 + self.drift(0.025)
        self.turn = np.radians(turn)
        self.heading = self._integral(self.turn)
        self.path = self._integral(on_ground(self.heading, 0.0, gait.speed * pace))
        # In whole cycles; the left heel lands at each whole number.
        self.phase = self._integral(gait.speed / gait.stride * pace) + rng.uniform()

    def drift(self, size: float) -> Array:
        """A slow random wobble with this standard deviation: no two steps are quite alike."""
        hertz, start = self._rng.uniform((0.08, 0), (0.6, 1), (4, 2)).T
        waves: Array = np.sin(2 * np.pi * (np.outer(self.times, hertz) + start)).sum(axis=1)
        return waves * size * self._variation / 2**0.5

    def foot(self, side: int) -> Foot:
        """The left (+1) or right (-1) foot."""
        gait = self.gait
        phase = self.phase + (0.5 if side < 0 else 0)
        step = (np.floor(phase) - np.floor(phase[0])).astype(int)
        within = phase % 1
        swing = np.clip((within - gait.stance) / (1 - gait.stance), 0, 1)

        # Each footprint lies beside the place that the hips pass a little before the middle of its stance.
        passing = np.searchsorted(phase, np.floor(phase[0]) + np.arange(step[-1] + 2) + 0.38 * gait.stance)
        passing = np.minimum(passing, len(phase) - 1)
        left, ahead, twist = self._variation * self._rng.normal(0, (0.005, 0.006, 0.02), (len(passing), 3)).T
        prints = self.path[passing] + on_ground(self.heading[passing], side * gait.width + left, ahead)
        headings = self.heading[passing] + side * np.radians(gait.toe_out) + twist

        moved = ease(swing**0.88)
        heading = headings[step] + moved * np.diff(headings)[step]
        pitch = self._pitch(within)
        # The foot rocks on its heel as it lands and on its ball as it leaves, so neither slips.
        (ball_rise, ball_shift), (heel_rise, heel_shift) = _rocked(BALL, pitch), _rocked(HEEL, pitch)
        shift = ball_shift + np.where(swing > 0, moved, pitch < 0) * (heel_shift - ball_shift)
        arc = np.sin(np.pi * swing) ** 2
        # The higher of the two rises keeps the sole off the floor; in the air, the corner is rounded.
        rise = (ball_rise + heel_rise + np.hypot(ball_rise - heel_rise, 0.03 * arc)) / 2
        ankle = prints[step] + moved[:, None] * np.diff(prints, axis=0)[step] + on_ground(heading, 0.0, shift)
        ankle[:, 1] = ANKLE_HEIGHT + rise + gait.lift * (1 + self.drift(0.05)) * arc
        # The toes lie flat while the heel rises, and straighten as they find room.
        straight = np.where(swing > 0, ease(swing * (1.2 + 6 * gait.lift)) ** 2, pitch < 0)
        return Foot(ankle, heading, pitch, pitch * straight)

    def _pitch(self, within: Array) -> Array:
        gait = self.gait
        heel_off, highest = 0.5 * gait.stance, gait.stance + 0.12 * (1 - gait.stance)
        landing = -gait.strike * (1 - ease(within / FOOT_FLAT))
        # The heel peels off slowly and then snaps up.
        leaving = 1.2 * gait.push * ease(np.clip((within - heel_off) / (highest - heel_off), 0, 1) ** 2.2)
        reaching = -(1.2 * gait.push + gait.strike) * ease((within - highest) / (1 - highest))
        return np.radians(landing + leaving + reaching)

    def _integral(self, rate: Array) -> Array:
        total = np.cumsum(rate, axis=0) / RATE
        from_start: Array = total - total[np.searchsorted(self.times, 0)]
        return from_start
