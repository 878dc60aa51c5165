"""Many clips in one HDF5 file, read only as they are asked for."""

import json
import weakref
from collections.abc import Iterator, MutableMapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsbm.datasets.formats.text import read_bytes
from tsbm.datasets.markers import Markers
from tsbm.datasets.motion import Motion
from tsbm.datasets.notices import notice
from tsbm.datasets.skeleton import Skeleton
from tsbm.datasets.table import Table
from tsbm.errors import TsbmError
from tsbm.files import PathLike, atomic_hdf5, expand_home, system_error

FORMAT = "tsbm store"
FORMAT_VERSION = 1
HDF5_SIGNATURE = b"\x89HDF"

_CHUNK_BYTES = 1 << 16
_FAULTS = (AttributeError, LookupError, OSError, RuntimeError, TypeError, ValueError)

Clip = Motion | Markers | Table | NDArray[Any]

_FIELDS = ("fps", "label", "up", "metres_per_unit")
# What a Motion may hold for each frame beside its values, as named columns.
_TRACKS = ("style_weights", "contacts")


def is_hdf5(path: PathLike) -> bool:
    """Whether a file starts as HDF5 files do, be it a store, a model or another program's."""
    file = expand_home(path)
    return file.is_file() and read_bytes(file, len(HDF5_SIGNATURE)) == HDF5_SIGNATURE


def is_store(path: PathLike) -> bool:
    """Whether `path` is a tsbm store, of any format version, and not a model or any other file."""
    try:
        if not is_hdf5(path):
            return False
        import h5py

        with h5py.File(expand_home(path), "r") as file:
            return _is_marked(file)
    except _FAULTS:
        return False


def _is_marked(file: Any) -> bool:
    return bool(np.array_equal(file.attrs.get("format"), np.bytes_(FORMAT)))


