"""Kinds of visible unit. `drive` is what the hidden units send down."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from tsbm.engine.tensors import (
    Floats,
    Tensor,
    bernoulli,
    cut,
    exp,
    log,
    log_sum_exp,
    multinomial,
    normal,
    row_max,
    row_sums,
    side_by_side,
    sigmoid,
    softmax,
    softplus,
    sparse,
    square,
    total,
)

RAREST = 1e-3


def logits(rates: ArrayLike) -> Floats:
    """Return the biases that give binary units these rates, or nearly, where they are 0 or 1."""
    p = np.clip(rates, RAREST, 1 - RAREST)
    return np.asarray(np.log(p / (1 - p)), np.float32)


class Units(Protocol):
    def signal(self, v: Tensor) -> Tensor:
        """Return what the units send up to the hidden layer."""
        return v

    def energy(self, v: Tensor, bias: Tensor) -> Tensor:
        """Return the units' own part of the energy, one value a row."""
        return -row_sums(v * bias)

    def shifted(self, bias: Tensor, drive: Tensor) -> Tensor:
        """Return the bias that has the same effect as this bias and drive together."""
        return bias + drive

    def tempered(self, beta: Tensor) -> "Units":
        """Return these units at `beta` 1, and at 0 units as broad as standardised data."""
        return self

    def log_integral(self, bias: Tensor, drive: Tensor) -> Tensor:
        """Return the log of `exp(-E)` summed over all values of the units."""

    def mean(self, bias: Tensor, drive: Tensor) -> Tensor: ...

    def sample(self, bias: Tensor, drive: Tensor) -> Tensor: ...


class Binary(Units):
    """`E = -a'v - v'drive`, with `v` 0 or 1. Values between are read as probabilities."""

    def log_integral(self, bias: Tensor, drive: Tensor) -> Tensor:
        return row_sums(softplus(bias + drive))

    def mean(self, bias: Tensor, drive: Tensor) -> Tensor:
        return sigmoid(bias + drive)

    def sample(self, bias: Tensor, drive: Tensor) -> Tensor:
        return bernoulli(bias + drive)


@dataclass(frozen=True)
class Gaussian(Units):
    """`E = |(v - a) / sigma|^2 / 2 - (v / sigma)'drive`."""

    sigma: Tensor | float

    def signal(self, v: Tensor) -> Tensor:
        return v * (1 / self.sigma)

    def energy(self, v: Tensor, bias: Tensor) -> Tensor:
        return row_sums(square(self.signal(v - bias))) / 2

    def log_integral(self, bias: Tensor, drive: Tensor) -> Tensor:
        return row_sums(drive * (self.signal(bias) + drive / 2) + self._log_sigma + math.log(2 * math.pi) / 2)

    def mean(self, bias: Tensor, drive: Tensor) -> Tensor:
        return bias + drive * self.sigma

    def sample(self, bias: Tensor, drive: Tensor) -> Tensor:
        return normal(self.mean(bias, drive), self.sigma)

    shifted = mean

    def tempered(self, beta: Tensor) -> "Gaussian":
        return Gaussian(exp(beta * self._log_sigma))

    @property
    def _log_sigma(self) -> Tensor | float:
        return log(self.sigma) if isinstance(self.sigma, Tensor) else math.log(self.sigma)


@dataclass(frozen=True)
class Counts(Units):
    """One softmax unit, drawn `n_draws` times: the words of a document, or once for a label."""

    n_draws: Tensor
    density: float = 1.0

    def log_integral(self, bias: Tensor, drive: Tensor) -> Tensor:
        return self.n_draws * log_sum_exp(bias + drive)

    def mean(self, bias: Tensor, drive: Tensor) -> Tensor:
        return softmax(bias + drive) * self.n_draws

    def sample(self, bias: Tensor, drive: Tensor) -> Tensor:
        return sparse(multinomial(exp(bias + drive - row_max(bias + drive)), self.n_draws), self.density)


@dataclass(frozen=True)
class Categorical(Units):
    """Many softmax units, laid out level by level: every unit's first level, then every unit's second, and so on.

    `barred` is a row that is hugely negative for the levels that a unit lacks. None lacks its first.
    """

    n_levels: int
    barred: Tensor

    def log_integral(self, bias: Tensor, drive: Tensor) -> Tensor:
        return row_sums(self._levels(bias, drive)[1][-1])

    def mean(self, bias: Tensor, drive: Tensor) -> Tensor:
        inputs, log_sums = self._levels(bias, drive)
        return side_by_side([exp(level - log_sums[-1]) for level in inputs])

    def sample(self, bias: Tensor, drive: Tensor) -> Tensor:
        # From the last level down, each is taken or passed over for one of those before it.
        (inputs, log_sums), drawn = self._levels(bias, drive), []
        left = 1 + 0 * inputs[0]
        for level in range(self.n_levels - 1, 0, -1):
            drawn.append(left * bernoulli(inputs[level] - log_sums[level - 1]))
            left = left - drawn[-1]
        return sparse(side_by_side([left, *reversed(drawn)]), 1 / self.n_levels)

    def _levels(self, bias: Tensor, drive: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Return each level's input, and the log of the summed exponentials up to each."""
        inputs = cut(bias + self.barred + drive, [bias.cols // self.n_levels] * self.n_levels)
        log_sums = inputs[:1]
        for level in inputs[1:]:
            log_sums.append(log_sums[-1] + softplus(level - log_sums[-1]))
        return inputs, log_sums


@dataclass(frozen=True)
class Joined(Units):
    """Units of several kinds side by side."""

    parts: Sequence[Units]
    widths: Sequence[int]

    def signal(self, v: Tensor) -> Tensor:
        return side_by_side([part.signal(*own) for part, own in self._each(v)])

    def energy(self, v: Tensor, bias: Tensor) -> Tensor:
        return total(part.energy(*own) for part, own in self._each(v, bias))

    def log_integral(self, bias: Tensor, drive: Tensor) -> Tensor:
        return total(part.log_integral(*own) for part, own in self._each(bias, drive))

    def mean(self, bias: Tensor, drive: Tensor) -> Tensor:
        return side_by_side([part.mean(*own) for part, own in self._each(bias, drive)])

    def sample(self, bias: Tensor, drive: Tensor) -> Tensor:
        return side_by_side([part.sample(*own) for part, own in self._each(bias, drive)])

    def tempered(self, beta: Tensor) -> "Joined":
        return Joined([part.tempered(beta) for part in self.parts], self.widths)

    def _each(self, *tensors: Tensor) -> Iterator[tuple[Units, tuple[Tensor, ...]]]:
        return zip(self.parts, zip(*(cut(x, self.widths) for x in tensors), strict=True), strict=True)
