"""How wide a forecast is, and its shape, learned from the guide's held-out errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from tsbm.series.guide import Outlook, profiles
from tsbm.series.past import Array, Past, ages, delayed, horizon_groups, latest, repeated, running_mean
from tsbm.series.situations import level_of

_SCORES = np.linspace(-3.5, 3.5, 71)  # normal scores at which a shape is kept
_USUAL_SHAPE = stdtrit(5, ndtr(_SCORES)) / 0.949  # Student's t, with a mean size of 1
_PRIOR_CASES = 15  # separate forecasts that the usual shape is worth
_PENALTY = 0.003
_LAGS = 2.0 ** np.arange(13)  # in reaches: where a forecast's further growth is kept
_LEAST = 1e-6


def signs(past: Past, origins: Array, outlook: Outlook, seasons: Sequence[int]) -> Array:
    """What may foretell large errors, (origins, features, reach, signs). All but the last are sizes."""
    values, centre = past.values, outlook.centre
    last, reach = latest(values, origins), centre.shape[2]
    steps, swings = np.abs(np.diff(values, axis=0, prepend=values[:1])), np.abs(values - running_mean(values, 24))
    recent = [running_mean(steps, memory) for memory in (4, 24, 168)]
    recent += [running_mean(swings, memory) for memory in (24, 168)]
    found = [latest(size, origins) for size in recent]
    found.append((found[1] / (found[2] + _LEAST)).mean(axis=1, keepdims=True))
    for season in seasons[:1]:
        surprises = np.abs(values - delayed(running_mean(values, 4, season), season))
        surprises[:season] = swings[:season]
        for size, memory in (surprises, 4), (surprises, 20), (steps, 20):
            found.append(repeated(running_mean(size, memory, season), origins, reach, season))
        found.append(latest(running_mean(surprises, 12), origins))
    found += [outlook.discord, outlook.discord.mean(axis=(1, 2), keepdims=True)]
    found += [np.abs(centre - last), np.abs(np.diff(centre, axis=2, prepend=last))]
    found.append(centre - latest(level_of(values), origins))
    return np.stack(np.broadcast_arrays(*found), axis=3)


@dataclass(frozen=True)
class Spread:
    """An error is `usual * exp(slopes . signs)` times a draw from `shapes`."""

    usual: Array  # (features, reach): the mean absolute error
    typical: Array  # (features, reach, signs): each sign's mean size
    slopes: Array  # (features, reach, signs + 1)
    shapes: Array  # (features, reach, scores)
    growth: Array  # (features, lags): errors beyond the reach, as multiples of those at it

    @classmethod
    def fit(cls, pasts: Sequence[Past], seasons: Sequence[int], found: Array, errors: Array) -> "Spread":
        """`found` are the `signs` at some origins, and `errors` the guide's there, with NaN where unknown."""
        n_origins, n_features, reach = errors.shape
        known, sizes = ~np.isnan(errors), np.nan_to_num(np.abs(errors))
        counts = known.sum(axis=0)
        usual = np.where(counts > 0, sizes.sum(axis=0) / np.maximum(counts, 1), 1).astype(np.float32) + _LEAST
        typical = np.abs(found).mean(axis=0) + _LEAST
        x, slopes = _regressors(found, typical), np.zeros((n_features, reach, found.shape[3] + 1), np.float32)
        shapes = np.zeros((n_features, reach, len(_SCORES)), np.float32)
        for steps in horizon_groups(reach):
            own = x[:, :, steps].swapaxes(0, 1).reshape(n_features, -1, x.shape[3])
            relative = (errors / usual)[:, :, steps].swapaxes(0, 1).reshape(n_features, -1, 1)
            slopes[:, steps] = (fitted := _log_linear(own, relative, _PENALTY + 10 / n_origins)).mT
            for feature, scaled in enumerate(relative * np.exp(-own @ fitted)):
                n_cases = min(counts[feature, steps].max(), sum(map(len, pasts)) / steps.stop)
                shapes[feature, steps] = _shape(scaled[~np.isnan(scaled)], n_cases)
        return cls(usual, typical, slopes, shapes, _growth(pasts, seasons, usual))

    def scales(self, found: Array) -> Array:
        """The size of the error to expect, (origins, features, reach)."""
        exponents = np.einsum("ofhk,fhk->ofh", _regressors(found, self.typical), self.slopes)
        return np.asarray(self.usual * np.exp(exponents.clip(-6, 6)))

    def extended(self, scales: Array, past: Past, horizon: int, season: int) -> Array:
        """One origin's `scales` for any horizon, (features, horizon), and wider for features not seen of late."""
        reach, steps = self.usual.shape[1], np.arange(horizon)
        stale = ages(past.seen)[-1]
        unusual = scales / self.usual
        cycle = unusual[:, reach - season + (steps - reach) % season] if season <= reach else unusual.mean(1)[:, None]
        factor = np.where(steps < reach, unusual[:, steps.clip(max=reach - 1)], cycle**0.7)
        widths = []
        for usual, growth, age in zip(self.usual, self.growth, stale, strict=True):
            further = np.interp(np.log((steps + age + 1) / reach), np.log(_LAGS), np.log(growth))
            widths.append(usual[(steps + age).clip(max=reach - 1)] * np.exp(further))
        return np.asarray(factor * np.array(widths))

    def errors(self, ranks: Array) -> Array:
        """Unit errors at these shares of the distribution, (samples, horizon, features)."""
        places = np.interp(ndtri(ranks), _SCORES, np.arange(len(_SCORES)) * (1 - 1e-9))
        steps = np.arange(ranks.shape[1]).clip(max=self.shapes.shape[1] - 1)[:, None]
        below, features = places.astype(np.intp), np.arange(ranks.shape[2])
        low, high = self.shapes[features, steps, below], self.shapes[features, steps, below + 1]
        return np.asarray(low + (places - below) * (high - low))


