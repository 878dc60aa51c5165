"""The one training loop, and the monitor that watches it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from tqdm.auto import tqdm

from tsbm.engine.optimizers import Optimizer
from tsbm.engine.program import Program
from tsbm.engine.tensors import Floats, Tensor, Variable
from tsbm.engine.weights import Weight, Weights
from tsbm.errors import DivergenceError

RUNAWAY_ERROR = 1e4  # times the data's own variance
EPOCHS = 100


@dataclass(frozen=True)
class Objective:
    """What to learn from one batch."""

    loss: Tensor  # its sum is minimised
    error: Tensor | Callable[[], float]  # relative to the data's variance: each batch's, 1 x 1, or after each epoch
    kept: Sequence[Tensor] = ()  # values that `shuffle` gets back, such as the ends of persistent chains
    assign: Sequence[tuple[Variable, Tensor]] = ()  # what is carried from each batch to the next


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

    def add_to(self, history: dict[str, list[float]], stage: int) -> None:
        for name, values in ({"stage": [stage] * len(self.history["train_error"])} | self.history).items():
            history[name] = [*history.get(name, []), *values]

    def restore_best(self, weights: Weights) -> None:
        for name, array in (self._best[1] if self._best else {}).items():
            weights[name].value[:] = array


def usual_epochs(steps_per_epoch: int, updates: tuple[int, int]) -> int:
    """Return a hundred, or as many as bring the number of batches within `updates`."""
    return -(-int(np.clip(EPOCHS * steps_per_epoch, *updates)) // steps_per_epoch)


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
    """Fit the weights in `layout`. `shuffle` refills the objective's feeds before each run.

    With a `title`, a progress bar is shown.
    """
    steps, error = optimizer.steps_per_run, objective.error
    outputs = [*objective.kept, error] if isinstance(error, Tensor) else objective.kept
    program = Program(outputs, objective.assign, optimizer.updates(objective.loss, weights, layout), steps)
    results: list[Floats] = []
    with tqdm(desc=title, total=optimizer.n_steps, unit=" batches", disable=None if title else True) as bar:
        for run in range(optimizer.n_epochs * optimizer.runs_per_epoch):
            shuffle(results[: len(objective.kept)])
            optimizer.begin_run(run)
            results = program.run(steps, key, bar.update)
            if (run + 1) % optimizer.runs_per_epoch:
                continue
            monitor.record(float(results[-1].mean(dtype=np.float64)) if isinstance(error, Tensor) else error(), weights)
            bar.set_postfix({name: values[-1] for name, values in monitor.history.items()}, refresh=False)
            if monitor.exhausted:
                bar.total = bar.n
                break
    monitor.restore_best(weights)
