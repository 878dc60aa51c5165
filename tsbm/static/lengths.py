"""Replicated Softmax's partition functions, for all lengths of document in one run of annealing.

With the words summed out, `Z(D) = sum_h exp(D f(h))`, where `f(h) = b'h + log sum_k exp(a_k + W_k h)`. The length
is an inverse temperature, so chains anneal in it, from 0 upwards, and flip one hidden unit at a time. Chains that
go through the words cannot move in a long document, and miss modes by several nats a word, in reverse too.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from tsbm.engine.partition import LARGEST_ENUMERATED, Annealing, Doubles, every_state
from tsbm.engine.tensors import Floats
from tsbm.jit import compiled

SHORT = 5.0  # Steps are even up to about this many words, and then grow with the length.
SEARCHES = 50  # for modes, for each chain
QUENCH = np.full(6, 1e6)  # lengths at which a sweep only goes uphill
CELLS = 2**22


def is_annealed(n_hidden: int, annealing: Annealing) -> bool:
    return annealing.method == "ais" or n_hidden > LARGEST_ENUMERATED


class Landscape:
    """`f(h)` for weights of shape (words, hidden), and the biases as they take effect."""

    def __init__(self, W: Floats, a: Floats, b: Floats) -> None:
        self.W, self.a, self.b = np.ascontiguousarray(W.T), np.ravel(a), np.ravel(b).astype(np.float64)
        self._factors = np.exp([self.W, -self.W])

    def heights(self, states: Floats) -> Doubles:
        blocks = np.array_split(states.astype(np.float64), min(len(states), 1 + len(states) * len(self.a) // CELLS))
        return np.concatenate([h @ self.b + logsumexp(self.a + h @ self.W, axis=1) for h in blocks])

    def climb(self, states: NDArray[np.bool_], ladder: Doubles, rng: np.random.Generator) -> Doubles:
        """Sweep each state, in place, at each length of the ladder. Return `f` after each, (states, lengths)."""
        return np.array([_climb(self.W, self._factors, self.a, self.b, h, ladder, rng) for h in states])

    def peaks(self, n_searches: int, rng: np.random.Generator) -> tuple[NDArray[np.bool_], Doubles]:
        """Go uphill from random states, sparse and dense. Return the distinct ends and their `f`, highest first."""
        states = rng.random((n_searches, len(self.b))) < rng.random((n_searches, 1))
        heights = self.climb(states, QUENCH, rng)[:, -1]
        distinct = np.unique(states, axis=0, return_index=True)[1]
        ranked = distinct[np.argsort(-heights[distinct])]
        return states[ranked], heights[ranked]


def log_partitions(f: Landscape, lengths: Doubles, annealing: Annealing) -> Doubles:
    """Return each chain's estimate of log Z, (2, chains, lengths), forward and in reverse."""
    n_hidden = len(f.b)
    if not is_annealed(n_hidden, annealing):
        heights = f.heights(every_state(n_hidden).source)
        return np.tile([logsumexp(length * heights) for length in lengths], (2, annealing.n_chains, 1))

    steps = SHORT * np.expm1(np.linspace(0, math.log1p(lengths.max() / SHORT), annealing.n_steps + 1))
    ladder, rng = np.union1d(steps, lengths), annealing.rng
    states = rng.random((annealing.n_chains, n_hidden)) < 0.5
    # Each step is weighed by the state that the chain had before it.
    gains = [f.climb(states, ladder, rng)[:, :-1] * np.diff(ladder)] * 2
    if annealing.reverse:
        # Reverse chains need the model's own samples; a document's code can lie far from any.
        ends = rng.choice(states, len(states), p=softmax(gains[0].sum(axis=1)))
        gains[1] = f.climb(ends, ladder[::-1].copy(), rng)[:, -2::-1] * np.diff(ladder)
    totals = np.insert(np.cumsum(gains, axis=2), 0, 0, axis=2)
    estimates = totals[..., np.searchsorted(ladder, lengths)] + n_hidden * math.log(2)

    # Annealing can pass by a narrow mode. Any states that can be found put a floor under the sum.
    floor = logsumexp(lengths[:, None] * f.peaks(SEARCHES * annealing.n_chains, rng)[1], axis=1)
    shortfall = floor - (logsumexp(estimates[0], axis=0) - math.log(annealing.n_chains))
    return np.asarray(estimates + shortfall.clip(0))


@compiled
def _climb(
    W: Floats, factors: Floats, a: Floats, b: Doubles, h: NDArray[np.bool_], ladder: Doubles, rng: np.random.Generator
) -> Doubles:
    """Take a Gibbs sweep over `h`, in place, at each length of the ladder, and return `f(h)` after each."""
    values, words, f = np.empty(len(ladder)), np.empty(len(a), np.float32), 0.0
    for step, length in enumerate(ladder):
        if step % 16 == 0:  # Start afresh, before rounding adds up.
            words[:], f = a, 0.0
            for j in range(len(h)):
                if h[j]:
                    words += W[j]
                    f += b[j]
            largest, total = words.max(), 0.0
            for k in range(len(words)):
                words[k] = math.exp(words[k] - largest)
                total += words[k]
            f += largest + math.log(total)
            words *= np.float32(1 / total)
        for j in range(len(h)):
            factor = factors[int(h[j]), j]
            ratio = words @ factor
            change = math.log(ratio) + (-b[j] if h[j] else b[j])
            if rng.random() * (1 + math.exp(min(-length * change, 700.0))) < 1:
                h[j], f = not h[j], f + change
                for k in range(len(words)):
                    words[k] *= factor[k] * (np.float32(1) / ratio)
        values[step] = f
    return values
