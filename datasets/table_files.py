"""Files of tables: telling them by their content, and reading them. pandas is imported only once one is read."""

import importlib.util
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tsbm.datasets.formats.text import ENCODINGS, decode, encoding_of, read_bytes
from tsbm.datasets.notices import listed
from tsbm.datasets.table import Table
from tsbm.datasets.tables.options import Settings, option
from tsbm.errors import TsbmError
from tsbm.files import PathLike, expand_home

if TYPE_CHECKING:
    from tsbm.datasets.tables.sheet import Sheet

FORMATS = ("csv", "workbook", "parquet", "npy", "npz", "mat", "hdf5")
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".npy", ".npz")
# Files so named are read as tables even if they do not look it, so that damage does not pass for a skip.
_BY_SUFFIX = {".csv": "csv", ".tsv": "csv", ".xlsx": "workbook", ".parquet": "parquet", ".npy": "npy", ".npz": "npz"}
TEXT_SUFFIXES = ("", ".txt", ".dat", ".data", ".tab", ".log", ".prn", ".asc", ".out", ".xls")
_STARTS = {b"\x93NUMPY": "npy", b"PAR1": "parquet", b"MATLAB 7.3": "hdf5", b"MATLAB 5": "mat", b"\x89HDF": "hdf5"}
_HEAD = 16384
MARK = b"tsbm table"


def format_of(path: Path) -> str | None:
    """The one of `FORMATS` that a file's content shows, or else its name."""
    head, suffix = read_bytes(path, _HEAD), path.suffix.lower()
    if kind := next((kind for start, kind in _STARTS.items() if head.startswith(start)), None):
        return None if head.startswith(b"\x89HDF") and not is_foreign_hdf5(path) else kind
    if head.startswith(b"PK\x03\x04"):
        with suppress(zipfile.BadZipFile, ValueError, NotImplementedError), zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            if suffix == ".ods" or any(name.startswith("xl/") for name in names):
                return "workbook"
            return "npz" if any(name.endswith(".npy") for name in names) else None
    if head.startswith(b"\xd0\xcf\x11\xe0") and suffix == ".xls":
        return "workbook"
    if not head.strip() or head.startswith(b"version https://git-lfs") or path.name.startswith("~$"):
        return None
    if suffix in TEXT_SUFFIXES:
        lines = [line for line in decode(head).split("\n") if line.strip()][-40:]
        numeric = sum(len(re.findall(r"\d", line)) > len(re.findall(r"[^\W\d]", line)) for line in lines)
        return "csv" if numeric > max(len(lines) / 2, 1) else None
    return "mat" if suffix == ".mat" else _BY_SUFFIX.get(suffix)


def is_foreign_hdf5(path: PathLike) -> bool:
    """Whether a file is sound HDF5, and neither a store nor a model."""
    import h5py

    with suppress(OSError, RuntimeError, KeyError), h5py.File(expand_home(path), "r") as file:
        return "tsbm" not in str(file.attrs.get("format"))
    return False


def is_written_here(path: Path) -> bool:
    """Whether a workbook or a .npz file is as tsbm wrote it. Other programs drop the mark when they save."""
    with suppress(zipfile.BadZipFile, ValueError, NotImplementedError), zipfile.ZipFile(path) as archive:
        return archive.comment == MARK
    return False


def needs_pyarrow() -> None:
    if importlib.util.find_spec("pyarrow") is None:
        raise TsbmError('Parquet files need pyarrow; install it with: pip install "tsbm[parquet]"')


def read(kind: str, path: Path, options: Settings) -> Table:
    """The one table in a file."""
    with _sheets(kind, path, options) as sheets:
        if len(sheets) > 1:
            choice = option("sheet" if kind == "workbook" else "key")
            raise TsbmError(
                f"{path}: there are {len(sheets)} tables here: {listed(sheets)}; choose with {choice}, or use read_all."
            )
        sheet = next(iter(sheets.values()))()
    return _table(sheet, options).replace(label=path.stem)


def read_each(kind: str, path: Path, options: Settings) -> list[Table]:
    """Every table in a file: a workbook's sheets, or the matrices among its arrays."""
    with _sheets(kind, path, options) as sheets:
        found = [sheet() for sheet in sheets.values()]
    return [_table(sheet, options) for sheet in found]


def _table(sheet: "Sheet", options: Settings) -> Table:
    from tsbm.datasets.tables.tidy import tidy

    table = tidy(sheet, options).replace(source=sheet.where)
    return table.replace(fps=sheet.fps) if table.fps is None and sheet.fps and sheet.fps > 0 else table


@contextmanager
def _sheets(kind: str, path: Path, options: Settings) -> Iterator[dict[str, Callable[[], "Sheet"]]]:
    from tsbm.datasets.formats import array_tables, delimited, workbook

    if kind == "csv":
        yield {"": lambda: delimited.parse(*_text(path, options.get("encoding")), path, options)}
    elif kind == "workbook":
        yield workbook.sheets(read_bytes(path), path, options)
    elif kind == "parquet":
        yield {"": lambda: _parquet(path)}
    else:
        with array_tables.sheets(kind, path, options) as sheets:
            yield sheets


def _text(path: Path, encoding: str | None) -> tuple[str, str]:
    """The text, and the encoding to write it back in. Excel takes UTF-8 for its own code page unless it is marked."""
    data = read_bytes(path)
    found = encoding or encoding_of(data, ENCODINGS)
    try:
        text = io.TextIOWrapper(io.BytesIO(data), found or "ascii").read()
    except (LookupError, UnicodeError) as error:
        raise TsbmError(f"{path}: this is not {found or 'plain'} text; give its {option('encoding')}.") from error
    return text.removeprefix("\ufeff").replace("\0", ""), "utf-8" if found == "utf-8" else "utf-8-sig"


def _parquet(path: Path) -> "Sheet":
    needs_pyarrow()
    import pandas as pd
    import pyarrow

    from tsbm.datasets.tables.sheet import Sheet

    try:
        frame = pd.read_parquet(io.BytesIO(read_bytes(path)), dtype_backend="numpy_nullable")
    except (pyarrow.ArrowException, OSError) as error:
        raise TsbmError(f"{path}: the Parquet file is damaged or cut short; copy or save it again.") from error
    return Sheet.from_frame(frame, str(path))
