"""Measures of motion, from world positions at 30 frames a second, in metres and seconds."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsbm.motion.curves import Array, every, frame_step, interpolate, running_mean
from tsbm.motion.floor import fit_floor, floor_height
from tsbm.motion.likeness import Sketch, Sketcher
from tsbm.motion.rig import Rig
from tsbm.motion.takes import Take
from tsbm.motion.trimming import live_shots, speeds

FPS = 30
FIGURES = ("speed", "swing", "slide", "jerk", "pops")
WINDOW, HOP = 2 * FPS, 10
_RIGID = 1e-3
_MOST_WINDOWS = 400
# Half an hour, in under 3 MB.
_MOST_SKETCHED = 1800 * FPS


def at_measuring_rate(frames: Array, fps: float) -> Array:
    """Any values in time, at 30 frames a second."""
    return interpolate(frames, every(frame_step(fps, FPS), len(frames)))


def moving_span(positions: Array, hips: int, fps: float) -> slice:
    """From the first to the last moment when ground speed, over 0.5 s, exceeds half its 75th percentile."""
    speed = running_mean(speeds(positions[:, hips, ::2], fps), fps / 2)
    moving = np.flatnonzero(speed > (np.percentile(speed, 75) / 2 if len(speed) else 0))
    return slice(int(moving[0]), int(moving[-1]) + 2) if len(moving) else slice(0, len(positions))


def moving_spans(take: Take) -> list[slice]:
    """The moving part of each shot of a real clip: a T-pose is no motion."""
    spans = []
    for shot in live_shots(take.figure, take.clip.fps):
        span = moving_span(take.positions[shot], take.body.rig.hips, take.clip.fps)
        spans.append(slice(shot.start + span.start, shot.start + span.stop))
    return spans


def figures(clips: list[Array], rig: Rig) -> Array:
    """Speed, swing, slide, jerk and pops, pooled over `(frames, joints, 3)` positions at 30 fps.

    A rig without feet has the ends of its limbs measured instead.
    """
    feet = rig.feet or tuple((joint,) for joint in rig.figure if not rig.skeleton.children[joint])
    soles = [joint for foot in feet for joint in foot]
    pairs = list(itertools.combinations((foot[0] for foot in feet), 2)) or [(rig.hips, feet[0][0])]
    first, second = np.array(pairs).T
    speed = np.concatenate([speeds(clip[:, rig.hips, ::2], FPS) for clip in clips])
    apart = np.concatenate([np.linalg.norm(clip[:, first] - clip[:, second], axis=2) for clip in clips])
    slide = np.concatenate([speeds(clip[:, soles, ::2], FPS).min(axis=1) for clip in clips])
    jerk = np.concatenate([speeds(np.diff(clip[:, rig.figure], 2, axis=0), FPS**3).mean(axis=1) for clip in clips])
    if not len(jerk):
        return np.full(len(FIGURES), np.nan)
    return np.array([speed.mean(), apart.std(axis=0).mean(), slide.mean(), *np.percentile(jerk, [50, 99])])


def depths(take: Take, span: slice = slice(None), floor: Array | None = None) -> Array:
    """How far below the floor each frame reaches. Unless given, it is the plane on which the clip comes down."""
    clip = take.clip[span][:: max(1, round(take.clip.fps / FPS))]
    lowest = take.body.lowest_points(clip)
    floor = fit_floor(lowest, clip.fps) if floor is None else floor
    return np.maximum(floor_height(floor, lowest[:, ::2]) - lowest[:, 1], 0)


def penetration(clips: list[Array]) -> float:
    """The 99th percentile of some clips' `depths`."""
    return float(np.percentile(np.concatenate(clips), 99))


def windows(n_frames: int) -> list[slice]:
    """Two seconds every ten frames. A shorter clip is one window."""
    return [slice(start, start + WINDOW) for start in range(0, max(n_frames - WINDOW, 0) + 1, HOP)]


def _describe(window: Array) -> Array:
    """`(2, pairs)`: the mean and the deviation of the distance between each two joints."""
    points = window - window[:, :1]
    products = points @ points.swapaxes(1, 2)
    squares = np.einsum("fjj->fj", products)
    first, second = np.triu_indices(window.shape[1], 1)
    distances = np.sqrt(np.abs(squares[:, first] + squares[:, second] - 2 * products[:, first, second]))
    return np.array([distances.mean(axis=0), distances.std(axis=0)])


