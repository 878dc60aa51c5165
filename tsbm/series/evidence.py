"""Signs that a feature has gone wrong, each a size at every frame: standstills, spikes, and foreign stretches."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import correlate1d, percentile_filter

from tsbm.series.past import Array, run_lengths
from tsbm.temporal.autoregression import Autoregression

LENGTHS = 1, 4, 8, 12, 16, 20, 24, 32, 48
_N_SHAPES = 5  # cosines, from level up, that a window may be off by
_LEAST_BLOCK, _N_BLOCKS = 12, 13  # of a frame's surroundings
_STILL = 0.02  # of a usual step


@dataclass(frozen=True)
class Sign:
    """Row `t` is about the `length` frames from `t` on. Both are (frames, features)."""

    length: int
    gains: Array  # twice the nats that are gained by letting the window go its own way
    sizes: Array  # their root, against what is usual in the surroundings


def usual_steps(values: Array) -> Array:
    steps = np.abs(np.diff(values, axis=0))
    return np.array([np.median(own[own > 0]) if (own > 0).any() else 1.0 for own in steps.T])


def standstills(values: Array, seen: Array, steps: Array) -> list[Array]:
    """The length of the standstill that each cell is in: alone, and with most features, as when a logger hangs."""
    lengths = run_lengths((np.abs(np.diff(values, axis=0)) <= _STILL * steps) & seen[1:] & seen[:-1])
    moving = (lengths > 0).sum(axis=0) < 0.2 * len(lengths)
    together = ((lengths > 0) | ~seen[1:])[:, moving].sum(axis=1, keepdims=True) > max(moving.sum() / 2, 1)
    alone = np.where(together, 0, lengths)
    # Chance breaks into a standstill of one feature must not shorten it, nor the rim of a hang lengthen one.
    alone = np.where(run_lengths(alone > 0) >= 0.3 * lengths, alone, 0)
    return [np.pad(own, [(1, 0), (0, 0)]).astype(float) for own in (alone, lengths - alone)]


def misfits(process: Autoregression, values: Array, seen: Array) -> list[Sign]:
    """How far each window of a feature lies from what both sides and the other features make likeliest."""
    n_frames, n_features = values.shape
    links = process.own_links()[:, :n_features]
    slopes = process.energy(values.astype(np.float64), np.arange(n_frames), np.ones(n_frames, bool))[1]
    misfit, signs = slopes / np.sqrt(links[0]) * seen, []
    for length in LENGTHS:
        shapes = np.cos(np.pi * np.outer(np.arange(min(_N_SHAPES, length // 4 + 1)), np.arange(length) + 0.5) / length)
        lags = np.abs(np.arange(length)[:, None] - np.arange(length)).clip(max=len(links) - 1)
        whitener = np.linalg.inv(np.linalg.cholesky(shapes @ np.moveaxis(links[lags] / links[0], 2, 0) @ shapes.T))
        parts = [correlate1d(misfit.T, shape, axis=1, mode="constant", origin=-(length // 2)) for shape in shapes]
        gains = np.square(whitener @ np.stack(parts, axis=1)).sum(axis=1).T
        roots = np.sqrt(gains / len(shapes))
        signs.append(Sign(length, gains, roots / _usual(roots, seen, max(length, _LEAST_BLOCK))))
    return signs


def _usual(sizes: Array, seen: Array, block: int) -> Array:
    """The size around each frame, so that a restless or unfamiliar time is not all anomalies."""
    starts = np.arange(0, len(sizes), block)
    sums, counts = (np.add.reduceat(x, starts) for x in (sizes * seen, seen.astype(float)))
    blocks = np.where(counts > 2, sums / np.maximum(counts, 1), (sums.sum(axis=0) + 1) / (counts.sum(axis=0) + 1))
    return np.asarray(percentile_filter(blocks, 40, (_N_BLOCKS, 1)).repeat(block, axis=0)[: len(sizes)] + 0.15)
