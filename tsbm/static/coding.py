"""How a user's columns become visible units, and come back."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from tsbm.engine.partition import Doubles
from tsbm.engine.tensors import Floats
from tsbm.engine.units import logits
from tsbm.errors import TsbmError
from tsbm.static.columns import Array, Columns, Matrix

NEARLY_BINARY = 0.4  # of the variance that zeros and ones with the same means would have
WIDEST_RANGE = 10  # scales
LARGEST_VALUE = 1e150  # Its square is still a number.
MOST_LEVELS = 100
LONGEST_DOCUMENT = 1_000_000


@dataclass(frozen=True)
class Coding:
    """Binary units, which take the columns as they are."""

    columns: Columns

    kind: ClassVar[str] = "binary"

    def extended(self, matrix: Matrix) -> Self:
        """Return the coding after more training rows."""
        return replace(self, columns=self.columns + Columns.of(matrix)).checked()

    def checked(self) -> Self:
        """Refuse training data that these units cannot take."""
        low, high = self.columns.extent
        if low < -1e-6 or high > 1 + 1e-6:
            raise TsbmError(
                f"X runs from {low:g} to {high:g}, but binary units take 0 to 1; rescale it, or use visible='gaussian'."
            )
        return self

    def check(self, matrix: Matrix) -> None:
        """Refuse rows that a fitted model cannot take."""

    def has_gaps(self, matrix: Matrix) -> bool:
        return matrix.has_gaps

    @property
    def means(self) -> Doubles:
        """Each visible unit's mean in training, at which it also stands in a gap."""
        return self.columns.mean

    @property
    def variance(self) -> float:
        """The visible units' summed variance in training."""
        return float(self.columns.variance.sum())

    @property
    def base_bias(self) -> Floats:
        """The visible bias that gives each unit its mean when the hidden units do nothing."""
        return logits(self.means)

    @property
    def density(self) -> float:
        return self.columns.density

    @property
    def log_stretch(self) -> float:
        return 0.0

    def encode(self, block: Array) -> Array:
        """Return the visible units' values, with NaN in the gaps."""
        return block

    def decode(self, v: Array, mean: bool = False) -> Array:
        return v


@dataclass(frozen=True)
class RealCoding(Coding):
    """Gaussian or spike-and-slab units, on standardised columns."""

    standardize: bool

    kind = "real"

    def checked(self) -> Self:
        return self

    @cached_property
    def centre(self) -> Doubles:
        return self.columns.mean * self.standardize

    @cached_property
    def scale(self) -> Doubles:
        """The deviation, or more for a column that is nearly always the same, such as a corner pixel."""
        if not self.standardize:
            return np.ones_like(self.centre)
        spread = np.nan_to_num(self.columns.high - self.columns.low)
        scale = np.maximum(np.sqrt(self.columns.variance), spread / WIDEST_RANGE)
        return np.where(spread > 0, scale, np.median(scale[spread > 0]) if spread.any() else 1.0)

    @property
    def means(self) -> Doubles:
        return self.columns.mean - self.centre

    @property
    def variance(self) -> float:
        return float((self.columns.variance / self.scale**2).sum())

    @property
    def base_bias(self) -> Floats:
        return self.means.astype(np.float32)

    @property
    def density(self) -> float:
        return 1.0

    @property
    def log_stretch(self) -> float:
        return float(np.log(self.scale).sum())

    def encode(self, block: Array) -> Array:
        return (block - self.centre) / self.scale

    def decode(self, v: Array, mean: bool = False) -> Array:
        return np.where(self.columns.high == self.columns.low, self.columns.low, v * self.scale + self.centre)