class Store(MutableMapping[str, Clip]):
    """Clips by name, in the order added. A clip is a `Motion`, `Markers`, a `Table` or a `(frames, features)` array.

    Mode "r" reads, "w" starts afresh, and "a" adds to a store or starts one. Changes go to a temporary
    file, which takes the store's place on `close()`, or when a `with` block ends without an error.
    Mode "w" replaces a file that is not a store only with `force`.

    >>> with Store("clips.h5", "w") as store:
    ...     store["cat"] = datasets.read("137_04.amc")
    >>> with Store("clips.h5") as store:
    ...     store.lengths, store.read("cat", 100, 110).shape
    ({'cat': 1937}, (10, 96))
    """

    def __init__(self, path: PathLike, mode: str = "r", force: bool = False) -> None:
        if mode not in ("r", "w", "a"):
            raise TsbmError(f"{path}: mode is {mode!r}; give 'r' to read, 'w' to start afresh or 'a' to add.")
        self.path, self.mode = expand_home(path), mode
        self._entries: dict[str, dict[str, Any]] = {}
        self._skeletons: dict[str, Skeleton] = {}
        self._next_key = 0
        with ExitStack() as resources:
            if mode == "r" or (mode == "a" and self.path.exists()):
                self._open(resources)
            if mode != "r":
                self._start_writing(resources, force)
            self._resources = resources.pop_all()
        self._abandon = weakref.finalize(self, _abandon, self._resources, self.path, mode)

    def _open(self, resources: ExitStack) -> None:
        import h5py

        if read_bytes(self.path, len(HDF5_SIGNATURE)) != HDF5_SIGNATURE:
            raise TsbmError(f"{self.path}: this is not an HDF5 file; give a store that tsbm wrote.")
        with self._reading("its index"):
            self._file = resources.enter_context(h5py.File(self.path, "r"))
            marked = _is_marked(self._file)
            version = int(self._file.attrs["version"]) if marked else 0
        if not marked:
            raise TsbmError(f"{self.path}: this is a model or another HDF5 file, not a store of clips; give a store.")
        if version > FORMAT_VERSION:
            raise TsbmError(
                f"{self.path}: the store has format version {version}, "
                f"but this tsbm reads up to {FORMAT_VERSION}; upgrade tsbm."
            )
        with self._reading("its index"):
            index = json.loads(self._dataset("index")[()].tobytes())
            rigs = index["skeletons"]
            for entry in index["clips"]:
                if "skeleton" in entry:
                    entry["skeleton"] = rigs[entry["skeleton"]]
                self._entries[entry["name"]] = entry | {
                    "key": int(entry["key"]),
                    "frames": int(entry["frames"]),
                }
            self._next_key = max((entry["key"] + 1 for entry in self._entries.values()), default=0)

    def _start_writing(self, resources: ExitStack, force: bool) -> None:
        if not force and self.path.is_file() and self.path.stat().st_size and not is_store(self.path):
            raise TsbmError(f"{self.path}: this file is not a store; choose another name, or replace it by force.")
        with ExitStack() as old:
            # The old file must be closed before the new one takes its place.
            old.push(resources.pop_all())
            new = resources.enter_context(atomic_hdf5(self.path))
            for name, entry in self._entries.items():
                with self._reading(f"clip {name!r}"):
                    for key in _dataset_keys(entry):
                        new.copy(self._dataset(key), key)
        self._file = new
        new.attrs.update(format=np.bytes_(FORMAT), version=FORMAT_VERSION)

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except _FAULTS as error:
            raise system_error(error) or TsbmError(
                f"{self.path}: the store is damaged and {what} cannot be read; copy or build it again."
            ) from error

    def _dataset(self, key: str) -> Any:
        """A dataset whose numbers all lie in this file, so that reading it opens no other."""
        import h5py

        if not isinstance(self._file.get(key, getlink=True), h5py.HardLink):
            raise KeyError(key)
        dataset = self._file[key]
        if dataset.is_virtual or dataset.external or dataset.dtype.kind not in "biuf":
            raise ValueError(f"{key} is not a plain array")
        if dataset.id.get_storage_size() < dataset.nbytes:
            raise ValueError(f"{key} is larger than what is stored of it")
        return dataset

    def _put(self, key: str, array: NDArray[Any]) -> None:
        """Chunks of whole rows with a checksum each, so that damage is an error and never wrong numbers."""
        rows = min(len(array), max(_CHUNK_BYTES // max(array[:1].nbytes, 1), 1))
        options = {"chunks": (rows, *array.shape[1:]), "fletcher32": True} if array.size else {}
        self._file.create_dataset(key, data=array, **options)

    def _check_open(self, to_write: bool = False) -> None:
        if not self._abandon.alive:
            raise TsbmError(f"{self.path}: the store is closed; use it inside its `with` block.")
        if to_write and self.mode == "r":
            raise TsbmError(f"{self.path}: the store is read-only; open it with mode 'a' to change it.")

    @property
    def lengths(self) -> dict[str, int]:
        """Each clip's frame count, without reading a frame."""
        return {name: entry["frames"] for name, entry in self._entries.items()}

    @property
    def labels(self) -> dict[str, str | None]:
        """Each clip's label, None for an array, without reading a frame."""
        return {name: entry.get("label") for name, entry in self._entries.items()}

    def read(self, name: str, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """The values of frames `start:stop` of one clip, `(frames, features)`; no others are loaded."""
        self._check_open()
        entry = self._entries[name]
        frames = slice(*slice(start, stop).indices(entry["frames"]))
        with self._reading(f"clip {name!r}"):
            dataset = self._dataset(_dataset_keys(entry)[0])
            if dataset.ndim != 2 or len(dataset) != entry["frames"]:
                raise ValueError("the clip's shape is not the one in the index")
            return np.asarray(dataset[frames])

    def __getitem__(self, name: str) -> Clip:
        values, entry = self.read(name), self._entries[name]
        if "table" in entry:
            from tsbm.datasets.tables.storing import unpack

            with self._reading(f"clip {name!r}"):
                times = self._dataset(_dataset_keys(entry)[1])[()]
                return unpack(entry["table"], values, times, entry["label"], f"{self.path}:{name}")
        if "markers" in entry:
            with self._reading(f"clip {name!r}"):
                points = values.reshape(len(values), len(entry["markers"]), 3)
                fields = {field: entry[field] for field in _FIELDS}
                return Markers(entry["markers"], points, source=f"{self.path}:{name}", **fields)
        if "skeleton" not in entry:
            return values
        with self._reading(f"clip {name!r}"):
            if entry["skeleton"] not in self._skeletons:
                self._skeletons[entry["skeleton"]] = Skeleton.from_dict(json.loads(entry["skeleton"]))
            fields = {field: entry[field] for field in _FIELDS}
            for field, key in zip(_tracks_of(entry), _dataset_keys(entry)[1:], strict=True):
                fields[field] = dict(zip(entry[field], self._dataset(key)[()].T, strict=True))
            skeleton = self._skeletons[entry["skeleton"]]
            return Motion(skeleton, values, source=f"{self.path}:{name}", **fields)

    def __setitem__(self, name: str, clip: Motion | Markers | Table | ArrayLike) -> None:
        self._check_open(to_write=True)
        if not isinstance(name, str):
            raise TsbmError(f"{self.path}: the clip's name is {name!r}; give text.")
        clip = Table.from_frame(clip) if hasattr(clip, "iloc") else clip
        try:
            arrays = [np.asarray(clip)]
        except ValueError:
            arrays = [np.empty(0)]
        if arrays[0].ndim != 2 or arrays[0].dtype.kind not in "biuf":
            raise TsbmError(f"{self.path}: {name!r} is no clip; give a Motion or (frames, features) numbers.")
        entry: dict[str, Any] = {"name": name, "key": self._next_key, "frames": len(arrays[0])}
        if isinstance(clip, Motion):
            clip = clip.replace(gaps=False)  # Values can be edited in place, so they are checked again.
            entry |= {field: list(getattr(clip, field) or ()) for field in _TRACKS}
            arrays += [np.array(list(getattr(clip, field).values()), np.float64).T for field in _tracks_of(entry)]
            entry |= {"fps": clip.fps, "label": clip.label, "up": clip.up}
            entry |= {"metres_per_unit": clip.metres_per_unit, "skeleton": _json(clip.skeleton.to_dict())}
        elif isinstance(clip, Markers):
            clip = clip.replace()
            entry |= {field: getattr(clip, field) for field in _FIELDS} | {"markers": clip.names}
            entry |= {"metres_per_unit": None} if clip.in_pixels else {}
        elif isinstance(clip, Table):
            from tsbm.datasets.tables.storing import pack

            about, times = pack(clip)
            entry |= {"label": clip.label, "table": about}
            arrays.append(times)
        self._next_key += 1
        for key, array in zip(_dataset_keys(entry), arrays, strict=True):
            self._put(key, array)
        if name in self:
            self._erase(name)
        self._entries[name] = entry

    def __delitem__(self, name: str) -> None:
        self._check_open(to_write=True)
        self._erase(name)
        del self._entries[name]

    def _erase(self, name: str) -> None:
        for key in _dataset_keys(self._entries[name]):
            del self._file[key]

    def _write_index(self) -> None:
        """Names live here and not in HDF5 paths, which cannot hold every text. Clips share their rigs."""
        rigs: dict[str, int] = {}
        clips = [
            entry | {"skeleton": rigs.setdefault(entry["skeleton"], len(rigs))} if "skeleton" in entry else entry
            for entry in self._entries.values()
        ]
        self._put("index", np.frombuffer(_json({"clips": clips, "skeletons": list(rigs)}).encode(), np.uint8))

    def close(self) -> None:
        """Close the file. What was written takes the store's place now."""
        if self._abandon.detach():
            with self._resources:
                if self.mode != "r":
                    self._write_index()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None:
            self.close()
        elif self._abandon.detach():
            self._resources.__exit__(kind, error, trace)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    # A Mapping compares by loading all its items.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<Store {str(self.path)!r}: {len(self)} clips, {sum(self.lengths.values())} frames>"


def _dataset_keys(entry: dict[str, Any]) -> list[str]:
    return [f"{field} {entry['key']}" for field in ("values", *_tracks_of(entry), *["times"] * ("table" in entry))]


def _tracks_of(entry: dict[str, Any]) -> list[str]:
    return [field for field in _TRACKS if entry.get(field)]


def _json(value: object) -> str:
    return json.dumps(value, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))


def _abandon(resources: ExitStack, path: Path, mode: str) -> None:
    """A store that is never closed may be half built, so it must not replace the old one."""
    resources.__exit__(TsbmError, TsbmError("never closed"), None)
    if mode != "r":
        notice(path, "the store was never closed, so its changes were dropped; write inside a `with` block.")
