"""Feeds windows of sequences to the engine's training loop, and holds some out to watch it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tsbm.engine.optimizers import Optimizer
from tsbm.engine.tensors import Feed, Indices, Tensor, column_sums, normal, row_sums, square, total
from tsbm.engine.training import Monitor, Objective, train
from tsbm.engine.weights import Weight, Weights
from tsbm.temporal.scan import Scan
from tsbm.temporal.windows import Context, Reel, positions_in

if TYPE_CHECKING:
    from tsbm.temporal.base import TemporalModel

VALIDATION_STEPS = 5  # of mean field, for each held-out prediction


class Fitting:
    """Trains on each track but for its last `validation_fraction`, which no training window touches."""

    def __init__(self, model: "TemporalModel", reel: Reel, rng: np.random.Generator) -> None:
        self.model, self.reel, self.rng = model, reel, rng
        self.firsts, self.ends = reel.starts + model.order, reel.starts + reel.lengths
        self.stops = self.ends - ((self.ends - self.firsts) * model.validation_fraction).astype(np.int64)
        self.targets = positions_in(self.firsts, self.stops)
        # A recurrent model learns from stretches of frames, any other from single ones.
        self.stretch = min(model.n_unrolled, int((self.stops - self.firsts).max()))
        n_stretches = -(-len(self.targets) // self.stretch)
        rows = min(model.batch_size, n_stretches)
        self.picks = np.zeros((-(-n_stretches // rows), rows), np.int64)
        self.variance = float(reel.frames.var(axis=0).sum()) or 1.0

    def run(self, w: Weights, layout: dict[str, Weight]) -> Monitor:
        m = self.model
        settings = (m.optimizer, m.learning_rate, m.momentum, m.weight_decay, m.schedule, m.n_epochs)
        optimizer = Optimizer(*settings, steps_per_epoch=len(self.picks))
        monitor = Monitor(self._validation(w), m.patience)
        key = int(self.rng.integers(2**63))
        train(w, layout, self.objective(w), self.shuffle, optimizer, monitor, key, m.verbose)
        return monitor

    def shuffle(self) -> None:
        picks = np.resize(self.rng.permutation(self.targets), self.picks.shape)
        if self.stretch > 1:
            track = np.searchsorted(self.stops, picks, side="right")
            latest = np.maximum(self.stops[track] - self.stretch, self.firsts[track])
            picks = np.clip(picks - self.stretch // 2, self.firsts[track], latest)
        self.picks[:] = picks

    def objective(self, w: Weights) -> Objective:
        model, state = self.model, self.model.initial_state(w)
        losses, errors = [], []
        for later in range(self.stretch):
            frame = self.reel.frame(self.picks, later)
            context = self.reel.context(self.picks, later)
            context = replace(context, past=self._noisy(context.past), state=state)
            machine = model.conditional(w, context)
            fantasy = machine.gibbs(frame, model.cd_steps, model.samples_visibles)
            counts = self._within_track(later)
            losses.append(machine.contrast(frame, fantasy) * counts)
            errors.append(column_sums(square(frame - fantasy) * counts))
            state = model.advance(w, context, self._noisy(frame))
        n_frames = self.stretch * self.picks.shape[1]
        return Objective(total(losses) / n_frames, row_sums(total(errors)) / (n_frames * self.variance))

    def _noisy(self, frames: Tensor) -> Tensor:
        return normal(frames, self.model.history_noise) if self.model.history_noise else frames

    def _within_track(self, later: int) -> Tensor | float:
        """Return 1 for each stretch, but 0 where a short track has ended."""
        if later < (self.stops - self.firsts).min():
            return 1.0
        counts = np.zeros((len(self.reel.frames), 1), np.float32)
        counts[positions_in(self.firsts, self.stops - later)] = 1
        return Feed(counts, self.picks)

    def _validation(self, w: Weights) -> Callable[[], float] | None:
        held = self.ends > self.stops
        if not held.any():
            return None
        stops, ends = self.stops[held], self.ends[held]
        warm_from: Indices = np.maximum(stops - (self.stretch - 1), self.firsts[held])
        scored = np.isin(positions_in(warm_from, ends), positions_in(stops, ends))

        def error(context: Context, frame: Tensor) -> list[Tensor]:
            guess = self.model.conditional(w, context).mean_field(
                context.previous(frame.cols), VALIDATION_STEPS
            )
            return [row_sums(square(frame - guess))]

        scan = Scan(self.model, w, self.reel, warm_from, ends, error)
        return lambda: float(scan.run()[0][scored].mean(dtype=np.float64)) / self.variance
