"""Numba compilation, set up the same way everywhere."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code on disk until a file in its folder changes."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**options)(function)
    # With no writable cache folder at all, compile in every process rather than fail.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
        # Numba watches only the function's own file, and would miss changes to callees and constants in others.
        dispatcher._cache._cache_file._source_stamp = _digest(Path(function.__code__.co_filename).parent)
    return cast(Function, dispatcher)


@cache
def _digest(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).digest()
