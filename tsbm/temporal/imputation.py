"""Fills the gaps of a sequence from first frame to last, each frame held to its known values."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tsbm.engine.machine import Machine
from tsbm.engine.tensors import Feed, Floats, Tensor
from tsbm.temporal.rollout import Rollout
from tsbm.temporal.windows import Track

if TYPE_CHECKING:
    from tsbm.temporal.core import TemporalCore


def impute(model: "TemporalCore", track: Track, known: NDArray[np.bool_]) -> Floats:
    """Return the track's frames with mean-field means where they are not `known`."""
    now = np.arange(len(known))[:, None]
    given = Feed(np.ascontiguousarray(track.frames * known), now)
    missing = Feed(np.ascontiguousarray(~known, np.float32), now)

    def draw(machine: Machine, previous: Tensor) -> Tensor:
        v = given + missing * previous
        for _ in range(model.n_prediction_steps):
            v = given + missing * machine.chain(v, mean_field_steps=1)
        return v

    # Before the first frame, each feature stands at its first known value.
    first = track.frames[known.argmax(axis=0), np.arange(known.shape[1])]
    padding = Track(first[None], track.style[:1], track.inputs[:1])
    rollout = Rollout(
        model, padding, draw, 1, len(known), key=0, seed_is_padding=True, extent=np.abs(track.frames).max()
    )
    return rollout.run(track.style, track.inputs)[:, 0]
