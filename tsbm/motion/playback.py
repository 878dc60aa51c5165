"""Features at the model's rate, played at any rate and tempo, with the feet's contacts."""

from collections.abc import Callable

import numpy as np

from tsbm.motion.contacts import contacts, soles
from tsbm.motion.curves import Array, ease, interpolate
from tsbm.motion.features import N_TRAVEL, Poser
from tsbm.motion.legs import Limbs

Rows = Callable[[Array], Array]


class Playback:
    """Draws rows from `source(weights)` as its clock comes near them, and interpolates between them.

    `past` is the two rows before the first, at the second of which the clock starts. `join` bends new rows to fit
    them. `usual` holds each gait's mean features, then its speed over a treadmill; `level` is the floor's height.
    """

    def __init__(
        self,
        source: Rows,
        past: Array,
        join: Rows | None,
        usual: Array,
        poser: Poser,
        limbs: Limbs,
        level: float,
        fps: float,
    ) -> None:
        self.source, self._join, self._usual = source, join, usual
        self._poser, self._limbs, self._level, self._fps = poser, limbs, level, fps
        self._width = past.shape[1]
        # Travel and contacts belong to the step between two rows. They are kept as running sums, whose
        # differences give the right amount for a step of any length.
        self._summed = np.r_[:N_TRAVEL, self._width : self._width + len(limbs.joints)]
        self._rows = np.pad(past, [(0, 0), (0, len(limbs.joints))])
        self._rows[:, :N_TRAVEL] = np.outer([-1, 0], past[1, :N_TRAVEL] / fps)
        self._clock, self._sums = 1.0, np.zeros((1, len(self._summed)))
        self._soles: Array | None = None
        self._controls: Array | None = None

    @property
    def rows_ahead(self) -> float:
        """How far the clock is from the first row that has yet to be drawn."""
        return len(self._rows) - self._clock

    def take(self, weights: Array, vigours: Array, advances: Array) -> tuple[Array, Array, Array]:
        """Each frame's features, its step (sideways, forward, turn) and its contacts.

        A frame has `(gaits,)` weights, a factor on the joints' swing, and the rows by which the clock advances.
        """
        clock = np.concatenate([[self._clock], advances]).cumsum()
        controls = np.concatenate([weights, vigours[:, None]], axis=1)
        controls = np.concatenate([controls[:1] if self._controls is None else self._controls, controls])
        # The spline needs two rows beyond the clock. Each is drawn under the controls of that moment.
        if len(due := np.arange(len(self._rows) - 2, int(clock[-1]) + 1)):
            at = np.interp(due, clock, np.arange(len(clock)))
            before = np.minimum(at.astype(int), len(advances) - 1)
            then = controls[before]
            then += (at - before)[:, None] * (controls[before + 1] - then)
            self._extend(then[:, :-1], then[:, -1:])
        frames = interpolate(self._rows, clock[1:])
        sums = np.concatenate([self._sums, frames[:, self._summed]])
        steps, spent = sums[1:] - sums[:-1], max(int(clock[-1]) - 1, 0)
        self._rows, self._clock = self._rows[spent:], clock[-1] - spent
        self._sums, self._controls = sums[-1:], controls[-1:]
        # The spline ripples a little beside each change of contact.
        down = np.minimum(np.maximum(1.1 * steps[:, N_TRAVEL:] / advances[:, None] - 0.05, 0.0), 1.0)
        return frames[:, : self._width], steps[:, :N_TRAVEL], down

    def _extend(self, weights: Array, vigours: Array) -> None:
        rows, usual = self.source(weights), weights @ self._usual
        down = self._contacts(rows, usual)
        if vigours.min() < 1:
            usual[:, :N_TRAVEL] = 0
            rows = rows + (vigours - 1) * (rows - usual[:, : self._width])
            down = np.maximum(down, 1 - ease(4 * vigours))
        rows = np.concatenate([rows if self._join is None else self._join(rows), down], axis=1)
        rows[:, :N_TRAVEL] /= self._fps
        rows[:, self._summed] = self._rows[-1, self._summed] + rows[:, self._summed].cumsum(axis=0)
        self._rows = np.concatenate([self._rows, rows])

    def _contacts(self, rows: Array, usual: Array) -> Array:
        """Told from the model's own motion, which neither steering nor a seed has bent."""
        points = soles(self._limbs, *self._poser.on_the_spot(rows, -self._level))
        travel, belts = rows[:, :N_TRAVEL].copy(), usual[:, self._width :]
        travel[:, :2] += belts
        speeds = np.hypot(usual[:, 0] + belts[:, 0], usual[:, 1] + belts[:, 1])
        is_first = self._soles is None
        if self._soles is None:
            self._soles = points[0].copy()
        down = contacts(points, self._soles, travel, speeds, self._fps, self._limbs.size)
        if is_first and len(down) > 1:
            down[0] = down[1]
            self._rows[0, self._width :] = -down[0]
        return down
