"""Repairs of one unbroken shot: to the model's features and frame rate, and back without a seam."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_opening

from tsbm.datasets import Motion
from tsbm.datasets import rotations as quat
from tsbm.motion.cleaning import plant_feet
from tsbm.motion.curves import Array, ease, frame_step, interpolate
from tsbm.motion.features import N_TRAVEL, Anchor, PoseFeatures, Track, travelled
from tsbm.motion.mender import Mender
from tsbm.motion.rig import Body
from tsbm.motion.smoothing import EXACT, noise_of, smoothed

Mask = NDArray[np.bool_]

_HEADING = 2
# What the model missed of a noisy path is put back below about 2 Hz.
_PATH_SECONDS = 0.07
# Planting sees this much on each side, and comes in over a tenth of it.
_PLANTING_SECONDS = 1.5
# A foot that is slower than this, in m/s, should be still. Its slip is evened out over this many seconds.
_SLIPPING, _SLIP_SECONDS = 1.0, 0.08


class Mending:
    """Works on tracks of every channel, (x, z, heading) first, so that what the model does not know is kept."""

    def __init__(self, features: PoseFeatures, mender: Mender, body: Body) -> None:
        size = len(features.mean)
        self._whole = PoseFeatures(features.rig, features.turner, features.centres, features.mean, np.eye(size))
        self._basis, self.mender, self.body = features.basis, mender, body

    def track(self, clip: Motion, body: Body | None = None) -> Track:
        return self._whole.track(clip, body or self.body)

    def motion(self, track: Track, frames: Array) -> Motion:
        return self._whole.motion(frames, Anchor(self.body, frames[0, :N_TRAVEL], track.floor, track.rest), track.fps)

    def fill(self, clip: Motion, missing: Mask) -> Motion:
        """The clip with its `(frames, channels)` missing values, which hold a rough guess, rebuilt."""
        # A gap that is shorter than one of the model's frames is best bridged by the frames beside it.
        shortest = np.ones((max(round(frame_step(clip.fps, self.mender.fps)), 1), 1), bool)
        unknown = binary_opening(self._in_track(missing), shortest)
        # The floor is told from the feet and speeds from the heading, so a first repair helps the second. That one
        # also takes the path as given, and fits the steps to it.
        for is_first in True, False:
            track = self.track(clip)
            sampled, at = self.sampled(track)
            neighbours = (np.minimum(rounded(at).astype(int), len(clip) - 1) for rounded in (np.floor, np.ceil))
            holes = unknown[next(neighbours)] | unknown[next(neighbours)] | (at > len(clip) - 1 + 1e-6)[:, None]
            rows = self.rows(sampled)
            rows[:, N_TRAVEL:][holes[:, N_TRAVEL:] @ (self._basis != 0)] = np.nan
            if is_first:
                blind = holes[:, :N_TRAVEL] | holes[:, [_HEADING, 0, _HEADING]]
                rows[:, :N_TRAVEL][blind | np.vstack([blind[:2][-1], blind[:-1]])] = np.nan
            if np.isnan(rows).all():
                return clip
            mended = self._frames(self.mender.fill(rows), sampled, EXACT * ~holes, bend=1)
            clip = self.patched(clip, track, self._at_own_rate(mended, track), missing)
        return clip

    def patched(self, clip: Motion, track: Track, frames: Array, missing: Mask) -> Motion:
        """The clip with its missing values taken from `frames`, which are bent to meet its own at a gap's ends."""
        errors, known = track.frames - frames, ~self._in_track(missing)
        errors[:, _HEADING] = (errors[:, _HEADING] + np.pi) % (2 * np.pi) - np.pi
        reach = max(frame_step(track.fps, self.mender.fps), 1)
        bent: Array = frames + smoothed(errors, np.where(known, EXACT, 0.0), bend=reach, tension=1.5 * reach, fade=1)
        values = respelled(self.motion(track, bent), clip.values, missing)
        return clip.replace(values=np.where(missing, values, clip.values))

    def led_by_feet(self, clip: Motion, new: slice) -> Motion:
        """The clip with a path in the `new` frames on which the slowest foot stands. What follows moves along."""
        rig, points = self.body.rig, self.body.positions(clip)
        speeds = np.diff(points, axis=0, prepend=points[:1]) * clip.fps
        feet, pace = speeds[:, np.concatenate(rig.feet)], np.linalg.norm(speeds[new, rig.hips, ::2], axis=1).mean()
        change, weights = np.zeros((len(clip), 2)), np.full((len(clip), 1), EXACT)
        for _ in range(3):
            slips = feet + np.insert(change, 1, 0, axis=1)[:, None]
            slip = slips[np.arange(len(clip)), np.linalg.norm(slips, axis=2).argmin(axis=1)]
            weights[new, 0] = np.exp(-((np.linalg.norm(slip[new], axis=1) / _SLIPPING) ** 4))
            change -= smoothed(slip[:, ::2] * (weights < EXACT), weights, bend=_SLIP_SECONDS * clip.fps, fade=1e-3)
        # A figure on the spot stays there.
        change *= min(pace / (np.linalg.norm(change[new], axis=1).mean() + 1e-9), 1)
        track, values = self.track(clip), clip.values.copy()
        track.frames[:, :2] += np.cumsum(change, axis=0) / clip.fps
        places = np.s_[new.start :, clip.skeleton.position_layout[2]]
        values[places] = self.motion(track, track.frames).values[places]
        return clip.replace(values=values)

    def denoise(self, clip: Motion, strength: float) -> Motion:
        """The clip without `strength` times the noise that it seems to have."""
        track, step = self.track(clip), frame_step(clip.fps, self.mender.fps)
        # Frames between the model's are averaged in rather than dropped.
        averaged = smoothed(track.frames, np.ones((len(clip), 1)), bend=step / np.pi) if step > 1 else track.frames
        sampled, _ = self.sampled(replace(track, frames=averaged))
        noise = np.maximum(
            noise_of(self._moving(sampled)), noise_of(self._moving(track.frames)) / np.sqrt(max(step, 1))
        )
        noise[:N_TRAVEL] *= np.sqrt(2) * self.mender.fps
        noise[:2] = np.sqrt(np.mean(noise[:2] ** 2))
        rows = self.mender.denoise(self.rows(sampled), strength * noise)
        bend = _PATH_SECONDS * self.mender.fps
        frames = self._at_own_rate(self._frames(rows, sampled, np.ones(sampled.shape), bend), track)
        return clip.replace(values=respelled(self.motion(track, frames), clip.values, np.ones(clip.values.shape, bool)))

    def sampled(self, track: Track) -> tuple[Array, Array]:
        """The frames at the model's rate, up to the last or just beyond, and their numbers in the track."""
        step = frame_step(track.fps, self.mender.fps)
        at = step * np.arange(np.ceil((len(track.frames) - 1) / step - 1e-6) + 1)
        beyond = np.pad(track.frames, [(0, int(step) + 1), (0, 0)], "reflect", reflect_type="odd")
        return interpolate(beyond, at), at

    def rows(self, sampled: Array) -> Array:
        """The model's features, from `sampled` frames."""
        fps = self.mender.fps
        return Track(self._moving(sampled), fps, self.body, np.zeros(3), self._whole.mean).features(fps)

    def _moving(self, frames: Array) -> Array:
        return np.hstack([frames[:, :N_TRAVEL], frames[:, N_TRAVEL:] @ self._basis])

    def _frames(self, rows: Array, sampled: Array, weights: Array, bend: float) -> Array:
        """Frames from features. The path, and channels that never moved in training, follow `sampled` smoothly."""

        def drift(errors: Array, weights: Array) -> Array:
            return smoothed(errors, weights, bend=bend, tension=bend / 10, fade=1e-12)

        rows, sure = rows.copy(), weights[:, _HEADING] > 0
        rows[0, :N_TRAVEL] = 0
        errors = sampled[:, _HEADING] - np.cumsum(rows[:, _HEADING]) / self.mender.fps
        errors[sure] = np.unwrap(errors[sure])
        turned = drift(errors[:, None], weights[:, [_HEADING]])[:, 0]
        rows[1:, _HEADING] += np.diff(turned) * self.mender.fps
        path = travelled(rows[:, :N_TRAVEL], np.array([0, 0, turned[0]]), self.mender.fps)
        path[:, :2] += drift(sampled[:, :2] - path[:, :2], weights[:, :2])
        channels, basis = sampled[:, N_TRAVEL:], self._basis
        others = smoothed(channels - channels @ basis @ basis.T, weights[:, N_TRAVEL:], bend / 2, bend / 2)
        return np.hstack([path, others + rows[:, N_TRAVEL:] @ basis.T])

    def _at_own_rate(self, frames: Array, track: Track) -> Array:
        return interpolate(frames, np.arange(len(track.frames)) / frame_step(track.fps, self.mender.fps))

    def _in_track(self, missing: Mask) -> Mask:
        """Which columns of a track depend on these channels. A joint's angles count as one, as do its positions."""
        skeleton, rig = self.body.skeleton, self._whole.rig
        turns, moves = np.zeros((2, len(missing), len(skeleton.names)), bool)
        for joints, columns in skeleton.rotation_layout.values():
            turns[:, joints] = missing[:, columns].any(axis=2)
        for joint, _, column in zip(*skeleton.position_layout, strict=True):
            moves[:, joint] |= missing[:, column]
        turns, moves, line = turns[:, self.body.order], moves[:, self.body.order], rig.line_to(rig.hips)
        moves[:, rig.hips] = moves[:, line].any(axis=1) | turns[:, line[:-1]].any(axis=1)
        turns[:, self._whole.turner] = turns[:, rig.line_to(self._whole.turner)].any(axis=1)
        place = [moves[:, rig.hips], moves[:, rig.hips], turns[:, self._whole.turner]]
        return np.column_stack([*place, turns.repeat(3, axis=1), moves.repeat(3, axis=1)])


