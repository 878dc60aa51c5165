"""Flesh for any skeleton, judged from its shape and not its names: tapering limbs, a trunk and a head."""

import itertools

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]

# A person's height over the path from fingertip to toe, which no pose changes.
HEIGHT_PER_SPAN = 0.72
# Lengths and radii are in body heights. A limb's radius goes by the length of limb that lies beyond.
BEYOND = (0, 0.05, 0.11, 0.35, 0.6)
LEG_RADIUS = (0.015, 0.019, 0.021, 0.032, 0.048)
ARM_RADIUS = (0.014, 0.018, 0.016, 0.028, 0.034)
ARMS, LEGS = (0.37, 0.17), (0.58, 0.07)  # length, and width between their tops
FINGER, NECK, HEAD, WAIST, CHEST = 0.006, 0.024, 0.055, 0.055, 0.062


class Mannequin:
    """Capsules over `points` (frames, points, 3), whose `parents` come first; `feet` holds the ankles.

    The result's `points` are in body heights, with a few added. `ends`, `radii` (capsules, 2) and `sides`
    (capsules,) describe the capsules.
    """

    def __init__(self, points: Array, parents: Indices, sides: Indices, hips: int, feet: list[int]):
        self._parents, self._sides = parents, sides
        self._lines = [[0]]  # each point and its ancestors, up to the root
        for joint in range(1, len(parents)):
            self._lines.append([joint, *self._lines[parents[joint]]])
        self.points = points / self._measure(points[:: len(points) // 200 + 1], hips)

        legs = [j for j, line in enumerate(self._lines) if any(j in self._lines[f] or f in line for f in feet)]
        self._radius = np.interp(self._beyond, BEYOND, ARM_RADIUS)
        self._radius[legs] = np.interp(self._beyond[legs], BEYOND, LEG_RADIUS)
        self._capsules: list[tuple[int, int, float, float, int]] = []
        shoulders = self._limb_starts([j for j in range(len(parents)) if j not in legs], *ARMS)
        thighs = self._limb_starts(legs, *LEGS)
        if len(feet) == 2 and shoulders and thighs:
            self._add_trunk_and_head(shoulders, thighs)
            self._add_heels(feet)
        for joint in map(int, np.flatnonzero(self._length > 1e-4)):
            parent = parents[joint]
            start = self._radius[parent if sides[parent] == sides[joint] else joint]
            start, end = (FINGER, FINGER) if self._is_finger(joint) else (start, self._radius[joint])
            self._capsules.append((parent, joint, start, end, sides[joint]))
        table = np.array(self._capsules or [(hips, hips, HEAD, HEAD, 0)])
        self.ends, self.radii, self.sides = table[:, :2].astype(int), table[:, 2:4], table[:, 4].astype(int)

    def _measure(self, sample: Array, hips: int) -> float:
        """Find each bone's length and the longest chain beyond each point; return the body's height."""
        parents = self._parents
        lengths = np.linalg.norm(sample - sample[:, parents], axis=-1)
        # A fixed root is tied to the travelling hips by a link that is no part of the body.
        above = self._lines[hips]
        loose = np.isin(parents, above[1:]) & (np.ptp(lengths, axis=0) > 0.2 * lengths.max(axis=0))
        loose[above] = True
        length, beyond, span = np.where(loose, 0, np.median(lengths, axis=0)), np.zeros(len(parents)), 0.0
        for joint in range(len(parents) - 1, 0, -1):
            reach = beyond[joint] + length[joint]
            span = max(span, reach + beyond[parents[joint]])
            beyond[parents[joint]] = max(reach, beyond[parents[joint]])
        height = HEIGHT_PER_SPAN * span or float(np.ptp(sample, axis=0).max()) or 1.0
        self._length, self._beyond = length / height, beyond / height
        return height

    def _is_finger(self, joint: int) -> bool:
        forks = (j for j in self._lines[joint][1:] if self._beyond[j] < 0.16)
        return any(np.sum(self._parents == fork) >= 3 for fork in forks)

    def _limb_starts(self, joints: list[int], length: float, width: float) -> list[int]:
        """A left and a right one of `joints`, with about `length` beyond them and `width` between."""
        long = [joint for joint in joints if length / 2 < self._beyond[joint] < 1.6 * length]
        limbs = [[joint for joint in long if self._sides[joint] == side] for side in (-1, 1)]

        def misfit(pair: tuple[int, ...]) -> float:
            return float(np.abs(self._beyond[list(pair)] - length).sum() + 2 * max(width - self._apart(*pair), 0))

        return list(min(itertools.product(*limbs), key=misfit, default=()))

    def _add_point(self, start: int, toward: int, share: float) -> int:
        point = (1 - share) * self.points[:, [start]] + share * self.points[:, [toward]]
        self.points = np.concatenate([self.points, point], axis=1)
        return int(self.points.shape[1]) - 1

    def _apart(self, first: int, second: int) -> float:
        return float(np.median(np.linalg.norm(self.points[:, first] - self.points[:, second], axis=1))) + 1e-9

    def _add_trunk_and_head(self, shoulders: list[int], thighs: list[int]) -> None:
        """Rigs differ most in spine, collar and neck, so these are built from the shoulders and hips."""
        left, right = (self._lines[shoulder] for shoulder in shoulders)
        spine = [joint for joint in left if joint in right]
        collar, pelvis = (self._add_point(pair[0], pair[1], 0.5) for pair in (shoulders, thighs))
        seat, chest = self._add_point(pelvis, collar, 0.06), self._add_point(pelvis, collar, 0.8)
        tall = self._apart(collar, pelvis)
        # The waist is a real joint where there is one, so that a bent back shows.
        waist = min(
            [*spine, self._add_point(pelvis, collar, 0.2)],
            key=lambda j: abs(self._apart(j, collar) - 0.58 * tall),
        )
        armpits = [self._add_point(chest, shoulder, 0.4) for shoulder in shoulders]
        nape = self._add_point(collar, chest, -0.1)
        self._capsules += [(seat, waist, 0.062, WAIST, 0), (armpits[0], armpits[1], CHEST, CHEST, 0)]
        for shoulder, armpit, thigh in zip(shoulders, armpits, thighs, strict=True):
            hip = self._add_point(seat, thigh, 0.5)
            self._capsules += [(waist, armpit, WAIST, WAIST, 0), (waist, hip, 0.05, 0.056, 0)]
            self._capsules.append((nape, shoulder, 0.026, 0.02, 0))

        limbs = {joint for start in shoulders + thighs for joint in self._lines[start] if self._sides[joint]}
        rest = [j for j, line in enumerate(self._lines) if not limbs & set(line) and j not in spine]
        neck = [j for j in rest if self._apart(j, pelvis) > tall and self._apart(j, collar) < 0.35]
        # A rig may end at the crown, in mid-skull or at the neck.
        top = max((j for j in neck if not self._sides[j]), key=lambda j: self._apart(j, pelvis), default=pelvis)
        toward = (-1 if top == pelvis else 1) / self._apart(top, collar)
        jaw, skull = (self._add_point(collar, top, far * toward) for far in (0.1, 0.135))
        self._capsules += [(collar, jaw, NECK, NECK, 0), (jaw, skull, 0.8 * HEAD, HEAD, 0)]
        self._length[[*neck, *(joint for start in shoulders + thighs for joint in self._lines[start])]] = 0

    def _add_heels(self, ankles: list[int]) -> None:
        """No rig has heels, and without them a figure seems to walk on tiptoe."""
        for ankle in ankles:
            toes = [j for j, line in enumerate(self._lines) if ankle in line and self._apart(j, ankle) > 0.05]
            shin = next((j for j in self._lines[ankle] if self._apart(j, ankle) > 0.05), None)
            if toes and shin is not None:
                below = self._add_point(ankle, shin, -0.026 / self._apart(ankle, shin))
                heel = self._add_point(below, toes[0], -0.1)
                side = self._sides[ankle]
                self._capsules += [(ankle, heel, 0.02, 0.02, side), (heel, toes[0], 0.02, 0.017, side)]
