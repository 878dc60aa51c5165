"""Turns recorded formulas into instructions: fuses sums into products, and gives each result its memory."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tsbm.engine.sparsity import Sparsity, skipping_depth
from tsbm.engine.tensors import Feed, Floats, Form, Indices, Tensor, Variable, in_order, padded_matrix
from tsbm.kernels.instructions import LINE, RANDOM_OPS, Op

_VIEWS = (Form.TRANSPOSED, Form.COLUMNS, Form.DETACHED)


@dataclass(eq=False, slots=True)
class Place:
    """Where a matrix lies within the array that owns its memory. Distances are in bytes."""

    owner: Floats
    address: int
    stride: int
    step: int = 4

    @classmethod
    def of(cls, matrix: Floats) -> "Place":
        return cls(matrix, matrix.ctypes.data, matrix.strides[-2] if len(matrix) > 1 else 0)

    def shifted(self, rows: int = 0, cols: int = 0) -> "Place":
        return Place(self.owner, self.address + rows * self.stride + cols * self.step, self.stride, self.step)


@dataclass
class Instruction:
    op: Op
    rows: int
    cols: int
    operands: dict[str, Place]  # out, x, y, z
    numbers: dict[str, float] = field(default_factory=dict)
    blocks: Indices | None = None  # the parts of a sparse product that are worked out


class Assembler:
    """Holds the `setup` instructions, for all that never changes, and those of one `step`."""

    def __init__(self, targets: Sequence[Tensor]) -> None:
        self.setup: list[Instruction] = []
        self.step: list[Instruction] = []
        self._places: dict[Tensor, Place] = {}
        self._transposed_copies: dict[Tensor, Place] = {}
        self._spare: defaultdict[tuple[int, int], list[Floats]] = defaultdict(list)
        self._readers: dict[int, int] = {}  # for each reusable buffer, the reads that are still to come

        self.formulas = formulas = in_order(targets)
        self._uses = Counter([*targets, *(x for tensor in formulas for x in tensor.inputs)])
        self._constant: set[Tensor] = set()
        for tensor in formulas:
            varies = tensor.op in (Form.FEED, *RANDOM_OPS) or not getattr(tensor, "constant", True)
            if not varies and self._constant.issuperset(tensor.inputs):
                self._constant.add(tensor)
        self._sparsity = Sparsity(formulas, self._uses)
        self._fused = {tensor: product for tensor in formulas if (product := self._product_within(tensor))}
        absorbed = set(self._fused.values())
        for tensor in formulas:
            if tensor not in absorbed:
                self._places[tensor] = self._compute(tensor)

    def rows_of(self, tensor: Tensor) -> Place:
        """Return a place that holds the tensor with each row in one piece."""
        place = self._places[tensor]
        if place.step == 4:
            return place
        if tensor not in self._transposed_copies:
            copy = self._transposed_copies[tensor] = Place.of(padded_matrix(*tensor.shape))
            self._emit(tensor, Op.TRANSPOSE, {"out": copy, "x": replace(place, stride=place.step)})
        return self._transposed_copies[tensor]

    def _product_within(self, tensor: Tensor) -> Tensor | None:
        if tensor.op is Op.ADD or tensor.unscaled()[1] is not tensor:
            for x in reversed(tensor.inputs):
                alike = x.shape == tensor.shape and (x in self._constant) == (tensor in self._constant)
                if x.op is Op.PRODUCT and self._uses[x] == 1 and alike:
                    return x
        return None

    def _compute(self, tensor: Tensor) -> Place:
        if isinstance(tensor, Variable):
            return Place.of(tensor.value)
        if tensor.op in _VIEWS:
            return self._view(tensor)
        if tensor.op is Op.PRODUCT or tensor in self._fused:
            return self._product(tensor)
        sources = [self.rows_of(x) for x in tensor.inputs]
        if tensor.op is Op.MULTINOMIAL:
            out, scratch = self._allocate(tensor), Place.of(padded_matrix(tensor.rows, tensor.cols + LINE))
            self._release(tensor.inputs)
            self._emit(tensor, tensor.op, {"out": out, "x": sources[0], "y": sources[1], "z": scratch})
            return out
        if isinstance(tensor.op, Op):
            out = self._allocate(tensor, overwriting=[x for x in tensor.inputs if x.shape == tensor.shape])
            self._release([x for x in tensor.inputs if x.shape != tensor.shape])
            operands = {"out": out, "x": sources[0], "y": sources[-1]}
            inner = tensor.inputs[0].cols
            self._emit(tensor, tensor.op, operands, alpha=tensor.alpha, beta=tensor.beta, inner=inner)
            return out
        out = self._allocate(tensor)
        if tensor.op is Form.ONES:
            out.owner[:] = 1
        elif isinstance(tensor, Feed):
            source = Place(tensor.source, tensor.source.ctypes.data, 4 * tensor.source.shape[1])
            picks = {"y": tensor.picks.ctypes.data, "y_stride": 8 * tensor.rows}
            self._emit(tensor, Op.COPY, {"out": out, "x": source}, **picks)
        else:
            at = out
            for part, source in zip(tensor.inputs, sources, strict=True):
                self._code_for(tensor).append(Instruction(Op.COPY, *part.shape, {"out": at, "x": source}))
                at = at.shifted(rows=part.rows) if tensor.op is Form.STACKED else at.shifted(cols=part.cols)
            self._release(tensor.inputs)
        return out

    def _view(self, tensor: Tensor) -> Place:
        place = self._places[tensor.inputs[0]]
        if id(place.owner) in self._readers:
            self._readers[id(place.owner)] += self._uses[tensor] - 1
        if tensor.op is Form.TRANSPOSED:
            return Place(place.owner, place.address, place.step if tensor.rows > 1 else 0, place.stride or 4)
        return place.shifted(cols=int(tensor.alpha)) if tensor.op is Form.COLUMNS else place

    def _product(self, tensor: Tensor) -> Place:
        product = self._fused.get(tensor, tensor)
        weights = dict(zip(tensor.inputs, (tensor.alpha, tensor.beta), strict=False))
        alpha, addends = (1.0, {}) if product is tensor else (weights.pop(product), weights)
        x, y = product.inputs
        blocks = self._sparsity.blocks(product)
        depth = skipping_depth(x, y) if blocks is None else 0
        operands = {"x": self.rows_of(x) if depth else self._places[x], "y": self.rows_of(y)}
        for z in addends:  # There is one at most.
            operands["z"] = self.rows_of(z)
        operands["out"] = self._allocate(tensor, overwriting=[z for z in addends if z.shape == tensor.shape])
        self._release([x, y, *(z for z in addends if z.shape != tensor.shape)])
        numbers = {"alpha": alpha, "beta": sum(addends.values()), "inner": x.cols, "x_step": operands["x"].step}
        numbers["skipping_depth"] = depth
        self._code_for(tensor).append(Instruction(Op.PRODUCT, *tensor.shape, operands, numbers, blocks))
        return operands["out"]

    def _code_for(self, tensor: Tensor) -> list[Instruction]:
        return self.setup if tensor in self._constant else self.step

    def _emit(self, tensor: Tensor, op: Op, operands: dict[str, Place], **numbers: float) -> None:
        self._code_for(tensor).append(Instruction(op, *tensor.shape, operands, numbers))

    def _allocate(self, tensor: Tensor, overwriting: Sequence[Tensor] = ()) -> Place:
        self._release(overwriting)
        if tensor in self._constant:
            return Place.of(padded_matrix(*tensor.shape))
        # The buffer that was freed last is the likeliest to be in the cache.
        spare = self._spare[tensor.shape]
        buffer = spare.pop() if spare else padded_matrix(*tensor.shape)
        self._readers[id(buffer)] = self._uses[tensor]
        return Place.of(buffer)

    def _release(self, tensors: Sequence[Tensor]) -> None:
        for tensor in tensors:
            buffer = self._places[tensor].owner
            if id(buffer) in self._readers:
                self._readers[id(buffer)] -= 1
                if self._readers[id(buffer)] == 0:
                    self._spare[buffer.shape[0], buffer.shape[1]].append(buffer)
