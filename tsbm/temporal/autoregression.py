"""A Gaussian linear process: what is left in a model's errors, and a first guess at a gap."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsbm.engine.tensors import Floats, Indices

Reals = NDArray[np.float64]

# More features than this are modelled in separate groups, so that the cost grows only in proportion.
_LARGEST_GROUP = 128
_WIDEST_WINDOW, _LEAST_ORDER, _MOST_ORDER = 384, 2, 50
_WEIGHTS_A_CASE = 12  # at which the links between features are trusted by half
_LARGEST_BAND = 30_000_000  # entries


@dataclass(frozen=True)
class Autoregression:
    """Each frame as a regression on up to `order` frames before it, with errors that are correlated across features.

    `whitener` is the inverse Cholesky factor of a window's covariance, (groups, window, window). Its k-th block of
    rows turns k + 1 frames into the last one's surprise, so the first frames of a sequence are scored as well.
    """

    mean: Reals  # (groups, 1, features in a group)
    whitener: Floats

    @classmethod
    def fit(cls, values: Floats, ages: Indices, floor: Reals) -> "Autoregression":
        """Learn from (frames, features), whose `ages` count from 0 in each sequence. `floor` is a least variance."""
        n_groups = -(-values.shape[1] // _LARGEST_GROUP)
        grouped = _grouped(values, n_groups)
        mean, size = grouped.mean(axis=1, keepdims=True, dtype=np.float64), grouped.shape[2]
        order = min(max(_WIDEST_WINDOW // size - 1, _LEAST_ORDER), _MOST_ORDER, int(np.median(ages)))
        covariance, n_cases = _window_covariance(grouped - mean, ages >= order, order)
        features = np.arange(covariance.shape[2]) % size
        # With few cases, chance would pass for links between features.
        trust = 1 / (1 + (len(features) * size / n_cases / _WEIGHTS_A_CASE) ** 2)
        covariance *= np.where(features[:, None] == features, 1, trust)
        covariance += np.eye(len(features)) * (_grouped(floor[None], n_groups)[..., features] + 1e-12)
        factor = np.linalg.cholesky(covariance)
        # Akaike's criterion picks the order. A leading block of the factor is the factor of a shorter window.
        misfits = 2 * np.log(np.einsum("gii->gi", factor)).reshape(n_groups, -1, size).sum(axis=(0, 2))
        n_weights = np.arange(order + 1) * size
        costs = 2 * n_groups * size * n_weights / np.maximum(n_cases - n_weights - size - 1, 1e-3)
        width = size * (1 + max(int((misfits + costs).argmin()), min(order, _LEAST_ORDER)))
        return cls(mean, np.linalg.inv(factor[:, :width, :width]).astype(np.float32))

    @property
    def order(self) -> int:
        return int(self.whitener.shape[1] // self.mean.shape[2] - 1)

    def energy(self, values: Reals, ages: Indices, counted: NDArray[np.bool_]) -> tuple[Reals, Reals]:
        """Return the `counted` frames' negative log-densities, but for a constant, and the gradient of their sum."""
        n_groups, _, size = self.mean.shape
        centred, order, taps = _grouped(values, n_groups) - self.mean, self.order, self._taps()
        n, surprises, slopes = len(values), np.zeros_like(centred), np.zeros_like(centred)
        for lag, tap in enumerate(taps[:n]):
            surprises[:, lag:] += centred[:, : n - lag] @ tap.mT
        surprises *= (counted & (ages >= order))[:, None]
        for lag, tap in enumerate(taps[:n]):
            slopes[:, : n - lag] += surprises[:, lag:] @ tap
        energies = np.square(surprises).sum(axis=(0, 2)) / 2
        if order and (ages == 0).any():
            heads = np.minimum(np.flatnonzero(ages == 0)[:, None] + np.arange(order), n - 1)
            within, corner = ages[heads] == np.arange(order), self.whitener[:, :-size, :-size]
            first = centred[:, heads].reshape(n_groups, len(heads), -1) @ corner.mT
            first *= (within & counted[heads]).repeat(size, axis=1)
            energies[heads[within]] += np.square(first).reshape(n_groups, -1, order, size).sum(axis=(0, 3))[within] / 2
            slopes[:, heads[within]] += (first @ corner).reshape(n_groups, -1, order, size)[:, within]
        return energies, slopes.swapaxes(0, 1).reshape(n, -1)[:, : values.shape[1]]

    def solver(self, frames: Indices, features: Indices, remaining: Indices, extra: Reals) -> Callable[[Reals], Reals]:
        """Return a function that divides by the energy's Hessian over some cells, with `extra` on its diagonal.

        The cells come in order of time, and `remaining` counts the frames after each in its sequence. Where the
        banded matrix would be too large, or `extra` steadies most cells anyway, links between features are left out.
        """
        from scipy.linalg import cho_solve_banded, cholesky_banded

        order, size = self.order, self.mean.shape[2]
        # Cells of different sequences must not meet, nor those of different groups.
        ends = frames + remaining
        times = frames + (order + 1) * np.cumsum(np.diff(ends, prepend=ends[0]) > 0)
        for linked in size >> np.arange(size.bit_length()) if np.median(extra) == 0 else [1]:
            keys = (features - features % size % linked) * (times[-1] + order + 1) + times
            ranks = np.argsort(keys, kind="stable")
            keys = keys[ranks]
            width = int((np.searchsorted(keys, keys + order, side="right") - np.arange(len(keys))).max())
            if width * len(keys) <= _LARGEST_BAND:
                break
        groups, members = np.divmod(features[ranks], size)
        table = self._hessian_blocks()
        rows = np.ravel_multi_index((np.minimum(remaining[ranks], order), 0, groups, members, 0), table.shape)
        band, lag_step = np.zeros((width, len(keys)), order="F"), table[0, 0].size
        for offset in range(width):
            n = len(keys) - offset
            lags = np.minimum(keys[offset:] - keys[:n], order + 1)
            band[offset, :n] = table.take(rows[offset:] + lags * lag_step + members[:n])
        band[0] = band[0] * (1 + 1e-10) + extra[ranks]
        factor, back = cholesky_banded(band, overwrite_ab=True, lower=True, check_finite=False), np.argsort(ranks)
        return lambda slope: np.asarray(cho_solve_banded((factor, True), slope[ranks], check_finite=False)[back])

    def own_links(self) -> Reals:
        """The energy's Hessian between a feature and its own past, (lags, features). The last lag is all zeros."""
        taps = self._taps()
        links = [(taps[: len(taps) - lag] * taps[lag:]).sum(axis=(0, 2)) for lag in range(len(taps) + 1)]
        return np.reshape(links, (len(links), -1))

    def _taps(self) -> Reals:
        """The matrices by which each earlier frame enters a surprise, (lags, groups, size, size)."""
        n_groups, _, size = self.mean.shape
        taps = self.whitener[:, -size:].reshape(n_groups, size, -1, size).transpose(2, 0, 1, 3)
        return np.ascontiguousarray(taps[::-1], np.float64)

    def _hessian_blocks(self) -> Reals:
        """`[m, lag]` links a frame that `m` more follow to the one `lag` before it. The last lag is all zeros."""
        taps = self._taps()
        blocks = np.zeros((len(taps), len(taps) + 1, *taps.shape[1:]))
        for later, tap in enumerate(taps):
            blocks[later, : len(taps) - later] = tap.mT @ taps[later:]
        return np.cumsum(blocks, axis=0)


