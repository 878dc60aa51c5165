"""Giving each row a frame on even steps: jitter, skipped stamps, the calendar and daylight saving."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.frequencies import to_offset

from tsbm.datasets.rotations import Floats
from tsbm.datasets.tables.options import TableOptions, option
from tsbm.datasets.tables.sheet import Sheet
from tsbm.datasets.tables.timeline import Timeline, describe_seconds, steps_from

Places = NDArray[np.intp]

MOST_CELLS = 10**8  # That skipped stamps may add.
_MOST_FRAMES_A_ROW = 10
_DAY = 86400.0
_SECOND = pd.Timedelta(seconds=1)


@dataclass
class Rows:
    """Rows in order of series and time. `places` are theirs in the sheet; `firsts` are true where a series starts."""

    sheet: Sheet
    places: Places
    times: Any
    firsts: NDArray[np.bool_]

    @property
    def series(self) -> Places:
        return np.cumsum(self.firsts) - 1

    def steps(self, ticks: Any) -> Any:
        """From the row before, in the same series."""
        return np.where(self.firsts, 0, np.diff(ticks, prepend=ticks[0]))

    def from_first(self, ticks: Any) -> Any:
        return ticks - ticks[self.firsts][self.series]


def seconds_of(times: Any) -> Floats:
    """From the first, so that floats keep the fractions."""
    return np.asarray((times - times[0]) / _SECOND if isinstance(times, pd.DatetimeIndex) else times - times[0], float)


def place(rows: Rows, options: TableOptions, counts: bool = False) -> tuple[Timeline, Places]:
    """The even timeline, and each row's frame on it. With `counts`, times are frame numbers."""
    times, ticks = rows.times, seconds_of(rows.times)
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
        ticks = seconds_of(times)
    if given:
        size, phases = given, _phases(times[rows.firsts], given)
        slots = np.rint((rows.from_first(ticks) + phases[rows.series]) / size)
        slots = slots.astype(np.intp) if slots.max() < 2**62 else np.full(len(slots), 2**62)
        shifts = -phases
    else:
        slots = _slots(rows, ticks)
        size = _round_step(rows, ticks, slots)
        shifts = _shifts(rows, times, rows.from_first(ticks) - slots * size, size)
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
    moved = np.abs(np.asarray((timeline.index[frames] - rows.times) / (_SECOND if stamped else 1), float))
    if (off := moved > 1e-6 * size + (0 if stamped else 4 * np.spacing(np.abs(times).max()))).any():
        rows.sheet.notice(
            f"{off.sum()} stamp(s) were snapped to even steps of {timeline.describe_step()}, "
            f"by at most {f'{moved.max():g}' if counts else describe_seconds(moved.max())}."
        )
    elif not stamped and not counts:
        exact = timeline.index.to_numpy(copy=True)
        exact[frames] = times
        timeline = Timeline(pd.Index(exact), step)
    return timeline, frames


def _given_step(sheet: Sheet, options: TableOptions) -> float | None:
    if "step" not in options:
        return None
    step = options["step"]
    try:
        seconds = (
            float(str(step))
            if str(step).replace(".", "").isdecimal()
            else pd.Timedelta(
                str(step).replace("d", "D") if str(step).endswith("d") and not str(step).endswith("nd") else step
            )
            / _SECOND
        )
    except (ValueError, TypeError):
        seconds = 0
    if not seconds >= 1e-9:
        raise sheet.error(f"step is {step!r}; give seconds, or a duration such as '10min', '1h' or '1D'.")
    return float(seconds)


def _calendar(rows: Rows, typical: float) -> tuple[Places, Any] | None:
    """Each row's slot and the step, if steps are months or business days."""
    if typical < 0.9 * _DAY:
        return None
    wall = rows.times.tz_localize(None)
    days = wall.to_numpy().astype("M8[D]")
    apart = rows.steps(days.astype(np.int64))
    if typical < 1.1 * _DAY and (wall.dayofweek < 5).all() and (apart >= 3).any() and len(np.unique(days)) > 7:
        return rows.from_first(np.busday_count(days[0], days)), pd.offsets.BusinessDay()
    months = rows.from_first(days.astype("M8[M]").astype(np.intp))
    if typical < 27.5 * _DAY or not months.any():
        return None
    every = int(np.gcd.reduce(months))
    sample = wall.unique()[:400].normalize()
    for offset in (
        pd.offsets.MonthBegin,
        pd.offsets.MonthEnd,
        pd.offsets.BusinessMonthEnd,
        pd.offsets.BusinessMonthBegin,
    ):
        if all(map(offset().is_on_offset, sample)):
            return months // every, offset(every)
    if wall.day.nunique() == 1 or (
        (apart % apart[apart > 0].min()).any() and (rows.steps(months) > 0)[apart > 0].all()
    ):
        return months // every, pd.DateOffset(months=every)
    return None


