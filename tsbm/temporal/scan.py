"""Works out a formula at every frame of known sequences, given each frame's true past."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tsbm.engine.program import Program
from tsbm.engine.tensors import Feed, Floats, Indices, Tensor, Variable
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

        goes_on = Feed(np.array([[1], [0]], np.float32), np.isin(picks, firsts).astype(np.int64))
        carried = [Variable(np.zeros((n_lanes, start.cols))) for start in initial]
        state = tuple(start + goes_on * (old - start) for start, old in zip(initial, carried, strict=True))
        context, frame = replace(reel.context(picks), state=state), reel.frame(picks)
        assign = list(zip(carried, model.advance(w, context, frame), strict=True))
        self._program = Program(compute(context, frame), assign, max_steps=len(picks))

    def run(self, key: int = 0) -> list[Floats]:
        """Return each formula's values, a row for each position in turn."""
        results = self._program.run(self._program.max_steps, key)
        return [result.reshape(-1, result.shape[-1])[self._slots] for result in results]


def _lane_by_lane(lengths: Indices, n_lanes: int) -> Indices:
    """Queue each span in the shortest lane, and return its frames' slots in a (steps, lanes) table."""
    filled, slots = np.zeros(n_lanes, np.int64), []
    for length in lengths:
        lane = filled.argmin()
        slots.append((filled[lane] + np.arange(length)) * n_lanes + lane)
        filled[lane] += length
    return np.concatenate(slots)
