"""Classifiers that hold an RBM for each class, and so can also draw rows of one."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Literal

from tsbm.engine.estimator import RandomState, check_choice, check_number
from tsbm.engine.mixture import Mixture
from tsbm.engine.settings import with_settings
from tsbm.engine.tensors import Tensor
from tsbm.engine.weights import Weights
from tsbm.static.base import StaticModel
from tsbm.static.classifier import Classifier
from tsbm.static.columns import Array
from tsbm.static.sampling import Source

Objective = Literal["discriminative", "generative", "hybrid"]


@with_settings
class ByClass(Classifier, StaticModel):
    n_hidden: int = 100
    objective: Objective = "hybrid"
    generative_weight: float = 0.01

    def check_settings(self) -> None:
        super().check_settings()
        check_choice("objective", self.objective, ("discriminative", "generative", "hybrid"))
        check_number("generative_weight", self.generative_weight)

    @abstractmethod
    def machine(self, w: Weights) -> Mixture: ...

    def weighed(self, discriminative: Tensor, generative: Tensor) -> Tensor:
        """Return the loss that the `objective` asks for."""
        if self.objective == "hybrid":
            return discriminative + self.generative_weight * generative
        return generative if self.objective == "generative" else discriminative

    def sources(self, w: Weights) -> list[Source]:
        pairs = zip(self.machine(w).components, self.class_count_, strict=True)
        return [Source(component, self.coding_.base_bias, share=count) for component, count in pairs]

    def sample(
        self,
        n_samples: int = 1,
        gibbs_steps: int = 1000,
        *,
        label: Any = None,
        mean: bool = False,
        random_state: RandomState = None,
    ) -> Array:
        """Return new rows, (n_samples, columns), of one class or of all, in the proportions of training."""
        self._check_fitted()
        sources = self.sources(Weights.of(self.weights_))
        chosen = sources if label is None else [replace(sources[self._class_number(label)], share=1.0)]
        return self._sample(chosen, n_samples, gibbs_steps, mean, random_state)
