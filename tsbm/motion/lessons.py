"""Teaching a Mender how limbs are coupled to the rest of the body: which limbs, and from which frames."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from tsbm.datasets import anatomy
from tsbm.motion import damage
from tsbm.motion.couplings import Columns, Departures, fit_couplings
from tsbm.motion.curves import Array
from tsbm.motion.features import PoseFeatures
from tsbm.motion.mender import Mender
from tsbm.motion.mirroring import mirror
from tsbm.motion.takes import Piece

# A limb comes before its own parts.
_LIMBS = "left leg", "right leg", "upper body", "left arm", "right arm"
# Each gait gets this many over the root of their number, for the time grows as the square of a gait's frames.
_FRAMES, _MOST_FRAMES = 2000, 1400


def coupled(mender: Mender, gaits: list[list[Piece]], features: PoseFeatures) -> Mender:
    """The mender with couplings learned from each gait's pieces, and from their mirror images where they are few."""
    first, n_frames = gaits[0][0], min(int(_FRAMES / np.sqrt(len(gaits))), _MOST_FRAMES)
    if not (limbs := _limbs(first, features)):
        return mender
    sequences = [list(_sequences(pieces, features, mender.fps, n_frames)) for pieces in gaits]
    rows = np.concatenate([rows for own in sequences for rows in own])
    mender = replace(mender, reflection=_reflection(rows, first, features, mender.fps))
    lessons = [_lessons(mender, gait, own, n_frames) for gait, own in enumerate(sequences)]
    found = fit_couplings(lessons, list(limbs.values()), mender.scatters.mean(axis=0) / mender.resolution, mender.fps)
    return replace(mender, couplings=dict(zip(limbs, map(vars, found), strict=True)))


def _limbs(piece: Piece, features: PoseFeatures) -> dict[str, Columns]:
    parts, names = damage.parts(piece.clip), features.rig.skeleton.names
    owners = [piece.body.order[names.index(joint)] for joint in features.joints]
    return {limb: found for limb in _LIMBS if len(found := np.flatnonzero(np.isin(owners, parts[limb])))}


def _sequences(pieces: list[Piece], features: PoseFeatures, fps: float, n_frames: int) -> Iterator[Array]:
    """The features of pieces from all over the list, until there are this many frames."""
    for piece in (pieces[at] for at in np.random.default_rng(0).permutation(len(pieces))):
        clip = piece.clip[: round((n_frames + 2) * piece.clip.fps / fps)]
        rows = features.track(clip, piece.body).features(fps)[1:]
        yield rows
        if (n_frames := n_frames - len(rows)) < fps:
            return


def _reflection(rows: Array, piece: Piece, features: PoseFeatures, fps: float) -> Array | None:
    if (twins := anatomy.twins(piece.clip)) == sorted(twins):
        return None
    clip = features.decode(rows, features.track(piece.clip[:2], piece.body).onward(), fps)
    mirrored, unit = features.track(mirror(clip), piece.body).features(fps), features.resolution
    return np.asarray(np.linalg.lstsq((rows - rows.mean(axis=0)) / unit, mirrored, rcond=1e-4)[0] / unit[:, None])


def _lessons(mender: Mender, gait: int, sequences: list[Array], n_frames: int) -> list[Departures]:
    """The sequences' departures, and then as many mirrored ones as there is room for."""
    views = (mender.views(rows, np.isnan(rows), mender.course(rows, gait)) for rows in sequences)
    lessons = []
    for view in chain(*zip(*views, strict=True)):
        if n_frames > 0:
            lessons.append(Departures(*(part[:n_frames] for part in view)))
        n_frames -= len(view.phases)
    return lessons
