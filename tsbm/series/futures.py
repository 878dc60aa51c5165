"""Finds the values that a model's inputs take in the steps to be forecast."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets import Table
from tsbm.datasets.notices import listed
from tsbm.errors import TsbmError
from tsbm.series.coding import Coding
from tsbm.series.past import Array
from tsbm.series.sources import Source


def by_series(future: Any, coding: Coding, group: str | None) -> dict[Any, Table]:
    """The table of each series' future. One that names no series goes by None, and serves them all."""
    if future is None:
        return {}
    if not coding.inputs:
        raise TsbmError("future gives the inputs ahead, but the model has none; name them in inputs= and fit again.")
    future = pd.DataFrame(future) if isinstance(future, Mapping) else future
    return Source.of(future, group, [column.name for column in coding.inputs]).table.split()


def inputs_ahead(coding: Coding, history: Table, future: Table | None, steps: int) -> tuple[Table, Array | None]:
    """Return the history proper, and the inputs' features for so many steps after it."""
    if not coding.n_inputs:
        return history, None
    coding.check(history)
    names = listed(column.name for column in coding.inputs if column.width)
    if future is None:
        (measured,) = np.nonzero(~np.isnan(coding.values(history)).all(axis=1))
        end = int(measured[-1]) + 1 if len(measured) else len(history)
        history, future = history[:end], history[end:]
    found = np.full((steps, coding.n_inputs), np.nan)
    rows, wanted = np.arange(steps), history.timeline.future(steps)
    if isinstance(future.index, pd.DatetimeIndex) and isinstance(wanted, pd.DatetimeIndex):
        if (future.index.tz is None) != (wanted.tz is None):
            raise TsbmError("Only one of the history and the future has a time zone; give both one, or neither.")
        rows = future.index.get_indexer(wanted)
    given = (rows >= 0) & (rows < len(future))
    found[given] = coding.input_features(future)[rows[given]]
    if np.isnan(found).any():
        whose = "" if history.group is None else f" of {history.column(history.group)[0]}"
        raise TsbmError(
            f"The model needs {names} for all {steps} steps ahead{whose}, but one is missing or new at "
            f"{wanted[np.isnan(found).any(axis=1).argmax()]}; give them in future= (--future), or shorten the horizon."
        )
    return history, found
