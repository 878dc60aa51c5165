"""The distribution over one frame that a model makes of its context, and the chains that explore it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

from tsbm.engine.tensors import Tensor, bernoulli, detach, row_sums, sigmoid, softplus
from tsbm.engine.units import Units


class Links(Protocol):
    """The weights between the two layers."""

    def up(self, signal: Tensor) -> Tensor: ...

    def down(self, h: Tensor) -> Tensor: ...


@dataclass(frozen=True)
class Dense:
    """The interaction `v'W h`."""

    W: Tensor

    def up(self, signal: Tensor) -> Tensor:
        return signal @ self.W

    def down(self, h: Tensor) -> Tensor:
        return h @ self.W.T


@dataclass(frozen=True)
class Factored:
    """The interaction `sum (Wv'v) * (Wh'h) * gates`, with `Wh` stored as factors x hidden."""

    Wv: Tensor
    Wh: Tensor
    gates: Tensor | float

    def up(self, signal: Tensor) -> Tensor:
        return ((signal @ self.Wv) * self.gates) @ self.Wh

    def down(self, h: Tensor) -> Tensor:
        return ((h @ self.Wh.T) * self.gates) @ self.Wv.T


class Machine(ABC):
    """A two-layer Boltzmann machine, one for each row of a batch."""

    @abstractmethod
    def free_energy(self, v: Tensor) -> Tensor:
        """Return `-log p(v)` but for a constant of each row."""

    @abstractmethod
    def hidden(self, v: Tensor, sample: bool = False) -> Tensor:
        """Return the hidden units' means given `v`, or a draw."""

    @abstractmethod
    def visible(self, h: Tensor, sample: bool = False) -> Tensor:
        """Return the visible units' means given `h`, or a draw."""

    def gibbs(self, v: Tensor, steps: int, sample_visibles: bool) -> Tensor:
        for _ in range(steps):
            v = self.visible(self.hidden(v, sample=True), sample_visibles)
        return v

    def mean_field(self, v: Tensor, steps: int) -> Tensor:
        for _ in range(steps):
            v = self.visible(self.hidden(v))
        return v

    def contrast(self, v: Tensor, fantasy: Tensor) -> Tensor:
        """Return the loss whose gradient is contrastive divergence."""
        return self.free_energy(v) - self.free_energy(detach(fantasy))


@dataclass(frozen=True)
class RBM(Machine):
    """Binary hidden units: `E = units.energy(v, a) - links(v, h) - b'h`."""

    units: Units
    links: Links
    visible_bias: Tensor
    hidden_bias: Tensor

    def hidden_input(self, v: Tensor) -> Tensor:
        return self.hidden_bias + self.links.up(self.units.signal(v))

    def free_energy(self, v: Tensor) -> Tensor:
        return self.units.energy(v, self.visible_bias) - row_sums(softplus(self.hidden_input(v)))

    def hidden(self, v: Tensor, sample: bool = False) -> Tensor:
        return (bernoulli if sample else sigmoid)(self.hidden_input(v))

    def visible(self, h: Tensor, sample: bool = False) -> Tensor:
        return (self.units.sample if sample else self.units.mean)(self.visible_bias, self.links.down(h))
