"""Anomalies of markers as tables, timed in seconds."""

import numpy as np
import pandas as pd

from tsbm.datasets import Markers
from tsbm.datasets.runs import each_run
from tsbm.series.markers import MarkerModel
from tsbm.series.repairs import EVENT

MOVEMENT = "(movement)"


def scores(model: MarkerModel, clip: Markers) -> pd.DataFrame:
    """A column for each modelled marker, and one for the movement of the whole."""
    found, seconds = model.scores(clip), pd.Index(np.arange(len(clip)) / clip.fps, name="time")
    return pd.DataFrame(found, seconds, [*model.layout.modelled(clip).names, MOVEMENT])


def events(model: MarkerModel, clip: Markers, threshold: float) -> pd.DataFrame:
    """A marker's `observed` and `expected` values are those along the `axis` on which they differ most."""
    clip = model.layout.modelled(clip)
    found, rows = model.scores(clip), []
    flagged = found > threshold
    doubted = clip.replace(points=np.where(flagged[:, :-1, None], np.nan, clip.points))
    expected = model.rebuilt(doubted) if flagged[:, :-1].any() and not doubted.missing.all() else doubted.points
    for place, start, stop in each_run(flagged):
        what: tuple[object, ...] = (MOVEMENT, np.nan, np.nan, found[start:stop, place].max(), "")
        if place < len(clip.names):
            seen, likelier = clip.points[start:stop, place], expected[start:stop, place]
            peak = np.unravel_index(np.nan_to_num(np.abs(seen - likelier)).argmax(), seen.shape)
            what = clip.names[place], seen[peak], likelier[peak], what[3], "XYZ"[peak[1]]
        rows.append((start / clip.fps, (stop - 1) / clip.fps, *what))
    return pd.DataFrame(rows, columns=[*EVENT, "axis"]).sort_values("start", kind="stable", ignore_index=True)
