"""Stamps from columns: dates as text or numbers, times of day beside them, and years, months and days apart."""

import re
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.rotations import Floats
from tsbm.datasets.tables import dates
from tsbm.datasets.tables.cells import is_whole, texts_of
from tsbm.datasets.tables.clock import Clock, Form
from tsbm.datasets.tables.headings import (
    DATE,
    FILLERS,
    TIME,
    is_named,
    is_ordered,
    mostly,
    numbers_in,
    sample_of,
    says,
    share_even,
    unit_of,
)
from tsbm.datasets.tables.options import Settings
from tsbm.datasets.tables.sheet import Sheet

# By pandas' name for each part of a stamp: the names of its column, and its largest value.
_PARTS = {
    "year": (r"year|yr|yyyy|yy|jahr|annee|année|año|ano", 9999),
    "month": (r"month|mo|mon|mnth|monat|mois|mes|mm", 12),
    "day": (r"day|dy|dd|dom|day of month|tag|jour|dia|día", 31),
    "day_of_year": (r"doy|day of year|dayofyear|julian day|jday|day", 366),
    "quarter": (r"quarter|qtr", 4),
    "hour": (r"hour|hr|hh|hour of day|hour ending|stunde|heure|hora", 24),
    "minute": (r"minute|min|mn|mi|mm", 59),
    "second": (r"second|sec|ss", 61),
}
_SECONDS = {"hour": 3600, "minute": 60, "second": 1}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
# What 1970-01-01 is in the day counts of spreadsheets, MATLAB and astronomers.
_DAY_COUNTS = (25569.0, 719529.0, 2440587.5)

Times = tuple[dates.Clocks | None, dict[int, Form]]


def from_dates(sheet: Sheet, places: list[int], options: Settings) -> Clock | None:
    """Dates, with their times of day in the same column or in others."""
    named, headings = "time" in options, sheet.headings
    ranks = {at: (at >= sheet.levels, not says(headings[at], DATE), not says(headings[at], TIME)) for at in places}
    for place in places if named else sorted(places, key=ranks.__getitem__):
        cells, others = sheet.cells[place], [at for at in places if at != place]
        timely = named or says(headings[place], DATE, TIME)
        if isinstance(cells.dtype, pd.PeriodDtype):
            return Clock(pd.DatetimeIndex(cells.dt.to_timestamp()), {place: ("period", cells.dtype.freq)})
        if cells.dtype.kind == "M":
            return _beside(sheet, pd.DatetimeIndex(cells), {place: ("stamp", None)}, others, named)
        told = options.get("date_format") if timely or cells.dtype.kind == "O" else None
        dotted_clock = is_named(headings[place], TIME) and mostly(cells, re.compile(r"\d\d?\.\d\d\.\d\d").fullmatch)
        if told or (mostly(cells, dates.is_stamp) and not dotted_clock):
            has_clock = re.search("%[HI]", told) if told else any(map(dates.has_clock, sample_of(cells)))
            clocks, forms = (None, {}) if has_clock else _times_of_day(sheet, others, named)
            stamps, spelt = dates.read_stamps(sheet, place, options, clocks)
            if timely or stamps.notna().sum() >= cells.count() / 2:
                return Clock(stamps, {place: ("text", spelt), **forms})
        elif (timely or is_named(headings[place], _PARTS["month"][0])) and (clock := _dotted_months(sheet, place)):
            return clock
        elif (timely or (place == 0 and not headings[place])) and (found := _numeric_stamps(sheet, place, named)):
            return _beside(sheet, found[0], {place: found[1]}, others, named)
    return None


def _beside(sheet: Sheet, stamps: Any, forms: dict[int, Form], others: list[int], named: bool) -> Clock:
    """Stamps that are whole days get their times from other columns."""
    whole_days = (stamps == stamps.normalize())[stamps.notna()].all()
    clocks, more = _times_of_day(sheet, others, named) if whole_days else (None, {})
    if clocks:
        forms = {place: ("day", None) if form[0] == "stamp" else form for place, form in forms.items()}
    return Clock(dates.at_clocks(stamps, clocks), forms | more)


def _dotted_months(sheet: Sheet, place: int) -> Clock | None:
    """Months such as 01.2024, which pass for numbers."""
    if (values := numbers_in(sheet, place)) is None:
        return None
    months, years = np.divmod((values * 1e4).round(6), 1e4)
    fits = (months >= 1) & (months <= 12) & (years > 1800) & (years < 2100)
    if not is_whole(years) or not np.array_equal(fits, ~np.isnan(values)) or len(set(months[fits])) < 2:
        return None
    return Clock(dates.from_parts(years, months, 1), {place: ("text", "%m.%Y")})


def _numeric_stamps(sheet: Sheet, place: int, named: bool) -> tuple[Any, Form] | None:
    """Numbers such as 20240131, Unix time, or a spreadsheet's count of days."""
    heading, values, unit = sheet.headings[place], numbers_in(sheet, place), unit_of(sheet, place)
    if values is None or not (named or (is_ordered(values) if heading else share_even(values) > 0.5)):
        return None
    middle = float(np.nanmedian(values))
    form = _COMPACT.get(len(f"{middle:.0f}"))
    if form and is_whole(values) and (len(form) > 4 or says(heading, DATE)):
        stamps = pd.to_datetime(pd.Index(values).map("{:.0f}".format), format=form, errors="coerce")
        if ((stamps.year > 1800) & (stamps.year < 2100)).sum() >= 0.98 * np.isfinite(values).sum():
            return stamps, ("digits", form)
    earliest = 3e8 if says(heading, DATE, "unix|epoch") else 9e8
    for size in (1, 1e-3, 1e-6, 1e-9):
        if earliest < middle * size < 4.2e9 and unit in (None, size):
            return _after_1970(values * size, 6).tz_localize("UTC"), ("count", (size, 0))
    step = np.median(np.abs(np.diff(values[~np.isnan(values)], append=middle))) * 1440
    # Steps such as 0.041667 are whole minutes as days, but no round number of seconds.
    like_days = unit is None and any(abs(step / minutes - 1) < 0.005 for minutes in (1, 5, 10, 15, 20, 30, 60))
    for start in _DAY_COUNTS if like_days or says(heading, "date|datum|datetime|datenum|jd") else ():
        if -7300 < middle - start < 47500:
            return _after_1970((values - start) * 86400, 0 if step > 0.1 else 3), ("count", (86400, start))
    return None


