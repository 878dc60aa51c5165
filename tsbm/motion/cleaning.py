"""Planting the feet of a whole clip, as generation does."""

import numpy as np

from tsbm.datasets import Motion
from tsbm.datasets import rotations as quat
from tsbm.errors import TsbmError
from tsbm.motion.contacts import PLANTED
from tsbm.motion.footfalls import Footfalls
from tsbm.motion.legs import Legs
from tsbm.motion.rig import Feet, name_of
from tsbm.motion.spelling import Speller
from tsbm.motion.takes import check_clip, gather
from tsbm.motion.travel import FREE, N_ORDERS, STRETCH, VIGOUR, Traveller
from tsbm.motion.trimming import live_shots


def plant_feet(clip: Motion, feet: Feet = None) -> Motion:
    """Return the clip with its feet held still while they are down, and kept above the floor, with `contacts`.

    Only the legs' rotations and the hips' height change, and only around steps that slip or sink. `feet` names the
    ankles, if they are not found.

    >>> clean = plant_feet(datasets.read("137_04.amc"))
    >>> clean.contacts["lfoot"].mean()
    """
    check_clip(clip, "the clip")
    (take,) = gather([clip], fps=clip.fps, feet=feet)
    body, rig = take.body, take.body.rig
    shots = live_shots(take.figure, clip.fps)
    legs = Legs.fit(clip, [(body, clip[shot]) for shot in shots])
    if not len(legs.joints):
        raise TsbmError(
            f"{name_of(clip, 'The clip')} has no legs to plant; name its ankles with feet=, "
            "and see that its hips have position channels."
        )
    limbs, (turns, moves) = legs.on(body, rig.hips), body.poses(clip)
    down = np.zeros((len(clip), len(legs.joints)), dtype=bool)
    for shot in shots:
        falls = Footfalls(limbs, turns[shot], moves[shot], take.figure[shot, 0], clip.fps)
        down[shot], (a, b, c) = falls.contacts() > PLANTED, falls.floor
        orders = np.zeros((shot.stop - shot.start, N_ORDERS))
        orders[:, [STRETCH, VIGOUR]] = 1
        new_turns, new_moves = turns[shot].copy(), moves[shot].copy()
        traveller = Traveller(limbs, (a, b, c), clip.fps, settled=True)
        traveller.go(new_turns, new_moves, falls.holds(), orders, FREE, (0.0, 0.0, 0.0))
        share = falls.faults()[:, None]
        turns[shot] = quat.slerp(turns[shot], new_turns, share)
        moves[shot] += share[..., None] * (new_moves - moves[shot])
    planted = dict(zip(legs.names(rig), down.T, strict=True))
    return Speller.respelled(clip, body, turns, moves).replace(contacts=planted)
