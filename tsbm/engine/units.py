"""Kinds of visible unit. `drive` is what the hidden units send down."""

import math
from dataclasses import dataclass
from typing import Protocol

from tsbm.engine.tensors import Tensor, bernoulli, log, normal, row_sums, sigmoid, softplus, square


class Units(Protocol):
    def signal(self, v: Tensor) -> Tensor:
        """Return what the units send up to the hidden layer."""

    def energy(self, v: Tensor, bias: Tensor) -> Tensor:
        """Return the units' own part of the energy, one value a row."""

    def log_integral(self, bias: Tensor, drive: Tensor) -> Tensor:
        """Return the log of `exp(-E)` summed over all values of the units."""

    def mean(self, bias: Tensor, drive: Tensor) -> Tensor: ...

    def sample(self, bias: Tensor, drive: Tensor) -> Tensor: ...


class Binary:
    """`E = -a'v - v'drive`, with `v` 0 or 1. Values between are read as probabilities."""

    def signal(self, v: Tensor) -> Tensor:
        return v

    def energy(self, v: Tensor, bias: Tensor) -> Tensor:
        return -row_sums(v * bias)

    def log_integral(self, bias: Tensor, drive: Tensor) -> Tensor:
        return row_sums(softplus(bias + drive))

    def mean(self, bias: Tensor, drive: Tensor) -> Tensor:
        return sigmoid(bias + drive)

    def sample(self, bias: Tensor, drive: Tensor) -> Tensor:
        return bernoulli(bias + drive)


@dataclass(frozen=True)
class Gaussian:
    """`E = |(v - a) / sigma|^2 / 2 - (v / sigma)'drive`."""

    sigma: Tensor | float

    def signal(self, v: Tensor) -> Tensor:
        return v * (1 / self.sigma)

    def energy(self, v: Tensor, bias: Tensor) -> Tensor:
        return row_sums(square(self.signal(v - bias))) / 2

    def log_integral(self, bias: Tensor, drive: Tensor) -> Tensor:
        log_sigma = log(self.sigma) if isinstance(self.sigma, Tensor) else math.log(self.sigma)
        return row_sums(drive * (self.signal(bias) + drive / 2) + log_sigma + math.log(2 * math.pi) / 2)

    def mean(self, bias: Tensor, drive: Tensor) -> Tensor:
        return bias + drive * self.sigma

    def sample(self, bias: Tensor, drive: Tensor) -> Tensor:
        return normal(self.mean(bias, drive), self.sigma)
