"""What `SeriesModel` does with markers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline
from sklearn.base import clone

from tsbm.datasets import Markers, clouds
from tsbm.datasets.notices import listed, notice
from tsbm.datasets.rotations import Floats
from tsbm.engine.estimator import Estimator, RandomState, check_count, check_number, random_generator
from tsbm.errors import TsbmError
from tsbm.series import markers_neighbours
from tsbm.series.markers_dynamics import Dynamics, phases, train
from tsbm.series.markers_faults import Habits, Rarity
from tsbm.series.markers_features import Sticks
from tsbm.series.markers_layout import Layout, name_of, well_seen
from tsbm.series.markers_routes import CUE, Routes
from tsbm.series.past import run_lengths
from tsbm.temporal.crbm import CRBM

MOVEMENT = "(movement)"
_FPS, _LEAST_FRAMES, _ORDER, _REACH = 30, 12, 8, 30  # The last three count the model's frames.
_HELD_OUT = 0.3
# Seconds: a gap that any curve can cross, the longest that is filled without a neighbour, and a seed's part that counts.
_GLIMPSE, _LONGEST_BLIND, _RECENT = 0.12, 2.0, 4.0
_MOST_CELLS = 200_000_000
_RECIPE = {"n_hidden": 100, "history_noise": 0.15, "standardize": False, "validation_fraction": 0, "schedule": "cosine"}
_CUED = {
    "order": 3,
    "history_noise": 0.3,
    "variance": 1.0,
    "init": "random",
    "learning_rate": {"default": 5e-3, "B": 1e-3},
}
_CUE_NOISE = 0.05


class MarkerModel(Estimator):
    """The part of a `SeriesModel` that was fitted to markers. See docs/markers.md."""

    def __init__(self, model: Any = None, random_state: RandomState = None) -> None:
        self.model = model
        self.random_state = random_state

    def fit(self, clips: Sequence[Markers]) -> "MarkerModel":
        layout, first = Layout.fit(clips), clips[0]
        fps, count = first.fps / max(round(first.fps / _FPS), 1), len(layout.names)
        recordings = [layout.points(clip)[:, :count] for clip in clips]
        poses = clouds.poses(np.concatenate(recordings))
        takes = [
            (take, clip.fps / fps)
            for clip, points in zip(clips, recordings, strict=True)
            for take in _takes(points, clip.fps, poses)
            if len(take) >= _LEAST_FRAMES * clip.fps / fps
        ]
        if not takes:
            raise TsbmError(
                f"{name_of(first)}: too short to learn from; give at least {_LEAST_FRAMES / fps:.2g} s "
                "in which half of the markers are seen."
            )
        random = random_generator(self.random_state)
        model = CRBM(**_RECIPE) if self.model is None else self.model
        order = min(_ORDER, int(max(len(take) / step for take, step in takes)) // 4)
        if self.model is None:
            model.set_params(order=order)

        def dynamics(share: float) -> Dynamics:
            series = [one for take, step in takes for one in phases(take[: round(share * len(take))], step)]
            series = [one for one in series if len(one) > model.n_seed_frames + 1]
            if not series:
                raise TsbmError(f"{name_of(first)}: too short for a model of order {model.order}; lower the order.")
            return Dynamics.fit(clone(model).set_params(random_state=int(random.integers(2**31))), series)

        trial, self.dynamics_ = dynamics(1 - _HELD_OUT), dynamics(1)
        self.layout_, self.fps_, self.poses_, self.sticks_ = layout, fps, poses, Sticks.fit(poses)
        self.habits_, self.recorded_fps_ = Habits.fit(recordings), first.fps
        self._calibrate(trial, [phases(take, step, 1)[0] for take, step in takes], recordings, random)
        self._learn_to_generate(takes, random)
        last, step = takes[0]
        start = layout.coordinates(last[: math.ceil(_LEAST_FRAMES * step)], first)
        like = layout.modelled(first.replace(points=start, fps=step * fps))
        self.start_ = {field: getattr(like, field) for field in ("names", "points", "fps", "label", "up")}
        self.start_["metres_per_unit"] = None if first.in_pixels else first.metres_per_unit
        return self

    def _calibrate(
        self, trial: Dynamics, takes: list[Floats], recordings: list[Floats], random: np.random.Generator
    ) -> None:
        """A model of the start of each take meets the rest, which tells how wide forecasts and alarms must be."""
        cuts = [max(round((1 - _HELD_OUT) * len(take)), trial.model.n_seed_frames + 1) for take in takes]
        origins = [(take, at) for take, cut in zip(takes, cuts, strict=True) for at in range(cut, len(take))]
        misses = np.full((min(len(origins), 40), _REACH, takes[0][0].size), np.nan)
        for row, number in enumerate(np.linspace(0, len(origins) - 1, len(misses)).astype(int)):
            take, at = origins[number]
            truth = take[at : at + _REACH]
            drawn = trial.forecast(take[max(at - 2 * _REACH, 0) : at], len(truth), 32, random)
            miss = np.abs(truth - drawn.mean(axis=0)) / (drawn.std(axis=0) + 1e-5)
            misses[row, : len(truth)] = miss.reshape(len(truth), -1)
        tried = np.flatnonzero(np.isfinite(misses[..., 0]).sum(axis=0) >= max(len(misses) // 3, 1))
        widths = [np.nanquantile(misses[:, step], 0.9) / 1.645 for step in tried]
        self.widening_ = np.maximum(widths or [1.0], 0.5)

        surprises = [trial.surprise(take)[cut:] for take, cut in zip(takes, cuts, strict=True)]
        self.movement_rarity_ = Rarity.fit(np.concatenate(surprises))
        starts = [points[: _cut(points)] for points in recordings]
        habits = Habits.fit(starts)
        odd = [habits.oddness(points[len(start) :]) for points, start in zip(recordings, starts, strict=True)]
        self.marker_rarity_ = Rarity.fit(np.concatenate(odd))

    def _learn_to_generate(self, takes: list[tuple[Floats, float]], random: np.random.Generator) -> None:
        series = [(number, one) for number, (take, step) in enumerate(takes) for one in phases(take, step)]
        features = [self.dynamics_.features(one) for _, one in series]
        self.routes_ = Routes.fit(features, [1e7 * number + np.arange(-len(one), 0) for number, one in series])
        copies = max(2000 // sum(map(len, features)), 1)
        cues = [one[:, CUE] + random.normal(0, _CUE_NOISE, one[:, CUE].shape) for one in features * copies]
        walker = CRBM(**_RECIPE | _CUED, random_state=int(random.integers(2**31)))
        self.walker_ = train(walker, features * copies, cues)

    def fill(self, clip: Markers) -> Markers:
        """The clip with its gaps filled, and all that was seen unchanged."""
        points = self.layout_.coordinates(self._filled(self.layout_.points(clip), clip.fps), clip)
        filled = clip.replace(points=np.where(np.isnan(clip.points), points, clip.points))
        if filled.missing.any():
            names = listed(dict.fromkeys(name for name, _, _ in filled.gaps()), 5)
            why = f"never seen, or lost with all their neighbours for over {_LONGEST_BLIND:g} s"
            notice(name_of(clip), f"{filled.missing.sum()} points stay gaps, being {why}: {names}.")
        return filled

    def _filled(self, points: Floats, fps: float) -> Floats:
        count, missing = len(self.layout_.names), np.isnan(points[..., 0])
        poses = np.pad(self.poses_, ((0, 0), (0, points.shape[1] - count), (0, 0)), constant_values=np.nan)
        lengths, blind = run_lengths(missing) / fps, _blind(points[:, :count], fps)
        wanted = (lengths <= _LONGEST_BLIND) | np.isin(np.arange(points.shape[1]), self.sticks_.pairs)
        # Of a marker that the model does not know, only gaps between two sightings are filled.
        inside = ~np.logical_and.accumulate(missing) & ~np.logical_and.accumulate(missing[::-1])[::-1]
        wanted[:, count:] = inside[:, count:]
        points = markers_neighbours.fill(points, fps, poses, wanted & ~blind[:, None])
        for _, start, stop in clouds.runs(blind[:, None]):
            (broken,) = np.nonzero(np.isnan(points[:, :count, 0]).any(axis=1))
            first = max(broken[broken < start].max(initial=-1) + 1, start - round(_LONGEST_BLIND * fps))
            last = min(broken[broken >= stop].min(initial=len(points)), stop + round(_LONGEST_BLIND * fps))
            if stop - start <= _LONGEST_BLIND * fps and (start - first) + (last - stop) >= 2:
                window = points[first:last, :count]
                bridge = self.dynamics_.bridge(window, start - first, stop - first, fps, fps / self.fps_)
                points[start:stop, :count] = self.sticks_.restore(
                    bridge, window[start - first - 1 if first < start else stop - first]
                )
        if points.shape[1] > count:
            points = markers_neighbours.fill(points, fps, poses, wanted & np.isfinite(points[:, :1, 0]))
        return points

    def _seed(self, clip: Markers) -> Floats:
        """The clip's last moments, without gaps and at the model's rate."""
        count = len(self.layout_.names)
        points = self._filled(self.layout_.points(clip[-math.ceil(_RECENT * clip.fps) :])[:, :count], clip.fps)
        points = points[np.flatnonzero(np.isnan(points).any(axis=(1, 2))).max(initial=-1) + 1 :]
        step, needed = clip.fps / self.fps_, max(self.dynamics_.model.n_seed_frames, self.walker_.n_seed_frames)
        if len(points) <= (needed - 1) * step:
            raise TsbmError(
                f"{name_of(clip)}: too little is seen at its end to go on from; "
                f"give a clip that ends in at least {needed / self.fps_:.2g} s of markers."
            )
        return phases(points, step, 1)[0]

    def _n_steps(self, clip: Markers, n_frames: float, n_samples: int) -> int:
        """The model's frames that cover so many of the clip's."""
        if n_samples * n_frames * max(self.fps_ / clip.fps, 1) * 3 * len(clip.names) > _MOST_CELLS:
            raise TsbmError(f"{n_samples} x {n_frames:.0f} frames of markers is too much at once; ask for fewer.")
        return math.ceil(n_frames * self.fps_ / clip.fps) + 1

    def _at_rate_of(self, clip: Markers, seed: Floats, onward: Floats, n_frames: int) -> Floats:
        """`(..., steps, markers, axes)` points after a seed's, as `(..., n_frames, markers, 3)` like the clip's."""
        before = np.broadcast_to(seed[-2:], (*onward.shape[:-3], *seed[-2:].shape))
        curve = CubicSpline(np.arange(-1, onward.shape[-3] + 1), np.concatenate([before, onward], axis=-3), axis=-3)
        return self.layout_.coordinates(curve(np.arange(1, n_frames + 1) * self.fps_ / clip.fps), clip)

    def forecast(self, history: Markers, horizon: int, n_samples: int, random_state: RandomState = None) -> Floats:
        """Draws of the modelled markers in the next `horizon` frames, `(samples, horizon, markers, 3)`."""
        check_count("horizon", horizon)
        check_count("n_samples", n_samples)
        history = self.layout_.modelled(history)
        steps, seed = self._n_steps(history, horizon, n_samples), self._seed(history)
        random = random_generator(self.random_state if random_state is None else random_state)
        drawn = self.dynamics_.forecast(seed, steps, max(n_samples, 16), random)
        mean, tried = drawn.mean(axis=0), len(self.widening_)
        widening = self.widening_[np.arange(steps).clip(max=tried - 1), None, None]
        strays = (drawn - mean)[:n_samples]
        travel = strays.mean(axis=2, keepdims=True)
        # Errors of place go on growing, but far ahead the poses already differ as much as poses can.
        of_pose = 1 + (widening - 1) * np.minimum(tried / np.arange(1, steps + 1), 1)[:, None, None]
        return self._at_rate_of(history, seed, mean + widening * travel + of_pose * (strays - travel), horizon)

    def generate(self, seed: Markers | None, seconds: float, random_state: RandomState = None) -> Markers:
        """The modelled markers in the frames after `seed`, or after the start of the first training clip."""
        check_number("seconds", seconds, least=1e-9)
        clip = self.layout_.modelled(Markers(**self.start_) if seed is None else seed)
        (shown,) = np.nonzero(well_seen(clip.points))
        if shown[-1] + 1 < len(clip):
            notice(
                name_of(clip), f"most markers are lost after {(shown[-1] + 1) / clip.fps:.2f} s; going on from there."
            )
        clip, n_frames = clip[: shown[-1] + 1], max(round(seconds * clip.fps), 1)
        steps, start = self._n_steps(clip, n_frames, 1), self._seed(clip)
        random = random_generator(self.random_state if random_state is None else random_state)
        features = self.dynamics_.features(start)
        cue = np.vstack([features[:, CUE], self.routes_.cue(features, steps, random)])
        made = self.walker_.generate(features, steps, 2, mean_field_steps=3, inputs=cue, random_state=random)
        onward = self.sticks_.restore(self.dynamics_.onward(made, start), start[-1])
        return clip.replace(points=self._at_rate_of(clip, start, onward, n_frames), source=None)

    def rarities(self, clip: Markers) -> Floats:
        """Minus the log of the chance of so odd a sight, `(frames, modelled markers + 1)`. The last is the movement's."""
        count = len(self.layout_.names)
        points = self.layout_.points(clip)[:, :count]
        # A smooth path leaps more between frames that are further apart.
        habits = Habits(
            **vars(self.habits_) | {"leaps": self.habits_.leaps * max(self.recorded_fps_ / clip.fps, 1) ** 3}
        )
        markers = self.marker_rarity_.of(habits.oddness(points))
        mended = np.where(markers[..., None] > -math.log(1e-4), np.nan, points)
        mended = markers_neighbours.fill(mended, clip.fps, self.poses_, np.repeat(well_seen(points)[:, None], count, 1))
        movement, step = np.full(len(clip), np.nan), clip.fps / self.fps_
        for _, start, stop in clouds.runs(np.isfinite(mended).all(axis=(1, 2))[:, None]):
            surprises = self.dynamics_.surprise(phases(mended[start:stop], step, 1)[0])
            back = np.rint((stop - 1 - np.arange(start, stop)) / step).astype(int)
            movement[start:stop] = surprises[::-1][back.clip(max=len(surprises) - 1)]
        places = self.layout_.order(clip)
        return np.column_stack([markers[:, places[places < count]], self.movement_rarity_.of(movement)])


def _cut(points: Floats) -> int:
    (shown,) = np.nonzero(well_seen(points))
    return int(shown[int((1 - _HELD_OUT) * len(shown))])


def _blind(points: Floats, fps: float) -> Any:
    """The frames of stretches, longer than a glimpse, in which no marker is seen."""
    return run_lengths(np.isnan(points).all(axis=(1, 2))[:, None])[:, 0] > _GLIMPSE * fps


def _takes(points: Floats, fps: float, poses: Floats) -> list[Floats]:
    """The stretches in which most markers are seen, with the others filled in."""
    poor = run_lengths(~well_seen(points)[:, None]) > _GLIMPSE * fps
    filled = markers_neighbours.fill(points, fps, poses, np.repeat(~poor, points.shape[1], axis=1))
    whole = np.isfinite(filled).all(axis=(1, 2))[:, None] & ~poor
    return [filled[start:stop] for _, start, stop in clouds.runs(whole)]
