"""Where the table starts among a file's rows: titles, the header, units, and the first row of data."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from tsbm.datasets.formats.text import quoted
from tsbm.datasets.notices import listed, notice
from tsbm.datasets.tables.cells import BOOLEANS, is_gap, marks_of
from tsbm.datasets.tables.dates import is_clock, is_stamp
from tsbm.datasets.tables.options import NoTableError, Settings, option
from tsbm.errors import TsbmError

Row = list[str]

_HEAD_ROWS, _MOST_CELLS_SEEN = 400, 2000
_UNIT = re.compile(
    r"[\[(].*[\])]|.*[°%/²³^].*|deg.*|units?|yyyy.*|dd\W.*|hh\W.*|-+"
    r"|[kmµμuncdhMG]?(m|s|g|V|A|W|Wh|Pa|Hz|N|J|K|L|l|bar|T|VA|var)\d?"
    r"|[CF]|ppm|ppb|rpm|psi|dB|lux|mph|knots|sec|min|h|hr|mn|mo|dy|#?yr|rad|pct|percent"
    r"|EUR|USD|[$€£]|TS|RN|Avg|Smp|Tot|Min|Max|UTC"
)


def kind_of(cell: str) -> str:
    """One of "number", "time" and "word", or nothing for a gap."""
    if is_gap(cell):
        return ""
    if marks_of(cell) or cell.lower() in BOOLEANS:
        return "number"
    return "time" if is_stamp(cell) or is_clock(cell) else "word"


@dataclass
class Layout:
    """`kinds` says what each column mostly holds. Data starts at row `start`."""

    kinds: list[str]
    labels: Row | None = None
    units: Row | None = None
    start: int = 0

    @property
    def measured(self) -> list[int]:
        """The columns of numbers and times."""
        return [place for place, kind in enumerate(self.kinds) if kind in ("number", "time")]

    def fit(self, row: Row) -> tuple[int, int]:
        """How many cells in the measured columns hold what the column does, and how many hold something else."""
        pairs = [(kind_of(row[place]), self.kinds[place]) for place in self.measured[:60] if place < len(row)]
        return sum(own == kind for own, kind in pairs), sum(own not in ("", kind) for own, kind in pairs)

    def is_data(self, row: Row) -> bool:
        right, wrong = self.fit(row)
        time = next((cell for cell, kind in zip(row, self.kinds, strict=False) if kind == "time"), "")
        if time:  # One that is mistyped is still data, to be refused later.
            return kind_of(time) == "time" or (time[0].isdigit() and right >= wrong)
        return right > wrong or (right > 0 and kind_of(row[0]) == self.kinds[0] == "number")

    def is_full(self, row: Row) -> bool:
        """Whether a row reaches across the table as a header does, and a title does not."""
        used = [place for place, kind in enumerate(self.kinds) if kind]
        filled = [place for place in used if place < len(row) and row[place]]
        return len(filled) >= max(len(used) / 2, 2) or filled[-1:] == used[-1:]

    def is_header(self, row: Row) -> bool:
        """Whether a row is nothing but names."""
        words, (right, wrong) = list(filter(None, row)), self.fit(row)
        return right == 0 < wrong and len(set(words)) > len(words) / 2 and self.is_full(row)

    def is_units(self, row: Row) -> bool:
        cells = list(filter(None, row))
        dashes = len(cells) > 1 and not "".join(cells).strip("-")
        if (all(map(is_gap, cells)) and not dashes) or self.is_data(row):
            return False
        timeless = any(kind == "time" and not cell for cell, kind in zip(row, self.kinds, strict=False))
        return timeless or 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) >= len(cells)


def head_rows(options: Settings) -> int:
    """How many of a file's first rows `find_layout` needs."""
    header = options.get("header")
    return _HEAD_ROWS + (header if isinstance(header, int) else 0)


