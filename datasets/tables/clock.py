"""Each row's time, and how to spell a new row's time as the others are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

Form = tuple[str, Any]


@dataclass
class Clock:
    """Each row's time, as stamps, seconds or `counts` of frames, and by column how time is spelt there."""

    times: pd.Index
    forms: dict[int, Form]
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
    if kind == "fraction":
        return (times - times.normalize()) / pd.Timedelta(days=1)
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
