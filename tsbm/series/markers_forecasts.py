"""A forecast of markers: a table of their coordinates, which is also a clip."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tsbm.datasets import Markers
from tsbm.datasets.rotations import Floats
from tsbm.series.forecasts import Forecast
from tsbm.series.kinds import Amount


def coordinate_names(markers: Sequence[str]) -> list[str]:
    """A name such as "LTOE X" for each column of a clip's `values`."""
    return [f"{name} {axis}" for name in markers for axis in "XYZ"]


@dataclass(frozen=True, repr=False)
class MarkerForecast(Forecast):
    """The columns are those of `Markers.values`, and the index is in seconds from the start of the history.

    >>> ahead = model.forecast(walk, "0.5s")
    >>> viz.animate(ahead.markers(), seed=walk)
    """

    _like: Markers

    @classmethod
    def after(cls, history: Markers, points: Floats) -> "MarkerForecast":
        """From `(samples, horizon, markers, 3)` points."""
        names, seconds = coordinate_names(history.names), (len(history) + np.arange(points.shape[1])) / history.fps
        kinds = [Amount(name=name, kind="real") for name in names]
        samples = points.reshape(*points.shape[:2], -1)
        return cls(samples, pd.Index(seconds, name="time"), list(names), list(kinds), history[-1:])

    def markers(self, sample: int | None = None) -> Markers:
        """The mean as a clip, or one of the samples."""
        values = self.samples.mean(axis=0) if sample is None else self.samples[sample]
        return self._like.replace(points=values.reshape(len(values), -1, 3), source=None)