def _follows_wall_clock(rows: Rows, ticks: Floats, typical: float) -> bool:
    """Local midnights are a day apart even when the clock changes between them."""
    if typical <= 3600:
        return False
    local = seconds_of(rows.times.tz_localize(None))
    misses = [np.count_nonzero(rows.steps(own) % typical) for own in (local, ticks)]
    if misses[0] < misses[1]:
        rows.sheet.notice(
            "steps follow the local clock, so those across a daylight-saving change are not as long as the rest."
        )
    return bool(misses[0] < misses[1] or (misses[0] == misses[1] and typical % _DAY == 0))


def _slots(rows: Rows, ticks: Floats) -> Places:
    """How many steps each row lies from the first of its series."""
    steps = rows.steps(ticks)
    forward = steps[steps > 0]
    if not len(forward):
        return np.zeros(len(ticks), np.intp)
    if len(forward) >= 20:
        # Stamps that are coarse or shaky, yet all near one straight line, skip nothing.
        slots, mean = rows.from_first(np.cumsum(steps > 0)), forward.mean()
        multiples = np.allclose(forward / forward.min(), np.rint(forward / forward.min()), rtol=0, atol=1e-3)
        if not multiples or (mean < 0.5 and abs(1 / mean - round(1 / mean)) < 0.002 / mean):
            if np.ptp(rows.from_first(ticks) - slots * mean) < 0.8 * mean:
                return np.asarray(slots)
    size = best = float(np.quantile(forward, 0.5, method="lower"))
    # Where most stamps are skipped, the usual distance is several steps.
    while len(shorter := forward[forward < 0.72 * size]) >= 0.05 * len(forward):
        size = float(np.median(shorter))
        if _misfit(forward, size, 0.1).mean() < min(0.05, _misfit(forward, best, 0.1).mean()):
            best = size
    size = (
        float(forward[np.abs(forward / best - 1) < 0.3].mean()) if _misfit(forward, best, 1e-6).mean() > 0.2 else best
    )
    if _misfit(forward, size, 0.3).sum() > max(0.1 * len(forward), 2):
        at = int(np.flatnonzero(steps > 0)[_misfit(forward, size, 0.3).argmax()])
        low, high = map(describe_seconds, np.quantile(forward, [0.1, 0.9]))
        raise rows.sheet.error(
            f"stamps are uneven, from {low} to {high} apart; give {option('step')} to put the rows on even steps, "
            f"or {option('time', 'none')} to take them as they come.",
            rows.places[at],
        )
    ratios = np.minimum(steps / size, 2.0**40)
    counts = np.rint(ratios)
    # Rounding each pause on its own would let the errors add up.
    pauses = ratios > 2
    counts[pauses] = np.diff(np.rint(np.cumsum(ratios[pauses])), prepend=0)
    return np.asarray(rows.from_first(np.cumsum(counts.astype(np.intp))))


def _misfit(steps: Floats, size: float, tolerance: float) -> NDArray[np.bool_]:
    return np.asarray(np.abs(steps / size - np.maximum(np.rint(steps / size), 1)) > tolerance)


def _round_step(rows: Rows, ticks: Floats, slots: Places) -> float:
    """The roundest step that keeps the stamps about as near to their slots as any step does."""
    if not slots.any():
        return 1.0
    since = rows.from_first(ticks)
    lasts = np.roll(rows.firsts, -1)
    fitted = float(since[lasts].sum() / slots[lasts].sum())
    single = rows.steps(ticks)[rows.steps(slots) == 1]
    usual = float(np.median(single)) if len(single) else fitted
    if (
        not len(single)
        or ((np.abs(single - usual) < 1e-9 * usual).mean() > 0.9
        and np.ptp(since - slots * usual) < usual)
    ):
        fitted = usual
    wholes = [round(fitted / unit) * unit for unit in (_DAY, 3600, 60, 1)]
    rounded = [float(f"{fitted:.{digits}g}") for digits in range(1, 13)]
    allowed = 4 * np.ptp(since - slots * fitted) + 1e-7 * fitted
    for size in (*wholes, 1 / max(round(1 / fitted), 1), *rounded):
        if abs(size / fitted - 1) < 0.02 and np.ptp(since - slots * size) <= allowed:
            return float(size)
    return fitted


def _phases(times: Any, size: float) -> Floats:
    """How far each time lies from the nearest whole multiple of a step."""
    if isinstance(times, pd.DatetimeIndex):
        wall = times.tz_localize(None)
        times = (wall - wall[0].normalize()) / _SECOND
    return (np.asarray(times, float) + size / 2) % size - size / 2


