"""The settings that every temporal model takes."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Literal

from tsbm.engine.estimator import Estimator, RandomState, check_choice, check_count, check_number
from tsbm.engine.optimizers import RULES, SCHEDULES
from tsbm.errors import TsbmError


@dataclass(kw_only=True, eq=False, repr=False)
class Settings(Estimator):
    """Each field is an argument of the constructor; docs/models.md explains them."""

    n_hidden: int = 200
    order: int = 6
    visible: Literal["gaussian", "binary"] = "gaussian"
    variance: float | Literal["learned"] = "learned"
    min_variance: float = 1e-3
    n_epochs: int = 100
    batch_size: int = 100
    cd_steps: int = 1
    optimizer: Literal["adam", "momentum"] = "adam"
    learning_rate: float | Mapping[str, float] = 1e-3
    momentum: float = 0.9
    schedule: Literal["constant", "cosine"] = "cosine"
    weight_decay: float = 0.0
    history_noise: float = 0.0
    standardize: bool = True
    validation_fraction: float = 0.1
    patience: int | None = 20
    random_state: RandomState = None
    verbose: bool = False

    def check_settings(self) -> None:
        """Raise `TsbmError` for a setting that makes no sense. Every `n_...` must be a count."""
        for name in (
            "order",
            "batch_size",
            "cd_steps",
            *(f.name for f in fields(self) if f.name.startswith("n_")),
        ):
            check_count(name, getattr(self, name))
        if self.patience is not None:
            check_count("patience", self.patience)
        check_choice("visible", self.visible, ("gaussian", "binary"))
        check_choice("optimizer", self.optimizer, RULES)
        check_choice("schedule", self.schedule, SCHEDULES)
        if isinstance(self.variance, str) and self.variance != "learned":
            raise TsbmError(f"variance must be 'learned' or a number, not {self.variance!r}.")
        check_number("variance", 1 if self.variance == "learned" else self.variance, least=1e-12)
        check_number("min_variance", self.min_variance, least=1e-12)
        for name in ("weight_decay", "history_noise"):
            check_number(name, getattr(self, name))
        for name in ("momentum", "validation_fraction"):
            check_number(name, getattr(self, name), below=1)
        rates = self.learning_rate
        for rate in rates.values() if isinstance(rates, Mapping) else [rates]:
            check_number("learning_rate", rate)
