"""From a sheet's cells to a Table."""

from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.formats.text import quoted
from tsbm.datasets.notices import listed
from tsbm.datasets.rotations import Floats
from tsbm.datasets.table import Table
from tsbm.datasets.tables import steps
from tsbm.datasets.tables.cells import Column, is_gap, read_column
from tsbm.datasets.tables.clocks import Clock, find_clock, numbers_rows
from tsbm.datasets.tables.codes import find_codes, is_near
from tsbm.datasets.tables.options import TableOptions, option
from tsbm.datasets.tables.saved import Saved
from tsbm.datasets.tables.sheet import Sheet
from tsbm.datasets.tables.steps import Places
from tsbm.datasets.tables.timeline import Timeline


def tidy(sheet: Sheet, options: TableOptions) -> Table:
    """Find the time, read the other columns, and put the rows on even steps."""
    if not sheet.cells.size:
        raise sheet.error("there are no rows of data; give a table with at least one.")
    clock = find_clock(sheet, options)
    places = _data_columns(sheet, clock, options)
    texts = [sheet.find(name, "text") for name in options.get("text", ())]
    missing = list(map(str, options.get("missing", ())))
    columns = {
        name: read_column(sheet, at, missing, at in texts, options.get("decimal")) for name, at in places.items()
    }
    if not any((~np.isnan(column.values)).any() for column in columns.values()) and (
        sheet.lines is not None or not (columns or clock)
    ):
        raise sheet.error(
            f"there are no values beside the time and row numbers; check {option('sep')} and {option('time')}."
        )
    if sheet.spelling:
        sheet.cells = sheet.cells.copy(deep=False)
        for name, column in columns.items():
            if column.kind != "text" and sheet.cells[places[name]].dtype.kind == "O":
                sheet.cells[places[name]] = pd.Series(column.values).astype(
                    "boolean" if column.kind == "boolean" else float
                )
    codes = _clear_codes(sheet, columns, options)
    values = np.empty((len(sheet.cells), len(columns)))
    for at, column in enumerate(columns.values()):
        values[:, at] = column.values
    kept = _rows_with_data(sheet, clock, values)
    group = _group(sheet, clock, columns, kept, options)
    timeline, rows, frames = _frames(
        sheet, clock, kept, None if group is None else columns[group].values[kept], options
    )
    even = _merged(sheet, values, columns, rows, frames, timeline, options)
    if group is not None:
        at = list(columns).index(group)
        even[:, at] = pd.Series(even[:, at]).ffill()
    row_frames = np.full(len(values), -1)
    row_frames[rows] = frames
    return Table(
        even,
        list(columns),
        timeline=timeline,
        types={name: column.kind for name, column in columns.items()},
        categories={name: column.words for name, column in columns.items() if column.kind == "text"},
        group=group,
        codes=codes,
        units={name: sheet.units[at] for name, at in places.items() if sheet.units and sheet.units[at]},
        saved=Saved(sheet, clock, places, row_frames, timeline.index, even.copy()),
    )


def _data_columns(sheet: Sheet, clock: Clock | None, options: TableOptions) -> dict[str, int]:
    """The place of each column that is not time, a row number, or empty and unnamed."""
    places = {}
    asked = {*options.get("text", ()), options.get("group")}
    for place, name in enumerate(sheet.names):
        if clock and place in clock.forms:
            continue
        blank = not sheet.headings[place] and sheet.lines is not None and not sheet.cells[place].notna().any()
        if name in asked or not (blank or numbers_rows(sheet, place, clock is not None)):
            places[name] = place
        elif (
            not blank
            and not clock
            and sheet.cells[place].dtype.kind in "iuf"
            and (sheet.cells[place].diff().abs() > 1).any()
        ):
            sheet.notice(f"the row numbers in {name!r} jump; if rows are missing there, give {option('time', name)}.")
    if renamed := [name for name, at in places.items() if sheet.headings[at] not in ("", name)]:
        sheet.notice(f"columns that repeat a name were renamed: {listed(renamed)}.")
    return places


