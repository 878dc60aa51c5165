"""MotionModel: clips in, new motion out."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsbm.datasets import Motion, Skeleton
from tsbm.engine.estimator import RandomState, check_number, random_generator
from tsbm.errors import TsbmError
from tsbm.motion import recipes, timeline, tuning
from tsbm.motion.contacts import belt_speed
from tsbm.motion.cues import Cues
from tsbm.motion.features import N_TRAVEL, Anchor, PoseFeatures, Poser
from tsbm.motion.floor import floor_height
from tsbm.motion.footfalls import sole_floor
from tsbm.motion.gaits import Gaits, passages
from tsbm.motion.grouping import into_gaits
from tsbm.motion.legs import Legs, Limbs
from tsbm.motion.lessons import coupled
from tsbm.motion.measures import Yardstick
from tsbm.motion.mender import Mender
from tsbm.motion.mirroring import mirrored_pieces
from tsbm.motion.repair import Repairs
from tsbm.motion.rig import Feet
from tsbm.motion.seeds import Seed
from tsbm.motion.steering import check_one_course, read_speed, read_turn
from tsbm.motion.stream import MotionStream
from tsbm.motion.styles import Blend, Names, Style, Values
from tsbm.motion.takes import Clips, Labels, gather, moving_pieces

Schedule = float | Sequence[tuple[float, float]]

_USUAL_SECONDS, _FASTEST_FPS = 10.0, 10_000
# Hours of motion, and gigabytes: more than this is a slip, and would exhaust memory.
_MOST_FRAMES = 2_000_000
# Metres: a floor so little below zero was meant to be at zero.
_SUNKEN = 0.1


class MotionModel(Repairs):
    """Learns styles of skeletal motion from clips, and generates more.

    `model` is None, a name in `tsbm.temporal.MODELS` (with settings tuned for motion), or an unfitted
    temporal model. `fps` is the rate at which it works; clips and seeds may have any. `settings`, such as
    `{"n_hidden": 300}`, change the temporal model's arguments. `feet` names the joint at the end of each leg, if
    they are not found. `mirror` also trains on the clips with left and right exchanged.

    After `fit`: `styles_`, `seconds_` and `n_clips_` (what each style was learned from), `skeleton_`,
    `feet_`, `features_` (the `PoseFeatures`) and `model_` (the temporal model).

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
        feet: Feet = None,
        mirror: bool = False,
    ) -> None:
        self.model = model
        self.fps = fps
        self.random_state = random_state
        self.verbose = verbose
        self.settings = settings
        self.feet = feet
        self.mirror = mirror

    @property
    def skeleton_(self) -> Skeleton:
        """The first training clip's skeleton, on which motion without a seed comes."""
        return self.features_.rig.skeleton

    @property
    def feet_(self) -> list[str]:
        """The joints that are planted, by which generated motion names its `contacts`."""
        return self.legs_.names(self.features_.rig)

    @property
    def space(self) -> Names | Values:
        """The styles that can be asked for: names to blend, or real values."""
        if not self.values_:
            return Names(self.styles_)
        return Values(self.styles_, list(self.values_), np.column_stack(list(self.values_.values())))

    def fit(self, clips: Clips, styles: Labels = None) -> "MotionModel":
        """Learn from a clip, a list of clips or a Store. `styles`, one a clip, replace their labels.

        A style is a name, or real values such as `{"speed": 1.2, "stride": 1.4}`.
        """
        fps = timeline.positive("fps", self.fps)
        temporal = recipes.untrained(self.model, self.random_state, self.verbose, self.settings)
        takes = gather(clips, styles, fps=fps, feet=self.feet)
        pieces = moving_pieces(takes, fps, temporal.n_seed_frames + 2)
        names = list(dict.fromkeys(take.style for take in takes))
        seconds = {name: sum(p.clip.duration for p in pieces if p.style == name) for name in names}
        n_clips = {name: len({p.take for p in pieces if p.style == name}) for name in names}
        if self.verbose:
            print(_summary(n_clips, seconds), flush=True)

        pieces += mirrored_pieces(pieces) if self.mirror else []
        features = PoseFeatures.fit([piece.clip for piece in pieces], takes[0].body.rig)
        groups = into_gaits(pieces, names)
        sequences = passages(groups, features, fps, temporal.n_seed_frames)
        gaits = Gaits.fit(groups, sequences, names, features.resolution)
        cues = Cues.fit(gaits, sequences, fps)
        recipes.group_by_joint(temporal, features.joints)
        first = next((piece.clip for piece in pieces if piece.take == 0), takes[0].clip)
        legs = Legs.fit(takes[0].clip, [(piece.body, piece.clip) for piece in pieces])
        anchor, limbs = features.track(first, takes[0].body).onward(), legs.on(takes[0].body, features.turner)
        if updates := recipes.budget(self.model, self.settings, sum(seconds.values())):
            temporal, n_steps = tuning.trained(temporal, cues, sequences, updates, features, anchor)
        else:
            recipes.train(temporal, cues, sequences, None)
            n_steps = recipes.MEAN_FIELD_STEPS

        self.home_, self.legs_ = _home(anchor, _home_floor(anchor, limbs, first), takes[0].source_fps), legs
        self.belts_ = np.array([belt_speed(Poser(features, anchor), limbs, group[0].rows, fps) for group in sequences])
        values = {take.style: take.values or {} for take in takes}
        self.values_ = {axis: np.array([values[name][axis] for name in names]) for axis in values[names[0]]}
        self.styles_, self.seconds_, self.n_clips_ = names, seconds, n_clips
        self.features_, self.gaits_, self.yardstick_ = features, gaits, Yardstick.fit(takes)
        self.mender_ = coupled(Mender.fit(sequences, features.resolution, fps), groups, features)
        self.model_, self.mean_field_steps_, self.cues_, self.fps_ = temporal, n_steps, cues, fps
        return self

    def generate(
        self,
        seed: Motion | None = None,
        seconds: float | None = None,
        style: Style | None = None,
        random_state: RandomState = None,
        *,
        speed: Schedule | None = None,
        turn: Schedule | None = None,
        path: ArrayLike | None = None,
        loop: bool = False,
        in_place: bool = False,
    ) -> Motion:
        """Return new motion that goes on from `seed`, on its skeleton and at its frame rate, with planted feet.

        It lasts `seconds`: by default 10, or as long as the path takes. `style` is a name, a blend
        `{name: weight}`, or real values; without one, a seed keeps its own, and with neither the first is used.
        `speed` is in m/s and `turn` in degrees a second to the left. Each of the three may be a timeline of
        `(seconds, value)` pairs. `path` is `(points, 2)`: metres to the left and ahead of where the figure starts.
        `loop` gives whole cycles whose end leads into their start. `in_place` takes the travel out.

        >>> walker.generate(seed=clip, seconds=20, style=[(0, "cat"), (8, "drunk")])
        >>> walker.generate(style="old", speed=0.5, path=[(0, 0), (0, 3), (2, 5)])
        """
        stream = self._stream(seed, None, in_place)
        length = _USUAL_SECONDS if path is None else math.inf
        length = length if seconds is None else timeline.positive("seconds", seconds)
        asked = {"style": (style, self.space.read), "speed": (speed, read_speed), "turn": (turn, read_turn)}
        changes = {what: timeline.changes(what, *asked[what], length) for what in asked}
        times = sorted({time for found in changes.values() for time in found} - {0})
        check_one_course(turn, path)
        if loop and (times or path is not None):
            raise TsbmError("A loop repeats one stretch of motion; give it no path or timeline, or leave loop off.")
        first = {what: found.get(0) for what, found in changes.items()}
        if loop and first["turn"] is None:
            first["turn"] = 0
        stream.begin(random_generator(random_state), path=path, resumes=not loop, **first)

        if length == math.inf:
            if times:
                raise TsbmError("A timeline changes how long the path takes; give the seconds too.")
            length = stream.seconds_of_path()
        if length * max(stream.fps, self.fps_) > _MOST_FRAMES:
            longest = _MOST_FRAMES // max(stream.fps, self.fps_)
            raise TsbmError(f"{length:g} s is too long for one clip; ask for {longest:.0f} seconds or fewer.")
        if loop:
            return stream.loop(length)
        parts, n_made = [], 0
        for time in [*times, length]:
            if (n_frames := max(round(time * stream.fps), time == length) - n_made) > 0:
                parts.append(stream.take(n_frames))
                n_made += n_frames
            stream.change(**{what: found.get(time) for what, found in changes.items()})
        return Motion.join(parts)

    def stream(
        self,
        seed: Motion | None = None,
        style: Blend | None = None,
        random_state: RandomState = None,
        *,
        speed: float | None = None,
        turn: float | None = None,
        path: ArrayLike | None = None,
        in_place: bool = False,
        fps: float | None = None,
    ) -> MotionStream:
        """Return an object whose `step()` gives `generate`'s poses one at a time, at `fps` if that is given.

        >>> stream = walker.stream(style="cat", fps=60)
        >>> pose = stream.step(style={"cat": 1, "old": 1}, speed=0.8, turn=15)
        """
        stream = self._stream(seed, fps, in_place)
        stream.begin(random_generator(random_state), style, speed, turn, path)
        return stream

    def _stream(self, seed: Motion | None, fps: float | None, in_place: bool) -> MotionStream:
        self._check_fitted()
        n_seed = self.model_.n_seed_frames
        start = None if seed is None else Seed.read(seed, self.features_, self.gaits_, self.fps_, n_seed)
        if fps is not None:
            check_number("fps", fps, least=1, below=_FASTEST_FPS)
        return MotionStream(self, start, float(fps or (self.home_["fps"] if seed is None else seed.fps)), in_place)

    def home_anchor(self) -> Anchor:
        """Where motion without a seed starts, and on which body."""
        home, rig = self.home_, self.features_.rig
        body = rig.own_body(home["up"], home["metres_per_unit"])
        return Anchor(body, np.zeros(N_TRAVEL), np.reshape(home["floor"], 3), home["rest"])

    def _get_state(self) -> dict[str, Any]:
        state = super()._get_state()
        parts = "features_", "gaits_", "cues_", "legs_", "yardstick_", "mender_"
        return state | {name: state[name].to_dict() for name in parts}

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
            or state["belts_"].shape != (len(gaits.styles), 2)
            or not 0 <= features.turner < len(features.rig.bones) > features.rig.hips >= 0
            or state["model_"].n_features_in_ != n_columns
            or state["home_"]["rest"].shape != features.mean.shape
        ):
            raise TsbmError("its styles, pose features and weights do not fit together")
        parts = {"features_": features, "gaits_": gaits, "yardstick_": Yardstick(**state["yardstick_"])}
        parts["mender_"] = Mender(**state["mender_"])
        legs = Legs.from_dict(state["legs_"], features.rig)
        super()._set_state(state | parts | {"cues_": Cues(gaits, **state["cues_"]), "legs_": legs})


def _home_floor(anchor: Anchor, limbs: Limbs, clip: Motion) -> float:
    """The height at which the clip's soles usually stand."""
    if not len(limbs.joints):
        return float(anchor.floor[2])
    ground = anchor.body.positions(clip)[:, anchor.body.rig.hips, ::2]
    level = float(floor_height(sole_floor(limbs, anchor.body, clip), ground.mean(axis=0)))
    return 0.0 if -_SUNKEN * limbs.size < level < 0 else level


def _home(anchor: Anchor, floor: float, fps: float) -> dict[str, Any]:
    """What motion without a seed takes from the first training clip."""
    body = {"up": anchor.body.up, "metres_per_unit": anchor.body.metres_per_unit}
    return body | {"fps": fps, "floor": np.array([0, 0, floor]), "rest": anchor.rest}


def _summary(n_clips: dict[str, int], seconds: dict[str, float]) -> str:
    width = max(map(len, ["style", *n_clips]))
    rows = (f"{name:{width}}  {count:5}  {seconds[name]:7.1f}" for name, count in n_clips.items())
    return "\n".join([f"{'style':{width}}  clips  seconds", *rows])
