"""Where generated motion sets out from, and how it is joined to a seed without a jump."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from tsbm.datasets import Motion
from tsbm.errors import TsbmError
from tsbm.motion.curves import Array, ease, frame_step
from tsbm.motion.features import N_TRAVEL, Anchor, PoseFeatures, Track
from tsbm.motion.floor import floor_height
from tsbm.motion.footfalls import sole_floor
from tsbm.motion.gaits import Gaits, within
from tsbm.motion.legs import Limbs
from tsbm.motion.rig import name_of
from tsbm.motion.styles import Names, Values
from tsbm.motion.takes import Take, check_clip, gather, notify_of_other_builds
from tsbm.motion.travel import SWAY_SECONDS
from tsbm.motion.trimming import IDLE_PACE, find_parts, pace, shots

# How much of a seed's end is looked at, and how much of its last motion tells its style.
_READ_SECONDS, _TELLING_SECONDS = 60.0, 4.0
_JOIN_SECONDS, _SET_OFF_SECONDS, _LAST_MOMENT = 0.5, 0.8, 0.3


@dataclass(frozen=True)
class Seed:
    """A seed `clip`, whose `end` is unbroken. `rows` are its last features at the model's rate, `fps`."""

    clip: Motion
    end: Motion
    fps: float
    track: Track
    rows: Array
    resemblance: Array
    has_moved: bool
    last_pace: float

    @classmethod
    def read(cls, clip: Motion, features: PoseFeatures, gaits: Gaits, fps: float, n_seed: int) -> "Seed":
        """Check a seed, and take from it what generation needs."""
        if isinstance(clip, Integral):
            raise TsbmError(f"seed is a clip to go on from; for repeatable motion give random_state={clip}.")
        check_clip(clip, "the seed")
        end = clip[-max(2, round(_READ_SECONDS * clip.fps)) :].replace(source=name_of(clip, "The seed"))
        take = gather(end, rig=features.rig)[0]
        needed = max(2, int(np.ceil((n_seed - 1) * frame_step(clip.fps, fps) - 1e-6)) + 1)
        if len(clip) < needed:
            raise TsbmError(
                f"{take.name} has {len(clip)} frame(s), but a seed needs {needed} at {clip.fps:.4g} fps; "
                "give a longer seed, or none."
            )
        notify_of_other_builds([take])
        last_shot = shots(take.figure)[-1]
        track = features.track(end[last_shot], take.body)
        last_pace = pace(take.figure[last_shot][-max(2, round(_LAST_MOMENT * clip.fps)) :], clip.fps)
        telling, telling_pace = _last_motion(take, features, fps)
        resemblance = gaits.resemblance(telling, telling_pace)
        rows = track.last_features(fps)[-round(_TELLING_SECONDS * fps) :]
        return cls(clip, end[last_shot], fps, track, rows, resemblance, telling_pace > IDLE_PACE, last_pace)

    @property
    def anchor(self) -> Anchor:
        """Where the seed leaves off."""
        return self.track.onward()

    @property
    def last_two(self) -> Array:
        """The last two rows, or the only one twice."""
        return self.rows.take([-2, -1], axis=0, mode="wrap")

    def own_mix(self, space: Names | Values, gaits: Gaits) -> Array:
        """The mix of styles that a generated seed ended on, else the style that it moves most like."""
        carried = space.carried({style: weights[-1] for style, weights in (self.clip.style_weights or {}).items()})
        if carried is not None:
            return carried
        # Standing looks the same in every style, so only then does a label know better.
        if not self.has_moved and self.clip.label in space.names:
            return space.read(self.clip.label)[0]
        return space.read(space.names[gaits.styles[self.resemblance.argmax()]])[0]

    def is_under_way(self, gaits: Gaits, n_seed: int, own: Array, wanted: Array) -> bool:
        """Whether the model can take over from the last frames: it has not learned to set off."""
        slowest = max(float(own @ gaits.paces) / 2, min(IDLE_PACE, float(wanted @ gaits.paces) / 2))
        return len(self.rows) >= max(2, n_seed) and self.last_pace >= slowest

    def last_phase(self, gaits: Gaits, weights: Array, is_under_way: bool) -> float:
        """The phase at which the seed ends, or at which the gait looks most like its standing pose."""
        n_rows = max(2, round(_LAST_MOMENT * self.fps)) if is_under_way else 1
        return gaits.last_phase(within(weights), self.rows[-n_rows:])

    def sway(self) -> float:
        """How far the hips have swung to the left of the course that they keep."""
        turns = self.rows[-round(SWAY_SECONDS * self.fps) :, 2] / self.fps
        # Against a line through the last headings, which a steady turn leaves at nothing.
        headings, times = np.cumsum(turns), np.arange(1 - len(turns), 1)
        return float(headings[-1] - np.polyfit(times, headings, 1)[1]) if len(turns) > 2 else 0.0

    def sole_level(self, limbs: Limbs) -> float:
        """How far above the anchor's floor the seed's planted soles are."""
        if not len(limbs.joints):
            return 0.0
        anchor = self.anchor
        floor = sole_floor(limbs, anchor.body, self.end[-max(2, round(_TELLING_SECONDS * self.end.fps)) :])
        return float(floor_height(floor, anchor.place[:2]) - anchor.floor[2])


class Join:
    """Bends new features so that they leave a seed's last pose at its last velocity, or set off from standing."""

    def __init__(self, seed: Seed, is_under_way: bool) -> None:
        self._seed, self._is_under_way, self._n_made = seed, is_under_way, 0

    def __call__(self, rows: Array) -> Array:
        (before, last), fps, n_made = self._seed.last_two, self._seed.fps, self._n_made
        self._n_made += len(rows)
        if n_made > _SET_OFF_SECONDS * fps:
            return rows
        ages = np.arange(n_made, self._n_made)[:, None] / fps
        if not self._is_under_way:
            return np.asarray(last + ease((ages + 1 / fps) / _SET_OFF_SECONDS) * (rows - last))
        if not n_made:
            self._gap = np.append(last[:N_TRAVEL], (2 * last - before)[N_TRAVEL:]) - rows[0]
        return np.asarray(rows + (1 - ease(ages / _JOIN_SECONDS)) * self._gap)


def _last_motion(take: Take, features: PoseFeatures, fps: float) -> tuple[Array, float]:
    """The features and the pace of the last few seconds in which the figure moves."""
    span = find_parts(take.figure, take.clip.fps).spans[-1]
    span = slice(max(span.start, span.stop - max(2, round(_TELLING_SECONDS * take.clip.fps))), span.stop)
    return features.track(take.clip[span], take.body).features(fps), pace(take.figure[span], take.clip.fps)