def _clear_codes(sheet: Sheet, columns: dict[str, Column], options: TableOptions) -> dict[str, list[float]]:
    """Turn missing-value codes and infinities into gaps, and say so. Returns the codes by column."""
    numbers = {name: column.values for name, column in columns.items() if column.kind in ("real", "integer")}
    words: Counter[str] = Counter()
    for name, values in numbers.items():
        words += (columns[name].dropped or Counter()) + Counter(inf=int(np.isinf(values).sum()))
        values[np.isinf(values)] = np.nan
    if words:
        sheet.notice(f"{words.total()} cell(s) among numbers became gaps: {listed(map(quoted, words))}.")
    given = []
    for text in options.get("missing", ()):
        with suppress(ValueError):
            given.append(float(str(text).replace(",", ".")))
    codes = _clear(numbers, dict.fromkeys(numbers, given))
    if options.get("missing") == []:
        return codes
    sure, doubtful = find_codes(numbers)
    if given:
        doubtful = {name: sure.get(name, []) + doubtful.get(name, []) for name in sure | doubtful}
    elif sure:
        count = sum(int(np.isin(numbers[name], found).sum()) for name, found in sure.items())
        codes = _clear(numbers, sure)
        sheet.notice(
            f"{_spelt(sure)} was taken for a missing-value code, and {count:,} cell(s) of {listed(sure, 5)} became gaps; "
            f"if it is data, give {option('missing', 'none')}."
        )
    if doubtful:
        sheet.notice(
            f"{_spelt(doubtful)} in {listed(doubtful, 5)} may be a missing-value code, but was kept as data; "
            f"if it marks gaps, name it in {option('missing')}."
        )
    return codes


def _clear(numbers: dict[str, Floats], codes: dict[str, list[float]]) -> dict[str, list[float]]:
    cleared: dict[str, list[float]] = {}
    for name, found in codes.items():
        for code in found:
            if (cells := is_near(numbers[name], code)).any():
                numbers[name][cells] = np.nan
                cleared.setdefault(name, []).append(code)
    return cleared


def _spelt(codes: dict[str, list[float]]) -> str:
    return " and ".join(dict.fromkeys(f"{code:.10g}" for found in codes.values() for code in found))


def _rows_with_data(sheet: Sheet, clock: Clock | None, values: Floats) -> Places:
    """The rows to keep. One that has values must have a time, if the table has."""
    if clock is None:
        if sheet.lines is not None and 0 < (jumps := np.flatnonzero(np.diff(sheet.lines) > 1)).size < 0.9 * (
            len(values) - 1
        ):
            sheet.notice(
                f"empty rows were skipped, the first after {sheet.place(jumps[0])}; if they are gaps, give keep_empty=True (--keep-empty)."
            )
        return np.arange(len(values))
    timeless = np.flatnonzero(clock.times.isna())
    for row in timeless[~np.isnan(values[timeless]).all(axis=1)][:1]:
        cells = [str(cell).strip() for cell in sheet.cells.iloc[row, list(clock.forms)].dropna()]
        what = (
            "this row has values but no time"
            if all(map(is_gap, cells))
            else f"{quoted(' '.join(cells))} is no valid time"
        )
        raise sheet.error(
            f"{what}; correct or delete it, or give {option('date_format')} or {option('time', 'none')}.", row
        )
    if len(timeless) == len(values):
        raise sheet.error(f"no row has a valid time; give {option('date_format')} or {option('time', 'none')}.")
    return np.flatnonzero(clock.times.notna())


