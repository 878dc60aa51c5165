"""Notices about files, said once for all the files that they apply to."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("tsbm")
_held: ContextVar[dict[str, list[str]] | None] = ContextVar("held notices", default=None)


def listed(names: Iterable[object], most: int = 10) -> str:
    """Names joined by commas, with a count in place of all but the first `most`."""
    every = list(map(str, names))
    return ", ".join(every[:most]) + (f" and {len(every) - most} more" if len(every) > most else "")


def notice(file: object, text: str) -> None:
    """Say something of a file that was read all the same."""
    held = _held.get()
    if held is None:
        logger.warning("%s: %s", file, text)
    else:
        held.setdefault(text, []).append(str(file))


@contextmanager
def grouped() -> Iterator[None]:
    """Hold notices back, and if all goes well give each text once, with the files that it is about."""
    held: dict[str, list[str]] = {}
    token = _held.set(held)
    try:
        yield
    finally:
        _held.reset(token)
    for text, files in held.items():
        notice(listed(files), text)
