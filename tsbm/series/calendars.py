"""Seasons, calendar features, and spans of time given as steps or as durations."""

import math
import numbers
import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from scipy.fft import irfft, next_fast_len, rfft

from tsbm.datasets.tables.timeline import Timeline
from tsbm.errors import TsbmError
from tsbm.series.past import Array, running_mean

_DAY = 86400.0
_CYCLES = {"day": _DAY, "week": 7 * _DAY, "year": 365.25 * _DAY}
_MONTHS = re.compile(r"([\d.]+)\s*(mo|months?|M|y|yrs?|years?|Y|q|quarters?)")
_LONGEST_SEASON, _LEAST_ECHO = 2100, 0.2


def steps_in(span: Any, timeline: Timeline, name: str) -> int:
    """A count, or a duration such as "24h", "7d" or "3 months", as the steps that cover it."""
    text = str(span).strip()
    if (isinstance(span, numbers.Real) and not isinstance(span, bool)) or re.fullmatch(r"[-+]?[\d.]+", text):
        if not re.fullmatch(r"\+?0*[1-9]\d*(\.0*)?", text):
            raise TsbmError(
                f"{name} is {span!r}; give a whole number of steps, 1 or more, or a duration such as '24h'."
            )
        return int(float(text))
    try:
        if months := _MONTHS.fullmatch(text):
            seconds = float(months[1]) * _CYCLES["year"] / {"m": 12, "q": 4, "y": 1}[months[2][0].lower()]
        else:
            spelt = re.sub(r"(?<=[\d\s])(d|w|weeks?)\b", lambda unit: unit[0][0].upper(), text.lower())
            seconds = pd.Timedelta(span if isinstance(span, timedelta | np.timedelta64) else spelt).total_seconds()
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise TsbmError(f"{name} is {span!r}; give a number of steps, or a duration such as '24h', '7d' or '90min'.")
    if timeline.seconds is None:
        raise TsbmError(f"{name} is the duration {span!r}, but the data has no time; give a number of steps.")
    return max(math.ceil(seconds / timeline.seconds - 0.02), 1)


def calendar_cycles(timelines: Sequence[Timeline]) -> list[str]:
    """The cycles of the calendar that steps of this length can show, and that the data has been through twice."""
    step = timelines[0].seconds
    if step is None or not all(isinstance(timeline.index, pd.DatetimeIndex) for timeline in timelines):
        return []
    span = step * len(np.unique(np.concatenate([timeline.index.to_numpy("datetime64[us]") for timeline in timelines])))
    return [name for name, length in _CYCLES.items() if 2 * step <= length <= span / 1.99]


def calendar_features(index: pd.Index, cycles: Sequence[str]) -> Array:
    """Waves of the day and the year, and weekdays, by the wall clock, (frames, features)."""
    if not cycles:
        return np.zeros((len(index), 0))
    times = pd.DatetimeIndex(index).tz_localize(None)
    day = np.asarray((times - times.normalize()) / pd.Timedelta(days=1))
    weekday, parts = np.asarray(times.day_of_week)[:, None], []
    if "day" in cycles:
        parts.append(_waves(day, 6))
    if "week" in cycles:
        parts.append(weekday == np.arange(7))
        parts += [_waves(day, 3) * (weekday == off) for off in (5, 6) if "day" in cycles]
    if "year" in cycles:
        parts.append(_waves((np.asarray(times.day_of_year) + day) / 365.25, 3))
    return np.hstack(parts).astype(float)


def _waves(phase: Array, count: int) -> Array:
    angles = 2 * np.pi * phase[:, None] * np.arange(1, count + 1)
    return np.hstack([np.sin(angles), np.cos(angles)])


def seasons_of(timeline: Timeline, cycles: Sequence[str], values: Array, asked: Any) -> list[int]:
    """Seasons in steps: those `asked` for, else up to two of the calendar, else the strongest echo in the values."""
    if asked is not None:
        spans = asked if isinstance(asked, list | tuple) else [asked]
        seasons = sorted({steps_in(span, timeline, "A season") for span in spans})
        if unfit := [season for season in seasons if not 2 <= season <= len(values) / 2]:
            raise TsbmError(f"A season of {unfit[0]} steps does not fit; give from 2 to half of {len(values)} rows.")
        return seasons
    counts = [_CYCLES[name] / (timeline.seconds or 1) for name in cycles]
    whole = [round(count) for count in counts if abs(count - round(count)) < 0.2 and count <= _LONGEST_SEASON]
    return whole[:2] or _echo(values)


def _echo(values: Array) -> list[int]:
    """The lag at which the series is most like itself after it has been unlike, if it stays so for several cycles."""
    values, longest = values[-20_000:], min(len(values) // 4, _LONGEST_SEASON)
    if longest < 4:
        return []
    quick = values - running_mean(values, max(longest // 2, 4))
    size = next_fast_len(2 * len(quick))
    echoes = irfft(np.abs(rfft(quick - quick.mean(axis=0), size, axis=0)) ** 2, size, axis=0)[: 3 * longest + 1]
    echoes = (echoes / (echoes[0] + 1e-9)).mean(axis=1)
    rise = echoes - np.minimum.accumulate(echoes)
    lags = np.arange(2, longest + 1)
    strength = np.minimum.reduce([np.minimum(rise, echoes)[lags * times] for times in (1, 2, 3)])
    best = int(lags[strength.argmax()])
    return [best] if strength.max() > _LEAST_ECHO else []
