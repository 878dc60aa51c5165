"""Smooth curves through values of which some are missing or unsure (Whittaker's smoother)."""

import numpy as np
from scipy.linalg import solveh_banded

from tsbm.motion.curves import Array

EXACT = 1e9  # a weight under which a value does not give way


def smoothed(values: Array, weights: Array, bend: float = 0.0, tension: float = 0.0, fade: float = 1e-9) -> Array:
    """Curves near `(frames, k)` values, with `(frames, k)` or `(frames, 1)` weights that are 0 in a gap.

    At weight 1, `bend` and `tension` are the frames over which curvature and slope are evened out. `fade` is the
    weight with which the curves are drawn to zero.
    """
    n, result = len(values), np.empty(values.shape)
    band = np.zeros((3, n))
    for stencil, cost in ((1, -2, 1), bend**4), ((1, -1), tension**2):
        for lag in range(len(stencil)):
            for at in range(len(stencil) - lag):
                band[lag, at : at + max(n - len(stencil) + 1, 0)] += cost * stencil[at] * stencil[at + lag]
    alike: dict[bytes, list[int]] = {}
    for column, own in enumerate(np.broadcast_to(weights, values.shape).T):
        alike.setdefault(own.tobytes(), []).append(column)
    for columns in alike.values():
        own = np.broadcast_to(weights, values.shape)[:, columns[:1]]
        system = np.vstack([band[0] + own[:, 0] + fade, band[1:]])
        result[:, columns] = solveh_banded(system, own * np.where(own > 0, values[:, columns], 0), lower=True)
    return result


def noise_of(values: Array) -> Array:
    """The deviation of white noise in each smooth column, from its sixth differences. Spikes count little."""
    if len(values) < 8:
        return np.zeros(values.shape[1])
    sizes = np.abs(np.diff(values, 6, axis=0)) / np.sqrt(924)
    return np.asarray(np.sqrt(np.mean(np.minimum(sizes, 4.5 * np.median(sizes, axis=0)) ** 2, axis=0)))
