"""Shares instructions out among threads. The sharing never changes a result, only the time taken."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from tsbm.engine.assembler import Instruction
from tsbm.engine.tensors import Indices
from tsbm.kernels.instructions import RANDOM_OPS, WHOLE_ROW_OPS, Op
from tsbm.kernels.interpreter import available_threads

CACHED_WEIGHTS = 250_000
SHARE_SECONDS = 5e-7  # A thread pays its way when it gets this much of the average instruction.


def seconds(instruction: Instruction) -> float:
    """Estimate roughly how long one core takes."""
    i = instruction
    if i.op is Op.PRODUCT:
        return max(i.rows, 3) * i.cols * i.numbers["inner"] / 4e10
    return i.rows * i.cols * (6e-10 if i.op in RANDOM_OPS else 2e-10)


def useful_threads(code: Sequence[Instruction]) -> int:
    return max(1, min(available_threads(), int(sum(map(seconds, code)) / len(code) / SHARE_SECONDS)))


def by_columns(instruction: Instruction, n_threads: int) -> bool:
    """Share out the columns where rows are too few to fill a tile, or to pay for reading large weights."""
    i = instruction
    large = i.op is Op.PRODUCT and i.blocks is None and i.numbers["inner"] * i.cols > CACHED_WEIGHTS
    return i.op not in WHOLE_ROW_OPS and i.rows < min(n_threads * (24 if large else 4), i.cols / 4)


def phases(code: Sequence[Instruction], n_threads: int) -> Indices:
    """Return the bounds of the longest stretches in which no thread touches what another one changes."""
    bounds = [0]
    written: defaultdict[int, set[Hashable]] = defaultdict(set)
    read: defaultdict[int, set[Hashable]] = defaultdict(set)
    for index, instruction in enumerate(code if n_threads > 1 else ()):
        accesses = list(_accesses(instruction, by_columns(instruction, n_threads)))
        if any((written[buffer] | (read[buffer] if writes else set())) - {cut} for buffer, cut, writes in accesses):
            bounds.append(index)
            written.clear()
            read.clear()
        for buffer, cut, writes in accesses:
            (written if writes else read)[buffer].add(cut)
    return np.array([*bounds, len(code)], np.int64)


def _accesses(i: Instruction, columnwise: bool) -> Iterator[tuple[int, Hashable, bool]]:
    """Yield each buffer, how it is cut among the threads (None: all read all), and if it is written."""
    for name, place in i.operands.items():
        writes = name == "out" or (i.op in (Op.MOMENTUM, Op.ADAM) and name in ("y", "z"))
        whole = (
            name == "schedule"
            or (i.op is Op.TRANSPOSE and name == "x")
            or (i.op is Op.PRODUCT and name == ("x" if columnwise else "y"))
        )
        cut: Hashable = (columnwise, place.address, place.step, i.cols if columnwise else (i.rows, place.stride))
        if i.op is Op.COPY and writes and place.owner.shape != (i.rows, i.cols):
            # The pieces of a joined matrix do not overlap, and pieces side by side are cut like the whole.
            beside = not columnwise and len(place.owner) == i.rows
            cut = (False, place.owner.ctypes.data, 4, (i.rows, place.stride)) if beside else "pieces"
        yield id(place.owner), None if whole else cut, writes
