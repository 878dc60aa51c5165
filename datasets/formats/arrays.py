"""Tables in files of arrays: NumPy's .npy and .npz, MATLAB's .mat, and other programs' HDF5."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.notices import listed, notice
from tsbm.datasets.table import default_names
from tsbm.datasets.tables.options import NoTableError, TableOptions, option
from tsbm.datasets.tables.sheet import Sheet
from tsbm.errors import TsbmError

MOST_CELLS = 10**9
_FAULTS = (OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)
_NAMES = re.compile(r"(col(umn)?_?|channel_?|feature_?|var_?)?(names|labels)|columns|channels|header", re.I)
_TIME = re.compile(r"t|times?|time_?stamps?|dates?|datetime|seconds", re.I)
_RATE = re.compile(r"fps|fs|sr|rate|(sampl(e|ing)|frame)_?(rate|freq(uency)?)", re.I)


@dataclass
class _Array:
    """An array that is loaded only if it is chosen. A `sequence` is one cell of a MATLAB cell array."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[], Any]
    sequence: bool = False

    @classmethod
    def of(cls, array: Any, sequence: bool = False) -> "_Array":
        return cls(array.shape, array.dtype, lambda: array, sequence)

    @property
    def length(self) -> int | None:
        """That of a column. MATLAB has no vectors, only matrices of one row or column."""
        is_column = len(self.shape) == 1 or (len(self.shape) == 2 and 1 in self.shape)
        return int(np.prod(self.shape)) if is_column and not self.dtype.names else None


@contextmanager
def sheets(kind: str, path: Path, options: TableOptions) -> Iterator[dict[str, Callable[[], Sheet]]]:
    """By key, the tables in a file, or under the keys that `key` asks for. They can be read inside the block."""
    with ExitStack() as resources, _reading(path):
        arrays = dict({"npy": _npy, "npz": _npz, "mat": _mat, "hdf5": _hdf5}[kind](path, resources))
        yield _tables(arrays, path, [key.strip("/") for key in options.get("key", ())])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except TsbmError:
        raise
    except _FAULTS as error:
        raise TsbmError(f"{path}: the file is damaged or cut short; copy or save it again.") from error


def _npy(path: Path, resources: ExitStack) -> Iterator[tuple[str, _Array]]:
    yield "", _npy_member(partial(path.open, "rb"), str(path))


def _npz(path: Path, resources: ExitStack) -> Iterator[tuple[str, _Array]]:
    archive = resources.enter_context(zipfile.ZipFile(path))
    for name in archive.namelist():
        if name.endswith(".npy"):
            yield name[:-4], _npy_member(partial(archive.open, name), f"{path}:{name[:-4]}")


def _npy_member(opened: Callable[[], Any], where: str) -> _Array:
    with opened() as file:
        version = np.lib.format.read_magic(file)
        read_header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(file)

    def load() -> Any:
        if dtype.hasobject:
            raise TsbmError(f"{where}: this holds pickled objects, which can run code; save numbers or text arrays.")
        with opened() as file:
            return np.lib.format.read_array(file)

    return _Array(shape, dtype, load)


def _mat(path: Path, resources: ExitStack) -> Iterator[tuple[str, _Array]]:
    from scipy.io import matlab

    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            variables = matlab.loadmat(file)
    except matlab.MatReadError as error:
        raise ValueError(error) from error
    if any(isinstance(value, matlab.MatlabOpaque) for value in variables.values()):
        notice(path, "MATLAB's table, string and datetime objects cannot be read; export them with writetable.")
    for name, value in variables.items():
        if not name.startswith("__") and not isinstance(value, matlab.MatlabOpaque):
            yield from _mat_values(name, value)


def _mat_values(name: str, value: Any, sequence: bool = False) -> Iterator[tuple[str, _Array]]:
    if not isinstance(value, np.ndarray):
        return
    items = value.ravel(order="F") if value.dtype.hasobject else ()
    if value.dtype.names and value.dtype.hasobject:
        for number, item in enumerate(items):
            for field in value.dtype.names:
                yield from _mat_values(f"{name}{f'/{number + 1}' * (len(items) > 1)}/{field}", item[field])
    elif len(items) and all(
        isinstance(item, np.ndarray) and item.dtype.kind == "U" and item.size <= 1 for item in items
    ):
        yield name, _Array.of(np.array(["".join(item.ravel()) for item in items]))
    elif value.dtype.hasobject:
        for number, item in enumerate(items):
            yield from _mat_values(f"{name}/{number + 1}", item, True)
    else:
        yield name, _Array.of(value, sequence)