def _window_covariance(x: Reals, ends: NDArray[np.bool_], order: int) -> tuple[Reals, int]:
    """Return the mean outer product of the windows of `order + 1` frames that `ends` marks, and their number.

    One frame later, the windows are the same but for each run's first and last. So only one row of blocks is summed.
    """
    n_groups, n, size = x.shape
    firsts, lasts = (np.flatnonzero(np.diff(ends, prepend=False, append=False))[k::2] - k for k in (0, 1))
    leaving, entering = (
        x[:, at[:, None] + np.arange(order)].reshape(n_groups, len(at), -1)
        for at in (firsts - order, lasts - order + 1)
    )
    change, earliest = entering.mT @ entering - leaving.mT @ leaving, (x[:, : n - order] * ends[order:, None]).mT
    sums = np.zeros((n_groups, (order + 1) * size, (order + 1) * size))
    sums[:, :size] = np.concatenate([earliest @ x[:, lag : n - order + lag] for lag in range(order + 1)], axis=2)
    sums[:, :, :size] = sums[:, :size].mT
    for at in range(0, order * size, size):
        sums[:, at + size : at + 2 * size, size:] = sums[:, at : at + size, :-size] + change[:, at : at + size]
    return sums / ends.sum(), int(ends.sum())


def _grouped(values: NDArray[Any], n_groups: int) -> NDArray[Any]:
    """(frames, features) as (groups, frames, features in a group), filled up with zeros."""
    padded = np.pad(values, [(0, 0), (0, -values.shape[1] % n_groups)])
    return padded.reshape(len(values), n_groups, -1).swapaxes(0, 1)
