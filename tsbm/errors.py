"""The errors that tsbm raises on purpose. Each message is one line: the place, the cause, the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class TsbmError(ValueError):
    """Input that tsbm cannot use. The command line prints these without a traceback."""


class DivergenceError(TsbmError):
    """Training or generation ran away from the data."""


@contextmanager
def about(name: str) -> Iterator[None]:
    """Say in any refusal which input it is about."""
    try:
        yield
    except TsbmError as error:
        raise TsbmError(f"{name}: {error}") from None
