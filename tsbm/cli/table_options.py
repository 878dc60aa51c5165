"""The options of every command that reads tables."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, cast

from cyclopts import Parameter

if TYPE_CHECKING:
    from tsbm.datasets.tables.options import TableOptions


@Parameter(name="*", group="Reading tables")
@dataclass(frozen=True, kw_only=True)
class TableReading:
    """How tables are read. What is not given is inferred.

    Parameters
    ----------
    sep
        The character between cells, or tab, or space.
    decimal
        The decimal mark, '.' or ','.
    encoding
        The text's encoding, such as cp1252.
    header
        The line that holds the column names, counted from 1, or none.
    sheet
        The sheet of a workbook, by name or by number from 1.
    key
        The array or group in a .npz, .mat or HDF5 file. Repeat it to set arrays side by side.
    time
        The column of time, or none. Repeat it for a date and a time of day.
    dayfirst
        Whether 01/02/2024 is the first of February.
    date_format
        How stamps are spelt, such as '%y%m%d %H%M'.
    timezone
        The zone whose clock the stamps follow, such as Europe/Rome.
    step
        Put rows on the nearest of these steps, such as 10min.
    repeats
        Which to keep of rows that share a stamp: first, last or mean.
    group
        The column that tells the series of a long table apart.
    missing
        A value that marks a gap, such as -200, or none. Repeat it for several.
    text
        A column to keep as text. Repeat it for several.
    keep_empty
        In a table without time, take empty rows for gaps.
    """

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: str | None = None
    sheet: str | None = None
    key: list[str] | None = None
    time: list[str] | None = None
    dayfirst: Annotated[bool | None, Parameter(negative="--monthfirst")] = None
    date_format: str | None = None
    timezone: str | None = None
    step: str | None = None
    repeats: str | None = None
    group: str | None = None
    missing: list[str] | None = None
    text: list[str] | None = None
    keep_empty: bool | None = None

    @property
    def options(self) -> "TableOptions":
        """What was given, as keywords for `datasets.read` and `datasets.read_all`."""
        return cast("TableOptions", {name: value for name, value in asdict(self).items() if value is not None})


AS_INFERRED = TableReading()
