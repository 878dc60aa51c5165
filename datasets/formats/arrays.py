"""Files of arrays: NumPy's .npy and .npz, MATLAB's .mat, and other programs' HDF5."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.notices import notice
from tsbm.errors import TsbmError

RATE = re.compile(r"fps|fs|sr|rate|(sampl(e|ing)|frame)_?(rate|freq(uency)?)", re.I)


@dataclass
class Array:
    """An array that is loaded only if it is chosen. A `sequence` is one cell of a MATLAB cell array."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[], Any]
    sequence: bool = False

    @classmethod
    def of(cls, array: Any, sequence: bool = False) -> "Array":
        return cls(array.shape, array.dtype, lambda: array, sequence)

    @property
    def length(self) -> int | None:
        """That of a column. MATLAB has no vectors, only matrices of one row or column."""
        is_column = len(self.shape) == 1 or (len(self.shape) == 2 and 1 in self.shape)
        return int(np.prod(self.shape)) if is_column and not self.dtype.names else None


def open_arrays(kind: str, path: Path, resources: ExitStack) -> dict[str, Array]:
    """Every array by its path in the file, such as "run/acc" or "clips/2". They load while `resources` is open."""
    return dict({"npy": _npy, "npz": _npz, "mat": _mat, "hdf5": _hdf5}[kind](path, resources))


def _npy(path: Path, resources: ExitStack) -> Iterator[tuple[str, Array]]:
    yield "", _npy_member(partial(path.open, "rb"), str(path))


def _npz(path: Path, resources: ExitStack) -> Iterator[tuple[str, Array]]:
    archive = resources.enter_context(zipfile.ZipFile(path))
    for name in archive.namelist():
        if name.endswith(".npy"):
            yield name[:-4], _npy_member(partial(archive.open, name), f"{path}:{name[:-4]}")


def _npy_member(opened: Callable[[], Any], where: str) -> Array:
    with opened() as file:
        version = np.lib.format.read_magic(file)
        read_header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(file)

    def load() -> Any:
        if dtype.hasobject:
            raise TsbmError(f"{where}: this holds pickled objects, which can run code; save numbers or text arrays.")
        with opened() as file:
            return np.lib.format.read_array(file)

    return Array(shape, dtype, load)


def _mat(path: Path, resources: ExitStack) -> Iterator[tuple[str, Array]]:
    from scipy.io import matlab

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            variables = matlab.loadmat(path, appendmat=False)
    except matlab.MatReadError as error:
        raise ValueError(error) from error
    if any(isinstance(value, matlab.MatlabOpaque) for value in variables.values()):
        notice(path, "MATLAB's table, string and datetime objects cannot be read; export them with writetable.")
    for name, value in variables.items():
        if not name.startswith("__") and not isinstance(value, matlab.MatlabOpaque):
            yield from _mat_values(name, value)


def _mat_values(name: str, value: Any, sequence: bool = False) -> Iterator[tuple[str, Array]]:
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
        yield name, Array.of(np.array(["".join(item.ravel()) for item in items]))
    elif value.dtype.hasobject:
        for number, item in enumerate(items):
            yield from _mat_values(f"{name}/{number + 1}", item, True)
    else:
        yield name, Array.of(value, sequence)


def _hdf5(path: Path, resources: ExitStack) -> Iterator[tuple[str, Array]]:
    import h5py

    file = resources.enter_context(h5py.File(path, "r"))
    found: dict[str, Any] = {}
    file.visititems(found.__setitem__)  # It follows no link out of the file.
    for name, item in [("", file), *found.items()]:
        if name.startswith("#"):
            continue
        if isinstance(item, h5py.Dataset):
            yield from _datasets(name, item, path)
        for key in filter(RATE.fullmatch, item.attrs):
            folder = name.rpartition("/")[0] if isinstance(item, h5py.Dataset) else name
            yield f"{folder}/{key}".lstrip("/"), Array.of(np.asarray(item.attrs[key]))


def _datasets(name: str, item: Any, path: Path, sequence: bool = False) -> Iterator[tuple[str, Array]]:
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
            yield name, Array.of(np.array(["".join(map(chr, cell[()].ravel())) for cell in cells]))
        else:
            for number, cell in enumerate(cells):
                yield from _datasets(f"{name}/{number + 1}", cell, path, True)
    elif kind != b"char":
        yield name, Array(item.shape[:: -1 if kind else 1], item.dtype, partial(_dataset_values, item), sequence)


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
