"""The deep Boltzmann machine's energy, and mean-field inference in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tsbm.engine.machine import Machine, Term
from tsbm.engine.rbm import RBM
from tsbm.engine.tensors import Tensor, bernoulli, cut, row_sums, side_by_side, sigmoid, softplus, total
from tsbm.engine.units import Binary, Joined, Units

BOUND_SWEEPS = 30  # Each makes the bound tighter.


@dataclass(frozen=True)
class Alternating:
    """Links the even layers, side by side, to the odd ones. No layer touches another of its own parity."""

    W: Sequence[Tensor]

    def up(self, signal: Tensor) -> Tensor:
        return self._across(signal, parity=0)

    def down(self, h: Tensor) -> Tensor:
        return self._across(h, parity=1)

    @property
    def widths(self) -> list[int]:
        return [self.W[0].rows, *(W.cols for W in self.W)]

    def drive(self, k: int, layers: Mapping[int, Tensor]) -> Tensor:
        """Return what layer `k` gets from those of its neighbours that are given."""
        below = [layers[k - 1] @ self.W[k - 1]] if k - 1 in layers else []
        return total(below + ([layers[k + 1] @ self.W[k].T] if k + 1 in layers else []))

    def _across(self, state: Tensor, parity: int) -> Tensor:
        numbers = range(len(self.widths))
        layers = dict(zip(numbers[parity::2], cut(state, self.widths[parity::2]), strict=True))
        return side_by_side([self.drive(k, layers) for k in numbers[1 - parity :: 2]])


@dataclass(frozen=True)
class Deep(Machine):
    """Layer 0 is the visible one. With each layer's state `x` measured from its mean:

        E = -sum b_k'x_k - sum (x_(k-1) - mean_(k-1))'W_k (x_k - mean_k)

    Inference is one pass up, then `n_sweeps` of mean field. The hidden state is the layers side by side.
    """

    units: Units
    links: Alternating
    centred_biases: Sequence[Tensor]
    means: Sequence[Tensor]
    n_sweeps: int
    clamped: Mapping[int, Tensor] = field(default_factory=dict)

    @property
    def depth(self) -> int:
        return len(self.links.W)

    def bias(self, k: int) -> Tensor:
        drive = self.links.drive(k, self._signals(dict(enumerate(self.means))))
        return (Binary() if k else self.units).shifted(self.centred_biases[k], -drive)

    def infer(self, v: Tensor, known: Tensor | None = None, sample: bool = False) -> tuple[list[Tensor], list[Tensor]]:
        """Return every layer's means, the visible one's first and with its gaps filled, and the hidden layers' logits.

        With `sample`, a gap gets a draw.
        """
        layers, logits = {0: v}, {}
        for k in range(1, self.depth + 1):
            # Nothing has come from above yet, so what comes from below counts twice.
            drive, usual = (self.links.drive(k, self._signals({k - 1: x})) for x in (layers[k - 1], self.means[k - 1]))
            twice = 2 if k < self.depth else 1
            logits[k] = self.centred_biases[k] - twice * usual + twice * drive
            layers[k] = self.clamped.get(k) or sigmoid(logits[k])
        for _ in range(self.n_sweeps):
            if known:
                guess = (self.units.sample if sample else self.units.mean)(self.bias(0), self.links.drive(0, layers))
                layers[0] = known * v + (1 - known) * guess
            for k in range(1, self.depth + 1):
                logits[k] = self.bias(k) + self.links.drive(k, self._signals(layers))
                layers[k] = self.clamped.get(k) or sigmoid(logits[k])
        return list(layers.values()), list(logits.values())

    def decode(self, k: int, state: Tensor) -> Tensor:
        """Return what a state of layer `k` stands for: one pass down, on which what comes from above counts twice."""
        for below in range(k - 1, 0, -1):
            state = sigmoid(
                self.centred_biases[below] + 2 * self.links.drive(below, {below + 1: state - self.means[below + 1]})
            )
        return self.units.mean(self.bias(0), self.links.drive(0, {1: state}))

    def energy(self, layers: Sequence[Tensor]) -> Tensor:
        signals, energy = self._signals(dict(enumerate(layers))), self.units.energy(layers[0], self.bias(0))
        for k in range(1, self.depth + 1):
            energy = energy - row_sums(layers[k] * (self.bias(k) + self.links.drive(k, {k - 1: signals[k - 1]})))
        return energy

    def free_energy(self, v: Tensor) -> Tensor:
        """Return the variational free energy, which is never below the true one."""
        layers, logits = self.infer(v)
        return self.energy(layers) - total(row_sums(softplus(x) - x * sigmoid(x)) for x in logits)

    def hidden(self, v: Tensor, sample: bool = False) -> Tensor:
        return side_by_side([(bernoulli if sample else sigmoid)(logit) for logit in self.infer(v)[1]])

    def visible(self, h: Tensor, sample: bool = False) -> Tensor:
        drive = self.links.drive(0, {1: cut(h, self.links.widths[1:])[0]})
        return (self.units.sample if sample else self.units.mean)(self.bias(0), drive)

    def features(self, v: Tensor) -> Tensor:
        return self.infer(v)[0][-1]

    def chain(
        self, v: Tensor, gibbs_steps: int = 0, mean_field_steps: int = 0, sample_visibles: bool = False
    ) -> Tensor:
        if gibbs_steps:
            even = self.as_rbm().chain(self._even_layers(v), gibbs_steps, sample_visibles=True)
            v = cut(even, self.links.widths[::2])[0]
        return super().chain(v, 0, mean_field_steps)

    def as_rbm(self) -> RBM:
        """Return the same distribution as an RBM, whose visible units are all the even layers."""
        biases, widths = [self.bias(k) for k in range(self.depth + 1)], self.links.widths[::2]
        units = Joined([self.units, *[Binary()] * (len(widths) - 1)], widths)
        return RBM(units, self.links, side_by_side(biases[::2]), side_by_side(biases[1::2]))

    def terms(self, v: Tensor) -> list[Term]:
        settled = replace(self, n_sweeps=max(self.n_sweeps, BOUND_SWEEPS))
        rbm, even = self.as_rbm(), settled._even_layers(v)
        return [Term(rbm, even, offset=rbm.free_energy(even) - settled.free_energy(v) if self.depth > 1 else 0.0)]

    def _even_layers(self, v: Tensor) -> Tensor:
        return side_by_side([v, *map(bernoulli, self.infer(v)[1][1::2])])

    def _signals(self, layers: Mapping[int, Tensor]) -> dict[int, Tensor]:
        return {k: x if k else self.units.signal(x) for k, x in layers.items()}
