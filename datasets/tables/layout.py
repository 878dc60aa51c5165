"""Where the table lies among a file's rows: titles, the header, units, the data and footers."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.formats.text import quoted
from tsbm.datasets.notices import listed, notice
from tsbm.datasets.tables.cells import BOOLEANS, is_gap, marks_of
from tsbm.datasets.tables.dates import is_clock, is_stamp
from tsbm.datasets.tables.options import NoTableError, TableOptions, option
from tsbm.errors import TsbmError

Row = list[str]

HEAD_ROWS, TAIL_ROWS = 400, 40
_UNIT = re.compile(
    r"[\[(].*[\])]|.*[°%/²³^].*|deg.*|units?|yyyy.*|dd\W.*|hh\W.*|-+|[kmµμuncdhMG]?(m|s|g|V|A|W|Wh|Pa|Hz|N|J|K|L|l|bar|T|VA|var)\d?"
    r"|[CF]|ppm|ppb|rpm|psi|dB|lux|mph|knots|sec|min|h|rad|pct|percent|EUR|USD|[$€£]|TS|RN|Avg|Smp|Tot|Min|Max|UTC"
)
_TOTAL = re.compile(
    r"\W*(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|median|min(imum)?|max(imum)?|count|std)\W*", re.I
)


@dataclass
class Layout:
    """`kinds` says what each column mostly holds: "number", "time", "word" or nothing. Data starts at row `start`."""

    labels: Row | None
    units: Row
    start: int
    kinds: list[str]

    def fit(self, row: Row) -> tuple[int, int]:
        """How many cells of numbers' and times' columns hold one, and how many hold something else."""
        pairs = [
            (_kind(cell), kind) for cell, kind in zip(row[:60], self.kinds, strict=False) if kind in ("number", "time")
        ]
        return sum(own == kind for own, kind in pairs), sum(own not in ("", kind) for own, kind in pairs)

    def is_data(self, row: Row) -> bool:
        right, wrong = self.fit(row)
        times = [_kind(cell) for cell, kind in zip(row, self.kinds, strict=False) if kind == "time"]
        return (
            times[0] == "time"
            if times and times[0]
            else right > wrong or (right > 0 and _kind(row[0]) == self.kinds[0] == "number")
        )

    def is_full(self, row: Row) -> bool:
        """Whether a row reaches across the table as a header does, and a title does not."""
        used = [place for place, kind in enumerate(self.kinds) if kind]
        filled = [place for place in used if place < len(row) and row[place]]
        return len(filled) > len(used) / 2 or (bool(filled) and filled[-1] == used[-1])


def _kind(cell: str) -> str:
    if is_gap(cell):
        return ""
    if (marks_of(cell) and not re.fullmatch(r"\d\d?\.\d\d\.\d+", cell)) or cell.lower() in BOOLEANS:
        return "number"
    return "time" if is_stamp(cell) or is_clock(cell) else "word"


def find_layout(rows: list[Row], where: str, options: TableOptions, names_first: bool) -> Layout:
    """From a file's first rows. `names_first` says that the first is text, whatever it looks like."""
    header = options.get("header")
    layout = Layout(None, [], 0, _column_kinds(rows[header:] if isinstance(header, int) else rows))
    if isinstance(header, int):
        if header >= len(rows):
            raise TsbmError(
                f"{where}: no data follows line {header}; give the line of the names in {option('header')}."
            )
        above: int | None = header - 1
        first = next((at for at in range(header, len(rows)) if not _is_units(rows[at], layout)), header)
    else:
        first = next((at for at, row in enumerate(rows) if layout.is_data(row)), -1)
        if first < 0 or not any(kind in ("number", "time") for kind in layout.kinds):
            raise NoTableError(
                f"{where}: found no rows of numbers or dates; if it is a table, give {option('sep')} and {option('header')}."
            )
        first = _after_preamble(rows, first, layout)
        if header is None and (
            (names_first
            and first == 0)
            or (_header_row(rows[:first], layout) is None and _is_numeric_header(rows[first:], where))
        ):
            first += 1
            above = first - 1
        else:
            above = None if header == "none" else _header_row(rows[:first], layout)
    layout.start = first
    titles = rows[:first] if above is None else rows[:above]
    if above is not None:
        layout.labels = _names(rows[above], titles)
        between = [
            at for at in range(above + 1, first) if not all(map(is_gap, rows[at])) and _is_units(rows[at], layout)
        ]
        layout.units = [cell.strip("[]() ") for cell in rows[between[0]]] if between else []
        layout.start = max([above, *between]) + 1
        while layout.start < first and not layout.is_full(rows[layout.start]):
            titles.append(rows[layout.start])
            layout.start += 1
    if skipped := [text for row in titles if (text := " ".join(filter(None, row))) and not text.startswith("sep=")]:
        notice(where, f"skipped above the table: {listed(map(quoted, skipped), 3)}; see {option('header')}.")
    return layout


