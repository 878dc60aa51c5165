"""The settings that every temporal model takes."""

from typing import Any, ClassVar, Literal

from tsbm.engine.estimator import check_choice, check_count, check_number
from tsbm.engine.settings import RealUnits, with_settings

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


@with_settings
class Settings(RealUnits):
    """Each field is an argument of the constructor; docs/models.md explains them."""

    n_hidden: int = 200
    order: int = 3
    init: Literal["data", "random"] = "data"
    cd_from: Literal["data", "previous"] = "data"
    history_noise: float = 0.0
    n_prediction_steps: int = 5
    lookahead: int = 0
    lookahead_weight: float = 10.0

    least_order: ClassVar[int] = 1
    presets = {"paper": PAPERS_RECIPE}

    def check_settings(self) -> None:
        super().check_settings()
        check_count("order", self.order, self.least_order)
        check_count("lookahead", self.lookahead, least=0)
        check_choice("cd_from", self.cd_from, ("data", "previous"))
        check_choice("init", self.init, ("data", "random"))
        for name in ("history_noise", "lookahead_weight"):
            check_number(name, getattr(self, name))
