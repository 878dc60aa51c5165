"""One RBM for each class (Schmah, Hinton, Zemel, Small and Strother, 2008)."""

from dataclasses import replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from tsbm.engine.mixture import Mixture
from tsbm.engine.partition import Doubles
from tsbm.engine.settings import with_settings
from tsbm.engine.tensors import Tensor, column_means, detach
from tsbm.engine.weights import Weight, Weights
from tsbm.static.by_class import ByClass, Objective
from tsbm.static.classifier import cross_entropy
from tsbm.static.components import mixture, mixture_weights, start_components
from tsbm.static.fitting import Lesson, Stage
from tsbm.static.negatives import divergence
from tsbm.static.rows import Rows


@with_settings
class ClassRBMs(ByClass):
    """Gives a row to the class whose RBM finds it likeliest:

        p(y | v) = softmax(level_y - F_y(v))

    The levels stand for the unknown partition functions, and are fitted to the labels. Each RBM learns its own
    class's rows by contrastive divergence, or all learn `p(y | v)`, or both. Trained generatively, it suits few
    rows of very many columns, where a discriminative model has little to go by.

    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> ClassRBMs(random_state=0).fit(X[:200], y[:200]).sample(3, label=7).shape
    (3, 64)
    """

    n_hidden: int = 30
    objective: Objective = "generative"
    keeps_chains = False
    usual_updates = 500, 20_000

    def layout(self) -> dict[str, Weight]:
        return mixture_weights(self, len(self.classes_), self.n_hidden)

    def machine(self, w: Weights) -> Mixture:
        return mixture(self, w)

    def class_logits(self, w: Weights, v: Tensor) -> Tensor:
        return -self.machine(w).energies(v)

    def stages(self, partial: bool) -> list[Stage]:
        def prepare(w: Weights, rows: Rows, rng: np.random.Generator) -> None:
            start_components(self, w, rows, lambda batch: batch.labels)

        return [Stage("Training", self._loss, self.class_error, prepare=prepare)]

    def _loss(self, w: Weights, lesson: Lesson) -> Tensor:
        machine, v, y = self.machine(w), self.drawn(lesson.batch.v), lesson.batch.labels
        own = replace(machine, shares=y)
        fantasy = own.chain(v, self.cd_steps, sample_visibles=self.samples_visibles)
        loss = self.weighed(column_means(cross_entropy(-machine.energies(v), y)), divergence(own, v, fantasy))
        # Chains that stay in one class cannot tell the classes' levels: the labels do.
        return loss + column_means(cross_entropy(w.level + detach(-machine.energies(v) - w.level), y))

    def learn(self, rows: Rows, unlabelled: Rows | None = None, partial: bool = False, goes_on: bool = False) -> Self:
        super().learn(rows, unlabelled, partial, goes_on)
        if self.objective == "generative" and not partial:
            self._fit_levels(rows)
        return self

    def _fit_levels(self, rows: Rows) -> None:
        """Finish the levels by logistic regression: they can lie hundreds of nats from where gradient steps reach."""
        logits = self._for_each_row(rows, lambda w, batch: self.class_logits(w, batch.v)).astype(np.float64)
        labels = rows.extra
        assert labels is not None

        def loss(shifts: Doubles) -> tuple[float, Doubles]:
            log_p = log_softmax(logits + shifts, axis=1)
            return -(labels * log_p).sum(), (np.exp(log_p) - labels).sum(axis=0)

        # Where the classes lie far apart, any of many levels will do; this start is midway between them.
        start = -(labels.T @ logits / labels.sum(axis=0)[:, None]).mean(axis=0)
        shifts = minimize(loss, start - start.mean(), jac=True, method="L-BFGS-B").x
        self.weights_["level"] += shifts.astype(np.float32)
