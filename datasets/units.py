"""Up axes, lengths and rates, as users and files name them."""

import math

import numpy as np

from tsbm.datasets.rotations import Floats
from tsbm.errors import TsbmError

UP_AXES = ("y", "z", "x", "-y", "-z", "-x")
INCH = 0.0254
METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": INCH, "cmu": INCH / 0.45, "dm": 0.1, "ft": 0.3048}
_LONG_NAMES = {"inch": "in", "inches": "in", "foot": "ft", "feet": "ft"} | {
    f"{prefix}{spelling}{plural}": f"{prefix[:1]}m"
    for prefix in ("", "deci", "centi", "milli")
    for spelling in ("metre", "meter")
    for plural in ("", "s")
}


def check_positive(value: float | str, name: str) -> float:
    """Return `value` as a finite float above zero."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not 0 < number < math.inf:
        raise TsbmError(f"{name} is {value!r}; give a number above zero.")
    return number


def check_up(up: str) -> str:
    """Return an axis typed as "Z" or "+z" in its usual spelling, "z"."""
    axis = str(up).strip().lower().removeprefix("+")
    if axis not in UP_AXES:
        raise TsbmError(f"up is {up!r}; give one of {', '.join(sorted(UP_AXES, reverse=True))}.")
    return axis


def up_vector(up: str) -> Floats:
    """The `(3,)` unit vector of an axis such as "y" or "-z"."""
    axis = check_up(up)
    vector = np.zeros(3)
    vector["xyz".index(axis[-1])] = -1 if axis[0] == "-" else 1
    return vector


def upright(up: str) -> Floats:
    """The rotation, to multiply row vectors by, that takes `up` to Y."""
    axis, sign = "xyz".index(up[-1]), -1 if up.startswith("-") else 1
    return np.eye(3)[:, [(axis - 1) % 3, axis, (axis + 1) % 3]] * (sign, sign, 1)


def metres_in(units: str | float) -> float:
    """The metres in a unit given by name ("cm", "inches") or as a number."""
    name = str(units).strip().lower()
    try:
        return check_positive(METRES_PER_UNIT.get(_LONG_NAMES.get(name, name), name), "units")
    except TsbmError:
        known = ", ".join(METRES_PER_UNIT)
        raise TsbmError(f"units is {units!r}; give one of {known}, or the metres in one unit.") from None
