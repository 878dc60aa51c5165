"""Brings rows to the kernels a block at a time, so that a sparse matrix is never dense as a whole."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tsbm.engine.program import Program
from tsbm.engine.tensors import Feed, Floats, Indices, Tensor, Variable, repeat_rows, sparse
from tsbm.errors import TsbmError
from tsbm.static.coding import Coding
from tsbm.static.columns import Array, Matrix

BLOCK_CELLS = 2**21
LANES = 120  # rows that are worked on at once


@dataclass(frozen=True)
class Batch:
    """Rows as visible units. In a gap `v` is the unit's mean, and `known` is 0; without gaps it is None."""

    v: Tensor
    known: Tensor | None = None
    extra: Tensor | None = None  # what else is given for each row, such as its class, one-hot

    @property
    def labels(self) -> Tensor:
        assert self.extra
        return self.extra


@dataclass(frozen=True)
class Rows:
    matrix: Matrix
    coding: Coding
    extra: Floats | None = None

    def __len__(self) -> int:
        return len(self.matrix)

    @cached_property
    def has_gaps(self) -> bool:
        return self.coding.has_gaps(self.matrix)

    def labelled(self, labels: Floats | None) -> "Rows":
        if labels is not None and len(labels) != len(self):
            raise TsbmError(f"X has {len(self)} rows, but there are {len(labels)} labels; give one for each row.")
        return replace(self, extra=labels)

    def take(self, picks: Indices) -> "Rows":
        extra = None if self.extra is None else self.extra[picks]
        return Rows(replace(self.matrix, data=self.matrix.data[picks]), self.coding, extra)

    def followed_by(self, other: "Rows") -> "Rows":
        extra = None if self.extra is None or other.extra is None else np.vstack([self.extra, other.extra])
        return Rows(self.matrix.followed_by(other.matrix), self.coding, extra)

    def some(self, at_most: int, rng: np.random.Generator) -> "Rows":
        return self if len(self) <= at_most else self.take(rng.choice(len(self), at_most, replace=False))

    def arrays(self, picks: Indices | slice = slice(None)) -> dict[str, Floats]:
        """Return the fields of a `Batch` for some rows."""
        fields: dict[str, Any] = {"v": (v := self.coding.encode(self.matrix.block(picks)))}
        if self.has_gaps:
            fields = {"v": np.where(known := ~np.isnan(v), v, self.coding.means), "known": known}
        if self.extra is not None:
            fields["extra"] = self.extra[picks]
        return {name: np.ascontiguousarray(x, np.float32) for name, x in fields.items()}

    def all_arrays(self) -> dict[str, Floats]:
        """Return what `arrays()` does, with little memory besides; none where the data can serve as it is."""
        if np.shares_memory(self.arrays(slice(1))["v"], self.matrix.data[:1]):
            return self.arrays()
        whole = {name: np.empty((len(self), x.shape[1]), np.float32) for name, x in self.arrays(slice(1)).items()}
        for rows in self.matrix.slices():
            for name, x in self.arrays(rows).items():
                whole[name][rows] = x
        return whole

    def as_batch(self) -> Batch:
        fields = {name: Variable(x, constant=True) for name, x in self.arrays().items()}
        sparse(fields["v"], self.coding.density)
        return Batch(**fields)

    def steps_in_a_block(self, lanes: int) -> int:
        return max(1, BLOCK_CELLS // (lanes * len(self.coding.means)))


class Hopper:
    """Feeds `batch` with `lanes` rows a step. Dense rows that are used again and `stay` are coded only once."""

    def __init__(self, rows: Rows, n_steps: int, lanes: int, stay: bool = False) -> None:
        self._rows, self._stay = rows, stay and not rows.matrix.is_sparse
        self._picks = np.zeros((n_steps, lanes), np.int64)
        if self._stay:
            self._sources = rows.all_arrays()
        else:
            self._picks.flat[:] = np.arange(self.size)
            first = rows.arrays(slice(1))
            self._sources = {name: np.zeros((self.size, x.shape[1]), np.float32) for name, x in first.items()}
        feeds = {name: Feed(source, self._picks) for name, source in self._sources.items()}
        sparse(feeds["v"], rows.coding.density)
        self.batch = Batch(**feeds)

    @property
    def size(self) -> int:
        return self._picks.size

    def load(self, picks: Indices) -> None:
        if self._stay:
            self._picks.flat[: len(picks)] = picks
        else:
            for name, x in self._rows.arrays(picks).items():
                self._sources[name][: len(picks)] = x


class Sweep:
    """Works out formulas for every row. A row's values do not depend on the rows beside it."""

    def __init__(self, rows: Rows, compute: Callable[[Batch], Sequence[Tensor]], stay: bool = False) -> None:
        # A lone row would be summed in another order.
        self._n_rows, self._lanes = len(rows), min(max(len(rows), 2), LANES)
        n_steps = min(-(-len(rows) // self._lanes), rows.steps_in_a_block(self._lanes))
        self._hopper = Hopper(rows, n_steps, self._lanes, stay)
        outputs = [repeat_rows(x, self._lanes) for x in compute(self._hopper.batch)]
        self._program = Program(outputs, max_steps=n_steps)

    def run(self, key: int = 0) -> list[Array]:
        results = [np.empty((self._n_rows, x.shape[-1]), np.float32) for x in self._program.results]
        for first in range(0, self._n_rows, self._hopper.size):
            picks = np.arange(first, min(first + self._hopper.size, self._n_rows))
            self._hopper.load(picks)
            for whole, part in zip(results, self._program.run(-(-len(picks) // self._lanes), key), strict=True):
                whole[first : first + len(picks)] = part.reshape(-1, part.shape[-1])[: len(picks)]
        return list(results)
