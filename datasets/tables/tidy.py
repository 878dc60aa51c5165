"""From a sheet's cells to a Table."""

import numpy as np
import pandas as pd

from tsbm.datasets.formats.text import quoted
from tsbm.datasets.notices import listed
from tsbm.datasets.rotations import Floats
from tsbm.datasets.table import Table
from tsbm.datasets.tables import steps
from tsbm.datasets.tables.cells import is_gap, read_column
from tsbm.datasets.tables.clock import Clock
from tsbm.datasets.tables.codes import clear_codes
from tsbm.datasets.tables.headings import numbers_rows
from tsbm.datasets.tables.options import NoTableError, Settings, option
from tsbm.datasets.tables.repeats import by_frame, find_group
from tsbm.datasets.tables.saved import Saved
from tsbm.datasets.tables.sheet import Sheet
from tsbm.datasets.tables.spacing import Places, Rows
from tsbm.datasets.tables.time_columns import find_clock
from tsbm.datasets.tables.timeline import Timeline
from tsbm.datasets.tables.zones import in_zone


def tidy(sheet: Sheet, options: Settings) -> Table:
    """Find the time, read the other columns, and put the rows on even steps."""
    if not len(sheet.cells):
        raise NoTableError(f"{sheet.where}: there are no rows of data; give a table with at least one.")
    clock = find_clock(sheet, options)
    places = _data_columns(sheet, clock, options)
    if not places and (sheet.lines is not None or not clock):
        raise NoTableError(f"{sheet.where}: there is nothing but time and row numbers; check {option('sep')}.")
    texts = [sheet.find(name, "text") for name in options.get("text", [])]
    missing, decimal = options.get("missing", []), options.get("decimal")
    columns = {name: read_column(sheet, at, missing, at in texts, decimal) for name, at in places.items()}
    for name, column in columns.items() if sheet.spelling else ():
        # The spelling keeps these cells' text, so that other formats can be given numbers.
        if column.kind != "text" and sheet.cells[places[name]].dtype.kind == "O":
            dtype = "boolean" if column.kind == "boolean" else float
            sheet.cells[places[name]] = pd.Series(column.values, copy=True).astype(dtype)
    codes = clear_codes(sheet, columns, options)
    values = np.empty((len(sheet.cells), len(columns)))
    for at, column in enumerate(columns.values()):
        values[:, at] = column.values
    kept = _untimed_rows(sheet) if clock is None else _timed_rows(sheet, clock, values)
    group = find_group(sheet, clock, columns, kept, options)
    series = np.zeros(len(kept), np.intp) if group is None else pd.factorize(columns[group].values[kept])[0]
    timeline, frames = _counted(sheet, series) if clock is None else _timed(sheet, clock, kept, series, options)
    values = by_frame(sheet, values, columns, frames, timeline.index, options)
    if group is not None:
        at = list(columns).index(group)
        values[:, at] = pd.Series(values[:, at]).ffill()
    return Table(
        values,
        list(columns),
        timeline=timeline,
        types={name: column.kind for name, column in columns.items()},
        categories={name: column.words for name, column in columns.items() if column.kind == "text"},
        group=group,
        codes=codes,
        units={name: sheet.units[at] for name, at in places.items() if sheet.units and sheet.units[at]},
        saved=Saved(sheet, clock, places, frames, timeline.index, values.copy()),
    )


def _data_columns(sheet: Sheet, clock: Clock | None, options: Settings) -> dict[str, int]:
    """The place of each column that is not time, a row number, or empty and unnamed."""
    places, asked = {}, {*options.get("text", []), options.get("group")}
    for place, name in enumerate(sheet.names):
        cells = sheet.cells[place]
        blank = not sheet.headings[place] and sheet.lines is not None and not cells.count()
        if blank or (clock and place in clock.forms):
            continue
        if name in asked or not numbers_rows(sheet, place, clock is not None):
            places[name] = place
        elif not clock and cells.dtype.kind in "iuf" and (cells.diff().abs() > 1).any():
            sheet.notice(f"the row numbers in {name!r} jump; if rows are missing there, give {option('time', name)}.")
    if renamed := [name for name, at in places.items() if sheet.headings[at] not in ("", name)]:
        sheet.notice(f"columns that repeat a name were renamed: {listed(renamed)}.")
    return places


def _untimed_rows(sheet: Sheet) -> Places:
    """All of them. Without time, nothing says whether an empty row was a gap, unless every other row is one."""
    jumps = np.flatnonzero(np.diff([] if sheet.lines is None else sheet.lines) > 1)
    if 0 < len(jumps) < 0.9 * (len(sheet.cells) - 1):
        remedy = "if they are gaps, give keep_empty=True (--keep-empty)"
        sheet.notice(f"empty rows were skipped, the first after {sheet.place(jumps[0])}; {remedy}.")
    return np.arange(len(sheet.cells))


def _timed_rows(sheet: Sheet, clock: Clock, values: Floats) -> Places:
    """The rows that have a time. Every row with values must."""
    timeless = np.flatnonzero(clock.times.isna())
    faulty = timeless[~np.isnan(values[timeless]).all(axis=1) | (len(timeless) == len(values))]
    for row in faulty[:1]:
        cells = [str(cell).strip() for cell in sheet.cells.iloc[row, list(clock.forms)].dropna()]
        problem = f"{quoted(' '.join(cells))} is no valid time"
        problem = "this row has values but no time" if all(map(is_gap, cells)) else problem
        remedy = f"correct or delete it, or give {option('date_format')} or {option('time', 'none')}"
        raise sheet.error(f"{problem}; {remedy}.", row)
    return np.flatnonzero(clock.times.notna())


def _counted(sheet: Sheet, series: Places) -> tuple[Timeline, Places]:
    """The timeline of a table without time, and each row's frame."""
    order, labels = np.argsort(series, kind="stable"), sheet.row_labels
    if series.any():
        index = pd.Index(np.arange(len(series)) - np.searchsorted(series[order], series[order]))
    else:
        index = labels if isinstance(labels, pd.RangeIndex) and labels.step == 1 else pd.RangeIndex(len(series))
    return Timeline(index, 1), np.argsort(order, kind="stable")


def _timed(sheet: Sheet, clock: Clock, kept: Places, series: Places, options: Settings) -> tuple[Timeline, Places]:
    """The timeline, and each row's frame; -1 for a row that is not kept."""
    times = clock.times[kept]
    if zone := options.get("timezone"):
        times = in_zone(sheet, kept, times, series, zone)
    order = np.lexsort((times.asi8 if isinstance(times, pd.DatetimeIndex) else times.to_numpy(), series))
    rows = Rows(sheet, kept[order], times[order], np.diff(series[order], prepend=-1) != 0)
    frames = np.full(len(sheet.cells), -1)
    timeline, frames[rows.places] = steps.place(rows, options, clock.counts)
    if (back := rows.steps(order) < 0).any():
        sheet.notice(f"rows were sorted by time; {sheet.place(rows.places[back.argmax()])} was out of order.")
    first, *others = (sheet.headings[place] for place in clock.forms)
    return Timeline(timeline.index.rename("time" if others else first or None), timeline.step), frames
