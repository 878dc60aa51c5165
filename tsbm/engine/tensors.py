"""The notation that models are written in: matrices whose arithmetic is recorded, not carried out.

`a + u @ A` returns a `Tensor` that remembers how it was made. `gradients` differentiates such formulas, and a
`Program` runs them on the kernels. A row is one case of a batch. A single row or column is repeated to fit.
"""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from itertools import accumulate, pairwise
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsbm.kernels.instructions import LINE, RANDOM_OPS, Op

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
Sparse = TypeVar("Sparse", bound="Tensor")

BINARY_DENSITY = 0.3


class Form(Enum):
    """Kinds of tensor that need no arithmetic."""

    VARIABLE = auto()
    FEED = auto()
    ONES = auto()
    TRANSPOSED = auto()
    COLUMNS = auto()  # starting at column `alpha`
    SIDE_BY_SIDE = auto()
    STACKED = auto()
    DETACHED = auto()


class Tensor:
    """A float32 matrix given by a formula. Supports `+ - * / @`, `.T` and `.columns(start, stop)`."""

    __array_ufunc__ = None  # so that NumPy's scalars leave `number * tensor` to us

    def __init__(
        self, op: Op | Form, rows: int, cols: int, *inputs: "Tensor", alpha: float = 1.0, beta: float = 0.0
    ) -> None:
        self.op, self.rows, self.cols, self.inputs = op, int(rows), int(cols), inputs
        self.alpha, self.beta = alpha, beta
        self.density = _density(op, inputs)  # a guess at the share that is not zero; it affects only speed

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.cols

    def unscaled(self) -> tuple[float, "Tensor"]:
        """Split off a constant factor, which the next operation can then apply for free."""
        return (self.alpha, self.inputs[0]) if self.op is Op.AFFINE and self.beta == 0 else (1.0, self)

    def __add__(self, other: "Tensor | float") -> "Tensor":
        alpha, x = self.unscaled()
        if not isinstance(other, Tensor):
            return formula(Op.AFFINE, *x.shape, x, alpha=alpha, beta=float(other)) if other else self
        beta, y = other.unscaled()
        return x * (alpha + beta) if x is y else elementwise(Op.ADD, x, y, alpha=alpha, beta=beta)

    def __mul__(self, other: "Tensor | float") -> "Tensor":
        alpha, x = self.unscaled()
        if isinstance(other, Tensor):
            beta, y = other.unscaled()
            return elementwise(Op.MULTIPLY, x, y) * (alpha * beta)
        alpha *= float(other)
        return x if alpha == 1 else formula(Op.AFFINE, *x.shape, x, alpha=alpha)

    def __truediv__(self, other: "Tensor | float") -> "Tensor":
        return elementwise(Op.DIVIDE, self, other) if isinstance(other, Tensor) else self * (1 / other)

    def __matmul__(self, other: "Tensor") -> "Tensor":
        if self.cols != other.rows:
            raise ValueError(f"cannot multiply matrices of shapes {self.shape} and {other.shape}")
        (alpha, x), (beta, y) = self.unscaled(), other.unscaled()
        return formula(Op.PRODUCT, x.rows, y.cols, x, y) * (alpha * beta)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Tensor":
        return self * -1

    def __sub__(self, other: "Tensor | float") -> "Tensor":
        return self + -other

    def __rsub__(self, other: float) -> "Tensor":
        return -self + other

    def __rtruediv__(self, other: float) -> "Tensor":
        return other * (ones(1, self.cols) / self)

    @property
    def T(self) -> "Tensor":
        alpha, x = self.unscaled()
        if x.op is Form.ONES:
            return alpha * ones(x.cols, x.rows)
        return alpha * (x.inputs[0] if x.op is Form.TRANSPOSED else formula(Form.TRANSPOSED, x.cols, x.rows, x))

    def columns(self, start: int, stop: int) -> "Tensor":
        if not 0 <= start < stop <= self.cols:
            raise ValueError(f"columns {start} to {stop} are not within a matrix of shape {self.shape}")
        if stop - start == self.cols:
            return self
        return formula(Form.COLUMNS, self.rows, stop - start, self, alpha=start)


