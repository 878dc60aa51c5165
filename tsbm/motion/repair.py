"""What a MotionModel can do to clips that exist: fill their gaps, take out their noise, and join them."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tsbm.datasets import Motion
from tsbm.engine.estimator import Estimator
from tsbm.errors import TsbmError
from tsbm.motion import damage
from tsbm.motion.curves import Array, every, frame_step, interpolate
from tsbm.motion.damage import Joints, Spans
from tsbm.motion.features import N_TRAVEL, PoseFeatures, travelled
from tsbm.motion.legs import Legs
from tsbm.motion.mender import Mender
from tsbm.motion.mending import Mending, planted, roughly_filled
from tsbm.motion.rig import name_of
from tsbm.motion.takes import check_clip
from tsbm.motion.timeline import positive
from tsbm.motion.trimming import live_shots, shots

_USUAL_BRIDGE, _LONGEST_BRIDGE = 1.0, 60.0
_CONTEXT_SECONDS = 4.0

logger = logging.getLogger("tsbm")


class Repairs(Estimator):
    """The methods of `MotionModel` that mend clips."""

    features_: PoseFeatures
    legs_: Legs
    mender_: Mender

    def fill(
        self,
        clip: Motion,
        joints: Joints = None,
        *,
        frames: Spans = None,
        seconds: Spans = None,
        dropouts: bool = False,
    ) -> Motion:
        """Return the clip with its missing values rebuilt from both sides of each gap, and all others untouched.

        NaN is missing. So are `joints` during `frames` or `seconds`, each a `(start, stop)` or a list of them;
        without joints, all are, and without a span, they are missing throughout. A joint is a name, a pattern
        ("Left*"), a joint with all below it ("Spine+"), or a limb ("left leg", "arms", "upper body").
        With `dropouts`, joints that are frozen or zeroed for a while are missing too.

        >>> walker.fill(clip, "left leg", seconds=(2, 3))
        >>> walker.fill(datasets.read("gappy.bvh", gaps=True))
        """
        self._check_fitted()
        check_clip(clip, "the clip")
        missing, name = np.isnan(clip.values), name_of(clip, "The clip")
        missing |= damage.named(roughly_filled(clip, missing), joints, frames, seconds)
        suspects = damage.dropouts(clip) & ~missing
        if dropouts:
            missing |= suspects
        elif suspects.any():
            logger.warning(
                "%s has frozen or zeroed values (%s), which are kept; to rebuild them too, ask for dropouts.",
                *(name, damage.described(clip, suspects)),
            )
        if missing.all():
            raise TsbmError(f"{name} would have no known value left; name fewer joints or a shorter span.")
        if not missing.any():
            logger.warning("%s has nothing missing, and is unchanged.", name)
        return self._filled(clip, missing)

    def denoise(self, clip: Motion, strength: float = 1.0) -> Motion:
        """Return the clip without its jitter. The noise is measured for each joint; `strength` multiplies it.

        >>> walker.denoise(clip)
        """
        self._check_fitted()
        check_clip(clip, "the clip")
        strength = positive("strength", strength)
        return self._shot_by_shot(
            clip, lambda mending, part, _: mending.denoise(part, strength) if len(part) >= 8 else part
        )

    def between(self, first: Motion, second: Motion, seconds: float | None = None, keep_place: bool = False) -> Motion:
        """Return `first`, then `seconds` of new motion, then `second`, on the first's skeleton and at its frame rate.

        `second` is moved and turned to where the new motion arrives, unless `keep_place`. Without `seconds`, the
        time is that nearest to a second in which the steps come out even.

        >>> walker.between(walk, run, seconds=1.5)
        """
        self._check_fitted()
        if seconds is not None and positive("seconds", seconds) > _LONGEST_BRIDGE:
            raise TsbmError(f"seconds={seconds:g} is too long for an in-between; ask for {_LONGEST_BRIDGE:g} or fewer.")
        mending, first = self._end_of(first, "the first clip", is_last=True)
        other, second = self._end_of(second, "the second clip", is_last=False)
        before, after = mending.track(first[-max(round(_CONTEXT_SECONDS * first.fps), 2) :]), other.track(second)
        # The past is sampled backwards, so that its last row is the last frame.
        past = mending.rows(mending.sampled(replace(before, frames=before.frames[::-1]))[0][::-1])
        future = mending.rows(mending.sampled(after)[0][: round(_CONTEXT_SECONDS * self.mender_.fps)])
        n_new = max(round((seconds or self._even_seconds(past, future)) * first.fps), 1)
        frames = interpolate(after.frames, every(frame_step(after.fps, first.fps), len(second)))
        place, crossing = before.frames[-1, :N_TRAVEL], (n_new + 1) / first.fps
        if keep_place:
            self._check_reach(frames[0, :2] - place[:2], crossing, past, future)
        else:
            frames = _moved_to(frames, self._arrival(place, past, future, crossing))
            after = replace(after, floor=before.onward().floor)
        stays = keep_place and _alike(first, second)
        following = second if stays else mending.motion(replace(after, fps=first.fps), frames)
        values = np.vstack([first.values, np.full((n_new, first.values.shape[1]), np.nan), following.values])
        label = first.label if first.label == second.label else None
        joined = Motion(first.skeleton, values, first.fps, label, first.up, first.metres_per_unit, gaps=True)
        joined, feet = self._filled(joined, np.isnan(values)), self.legs_.names(self.features_.rig)
        if not feet:
            return joined
        new = slice(len(first), len(first) + n_new)
        return planted(joined if keep_place else mending.led_by_feet(joined, new), new, feet)

    def _arrival(self, place: Array, past: Array, future: Array, seconds: float) -> Array:
        """The (x, z, heading) to which the likeliest motion between these features leads from `place`."""
        n_steps = max(round(seconds * self.mender_.fps), 1)
        rows = self.mender_.fill(np.vstack([past, np.full((n_steps - 1, past.shape[1]), np.nan), future]))
        return np.asarray(travelled(rows[len(past) : len(past) + n_steps, :N_TRAVEL], place, n_steps / seconds)[-1])

    def _end_of(self, clip: Motion, name: str, is_last: bool) -> tuple[Mending, Motion]:
        """The clip without a T-pose at the end that is to be joined."""
        check_clip(clip, name)
        mending = self._mending(clip, name)
        live = live_shots(self._figure(mending, clip), clip.fps)
        return mending, clip[: live[-1].stop] if is_last else clip[live[0].start :]

    def _even_seconds(self, past: Array, future: Array) -> float:
        before, after = self.mender_.course(past), self.mender_.course(future)
        cadence, fps = (before.cadences[-1] + after.cadences[0]) / 2, self.mender_.fps
        short = (after.phases[0] - before.phases[-1] - cadence * _USUAL_BRIDGE * fps + np.pi) % (2 * np.pi) - np.pi
        return float(np.clip(_USUAL_BRIDGE + short / max(cadence * fps, 1e-3), _USUAL_BRIDGE / 3, 2 * _USUAL_BRIDGE))

    def _check_reach(self, way: Array, seconds: float, *rows: Array) -> None:
        fastest = max(np.hypot(*part[:, :2].T).max() for part in (self.mender_.means, *rows))
        if (distance := float(np.hypot(*way))) > (1.5 * fastest + 0.2) * seconds:
            raise TsbmError(
                f"The second clip starts {distance:.1f} m away, too far to go in {seconds:.1f} s; "
                "give more seconds, or let it be moved."
            )

    def _filled(self, clip: Motion, missing: damage.Mask) -> Motion:
        def mend(mending: Mending, part: Motion, shot: slice) -> Motion:
            gaps = missing[shot]
            return mending.fill(roughly_filled(part, gaps & ~gaps.all(axis=0)), gaps) if gaps.any() else part

        return self._shot_by_shot(roughly_filled(clip, missing), mend, np.asarray(missing.all(axis=1)))

    def _shot_by_shot(
        self, clip: Motion, mend: Callable[[Mending, Motion, slice], Motion], unseen: damage.Mask | None = None
    ) -> Motion:
        """A T-pose or a cut tells nothing about the frames beside it. Next to `unseen` frames none can be told."""
        clip = clip.replace(up=clip.up, metres_per_unit=clip.metres_per_unit)
        mending, values = self._mending(clip, "the clip"), clip.values.copy()
        cuts = [shot.start for shot in shots(self._figure(mending, clip))[1:]]
        cuts = [cut for cut in cuts if unseen is None or not unseen[cut - 1 : cut + 1].any()]
        for shot in map(slice, [0, *cuts], [*cuts, len(clip)]):
            values[shot] = mend(mending, clip[shot], shot).values
        return clip.replace(values=values, contacts=None)

    def _mending(self, clip: Motion, name: str) -> Mending:
        return Mending(self.features_, self.mender_, self.features_.rig.match(clip, name.capitalize()))

    def _figure(self, mending: Mending, clip: Motion) -> Array:
        return mending.body.positions(clip)[:, self.features_.rig.figure]


def _alike(first: Motion, second: Motion) -> bool:
    """Whether the second's values mean the same on the first's skeleton."""
    ours, theirs = ((c.fps, c.up, c.skeleton.channel_names, c.skeleton.offsets.tolist()) for c in (first, second))
    return ours == theirs


def _moved_to(frames: Array, place: Array) -> Array:
    """Track frames that start at (x, z, heading)."""
    turn = place[2] - frames[0, 2]
    ground = complex(*place[:2]) + (frames[:, :2] - frames[0, :2]) @ [1, 1j] * np.exp(-1j * turn)
    return np.column_stack([ground.real, ground.imag, frames[:, 2] + turn, frames[:, N_TRAVEL:]])
