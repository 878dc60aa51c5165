"""The even steps that stamps were meant to have, despite jitter, rounding and pauses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsbm.datasets.rotations import Floats
from tsbm.datasets.tables.options import option
from tsbm.datasets.tables.sheet import Sheet
from tsbm.datasets.tables.timeline import describe_seconds

Places = NDArray[np.intp]

DAY = 86400.0
SECOND = pd.Timedelta(seconds=1)


@dataclass
class Rows:
    """Rows in order of series and time. `places` are theirs in the sheet; `firsts` are true where a series starts."""

    sheet: Sheet
    places: Places
    times: Any
    firsts: NDArray[np.bool_]

    @cached_property
    def series(self) -> Places:
        return np.cumsum(self.firsts) - 1

    def steps(self, ticks: Any) -> Any:
        """From the row before, in the same series."""
        return np.where(self.firsts, 0, np.diff(ticks, prepend=ticks[0]))

    def from_first(self, ticks: Any) -> Any:
        return ticks - ticks[self.firsts][self.series]


def find_slots(rows: Rows, ticks: Floats) -> Places:
    """How many steps each row lies from the first of its series."""
    steps = rows.steps(ticks)
    forward = steps[steps > 0]
    if not len(forward):
        return np.zeros(len(ticks), np.intp)
    if len(forward) >= 20:
        # Stamps that are coarse or shaky, yet all near one straight line, skip nothing.
        slots, mean = rows.from_first(np.cumsum(steps > 0)), forward.mean()
        multiples = np.allclose(forward / forward.min(), np.rint(forward / forward.min()), rtol=0, atol=1e-3)
        whole_rate = mean < 0.5 and abs(1 / mean - round(1 / mean)) < 0.002 / mean
        if (whole_rate or not multiples) and np.ptp(rows.from_first(ticks) - slots * mean) < 0.8 * mean:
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


def find_step(rows: Rows, ticks: Floats, slots: Places) -> float:
    """The roundest step that keeps the stamps about as near to their slots as any step does."""
    if not slots.any():
        return 1.0
    since = rows.from_first(ticks)
    lasts = np.roll(rows.firsts, -1)
    fitted = float(since[lasts].sum() / slots[lasts].sum())
    single = rows.steps(ticks)[rows.steps(slots) == 1]
    usual = float(np.median(single)) if len(single) else fitted
    if np.count_nonzero(np.abs(single - usual) < 1e-9 * usual) > 0.9 * len(single):
        fitted = usual
    wholes = [round(fitted / unit) * unit for unit in (DAY, 3600, 60, 1)]
    rounded = [float(f"{fitted:.{digits}g}") for digits in range(1, 13)]
    allowed = 4 * np.ptp(since - slots * fitted) + 1e-7 * fitted
    for size in (*wholes, 1 / max(round(1 / fitted), 1), *rounded):
        if abs(size / fitted - 1) < 0.02 and np.ptp(since - slots * size) <= allowed:
            return float(size)
    return fitted


def find_phases(times: Any, size: float) -> Floats:
    """How far each time lies from the nearest whole multiple of a step."""
    if isinstance(times, pd.DatetimeIndex):
        wall = times.tz_localize(None)
        times = (wall - wall[0].normalize()) / SECOND
    return np.asarray((times + size / 2) % size - size / 2, float)


def find_shifts(rows: Rows, times: Any, errors: Floats, size: float) -> Floats:
    """From each series' first stamp to its first step: onto a round time, if that is within the jitter."""
    if np.abs(errors).max() <= 1e-6 * size:
        return np.zeros(rows.firsts.sum())
    early = rows.from_first(np.arange(len(errors))) < 21
    middle = pd.Series(errors[early]).groupby(rows.series[early]).quantile(0.5, "lower").to_numpy()
    spread = pd.Series(np.abs(errors - middle[rows.series])[early]).groupby(rows.series[early]).quantile(0.7).to_numpy()
    rounded = -find_phases(times[rows.firsts], size)
    return np.asarray(
        np.where(np.abs(rounded - middle) <= np.minimum(4 * spread + 1e-6 * size, size / 4), rounded, middle)
    )
