"""Planting the feet of a whole clip, as generation does."""

import numpy as np

from tsbm.datasets import Motion
from tsbm.errors import TsbmError
from tsbm.motion.contacts import PLANTED, Touch, soles
from tsbm.motion.curves import Array, every, frame_step, interpolate, running_mean
from tsbm.motion.floor import fit_floor, floor_height
from tsbm.motion.legs import Legs, Limbs
from tsbm.motion.rig import Body, Feet, name_of
from tsbm.motion.spelling import Speller
from tsbm.motion.takes import gather
from tsbm.motion.travel import FREE, N_ORDERS, STRETCH, VIGOUR, Traveller
from tsbm.motion.trimming import live_shots, speeds

_CONTACT_FPS = 30
_FLAT = 0.003  # metres: a sole this near the floor is on it


def plant_feet(clip: Motion, feet: Feet = None) -> Motion:
    """Return the clip with its feet held still while they are down, and kept above the floor, with `contacts`.

    Only the legs' rotations and the hips' height change. `feet` names the ankles, if they are not found.

    >>> clean = plant_feet(datasets.read("137_04.amc"))
    >>> clean.contacts["lfoot"].mean()
    """
    (take,) = gather([clip], fps=getattr(clip, "fps", _CONTACT_FPS), feet=feet)
    body, rig = take.body, take.body.rig
    shots = live_shots(take.figure, clip.fps)
    legs = Legs.fit(clip, [(body, clip[shot]) for shot in shots])
    if not len(legs.joints):
        raise TsbmError(
            f"{name_of(clip, 'The clip')} has no legs to plant; name its ankles with feet=, "
            "and see that its hips have position channels."
        )
    limbs, (turns, moves) = legs.on(body, rig.hips), body.poses(clip)
    weights = np.zeros((len(clip), len(legs.joints)))
    for shot in shots:
        weights[shot], (a, b, c) = _find_contacts(limbs, turns[shot], moves[shot], take.figure[shot, 0], clip.fps)
        orders = np.zeros((shot.stop - shot.start, N_ORDERS))
        orders[:, [STRETCH, VIGOUR]] = 1
        traveller = Traveller(limbs, (a, b, c), clip.fps, settled=True)
        traveller.go(turns[shot], moves[shot], weights[shot], orders, FREE, (0.0, 0.0, 0.0))
    planted = dict(zip(legs.names(rig), weights.T > PLANTED, strict=True))
    return Speller.respelled(clip, body, turns, moves).replace(contacts=planted)


def sole_floor(limbs: Limbs, body: Body, clip: Motion) -> Array:
    """The plane on which a clip's planted soles lie."""
    return _find_contacts(limbs, *body.poses(clip), body.positions(clip)[:, body.rig.hips], clip.fps)[1]


def _find_contacts(limbs: Limbs, turns: Array, moves: Array, hips: Array, fps: float) -> tuple[Array, Array]:
    """`(frames, legs)` weights of contact, and the plane on which the planted soles lie."""
    points = soles(limbs, turns, moves)
    step = frame_step(fps, _CONTACT_FPS)
    at = every(step, len(points))
    sampled, every_point = interpolate(points, at), points.reshape(len(points), -1, 3)
    floor = fit_floor(every_point[np.arange(len(points)), every_point[..., 1].argmin(axis=1)], fps)
    if len(at) < 2:
        return np.ones(points.shape[:2]), floor
    sampled[..., 1] -= floor_height(floor, sampled[..., ::2])
    pace = running_mean(speeds(interpolate(hips, at)[:, ::2], _CONTACT_FPS), _CONTACT_FPS)
    found = Touch(limbs, _CONTACT_FPS, crisp=True).weights(sampled, np.zeros((len(at), 3)), np.append(pace[0], pace))
    # Toes dip as they push off, so the lowest points lie under the floor that the soles stand on.
    if len(heights := sampled[:, :, :2, 1].min(axis=2)[found > PLANTED]):
        floor[2] += max(np.quantile(heights, 0.1) - _FLAT * limbs.size, 0)
    middles = np.arange(len(points)) - 0.5
    return np.column_stack([np.interp(middles, at - step / 2, foot) for foot in found.T]), floor
