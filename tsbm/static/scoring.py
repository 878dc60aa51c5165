"""The likelihood of rows that share one machine, and so one partition function."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import logsumexp

from tsbm.engine.likelihood import ROWS, Likelihood, kind_of, mixed
from tsbm.engine.machine import Annealable, Term
from tsbm.engine.partition import Annealing, Doubles, annealed, enumerated, every_state
from tsbm.engine.program import Program, evaluate
from tsbm.engine.tensors import Floats, Tensor, Variable, ones, repeat_rows
from tsbm.static.rows import Rows, Sweep

MOST_SUMMED = 10  # A deep model's likelihood is summed over this many hidden units; beyond, it is bounded.
BOUND_DRAWS = 5
CHAINS_A_CASE = 5  # in reverse AIS


def shared_likelihood(
    rows: Rows,
    terms_of: Callable[[Tensor], list[Term]],
    bases: Sequence[Floats],
    annealing: Annealing,
    log_weights: Doubles | None = None,
) -> Likelihood:
    """Average over the rows. `log_weights`, if given, are exact, and stand for the only term's bound."""
    per_case = math.gcd(annealing.n_chains, CHAINS_A_CASE)
    starts = rows.take(annealing.rng.integers(len(rows), size=annealing.n_chains // per_case).repeat(per_case))
    terms = terms_of(starts.as_batch().v)
    kind = kind_of(terms[0] if log_weights is None else Term(terms[0].machine, terms[0].value), annealing)
    if log_weights is None:
        sweep = Sweep(rows, lambda batch: [t.offset - t.machine.free_energy(t.value) for t in terms_of(batch.v)])
        runs = [sweep.run(annealing.key()) for _ in range(BOUND_DRAWS if kind == "bound" else 1)]
        draws = np.array(runs, np.float64)[..., 0]
    else:
        draws = log_weights[None, None]
    shares = np.array(evaluate(*(term.log_share or ones(1, 1) for term in terms)), np.float64).reshape(-1, 1)
    partitions = [_partition(term, base, annealing, per_case) for term, base in zip(terms, bases, strict=True)]
    values, variances, reverses = mixed(terms, draws.mean(axis=0), shares, np.array(partitions))
    drawn = draws.mean(axis=2).var(axis=0, ddof=1).sum() / len(draws) if len(draws) > 1 else 0.0
    reverse = annealing.reverse and annealing.is_needed(terms[0].machine, terms[0].value.cols)
    error = math.sqrt(variances.mean() + drawn)
    return Likelihood(float(values.mean()), error, kind, len(rows), float(reverses.mean()) if reverse else None, "row")


def _partition(term: Term, base: Floats, annealing: Annealing, per_case: int) -> Doubles:
    (starts,) = evaluate(term.value, key=annealing.key())
    return partition(term.machine, starts, base, annealing, per_case, n_rows=1)


def partition(
    machine: Annealable, starts: Floats, base: Floats, annealing: Annealing, per_case: int, n_rows: int
) -> Doubles:
    """Return the three rows of `annealed`, by enumeration where that is possible."""
    if annealing.is_needed(machine, starts.shape[1]):
        return annealed(machine, starts, Variable(base, constant=True), annealing, per_case)
    return np.outer([1, 0, 1], enumerated(machine, n_rows, starts.shape[1]))


def summed_over_states(rows: Rows, n_units: int, log_weight: Callable[[Tensor, Tensor], Tensor]) -> Doubles:
    """Return each row's `log sum exp log_weight(v, state)` over every state of some binary units."""
    sums = []
    for picks in np.array_split(np.arange(len(rows)), -(-len(rows) // ROWS)):
        weight = log_weight(rows.take(picks).as_batch().v, every_state(n_units))
        (weights,) = Program([repeat_rows(weight, len(picks))], max_steps=2**n_units).run(2**n_units)
        sums.append(logsumexp(weights[..., 0].astype(np.float64), axis=0))
    return np.concatenate(sums)
