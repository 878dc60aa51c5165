"""MotionModel: clips in, new motion out."""

from typing import Any

import numpy as np

from tsbm.datasets import Motion, Skeleton
from tsbm.engine.estimator import Estimator, RandomState, random_generator
from tsbm.errors import TsbmError
from tsbm.motion import recipes, timeline
from tsbm.motion.cues import Cues
from tsbm.motion.curves import Array, ease, frame_step, interpolate
from tsbm.motion.features import N_TRAVEL, Anchor, PoseFeatures, travelled
from tsbm.motion.gaits import Gaits, Passage, passages, split_by_pace
from tsbm.motion.measures import Yardstick
from tsbm.motion.seeds import Seed, follow_angles
from tsbm.motion.takes import Clips, Labels, gather, moving_pieces
from tsbm.motion.timeline import Style

_PHASE_SECONDS = 0.3
# Hours of motion, and gigabytes: more than this is a slip, and would exhaust memory.
_MOST_FRAMES = 2_000_000


class MotionModel(Estimator):
    """Learns styles of skeletal motion from clips, and generates more.

    `model` is None, a name in `tsbm.temporal.MODELS` (with settings tuned for motion), or an unfitted
    temporal model. `fps` is the rate at which it works; clips and seeds may have any. `settings`, such as
    `{"n_hidden": 300}`, change the temporal model's arguments.

    After `fit`: `styles_`, `seconds_` and `n_clips_` (what each style was learned from), `skeleton_`,
    `features_` (the `PoseFeatures`) and `model_` (the temporal model).

    >>> walker = tsbm.MotionModel().fit(datasets.load("cmu-styles"))
    >>> clip = walker.generate(seconds=20, style={"cat": 0.7, "drunk": 0.3}, random_state=0)
    """

    def __init__(
        self,
        model: Any = None,
        fps: float = 30,
        random_state: RandomState = 0,
        verbose: bool = False,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.model = model
        self.fps = fps
        self.random_state = random_state
        self.verbose = verbose
        self.settings = settings

    @property
    def skeleton_(self) -> Skeleton:
        """The first training clip's skeleton, on which motion without a seed comes."""
        return self.features_.rig.skeleton

    def fit(self, clips: Clips, styles: Labels = None) -> "MotionModel":
        """Learn from a clip, a list of clips or a Store. `styles`, one a clip, replace their labels."""
        fps = _positive("fps", self.fps)
        temporal = recipes.untrained(self.model, self.random_state, self.verbose, self.settings)
        takes = gather(clips, styles, fps=fps)
        pieces = moving_pieces(takes, fps, temporal.n_seed_frames + 2)
        names = list(dict.fromkeys(take.style for take in takes))
        seconds = {name: sum(p.clip.duration for p in pieces if p.style == name) for name in names}
        n_clips = {name: len({p.take for p in pieces if p.style == name}) for name in names}
        if self.verbose:
            print(_summary(n_clips, seconds), flush=True)

        features = PoseFeatures.fit([piece.clip for piece in pieces], takes[0].body.rig)
        groups = split_by_pace(pieces, names)
        sequences = passages(groups, features, fps, temporal.n_seed_frames)
        gaits = Gaits.fit(groups, sequences, names, features.resolution)
        cues = Cues.fit(gaits, sequences, fps)
        recipes.group_by_joint(temporal, features.joints)
        recipes.train(temporal, cues, sequences, recipes.budget(self.model, self.settings))

        first = next((piece.clip for piece in pieces if piece.take == 0), takes[0].clip)
        self.home_ = _home(features.track(first, takes[0].body).onward(), takes[0].source_fps)
        self.styles_, self.seconds_, self.n_clips_ = names, seconds, n_clips
        self.features_, self.gaits_, self.yardstick_ = features, gaits, Yardstick.fit(takes)
        self.model_, self.cues_, self.fps_ = temporal, cues, fps
        return self

    def generate(
        self,
        seed: Motion | None = None,
        seconds: float = 10,
        style: Style | None = None,
        random_state: RandomState = None,
    ) -> Motion:
        """Return `seconds` of new motion that goes on from `seed`, on its skeleton and at its frame rate.

        `style` is a name, a blend `{name: weight}`, or a timeline of `(seconds, name or blend)` pairs, where
        each change takes a second. Without one, a seed keeps its own style; with neither, the first is used.

        >>> walker.generate(seed=clip, seconds=20, style=[(0, "cat"), (8, "drunk")])
        """
        self._check_fitted()
        seconds, random = _positive("seconds", seconds), random_generator(random_state)
        n_seed = self.model_.n_seed_frames
        start = None if seed is None else Seed.read(seed, self.features_, self.gaits_, self.fps_, n_seed)
        fps = self.home_["fps"] if seed is None else seed.fps
        if seconds * max(fps, self.fps_) > _MOST_FRAMES:
            longest = _MOST_FRAMES // max(fps, self.fps_)
            raise TsbmError(f"seconds={seconds:g} is too long for one clip; ask for {longest:.0f} or fewer.")
        n_frames, step = max(1, round(seconds * fps)), frame_step(fps, self.fps_)
        own = None if start is None else start.own_weights(self.styles_, self.gaits_)
        # Two frames beyond the last keep the spline's end true.
        times = np.arange(int(n_frames / step) + 3) / self.fps_
        asked = timeline.frame_weights(style, self.styles_, times, own)
        timeline.warn_of_late_changes(style, seconds)

        if start is None or own is None:
            anchor, rows = self._home_anchor(), self._from_nothing(asked, random)
            rows[0, :N_TRAVEL] = 0
            frames = interpolate(travelled(rows, anchor.place, self.fps_), np.arange(n_frames) / step)
            clip = self.features_.grounded_motion(frames, anchor, fps)
        else:
            frames = start.frames_after(self._from_seed(start, own, asked, random), n_frames)
            clip = follow_angles(self.features_.grounded_motion(frames, start.anchor, fps), start.clip.values[-1])

        weights = timeline.frame_weights(style, self.styles_, np.arange(n_frames) / fps, own)
        used = np.flatnonzero(weights.any(axis=0))
        label = self.styles_[used[0]] if len(used) == 1 else None
        return clip.replace(label=label, style_weights=dict(zip(self.styles_, weights.T, strict=True)))

    def _from_nothing(self, asked: Array, random: np.random.Generator) -> Array:
        return self._from_phase(random.uniform(0, 2 * np.pi), asked @ self.gaits_.for_styles(), random)

    def _from_phase(self, phase: float, weights: Array, random: np.random.Generator) -> Array:
        phases = self.gaits_.phases_until(weights[0], phase, self.model_.n_seed_frames + 1)
        return self._sample(self.gaits_.typical(weights[0], phases), phase, weights, random)

    def _from_seed(self, seed: Seed, own: Array, asked: Array, random: np.random.Generator) -> Array:
        gaits = self.gaits_
        choice = gaits.for_styles(seed.resemblance if seed.has_moved else None)
        own, weights = own @ choice, asked @ choice
        has_past = len(seed.rows) >= max(2, self.model_.n_seed_frames)
        if not (has_past and seed.is_under_way(gaits, own, weights[0])):
            phase = gaits.last_phase(weights[0], seed.rows[-1:])
            return seed.set_off(self._from_phase(phase, weights, random))
        leaving = 1 - ease(np.arange(len(weights)) / (timeline.CHANGE_SECONDS * self.fps_))
        weights += leaving[:, None] * (own - weights)
        phase = gaits.last_phase(own, seed.rows[-max(2, round(_PHASE_SECONDS * self.fps_)) :])
        return seed.carry_on(self._sample(seed.rows, phase, weights, random))

    def _sample(self, past: Array, phase: float, weights: Array, random: np.random.Generator) -> Array:
        """Features that follow `past`, which ends at `phase`: a row for each row of gait weights."""
        gaits = self.gaits_
        phases = gaits.phases_until(weights[0], phase, len(past))
        rows = self.model_.generate(
            gaits.standardise(past, weights[0]),
            len(weights),
            style=weights,
            inputs=self.cues_.through(Passage(past, phases), weights, random),
            random_state=random,
            **recipes.SAMPLING,
        )
        return gaits.restore(rows, weights)

    def _home_anchor(self) -> Anchor:
        home, rig = self.home_, self.features_.rig
        body = rig.own_body(home["up"], home["metres_per_unit"])
        return Anchor(body, np.zeros(N_TRAVEL), np.reshape(home["floor"], 3), home["rest"])

    def _get_state(self) -> dict[str, Any]:
        state = super()._get_state()
        return state | {name: state[name].to_dict() for name in ("features_", "gaits_", "cues_", "yardstick_")}

    def _set_state(self, state: dict[str, Any]) -> None:
        features, gaits = PoseFeatures.from_dict(state["features_"]), Gaits(**state["gaits_"])
        n_styles, n_columns = len(state["styles_"]), len(features.joints)
        shapes = (
            gaits.means.shape,
            gaits.scales.shape,
            gaits.spreads.shape,
            gaits.lowest.shape,
            gaits.highest.shape,
            gaits.cycles.shape[::2],
        )
        if (
            set(shapes) != {(len(gaits.styles), n_columns)}
            or set(gaits.styles) != set(range(n_styles))
            or state["model_"].n_features_in_ != n_columns
            or state["home_"]["rest"].shape != features.mean.shape
        ):
            raise TsbmError("its styles, pose features and weights do not fit together")
        parts = {"features_": features, "gaits_": gaits, "yardstick_": Yardstick(**state["yardstick_"])}
        super()._set_state(state | parts | {"cues_": Cues(gaits, **state["cues_"])})


def _positive(name: str, value: float) -> float:
    if not timeline.is_amount(value) or value == 0:
        raise TsbmError(f"{name} must be a number above zero, not {value!r}.")
    return float(value)


def _home(anchor: Anchor, fps: float) -> dict[str, Any]:
    """What motion without a seed takes from the first training clip."""
    body = {"up": anchor.body.up, "metres_per_unit": anchor.body.metres_per_unit}
    return body | {"fps": fps, "floor": anchor.floor, "rest": anchor.rest}


def _summary(n_clips: dict[str, int], seconds: dict[str, float]) -> str:
    width = max(map(len, ["style", *n_clips]))
    rows = (f"{name:{width}}  {count:5}  {seconds[name]:7.1f}" for name, count in n_clips.items())
    return "\n".join([f"{'style':{width}}  clips  seconds", *rows])
