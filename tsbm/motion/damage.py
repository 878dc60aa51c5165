"""Which values of a clip are to be rebuilt: those that a user names, and dropouts that were saved as numbers."""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsbm.datasets import Motion, anatomy
from tsbm.datasets.runs import run_bounds
from tsbm.errors import TsbmError
from tsbm.motion.rig import listed, name_of

Mask = NDArray[np.bool_]
Joints = str | Iterable[str] | None
Span = tuple[float | None, float | None] | slice | range
Spans = Span | Iterable[Span] | None

_SHORTEST_FREEZE = 0.08  # seconds; exporters repeat a frame or two to keep their rate
_ROUNDING = 1e-6
_JUMP = 3.0  # times the steps that a joint takes at its fastest


def owners(clip: Motion) -> NDArray[np.intp]:
    """The joint of each channel."""
    return np.arange(len(clip.names)).repeat([len(own) for own in clip.skeleton.channels])


def named(clip: Motion, joints: Joints, frames: Spans, seconds: Spans) -> Mask:
    """`(frames, channels)`: the joints, or all, within the spans, or throughout. Nothing if neither is given."""
    has_spans = frames is not None or seconds is not None
    during = np.full(len(clip), joints is not None and not has_spans)
    for spans, unit, rate in (frames, "frames", 1.0), (seconds, "seconds", clip.fps):
        for span in _each(spans):
            during[_frames_of(clip, span, unit, rate)] = True
    if joints is None:
        return np.outer(during, owners(clip) >= 0)
    if not isinstance(joints, Iterable):
        raise TsbmError(f"joints must be a name or a list of names, not {joints!r}.")
    found = [
        joint for name in ([joints] if isinstance(joints, str) else joints) for joint in _joints_of(clip, str(name))
    ]
    return np.outer(during, np.isin(owners(clip), found))


def _each(spans: Any) -> list[Any]:
    if spans is None:
        return []
    if isinstance(spans, slice | range | str) or not isinstance(spans, Iterable):
        return [spans]
    spans = list(spans)
    return [spans] if spans and all(end is None or isinstance(end, Real) for end in spans) else spans


def _frames_of(clip: Motion, span: Any, unit: str, rate: float) -> slice:
    length = len(clip) / rate
    try:
        is_slice = isinstance(span, slice | range) and span.step in (None, 1)
        start, stop = (span.start, span.stop) if is_slice else span
        first, last = round((start or 0) * rate), round((length if stop is None else stop) * rate)
    except (TypeError, ValueError, OverflowError):
        raise TsbmError(f"Cannot read {span!r} as {unit}; give (start, stop), or a list of such pairs.") from None
    if not 0 <= first < min(last, len(clip)):
        raise TsbmError(
            f"{name_of(clip, 'The clip')} has no frame from {start} to {stop} {unit}; "
            f"give a start and a later stop within its {length:.6g} {unit}."
        )
    return slice(first, last)


def _joints_of(clip: Motion, name: str) -> list[int]:
    """A joint's own name comes first, so that one called "leg*" or "LeftLeg" is not taken for more."""
    if name in clip.names:
        return [clip.names.index(name)]
    limbs, words = parts(clip), " ".join(re.split(r"[\s_-]+", name.strip().lower()))
    if limbs.get(words):
        return limbs[words]
    pattern = name.strip().removesuffix("+").lower()
    found = [
        at for at, own in enumerate(clip.names) if own.lower() == pattern or fnmatch.fnmatchcase(own.lower(), pattern)
    ]
    if not found:
        raise TsbmError(
            f"{name_of(clip, 'The clip')} has no joint or limb {name!r}; choose from "
            f"{', '.join([*(part for part, joints in limbs.items() if joints), *clip.names])}."
        )
    return [joint for top in found for joint in _below(clip, top)] if name.endswith("+") else found


def _below(clip: Motion, top: int) -> list[int]:
    return clip.body.joints(clip.body.branch(top))


def parts(clip: Motion) -> dict[str, list[int]]:
    """The joints of each limb, such as "left leg", found from the rig's shape. One that it lacks has none."""
    ankles, sides = {foot[0] for foot in anatomy.feet(clip)}, anatomy.sides(clip)
    branches = {joint: _below(clip, joint) for joint in _below(clip, anatomy.travelling_joint(clip))}
    n_feet = {joint: len(ankles.intersection(branch)) for joint, branch in branches.items()}
    legs = sorted({joint for top, branch in branches.items() if n_feet[top] == 1 for joint in branch})
    upper = [joint for joint in branches if legs and joint not in legs and not n_feet[joint]]
    paired = [joint for limb in clip.body.limbs for path in limb.paths for joint in _below(clip, path[0])]
    arms = [joint for joint in upper if sides[joint] and (joint in paired or not set(paired) & set(upper))]
    found = {"legs": legs, "arms": arms, "upper body": upper}
    for side, sign in ("left", -1), ("right", 1):
        found |= {f"{side} {limb}": [at for at in found[limb + "s"] if sides[at] == sign] for limb in ("leg", "arm")}
    return found


def dropouts(clip: Motion) -> Mask:
    """`(frames, channels)` where a joint that otherwise moves is frozen or zeroed.

    A knee may lock, at zero or its limit. So a joint must show a clear fault, or share its span with one that does.
    """
    is_angle = np.array([name.endswith("rotation") for name in clip.skeleton.channel_names])
    kinds, shortest = 2 * owners(clip) + is_angle, max(_SHORTEST_FREEZE * clip.fps, 2)
    spans, evidence = [], Counter[tuple[int, int]]()
    for columns in (np.flatnonzero(kinds == kind) for kind in np.unique(kinds)):
        values = clip.values[:, columns]
        changes, is_zero = np.abs(np.diff(values, axis=0)), np.asarray((values == 0).all(axis=1))
        steps = np.nan_to_num(changes.max(axis=1), nan=-1)
        n_lively = np.count_nonzero((changes > _ROUNDING).sum(axis=0) > max(len(clip) / 5, 2))
        jumps = np.pad(steps > (_JUMP * np.percentile(steps[steps > 0], 90) if n_lively else np.inf), 1)
        # A lone first frame of zeros is a T-pose.
        for start, stop in run_bounds(is_zero):
            spans.append((start, stop, columns))
            evidence[start, stop] += (stop > 1 and bool(jumps[start] or jumps[stop])) + (
                stop - start > shortest and bool(n_lively)
            )
        # A frozen span's first frame is the last good one.
        for start, stop in run_bounds(np.append(False, steps == 0) & ~is_zero):
            if stop - start >= shortest:
                spans.append((start, stop, columns))
                evidence[start, stop] += 2 * bool(n_lively == 3 or jumps[stop])
    found = np.zeros(clip.values.shape, bool)
    for start, stop, columns in spans:
        found[start:stop, columns] = evidence[start, stop] >= 2
    return found


def described(clip: Motion, missing: Mask) -> str:
    """Such as "LeftLeg, LeftFoot at 1.00-2.00 s"."""
    joints = [clip.names[joint] for joint in np.unique(owners(clip)[missing.any(axis=0)])]
    times = [
        f"{start / clip.fps:.2f}-{stop / clip.fps:.2f}" for start, stop in run_bounds(np.asarray(missing.any(axis=1)))
    ]
    return f"{'all joints' if missing.any(axis=0).all() else listed(joints)} at {listed(times)} s"
