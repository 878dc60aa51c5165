"""Reading many clips at once, with styles taken from their names."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from tsbm.datasets import marker_files, table_files
from tsbm.datasets.files import Clip, format_of, overrule, read
from tsbm.datasets.notices import grouped, listed, notice
from tsbm.datasets.store import Store, is_hdf5, is_store
from tsbm.datasets.table import Table
from tsbm.datasets.tables.options import NoTableError, Settings, TableOptions, checked
from tsbm.errors import TsbmError
from tsbm.files import PathLike, expand_home

Source = PathLike | Store | Clip

_CLIP_SUFFIXES = (".bvh", ".amc")
_WILDCARD = re.compile(r"[*?[]")


@dataclass(frozen=True)
class _File:
    """A file found in the folder `top`, or named outright if that is None."""

    path: Path
    top: Path | None

    @property
    def default_label(self) -> str:
        parts = self.path.relative_to(self.top).parts if self.top else ()
        return parts[0] if len(parts) > 1 else self.path.stem

    @property
    def take(self) -> tuple[Path, str]:
        """The same for walk.amc, walk.bvh and the backup walk.bvh.bak."""
        return self.path.parent, re.sub(r"\.(bvh|amc)(\W.*)?$", "", self.path.name, flags=re.IGNORECASE)


def read_all(
    sources: Source | Iterable[Source],
    labels: str | None = None,
    fps: float | None = None,
    up: str | None = None,
    units: str | float | None = None,
    skeleton: PathLike | None = None,
    tables: bool = True,
    **options: Unpack[TableOptions],
) -> list[Clip]:
    """Read the clips in files, folders (with their subfolders), globs and stores, or in a list of these.

    `labels` is a pattern for file names, in which `{label}` marks the style. Without it, the label is
    the subfolder, else the file's stem; a store's clips keep theirs. Files that are not clips are
    skipped and listed, but a damaged clip is an error. A workbook or a file of arrays gives each of its
    tables; without `tables`, all tables are skipped unread. The other arguments are those of `read`.

    >>> [clip.label for clip in read_all("takes/", labels="*_walk_{label}_*")]
    ['cat', 'cat', 'drunk']
    """
    pattern = None if labels is None else _LabelPattern(labels)
    given = [sources] if isinstance(sources, str | os.PathLike | Store | Clip) else list(sources)
    found = [item for source in given for item in _expand(source)]
    settings = checked(options)
    clips: list[Clip] = []
    with grouped():
        wanted = _clip_files([item for item in found if isinstance(item, _File)], tables)
        for item in found:
            if not isinstance(item, _File):
                name, clip = item
                label = pattern.label_of(name) if pattern and name is not None else clip.label
                clips.append(overrule(clip, fps, up, units).replace(label=label))
            elif item in wanted:
                if (kind := wanted.pop(item)) in table_files.FORMATS:
                    held = [overrule(table, fps, up, units) for table in _tables(kind, item, settings)]
                else:
                    held = [read(item.path, fps, up, units, skeleton)]
                for clip in held:
                    label = pattern.label_of(item.path.absolute().as_posix()) if pattern else item.default_label
                    clips.append(clip.replace(label=label))
        if not clips:
            files = [item for item in found if isinstance(item, _File)]
            if len(files) == 1 and files[0].top is None:
                # It says best what the file is, and tries harder to find a table in it.
                return [read(files[0].path, fps, **options)]
            others = f", only {listed(file.path.name for file in files)}" if files else ""
            raise TsbmError(
                f"{listed(given) or 'read_all'}: found no clips{others}; give BVH or AMC files, markers or tables."
            )
    return clips


def _tables(kind: str, file: _File, options: Settings) -> list[Table]:
    try:
        return table_files.read_each(kind, file.path, options)
    except NoTableError:
        if file.top is None:
            raise
        notice(file.path, "skipped, since it holds no table of numbers.")
        return []


def _expand(source: Source) -> Iterator[_File | tuple[str | None, Clip]]:
    """The files that a source stands for, or its named clips if it holds them itself."""
    if isinstance(source, Clip):
        yield None, source
    elif isinstance(source, Store):
        yield from _stored_clips(source)
    elif not isinstance(source, str | os.PathLike) or not os.fspath(source):
        what = "an empty name" if isinstance(source, str) else f"a {type(source).__name__}"
        raise TsbmError(f"Cannot read clips from {what}; give files, folders, globs or a store.")
    elif os.path.isdir(path := expand_home(source)):  # noqa: PTH112 - False for a name that is too long
        yield from (_File(file, path) for file in _walk(path))
    elif os.path.exists(path) or not _WILDCARD.search(str(path)):  # noqa: PTH110
        if is_store(path) or (is_hdf5(path) and not _opens(path)):
            with Store(path) as store:
                yield from _stored_clips(store)
        else:
            yield _File(path, None)
    else:
        yield from _matches(path)


def _opens(path: Path) -> bool:
    """A sound HDF5 file that is no store can be skipped; a damaged one may have been a store."""
    import h5py

    try:
        h5py.File(path, "r").close()
    except OSError:
        return False
    return True


def _stored_clips(store: Store) -> Iterator[tuple[str, Clip]]:
    with grouped():
        for name, clip in store.items():
            if isinstance(clip, Clip):
                yield name, clip if clip.label is not None else clip.replace(label=name)
            else:
                notice(f"{store.path}:{name}", "skipped, since an array has no skeleton.")


def _matches(pattern: Path) -> Iterator[_File | tuple[str | None, Clip]]:
    # Leading folders that exist are taken literally, so "takes [old]/*.bvh" works.
    top = next(folder for folder in pattern.parents if os.path.isdir(folder))  # noqa: PTH112
    rest = pattern.relative_to(top)
    names = glob.glob(str(rest), root_dir=top, recursive=True)  # noqa: PTH207 - Path.glob finds hidden files
    if not names:
        raise TsbmError(f"{pattern}: no file matches; check the folder and the pattern.")
    for path in sorted((top / name for name in names if "__MACOSX" not in name), key=_natural_order):
        if is_store(path):
            yield from _expand(path)
        else:
            yield from (_File(file, top) for file in (_walk(path) if path.is_dir() else [path]))


def _walk(folder: Path) -> Iterator[Path]:
    """A folder's files at any depth. Hidden ones, such as the `._walk.bvh` that macOS adds, are not data."""
    waiting, seen = [folder], set()
    while waiting:
        path = waiting.pop()
        try:
            if not path.is_dir():
                yield path
            elif path.resolve() not in seen:
                seen.add(path.resolve())
                inside = (item for item in path.iterdir() if not item.name.startswith((".", "__MACOSX")))
                waiting += sorted(inside, key=_natural_order, reverse=True)
        except OSError as error:
            raise TsbmError(f"{path}: {str(error.strerror).lower()}; check its permissions.") from error


