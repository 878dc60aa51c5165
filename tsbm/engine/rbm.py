"""The restricted Boltzmann machine, with full or factored weights."""

from dataclasses import dataclass
from typing import Protocol

from tsbm.engine.machine import Annealable
from tsbm.engine.tensors import Tensor, bernoulli, row_sums, sigmoid, softplus
from tsbm.engine.units import Binary, Gaussian, Joined, Units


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
class Scaled:
    """Links made stronger or weaker, on the way up and on the way down."""

    links: Links
    upward: Tensor | float
    downward: Tensor | float

    def up(self, signal: Tensor) -> Tensor:
        return self.upward * self.links.up(signal)

    def down(self, h: Tensor) -> Tensor:
        return self.downward * self.links.down(h)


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


@dataclass(frozen=True)
class RBM(Annealable):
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

    def log_p_visible(self, v: Tensor, h: Tensor) -> Tensor:
        """Return `log p(v | h)`."""
        drive, units, bias = self.links.down(h), self.units, self.visible_bias
        return row_sums(units.signal(v) * drive) - units.energy(v, bias) - units.log_integral(bias, drive)

    def tempered(self, beta: Tensor, base: Tensor | None) -> "RBM":
        units = self.units.tempered(beta) if base else self.units
        if not base:
            # With nothing known of the data, Gaussian units start around one of the machine's own modes.
            gaussian = isinstance(self.units, Gaussian)
            base = self.chain(self.visible_bias, mean_field_steps=10) if gaussian else 0 * self.visible_bias
        visible_bias = base + beta * (self.visible_bias - base)
        return RBM(units, Scaled(self.links, beta, beta), visible_bias, beta * self.hidden_bias)

    def log_weight_of_hidden(self, h: Tensor) -> Tensor:
        return row_sums(h * self.hidden_bias) + self.units.log_integral(self.visible_bias, self.links.down(h))

    @property
    def n_hidden(self) -> int:
        return self.hidden_bias.cols

    @property
    def is_binary(self) -> bool:
        parts = self.units.parts if isinstance(self.units, Joined) else [self.units]
        return all(isinstance(units, Binary) for units in parts)


def centred_rbm(units: Units, links: Links, a: Tensor, b: Tensor, v_mean: Tensor, h_mean: Tensor) -> RBM:
    """Return the machine whose layers interact through their departures from these means.

    It can be any RBM, but its gradients are far better behaved (Montavon and Müller, 2012).
    """
    return RBM(units, links, units.shifted(a, -links.down(h_mean)), b - links.up(units.signal(v_mean)))
