"""A cache line of floats as a Numba type, so that kernels are written as arithmetic on whole vectors.

Where registers are narrower, LLVM works on several at once, which hides their latency.
Memory is reached by byte address and is never bounds-checked: see `instructions` for the layout.
"""

import operator
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from tsbm.kernels.instructions import LINE

Vector: TypeAlias = Any

FLOAT, WORD, ADDRESS = ir.FloatType(), ir.IntType(32), ir.IntType(64)
FLOATS, WORDS = ir.VectorType(FLOAT, LINE), ir.VectorType(WORD, LINE)
SQUARE = 4  # rows and columns that are transposed at once
FUSE = ("contract",)  # Allows fused multiply-adds; unlike full fast-math, it keeps NaN.


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, scalar: Any, llvm: Any) -> None:
        super().__init__(f"{scalar}x{LINE}")
        self.scalar, self.llvm = scalar, llvm


register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))
floats, words = VectorType(types.float32, FLOATS), VectorType(types.uint32, WORDS)
address, number = types.int64, types.float32


def pointer(builder: Any, at: Any, kind: Any) -> Any:
    return builder.inttoptr(at, kind.as_pointer())


def read(builder: Any, at: Any, kind: Any) -> Any:
    return builder.load(pointer(builder, at, kind), align=4)


def spread(builder: Any, scalar: Any, lanes: int = LINE) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(WORD, lanes)(None))


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
    return builder.call(function, arguments)


def _lowering(emit: Callable[..., Any], kinds: tuple[Any, ...]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def convert(value: Any, given: Any, wanted: Any) -> Any:
            if isinstance(wanted, VectorType) and given != wanted:
                return spread(builder, context.cast(builder, value, given, wanted.scalar))
            return context.cast(builder, value, given, wanted)

        result = emit(builder, *map(convert, values, signature.args, kinds))
        return context.get_dummy_value() if signature.return_type == types.void else result

    return lower


def primitive(result: Any, *kinds: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make `emit(builder, *values)` callable from Numba. A scalar stands for a vector of itself."""

    def decorate(emit: Callable[..., Any]) -> Callable[..., Any]:
        def name() -> None: ...

        def typer(*_: Any) -> Any:
            return result

        # Numba reads the number of arguments from the typer's signature.
        parameters = [Parameter(f"x{n}", Parameter.POSITIONAL_OR_KEYWORD) for n in range(len(kinds))]
        typer.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        type_callable(name)(lambda _: typer)
        lower_builtin(name, *[types.Any] * len(kinds))(_lowering(emit, kinds))
        return name

    return decorate


def _define_operator(symbol: Any, **emitters: Callable[..., Any]) -> None:
    def kind_of(x: Any, y: Any) -> Any:
        return next((kind for kind in (x, y) if isinstance(kind, VectorType)), None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = signature.return_type
        emit = emitters["on_floats" if kind == floats else "on_words"]
        return _lowering(emit, (kind, kind))(context, builder, signature, values)

    type_callable(symbol)(lambda _: kind_of)
    for pair in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(symbol, *pair)(lower)


_Builder = ir.IRBuilder
_define_operator(operator.add, on_floats=lambda b, x, y: b.fadd(x, y, flags=FUSE), on_words=_Builder.add)
_define_operator(operator.sub, on_floats=lambda b, x, y: b.fsub(x, y, flags=FUSE), on_words=_Builder.sub)
_define_operator(operator.mul, on_floats=lambda b, x, y: b.fmul(x, y, flags=FUSE), on_words=_Builder.mul)
_define_operator(operator.truediv, on_floats=_Builder.fdiv)
_define_operator(operator.xor, on_words=_Builder.xor)
_define_operator(operator.and_, on_words=_Builder.and_)
_define_operator(operator.lshift, on_words=_Builder.shl)
_define_operator(operator.rshift, on_words=_Builder.lshr)

load = primitive(floats, address)(lambda b, at: read(b, at, FLOATS))
load_number = primitive(number, address)(lambda b, at: read(b, at, FLOAT))
load_index = primitive(address, address)(lambda b, at: read(b, at, ADDRESS))
store = primitive(types.void, address, floats)(lambda b, at, x: b.store(x, pointer(b, at, FLOATS), align=4))
store_number = primitive(types.void, address, number)(lambda b, at, x: b.store(x, pointer(b, at, FLOAT)))


def prefetch(builder: Any, at: Any, to_write: bool) -> None:
    line = pointer(builder, at, ir.IntType(8))
    call(builder, "llvm.prefetch.p0", ir.VoidType(), line, WORD(int(to_write)), WORD(2), WORD(1))


# A line that another core has read must be won back before it is written, which takes a while.
will_write = primitive(types.void, address)(lambda b, at: prefetch(b, at, to_write=True))

lane_numbers = primitive(words)(lambda _: WORDS(list(range(LINE))))
bits_of = primitive(words, floats)(lambda b, x: b.bitcast(x, WORDS))
from_bits = primitive(floats, words)(lambda b, x: b.bitcast(x, FLOATS))
from_signed = primitive(floats, words)(lambda b, x: b.sitofp(x, FLOATS))
sqrt = primitive(floats, floats)(lambda b, x: call(b, f"llvm.sqrt.v{LINE}f32", FLOATS, x))
absolute = primitive(floats, floats)(lambda b, x: call(b, f"llvm.fabs.v{LINE}f32", FLOATS, x))


@primitive(types.void, address, address, address, address)
def transpose_square(builder: Any, x: Any, x_stride: Any, out: Any, out_stride: Any) -> None:
    kind, half = ir.VectorType(FLOAT, SQUARE), SQUARE // 2

    def at(base: Any, stride: Any, row: int) -> Any:
        return builder.add(base, builder.mul(stride, ADDRESS(row)))

    def interleaved(a: Any, b: Any, first: int) -> Any:
        lanes = [first + lane // 2 + SQUARE * (lane % 2) for lane in range(SQUARE)]
        return builder.shuffle_vector(a, b, ir.VectorType(WORD, SQUARE)(lanes))

    rows = [read(builder, at(x, x_stride, row), kind) for row in range(SQUARE)]
    for _ in range(SQUARE.bit_length() - 1):
        rows = [interleaved(rows[k], rows[k + half], first) for k in range(half) for first in (0, half)]
    for row, values in enumerate(rows):
        builder.store(values, pointer(builder, at(out, out_stride, row), kind), align=4)


@primitive(floats, floats, floats, floats, floats)
def where_less(builder: Any, x: Any, y: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", x, y), then, otherwise)