def _regressors(found: Array, typical: Array) -> Array:
    relative = found / typical
    sizes, side = np.log(relative[..., :-1] + np.float32(0.3)), np.tanh(relative[..., -1:] / 2)
    return np.concatenate([sizes, side, np.ones_like(side)], axis=3)


def _log_linear(x: Array, errors: Array, penalty: float) -> Array:
    """Fit the log of a Laplace scale by Fisher scoring. The last regressor is the constant."""
    known = x * ~np.isnan(errors)
    sizes, penalties = np.nan_to_num(np.abs(errors)), x.shape[1] * np.append([penalty] * (x.shape[2] - 1), 1e-6)
    gram, slopes = known.mT @ known + np.diag(penalties), np.zeros((len(x), x.shape[2], 1), np.float32)
    for _ in range(6):
        gradient = known.mT @ np.minimum(sizes * np.exp(-x @ slopes) - 1, 5) - penalties[:, None] * slopes
        slopes += np.linalg.solve(gram, gradient)
    return slopes


def _shape(errors: Array, n_cases: float) -> Array:
    """Quantiles of the errors, which lean on the usual shape where few cases bear them out, as in the tails."""
    if not len(errors):
        return np.asarray(_USUAL_SHAPE)
    shares = ndtr(_SCORES)
    support = n_cases * 4 * shares * (1 - shares)
    trust = support / (support + _PRIOR_CASES)
    return np.asarray(
        np.sort(trust * np.quantile(errors, shares) + (1 - trust) * _USUAL_SHAPE) * (1 + 3 / (n_cases + 1))
    )


def _growth(pasts: Sequence[Past], seasons: Sequence[int], usual: Array) -> Array:
    """Errors go on growing as they did within the reach, or as those of the best running mean do."""
    reach, past = usual.shape[1], max(pasts, key=len)
    rest = past.unexplained[-20_000:]
    for season, profile in zip(seasons, profiles(rest, seasons), strict=True):
        rest = rest - delayed(profile, season)
    anchors = [rest, *(running_mean(rest, memory) for memory in (24, 384))]
    lags = [lag for lag in (reach * _LAGS).astype(int) if lag <= max(len(rest) // 6, reach)]
    naive = np.array([np.min([np.abs(rest[lag:] - at[:-lag]).mean(axis=0) for at in anchors], axis=0) for lag in lags])
    naive = np.maximum.accumulate(naive, axis=0).T + _LEAST
    early = np.log2(usual[:, -1] / usual[:, (reach - 1) // 2]).clip(0, 1)[:, None] if reach > 1 else 0.5
    # Past what the data can show, assume some wandering.
    onward = np.log2(naive[:, -1:] / naive[:, -2:-1]).clip(0.1, 0.5) if len(lags) > 1 else 0.5
    naive = np.hstack([naive, naive[:, -1:] * (_LAGS[len(lags) :] / _LAGS[len(lags) - 1]) ** onward])
    return np.asarray(np.maximum(naive / naive[:, :1], np.minimum(_LAGS**early, naive / usual[:, -1:])))
