"""Ridge regression whose penalty is chosen by leaving out stretches of time."""

import numpy as np

from tsbm.series.past import Array

N_FOLDS = 5
_PENALTIES = (1e-6, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 1e3)  # times a regressor's mean sum of squares


def folds_of(rows: Array, length: int) -> Array:
    return np.asarray(rows * N_FOLDS // length)


def ridge(x: Array, y: Array, weights: Array, folds: Array) -> tuple[Array, Array]:
    """Regress `y`, (cases, groups, outputs), on `x`, (cases, regressors), with a penalty for each group.

    Returns the slopes, (regressors, groups, outputs), and each case's prediction from the other folds.
    """
    root, shape = np.sqrt(weights)[:, None].astype(np.float32), y.shape
    flat = y.reshape(len(y), -1).astype(np.float32) * root
    parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    scaled = [(x[part] * root[part]).astype(np.float64) for part in parts]
    grams = [own.T @ own for own in scaled]
    moments = [own.T @ flat[part] for own, part in zip(scaled, parts, strict=True)]
    gram, moment = np.sum(grams, axis=0), np.sum(moments, axis=0)
    penalties = np.array(_PENALTIES) * (np.trace(gram) / len(gram) + 1e-9)

    misses, solved = np.zeros((len(penalties), shape[1])), []
    for own_gram, own_moment in zip(grams, moments, strict=True):
        powers, axes = np.linalg.eigh(gram - own_gram)
        turned, held_gram, held_moment = axes.T @ (moment - own_moment), axes.T @ own_gram @ axes, axes.T @ own_moment
        solved.append((powers.clip(0)[:, None], axes, turned))
        for number, penalty in enumerate(penalties):
            slopes = turned / (solved[-1][0] + penalty)
            misses[number] += ((held_gram @ slopes - 2 * held_moment) * slopes).reshape(-1, *shape[1:]).sum(axis=(0, 2))

    # Of equals, as when there is nothing to learn from, take the strongest.
    chosen = penalties[::-1][misses[::-1].argmin(axis=0)].repeat(shape[2])
    held_out = np.empty(flat.shape, np.float32)
    for part, (powers, axes, turned) in zip(parts, solved, strict=True):
        held_out[part] = x[part] @ (axes @ (turned / (powers + chosen))).astype(np.float32)
    powers, axes = np.linalg.eigh(gram)
    slopes = axes @ (axes.T @ moment / (powers.clip(0)[:, None] + chosen))
    return slopes.reshape(-1, *shape[1:]).astype(np.float32), held_out.reshape(shape)


def bumps(points: Array, centres: Array, width: float) -> Array:
    """Gaussian kernels, (points, centres), with which a regression can bend."""
    return np.asarray(np.exp(-squared_distances(points, centres) / np.float32(width)))


def squared_distances(a: Array, b: Array) -> Array:
    return np.asarray((np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T).clip(0))
