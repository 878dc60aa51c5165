"""One RBM, or several that are trained in turn, each on the hidden probabilities of the one below."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from tsbm.engine.estimator import check_number
from tsbm.engine.machine import Annealable
from tsbm.engine.program import evaluate
from tsbm.engine.rbm import RBM, Dense, Links, centred_rbm
from tsbm.engine.settings import Rates, with_settings
from tsbm.engine.tensors import Floats, Tensor, column_means, detach
from tsbm.engine.units import Binary, Units, logits
from tsbm.engine.weights import Weight, Weights, bias, fixed, prefixed
from tsbm.errors import TsbmError
from tsbm.static.base import StaticModel
from tsbm.static.core import layer_sizes
from tsbm.static.fitting import WATCHED_ROWS, Centring, Lesson, Stage
from tsbm.static.negatives import divergence, persistent_fantasy, sparsity_loss
from tsbm.static.rows import Batch, Rows

STARTING_ACTIVITY = 0.2  # of hidden units; from a half, they learn dense codes that model the data less well


def rbm_weights(
    means: Any, base_bias: Any, n_hidden: int, hidden_rate: float = 0.5, pace: float = 1.0
) -> dict[str, Weight]:
    """Declare a centred RBM that starts at the visible units' base rates."""
    return {
        "W": Weight(len(means), n_hidden, pace=pace),
        "a": bias(len(means), start=base_bias),
        "b": bias(n_hidden, start=logits(hidden_rate)),
        "v_mean": fixed(1, len(means), start=means),
        "h_mean": fixed(1, n_hidden, start=hidden_rate),
    }


@with_settings
class Sparse(StaticModel):
    """A model whose hidden units can be pushed towards a mean activity."""

    sparsity_target: float | None = None
    sparsity_cost: float = 1.0

    def check_settings(self) -> None:
        super().check_settings()
        check_number("sparsity_cost", self.sparsity_cost)
        if self.sparsity_target is not None:
            check_number("sparsity_target", self.sparsity_target, least=1e-3, below=1)

    @property
    def starting_activity(self) -> float:
        return self.sparsity_target or STARTING_ACTIVITY

    def with_sparsity(self, loss: Tensor, *layers: Tensor) -> Tensor:
        target = self.sparsity_target
        return sum((self.sparsity_cost * sparsity_loss(h, target) for h in layers), loss) if target else loss


@with_settings
class Layered(Sparse):
    """What models of one or more hidden layers share."""

    n_hidden: Any = 100
    persistent: bool = True
    learning_rate: Rates = 1e-2
    momentum: float = 0.3  # With more, the weights run on ahead of the persistent chains.
    weight_decay: float = 0.01

    @property
    def sizes(self) -> tuple[int, ...]:
        return layer_sizes(self.n_hidden)

    def check_settings(self) -> None:
        super().check_settings()
        layer_sizes(self.n_hidden)


@with_settings
class Layers(Layered):
    centering: bool = True

    def prefix(self, k: int) -> str:
        return f"{k + 1}."

    def layer_weights(self, k: int) -> dict[str, Weight]:
        n_below, coding = (self.n_visible, *self.sizes)[k], self.coding_
        means, base_bias = (np.zeros(n_below), 0.0) if k else (coding.means, coding.base_bias)
        return rbm_weights(means, base_bias, self.sizes[k], self.starting_activity, pace=1.0 if k else self.first_pace)

    def layout(self) -> dict[str, Weight]:
        layout = self.sigma_weights(self.n_visible)
        for k in range(len(self.sizes)):
            layout |= prefixed(self.prefix(k), self.layer_weights(k))
        return layout

    def links(self, k: int, W: Tensor) -> Links:
        return Dense(W)

    def layer_units(self, w: Weights, k: int) -> Units:
        return Binary() if k else self.units(w)

    def layer(self, w: Weights, k: int) -> RBM:
        own = w.part(self.prefix(k))
        parts = (self.layer_units(w, k), self.links(k, own.W), own.a, own.b)
        return centred_rbm(*parts, own.v_mean, own.h_mean) if self.centering else RBM(*parts)

    def below(self, w: Weights, k: int, v: Tensor) -> Tensor:
        """Return what layer `k` takes for its visible units."""
        for lower in range(k):
            v = self.layer(w, lower).features(v)
        return v

    def base_bias(self, k: int) -> Floats:
        return logits(self.weights_[self.prefix(k) + "v_mean"][0]) if k else self.coding_.base_bias

    def fantasy(self, machine: Annealable, v: Tensor, lesson: Lesson, k: int) -> Tensor:
        if self.persistent:
            return persistent_fantasy(machine, lesson, v, self.batch_size, self.cd_steps, self.prefix(k))
        return machine.chain(v, self.cd_steps, sample_visibles=k > 0 or self.samples_visibles)

    def stages(self, partial: bool) -> list[Stage]:
        return [self._stage(k) for k in range(len(self.sizes))]

    def _stage(self, k: int) -> Stage:
        prefix = self.prefix(k)

        def loss(w: Weights, lesson: Lesson) -> Tensor:
            machine = self.layer(w, k)
            v = detach(self.below(w, k, self.training_rows(self.layer(w, 0), lesson.batch)))
            return self.with_sparsity(divergence(machine, v, self.fantasy(machine, v, lesson, k)), machine.features(v))

        def error(w: Weights, batch: Batch) -> Tensor:
            v = self.below(w, k + 1, batch.v)
            for lower in range(k, -1, -1):
                v = self.layer(w, lower).visible(v)
            return self.relative_error(batch, v)

        def means(w: Weights, batch: Batch) -> dict[str, Tensor]:
            visible = {prefix + "v_mean": self.below(w, k, batch.v)}
            return (visible if k else {}) | {prefix + "h_mean": self.below(w, k + 1, batch.v)}

        def biases(w: Weights) -> dict[str, Tensor]:
            return {prefix + "a": self.layer(w, k).visible_bias, prefix + "b": self.layer(w, k).hidden_bias}

        own = [*prefixed(prefix, self.layer_weights(k)), *["log_sigma"] * (k == 0)]
        prepare = partial(self._start_at_base_rates, k) if k else None
        return Stage(f"Layer {k + 1}", loss, error, own, prepare, Centring(means, biases))

    def _start_at_base_rates(self, k: int, w: Weights, rows: Rows, rng: np.random.Generator) -> None:
        own = w.part(self.prefix(k))
        (rates,) = evaluate(column_means(self.below(w, k, rows.some(WATCHED_ROWS, rng).as_batch().v)))
        own.v_mean.value[:], own.a.value[:] = rates, logits(rates)

    def filters(self, layer: int = -1) -> Floats:
        """Return each unit of a hidden layer as a pattern over the visible units: the product of the weights below."""
        self._check_fitted()
        return chained([self.weights_[self.prefix(k) + "W"] for k in range(len(self.sizes))], layer)


def chained(matrices: Sequence[Floats], layer: int) -> Floats:
    """Multiply weights from the first hidden layer, number 1, up to `layer`; -1 is the top."""
    product, *above = matrices[: layer_number(layer, len(matrices))]
    for matrix in above:
        product = product @ matrix
    return product.T


def layer_number(layer: Any, depth: int) -> int:
    if layer not in (-1, *range(1, depth + 1)):
        raise TsbmError(f"layer must be from 1 to {depth}, or -1 for the top, not {layer!r}.")
    return depth if layer == -1 else int(layer)
