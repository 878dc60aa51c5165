"""How a model declares its weights, and how it gets them back to compute with."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from tsbm.engine.tensors import Floats, Variable

Role = Literal["visible bias", "autoregression", "identity", "log sigma", "centres"] | None


@dataclass(frozen=True)
class Weight:
    """A learned matrix, which starts as Gaussian noise of this `spread` around `start`.

    A weight with a `role` gets a start that is worked out from the training data.
    """

    rows: int
    cols: int
    spread: float = 0.01
    start: ArrayLike = 0.0
    decays: bool = True
    floor: float = -math.inf
    role: Role = None
    pace: float = 1.0  # multiplies the learning rate; at 0, no gradient is taken

    def initial(self, rng: np.random.Generator) -> Floats:
        noise = rng.standard_normal((self.rows, self.cols), np.float32) * np.float32(self.spread)
        return np.asarray(noise + np.asarray(self.start), np.float32)


def bias(cols: int, start: ArrayLike = 0.0, floor: float = -math.inf, role: Role = None) -> Weight:
    return Weight(1, cols, spread=0.0, start=start, decays=False, floor=floor, role=role)


class Weights(dict[str, Variable]):
    """A model's weights as tensors: `w.A`, or `w["A"]`."""

    @classmethod
    def of(cls, arrays: Mapping[str, Floats], constant: bool = True) -> "Weights":
        return cls({name: Variable(array, constant) for name, array in arrays.items()})

    def __getattr__(self, name: str) -> Variable:
        if name not in self:
            raise AttributeError(f"no weight {name!r} is declared, only {', '.join(self)}")
        return self[name]

    def constant(self, name: str, make: Callable[[], Variable]) -> Variable:
        """Make a fixed matrix once, so that all formulas with it are shared between frames."""
        made: dict[str, Variable] = vars(self)
        if name not in made:
            made[name] = make()
        return made[name]

    def part(self, prefix: str) -> "Weights":
        """Return the weights of one layer or component, without the `prefix` of their names."""
        return Weights({name.removeprefix(prefix): x for name, x in self.items() if name.startswith(prefix)})

    def replaced(self, formulas: Mapping[str, Any]) -> "Weights":
        return Weights({**self, **formulas})

    def arrays(self) -> dict[str, Floats]:
        return {name: variable.value.copy() for name, variable in self.items()}


def fixed(rows: int, cols: int, start: ArrayLike = 0.0) -> Weight:
    """Declare a matrix that is set from the data, not by its gradient."""
    return Weight(rows, cols, spread=0.0, start=start, pace=0.0)


def prefixed(prefix: str, layout: Mapping[str, Weight]) -> dict[str, Weight]:
    return {prefix + name: weight for name, weight in layout.items()}


def projection(rows: int, cols: int, gain: float = 0.3, role: Role = None) -> Weight:
    """Declare one of several matrices in a row. Were all tiny at the start, so would their gradients be."""
    return Weight(rows, cols, spread=gain / math.sqrt(rows), role=role)
