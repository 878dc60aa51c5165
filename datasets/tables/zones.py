"""Stamps without a zone, and daylight saving."""

from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.tables.sheet import Sheet
from tsbm.datasets.tables.spacing import Places


def is_clock_change(time: Any) -> bool:
    """Whether a stamp without a zone falls in one of the Sunday nights when clocks are commonly changed."""
    if not isinstance(time, pd.Timestamp) or time.tz is not None or time.day_of_week != 6 or time.hour > 3:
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
        problem = f"the clocks of {zone} skip {times[skipped][0]}, so the stamps do not follow them"
        raise sheet.error(f"{problem}; give a fixed zone such as 'UTC+01:00'.", places[skipped][0])
    twice = np.flatnonzero(times.tz_localize(zone, "NaT", "shift_forward").isna())
    twice = twice[::-1] if times[0] > times[-1] else twice
    latest: dict[Any, Any] = {}
    for at in twice:
        night = series[at], times[at].date()
        summer[at] = night not in latest or times[at] > latest[night]
        latest[night] = times[at] if summer[at] else times.max()
    return times.tz_localize(zone, summer, "shift_forward")
