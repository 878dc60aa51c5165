"""Kernels that need a whole row at once. Each does rows `top` to `bottom` of one instruction."""

from typing import Any

import numpy as np

from tsbm.kernels.functions import kernel, mix
from tsbm.kernels.instructions import LINE
from tsbm.kernels.simd import from_signed, lane_numbers, load, load_number, store, store_number, where_less

LINE_BYTES = 4 * LINE


@kernel
def row_max(i: Any, top: int, bottom: int) -> None:
    for row in range(top, bottom):
        x, out = i.x + row * i.x_stride, i.out + row * i.out_stride
        lanes = load(x)
        for column in range(LINE, i.inner, LINE):
            values = load(x + 4 * (column if column + LINE < i.inner else i.inner - LINE))
            lanes = where_less(lanes, values, values, lanes)
        store(out, lanes)  # The row's padding has room for them.
        largest = load_number(out)
        for lane in range(1, LINE if i.inner > LINE else i.inner):
            value = load_number(out + 4 * lane)
            largest = value if value > largest else largest
        store_number(out, largest)


@kernel
def _first_above(sums: int, stride: int, n: int, value: float) -> int:
    """Bisect `n` running sums for the first that exceeds `value`, or else the last."""
    low = 0 * n
    while n > 1:
        half = n // 2
        low += half * (load_number(sums + (low + half - 1) * stride) <= value)
        n -= half
    return low


@kernel
def multinomial(i: Any, top: int, bottom: int, key: np.uint64) -> None:
    """Running sums are taken down each lane, as that needs only vector sums. A draw picks a lane, then a line."""
    n_lanes = LINE if i.cols > LINE else i.cols
    for row in range(top, bottom):
        x, out, sums = i.x + row * i.x_stride, i.out + row * i.out_stride, i.z + row * i.z_stride
        lanes = from_signed(lane_numbers())
        running = zeros = 0 * lanes
        for column in range(0, i.cols, LINE):
            running = running + where_less(lanes + column, i.cols, load(x + 4 * column), 0.0)
            store(sums + LINE_BYTES + 4 * column, running)
            store(out + 4 * column, zeros)
        store(sums, running)
        for lane in range(1, n_lanes):
            store_number(sums + 4 * lane, load_number(sums + 4 * lane - 4) + load_number(sums + 4 * lane))
        row_key, total = mix(key, (i.salt << 32) + row), load_number(sums + 4 * n_lanes - 4)
        for draw in range(int(load_number(i.y + row * i.y_stride) + 0.5)):
            bits = mix(row_key, draw)
            lane = _first_above(sums, 4, n_lanes, _fraction(bits) * total)
            first, n_lines = sums + LINE_BYTES + 4 * lane, (i.cols - lane + LINE - 1) // LINE
            within = _fraction(bits >> np.uint64(32)) * load_number(first + (n_lines - 1) * LINE_BYTES)
            at = out + 4 * lane + LINE_BYTES * _first_above(first, LINE_BYTES, n_lines, within)
            store_number(at, load_number(at) + 1)


@kernel
def _fraction(bits: np.uint64) -> float:
    return np.float32(np.int64(bits & np.uint64(2**23 - 1))) * np.float32(2.0**-23)  # type: ignore[return-value]
