"""Rotations on whole arrays: unit quaternions `(..., 4)` in SciPy's xyzw order, angles in radians.

Euler axes are named as a BVH file lists them: "ZYX" is the matrix product Rz Ry Rx.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

# Nearer to gimbal lock than this, how the turn is shared between the outer axes is rounding noise.
_LOCKED = 1e-9


def _parts(array: ArrayLike) -> list[Floats]:
    array = np.asarray(array, dtype=np.float64)
    return [array[..., index] for index in range(array.shape[-1])]


def identity(*shape: int) -> Floats:
    """No rotation, as a `(*shape, 4)` array."""
    quaternions = np.zeros((*shape, 4))
    quaternions[..., 3] = 1
    return quaternions


def multiply(first: ArrayLike, second: ArrayLike) -> Floats:
    """The product of `(..., 4)` quaternions, as in `world = multiply(parent, local)`."""
    ax, ay, az, aw = _parts(first)
    bx, by, bz, bw = _parts(second)
    return np.stack(
        [
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by + ay * bw + az * bx - ax * bz,
            aw * bz + az * bw + ax * by - ay * bx,
            aw * bw - ax * bx - ay * by - az * bz,
        ],
        axis=-1,
    )


def conjugate(quaternions: ArrayLike) -> Floats:
    """The inverse rotations, `(..., 4)`."""
    inverses: Floats = np.asarray(quaternions, dtype=np.float64) * [-1.0, -1.0, -1.0, 1.0]
    return inverses


def rotate(quaternions: ArrayLike, vectors: ArrayLike) -> Floats:
    """Turn `(..., 3)` vectors by `(..., 4)` quaternions; the leading axes broadcast."""
    x, y, z, w = _parts(quaternions)
    u, v, t = _parts(vectors)
    cx, cy, cz = 2 * (y * t - z * v), 2 * (z * u - x * t), 2 * (x * v - y * u)
    return np.stack([u + w * cx + y * cz - z * cy, v + w * cy + z * cx - x * cz, t + w * cz + x * cy - y * cx], axis=-1)


def from_rotvec(vectors: ArrayLike) -> Floats:
    """Quaternions `(..., 4)` from axis-times-angle vectors `(..., 3)`."""
    x, y, z = _parts(vectors)
    angle = np.sqrt(x * x + y * y + z * z)
    scale = 0.5 * np.sinc(angle / (2 * np.pi))
    return np.stack([x * scale, y * scale, z * scale, np.cos(angle / 2)], axis=-1)


def to_rotvec(quaternions: ArrayLike, shortest: bool = True) -> Floats:
    """Axis-times-angle vectors `(..., 3)`, of at most half a turn.

    With `shortest=False` the quaternion's sign counts, so continuous quaternions pass 180 degrees smoothly.
    """
    x, y, z, w = _parts(quaternions)
    sine = np.sqrt(x * x + y * y + z * z)
    half = np.copysign(np.arctan2(sine, np.abs(w)), w) if shortest else np.arctan2(sine, w)
    scale = 2 * half / np.where(sine > 0, sine, 1)
    return np.stack([x * scale, y * scale, z * scale], axis=-1)


def slerp(start: ArrayLike, end: ArrayLike, fraction: ArrayLike) -> Floats:
    """Go `fraction` `(...)` of the shortest way from `start` to `end` `(..., 4)`, at an even rate."""
    step = to_rotvec(multiply(conjugate(start), end))
    return multiply(start, from_rotvec(step * np.asarray(fraction, dtype=np.float64)[..., None]))


def make_continuous(quaternions: ArrayLike) -> Floats:
    """The same `(frames, ..., 4)` rotations, with signs chosen so that no frame jumps from the last."""
    result = np.array(quaternions, dtype=np.float64)
    jumps = np.einsum("...i,...i->...", result[1:], result[:-1]) < 0
    result[1:] *= np.where(np.logical_xor.accumulate(jumps, axis=0), -1.0, 1.0)[..., None]
    return result


def _axis_indices(axes: str) -> list[int]:
    if not set(axes.upper()) <= set("XYZ") or len(set(axes.upper())) != len(axes):
        raise ValueError(f"Euler axes are X, Y and Z, each at most once, not {axes!r}.")
    return ["XYZ".index(axis) for axis in axes.upper()]


def _handedness(first: int, second: int) -> float:
    return 1.0 if (second - first) % 3 == 1 else -1.0


def from_euler(angles: ArrayLike, axes: str, degrees: bool = False) -> Floats:
    """Quaternions `(..., 4)` from angles `(..., len(axes))` about up to three different axes.

    >>> from_euler([180, 0, 0], "ZYX", degrees=True).round(3)
    array([0., 0., 1., 0.])
    """
    indices = _axis_indices(axes)
    angles = np.asarray(angles, dtype=np.float64)
    halves = [part * (np.pi / 360 if degrees else 0.5) for part in _parts(angles)]
    sines = [np.sin(half) for half in halves] + [0.0] * (3 - len(indices))
    cosines = [np.cos(half) for half in halves] + [1.0] * (3 - len(indices))
    i, j, k = indices + [axis for axis in range(3) if axis not in indices]
    (sa, sb, sc), (ca, cb, cc) = sines, cosines
    sign = _handedness(i, j)
    w, along_i, along_j, along_k = ca * cb, sa * cb, ca * sb, sign * sa * sb
    result = np.empty((*angles.shape[:-1], 4))
    signed = sign * sc
    result[..., i] = along_i * cc + along_j * signed
    result[..., j] = along_j * cc - along_i * signed
    result[..., k] = along_k * cc + w * sc
    result[..., 3] = w * cc - along_k * sc
    return result


def to_euler(quaternions: ArrayLike, axes: str, degrees: bool = False, continuous: bool = False) -> Floats:
    """Angles `(..., len(axes))` that `from_euler` turns back into these rotations.

    With one or two axes, the result is the nearest rotation that they can make. With `continuous`, the
    first array axis is time, and angles run past 180 degrees and through gimbal lock without a jump.
    """
    indices = _axis_indices(axes)
    q = _parts(quaternions)
    if not indices:
        return np.empty((*q[3].shape, 0))
    if len(indices) == 1:
        angles = [2 * np.arctan2(q[indices[0]], q[3])]
    elif len(indices) == 2:
        i, j = indices
        across = _handedness(i, j) * q[3 - i - j]
        mean, spread = np.arctan2(q[i] + q[j], q[3] - across), np.arctan2(q[i] - q[j], q[3] + across)
        angles = [mean + spread, mean - spread]
    else:
        angles = _three_angles(q, indices, continuous)
    result = _wrapped(np.stack(angles, axis=-1))
    if continuous:
        result[1:] -= 2 * np.pi * np.cumsum(np.rint(np.diff(result, axis=0) / (2 * np.pi)), axis=0)
    return result * (180 / np.pi) if degrees else result


def _wrapped(angles: Floats) -> Floats:
    return angles - 2 * np.pi * np.rint(angles / (2 * np.pi))


def _three_angles(q: list[Floats], indices: list[int], continuous: bool) -> list[Floats]:
    """Solve for the outer angles' half sum and half difference, which keeps full precision at the lock."""
    i, j, k = indices
    sign = _handedness(i, j)
    outer = sign * q[k]
    halves, lengths = [], []
    for sine, cosine in ((q[i] + outer, q[3] + q[j]), (q[i] - outer, q[3] - q[j])):
        halves.append(np.arctan2(sine, cosine))
        lengths.append(np.sqrt(sine * sine + cosine * cosine))
    middle = 2 * np.arctan2(lengths[0], lengths[1]) - np.pi / 2
    first, last = halves[0] + halves[1], sign * (halves[0] - halves[1])
    locked = np.minimum(lengths[0], lengths[1]) < _LOCKED
    if locked.any():
        # Only the outer angles' sum (or difference) counts here: hold the last one, and solve for the first.
        held = _held(last, locked) if continuous else np.zeros_like(last)
        solved = np.where(middle > 0, 2 * halves[0] - sign * held, 2 * halves[1] + sign * held)
        first, last = np.where(locked, solved, first), np.where(locked, held, last)
    if not continuous:
        return [first, middle, last]
    # Every rotation has a twin (first + 180, 180 - middle, last + 180): follow whichever is nearer.
    before = [np.concatenate([np.zeros_like(part[:1]), part[:-1]]) for part in (first, middle, last)]
    outer_step = np.abs(_wrapped(first - before[0])) + np.abs(_wrapped(last - before[2]))
    same = outer_step + np.abs(middle - before[1])
    other = 2 * np.pi - outer_step + np.pi - np.abs(middle + before[1])
    twin = np.logical_xor.accumulate(other < same, axis=0)
    return [first + np.pi * twin, np.where(twin, np.pi - middle, middle), last + np.pi * twin]


def _held(values: Floats, unknown: NDArray[np.bool_]) -> Floats:
    """Fill unknown frames from the last known one; those at the start from the first known one, else 0."""
    frames = np.arange(len(values)).reshape(-1, *[1] * (values.ndim - 1))
    source = np.maximum.accumulate(np.where(unknown, np.argmin(unknown, axis=0), frames), axis=0)
    return np.take_along_axis(np.where(unknown, 0.0, values), source, axis=0)
