"""A clip as something to draw: upright points, one body height tall, joined by tapered capsules."""

import numpy as np

from tsbm.datasets import anatomy
from tsbm.datasets.markers import Markers
from tsbm.datasets.motion import Motion
from tsbm.datasets.units import upright
from tsbm.errors import TsbmError
from tsbm.viz.mannequin import Array, Mannequin

BLOCK = 1024  # frames of kinematics at a time, which keeps memory small for long clips


class Figure:
    """`seed` and then `clip`, sampled `fps` times a second, with Y up and the floor at 0.

    `points` is (frames, points, 3). Each capsule has two `ends` (indices of points), two `radii` and one of
    the `sides`. `centre` and `facing` are (frames, 3), for the camera.
    """

    def __init__(self, clip: Motion, seed: Motion | None, fps: float):
        times, self.n_seed_frames = film_times(clip, seed, fps)
        if seed is not None and (seed.names != clip.names or _ends(seed) != _ends(clip)):
            raise TsbmError(
                f"{seed.source or 'The seed'}: its joints are not those of the clip it leads into; "
                "give the seed that the clip was generated from."
            )
        self._clip, self._times = clip, times
        points = _sample(clip, times[self.n_seed_frames :])
        if seed is not None:
            points = np.concatenate([_sample(seed, times[: self.n_seed_frames] + seed.duration), points])
        points = points @ upright(clip.up)

        hips = anatomy.travelling_joint(clip if seed is None or len(clip) >= len(seed) else seed)
        parents = np.array([*clip.skeleton.parents, *_ends(clip)])
        sides = np.asarray(anatomy.sides(clip))
        feet = [foot[0] for foot in anatomy.feet(clip)]
        body = Mannequin(points, parents, np.concatenate([sides, sides[_ends(clip)]]), hips, feet)
        self.points, self.ends, self.radii, self.sides = body.points, body.ends, body.radii, body.sides
        # A low percentile, since captured floors are not level and one frame may dip through.
        soles = self.points[:, self.ends.ravel(), 1] - self.radii.ravel()
        self.points[..., 1] -= np.percentile(soles.min(axis=1), 20)
        self.centre = self.points[:, hips]
        self.facing = self._facing()

    def caption(self, frame: int) -> str:
        """The styles in play at this frame, else the clip's label."""
        clip = self._clip
        if not clip.style_weights:
            return clip.label or ""
        at = int(np.clip(self._times[frame] * clip.fps, 0, len(clip) - 1))
        weights = {style: weight[at] for style, weight in clip.style_weights.items() if abs(weight[at]) >= 0.005}
        # Real-valued styles, such as speed and stride, are no shares of a whole.
        if abs(sum(weight[at] for weight in clip.style_weights.values()) - 1) > 1e-6 or ":" in (clip.label or ""):
            return clip.label or ", ".join(f"{style} {weight[at]:.2f}" for style, weight in clip.style_weights.items())
        if len(weights) == 1:
            return next(iter(weights))
        return " + ".join(f"{style} {weight:.0%}" for style, weight in weights.items())

    def _facing(self) -> Array:
        """Square to the line from the right limbs to the left ones; without limbs, along Z."""
        left, right = self.ends[self.sides < 0, 0], self.ends[self.sides > 0, 0]
        if not (len(left) and len(right)):
            return np.tile([0.0, 0.0, 1.0], (len(self.points), 1))
        return np.cross(self.points[:, left].mean(axis=1) - self.points[:, right].mean(axis=1), (0, 1, 0))


def film_times(clip: Motion | Markers, seed: Motion | Markers | None, fps: float) -> tuple[Array, int]:
    """Each picture's time from the start of the clip, and how many pictures come before that and show the seed."""
    if not len(clip):
        raise TsbmError(f"{clip.source or clip.label or 'The clip'}: there are no frames to draw; give a longer clip.")
    start = 0.0 if seed is None else seed.duration
    times = np.arange(max(round((start + clip.duration) * fps), 1)) / fps - start
    return times, int(np.sum(times < -1e-9))


def _ends(clip: Motion) -> list[int]:
    return [joint for joint, _ in clip.skeleton.end_sites]


def _sample(clip: Motion, times: Array) -> Array:
    """Joints and End Sites (len(times), points, 3), between frames where a time falls between them."""
    at = np.clip(times * clip.fps, 0, len(clip) - 1)
    points = np.empty((len(at), len(clip.names) + len(clip.skeleton.end_sites), 3))
    for first in range(0, len(at), BLOCK):
        block = at[first : first + BLOCK]
        before, after = (
            Motion(clip.skeleton, clip.values[frames.astype(int)], clip.fps).positions(end_sites=True)
            for frames in (np.floor(block), np.ceil(block))
        )
        points[first : first + BLOCK] = before + (block % 1)[:, None, None] * (after - before)
    return points