def _group(
    sheet: Sheet, clock: Clock | None, columns: dict[str, Column], kept: Places, options: TableOptions
) -> str | None:
    """The column that tells apart the rows that share a stamp, if many do."""
    if "group" in options:
        name = sheet.names[sheet.find(str(options["group"]), "group")]
        if name not in columns:
            raise sheet.error(f"{name!r} holds the time; name another column in {option('group')}.")
        for row in kept[np.isnan(columns[name].values[kept])][:1]:
            raise sheet.error(f"{name!r} is empty, so this row belongs to no series; fill it in.", row)
        return name
    if clock is None or "repeats" in options or clock.times.is_unique:
        return None
    stamps = pd.factorize(clock.times[kept])[0]
    sharing = np.bincount(stamps)
    if len(sharing) > 0.85 * len(kept):
        return None
    fits = {}
    for name, column in columns.items():
        series, names = pd.factorize(column.values[kept])
        few = 1 < len(names) <= min(2 * sharing.max(), len(kept) / 2) and series.min() >= 0
        if few and pd.Index(stamps * len(names) + series).duplicated().sum() <= 0.1 * (len(kept) - len(sharing)):
            fits[name] = (len(names), column.kind != "text")
    if not fits:
        return None
    name = min(fits, key=lambda name: fits[name])
    sheet.notice(f"stamps repeat for each {name!r}, so this was read as {fits[name][0]} series; see {option('group')}.")
    return name


def _frames(
    sheet: Sheet, clock: Clock | None, kept: Places, keys: Floats | None, options: TableOptions
) -> tuple[Timeline, Places, Places]:
    """The timeline, the kept rows in order of series and time, and the frame of each."""
    series = np.zeros(len(kept), np.intp) if keys is None else pd.factorize(keys)[0]
    if clock is None:
        order = np.argsort(series, kind="stable")
        labels = sheet.row_labels
        index = labels if isinstance(labels, pd.RangeIndex) and labels.step == 1 else pd.RangeIndex(len(kept))
        if keys is not None:
            index = pd.Index(np.arange(len(kept)) - np.searchsorted(series[order], series[order]))
        return Timeline(index, 1), kept[order], np.arange(len(kept))
    times = clock.times[kept]
    if zone := options.get("timezone"):
        times = steps.in_zone(sheet, kept, times, series, zone)
    ticks = times.asi8 if isinstance(times, pd.DatetimeIndex) else times.to_numpy()
    order = np.lexsort((ticks, series))
    firsts = np.diff(series[order], prepend=-1) != 0
    rows = steps.Rows(sheet, kept[order], times[order], firsts)
    timeline, frames = steps.place(rows, options, clock.counts)
    if (back := rows.steps(order) < 0).any():
        sheet.notice(f"rows were sorted by time; {sheet.place(rows.places[back.argmax()])} was out of order.")
    name = sheet.headings[next(iter(clock.forms))] or None if len(clock.forms) == 1 else "time"
    return Timeline(timeline.index.rename(name), timeline.step), rows.places, frames


def _merged(
    sheet: Sheet,
    values: Floats,
    columns: dict[str, Column],
    rows: Places,
    frames: Places,
    timeline: Timeline,
    options: TableOptions,
) -> Floats:
    """The values by frame. Rows that share one must agree, unless the user has said which counts."""
    even = np.full((len(timeline.index), values.shape[1]), np.nan)
    even[frames] = values[rows]
    shared = np.flatnonzero(np.bincount(frames)[frames] > 1)
    if not len(shared):
        return even
    shared = shared[np.argsort(rows[shared])]
    repeats: Any = pd.DataFrame(values[rows[shared]]).groupby(frames[shared])
    how = options.get("repeats") or ("mean" if "step" in options else None)
    differ = (repeats.min() < repeats.max()).any(axis=1)
    if how is None and differ.any():
        first, second = rows[shared][frames[shared] == differ.idxmax()][:2]
        time = timeline.index[differ.idxmax()]
        remedy = f"give {option('repeats')} as first, last or mean, {option('group')} if there are several series, or {option('time', 'none')}"
        if steps.is_clock_change(time):
            remedy = f"if the clock went back for daylight saving, give {option('timezone')}, else {option('repeats')} as first, last or mean"
        raise sheet.error(
            f"this row and {sheet.place(first)} both fall on {time}, with different values; {remedy}.", second
        )
    merged = repeats.last() if how == "last" else repeats.first()
    if how == "mean":
        numeric = [at for at, column in enumerate(columns.values()) if column.kind in ("real", "integer")]
        merged[numeric] = repeats.mean()[numeric]
    even[merged.index] = merged
    sheet.notice(
        f"{len(shared) - len(merged)} row(s) that repeat a step were merged{f', keeping the {how}' if how else ''}."
    )
    return even