def thinned(rows: list[Row]) -> list[Row]:
    """Few enough rows to look at every cell."""
    return rows[:: max(sum(map(len, rows)) // _MOST_CELLS_SEEN, 1)]


def find_layout(rows: list[Row], where: str, options: Settings, names_first: bool) -> Layout:
    """From a file's first rows. `names_first` says that the first is text, whatever it looks like."""
    header = options.get("header")
    layout = Layout(_column_kinds(rows[header:] if isinstance(header, int) else rows))
    names: int | None
    if isinstance(header, int):
        if not layout.kinds:
            raise TsbmError(f"{where}: no data follows line {header}; give the names' line in {option('header')}.")
        names = header - 1
        first = next((at for at in range(header, len(rows)) if not layout.is_units(rows[at])), header)
    else:
        first = _first_data_row(rows, layout, where)
        names = None if header == "none" else _header_row(rows[:first], layout)
        if header is names is None and ((names_first and not first) or _is_numeric_header(rows[first:], where)):
            names, first = first, first + 1
    titles, layout.start = rows[: first if names is None else names], first
    if names is not None:
        layout.labels = _names(rows[names], titles)
        units = [at for at in range(names + 1, first) if layout.is_units(rows[at])]
        layout.units = [cell.strip("[]() ") for cell in rows[units[0]]] if units else None
        layout.start = max([names, *units]) + 1
        while layout.start < first and _is_note(rows[layout.start], layout):
            titles.append(rows[layout.start])
            layout.start += 1
    if skipped := [text for row in titles if (text := " ".join(filter(None, row))) and not text.startswith("sep=")]:
        notice(where, f"skipped above the table: {listed(map(quoted, skipped), 3)}; see {option('header')}.")
    return layout


def _is_note(row: Row, layout: Layout) -> bool:
    return not layout.is_full(row) and not layout.fit(row)[0] and not all(map(is_gap, row))


def _column_kinds(rows: list[Row]) -> list[str]:
    rows = [row for row in rows if any(row)]
    kinds = [list(map(kind_of, row)) for row in thinned(rows[len(rows) // 3 :])]
    kinds = [row for row in kinds if "number" in row or "time" in row] or kinds
    counts = [Counter(filter(None, column)) for column in zip_longest(*kinds, [""] * max(map(len, rows), default=0))]
    return [max(("time", "number", "word"), key=count.__getitem__) if count else "" for count in counts]


def _first_data_row(rows: list[Row], layout: Layout, where: str) -> int:
    """Settings above the header, such as a latitude, can look like data too."""
    first = next((at for at, row in enumerate(rows) if layout.is_data(row)), None)
    if first is None:
        remedy = f"if it is a table, give {option('sep')} and {option('header')}"
        raise NoTableError(f"{where}: found no rows of numbers or dates; {remedy}.")
    has_header, like_data = _header_row(rows[:first], layout) is not None, 0
    for at in range(first, min(first + 60, len(rows) - 1)):
        row, after_blank = rows[at], not any(rows[at - 1])
        apart = after_blank or (len(layout.measured) > 1 and (like_data < at - first or not has_header))
        if apart and row not in rows[:first] and layout.is_header(row):
            return next((later for later in range(at, len(rows)) if layout.is_data(rows[later])), first)
        like_data += layout.is_data(row) and layout.is_full(row)
        if like_data > 3:
            break
    return first


def _header_row(rows: list[Row], layout: Layout) -> int | None:
    """The last row that reaches across the table, unless it holds units or faulty data under such a row."""
    full = [at for at, row in enumerate(rows) if layout.is_full(row) and not all(map(is_gap, row))]
    while len(full) > 1 and full[-1] - full[-2] == 1:
        upper, lower = (list(filter(None, rows[at])) for at in full[-2:])
        units = layout.is_units(rows[full[-1]]) and (len(upper) > 1 or not lower[0].isalpha())
        faulty = layout.fit(rows[full[-1]])[0] > 0 or len(set(lower)) == 1 < len(lower)
        if len(upper) < len(lower) or not (units or (faulty and layout.is_header(rows[full[-2]]))):
            break
        full.pop()
    return full[-1] if full else None


def _is_numeric_header(rows: list[Row], where: str) -> bool:
    """Names such as 0, 1, 2, which pandas writes. Other rising whole numbers may be names or data."""
    indexed = not rows[0][0]
    names, later = rows[0][indexed:], [row[indexed:] for row in rows[1:60] if any(row)]
    if not later or not all(map(str.isdecimal, names)):
        return False
    numbers = list(map(int, names))
    unlike_data = not any(all(cell.lstrip("-").isdecimal() for cell in row) for row in later)
    if numbers == list(range(len(numbers))) and (indexed or (unlike_data and len(numbers) > 1)):
        return True
    rising = len(numbers) > 2 and (np.diff(numbers) > 0).all()
    if rising and len(later) > 5 and not any(row[0].lstrip("-").isdecimal() for row in later if row):
        remedy = f"give its line in {option('header')}, or 'none'"
        raise TsbmError(f"{where}: {quoted(' '.join(names))} may be names or data; {remedy}.")
    return False


def _names(header: Row, above: list[Row]) -> Row:
    """The header's cells. Where they repeat, as x, y, x, y do, the row above says whose they are, and is used up."""
    # NumPy's savetxt writes its header as a comment.
    names = [re.sub(r"^# (?!of )", "", header[0]), *header[1:]] if header else []
    filled = list(filter(None, names))
    if not above or len(set(filled)) == len(filled) or sum(map(bool, above[-1])) < 2:
        return names
    upper = above.pop() + [""] * len(names)
    owners = [next(filter(None, upper[place::-1]), "") for place in range(len(names))]
    return [name and f"{owner} {name}".strip() for owner, name in zip(owners, names, strict=False)]
