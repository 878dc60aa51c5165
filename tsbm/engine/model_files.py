"""Model files: one HDF5 file with a JSON description and the arrays it points to. See docs/model-files.md."""

import json
from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from tsbm.errors import TsbmError
from tsbm.files import PathLike, atomic_hdf5, expand_home
from tsbm.registry import find_class, name_of
from tsbm.version import __version__

FORMAT, VERSION = "tsbm-model", 1
_NUMERIC = "biuf"
_DAMAGE = (OSError, LookupError, TypeError, ValueError, AttributeError, RuntimeError)


def save(model: Any, path: PathLike) -> None:
    arrays: list[NDArray[Any]] = []
    description = json.dumps(_describe(model, arrays)).encode()
    named = {f"arrays/{index}": array for index, array in enumerate(arrays)}
    with atomic_hdf5(path) as file:
        file.attrs.update(format=np.bytes_(FORMAT), version=VERSION, written_by=np.bytes_(__version__))
        for name, array in {"description": np.frombuffer(description, np.uint8), **named}.items():
            file.create_dataset(name, data=array, fletcher32=array.ndim > 0 and array.size > 0)


def load(path: PathLike) -> Any:
    """Open a file that any model's `save` wrote.

    >>> walker = tsbm.load("walker.h5")  # doctest: +SKIP
    """
    source = expand_home(path)
    if not source.is_file():
        raise TsbmError(f"{path}: no such model file; check the path, or train a model first.")
    try:
        with h5py.File(source, "r") as file:
            if not _has_format(file):
                raise TsbmError("this HDF5 file is not a tsbm model; give a file that training wrote.")
            if file.attrs["version"] > VERSION:
                raise TsbmError(
                    f"the model has format version {file.attrs['version']}, "
                    f"but this tsbm reads up to {VERSION}; upgrade tsbm."
                )
            return _rebuild(json.loads(_read_array(file, "description").tobytes()), file)
    except TsbmError as error:
        raise TsbmError(f"{path}: {error}") from None
    except PermissionError:
        raise
    except _DAMAGE as error:
        raise TsbmError(
            f"{path}: this is damaged or not a tsbm model file; restore it from a copy, or train again."
        ) from error


def is_model_file(path: PathLike) -> bool:
    try:
        with h5py.File(expand_home(path), "r") as file:
            return _has_format(file)
    except _DAMAGE:
        return False


def _has_format(file: h5py.File) -> bool:
    return bool(np.array_equal(file.attrs.get("format"), np.bytes_(FORMAT)))


def _describe(value: Any, arrays: list[NDArray[Any]]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None  # Training has used it up, so it could not repeat the fit anyway.
    if isinstance(value, list):
        return [_describe(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _describe(list(value), arrays)}
    if isinstance(value, Mapping):
        return {"dict": [_describe(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype.kind in _NUMERIC:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if not hasattr(value, "_get_state"):
        raise TsbmError(f"a model file cannot hold a {type(value).__name__}; use numbers, text, lists or arrays.")
    return {
        "class": name_of(type(value)),
        "settings": _describe(value.get_params(deep=False), arrays),
        "state": _describe(value._get_state(), arrays) if value._is_fitted() else None,
    }


def _rebuild(description: Any, file: h5py.File) -> Any:
    match description:
        case list():
            return [_rebuild(item, file) for item in description]
        case {"tuple": items}:
            return tuple(_rebuild(items, file))
        case {"dict": pairs}:
            return dict(_rebuild(pairs, file))
        case {"array": int(index)}:
            return _read_array(_own_member(file, "arrays"), str(index))
        case {"class": name, "settings": settings, "state": state}:
            model = find_class(name)(**_rebuild(settings, file))
            if state is not None:
                model._set_state(_rebuild(state, file))
            return model
        case dict():
            raise ValueError(f"unknown entry {list(description)}")
    return description


def _own_member(group: h5py.Group, name: str) -> Any:
    if not isinstance(group.get(name, getlink=True), h5py.HardLink):
        raise ValueError(f"{name} is missing or links elsewhere")
    return group[name]


def _read_array(group: h5py.Group, name: str) -> NDArray[Any]:
    dataset = _own_member(group, name)
    elsewhere = dataset.external or dataset.is_virtual or dataset.nbytes > dataset.file.id.get_filesize()
    if elsewhere or dataset.dtype.kind not in _NUMERIC:
        raise ValueError(f"{name} is not an array of numbers within the file")
    return np.asarray(dataset[()])
