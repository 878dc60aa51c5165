"""The same motion with left and right exchanged."""

from dataclasses import replace

import numpy as np

from tsbm.datasets import Motion, Skeleton, anatomy
from tsbm.datasets.skeleton import POSITION_CHANNELS, ROTATION_CHANNELS
from tsbm.errors import TsbmError
from tsbm.motion.rig import Rig, name_of
from tsbm.motion.takes import Piece, check_clip


def mirror(clip: Motion) -> Motion:
    """Return the clip as a mirror shows it, on its own skeleton: a limp moves to the other leg.

    >>> both = [clip, mirror(clip)]
    """
    check_clip(clip, "the clip")
    old, twins = clip.skeleton, anatomy.twins(clip)
    if twins == sorted(twins):
        raise TsbmError(f"{name_of(clip, 'The clip')} has no left and right limbs to exchange; leave mirroring off.")
    # The reflection is another export of the same rig, whose joints' axes `match` knows how to align.
    flip = np.array([1, 1, -1] if clip.up.endswith("x") else [-1, 1, 1])
    tips = tuple((joint, tuple(flip * tip)) for joint, tip in old.end_sites)
    channels = (POSITION_CHANNELS + ROTATION_CHANNELS,) * len(twins)
    skeleton = Skeleton(tuple(old.names[twin] for twin in twins), old.parents, flip * old.offsets, channels, tips)
    turns, moves = clip.rotations() * np.append(-flip, 1), flip * clip.translations()
    reflection = Motion.from_poses(skeleton, turns, moves, clip.fps, up=clip.up, metres_per_unit=clip.metres_per_unit)
    rig = Rig.of(clip)
    theirs, ours = rig.match(reflection), rig.own_body(clip.up, clip.metres_per_unit)
    turns, moves = theirs.poses(reflection)
    moves[:, rig.limbs] += (ours.bones - theirs.bones)[rig.limbs]
    other = {name: old.names[twin] for name, twin in zip(old.names, twins, strict=True)}
    contacts = {other.get(foot, foot): flags for foot, flags in (clip.contacts or {}).items()}
    fields = {"label": clip.label, "source": clip.source, "style_weights": clip.style_weights}
    return ours.motion(turns, moves, clip.fps).replace(contacts=contacts or None, **fields)


def mirrored_pieces(pieces: list[Piece]) -> list[Piece]:
    """Each piece's mirror image, to train on as well."""
    clips = [mirror(piece.clip) for piece in pieces]
    return [
        replace(piece, clip=clip, figure=piece.body.positions(clip)[:, piece.body.rig.figure])
        for piece, clip in zip(pieces, clips, strict=True)
    ]
