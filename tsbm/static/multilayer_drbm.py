"""A discriminative RBM on an untrained stochastic layer (Kanno and Yasuda, 2021)."""

import math
from typing import Any, Literal

import numpy as np

from tsbm.engine.estimator import check_choice, check_count, check_number
from tsbm.engine.program import evaluate
from tsbm.engine.settings import with_settings
from tsbm.engine.tensors import (
    Tensor,
    bernoulli,
    column_means,
    less,
    log,
    log_sum_exp,
    row_sums,
    rows_of,
    side_by_side,
    softmax,
    total,
)
from tsbm.engine.units import Binary
from tsbm.engine.weights import Weight, Weights, fixed
from tsbm.static.classifier import Classifier, cross_entropy
from tsbm.static.coding import Coding, RealCoding
from tsbm.static.columns import Columns, Matrix
from tsbm.static.drbm import LabelledRBM, label_weights
from tsbm.static.fitting import Lesson, Stage
from tsbm.static.layers import rbm_weights
from tsbm.static.rbm import RBM
from tsbm.static.rows import Batch, Rows

LAYER_TRAINING = {"persistent": False, "learning_rate": 5e-3, "momentum": 0.9}


@with_settings
class MultilayerDRBM(Classifier):
    """Standardised inputs set a layer `z` of `n_layer_units` that are -1 or +1, and a `DRBM` classifies that:

        p(z_j = 1 | v) = s(2 (b0_j + v'W0_j))        p(y | v) = mean over draws of z of p_DRBM(y | z)

    The labels never train that layer: its weights are random, or those of a Gaussian RBM. That RBM overlooks
    whatever varies less than `layer_variance`, so a larger one resists more noise. There are `n_draws` in training
    and `n_prediction_draws` afterwards, whose noise is fixed by `fit`, so that answers repeat.

    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> MultilayerDRBM(random_state=0).fit(X, y).predict(X[:3])
    array([0, 0, 0])
    """

    n_hidden: int = 100
    n_layer_units: int = 200
    layer: Literal["rbm", "random"] = "rbm"
    layer_variance: float = 1.0
    n_layer_epochs: int | None = None
    n_draws: int = 5
    n_prediction_draws: int = 50
    keeps_chains = False
    usual_updates = 1000, 20_000

    def check_settings(self) -> None:
        super().check_settings()
        check_choice("layer", self.layer, ("rbm", "random"))
        check_number("layer_variance", self.layer_variance, least=1e-3)
        if self.n_layer_epochs is not None:
            check_count("n_layer_epochs", self.n_layer_epochs)

    def choose_coding(self, matrix: Matrix, columns: Columns) -> Coding:
        return RealCoding(columns, standardize=True)

    def layout(self) -> dict[str, Weight]:
        n_inputs, n = self.n_features_in_, self.n_layer_units
        layer = {
            "W0": Weight(n_inputs, n, spread=math.sqrt(2 / n_inputs), pace=0.0),
            "b0": fixed(1, n),
            "noise": fixed(self.n_prediction_draws, n),
        }
        return layer | rbm_weights(np.zeros(n), 0.0, self.n_hidden) | label_weights(len(self.classes_), self.n_hidden)

    def _layer_logits(self, w: Weights, v: Tensor) -> Tensor:
        return 2 * (w.b0 + v @ w.W0)

    def _logits_given(self, w: Weights, bits: Tensor) -> Tensor:
        return LabelledRBM.of(w, Binary(), spins=True).logits(2 * bits - 1)

    def class_logits(self, w: Weights, v: Tensor) -> Tensor:
        draws = (less(rows_of(w.noise, k, k + 1), self._layer_logits(w, v)) for k in range(self.n_prediction_draws))
        return log(total(softmax(self._logits_given(w, bits)) for bits in draws) + 1e-30)

    def stages(self, partial: bool) -> list[Stage]:
        def loss(w: Weights, lesson: Lesson) -> Tensor:
            v, y = lesson.batch.v, lesson.batch.labels
            draws = [self._logits_given(w, bernoulli(self._layer_logits(w, v))) for _ in range(self.n_draws)]
            return -column_means(log_sum_exp(side_by_side([-cross_entropy(logits, y) for logits in draws])))

        def error(w: Weights, batch: Batch) -> Tensor:
            bits = less(rows_of(w.noise, 0, 1), self._layer_logits(w, batch.v))
            return 1 - row_sums(softmax(self._logits_given(w, bits)) * batch.labels)

        return [Stage("Training", loss, error, prepare=self._set_layer)]

    def _set_layer(self, w: Weights, rows: Rows, rng: np.random.Generator) -> None:
        w.noise.value[:] = rng.logistic(size=w.noise.shape)
        if self.layer == "rbm":
            shared: dict[str, Any] = {"batch_size": self.batch_size, "verbose": self.verbose, "random_state": rng}
            rbm = RBM(n_hidden=self.n_layer_units, n_epochs=self.n_layer_epochs, variance=self.layer_variance, **shared)
            own = Weights.of(rbm.set_params(**LAYER_TRAINING).learn(rows).weights_)
            machine = rbm.machine(own)
            w.W0.value[:], w.b0.value[:] = evaluate(machine.units.signal(own.W.T).T / 2, machine.hidden_bias / 2)
