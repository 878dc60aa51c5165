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
QUENCHES = 20  # searches for modes, for each chain
CELLS = 2**22


def is_annealed(n_hidden: int, annealing: Annealing) -> bool:
    return annealing.method == "ais" or n_hidden > LARGEST_ENUMERATED


def log_partitions(W: Floats, a: Floats, b: Floats, lengths: Doubles, annealing: Annealing) -> Doubles:
    """Return each chain's estimate of log Z, (2, chains, lengths), forward and in reverse."""
    n_hidden = len(b)
    if not is_annealed(n_hidden, annealing):
        blocks = np.array_split(every_state(n_hidden).source.astype(np.float64), 1 + 2**n_hidden * len(a) // CELLS)
        f = np.concatenate([h @ b + logsumexp(a + h @ W.T, axis=1) for h in blocks])
        return np.tile([logsumexp(length * f) for length in lengths], (2, annealing.n_chains, 1))

    steps = SHORT * np.expm1(np.linspace(0, math.log1p(lengths.max() / SHORT), annealing.n_steps + 1))
    ladder, rng = np.union1d(steps, lengths), annealing.rng
    weights = np.ascontiguousarray(W.T, np.float32)
    model = (weights, np.exp([weights, -weights]), a.astype(np.float32), b.astype(np.float64))
    states = rng.random((annealing.n_chains, n_hidden)) < 0.5
    # Each step is weighed by the state that the chain had before it.
    gains = [np.array([_climb(*model, h, ladder, rng)[:-1] for h in states]) * np.diff(ladder)] * 2
    if annealing.reverse:
        # Reverse chains need the model's own samples; a document's code can lie far from any.
        ends = rng.choice(states, len(states), p=softmax(gains[0].sum(axis=1)))
        gains[1] = np.array([_climb(*model, h, ladder[::-1].copy(), rng)[-2::-1] for h in ends]) * np.diff(ladder)
    totals = np.insert(np.cumsum(gains, axis=2), 0, 0, axis=2)
    estimates = totals[..., np.searchsorted(ladder, lengths)] + n_hidden * math.log(2)

    # Annealing can pass by a narrow mode. Any states that can be found put a floor under the sum.
    peaks = rng.random((QUENCHES * annealing.n_chains, n_hidden)) < rng.random((QUENCHES * annealing.n_chains, 1))
    heights = np.array([_climb(*model, h, np.full(8, 1e6), rng)[-1] for h in peaks])
    floor = logsumexp(lengths[:, None] * heights[np.unique(peaks, axis=0, return_index=True)[1]], axis=1)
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
