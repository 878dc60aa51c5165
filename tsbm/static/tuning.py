"""Fine-tuning: a network that starts as a trained machine, and learns on by backpropagation."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from tsbm.engine.estimator import check_count, check_number, random_generator
from tsbm.engine.program import evaluate
from tsbm.engine.settings import Rates, check_rates, with_settings
from tsbm.engine.tensors import Tensor, column_means, dropout
from tsbm.engine.weights import Weight, Weights, prefixed
from tsbm.errors import TsbmError
from tsbm.static.base import StaticModel
from tsbm.static.fitting import Fitting, Lesson, Stage
from tsbm.static.rows import Batch, Rows

TUNED = "tuned."


@with_settings
class FineTuned(StaticModel):
    """Keeps the machine beside the network, whose weights' names begin with "tuned.". List it before the machine."""

    n_tuning_epochs: int | None = None
    tuning_rate: Rates = 1e-3
    dropout: float = 0.0
    input_dropout: float = 0.0

    @abstractmethod
    def network_weights(self) -> dict[str, Weight]: ...

    @abstractmethod
    def network_start(self, w: Weights) -> Mapping[str, Tensor]:
        """Return what the machine makes of those weights."""

    @abstractmethod
    def network_loss(self, w: Weights, batch: Batch, v: Tensor, rate: float) -> Tensor:
        """Return each row's loss when the network is given `v`, with this rate of dropout."""

    @abstractmethod
    def network_error(self, w: Weights, batch: Batch) -> Tensor: ...

    def check_settings(self) -> None:
        super().check_settings()
        if self.n_tuning_epochs is not None:
            check_count("n_tuning_epochs", self.n_tuning_epochs)
        for name in ("dropout", "input_dropout"):
            check_number(name, getattr(self, name), below=1)
        check_rates("tuning_rate", self.tuning_rate)

    def layout(self) -> dict[str, Weight]:
        return super().layout() | prefixed(TUNED, self.network_weights())  # type: ignore[safe-super]

    def stages(self, partial: bool) -> list[Stage]:
        def loss(w: Weights, lesson: Lesson) -> Tensor:
            v = dropout(lesson.batch.v, self.input_dropout)
            return column_means(self.network_loss(w, lesson.batch, v, self.dropout))

        def prepare(w: Weights, rows: Rows, rng: np.random.Generator) -> None:
            start = self.network_start(w)
            for name, value in zip(start, evaluate(*start.values()), strict=True):
                w[TUNED + name].value[:] = value

        own, settings = prefixed(TUNED, self.network_weights()), (self.n_tuning_epochs, self.tuning_rate)
        tuning = Stage("Fine-tuning", loss, self.network_error, own, prepare, None, *settings)
        return [*super().stages(partial), tuning]  # type: ignore[safe-super]


def fine_tuned(machine: StaticModel, kind: type[Any], X: Any, y: Any, settings: Mapping[str, Any]) -> Any:
    """Return a `kind` of `FineTuned` model that has taken only its last stage, from a fitted machine."""
    machine._check_fitted()
    if unknown := set(settings) - set(kind().get_params()):
        raise TsbmError(f"{kind.__name__} has no setting {min(unknown)!r}.")
    for name in sorted(set(settings) & {"n_hidden", "visible", "variance", "standardize", "centering"}):
        if not np.array_equal(settings[name], getattr(machine, name)):
            raise TsbmError(f"{name} is settled by the trained {type(machine).__name__}; fit another to change it.")
    model = kind(**machine.get_params() | dict(settings))
    with model._fitting():
        model.__dict__ |= {name: value for name, value in vars(machine).items() if name.endswith("_")}
        labels, rng = model._one_hot(y) if is_classifier(model) else None, random_generator(model.random_state)
        rows = machine._rows(X).labelled(labels)
        model.weights_ = {name: weight.initial(rng) for name, weight in model.layout().items()} | machine.weights_
        model._check_fitted()
        model.history_ = {"stage": []}
        model._train(model.stages(partial=False)[-1:], Fitting(model, rows, None, rng, partial=False), prepared=False)
    return model
