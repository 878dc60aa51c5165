"""Dividing a style's motion into gaits, so that a run does not drift into a walk, nor a step forward into one back."""

from itertools import compress

import numpy as np

from tsbm.motion.takes import Piece
from tsbm.motion.trimming import IDLE_PACE, faster_class

# The cosine between two directions of travel above which they are one.
SAME_WAY = 0.5
# Under this share of its travel in one direction, a piece goes no way in particular.
_STEADY = 0.5
_APART = 0.02  # metres


def into_gaits(pieces: list[Piece], styles: list[str]) -> list[list[Piece]]:
    """Group the pieces by style, direction and pace. A style's most forward direction comes first, longest first."""
    gaits: list[list[Piece]] = []
    for style in styles:
        for one_way in _by_direction([piece for piece in pieces if piece.style == style]):
            gaits += sorted(_by_pace(one_way), key=lambda group: -sum(piece.clip.duration for piece in group))
    return gaits


def _by_direction(pieces: list[Piece]) -> list[list[Piece]]:
    ways, leaders = [_direction(piece) for piece in pieces], list[complex]()
    for way in sorted(filter(None, ways), key=lambda way: -way.imag):
        if all((way / leader).real < SAME_WAY for leader in leaders):
            leaders.append(way)
    nearest = [np.argmax([(way / leader).real for leader in leaders or [1j]]) for way in ways]
    return [list(compress(pieces, np.equal(nearest, group))) for group in range(max(len(leaders), 1))]


def _direction(piece: Piece) -> complex:
    """The unit step, left + i * ahead, in which the figure travels as seen from its legs; 0 if that is unclear."""
    rig, ground = piece.body.rig, piece.figure[..., ::2] @ np.array([1, 1j])
    legs = [ground[1:, np.isin(rig.figure, rig.line_to(foot[0]))].T for foot in rig.feet[:2]]
    gaps = [left - right for left, right in zip(*legs, strict=False)] if len(legs) == 2 else []
    # The legs' topmost joints that stand apart: lower ones swing.
    across, steps = next((gap for gap in gaps if np.abs(gap).mean() > _APART), 0j), np.diff(ground[:, 0])
    seen = steps * np.conj(across)
    is_clear = np.abs(steps).mean() * piece.clip.fps > IDLE_PACE and abs(seen.sum()) > _STEADY * np.abs(seen).sum()
    return complex(seen.sum() / abs(seen.sum())) if is_clear else 0j


def _by_pace(pieces: list[Piece]) -> list[list[Piece]]:
    fast = faster_class(np.array([piece.pace for piece in pieces]))
    if fast is None:
        return [pieces]
    return [group for side in (~fast, fast) for group in _by_pace(list(compress(pieces, side)))]
