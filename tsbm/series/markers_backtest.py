"""The rolling backtest on markers, whose errors are in millimetres, or in a picture in pixels."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from tsbm.datasets import Markers, clouds
from tsbm.datasets.notices import notice
from tsbm.engine.estimator import random_generator
from tsbm.errors import TsbmError
from tsbm.series import backtest
from tsbm.series.baselines import Baselines
from tsbm.series.markers import MarkerModel, frames_in
from tsbm.series.markers_forecasts import coordinate_names
from tsbm.series.markers_layout import name_of, well_seen
from tsbm.series.model import SeriesModel
from tsbm.series.past import Array, ahead, some

_MOST_ORIGINS, _N_SAMPLES = 100, 100


def evaluate(
    model: SeriesModel, clips: Sequence[Markers], horizon: Any, every: Any, train_share: float, by_column: bool
) -> pd.DataFrame:
    if others := [clip for clip in clips if not isinstance(clip, Markers)]:
        raise TsbmError(f"A {type(others[0]).__name__} is no Markers; evaluate each kind with a model of its own.")
    # Takes often start and end with nobody in view.
    shown = [np.flatnonzero(well_seen(clip.points)) for clip in clips]
    clips = [clip[own[0] : own[-1] + 1] for clip, own in zip(clips, shown, strict=True) if len(own)] or clips
    cases = [(clip, int(train_share * len(clip))) for clip in clips]
    steps = frames_in(horizon, clips[0], "horizon")
    stride = max(steps // 4, 1) if every is None else frames_in(every, clips[0], "every")
    tested = [(clip, stop) for clip, stop in cases if 2 * steps <= stop <= len(clip) - steps]
    if not tested:
        raise TsbmError(
            f"{name_of(clips[0])}: {max(map(len, clips))} frames are too few to learn from {train_share:.0%} "
            f"and test {steps} frames ahead on the rest; shorten the horizon, or give a longer take."
        )
    if model._is_fitted() and any(_learned(model).has_seen(clip[stop:]) for clip, stop in cases):
        notice(name_of(clips[0]), f"the model has seen it, so a copy is trained on the first {train_share:.0%}.")
        model = clone(model)
    learned = _learned(model if model._is_fitted() else clone(model).fit([clip[:stop] for clip, stop in cases]))
    names = learned.layout.names
    results, n_origins, random = defaultdict(list), 0, random_generator(model.random_state)
    for clip, stop in tested:
        origins = np.arange(stop, len(clip) - steps + 1, stride)
        origins = origins[well_seen(clip.points)[origins - 1]]
        origins = origins[some(len(origins), max(_MOST_ORIGINS // len(tested), 1))]
        own = learned.layout.as_modelled(clip)
        for name, measures in _backtest(learned, own, stop, origins, steps, random).items():
            results[name].append(measures)
        n_origins += len(origins)
    if not n_origins:
        raise TsbmError(f"{name_of(clips[0])}: too few markers are seen near its end to test on; cut the take.")
    columns = [name for name in coordinate_names(names) if not (clips[0].flat and name.endswith("Z"))]
    report = backtest.report_of(results, columns, by_column)
    report.attrs = {"origins": n_origins, "horizon": steps, "columns": columns}
    report.attrs["unit"] = "pixels" if clips[0].in_pixels else "mm"
    return report


def _learned(model: SeriesModel) -> MarkerModel:
    if not model.markers_:
        raise TsbmError("This model was trained on a table; train one on markers.")
    return model.markers_


def _backtest(
    model: MarkerModel, clip: Markers, stop: int, origins: Array, steps: int, random: np.random.Generator
) -> dict[str, Array]:
    """Each contestant's measures, (measures, origins, columns, steps), with NaN where the outcome is not known."""
    if not len(origins):
        return {}
    unit = 1 if clip.in_pixels else 1000 * clip.metres_per_unit
    columns = np.arange(clip.values.shape[1]) % 3 < model.layout.axes
    values, size = unit * clip.values[:, columns], unit * clouds.size(clip.points)
    truth, measures = ahead(values, origins, steps), []
    for origin, outcome in zip(origins, truth, strict=True):
        drawn = unit * model.forecast(clip[:origin], steps, _N_SAMPLES, random).samples[..., columns]
        measures.append(backtest.measures_of_draws(drawn.swapaxes(1, 2) - outcome))
    found = {"model": np.array(measures).swapaxes(0, 1)}
    mean = pd.DataFrame(values[:stop]).mean().to_numpy()
    for name, (means, deviations) in Baselines((values - mean) / size, stop, steps, None).forecasts(origins).items():
        found[name] = backtest.measures_of_gaussians(means * size + mean[:, None] - truth, deviations * size)
    return {name: np.where(np.isnan(truth - mean[:, None]), np.nan, own) for name, own in found.items()}
