"""Keeping plain Python threads in step inside compiled code.

Work comes in phases, each cut into one share a thread. Any thread may take a share that nobody has begun,
so one that has lost its core to another program does not hold up the rest.

Numba's own pools are not used: OpenMP does not survive `fork`, and the other aborts on concurrent calls.
"""

import platform
import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from tsbm.kernels.functions import kernel
from tsbm.kernels.simd import ADDRESS, WORD, address, call, pointer, primitive

COUNTER_BYTES = 128  # A team's counters: the shares finished, then each share's next phase; a line apart.
PATIENCE, LONG_WAIT = 300, 20_000  # turns of waiting before taking others' shares, and before yielding
FLUSH_DENORMALS = 0x8040
_X86 = platform.machine().lower() in ("x86_64", "amd64")

_read = primitive(address, address)(lambda b, at: b.load_atomic(pointer(b, at, ADDRESS), "acquire", 8))
_yield_core = primitive(types.void)(
    lambda b: call(b, "SwitchToThread" if sys.platform == "win32" else "sched_yield", WORD)
)
finish_share = primitive(types.void, address)(
    lambda b, team: b.atomic_rmw("add", pointer(b, team, ADDRESS), ADDRESS(1), "acq_rel")
)


@primitive(types.boolean, address, address)
def _claim(builder: Any, at: Any, phase: Any) -> Any:
    following = builder.add(phase, ADDRESS(1))
    return builder.extract_value(builder.cmpxchg(pointer(builder, at, ADDRESS), phase, following, "seq_cst"), 1)


@kernel
def next_share(team: int, thread: int, n_threads: int, n_phases: int) -> tuple[int, int]:
    """Wait for work, and return its phase and share; the phase is `n_phases` when none is left."""
    turns = 0
    while True:
        phase = _read(team) // n_threads
        if phase == n_phases:
            return phase, thread
        # A thread's own share comes first, because its data is in that core's cache.
        share = thread if turns % PATIENCE < PATIENCE - 1 else (thread + 1 + turns // PATIENCE) % n_threads
        counter = team + COUNTER_BYTES * (share + 1)
        if _read(counter) == phase and _claim(counter, phase):
            return phase, share
        turns += 1
        if turns > LONG_WAIT and turns % PATIENCE == 0:
            _yield_core()


@primitive(types.int32, types.int32)
def swap_denormal_mode(builder: Any, mode: Any) -> Any:
    """Set this thread's handling of denormals, which are very slow on x86, and return the old one."""
    if not _X86:
        return mode
    register = cgutils.alloca_once(builder, WORD)
    call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), register)
    old = builder.load(register)
    builder.store(builder.or_(builder.and_(old, WORD(~FLUSH_DENORMALS)), mode), register)
    call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), register)
    return builder.and_(old, WORD(FLUSH_DENORMALS))
