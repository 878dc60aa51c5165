"""Forecasts on unit scale: the machine draws paths, which are centred with the guide and widened by the spread."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsbm.series.guide import Guide, Outlook
from tsbm.series.machine import Machine
from tsbm.series.past import Array, Past, horizon_groups, some, some_rows
from tsbm.series.spread import Spread, signs

REACH = 24
_MOST_ORIGINS, _FEWEST_ORIGINS, _MOST_CELLS = 5000, 600, 2_000_000
_HELD_OUT, _TRIALS = 0.15, 200
_SAYS, _USUAL_SAY = np.linspace(0, 1, 21), 0.2
_STUDIED_DRAWS = 1000
_FAR = 3  # usual errors
_FEWEST_DRAWS = 64  # among which a path's rank means something
_RECENT = np.arange(240, 0, -8)  # steps back to the origins whose errors correct the spread
_CAUTION = 1.06  # Stretches held out amid the training data are easier than the future.


@dataclass(frozen=True)
class Paths:
    """A forecast of the features. `ranks` says where each sample lies among the others, from 0 to 1."""

    centre: Array  # (horizon, features)
    samples: Array  # (samples, horizon, features)
    ranks: Array


@dataclass(frozen=True)
class Forecaster:
    guide: Guide
    spread: Spread
    machine: Machine
    say: Array  # (features, reach): the machine's share in the centre
    # These give the machine's draws the correlations of real errors.
    in_time: Array  # (features, reach, reach)
    across: Array  # (features, features)

    @classmethod
    def fit(
        cls, model: Any, pasts: Sequence[Past], seasons: list[int], wants_mean: Array
    ) -> tuple["Forecaster", Array, Array]:
        """Also returns held-out forecasts and their outcomes, both (origins, features, reach)."""
        longest = max(map(len, pasts))
        reach, warm_up = int(np.clip(longest // 8, 1, REACH)), int(np.clip(longest // 10, 1, 48))
        pasts = [past for past in pasts if len(past) >= warm_up + reach]
        n_origins = int(np.clip(_MOST_CELLS / (reach * len(wants_mean)), _FEWEST_ORIGINS, _MOST_ORIGINS))
        spans = [len(past) - reach - warm_up + 1 for past in pasts]
        picked = [(past, rows) for past, rows in zip(pasts, some_rows(spans, n_origins), strict=True) if len(rows)]
        pasts, origins = [past for past, _ in picked], [warm_up + rows for _, rows in picked]

        guide, outlook = Guide.fit(pasts, origins, reach, seasons, wants_mean)
        cuts = np.cumsum([len(at) for at in origins])[:-1]
        outlooks = map(Outlook, np.split(outlook.centre, cuts), np.split(outlook.discord, cuts))
        found = np.concatenate([signs(*case, seasons) for case in zip(pasts, origins, outlooks, strict=True)])
        outcomes = np.concatenate([_outcomes(past, at, reach) for past, at in zip(pasts, origins, strict=True)])
        errors = outcomes - outlook.centre
        spread = Spread.fit(pasts, seasons, found, errors)
        scales = spread.scales(found)

        stops = [len(past) - int(_HELD_OUT * len(past)) for past in pasts]
        machine = Machine.fit(model, pasts, stops, reach, seasons)
        owners, every = np.arange(len(pasts)).repeat([len(at) for at in origins]), np.concatenate(origins)
        (trials,) = np.nonzero(every >= np.array(stops)[owners])
        trials = trials[some(len(trials), _TRIALS)]
        means = [machine.means(past, every[trials[owners[trials] == k]], reach) for k, past in enumerate(pasts)]
        moves = np.concatenate(means) - outlook.centre[trials]
        say = _say(errors[trials] / scales[trials], moves / scales[trials], wants_mean)
        drawn = machine.draws(pasts[0], len(pasts[0]) - reach, reach, _STUDIED_DRAWS, 0).swapaxes(1, 2)
        scaled = errors / scales
        in_time = np.array([_mixing(drawn[:, k], scaled[:, k]) for k in range(len(wants_mean))])
        across = _mixing((drawn.swapaxes(0, 1) @ in_time).transpose(1, 2, 0), scaled.swapaxes(1, 2))
        return cls(guide, spread, machine, say, in_time, across), outlook.centre, outcomes

    def forecast(self, past: Past, horizon: int, n_samples: int, random: np.random.Generator) -> Paths:
        now, reach, seasons = len(past), self.guide.reach, self.guide.seasons
        origins = np.append(now - _RECENT[now - _RECENT > reach], now)
        outlook = self.guide.forecast(past, origins)
        scales = self.spread.scales(signs(past, origins, outlook, seasons))
        scale = scales[-1] * _correction((_outcomes(past, origins, reach) - outlook.centre) / scales)
        scale = self.spread.extended(scale, past, horizon, min(seasons, default=horizon + reach)).T

        course, first = outlook.centre[-1].T, min(horizon, reach)
        moves = self.machine.means(past.followed_by(course[:first]), np.array([now]), first)[0].T - course[:first]
        # Far from its training data the machine goes astray, and is heeded the less.
        moves /= 1 + np.square(moves / (_FAR * scale[:first])).mean(axis=0)
        onward = past.followed_by(course[:first] + self.say.T[:first] * moves)
        while len(onward) < now + horizon:
            onward = onward.followed_by(self.guide.forecast(onward, np.array([len(onward)])).centre[0].T)
        centre = onward.values[now : now + horizon]

        n_draws = max(n_samples, _FEWEST_DRAWS)
        drawn = self.machine.draws(past, now, reach * -(-horizon // reach), n_draws, random)
        blocks = drawn.reshape(-1, reach, drawn.shape[2]).transpose(2, 0, 1) @ self.in_time
        drawn = blocks.transpose(1, 2, 0).reshape(drawn.shape)[:, :horizon] @ self.across
        ranks = ((drawn.argsort(axis=0).argsort(axis=0) + 0.5) / n_draws)[:n_samples]
        return Paths(centre, centre + _CAUTION * scale * self.spread.errors(ranks), ranks)


def _outcomes(past: Past, origins: Array, reach: int) -> Array:
    """An origin in a gap has none: its bridge has seen what follows."""
    return np.where(past.seen[origins - 1, :, None], past.outcomes(origins, reach), np.nan)


def _correction(errors: Array) -> Array:
    """Move the spread part of the way to what the latest errors call for, (features, 1)."""
    known, sizes = ~np.isnan(errors), np.nan_to_num(np.abs(errors)).clip(max=8)
    prior = 0.25 * len(_RECENT) * errors.shape[2]
    ratios = (sizes.sum(axis=(0, 2)) + prior) / (known.sum(axis=(0, 2)) + prior)
    return np.asarray((ratios**0.3 * ratios.mean() ** 0.3)[:, None])


def _say(errors: Array, moves: Array, wants_mean: Array) -> Array:
    """The share of the way to the machine's forecast that did best: for all features, and for each."""
    say = np.full(errors.shape[1:], _USUAL_SAY, np.float32)
    for steps in horizon_groups(errors.shape[2]):
        misses = np.nan_to_num(np.abs(errors[:, :, steps] - _SAYS[:, None, None, None] * moves[:, :, steps]))
        losses = (misses ** np.where(wants_mean, 2, 1)[:, None]).sum(axis=(1, 3))
        losses += np.square(_SAYS - _USUAL_SAY)[:, None] * 5 * (steps.stop - steps.start)
        pooled = losses / (losses.min(axis=0) + 1)
        say[:, steps] = _SAYS[(pooled + np.median(pooled, axis=1, keepdims=True)).argmin(axis=0), None]
    return say


def _mixing(drawn: Array, wanted: Array) -> Array:
    """The matrix that gives the last axis of `drawn` the correlations of `wanted`."""
    return np.asarray(_root(_correlation(drawn), -0.5) @ _root(_correlation(wanted), 0.5), np.float32)


def _correlation(scores: Array) -> Array:
    flat = np.nan_to_num(scores.reshape(-1, scores.shape[-1])).clip(-4, 4).astype(np.float64)
    covariance = flat.T @ flat + np.eye(flat.shape[1])
    deviations = np.sqrt(np.diag(covariance))
    return np.asarray(covariance / np.outer(deviations, deviations))


def _root(matrix: Array, power: float) -> Array:
    sizes, axes = np.linalg.eigh(matrix)
    return np.asarray((axes * sizes.clip(1e-4) ** power) @ axes.T)
