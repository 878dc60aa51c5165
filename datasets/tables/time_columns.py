"""Finding the columns that hold time."""

import re

import numpy as np
import pandas as pd

from tsbm.datasets.formats.text import quoted
from tsbm.datasets.tables import stamps
from tsbm.datasets.tables.cells import is_whole
from tsbm.datasets.tables.clock import Clock
from tsbm.datasets.tables.headings import (
    COUNTER,
    DATE,
    FILLERS,
    SECONDS_IN,
    TIME,
    is_named,
    is_ordered,
    numbers_in,
    sample_of,
    says,
    unit_of,
)
from tsbm.datasets.tables.options import Settings, option
from tsbm.datasets.tables.sheet import Sheet

_UNITS = "|".join(SECONDS_IN)


def find_clock(sheet: Sheet, options: Settings) -> Clock | None:
    """The table's time, in the columns that `time` names or else in those that look like it."""
    if "time" in options:
        places = [sheet.find(name, "time") for name in options["time"] or ()]
    else:
        others = {*(options.get("text") or ()), options.get("group")}
        places = [at for at, name in enumerate(sheet.names) if name not in others]
    filled = [place for place in places if sheet.cells[place].notna().any()]
    for find in (stamps.from_dates, stamps.from_parts, _elapsed, _time_of_day, _frame_numbers):
        if clock := find(sheet, filled, options):
            return clock
    for place in places:
        # Taken for text, such a column would hide skipped and repeated stamps.
        sample = sample_of(sheet.cells[place]) if says(sheet.headings[place], DATE, TIME) else []
        unread = len(set(sample)) > len(sample) / 2 and all(re.search(r"\d\D+\d", text) for text in sample)
        if "time" in options or (unread and numbers_in(sheet, place) is None):
            row = int(sheet.cells[place].notna().argmax())
            raise sheet.error(
                f"{quoted(str(sheet.cells[place].iloc[row]))} in {sheet.names[place]!r} cannot be read as time; "
                f"give {option('date_format')}, or {option('time', 'none')}.",
                row,
            )
    return None


def _elapsed(sheet: Sheet, places: list[int], options: Settings) -> Clock | None:
    """Seconds, or another unit, from some start."""
    for place in places:
        cells, heading = sheet.cells[place], sheet.headings[place]
        if cells.dtype.kind == "m" and ("time" in options or place < sheet.levels or says(heading, TIME)):
            return Clock(pd.Index(cells.dt.total_seconds().to_numpy()), {place: ("duration", None)})
        order = _order_needed(sheet, place, "time" in options)
        if order is not None and (values := numbers_in(sheet, place)) is not None:
            rises = order < 1 or (np.diff(values) > 0).all()
            if rises and (not order or is_ordered(values, order)):
                unit = unit_of(sheet, place) or 1.0
                return Clock(pd.Index(values * unit), {place: ("count", (unit, 0))})
    return None


def _order_needed(sheet: Sheet, place: int, named: bool) -> float | None:
    """The share of steps that must go one way for a column to be time: the vaguer its name, the more."""
    heading, is_float = sheet.headings[place], sheet.cells[place].dtype.kind == "f" and place not in sheet.integers
    if is_named(heading, COUNTER) or (named and not heading and not is_float):
        return None
    if named:
        return 0
    if is_named(heading, rf"(({TIME}|{FILLERS}|{_UNITS})\b ?)+") and says(heading, TIME):
        return None if is_named(heading, "epoch") else 0.8
    # A capital T is a temperature, unless it is in seconds.
    if re.match(r"t($|[\W_])|T[\W_]+m?s\b", heading) and is_named(heading, f"t( ({_UNITS}))?"):
        return 0.95
    is_index = place < sheet.levels or (place == 0 and sheet.labels is not None and not heading)
    if (is_index and is_float) or is_named(heading, "secs?|seconds?|milli(s|seconds)|ms|micros"):
        return 0.95
    return 1 if place == 0 and is_named(heading, "minutes?|hours?|days?") else None


def _time_of_day(sheet: Sheet, places: list[int], options: Settings) -> Clock | None:
    """Times without dates, as seconds from the first midnight."""
    for place in places:
        timely = "time" in options or place == 0 or says(sheet.headings[place], TIME)
        if timely and (clocks := stamps.clocks_in(sheet.cells[place])):
            seconds, known = clocks.seconds.copy(), ~np.isnan(clocks.seconds)
            seconds[known] += 86400 * np.cumsum(np.diff(seconds[known], prepend=0) < -43200)
            if "time" in options or is_ordered(seconds):
                return Clock(pd.Index(seconds), {place: ("clock", clocks.form or "%H:%M:%S")})
    return None


def _frame_numbers(sheet: Sheet, places: list[int], options: Settings) -> Clock | None:
    """They give no rate, but show skipped frames."""
    for place in places:
        counts = "time" in options or is_named(sheet.headings[place], f"({COUNTER})( (no|number|index))?")
        if not counts or (values := numbers_in(sheet, place)) is None or not is_whole(values):
            continue
        steps = np.diff(values[~np.isnan(values)])
        by_ones = np.count_nonzero(steps == 1) > max(np.count_nonzero(steps) / 2, len(steps) / 50)
        if "time" in options or (by_ones and is_ordered(values, 0.9)):
            return Clock(pd.Index(values), {place: ("count", (1, 0))}, counts=True)
    return None
