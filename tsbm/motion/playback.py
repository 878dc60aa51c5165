"""Features at the model's rate, played at any rate and tempo, with the feet's contacts."""

import math
from collections.abc import Callable

import numpy as np

from tsbm.jit import compiled
from tsbm.motion.contacts import Touch, soles
from tsbm.motion.curves import Array, spline
from tsbm.motion.features import N_TRAVEL, Poser
from tsbm.motion.legs import Limbs
from tsbm.motion.spatial import ramp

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
        self._touch, self._width = Touch(limbs, fps), past.shape[1]
        # Features, then contacts. Travel and contacts belong to the step between two rows, so they are kept as
        # running sums, whose differences give the right amount for a step of any length.
        self._rows = np.pad(past, [(0, 0), (0, len(limbs.joints))])
        self._rows[:, :N_TRAVEL] = np.outer([-1, 0], past[1, :N_TRAVEL] / fps)
        self._clock, self._last_frame = 1.0, self._rows[1].copy()
        self._last_controls = np.full(len(usual) + 1, np.nan)

    @property
    def rows_ahead(self) -> float:
        """How far the clock is from the first row that has yet to be drawn."""
        return len(self._rows) - self._clock

    def take(self, weights: Array, vigours: Array, advances: Array) -> tuple[Array, Array]:
        """Each frame's features, with its step (sideways, forward, turn) for their travel, and its contacts.

        A frame has `(gaits,)` weights, a factor on the joints' swing, and the rows by which the clock advances.
        """
        times, weights, vigours = _schedule(
            self._clock, advances, len(self._rows), weights, vigours, self._last_controls
        )
        if len(weights):
            self._draw(weights, vigours)
        frames = spline(self._rows, times)
        down, spent = _into_steps(frames, advances, self._last_frame, self._width), int(times[-1]) - 1
        self._rows, self._clock = self._rows[spent:], float(times[-1]) - spent
        return frames, down

    def _draw(self, weights: Array, vigours: Array) -> None:
        rows, usual = self.source(weights), weights @ self._usual
        # Contacts are told from the model's own motion, which neither steering nor a seed has bent.
        points = soles(self._limbs, *self._poser.on_the_spot(rows, -self._level))
        down = self._touch.weights(points, *_with_vigour(rows, usual, vigours))
        rows = rows if self._join is None else self._join(rows)
        self._rows = _extended(self._rows, rows, down, vigours, self._fps)


@compiled
def _schedule(
    clock: float, advances: Array, n_rows: int, weights: Array, vigours: Array, last: Array
) -> tuple[Array, Array, Array]:
    """Each frame's time, and the weights and vigour at the moment when each new row falls due: two rows ahead."""
    times, n_gaits = np.empty(len(advances)), weights.shape[1]
    for frame in range(len(times)):
        clock += advances[frame]
        times[frame] = clock
    count = max(int(clock) + 3 - n_rows, 0)
    due_weights, due_vigours, row = np.empty((count, n_gaits)), np.empty(count), 0
    for frame in range(len(times)):
        stop = max(int(times[frame]) + 3 - n_rows, row)
        for column in range(n_gaits + 1):
            now = weights[frame, column] if column < n_gaits else vigours[frame]
            before, last[column] = now if math.isnan(last[column]) else last[column], now
            for due in range(row, stop):
                then = now + (before - now) * min((times[frame] + 2 - n_rows - due) / advances[frame], 1.0)
                if column < n_gaits:
                    due_weights[due, column] = then
                else:
                    due_vigours[due] = then
        row = stop
    return times, due_weights, due_vigours


@compiled
def _with_vigour(rows: Array, usual: Array, vigours: Array) -> tuple[Array, Array]:
    """Scale the rows' swing in place. Return their travel over the floor as it was, and its usual speed."""
    travel, speeds, width = np.empty((len(rows), N_TRAVEL)), np.empty(len(rows)), rows.shape[1]
    for row in range(len(rows)):
        belt = usual[row, width], usual[row, width + 1], 0.0
        speeds[row] = math.hypot(usual[row, 0] + belt[0], usual[row, 1] + belt[1])
        for column in range(width):
            if column < N_TRAVEL:
                travel[row, column] = rows[row, column] + belt[column]
            still = 0.0 if column < N_TRAVEL else usual[row, column]
            rows[row, column] += (vigours[row] - 1) * (rows[row, column] - still)
    return travel, speeds


@compiled
def _extended(old: Array, rows: Array, down: Array, vigours: Array, fps: float) -> Array:
    """`old` followed by the new rows with their contacts. Feet that hardly swing stay down."""
    whole, width = np.empty((len(old) + len(rows), old.shape[1])), rows.shape[1]
    for at in range(len(whole)):
        row = at - len(old)
        for column in range(old.shape[1]):
            if row < 0:
                whole[at, column] = old[at, column]
            elif column < N_TRAVEL:
                whole[at, column] = whole[at - 1, column] + rows[row, column] / fps
            elif column < width:
                whole[at, column] = rows[row, column]
            else:
                contact = max(down[row, column - width], 1 - ramp(vigours[row], 0.0, 0.25))
                whole[at, column] = whole[at - 1, column] + contact
    return whole


@compiled
def _into_steps(frames: Array, advances: Array, last: Array, width: int) -> Array:
    """Turn the frames' running sums into their differences, in place, and return the contacts."""
    down = np.empty((len(frames), frames.shape[1] - width))
    for frame in range(len(frames)):
        for column in range(frames.shape[1]):
            if not N_TRAVEL <= column < width:
                frames[frame, column], last[column] = frames[frame, column] - last[column], frames[frame, column]
            if column >= width:
                # The spline ripples a little beside each change of contact.
                down[frame, column - width] = min(max(1.1 * frames[frame, column] / advances[frame] - 0.05, 0.0), 1.0)
    return down
