"""Gathering training clips: their styles, their common rig, and the parts of them that move."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from tsbm.datasets import Markers, Motion, Table
from tsbm.errors import TsbmError
from tsbm.motion.curves import Array, every, frame_step
from tsbm.motion.rig import Body, Feet, Rig, listed, name_of
from tsbm.motion.styles import learn_styles
from tsbm.motion.trimming import Parts, find_parts, pace

Clips = Motion | Iterable[Motion] | Mapping[str, Motion]
Labels = str | Iterable[Any] | Mapping[str, Any] | None

UNLABELLED = "default"
# With more frames than this, the phases of fast clips add time and memory but nothing to learn.
_PLENTY_FRAMES = 200_000

logger = logging.getLogger("tsbm")


@dataclass(frozen=True)
class Take:
    """A clip with its style, matched to a rig. `positions` are `(frames, joints, 3)`, on the rig.

    A real-valued style has its `values`, and `style` spells them out.
    """

    clip: Motion
    name: str
    style: str
    body: Body
    positions: Array
    source_fps: float
    values: dict[str, float] | None = None

    @property
    def figure(self) -> Array:
        """The positions of the hips and all that hangs from them."""
        return self.positions[:, self.body.rig.figure]


@dataclass(frozen=True)
class Piece:
    """An unbroken span of motion, from the take numbered `take`."""

    clip: Motion
    take: int
    style: str
    body: Body
    figure: Array
    pace: float


def gather(
    clips: Clips, styles: Labels = None, rig: Rig | None = None, fps: float = 30, feet: Feet = None
) -> list[Take]:
    """Check the clips, and match them to `rig` or else to the first of them."""
    named = _named(clips)
    given = [UNLABELLED if label is None else label for label in _labels(styles, named)]
    labels, values = learn_styles(given, [name_of(clip, key) for key, clip in named])
    plenty = sum(len(clip) for _, clip in named) > _PLENTY_FRAMES
    rig = rig or Rig.of(named[0][1], feet)
    takes = []
    for (key, clip), label in zip(named, labels, strict=True):
        name, kept = name_of(clip, key), clip[:: max(1, round(clip.fps / fps))] if plenty else clip
        body = rig.match(kept, name)
        takes.append(Take(kept, name, label, body, body.positions(kept), clip.fps, values.get(label)))
    return takes


def _named(clips: Clips) -> list[tuple[str, Motion]]:
    if isinstance(clips, Mapping):
        named = list(clips.items())
    else:
        many = clips if isinstance(clips, Iterable) and not isinstance(clips, str | Motion) else [clips]
        named = [(f"clip {number}", clip) for number, clip in enumerate(many, start=1)]
    if not named:
        raise TsbmError("There are no clips; give at least one.")
    if any(isinstance(clip, Motion) for _, clip in named):
        # A folder of takes often holds their raw markers and notes too.
        if others := [clip.source or key for key, clip in named if isinstance(clip, Markers | Table)]:
            logger.warning("Left out what has no skeleton: %s.", listed(others))
        named = [(key, clip) for key, clip in named if not isinstance(clip, Markers | Table)]
    for key, clip in named:
        check_clip(clip, key)
    return named


def check_clip(clip: object, name: str) -> None:
    """Refuse anything but skeletal motion with at least one frame."""
    if isinstance(clip, Markers):
        raise TsbmError(f"{clip.source or name}: markers have no skeleton; use tsbm.SeriesModel, which takes them.")
    if not isinstance(clip, Motion):
        raise TsbmError(
            f"Expected a Motion for {name}, not a {type(clip).__name__}; read files with tsbm.datasets.read."
        )
    if not len(clip):
        raise TsbmError(f"{name_of(clip, name)} has no frames; give a clip with some motion in it.")


def _labels(styles: Labels, named: list[tuple[str, Motion]]) -> list[Any]:
    if styles is None:
        return [clip.label for _, clip in named]
    if isinstance(styles, str):
        return [styles] * len(named)
    if isinstance(styles, Mapping):
        if strangers := [str(key) for key in styles.keys() - dict(named).keys()]:
            raise TsbmError(f"`styles` names {listed(strangers)}, but no clip is so named; give a list.")
        return [styles.get(key, clip.label) for key, clip in named]
    labels = list(styles)
    if len(labels) != len(named):
        raise TsbmError(f"There are {len(named)} clips but {len(labels)} styles; give one style a clip.")
    return labels


def moving_pieces(takes: list[Take], model_fps: float, fewest_frames: int) -> list[Piece]:
    """Cut the takes down to the spans worth learning, and say what was set aside."""
    pieces, found, shortest_seconds = [], [], fewest_frames / model_fps
    for number, take in enumerate(takes):
        figure, fps = take.figure, take.clip.fps
        found.append(find_parts(figure, fps))
        for span in found[-1].spans:
            if len(every(frame_step(fps, model_fps), span.stop - span.start)) >= fewest_frames:
                pieces.append(
                    Piece(take.clip[span], number, take.style, take.body, figure[span], pace(figure[span], fps))
                )
    used, styles = {piece.take for piece in pieces}, {piece.style for piece in pieces}
    unused = [take for number, take in enumerate(takes) if number not in used]
    for take in unused:
        if take.style not in styles:
            raise TsbmError(
                f"{take.name} is too short to learn the style {take.style!r} from; give a clip with "
                f"{shortest_seconds + 1 / take.clip.fps:.2f} s or more of unbroken motion, or leave it out."
            )
    _notify("Left out clips with under %.2f s of unbroken motion", shortest_seconds, unused)
    _report(takes, found)
    return pieces


def _report(takes: list[Take], found: list[Parts]) -> None:
    set_aside: dict[str, list[float]] = {
        "Set aside %d T-pose or stray frame(s)": [parts.posed_frames for parts in found],
        "Set aside %.1f s of standing at the start or end": [parts.standing_seconds for parts in found],
        "Set aside %.1f s of pauses": [parts.paused_seconds for parts in found],
    }
    for message, amounts in set_aside.items():
        _notify(message, sum(amounts), [take for take, amount in zip(takes, amounts, strict=True) if amount])
    notify_of_other_builds(takes)


def notify_of_other_builds(takes: list[Take]) -> None:
    """Say which takes have another size or other proportions than their rig."""
    rebuilt = [take for take in takes if take.body.has_other_build]
    _notify("Scaled other body proportions to fit %s", takes[0].body.rig.source, rebuilt)


def _notify(message: str, detail: object, takes: list[Take]) -> None:
    if takes:
        logger.warning(message + ": %s.", detail, listed([PurePath(take.name).name for take in takes]))
