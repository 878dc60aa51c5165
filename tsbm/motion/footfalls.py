"""The steps of a whole clip: the floor under them, when each foot is down, and how badly it slips or sinks."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsbm.datasets import Motion
from tsbm.motion.contacts import PLANTED, Touch, soles
from tsbm.motion.curves import Array, ease, every, frame_step, interpolate, running_mean
from tsbm.motion.floor import fit_floor, floor_height
from tsbm.motion.legs import TIP, Limbs
from tsbm.motion.rig import Body
from tsbm.motion.trimming import speeds

_FPS = 30
_FLAT = 0.003  # metres: a sole this near the floor is on it
# `Touch`'s leeway for a foot that does not slip at all, and for one that slips by this many m/s or more.
_EXACT, _CAPTURED, _SLIDING = 0.04, 0.5, 0.15
# A fault is too small to see below the first, and plain from the second: a slip in m/s, and a depth in metres.
_SEEN_SLIP, _SEEN_DEPTH = (0.01, 0.03), (0.005, 0.012)
_REACH = 7  # frames on each side: about half a stance


def sole_floor(limbs: Limbs, body: Body, clip: Motion) -> Array:
    """The plane on which a clip's planted soles lie."""
    return Footfalls(limbs, *body.poses(clip), body.positions(clip)[:, body.rig.hips], clip.fps).floor


class Footfalls:
    """The soles in unbroken poses, whose hips are at `(frames, 3)` places. `floor` is the plane that they stand on."""

    def __init__(self, limbs: Limbs, turns: Array, moves: Array, hips: Array, fps: float) -> None:
        points, step = soles(limbs, turns, moves), frame_step(fps, _FPS)
        at, every_point = every(step, len(points)), points.reshape(len(points), -1, 3)
        self.floor = fit_floor(every_point[np.arange(len(points)), every_point[..., 1].argmin(axis=1)], fps)
        self._limbs, self._soles = limbs, interpolate(points, at)
        self._soles[..., 1] -= floor_height(self.floor, self._soles[..., ::2])
        self._pace = running_mean(speeds(interpolate(hips, at)[:, ::2], _FPS), _FPS)
        # A contact belongs to the step that ends at its frame.
        self._middles = np.arange(len(points)) - 0.5, at - step / 2
        self._down = self._touch(_CAPTURED)
        # Toes dip as they push off, so the lowest points lie under the floor that the soles stand on.
        self._heights = self._soles[:, :, :TIP, 1].min(axis=2)
        if (self._down > PLANTED).any():
            raised = max(np.quantile(self._heights[self._down > PLANTED], 0.1) - _FLAT * limbs.size, 0)
            self.floor[2], self._heights = self.floor[2] + raised, self._heights - raised

    def contacts(self) -> Array:
        """`(frames, legs)` weights of contact."""
        return self._at_each_frame(self._down)

    def holds(self) -> Array:
        """The same, but briefer where a foot slips little: to hold one that truly lands or lifts only drags it."""
        exact = self._touch(_EXACT)
        return self._at_each_frame(exact + np.minimum(self._slips() / _SLIDING, 1) * (self._down - exact))

    def faults(self) -> Array:
        """`(frames,)`: 1 around a foot that visibly slips or sinks, falling smoothly to 0 where none does."""
        depths = -self._heights / self._limbs.size
        seen = np.maximum(np.interp(self._slips(), _SEEN_SLIP, (0, 1)), np.interp(depths, _SEEN_DEPTH, (0, 1)))
        near = running_mean(_around(seen.max(axis=1), 2 * _REACH).max(axis=1), 2 * _REACH)
        return ease(self._at_each_frame(near[:, None])[:, 0])

    def _touch(self, leeway: float) -> Array:
        if len(self._soles) < 2:
            return np.ones(self._soles.shape[:2])
        travel, paces = np.zeros((len(self._soles), 3)), np.append(self._pace[0], self._pace)
        return Touch(self._limbs, _FPS, leeway).weights(self._soles, travel, paces)

    def _slips(self) -> Array:
        """How fast each sole usually moves in the stance nearest to each sample, at a person's size."""
        slowest, slips = speeds(self._soles, _FPS).min(axis=2) / self._limbs.size, np.zeros(self._down.shape)
        for leg, down in enumerate(self._down[1:].T > 0.5):
            if down.any():
                usual = np.quantile(_around(slowest[down, leg], _REACH), 0.4, axis=1)
                slips[:, leg] = np.interp(np.arange(len(slips)), 1 + np.flatnonzero(down), usual)
        return slips

    def _at_each_frame(self, sampled: Array) -> Array:
        return np.column_stack([np.interp(*self._middles, column) for column in sampled.T])


def _around(values: Array, reach: int) -> Array:
    """Each value with `reach` neighbours on either side, or near an end with more on the other."""
    windows = sliding_window_view(values, min(2 * reach + 1, len(values)))
    return windows[np.clip(np.arange(len(values)) - reach, 0, len(windows) - 1)]
