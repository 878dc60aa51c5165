"""Starting values that are worked out from the training data, so that training begins near a good answer."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from tsbm.engine.mixture import cluster_centres
from tsbm.engine.units import logits
from tsbm.engine.weights import Weight, Weights
from tsbm.temporal.fitting import Fitting
from tsbm.temporal.sequences import Array

if TYPE_CHECKING:
    from tsbm.temporal.core import TemporalCore

WINDOWS = 2000  # are plenty for a few numbers a feature
RIDGE = 1e-3
CLUSTERED_FRAMES = 30


def start_from_data(model: "TemporalCore", w: Weights, layout: Mapping[str, Weight], fitting: Fitting) -> None:
    """Start binary units at their base rates, and real ones as a regression on each one's own past."""
    roles = {name: weight.role for name, weight in layout.items() if weight.role}
    for name in (name for name, role in roles.items() if role == "centres"):
        w[name].value[:] = _slow_clusters(fitting, layout[name].rows)
    if model.visible == "binary":
        for name in (name for name, role in roles.items() if role == "visible bias"):
            w[name].value[:] = logits(model.rates_)
    elif "autoregression" in roles.values():
        windows = fitting.some_windows(WINDOWS, model.order + 1)
        slopes, intercepts, deviations = _own_past_regression(windows, model.history_noise)
        for name, role in roles.items():
            if role == "autoregression":
                w[name].value[: slopes.size, : len(slopes)] = np.vstack([np.diag(lag) for lag in slopes.T])
            elif role == "identity":
                w[name].value[:] = np.eye(*w[name].shape)
            elif role == "visible bias":
                w[name].value[:] = intercepts
            elif role == "log sigma":
                w[name].value[:] = np.maximum(np.log(deviations + 1e-12), layout[name].floor)


def _slow_clusters(fitting: Fitting, n_clusters: int) -> Array:
    """Cluster stretches of frames, not single ones, so as to find activities and not phases of a cycle."""
    means = fitting.stretch_means(CLUSTERED_FRAMES)
    if len(means) < n_clusters:
        return np.resize(fitting.some_windows(n_clusters, 1), (n_clusters, means.shape[1]))
    return cluster_centres(means, n_clusters, fitting.rng)


def _own_past_regression(windows: Array, noise: float) -> tuple[Array, Array, Array]:
    """From (windows, frames, features), return (features, lags) slopes, intercepts, and what is left over.

    Burg's method is used because, unlike least squares, it never gives a recurrence that grows.
    """
    mean = windows.mean(axis=(0, 1), dtype=np.float64)
    centred = windows.transpose(2, 1, 0) - mean[:, None, None]
    covariance = centred @ centred.swapaxes(1, 2) / len(windows)
    n_features, length, _ = covariance.shape
    noisy = covariance + (noise**2 + RIDGE * covariance[:, -1:, -1:] + 1e-12) * np.eye(length)
    # Each error is kept as a filter over the window, so that the frames are not gone through again.
    forward = backward = np.broadcast_to(np.eye(length), covariance.shape)
    for _ in range(length - 1):
        forward, backward = forward[:, 1:], backward[:, :-1]
        power = sum(((error @ noisy) * error).sum(axis=(1, 2)) for error in (forward, backward))
        reflection = (2 * ((forward @ noisy) * backward).sum(axis=(1, 2)) / power).reshape(n_features, 1, 1)
        forward, backward = forward - reflection * backward, backward - reflection * forward
    slopes, left_over = -forward[:, 0, :-1], ((forward @ covariance) * forward).sum(axis=(1, 2))
    return slopes, mean * (1 - slopes.sum(axis=1)), np.sqrt(left_over.clip(0))
