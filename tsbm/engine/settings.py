"""The settings that every Boltzmann machine here takes, temporal or static."""

import inspect
import math
import numbers
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, Self, TypeVar, dataclass_transform

import numpy as np

from tsbm.engine.estimator import Estimator, RandomState, check_choice, check_count, check_number, random_key
from tsbm.engine.optimizers import RULES, SCHEDULES
from tsbm.engine.tensors import Floats, Tensor, exp
from tsbm.engine.weights import Weight, Weights, bias
from tsbm.errors import TsbmError

Model = TypeVar("Model")
Rates = float | Mapping[str, float]
Variance = float | Literal["learned", "auto"]


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_settings(cls: type[Model]) -> type[Model]:
    """Make a class's annotated attributes keyword arguments of its constructor, after its parents'."""
    # Left to `dataclass`, a default that the first parent merely inherits would hide the second parent's own.
    declaring = [base for base in reversed(cls.__mro__) if base is cls or "__dataclass_fields__" in vars(base)]
    cls.__annotations__ = {name: kind for base in declaring for name, kind in inspect.get_annotations(base).items()}
    return dataclass(kw_only=True, eq=False, repr=False)(cls)


def check_rates(name: str, rates: Rates) -> None:
    for rate in rates.values() if isinstance(rates, Mapping) else [rates]:
        check_number(name, rate)


@with_settings
class Learner(Estimator):
    """Each field is an argument of the constructor."""

    n_epochs: int | None = None
    batch_size: int = 100
    cd_steps: int = 1
    persistent: bool = False
    optimizer: Literal["adam", "momentum"] = "adam"
    learning_rate: Rates = 1e-3
    momentum: float = 0.9
    schedule: Literal["constant", "cosine"] = "cosine"
    weight_decay: float = 0.0
    validation_fraction: float = 0.1
    patience: int | Literal["auto"] | None = "auto"
    random_state: RandomState = None
    verbose: bool = False

    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    chooses_decay: ClassVar[bool] = False  # when `weight_decay` is "auto"

    @classmethod
    def preset(cls, name: str = "paper", **changes: Any) -> Self:
        """Return a model with one of the recipes in `presets`, such as `CRBM.preset("paper", n_epochs=50)`."""
        check_choice("the preset", name, cls.presets)
        return cls(**cls.presets[name] | changes)

    def check_settings(self) -> None:
        """Raise `TsbmError` for a setting that makes no sense. Every whole `n_...` must be a count."""
        counts = [f.name for f in fields(self) if f.name.startswith("n_") and f.type in (int, "int")]
        for name in ("batch_size", "cd_steps", *counts):
            check_count(name, getattr(self, name))
        for name in (f.name for f in fields(self) if f.type in (bool, "bool")):
            if not isinstance(value := getattr(self, name), numbers.Integral | np.bool_):
                raise TsbmError(f"{name} must be True or False, not {value!r}.")
        if self.n_epochs is not None:
            check_count("n_epochs", self.n_epochs)
        if self.patience not in (None, "auto"):
            check_count("patience", self.patience)
        check_choice("optimizer", self.optimizer, RULES)
        check_choice("schedule", self.schedule, SCHEDULES)
        if not (self.chooses_decay and str(self.weight_decay) == "auto"):
            check_number("weight_decay", self.weight_decay)
        for name in ("momentum", "validation_fraction"):
            check_number(name, getattr(self, name), below=1)
        check_rates("learning_rate", self.learning_rate)

    def _check_weights(self, layout: Mapping[str, Weight], arrays: Mapping[str, Floats]) -> None:
        declared = {name: (weight.rows, weight.cols) for name, weight in layout.items()}
        if declared != {name: array.shape for name, array in arrays.items()}:
            raise TsbmError("the weights do not have the shapes that the settings call for; fit the model again.")

    def patience_for(self, n_epochs: int) -> int | None:
        return max(n_epochs // 5, 5) if isinstance(self.patience, str) else self.patience

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        """Check the settings, and leave the model as it was if the fit fails."""
        self.check_settings()
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _key(self, random_state: RandomState) -> int:
        return random_key(self.random_state if random_state is None else random_state)


@with_settings
class RealUnits(Learner):
    """The settings of a model whose visible units can be real."""

    visible: str = "gaussian"
    variance: Variance = "auto"
    min_variance: float = 1e-3
    standardize: bool = True

    visible_kinds: ClassVar[tuple[str, ...]] = ("gaussian", "binary")

    @property
    def has_real_visibles(self) -> bool:
        return self.visible != "binary"

    @property
    def learns_variance(self) -> bool:
        """Tell if sigma is learned. Plain momentum takes steps too long for the gradients of a small one."""
        automatic = self.variance == "auto" and self.optimizer == "adam"
        return self.has_real_visibles and (self.variance == "learned" or automatic)

    @property
    def fixed_variance(self) -> float:
        return 1.0 if isinstance(self.variance, str) else float(self.variance)

    def sigma(self, w: Weights) -> Tensor | float:
        return exp(w.log_sigma) if self.learns_variance else math.sqrt(self.fixed_variance)

    def sigma_weights(self, n_visible: int) -> dict[str, Weight]:
        log_sigma = bias(n_visible, floor=math.log(self.min_variance) / 2, role="log sigma")
        return {"log_sigma": log_sigma} if self.learns_variance else {}

    def check_settings(self) -> None:
        super().check_settings()
        check_choice("visible", self.visible, self.visible_kinds)
        if not isinstance(self.variance, str):
            check_number("variance", self.variance, least=1e-12)
        elif self.variance not in ("learned", "auto"):
            raise TsbmError(f"variance must be 'learned', 'auto' or a number, not {self.variance!r}.")
        check_number("min_variance", self.min_variance, least=1e-12)
