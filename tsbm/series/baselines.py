"""Simple forecasts to hold a model against. Each gets Gaussian errors, with a deviation for each step and column."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tsbm.series.past import Array, ahead, behind, repeated, some

Rule = Callable[[Array], Array]  # from origins to forecasts, (origins, columns, steps)

_OWN_ORDERS, _JOINT_ORDERS = (4, 24, 72, 168, 336), (2, 8, 24, 48)
_PENALTIES = 10.0 ** np.arange(-2, 7)
_MOST_CASES, _MOST_TRIALS, _MOST_REGRESSORS, _LONGEST_GUESSED_SEASON = 8000, 600, 700, 200
_VALIDATION = 0.2


class Baselines:
    """Learns from the first `stop` rows of `values`, (frames, columns) with gaps, on unit scale."""

    def __init__(self, values: Array, stop: int, steps: int, season: int | None) -> None:
        self.values, self.stop, self.steps = values, stop, steps
        self.split = int(stop * (1 - _VALIDATION))
        self.trials = self._origins(min(self.split, stop - steps), stop, _MOST_TRIALS)
        self.filled = _carried_on(values, season)
        lags = range(2, max(min(_LONGEST_GUESSED_SEASON, self.split), 3))
        self.season = season or min(lags, key=lambda lag: self._miss(self._naive(lag)(self.trials[::4]), 4))

    def forecasts(self, origins: Array) -> dict[str, tuple[Array, Array]]:
        """By name, the means, (origins, columns, steps), and their deviations, (columns, steps)."""
        last, seasonal = self._naive(1), self._naive(self.season)
        rules = {
            "last value": (last, last),
            "seasonal naive": (seasonal, seasonal),
            "ridge autoregression": self._ridge(),
        }
        seen, found = self._origins(1, self.stop, 2 * _MOST_TRIALS), {}
        for name, (rule, on_trial) in rules.items():
            # Errors in training and in validation are pooled, which serves a baseline better than either.
            variance = (
                self._variance(rule, seen[seen >= self.split // 10]) + self._variance(on_trial, self.trials)
            ) / 2
            found[name] = rule(origins), np.sqrt(variance) + 1e-9
        return found

    def _origins(self, first: int, stop: int, most: int) -> Array:
        first = max(min(first, stop - self.steps), 1)
        return first + some(max(stop - self.steps - first + 1, 1), most)

    def _naive(self, season: int) -> Rule:
        return lambda origins: repeated(self.filled, origins, self.steps, season)

    def _variance(self, rule: Rule, origins: Array) -> Array:
        squares = np.square(rule(origins) - ahead(self.values, origins, self.steps))
        return np.asarray((np.nansum(squares, axis=0) + 1e-9) / ((~np.isnan(squares)).sum(axis=0) + 1e-9))

    def _miss(self, forecasts: Array, stride: int = 1) -> float:
        return float(np.nansum(np.abs(forecasts - ahead(self.values, self.trials[::stride], self.steps))))

    def _ridge(self) -> tuple[Rule, Rule]:
        """The best on the last fifth of the training rows: refitted on them all, and as it was tried."""
        n_columns, tried = self.values.shape[1], []
        designs = [(False, order) for order in _OWN_ORDERS if order <= max(self.split // 3, _OWN_ORDERS[0])]
        designs += [(True, p) for p in _JOINT_ORDERS if p <= self.split // 3 and p * n_columns <= _MOST_REGRESSORS]
        for design in [(*design, anchored) for design in designs for anchored in (False, True)]:
            rules = self._regressions(self.split, *design)
            tried += [(self._miss(rule(self.trials)), at, design, rule) for at, rule in enumerate(rules)]
        _, at, design, on_trial = min(tried, key=lambda trial: trial[0])
        return self._regressions(self.stop, *design)[at], on_trial

    def _regressions(self, stop: int, joint: bool, order: int, anchored: bool) -> list[Rule]:
        """Direct regressions of each step on `order` frames, one for each penalty."""

        def by_group(x: Array) -> Array:
            return x.reshape(1, len(x), -1) if joint else x.swapaxes(0, 1)

        def read(origins: Array) -> tuple[Array, Array]:
            window = behind(self.filled, origins, order)
            anchor = window[..., :1] * anchored
            return by_group(window - anchor), anchor

        origins = self._origins(order, stop, _MOST_CASES)
        (x, anchor), known = read(origins), by_group(~np.isnan(ahead(self.values, origins, self.steps)))
        y, usable = by_group(ahead(self.filled, origins, self.steps) - anchor), known.mean(axis=2, keepdims=True) > 0.7
        x_mean, y_mean = (
            (a * usable).sum(1, keepdims=True) / np.float32(usable.sum(1, keepdims=True) + 1e-9) for a in (x, y)
        )
        x = np.ascontiguousarray((x - x_mean) * usable)
        powers, axes = np.linalg.eigh((x.mT @ x).astype(np.float64))
        moments = axes.mT @ (x.mT @ (y - y_mean))

        def rule(penalty: float) -> Rule:
            slopes = (axes @ (moments / (powers.clip(0)[..., None] + penalty))).astype(np.float32)

            def forecast(origins: Array) -> Array:
                x, anchor = read(origins)
                change = (x - x_mean) @ slopes + y_mean
                return np.asarray(anchor + change.swapaxes(0, 1).reshape(len(origins), -1, self.steps))

            return forecast

        return list(map(rule, _PENALTIES))


def _carried_on(values: Array, season: int | None) -> Array:
    """Gaps filled from the past alone: a short one with the last value, a long one from the season before."""
    frame = pd.DataFrame(values).ffill(limit=3)
    if season:
        frame = frame.groupby(np.arange(len(frame)) % season).ffill()
    return np.asarray(frame.ffill().fillna(0), np.float32)
