"""Rows that share a stamp: several series in a long table, or one row given twice."""

from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.rotations import Floats
from tsbm.datasets.tables.cells import Column
from tsbm.datasets.tables.clock import Clock
from tsbm.datasets.tables.options import Settings, option
from tsbm.datasets.tables.sheet import Sheet
from tsbm.datasets.tables.spacing import Places
from tsbm.datasets.tables.zones import is_clock_change


def find_group(
    sheet: Sheet, clock: Clock | None, columns: dict[str, Column], kept: Places, options: Settings
) -> str | None:
    """The column that tells apart the rows that share a stamp, if many do."""
    if "group" in options:
        name = sheet.names[sheet.find(str(options["group"]), "group")]
        if name not in columns:
            raise sheet.error(f"{name!r} holds the time; name another column in {option('group')}.")
        for row in kept[np.isnan(columns[name].values[kept])][:1]:
            raise sheet.error(f"{name!r} is empty, so this row belongs to no series; fill it in.", row)
        return name
    if clock is None or "repeats" in options or clock.times.is_unique:
        return None
    stamps = pd.factorize(clock.times[kept])[0]
    sharing = np.bincount(stamps)
    if len(sharing) > 0.85 * len(kept):
        return None
    fits = {}
    for name, column in columns.items():
        series, names = pd.factorize(column.values[kept])
        few = 1 < len(names) <= min(2 * sharing.max(), len(kept) / 2) and series.min() >= 0
        if few and pd.Index(stamps * len(names) + series).duplicated().sum() <= 0.1 * (len(kept) - len(sharing)):
            fits[name] = (len(names), column.kind != "text")
    if not fits:
        return None
    name = min(fits, key=lambda name: fits[name])
    sheet.notice(f"stamps repeat for each {name!r}, so this was read as {fits[name][0]} series; see {option('group')}.")
    return name


def by_frame(
    sheet: Sheet, values: Floats, columns: dict[str, Column], frames: Places, index: pd.Index, options: Settings
) -> Floats:
    """Each frame's values. Rows that share a frame must agree, unless the user has said which counts."""
    if np.array_equal(frames, np.arange(len(index))):
        return values
    rows = np.flatnonzero(frames >= 0)
    even = np.full((len(index), values.shape[1]), np.nan)
    even[frames[rows]] = values[rows]
    shared = rows[np.bincount(frames[rows])[frames[rows]] > 1]
    if not len(shared):
        return even
    repeats: Any = pd.DataFrame(values[shared]).groupby(frames[shared])
    how = options.get("repeats") or ("mean" if "step" in options else None)
    if how is None and (differ := (repeats.min() < repeats.max()).any(axis=1)).any():
        (first, second, *_), time = np.flatnonzero(frames == differ.idxmax()).tolist(), index[differ.idxmax()]
        remedy = f"{option('group')} for several series, or {option('time', 'none')}"
        if is_clock_change(time):
            remedy = f"or if the clock went back for daylight saving, {option('timezone')}"
        raise sheet.error(
            f"this row and {sheet.place(first)} both fall on {time}, with different values; "
            f"give {option('repeats')} as first, last or mean, {remedy}.",
            second,
        )
    merged = repeats.last() if how == "last" else repeats.first()
    if how == "mean":
        numeric = [at for at, column in enumerate(columns.values()) if column.kind in ("real", "integer")]
        merged[numeric] = repeats.mean()[numeric]
    even[merged.index] = merged
    kept = f", keeping the {how}" if how else ""
    sheet.notice(f"{len(shared) - len(merged)} row(s) that repeat a step were merged{kept}.")
    return even
