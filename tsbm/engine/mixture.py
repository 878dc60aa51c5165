"""An implicit mixture of RBMs (Nair and Hinton, 2008): one more hidden unit picks the component."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsbm.engine.machine import Annealable, Machine, Term
from tsbm.engine.tensors import (
    Tensor,
    categorical,
    detach,
    exp,
    less,
    log,
    log_sum_exp,
    repeat_rows,
    row_max,
    row_sums,
    side_by_side,
    softmax,
    square,
    total,
)

COOLING = 10  # The log of the temperature falls by a factor of e this many times during training.


def cooled(temperature: float, progress: Tensor) -> Tensor:
    """Fall from `temperature` to 1 as training goes on, so that no component dies early."""
    return exp(math.log(temperature) * exp(-COOLING * progress))


def nearest(v: Tensor, centres: Tensor) -> Tensor:
    """Return shares that give each row to the nearest of the centres."""
    closeness = v @ centres.T - row_sums(square(centres)).T / 2
    closest = 1 - less(closeness, row_max(closeness))
    return closest / row_sums(closest)


def _entropy(p: Tensor) -> Tensor:
    return -row_sums(p * log(p + 1e-6) + (1 - p) * log(1.000001 - p))


def cluster_centres(points: NDArray[Any], n_clusters: int, rng: np.random.Generator) -> NDArray[Any]:
    from sklearn.cluster import KMeans

    if len(distinct := np.unique(points, axis=0)) < n_clusters:
        return np.resize(distinct, (n_clusters, points.shape[1]))
    return np.asarray(KMeans(n_clusters, n_init=10, random_state=int(rng.integers(2**31))).fit(points).cluster_centers_)


@dataclass(frozen=True)
class Mixture(Machine):
    """`p(k | v) = softmax(-F_k(v) / temperature)`, unless `shares` are given, which then stand in its place.

    The hidden state is the choice of component, and each component's own state, side by side.
    """

    components: Sequence[Annealable]
    levels: Tensor  # the bias of each component's unit
    temperature: Tensor | float = 1.0
    shares: Tensor | None = None

    def energies(self, v: Tensor) -> Tensor:
        return side_by_side([component.free_energy(v) for component in self.components]) - self.levels

    def responsibilities(self, v: Tensor) -> Tensor:
        return self.shares or softmax(-self.energies(v) / self.temperature)

    def free_energy(self, v: Tensor) -> Tensor:
        if self.shares:
            return row_sums(self.shares * self.energies(v))
        return -log_sum_exp(-self.energies(v) / self.temperature) * self.temperature

    def hidden(self, v: Tensor, sample: bool = False) -> Tensor:
        choice = repeat_rows(self.responsibilities(v), v.rows)
        states = [component.hidden(v, sample) for component in self.components]
        return side_by_side([categorical(choice) if sample else choice, *states])

    def visible(self, h: Tensor, sample: bool = False) -> Tensor:
        n = len(self.components)
        width = (h.cols - n) // n
        return total(
            h.columns(k, k + 1) * component.visible(h.columns(n + k * width, n + (k + 1) * width), sample)
            for k, component in enumerate(self.components)
        )

    def features(self, v: Tensor) -> Tensor:
        q = self.responsibilities(v)
        return side_by_side([q.columns(k, k + 1) * c.features(v) for k, c in enumerate(self.components)])

    def complete(self, v: Tensor, known: Tensor, steps: int, sample: bool = False) -> Tensor:
        """Let each component fill the gaps its own way. Else the first guess at them would pick the component."""
        if sample:
            return super().complete(v, known, steps, sample)
        guesses, bounds = [component.complete(v, known, steps) for component in self.components], []
        for component, x in zip(self.components, guesses, strict=True):
            # Gaussian gaps have the same entropy in every component.
            entropy = _entropy((1 - known) * x) if component.is_binary else 0.0
            bounds.append(entropy - component.free_energy(x))
        q = self.shares or softmax(side_by_side(bounds) + self.levels)
        return known * v + (1 - known) * total(q.columns(k, k + 1) * x for k, x in enumerate(guesses))

    def contrast(self, v: Tensor, start: Tensor, steps: int, sample_visibles: bool) -> tuple[Tensor, Tensor]:
        fantasy = detach(self.chain(start, steps, sample_visibles=sample_visibles))

        def weighted_energy(x: Tensor) -> Tensor:  # It has the free energy's gradient, for less work.
            return row_sums(detach(self.responsibilities(x)) * self.energies(x))

        loss = weighted_energy(v) - weighted_energy(fantasy)
        if self.shares:
            # Chains that stay in one component cannot tell the components' levels: the labels do.
            loss = loss + log_sum_exp(-self.energies(v)) + self.free_energy(v)
        return loss, fantasy

    def terms(self, v: Tensor) -> list[Term]:
        logs = log(self.shares + 1e-30) if self.shares else self.levels
        return [
            Term(component, v, log_share=logs.columns(k, k + 1), implicit=self.shares is None)
            for k, component in enumerate(self.components)
        ]
