"""Telling the motion in a clip from its T-poses, cuts and standing still.

Every function takes `(frames, joints, 3)` positions of a figure: metres, Y up, the hips first.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tsbm.motion.curves import Array, running_mean

# A cut moves the joints this many metres in one frame, and this many times as far as the frames around it do.
_CUT_METRES, _CUT_RATIO = 0.06, 4.0
# Mean speeds of the joints in m/s: below the first a clip is at rest, above the second it is never standing.
IDLE_PACE, _MOVING_PACE = 0.15, 0.45
_SHORTEST_PAUSE, _SHORTEST_PIECE, _SHORTEST_GAIT = 0.4, 1.0, 2.0
# Walks and runs are this far apart in pace; walks among themselves are not.
_OTHER_PACE = 1.8


@dataclass(frozen=True)
class Parts:
    """The spans of a clip that hold its motion, and what lies outside them."""

    spans: list[slice]
    posed_frames: int
    standing_seconds: float
    paused_seconds: float


def speeds(points: Array, fps: float) -> Array:
    """The speed of each `(frames, ..., axes)` point from one frame to the next."""
    steps = np.diff(points, axis=0)
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", steps, steps)) * fps)


def pace(figure: Array, fps: float) -> float:
    """The joints' mean speed, which tells motion from rest on a treadmill too."""
    return float(speeds(figure, fps).mean()) if len(figure) > 1 else 0.0


def shots(figure: Array) -> list[slice]:
    """The spans between cuts, where the figure jumps from one frame to the next."""
    if len(figure) < 4:
        return [slice(0, len(figure))]
    cuts = np.zeros(len(figure) - 1, dtype=bool)
    # Travel hides a change of pose, and the pose hides a change of place: look at both.
    for points in (figure, figure - figure[:, :1]):
        steps = speeds(points, 1).mean(axis=1)
        around = np.sort(sliding_window_view(np.pad(steps, 5, mode="reflect"), 11), axis=1)[:, -4]
        cuts |= (steps > _CUT_METRES) & (steps > _CUT_RATIO * around)
    return [slice(*ends) for ends in pairwise([0, *map(int, np.flatnonzero(cuts) + 1), len(figure)])]


def live_shots(figure: Array, fps: float) -> list[slice]:
    """The shots that are motion, rather than a pose put before or after it."""
    found = shots(figure)
    live = [shot for shot in found if shot.stop - shot.start > 3 and pace(figure[shot], fps) > 1e-3]
    return live or [max(found, key=lambda shot: shot.stop - shot.start)]


def find_parts(figure: Array, fps: float) -> Parts:
    """Set aside T-poses, a standing start or end, and pauses: a model that learns to stand stays standing."""
    live = live_shots(figure, fps)
    spans, standing, paused = [], 0, 0
    for shot in live:
        moving = _moving_spans(figure[shot], fps)
        for start, stop in np.add(moving, shot.start).tolist():
            spans += _even_spans(figure, fps, slice(start, stop))
        standing += moving[0][0] + shot.stop - shot.start - moving[-1][1]
        paused += sum(later[0] - earlier[1] for earlier, later in pairwise(moving))
    posed = len(figure) - sum(shot.stop - shot.start for shot in live)
    return Parts(spans, posed, standing / fps, paused / fps)


def _moving_spans(figure: Array, fps: float) -> list[tuple[int, int]]:
    whole = [(0, len(figure))]
    if len(figure) <= max(1, _SHORTEST_PIECE * fps):
        return whole
    paces = running_mean(speeds(figure, fps).mean(axis=1), fps / 2)
    usual = np.percentile(paces[paces >= np.percentile(paces, 95) / 4], 75)
    if usual < IDLE_PACE:
        return whole
    moving = paces > min(usual / 2, _MOVING_PACE)
    runs = [run for run in _runs(moving, _SHORTEST_PAUSE * fps) if run[1] - run[0] > _SHORTEST_PIECE * fps]
    if not runs:
        return whole
    travels = max(np.ptp(figure[start:stop, 0, ::2], axis=0).max() for start, stop in runs) > 0.75
    # On the spot, rests are part of the style unless the figure is busy for most of the clip.
    return runs if travels or moving.mean() > 0.6 else whole


def faster_class(paces: Array) -> NDArray[np.bool_] | None:
    """Which of the paces are fast, if they fall into a slow class and a fast one."""
    if len(paces) < 2:
        return None
    logs = np.log(np.maximum(paces, IDLE_PACE))
    ordered, below = np.sort(logs), np.arange(1, len(logs))
    sums = np.cumsum(ordered)[:-1]
    gaps = (ordered.sum() - sums) / below[::-1] - sums / below
    best = np.argmax(below * below[::-1] * gaps**2)
    return logs > ordered[best] if gaps[best] > np.log(_OTHER_PACE) else None


def _even_spans(figure: Array, fps: float, span: slice) -> list[slice]:
    """Divide a span where one pace gives way to another for some time, as a walk does to a run."""
    shortest = _SHORTEST_GAIT * fps
    fast = faster_class(running_mean(speeds(figure[span], fps).mean(axis=1), _SHORTEST_PIECE * fps))
    edges = [span.start]
    for change in [] if fast is None else span.start + 1 + np.flatnonzero(np.diff(fast)):
        if min(change - edges[-1], span.stop - change) >= shortest:
            edges.append(int(change))
    return [slice(*ends) for ends in pairwise([*edges, span.stop])]


def _runs(moving: NDArray[np.bool_], shortest_gap: float) -> list[tuple[int, int]]:
    """Spans of frames from flags on the steps between them, joined across short gaps."""
    steps = np.flatnonzero(moving)
    groups = np.split(steps, np.flatnonzero(np.diff(steps) > max(1, shortest_gap)) + 1)
    return [(int(group[0]), int(group[-1]) + 2) for group in groups]
