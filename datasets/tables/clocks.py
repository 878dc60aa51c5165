"""Finding the columns that hold time, and spelling new times as they do."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.formats.text import quoted
from tsbm.datasets.rotations import Floats
from tsbm.datasets.tables import dates
from tsbm.datasets.tables.cells import is_gap, read_column, texts_of
from tsbm.datasets.tables.options import TableOptions, option
from tsbm.datasets.tables.sheet import Sheet

_DATE = r"date|datum|fecha|datetime|day|dt|ds|month|period|yyyymm\w*"
_TIME = r"time|zeit|uhrzeit|heure|hora|tiempo|temps|ora|tijd|timestamp|stamp|zeitstempel|epoch|unix(time(stamp)?)?|ts|elapsed"
_UNITS = {"s|secs?|seconds?": 1.0, "ms|msecs?|milli(s|seconds?)": 1e-3, "[uµμ]s|usecs?|micro(s|seconds?)": 1e-6}
_UNITS |= {"ns|nano(s|seconds?)": 1e-9, "mins?|minutes?": 60.0, "h|hrs?|hours?": 3600.0, "d|days?": 86400.0}
_FILLERS = r"in|utc|gmt|local|start|since|of|sample|relative|rel|system|device|posix|mess|hh|mm|ss|hhmm(ss)?"
_PARTS = {
    "year": r"year|yr|yyyy|yy|jahr|annee|année|año|ano",
    "month": r"month|mo|mon|mnth|monat|mois|mes|mm",
    "day": r"day|dy|dd|dom|day of month|tag|jour|dia|día",
    "dayofyear": r"doy|day of year|dayofyear|julian day|jday",
    "quarter": r"quarter|qtr",
    "hour": r"hour|hr|hh|hour of day|hour ending|stunde|heure|hora",
    "minute": r"minute|min|mn|mi|mm",
    "second": r"second|sec|ss",
}
_COUNTER = r"frame|sample|step|timestep|tick|time idx|time step"
_ROW_NUMBER = r"|index|idx|no|nr|n|id|row|rowid|record|line|x|level 0|unnamed 0|s no|sr no"
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
# Day counts, by the range of the years 1950 to 2100: a spreadsheet's, MATLAB's and astronomers'.
_SERIALS = {(18264, 73051): 25569.0, (712224, 767011): 719529.0, (2433282, 2488070): 2440587.5}


@dataclass
class Clock:
    """Each row's time, as stamps, seconds or a count, and by column how time is spelt there."""

    times: pd.Index
    forms: dict[int, tuple[str, Any]]
    counts: bool = False

    def spell(self, times: pd.Index) -> dict[int, Any]:
        if isinstance(times, pd.DatetimeIndex) and times.tz is not None:
            times = times.tz_localize(None) if self.times.tz is None else times.tz_convert(self.times.tz)
        return {place: _spell(times, *form) for place, form in self.forms.items()}


def _spell(times: Any, kind: str, how: Any) -> Any:
    if kind == "text":
        texts = times.strftime(how)
        return [f"{text[:-2]}:{text[-2:]}" for text in texts] if how.endswith("%z") else texts
    if kind == "digits":
        return times.strftime(how).astype(np.int64)
    if kind == "part":
        return getattr(times, how)
    if kind == "period":
        return times.to_period(how)
    if kind == "duration":
        return pd.to_timedelta(times, unit="s")
    if kind == "clock":
        return pd.to_datetime(times, unit="s").strftime(how)
    if kind == "count":
        unit, start = how
        seconds = (
            times if times.dtype.kind in "if" else (times - pd.Timestamp(0, tz=times.tz)) / pd.Timedelta(seconds=1)
        )
        counts = np.asarray(seconds / unit + start).round(9)
        return counts.astype(np.int64) if (counts == np.rint(counts)).all() else counts
    return times.normalize() if kind == "day" else times


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()))


def _has(heading: str, pattern: str) -> bool:
    return bool(re.search(rf"\b({pattern})\b", _words(heading)))


def _is(heading: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, _words(heading)))