def _hdf5(path: Path, resources: ExitStack) -> Iterator[tuple[str, _Array]]:
    import h5py

    file = resources.enter_context(h5py.File(path, "r"))
    found: dict[str, Any] = {}
    file.visititems(found.__setitem__)  # It follows no link out of the file.
    for name, item in [("", file), *found.items()]:
        if name.startswith("#"):
            continue
        if isinstance(item, h5py.Dataset):
            yield from _datasets(name, item, path)
        for key in filter(_RATE.fullmatch, item.attrs):
            folder = name.rpartition("/")[0] if isinstance(item, h5py.Dataset) else name
            yield f"{folder}/{key}".lstrip("/"), _Array.of(np.asarray(item.attrs[key]))


def _datasets(name: str, item: Any, path: Path, sequence: bool = False) -> Iterator[tuple[str, _Array]]:
    """MATLAB 7.3 writes HDF5: matrices transposed, text as 16-bit codes, and cells as references."""
    import h5py

    kind = item.attrs.get("MATLAB_class")
    if (
        not isinstance(item, h5py.Dataset)
        or item.shape is None
        or item.is_virtual
        or item.external
        or "MATLAB_empty" in item.attrs
    ):
        return
    if "MATLAB_object_decode" in item.attrs:
        notice(path, "MATLAB's table, string and datetime objects cannot be read; export them with writetable.")
    elif h5py.check_ref_dtype(item.dtype):
        cells = [] if sequence else [item.file[reference] for reference in item[()].ravel() if reference]
        if cells and all(cell.attrs.get("MATLAB_class") == b"char" for cell in cells):
            yield name, _Array.of(np.array(["".join(map(chr, cell[()].ravel())) for cell in cells]))
        else:
            for number, cell in enumerate(cells):
                yield from _datasets(f"{name}/{number + 1}", cell, path, True)
    elif kind != b"char":
        yield name, _Array(item.shape[:: -1 if kind else 1], item.dtype, partial(_dataset_values, item), sequence)


def _dataset_values(item: Any) -> Any:
    values, attributes = item[()], item.attrs
    if "MATLAB_class" in attributes:
        return values.T.astype(bool) if attributes["MATLAB_class"] == b"logical" else values.T
    if item.dtype.kind in "iuf":  # netCDF's conventions.
        for key in attributes.keys() & {"_FillValue", "missing_value"}:
            values = np.where(np.isin(values, attributes[key]), np.nan, values)
        if attributes.keys() & {"scale_factor", "add_offset"}:
            values = values * attributes.get("scale_factor", 1.0) + attributes.get("add_offset", 0.0)
    return values


def _tables(arrays: dict[str, _Array], path: Path, keys: list[str]) -> dict[str, Callable[[], Sheet]]:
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
            if arrays[name].dtype.kind in "biufcO"
            and not _TIME.fullmatch(_last(name))
            and not _NAMES.fullmatch(_last(name))
        ]
        if measured and (length > 1 or len(vectors) + len(tables) == 1):
            tables[names[0] if len(names) == 1 or folder in tables or not folder else folder] = names
    if not tables:
        raise NoTableError(
            f"{path}: no array is (frames, columns) numbers; there is only {_inventory(arrays) or 'an empty file'}."
        )
    if deep := {name: arrays[name] for name in chosen or arrays if len(arrays[name].shape) > 2}:
        notice(path, f"skipped {_inventory(deep)}, since a table has two axes.")
    return {
        f"{name} {arrays[name].shape}" if names == [name] else f"{name} ({listed(map(_last, names), 4)})": partial(
            _sheet, arrays, names, path, flat
        )
        for name, names in tables.items()
    }


def _inventory(arrays: dict[str, _Array]) -> str:
    return listed((f"{name} {array.shape}".strip() for name, array in arrays.items()), 20)


def _last(key: str) -> str:
    return key.rpartition("/")[2]


def _sheet(arrays: dict[str, _Array], keys: list[str], path: Path, flat: bool = False) -> Sheet:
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
        if _RATE.fullmatch(name) and np.prod(array.shape) == 1 and array.dtype.kind in "iuf"
    ]
    cells = pd.DataFrame({place: _native(column) for place, (_, column) in enumerate(columns)})
    return Sheet(cells, [name for name, _ in columns], where, fps=float(np.ravel(rates[0])[0]) if rates else None)


def _is_time(name: str) -> bool:
    return name != "T" and bool(_TIME.fullmatch(name))


def _matrix(values: Any, owner: str, beside: dict[str, _Array], where: str) -> list[tuple[str, Any]]:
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


def write_npz(frame: pd.DataFrame, names: list[str], path: Path) -> None:
    """An array for each column, under its name. `numpy.savez` could not take every name."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, (_, column) in zip(names, frame.items(), strict=True):
            if column.dtype.kind in "biuf":
                plain = getattr(column.dtype, "numpy_dtype", column.dtype)
                values = column.to_numpy(np.float64, na_value=np.nan) if column.hasnans else column.to_numpy(plain)
            elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "Mm":
                values = column.to_numpy()
            else:
                values = np.array(["" if gap else str(cell) for cell, gap in zip(column, column.isna(), strict=True)])
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values, allow_pickle=False)
