"""The guide: direct forecasts of every step up to `reach`, which keep the machine's draws on course.

It blends a few regressions and look-ups. Each is measured from a running anchor, so a series may drift or wander, and
each is weighed by how it did on stretches that it was not fitted to.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsbm.series.past import Array, Past, ahead, behind, delayed, horizon_groups, latest, repeated, running_mean
from tsbm.series.ridge import folds_of, ridge
from tsbm.series.situations import Situations, level_of

_PLAIN_LAGS, _SEASONAL_LAGS = 80, 26
_MEANS = 24, 96, 384  # steps
_EVEN_PULL = 0.01  # towards equal weights in the blend


def profiles(values: Array, seasons: Sequence[int]) -> list[Array]:
    """For each season, shortest first, what recent cycles added at each frame's phase, that frame included."""
    found: list[Array] = []
    left = values - running_mean(values, max(2 * min(seasons, default=0), 16))
    for season in seasons:
        found.append(running_mean(left, 14, season, prior=5.0 if found else 1.0))
        left = left - delayed(found[-1], season)
    return found


@dataclass(frozen=True)
class Clues:
    """What the guide reads at some origins. The first axis of each is the origins."""

    lags: list[Array]  # for each view of the series, (origins, features, regressors)
    anchors: list[Array]  # for each view, what its regression is added to
    situation: Array
    level: Array
    looked_up: list[Array]  # forecasts that need no fitting; the first is NaN where it has none

    @classmethod
    def read(cls, past: Past, origins: Array, reach: int, seasons: Sequence[int], situations: Situations) -> "Clues":
        values, level = past.values, level_of(past.values)
        rest, expected = past.unexplained, ahead(past.effect, origins, reach)
        views = [(values, 0 * expected, _PLAIN_LAGS)]
        looked_up = [latest(level, origins) + situations.analogues(values, level, origins, reach)]
        if seasons:
            looked_up.append(expected + repeated(running_mean(rest, 4, seasons[0]), origins, reach, seasons[0]))
        elif past.known.shape[1]:
            views.append((rest, expected, _SEASONAL_LAGS))
        for season, profile in zip(seasons, profiles(rest, seasons), strict=True):
            rest, expected = rest - delayed(profile, season), expected + repeated(profile, origins, reach, season)
            views.append((rest, expected, _SEASONAL_LAGS))
        lags, anchors = [], []
        for view, added, n_lags in views:
            recent, means = behind(view, origins, n_lags), [latest(running_mean(view, n), origins) for n in _MEANS]
            last = recent[..., :1]
            lags.append(np.concatenate([recent[..., 1:] - last, *(2 * (mean - last) for mean in means)], axis=2))
            anchors.append(last + added)
        situation = situations.regressors(situations.at(values, level, origins))
        return cls(lags, anchors, situation, latest(level, origins), looked_up)

    @classmethod
    def joined(cls, parts: Sequence["Clues"]) -> "Clues":
        def each(lists: Sequence[list[Array]]) -> list[Array]:
            return [np.concatenate(same) for same in zip(*lists, strict=True)]

        situation, level = each([[part.situation, part.level] for part in parts])
        lags, anchors = each([part.lags for part in parts]), each([part.anchors for part in parts])
        return cls(lags, anchors, situation, level, each([part.looked_up for part in parts]))

    def opinions(self, own: Sequence[Array], shared: Array) -> Array:
        """Every forecast, (origins, features, reach, opinions), given what the regressions say."""
        views = [anchor + change for anchor, change in zip(self.anchors, own, strict=True)]
        course, correction = np.split(shared, 2, axis=1)
        analogue = np.where(np.isnan(self.looked_up[0]), self.level + course, self.looked_up[0])
        return np.stack([*views, self.level + course, views[-1] + correction, analogue, *self.looked_up[1:]], axis=3)


@dataclass(frozen=True)
class Outlook:
    """The guide's forecasts from some origins, each (origins, features, reach)."""

    centre: Array
    discord: Array  # how far its parts disagree


