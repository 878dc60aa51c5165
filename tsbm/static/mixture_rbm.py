"""The implicit mixture of RBMs (Nair and Hinton, 2008)."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from tsbm.engine.estimator import RandomState, check_choice, check_number
from tsbm.engine.mixture import Mixture, cluster_centres, cooled, nearest
from tsbm.engine.program import evaluate
from tsbm.engine.rbm import Dense, centred_rbm
from tsbm.engine.settings import with_settings
from tsbm.engine.tensors import Tensor, Variable, column_means, column_sums
from tsbm.engine.units import logits
from tsbm.engine.weights import Weight, Weights, bias, prefixed
from tsbm.static.base import StaticModel
from tsbm.static.columns import Array
from tsbm.static.fitting import Lesson, Stage
from tsbm.static.layers import rbm_weights
from tsbm.static.rows import Batch, Rows
from tsbm.static.sampling import Source

CLUSTERED_ROWS = 5000


def mixture_weights(model: StaticModel, n_components: int, n_hidden: int) -> dict[str, Weight]:
    layout = {"level": bias(n_components)} | model.sigma_weights(model.n_visible)
    for k in range(n_components):
        layout |= prefixed(f"{k}.", rbm_weights(model.coding_.means, model.coding_.base_bias, n_hidden))
    return layout


def mixture(model: StaticModel, w: Weights) -> Mixture:
    parts = (w.part(f"{k}.") for k in range(w.level.cols))
    return Mixture([centred_rbm(model.units(w), Dense(x.W), x.a, x.b, x.v_mean, x.h_mean) for x in parts], w.level)


def start_components(model: StaticModel, w: Weights, rows: Rows, shares_of: Callable[[Batch], Tensor]) -> None:
    """Start each component at the mean of its own rows, and all with about the same partition function."""
    sums, counts = model.coding_.means[None], np.ones((1, 1))  # as if each had one row at the overall mean
    for picks in np.array_split(np.arange(len(rows)), -(-len(rows) // rows.steps_in_a_block(1))):
        shares = shares_of(batch := rows.take(picks).as_batch())
        more, counted = evaluate(shares.T @ batch.v, column_sums(shares).T)
        sums, counts = sums + more, counts + counted
    for k, mean in enumerate(sums / counts):
        w[f"{k}.v_mean"].value[:], w[f"{k}.a"].value[:] = mean, mean if model.has_real_visibles else logits(mean)
    biases = [w[f"{k}.a"] for k in range(len(sums))]
    log_z = np.ravel(evaluate(*(model.units(w).log_integral(a, 0 * a) for a in biases)))
    w.level.value[:] = np.log(counts[:, 0]) - (log_z - log_z.mean())


@with_settings
class ImplicitMixtureRBM(StaticModel):
    """`n_components` RBMs, of which one is in charge of each row:

        p(k | v) = softmax((level_k - F_k(v)) / T)

    Each component starts at the mean of a k-means cluster or, with `init="random"`, of the rows nearest to a random
    one. `T` falls from `temperature` to 1, so that none dies early. The weights of component 0 are named "0.W",
    "0.a" and so on. For a component to each known class, see `ClassRBMs`.

    >>> from sklearn.datasets import load_digits
    >>> X = load_digits().data
    >>> ImplicitMixtureRBM(n_components=10, random_state=0).fit(X).responsibilities(X[:3]).shape
    (3, 10)
    """

    n_hidden: int = 20
    n_components: int = 5
    temperature: float = 10.0
    init: Literal["data", "random"] = "data"

    keeps_chains = False

    def check_settings(self) -> None:
        super().check_settings()
        check_number("temperature", self.temperature, least=1)
        check_choice("init", self.init, ("data", "random"))

    def layout(self) -> dict[str, Weight]:
        return mixture_weights(self, self.n_components, self.n_hidden)

    def machine(self, w: Weights) -> Mixture:
        return mixture(self, w)

    def stages(self, partial: bool) -> list[Stage]:
        def loss(w: Weights, lesson: Lesson) -> Tensor:
            machine = replace(self.machine(w), temperature=cooled(self.temperature, lesson.progress))
            v = self.training_rows(machine, lesson.batch)
            return column_means(machine.contrast(v, v, self.cd_steps, self.samples_visibles)[0])

        return [Stage("Training", loss, self.reconstruction_error, prepare=self._start_from_clusters)]

    def _start_from_clusters(self, w: Weights, rows: Rows, rng: np.random.Generator) -> None:
        some = rows.some(max(self.n_components, min(CLUSTERED_ROWS, 4 * rows.steps_in_a_block(1))), rng)
        points = some.arrays()["v"]
        if self.init == "random":
            points = rng.permutation(np.unique(points, axis=0))[: self.n_components]
        centres = Variable(cluster_centres(points, self.n_components, rng))
        start_components(self, w, some, lambda batch: nearest(batch.v, centres))

    def learn(self, rows: Rows, unlabelled: Rows | None = None, partial: bool = False, goes_on: bool = False) -> Self:
        super().learn(rows, unlabelled, partial, goes_on)
        counts = self._for_each_row(rows, self._responsibilities).sum(axis=0, dtype=np.float64)
        self.component_count_: Array = counts + (self.component_count_ if goes_on else 0)
        return self

    def _set_state(self, state: dict[str, Any]) -> None:
        super()._set_state(state)
        if self.component_count_.shape != (self.n_components,):
            raise ValueError("the counts do not fit the components")

    def _responsibilities(self, w: Weights, batch: Batch) -> Tensor:
        return self.machine(w).responsibilities(self.seen(w, batch))

    def sources(self, w: Weights) -> list[Source]:
        means = [self.weights_[f"{k}.v_mean"][0] for k in range(self.n_components)]
        parts = zip(self.machine(w).components, means, self.component_count_, strict=True)
        return [Source(rbm, mean if self.has_real_visibles else logits(mean), share=n) for rbm, mean, n in parts]

    def responsibilities(self, X: Any) -> Array:
        """Return each component's probability, (rows, n_components)."""
        return self._for_each_row(self._rows(X), self._responsibilities)

    def predict(self, X: Any) -> NDArray[np.intp]:
        """Return the number of each row's likeliest component."""
        return np.asarray(self.responsibilities(X).argmax(axis=1))

    def sample(
        self,
        n_samples: int = 1,
        gibbs_steps: int = 1000,
        *,
        component: int | None = None,
        mean: bool = False,
        random_state: RandomState = None,
    ) -> Array:
        """Return new rows, (n_samples, columns), of one component or of all, in the proportions of training."""
        self._check_fitted()
        check_choice("component", component, [None, *range(self.n_components)])
        sources = self.sources(Weights.of(self.weights_))
        chosen = sources if component is None else [replace(sources[component], share=1.0)]
        return self._sample(chosen, n_samples, gibbs_steps, mean, random_state)
