"""Works out a formula at every frame of known sequences, given each frame's true past."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from tsbm.engine.gradients import gradients
from tsbm.engine.program import Program
from tsbm.engine.tensors import Feed, Floats, Form, Indices, Tensor, Variable, column_sums, row_sums, total
from tsbm.engine.weights import Weights
from tsbm.temporal.windows import Context, Reel, positions_in

if TYPE_CHECKING:
    from tsbm.temporal.core import TemporalCore

LANES = 120  # frames that are worked on at once


class Scan:
    """Covers the reel's positions from each of `firsts` up to its stop. A recurrence starts afresh at each."""

    def __init__(
        self,
        model: "TemporalCore",
        w: Weights,
        reel: Reel,
        firsts: Indices,
        stops: Indices,
        compute: Callable[[Context, Tensor], Sequence[Tensor]],
    ) -> None:
        initial, positions = model.initial_state(w), positions_in(firsts, stops)
        if initial:
            n_lanes = min(LANES, len(firsts))
            self._slots = _lane_by_lane(stops - firsts, n_lanes)
        else:
            n_lanes = min(LANES, len(positions))
            self._slots = np.arange(len(positions))
        picks = np.zeros((self._slots.max() // n_lanes + 1, n_lanes), np.int64)
        picks.flat[self._slots] = positions
        self._picks = picks

        goes_on = _goes_on(picks, firsts)
        carried = [Variable(np.zeros((n_lanes, start.cols))) for start in initial]
        state = tuple(start + goes_on * (old - start) for start, old in zip(initial, carried, strict=True))
        context, frame = replace(reel.context(picks), state=state), reel.frame(picks)
        assign = list(zip(carried, model.advance(w, context, frame), strict=True))
        self._program = Program(compute(context, frame), assign, max_steps=len(picks))

    def run(self, key: int = 0) -> list[Floats]:
        """Return each formula's values, a row for each position in turn."""
        results = self._program.run(self._program.max_steps, key)
        return [result.reshape(-1, result.shape[-1])[self._slots] for result in results]


class ReversibleScan(Scan):
    """One formula at every frame of a reel, with its gradient for the frames, carried back through time."""

    def __init__(
        self, model: "TemporalCore", w: Weights, reel: Reel, formula: Callable[[Context, Tensor], Tensor]
    ) -> None:
        stops = reel.starts + reel.lengths
        super().__init__(model, w, reel, reel.starts, stops, lambda context, x: [formula(context, x), *context.state])
        self._reel, picks, n_frames = reel, self._picks[::-1].copy(), len(self._slots)
        # A row for each frame, and one of zeros for idle slots: the formula's slopes, then each state.
        self._tables = [np.zeros((n_frames + 1, result.shape[-1]), np.float32) for result in self._program.results]
        rows = np.full(picks.shape, n_frames)
        rows.flat[self._slots] = np.arange(n_frames)
        slope, *state = (Feed(table, rows[::-1].copy()) for table in self._tables)
        context, frame = replace(reel.context(picks), state=tuple(state)), reel.frame(picks)

        later = [Variable(np.zeros(part.shape)) for part in state]
        # A model may keep training's gradient out of its state, but the frames still bear on it.
        following = [x.inputs[0] if x.op is Form.DETACHED else x for x in model.advance(w, context, frame)]
        terms = [formula(context, frame) * slope, *(x * by for x, by in zip(following, later, strict=True))]
        sources = [context.past, frame, *state]
        found = gradients(total(column_sums(row_sums(term)) for term in terms), cast(list[Variable], sources))
        by_past, by_frame, *by_state = (by or 0 * source for by, source in zip(found, sources, strict=True))
        assign = [(variable, _goes_on(picks, reel.starts) * by) for variable, by in zip(later, by_state, strict=True)]
        self._reverse = Program([by_past, by_frame], assign, max_steps=len(picks))

    def forward(self, frames: NDArray[Any]) -> NDArray[np.float64]:
        """Return the formula's values for these frames, which are all the tracks' end to end."""
        self._reel.refill(frames)
        values, *states = self.run()
        for table, state in zip(self._tables[1:], states, strict=True):
            table[:-1] = state
        return values.astype(np.float64)

    def backward(self, slopes: NDArray[Any]) -> NDArray[np.float64]:
        """Return the gradient for the last `forward`'s frames, given that for its values."""
        self._tables[0][:-1] = slopes
        results = self._reverse.run(self._reverse.max_steps)
        return self._reel.folded(*(by[::-1].reshape(-1, by.shape[-1])[self._slots] for by in results))


def _goes_on(picks: Indices, firsts: Indices) -> Tensor:
    """Return 0 for each lane that starts afresh, else 1."""
    return Feed(np.array([[1], [0]], np.float32), np.isin(picks, firsts).astype(np.int64))


def _lane_by_lane(lengths: Indices, n_lanes: int) -> Indices:
    """Queue each span in the shortest lane, and return its frames' slots in a (steps, lanes) table."""
    filled, slots = np.zeros(n_lanes, np.int64), []
    for length in lengths:
        lane = filled.argmin()
        slots.append((filled[lane] + np.arange(length)) * n_lanes + lane)
        filled[lane] += length
    return np.concatenate(slots)
