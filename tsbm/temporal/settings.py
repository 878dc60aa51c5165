"""The settings that every temporal model takes."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, Self, TypeVar, dataclass_transform

from tsbm.engine.estimator import Estimator, RandomState, check_choice, check_count, check_number
from tsbm.engine.optimizers import RULES, SCHEDULES
from tsbm.errors import TsbmError

Model = TypeVar("Model")
Rates = float | Mapping[str, float]
Variance = float | Literal["learned", "auto"]

PAPERS_RECIPE: dict[str, Any] = {
    "optimizer": "momentum",
    "momentum": 0.9,
    "learning_rate": 1e-3,
    "schedule": "constant",
    "weight_decay": 2e-4,
    "variance": 1.0,
    "init": "random",
    "persistent": False,
    "n_epochs": 100,
    "validation_fraction": 0.0,
}


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_settings(cls: type[Model]) -> type[Model]:
    """Make a class's annotated attributes keyword arguments of its constructor, after its parents'."""
    return dataclass(kw_only=True, eq=False, repr=False)(cls)


@with_settings
class Settings(Estimator):
    """Each field is an argument of the constructor; docs/models.md explains them."""

    n_hidden: int = 200
    order: int = 3
    visible: str = "gaussian"
    variance: Variance = "auto"
    min_variance: float = 1e-3
    init: Literal["data", "random"] = "data"
    n_epochs: int | None = None
    batch_size: int = 100
    cd_steps: int = 1
    cd_from: Literal["data", "previous"] = "data"
    persistent: bool = False
    optimizer: Literal["adam", "momentum"] = "adam"
    learning_rate: Rates = 1e-3
    momentum: float = 0.9
    schedule: Literal["constant", "cosine"] = "cosine"
    weight_decay: float = 0.0
    history_noise: float = 0.0
    n_prediction_steps: int = 5
    lookahead: int = 0
    lookahead_weight: float = 10.0
    standardize: bool = True
    validation_fraction: float = 0.1
    patience: int | Literal["auto"] | None = "auto"
    random_state: RandomState = None
    verbose: bool = False

    visible_kinds: ClassVar[tuple[str, ...]] = ("gaussian", "binary")
    least_order: ClassVar[int] = 1
    presets: ClassVar[dict[str, dict[str, Any]]] = {"paper": PAPERS_RECIPE}

    @classmethod
    def preset(cls, name: str = "paper", **changes: Any) -> Self:
        """Return a model with one of the recipes in `presets`, such as `CRBM.preset("paper", n_epochs=50)`."""
        check_choice("the preset", name, cls.presets)
        return cls(**cls.presets[name] | changes)

    @property
    def learns_variance(self) -> bool:
        """Tell if sigma is learned. Plain momentum takes steps too long for the gradients of a small one."""
        automatic = self.variance == "auto" and self.optimizer == "adam"
        return self.visible != "binary" and (self.variance == "learned" or automatic)

    @property
    def fixed_variance(self) -> float:
        return 1.0 if isinstance(self.variance, str) else float(self.variance)

    def check_settings(self) -> None:
        """Raise `TsbmError` for a setting that makes no sense. Every whole `n_...` must be a count."""
        counts = [f.name for f in fields(self) if f.name.startswith("n_") and f.type in (int, "int")]
        for name in ("batch_size", "cd_steps", *counts):
            check_count(name, getattr(self, name))
        check_count("order", self.order, self.least_order)
        check_count("lookahead", self.lookahead, least=0)
        if self.n_epochs is not None:
            check_count("n_epochs", self.n_epochs)
        if self.patience not in (None, "auto"):
            check_count("patience", self.patience)
        check_choice("visible", self.visible, self.visible_kinds)
        check_choice("cd_from", self.cd_from, ("data", "previous"))
        check_choice("init", self.init, ("data", "random"))
        check_choice("optimizer", self.optimizer, RULES)
        check_choice("schedule", self.schedule, SCHEDULES)
        if not isinstance(self.variance, str):
            check_number("variance", self.variance, least=1e-12)
        elif self.variance not in ("learned", "auto"):
            raise TsbmError(f"variance must be 'learned', 'auto' or a number, not {self.variance!r}.")
        check_number("min_variance", self.min_variance, least=1e-12)
        for name in ("weight_decay", "history_noise", "lookahead_weight"):
            check_number(name, getattr(self, name))
        for name in ("momentum", "validation_fraction"):
            check_number(name, getattr(self, name), below=1)
        rates = self.learning_rate
        for rate in rates.values() if isinstance(rates, Mapping) else [rates]:
            check_number("learning_rate", rate)
