"""Even steps in time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

_DAY = 86400.0
_UNITS = (("days", _DAY), ("h", 3600.0), ("min", 60.0), ("s", 1.0), ("ms", 1e-3), ("µs", 1e-6))


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each frame's time, and the step between frames.

    `index` is a DatetimeIndex, seconds as floats, or whole numbers where there is no time. `step` is a number for
    the last two. For stamps it is a Timedelta, or a pandas offset where steps follow the calendar or the wall clock.

    >>> table.timeline.future(2)
    DatetimeIndex(['2018-06-26 20:00:00', '2018-06-26 21:00:00'], dtype='datetime64[us]', name='date', freq=None)
    """

    index: pd.Index
    step: Any

    @classmethod
    def counted(cls, frames: int) -> "Timeline":
        return cls(pd.RangeIndex(frames), 1)

    def at_rate(self, fps: float) -> "Timeline":
        """The same frames, timed in seconds at another rate."""
        if self.fps == fps:
            return self
        frames = np.asarray(self.index) / self.step if self.fps is None else np.arange(len(self.index))
        return Timeline(pd.Index(frames / fps, name="time"), 1 / fps)

    @property
    def seconds(self) -> float | None:
        """The length of a step, on average for months and business days. None without time."""
        if not isinstance(self.index, pd.DatetimeIndex):
            return float(self.step) if self.index.dtype.kind == "f" else None
        if isinstance(self.step, pd.Timedelta):
            return float(self.step / pd.Timedelta(seconds=1))
        if isinstance(self.step, pd.offsets.BusinessDay):
            return _DAY * 7 / 5
        if months := self._months:
            return months * _DAY * 365.25 / 12
        return float(self.step.nanos / 1e9)

    @property
    def _months(self) -> int:
        if type(self.step) is pd.DateOffset:
            return int(self.step.months)
        return int(self.step.n) if "Month" in type(self.step).__name__ else 0

    @property
    def fps(self) -> float | None:
        return None if self.seconds is None else 1 / self.seconds

    def describe_step(self) -> str:
        """Such as "10 min", "business day" or "3 months"."""
        if isinstance(self.step, pd.offsets.BusinessDay):
            return "business day"
        if months := self._months:
            return {1: "month", 12: "year"}.get(months, f"{months} months")
        return "row" if self.seconds is None else describe_seconds(self.seconds)

    def future(self, steps: int) -> pd.Index:
        """The times of the frames that follow the last."""
        return steps_from(self.index[-1], self.step, steps + 1)[1:].rename(self.index.name)

    def step_as_json(self) -> Any:
        if isinstance(self.step, pd.Timedelta):
            return {"nanoseconds": self.step.value}
        if type(self.step) is pd.DateOffset:
            return {"months": self._months}
        return getattr(self.step, "freqstr", self.step)

    @staticmethod
    def step_from_json(step: Any) -> Any:
        if isinstance(step, dict):
            return pd.DateOffset(months=step["months"]) if "months" in step else pd.Timedelta(step["nanoseconds"])
        return to_offset(step) if isinstance(step, str) else step


def steps_from(start: Any, step: Any, count: int) -> pd.Index:
    """`count` times, of which `start` is the first."""
    if not isinstance(start, pd.Timestamp):
        times = start + step * np.arange(count)
        return pd.Index(times.round(9) if times.dtype.kind == "f" else times)
    if isinstance(step, pd.Timedelta):
        return pd.date_range(start, periods=count, freq=step)
    start, zone = start.tz_localize(None), start.tz
    if type(step) is pd.DateOffset:  # Added one by one, the 30th would stay the 28th after February.
        wall = pd.DatetimeIndex([start + pd.DateOffset(months=step.months * number) for number in range(count)])
    else:
        wall = pd.date_range(start, periods=count, freq=step)
    return wall if zone is None else wall.tz_localize(zone, np.ones(count, bool), "shift_forward")


def describe_seconds(seconds: float) -> str:
    unit, length = next((pair for pair in _UNITS if seconds >= pair[1]), _UNITS[-1])
    return "day" if seconds == _DAY else f"{seconds / length:.5g} {unit}"
