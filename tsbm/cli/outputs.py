"""Checking outputs before the work starts, and writing them after it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from tsbm.errors import TsbmError
from tsbm.files import check_writable, expand_home

if TYPE_CHECKING:
    from tsbm.datasets import Markers, Motion

Output = Annotated[str, Parameter(alias="-o")]
Outputs = Annotated[list[str], Parameter(alias="-o")]
Force = Annotated[bool, Parameter(help="Let an output replace an input, or a file of another kind.")]

# What a command can write, by suffix.
BVH, FILMS = {".bvh": "BVH clip"}, {".gif": "GIF", ".mp4": "MP4"}
MARKERS = {".c3d": "C3D file", ".trc": "TRC file", ".csv": "table of markers"}
TABLES = dict.fromkeys((".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".npy", ".npz"), "table")
PICTURES = {".png": "PNG picture", ".svg": "SVG picture", ".pdf": "PDF picture"}
MODEL, STORE = (dict.fromkeys((".h5", ".hdf5"), kind) for kind in ("model", "store"))


def check_outputs(paths: Sequence[str], kinds: dict[str, str], inputs: Sequence[Path], force: bool) -> None:
    """Refuse a name of the wrong format, a place that cannot be written, and the loss of a file."""
    targets = set()
    for path in paths:
        target, kind = check_writable(path), kinds.get(suffix_of(path))
        if kind is None:
            raise TsbmError(f"{path}: this command cannot write that format; end the name in {' or '.join(kinds)}.")
        if suffix_of(path) in FILMS:
            from tsbm.viz.writers import check_format

            check_format(path)
        if target in targets:
            raise TsbmError(f"{path}: this output is named twice; give each its own name.")
        targets.add(target)
        if force or not target.exists():
            continue
        if any(_same_file(target, file) for file in inputs):
            raise TsbmError(f"{path}: this is also an input; choose another name, or add --force to replace it.")
        if target.stat().st_size and kind_of(target) != kind:
            raise TsbmError(f"{path}: this exists and is no {kind}; choose another name, or add --force to replace it.")


def make_folder(path: str) -> Path:
    folder = expand_home(path)
    if folder.exists() and not folder.is_dir():
        raise TsbmError(f"{path}: this is a file; give a folder to write into.")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def suffix_of(path: str) -> str:
    return Path(path).suffix.lower()


def kind_of(file: Path) -> str | None:
    """Which of the kinds that commands write a file is, going by what it holds."""
    from tsbm import datasets
    from tsbm.datasets import table_files
    from tsbm.engine.model_files import is_model_file

    with file.open("rb") as opened:
        start, head = opened.read(8), opened.read(1000)
    if start.startswith(b"\x89PNG") or (start.startswith(b"<?xml") and b"<svg" in head):
        return PICTURES[".png" if start.startswith(b"\x89PNG") else ".svg"]
    if start.startswith(b"%PDF"):  # Any other PDF is a document, which a chart must not replace.
        return PICTURES[".pdf"] if b"/Creator (Matplotlib" in file.read_bytes() else None
    if start.startswith(b"GIF8") or start[4:] == b"ftyp":
        return "GIF" if start.startswith(b"GIF8") else "MP4"
    if datasets.is_store(file) or is_model_file(file):
        return "store" if datasets.is_store(file) else "model"
    kinds = {"bvh": BVH[".bvh"], "c3d": MARKERS[".c3d"], "trc": MARKERS[".trc"], "marker csv": MARKERS[".csv"]}
    # A workbook or a file of arrays may hold more than the table that would replace it.
    kinds |= dict.fromkeys(("csv", "parquet", "npy", *["workbook", "npz"] * table_files.is_written_here(file)), "table")
    return kinds.get(datasets.format_of(file) or "")


def _same_file(target: Path, file: Path) -> bool:
    with suppress(OSError):
        return target.samefile(file)
    return False


@contextmanager
def writing(path: str) -> Iterator[None]:
    """Say that `path` was written, or why not: the system's own message would name a temporary file."""
    try:
        yield
    except OSError as error:
        why = os.strerror(error.errno) if error.errno else error
        raise TsbmError(f"{path}: not written: {why}; free some space or choose another place.") from error
    size = expand_home(path).stat().st_size
    print(f"Wrote {path} ({f'{size / 1e6:.1f} MB' if size >= 1e5 else f'{size / 1e3:.0f} kB'})", flush=True)


def write_film(clips: Sequence["Motion | Markers"], path: str, **settings: Any) -> None:
    from tsbm import viz

    with writing(path):
        viz.animate(clips, path, **settings)


def write_clip(clip: "Motion | Markers", path: str, seed: "Motion | Markers | None" = None) -> None:
    """A file of the clip, or a film of it led in by the last moments of its seed."""
    from tsbm import datasets

    if suffix_of(path) in FILMS:
        write_film([clip], path, seed=None if seed is None else seed[-max(round(2 * seed.fps), 1) :])
    else:
        with writing(path):
            datasets.write(clip, path)
