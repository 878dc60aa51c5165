"""Tables in Excel and OpenDocument workbooks."""

import datetime
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.notices import listed
from tsbm.datasets.tables.cells import decimal_mark
from tsbm.datasets.tables.footers import TAIL_ROWS, count_footer, rows_to_keep
from tsbm.datasets.tables.layout import Row, find_layout, head_rows
from tsbm.datasets.tables.options import NoTableError, Settings, option
from tsbm.datasets.tables.sheet import Sheet
from tsbm.errors import TsbmError

_MOST_ROWS, _MOST_COLUMNS, _MOST_LETTERS = 1_048_576, 16_384, 32_767


def sheets(data: bytes, path: Path, options: Settings) -> dict[str, Callable[[], Sheet]]:
    """By name, the sheet that `sheet` asks for, or else every visible one that holds numbers."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if "sheet" in options:
            numbered = {str(number + 1): name for number, name in enumerate(names)}
            wanted = (numbered | {name: name for name in book.sheet_names}).get(str(options["sheet"]))
            if wanted is None:
                raise TsbmError(
                    f"{path}: there is no sheet {options['sheet']!r}; choose from {listed(map(repr, names))}."
                )
            names = [wanted]
        grids = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in names
        }
    except CalamineError as error:
        raise TsbmError(f"{path}: the workbook is damaged or has a password; save it again, or as CSV.") from error
    filled = {name: grid for name, grid in grids.items() if any(cell != "" for row in grid for cell in row)}
    # A sheet of notes has few numbers, if any.
    counted = {name: grid for name, grid in filled.items() if sum(float in map(type, row) for row in grid) > 3}
    if not filled:
        raise NoTableError(f"{path}: every sheet is empty; save the workbook again, or give {option('sheet')}.")
    return {
        name: partial(_sheet, grid, str(path) if len(book.sheet_names) == 1 else f"{path}:{name}", options)
        for name, grid in (counted or filled).items()
    }


def _texts(row: list[Any]) -> Row:
    return [f"{cell:.0f}" if isinstance(cell, float) and cell.is_integer() else str(cell).strip() for cell in row]


def _sheet(grid: list[list[Any]], where: str, options: Settings) -> Sheet:
    head = [_texts(row) for row in grid[: head_rows(options)]]
    names_first = {*map(type, grid[0])} == {str} and any(float in map(type, row) for row in grid[1:50])
    layout = find_layout(head, where, options, names_first)
    body = grid[layout.start :]
    while body and not any(cell != "" for cell in body[-1]):
        body.pop()
    body = body[: len(body) - count_footer([_texts(row) for row in body[-TAIL_ROWS:]], where, layout)]
    table = np.array(body, dtype=object).reshape(len(body), len(grid[0]))
    table[table == ""] = None
    cells = pd.DataFrame(table, dtype=object)
    lines = layout.start + 1 + np.arange(len(cells))
    keep = rows_to_keep(cells.infer_objects(), lines, where, layout, options)
    cells = pd.DataFrame({place: _typed(column) for place, column in cells[keep].reset_index(drop=True).items()})
    typed = (cell.strip() for row in body[:50] for cell in row if isinstance(cell, str))
    # A workbook does not tell 1 from 1.0.
    return Sheet(cells, layout.labels, where, lines[keep], decimal_mark(typed), set(cells), layout.units or [])


def _typed(column: pd.Series) -> pd.Series:
    if {*map(type, column.dropna())} in ({datetime.date}, {datetime.date, datetime.datetime}):
        return pd.to_datetime(column)
    return column.infer_objects()


def write(frame: pd.DataFrame, path: Path, heads: list[Row], where: object) -> None:
    """One sheet. Text is stored as text, so none is run as a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if len(frame) + len(heads) > _MOST_ROWS or frame.shape[1] > _MOST_COLUMNS:
        raise TsbmError(
            f"{where}: a sheet holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns; write .csv or .parquet."
        )
    columns = [_storable(column) for _, column in frame.items()]
    for text in (cell for cells in (*heads, *columns) for cell in cells if isinstance(cell, str)):
        if len(text) > _MOST_LETTERS or ILLEGAL_CHARACTERS_RE.search(text):
            raise TsbmError(f"{where}: a workbook cannot hold the text {text[:40]!r}; write .csv or .parquet.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("data")

    def stored(value: Any) -> Any:
        # openpyxl writes 16 digits, and some floats need 17.
        if isinstance(value, str) or (isinstance(value, float) and float(f"{value:.16g}") != value):
            cell = WriteOnlyCell(sheet, str(value))
            cell.data_type = "s" if isinstance(value, str) else "n"
            return cell
        return value

    for row in (*heads, *zip(*columns, strict=True)):
        sheet.append(list(map(stored, row)))
    book.save(path)


def _storable(column: pd.Series) -> list[Any]:
    """A workbook has no zones, nothing finer than milliseconds or before 1900, and no long integers or infinity."""
    if column.dtype.kind == "M":
        known = column.dropna()
        if known.dt.tz is not None or (known != known.dt.floor("ms")).any() or (known.dt.year <= 1900).any():
            column = column.map(str, na_action="ignore")
    cells = column.astype(object).where(column.notna(), None).tolist()
    return [cell if _is_native(cell) else str(cell) for cell in cells]


def _is_native(cell: Any) -> bool:
    if isinstance(cell, int | float):
        return abs(cell) < (10**15 if isinstance(cell, int) else np.inf)
    return cell is None or isinstance(cell, datetime.date | datetime.time | datetime.timedelta)
