"""Rows and columns as a file or a DataFrame holds them, before anything is made of them."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsbm.datasets.names import distinct
from tsbm.datasets.notices import listed, notice
from tsbm.datasets.table import default_names
from tsbm.errors import TsbmError


def _as_typed(name: str) -> str:
    """A name as a user would type it: on one line, with accents joined to their letters."""
    return re.sub(r"\s*\n\s*", " ", unicodedata.normalize("NFC", name).strip())


@dataclass(frozen=True)
class Spelling:
    """How a text file was written. `typed` gives its cells as text, so that they can be written back unchanged."""

    sep: str
    decimal: str
    encoding: str
    typed: Callable[[], pd.DataFrame]


@dataclass(eq=False)
class Sheet:
    """`cells` has its columns and rows numbered from 0. `labels` is the header, if there is one."""

    cells: pd.DataFrame
    labels: Sequence[Hashable] | None
    where: str
    lines: NDArray[np.intp] | None = None  # Each row's line in a file that people edit.
    decimal: str | None = None
    integers: set[int] = field(default_factory=set)  # Float columns that were written without a decimal mark.
    units: list[str] = field(default_factory=list)
    spelling: Spelling | None = None
    fps: float | None = None  # The rate that the file gives beside the rows.
    levels: int = 0  # The leading columns that were a DataFrame's index.
    row_labels: pd.Index | None = None  # Its index, if that only numbered the rows.

    @classmethod
    def from_frame(cls, frame: Any, where: str | None = None) -> "Sheet":
        frame = frame.to_frame() if isinstance(frame, pd.Series) else frame
        if not isinstance(frame, pd.DataFrame):
            raise TsbmError(f"Cannot make a table of a {type(frame).__name__}; give a pandas DataFrame.")
        index = frame.index
        numbered = index.nlevels == 1 and index.name is None and index.dtype.kind in "iu"
        levels = [] if numbered else [index.get_level_values(level) for level in range(index.nlevels)]
        columns = [*levels, *(column for _, column in frame.items())]
        cells = pd.DataFrame({place: column.array for place, column in enumerate(columns)}, copy=True)
        labels = [*(level.name for level in levels), *frame.columns]
        return cls(cells, labels, where or "DataFrame", levels=len(levels), row_labels=index if numbered else None)

    @cached_property
    def headings(self) -> list[str]:
        """The header as text; empty where a column has no name."""
        if self.labels is None:
            return [""] * self.cells.shape[1]
        texts = [" ".join(map(str, label)) if isinstance(label, tuple) else label for label in self.labels]
        texts = ["" if text is None or re.fullmatch(r"Unnamed: \d+", str(text)) else str(text) for text in texts]
        return [str(text) if self.lines is None else _as_typed(str(text)) for text in texts]

    @cached_property
    def names(self) -> list[str]:
        """A name of its own for each column. An index gives way to a column of the same name."""
        defaults = default_names(len(self.headings))
        wanted = [heading or default for heading, default in zip(self.headings, defaults, strict=True)]
        own = distinct([*wanted[self.levels :], *wanted[: self.levels]])
        split = len(own) - self.levels
        return [*own[split:], *own[:split]]

    def find(self, name: str, purpose: str) -> int:
        """The place of a column that the user named."""
        for spell in (str, str.casefold):
            if spell(name) in (names := [spell(own) for own in self.names]):
                return names.index(spell(name))
        raise self.error(f"there is no column {name!r} for {purpose}; choose from {listed(self.names, 20)}.")

    def place(self, row: int) -> str:
        return f"row {row}" if self.lines is None else f"line {self.lines[row]}"

    def error(self, problem: str, row: int | None = None) -> TsbmError:
        return TsbmError(f"{self.where}{'' if row is None else f', {self.place(row)}'}: {problem}")

    def notice(self, text: str) -> None:
        notice(self.where, text)
