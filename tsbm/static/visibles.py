"""The kinds of visible unit that a model of a table can have."""

import math
from typing import ClassVar

import numpy as np

from tsbm.engine.settings import RealUnits, with_settings
from tsbm.engine.tensors import Tensor, Variable, less, sparse, uniform
from tsbm.engine.units import Binary, Categorical, Gaussian, Units
from tsbm.engine.weights import Weights
from tsbm.static.coding import CategoricalCoding, Coding, RealCoding, seems_binary
from tsbm.static.columns import Array, Columns, Matrix
from tsbm.static.core import StaticCore

FEW_REAL_UNITS = 30


@with_settings
class TableModel(StaticCore, RealUnits):
    visible: str = "auto"
    min_variance: float = 0.1
    binarize: bool = False

    visible_kinds: ClassVar[tuple[str, ...]] = ("auto", "binary", "gaussian")

    def choose_coding(self, matrix: Matrix, columns: Columns) -> Coding:
        binary = self.visible == "binary" or (self.visible == "auto" and seems_binary(columns))
        return Coding(columns) if binary else RealCoding(columns, bool(self.standardize))

    @property
    def visible_(self) -> str:
        """The kind of visible unit, which "auto" chose from the data."""
        if self.has_real_visibles:
            return "spike_slab" if self.visible == "spike_slab" else "gaussian"
        return self.coding_.kind

    @property
    def variance_(self) -> Array:
        """Each Gaussian visible's variance given the hidden units, in the caller's units."""
        if not isinstance(self.coding_, RealCoding):
            raise AttributeError(f"{self.visible_} units have no variance_")
        unit = np.exp(2 * self.weights_["log_sigma"][0]) if self.learns_variance else self.fixed_variance
        return np.asarray(self.coding_.scale**2 * unit)

    @property
    def has_real_visibles(self) -> bool:
        return isinstance(self.coding_, RealCoding)

    @property
    def n_visible(self) -> int:
        return len(self.coding_.means)

    @property
    def samples_visibles(self) -> bool:
        """Tell if training draws the visibles. With a fixed variance, their means make a quieter gradient."""
        return self.visible_ != "gaussian" or self.learns_variance or self.persistent

    @property
    def first_pace(self) -> float:
        """Real units are all active at once, so the more there are, the more a step changes a hidden unit's input."""
        return min(1.0, math.sqrt(FEW_REAL_UNITS / self.n_visible)) if self.has_real_visibles else 1.0

    def units(self, w: Weights) -> Units:
        if isinstance(coding := self.coding_, CategoricalCoding):
            return Categorical(len(coding.levels), w.constant("barred", lambda: Variable(coding.barred, constant=True)))
        return Gaussian(self.sigma(w)) if self.has_real_visibles else Binary()

    def drawn(self, v: Tensor) -> Tensor:
        """Return training rows as they are or, with `binarize`, as a fresh draw of zeros and ones."""
        return self.as_bits(v) if self.binarize else v

    def as_bits(self, v: Tensor) -> Tensor:
        return sparse(less(uniform(*v.shape), v), v.density) if self.visible_ == "binary" else v
