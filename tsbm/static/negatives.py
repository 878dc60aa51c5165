"""The negative phase of learning: where the model's own samples come from."""

from collections.abc import Sequence
from itertools import pairwise

from tsbm.engine.machine import Annealable, Machine
from tsbm.engine.tensors import Tensor, column_means, detach, less, log, ones, row_sums, uniform
from tsbm.static.fitting import Lesson


def divergence(machine: Machine, v: Tensor, fantasy: Tensor) -> Tensor:
    """Return the loss whose gradient lowers the energy of `v`, and raises the fantasy's."""
    return column_means(machine.free_energy(v)) - column_means(machine.free_energy(detach(fantasy)))


def persistent_fantasy(machine: Machine, lesson: Lesson, like: Tensor, n_chains: int, steps: int, name: str) -> Tensor:
    """Move chains that go on from batch to batch (Tieleman, 2008). `like` is any visible state."""
    # Keeping the hidden state saves a product: the gradient needs its input too.
    h = lesson.chain(name, n_chains, like=machine.hidden(like, sample=True))
    fantasy = detach(machine.chain(machine.visible(h, sample=True), steps - 1, sample_visibles=True))
    lesson.move(h, machine.hidden(fantasy, sample=True))
    return fantasy


def tempered_fantasy(
    machine: Annealable, base: Tensor, lesson: Lesson, like: Tensor, n_chains: int, steps: int, n_temperatures: int
) -> Tensor:
    """Move persistent chains at several temperatures, and let neighbours swap (Desjardins et al., 2010)."""
    # Swaps grow rarer towards the machine itself, so the steps there are smaller.
    betas = [1 - (1 - k / (n_temperatures - 1)) ** 2 for k in range(n_temperatures - 1)]
    ladder: Sequence[Machine] = [*(machine.tempered(beta * ones(1, 1), base) for beta in betas), machine]
    chains = [lesson.chain(f"temperature {k}", n_chains, like) for k in range(n_temperatures)]
    states = [rung.chain(v, steps, sample_visibles=True) for rung, v in zip(ladder, chains, strict=True)]
    for k, (warm, cold) in enumerate(pairwise(ladder)):
        x, y = states[k], states[k + 1]
        gain = warm.free_energy(x) - warm.free_energy(y) + cold.free_energy(y) - cold.free_energy(x)
        swap = less(log(uniform(n_chains, 1)), gain) * (y - x)
        states[k], states[k + 1] = x + swap, y - swap
    for chain, state in zip(chains, states, strict=True):
        lesson.move(chain, state)
    return states[-1]


def sparsity_loss(probabilities: Tensor, target: float) -> Tensor:
    """Return the cross-entropy between `target` and each hidden unit's mean (Lee, Ekanadham and Ng, 2008)."""
    mean = column_means(probabilities)
    return -row_sums(target * log(mean + 1e-6) + (1 - target) * log(1.000001 - mean))
