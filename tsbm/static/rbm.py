"""The restricted Boltzmann machine (Smolensky, 1986; Hinton, 2002)."""

import numbers
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from tsbm.engine.estimator import check_choice
from tsbm.engine.machine import Annealable, Machine
from tsbm.engine.program import evaluate
from tsbm.engine.settings import with_settings
from tsbm.engine.spike_slab import SpikeSlab, spike_slab_weights
from tsbm.engine.tensors import Floats, Tensor, Variable, column_sums, side_by_side, square
from tsbm.engine.weights import Weight, Weights
from tsbm.errors import TsbmError
from tsbm.static.base import COMPLETING_STEPS
from tsbm.static.coding import CategoricalCoding, Coding
from tsbm.static.columns import Array, Columns, Matrix
from tsbm.static.fitting import Lesson, Stage
from tsbm.static.layers import Layers
from tsbm.static.negatives import tempered_fantasy
from tsbm.static.rows import Batch
from tsbm.static.sampling import Source

THIN_EPOCHS, THIN_DECAY = 30, 0.5


@with_settings
class RBM(Layers):
    """Binary hidden units over binary, Gaussian, spike-and-slab or categorical visible ones. For binary ones:

        E = -a'v - b'h - v'W h

    It learns by contrastive divergence, with `persistent` chains, or by parallel tempering at `n_temperatures`.
    A missing value is inferred or, where most are missing as ratings are, left out of its row's machine
    (Salakhutdinov, Mnih and Hinton, 2007).

    >>> from sklearn.datasets import load_digits
    >>> RBM(n_hidden=30, random_state=0).fit_transform(load_digits().data).shape
    (1797, 30)
    """

    n_hidden: int = 100
    weight_decay: Any = "auto"
    n_temperatures: int = 1
    missing: Literal["auto", "infer", "ignore"] = "auto"
    missing_value: float | None = None
    categories: Sequence[float] | None = None

    visible_kinds = ("auto", "binary", "gaussian", "spike_slab", "categorical")
    chooses_decay = True

    def check_settings(self) -> None:
        super().check_settings()
        check_choice("missing", self.missing, ("auto", "infer", "ignore"))
        if not isinstance(self.missing_value, numbers.Real | None):
            raise TsbmError(f"missing_value must be a number or None, not {self.missing_value!r}.")
        given = self.categories
        if given is not None and not (np.ndim(given) == 1 and all(isinstance(x, numbers.Real) for x in given)):
            raise TsbmError(f"categories must be one list of numbers, such as [1, 2, 3, 4, 5], not {given!r}.")

    def choose_coding(self, matrix: Matrix, columns: Columns) -> Coding:
        if self.visible == "categorical" or (self.visible == "auto" and self.categories is not None):
            return CategoricalCoding.of(matrix, columns, self.categories)
        return super().choose_coding(matrix, columns)

    def prefix(self, k: int) -> str:
        return ""

    def layer_weights(self, k: int) -> dict[str, Weight]:
        slabs = spike_slab_weights(self.n_visible, self.n_hidden) if self.visible == "spike_slab" else {}
        return super().layer_weights(k) | slabs

    def layer(self, w: Weights, k: int) -> Any:
        if self.visible != "spike_slab":
            return super().layer(w, k)
        # With `P` above each hidden unit's `|W|^2`, every conditional is a proper distribution.
        return SpikeSlab(w.W, w.P + column_sums(square(w.W)), w.m, self.sigma(w), w.a, w.b)

    def machine(self, w: Weights) -> Any:
        return self.layer(w, 0)

    def sources(self, w: Weights) -> list[Source]:
        return [Source(self.machine(w), self.base_bias(0))]

    def stages(self, partial: bool) -> list[Stage]:
        (stage,) = super().stages(partial)
        centring = None if self.visible == "spike_slab" else stage.centring
        stage = replace(stage, title="Training", error=self.reconstruction_error, centring=centring)
        # A table that is mostly gaps has few values for each weight, and is soon learned by heart.
        n_epochs, decay = (THIN_EPOCHS, THIN_DECAY) if self._ignores_gaps else (None, Layers.weight_decay)
        decay = decay if self.weight_decay == "auto" else self.weight_decay
        return [replace(stage, n_epochs=self.n_epochs or n_epochs, weight_decay=decay)]

    def fantasy(self, machine: Annealable, v: Tensor, lesson: Lesson, k: int) -> Tensor:
        if self._ignores_gaps and (known := lesson.batch.known):
            return machine.complete(v, 1 - known, self.cd_steps, sample=True)
        if self.n_temperatures > 1:
            base = Variable(self.coding_.base_bias, constant=True)
            return tempered_fantasy(machine, base, lesson, v, self.batch_size, self.cd_steps, self.n_temperatures)
        return super().fantasy(machine, v, lesson, k)

    # An ignored unit stands at its mean in both phases, so nothing is learned from it.

    @property
    def _ignores_gaps(self) -> bool:
        return self.missing == "ignore" or (self.missing == "auto" and self.coding_.columns.share_missing > 0.5)

    def training_rows(self, machine: Machine, batch: Batch) -> Tensor:
        return super().training_rows(machine, Batch(batch.v) if self._ignores_gaps else batch)

    def seen(self, w: Weights, batch: Batch) -> Tensor:
        return batch.v if self._ignores_gaps else self.completed(w, batch)

    def completed(self, w: Weights, batch: Batch) -> Tensor:
        steps = 1 if self._ignores_gaps else COMPLETING_STEPS
        return self.machine(w).complete(batch.v, batch.known, steps) if batch.known else batch.v

    def inverse_transform(self, H: Any) -> Array:
        """Return the rows that these hidden states, (rows, n_hidden), stand for."""

        def visible(w: Weights, h: Tensor) -> Tensor:
            slabs = [h * w.m] if self.visible == "spike_slab" else []
            machine: Machine = self.machine(w)
            return machine.visible(side_by_side([h, *slabs]))

        return self._from_hidden(H, self.n_hidden, visible)

    @property
    def components_(self) -> Floats:
        """The weights, (n_hidden, visible units), on the standardised columns where they are real."""
        return self.weights_["W"].T

    @property
    def intercept_visible_(self) -> Floats:
        return evaluate(self.machine(Weights.of(self.weights_)).visible_bias)[0].ravel()

    @property
    def intercept_hidden_(self) -> Floats:
        return evaluate(self.machine(Weights.of(self.weights_)).hidden_bias)[0].ravel()