def planted(clip: Motion, new: slice, feet: list[str]) -> Motion:
    """The clip with its feet planted in the `new` frames, less so near their ends. The others are untouched."""
    margin = round(_PLANTING_SECONDS * clip.fps)
    around = slice(max(new.start - margin, 0), new.stop + margin)
    rough, frames = clip[around], np.arange(len(clip))[around, None]
    clean, share = plant_feet(rough, feet), ease(np.minimum(frames + 1 - new.start, new.stop - frames) / (margin / 10))
    moves = rough.translations() + share[..., None] * (clean.translations() - rough.translations())
    blend = Motion.from_poses(clip.skeleton, quat.slerp(rough.rotations(), clean.rotations(), share), moves, clip.fps)
    values, inside = clip.values.copy(), np.broadcast_to(share > 0, rough.values.shape)
    values[around] = np.where(inside, respelled(blend, rough.values, inside), rough.values)
    return clip.replace(values=values)


def respelled(clip: Motion, like: Array, gaps: Mask) -> Array:
    """The clip's values, with the angles in each gap spelled as `like` has them just before it, such as 370 degrees."""
    values, frames = clip.values.copy(), np.arange(len(clip))
    for axes, (_, joints) in clip.skeleton.rotation_layout.items():
        for columns in joints[gaps[:, joints].any(axis=(0, 2))]:
            known = ~gaps[:, columns].any(axis=1)
            before = np.maximum.accumulate(np.where(known, frames, known.argmax()))
            spellings = np.array([values[:, columns], 180 + values[:, columns] * [1, -1, 1][: len(axes)]])
            spellings = spellings[: 1 + (len(axes) == 3)]
            spellings += 360 * np.rint((like[:, columns] - spellings) / 360)[:, before]
            nearest = np.abs(spellings - like[:, columns]).sum(axis=2).argmin(axis=0)
            values[:, columns] = spellings[nearest[before], frames]
    return values


def roughly_filled(clip: Motion, missing: Mask) -> Motion:
    """The clip with straight lines across its gaps. A channel that is missing throughout is at rest."""
    values, frames = clip.values.copy(), np.arange(len(clip))
    joints, axes, places = clip.skeleton.position_layout
    at_rest = dict(zip(places, clip.skeleton.offsets[joints, axes], strict=True))
    for column in np.flatnonzero(missing.any(axis=0)):
        gap = missing[:, column]
        known = values[~gap, column] if column in at_rest else np.unwrap(values[~gap, column], period=360)
        values[gap, column] = np.interp(frames[gap], frames[~gap], known) if len(known) else at_rest.get(column, 0.0)
    return clip.replace(values=values, gaps=False)
