"""Starting values that are worked out from the training data, so that training begins near a good answer."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from tsbm.engine.tensors import Indices
from tsbm.engine.weights import Weight, Weights
from tsbm.temporal.sequences import Array
from tsbm.temporal.windows import Reel

if TYPE_CHECKING:
    from tsbm.temporal.core import TemporalCore

WINDOWS = 2000  # are plenty for a few numbers a feature
RIDGE = 1e-3


def start_from_data(
    model: "TemporalCore", w: Weights, layout: Mapping[str, Weight], reel: Reel, targets: Indices
) -> None:
    """Start binary units at their base rates, and real ones as a regression on each one's own past."""
    roles = {name: weight.role for name, weight in layout.items() if weight.role}
    if model.visible == "binary":
        rates = model.rates_.clip(1e-3, 1 - 1e-3)
        for name in (name for name, role in roles.items() if role == "visible bias"):
            w[name].value[:] = np.log(rates / (1 - rates))
    elif "autoregression" in roles.values():
        windows = reel.windows(targets[:: -(-len(targets) // WINDOWS)], model.order + 1)
        slopes, intercepts, deviations = _own_past_regression(windows, model.history_noise)
        for name, role in roles.items():
            if role == "autoregression":
                w[name].value[: slopes.size] = np.vstack([np.diag(lag) for lag in slopes.T])
            elif role == "visible bias":
                w[name].value[:] = intercepts
            else:
                w[name].value[:] = np.maximum(np.log(deviations + 1e-12), layout[name].floor)


def _own_past_regression(windows: Array, noise: float) -> tuple[Array, Array, Array]:
    """From (windows, frames, features), return (features, lags) slopes, intercepts, and what is left over."""
    means = windows.mean(axis=0, dtype=np.float64).T
    centred = windows.transpose(2, 1, 0) - means[..., None]
    covariance = centred @ centred.swapaxes(1, 2) / len(windows)
    ridge = noise**2 + RIDGE * covariance[:, -1:, -1:] + 1e-12
    with_frame = covariance[:, :-1, -1]
    lags = covariance[:, :-1, :-1] + ridge * np.eye(with_frame.shape[1])
    slopes = np.linalg.solve(lags, with_frame[..., None])[..., 0]
    left_over = covariance[:, -1, -1] - (slopes * with_frame).sum(axis=1)
    return slopes, means[:, -1] - (slopes * means[:, :-1]).sum(axis=1), np.sqrt(left_over.clip(0))
