"""The "walkers" set: a procedural biped with planted feet, which needs no download."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from tsbm.datasets.motion import Motion
from tsbm.datasets.walkers_body import SKELETON, pose
from tsbm.datasets.walkers_gaits import GAITS, Gait
from tsbm.datasets.walkers_steps import RATE, Steps
from tsbm.errors import TsbmError

STYLES = tuple(GAITS)


def walk(
    style: str = "normal",
    seconds: float = 10,
    speed: float | None = None,
    stride: float | None = None,
    turn: ArrayLike = 0,
    fps: float = 30,
    variation: float = 1,
    random_state: int | None = 0,
) -> Motion:
    """One clip of `seconds * fps` frames in one of `STYLES`: Y up, in metres, setting off along Z.

    `speed` is in metres a second and `stride` is the ground covered in two steps. Each defaults to the
    style's own; given one, the other follows as it does in people. `turn` is in degrees a second to the
    left: a number, or several spread evenly over the clip. `variation` scales the differences between
    steps; 0 removes them.

    >>> walk("march", seconds=4, speed=1.0, turn=20).positions().shape
    (120, 21, 3)
    """
    if style not in GAITS:
        raise TsbmError(f"The walkers have no style {style!r}; choose from {', '.join(STYLES)}.")
    gait = _paced(GAITS[style], speed, stride)
    turns = np.asarray(turn, float).ravel()
    if not (turns.size and np.abs(turns).max() <= 90):
        raise TsbmError("A walker turns by at most 90 degrees a second; give `turn` between -90 and 90.")
    if not (fps > 0 and 1 <= seconds * fps < np.inf):
        raise TsbmError(f"{seconds} s at {fps} frames a second makes no clip; give positive numbers.")
    _check_range("variation", variation, 0, 3, "")

    # The first and last frames are in mid-stride, so footprints are planned beyond both ends.
    margin = round(2 * RATE * gait.stride / gait.speed)
    times = np.arange(-margin, round(seconds * RATE) + margin) / RATE
    turn_rate = np.interp(times, np.linspace(0, seconds, turns.size), turns)
    steps = Steps(gait, times, turn_rate, variation, np.random.default_rng(random_state))
    root, rotations = pose(steps)

    at = margin + np.arange(round(seconds * fps)) * RATE / fps
    before, part = at.astype(int), (at % 1)[:, None]
    translations = np.tile(SKELETON.offsets, (len(at), 1, 1))
    translations[:, 0] = root[before] + part * (root[before + 1] - root[before])
    turned = rotations[before] + part[..., None] * (rotations[before + 1] - rotations[before])
    turned /= np.linalg.norm(turned, axis=-1, keepdims=True)
    return Motion.from_poses(SKELETON, turned, translations, fps, label=style, up="y", metres_per_unit=1.0)


def clips() -> list[Motion]:
    """Three labelled 12 s clips in each style, at slightly different speeds, bending left and right.

    >>> sorted({clip.label for clip in clips()})
    ['march', 'normal', 'old', 'sneak', 'strut']
    """
    takes = [
        (1.0, (0, 0, 8, 0, -8, 0, 0)),
        (0.94, (0, 22, 22, 0, 0, -14, 0)),
        (1.06, (0, -22, -22, 0, 0, 14, 0)),
    ]
    return [
        walk(style, 12, speed=pace * gait.speed, turn=turn, random_state=10 * number + take)
        for number, (style, gait) in enumerate(GAITS.items())
        for take, (pace, turn) in enumerate(takes)
    ]


def _paced(gait: Gait, speed: float | None, stride: float | None) -> Gait:
    if speed is not None:
        _check_range("speed", speed, 0.2, 2.2, " metres a second")
    if stride is None:
        stride = min(gait.stride * ((speed or gait.speed) / gait.speed) ** 0.5, 1.9)
    _check_range("stride", stride, 0.3, 1.9, " metres")
    size = stride / gait.stride
    if speed is None:
        speed = float(np.clip(gait.speed * size**2, 0.2, 2.2))
    vigour = min(size, 1.25)
    scaled = ("strike", "push", "hip_twist", "chest_twist", "arm_swing", "elbow_swing")
    return replace(gait, speed=speed, stride=stride, **{name: vigour * getattr(gait, name) for name in scaled})


def _check_range(name: str, value: float, low: float, high: float, unit: str) -> None:
    if not low <= value <= high:
        raise TsbmError(f"A walker cannot have a {name} of {value}; give {low} to {high}{unit}.")
