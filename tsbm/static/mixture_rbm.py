"""The implicit mixture of RBMs (Nair and Hinton, 2008)."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from tsbm.engine.estimator import RandomState, check_choice, check_number
from tsbm.engine.mixture import Mixture, cluster_centres, cooled, nearest
from tsbm.engine.settings import with_settings
from tsbm.engine.tensors import Tensor, Variable, column_means
from tsbm.engine.units import logits
from tsbm.engine.weights import Weight, Weights
from tsbm.static.base import StaticModel
from tsbm.static.class_rbms import ClassRBMs
from tsbm.static.columns import Array
from tsbm.static.components import mixture, mixture_weights, start_components
from tsbm.static.fitting import Lesson, Stage
from tsbm.static.rows import Batch, Rows
from tsbm.static.sampling import Source

CLUSTERED_ROWS, NEIGHBOURS = 5000, 10


@with_settings
class ImplicitMixtureRBM(StaticModel):
    """`n_components` RBMs, of which one is in charge of each row:

        p(k | v) = softmax((level_k - F_k(v)) / T)

    Each component starts at the mean of a k-means cluster or, with `init="random"`, of the rows nearest to a random
    one. With `init="spectral"` it first learns a cluster of the graph of nearest neighbours, which suits images.
    `T` falls from `temperature` to 1, so that none dies early. The weights of component 0 are named "0.W",
    "0.a" and so on. For a component to each known class, see `ClassRBMs`.

    >>> from sklearn.datasets import load_digits
    >>> X = load_digits().data
    >>> ImplicitMixtureRBM(n_components=10, random_state=0).fit(X).responsibilities(X[:3]).shape
    (3, 10)
    """

    n_hidden: int = 20
    n_components: int = 5
    temperature: float = 10.0
    init: Literal["data", "spectral", "random"] = "data"

    keeps_chains = False

    def check_settings(self) -> None:
        super().check_settings()
        check_number("temperature", self.temperature, least=1)
        check_choice("init", self.init, ("data", "spectral", "random"))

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
        if self.init == "spectral" and len(points) > NEIGHBOURS * self.n_components:
            self._start_from_graph(w, some, rng)
            return
        if self.init == "random":
            points = rng.permutation(np.unique(points, axis=0))[: self.n_components]
        centres = Variable(cluster_centres(points, self.n_components, rng))
        start_components(self, w, some, lambda batch: nearest(batch.v, centres))

    def _start_from_graph(self, w: Weights, rows: Rows, rng: np.random.Generator) -> None:
        """A mean cannot describe such a cluster, so the components are trained on them as classes."""
        from sklearn.cluster import SpectralClustering

        graph = {"affinity": "nearest_neighbors", "n_neighbors": NEIGHBOURS, "random_state": int(rng.integers(2**31))}
        clusters = SpectralClustering(self.n_components, **graph).fit_predict(rows.arrays()["v"])
        own = ClassRBMs().get_params().keys() & self.get_params().keys()
        model = ClassRBMs(**{name: getattr(self, name) for name in own}).set_params(random_state=rng)
        labels = model._one_hot(clusters, range(self.n_components))
        for name, value in model.learn(rows.labelled(labels)).weights_.items():
            w[name].value[:] = value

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
