"""Kernels that touch each element once: arithmetic, sampling, copies and the optimisers' updates.

Each does its share of one instruction: rows `top` to `bottom`, columns `left` to `right`.
"""

from typing import Any

import numpy as np

from tsbm.kernels.functions import exp, kernel, log, mix, normal, softplus, uniform
from tsbm.kernels.instructions import ADAM_SQUARE_DECAY, LINE, Op
from tsbm.kernels.simd import (
    SQUARE,
    Vector,
    load,
    load_index,
    load_number,
    sqrt,
    store,
    store_number,
    transpose_square,
    where_less,
    will_write,
)


@kernel
def _element(op: int, x: Vector, y: Vector, alpha: float, beta: float, key: np.uint64, column: int) -> Vector:
    if op == Op.BERNOULLI:
        return where_less(uniform(key, column) * (1 + exp(0 - x)), 1.0, 1.0, 0.0)
    if op == Op.SIGMOID:
        return 1 / (1 + exp(0 - x))
    if op == Op.ADD:
        return alpha * x + beta * y
    if op == Op.MULTIPLY:
        return x * y
    if op == Op.AFFINE:
        return alpha * x + beta
    if op == Op.NORMAL:
        return x + alpha * y * normal(key, column)
    if op == Op.SIGMOID_SLOPE:
        return x * y * (1 - y)
    if op == Op.SOFTPLUS:
        return softplus(x)
    if op == Op.DIVIDE:
        return x / y
    if op == Op.LESS:
        return where_less(x, y, 1.0, 0.0)
    if op == Op.EXP:
        return exp(x)
    if op == Op.LOG:
        return log(x)
    return uniform(key, column)


@kernel
def elementwise(i: Any, top: int, bottom: int, left: int, right: int, key: np.uint64) -> None:
    op, alpha, beta = i.op, i.alpha, i.beta
    for row in range(top, bottom):
        out, x, y = i.out + row * i.out_stride, i.x + row * i.x_stride, i.y + row * i.y_stride
        ahead = 2 * i.out_stride if row + 2 < bottom else 0
        row_key = mix(key, (i.salt << 32) + row)
        for column in range(left, right, LINE):
            at = 4 * column
            will_write(out + at + ahead)
            store(out + at, _element(op, load(x + at), load(y + at), alpha, beta, row_key, column))


@kernel
def update(i: Any, top: int, bottom: int, left: int, right: int) -> None:
    rate = i.rate * load_number(i.schedule)
    adam, scale, decay, momentum, floor = i.op == Op.ADAM, i.alpha, i.beta, i.momentum, i.floor
    for row in range(top, bottom):
        out, x = i.out + row * i.out_stride, i.x + row * i.x_stride
        y, z = i.y + row * i.y_stride, i.z + row * i.z_stride
        ahead = 2 * i.out_stride if row + 2 < bottom else 0
        for at in range(4 * left, 4 * right, 4 * LINE):
            will_write(out + at + ahead)
            weight, gradient = load(out + at), scale * load(x + at)
            if adam:
                mean = momentum * load(y + at) + (1 - momentum) * gradient
                square = ADAM_SQUARE_DECAY * load(z + at) + (1 - ADAM_SQUARE_DECAY) * gradient * gradient
                store(y + at, mean)
                store(z + at, square)
                weight = weight - rate * (mean / (sqrt(square) + 1e-8) + decay * weight)
            else:
                velocity = momentum * load(y + at) - rate * (gradient + decay * weight)
                store(y + at, velocity)
                weight = weight + velocity
            store(out + at, where_less(weight, floor, floor, weight))


@kernel
def copy(i: Any, top: int, bottom: int, left: int, right: int, step: int) -> None:
    """Unlike the other kernels, stay within the columns: neither side need be padded."""
    last = 4 * (right - LINE)  # The last vector may overlap the one before.
    for row in range(top, bottom):
        picked = load_index(i.y + step * i.y_stride + 8 * row) if i.y else row
        out, x = i.out + step * i.out_step + row * i.out_stride, i.x + picked * i.x_stride
        if right - left >= LINE:
            for at in range(4 * left, last, 4 * LINE):
                store(out + at, load(x + at))
            store(out + last, load(x + last))
        else:
            for at in range(4 * left, 4 * right, 4):
                store_number(out + at, load_number(x + at))


@kernel
def transpose(i: Any, top: int, bottom: int, left: int, right: int) -> None:
    out, out_stride, x, x_stride = i.out, i.out_stride, i.x, i.x_stride
    for first in range(left, right, LINE):
        stop = first + LINE if first + LINE < right else right
        squared = bottom - (bottom - top) % SQUARE if stop - first == LINE else top
        for row in range(top, squared, SQUARE):
            for column in range(first, first + LINE, SQUARE):
                transpose_square(
                    x + column * x_stride + 4 * row, x_stride, out + row * out_stride + 4 * column, out_stride
                )
        for row in range(squared, bottom):
            for column in range(first, stop):
                store_number(out + row * out_stride + 4 * column, load_number(x + column * x_stride + 4 * row))
