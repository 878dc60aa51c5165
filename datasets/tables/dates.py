"""Dates and times of day, as people spell them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta, timezone
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.formats.text import quoted
from tsbm.datasets.rotations import Floats
from tsbm.datasets.tables.cells import texts_of
from tsbm.datasets.tables.options import Settings, option
from tsbm.datasets.tables.sheet import Sheet

_HOURS_EAST = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_HOURS_EAST |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONE = rf"(?:\s*(?:UTC|GMT)?(?P<offset>[-+]\d\d?(?::?\d\d)?)|\s*(?P<zone>{'|'.join(_HOURS_EAST)})\b)?"
_CLOCK = re.compile(
    r"(?P<hour>\d+)(?:(?P<mark>[:.h-])(?P<minute>[0-5]\d)(?:(?P=mark)(?P<second>[0-6]\d))?(?:[.,:](?P<part>\d+))?)?"
    rf"\s*(?P<half>[ap]\.?m\b\.?)?{_ZONE}",
    re.I,
)
_TRIPLE = re.compile(r"(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:\d{4}|\d\d)"
_DATE = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?{_YEAR}|\d{{4}}年\d\d?月\d\d?日"
    rf"|{_DAY}[-/. ]*{_MONTH}[-/, ]*{_YEAR}|{_MONTH}[-/ ]{_DAY}[-/, ]+{_YEAR}|\d{{4}}[-/ ]{_MONTH}(?:[-/ ]\d\d?)?"
    rf"|{_MONTH}[-/, ]+{_YEAR}|\d{{4}}[-/M]\d\d|\d\d?/\d{{4}}|\d{{4}}[- ]?Q[1-4]|Q[1-4][- ]\d{{4}}"
    r"|\d{4}-?W\d\d"
)
_STAMP = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* +)?({_DATE})\.?(?:(?:[T\s,_]+|\s(?:at|-)\s)(\d.*))?", re.I
)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)[T _](\d\d):?(\d\d):?(\d\d)?(.*)")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:(?P<between>[T ])\d\d:\d\d(?P<seconds>:\d\d(?P<part>\.\d+)?)?(?P<utc>Z)?)?")
_ORDERS = {"dmy": (2, 1, 0), "mdy": (2, 0, 1), "ymd": (0, 1, 2)}
# Offsets that change with the seasons are matched against these, so that hours and days stay local.
_SEASONAL = (
    "CET",
    "WET",
    "EET",
    "America/New_York",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "America/Halifax",
    "America/Anchorage",
    "Australia/Sydney",
    "Australia/Adelaide",
    "Pacific/Auckland",
)


@dataclass
class Clocks:
    """Times of day in seconds, their offsets east of UTC or NaN, and the strftime format of the first."""

    seconds: Floats
    offsets: Floats
    form: str

    @classmethod
    def plain(cls, seconds: Any) -> "Clocks":
        return cls(seconds, np.full(len(seconds), np.nan), "")


def is_stamp(cell: str) -> bool:
    return bool(_STAMP.fullmatch(cell) or _COMPACT.fullmatch(cell))


def has_clock(cell: str) -> bool:
    """Whether a stamp gives a time of day other than midnight."""
    return bool(_date_and_clock(cell)[1].strip("0:."))


def is_clock(cell: str) -> bool:
    """Whether a cell is a time of day or a duration, and could not be a number."""
    found = _CLOCK.fullmatch(cell)
    return bool(found and (found["mark"] in (":", "h") or found["second"] or found["half"]))


def read_clocks(texts: list[str]) -> Clocks:
    """NaN for what is no time. An empty text is midnight."""
    places, distinct = pd.factorize(np.array(texts, object))
    numbers, form = np.full((len(distinct), 2), np.nan), ""
    for row, text in zip(numbers, distinct, strict=True):
        if not text:
            row[0] = 0
        elif found := _CLOCK.fullmatch(text):
            hour, minute, second = (int(found[part] or 0) for part in ("hour", "minute", "second"))
            if found["half"]:
                hour = hour % 12 + 12 * (found["half"][0] in "pP")
            if found["part"] and not found["second"]:
                hour, minute, second = 0, hour, minute
            row[0] = 3600 * hour + 60 * minute + second + float(f"0.{found['part'] or 0}")
            if offset := found["offset"]:
                hours, minutes = (offset[1:-2].rstrip(":"), offset[-2:]) if len(offset) > 3 else (offset[1:], "0")
                row[1] = (3600 * int(hours) + 60 * int(minutes)) * (-1 if offset[0] == "-" else 1)
            elif found["zone"]:
                row[1] = 3600 * _HOURS_EAST[found["zone"].upper()]
            form = max(form, _clock_form(found), key=len)
    return Clocks(numbers[places, 0], numbers[places, 1], form)


def _clock_form(found: re.Match[str]) -> str:
    fields = ["%I" if found["half"] else "%H", "%M", *(["%S"] if found["second"] or found["part"] else [])]
    after = [".%f" * bool(found["part"]), " %p" * bool(found["half"]), "%z" * bool(found["offset"] or found["zone"])]
    return (found["mark"] or ":").join(fields) + "".join(after)


def read_stamps(sheet: Sheet, place: int, options: Settings, clocks: Clocks | None = None) -> tuple[Any, str]:
    """A column of text as a DatetimeIndex, NaT where a cell is no stamp, and the strftime format of its cells.

    `clocks` are the times of day from another column.
    """
    cells = sheet.cells[place]
    first = str(cells.iloc[cells.notna().argmax()])
    if form := options.get("date_format"):
        places, texts = texts_of(cells)
        try:
            stamps = pd.to_datetime(
                np.array([*texts, None], object)[places], format=form, errors="coerce", utc="%z" in form
            )
        except (ValueError, re.error) as error:
            raise sheet.error(f"date_format {form!r} cannot be used; give codes such as '%d/%m/%Y %H:%M'.") from error
        return at_clocks(stamps, clocks), form
    if iso := _ISO.fullmatch(first):
        with suppress(ValueError, TypeError):
            stamps = pd.DatetimeIndex(pd.to_datetime(cells, format="ISO8601"))
            parts = {"between": f"{iso['between']}%H:%M", "seconds": ":%S", "part": ".%f", "utc": "Z"}
            return at_clocks(stamps, clocks), "%Y-%m-%d" + "".join(form for part, form in parts.items() if iso[part])
    places, texts = texts_of(cells)
    pairs = [*map(_date_and_clock, texts), ("", "")]
    own = read_clocks([clock for _, clock in pairs])
    clocks = clocks or Clocks(own.seconds[places], own.offsets[places], own.form)
    day_places, days = pd.factorize(np.array([day for day, _ in pairs], object))
    readings = {order: _days(list(days), order) for order in _orders(list(days), options.get("dayfirst"))}
    order = _likeliest(sheet, place, {o: found[day_places[places]] for o, found in readings.items()}, clocks, days)
    form = _date_form(next((day for day in days if day), ""), order) + (
        own.form and f"{'T' if first[10:11] == 'T' else ' '}{own.form}"
    )
    return at_clocks(readings[order][day_places[places]], clocks), form


def _date_and_clock(text: str) -> tuple[str, str]:
    if found := _STAMP.fullmatch(text := text.strip()):
        return found[1], found[2] or ""
    if found := _COMPACT.fullmatch(text):
        return "-".join(found.groups()[:3]), f"{found[4]}:{found[5]}:{found[6] or '00'}{found[7]}"
    return "", ""


def _orders(days: list[str], dayfirst: bool | None) -> list[str]:
    """The orders in which the dates that do not start with a whole year could be meant, the usual ones first."""
    found = next((found for day in days if (found := _TRIPLE.fullmatch(day)) and len(found[1]) < 4), None)
    if found is None or dayfirst is not None:
        return ["mdy" if dayfirst is False else "dmy"]
    return ["dmy", "mdy", *(["ymd"] if len(found[4]) < 4 else [])]


def _days(days: list[str], order: str) -> Any:
    parts = np.full((len(days), 3), np.nan)
    for row, day in zip(parts, days, strict=True):
        if found := _TRIPLE.fullmatch(re.sub("[年月]", "-", day).removesuffix("日")):
            numbers = (found[1], found[3], found[4])
            year, row[1], row[2] = (int(numbers[at]) for at in _ORDERS["ymd" if len(found[1]) == 4 else order])
            row[0] = year
        elif (quarter := re.search(r"Q([1-4])", day, re.I)) and (whole := re.search(r"\d{4}", day)):
            row[:] = int(whole[0]), 3 * int(quarter[1]) - 2, 1
        elif "W" in day.upper():
            with suppress(ValueError):
                row[:] = date.fromisoformat(day.upper()).timetuple()[:3]
        elif day:
            with suppress(ValueError):
                short = re.fullmatch(r"([A-Za-z]+)\W+(\d\d)", day)
                stamp = pd.Timestamp(f"1 {short[1]} {short[2]}" if short else re.sub(r"(?<=\d)M(?=\d)", "-", day))
                row[:] = stamp.year, stamp.month, stamp.day
    return from_parts(whole_years(parts[:, 0]), parts[:, 1], parts[:, 2])


def whole_years(years: Floats) -> Floats:
    """Two digits stand for 1969 to 2068."""
    return np.where(years < 100, years + np.where(years > 68, 1900, 2000), years)


def from_parts(years: Any, months: Any, days: Any) -> Any:
    """A DatetimeIndex, with NaT for dates that do not exist."""
    valid = (years >= 1) & (years <= 9999) & (months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)
    month = np.where(valid, (years - 1970) * 12 + months - 1, 0).astype(np.int64).astype("M8[M]")
    dates = month.astype("M8[D]") + np.where(valid, days - 1, 0).astype(np.int64)
    return pd.DatetimeIndex(
        np.where(valid & (dates.astype("M8[M]") == month), dates, np.datetime64("NaT")).astype("M8[us]")
    )


def _likeliest(sheet: Sheet, place: int, readings: dict[str, Any], clocks: Clocks, days: Any) -> str:
    """The order in which the most dates exist, and of those the one in which steps are clearly the most even."""
    faults = {order: int(found.isna().sum()) for order, found in readings.items()}
    readings = {order: found for order, found in readings.items() if faults[order] == min(faults.values())}
    if len(readings) == 1:
        return next(iter(readings))
    roughness = {}
    for order, found in readings.items():
        seconds = np.asarray((found - pd.Timestamp(0)) / pd.Timedelta(seconds=1)) + clocks.seconds
        steps = np.abs(np.diff(seconds[~np.isnan(seconds)]))
        roughness[order] = steps[steps > 0].mean() / np.median(steps[steps > 0]) if steps.any() else 1.0
    close = [order for order in readings if roughness[order] < 1.5 * min(roughness.values())]
    mark = next(found[2] for day in days if (found := _TRIPLE.fullmatch(day)) and len(found[1]) < 4)
    # No country writes the month first with dots, and few write a short year first but with dashes.
    unusual = {".": ("mdy", "ymd"), "/": ("ymd",), "-": ()}[mark]
    usual = [order for order in close if order not in unusual] or close
    for other in usual[1:]:
        differs = np.flatnonzero((readings[usual[0]] != readings[other]) & readings[other].notna())
        if len(differs):
            row = differs[0]
            both = " or ".join(f"{readings[order][row]:%d %B %Y}" for order in (usual[0], other))
            remedy = option("date_format") if other == "ymd" else "dayfirst=True or False (--dayfirst, --monthfirst)"
            raise sheet.error(f"{quoted(str(sheet.cells[place].iloc[row]))} may be {both}; give {remedy}.", row)
    if any(order not in close and order not in unusual for order in readings):
        first = {"d": "day", "m": "month", "y": "year"}[usual[0][0]]
        sheet.notice(f"dates were read with the {first} first, which alone gives even steps; see {option('dayfirst')}.")
    return usual[0]


def _date_form(day: str, order: str) -> str:
    if "W" in day.upper():
        return "%G-W%V" if "-" in day else "%GW%V"
    if not (found := _TRIPLE.fullmatch(day)):
        return "%Y-%m" if re.fullmatch(r"\d{4}-\d\d", day) else "%Y-%m-%d"
    year = "%Y" if 4 in (len(found[1]), len(found[4])) else "%y"
    return found[2].join(year if part == "y" else f"%{part}" for part in ("ymd" if len(found[1]) == 4 else order))


def at_clocks(days: Any, clocks: Clocks | None) -> Any:
    """Stamps from dates and times of day. With offsets, they are in a zone that has those offsets, else in UTC."""
    if clocks is None:
        return days
    wall = days.tz_localize(None) + durations(np.where(clocks.seconds <= 86400, clocks.seconds, np.nan))
    offsets = np.unique(clocks.offsets[wall.notna() & ~np.isnan(clocks.offsets)])
    if not len(offsets):
        return wall.tz_localize(days.tz, ambiguous="NaT", nonexistent="NaT")
    stamps = (wall - durations(np.where(np.abs(clocks.offsets) < 86400, clocks.offsets, np.nan))).tz_localize("UTC")
    if len(offsets) == 1:
        return stamps.tz_convert(timezone(timedelta(seconds=offsets[0] if abs(offsets[0]) < 86400 else 0)))
    known = stamps.notna()
    fits = (zone for zone in _SEASONAL if (stamps[known].tz_convert(zone).tz_localize(None) == wall[known]).all())
    return stamps.tz_convert(next(fits, "UTC"))


def durations(seconds: Floats) -> Any:
    return np.rint(seconds * 1e6).astype("m8[us]")
