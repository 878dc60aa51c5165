"""Files of the named sets: from a folder of the user's, from the cache, or downloaded once."""

import os
from pathlib import Path

from tsbm.datasets.checksums import SHA256
from tsbm.datasets.files import format_of
from tsbm.datasets.notices import logger
from tsbm.errors import TsbmError
from tsbm.files import expand_home

_TIMEOUT_SECONDS = 30


def data_folder() -> Path | None:
    """The folder that TSBM_DATA names. While it is set, nothing is downloaded."""
    name = os.environ.get("TSBM_DATA")
    return expand_home(name) if name else None


def fetch(addresses: dict[str, str]) -> dict[str, Path]:
    """Local paths for files named like "cmu137/137.asf", each given with the address that serves it."""
    if folder := data_folder():
        for name in addresses:
            if not (folder / name).is_file():
                raise TsbmError(f"{folder / name}: no such file; put it there, or unset TSBM_DATA to download it.")
        return {name: folder / name for name in addresses}

    import pooch

    cache = expand_home(os.environ.get("TSBM_CACHE") or pooch.os_cache("tsbm"))
    if missing := [name for name in addresses if not (cache / name).exists()]:
        logger.warning("Downloading %d file%s to %s, once.", len(missing), "s" * (len(missing) > 1), cache)
    mirror = os.environ.get("TSBM_MIRROR", "").rstrip("/")
    # pooch would report every file, and every checksum that it was not given.
    chatter = pooch.get_logger()
    was_disabled, chatter.disabled = chatter.disabled, True
    try:
        return {name: _retrieve(name, f"{mirror}/{name}" if mirror else url, cache) for name, url in addresses.items()}
    finally:
        chatter.disabled = was_disabled


def _retrieve(name: str, url: str, cache: Path) -> Path:
    import pooch

    target = cache / name

    def download(url: str, partial: str, owner: object) -> None:
        pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS, chunk_size=1 << 16)(url, partial, owner)
        # Files without a checksum need this: a login page served in their place must not be cached.
        if format_of(partial) != target.suffix[1:]:
            raise ValueError("another kind of file")
        if name in SHA256 and target.suffix != ".bvh":
            # Copies of CMU's files differ in their line ends; the checksums are of those with CRLF.
            file = Path(partial)
            file.write_bytes(file.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))

    try:
        return Path(pooch.retrieve(url, SHA256.get(name), target.name, target.parent, downloader=download))
    except (OSError, ValueError) as error:
        if (response := getattr(error, "response", None)) is not None:
            cause = f"the server answered {response.status_code}; check the subject and trial"
        elif hasattr(error, "request"):
            cause = "the server gave no complete answer; check the connection"
        elif isinstance(error, OSError):
            raise TsbmError(f"{cache}: cannot keep downloads there; set TSBM_CACHE to a writable folder.") from error
        else:
            fault = "checksum is wrong" if "SHA256" in str(error) else "content is not motion capture"
            cause = f"the download's {fault}; try again"
        raise TsbmError(f"{url}: {cause}, or set TSBM_DATA to a folder that holds {name}.") from error
