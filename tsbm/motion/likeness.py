"""How near motion comes to other motion, five seconds at a time: a replay comes to within nothing."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tsbm.motion.curves import Array

Sketch = NDArray[np.float32]

_WINDOW, _HOP = 150, 10
_N_PAIRS, _N_MIXTURES = 128, 12
# A median needs few windows; a search for one copied window needs them all.
_FEW_WINDOWS = 100
_BLOCK = 2048


@dataclass(frozen=True)
class Sketcher:
    """Reduces a frame to a few random mixtures of the distances between its joints.

    That is too little to play the motion back. Yet two sketches lie about as far apart as the root mean square
    difference of those distances, in metres, wherever the figures stand and whichever way they face.
    """

    pairs: NDArray[np.intp]
    mixtures: Array

    @classmethod
    def of(cls, joints: list[int]) -> "Sketcher":
        """The sketcher for these joints of a rig."""
        random = np.random.default_rng(0)
        pairs = random.permutation(np.array(joints)[np.transpose(np.triu_indices(len(joints), 1))])[:_N_PAIRS]
        directions = np.linalg.qr(random.standard_normal((len(pairs), _N_MIXTURES)))[0]
        return cls(pairs, directions / math.sqrt(directions.shape[1]))

    def __call__(self, positions: Array) -> Sketch:
        apart = positions[:, self.pairs[:, 0]] - positions[:, self.pairs[:, 1]]
        return np.asarray(np.sqrt(np.einsum("fpi,fpi->fp", apart, apart)) @ self.mixtures, np.float32)


def _window_for(*groups: list[Sketch]) -> int:
    """Five seconds of frames, or fewer if half of either group's frames are in shorter clips."""
    usual = (np.median(np.repeat(lengths := [len(clip) for clip in group], lengths)) for group in groups)
    return int(min(_WINDOW, *usual))


def _distances(clips: list[Sketch], others: list[Sketch], window: int, few: bool = False) -> Array:
    """From a window every ten frames of `clips` to the nearest one of `others` that shares no frame with it."""
    starts = [(clip, start) for clip in clips for start in range(0, len(clip) - window + 1, _HOP)]
    starts = starts[:: 1 + len(starts) // _FEW_WINDOWS] if few else starts
    centre = clips[0].mean(axis=0, dtype=np.float64)
    asked = np.array([(clip[start : start + window] - centre).T.ravel() for clip, start in starts])
    least = np.full(len(starts), np.inf)
    for other in others if starts else []:
        own = np.array([start if clip is other else -np.inf for clip, start in starts])
        for first in range(0, len(other) - window + 1, _BLOCK):
            found = sliding_window_view(other[first : first + _BLOCK + window] - centre, window, axis=0)
            found = found.reshape(len(found), -1)
            squares = np.einsum("ij,ij->i", asked, asked)[:, None] + np.einsum("ij,ij->i", found, found)
            squares -= 2 * asked @ found.T
            squares[np.abs(own[:, None] - first - np.arange(len(found))) < window] = np.inf
            least = np.minimum(least, _between_frames(squares))
    return np.asarray(np.sqrt(np.maximum(least[np.isfinite(least)], 0) / window))


def _between_frames(squares: Array) -> Array:
    """Each row's minimum, by a parabola: a copy of a faster clip may fall between two frames."""
    rows, best = np.arange(len(squares)), squares.argmin(axis=1)
    padded = np.pad(squares, [(0, 0), (1, 1)], constant_values=np.inf)
    before, lowest, after = (padded[rows, best + shift] for shift in range(3))
    with np.errstate(invalid="ignore", divide="ignore"):
        drop = (before - after) ** 2 / (8 * (before + after - 2 * lowest))
    return np.asarray(lowest - np.nan_to_num(drop, posinf=0))


def novelty(clips: list[Sketch], real: list[Sketch]) -> tuple[float, float]:
    """How near any window of `clips` comes to real motion, and how near real motion comes to other real motion."""
    window = _window_for(clips, real)
    return _summary(np.min, _distances(clips, real, window)), _summary(np.min, _held_apart(real, window))


def variety(runs: list[Sketch], real: list[Sketch]) -> tuple[float, float]:
    """The median window's distance to the nearest in another run, and the same within real motion."""
    window = _window_for(runs, real)
    across = [_distances([run], runs[:at] + runs[at + 1 :], window, few=True) for at, run in enumerate(runs)]
    return _summary(np.median, np.concatenate(across)), _summary(np.median, _held_apart(real, window))


def _held_apart(real: list[Sketch], window: int) -> Array:
    """Real windows' distances to one another. They are shortened until two fit."""
    *_, second, longest = sorted([0, *map(len, real)])
    return _distances(real, real, min(window, max(second, longest // 2, 1)), few=True)


def _summary(statistic: Callable[[Array], Any], found: Array) -> float:
    return float(statistic(found)) if len(found) else math.nan