@dataclass(frozen=True)
class CategoricalCoding(Coding):
    """A softmax unit for each column. `levels` is (levels, columns), with NaN where a column has fewer."""

    levels: Doubles
    tallies: Doubles

    kind = "categorical"

    @classmethod
    def of(cls, matrix: Matrix, columns: Columns, categories: ArrayLike | None) -> Self:
        if categories is None:
            levels = np.zeros((0, len(columns.count)))
            for block in matrix.blocks():
                levels = _distinct(np.vstack([levels, block]))
            levels[0] = np.nan_to_num(levels[0])
        else:
            levels = _distinct(np.array(categories, float).reshape(-1, 1)).repeat(len(columns.count), axis=1)
        return cls(columns, levels, np.zeros(levels.size))._tallied(matrix)

    def extended(self, matrix: Matrix) -> Self:
        return replace(self, columns=self.columns + Columns.of(matrix))._tallied(matrix)

    def _tallied(self, matrix: Matrix) -> Self:
        tallies = self.tallies + sum(np.nansum(self.encode(block), axis=0, dtype=float) for block in matrix.blocks())
        if (strays := tallies.reshape(self.levels.shape).sum(axis=0) < self.columns.count).any():
            raise TsbmError(
                f"column {strays.argmax()} holds a value outside its categories; list them all in categories=."
            )
        return replace(self, tallies=tallies)

    def checked(self) -> Self:
        return self

    def has_gaps(self, matrix: Matrix) -> bool:
        return any(np.isnan(self.encode(block)).any() for block in matrix.blocks())

    @cached_property
    def means(self) -> Doubles:
        smoothed = (self.tallies.reshape(self.levels.shape) + 0.5) * ~np.isnan(self.levels)
        return np.ravel(smoothed / smoothed.sum(axis=0))

    @property
    def variance(self) -> float:
        return float(self.means @ (1 - self.means))

    @property
    def base_bias(self) -> Floats:
        return np.log(np.where(self.means > 0, self.means, 1)).astype(np.float32)

    @property
    def barred(self) -> Doubles:
        return -1e4 * np.isnan(self.levels).ravel()

    @property
    def density(self) -> float:
        return max(1 / len(self.levels), self.columns.share_missing)

    def encode(self, block: Array) -> Array:
        """A value that training did not see counts as a gap."""
        hits = block[:, None] == self.levels.astype(block.dtype)
        return np.where(hits.any(axis=1, keepdims=True), hits, np.float32(np.nan)).reshape(len(block), -1)

    def decode(self, v: Array, mean: bool = False) -> Array:
        shares = v.reshape(len(v), *self.levels.shape)
        if mean:
            return np.asarray(np.einsum("rlc,lc->rc", shares, np.nan_to_num(self.levels)))
        return np.take_along_axis(self.levels, shares.argmax(axis=1), axis=0)


def _distinct(x: Array) -> Doubles:
    """Return each column's values once, in order, with NaN after them."""
    x = np.sort(x, axis=0)
    x[1:][x[1:] == x[:-1]] = np.nan
    counts = (~np.isnan(x)).sum(axis=0)
    if counts.max() > MOST_LEVELS:
        raise TsbmError(
            f"column {counts.argmax()} has over {MOST_LEVELS} different values, too many for a categorical unit; "
            "bin it, or use visible='gaussian'."
        )
    return np.sort(x, axis=0)[: max(1, counts.max())].astype(np.float64)


@dataclass(frozen=True)
class WordCoding(Coding):
    """Counts of words."""

    kind = "counts"

    def checked(self) -> Self:
        if not self.columns.mean.any():
            raise TsbmError("X holds no words: every count is zero.")
        return self

    def check(self, matrix: Matrix) -> None:
        if (lowest := matrix.stored.min(initial=0)) < 0:
            raise TsbmError(f"Negative values in data: X holds {lowest:g}, but must be counts of words.")
        lengths = np.ravel(matrix.data.sum(axis=1))
        if lengths.max() > LONGEST_DOCUMENT:
            raise TsbmError(
                f"row {lengths.argmax()} has {lengths.max():.0f} words, but a document can have at most "
                f"{LONGEST_DOCUMENT:,}; split it, or take log(1 + count)."
            )

    @property
    def word_rates(self) -> Doubles:
        smoothed = self.columns.mean * self.columns.n_rows + 0.5
        return np.asarray(smoothed / smoothed.sum())

    @property
    def base_bias(self) -> Floats:
        return np.log(self.word_rates).astype(np.float32)


def seems_binary(columns: Columns) -> bool:
    """Tell ink, clicks and one-hot columns from real values that merely lie between 0 and 1."""
    low, high = columns.extent
    return low >= 0 and high <= 1 + 1e-6 and columns.variance.sum() >= NEARLY_BINARY * columns.mean @ (1 - columns.mean)


def describe(coding: Coding) -> dict[str, Any]:
    return asdict(coding) | {"kind": coding.kind}


def rebuild(kind: str, columns: dict[str, Any], **fields: Any) -> Coding:
    kinds: dict[str, Any] = {cls.kind: cls for cls in (Coding, RealCoding, CategoricalCoding, WordCoding)}
    coding: Coding = kinds[kind](Columns(**columns), **fields)
    if len({np.shape(columns[name]) for name in ("count", "mean", "squares", "low", "high")}) > 1:
        raise ValueError("the columns' figures differ in length")
    return coding
