"""Marker files and AMASS poses: telling them by their content, reading them, and writing markers."""

import re
import zipfile
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tsbm.datasets.formats import amass, bvh, marker_csv, trc
from tsbm.datasets.formats.text import decode, read_bytes
from tsbm.datasets.markers import Markers
from tsbm.datasets.motion import Motion
from tsbm.datasets.skeleton import Skeleton
from tsbm.errors import TsbmError
from tsbm.files import PathLike, atomic_write, expand_home

_SIGNATURES = {"trc": trc.SIGNATURE, **marker_csv.SIGNATURES}
FORMATS = ("c3d", "amass", *_SIGNATURES)
SUFFIXES = (".c3d", ".trc", ".csv")
_HEAD, _FIRST_LINES = 16384, 8


def format_of(path: Path) -> str | None:
    """The one of `FORMATS` that a file's content shows, if any."""
    head = read_bytes(path, _HEAD)
    # A C3D file starts with the number of its parameters' block, and a key.
    if re.match(rb"[\x01-\x08]P", head):
        return "c3d"
    if head.startswith(b"PK\x03\x04"):
        return "amass" if amass.is_amass(_array_names(path)) else None
    lines = "\n".join(islice((line for line in decode(head).split("\n") if re.search(r"\w", line)), _FIRST_LINES))
    return next((kind for kind, signature in _SIGNATURES.items() if signature.search(lines)), None)


def has_poses(path: Path) -> bool:
    """Whether an AMASS file is a take, and not one of those that hold only a body's shape."""
    return bool(_array_names(path) & {"poses", "pose_body"})


def _array_names(path: Path) -> set[str]:
    with suppress(zipfile.BadZipFile, ValueError, NotImplementedError), zipfile.ZipFile(path) as archive:
        return {name.removesuffix(".npy") for name in archive.namelist()}
    return set()


def read(
    kind: str, path: Path, fps: float | None, scale: float | None, skeleton: PathLike | Skeleton | None
) -> Markers | Motion:
    """A file in one of `FORMATS`. Only AMASS, which gives a Motion, needs a skeleton and its `scale` in metres."""
    if kind == "amass":
        return amass.parse(path, None if skeleton is None else _rig(skeleton), fps, scale)
    if kind == "c3d":
        from tsbm.datasets.formats import c3d

        return c3d.parse(read_bytes(path), path, fps)
    text = decode(read_bytes(path))
    return trc.parse(text, path, fps) if kind == "trc" else marker_csv.parse(kind, text, path, fps)


def _rig(skeleton: PathLike | Skeleton) -> Skeleton:
    if isinstance(skeleton, Skeleton):
        return skeleton
    path = expand_home(skeleton)
    text = decode(read_bytes(path))
    if not bvh.SIGNATURE.search(text):
        raise TsbmError(f"{skeleton}: this is no BVH file; give an SMPL rig in its rest pose, exported as BVH.")
    return bvh.parse_skeleton(text, path)


def write(clip: Markers | Motion, path: PathLike) -> None:
    """Write markers, or a Motion's joints as markers, in the one of `SUFFIXES` that ends the name."""
    from tsbm.datasets.formats import c3d

    writers = {".c3d": c3d.write, ".trc": trc.write, ".csv": marker_csv.write}
    writer = writers.get(Path(path).suffix.lower())
    if writer is None:
        raise TsbmError(f"{path}: markers have no skeleton; end the name in {' or '.join(SUFFIXES)}.")
    if not len(clip):
        raise TsbmError(f"{path}: there is nothing to write; give a clip with at least one frame.")
    with atomic_write(path) as temporary:
        # Points can be edited in place, so they go through the constructor's checks again.
        writer(Markers.from_motion(clip) if isinstance(clip, Motion) else clip.replace(), temporary, Path(path).name)
