"""The distribution over one frame that a model makes of its context, and the one chain that explores it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from tsbm.engine.tensors import Tensor, detach


@dataclass(frozen=True)
class Term:
    """One part of a likelihood: `machine`'s probability of `value`, times `exp(offset)`.

    Parts are mixed in proportion to `exp(log_share)` and, if `implicit`, to their partition functions too.
    """

    machine: "Annealable"
    value: Tensor
    offset: Tensor | float = 0.0
    log_share: Tensor | None = None
    implicit: bool = False


class Machine(ABC):
    """A Boltzmann machine of two layers, one for each row of a batch."""

    @abstractmethod
    def free_energy(self, v: Tensor) -> Tensor:
        """Return `-log p(v)` but for a constant of each row."""

    @abstractmethod
    def hidden(self, v: Tensor, sample: bool = False) -> Tensor:
        """Return the hidden state's mean given `v`, or a draw."""

    @abstractmethod
    def visible(self, h: Tensor, sample: bool = False) -> Tensor:
        """Return the visible units' means given `h`, or a draw."""

    @abstractmethod
    def terms(self, v: Tensor) -> list[Term]:
        """Break the likelihood of `v` into parts whose partition functions can be found."""

    def features(self, v: Tensor) -> Tensor:
        """Return the probabilities of the binary hidden units."""
        return self.hidden(v)

    def chain(
        self, v: Tensor, gibbs_steps: int = 0, mean_field_steps: int = 0, sample_visibles: bool = False
    ) -> Tensor:
        """Take Gibbs steps from `v`, then mean-field steps."""
        for _ in range(gibbs_steps):
            v = self.visible(self.hidden(v, sample=True), sample_visibles)
        for _ in range(mean_field_steps):
            v = self.visible(self.hidden(v))
        return v

    def complete(self, v: Tensor, known: Tensor, steps: int, sample: bool = False) -> Tensor:
        """Take mean-field steps, or Gibbs steps, in which the `known` visible units stay as they are."""
        given = known * v
        for _ in range(steps):
            v = given + (1 - known) * self.chain(v, int(sample), int(not sample), sample)
        return v

    def contrast(self, v: Tensor, start: Tensor, steps: int, sample_visibles: bool) -> tuple[Tensor, Tensor]:
        """Return the loss whose gradient is contrastive divergence, and the end of the chain from `start`."""
        fantasy = detach(self.chain(start, steps, sample_visibles=sample_visibles))
        return self.free_energy(v) - self.free_energy(fantasy), fantasy


class Annealable(Machine):
    """A machine whose partition function can be found, by enumeration or by annealing."""

    links_visibles: ClassVar[bool] = False  # to each other, so that they cannot be summed out

    @property
    @abstractmethod
    def n_hidden(self) -> int: ...

    @property
    def is_binary(self) -> bool:
        return False

    @abstractmethod
    def log_weight_of_hidden(self, h: Tensor) -> Tensor:
        """Return the log of `exp(-E)` summed over all but the binary hidden units, which are set to `h`."""

    @abstractmethod
    def tempered(self, beta: Tensor, base: Tensor | None) -> "Annealable":
        """Return a machine that is this one at `beta` 1, and at 0 has hidden units that do nothing.

        Its visible bias is then `base`, if given.
        """

    def terms(self, v: Tensor) -> list[Term]:
        return [Term(self, v)]
