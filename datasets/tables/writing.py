"""Writing a Table or a DataFrame."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.formats import arrays, delimited, workbook
from tsbm.datasets.names import distinct
from tsbm.datasets.notices import listed, notice
from tsbm.datasets.table import Table, default_names
from tsbm.datasets.table_files import MARK, SUFFIXES, needs_pyarrow
from tsbm.datasets.tables.sheet import Sheet
from tsbm.errors import TsbmError
from tsbm.files import PathLike, atomic_write


def write(data: Any, path: PathLike) -> None:
    """A table that was read is written as it was saved, with whatever values have changed since."""
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise TsbmError(f"{path}: a table cannot be written in that format; end the name in {' or '.join(SUFFIXES)}.")
    if suffix == ".npy":
        return _write_matrix(data if isinstance(data, Table) else Table.from_frame(data, missing="none"), path)
    is_text = suffix in (".csv", ".tsv", ".txt")
    origin = data.saved.sheet if isinstance(data, Table) and data.saved else None
    sheet = Sheet.from_frame(_frame(data, is_text))
    cells = sheet.cells
    if not cells.shape[1]:
        raise TsbmError(f"{path}: there is nothing to write; give a table with at least one column.")
    names = [
        name or ("time" if at < sheet.levels and cells[at].dtype.kind in "Mmf" else "")
        for at, name in enumerate(sheet.headings)
    ]
    heads = [] if origin and origin.labels is None else [names, *([origin.units] if origin and origin.units else [])]
    with atomic_write(path) as temporary:
        if suffix in (".npz", ".parquet"):
            used = [at for at in cells if names[at] or cells[at].notna().any()]
            own = distinct([names[at] or ("index" if at == 0 else sheet.names[at]) for at in used])
            (arrays.write_npz if suffix == ".npz" else _write_parquet)(cells[used], own, temporary)
        elif is_text:
            spelling = origin and origin.spelling
            sep = (
                "\t"
                if suffix == ".tsv"
                else spelling.sep
                if spelling and (suffix == ".txt" or spelling.sep in ";|")
                else ","
            )
            decimal, encoding = (spelling.decimal, spelling.encoding) if spelling else (".", "utf-8")
            delimited.write(_marked_gaps(cells), temporary, heads, sep, decimal, encoding)
        else:
            workbook.write(_marked_gaps(cells), temporary, heads, path)
        if suffix in (".npz", ".xlsx"):
            with zipfile.ZipFile(temporary, "a") as archive:
                archive.comment = MARK
    return None


def _frame(data: Any, as_typed: bool) -> pd.DataFrame:
    if not isinstance(data, Table):
        return data
    if data.saved:
        return data.saved.restore(data, True, as_typed)
    frame = data.to_frame()
    for name, kind in data.types.items():
        if kind in ("integer", "boolean") and frame[name].dtype.kind == "f":
            whole = frame[name].convert_dtypes()
            frame[name] = whole.astype("boolean") if kind == "boolean" and whole.dropna().isin((0, 1)).all() else whole
    return frame


def _marked_gaps(cells: pd.DataFrame) -> pd.DataFrame:
    """An empty row would be skipped when read, and every later frame would move."""
    empty = cells.isna().all(axis=1)
    if empty.any():
        place = next((at for at, column in cells.items() if column.dtype.kind in "biuf"), 0)
        cells[place] = cells[place].astype(object).mask(empty, "NaN")
    return cells


def _write_parquet(cells: pd.DataFrame, names: list[str], path: Path) -> None:
    needs_pyarrow()
    for place, column in cells.items():
        if pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer"):
            cells[place] = column.map(str, na_action="ignore")
    with path.open("wb") as file:
        cells.set_axis(names, axis=1).to_parquet(file, index=False)


def _write_matrix(table: Table, path: PathLike) -> None:
    if table.categories:
        raise TsbmError(f"{path}: a .npy file cannot hold the text of {listed(table.categories)}; write .npz.")
    if table.fps or table.names != default_names(len(table.names)):
        notice(path, "a .npy file holds the values alone; write .npz to keep names and time.")
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        np.save(file, table.values)
