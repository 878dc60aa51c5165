"""Filled gaps and anomalies of a whole table, in the user's own rows and words."""

from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets import Table
from tsbm.datasets.notices import listed, notice
from tsbm.datasets.runs import runs
from tsbm.series.forecasts import spelt
from tsbm.series.kinds import Amount
from tsbm.series.past import Array
from tsbm.series.sources import Source
from tsbm.series.tables import TableModel

EVENT = "start", "end", "column", "observed", "expected", "score"


def fill(model: TableModel, source: Source) -> Any:
    table, counts = source.table, {}
    likeliest = np.concatenate([model.likeliest(series) for series in table.split().values()])
    values, categories = table.values.copy(), dict(table.categories)
    own_rows = np.isin(np.arange(len(table)), table.rows) | isinstance(source.given, Table)
    for at, guesses in zip(model.targets, likeliest.T, strict=True):
        column = model.coding.columns[at]
        if column.name in table.names and (gaps := np.isnan(model.coding.cells(table, column.name)) & own_rows).any():
            if column.labels:  # The table may lack a word, or number its words in another order.
                words = categories[column.name] = tuple(
                    dict.fromkeys([*categories.get(column.name, ()), *column.labels])
                )
                guesses = np.array([words.index(label) for label in column.labels])[guesses.astype(np.intp)]
            elif isinstance(column, Amount):  # Digits far below the column's variation would only clutter a file.
                guesses = guesses.round(5 - int(np.floor(np.log10(guesses.std() or 1e-9))))
            values[gaps, table.names.index(column.name)], counts[column.name] = guesses[gaps], int(gaps.sum())
    if counts:
        each = listed(f"{count:,} of {name}" for name, count in counts.items())
        notice(table.source or "The table", f"filled {sum(counts.values()):,} cell(s): {each}.")
    filled = source.with_table(table.replace(values=values, categories=categories).replace(saved=table.saved))
    if isinstance(filled, pd.DataFrame | pd.Series):
        filled.attrs = source.given.attrs | {
            "filled": dict(zip(source.labels(list(counts)), counts.values(), strict=True))
        }
    return filled


def scores(model: TableModel, source: Source) -> pd.DataFrame:
    return source.by_row(
        np.concatenate([model.scores(series) for series in source.table.split().values()]), model.names
    )


def events(model: TableModel, source: Source, threshold: float) -> pd.DataFrame:
    rows, labels = [], source.labels(model.names)
    for series, table in source.table.split().items():
        found = model.scores(table)
        flagged, times = found > threshold, source.times_of(table)
        expected = model.likeliest(table, flagged) if flagged.any() else found
        for place, start, stop in zip(*runs(flagged), strict=True):
            column = model.coding.columns[model.targets[place]]
            observed, guesses = table.column(column.name)[start:stop], expected[start:stop, place]
            guesses = np.full(len(guesses), getattr(column, "value", guesses))
            peak = 0 if column.labels else _farthest(observed, guesses)
            event = labels[place], observed[peak], spelt(column, guesses)[peak], found[start:stop, place].max()
            rows.append((series, times[start], times[stop - 1], *event))
    frame = pd.DataFrame(rows, columns=["series", *EVENT]).sort_values("start", kind="stable", ignore_index=True)
    if len(source.table.split()) == 1:
        return frame.drop(columns="series")
    return frame if source.table.group in EVENT else frame.rename(columns={"series": source.table.group})


def _farthest(observed: Array, expected: Array) -> int:
    return int(np.abs(observed - expected).argmax())