def _sample(cells: pd.Series) -> list[str]:
    spread = cells.iloc[:: max(len(cells) // 40, 1)].dropna()
    texts = [str(cell).strip() for cell in (spread if len(spread) else cells.dropna().iloc[:40])]
    return [text for text in texts if not is_gap(text)]


def _mostly(cells: pd.Series, test: Any) -> bool:
    sample = [] if cells.dtype.kind in "biuf" else _sample(cells)
    return sum(map(test, sample)) > len(sample) / 2


def _numbers(sheet: Sheet, place: int, options: TableOptions) -> Floats | None:
    cells = sheet.cells[place]
    if cells.dtype.kind in "iuf" or _mostly(cells, lambda text: len(text) > 15 and text.isdecimal()):
        return np.asarray(pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan))
    column = read_column(sheet, place, [], False, options.get("decimal"))
    return column.values if column.kind in ("real", "integer") else None


def find_clock(sheet: Sheet, options: TableOptions) -> Clock | None:
    """The table's time, in the columns that `time` names or else in those that look like it."""
    named = "time" in options
    places = [sheet.find(name, "time") for name in options["time"]] if named else list(sheet.cells)
    places = [place for place in places if sheet.cells[place].notna().any()]
    places = [place for place in places if named or sheet.names[place] not in options.get("text", ())]
    for find in (_stamps, _in_parts, _counted, _time_of_day, _counter):
        if clock := find(sheet, places, options, named):
            return clock
    for place in places:
        sample = [] if sheet.cells[place].dtype.kind in "biuf" else _sample(sheet.cells[place])
        unread = len(set(sample)) > len(sample) / 2 and all(len(re.findall(r"\d+", text)) > 1 for text in sample)
        if named or (unread and _has(sheet.headings[place], f"{_DATE}|{_TIME}")):
            row = int(sheet.cells[place].notna().argmax())
            raise sheet.error(
                f"{quoted(str(sheet.cells[place].iloc[row]))} in {sheet.names[place]!r} cannot be read as time; "
                f"give {option('date_format')}, or {option('time', 'none')}.",
                row,
            )
    if options.get("time"):
        raise sheet.error(f"{options['time'][0]!r} is empty; name another column in {option('time')}.")
    return None


def _stamps(sheet: Sheet, places: list[int], options: TableOptions, named: bool) -> Clock | None:
    """Dates, with their times of day in the same column or in others."""
    if not named:
        places = sorted(
            places,
            key=lambda at: (
                at >= sheet.levels,
                not _has(sheet.headings[at], _DATE),
                not _has(sheet.headings[at], _TIME),
            ),
        )
    for place in places:
        cells, heading = sheet.cells[place], sheet.headings[place]
        if isinstance(cells.dtype, pd.PeriodDtype):
            return Clock(pd.DatetimeIndex(cells.dt.to_timestamp()), {place: ("period", cells.dtype.freq)})
        told = "date_format" in options and (named or _has(heading, f"{_DATE}|{_TIME}") or cells.dtype.kind == "O")
        form: tuple[str, Any]
        if cells.dtype.kind == "M":
            stamps, form = pd.DatetimeIndex(cells), ("stamp", None)
        elif told or (
            _mostly(cells, dates.is_stamp)
            and not _mostly(cells, _is_dotted_clock if _is(heading, _TIME) else lambda _: False)
        ):
            stamps, form = None, ("text", None)
        elif (named or _has(heading, f"{_DATE}|{_TIME}") or (place == 0 and not heading)) and (
            found := _numeric_stamps(sheet, place, options, named)
        ):
            stamps, form = found
        else:
            continue
        whole_days = (
            not any(map(dates.has_clock, _sample(cells) + _sample(cells.iloc[:3])))
            if stamps is None
            else bool((stamps == stamps.normalize())[stamps.notna()].all())
        )
        clocks, forms = (
            _clocks(sheet, [at for at in places if at != place], options, named)
            if whole_days and not (told and "%H" in options["date_format"])
            else (None, {})
        )
        if stamps is None:
            stamps, spelt = dates.read_stamps(sheet, place, options, clocks)
            form = ("text", spelt)
            if stamps.notna().sum() < cells.notna().sum() / 2 and not (told or _has(heading, _DATE)):
                continue
        elif clocks:
            stamps, form = dates.at_clocks(stamps, clocks), ("day", None) if form[0] == "stamp" else form
        return Clock(stamps, {place: form, **forms})
    return None


def _is_dotted_clock(text: str) -> bool:
    return bool(re.fullmatch(r"\d\d?\.\d\d\.\d\d", text))


def _numeric_stamps(sheet: Sheet, place: int, options: TableOptions, named: bool) -> tuple[Any, tuple[str, Any]] | None:
    """Numbers such as 20240131, Unix time, or a spreadsheet's count of days."""
    heading = sheet.headings[place]
    values = None if _mostly(sheet.cells[place], dates.is_clock) else _numbers(sheet, place, options)
    if values is None or np.isnan(values).all():
        return None
    middle = float(np.nanmedian(values))
    if not np.isfinite(middle) or not (named or _is_ordered(values)):
        return None
    if (
        (form := _COMPACT.get(len(str(int(middle)))))
        and (len(form) > 4 or _has(heading, _DATE))
        and not np.nansum(values % 1)
    ):
        stamps = pd.to_datetime(pd.Index(values).map("{:.0f}".format), format=form, errors="coerce")
        if (
            stamps.notna().sum() >= 0.98 * np.isfinite(values).sum()
            and 1800 < stamps.dropna().year.to_numpy().mean() < 2100
        ):
            return stamps, ("digits", form)
    for per_second in (1, 1e3, 1e6, 1e9):
        if (3e8 if _has(heading, f"{_DATE}|unix|epoch") else 9e8) < middle / per_second < 4.2e9 and _unit(
            sheet, place
        ) in (None, 1 / per_second):
            micros = np.where(np.abs(values / per_second) < 9e9, np.rint(values * (1e6 / per_second)), np.nan)
            return pd.DatetimeIndex(micros.astype("m8[us]") + np.datetime64(0, "us"), tz="UTC"), (
                "count",
                (1 / per_second, 0),
            )
    for (low, high), start in _SERIALS.items():
        if low < middle < high and (
            _has(heading, "date|datum|datetime|datenum|jd") or (_unit(sheet, place) is None and _like_days(values))
        ):
            seconds = np.where(np.abs(values - start) < 1e5, (values - start) * 86400, np.nan)
            seconds = seconds.round(0 if np.nanmedian(np.abs(np.diff(seconds, append=0))) > 5 else 3)
            return pd.DatetimeIndex(np.rint(seconds * 1e3).astype("m8[ms]") + np.datetime64(0, "us")), (
                "count",
                (86400, start),
            )
    return None


def _like_days(values: Floats) -> bool:
    """Whether steps are such fractions as 1/24, which are whole minutes as days but no round number of seconds."""
    step = float(np.nanmedian(np.abs(np.diff(values)))) if len(values) > 1 else 0.0
    return (
        0 < step < 1 and round(1 / step) in (24, 48, 72, 96, 144, 288, 1440) and abs(1 / step - round(1 / step)) < 0.1
    )


def _clocks(
    sheet: Sheet, places: list[int], options: TableOptions, named: bool
) -> tuple[dates.Clocks | None, dict[int, Any]]:
    """The times of day that go with a column of dates."""
    for place in places:
        cells, heading = sheet.cells[place], sheet.headings[place]
        timely = named or not heading or _has(heading, f"{_TIME}|{_PARTS['hour']}|utc|clock")
        if timely and (clocks := _read_clocks(cells)):
            return clocks, {place: ("text", clocks.form or "%H:%M:%S")}
        if cells.dtype.kind in "iuf" and _is(heading, f"({_TIME}|hhmm|hhmmss)( ({_FILLERS}))?") and cells.min() >= 0:
            values = cells.to_numpy(np.float64, na_value=np.nan)
            if cells.max() < 1:
                return _plain((values * 86400).round(3)), {place: ("text", "%H:%M:%S")}
            digits = 1 if cells.max() <= 24 else 2 if cells.max() <= 2400 else 3
            fields = [values // 100 ** (digits - 1 - at) % 100 for at in range(digits)]
            if not np.nansum(values % 1) and cells.max() <= 240000 and not (np.array(fields[1:]) > 59).any():
                seconds = sum(field * length for field, length in zip(fields, (3600, 60, 1), strict=False))
                return _plain(seconds), {place: ("digits", "%H%M%S"[: 2 * digits])}
    parts = _parts(sheet, places, options, ("hour", "minute", "second"))
    if "hour" not in parts:
        return None, {}
    lengths = {"hour": 3600, "minute": 60, "second": 1}
    seconds = sum(values * lengths[part] for part, (_, values) in parts.items())
    return _plain(seconds), {place: ("part", part) for part, (place, _) in parts.items()}


def _plain(seconds: Any) -> dates.Clocks:
    return dates.Clocks(seconds, np.full(len(seconds), np.nan), "")


def _read_clocks(cells: pd.Series) -> dates.Clocks | None:
    if cells.dtype.kind == "m":
        return _plain(cells.dt.total_seconds().to_numpy())
    if not _mostly(cells, dates.is_clock):
        return None
    places, texts = texts_of(cells)
    return dates.read_clocks(np.array([*(text.strip() or "?" for text in texts), "?"], object)[places].tolist())


def _parts(
    sheet: Sheet, places: list[int], options: TableOptions, wanted: tuple[str, ...]
) -> dict[str, tuple[int, Floats]]:
    """Columns named for parts of a date or a time. Of two that are named mm, the month comes first."""
    limits = {
        "year": 9999,
        "month": 12,
        "day": 31,
        "dayofyear": 366,
        "quarter": 4,
        "hour": 24,
        "minute": 59,
        "second": 61,
    }
    parts: dict[str, tuple[int, Floats]] = {}
    for part in wanted:
        if part == "second" and "minute" not in parts:
            break
        for place in sorted(places):
            if not _is(sheet.headings[place], _PARTS[part]):
                continue
            values = _numbers(sheet, place, options)
            if values is None and part == "month":
                numbers = {name: number + 1.0 for number, name in enumerate(_MONTHS)}
                values = np.array([numbers.get(str(cell).strip()[:3].lower(), np.nan) for cell in sheet.cells[place]])
            if (
                values is None
                or not ((values >= 0) & (values <= limits[part])).sum() > 0.9 * sheet.cells[place].count()
            ):
                continue
            # "min" and "mm" also name a minimum and rain.
            if part != "minute" or (place - 1 == parts.get("hour", (None,))[0] and not np.nansum(values % 1)):
                parts[part] = place, values
                break
    return parts


def _in_parts(sheet: Sheet, places: list[int], options: TableOptions, named: bool) -> Clock | None:
    """Columns of years, months, days and so on."""
    parts = _parts(sheet, places, options, ("year", "month", "day", "dayofyear", "quarter"))
    if "year" not in parts or np.nansum(parts["year"][1] % 1):
        return None
    used = next(
        (used for used in (("month", "day"), ("dayofyear",), ("month",), ("quarter",)) if set(used) <= set(parts)), ()
    )
    parts = {part: parts[part] for part in ("year", *used)}
    years, values = parts["year"][1], {part: found for part, (_, found) in parts.items()}
    if not used and not (named or (_is_ordered(years) and np.nanmin(years) > 1000 and _tells_rows_apart(sheet, years))):
        return None
    years = np.where(years < 100, years + np.where(years > 68, 1900, 2000), years)
    days = dates.from_parts(years, values.get("month", 3 * values.get("quarter", np.ones(1)) - 2), values.get("day", 1))
    if "dayofyear" in values:
        days += pd.to_timedelta(values["dayofyear"] - 1, unit="D")
    forms = {place: ("part", part) for part, (place, _) in parts.items()}
    clocks, more = (
        _clocks(sheet, [place for place in places if place not in forms], options, named)
        if {"day", "dayofyear"} & set(used)
        else (None, {})
    )
    return Clock(dates.at_clocks(days, clocks), forms | more)


def _tells_rows_apart(sheet: Sheet, years: Floats) -> bool:
    """Alone or with a column of a few names, as in a series or a panel and not in a list of cars."""
    names = [cells.astype(str) for _, cells in sheet.cells.items() if cells.dtype.kind == "O"]
    keys = [np.zeros(len(years)), *(cells for cells in names if cells.nunique() <= len(years) / 3)]
    return any(not pd.DataFrame({"key": key, "year": years}).duplicated().any() for key in keys)


def _is_ordered(values: Floats, share: float = 0.8) -> bool:
    """Whether values mostly rise or mostly fall, or are even steps in another order."""
    values = values[np.isfinite(values)]
    steps = np.diff(values)
    if not steps.any():
        return len(values) == 1
    steps, gaps = steps[steps != 0], np.diff(np.unique(values))
    shuffled = len(gaps) > max(len(values) / 2, 5) and np.isclose(gaps, np.median(gaps), rtol=0.05, atol=0).mean() > 0.9
    return bool(max((steps > 0).mean(), (steps < 0).mean()) >= share or shuffled)


def _unit(sheet: Sheet, place: int) -> float | None:
    """The seconds in the unit that a column's name, or the row of units, gives."""
    heading = f"{sheet.headings[place]} {sheet.units[place] if sheet.units else ''}"
    return next((seconds for pattern, seconds in _UNITS.items() if _has(heading, pattern)), None)


def _counted(sheet: Sheet, places: list[int], options: TableOptions, named: bool) -> Clock | None:
    """Seconds, or another unit, from some start."""
    units = "|".join(_UNITS)
    for place in places:
        cells, heading = sheet.cells[place], sheet.headings[place]
        if cells.dtype.kind == "m" and (named or place < sheet.levels or _has(heading, _TIME)):
            return Clock(pd.Index(cells.dt.total_seconds().to_numpy()), {place: ("duration", None)})
        # A capital T is a temperature, unless it is in seconds.
        short = re.match(r"t($|[\W_])|T[\W_]+m?s\b", heading) and _is(heading, f"t( ({units}))?")
        spelt = _is(heading, rf"(({_TIME}|{_FILLERS}|{units})\b ?)+") and (
            _has(heading, _TIME) or _is(heading, "seconds?|secs?|milli(s|seconds)|ms|micros")
        )
        indexed = cells.dtype.kind == "f" and (
            place < sheet.levels
            or (place == 0 and sheet.labels is not None and not heading and place not in sheet.integers)
        )
        if _is(heading, _COUNTER) or (_is(heading, "epoch") and not named) or not (named or short or spelt or indexed):
            continue
        values = None if _mostly(cells, dates.is_clock) else _numbers(sheet, place, options)
        if values is not None and (named or _is_ordered(values, 0.95 if short else 0.8)):
            unit = _unit(sheet, place) or 1.0
            return Clock(pd.Index(np.where(np.isfinite(values), values * unit, np.nan)), {place: ("count", (unit, 0))})
    return None


def _time_of_day(sheet: Sheet, places: list[int], options: TableOptions, named: bool) -> Clock | None:
    """Times without dates, as seconds from the first midnight."""
    for place in places:
        if (named or place == 0 or _has(sheet.headings[place], _TIME)) and (clocks := _read_clocks(sheet.cells[place])):
            seconds, known = clocks.seconds, ~np.isnan(clocks.seconds)
            seconds[known] += 86400 * np.cumsum(np.diff(seconds[known], prepend=0) < -43200)
            if named or _is_ordered(seconds):
                return Clock(pd.Index(seconds), {place: ("clock", clocks.form or "%H:%M:%S")})
    return None


def _counter(sheet: Sheet, places: list[int], options: TableOptions, named: bool) -> Clock | None:
    """Frame numbers, which give no rate but show skipped frames."""
    for place in places:
        cells = sheet.cells[place]
        if _is(sheet.headings[place], f"({_COUNTER})( (no|number|index))?") and cells.dtype.kind in "iuf":
            values = cells.to_numpy(np.float64, na_value=np.nan)
            if not np.nansum(values % 1) and (
                named or ((np.diff(values[~np.isnan(values)]) != 0).mean() > 0.1 and _is_ordered(values, 0.95))
            ):
                return Clock(pd.Index(values), {place: ("count", (1, 0))}, counts=True)
    return None


def numbers_rows(sheet: Sheet, place: int, has_time: bool) -> bool:
    """Whether a column only numbers or labels the rows, as the index that pandas and R write does."""
    heading, cells = sheet.headings[place], sheet.cells[place].dropna()
    unnamed = not heading and (place < sheet.levels or (place == 0 and sheet.labels is not None))
    if unnamed and cells.dtype.kind not in "f":
        return place < sheet.levels or bool(cells.is_unique) or cells.dtype.kind in "iu"
    if not _is(heading, f"{_ROW_NUMBER}|{_COUNTER}") or cells.dtype.kind not in "iuf" or place > 2 + sheet.levels:
        return False
    if unnamed:
        return place in sheet.integers
    if (sheet.labels is None and not has_time) or (heading in ("x", "n") and not has_time) or len(cells) < 2:
        return False
    values = np.sort(cells.to_numpy(np.float64))
    return bool(values[0] in (0, 1) or _is(heading, "index|record")) and bool(
        (np.diff(values) >= 1).all() and np.median(np.diff(values)) == 1
    )
