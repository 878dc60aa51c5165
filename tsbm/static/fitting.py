"""Feeds rows to the engine's training loop, stage by stage, and holds some out to watch it."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from tsbm.engine.optimizers import Optimizer
from tsbm.engine.program import Program
from tsbm.engine.settings import Rates
from tsbm.engine.tensors import Floats, Indices, Tensor, Variable, column_means, ones, sparse
from tsbm.engine.training import Monitor, Objective, train, usual_epochs
from tsbm.engine.weights import Weights
from tsbm.static.rows import Batch, Hopper, Rows, Sweep

if TYPE_CHECKING:
    from tsbm.static.core import StaticCore

WATCHED_ROWS = 480  # give the training error and the layers' means
TENDING_STEPS = 10
SLIDE_ROWS = 100  # With this many rows to go by, the means move half way in an epoch.


@dataclass
class Memory:
    """What a stage carries from one `partial_fit` to the next."""

    n_steps: int = 0
    moments: dict[str, tuple[Variable, ...]] = field(default_factory=dict)
    chains: dict[str, Variable] = field(default_factory=dict)


@dataclass
class Lesson:
    """One batch to learn from, and the chains that persist between batches."""

    batch: Batch
    unlabelled: Batch | None
    progress: Tensor
    memory: Memory
    assign: list[tuple[Variable, Tensor]] = field(default_factory=list)

    def chain(self, name: str, rows: int, like: Tensor) -> Variable:
        """Return a chain's state, which starts at zero. `like` is a state of the same kind."""
        state = self.memory.chains.setdefault(name, Variable(np.zeros((rows, like.cols))))
        return sparse(state, like.density)

    def move(self, chain: Variable, to: Tensor) -> None:
        self.assign.append((chain, to))


@dataclass(frozen=True)
class Centring:
    """Lets weights follow the layers' `means` between epochs, while `biases` keep the machine as it is."""

    means: Callable[[Weights, Batch], Mapping[str, Tensor]]  # by the name of the weight that follows each
    biases: Callable[[Weights], Mapping[str, Tensor]]  # as they take effect, by the name of the weight behind each

    def program(self, w: Weights, batch: Batch) -> Program:
        pace = batch.v.rows / (batch.v.rows + SLIDE_ROWS)
        moved = {name: w[name] + pace * (column_means(x) - w[name]) for name, x in self.means(w, batch).items()}
        before, after = self.biases(w), self.biases(w.replaced(moved))
        moved |= {name: w[name] + (before[name] - after[name]) for name in before}
        return Program([], [(w[name], value) for name, value in moved.items()])


@dataclass(frozen=True)
class Stage:
    """One step of training."""

    title: str
    loss: Callable[[Weights, Lesson], Tensor]  # 1 x 1
    error: Callable[[Weights, Batch], Tensor]  # for each row, near 1 or less
    weights: Collection[str] | None = None  # None for all
    prepare: Callable[[Weights, Rows, np.random.Generator], None] | None = None  # sets starting values
    centring: Centring | None = None
    n_epochs: int | None = None  # None for the model's, as are the next two
    learning_rate: Rates | None = None
    weight_decay: float | None = None
    tend_chains: Callable[[Weights, Memory, np.random.Generator], None] | None = None  # now and then


class Fitting:
    """A whole fit or, if `partial`, one epoch at a constant rate with nothing held out."""

    def __init__(
        self, model: "StaticCore", rows: Rows, unlabelled: Rows | None, rng: np.random.Generator, partial: bool
    ) -> None:
        self.model, self.rng, self.partial = model, rng, partial
        self.rows, self.held_out = _split(rows, 0 if partial else model.validation_fraction, rng)
        self.watched = self.rows.some(WATCHED_ROWS, rng)
        lanes = min(model.batch_size, len(self.rows))
        n_steps = -(-len(self.rows) // lanes)
        self.n_runs = -(-n_steps // rows.steps_in_a_block(lanes)) if rows.matrix.is_sparse else 1
        self.steps_per_run = -(-n_steps // self.n_runs)
        self.hoppers = [Hopper(x, self.steps_per_run, lanes, stay=True) for x in (self.rows, unlabelled) if x]
        self.orders = [self._shuffled(len(x), self.hoppers[0].size) for x in (self.rows, unlabelled) if x]

    def run(self, w: Weights, stage: Stage, memory: Memory) -> Monitor:
        model, (labelled, *unlabelled) = self.model, (hopper.batch for hopper in self.hoppers)
        usual = usual_epochs(self.n_runs * self.steps_per_run, model.usual_updates)
        n_epochs = 1 if self.partial else stage.n_epochs or model.n_epochs or usual
        schedule = "constant" if self.partial else model.schedule
        rate = model.learning_rate if stage.learning_rate is None else stage.learning_rate
        decay = model.weight_decay if stage.weight_decay is None else stage.weight_decay
        optimizer = Optimizer(
            *(model.optimizer, rate, model.momentum, decay, schedule),
            *(n_epochs, self.steps_per_run, self.n_runs, memory.n_steps, memory.moments),
        )
        lesson = Lesson(
            labelled, next(iter(unlabelled), None), ones(1, 1) if self.partial else optimizer.progress, memory
        )
        watched = self.watched.as_batch()
        error = Program([column_means(stage.error(w, watched))])
        centring = stage.centring.program(w, watched) if stage.centring else None

        def end_epoch() -> float:
            if centring:
                centring.run()
            return float(error.run()[0].item())

        runs = itertools.count()

        def load(_: list[Floats]) -> None:
            for hopper, order in zip(self.hoppers, self.orders, strict=True):
                hopper.load(next(order))
            if stage.tend_chains and next(runs) % max(1, TENDING_STEPS // self.steps_per_run) == 0:
                stage.tend_chains(w, memory, self.rng)

        objective = Objective(stage.loss(w, lesson), end_epoch, assign=lesson.assign)
        trained = {name: x for name, x in model.layout().items() if stage.weights is None or name in stage.weights}
        monitor = Monitor(self._validation(w, stage), model.patience_for(n_epochs))
        title = stage.title if model.verbose and not self.partial else None
        train(w, trained, objective, load, optimizer, monitor, int(self.rng.integers(2**63)), title)
        memory.n_steps += optimizer.n_steps
        return monitor

    def _shuffled(self, n_rows: int, size: int) -> Iterator[Indices]:
        """Yield `size` rows at a time, going through them all in one random order after another."""
        waiting = np.zeros(0, np.int64)
        while True:
            while len(waiting) < size:
                waiting = np.append(waiting, self.rng.permutation(n_rows))
            yield waiting[:size]
            waiting = waiting[size:]

    def _validation(self, w: Weights, stage: Stage) -> Callable[[], float] | None:
        if not self.held_out:
            return None
        sweep = Sweep(self.held_out, lambda batch: [stage.error(w, batch)], stay=True)
        return lambda: float(sweep.run()[0].mean(dtype=np.float64))


def _split(rows: Rows, fraction: float, rng: np.random.Generator) -> tuple[Rows, Rows | None]:
    """Hold out this fraction of each class, rounded down, so that no class is lost."""
    if not fraction:
        return rows, None
    classes = np.zeros(len(rows), np.int64) if rows.extra is None else rows.extra.argmax(axis=1)
    members = [rng.permutation(np.flatnonzero(classes == k)) for k in np.unique(classes)]
    held = np.concatenate([group[: int(fraction * len(group))] for group in members])
    return (rows.take(np.setdiff1d(np.arange(len(rows)), held)), rows.take(held)) if len(held) else (rows, None)
