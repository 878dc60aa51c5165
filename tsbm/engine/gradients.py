"""Backpropagation through recorded formulas. Of the random draws, only a normal one lets a gradient through."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from tsbm.engine.tensors import (
    Form,
    Tensor,
    Variable,
    column_sums,
    elementwise,
    in_order,
    ones,
    rows_of,
    side_by_side,
    sigmoid,
    stacked,
    total,
)
from tsbm.kernels.instructions import Op

Slope = Tensor | float  # A number stands for a matrix full of it, and costs no work.
_BARRIERS = (Op.BERNOULLI, Op.MULTINOMIAL, Op.UNIFORM, Op.LESS, Op.ROW_MAX, Form.DETACHED)


def gradients(loss: Tensor, variables: Sequence[Variable]) -> list[Tensor | None]:
    """Return the gradient of the sum of `loss` for each variable, or None where it has no effect."""
    formulas = in_order([loss])
    affected: set[Tensor] = set(variables)
    for tensor in formulas:
        if tensor.op not in _BARRIERS and not affected.isdisjoint(tensor.inputs):
            affected.add(tensor)

    terms: defaultdict[Tensor, list[Slope]] = defaultdict(list, {loss: [1.0]})
    for tensor in reversed(formulas):
        if tensor.inputs and tensor in affected and tensor in terms:
            for source, term in _pass_back(tensor, _add_up(terms.pop(tensor))):
                if source in affected:
                    terms[source].append(term)
    return [_as_matrix(_add_up(terms[x]), x) if x in terms else None for x in variables]


def _pass_back(out: Tensor, slope: Slope) -> Iterator[tuple[Tensor, Slope]]:
    x, y = out.inputs[0], out.inputs[-1]
    match out.op:
        case Op.PRODUCT if y.op is Form.ONES and not isinstance(slope, Tensor):
            yield x, slope * y.cols
        case Op.PRODUCT if x.op is Form.ONES and not isinstance(slope, Tensor):
            yield y, slope * x.rows
        case Op.PRODUCT:
            slope = _as_matrix(slope, out)
            yield x, slope @ y.T
            yield (y.T, slope.T @ x) if y.op is Form.TRANSPOSED else (y, x.T @ slope)
        case Form.TRANSPOSED:
            yield x, slope.T if isinstance(slope, Tensor) else slope
        case Form.COLUMNS:
            before, after = int(out.alpha), x.cols - out.cols - int(out.alpha)
            zeros = [[Variable(np.zeros((x.rows, n)), constant=True)] if n else [] for n in (before, after)]
            yield x, side_by_side([*zeros[0], _as_matrix(slope, out), *zeros[1]])
        case Form.SIDE_BY_SIDE | Form.STACKED:
            whole, start = _as_matrix(slope, out), 0
            for part in out.inputs:
                if out.op is Form.STACKED:
                    yield part, rows_of(whole, start, start := start + part.rows)
                else:
                    yield part, whole.columns(start, start := start + part.cols)
        case _:
            for source, term in zip(out.inputs, _elementwise_slopes(out, slope), strict=True):
                yield source, _summed_over_repeats(term, out.rows // source.rows)


def _elementwise_slopes(out: Tensor, slope: Slope) -> list[Slope]:
    x, y = out.inputs[0], out.inputs[-1]
    match out.op:
        case Op.AFFINE:
            return [out.alpha * slope]
        case Op.NORMAL:
            return [slope, slope * (out - x) / y]
        case Op.ADD:
            return [out.alpha * slope, out.beta * slope]
        case Op.MULTIPLY:
            return [slope * y, slope * x]
        case Op.DIVIDE:
            return [slope / y, -(slope / y) * out]
        case Op.SIGMOID:
            factor, matrix = _as_matrix(slope, out).unscaled()
            return [factor * elementwise(Op.SIGMOID_SLOPE, matrix, out)]
        case Op.SOFTPLUS:
            return [slope * sigmoid(x)]
        case Op.EXP:
            return [slope * out]
        case Op.LOG:
            return [slope / x]
    raise ValueError(f"{out.op.name} has no derivative")


def _summed_over_repeats(term: Slope, repeats: int) -> Slope:
    if repeats == 1:
        return term
    return column_sums(term) if isinstance(term, Tensor) and term.rows > 1 else term * repeats


def _as_matrix(slope: Slope, like: Tensor) -> Tensor:
    if not isinstance(slope, Tensor):
        return slope * ones(*like.shape)
    return slope if slope.rows == like.rows else slope * ones(*like.shape)


def _add_up(terms: list[Slope]) -> Slope:
    """Sum the terms. The many outer products that a recurrence leaves for a weight become one large one."""
    matrices, outer_products = [], defaultdict(list)
    for term in terms:
        if isinstance(term, Tensor):
            factor, matrix = term.unscaled()
            if matrix.op is Op.PRODUCT and matrix.inputs[0].op in (Form.TRANSPOSED, Form.ONES):
                outer_products[factor].append(matrix)
            else:
                matrices.append(term)
    for factor, products in outer_products.items():
        if len(products) > 2:
            left, right = stacked([p.inputs[0].T for p in products]), stacked([p.inputs[1] for p in products])
            products = [left.T @ right]
        matrices += [factor * product for product in products]
    constant = sum(term for term in terms if not isinstance(term, Tensor))
    return total(matrices) + constant if matrices else constant
