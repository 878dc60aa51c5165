"""A deep belief net: an RBM on top, and directed layers that carry its state down to the visibles."""

from collections.abc import Sequence
from dataclasses import dataclass

from tsbm.engine.machine import Annealable, Machine, Term
from tsbm.engine.rbm import RBM
from tsbm.engine.tensors import Tensor, detach, row_sums, softplus


@dataclass(frozen=True)
class Stack(Machine):
    """Chains run in `top` alone. The `lower` layers' hidden biases serve only on the way up."""

    lower: Sequence[RBM]
    top: Annealable

    def up(self, v: Tensor) -> Tensor:
        for layer in self.lower:
            v = layer.hidden(v)
        return v

    def down(self, h: Tensor, sample: bool = False) -> Tensor:
        for layer in reversed(self.lower):
            h = layer.visible(h, sample)
        return h

    def hidden(self, v: Tensor, sample: bool = False) -> Tensor:
        return self.top.hidden(self.up(v), sample)

    def visible(self, h: Tensor, sample: bool = False) -> Tensor:
        return self.down(self.top.visible(h, sample), sample)

    def chain(
        self, v: Tensor, gibbs_steps: int = 0, mean_field_steps: int = 0, sample_visibles: bool = False
    ) -> Tensor:
        ending = self.top.chain(self.up(v), gibbs_steps, mean_field_steps, sample_visibles)
        return self.down(ending, sample_visibles)

    def contrast(self, v: Tensor, start: Tensor, steps: int, sample_visibles: bool) -> tuple[Tensor, Tensor]:
        """Train the top greedily, on the probabilities that the layers below give it."""
        loss, fantasy = self.top.contrast(detach(self.up(v)), self.up(start), steps, sample_visibles=False)
        return loss, self.down(fantasy)

    def free_energy(self, v: Tensor) -> Tensor:
        """Return the variational bound, with the hidden units at their means."""
        term = self._bound(v, sample=False)
        return self.top.free_energy(term.value) - term.offset

    def terms(self, v: Tensor) -> list[Term]:
        return [self._bound(v, sample=True)]

    def _bound(self, v: Tensor, sample: bool) -> Term:
        """Add up `log p(v | h) - log q(h | v)` through the layers."""
        offset: Tensor | float = 0.0
        for layer in self.lower:
            h, logit = layer.hidden(v, sample), layer.hidden_input(v)
            offset, v = layer.log_p_visible(v, h) - row_sums(h * logit - softplus(logit)) + offset, h
        return Term(self.top, v, offset)
