"""A table's way back into the rows and columns that it came from."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.rotations import Floats
from tsbm.datasets.table import Table
from tsbm.datasets.tables.clock import Clock
from tsbm.datasets.tables.sheet import Sheet
from tsbm.datasets.tables.spacing import Places


@dataclass(eq=False)
class Saved:
    """`places` gives each column's place in the sheet, `frames` each row's frame, and the rest what was read."""

    sheet: Sheet
    clock: Clock | None
    places: dict[str, int]
    frames: Places
    index: pd.Index
    values: Floats

    def restore(self, table: Table, new_rows: bool, as_typed: bool = False) -> pd.DataFrame:
        """The sheet with the table's changes. With `as_typed`, a text file's unchanged cells are text."""
        sheet, count = self.sheet, len(self.frames)
        changed = (table.values != self.values) & ~(np.isnan(table.values) & np.isnan(self.values))
        added = np.setdiff1d(np.flatnonzero(changed.any(axis=1) & new_rows), self.frames)
        frames = np.concatenate([self.frames, added])
        cells = sheet.spelling.typed() if as_typed and sheet.spelling else sheet.cells
        columns = dict(cells.items())
        new = np.arange(len(frames)) >= count
        if len(added):
            columns = {place: _longer(column, len(frames)) for place, column in columns.items()}
            for place, times in (self.clock.spell(self.index[added]) if self.clock else {}).items():
                columns[place] = _with(columns[place], new, list(times))
        for at, name in enumerate(table.names):
            if (rows := (changed[frames, at] & (frames >= 0)) | new).any():
                values = table.column(name)[frames[rows]].tolist()
                columns[self.places[name]] = _with(
                    columns[self.places[name]], rows, _in_kind(values, table.types[name])
                )
        frame = pd.DataFrame(columns, copy=True)
        if sheet.row_labels is not None and not len(added):
            frame.index = sheet.row_labels
        if len(added):
            frame = frame.iloc[self._order(frames)].reset_index(drop=True)
        labels = list(sheet.names if sheet.labels is None else sheet.labels)
        if sheet.levels:
            frame = frame.set_index(list(range(sheet.levels))).rename_axis(labels[: sheet.levels])
        return frame.set_axis(pd.Index(labels[sheet.levels :]), axis=1)

    def _order(self, frames: Places) -> Places:
        """New rows go where time puts them, or else after the row of the frame before."""
        count, own = len(self.frames), np.flatnonzero(self.frames >= 0)
        times = self.index[self.frames[own]]
        if len(own) == count and times.is_monotonic_increasing:
            return np.asarray(self.index[frames].argsort(kind="stable"))
        by_frame = own[np.argsort(self.frames[own], kind="stable")]
        before = by_frame[np.searchsorted(self.frames[by_frame], frames[count:]) - 1]
        way = -1 if times[0] > times[-1] else 1
        return np.lexsort((way * frames, np.concatenate([np.arange(count), before + way / 2])))


def _longer(column: pd.Series, length: int) -> pd.Series:
    """With empty cells at its end, which must not turn integers into floats."""
    return (column.convert_dtypes() if column.dtype.kind in "biu" else column).reindex(range(length))


def _in_kind(values: list[Any], kind: str) -> list[Any]:
    if kind == "boolean":
        return [bool(value) if value in (0, 1) else value for value in values]
    return [int(value) if kind == "integer" and float(value).is_integer() else value for value in values]


def _with(column: pd.Series, rows: Any, values: list[Any]) -> pd.Series:
    """The column with new values in some rows, in its own dtype if that holds them."""
    cells = column.to_numpy(object, copy=True)
    cells[rows] = pd.Series(values, dtype=object).to_numpy()
    mixed = pd.Series(cells, dtype=object)
    if column.dtype == object:
        return mixed
    for dtype in (getattr(column.dtype, "numpy_dtype", column.dtype), column.dtype):
        with suppress(ValueError, TypeError):
            cast = mixed.astype(dtype)
            if (cast.dtype.kind == "f" and column.dtype.kind == "f") or cast.astype(object).equals(mixed):
                return cast
    return mixed.infer_objects()
