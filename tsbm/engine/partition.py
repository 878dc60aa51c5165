"""Partition functions: by enumeration where a layer is small, else by annealed importance sampling."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from tsbm.engine.estimator import check_choice, check_count
from tsbm.engine.machine import Annealable
from tsbm.engine.program import Program, evaluate
from tsbm.engine.tensors import Feed, Floats, Tensor, Variable, ones, repeat_rows, sparse

Doubles = NDArray[np.float64]

LARGEST_ENUMERATED = 14  # units


@dataclass(frozen=True)
class Annealing:
    method: str  # "ais" anneals also where enumeration is possible
    n_chains: int
    n_steps: int
    reverse: bool
    rng: np.random.Generator

    def __post_init__(self) -> None:
        check_choice("method", self.method, ("auto", "ais"))
        check_count("n_chains", self.n_chains, least=2)
        check_count("n_steps", self.n_steps)

    def key(self) -> int:
        return int(self.rng.integers(2**63))

    def is_needed(self, machine: Annealable, n_visible: int) -> bool:
        return self.method == "ais" or min(_enumerable(machine, n_visible)) > LARGEST_ENUMERATED


def _enumerable(machine: Annealable, n_visible: int) -> tuple[float, float]:
    """Return the sizes of the visible and the hidden layer, or infinity for one that cannot be summed over."""
    return n_visible if machine.is_binary else math.inf, math.inf if machine.links_visibles else machine.n_hidden


def every_state(n_units: int) -> Feed:
    """Return a row of binary units that takes another of their states at each step."""
    numbers = np.arange(2**n_units)[:, None]
    return Feed((numbers >> np.arange(n_units) & 1).astype(np.float32), numbers)


def enumerated(machine: Annealable, n_rows: int, n_visible: int) -> Doubles:
    """Return each row's log partition function, summed over the states of the smaller layer."""
    visibles, hiddens = _enumerable(machine, n_visible)
    over_visibles = visibles < hiddens
    state = every_state(n_visible if over_visibles else machine.n_hidden)
    log_weight = -machine.free_energy(state) if over_visibles else machine.log_weight_of_hidden(state)
    (log_weights,) = Program([repeat_rows(log_weight, n_rows)], max_steps=2**state.cols).run(2**state.cols)
    return np.asarray(logsumexp(log_weights[..., 0].astype(np.float64), axis=0))


def annealed(machine: Annealable, data: Floats, base: Tensor | None, annealing: Annealing, per_case: int) -> Doubles:
    """Return three rows, with a column for each `n_chains` rows: log Z, its variance, and the reverse estimate.

    Reverse chains (Burda et al., 2015) start at the data, in which each case is repeated `per_case` times.
    """
    n = annealing.n_chains
    forward = anneal(machine, data, base, annealing.n_steps, annealing.key())[0].reshape(-1, n)
    log_z = reverse = logsumexp(forward, axis=1) - math.log(n)
    if annealing.reverse:
        backward = anneal(machine, data, base, annealing.n_steps, annealing.key(), reverse=True)[0]
        each_case = math.log(per_case) - logsumexp(-backward.reshape(len(forward), -1, per_case), axis=2)
        reverse = each_case.mean(axis=1)
    return np.array([log_z, np.exp(forward - log_z[:, None]).var(axis=1, ddof=1) / n, reverse])


def anneal(
    machine: Annealable, data: Floats, base: Tensor | None, n_steps: int, key: int, reverse: bool = False
) -> tuple[Doubles, Floats]:
    """Return each chain's estimate of log Z, and where it ended. Forward chains take only their shape from `data`."""
    start = machine.tempered(0 * ones(1, 1), base)
    log_z = start.log_weight_of_hidden(0 * ones(1, machine.n_hidden)) + machine.n_hidden * math.log(2)
    draw = start.chain(0 * ones(*data.shape), 1, sample_visibles=True)
    start_log_z, draws = evaluate(log_z, draw, key=key ^ 1)

    betas = np.linspace(0, 1, n_steps + 1, dtype=np.float32)[:: -1 if reverse else 1, None].copy()
    steps = np.arange(n_steps)[:, None]
    now, then = (machine.tempered(Feed(betas[later:], steps), base) for later in (0, 1))
    v = sparse(Variable(data if reverse else draws), draw.density)
    moved = then.chain(v, 1, sample_visibles=True)
    program = Program([now.free_energy(v) - then.free_energy(v)], [(v, moved)], max_steps=n_steps)
    log_weights = program.run(n_steps, key)[0].sum(axis=0, dtype=np.float64)
    return np.asarray(start_log_z + (-log_weights if reverse else log_weights))[:, 0], v.value.copy()
