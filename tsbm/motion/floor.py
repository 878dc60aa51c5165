"""Finding the floor under a clip."""

import numpy as np

from tsbm.motion.curves import Array

# Long enough that every gait touches the ground in it.
_CONTACT_SECONDS = 0.75
_OFF_THE_FLOOR = 0.15
# In square metres: across a straight path, or under a figure that stays put, the floor is taken as level.
_SLOPE_PENALTY = 0.1


def fit_floor(lowest_points: Array, fps: float) -> Array:
    """Return the plane `(a, b, c)`, height = a x + b z + c, on which `(frames, 3)` Y-up points come down."""
    contacts = lowest_points[_contact_frames(lowest_points, fps)]
    usual = np.quantile(contacts[:, 1], 0.5, method="lower")
    contacts = contacts[np.abs(contacts[:, 1] - usual) < _OFF_THE_FLOOR]
    centre = contacts.mean(axis=0)
    ground, rise = (contacts - centre)[:, ::2], contacts[:, 1] - centre[1]
    slope = np.linalg.solve(ground.T @ ground + _SLOPE_PENALTY * len(rise) * np.eye(2), ground.T @ rise)
    return np.append(slope, centre[1] - slope @ centre[::2])


def _contact_frames(lowest_points: Array, fps: float) -> list[int]:
    n_spans = max(1, int(len(lowest_points) / max(1, _CONTACT_SECONDS * fps)))
    spans = np.array_split(np.arange(len(lowest_points)), n_spans)
    return [int(span[lowest_points[span, 1].argmin()]) for span in spans]


def floor_height(floor: Array, ground: Array) -> Array:
    """The plane's height at `(..., 2)` ground points (x, z)."""
    return np.asarray(ground @ floor[:2] + floor[2])
