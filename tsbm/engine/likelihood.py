"""Log-probabilities, from free energies and partition functions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import logsumexp

from tsbm.engine.machine import Term
from tsbm.engine.partition import Annealing, Doubles, annealed, enumerated
from tsbm.engine.program import evaluate
from tsbm.engine.tensors import Floats, Indices, Tensor, Variable, ones, repeat_rows

Kind = Literal["exact", "AIS", "bound", "approximation"]

ROWS = 480  # cases that are worked on at once


@dataclass(frozen=True)
class Likelihood:
    """A log-likelihood in nats for each frame, row or word, as a density in the caller's units where the data is real.

    `error` is the standard error that sampling leaves. It cannot show that annealing was too quick, which
    makes `value` too high: `reverse`, from reverse AIS, errs on the low side, so the truth lies between.
    """

    value: float
    error: float
    kind: Kind
    n_cases: int
    reverse: float | None = None
    case: str = "frame"

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        error = f" +- {self.error:.2g}" if self.error else ""
        reverse = "" if self.reverse is None else f"; reverse AIS {self.reverse:.3f}"
        return f"{self.value:.3f}{error} nats a {self.case} ({self.kind}{reverse})"

    def in_units_of(self, log_stretch: float) -> "Likelihood":
        """A density on unit scale is thinner in units that stretch volumes by `exp(log_stretch)`."""
        reverse = None if self.reverse is None else self.reverse - log_stretch
        return replace(self, value=self.value - log_stretch, reverse=reverse)


def kind_of(term: Term, annealing: Annealing) -> Kind:
    if isinstance(term.offset, Tensor):
        return "bound"
    return "AIS" if annealing.is_needed(term.machine, term.value.cols) else "exact"


def mixed(terms: Sequence[Term], weights: Doubles, log_shares: Doubles, partitions: Doubles) -> Doubles:
    """Return three rows: each case's log-probability, its variance, and the reverse estimate.

    `weights` and `log_shares` are (terms, cases), and `partitions` (terms, 3, cases), with the rows of `annealed`.
    """
    log_z, variances, reverse_log_z = partitions.swapaxes(0, 1)
    implicit = terms[0].implicit

    def log_parts(log_z: Doubles) -> tuple[Doubles, Doubles]:
        shares = log_shares + log_z * implicit
        shares = shares - logsumexp(shares, axis=0)
        return shares, shares + weights - log_z

    shares, parts = log_parts(log_z)
    value = logsumexp(parts, axis=0)
    # An error in a partition function acts through the part's share of the case, or else of the whole.
    influence = np.exp(shares if implicit else parts - value)
    reverse = logsumexp(log_parts(reverse_log_z)[1], axis=0)
    return np.array(np.broadcast_arrays(value, (influence**2 * variances).sum(axis=0), reverse))


def likelihood(
    terms_of: Callable[[Indices], list[Term]], n_cases: int, annealing: Annealing, base: Floats | None
) -> Likelihood:
    """Average over cases that each have a machine of their own. `terms_of(cases)` gives their terms, one a row."""
    per_block = max(1, ROWS // annealing.n_chains)
    blocks = np.array_split(np.arange(n_cases), -(-n_cases // per_block))
    values, variances, reverses = np.concatenate([_block(terms_of, cases, annealing, base) for cases in blocks], axis=1)
    (term, *_) = terms_of(blocks[0])
    reverse = annealing.reverse and annealing.is_needed(term.machine, term.value.cols)
    error, kind = math.sqrt(variances.sum()) / n_cases, kind_of(term, annealing)
    return Likelihood(float(values.mean()), error, kind, n_cases, float(reverses.mean()) if reverse else None)


def _block(
    terms_of: Callable[[Indices], list[Term]], cases: Indices, annealing: Annealing, base: Floats | None
) -> Doubles:
    n, terms, parts = annealing.n_chains, terms_of(cases), []
    for term, once in zip(terms_of(cases.repeat(n)), terms, strict=True):
        tensors = [term.offset - term.machine.free_energy(term.value), term.value, term.log_share or ones(1, 1)]
        flat_weights, starts, share = evaluate(*(repeat_rows(x, n * len(cases)) for x in tensors), key=annealing.key())
        weights = flat_weights.astype(np.float64).reshape(-1, n)
        if annealing.is_needed(term.machine, term.value.cols):
            bias = Variable(base, constant=True) if base is not None and len(base) == term.value.cols else None
            partition = annealed(term.machine, starts, bias, annealing, per_case=n)
        else:
            partition = np.outer([1, 0, 1], enumerated(once.machine, *once.value.shape))
        partition[1] += weights.var(axis=1, ddof=1) / n
        parts.append((weights.mean(axis=1), share[::n, 0], partition))
    return mixed(terms, *map(np.array, zip(*parts, strict=True)))
