"""Reads a dense or sparse matrix a block at a time, and sums up its columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsbm.engine.partition import Doubles
from tsbm.engine.tensors import Indices

Array = NDArray[np.floating[Any]]

CACHED_CELLS = 2**17


@dataclass(frozen=True)
class Matrix:
    """A checked array or CSR matrix, in which NaN and `missing_value` are gaps."""

    data: Any
    missing_value: float | None = None

    def __len__(self) -> int:
        return int(self.data.shape[0])

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.data))

    @property
    def stored(self) -> Array:
        """All the values, but for a sparse matrix's zeros."""
        return np.asarray(self.data.data if self.is_sparse else self.data)

    @property
    def has_gaps(self) -> bool:
        if self.missing_value is not None:
            return any(np.isnan(block).any() for block in self.blocks())
        return bool(np.isnan(self.stored.min(initial=0)))

    def block(self, rows: Indices | slice) -> Array:
        """Return some rows, dense, with NaN in the gaps."""
        block: Array = self.data[rows].toarray() if self.is_sparse else self.data[rows]
        return block if self.missing_value is None else np.where(block == self.missing_value, np.nan, block)

    def followed_by(self, other: "Matrix") -> "Matrix":
        if self.is_sparse or other.is_sparse:
            return replace(other, data=sparse.vstack([sparse.csr_array(x.data) for x in (self, other)], format="csr"))
        return replace(other, data=np.vstack([self.data, other.data]))

    def slices(self) -> Iterator[slice]:
        height = max(16, CACHED_CELLS // self.data.shape[1])
        return (slice(first, first + height) for first in range(0, len(self), height))

    def blocks(self) -> Iterator[Array]:
        return map(self.block, self.slices())


@dataclass(frozen=True)
class Columns:
    """Each column's count, mean, summed squared deviations and range, without the gaps. They can be added."""

    n_rows: int
    n_zeros: int
    count: Doubles
    mean: Doubles
    squares: Doubles
    low: Doubles
    high: Doubles

    @classmethod
    def of(cls, matrix: Matrix) -> "Columns":
        if matrix.is_sparse and matrix.missing_value is None and not matrix.has_gaps:
            return cls._of_sparse(matrix.data)
        return reduce(cls.__add__, map(cls._of_block, matrix.blocks()))

    @classmethod
    def _of_sparse(cls, x: Any) -> "Columns":
        from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis

        (n_rows, n_columns), x = x.shape, x.astype(np.float64)
        (mean, variance), n_zeros = mean_variance_axis(x, axis=0), n_rows * n_columns - x.count_nonzero()
        return cls(
            n_rows, int(n_zeros), np.full(n_columns, float(n_rows)), mean, n_rows * variance, *min_max_axis(x, 0)
        )

    @classmethod
    def _of_block(cls, x: Array) -> "Columns":
        low, high, count = x.min(axis=0), x.max(axis=0), np.full(x.shape[1], float(len(x)))
        if np.isnan(low).any():
            low, high, count = np.fmin.reduce(x), np.fmax.reduce(x), count - np.isnan(x).sum(axis=0)
        # Measured from the lowest value, a large offset costs no digits.
        origin = np.nan_to_num(low).astype(np.float64)
        above = x - origin if count.min() == len(x) else np.nan_to_num(x - origin)
        mean = above.sum(axis=0) / np.maximum(count, 1)
        squares = np.maximum(np.einsum("ij,ij->j", above, above) - count * mean**2, 0)
        n_zeros = int(np.count_nonzero(x == 0))
        return cls(len(x), n_zeros, count, origin + mean, squares, low.astype(np.float64), high.astype(np.float64))

    def __add__(self, other: "Columns") -> "Columns":
        count, apart = self.count + other.count, other.mean - self.mean
        share = other.count / np.maximum(count, 1)
        squares = self.squares + other.squares + apart**2 * self.count * share
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        n_rows, n_zeros = self.n_rows + other.n_rows, self.n_zeros + other.n_zeros
        return Columns(n_rows, n_zeros, count, self.mean + apart * share, squares, low, high)

    @property
    def variance(self) -> Doubles:
        return self.squares / np.maximum(self.count, 1)

    @property
    def share_missing(self) -> float:
        return 1 - float(self.count.mean()) / self.n_rows

    @property
    def density(self) -> float:
        return 1 - self.n_zeros / (self.n_rows * len(self.count))

    @property
    def extent(self) -> tuple[float, float]:
        return float(np.fmin.reduce(self.low)), float(np.fmax.reduce(self.high))
