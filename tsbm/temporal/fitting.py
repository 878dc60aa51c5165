"""Feeds windows of sequences to the engine's training loop, and holds some out to watch it."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tsbm.engine.machine import Machine
from tsbm.engine.optimizers import Optimizer
from tsbm.engine.tensors import (
    Feed,
    Floats,
    Indices,
    Tensor,
    column_sums,
    less,
    log,
    normal,
    ones,
    row_sums,
    rows_of,
    square,
    stacked,
    total,
)
from tsbm.engine.training import Monitor, Objective, train, usual_epochs
from tsbm.engine.weights import Weight, Weights
from tsbm.temporal.scan import Scan
from tsbm.temporal.windows import Context, Reel, positions_in, stacked_contexts

if TYPE_CHECKING:
    from tsbm.temporal.core import TemporalCore

UPDATES = 3000, 30_000
FEW_ROWS, CHAIN_ROWS = 8, 200


@dataclass(frozen=True)
class Stage:
    """One step of training: it fits some `weights` (None for all) of the machine that `conditional` makes."""

    title: str
    conditional: Callable[[Weights, Context], Machine]
    weights: Collection[str] | None = None
    n_epochs: int | None = None  # None for the model's
    denoises: bool = False  # Learn to remake the frame from the past alone, not by contrastive divergence.
    is_last: bool = True  # Only then are chains kept, and is there any looking ahead or early stopping.


class Fitting:
    """Trains on each track but for its last `validation_fraction`, which no training window touches."""

    def __init__(self, model: "TemporalCore", reel: Reel, rng: np.random.Generator) -> None:
        self.model, self.reel, self.rng = model, reel, rng
        self.firsts = reel.starts + (model.n_seed_frames if model.order else 0)
        self.ends = reel.starts + reel.lengths
        self.stops = self.ends - ((self.ends - self.firsts) * model.validation_fraction).astype(np.int64)
        # A recurrent model learns from stretches of frames, any other from single ones.
        self.stretch = min(model.n_unrolled, int((self.stops - self.firsts).max()))
        self._starts, self._earliest, self._latest = _tiling(self.firsts, self.stops, self.stretch)
        n_stretches = len(self._starts)
        rows = min(model.batch_size, n_stretches)
        self.picks = np.zeros((-(-n_stretches // rows), rows), np.int64)
        self.variance = float(reel.frames.var(axis=0).sum()) or 1.0
        # Every frame has a context of its own, and so a persistent chain of its own.
        self.chains = reel.with_frames(reel.frames.copy()) if model.persistent else None

    def run(self, w: Weights, layout: dict[str, Weight]) -> tuple[dict[str, list[float]], int]:
        """Take every stage in turn. Return their histories end to end, and the epoch whose weights are kept."""
        m, best_epoch = self.model, 0
        n_epochs = m.n_epochs or usual_epochs(len(self.picks), UPDATES)
        history: dict[str, list[float]] = {"stage": []}
        for number, stage in enumerate(m.stages()):
            settings = (m.optimizer, m.learning_rate, m.momentum, m.weight_decay, m.schedule)
            optimizer = Optimizer(*settings, stage.n_epochs or n_epochs, steps_per_run=len(self.picks))
            monitor = Monitor(self._validation(w, stage), m.patience_for(n_epochs) if stage.is_last else None)
            trained = {
                name: weight for name, weight in layout.items() if stage.weights is None or name in stage.weights
            }
            objective, key = self.objective(w, stage, optimizer.progress), int(self.rng.integers(2**63))
            train(w, trained, objective, self.shuffle, optimizer, monitor, key, stage.title if m.verbose else None)
            best_epoch = len(history["stage"]) + monitor.best_epoch
            monitor.add_to(history, stage=number)
        return history, best_epoch

    def some_windows(self, at_most: int, length: int) -> Floats:
        """Return training windows, evenly spread, (windows, length, features)."""
        targets = positions_in(self.firsts, self.stops)
        return self.reel.windows(targets[:: -(-len(targets) // at_most)], length)

    def stretch_means(self, length: int) -> Floats:
        """Return the mean frame of each stretch of about `length` training frames."""
        starts, *_ = _tiling(self.firsts, self.stops, length)
        stops = np.minimum(starts + length, self.stops[np.searchsorted(self.stops, starts, side="right")])
        windows = (self.reel.windows(np.arange(*span), 1) for span in zip(starts, stops, strict=True))
        return np.array([frames.mean(axis=(0, 1)) for frames in windows])

    def shuffle(self, chain_ends: list[Floats]) -> None:
        for later, ends in enumerate(chain_ends):
            within = later < self._frames_left[self.picks, 0]
            if self.chains:
                self.chains.write(self.picks[within] + later, ends[within])
        starts = self._starts
        if self.stretch > 1:
            shifts = self.rng.integers(self.stretch, size=len(starts)) - self.stretch // 2
            starts = np.clip(starts + shifts, self._earliest, self._latest)
        self.picks[:] = np.resize(self.rng.permutation(starts), self.picks.shape)

    def objective(self, w: Weights, stage: Stage, progress: Tensor) -> Objective:
        model, rows = self.model, self.picks.shape[1]
        frames = [self.reel.frame(self.picks, later) for later in range(self.stretch)]
        contexts, state = [], model.initial_state(w)
        for later, frame in enumerate(frames):
            context = self.reel.context(self.picks, later)
            contexts.append(replace(context, past=self._noisy(context.past), state=state, progress=progress))
            state = model.advance(w, contexts[-1], self._noisy(frame))

        # Chains of several frames run as one batch where that saves more than repeating `advance`'s work costs.
        together = max(1, CHAIN_ROWS // rows) if rows < FEW_ROWS or model.cd_steps > 1 else 1
        losses, errors, remade = [], [], []
        for first in range(0, self.stretch, together):
            group = range(self.stretch)[first : first + together]
            frame, counts = stacked([frames[later] for later in group]), self._within_track(group)
            loss, fantasy = self._lesson(w, stage, stacked_contexts([contexts[k] for k in group]), frame, group)
            losses.append(column_sums(loss * counts) / self.stretch)
            errors.append(column_sums(square(frame - fantasy) * counts))
            remade += [rows_of(fantasy, k * rows, (k + 1) * rows) for k in range(len(group))]
        if model.lookahead and stage.is_last:
            origins = range(min(model.lookahead, self.stretch) // 2, self.stretch, model.lookahead)
            misses = (miss for now in origins for miss in self._looking_ahead(w, stage, contexts[now], now))
            losses.append(column_sums(total(misses)) * model.lookahead_weight / (model.lookahead * len(origins)))
        if penalty := model.penalty(w):
            # It comes in slowly, lest it prune what has had no time to prove useful.
            losses.append(rows * penalty * (2 * progress - square(progress)))
        error = row_sums(total(errors)) / (rows * self.stretch * self.variance)
        return Objective(total(losses) / rows, error, remade if self.chains and stage.is_last else ())

    def _lesson(self, w: Weights, stage: Stage, context: Context, frame: Tensor, group: range) -> tuple[Tensor, Tensor]:
        """Return a loss for each row, and the frame as the model remade it."""
        model, machine = self.model, stage.conditional(w, context)
        if stage.denoises:
            remade = machine.chain(0 * frame, mean_field_steps=1)
            return self._miss(remade, frame), remade
        start = context.previous(frame.cols) if model.cd_from == "previous" else frame
        if self.chains and stage.is_last:
            start = stacked([self.chains.frame(self.picks, later) for later in group])
        return machine.contrast(frame, start, model.cd_steps, model.samples_visibles)

    def _looking_ahead(self, w: Weights, stage: Stage, context: Context, now: int) -> Iterator[Tensor]:
        """Yield the losses of running on from `context` on the model's own predictions."""
        model = self.model
        for later in range(now, now + model.lookahead):
            frame = self.reel.frame(self.picks, later)
            guess = model.expected(stage.conditional(w, context), context)
            yield self._miss(guess, frame) * self._within_track(range(later, later + 1))
            following = self.reel.context(self.picks, later + 1)
            state = model.advance(w, context, self._noisy(guess))
            context = replace(following, past=context.past_after(guess), state=state, progress=context.progress)

    def _miss(self, guess: Tensor, frame: Tensor) -> Tensor:
        if self.model.visible == "binary":
            return -row_sums(frame * log(guess + 1e-6) + (1 - frame) * log(1.000001 - guess))
        # Half the squared error while that is small, but a marker's glitch cannot take over.
        return row_sums(log(1 + square(guess - frame) / 2))

    def _noisy(self, frames: Tensor) -> Tensor:
        return normal(frames, self.model.history_noise) if self.model.history_noise else frames

    def _within_track(self, group: range) -> Tensor | float:
        """Return 1 for each stretch at each of these frames, but 0 where its track has ended."""
        if group[-1] < min(self.stretch, (self.stops - self.firsts).min()):
            return 1.0
        left = Feed(self._frames_left, self.picks)
        return stacked([less(later * ones(1, 1), left) for later in group])

    @cached_property
    def _frames_left(self) -> Floats:
        left, targets = (np.zeros((len(self.reel.frames), 1), np.float32), positions_in(self.firsts, self.stops))
        left[targets, 0] = self.stops.repeat(self.stops - self.firsts) - targets
        return left

    def _validation(self, w: Weights, stage: Stage) -> Callable[[], float] | None:
        held = self.ends > self.stops
        if not held.any():
            return None
        stops, ends = self.stops[held], self.ends[held]
        warm_from: Indices = np.maximum(stops - (self.stretch - 1), self.firsts[held])
        scored = np.isin(positions_in(warm_from, ends), positions_in(stops, ends))

        def error(context: Context, frame: Tensor) -> list[Tensor]:
            return [row_sums(square(frame - self.model.expected(stage.conditional(w, context), context)))]

        scan = Scan(self.model, w, self.reel, warm_from, ends, error)
        return lambda: float(scan.run()[0][scored].mean(dtype=np.float64)) / self.variance


def _tiling(firsts: Indices, stops: Indices, stretch: int) -> tuple[Indices, Indices, Indices]:
    """Cover each track evenly with stretches. Return their starts, and how far back and on each may shift."""
    counts = -(-(stops - firsts) // stretch)
    number = positions_in(np.zeros_like(counts), counts)
    first, last, count = (x.repeat(counts) for x in (firsts, np.maximum(stops - stretch, firsts), counts))
    starts = first + number * (last - first) // np.maximum(count - 1, 1)
    at_an_end = (number == 0) | (number == count - 1)  # These stay, or the ends would seldom be seen.
    return starts, np.where(at_an_end, starts, first), np.where(at_an_end, starts, last)