def _density(op: Op | Form, inputs: Sequence[Tensor]) -> float:
    if op in (Form.SIDE_BY_SIDE, Form.STACKED):
        return sum(x.density * x.rows * x.cols for x in inputs) / sum(x.rows * x.cols for x in inputs)
    if op in (Op.MULTIPLY, Form.TRANSPOSED, Form.COLUMNS, Form.DETACHED):
        return min(x.density for x in inputs)
    return 1.0


def sparse(x: Sparse, density: float) -> Sparse:
    """Say that only about this share of `x` is not zero, so that products can skip the rest."""
    x.density = density
    return x


def padded_matrix(rows: int, cols: int) -> Floats:
    """Return zeros whose rows start on cache lines, with slack for the kernels' whole-vector reads."""
    lines = -(-cols // LINE)
    stride = LINE * (lines + (lines % 4 == 0))  # Strides near a power of two crowd a few cache sets.
    memory = np.zeros(rows * stride + 6 * LINE, np.float32)
    start = -memory.ctypes.data % (4 * LINE) // 4
    return memory[start : start + rows * stride].reshape(rows, stride)[:, :cols]


class Variable(Tensor):
    """A matrix that keeps its `value` between steps. Formulas of `constant` ones are worked out only once."""

    def __init__(self, value: ArrayLike, constant: bool = False) -> None:
        given = np.atleast_2d(value)
        super().__init__(Form.VARIABLE, *given.shape)
        self.value, self.constant = padded_matrix(*given.shape), constant
        self.value[:] = given

    def __reduce__(self) -> tuple[type["Variable"], tuple[Floats, bool]]:
        return Variable, (self.value, self.constant)  # A plain copy would lose the padding that kernels need.


class Mask(Variable):
    """Zeros and ones. Products with `W * mask`, and its gradient, skip the blocks that are all zero."""

    def __init__(self, value: ArrayLike) -> None:
        super().__init__(value, constant=True)


class Feed(Tensor):
    """At each step, the rows of `source` that `picks[step]` names; with `span`, that many from each on.

    Both arrays are read in place when a program runs, so they may be refilled between runs.
    """

    def __init__(self, source: Floats, picks: Indices, span: int = 1) -> None:
        if not (source.dtype == np.float32 and source.flags.c_contiguous and picks.flags.c_contiguous):
            raise ValueError("a feed needs contiguous float32 rows and contiguous picks")
        super().__init__(Form.FEED, picks.shape[1], span * source.shape[1])
        self.source, self.picks = source, picks


_formulas: WeakValueDictionary[tuple[Any, ...], Tensor] = WeakValueDictionary()


def formula(op: Op | Form, rows: int, cols: int, *inputs: Tensor, alpha: float = 1, beta: float = 0) -> Tensor:
    """Record an operation. Written twice it is the same tensor, and so computed once, unless it is random."""
    tensor = Tensor(op, rows, cols, *inputs, alpha=alpha, beta=beta)
    if op in RANDOM_OPS:
        return tensor
    return _formulas.setdefault((op, rows, cols, alpha, beta, *map(id, inputs)), tensor)


def elementwise(op: Op, *inputs: Tensor, alpha: float = 1, beta: float = 0) -> Tensor:
    rows, cols = max(x.rows for x in inputs), max(x.cols for x in inputs)
    if any(x.rows not in (1, rows) or x.cols not in (1, cols) for x in inputs):
        raise ValueError(f"shapes {[x.shape for x in inputs]} do not fit together")
    widened = [x if x.cols == cols else x @ ones(1, cols) for x in inputs]
    return formula(op, rows, cols, *widened, alpha=alpha, beta=beta)


def in_order(targets: Iterable[Tensor]) -> list[Tensor]:
    """List the targets and all that they are made from, each after its inputs."""
    done: dict[Tensor, None] = {}
    pending = [(target, False) for target in targets][::-1]
    while pending:
        tensor, ready = pending.pop()
        if ready:
            done[tensor] = None
        elif tensor not in done:
            pending.append((tensor, True))
            pending.extend((x, False) for x in reversed(tensor.inputs))
    return list(done)


def ones(rows: int, cols: int) -> Tensor:
    return formula(Form.ONES, rows, cols)


def repeat_rows(x: Tensor, rows: int) -> Tensor:
    """Give a single row `rows` times, so that each can get its own random numbers."""
    return x if x.rows == rows else ones(rows, 1) @ x


def side_by_side(parts: Sequence[Tensor]) -> Tensor:
    rows = max(x.rows for x in parts)
    if len(parts) == 1:
        return parts[0]
    return formula(Form.SIDE_BY_SIDE, rows, sum(x.cols for x in parts), *(repeat_rows(x, rows) for x in parts))


def stacked(parts: Sequence[Tensor]) -> Tensor:
    if any(x.cols != parts[0].cols for x in parts):
        raise ValueError(f"cannot stack shapes {[x.shape for x in parts]}")
    if len(parts) == 1:
        return parts[0]
    return formula(Form.STACKED, sum(x.rows for x in parts), parts[0].cols, *parts)


def cut(x: Tensor, widths: Sequence[int]) -> list[Tensor]:
    """Undo `side_by_side`."""
    if x.op is Form.SIDE_BY_SIDE and [part.cols for part in x.inputs] == list(widths):
        return list(x.inputs)
    if x.op is Form.DETACHED:
        return [detach(part) for part in cut(x.inputs[0], widths)]
    return [x.columns(start, stop) for start, stop in pairwise([0, *accumulate(widths)])]


def rows_of(x: Tensor, start: int, stop: int) -> Tensor:
    return x.T.columns(start, stop).T


def detach(x: Tensor) -> Tensor:
    """Return the same value, through which no gradient flows."""
    return x if x.op is Form.DETACHED else formula(Form.DETACHED, *x.shape, x)


def total(terms: Iterable[Tensor]) -> Tensor:
    first, *rest = terms
    return sum(rest, first)


def row_sums(x: Tensor) -> Tensor:
    return x @ ones(x.cols, 1)


def column_sums(x: Tensor) -> Tensor:
    return ones(1, x.rows) @ x


def column_means(x: Tensor) -> Tensor:
    return column_sums(x) / x.rows


def row_max(x: Tensor) -> Tensor:
    return formula(Op.ROW_MAX, x.rows, 1, x)


def log_sum_exp(x: Tensor) -> Tensor:
    largest = row_max(x)
    return largest + log(row_sums(exp(x - largest)))


def softmax(x: Tensor) -> Tensor:
    return exp(x - log_sum_exp(x))


def absolute(x: Tensor) -> Tensor:
    return x * (1 - 2 * less(x, 0 * ones(1, x.cols)))


def square(x: Tensor) -> Tensor:
    return x * x


def dropout(x: Tensor, rate: float) -> Tensor:
    """Set a random share of the entries to zero, and scale up the rest."""
    if not rate:
        return x
    return x * less(rate * ones(1, x.cols), uniform(*x.shape)) / (1 - rate)


def sigmoid(x: Tensor) -> Tensor:
    return elementwise(Op.SIGMOID, x)


def tanh(x: Tensor) -> Tensor:
    return 2 * sigmoid(2 * x) - 1


def softplus(x: Tensor) -> Tensor:
    return elementwise(Op.SOFTPLUS, x)


def exp(x: Tensor) -> Tensor:
    return elementwise(Op.EXP, x)


def log(x: Tensor) -> Tensor:
    return elementwise(Op.LOG, x)


def less(x: Tensor, y: Tensor) -> Tensor:
    return elementwise(Op.LESS, x, y)


def bernoulli(logit: Tensor) -> Tensor:
    """Draw 1 with probability `sigmoid(logit)`, else 0."""
    return sparse(elementwise(Op.BERNOULLI, logit), BINARY_DENSITY)


def normal(mean: Tensor, deviation: Tensor | float) -> Tensor:
    if isinstance(deviation, Tensor):
        return elementwise(Op.NORMAL, mean, deviation)
    return elementwise(Op.NORMAL, mean, ones(1, mean.cols), alpha=deviation)


def uniform(rows: int, cols: int) -> Tensor:
    return formula(Op.UNIFORM, rows, cols, ones(1, cols))


def multinomial(shares: Tensor, n_draws: Tensor) -> Tensor:
    """Count `n_draws`, a column, of each row's columns, drawn in proportion to their `shares`."""
    if n_draws.cols != 1 or n_draws.rows not in (1, shares.rows):
        raise ValueError(f"draws of shape {n_draws.shape} do not fit shares of shape {shares.shape}")
    return formula(Op.MULTINOMIAL, *shares.shape, shares, n_draws)


def categorical(probabilities: Tensor) -> Tensor:
    """Draw one column of each row, as a row of zeros with a single 1."""
    return multinomial(probabilities, ones(1, 1))
