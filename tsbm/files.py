"""Writing a file so that a failure leaves the old one whole."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tsbm.errors import TsbmError

PathLike = str | os.PathLike[str]


def expand_home(path: PathLike) -> Path:
    """Expand `~`. In "~take.bvh" it is part of the name, where `Path.expanduser` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def check_writable(path: PathLike) -> Path:
    """Return the file that writing to `path` would replace or create, or say why none can be."""
    target = expand_home(path).resolve()
    if target.exists() and not target.is_file():
        raise TsbmError(f"{path}: this is a folder or a device; give the name of a file.")
    if not target.parent.is_dir():
        raise TsbmError(f"{path}: the folder {target.parent} does not exist; create it or choose another.")
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise TsbmError(f"{path}: no permission to write there; choose another place.")
    return target


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which becomes `path` if the block succeeds."""
    target = check_writable(path)
    temporary = target.with_name(f".tsbm-{secrets.token_hex(6)}{target.suffix}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def atomic_hdf5(path: PathLike) -> Iterator[Any]:
    """Yield a new `h5py.File`, which becomes `path` if the block succeeds. A full disk is an `OSError`."""
    import h5py

    with atomic_write(path) as temporary:
        # From version 1.10 on, HDF5 also checksums its own records of shapes and types.
        # It crashes if cached chunks cannot be written when their dataset closes, so none are cached.
        file = h5py.File(temporary, "w", libver=("v110", "v110"), rdcc_nbytes=0)
        try:
            yield file
        except BaseException:
            with suppress(OSError, RuntimeError):  # The first error is the one to tell.
                file.close()
            raise
        try:
            file.close()
        except RuntimeError as error:
            raise system_error(error) or error from None


def system_error(error: Exception) -> OSError | None:
    """Return the failure of the system, such as a full disk, that one of h5py's errors tells of."""
    found = re.search(r"errno = ([1-9]\d*)", str(error))
    return OSError(int(found[1]), os.strerror(int(found[1]))) if found else None
