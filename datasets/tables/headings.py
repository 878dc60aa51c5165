"""What a column's name and a sample of its cells suggest."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from tsbm.datasets.rotations import Floats
from tsbm.datasets.tables.cells import is_gap, is_whole, read_column
from tsbm.datasets.tables.dates import is_clock
from tsbm.datasets.tables.sheet import Sheet

DATE = r"date|datum|fecha|datetime|day|dt|ds|month|period|yyyymm\w*"
TIME = (
    r"time|zeit|uhrzeit|heure|hora|tiempo|temps|ora|tijd|timestamp|stamp|zeitstempel|epoch|unix(time(stamp)?)?|ts"
    r"|elapsed"
)
FILLERS = r"in|utc|gmt|local|start|since|of|sample|relative|rel|system|device|posix|hh|mm|ss|hhmm(ss)?"
COUNTER = r"frame|sample|step|timestep|tick|time idx|time step|week|period"
SECONDS_IN = {
    "s|secs?|seconds?": 1.0,
    "ms|msecs?|milli(s|seconds?)": 1e-3,
    "[uµμ]s|usecs?|micro(s|seconds?)": 1e-6,
    "ns|nano(s|seconds?)": 1e-9,
    "mins?|minutes?": 60.0,
    "h|hrs?|hours?": 3600.0,
    "d|days?": 86400.0,
}
_ROW_NUMBER = r"index|idx|no|nr|id|row( ?(id|no|number))?|record|instant|line|level 0|s no|sr no"


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()))


def says(heading: str, *patterns: str) -> bool:
    """Whether one of a name's words fits."""
    return bool(re.search(rf"\b({'|'.join(patterns)})\b", _words(heading)))


def is_named(heading: str, pattern: str) -> bool:
    """Whether a name's words, in lower case and joined by spaces, fit as a whole."""
    return bool(re.fullmatch(pattern, _words(heading)))


def unit_of(sheet: Sheet, place: int) -> float | None:
    """The seconds in the unit that a column's name, or the row of units, gives."""
    heading = f"{sheet.headings[place]} {sheet.units[place] if sheet.units else ''}"
    return next((seconds for pattern, seconds in SECONDS_IN.items() if says(heading, pattern)), None)


def sample_of(cells: pd.Series) -> list[str]:
    """Some of a column's cells as text; none of a column of numbers."""
    if cells.dtype.kind in "biuf":
        return []
    spread = pd.concat([cells.iloc[1:3], cells.iloc[:: max(len(cells) // 40, 1)]]).dropna()
    texts = [str(cell).strip() for cell in (spread if len(spread) else cells.dropna().iloc[:40])]
    return [text for text in texts if not is_gap(text)]


def mostly(cells: pd.Series, test: Callable[[str], object]) -> bool:
    sample = sample_of(cells)
    return sum(bool(test(text)) for text in sample) > len(sample) / 2


def numbers_in(sheet: Sheet, place: int) -> Floats | None:
    """A column as finite numbers and NaN, or None if it is text."""
    cells = sheet.cells[place]
    if cells.dtype.kind in "iuf" or mostly(cells, re.compile(r"\d+").fullmatch):
        values = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    elif mostly(cells, is_clock) or (column := read_column(sheet, place)).kind not in ("real", "integer"):
        return None
    else:
        values = column.values
    return np.where(np.isfinite(values), values, np.nan) if np.isfinite(values).any() else None


def is_ordered(values: Floats, share: float = 0.8) -> bool:
    """Whether values mostly rise or mostly fall, or are even steps in another order."""
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    if not steps.any():
        return len(values) == 1
    if max(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) >= share * np.count_nonzero(steps):
        return True
    levels = np.unique(values)
    return len(levels) > max(len(values) / 2, 6) and share_even(levels) > 0.9


def share_even(values: Floats) -> float:
    """The share of steps that are the usual one, and not zero."""
    steps = np.diff(values[~np.isnan(values)])
    return float((np.abs(steps - np.median(steps)) < 0.05 * np.abs(np.median(steps))).mean()) if len(steps) else 0.0


def numbers_rows(sheet: Sheet, place: int, has_time: bool) -> bool:
    """Whether a column only numbers or labels the rows, as the index that pandas and R write does."""
    heading = sheet.headings[place]
    if not heading and place < sheet.levels:
        return True
    unnamed = place == 0 and heading in ("", "#")
    if not unnamed and (place > 2 + sheet.levels or not is_named(heading, f"{_ROW_NUMBER}|{COUNTER}")):
        return False
    cells = sheet.cells[place].dropna()
    if cells.dtype.kind not in "iuf":
        return unnamed and sheet.labels is not None and cells.is_unique and read_column(sheet, place).kind == "text"
    values = cells.to_numpy(np.float64)
    if len(values) < 2 or not is_whole(values):
        return False
    by_ones = np.median(np.diff(values)) == 1 or np.median(np.diff(np.sort(values))) == 1
    if unnamed and sheet.labels is not None:  # Joined tables count anew, and filtered ones skip.
        return bool(by_ones or cells.is_unique)
    return bool(by_ones and cells.is_unique and (has_time or not unnamed))
