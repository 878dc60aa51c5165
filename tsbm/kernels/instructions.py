"""The instructions that the kernels run: the whole seam between the engine and the hardware.

An instruction writes a float32 matrix `out` of `rows` x `cols` from up to three others, `x`, `y` and `z`.
Each is a byte address and a byte stride between rows; stride 0 repeats one row. Rows are padded to whole
cache lines, so kernels work on whole vectors. What lands in the padding is never read as a value.
"""

from enum import IntEnum, auto

import numpy as np

LINE = 16  # floats in a cache line, and in the widest vector


class Op(IntEnum):
    PRODUCT = auto()  # alpha x y + beta z; x is rows x inner, its columns x_step apart; z may be 0
    COPY = auto()  # rows of x, picked by row `step` of the int64 table y if given, to out + step * out_step
    TRANSPOSE = auto()
    ROW_MAX = auto()  # of the `inner` columns of x
    MULTINOMIAL = auto()  # counts of y draws from the columns, in proportion to x; z is scratch
    MOMENTUM = auto()  # out: weights; alpha x: gradient; y: velocity; beta: decay; rate * *schedule: step
    ADAM = auto()  # the same, with y and z the two moments
    # The rest go element by element.
    AFFINE = auto()  # alpha x + beta
    ADD = auto()  # alpha x + beta y
    MULTIPLY = auto()
    DIVIDE = auto()
    LESS = auto()  # 1 where x < y, else 0
    SIGMOID = auto()
    SIGMOID_SLOPE = auto()  # x y (1 - y)
    SOFTPLUS = auto()
    EXP = auto()
    LOG = auto()
    BERNOULLI = auto()  # 1 with probability sigmoid(x), else 0
    NORMAL = auto()  # x + alpha y n, with n standard normal
    UNIFORM = auto()  # in (0, 1); x gives only the shape


RANDOM_OPS = (Op.BERNOULLI, Op.NORMAL, Op.UNIFORM, Op.MULTINOMIAL)
WHOLE_ROW_OPS = (Op.ROW_MAX, Op.MULTINOMIAL)
# A block covers whole cache lines of `out`. It adds to `out` unless it is the first to write there.
BLOCK_FIELDS = ("top", "bottom", "left", "right", "first_k", "stop_k", "adds")
ADAM_SQUARE_DECAY = 0.999

_INTEGERS = (
    *("op", "rows", "cols", "inner"),
    *("out", "out_stride", "x", "x_stride", "y", "y_stride", "z", "z_stride"),
    *("out_step", "x_step", "schedule"),
    *("blocks", "n_blocks"),  # if any, a product does only these: int64 rows of BLOCK_FIELDS
    "skipping_depth",  # if not 0, a product skips the zeros of x, this many of its columns at a time
    "salt",  # tells this instruction's random numbers from the others'
    "by_columns",  # threads share out the columns, not the rows
)
_NUMBERS = ("alpha", "beta", "rate", "momentum", "floor")
INSTRUCTION = np.dtype([(name, np.int64) for name in _INTEGERS] + [(name, np.float32) for name in _NUMBERS], align=True)
