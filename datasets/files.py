"""Reading and writing one clip."""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from tsbm.datasets import marker_files, table_files
from tsbm.datasets.formats import amc, asf, bvh
from tsbm.datasets.formats.text import decode, read_bytes
from tsbm.datasets.markers import Markers
from tsbm.datasets.motion import Motion
from tsbm.datasets.skeleton import Skeleton
from tsbm.datasets.store import HDF5_SIGNATURE
from tsbm.datasets.table import Table
from tsbm.datasets.tables.options import NoTableError, TableOptions, checked
from tsbm.datasets.units import check_positive, metres_in
from tsbm.errors import TsbmError
from tsbm.files import PathLike, atomic_write, expand_home

if TYPE_CHECKING:
    import pandas as pd

Clip = Motion | Markers | Table

_SIGNATURES = {"bvh": bvh.SIGNATURE, "amc": amc.SIGNATURE, "asf": asf.SIGNATURE}
_HEAD = 16384


def format_of(path: PathLike) -> str | None:
    """The format that the start of a file shows, such as "bvh", "amc", "asf", "c3d", "trc" or "csv"; else None."""
    file = expand_home(path)
    return marker_files.format_of(file) or _format_in(decode(read_bytes(file, _HEAD))) or table_files.format_of(file)


def _format_in(text: str) -> str | None:
    """Only the first lines count, so that notes or a script that quote a clip are not taken for one."""
    lines = (line for line in text[:_HEAD].split("\n") if line.strip() and line.lstrip()[0] not in "#/")
    head = "\n".join(islice(lines, 5))
    return next((name for name, signature in _SIGNATURES.items() if signature.search(head)), None)


def read(
    path: PathLike,
    fps: float | None = None,
    up: str | None = None,
    units: str | float | None = None,
    skeleton: PathLike | Skeleton | None = None,
    gaps: bool = False,
    **options: Unpack[TableOptions],
) -> Clip:
    """Read one file, whose format is told by its content. The clip's label is the file's stem.

    BVH, AMC and AMASS give a `Motion`. C3D, TRC and the CSV of Motive, Vicon and DeepLabCut give `Markers`.
    Other CSV, workbooks, Parquet, .npy, .npz, .mat and HDF5 files give a `Table`; `options` such as `sep`, `time`
    and `missing` settle what a table leaves ambiguous.

    `fps`, `up` ("y", "-z", ...) and `units` ("cm", "in", ..., or metres per unit) overrule what the file
    says or suggests. `skeleton` is an AMC clip's ASF file, by default the one beside it, or an AMASS clip's
    rig, as a BVH file or a `Skeleton`. With `gaps`, a BVH file may hold nan, for `MotionModel.fill` to rebuild.

    >>> read("137_04.amc").positions().shape
    (1937, 31, 3)
    """
    file = expand_home(path)
    fps = None if fps is None else check_positive(fps, "fps")
    settings, kind = checked(options), format_of(file)
    if kind in table_files.FORMATS or (kind is None and "sep" in settings):
        return overrule(table_files.read(kind or "csv", file, settings), fps, up, units)
    if kind is not None and kind in marker_files.FORMATS:
        scale = None if units is None else metres_in(units)
        return overrule(marker_files.read(kind, file, fps, scale, skeleton), fps, up, units).replace(label=file.stem)
    data = read_bytes(file)
    text = decode(data)
    kind = _format_in(text)
    if kind == "bvh":
        clip = bvh.parse(text, file, fps, gaps)
    elif kind == "amc":
        clip = amc.parse(
            text, file, fps, None if skeleton is None or isinstance(skeleton, Skeleton) else expand_home(skeleton)
        )
    else:
        if kind is None and text and file.suffix.lower() in table_files.TEXT_SUFFIXES and "git-lfs" not in text[:40]:
            with suppress(NoTableError):  # Mostly words, yet it may have a column of numbers.
                return overrule(table_files.read("csv", file, settings), fps, up, units)
        raise TsbmError(f"{path}: {_why_no_clip(data, kind)}")
    return overrule(clip, fps, up, units).replace(label=file.stem)


def overrule(clip: Clip, fps: float | None, up: str | None, units: str | float | None) -> Clip:
    """The clip with whichever of these the user gave. A table has no axes, and its dates need no rate."""
    if isinstance(clip, Table):
        return clip if fps is None or clip.index.dtype.kind == "M" else clip.replace(fps=fps)
    given = {"fps": fps, "up": up, "metres_per_unit": None if units is None else metres_in(units)}
    return clip.replace(**{name: value for name, value in given.items() if value is not None})


def _why_no_clip(data: bytes, kind: str | None) -> str:
    if kind == "asf":
        return "this is an ASF skeleton, which holds no motion; give one of its .amc clips."
    if not data.strip():
        return "the file is empty; copy or export it again."
    if data.startswith(HDF5_SIGNATURE):
        return "this is an HDF5 file, not one clip; give a BVH or AMC file, or open a store with read_all."
    if data.startswith(b"version https://git-lfs"):
        return "this is a Git LFS pointer, not the clip; fetch it with `git lfs pull`."
    return "this is not a BVH or AMC clip, markers or a table, or its start is damaged; export it as BVH, C3D or CSV."


def write(clip: "Clip | pd.DataFrame", path: PathLike) -> None:
    """Write a clip in the format that the extension names: .bvh for a Motion; .trc, .c3d or .csv for its points.

    A Table or a DataFrame is written as .csv, .tsv, .txt, .xlsx, .parquet, .npz or .npy.
    A file already there is replaced only once the new one is complete.

    >>> write(read("137_04.amc").resample(30), "cat.bvh")
    """
    if isinstance(clip, Table) or hasattr(clip, "iloc"):
        from tsbm.datasets.tables import writing

        writing.write(clip, path)
        return
    if isinstance(clip, Markers) or (isinstance(clip, Motion) and Path(path).suffix.lower() in marker_files.SUFFIXES):
        marker_files.write(clip, path)
        return
    if Path(path).suffix.lower() != ".bvh":
        raise TsbmError(f"{path}: clips are written as BVH, or as points; end the name in .bvh, .trc, .c3d or .csv.")
    if not isinstance(clip, Motion) or not clip.values.size:
        raise TsbmError(f"{path}: there is nothing to write; give one Motion with at least one frame.")
    with atomic_write(path) as temporary:
        # Values can be edited in place, so they go through the constructor's checks again.
        bvh.write(clip.replace(gaps=False), temporary)
