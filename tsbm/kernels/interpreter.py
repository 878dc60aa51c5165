"""The one compiled function: it runs a list of instructions many times over, on a team of threads."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numba import config, typeof, types
from numpy.typing import NDArray

from tsbm.jit import compiled
from tsbm.kernels.elementwise import copy, elementwise, transpose, update
from tsbm.kernels.functions import kernel, mix
from tsbm.kernels.instructions import INSTRUCTION, LINE, Op
from tsbm.kernels.product import product
from tsbm.kernels.rows import multinomial, row_max
from tsbm.kernels.threads import COUNTER_BYTES, FLUSH_DENORMALS, finish_share, next_share, swap_denormal_mode

WATCH_SECONDS, REST_SECONDS = 0.1, 0.6


@kernel
def _execute(i: Any, step: int, key: np.uint64, share: int, n_threads: int) -> None:
    top, bottom, left, right = types.int64(0), i.rows, types.int64(0), i.cols
    if n_threads > 1 and i.by_columns:
        lines = (i.cols + LINE - 1) // LINE
        left = LINE * ((lines * share + n_threads - 1) // n_threads)
        right = LINE * ((lines * (share + 1) + n_threads - 1) // n_threads)
        right = right if right < i.cols else i.cols
        if left >= right:
            return
    elif n_threads > 1:
        top, bottom = i.rows * share // n_threads, i.rows * (share + 1) // n_threads

    if i.op == Op.PRODUCT:
        product(i, top, bottom, left, right)
    elif i.op == Op.COPY:
        copy(i, top, bottom, left, right, step)
    elif i.op == Op.TRANSPOSE:
        transpose(i, top, bottom, left, right)
    elif i.op == Op.ROW_MAX:
        row_max(i, top, bottom)
    elif i.op == Op.MULTINOMIAL:
        multinomial(i, top, bottom, key)
    elif i.op == Op.MOMENTUM or i.op == Op.ADAM:
        update(i, top, bottom, left, right)
    else:
        elementwise(i, top, bottom, left, right, key)


@compiled
def _work(
    code: NDArray[Any], phases: NDArray[np.int64], first: int, n_steps: int, key: int, clock: int,
    team: int, n_threads: int, thread: int,
) -> None:  # fmt: skip
    mode, per_step = swap_denormal_mode(FLUSH_DENORMALS), len(phases) - 1
    phase, share = -1, 0
    while True:
        if n_threads > 1:
            phase, share = next_share(team, thread, n_threads, n_steps * per_step)
        else:
            phase += 1
        if phase == n_steps * per_step:
            swap_denormal_mode(mode)
            return
        step, part = first + phase // per_step, phase % per_step
        for index in range(phases[part], phases[part + 1]):
            _execute(code[index], step, mix(np.uint64(key), clock + step), share, n_threads)
        if n_threads > 1:
            finish_share(team)


def available_threads() -> int:
    """Return the cores this process may use, or NUMBA_NUM_THREADS where that is set."""
    return int(config.NUMBA_NUM_THREADS)


def run(
    code: NDArray[Any], phases: NDArray[np.int64], steps: range, key: int, clock: int = 0, n_threads: int = 1
) -> None:
    """Run all of `code` once for each step. Random numbers depend on `key` and `clock + step` alone.

    `phases` holds 0, each index before which all threads must catch up, and `len(code)`.
    """
    job = (code, phases, steps.start, len(steps), key, clock)
    if n_threads == 1:
        _work(*job, 0, 1, 0)
        return
    team = np.zeros(COUNTER_BYTES * (n_threads + 1), np.uint8)
    work = partial(_work, *job, team.ctypes.data, n_threads)
    with ThreadPoolExecutor(n_threads - 1) as pool:
        for thread in range(1, n_threads):
            pool.submit(work, thread)
        work(0)


class Team:
    """Runs code on up to `n_threads`, but for a while on fewer when other programs are seen to hold the cores."""

    def __init__(self, n_threads: int) -> None:
        self._most = self._n_threads = n_threads
        self._wall = self._busy = 0.0

    def run(self, code: NDArray[Any], phases: NDArray[np.int64], steps: range, key: int, clock: int) -> None:
        run(code, phases, range(0), key, clock)  # Compiling takes one core, and must not be watched.
        wall, busy = time.perf_counter(), time.process_time()
        run(code, phases, steps, key, clock, self._n_threads)
        self._wall += time.perf_counter() - wall
        self._busy += time.process_time() - busy
        if self._n_threads == self._most and self._wall > WATCH_SECONDS:
            self._n_threads = min(self._most, max(1, int(self._busy / self._wall + 0.4)))
            self._wall = self._busy = 0.0
        elif self._wall > REST_SECONDS:
            self._n_threads, self._wall, self._busy = self._most, 0.0, 0.0


def needs_compiling() -> bool:
    """Tell whether the first run will compile the kernels, rather than load them from the disk."""
    signature = (typeof(np.zeros(0, INSTRUCTION)), types.int64[::1], *[types.int64] * 7)
    work: Any = _work
    return not work.signatures and work._cache.load_overload(signature, work.targetctx) is None
