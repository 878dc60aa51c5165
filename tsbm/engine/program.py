"""A step of training or generation, recorded once and then repeated inside compiled code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsbm.engine import schedule
from tsbm.engine.assembler import Assembler, Instruction, Place
from tsbm.engine.tensors import Feed, Floats, Form, Tensor, Variable, formula, repeat_rows
from tsbm.kernels import interpreter
from tsbm.kernels.instructions import INSTRUCTION, RANDOM_OPS, Op

CHUNK_SECONDS = 0.2  # Python gets control back this often, for Ctrl-C and progress.
THREAD_START_SECONDS = 5e-4
_BLANK: dict[str, float] = dict.fromkeys(INSTRUCTION.names or (), 0)
_in_field_order = itemgetter(*_BLANK)


@dataclass(frozen=True)
class Update:
    """An optimiser's change to one variable, in place, at the end of a step."""

    rule: Op
    variable: Variable
    gradient: Tensor
    moments: tuple[Variable, ...]
    schedule: Tensor  # 1 x 1, multiplies the rate
    rate: float
    momentum: float
    decay: float
    floor: float


class Program:
    """Computes `outputs` at every step, then applies the `updates`, then `assign`s each variable its formula.

    After `run(n)`, `results[k][:n]` holds the values that `outputs[k]` took, as (n, rows, cols).

    >>> count = Variable([[0.0]])
    >>> Program([count], assign=[(count, count + 1)], max_steps=3).run(3)[0].ravel()
    array([0., 1., 2.], dtype=float32)
    """

    def __init__(
        self,
        outputs: Sequence[Tensor],
        assign: Sequence[tuple[Variable, Tensor]] = (),
        updates: Sequence[Update] = (),
        max_steps: int = 1,
    ) -> None:
        values = [_own_copy(repeat_rows(value, variable.rows), variable) for variable, value in assign]
        updated = [x for u in updates for x in (u.variable, u.gradient.unscaled()[1], u.schedule, *u.moments)]
        targets = [*outputs, *values, *(variable for variable, _ in assign), *updated]
        assembler = Assembler(targets)
        self._feeds = [x for x in assembler.formulas if isinstance(x, Feed)]  # Their arrays must outlive us.
        if any(len(feed.picks) < max_steps for feed in self._feeds):
            raise ValueError(f"a feed has picks for fewer than {max_steps} steps")
        self.max_steps = max_steps
        self.results = [np.empty((max_steps, *x.shape), np.float32) for x in outputs]

        place = assembler.rows_of
        ending = []  # Built apart, because `place` may still add to the step.
        for x, result in zip(outputs, self.results, strict=True):
            out, stepping = Place(result, result.ctypes.data, 4 * x.cols), {"out_step": 4.0 * x.rows * x.cols}
            ending.append(Instruction(Op.COPY, *x.shape, {"out": out, "x": place(x)}, stepping))
        ending += [_update_instruction(update, place) for update in updates]
        for (variable, _), value in zip(assign, values, strict=True):
            ending.append(Instruction(Op.COPY, *variable.shape, {"out": place(variable), "x": place(value)}))

        self._step = _Code(assembler.step + ending)
        self._clock = 0
        if assembler.setup:
            _Code(assembler.setup).run(range(1), key=0, clock=0)

    def run(self, n_steps: int = 1, key: int = 0, progress: Callable[[int], object] | None = None) -> list[Floats]:
        """Take `n_steps` steps. Feeds and results start over at every run; random numbers go on."""
        if n_steps > self.max_steps:
            raise ValueError(f"the program has room for {self.max_steps} steps, not {n_steps}")
        chunk = max(1, int(CHUNK_SECONDS / self._step.seconds))
        for first in range(0, n_steps, chunk):
            steps = range(first, min(first + chunk, n_steps))
            self._step.run(steps, key, self._clock)
            if progress:
                progress(len(steps))
        self._clock += n_steps
        return [result[:n_steps] for result in self.results]


def evaluate(*outputs: Tensor, key: int = 0) -> list[Floats]:
    """Work out formulas once, and return their values."""
    return [result[0] for result in Program(outputs).run(1, key)] if outputs else []


def _own_copy(value: Tensor, variable: Variable) -> Tensor:
    """Keep a new value apart from variables, which earlier assignments may already have changed."""
    if value.shape != variable.shape:
        raise ValueError(f"cannot assign shape {value.shape} to a variable of shape {variable.shape}")
    computed = isinstance(value.op, Op) or value.op is Form.SIDE_BY_SIDE
    return value if computed else formula(Form.STACKED, *value.shape, value)


def _update_instruction(update: Update, place: Callable[[Tensor], Place]) -> Instruction:
    factor, gradient = update.gradient.unscaled()
    tensors = {"out": update.variable, "x": gradient, "y": update.moments[0], "z": update.moments[-1]}
    operands = {name: place(x) for name, x in (tensors | {"schedule": update.schedule}).items()}
    numbers = {"alpha": factor, "beta": update.decay, "rate": update.rate, "momentum": update.momentum}
    return Instruction(update.rule, *update.variable.shape, operands, numbers | {"floor": update.floor})


class _Code:
    """Instructions in the kernels' format, with their plan for threads."""

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self._instructions = instructions  # They own the memory that the table points to.
        self.seconds = sum(map(schedule.seconds, instructions))
        self._n_threads = schedule.useful_threads(instructions)
        self._phases = schedule.phases(instructions, self._n_threads)
        self._team = interpreter.Team(self._n_threads)
        rows, salt = [], 0
        for i in instructions:
            salt += i.op in RANDOM_OPS
            columnwise = self._n_threads > 1 and schedule.by_columns(i, self._n_threads)
            fields = {"op": i.op, "rows": i.rows, "cols": i.cols, "salt": salt, "by_columns": columnwise}
            for name, place in i.operands.items():
                fields[name], fields[name + "_stride"] = place.address, place.stride
            if i.blocks is not None:
                fields |= {"blocks": i.blocks.ctypes.data, "n_blocks": len(i.blocks)}
            rows.append(_in_field_order(_BLANK | fields | i.numbers))
        self._table: NDArray[Any] = np.array(rows, INSTRUCTION)

    def run(self, steps: range, key: int, clock: int) -> None:
        run = self._team.run if len(steps) * self.seconds > THREAD_START_SECONDS else interpreter.run
        run(self._table, self._phases, steps, key, clock)
