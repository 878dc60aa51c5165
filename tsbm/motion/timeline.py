"""Requests that change with time, and the easing that spreads each change out."""

import logging
import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from tsbm.errors import TsbmError
from tsbm.jit import compiled
from tsbm.motion.curves import Array, ease

logger = logging.getLogger("tsbm")


def is_number(value: object) -> bool:
    """Whether `value` is a finite number."""
    return isinstance(value, (float, int, Real)) and math.isfinite(value)


def is_amount(value: Any) -> bool:
    """Whether `value` is a finite number, zero or more."""
    return is_number(value) and float(value) >= 0


def positive(name: str, value: float) -> float:
    """`value` as a float above zero."""
    if not is_amount(value) or value == 0:
        raise TsbmError(f"{name} must be a number above zero, not {value!r}.")
    return float(value)


def is_timeline(request: object) -> bool:
    """Whether `request` is a list of `(seconds, value)` pairs."""
    pairs = request if isinstance(request, Sequence) else []
    return len(pairs) > 0 and all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs)


def changes(what: str, request: Any, check: Callable[[Any], object], seconds: float) -> dict[float, Any]:
    """The value at each time at which it changes, from None, one value or a timeline. `check` sees them all."""
    found, request = {}, request.tolist() if isinstance(request, np.ndarray) else request
    for time, value in [] if request is None else request if is_timeline(request) else [(0.0, request)]:
        if not is_amount(time):
            raise TsbmError(f"The timeline has the time {time!r}; give seconds from the start, zero or more.")
        if time in found:
            raise TsbmError(f"The timeline has two {what}s at {time:g} s; give one for each time.")
        check(value)
        found[float(time)] = value
    if late := [f"{time:g} s" for time in sorted(found) if time >= seconds]:
        logger.warning("The motion ends at %g s, before the change of %s at %s.", seconds, what, ", ".join(late))
    return {time: value for time, value in found.items() if time < seconds}


class Easing:
    """A vector that takes `n_frames` to follow each change of its target. Changes may overlap."""

    def __init__(self, value: Array, n_frames: float) -> None:
        self.target = value
        self._rest = 1 - ease(np.arange(math.ceil(n_frames) + 1) / n_frames)
        # What each of the coming frames still lacks of the target, in a ring that starts at row `_now`.
        self._lacking, self._now = np.zeros((len(self._rest), len(value))), 0

    def aim(self, target: Array) -> None:
        """Set out toward `target` from the next frame on."""
        _spread(self._lacking, self._now, self._rest, target - self.target)
        self.target = target

    def take(self, n_frames: int) -> Array:
        """The next `(n_frames, size)` values."""
        values = _collect(self._lacking, self._now, self.target, n_frames)
        self._now = (self._now + n_frames) % len(self._rest)
        return values


@compiled
def _spread(lacking: Array, now: int, rest: Array, change: Array) -> None:
    for column in range(len(change)):
        for ahead in range(len(rest) if change[column] else 0):
            lacking[(now + ahead) % len(rest), column] += rest[ahead] * change[column]


@compiled
def _collect(lacking: Array, now: int, target: Array, n_frames: int) -> Array:
    values = np.empty((n_frames, len(target)))
    for frame in range(n_frames):
        row = (now + frame) % len(lacking)
        for column in range(len(target)):
            values[frame, column], lacking[row, column] = target[column] - lacking[row, column], 0.0
    return values
