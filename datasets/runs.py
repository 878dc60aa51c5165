"""Runs of true flags, such as the gaps in a recording."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def runs(flags: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Each run in `(frames, columns)` flags: its column, its first frame, and the frame after its last."""
    columns, frames = np.nonzero(np.diff(flags.T, axis=1, prepend=False, append=False))
    return columns[::2], frames[::2], frames[1::2]


def each_run(flags: NDArray[Any]) -> list[tuple[int, int, int]]:
    return list(zip(*(part.tolist() for part in runs(flags)), strict=True))


def run_bounds(flags: NDArray[Any]) -> list[tuple[int, int]]:
    """The start and the stop of each run in `(frames,)` flags."""
    return [(start, stop) for _, start, stop in each_run(flags[:, None])]
