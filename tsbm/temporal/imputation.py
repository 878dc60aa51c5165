"""Fills gaps with the values that make the whole sequence likeliest, so that what follows a gap counts too.

Real values minimise the model's one-step errors. These are weighed as they were found to vary in training, across
features and in time: a model's own variance is too rough a guide to what one feature says of another. Binary values
minimise the sequence's mean-field free energy.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit, logit, xlogy

from tsbm.engine.tensors import Floats, Indices, Tensor, log, row_sums
from tsbm.engine.weights import Weights
from tsbm.temporal.autoregression import Autoregression, Reals
from tsbm.temporal.descent import minimise
from tsbm.temporal.scan import ReversibleScan, Scan
from tsbm.temporal.windows import Context, Reel, Track, positions_in

if TYPE_CHECKING:
    from tsbm.temporal.core import TemporalCore

# Frames before a gap in which a recurrent state settles, and after it in which the gap still tells on the state.
_SETTLING, _ECHO = 60, 20
_STUDIED_FRAMES, _STUDIED_STRETCH = 16_000, 500
_LEAST_VARIANCE = 1e-5  # as a share of the feature's
_SUREST_LOGIT = 15.0


def study(model: "TemporalCore", reel: Reel) -> dict[str, dict[str, Any]]:
    """Return autoregressions of the training frames and of the model's errors on them."""
    n_parts = -(-reel.lengths // _STUDIED_STRETCH)
    parts, tracks = positions_in(0 * n_parts, n_parts), np.arange(len(n_parts)).repeat(n_parts)
    firsts, stops = (reel.starts[tracks] + (parts + end) * reel.lengths[tracks] // n_parts[tracks] for end in (0, 1))
    drawn = np.random.default_rng(0).permutation(len(firsts))
    drawn = drawn[np.cumsum((stops - firsts)[drawn]) <= _STUDIED_FRAMES]
    firsts, stops, w = firsts[drawn], stops[drawn], Weights.of(model.weights_)
    (errors,) = Scan(model, w, reel, firsts, stops, lambda *case: [_error(model, w, *case)]).run()
    frames, ages = reel.windows(positions_in(firsts, stops), 1)[:, 0], positions_in(0 * firsts, stops - firsts)
    floor, lead = _LEAST_VARIANCE * frames.var(axis=0, dtype=np.float64), min(model.n_seed_frames, ages.max())
    floor[floor == 0] = _LEAST_VARIANCE
    return {
        "frames": vars(Autoregression.fit(frames, ages, floor)),
        "errors": vars(Autoregression.fit(errors[ages >= lead], ages[ages >= lead] - lead, floor)),
    }


def impute(model: "TemporalCore", studied: dict[str, dict[str, Any]], track: Track, precisions: Reals) -> Floats:
    """Return the likeliest frames, given how precisely the track has each cell: 0 if missing, infinity if exact."""
    linear = {name: Autoregression(**arrays) for name, arrays in studied.items()}
    reach = max(model.n_seed_frames + (linear["errors"].order if linear else 0), model.n_past_inputs)
    frames = track.frames.copy()
    if np.isfinite(precisions).any():
        gaps = _Gaps(model, track, precisions, reach)
        frames[gaps.times[gaps.rows], gaps.columns] = _real(gaps, **linear) if linear else _binary(gaps)
    return frames


class _Gaps:
    """The pieces of a track around its unsure cells, end to end. No piece has a bearing on another."""

    def __init__(self, model: "TemporalCore", track: Track, precisions: Reals, reach: int) -> None:
        self.model, self.w = model, Weights.of(model.weights_)
        before, after = (reach + _SETTLING, reach + _ECHO) if model.initial_state(self.w) else (reach, reach)
        unsure = np.flatnonzero(np.isfinite(precisions).any(axis=1))
        breaks = np.flatnonzero(np.diff(unsure) > before + after)
        firsts = np.maximum(unsure[np.append(0, breaks + 1)] - before, 0)
        stops = np.minimum(unsure[np.append(breaks, -1)] + after + 1, len(precisions))
        lengths, spans = stops - firsts, map(slice, firsts, stops)
        self.reel = model.reel([Track(track.frames[span], track.style[span], track.inputs[span]) for span in spans])
        self.times, self.ages = positions_in(firsts, stops), positions_in(0 * firsts, lengths)
        self.pieces: Indices = np.arange(len(lengths)).repeat(lengths)
        self.rows, self.columns = np.isfinite(precisions[self.times]).nonzero()
        self.remaining = (lengths[self.pieces] - 1 - self.ages)[self.rows]
        self._frames = track.frames[self.times].astype(np.float64)
        self.given, self.precisions = self.at_cells(self._frames), self.at_cells(precisions[self.times])

    def at_cells(self, frames: Reals) -> Reals:
        return frames[self.rows, self.columns]

    def frames(self, cells: Reals) -> Reals:
        self._frames[self.rows, self.columns] = cells
        return self._frames

    def scan(self, formula: Callable[["TemporalCore", Weights, Context, Tensor], Tensor]) -> ReversibleScan:
        return ReversibleScan(self.model, self.w, self.reel, lambda *case: formula(self.model, self.w, *case))

    def costs(self, of_frames: Reals, of_cells: Reals) -> Reals:
        return np.asarray(np.bincount(self.pieces, of_frames) + np.bincount(self.pieces[self.rows], of_cells), float)


def _error(model: "TemporalCore", w: Weights, context: Context, frame: Tensor) -> Tensor:
    return frame - model.expected(model.conditional(w, context), context)


def _real(gaps: _Gaps, frames: Autoregression, errors: Autoregression) -> Reals:
    """The linear process of the frames gives the start, and its Hessian undoes the stiffness of smooth data."""
    scan, ages, lead = gaps.scan(_error), gaps.ages, gaps.model.n_seed_frames
    has_past = ages >= lead

    def linear(cells: Reals, counted: Any = np.True_) -> tuple[Reals, Reals]:
        energies, slopes = frames.energy(gaps.frames(cells), ages, counted & (ages >= 0))
        pull = gaps.precisions * (cells - gaps.given)
        return gaps.costs(energies, pull * (cells - gaps.given) / 2), gaps.at_cells(slopes) + pull

    def modelled(cells: Reals) -> tuple[Reals, Reals]:
        # The model cannot judge first frames, and left free they would run wild to explain the rest.
        costs, slopes = linear(cells, ~has_past)
        energies, by_error = errors.energy(scan.forward(gaps.frames(cells)), ages - lead, has_past)
        return costs + np.bincount(gaps.pieces, energies), slopes + gaps.at_cells(scan.backward(by_error))

    solve, cells = frames.solver(gaps.rows, gaps.columns, gaps.remaining, gaps.precisions), gaps.given
    for objective in linear, modelled:
        cells = minimise(objective, cells, gaps.pieces[gaps.rows], lambda _, slope: solve(slope))
    return cells


def _surprise(model: "TemporalCore", w: Weights, context: Context, frame: Tensor) -> Tensor:
    """`-log p(frame)`, with the partition function by mean field."""
    machine = model.conditional(w, context)
    mean = model.expected(machine, context)
    entropy = -row_sums(mean * log(mean + 1e-6) + (1 - mean) * log(1 + 1e-6 - mean))
    return machine.free_energy(frame) - machine.free_energy(mean) + entropy


def _binary(gaps: _Gaps) -> Reals:
    """The unknowns are logits, in which a step along the natural gradient is a mean-field update."""
    scan = gaps.scan(_surprise)
    # A window's first frame is padded with itself, so it is judged by the base rates.
    has_past = (gaps.ages > 0) | (gaps.model.order == 0)
    start = logit(gaps.given.clip(1e-3, 1 - 1e-3))
    prior = np.where(has_past[gaps.rows], 0, start)

    def rates(logits: Reals) -> Reals:
        return np.asarray(expit(logits.clip(-_SUREST_LOGIT, _SUREST_LOGIT)))

    def objective(logits: Reals) -> tuple[Reals, Reals]:
        on = rates(logits)
        surprises = scan.forward(gaps.frames(on))[:, 0] * has_past
        slopes = gaps.at_cells(scan.backward(has_past[:, None])) + logit(on) - prior
        return gaps.costs(surprises, xlogy(on, on) + xlogy(1 - on, 1 - on) - on * prior), slopes * on * (1 - on)

    return rates(minimise(objective, start, gaps.pieces[gaps.rows], lambda at, v: v / (rates(at) * rates(-at))))
