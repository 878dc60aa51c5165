"""The one training loop, and the monitor that watches it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from tqdm.auto import tqdm

from tsbm.engine.optimizers import Optimizer
from tsbm.engine.program import Program
from tsbm.engine.tensors import Floats, Tensor
from tsbm.engine.weights import Weight, Weights
from tsbm.errors import DivergenceError

RUNAWAY_ERROR = 1e4  # times the data's own variance


@dataclass(frozen=True)
class Objective:
    """What to learn from one batch."""

    loss: Tensor  # its sum is minimised
    error: Tensor  # 1 x 1: the squared reconstruction error, relative to the data's variance
    kept: Sequence[Tensor] = ()  # values that `shuffle` gets back, such as the ends of persistent chains


@dataclass
class Monitor:
    """Keeps the history and the weights of the best epoch, and says when to stop."""

    validate: Callable[[], float] | None
    patience: int | None
    history: dict[str, list[float]] = field(default_factory=lambda: {"train_error": []})
    best_epoch: int = 0
    _best: tuple[float, dict[str, Floats]] | None = None

    def record(self, train_error: float, weights: Weights) -> None:
        epoch = len(self.history["train_error"]) + 1
        if not (train_error < RUNAWAY_ERROR and all(np.isfinite(x.value).all() for x in weights.values())):
            raise DivergenceError(
                f"training diverged in epoch {epoch}; lower learning_rate, use optimizer='adam', "
                "and keep standardize=True unless the data is already of unit scale."
            )
        self.history["train_error"].append(train_error)
        if self.validate:
            self.history.setdefault("validation_error", []).append(error := self.validate())
            if self.patience is not None and error < (self._best[0] if self._best else math.inf):
                self._best, self.best_epoch = (error, weights.arrays()), epoch
        if self._best is None:
            self.best_epoch = epoch

    @property
    def exhausted(self) -> bool:
        return self.patience is not None and len(self.history["train_error"]) - self.best_epoch >= self.patience

    def restore_best(self, weights: Weights) -> None:
        for name, array in (self._best[1] if self._best else {}).items():
            weights[name].value[:] = array


def train(
    weights: Weights,
    layout: Mapping[str, Weight],
    objective: Objective,
    shuffle: Callable[[list[Floats]], None],
    optimizer: Optimizer,
    monitor: Monitor,
    key: int,
    title: str | None,
) -> None:
    """Fit the weights in `layout`. `shuffle` refills the objective's feeds before each epoch.

    With a `title`, a progress bar is shown.
    """
    steps = optimizer.steps_per_epoch
    updates = optimizer.updates(objective.loss, weights, layout)
    program = Program([objective.error, *objective.kept], updates=updates, max_steps=steps)
    kept: list[Floats] = []
    with tqdm(desc=title, total=optimizer.n_epochs * steps, unit=" batches", disable=None if title else True) as bar:
        for epoch in range(optimizer.n_epochs):
            shuffle(kept)
            optimizer.begin_epoch(epoch)
            errors, *kept = program.run(steps, key, bar.update)
            monitor.record(float(errors.mean(dtype=np.float64)), weights)
            bar.set_postfix({name: values[-1] for name, values in monitor.history.items()}, refresh=False)
            if monitor.exhausted:
                bar.total = bar.n
                break
    monitor.restore_best(weights)
