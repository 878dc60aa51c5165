"""How each temporal model is set up for long, stable generation, and what it is fed."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

import tsbm
from tsbm.errors import TsbmError
from tsbm.motion.curves import Array
from tsbm.temporal import MODELS


@dataclass(frozen=True)
class Recipe:
    """Constructor settings, and how many updates a few minutes of motion get."""

    settings: dict[str, Any] = field(default_factory=dict)
    updates: int = 4000


DEFAULT_MODEL = "factored-crbm"
# The error one step ahead says little about a minute ahead, so nothing is held out to stop on.
_COMMON = {"order": 6, "batch_size": 100, "schedule": "cosine", "validation_fraction": 0.0}
RECIPES = {
    "crbm": Recipe({"n_hidden": 300, "learning_rate": 2e-3, "history_noise": 0.5, "variance": 0.5}),
    "factored-crbm": Recipe(
        {"n_hidden": 200, "n_factors": 200, "learning_rate": 2e-3, "history_noise": 0.5, "variance": 0.5}
    ),
}
SAMPLING = {"gibbs_steps": 10, "mean_field_steps": 10}

# Windows in one epoch at the least, and in a data set that deserves more updates.
_SMALLEST_EPOCH, _LARGE = 10_000, 30_000
_MOST_EXTRA_UPDATES = 4


def untrained(model: Any, random_state: Any, verbose: bool) -> Any:
    """A fresh temporal model from MotionModel's `model` argument. The features come standardised."""
    if model is None or isinstance(model, str):
        name = DEFAULT_MODEL if model is None else model
        if name not in MODELS:
            raise TsbmError(f"Unknown model {name!r}; choose one of {', '.join(MODELS)}.")
        chosen = _COMMON | _recipe(name).settings | {"random_state": random_state, "verbose": verbose}
        return getattr(tsbm, MODELS[name])(standardize=False, **chosen)
    if isinstance(model, type) or not hasattr(model, "generate"):
        raise TsbmError(
            f"model must be one of {', '.join(MODELS)} or an instance such as tsbm.CRBM(), not {model!r}."
        )
    if model.visible == "binary":
        raise TsbmError(
            "Poses are real numbers, but the model's visibles are binary; use visible='gaussian'."
        )
    own_state = random_state if model.random_state is None else model.random_state
    return clone(model).set_params(
        standardize=False, random_state=own_state, verbose=verbose or model.verbose
    )


def train(temporal: Any, model: Any, gaits: list[list[Array]]) -> None:
    """Fit `temporal`, made from `model`, to each gait's sequences. A gait with little data is repeated."""
    sizes = np.array([sum(len(rows) - temporal.n_seed_frames for rows in group) for group in gaits])
    by_recipe = model is None or isinstance(model, str)
    wanted = max(sizes.sum(), _SMALLEST_EPOCH if by_recipe else 0) / len(sizes)
    repeats = np.maximum(np.rint(wanted / sizes), 1).astype(int)
    if by_recipe:
        extra = np.clip(math.sqrt(sizes.sum() / _LARGE), 1, _MOST_EXTRA_UPDATES)
        cases = _recipe(model or DEFAULT_MODEL).updates * extra * temporal.batch_size
        temporal.set_params(n_epochs=max(1, round(float(cases / (sizes @ repeats)))))
    labelled = [(rows, gait) for gait, group in enumerate(gaits) for rows in group * repeats[gait]]
    temporal.fit([rows for rows, _ in labelled], [gait for _, gait in labelled])


def _recipe(name: str) -> Recipe:
    return RECIPES.get(name, Recipe())
