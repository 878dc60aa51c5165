"""What `SeriesModel` does with markers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from sklearn.base import clone

from tsbm.datasets import Markers, clouds
from tsbm.datasets.notices import listed, notice
from tsbm.datasets.rotations import Floats
from tsbm.datasets.runs import each_run, run_bounds
from tsbm.datasets.tables.timeline import Timeline
from tsbm.engine.estimator import check_number
from tsbm.errors import TsbmError
from tsbm.series import machine, markers_neighbours
from tsbm.series.calendars import steps_in
from tsbm.series.markers_dynamics import HELD_OUT, RECIPE, Dynamics, phases
from tsbm.series.markers_faults import Alarms, Habits, Rarity
from tsbm.series.markers_features import BodyFrame, Components, Sticks
from tsbm.series.markers_forecasts import MarkerForecast
from tsbm.series.markers_layout import Layout, complete, name_of, well_seen
from tsbm.series.markers_routes import Mover, Routes
from tsbm.series.past import run_lengths

_FPS, _LEAST_FRAMES, _ORDER = 30, 12, 8  # of the temporal models
_FORECASTING = RECIPE | {"learning_rate": 1e-3, "lookahead": 0, "n_prediction_steps": 5}
# Seconds: a gap that any curve can cross, the longest that is filled without a neighbour, and a seed's last part.
_GLIMPSE, _LONGEST_BLIND, _RECENT = 0.12, 2.0, 4.0
_MOST_CELLS = 100_000_000


@dataclass(frozen=True)
class MarkerModel:
    """What a `SeriesModel` learns of markers. `poses` are frames of the training clips, and `start` their first few."""

    layout: Layout
    fps: float
    poses: Floats
    sticks: Sticks
    dynamics: Dynamics
    misses: Floats
    widening: Floats
    alarms: Alarms
    mover: Mover
    start: dict[str, Any]

    @classmethod
    def fit(
        cls, clips: Sequence[Markers], model: Any, settings: Mapping[str, Any] | None, random: np.random.Generator
    ) -> "MarkerModel":
        layout, fps = Layout.fit(clips), clips[0].fps / max(round(clips[0].fps / _FPS), 1)
        recordings = [layout.points(clip)[:, : len(layout.names)] for clip in clips]
        poses = clouds.poses(np.concatenate(recordings))
        takes = [
            (clip, take, clip.fps / fps)
            for clip, points in zip(clips, recordings, strict=True)
            for take in _takes(points, clip.fps, poses)
            if len(take) >= _LEAST_FRAMES * clip.fps / fps
        ]
        if not takes:
            raise TsbmError(
                f"{name_of(clips[0])}: too short to learn from; give at least {_LEAST_FRAMES / fps:.2g} s "
                "in which half of the markers are seen."
            )
        every = [phases(take, step) for _, take, step in takes]
        once = [take[0] for take in every]
        longest = max(map(len, once))
        recipe = _FORECASTING | {"order": min(_ORDER, longest // 4)} if isinstance(model, str | None) else {}
        model = machine.untrained(model, recipe | dict(settings or {}), None, False, longest)

        def fitted(share: float) -> Dynamics:
            series = [one[: round(share * len(one))] for take in every for one in take]
            if not (series := [one for one in series if len(one) > model.n_seed_frames + 1]):
                raise TsbmError(f"{name_of(clips[0])}: too short for a model of order {model.order}; lower the order.")
            return Dynamics.fit(clone(model).set_params(random_state=int(random.integers(2**31))), series)

        trial, dynamics = fitted(1 - HELD_OUT), fitted(1)
        mover = Mover.fit([[dynamics.features(one) for one in take] for take in every], random)
        clip, take, step = takes[0]
        first = layout.modelled(clip.replace(points=layout.coordinates(take[: math.ceil(_LEAST_FRAMES * step)], clip)))
        start = {field: getattr(first, field) for field in ("names", "points", "fps", "label", "up")}
        start["metres_per_unit"] = None if clip.in_pixels else clip.metres_per_unit
        alarms = Alarms.fit(recordings, clips[0].fps, trial, once)
        misses, widening = trial.tried_on(once, random)
        return cls(layout, fps, poses, Sticks.fit(poses), dynamics, misses, widening, alarms, mover, start)

    def fill(self, clip: Markers) -> Markers:
        """The clip with its gaps filled, and all that was seen unchanged."""
        filled = clip.replace(points=self.rebuilt(clip))
        if (counts := (clip.missing & ~filled.missing).sum(axis=0)).any():
            each = listed((f"{count} of {name}" for name, count in zip(clip.names, counts, strict=True) if count), 5)
            notice(name_of(clip), f"filled {counts.sum()} points: {each}.")
        if filled.missing.any():
            names = listed(dict.fromkeys(name for name, _, _ in filled.gaps()), 5)
            why = f"never seen, or lost with all their neighbours for over {_LONGEST_BLIND:g} s"
            notice(name_of(clip), f"{filled.missing.sum()} points stay gaps, being {why}: {names}.")
        return filled

    def rebuilt(self, clip: Markers) -> Floats:
        """The points of `fill`, without its notices."""
        points = self.layout.coordinates(self._filled(self.layout.points(clip), clip.fps), clip)
        return np.where(np.isnan(clip.points), points, clip.points)

    def has_seen(self, clip: Markers) -> bool:
        """Whether any of the clip's frames was trained on."""
        points = self.layout.points(clip)[:, : len(self.layout.names)]
        return bool(markers_neighbours.among(self.poses, points).any())

    def _filled(self, points: Floats, fps: float) -> Floats:
        count, missing = len(self.layout.names), np.isnan(points[..., 0])
        poses = np.pad(self.poses, ((0, 0), (0, points.shape[1] - count), (0, 0)), constant_values=np.nan)
        lengths, blind = run_lengths(missing) / fps, _blind(points[:, :count], fps)
        wanted = (lengths <= _LONGEST_BLIND) | np.isin(np.arange(points.shape[1]), self.sticks.pairs)
        # Of a marker that the model does not know, only gaps between two sightings are filled.
        inside = ~np.logical_and.accumulate(missing) & ~np.logical_and.accumulate(missing[::-1])[::-1]
        wanted[:, count:] = inside[:, count:]
        points = markers_neighbours.fill(points, fps, poses, wanted & ~blind[:, None])
        for start, stop in run_bounds(blind):
            (broken,) = np.nonzero(~complete(points[:, :count]))
            first = max(broken[broken < start].max(initial=-1) + 1, start - round(_LONGEST_BLIND * fps))
            last = min(broken[broken >= stop].min(initial=len(points)), stop + round(_LONGEST_BLIND * fps))
            if stop - start <= _LONGEST_BLIND * fps and (start - first) + (last - stop) >= 2:
                window = points[first:last, :count]
                bridge = self.dynamics.bridge(window, start - first, stop - first, fps / self.fps, self.misses)
                points[start:stop, :count] = self.sticks.restore(
                    bridge, window[start - first - 1 if first < start else stop - first]
                )
        if points.shape[1] > count:
            points = markers_neighbours.fill(points, fps, poses, wanted & np.isfinite(points[:, :1, 0]))
        return points

    def _seed(self, clip: Markers) -> Floats:
        """The clip's last moments, without gaps and at the model's rate."""
        count = len(self.layout.names)
        points = self._filled(self.layout.points(clip[-math.ceil(_RECENT * clip.fps) :])[:, :count], clip.fps)
        points = points[np.flatnonzero(~complete(points)).max(initial=-1) + 1 :]
        step, needed = clip.fps / self.fps, max(self.dynamics.model.n_seed_frames, self.mover.model.n_seed_frames)
        if len(points) <= (needed - 1) * step:
            raise TsbmError(
                f"{name_of(clip)}: too little is seen at its end to go on from; "
                f"give a clip that ends in at least {needed / self.fps:.2g} s of markers."
            )
        return phases(points, step, 1)[0]

    def _n_steps(self, clip: Markers, n_frames: float, n_samples: int) -> int:
        """The model's frames that cover so many of the clip's."""
        if n_samples * n_frames * max(self.fps / clip.fps, 1) * 3 * len(clip.names) > _MOST_CELLS:
            raise TsbmError(f"{n_samples} x {n_frames:.0f} frames of markers is too much at once; ask for fewer.")
        return math.ceil(n_frames * self.fps / clip.fps) + 1

    def _at_rate_of(self, clip: Markers, seed: Floats, onward: Floats, n_frames: int) -> Floats:
        """`(..., steps, markers, axes)` points after a seed's, as `(..., n_frames, markers, 3)` like the clip's."""
        before = np.broadcast_to(seed[-2:], (*onward.shape[:-3], *seed[-2:].shape))
        curve = CubicSpline(np.arange(-1, onward.shape[-3] + 1), np.concatenate([before, onward], axis=-3), axis=-3)
        return self.layout.coordinates(curve(np.arange(1, n_frames + 1) * self.fps / clip.fps), clip)

    def forecast(self, history: Markers, span: Any, n_samples: int, random: np.random.Generator) -> MarkerForecast:
        """Draws of the modelled markers, for a number of the history's frames or a duration."""
        history = self.layout.modelled(history)
        horizon = frames_in(span, history, "horizon")
        steps, seed = self._n_steps(history, horizon, n_samples), self._seed(history)
        drawn = self.dynamics.forecast(seed, steps, max(n_samples, 16), random)
        mean, tried = drawn.mean(axis=0), len(self.widening)
        widening = self.widening[np.arange(steps).clip(max=tried - 1), None, None]
        strays = (drawn - mean)[:n_samples]
        travel = strays.mean(axis=2, keepdims=True)
        # Errors of place go on growing, but far ahead the poses already differ as much as poses can.
        of_pose = 1 + (widening - 1) * np.minimum(tried / np.arange(1, steps + 1), 1)[:, None, None]
        onward = mean + widening * travel + of_pose * (strays - travel)
        return MarkerForecast.after(history, self._at_rate_of(history, seed, onward, horizon))

    def generate(self, seed: Markers | None, seconds: float, random: np.random.Generator) -> Markers:
        """The modelled markers in the frames after `seed`, or after the start of the first training clip."""
        check_number("seconds", seconds, least=1e-9)
        clip = self.layout.modelled(Markers(**self.start) if seed is None else seed)
        (shown,) = np.nonzero(well_seen(clip.points))
        if shown[-1] + 1 < len(clip):
            notice(
                name_of(clip), f"most markers are lost after {(shown[-1] + 1) / clip.fps:.2f} s; going on from there."
            )
        clip, n_frames = clip[: shown[-1] + 1], max(round(seconds * clip.fps), 1)
        steps, start = self._n_steps(clip, n_frames, 1), self._seed(clip)
        made = self.mover.generate(self.dynamics.features(start), steps, random)
        onward = self.sticks.restore(self.dynamics.onward(made, start), start[-1])
        return clip.replace(points=self._at_rate_of(clip, start, onward, n_frames), source=None)

    def scores(self, clip: Markers) -> Floats:
        """Anomaly scores, `(frames, markers + 1)`: of a clip's modelled markers, and then of its movement."""
        points = self.layout.points(clip)[:, : len(self.layout.names)]
        scores = self.alarms.scores(points, clip.fps, self.poses, self.dynamics, clip.fps / self.fps)
        return scores[:, [*self.layout.order(self.layout.modelled(clip)), -1]]


PARTS = Alarms, BodyFrame, Components, Dynamics, Habits, Layout, MarkerModel, Mover, Rarity, Routes, Sticks


def frames_in(span: Any, clip: Markers, name: str) -> int:
    """A count, or a duration such as "0.5s", in a clip's frames."""
    return steps_in(span, Timeline.counted(2).at_rate(clip.fps), name)


def _blind(points: Floats, fps: float) -> NDArray[np.bool_]:
    """The frames of stretches, longer than a glimpse, in which no marker is seen."""
    return run_lengths(np.isfinite(points[..., 0]).sum(axis=1)[:, None] == 0)[:, 0] > _GLIMPSE * fps


def _takes(points: Floats, fps: float, poses: Floats) -> list[Floats]:
    """The stretches in which most markers are seen, with the others filled in."""
    poor = run_lengths(~well_seen(points)[:, None]) > _GLIMPSE * fps
    filled = markers_neighbours.fill(points, fps, poses, np.repeat(~poor, points.shape[1], axis=1))
    whole = complete(filled)[:, None] & ~poor
    return [filled[start:stop] for _, start, stop in each_run(whole)]
