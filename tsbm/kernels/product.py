"""Matrix products, from tiles whose sums stay in vector registers.

At a Boltzmann machine's sizes this beats BLAS: padded rows need no packing, biases are added on the way
out, and zeros can be skipped, which are half of a binary layer or more.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

from tsbm.kernels.functions import kernel
from tsbm.kernels.instructions import BLOCK_FIELDS
from tsbm.kernels.simd import (
    ADDRESS,
    FLOAT,
    FUSE,
    address,
    call,
    load_index,
    number,
    pointer,
    prefetch,
    primitive,
    read,
    spread,
)

_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
REGISTERS = 32 if "+avx512f" in _FEATURES or "+neon" in _FEATURES else 16
FLOATS, VECTOR_BYTES = ir.VectorType(FLOAT, LANES), 4 * LANES

TILE_ROWS, TILE_VECTORS = 6, 4 if REGISTERS == 32 else 2
ROW_VECTORS = 12  # sums held while a single row is multiplied
DEPTH = 192  # rows of y in a block, so that a tile's strip of them stays in the first cache
HEIGHT = 40 * TILE_ROWS  # rows of x in a block, which stays in the second
BLOCK_BYTES = 8 * len(BLOCK_FIELDS)
SCANNED = 64  # entries of a row that are tested for zero at once


class _Tile:
    """Writes the LLVM code for `out = alpha x y + beta z` on a few rows and vectors."""

    def __init__(self, builder: Any, n_rows: int, n_vectors: int) -> None:
        self.builder, self.n_vectors = builder, n_vectors
        self.sums = [
            [cgutils.alloca_once_value(builder, FLOATS(None)) for _ in range(n_vectors)] for _ in range(n_rows)
        ]

    def at(self, base: Any, index: Any, stride: Any, vector: int = 0) -> Any:
        b = self.builder
        index = ADDRESS(index) if isinstance(index, int) else index
        return b.add(b.add(base, b.mul(index, stride)), ADDRESS(vector * VECTOR_BYTES))

    def prefetch(self, base: Any, index: Any, stride: Any, to_write: bool) -> None:
        for vector in range(0, self.n_vectors, 64 // VECTOR_BYTES):
            prefetch(self.builder, self.at(base, index, stride, vector), to_write)

    def add_term(self, k: Any, x: Any, x_stride: Any, x_step: Any, y: Any, y_stride: Any) -> None:
        b = self.builder
        ys = [read(b, self.at(y, k, y_stride, vector), FLOATS) for vector in range(self.n_vectors)]
        for row, sums in enumerate(self.sums):
            factor = spread(b, read(b, self.at(self.at(x, k, x_step), row, x_stride), FLOAT), LANES)
            for total, term in zip(sums, ys, strict=True):
                b.store(b.fadd(b.load(total), b.fmul(factor, term, flags=FUSE), flags=FUSE), total)

    def write(self, alpha: Any, beta: Any, z: Any, z_stride: Any, out: Any, out_stride: Any) -> None:
        b = self.builder
        alpha, beta = spread(b, alpha, LANES), spread(b, beta, LANES)
        with b.if_else(b.icmp_signed("!=", z, ADDRESS(0))) as branches:
            for branch, adds in zip(branches, (True, False), strict=True):
                with branch:
                    for row, sums in enumerate(self.sums):
                        for vector, total in enumerate(sums):
                            value = b.fmul(alpha, b.load(total))
                            if adds:
                                addend = read(b, self.at(z, row, z_stride, vector), FLOATS)
                                value = b.fadd(value, b.fmul(beta, addend))
                            b.store(value, pointer(b, self.at(out, row, out_stride, vector), FLOATS), align=4)


def _for_each_size(builder: Any, size: Any, largest: int, emit: Callable[[int], None]) -> None:
    """Emit code for every size from 1, and a jump to the one that `size` names."""
    done = builder.append_basic_block()
    switch = builder.switch(size, done)
    for n in range(1, largest + 1):
        case = builder.append_basic_block()
        switch.add_case(ADDRESS(n), case)
        builder.position_at_end(case)
        emit(n)
        builder.branch(done)
    builder.position_at_end(done)


@contextmanager
def _set_bits(builder: Any, bits: Any) -> Iterator[Any]:
    remaining = cgutils.alloca_once_value(builder, bits)
    with cgutils.for_range(builder, builder.ctpop(bits)):
        bits = builder.load(remaining)
        builder.store(builder.and_(bits, builder.sub(bits, ADDRESS(1))), remaining)
        yield builder.cttz(bits, cgutils.true_bit)


_RESULT = (number, number, address, address, address, address)  # the arguments of _Tile.write


@primitive(types.void, *[address] * 8, *_RESULT)
def _tile(builder: Any, n_rows: Any, n_vectors: Any, depth: Any, *arguments: Any) -> None:
    factors, result = arguments[:5], arguments[5:]
    next_strip = builder.add(factors[-2], ADDRESS(TILE_VECTORS * VECTOR_BYTES))

    def emit(rows: int, vectors: int) -> None:
        tile = _Tile(builder, rows, vectors)
        for row in range(rows):
            tile.prefetch(result[-2], row, result[-1], to_write=True)
        with cgutils.for_range(builder, depth) as k:
            tile.add_term(k.index, *factors)
            tile.prefetch(next_strip, k.index, factors[-1], to_write=False)
        tile.write(*result)

    _for_each_size(
        builder,
        n_rows,
        TILE_ROWS,
        lambda rows: _for_each_size(builder, n_vectors, TILE_VECTORS, lambda vectors: emit(rows, vectors)),
    )


@primitive(types.void, *[address] * 5, *_RESULT)
def _sparse_row(builder: Any, n_vectors: Any, depth: Any, x: Any, y: Any, y_stride: Any, *result: Any) -> None:
    scanned = ir.VectorType(FLOAT, SCANNED)

    def emit(vectors: int) -> None:
        tile = _Tile(builder, 1, vectors)
        with cgutils.for_range_slice(builder, ADDRESS(0), depth, ADDRESS(SCANNED)) as (first, _):
            entries = read(builder, tile.at(x, first, ADDRESS(4)), scanned)
            nonzero = builder.bitcast(builder.fcmp_unordered("!=", entries, scanned(None)), ADDRESS)
            beyond = builder.sub(builder.add(first, ADDRESS(SCANNED)), depth)
            beyond = call(builder, "llvm.smax.i64", ADDRESS, beyond, ADDRESS(0))
            with _set_bits(builder, builder.and_(nonzero, builder.lshr(ADDRESS(-1), beyond))) as bit:
                tile.add_term(builder.add(first, bit), x, ADDRESS(0), ADDRESS(4), y, y_stride)
        tile.write(*result)

    _for_each_size(builder, n_vectors, ROW_VECTORS, emit)


@kernel
def _even_share(total: int, largest: int) -> int:
    """Return the size of the next piece when `total` is cut into the fewest, and nearly equal, pieces."""
    pieces = (total + largest - 1) // largest
    return (total + pieces - 1) // pieces


@kernel
def _skipping_product(i: Any, top: int, bottom: int, left: int, right: int) -> None:
    """Go row by row over a block of y that stays in the cache."""
    while left < right:
        vectors, at = _even_share((right - left + LANES - 1) // LANES, ROW_VECTORS), 4 * left
        z, z_stride, beta = i.z, i.z_stride, i.beta
        for k in range(0, i.inner, i.skipping_depth):
            depth, y = _clip(i.inner - k, 0, i.skipping_depth), i.y + k * i.y_stride + at
            for row in range(top, bottom):
                _sparse_row(
                    vectors, depth, i.x + row * i.x_stride + 4 * k, y, i.y_stride,
                    i.alpha, beta, z + row * z_stride + at if z else 0, 0, i.out + row * i.out_stride + at, 0,
                )  # fmt: skip
            z, z_stride, beta = i.out, i.out_stride, types.float32(1)
        left += vectors * LANES


@kernel
def _block_product(i: Any, top: int, bottom: int, left: int, right: int, k: int, depth: int, adds: bool) -> None:
    z, z_stride, beta = (i.out, i.out_stride, types.float32(1)) if adds else (i.z, i.z_stride, i.beta)
    x, y = i.x + k * i.x_step, i.y + k * i.y_stride
    for column in range(left, right, TILE_VECTORS * LANES):
        vectors, at = (right - column + LANES - 1) // LANES, 4 * column
        row = top
        while row < bottom:
            rows = TILE_ROWS if bottom - row > 4 * TILE_ROWS else _even_share(bottom - row, TILE_ROWS)
            _tile(
                rows, vectors if vectors < TILE_VECTORS else TILE_VECTORS, depth,
                x + row * i.x_stride, i.x_stride, i.x_step, y + at, i.y_stride,
                i.alpha, beta, z + row * z_stride + at if z else 0, z_stride,
                i.out + row * i.out_stride + at, i.out_stride,
            )  # fmt: skip
            row += rows


@kernel
def _part_product(i: Any, top: int, bottom: int, left: int, right: int, first: int, stop: int, adds: bool) -> None:
    while top < bottom:
        height, k = _even_share(bottom - top, HEIGHT), first
        while True:
            depth = _even_share(stop - k, DEPTH) if k < stop else 0
            _block_product(i, top, top + height, left, right, k, depth, adds or k > first)
            k += depth
            if k == stop:
                break
        top += height


@kernel
def _clip(value: int, low: int, high: int) -> int:
    return low if value < low else high if value > high else value


@kernel
def product(i: Any, top: int, bottom: int, left: int, right: int) -> None:
    if i.skipping_depth:
        _skipping_product(i, top, bottom, left, right)
        return
    for index in range(i.n_blocks if i.n_blocks else 1):
        part = (top, bottom, left, right, types.int64(0), i.inner, types.boolean(0))
        if i.n_blocks:
            block = i.blocks + index * BLOCK_BYTES
            part = (
                _clip(load_index(block), top, bottom), _clip(load_index(block + 8), top, bottom),
                _clip(load_index(block + 16), left, right), _clip(load_index(block + 24), left, right),
                load_index(block + 32), load_index(block + 40), load_index(block + 48) != 0,
            )  # fmt: skip
        _part_product(i, *part)
