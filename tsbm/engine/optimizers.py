"""Adam and momentum, as updates at the end of a program's step."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tsbm.engine.gradients import gradients
from tsbm.engine.program import Update
from tsbm.engine.tensors import Feed, Tensor, Variable
from tsbm.engine.weights import Weight, Weights
from tsbm.errors import TsbmError
from tsbm.kernels.instructions import ADAM_SQUARE_DECAY, Op

RULES = {"adam": Op.ADAM, "momentum": Op.MOMENTUM}
SCHEDULES = ("constant", "cosine")


@dataclass
class Optimizer:
    """Adam decays the weights apart from their gradient (AdamW); momentum adds the decay to it."""

    rule: str
    learning_rate: float | Mapping[str, float]
    momentum: float
    weight_decay: float
    schedule: str
    n_epochs: int
    steps_per_run: int
    runs_per_epoch: int = 1  # more where the data comes a block at a time
    steps_before: int = 0  # that earlier training took with the same `moments`
    moments: dict[str, tuple[Variable, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        steps = np.arange(self.steps_per_run)[:, None]
        self._factors = Feed(np.ones(steps.shape, np.float32), steps)
        self.progress = Feed(np.zeros(steps.shape, np.float32), steps)  # from 0 to 1, for what else anneals

    def updates(self, loss: Tensor, weights: Weights, layout: Mapping[str, Weight]) -> list[Update]:
        """Return a step downhill for each weight in `layout` that affects the loss."""
        rule, updates = RULES[self.rule], []
        rates, layout = self._rates(weights), {name: weight for name, weight in layout.items() if weight.pace}
        for name, gradient in zip(layout, gradients(loss, [weights[name] for name in layout]), strict=True):
            if gradient is not None:
                fresh = tuple(Variable(np.zeros(gradient.shape, np.float32)) for _ in range(1 + (rule is Op.ADAM)))
                moments = self.moments.setdefault(name, fresh)
                decay = self.weight_decay * layout[name].decays
                settings = (rates[name] * layout[name].pace, self.momentum, decay, layout[name].floor)
                updates.append(Update(rule, weights[name], gradient, moments, self._factors, *settings))
        return updates

    @property
    def n_steps(self) -> int:
        return self.n_epochs * self.runs_per_epoch * self.steps_per_run

    def begin_run(self, run: int) -> None:
        taken = run * self.steps_per_run + np.arange(self.steps_per_run)
        self.progress.source[:, 0] = done = taken / self.n_steps
        factors = np.ones(len(taken))
        if self.schedule == "cosine":
            factors *= (1 + np.cos(np.pi * done)) / 2
        if self.rule == "adam":
            count = self.steps_before + taken + 1
            factors *= np.sqrt(1 - ADAM_SQUARE_DECAY**count) / (1 - self.momentum**count)
        self._factors.source[:, 0] = factors

    def _rates(self, weights: Weights) -> dict[str, float]:
        given = self.learning_rate
        if not isinstance(given, Mapping):
            return dict.fromkeys(weights, given)
        if set(given) - {"default", *weights} or not ("default" in given or set(given) == set(weights)):
            raise TsbmError(
                f"learning_rate names {', '.join(map(str, given))}; "
                f"give 'default' and any of the weights {', '.join(weights)}."
            )
        return {name: given[name if name in given else "default"] for name in weights}