def _column_kinds(rows: list[Row]) -> list[str]:
    rows = [row for row in rows if any(row)]
    late = rows[len(rows) // 3 :]
    kinds = [list(map(_kind, row)) for row in late[:: max(len(late) * len(max(late, key=len, default=[])) // 4000, 1)]]
    kinds = [row for row in kinds if "number" in row or "time" in row] or kinds
    counts: list[Counter[str]] = [Counter() for _ in max(rows, key=len, default=[])]
    for row in kinds:
        for count, kind in zip(counts, row, strict=False):
            count[kind] += bool(kind)
    return [max(("time", "number", "word"), key=count.__getitem__) if count.total() else "" for count in counts]


def _after_preamble(rows: list[Row], first: int, layout: Layout) -> int:
    """The first row of data, given that settings above the header, such as a latitude, can look like data too."""
    if sum(kind in ("number", "time") for kind in layout.kinds) == 1 and all(map(any, rows[first : first + 40])):
        return first
    has_header = _header_row(rows[:first], layout) is not None
    for at in range(first + 1, min(first + 40, len(rows) - 1)):
        row, looks = rows[at], [layout.is_data(row) and layout.is_full(row) for row in rows[first:at]]
        if (
            row in rows[:first]
            or not _is_header(row, layout)
            or (sum(looks) > (1 if has_header else 3)
            and layout.kinds[0] == "number")
            or sum(looks) > 3
        ):
            continue
        if not any(rows[at - 1]) or not all(looks) or (not has_header and len(looks) < 3):
            return next((later for later in range(at, len(rows)) if layout.is_data(rows[later])), first)
    return first


def _is_header(row: Row, layout: Layout) -> bool:
    words = [cell for cell in row if cell]
    return layout.is_full(row) and layout.fit(row)[0] == 0 < layout.fit(row)[1] and len(set(words)) > len(words) / 2


def _is_numeric_header(rows: list[Row], where: str) -> bool:
    """Names such as 0, 1, 2, which pandas writes. Other rising whole numbers may be names or data."""
    cells, later = rows[0], [row for row in rows[1:60] if any(row)]
    names = cells[1:] if not cells[0] else cells
    if not later or not all(map(str.isdecimal, names)):
        return False
    apart = not any(all(cell.lstrip("-").isdecimal() for cell in row[len(cells) - len(names) :]) for row in later)
    numbers = list(map(int, names))
    if numbers == list(range(len(numbers))) and (not cells[0] or (apart and (len(numbers) > 1 or len(later) > 20))):
        return True
    if not cells[0] and all(row[0] for row in later) and len(set(names)) == len(names) and apart:
        return True
    if (
        apart
        and len(later) > 5
        and len(numbers) > 2
        and (np.diff(numbers) > 0).all()
        and all(marks_of(row[0]) and not row[0].isdecimal() for row in later)
    ):
        raise TsbmError(
            f"{where}: {quoted(' '.join(cells))} may be names or data; give its line in {option('header')}, or 'none'."
        )
    return False


def _is_units(row: Row, layout: Layout) -> bool:
    cells = [cell for cell in row if cell]
    if layout.is_data(row) or not cells:
        return False
    timeless = any(kind == "time" and not cell for cell, kind in zip(row, layout.kinds, strict=False))
    return timeless or 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) >= len(cells)


def _header_row(rows: list[Row], layout: Layout) -> int | None:
    """The last row that reaches across the table, unless it holds the units of a row above it."""
    full = [at for at, row in enumerate(rows) if layout.is_full(row) and not all(map(is_gap, row))]
    while len(full) > 1 and _is_units(rows[full[-1]], layout):
        upper, lower = (sum(map(bool, rows[at])) for at in full[-2:])
        if full[-1] - full[-2] > 1 or upper < lower or (lower == upper == 1 and rows[full[-1]][0].isalpha()):
            break
        full.pop()
    return full[-1] if full else None


def _names(header: Row, above: list[Row]) -> Row:
    """The header's cells. Where they repeat, as x, y, x, y do, the row above says whose they are."""
    # NumPy's savetxt writes its header as a comment.
    names = [re.sub(r"^# (?!of )", "", header[0]), *header[1:]] if header else []
    filled = [name for name in names if name]
    if above and len(set(filled)) < len(filled) and sum(map(bool, above[-1])) > 1:
        owners = pd.Series(above.pop()).replace("", None).reindex(range(len(names))).ffill().fillna("")
        return [f"{owner} {name}".strip() for owner, name in zip(owners, names, strict=True)]
    return names


def count_footer(tail: list[Row], where: str, layout: Layout) -> int:
    """How many of a file's last rows are notes, totals or empty."""
    firsts = Counter(row[0] for row in tail if row)
    count = 0
    for at in reversed(range(len(tail))):
        row = tail[at]
        right, wrong = layout.fit(row)
        total = (
            any(row)
            and _TOTAL.fullmatch(next(filter(None, row)))
            and (firsts[row[0]] == 1 or (not row[0] and layout.kinds[0] == "time"))
        )
        labelled = (
            wrong
            and _kind(row[0]) == "word" != layout.kinds[0]
            and (layout.kinds[0] == "time" or not all(map(any, tail[max(at - 3, 0) : at])) or not layout.is_full(row))
        )
        note = (
            not right
            and any(_kind(cell) for cell in row)
            and (wrong or (not layout.is_full(row) and firsts[row[0]] == 1 and len(row[0].split()) > 1))
        )
        if any(row) and not (total or labelled or note):
            break
        count += 1
    if skipped := [" ".join(filter(None, row)) for row in tail[len(tail) - count :] if any(row)]:
        notice(where, f"skipped below the table: {listed(map(quoted, skipped), 3)}.")
    return count


def rows_to_keep(cells: pd.DataFrame, lines: Any, where: str, layout: Layout, options: TableOptions) -> Any:
    """A mask without empty rows, or the header again where files were joined."""
    keep = cells.notna().any(axis=1).to_numpy(copy=True)
    if options.get("keep_empty"):
        keep[:] = True
    data = [place for place, kind in enumerate(layout.kinds) if kind in ("number", "time") and place in cells]
    if not data or any(cells[place].dtype.kind != "O" for place in data):
        return keep
    worded = (
        cells[data[-1]].astype(str).str.contains(r"^\W*[^\W\d]", na=False).to_numpy()
        & cells[data[-1]].notna().to_numpy()
    )
    for at in np.flatnonzero(worded)[:5000]:
        row = ["" if pd.isna(cell) else str(cell).strip().lstrip("\ufeff") for cell in cells.iloc[at]]
        if layout.labels and list(filter(None, row)) in (
            list(filter(None, layout.labels)),
            list(filter(None, layout.units)),
        ):
            keep[at] = False
        elif len(data) > 1 and _is_header(row, layout) and not _is_units(row, layout):
            raise TsbmError(
                f"{where}, line {lines[at]}: a second table starts here, with other columns; save each in a file of its own."
            )
    return keep
