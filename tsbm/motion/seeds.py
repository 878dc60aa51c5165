"""Where generated motion sets out from, and how it is joined to a seed without a jump."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from tsbm.datasets import Motion
from tsbm.errors import TsbmError
from tsbm.motion.curves import Array, ease, frame_step, interpolate
from tsbm.motion.features import N_TRAVEL, Anchor, PoseFeatures, Track, travelled
from tsbm.motion.gaits import Gaits
from tsbm.motion.rig import name_of
from tsbm.motion.takes import Take, check_clip, gather, notify_of_other_builds
from tsbm.motion.trimming import IDLE_PACE, find_parts, pace, shots

# How much of a seed's end is looked at, and how much of its last motion tells its style.
_READ_SECONDS, _TELLING_SECONDS = 60.0, 4.0
_JOIN_SECONDS, _SET_OFF_SECONDS, _LAST_MOMENT = 0.5, 0.8, 0.3


@dataclass(frozen=True)
class Seed:
    """The end of a seed clip. `rows` are its last features at the model's rate, `fps`."""

    clip: Motion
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
        return cls(clip, fps, track, rows, resemblance, telling_pace > IDLE_PACE, last_pace)

    @property
    def anchor(self) -> Anchor:
        """Where the seed leaves off."""
        return self.track.onward()

    def own_weights(self, styles: list[str], gaits: Gaits) -> Array:
        """`(styles,)` weights: those that a generated seed ended on, else the style it moves most like."""
        carried = self.clip.style_weights or {}
        weights = np.array([carried[style][-1] if style in carried else 0.0 for style in styles])
        if weights.sum() > 0.999:
            return np.asarray(weights / weights.sum())
        # Standing looks the same in every style, so only then does a label know better.
        if not self.has_moved and self.clip.label in styles:
            own = styles.index(self.clip.label)
        else:
            own = gaits.styles[self.resemblance.argmax()]
        return np.asarray(np.arange(len(styles)) == own, dtype=np.float64)

    def is_under_way(self, gaits: Gaits, own: Array, wanted: Array) -> bool:
        """Whether the model can take over from the last frames: it has not learned to set off."""
        slowest = max(float(own @ gaits.paces) / 2, min(IDLE_PACE, float(wanted @ gaits.paces) / 2))
        return self.last_pace >= slowest

    def carry_on(self, rows: Array) -> Array:
        """Bend new features so that they leave the seed's last pose at the seed's last velocity."""
        expected = 2 * self.rows[-1] - self.rows[-2] if len(self.rows) > 1 else self.rows[-1].copy()
        expected[:N_TRAVEL] = self.rows[-1, :N_TRAVEL]
        fading = 1 - ease(np.arange(len(rows)) / (_JOIN_SECONDS * self.fps))
        return np.asarray(rows + fading[:, None] * (expected - rows[0]))

    def set_off(self, rows: Array) -> Array:
        """Fade new features in from the seed's last pose."""
        rising = ease(np.arange(1, len(rows) + 1) / (_SET_OFF_SECONDS * self.fps))
        return np.asarray(self.rows[-1] + rising[:, None] * (rows - self.rows[-1]))

    def frames_after(self, rows: Array, n_frames: int) -> Array:
        """Track frames at the seed's rate, from features at the model's, starting one seed frame on."""
        last = len(self.track.frames) - 1
        before = np.array([max(last - frame_step(self.track.fps, self.fps), 0), last])
        frames = np.vstack([interpolate(self.track.frames, before), travelled(rows, self.anchor.place, self.fps)])
        return interpolate(frames, 1 + np.arange(1, n_frames + 1) / frame_step(self.clip.fps, self.fps))


def _last_motion(take: Take, features: PoseFeatures, fps: float) -> tuple[Array, float]:
    """The features and the pace of the last few seconds in which the figure moves."""
    span = find_parts(take.figure, take.clip.fps).spans[-1]
    span = slice(max(span.start, span.stop - max(2, round(_TELLING_SECONDS * take.clip.fps))), span.stop)
    return features.track(take.clip[span], take.body).features(fps), pace(take.figure[span], take.clip.fps)


def follow_angles(clip: Motion, previous: Array) -> Motion:
    """The same poses in the Euler angles that go on from the `previous` frame's, such as 370 degrees."""
    values = clip.values.copy()
    for axes, (_, joints) in clip.skeleton.rotation_layout.items():
        for columns in joints:
            spellings = [values[:, columns]]
            if len(axes) == 3:
                spellings.append(180 + spellings[0] * [1, -1, 1])
            wound = [angles + 360 * np.rint((previous[columns] - angles[0]) / 360) for angles in spellings]
            values[:, columns] = wound[np.argmin([np.abs(angles[0] - previous[columns]).sum() for angles in wound])]
    return clip.replace(values=values)
