"""How a model declares its weights, and how it gets them back to compute with."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tsbm.engine.tensors import Floats, Variable


@dataclass(frozen=True)
class Weight:
    """A learned matrix, which starts as Gaussian noise of this `spread` around `start`."""

    rows: int
    cols: int
    spread: float = 0.01
    start: ArrayLike = 0.0
    decays: bool = True
    floor: float = -math.inf

    def initial(self, rng: np.random.Generator) -> Floats:
        noise = rng.standard_normal((self.rows, self.cols), np.float32) * np.float32(self.spread)
        return noise + np.asarray(self.start, np.float32)


def bias(cols: int, start: ArrayLike = 0.0, floor: float = -math.inf) -> Weight:
    return Weight(1, cols, spread=0.0, start=start, decays=False, floor=floor)


class Weights(dict[str, Variable]):
    """A model's weights as tensors: `w.A`, or `w["A"]`."""

    @classmethod
    def of(cls, arrays: Mapping[str, Floats], constant: bool = True) -> "Weights":
        return cls({name: Variable(array, constant) for name, array in arrays.items()})

    def __getattr__(self, name: str) -> Variable:
        if name not in self:
            raise AttributeError(f"no weight {name!r} is declared, only {', '.join(self)}")
        return self[name]

    def arrays(self) -> dict[str, Floats]:
        return {name: variable.value.copy() for name, variable in self.items()}
