"""The notation that models are written in: matrices whose arithmetic is recorded, not carried out.

`a + u @ A` returns a `Tensor` that remembers how it was made. `gradients` differentiates such formulas, and a
`Program` runs them on the kernels. A row is one case of a batch. A single row or column is repeated to fit.
"""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsbm.kernels.instructions import LINE, RANDOM_OPS, Op

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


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


def rows_of(x: Tensor, start: int, stop: int) -> Tensor:
    return x.T.columns(start, stop).T


def detach(x: Tensor) -> Tensor:
    """Return the same value, through which no gradient flows."""
    return formula(Form.DETACHED, *x.shape, x)


def total(terms: Iterable[Tensor]) -> Tensor:
    first, *rest = terms
    return sum(rest, first)


def row_sums(x: Tensor) -> Tensor:
    return x @ ones(x.cols, 1)


def column_sums(x: Tensor) -> Tensor:
    return ones(1, x.rows) @ x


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
    return elementwise(Op.BERNOULLI, logit)


def normal(mean: Tensor, deviation: Tensor | float) -> Tensor:
    if isinstance(deviation, Tensor):
        return elementwise(Op.NORMAL, mean, deviation)
    return elementwise(Op.NORMAL, mean, ones(1, mean.cols), alpha=deviation)


def uniform(rows: int, cols: int) -> Tensor:
    return formula(Op.UNIFORM, rows, cols, ones(1, cols))


def categorical(probabilities: Tensor) -> Tensor:
    """Draw one column of each row, as a row of zeros with a single 1."""
    rows, n = probabilities.shape
    cumulative = probabilities @ Variable(np.triu(np.ones((n, n))), constant=True)
    passed = less(cumulative, uniform(rows, 1) * cumulative.columns(n - 1, n))
    # `passed` is 1 before the drawn column and 0 from it on, so its steps mark that column.
    return passed @ Variable(np.eye(n, k=1) - np.eye(n), constant=True) + Variable(np.eye(1, n), constant=True)
