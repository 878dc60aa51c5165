"""A path of ground points, as evenly spaced places with the way that it heads at each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tsbm.errors import TsbmError
from tsbm.motion.curves import Array, running_mean

_SPACING, _MOST_PLACES, _LONGEST = 0.02, 100_000, 100_000.0
# In metres: an end this near the start closes a path, and corners are rounded over about this far.
_CLOSING, _ROUNDING = 0.5, 0.6


def circle(radius: float) -> Array:
    """A closed path, `(points, 2)`, that sets off ahead and bends left, or right if `radius` is negative.

    >>> walker.generate(path=circle(3), speed=1.0)
    """
    angles = np.linspace(0, 2 * np.pi, 241)
    return np.column_stack([radius * (1 - np.cos(angles)), abs(radius) * np.sin(angles)])


def figure_of_eight(radius: float) -> Array:
    """A `circle` to one side and then to the other.

    >>> walker.generate(path=figure_of_eight(2))
    """
    return np.vstack([circle(radius), circle(-radius)[1:]])


def read_path(path: ArrayLike) -> Array:
    """Check a path, and return its `(points, 2)`."""
    try:
        points = np.array(path, dtype=np.float64, ndmin=2)
    except (TypeError, ValueError):
        points = np.empty(0)
    if points.ndim != 2 or points.shape[1] != 2 or not np.isfinite(points).all():
        raise TsbmError("A path is a list of (left, ahead) points in metres, such as [(0, 0), (0, 3), (2, 5)].")
    if len(points) < 2 or np.ptp(points, axis=0).max() < _SPACING:
        raise TsbmError("The path has only one point; give two or more that lie apart, such as [(0, 0), (0, 3)].")
    if np.hypot(*np.diff(points, axis=0, prepend=0).T).sum() > _LONGEST:
        raise TsbmError(f"The path is over {_LONGEST / 1000:g} km long; give metres from where the figure starts.")
    return points


@dataclass(frozen=True)
class Route:
    """`places` holds (x, z, heading, curvature) every `spacing` metres.

    `length` is the way to the end. A closed route then goes round again, in `lap` metres; an open one has 0.
    """

    places: Array
    spacing: float
    length: float
    lap: float

    @classmethod
    def through(cls, points: Array, start: complex) -> "Route":
        """The route from `start` along the `points` of `read_path`."""
        corners = points @ np.array([1, 1j])
        lap = float(np.abs(corners - np.roll(corners, 1)).sum())
        is_closed = abs(corners[-1] - corners[0]) < min(_CLOSING, lap / 8)
        length = abs(corners[0] - start) + (lap if is_closed else float(np.abs(np.diff(corners)).sum()))
        # The laps before and after the one that repeats give it the right headings at both ends.
        corners = np.append(start, np.tile(corners, 3 if is_closed else 1))
        if is_closed:
            corners = np.append(corners, corners[1])
        reached = np.append(0, np.cumsum(np.abs(np.diff(corners))))
        at, spacing = np.linspace(0, reached[-1], min(int(reached[-1] / _SPACING), _MOST_PLACES) + 2, retstep=True)
        places = np.interp(at, reached, corners)
        steps = np.gradient(places)
        heading = np.unwrap(np.arctan2(steps.real, steps.imag))
        heading = running_mean(running_mean(heading, _ROUNDING / spacing), _ROUNDING / spacing)
        table = np.column_stack([places.real, places.imag, heading, np.gradient(heading) / spacing])
        return cls(table, float(spacing), length, lap * is_closed)