def _after_1970(seconds: Floats, decimals: int) -> Any:
    seconds = np.where(np.abs(seconds) < 9e9, seconds, np.nan).round(decimals)
    return pd.DatetimeIndex(np.datetime64(0, "us") + dates.durations(seconds))


def clocks_in(cells: pd.Series) -> dates.Clocks | None:
    """A column of times of day, or of durations."""
    if cells.dtype.kind == "m":
        return dates.Clocks.plain(cells.dt.total_seconds().to_numpy())
    if not mostly(cells, dates.is_clock):
        return None
    places, texts = texts_of(cells)
    return dates.read_clocks(np.array([*(text.strip() or "?" for text in texts), "?"], object)[places].tolist())


def _times_of_day(sheet: Sheet, places: list[int], named: bool) -> Times:
    """The times that go with a column of dates: as text, as numbers such as 1830, or as hours and minutes."""
    for place in places:
        cells, heading = sheet.cells[place], sheet.headings[place]
        timely = named or not heading or says(heading, TIME, _PARTS["hour"][0], "utc|clock")
        if timely and (clocks := clocks_in(cells)):
            return clocks, {place: ("text", clocks.form or "%H:%M:%S")}
        values = numbers_in(sheet, place) if is_named(heading, f"({TIME}|hhmm|hhmmss)( ({FILLERS}))?") else None
        if values is None or np.nanmin(values) < 0 or (latest := np.nanmax(values)) > 240000:
            continue
        if latest < 1:  # A spreadsheet's fractions of a day.
            return dates.Clocks.plain((values * 86400).round(3)), {place: ("fraction", None)}
        count = 1 if latest <= 24 else 2 if latest <= 2400 else 3
        fields = np.array([values // 100**power % 100 for power in reversed(range(count))])
        if is_whole(values) and not (fields[1:] > 59).any():
            seconds = np.array([*_SECONDS.values()][:count]) @ fields
            return dates.Clocks.plain(seconds), {place: ("digits", "%H%M%S"[: 2 * count])}
    parts: dict[str, tuple[int, Floats]] = {}
    for part in _SECONDS:
        # "min" and "mm" also name a minimum and rain, so minutes must follow the hour.
        following = [at for at in places if not parts or at - 1 == max(place for place, _ in parts.values())]
        if not (found := _part(sheet, following, part)):
            break
        parts[part] = found
    if not parts:
        return None, {}
    seconds = sum(values * _SECONDS[part] for part, (_, values) in parts.items())
    return dates.Clocks.plain(seconds), {place: ("part", part) for part, (place, _) in parts.items()}


def _part(sheet: Sheet, places: list[int], part: str) -> tuple[int, Floats] | None:
    """The first column that is named for a part of a stamp, and holds what that can be."""
    pattern, largest = _PARTS[part]
    for place in (place for place in places if is_named(sheet.headings[place], pattern)):
        cells, values = sheet.cells[place], numbers_in(sheet, place)
        if values is None and part == "month":
            numbers = {name: number + 1.0 for number, name in enumerate(_MONTHS)}
            values = np.array([numbers.get(str(cell).strip()[:3].lower(), np.nan) for cell in cells])
        if values is None or (part not in ("hour", "second") and not is_whole(values)):
            continue
        if ((values >= 0) & (values <= largest)).sum() > 0.9 * cells.count():
            return place, values
    return None


def from_parts(sheet: Sheet, places: list[int], options: Settings) -> Clock | None:
    """Columns of years, months, days and so on."""
    named = "time" in options
    found = {part: own for part in list(_PARTS)[:5] if (own := _part(sheet, places, part))}
    if "year" not in found:
        return None
    choices = (("month", "day"), ("day_of_year",), ("month",), ("quarter",), ())
    used = ("year", *next(parts for parts in choices if set(parts) <= found.keys()))
    values = {part: found[part][1] for part in used}
    years = values["year"]
    if len(used) == 1 and not named and not _is_yearly(sheet, years):
        return None
    months = 3 * values["quarter"] - 2 if "quarter" in values else values.get("month", 1)
    days = dates.from_parts(dates.whole_years(years), months, values.get("day", 1))
    days += dates.durations((values.get("day_of_year", np.ones(len(years))) - 1) * 86400)
    forms: dict[int, Form] = {found[part][0]: ("part", part) for part in used}
    daily = "day" in values or "day_of_year" in values
    return _beside(sheet, days, forms, [place for place in places if daily and place not in forms], named)


def _is_yearly(sheet: Sheet, years: Floats) -> bool:
    """Whether years tell the rows apart, alone or with a few names, as in a panel and not in a list of cars."""
    if not is_ordered(years) or np.nanmin(years) < 1000:
        return False
    texts = [cells.astype(str) for _, cells in sheet.cells.items() if cells.dtype.kind == "O"]
    keys = [np.zeros(len(years)), *(cells for cells in texts if cells.nunique() <= len(years) / 3)]
    return any(not pd.DataFrame({"key": key, "year": years}).duplicated().any() for key in keys)
