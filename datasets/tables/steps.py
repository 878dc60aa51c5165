"""Giving each row a frame on even steps: jitter, skipped stamps, the calendar and daylight saving."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from tsbm.datasets.rotations import Floats
from tsbm.datasets.tables import spacing
from tsbm.datasets.tables.options import Settings, option
from tsbm.datasets.tables.sheet import Sheet
from tsbm.datasets.tables.spacing import DAY, SECOND, Places, Rows
from tsbm.datasets.tables.timeline import Timeline, describe_seconds, steps_from
from tsbm.datasets.tables.zones import is_clock_change

MOST_CELLS = 10**8  # That skipped stamps may add.
_MOST_FRAMES_A_ROW = 10
_MONTHLY = (pd.offsets.MonthBegin, pd.offsets.MonthEnd, pd.offsets.BMonthEnd, pd.offsets.BMonthBegin)


def _seconds(times: Any) -> Floats:
    """From the first, so that floats keep the fractions."""
    return np.asarray((times - times[0]) / SECOND if isinstance(times, pd.DatetimeIndex) else times - times[0], float)


def place(rows: Rows, options: Settings, counts: bool = False) -> tuple[Timeline, Places]:
    """The even timeline, and each row's frame on it. With `counts`, times are frame numbers."""
    times, ticks = rows.times, _seconds(rows.times)
    stamped, given = isinstance(times, pd.DatetimeIndex), _given_step(rows.sheet, options)
    steps = rows.steps(ticks)
    typical = given or (float(np.median(steps[steps > 0])) if steps.any() else 1.0)
    if stamped and not given and (calendar := _calendar(rows, typical)):
        slots, step = calendar
        timeline, frames = _laid_out(rows, slots, times[rows.firsts], step, options)
        index = pd.Series(timeline.index.as_unit(times.unit))
        index.iloc[frames] = times
        return Timeline(pd.DatetimeIndex(index), step), frames
    wall = stamped and times.tz is not None and _follows_wall_clock(rows, ticks, typical)
    if wall:
        times = times.tz_localize(None)
        ticks = _seconds(times)
    if given:
        size, phases = given, spacing.find_phases(times[rows.firsts], given)
        slots = np.rint((rows.from_first(ticks) + phases[rows.series]) / size)
        slots = slots.astype(np.intp) if slots.max() < 2**62 else np.full(len(slots), 2**62)
        shifts = -phases
    else:
        slots = spacing.find_slots(rows, ticks)
        size = spacing.find_step(rows, ticks, slots)
        shifts = spacing.find_shifts(rows, times, rows.from_first(ticks) - slots * size, size)
    if stamped:
        step = pd.Timedelta(max(round(size * 1e9), 1)).as_unit(
            "ns" if round(size * 1e9) % 1000 or size < 1e-6 else "us"
        )
        starts = times[rows.firsts] + np.rint(shifts * 1e6).astype("m8[us]") if shifts.any() else times[rows.firsts]
        if wall:
            step, starts = (
                to_offset(step),
                starts.tz_localize(rows.times.tz, np.ones(len(starts), bool), "shift_forward"),
            )
    else:
        step, starts = size, times[rows.firsts] + shifts
        if counts:
            step, starts = max(round(size), 1), np.rint(starts).astype(np.int64)
    timeline, frames = _laid_out(rows, slots, starts, step, options)
    moved = np.abs(np.asarray((timeline.index[frames] - rows.times) / (SECOND if stamped else 1), float))
    if (off := moved > min(size, 1) / 1e4).any():
        rows.sheet.notice(
            f"{off.sum()} stamp(s) were snapped to even steps of {timeline.describe_step()}, "
            f"by at most {f'{moved.max():g}' if counts else describe_seconds(moved.max())}."
        )
    elif not stamped and not counts:
        exact = timeline.index.to_numpy(copy=True)
        exact[frames] = times
        timeline = Timeline(pd.Index(exact), step)
    return timeline, frames


def _given_step(sheet: Sheet, options: Settings) -> float | None:
    if "step" not in options:
        return None
    text = re.sub(r"(?<=\d)[dw]$", lambda unit: unit[0].upper(), str(options["step"]))
    with suppress(ValueError):
        seconds = float(text) if text.replace(".", "").isdecimal() else pd.Timedelta(text) / SECOND
        if seconds >= 1e-9:
            return float(seconds)
    raise sheet.error(f"step is {options['step']!r}; give seconds, or a duration such as '10min', '1h' or '1D'.")


