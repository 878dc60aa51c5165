"""What the text formats share: decoding, numbers, and errors that name the line."""

import io
import math
from collections.abc import Sequence
from pathlib import Path

from tsbm.errors import TsbmError

# Files of numbers have too few letters to tell code pages apart: left to choose, detectors read °C as Chinese.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def read_bytes(path: Path, limit: int = -1) -> bytes:
    """A file's content, or its first `limit` bytes."""
    if path.is_dir():
        raise TsbmError(f"{path}: this is a folder; name one file in it, or read them all with read_all.")
    try:
        with path.open("rb") as file:
            return file.read(limit)
    except OSError as error:
        raise TsbmError(f"{path}: {str(error.strerror).lower()}; check the name and permissions.") from error


def encoding_of(data: bytes, candidates: Sequence[str]) -> str | None:
    from chardet import detect

    return detect(data, max_bytes=len(data) + 1, include_encodings=candidates)["encoding"]


def decode(data: bytes) -> str:
    """Text with plain line ends; empty if the bytes are not text. Japanese rigs are often in their own code page."""
    encoding = encoding_of(data, (*ENCODINGS, "cp932"))
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read() if encoding else ""


def error_at(path: Path, line: int, problem: str) -> TsbmError:
    """The error for a problem on a line, counted from 1."""
    return TsbmError(f"{path}, line {line}: {problem}")


def quoted(text: str) -> str:
    """A piece of a file, short and printable enough for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def number(word: str, path: Path, line: int, decimal_comma: bool = True) -> float:
    """A finite number. Programs that follow the locale write it with a decimal comma."""
    try:
        value = float(word.replace(",", ".") if decimal_comma else word)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise error_at(path, line, f"{quoted(word)} is not a finite number; correct it or export the file again.")
    return value
