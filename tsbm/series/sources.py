"""What a user may pass as series, and how results go back in the same form."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets import Table
from tsbm.errors import TsbmError


@dataclass(frozen=True)
class Source:
    """One table, which may hold several series, and what the user gave for it."""

    table: Table
    given: Any

    @classmethod
    def of(cls, given: Any, group: Hashable | None, names: list[str] | None = None) -> "Source":
        """`names` are for the columns of a bare array."""
        if isinstance(given, Table) and group is not None and given.group is None and str(group) in given.names:
            return cls(Table.from_frame(given.as_saved(), given.label, given.source, group=str(group)), given)
        if isinstance(given, Table):
            return cls(given, given)
        if isinstance(given, pd.DataFrame | pd.Series):
            frame = given.to_frame() if isinstance(given, pd.Series) else given
            grouped = group is not None and str(group) in map(str, [*frame.columns, *frame.index.names])
            return cls(Table.from_frame(frame, group=str(group) if grouped else None), given)
        if isinstance(given, np.ndarray) and given.ndim in (1, 2) and given.dtype.kind in "biuf" and given.size:
            values = given.reshape(len(given), -1)
            values = np.where(np.isinf(values), np.nan, values)
            return cls(Table(values, names if names and len(names) == values.shape[1] else None), given)
        raise TsbmError(
            f"A {type(given).__name__} is no table; give a DataFrame, a Table from datasets.read, "
            "a (frames, columns) array of numbers, or a list of these."
        )

    def labels(self, names: list[str]) -> list[Hashable]:
        """Columns as the user's DataFrame spells them, which need not be text."""
        own = {str(label): label for label in getattr(self.given, "columns", ())}
        return [own.get(name, name) for name in names]

    def with_table(self, table: Table) -> Any:
        """What the user gave, with the cells changed in which this table differs from its own."""
        if isinstance(self.given, Table):
            return table
        if isinstance(self.given, np.ndarray):
            return table.values.reshape(self.given.shape).astype(self.given.dtype)
        frame = table.as_saved(new_rows=False).set_axis(self.given.index)
        for at, dtype in enumerate(pd.DataFrame(self.given).dtypes):
            if hasattr(dtype, "numpy_dtype"):  # A nullable column stays so, though it has no gap left.
                frame.isetitem(at, frame.iloc[:, at].astype(dtype))
        if isinstance(self.given, pd.Series):
            return frame.iloc[:, 0].rename(self.given.name)
        return frame.set_axis(self.given.columns, axis=1)

    def times_of(self, series: Table) -> pd.Index:
        """Each frame's time, or where there is none, the user's own label for its row."""
        if isinstance(self.given, pd.DataFrame | pd.Series) and series.fps is None and len(series) == len(self.given):
            return self.given.index[np.argsort(self.table.rows)]
        return series.index

    def by_row(self, values: Any, names: list[str]) -> pd.DataFrame:
        """A value for each frame and name, on the rows that the user gave."""
        if not isinstance(self.given, pd.DataFrame | pd.Series):
            index, group = self.table.index, self.table.group
            if group is not None:
                index = pd.MultiIndex.from_arrays([self.table.column(group), index], names=[group, index.name])
            return pd.DataFrame(values, index, names)
        rows = self.table.rows
        return pd.DataFrame(np.where(rows[:, None] >= 0, values[rows], np.nan), self.given.index, self.labels(names))


def parts_of(given: Any) -> dict[Any, Any]:
    """The tables in a list, a mapping or a Store, by place or name. One table alone goes by None."""
    if not isinstance(given, list | tuple | Mapping):
        return {None: given}
    if not len(given):
        raise TsbmError("No table was given; pass a DataFrame, or a list of them.")
    return dict(given.items() if isinstance(given, Mapping) else enumerate(given))


def for_each(given: Any, work: Callable[[Any], Any]) -> Any:
    """Apply `work` to one table, or to each of a list or mapping of them."""
    results = {key: work(part) for key, part in parts_of(given).items()}
    if isinstance(given, list | tuple):
        return list(results.values())
    return results if isinstance(given, Mapping) else results[None]
