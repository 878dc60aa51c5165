"""Which way is up and how long a unit is, for files that do not say."""

import math

import numpy as np

from tsbm.datasets.body import Body, unit
from tsbm.datasets.rotations import Floats
from tsbm.datasets.units import METRES_PER_UNIT, UP_AXES, up_vector

_USUAL_HEIGHT = 1.72
_LEG_SHARE = 0.48  # Hip to ankle, of a person's height.
# The heights in metres for which each unit is believed. Rarer units need a more ordinary height.
_BELIEVABLE = {
    "m": (1.0, 2.4),
    "cm": (1.0, 2.4),
    "mm": (1.0, 2.4),
    "in": (1.3, 2.3),
    "cmu": (1.2, 2.15),
    "dm": (1.4, 2.1),
    "ft": (1.5, 2.0),
}
_CUSTOM = {"y": 0.3, "z": 0.15}


def infer_up(body: Body, expected: str | None = None) -> str:
    """The axis along which the figure stands upright on a steady floor.

    No one cue is enough: a crawler is not upright, a climber has no steady floor, and many files put the
    hips at zero, not the floor. The `expected` axis gives way only to clear evidence.
    """
    upright = _upright(body)
    figure = body.points[:, figure_points(body)] / body.size

    def score(axis: str) -> float:
        direction = up_vector(axis)
        low, floor, high = np.quantile((figure @ direction).min(axis=1), [0.1, 0.5, 0.9])
        at_zero = 0.9 * math.exp(-((min(abs(floor), 1) / 0.05) ** 2))
        unsteady = min(2.5 * (high - low), 1.0)
        prior = 2.1 if axis == expected else _CUSTOM.get(axis, 0)
        return float(2 * upright @ direction + at_zero - unsteady + prior)

    return max(UP_AXES, key=score)


def figure_points(body: Body) -> list[int]:
    """The points of the figure itself, without a fixed root or the props that hang from it."""
    return body.branch(body.hips)


def _upright(body: Body) -> Floats:
    """The mean direction from feet to hips and on up the trunk: length 1 for someone standing."""
    if body.legs is None:
        if named := body.named_ankles():
            return np.asarray(unit(body.points[:, body.hips] - body.centre(named)).mean(axis=0))
        trunk = [limb.hub for limb in body.limbs] or figure_points(body)
        # Without legs, which end is the top is only a guess.
        return np.asarray(0.8 * unit(body.centre(trunk) - body.points[:, body.hips]).mean(axis=0))
    hips, _, ankles = map(list, zip(*map(body.leg_points, body.legs.paths), strict=True))
    legs = unit(body.centre(hips) - body.centre(ankles))
    shoulders = [body.leg_points(path)[0] for limb in body.limbs if limb is not body.legs for path in limb.paths]
    spine = unit(body.centre(shoulders) - body.centre(hips)) if shoulders else legs
    return np.asarray((0.65 * legs + 0.35 * spine).mean(axis=0))


def infer_metres_per_unit(body: Body, up: str) -> float:
    """The standard unit that gives the figure a person's height, else the scale that makes it 1.72 m."""
    height = standing_height(body, up)
    if not height:
        return 1.0
    believed = [
        METRES_PER_UNIT[name]
        for name, (least, most) in _BELIEVABLE.items()
        if least <= height * METRES_PER_UNIT[name] <= most
    ]
    others = [limb for limb in body.limbs if limb is not body.legs and not body.named_as_arms(limb)]
    if not believed and others and _upright(body) @ up_vector(up) < 0.75:
        # An animal on all fours need not be a person's size.
        believed = [metres for metres in (1.0, 0.01, 0.001) if 0.3 <= height * metres <= 3]
    exact = _USUAL_HEIGHT / height
    return min(believed, key=lambda metres: abs(math.log(metres / exact)), default=exact)


def standing_height(body: Body, up: str) -> float:
    """In the file's units. From the legs' bones where there are any, so that all clips of a rig agree."""
    if body.legs is None:
        points = body.points[:, figure_points(body)]
        heights = points @ up_vector(up)
        floor, top = np.median(heights.min(axis=1)), np.median(heights.max(axis=1))
        extent = np.median(np.ptp(points, axis=1).max(axis=1))
        # An upper body alone hovers where its legs would hold it.
        return float(max(top, extent) if 0 < floor < 2 * extent else extent)
    path = body.legs.paths[0]
    hip, _, ankle = body.leg_points(path)
    leg = float(body.lengths[path[path.index(hip) + 1 : path.index(ankle) + 1]].sum())
    # Rounded, since lengths measured in different poses differ in their last digits.
    return float(f"{leg / _LEG_SHARE:.6g}")
