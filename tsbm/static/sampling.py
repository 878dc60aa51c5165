"""Draws from a fitted model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tsbm.engine.likelihood import ROWS
from tsbm.engine.machine import Annealable
from tsbm.engine.partition import anneal
from tsbm.engine.program import Program, evaluate
from tsbm.engine.tensors import Floats, Tensor, Variable, sparse


@dataclass(frozen=True)
class Source:
    """Where a model's samples begin: a machine, and the visible bias of its base rates."""

    machine: Annealable
    base: Floats
    shown: Callable[[Tensor, bool], Tensor] | None = None  # from its visibles to the model's: a draw, or their means
    share: float = 1.0

    def draw(self, n_samples: int, gibbs_steps: int, mean: bool, rng: np.random.Generator) -> Floats:
        """Anneal from the base rates for half of the steps, so that every mode gets its due, then go on."""
        sizes = map(len, np.array_split(range(n_samples), -(-n_samples // ROWS)))
        return np.vstack([self._block(n, gibbs_steps, mean, *map(int, rng.integers(2**63, size=3))) for n in sizes])

    def _block(self, n_samples: int, gibbs_steps: int, mean: bool, *keys: int) -> Floats:
        machine, blank = self.machine, np.zeros((n_samples, len(self.base)), np.float32)
        _, ends = anneal(machine, blank, Variable(self.base, constant=True), -(-gibbs_steps // 2), keys[0])
        v = sparse(Variable(ends), machine.chain(Variable(blank), 1, sample_visibles=True).density)
        if n_steps := gibbs_steps // 2:
            Program([], [(v, machine.chain(v, 1, sample_visibles=True))], max_steps=n_steps).run(n_steps, keys[1])
        shown = self.shown(v, not mean) if self.shown else machine.chain(v, 1, sample_visibles=not mean)
        return evaluate(shown, key=keys[2])[0]