@dataclass(frozen=True)
class Yardstick:
    """What generated motion is held against: each style's real figures, and a classifier of the styles.

    `sketches` are the real clips' end to end, and `spans` has the style and the length of each.
    """

    styles: list[str]
    real: Array
    weights: Array
    biases: Array
    penetrations: Array
    pairs: NDArray[np.intp]
    mixtures: Array
    sketches: Sketch
    spans: NDArray[np.intp]

    @classmethod
    def fit(cls, takes: list[Take], most_sketched: float = _MOST_SKETCHED) -> "Yardstick":
        """Measure the moving part of real clips, train the classifier on it, and sketch it."""
        rig, by_style, below = takes[0].body.rig, dict[str, list[Array]](), dict[str, list[Array]]()
        for take in takes:
            for span in moving_spans(take):
                by_style.setdefault(take.style, []).append(at_measuring_rate(take.positions[span], take.clip.fps))
                below.setdefault(take.style, []).append(depths(take, span))
        real = np.array([figures(clips, rig) for clips in by_style.values()])
        sketcher, sketched = Sketcher.of(rig.figure), _share_out(list(by_style.values()), most_sketched)
        return cls(
            list(by_style),
            real,
            *_fit_classifier(list(by_style.values()), rig),
            penetrations=np.array([penetration(clips) for clips in below.values()]),
            pairs=sketcher.pairs,
            mixtures=sketcher.mixtures,
            sketches=np.concatenate([sketcher(clip) for _, clip in sketched]),
            spans=np.array([(style, len(clip)) for style, clip in sketched]),
        )

    def to_dict(self) -> dict[str, Any]:
        """The yardstick as plain values, for saving."""
        return dict(vars(self))

    def sketch(self, positions: Array) -> Sketch:
        """The sketch of a clip, to be held against `sketches_of` real ones."""
        return Sketcher(self.pairs, self.mixtures)(positions)

    def sketches_of(self, wanted: NDArray[np.bool_]) -> list[Sketch]:
        """The real clips' sketches in the `(styles,)` that are wanted."""
        styles, lengths = self.spans.T
        return list(itertools.compress(np.split(self.sketches, np.cumsum(lengths)[:-1]), wanted[styles]))

    def classify(self, positions: Array, rig: Rig) -> list[int]:
        """The style, by its index, that each of the clip's `windows` is given."""
        figure = positions[:, rig.figure]
        described = np.array([_describe(figure[window]).ravel() for window in windows(len(figure))])
        return list((described @ self.weights.T + self.biases).argmax(axis=1))


def _share_out(styles: list[list[Array]], n_frames: float) -> list[tuple[int, Array]]:
    """At most `n_frames` of the clips, each with its style. The styles with the most frames lose their last."""
    kept = []
    for rank, style in enumerate(sorted(range(len(styles)), key=lambda style: sum(map(len, styles[style])))):
        room = n_frames / (len(styles) - rank)
        for clip in styles[style]:
            if length := int(min(len(clip), room)):
                kept.append((style, clip[:length]))
                room, n_frames = room - length, n_frames - length
    return kept


def _fit_classifier(styles: list[list[Array]], rig: Rig) -> tuple[Array, Array]:
    """Logistic regression on z-scored non-rigid distances, folded into weights on all of `_describe`."""
    n_joints = len(rig.figure)
    weights, biases = np.zeros((len(styles), n_joints * (n_joints - 1))), np.zeros(len(styles))
    if len(styles) == 1:
        return weights, biases
    from sklearn.linear_model import LogisticRegression

    examples, labels = [], []
    for style, clips in enumerate(styles):
        found = [clip[window] for clip in clips for window in windows(len(clip))]
        found = found[:: 1 + len(found) // _MOST_WINDOWS]
        examples += [_describe(window[:, rig.figure]) for window in found]
        labels += [style] * len(found)
    described = np.array(examples)
    supple = np.tile(described[:, 1].max(axis=0) > _RIGID, 2)
    if not supple.any():
        return weights, biases
    rows = described.reshape(len(described), -1)[:, supple]
    mean, scale = rows.mean(axis=0), np.maximum(rows.std(axis=0), 1e-9)
    fitted = LogisticRegression(max_iter=1000).fit((rows - mean) / scale, labels)
    # With two styles there is one row, which scores the second against zero for the first.
    scored = slice(len(styles) - len(fitted.coef_), None)
    weights[scored, supple] = fitted.coef_ / scale
    biases[scored] = fitted.intercept_ - (fitted.coef_ / scale) @ mean
    return weights, biases