def _natural_order(path: Path) -> list[tuple[str, str]]:
    """take2 before take10, and the same on every system."""
    return [(re.sub(r"\d+", lambda digits: digits[0].zfill(20), part.lower()), part) for part in path.parts]


def _clip_files(files: list[_File], tables: bool) -> dict[_File, str]:
    """Those of the files that are clips, each take once, with their formats."""
    kinds: dict[_File, str | None] = {}
    seen = set()
    for file in files:
        if (real := os.path.realpath(file.path)) not in seen:
            seen.add(real)
            suffix = file.path.suffix.lower()
            if suffix in (*_CLIP_SUFFIXES, ".c3d", ".trc"):
                kinds[file] = suffix[1:]  # Whatever it holds, it is read: damage must not pass for a skip.
            else:
                kinds[file] = format_of(file.path) if file.top is None or file.path.is_file() else None
    # Of a take saved twice, keep the format that more takes have, so that the clips share a rig.
    counts = Counter(kind for _, kind in {(file.take, kind) for file, kind in kinds.items()})
    candidates = sorted(
        (file for file, kind in kinds.items() if kind in ("bvh", "amc")),
        key=lambda file: (
            file.path.suffix.lower() not in _CLIP_SUFFIXES,
            -counts[kinds[file]],
            kinds[file] != "bvh",
        ),
    )
    first = {file.take: file for file in reversed(candidates)}
    wanted = {file for file in candidates if file.top is None or first[file.take] is file}
    wanted |= {file for file, kind in kinds.items() if kind in (*marker_files.FORMATS, *table_files.FORMATS * tables)}
    for file, kind in kinds.items():
        if kind == "amass" and file.top is not None and not marker_files.has_poses(file.path):
            wanted.remove(file)
            notice(file.path, "skipped, since it holds a body's shape but no motion.")
        elif kind in ("bvh", "amc") and file not in wanted:
            notice(file.path, "skipped, since the same take was read from another file; name a file to read it.")
        elif file not in wanted and (kind != "asf" or not counts["amc"]):
            notice(file.path, "skipped, not a BVH or AMC clip.")
    return {file: kind for file, kind in kinds.items() if kind and file in wanted}


class _LabelPattern:
    """`*` and `?` as in a glob, and `{label}` for as little text as will fit."""

    def __init__(self, pattern: str) -> None:
        if not isinstance(pattern, str) or pattern.count("{label}") != 1:
            raise TsbmError(f"labels is {pattern!r}; give a pattern with one {{label}}, such as '*_{{label}}_*'.")
        self._pattern = pattern
        special = {"{label}": "([^/]+?)", "*": "[^/]*", "?": "[^/]"}
        pieces = re.split(r"(\{label\}|\*|\?)", re.sub(r"\*+", "*", pattern))
        body = "".join(special.get(piece, re.escape(piece)) for piece in pieces)
        self._regex = re.compile(rf"(?:^|(?<=/)){body}\Z", re.IGNORECASE)

    def label_of(self, name: str) -> str:
        """The label in a path, whose extension and leading folders the pattern may leave out."""
        match = self._regex.search(re.sub(r"\.[A-Za-z]\w*\Z", "", name)) or self._regex.search(name)
        if match is None:
            raise TsbmError(
                f"{name}: the name does not fit {self._pattern!r}; change the pattern, or leave the file out."
            )
        return match[1]
