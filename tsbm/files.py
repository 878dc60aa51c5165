"""Writing a file so that a failure leaves the old one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tsbm.errors import TsbmError

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> Path:
    """Return the file that writing to `path` would replace or create, or say why none can be."""
    target = Path(path).expanduser().resolve()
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