@dataclass(frozen=True)
class Guide:
    reach: int
    seasons: list[int]
    situations: Situations
    own_slopes: list[Array]  # for each view, (features, regressors, reach)
    shared_slopes: Array  # (regressors, 2 * features, reach)
    blend: Array  # (features, reach, opinions)

    @classmethod
    def fit(
        cls, pasts: Sequence[Past], origins: Sequence[Array], reach: int, seasons: list[int], wants_mean: Array
    ) -> tuple["Guide", Outlook]:
        """Return the guide and its held-out forecasts. It aims at medians, but where a feature `wants_mean`."""
        situations, cases = Situations.fit(pasts), list(zip(pasts, origins, strict=True))
        clues = Clues.joined([Clues.read(past, at, reach, seasons, situations) for past, at in cases])
        truth = np.concatenate([ahead(past.values, at, reach) for past, at in cases])
        seen = np.concatenate([~np.isnan(past.outcomes(at, reach)) for past, at in cases])
        folds = np.concatenate([folds_of(at, len(past)) for past, at in cases])
        weights = _weights(cases, wants_mean) * (seen.mean(axis=2) + 1e-3)

        own_slopes, own = [], []
        for lags, anchor in zip(clues.lags, clues.anchors, strict=True):
            change = truth - anchor
            fits = [ridge(lags[:, k], change[:, k : k + 1], weight, folds) for k, weight in enumerate(weights.T)]
            own_slopes.append(np.stack([slopes[:, 0] for slopes, _ in fits]))
            own.append(np.concatenate([held_out for _, held_out in fits], axis=1))
        targets = np.concatenate([truth - clues.level, (truth - clues.anchors[-1] - own[-1]) * seen], axis=1)
        shared_slopes, shared = ridge(clues.situation, targets, weights.mean(axis=1), folds)

        opinions, last = clues.opinions(own, shared), clues.anchors[0]
        blend = _blend(opinions - last[..., None], truth - last, weights[..., None] * (seen + 1e-3), wants_mean)
        guide = cls(reach, seasons, situations, own_slopes, shared_slopes, blend)
        return guide, guide._outlook(opinions, last)

    def forecast(self, past: Past, origins: Array) -> Outlook:
        clues = Clues.read(past, origins, self.reach, self.seasons, self.situations)
        own = [
            (x.swapaxes(0, 1) @ slopes).swapaxes(0, 1) for x, slopes in zip(clues.lags, self.own_slopes, strict=True)
        ]
        shared = np.tensordot(clues.situation, self.shared_slopes, axes=1)
        return self._outlook(clues.opinions(own, shared), clues.anchors[0])

    def _outlook(self, opinions: Array, last: Array) -> Outlook:
        return Outlook(last + np.einsum("ofhk,fhk->ofh", opinions - last[..., None], self.blend), opinions.std(axis=3))


def _weights(cases: Sequence[tuple[Past, Array]], wants_mean: Array) -> Array:
    """Turbulent times count for less, and origins in a gap for nearly nothing, (origins, features)."""
    swings = [running_mean(np.abs(past.values - running_mean(past.values, 24)), 168)[at - 1] for past, at in cases]
    swing = np.where(wants_mean, 1, np.concatenate(swings))
    calm = 1 / (swing / (swing.mean(axis=0) + 1e-9) + 0.3)
    return np.asarray(calm * (np.concatenate([past.seen[at - 1] for past, at in cases]) + 1e-3), np.float32)


def _blend(opinions: Array, truth: Array, weights: Array, wants_mean: Array) -> Array:
    """Least squares, reweighted towards the least absolute error."""
    n_origins, n_features, reach, n_opinions = opinions.shape
    blend, pull = np.zeros((n_features, reach, n_opinions), np.float32), _EVEN_PULL + 10 / n_origins
    for steps in horizon_groups(reach):
        x = opinions[:, :, steps].swapaxes(0, 1).reshape(n_features, -1, n_opinions)
        y, given = (a[:, :, steps].swapaxes(0, 1).reshape(n_features, -1, 1).astype(x.dtype) for a in (truth, weights))
        trust = given
        for _ in range(3):
            weighted = (x * trust).mT
            # The pull is measured in the best opinion's misses, or it would spoil a forecast that is nearly exact.
            penalty = pull * (np.square(x - y).mT @ trust).min(axis=1, keepdims=True) + 1e-9
            gram = (weighted @ x).astype(np.float64)
            penalty = penalty + 1e-6 * np.trace(gram, axis1=1, axis2=2)[:, None, None]
            shares = np.linalg.solve(gram + penalty * np.eye(n_opinions), weighted @ y + penalty / n_opinions)
            misses = np.abs(y - x @ shares.astype(x.dtype)) + 1e-9
            relative = np.maximum(misses / misses.mean(axis=1, keepdims=True), 0.5)
            trust = np.where(wants_mean[:, None, None], given, given / relative)
        blend[:, steps] = shares.mT
    return blend
