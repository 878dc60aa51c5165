"""Log-probabilities of frames: by enumeration where a layer is small, else by annealed importance sampling."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from tsbm.engine.machine import Annealable, Term
from tsbm.engine.program import Program, evaluate
from tsbm.engine.tensors import Feed, Floats, Indices, Tensor, Variable, ones, repeat_rows

Doubles = NDArray[np.float64]
Kind = Literal["exact", "AIS", "bound", "approximation"]

LARGEST_ENUMERATED = 14  # units
ROWS = 480  # cases that are worked on at once


@dataclass(frozen=True)
class Likelihood:
    """A log-likelihood in nats a frame, as a density in the caller's units where the data is real.

    `error` is the standard error that sampling leaves. It cannot show that annealing was too quick, which
    makes `value` too high: `reverse`, from reverse AIS, errs on the low side, so the truth lies between.
    """

    value: float
    error: float
    kind: Kind
    n_frames: int
    reverse: float | None = None

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        error = f" +- {self.error:.2g}" if self.error else ""
        reverse = "" if self.reverse is None else f"; reverse AIS {self.reverse:.3f}"
        return f"{self.value:.3f}{error} nats a frame ({self.kind}{reverse})"


@dataclass(frozen=True)
class Annealing:
    n_chains: int
    n_steps: int
    reverse: bool
    forced: bool  # also where enumeration is possible
    base_logits: Floats  # of binary visibles' rates in the training data
    rng: np.random.Generator

    def key(self) -> int:
        return int(self.rng.integers(2**63))


def likelihood(terms_of: Callable[[Indices], list[Term]], n_cases: int, annealing: Annealing) -> Likelihood:
    """Average over `n_cases`. `terms_of(cases)` returns the terms for those cases, one a row."""
    per_block = max(1, ROWS // annealing.n_chains)
    blocks = np.array_split(np.arange(n_cases), -(-n_cases // per_block))
    values, variances, reverses = np.concatenate([_block(terms_of, cases, annealing) for cases in blocks], axis=1)
    (term, *_) = terms_of(blocks[0])
    kind: Kind = "bound" if isinstance(term.offset, Tensor) else "AIS" if _anneals(term, annealing) else "exact"
    reverse = float(reverses.mean()) if annealing.reverse and _anneals(term, annealing) else None
    return Likelihood(float(values.mean()), math.sqrt(variances.sum()) / n_cases, kind, n_cases, reverse)


def _anneals(term: Term, annealing: Annealing) -> bool:
    smallest = min(term.machine.n_hidden, term.value.cols if term.machine.is_binary else math.inf)
    return annealing.forced or smallest > LARGEST_ENUMERATED


def _block(terms_of: Callable[[Indices], list[Term]], cases: Indices, annealing: Annealing) -> Doubles:
    """Return three rows: each case's log-probability, the variance of that, and the reverse estimate."""
    n = annealing.n_chains
    parts = []
    for term, once in zip(terms_of(cases.repeat(n)), terms_of(cases), strict=True):
        tensors = [term.offset - term.machine.free_energy(term.value), term.value, term.log_share or ones(1, 1)]
        flat_weights, starts, share = evaluate(*(repeat_rows(x, n * len(cases)) for x in tensors), key=annealing.key())
        weights = flat_weights.astype(np.float64).reshape(-1, n)
        variance = weights.var(axis=1, ddof=1) / n
        if _anneals(term, annealing):
            forward = _anneal(term.machine, starts, annealing, reverse=False).reshape(-1, n)
            log_z = reverse_log_z = logsumexp(forward, axis=1) - math.log(n)
            variance += np.exp(forward - log_z[:, None]).var(axis=1, ddof=1) / n
            if annealing.reverse:
                backward = _anneal(term.machine, starts, annealing, reverse=True).reshape(-1, n)
                reverse_log_z = math.log(n) - logsumexp(-backward, axis=1)
        else:
            log_z = reverse_log_z = _enumerate(once.machine, *once.value.shape)
        log_share = share[::n, 0] + log_z * term.implicit
        parts.append((log_share, weights.mean(axis=1) - log_z, variance, weights.mean(axis=1) - reverse_log_z))

    log_shares, values, variances, reverses = np.array(parts).swapaxes(0, 1)
    log_shares -= logsumexp(log_shares, axis=0)
    value, reverse = logsumexp(log_shares + values, axis=0), logsumexp(log_shares + reverses, axis=0)
    # An error in a partition function acts through the part's share of the frame, or else of the whole.
    influence = np.exp(log_shares if term.implicit else log_shares + values - value)
    return np.array([value, (influence**2 * variances).sum(axis=0), reverse])


def _enumerate(machine: Annealable, n_rows: int, n_visible: int) -> Doubles:
    over_visibles = machine.is_binary and n_visible < machine.n_hidden
    n_units = n_visible if over_visibles else machine.n_hidden
    numbers = np.arange(2**n_units)[:, None]
    state = Feed((numbers >> np.arange(n_units) & 1).astype(np.float32), numbers)
    log_weight = -machine.free_energy(state) if over_visibles else machine.log_weight_of_hidden(state)
    (log_weights,) = Program([repeat_rows(log_weight, n_rows)], max_steps=len(numbers)).run(len(numbers))
    return np.asarray(logsumexp(log_weights[..., 0].astype(np.float64), axis=0))


def _anneal(machine: Annealable, data: Floats, annealing: Annealing, reverse: bool) -> Doubles:
    """Return each chain's estimate of log Z. Reverse chains start at the data (Burda et al., 2015)."""
    rows, n_visible = data.shape
    fits = len(annealing.base_logits) == n_visible
    base_logits = Variable(annealing.base_logits if fits else np.zeros(n_visible), constant=True)
    base = machine.tempered(0 * ones(1, 1), base_logits)
    log_z = base.log_weight_of_hidden(0 * ones(1, machine.n_hidden)) + machine.n_hidden * math.log(2)
    draw = base.chain(0 * ones(rows, n_visible), 1, sample_visibles=True)
    base_log_z, base_draws = evaluate(log_z, draw, key=annealing.key())

    betas = np.linspace(0, 1, annealing.n_steps + 1, dtype=np.float32)[:: -1 if reverse else 1, None].copy()
    steps = np.arange(annealing.n_steps)[:, None]
    now, then = (machine.tempered(Feed(betas[later:], steps), base_logits) for later in (0, 1))
    v = Variable(data if reverse else base_draws)
    moved = then.chain(v, 1, sample_visibles=True)
    program = Program([now.free_energy(v) - then.free_energy(v)], [(v, moved)], max_steps=len(steps))
    log_weights = program.run(len(steps), annealing.key())[0].sum(axis=0, dtype=np.float64)
    return np.asarray(base_log_z + (-log_weights if reverse else log_weights))[:, 0]
