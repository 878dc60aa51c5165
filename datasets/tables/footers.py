"""Rows that are no data: totals and notes at the end, and empty rows and headers in between."""

import re
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.formats.text import quoted
from tsbm.datasets.notices import listed, notice
from tsbm.datasets.tables.layout import Layout, Row, kind_of
from tsbm.datasets.tables.options import Settings
from tsbm.errors import TsbmError

TAIL_ROWS = 40
_TOTAL = re.compile(r"\W*(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|median|minimum|maximum)\W*", re.I)


def count_footer(tail: list[Row], where: str, layout: Layout) -> int:
    """How many of a file's last rows are notes, totals or empty."""
    end = len(tail)
    while end and (not any(tail[end - 1]) or _is_footer(tail[end - 1], tail[: end - 1], layout)):
        end -= 1
    if skipped := [" ".join(filter(None, row)) for row in tail[end:] if any(row)]:
        notice(where, f"skipped below the table: {listed(map(quoted, skipped), 3)}.")
    return len(tail) - end


def _is_footer(row: Row, above: list[Row], layout: Layout) -> bool:
    place, label = next((place, cell) for place, cell in enumerate(row) if cell)
    if any(other[place : place + 1] == [label] for other in above[:-3]):
        return False
    right, wrong = layout.fit(row)
    if not right:
        return bool(wrong) or _TOTAL.fullmatch(label) is not None or (" " in label and not layout.is_full(row))
    kind = layout.kinds[place] if place < len(layout.kinds) else ""
    if kind_of(label) != "word" or label[0].isdigit():
        return False
    apart = not layout.is_full(row) or not all(map(any, above[-3:]))
    return bool(_TOTAL.fullmatch(label)) or kind == "time" or (kind == "number" and apart)


def rows_to_keep(cells: pd.DataFrame, lines: Any, where: str, layout: Layout, options: Settings) -> Any:
    """A mask without empty rows, or the header again where files were joined."""
    keep = cells.notna().any(axis=1).to_numpy() | bool(options.get("keep_empty"))
    measured = [cells[place] for place in layout.measured if place in cells]
    if not measured or any(column.dtype.kind != "O" for column in measured):
        return keep
    heads = [list(filter(None, row)) for row in (layout.labels, layout.units) if row]
    words = [cell for cell in measured[-1].dropna().unique() if re.match(r"\W*[^\W\d]", str(cell))]
    rows = np.flatnonzero(measured[-1].isin(words))
    for at, found in zip(rows, cells.iloc[rows].to_numpy(object, na_value=""), strict=True):
        row = [str(cell).strip().lstrip("\ufeff") for cell in found]
        if list(filter(None, row)) in heads:
            keep[at] = False
        elif len(measured) > 1 and len(words) < 100 and layout.is_header(row) and not layout.is_units(row):
            raise TsbmError(f"{where}, line {lines[at]}: a second table starts here; save each in a file of its own.")
    return keep
