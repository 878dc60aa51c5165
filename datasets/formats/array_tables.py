"""Which of a file's arrays make tables."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.formats.arrays import RATE, Array, open_arrays
from tsbm.datasets.notices import listed, notice
from tsbm.datasets.table import default_names
from tsbm.datasets.tables.options import NoTableError, Settings, option
from tsbm.datasets.tables.sheet import Sheet
from tsbm.errors import TsbmError

MOST_CELLS = 10**9
_FAULTS = (OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)
_NAMES = re.compile(r"(col(umn)?_?|channel_?|feature_?|var_?)?(names|labels)|columns|channels|header", re.I)
_TIME = re.compile(r"t|times?|time_?stamps?|dates?|datetime|seconds", re.I)


@contextmanager
def sheets(kind: str, path: Path, options: Settings) -> Iterator[dict[str, Callable[[], Sheet]]]:
    """By key, the tables in a file, or under the keys that `key` asks for. They can be read inside the block."""
    with ExitStack() as resources, _reading(path):
        arrays = open_arrays(kind, path, resources)
        yield _tables(arrays, path, [key.strip("/") for key in options.get("key", ())])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except TsbmError:
        raise
    except _FAULTS as error:
        raise TsbmError(f"{path}: the file is damaged or cut short; copy or save it again.") from error


def _tables(arrays: dict[str, Array], path: Path, keys: list[str]) -> dict[str, Callable[[], Sheet]]:
    """Each matrix is a table, and so are the vectors of one length that lie side by side."""
    chosen: list[str] = []
    for key in keys:
        under = [key] if key in arrays else [name for name in arrays if name.startswith(f"{key}/")]
        if not under:
            raise TsbmError(f"{path}: there is no array {key!r}; choose from {_inventory(arrays)}.")
        chosen += under
    if keys and chosen == keys:
        return {keys[0]: partial(_sheet, arrays, keys, path)}
    tables: dict[str, list[str]] = {}
    vectors: dict[tuple[str, int], list[str]] = {}
    # A .npz file with nothing but columns has no groups: a slash is part of a name.
    flat = len({array.length for array in arrays.values()}) == 1 and path.suffix.lower() == ".npz"
    for name in chosen or arrays:
        array = arrays[name]
        if array.length is not None and not array.sequence:
            vectors.setdefault(("" if flat else name.rpartition("/")[0], array.length), []).append(name)
        elif 0 < len(array.shape) <= 2 and (array.dtype.kind in "biufcO" or array.dtype.names):
            tables[name] = [name]
    for (folder, length), names in vectors.items():
        measured = [
            name
            for name in names
            if arrays[name].dtype.kind in "biufcO" and not _is_time(_last(name)) and not _NAMES.fullmatch(_last(name))
        ]
        if measured and (length > 1 or len(vectors) + len(tables) == 1):
            tables[names[0] if len(names) == 1 or folder in tables or not folder else folder] = names
    if not tables:
        raise NoTableError(
            f"{path}: no array is (frames, columns) numbers; there is only {_inventory(arrays) or 'an empty file'}."
        )
    if deep := {name: arrays[name] for name in chosen or arrays if len(arrays[name].shape) > 2}:
        notice(path, f"skipped {_inventory(deep)}, since a table has two axes.")
    return {_title(name, keys, arrays): partial(_sheet, arrays, keys, path, flat) for name, keys in tables.items()}


def _title(name: str, keys: list[str], arrays: dict[str, Array]) -> str:
    return f"{name} {arrays[name].shape}" if keys == [name] else f"{name} ({listed(map(_last, keys), 4)})"


def _inventory(arrays: dict[str, Array]) -> str:
    return listed((f"{name} {array.shape}".strip() for name, array in arrays.items()), 20)


def _last(key: str) -> str:
    return key.rpartition("/")[2]


def _sheet(arrays: dict[str, Array], keys: list[str], path: Path, flat: bool = False) -> Sheet:
    """The arrays side by side, with the time, the column names and the rate that lie beside them."""
    folder = keys[0].rpartition("/")[0]
    where = f"{path}:{keys[0] if len(keys) == 1 else folder}".rstrip(":") if len(arrays) > len(keys) else str(path)
    beside = {
        _last(key): array for key, array in arrays.items() if key.rpartition("/")[0] == folder and key not in keys
    }
    columns: list[tuple[str, Any]] = []
    for key in keys:
        array, name = arrays[key], key if flat else _last(key)
        if not 0 < len(array.shape) <= 2 or np.prod(array.shape, dtype=float) > MOST_CELLS:
            raise TsbmError(
                f"{where}: the shape is {array.shape}; save (frames, columns), with at most {MOST_CELLS:,} cells."
            )
        values = array.load()
        if values.dtype.names:
            for field in values.dtype.names:
                parts = values[field].reshape(values.size, -1).T
                columns += [(f"{field}_{at + 1}" if len(parts) > 1 else field, part) for at, part in enumerate(parts)]
        elif array.length is not None:
            columns.append((name if name and not array.sequence else "column_1", values.ravel()))
        else:
            columns += _matrix(values, name if len(keys) > 1 else "", beside, where)
    if len(lengths := {len(column) for _, column in columns}) != 1:
        raise TsbmError(
            f"{where}: the arrays have {listed(sorted(lengths)) or 0} rows; give {option('key')} arrays of one length."
        )
    times = [
        (name, array.load().ravel()) for name, array in beside.items() if _is_time(name) and array.length in lengths
    ]
    columns = [*times[:1], *columns]
    rates = [
        array.load()
        for name, array in beside.items()
        if RATE.fullmatch(name) and np.prod(array.shape) == 1 and array.dtype.kind in "iuf"
    ]
    cells = pd.DataFrame({place: _native(column) for place, (_, column) in enumerate(columns)})
    return Sheet(cells, [name for name, _ in columns], where, fps=float(np.ravel(rates[0])[0]) if rates else None)


def _is_time(name: str) -> bool:
    return name != "T" and bool(_TIME.fullmatch(name))


def _matrix(values: Any, owner: str, beside: dict[str, Array], where: str) -> list[tuple[str, Any]]:
    lengths = [array.length for name, array in beside.items() if _is_time(name)]
    if values.shape[1] in lengths and len(values) not in lengths:
        values = values.T
    elif values.shape[1] > max(10 * len(values), 100):
        notice(
            where,
            f"read as {len(values)} frames of {values.shape[1]} columns; if time runs along rows, save it transposed.",
        )
    for name, array in beside.items():
        if _NAMES.fullmatch(name) and array.length == values.shape[1] and array.dtype.kind in "SUO" and not owner:
            return list(zip((str(name).strip() for name in _native(array.load().ravel())), values.T, strict=True))
    return [
        (name.replace("column", owner or "column"), column)
        for name, column in zip(default_names(values.shape[1]), values.T, strict=True)
    ]


def _native(column: Any) -> Any:
    """As pandas takes it."""
    if column.dtype.kind in "SOV":
        return np.array(
            [cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in column.tolist()], object
        )
    return column.astype(np.float32 if column.dtype == np.float16 else column.dtype.newbyteorder("="))
