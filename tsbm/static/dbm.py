"""The deep Boltzmann machine (Salakhutdinov and Hinton, 2009)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tsbm.engine.estimator import check_count, check_number
from tsbm.engine.rbm import Dense, Links, Scaled
from tsbm.engine.settings import Rates, check_rates, with_settings
from tsbm.engine.tensors import Floats, Tensor, column_means, cut, detach, row_sums, side_by_side
from tsbm.engine.units import logits
from tsbm.engine.weights import Weight, Weights, bias, fixed
from tsbm.errors import TsbmError
from tsbm.static.base import COMPLETING_STEPS, hidden_rows
from tsbm.static.columns import Array
from tsbm.static.dbn import BeliefNet
from tsbm.static.deep import Alternating, Deep
from tsbm.static.fitting import Centring, Lesson, Stage
from tsbm.static.layers import Layered, chained, layer_number
from tsbm.static.negatives import persistent_fantasy
from tsbm.static.rows import Batch, Rows
from tsbm.static.sampling import Source
from tsbm.static.tuning import fine_tuned

UPPER_PACE = 0.2


class _Pretraining(BeliefNet):
    """RBMs in which a layer that will have two neighbours gets twice the input from the one that it has."""

    def links(self, k: int, W: Tensor) -> Links:
        return Scaled(Dense(W), upward=2 if k < len(self.sizes) - 1 else 1, downward=2 if k else 1)


@with_settings
class DeepMachine(Layered):
    n_hidden: Any = (100, 100)
    n_sweeps: int = 5
    n_pretraining_epochs: int | None = None
    pretraining_rate: Rates = 5e-3
    learning_rate: Rates = 5e-3

    def check_settings(self) -> None:
        super().check_settings()
        check_rates("pretraining_rate", self.pretraining_rate)
        if self.n_pretraining_epochs is not None:
            check_count("n_pretraining_epochs", self.n_pretraining_epochs, least=0)

    def layout(self) -> dict[str, Weight]:
        coding, below, rate = self.coding_, self.n_visible, self.starting_activity
        layout = {"b0": bias(below, start=coding.base_bias), "mean0": fixed(1, below, start=coding.means)}
        for k, n in enumerate(self.sizes, start=1):
            # Two hidden layers whose links change faster than the chains can follow lock each other in one state.
            links = Weight(below, n, pace=self.first_pace if k == 1 else UPPER_PACE)
            layout |= {f"W{k}": links, f"b{k}": bias(n, start=logits(rate)), f"mean{k}": fixed(1, n, rate)}
            below = n
        return layout | self.sigma_weights(self.n_visible)

    def machine(self, w: Weights) -> Deep:
        layers = range(len(self.sizes) + 1)
        links = Alternating([w[f"W{k}"] for k in layers[1:]])
        return Deep(self.units(w), links, [w[f"b{k}"] for k in layers], [w[f"mean{k}"] for k in layers], self.n_sweeps)

    def stages(self, partial: bool) -> list[Stage]:
        def means(w: Weights, batch: Batch) -> dict[str, Tensor]:
            return {f"mean{k}": x for k, x in enumerate(self.machine(w).infer(batch.v)[0]) if k}

        def biases(w: Weights) -> dict[str, Tensor]:
            return {f"b{k}": self.machine(w).bias(k) for k in range(len(self.sizes) + 1)}

        prepare = None if partial or self.n_pretraining_epochs == 0 else self._pretrain
        own = DeepMachine.layout(self)
        return [Stage("Training", self._loss, self.reconstruction_error, own, prepare, Centring(means, biases))]

    def _loss(self, w: Weights, lesson: Lesson) -> Tensor:
        machine, batch = self.machine(w), lesson.batch
        layers, _ = machine.infer(self.drawn(batch.v), batch.known, sample=True)
        rbm, even = machine.as_rbm(), side_by_side([detach(x) for x in layers[::2]])
        if self.persistent:
            fantasy = persistent_fantasy(rbm, lesson, even, self.batch_size, self.cd_steps, "odd layers")
        else:
            fantasy = detach(rbm.chain(even, self.cd_steps, sample_visibles=True))
        # With the even layers at their means, summing out the odd ones is one more step of mean field.
        loss = column_means(rbm.free_energy(even)) - column_means(rbm.free_energy(fantasy))
        if self.sparsity_target:
            for k in range(1, len(layers)):
                # In a centred machine, a layer's mean activity is its bias's business.
                excess = detach(column_means(layers[k]) - self.sparsity_target)
                loss = loss + self.sparsity_cost * row_sums(excess * w[f"b{k}"])
        return loss

    def _pretrain(self, w: Weights, rows: Rows, rng: np.random.Generator) -> None:
        shared = {name: value for name, value in self.get_params().items() if name in _Pretraining().get_params()}
        own = {"n_epochs": self.n_pretraining_epochs, "learning_rate": self.pretraining_rate, "random_state": rng}
        stack = _Pretraining(**shared).set_params(**own, persistent=False, cd_steps=1, validation_fraction=0)
        learned = stack.learn(rows).weights_
        start = {"b0": learned["1.a"]} | {name: learned[name] for name in ["log_sigma"] if name in learned}
        for k in range(1, len(self.sizes) + 1):
            # A layer between two RBMs has a bias from each.
            biases = [learned[name] for name in (f"{k}.b", f"{k + 1}.a") if name in learned]
            start |= {f"W{k}": learned[f"{k}.W"], f"b{k}": np.mean(biases, axis=0), f"mean{k}": learned[f"{k}.h_mean"]}
        for name, value in start.items():
            w[name].value[:] = value

    def sources(self, w: Weights) -> list[Source]:
        machine = self.machine(w)
        rbm, upper = (
            machine.as_rbm(),
            [logits(mean.value[0]) for mean in (w[f"mean{k}"] for k in range(2, len(self.sizes) + 1, 2))],
        )

        def shown(even: Tensor, sample: bool) -> Tensor:
            return cut(rbm.chain(even, 1, sample_visibles=sample), machine.links.widths[::2])[0]

        return [Source(rbm, np.concatenate([self.coding_.base_bias, *upper]), shown)]

    def summed_out(self, w: Weights) -> tuple[int, Callable[[Tensor, Tensor], Tensor]] | None:
        rbm, n_units = self.machine(w).as_rbm(), sum(self.sizes[1::2])
        return (n_units, lambda v, state: -rbm.free_energy(side_by_side([v, state]))) if n_units else None

    def completed(self, w: Weights, batch: Batch) -> Tensor:
        machine = replace(self.machine(w), n_sweeps=COMPLETING_STEPS)
        return machine.infer(batch.v, batch.known)[0][0]

    def infer(
        self,
        X: Any,
        n_sweeps: int | None = None,
        *,
        suppression: float | Sequence[float] = 0.0,
        clamp: Mapping[int, Any] | None = None,
    ) -> list[Array]:
        """Return each hidden layer's probabilities, a list of (rows, units).

        `n_sweeps` of mean field follow one pass up, so 0 is feed-forward inference. `suppression`, one number or
        one for each layer, is taken off the hidden biases, as Reichert, Seriès and Storkey (2011) do against
        clutter; docs/static-studies.md measures it. `clamp` holds layers, numbered from 1, at given states: one row of
        units, or one for each row of `X`.
        """
        n_sweeps, depth = self.n_sweeps if n_sweeps is None else n_sweeps, len(self.sizes)
        check_count("n_sweeps", n_sweeps, least=0)
        if np.shape(suppression) not in ((), (depth,)):
            raise TsbmError(f"suppression must be one number, or one for each of {depth} layers, not {suppression!r}.")
        for shift in (shifts := [0.0, *np.broadcast_to(suppression, depth)]):
            check_number("suppression", shift)
        rows = self._rows(X)
        held = {layer_number(k, depth): np.atleast_2d(state) for k, state in (clamp or {}).items()}
        for k, state in held.items():
            if len(hidden_rows(state, self.sizes[k - 1])) not in (1, len(rows)):
                raise TsbmError(f"layer {k} is clamped to {len(state)} rows; give one, or one for each row of X.")
        states = [np.broadcast_to(state, (len(rows), state.shape[1])) for state in held.values()]

        def layers(w: Weights, batch: Batch) -> list[Tensor]:
            machine = self.machine(w)
            biases = [b - shift for b, shift in zip(machine.centred_biases, shifts, strict=True)]
            clamped = dict(zip(held, cut(batch.labels, [x.shape[1] for x in states]), strict=True)) if held else {}
            machine = replace(machine, centred_biases=biases, n_sweeps=n_sweeps, clamped=clamped)
            return machine.infer(batch.v, batch.known)[0][1:]

        return self._several_for_each_row(rows.labelled(np.hstack(states, dtype=np.float32) if held else None), layers)

    def inverse_transform(self, H: Any, layer: int = -1) -> Array:
        """Return the rows that these states of a hidden layer stand for. Layers count from 1; -1 is the top."""
        k = layer_number(layer, len(self.sizes))
        return self._from_hidden(H, self.sizes[k - 1], lambda w, h: self.machine(w).decode(k, h))

    def filters(self, layer: int = -1) -> Floats:
        """Return each unit of a hidden layer as a pattern over the visible units: the product of the weights below."""
        self._check_fitted()
        return chained([self.weights_[f"W{k + 1}"] for k in range(len(self.sizes))], layer)


@with_settings
class DBM(DeepMachine):
    """Undirected layers of the sizes in `n_hidden`, over binary or Gaussian visible units:

        E = -a'v - v'W1 h1 - b1'h1 - h1'W2 h2 - b2'h2 - ...

    The layers are pretrained as RBMs, then trained together: mean field on the data against persistent chains.

    >>> from sklearn.datasets import load_digits
    >>> X = load_digits().data / 16
    >>> [h.shape for h in DBM(n_hidden=(50, 30), random_state=0).fit(X).infer(X[:5])]
    [(5, 50), (5, 30)]
    """

    def fine_tune(self, X: Any, y: Any, **settings: Any) -> Any:
        """Return a `DBMClassifier` that starts from these weights."""
        from tsbm.static.dbm_classifier import DBMClassifier

        return fine_tuned(self, DBMClassifier, X, y, settings)
