"""What can be told of any rig without being told: its feet, its sides, and the joint that travels.

The answers come from bone lengths, symmetry and poses. Joint names only tip the balance.
"""

import re
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from tsbm.datasets.body import Body, Pair, unit
from tsbm.datasets.motion import Motion
from tsbm.datasets.rotations import Floats
from tsbm.datasets.units import up_vector

_LEFT = re.compile(r"(?i:(?<![a-z])(left|l(?![a-z])))|Left|^[lL][A-Z][a-z]")
_RIGHT = re.compile(r"(?i:(?<![a-z])(right|r(?![a-z])))|Right|^[rR][A-Z][a-z]")


def travelling_joint(motion: Motion) -> int:
    """The joint whose position channels carry the body: the hips, which need not be the root.

    >>> clip.names[travelling_joint(clip)]
    'Hips'
    """
    return motion.body.hips


def feet(motion: Motion) -> tuple[tuple[int, ...], ...]:
    """For each foot, the ankle and the joints that hang from it. Left comes before right.

    A figure on four legs has four feet, and a rig without legs has none.

    >>> [[clip.names[joint] for joint in foot] for foot in feet(clip)]
    [['LeftFoot', 'LeftToeBase'], ['RightFoot', 'RightToeBase']]
    """
    body = motion.body
    if body.legs is None:
        ankles = sorted(body.named_ankles(), key=lambda joint: _named_side(motion.names[joint]))
        return tuple(tuple(body.joints(body.branch(ankle))) for ankle in ankles)
    heights = body.points @ up_vector(motion.up) / body.size
    floor = heights[:, body.branch(body.hips)].min(axis=1)

    def is_grounded(limb: Pair) -> bool:
        lowest = heights[:, limb.paths[0] + limb.paths[1]].min(axis=1)
        return bool(np.median(lowest - floor) < 0.05) and not body.named_as_arms(limb)

    others = [limb for limb in body.limbs if limb is not body.legs and is_grounded(limb)]
    # Limbs that keep to the floor while the supposed legs do not are the real legs.
    legs = others if others and not is_grounded(body.legs) else [body.legs, *others]
    left = _leftward(body)
    found = []
    for pair in legs:
        for path in pair.paths[:: 1 if _leftness(body, pair, left) >= 0 else -1]:
            ankle = body.joints(path[: path.index(body.leg_points(path)[2]) + 1])[-1]
            found.append(tuple(body.joints(body.branch(ankle))))
    return tuple(found)


def leg(motion: Motion, foot: int) -> tuple[int, int, int] | None:
    """The hip, knee and ankle that place the joint `foot`, or None if its limb has nowhere to bend.

    Where the limb ends in the shin, the ankle is that joint's End Site, and the knee is named twice.

    >>> [clip.names[joint] for joint in leg(clip, feet(clip)[0][0])]
    ['LeftUpLeg', 'LeftLeg', 'LeftFoot']
    """
    body = motion.body
    path = body.limb_through(foot)
    ends_in_shin = len(path) > 2 and body.leg_points(path)[1:] == (foot, path[-1]) and not body.joints(path[-1:])
    ankle = path[-1] if ends_in_shin else foot
    if path.index(ankle) < 2:
        return None
    hip, knee, _ = body.leg_above(path, ankle)
    if hip == knee:
        hip = path[max(path.index(knee) - 1, 0)]
    return None if hip == knee else (hip, knee, foot)


def twins(motion: Motion) -> list[int]:
    """For each joint, its counterpart on the figure's other side, or itself if it has none.

    >>> clip.names[twins(clip)[clip.names.index("LeftHand")]]
    'RightHand'
    """
    body, found = motion.body, list(range(len(motion.names)))
    unsided = [_RIGHT.sub(_initial_off, _LEFT.sub(_initial_off, name)) for name in motion.names]
    side, children = sides(motion), motion.skeleton.children

    def match(first: int, second: int) -> None:
        found[first], found[second] = second, first
        # Fingers are alike in length and may come in any order, so their names go first.
        named = {unsided[joint] for joint in children[first]} == {unsided[joint] for joint in children[second]}
        ours, theirs = (sorted(children[at], key=lambda joint: unsided[joint] * named) for at in (first, second))
        for one, other in zip(ours, theirs, strict=False):
            match(one, other)

    for pair in body.pairs:
        starts = body.joints([pair.paths[0][0], pair.paths[1][0]])
        if len(starts) == 2 and side[starts[0]] * side[starts[1]] < 0:
            match(*starts)
    for siblings in children:
        for first, second in combinations(siblings, 2):
            if found[first] == first and unsided[first] == unsided[second] and side[first] * side[second] < 0:
                match(first, second)
    return found


def _initial_off(side: re.Match[str]) -> str:
    """What is left of a match without its side: the "Sh" of "lShin"."""
    return side[0][1:] if len(side[0]) == 3 else ""


def _named_side(name: str) -> int:
    return bool(_RIGHT.search(name)) - bool(_LEFT.search(name))


def sides(motion: Motion) -> NDArray[np.int64]:
    """For each joint, -1 if it is on the figure's left, 1 on its right and 0 in the centre: `(joints,)`.

    >>> sides(clip)[clip.names.index("LeftHand")]
    np.int64(-1)
    """
    body = motion.body
    result = np.zeros(len(body.parents), dtype=np.int64)
    if body.limbs:
        left = _leftward(body)
        for pair in body.pairs:
            leftness = _leftness(body, pair, left)
            # Small branches can be alike by chance; eyes and ears also lie side by side.
            if pair in body.limbs or abs(leftness) > 0.6:
                first = -1 if leftness >= 0 else 1
                result[body.branch(pair.paths[0][0])] = first
                result[body.branch(pair.paths[1][0])] = -first
    # A prop in one hand, say, breaks the symmetry; such limbs go by their names.
    for joint, name in enumerate(motion.names[1:], start=1):
        result[joint] = result[joint] or result[body.parents[joint]] or _named_side(name)
    return result[: len(motion.names)]


def _across(body: Body, pair: Pair) -> Floats:
    """The `(frames, 3)` direction from a pair's second branch to its first, near where they start."""
    shared = min(map(len, pair.paths))
    gaps = body.points[:, pair.paths[0][:shared]] - body.points[:, pair.paths[1][:shared]]
    apart = np.linalg.norm(gaps, axis=-1).mean(axis=0) > 0.01 * pair.reach
    return unit(gaps[:, np.argmax(apart)])


def _leftness(body: Body, pair: Pair, left: Floats) -> float:
    return float((_across(body, pair) * left).sum(axis=-1).mean())


def _leftward(body: Body) -> Floats:
    """The figure's left in each frame. Knees bend backward and toes point forward, whatever is up."""
    pair = body.legs or body.limbs[0]
    across = _across(body, pair)
    evidence = 0.0
    for path, sign in zip(pair.paths, (1, -1), strict=True):
        hip, knee, ankle = body.leg_points(path)
        thigh, shin, foot = (
            unit(bone) for bone in np.diff(body.points[:, [hip, knee, ankle, path[-1]]].swapaxes(0, 1), axis=0)
        )
        bend = float(((np.cross(thigh, shin) + np.cross(foot, shin)) * across).sum(axis=-1).mean())
        # Elbows bend the other way, and less tellingly.
        evidence += bend if body.legs else -0.1 * bend
        names = [body.skeleton.names[joint] for joint in body.joints(path)]
        evidence -= 0.2 * sign * np.sign(sum(map(_named_side, names)))
    return across if evidence >= 0 else -across
