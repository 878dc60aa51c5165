"""The spike-and-slab RBM (Courville, Bergstra and Bengio, 2011): each hidden unit switches a real one on."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tsbm.engine.machine import Annealable
from tsbm.engine.tensors import (
    Tensor,
    Variable,
    bernoulli,
    exp,
    log,
    normal,
    row_sums,
    side_by_side,
    sigmoid,
    softplus,
    square,
)
from tsbm.engine.weights import Weight, bias

SLAB_MEAN = 10


def spike_slab_weights(n_visible: int, n_hidden: int) -> dict[str, Weight]:
    # A unit moves the visibles by `m W`, but `W` alone must stay small for the variance to be finite.
    return {
        "W": Weight(n_visible, n_hidden, spread=0.01 / SLAB_MEAN, pace=1 / SLAB_MEAN),
        "m": bias(n_hidden, start=SLAB_MEAN),
        "P": Weight(n_visible, n_hidden, spread=0.0, floor=0.0, pace=0.03),
    }


@dataclass(frozen=True)
class SpikeSlab(Annealable):
    """With `r = (v - a) / sigma`, spikes `h`, and slabs `s` of unit precision:

        E = (1 + P h)'r^2 / 2 - r'W(s * h) + |s - m * h|^2 / 2 - b'h

    `W`, `m` and `sigma` absorb the paper's precisions `c` and `l`. The hidden state is `h` and `s * h` side by side.
    """

    W: Tensor
    P: Tensor
    slab_mean: Tensor  # m
    sigma: Tensor | float
    visible_bias: Tensor
    hidden_bias: Tensor

    @property
    def n_hidden(self) -> int:
        return self.W.cols

    def residual(self, v: Tensor) -> Tensor:
        return (v - self.visible_bias) / self.sigma

    def hidden_input(self, v: Tensor) -> Tensor:
        r = self.residual(v)
        return self.hidden_bias + (r @ self.W) * ((r @ self.W) / 2 + self.slab_mean) - square(r) @ self.P / 2

    def free_energy(self, v: Tensor) -> Tensor:
        return row_sums(square(self.residual(v))) / 2 - row_sums(softplus(self.hidden_input(v)))

    def features(self, v: Tensor) -> Tensor:
        return sigmoid(self.hidden_input(v))

    def hidden(self, v: Tensor, sample: bool = False) -> Tensor:
        spikes = bernoulli(self.hidden_input(v)) if sample else self.features(v)
        slabs = self.residual(v) @ self.W + self.slab_mean
        return side_by_side([spikes, spikes * (normal(slabs, 1.0) if sample else slabs)])

    def visible(self, h: Tensor, sample: bool = False) -> Tensor:
        spikes, slabs = h.columns(0, self.n_hidden), h.columns(self.n_hidden, h.cols)
        precision = 1 + spikes @ self.P.T
        r = slabs @ self.W.T / precision
        return self.visible_bias + self.sigma * (normal(r, exp(-log(precision) / 2)) if sample else r)

    def tempered(self, beta: Tensor, base: Tensor | None) -> "SpikeSlab":
        return replace(self, W=beta * self.W, P=beta * self.P, hidden_bias=beta * self.hidden_bias)

    def log_weight_of_hidden(self, h: Tensor) -> Tensor:
        # Given the spikes, integrate out `r`, and then the slabs one at a time by Gaussian elimination.
        precision = 1 + h @ self.P.T
        log_weight = (
            row_sums(h * self.hidden_bias) + row_sums(log(2 * math.pi * self.sigma * self.sigma / precision)) / 2
        )
        spikes = [h.columns(j, j + 1) for j in range(self.n_hidden)]
        # Row j of the slabs' quadratic form, `I - diag(h) W'C W diag(h)`, and their linear term.
        form = [
            Variable(np.eye(1, self.n_hidden, j), constant=True)
            - spike * h * ((self.W.columns(j, j + 1).T / precision) @ self.W)
            for j, spike in enumerate(spikes)
        ]
        linear = self.slab_mean * h
        log_weight = log_weight - row_sums(square(linear)) / 2
        for j in range(self.n_hidden):
            pivot, term = form[j].columns(j, j + 1), linear.columns(j, j + 1)
            log_weight = log_weight + (square(term) / pivot - log(pivot)) / 2
            linear = linear - form[j] * (term / pivot)
            form[j + 1 :] = [row - form[j] * (row.columns(j, j + 1) / pivot) for row in form[j + 1 :]]
        return log_weight
