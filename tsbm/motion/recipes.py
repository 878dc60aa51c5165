"""How each temporal model is set up for long, stable generation, and what it is fed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tsbm.errors import TsbmError
from tsbm.motion.cues import Cues
from tsbm.motion.gaits import Passage
from tsbm.temporal.choosing import class_named, fresh_copy


@dataclass(frozen=True)
class Recipe:
    """Constructor settings, and how many updates a few minutes of motion get."""

    settings: dict[str, Any] = field(default_factory=dict)
    updates: int = 4000


DEFAULT_MODEL, VARIANCE, MEAN_FIELD_STEPS = "factored-crbm", 1.0, 3
# The error one step ahead says little about a minute ahead, so nothing is held out to stop on.
_COMMON = {
    "order": 4,
    "variance": VARIANCE,
    "history_noise": 0.4,
    "init": "random",
    "batch_size": 100,
    "schedule": "cosine",
    "validation_fraction": 0.0,
}
# The hidden biases learn slowly: once they saturate the units, motion comes in jerks.
_DIRECT = {"n_hidden": 200, "learning_rate": {"default": 2e-3, "B": 5e-4}}
_FACTORED = {"n_hidden": 96, "n_factors": 128, "learning_rate": {"default": 3e-3, "Bp": 5e-4, "Bh": 5e-4}}
_RECURRENT = _DIRECT | {"n_hidden": 128, "batch_size": 12, "n_steps_unrolled": 10}
RECIPES = {
    "crbm": Recipe(_DIRECT),
    "factored-crbm": Recipe(_FACTORED),
    "stacked-crbm": Recipe({"n_hidden": 64, "order": 3}),
    "gated-crbm": Recipe(_DIRECT | {"n_hidden": 100, "n_factors": 32}),
    "hierarchical-fcrbm": Recipe({"n_hidden": 128, "order": 3, "variance": 0.2, "learning_rate": 3e-3}),
    "implicit-mixture-crbm": Recipe({"n_hidden": 48}),
    "trbm": Recipe(_RECURRENT),
    "rtrbm": Recipe(_RECURRENT),
    "structured-rtrbm": Recipe(_RECURRENT),
    "iotrbm": Recipe(_DIRECT | {"input_order": 1}),
    "factored-iotrbm": Recipe(_FACTORED | {"input_order": 1}),
    "rnn-rbm": Recipe(_RECURRENT | {"n_recurrent": 96}),
}

# Windows in one epoch at the least, and in a data set that deserves more updates.
_SMALLEST_EPOCH, _LARGE = 10_000, 30_000
_MOST_EXTRA_UPDATES = 4
# Less motion than this gets fewer updates in proportion, down to this share.
_PLENTY_SECONDS, _LEAST_SHARE = 30.0, 0.35
# Without it, a model reads meaning into the last digits of a cue that hardly varies.
_CUE_NOISE = 0.1


def untrained(model: Any, random_state: Any, verbose: bool, settings: Mapping[str, Any] | None = None) -> Any:
    """A fresh temporal model from MotionModel's arguments. The features come standardised."""
    if model is None or isinstance(model, str):
        name = DEFAULT_MODEL if model is None else model
        model = class_named(name)(**(_COMMON | _recipe(name).settings))
    fresh = fresh_copy(model, settings, random_state, verbose, standardize=False)
    if fresh.visible == "binary":
        raise TsbmError(f"Poses are real numbers; use visible='gaussian', not {fresh.visible!r}.")
    return fresh


def budget(model: Any, settings: Mapping[str, Any] | None, seconds: float) -> int | None:
    """The updates to train for on so many seconds of motion, or None where the user has chosen the epochs."""
    by_recipe = (model is None or isinstance(model, str)) and "n_epochs" not in (settings or {})
    share = min(max(seconds / _PLENTY_SECONDS, _LEAST_SHARE), 1)
    return round(share * _recipe(model or DEFAULT_MODEL).updates) if by_recipe else None


def group_by_joint(temporal: Any, joints: Sequence[str]) -> None:
    """Give a model of grouped features a group for each joint, unless it has its own."""
    if temporal.get_params().get("groups", ()) is None:
        temporal.set_params(groups=[list(dict.fromkeys(joints)).index(joint) for joint in joints])


def train(temporal: Any, cues: Cues, passages: list[list[Passage]], updates: int | None) -> None:
    """Fit `temporal` to each gait's sequences. A gait with little data is repeated."""
    sizes = np.array([sum(len(one.rows) - temporal.n_seed_frames for one in group) for group in passages])
    wanted = max(sizes.sum(), _SMALLEST_EPOCH if updates else 0) / len(sizes)
    repeats = np.maximum(np.rint(wanted / sizes), 1).astype(int)
    if updates:
        extra = min(max(math.sqrt(sizes.sum() / _LARGE), 1), _MOST_EXTRA_UPDATES)
        n_epochs = updates * extra * temporal.batch_size * temporal.n_unrolled / int(sizes @ repeats)
        temporal.set_params(n_epochs=max(1, round(n_epochs)))
    sequences, labels, inputs, random = [], [], [], np.random.default_rng(0)
    for gait, (group, times) in enumerate(zip(passages, repeats, strict=True)):
        weights = cues.gaits.only(gait)
        sequences += [cues.gaits.standardise(one.rows, weights).astype(np.float32) for one in group] * times
        exact = [cues.of(one, weights) for one in group] * times
        inputs += [rows + _CUE_NOISE * random.standard_normal(rows.shape, np.float32) for rows in exact]
        labels += [gait] * len(group) * times
    temporal.fit(sequences, labels, inputs)


def _recipe(name: str) -> Recipe:
    return RECIPES.get(name, Recipe())
