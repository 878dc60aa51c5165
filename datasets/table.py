"""A table of measurements at even steps."""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tsbm.datasets.notices import listed
from tsbm.datasets.rotations import Floats
from tsbm.datasets.tables.options import TableOptions, checked
from tsbm.datasets.units import check_positive
from tsbm.errors import TsbmError

if TYPE_CHECKING:
    import pandas as pd

    from tsbm.datasets.tables.saved import Saved
    from tsbm.datasets.tables.timeline import Timeline


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"column_{number + 1}" for number in range(count))


class Table:
    """Named columns at even steps: `values` is `(frames, len(names))`, with NaN for gaps and skipped stamps.

    `types` maps each name to "real", "integer", "boolean" or "text". A text column's values are places in
    `categories[name]`. `codes` maps names to the missing-value codes that became gaps, and `units` to what a row
    of units said. In a long table, the series that the column `group` names lie one after another.

    >>> table = datasets.read("ETTh1.csv")
    >>> table.values.shape, table.names[-1], table.timeline.describe_step()
    ((17420, 7), 'OT', '1 h')
    """

    def __init__(
        self,
        values: ArrayLike,
        names: Sequence[str] | None = None,
        fps: float | None = None,
        label: str | None = None,
        source: str | None = None,
        *,
        timeline: "Timeline | None" = None,
        types: Mapping[str, str] | None = None,
        categories: Mapping[str, Sequence[str]] | None = None,
        group: str | None = None,
        codes: Mapping[str, Sequence[float]] | None = None,
        units: Mapping[str, str] | None = None,
        saved: "Saved | None" = None,
    ) -> None:
        from tsbm.datasets.tables.timeline import Timeline

        self.values: Floats = np.asarray(values, dtype=np.float64)
        where = source or "Table"
        if self.values.ndim != 2 or (names is not None and len(names) != self.values.shape[1]):
            raise TsbmError(f"{where}: values have shape {self.values.shape}; give (frames, a column for each name).")
        self.names = default_names(self.values.shape[1]) if names is None else tuple(map(str, names))
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise TsbmError(f"{where}: {listed(map(repr, twice))} names several columns; give each its own name.")
        self.timeline = Timeline.counted(len(self.values)) if timeline is None else timeline
        if fps is not None:
            self.timeline = self.timeline.at_rate(check_positive(fps, "fps"))
        if len(self.timeline.index) != len(self.values):
            raise TsbmError(f"{where}: there are {len(self)} rows for {len(self.index)} stamps; give a row for each.")
        self.label, self.source, self.group, self.saved = label, source, group, saved
        self.categories = {name: tuple(words) for name, words in (categories or {}).items()}
        self.types = {
            name: "text" if name in self.categories else (types or {}).get(name, "real") for name in self.names
        }
        self.codes = {name: tuple(found) for name, found in (codes or {}).items()}
        self.units = dict(units or {})

    @classmethod
    def from_frame(
        cls, frame: "pd.DataFrame", label: str | None = None, source: str | None = None, **options: Unpack[TableOptions]
    ) -> "Table":
        """A DataFrame, given the care that `datasets.read` gives a file, with the same options.

        >>> Table.from_frame(pd.read_csv("stations.csv"), group="station").split()
        {'north': <Table ...>, 'south': <Table ...>}
        """
        from tsbm.datasets.tables.sheet import Sheet
        from tsbm.datasets.tables.tidy import tidy

        return tidy(Sheet.from_frame(frame, source), checked(options)).replace(label=label, source=source)

    @property
    def index(self) -> "pd.Index":
        """Each frame's time: stamps, seconds as floats, or whole numbers where there is no time."""
        return self.timeline.index

    @property
    def fps(self) -> float | None:
        """Frames a second, on average for months and business days. None without time."""
        return self.timeline.fps

    @property
    def rows(self) -> NDArray[np.intp]:
        """For each row of the file or DataFrame that this came from, its frame; -1 for a row that was left out."""
        return np.arange(len(self)) if self.saved is None else self.saved.frames

    def column(self, name: str) -> NDArray[Any]:
        """One column in its own type. Integers and booleans with gaps or fractions come as floats."""
        if name not in self.types:
            raise TsbmError(f"{self.source or 'Table'}: there is no column {name!r}; choose from {listed(self.names)}.")
        values, kind = self.values[:, self.names.index(name)], self.types[name]
        if kind == "text":
            words = np.array([*self.categories[name], np.nan], dtype=object)
            if not np.isin(values[~np.isnan(values)], np.arange(len(words) - 1)).all():
                raise TsbmError(f"{self.source or 'Table'}: {name!r} holds text; give places in its categories.")
            return words[np.nan_to_num(values, nan=-1).astype(np.intp)]
        if kind == "boolean" and np.isin(values, (0, 1)).all():
            return values.astype(bool)
        if kind == "integer" and ((values == np.rint(values)) & (np.abs(values) <= 2**53)).all():
            return values.astype(np.int64)
        return values

    def to_frame(self) -> "pd.DataFrame":
        """A DataFrame with a row for every step, time as its index, and text as text."""
        import pandas as pd

        return pd.DataFrame({name: self.column(name) for name in self.names}, index=self.index)

    def as_saved(self, new_rows: bool = True) -> "pd.DataFrame":
        """The rows, columns, stamps and cells that this came from, with every value that has since changed.

        With `new_rows`, skipped stamps that now hold values are added, spelt as the others are.

        >>> table.replace(values=np.nan_to_num(table.values)).as_saved()
        """
        return self.to_frame() if self.saved is None else self.saved.restore(self, new_rows)

    def split(self) -> dict[Any, "Table"]:
        """The series of a long table by name, each still with its `group` column. Any other is one series, None."""
        if self.group is None or not len(self):
            return {None: self}
        names = self.column(self.group)
        starts = [0, *(np.flatnonzero(names[1:] != names[:-1]) + 1).tolist()]
        spans = zip(names[starts].tolist(), starts, [*starts[1:], len(self)], strict=True)
        return {name: self[start:stop] for name, start, stop in spans}

    def replace(self, **changes: Any) -> "Table":
        """A table with some of the constructor's arguments changed."""
        fields = dict(vars(self))
        if changes.keys() & {"names", "timeline", "categories"}:
            fields["saved"] = None
        return Table(**(fields | changes))

    def __getitem__(self, frames: slice) -> "Table":
        if not isinstance(frames, slice) or frames.step not in (None, 1):
            raise TsbmError(f"A table is cut by a span such as table[10:20], not by {frames!r}; or use to_frame().")
        timeline = dataclasses.replace(self.timeline, index=self.index[frames])
        return self.replace(values=self.values[frames], timeline=timeline)

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        step = "" if self.fps is None else f", every {self.timeline.describe_step()}"
        return f"<Table {self.label!r}: {len(self)} frames of {len(self.names)} columns{step}>"
