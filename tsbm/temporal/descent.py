"""Preconditioned L-BFGS on many separate problems at once, so that one pass of a model serves them all."""

from collections import deque
from collections.abc import Callable

import numpy as np

from tsbm.engine.tensors import Indices
from tsbm.temporal.autoregression import Reals

_MEMORY, _MOST_PASSES = 12, 100
_CLOSE_ENOUGH = 1e-5  # nats an unknown that are still to be gained
_SHORTEST_STEP = 1e-4


def minimise(
    objective: Callable[[Reals], tuple[Reals, Reals]],
    start: Reals,
    problems: Indices,
    precondition: Callable[[Reals, Reals], Reals],
) -> Reals:
    """Return a minimum near `start`, whose entries belong to the numbered `problems`, in order.

    `objective(x)` gives each problem's cost and the gradient. `precondition(x, v)` divides by roughly the Hessian.
    """
    sizes = np.bincount(problems)
    firsts = np.cumsum(sizes) - sizes

    def dot(a: Reals, b: Reals) -> Reals:
        return np.add.reduceat(a * b, firsts)

    def newton_step() -> Reals:
        step, shares = -slope, []
        for moved, turned, weight in reversed(history):
            shares.append(weight * dot(moved, step))
            step = step - shares[-1].repeat(sizes) * turned
        step = scale.repeat(sizes) * precondition(x, step)
        for moved, turned, weight in history:
            step += (shares.pop() - weight * dot(turned, step)).repeat(sizes) * moved
        return step

    x, (cost, slope) = start, objective(start)
    history: deque[tuple[Reals, Reals, Reals]] = deque(maxlen=_MEMORY)
    scale, length, done = np.ones(len(sizes)), np.ones(len(sizes)), np.zeros(len(sizes), bool)
    for _ in range(_MOST_PASSES):
        step = newton_step()
        promised = -dot(slope, step)
        done |= ~(promised > _CLOSE_ENOUGH * sizes) | (length < _SHORTEST_STEP)
        if done.all():
            break
        trial = np.where(done.repeat(sizes), x, x + length.repeat(sizes) * step)
        trial_cost, trial_slope = objective(trial)
        better = trial_cost < cost - 1e-4 * length * promised
        length, kept = np.where(better, np.minimum(4 * length, 1), length / 4), better.repeat(sizes)
        if better.any():
            moved, turned = np.where(kept, trial - x, 0), np.where(kept, trial_slope - slope, 0)
            x, slope, cost = x + moved, slope + turned, np.where(better, trial_cost, cost)
            curved = (curvature := dot(moved, turned)) > 0
            history.append((moved, turned, np.divide(1, curvature, out=np.zeros(len(sizes)), where=curved)))
            np.divide(curvature, dot(turned, precondition(x, turned)), out=scale, where=curved)
    return x