def _shifts(rows: Rows, times: Any, errors: Floats, size: float) -> Floats:
    """From each series' first stamp to its first step: onto a round time, if that is within the jitter."""
    if np.abs(errors).max() <= 1e-6 * size:
        return np.zeros(rows.firsts.sum())
    early = rows.from_first(np.arange(len(errors))) < 21
    middle = pd.Series(errors[early]).groupby(rows.series[early]).quantile(0.5, "lower").to_numpy()
    spread = pd.Series(np.abs(errors - middle[rows.series])[early]).groupby(rows.series[early]).quantile(0.7).to_numpy()
    rounded = -_phases(times[rows.firsts], size)
    return np.asarray(
        np.where(np.abs(rounded - middle) <= np.minimum(4 * spread + 1e-6 * size, size / 4), rounded, middle)
    )


def _laid_out(rows: Rows, slots: Places, starts: Any, step: Any, options: TableOptions) -> tuple[Timeline, Places]:
    """The timeline of all the series, one after another, unless a stray stamp would make it mostly gaps."""
    lengths = slots[np.roll(rows.firsts, -1)] + 1
    total, pauses = int(lengths.sum(dtype=float)), rows.steps(slots)
    at = int(pauses.argmax())
    before, after = np.bincount(np.arange(len(slots))[rows.series == rows.series[at]] >= at, minlength=2)
    stray = min(before, after) <= max(1, len(slots) // 1000) and pauses[at] > max(100, lengths[rows.series[at]] / 2)
    sparse = total > _MOST_FRAMES_A_ROW * len(slots) + 100
    if (total - len(slots)) * rows.sheet.cells.shape[1] > MOST_CELLS or ("step" not in options and (stray or sparse)):
        odd, other = (at - 1, at) if before < after else (at, at - 1)
        raise rows.sheet.error(
            f"{rows.times[odd]} is {pauses[at]:,} steps from the nearest stamp, {rows.times[other]}, so {len(slots):,} rows "
            f"would span {total:,} steps; correct the stamp, split the table, or give {option('step')} or {option('time', 'none')}.",
            rows.places[odd],
        )
    pieces = [steps_from(start, step, length) for start, length in zip(starts, lengths.tolist(), strict=True)]
    index = pieces[0].append(pieces[1:]) if len(pieces) > 1 else pieces[0]
    timeline = Timeline(index, step)
    if skipped := int((pauses[pauses > 1] - 1).sum()):
        first = int((pauses > 1).argmax())
        hint = (
            f" If the clock changed for daylight saving, give {option('timezone')}."
            if any(map(is_clock_change, rows.times[np.flatnonzero(pauses > 1)[:2000] - 1]))
            and (timeline.seconds or _DAY) <= 3600
            else ""
        )
        rows.sheet.notice(
            f"{skipped:,} skipped step(s) of {timeline.describe_step()} became gaps, the first after {rows.times[first - 1]}.{hint}"
        )
    return timeline, (np.cumsum(lengths) - lengths)[rows.series] + slots


def is_clock_change(time: Any) -> bool:
    """Whether a stamp without a zone falls in one of the Sunday nights when clocks are commonly changed."""
    if not isinstance(time, pd.Timestamp) or time.tz is not None or time.dayofweek != 6 or time.hour > 3:
        return False
    return bool(
        (time.month == 3 and time.day > 7)
        or (time.month in (9, 10) and time.day > 23)
        or (time.month in (4, 10, 11) and time.day < 8)
    )


def in_zone(sheet: Sheet, places: Places, times: Any, series: Places, zone: str) -> Any:
    """Stamps on a zone's clock. Of an hour that comes twice, the order of the rows tells which is which."""
    try:
        pd.Timestamp(0).tz_localize(zone)
    except (KeyError, ValueError, TypeError, OSError) as error:
        raise sheet.error(f"timezone is {zone!r}; give a name such as 'Europe/Rome' or 'UTC'.") from error
    if not isinstance(times, pd.DatetimeIndex):
        return times
    if times.tz is not None:
        return times.tz_convert(zone)
    summer = np.ones(len(times), bool)
    dates_only = (times == times.normalize()).all()
    skipped = times.tz_localize(zone, summer, "shift_forward" if dates_only else "NaT").isna()
    if skipped.any():
        raise sheet.error(
            f"the clocks of {zone} skip {times[skipped][0]}, so the stamps do not follow them; give a fixed zone such as 'UTC+01:00'.",
            places[skipped][0],
        )
    twice = np.flatnonzero(times.tz_localize(zone, "NaT", "shift_forward").isna())
    twice = twice[::-1] if times[0] > times[-1] else twice
    latest: dict[Any, Any] = {}
    for at in twice:
        night = series[at], times[at].date()
        summer[at] = night not in latest or times[at] > latest[night]
        latest[night] = times[at] if summer[at] else times.max()
    return times.tz_localize(zone, summer, "shift_forward")
