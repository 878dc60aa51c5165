"""Finds the work that a matrix product can skip: the empty blocks of a `Mask`, or a sparse factor's zeros."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tsbm.engine.tensors import Form, Indices, Mask, Tensor
from tsbm.kernels.instructions import LINE, Op

SHORTEST_GAP = 4  # Fewer zero rows than this are quicker to multiply than to skip.
SPARSE, VERY_SPARSE = 0.45, 0.08  # densities
SKIPPING_DEPTH = 64  # This many rows of a strip of weights stay in the first cache.


class Sparsity:
    def __init__(self, formulas: Sequence[Tensor], uses: Mapping[Tensor, int]) -> None:
        self._known: dict[tuple[Mask, bool, int], Indices] = {}
        # Where a sum of products goes nowhere but into a mask, only the mask's blocks of each are wanted.
        self._wanted: dict[Tensor, Mask] = {}
        for tensor in reversed(formulas):
            mask = self._wanted.get(tensor) if tensor.op in (Op.ADD, Op.AFFINE) else _mask_of(tensor)
            for x in tensor.inputs if mask else ():
                if mask and uses[x] == 1 and x.shape == mask.shape:
                    self._wanted[x] = mask

    def blocks(self, product: Tensor) -> Indices | None:
        """Return rows of `BLOCK_FIELDS`, or None for a dense product."""
        x, y = product.inputs
        transposed = y.op is Form.TRANSPOSED
        if mask := self._wanted.get(product):
            return np.array(list(_wanted_blocks(mask.value != 0, x.cols)), np.int64)
        if mask := _mask_of(y.T if transposed else y):
            key = (mask, transposed, x.rows)
            if key not in self._known:
                pattern = (mask.value.T if transposed else mask.value) != 0
                self._known[key] = np.array(list(_factor_blocks(pattern, x.rows)), np.int64)
            return self._known[key]
        return None


def skipping_depth(x: Tensor, y: Tensor) -> int:
    """Return how many of `x`'s columns to take at a time when skipping its zeros, or 0 not to skip them."""
    if x.rows == 1 or (x.density <= VERY_SPARSE and x.cols >= SKIPPING_DEPTH):
        return x.cols
    return SKIPPING_DEPTH if x.density <= SPARSE and min(y.shape) >= SKIPPING_DEPTH else 0


def _mask_of(tensor: Tensor) -> Mask | None:
    inputs = tensor.inputs if tensor.op is Op.MULTIPLY else ()
    return next((x for x in inputs if isinstance(x, Mask) and x.shape == tensor.shape), None)


def _strips(pattern: NDArray[np.bool_]) -> Iterator[tuple[int, int, list[int]]]:
    """Yield strips of whole cache lines: left, right, and the rows at which runs start and stop in turn."""
    lines = np.logical_or.reduceat(pattern, np.arange(0, pattern.shape[1], LINE), axis=1)
    changes = np.flatnonzero((lines[:, 1:] != lines[:, :-1]).any(axis=0)) + 1
    for first, stop in pairwise([0, *changes, lines.shape[1]]):
        edges = np.flatnonzero(np.diff(lines[:, first], prepend=False, append=False))
        short_gaps = 1 + 2 * np.flatnonzero(edges[2::2] - edges[1:-1:2] < SHORTEST_GAP)
        edges = np.delete(edges, [*short_gaps, *(short_gaps + 1)])
        yield LINE * first, min(LINE * stop, pattern.shape[1]), edges.tolist()


def _factor_blocks(pattern: NDArray[np.bool_], rows: int) -> Iterator[tuple[int, ...]]:
    for left, right, edges in _strips(pattern):
        for index, run in enumerate(np.reshape(edges or [0, 0], (-1, 2))):
            yield 0, rows, left, right, *run, index > 0


def _wanted_blocks(pattern: NDArray[np.bool_], inner: int) -> Iterator[tuple[int, ...]]:
    # The gaps are written too, as empty sums, lest old contents of the buffer hold a NaN.
    for left, right, edges in _strips(pattern):
        for index, (top, bottom) in enumerate(pairwise([0, *edges, len(pattern)])):
            yield top, bottom, left, right, 0, inner * (index % 2), 0