def _calendar(rows: Rows, typical: float) -> tuple[Places, Any] | None:
    """Each row's slot and the step, if steps are months or business days."""
    if typical < 0.9 * DAY:
        return None
    wall = rows.times.tz_localize(None)
    days = wall.to_numpy().astype("M8[D]")
    apart = rows.steps(days.astype(np.int64))
    if typical < 1.1 * DAY and (wall.day_of_week < 5).all() and (apart >= 3).any() and len(np.unique(days)) > 7:
        return rows.from_first(np.busday_count(days[0], days)), pd.offsets.BusinessDay()
    months = rows.from_first(days.astype("M8[M]").astype(np.intp))
    if typical < 27.5 * DAY or not months.any():
        return None
    every = int(np.gcd.reduce(months))
    sample = wall.unique()[:400].normalize()
    for offset in _MONTHLY:
        if all(map(offset().is_on_offset, sample)):
            return months // every, offset(every)
    in_whole_days = not (apart % apart[apart > 0].min()).any()  # Such as every four weeks.
    if wall.day.nunique() == 1 or (not in_whole_days and (rows.steps(months) > 0)[apart > 0].all()):
        return months // every, pd.DateOffset(months=every)
    return None


def _follows_wall_clock(rows: Rows, ticks: Floats, typical: float) -> bool:
    """Local midnights are a day apart even when the clock changes between them."""
    if typical <= 3600:
        return False
    local = _seconds(rows.times.tz_localize(None))
    misses = [np.count_nonzero(rows.steps(own) % typical) for own in (local, ticks)]
    if misses[0] < misses[1]:
        rows.sheet.notice(
            "steps follow the local clock, so those across a daylight-saving change are not as long as the rest."
        )
    return bool(misses[0] < misses[1] or (misses[0] == misses[1] and typical % DAY == 0))


def _laid_out(rows: Rows, slots: Places, starts: Any, step: Any, options: Settings) -> tuple[Timeline, Places]:
    """The timeline of all the series, one after another, and each row's frame."""
    lengths, pauses = slots[np.roll(rows.firsts, -1)] + 1, rows.steps(slots)
    _refuse_strays(rows, lengths, pauses, "step" in options)
    pieces = [steps_from(start, step, length) for start, length in zip(starts, lengths.tolist(), strict=True)]
    timeline = Timeline(pieces[0].append(pieces[1:]) if len(pieces) > 1 else pieces[0], step)
    if len(before := rows.times[np.flatnonzero(pauses > 1) - 1]):
        skipped = f"{(pauses[pauses > 1] - 1).sum():,} skipped step(s) of {timeline.describe_step()}"
        summer = (timeline.seconds or DAY) <= 3600 and any(map(is_clock_change, before[:2000]))
        hint = f" If the clock changed for daylight saving, give {option('timezone')}."
        rows.sheet.notice(f"{skipped} became gaps, the first after {before[0]}.{hint * summer}")
    return timeline, (np.cumsum(lengths) - lengths)[rows.series] + slots


def _refuse_strays(rows: Rows, lengths: Places, pauses: Places, step_given: bool) -> None:
    """One mistyped year would make a table nearly all gaps, or too large for memory."""
    count, total, at = len(pauses), int(lengths.sum(dtype=float)), int(pauses.argmax())
    before, after = np.bincount(np.flatnonzero(rows.series == rows.series[at]) >= at, minlength=2)
    stray = min(before, after) <= max(1, count // 1000) and pauses[at] > max(100, lengths[rows.series[at]] / 2)
    sparse = total > _MOST_FRAMES_A_ROW * count + 100
    if (total - count) * rows.sheet.cells.shape[1] > MOST_CELLS or (not step_given and (stray or sparse)):
        odd, other = (at - 1, at) if before < after else (at, at - 1)
        raise rows.sheet.error(
            f"{rows.times[odd]} is {pauses[at]:,} steps from {rows.times[other]}, so {count:,} rows would span "
            f"{total:,} steps; correct it, split the table, or give {option('step')} or {option('time', 'none')}.",
            rows.places[odd],
        )
