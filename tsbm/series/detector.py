"""Turns signs of trouble into scores: minus the logarithm of how often clean data looks as bad."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from tsbm.datasets.runs import runs
from tsbm.series.bridging import bridged, fit_process
from tsbm.series.evidence import LENGTHS, Sign, misfits, standstills, usual_steps
from tsbm.series.past import Array, Past, some_rows
from tsbm.temporal.autoregression import Autoregression

_N_FOLDS, _STRETCH, _MOST_STRETCHES, _MOST_FRAMES = 3, 2000, 60, 24_000
_RECURRING, _FAULT, _LEAST_FAULT = 4, 3, 6.5
_GROSS = 2, 12  # a spike in the training data that exceeds so many deviations, and usual jitters, is a fault
_SHIFT = 3  # a step in level so many times as large as any that recurs is a fault too
_RARITIES = np.linspace(0, 2.5, 26)  # powers of ten, as every rarity here
_FEWEST_BEYOND = 5  # clean cases, past which a tail is extrapolated
_DOUBT = 0.15  # added to a log size for each power of ten past the independent windows that were seen
_CHANCE_STANDSTILLS = 1.3 + 0.25 * _RARITIES  # Up to seven equal values may be chance, though none was seen.
_SPELL, _RESTING = 4, 0.25  # a feature rests if it spends this share of its time in standstills so long
_GLARING, _ROUNDS, _BERTH = 2.7, 2, 3
_ECHO = 1.5  # the most that a window scores if a better one overlaps it
_MARGIN = 0.65  # Later data is seldom as tame as the training data.


@dataclass(frozen=True)
class Detector:
    process: Autoregression
    steps: Array
    tails: Array  # (two standstills and the misfits, features, rarities): the log size at each rarity
    alarms: Array  # (2, knots): a frame's highest rarity, and how rare that is in turn

    @classmethod
    def fit(cls, pasts: Sequence[Past]) -> "Detector":
        """Learn what clean data looks like to processes that were fitted to other stretches."""
        stretches, trials = _without_shifts(_stretches(pasts)), []
        steps = usual_steps(np.concatenate([past.values for past in stretches]))
        for fold in range(_N_FOLDS):
            process = _process_of([past for number, past in enumerate(stretches) if number % _N_FOLDS != fold])
            trials += [(process, past) for past in stretches[fold::_N_FOLDS]]
        found = [
            [*standstills(past.values, past.seen, steps), *(x.sizes for x in misfits(own, past.unexplained, past.seen))]
            for own, past in trials
        ]
        seen, sizes = np.concatenate([past.seen for _, past in trials]), np.concatenate(found, axis=1)
        # Rain and flags rest for most of the time, and a spell far longer than any that was seen is no fault.
        resting = (sizes[:2].max(axis=0) >= _SPELL).sum(axis=0) > _RESTING * seen.sum(axis=0)
        longest = np.log1p(sizes[:2].max(axis=(0, 1)))
        for size in (*sizes[0].T, *sizes[1].T):
            _keep_what_recurs(size)
        tails = [[_tail(np.log1p(x[own])) for x, own in zip(size.T, seen.T, strict=True)] for size in sizes]
        least = np.where(resting[:, None], longest[:, None] + 0.4 * _RARITIES, _CHANCE_STANDSTILLS)
        tails[:2] = np.maximum(tails[:2], least).tolist()
        detector = cls(_process_of(stretches), steps, np.array(tails), np.zeros((2, 0)))
        highest = np.concatenate([detector._rarities(*trial).max(axis=1) for trial in trials])
        # Widened only now, or the alarms would be calibrated to undo it.
        return replace(detector, tails=detector.tails + _doubts(len(seen))[:, None], alarms=_alarms(highest))

    @property
    def unheard_of(self) -> float:
        """The score of a value that never occurred in training, such as a new category, or that cannot be."""
        return max(float(self.alarms[1, -1] + 2), 4.0)

    def scores(self, past: Past) -> Array:
        """(frames, features). A frame's highest score exceeds `s` in a share `10 ** -s` of clean frames, or fewer."""
        return _onward(self._rarities(self.process, past), self.alarms[0], self.alarms[1], slope=1.0)

    def _rarities(self, process: Autoregression, past: Past) -> Array:
        """For each cell, the rarest sign that covers it.

        What is glaring is set aside and the rest judged again, or it would tell on its neighbours in time and column.
        """
        stills = standstills(past.values, past.seen, self.steps)
        found = np.maximum(*(self._rarity(number, sizes) for number, sizes in enumerate(stills)))
        aside, values = (found > _GLARING) | (np.maximum(*stills) >= 8), past.unexplained
        for last in [False] * _ROUNDS + [True]:
            seen = past.seen & ~aside
            signs = misfits(process, bridged(process, np.where(seen, values, np.nan)) if aside.any() else values, seen)
            rarities = [self._rarity(number, sign.sizes) for number, sign in enumerate(signs, len(stills))]
            for sign, rarity in zip(signs, rarities, strict=True):
                covering = maximum_filter1d(rarity, sign.length, axis=0, origin=(sign.length - 1) // 2)
                found = np.maximum(found, _ECHO * np.tanh(covering / 2))
            glaring = [] if last else list(_best_windows(signs, rarities, _GLARING, across=True))
            for rows, feature, height in glaring or _best_windows(signs, rarities, 1.0, across=False):
                found[rows, feature] = np.maximum(found[rows, feature], height)
                aside[rows, feature] = True
            if not glaring:
                break
        return np.asarray(found * past.seen)

    def _rarity(self, number: int, sizes: Array) -> Array:
        pairs = zip(np.log1p(sizes.T), self.tails[number], strict=True)
        found = [_onward(x, tail, _RARITIES, slope=1 / max(tail[-1] - tail[-11], 0.25)) for x, tail in pairs]
        return np.asarray(np.transpose(found) * (sizes > 0))


def _process_of(stretches: Sequence[Past]) -> Autoregression:
    return fit_process([np.where(past.seen, past.unexplained, np.nan) for past in stretches])


def _best_windows(
    signs: Sequence[Sign], rarities: Sequence[Array], least: float, across: bool
) -> Iterator[tuple[slice, int, float]]:
    """Yield the windows that explain most, none overlapping another of its feature, or `across` all features."""
    windows = []
    for sign, rarity in zip(signs, rarities, strict=True):
        peaks = (sign.gains == maximum_filter1d(sign.gains, max(sign.length, 3), axis=0)) & (rarity > least)
        # A longer window has more freedom, and must gain more.
        worth = sign.gains[peaks] * (1 - 0.03 * np.log(sign.length))
        windows += [(*own, sign.length) for own in zip(worth, *np.nonzero(peaks), rarity[peaks], strict=True)]
    taken = np.zeros(signs[0].gains.shape, bool)
    for _, start, feature, rarity_of_window, length in sorted(windows, reverse=True):
        if not taken[start : start + length, feature].any():
            berth = _BERTH if across else 0
            taken[max(start - berth, 0) : start + length + berth, slice(None) if across else feature] = True
            yield slice(start, start + length), feature, rarity_of_window


def _stretches(pasts: Sequence[Past]) -> list[Past]:
    """Parts of the series, without gross spikes."""
    pasts = [past for past in pasts if len(past) >= min(max(map(len, pasts)) // 2, 50)]
    n_parts = [max(len(x) // _STRETCH, _N_FOLDS if len(pasts) < _N_FOLDS or len(x) > 300 else 1) for x in pasts]
    most = int(np.clip(_MOST_FRAMES * sum(n_parts) / sum(map(len, pasts)), _N_FOLDS, _MOST_STRETCHES))
    stretches = []
    for past, count, picked in zip(pasts, n_parts, some_rows(n_parts, most), strict=True):
        for span in (slice(at * len(past) // count, (at + 1) * len(past) // count) for at in picked):
            values, level = past.values[span], median_filter(past.values[span], (3, 1), mode="mirror")
            jitter = np.abs(values - level)
            # Rain and flags are spiky by nature.
            restless = (np.diff(values, axis=0) != 0).mean(axis=0) > 0.5
            gross = restless & (jitter > np.maximum(_GROSS[0], _GROSS[1] * jitter.mean(axis=0)))
            sound = np.where(gross, level, values), past.seen[span] & ~gross
            stretches.append(Past(*sound, past.known[span], past.effect[span]))
    return stretches


def _without_shifts(stretches: Sequence[Past]) -> list[Past]:
    """Close up rare, gross steps in level. Every window near one misfits, so that a single one would set the bar."""
    steps = [np.diff(median_filter(past.unexplained, (3, 1), mode="mirror"), axis=0) for past in stretches]
    recurring = np.sort(np.abs(np.concatenate(steps)), axis=0)[-_RECURRING:][0]
    restless = np.concatenate([np.diff(past.values, axis=0) != 0 for past in stretches]).mean(axis=0) > 0.5
    shifts = [np.pad(own * (restless & (np.abs(own) > _SHIFT * recurring)), [(1, 0), (0, 0)]) for own in steps]
    return [replace(past, values=past.values - own.cumsum(axis=0)) for past, own in zip(stretches, shifts, strict=True)]


def _tail(sizes: Array) -> Array:
    """The size at each rarity, rising strictly, and going on evenly where the cases run out."""
    if not len(sizes):
        return _RARITIES + 1
    shown = max(np.log10(len(sizes) / _FEWEST_BEYOND), 0.3)
    quantiles = np.quantile(sizes, 1 - 10 ** -np.minimum(_RARITIES, shown))
    return np.asarray(quantiles + 0.5 * (_RARITIES - shown).clip(0) + 1e-6 * (_RARITIES - _RARITIES[-1]))


def _doubts(n_frames: int) -> Array:
    """What to add to each sign's tail, (signs, rarities). Windows overlap, so long ones show less of their tail."""
    lengths = np.array([1, 1, *LENGTHS])[:, None]
    shown = np.log10(n_frames / lengths / _FEWEST_BEYOND).clip(0.3)
    return np.asarray(_DOUBT * (_RARITIES - shown).clip(0) * (lengths > 1))


def _keep_what_recurs(lengths: Array) -> None:
    """A standstill is normal only if several as long have been seen. A rarer one is a fault in the training data."""
    _, starts, _ = runs(lengths[:, None] > 0)
    np.minimum(lengths, np.sort(np.append(lengths[starts], [0] * _RECURRING))[-_RECURRING], out=lengths)


def _alarms(highest: Array) -> Array:
    """From each clean frame's highest rarity. The most restless third of the frames sets the bar."""
    # Frames far beyond where the bulk leads are faults in the training data, and must not raise the bar.
    middle, high = np.quantile(highest, [0.5, 0.9])
    sound = highest[highest <= max(high + _FAULT * (high - middle), _LEAST_FAULT)]
    rarities = np.linspace(0, np.log10(len(sound)), 40)
    sizes = np.max([np.quantile(own, 1 - 10**-rarities) for own in np.array_split(sound, _N_FOLDS)], axis=0)
    return np.array([[0, *(sizes + 0.01 * rarities + 1e-3)], [0, *(0.05 + rarities - _MARGIN * rarities.clip(max=1))]])


def _onward(x: Array, knots: Array, values: Array, slope: float) -> Array:
    """Interpolate, and go on at `slope` past the last knot."""
    return np.asarray(np.interp(x, knots, values) + slope * (x - knots[-1]).clip(0))
