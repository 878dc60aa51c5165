"""The semi-restricted Boltzmann machine, and stacks of them (Osindero and Hinton, 2008)."""

from dataclasses import replace
from typing import Any

import numpy as np

from tsbm.engine.estimator import check_number
from tsbm.engine.machine import Annealable
from tsbm.engine.program import evaluate
from tsbm.engine.rbm import RBM
from tsbm.engine.settings import Rates, with_settings
from tsbm.engine.tensors import Floats, Tensor, Variable, detach
from tsbm.engine.units import Units
from tsbm.engine.weights import Weight, Weights, fixed
from tsbm.errors import TsbmError
from tsbm.static.base import COMPLETING_STEPS
from tsbm.static.dbn import BeliefNet
from tsbm.static.fitting import Lesson, Stage
from tsbm.static.lateral import Correlated, CorrelatedRBM, LateralRBM
from tsbm.static.rows import Batch, Rows

MOST_LINKED = 5000  # units; the links grow with the square
MEAN_FIELD_PACE = 0.3  # Reconstructions lack a sample's noise, so the links learn too much from them.
COVARIANCE_ROWS = 20_000
LEAST_VARIANCE = 1e-3  # along any direction of the standardised data, as a share of the mean


@with_settings
class SemiRestrictedBM(BeliefNet):
    """An RBM whose visible units are linked too, which leaves the hidden ones free for more than smoothness:

        E = -a'v - b'h - v'W h - v'L v / 2

    Binary units are reconstructed by `n_settling_steps` of mean field with this `damping`. With `persistent=False`
    they also learn from such reconstructions, as in the paper. For Gaussian units mean field has a closed form,
    and their links are set from the data's covariance. Several sizes in `n_hidden` give a stack, as in a `DBN`.

    >>> from sklearn.datasets import load_digits
    >>> SemiRestrictedBM(n_hidden=20, random_state=0).fit(load_digits().data / 16).lateral_.shape
    (64, 64)
    """

    n_hidden: Any = 100
    learning_rate: Rates = 3e-3  # At an RBM's rate, the links grow and the chains mix slowly.
    n_settling_steps: int = 10
    damping: float = 0.5

    def check_settings(self) -> None:
        super().check_settings()
        check_number("damping", self.damping, below=1)

    def layer_weights(self, k: int) -> dict[str, Weight]:
        if (n := (self.n_visible, *self.sizes)[k]) > MOST_LINKED:
            raise TsbmError(f"{n} units are too many to link to each other; the limit is {MOST_LINKED}.")
        whitening = {"R": fixed(n, n), "inverse": fixed(n, n), "log_volume": fixed(1, 1)}
        links = {"C": Weight(n, n, pace=1.0 if self.persistent else MEAN_FIELD_PACE)}
        return super().layer_weights(k) | (whitening if self._is_gaussian(k) else links)

    def _is_gaussian(self, k: int) -> bool:
        return k == 0 and self.has_real_visibles

    def units(self, w: Weights) -> Units:
        if not self.has_real_visibles:
            return super().units(w)
        return Correlated(self.sigma(w), w["1.R"], w["1.inverse"], w["1.log_volume"])

    def layer(self, w: Weights, k: int) -> RBM:
        own, rbm = w.part(self.prefix(k)), super().layer(w, k)
        if self._is_gaussian(k):
            return CorrelatedRBM(**vars(rbm), usual_hidden=own.h_mean)
        linked = LateralRBM(
            **vars(rbm), C=own.C, usual_visible=own.v_mean, n_settling_steps=self.n_settling_steps, damping=self.damping
        )
        return replace(linked, visible_bias=rbm.visible_bias - linked.lateral_input(own.v_mean))

    def fantasy(self, machine: Annealable, v: Tensor, lesson: Lesson, k: int) -> Tensor:
        if self._is_gaussian(k):
            return super().fantasy(machine, v, lesson, k)
        if not self.persistent:
            return machine.chain(v, self.cd_steps)
        chain = lesson.chain(self.prefix(k), self.batch_size, like=machine.chain(v, 1, sample_visibles=True))
        lesson.move(chain, fantasy := detach(machine.chain(chain, self.cd_steps, sample_visibles=True)))
        return fantasy

    def stages(self, partial: bool) -> list[Stage]:
        first, *rest = super().stages(partial)
        return [replace(first, prepare=self._whiten) if self.has_real_visibles else first, *rest]

    def _whiten(self, w: Weights, rows: Rows, rng: np.random.Generator) -> None:
        from sklearn.covariance import ledoit_wolf

        v = rows.some(COVARIANCE_ROWS, rng).arrays()["v"].astype(np.float64)
        variances, axes = np.linalg.eigh(ledoit_wolf(v)[0] if len(v) > 2 else np.eye(v.shape[1]))
        deviations = np.sqrt(variances.clip(0) + LEAST_VARIANCE * (variances.mean() or 1))
        own = w.part("1.")
        own.R.value[:], own.inverse.value[:] = (axes / deviations) @ axes.T, (axes * deviations) @ axes.T
        own.log_volume.value[:], own.a.value[:] = np.log(deviations).sum(), self.coding_.means @ own.R.value

    def base_bias(self, k: int) -> Floats:
        return super().base_bias(k) @ self.weights_["1.R"] if self._is_gaussian(k) else super().base_bias(k)

    def completed(self, w: Weights, batch: Batch) -> Tensor:
        return self.layer(w, 0).complete(batch.v, batch.known, COMPLETING_STEPS) if batch.known else batch.v

    def summed_out(self, w: Weights) -> Any:
        if len(self.sizes) > 1 + self.has_real_visibles:
            raise TsbmError("with links below the top layer the likelihood cannot be found; compare models by score.")
        return super().summed_out(w)

    @property
    def lateral_(self) -> Floats:
        """The links `L` among the visible units, (columns, columns), on the standardised columns if they are real."""
        w = Weights.of(self.weights_)
        factor = self.units(w).signal(Variable(np.eye(self.n_visible))) if self.has_real_visibles else w["1.C"]
        (links,) = evaluate((-1 if self.has_real_visibles else 1) * (factor @ factor.T))
        np.fill_diagonal(links, 0)
        return links
