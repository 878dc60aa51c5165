"""The errors that tsbm raises on purpose. Each message is one line: the place, the cause, the remedy."""


class TsbmError(ValueError):
    """Input that tsbm cannot use. The command line prints these without a traceback."""


class DivergenceError(TsbmError):
    """Training or generation ran away from the data."""
