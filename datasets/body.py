"""The build of a figure, found from bone lengths and mirror symmetry alone. It needs no up axis or unit."""

import re
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from tsbm.datasets.rotations import Floats
from tsbm.datasets.skeleton import Skeleton

_FOOT = re.compile("foot|ankle", re.IGNORECASE)
_HAND = re.compile("hand|wrist|elbow|wing", re.IGNORECASE)


@dataclass(frozen=True)
class Pair:
    """Two branches of one joint that mirror each other. Each path is a branch's longest run of points."""

    hub: int
    paths: tuple[list[int], list[int]]
    reach: float


class Body:
    """A skeleton in some of its poses. Its *points* are the joints followed by the End Sites.

    `limbs` are the long mirrored pairs, and `legs` is the one that is built most like legs, if any is.
    """

    def __init__(self, skeleton: Skeleton, rotations: Floats, translations: Floats) -> None:
        self.skeleton = skeleton
        # Some exporters write a bone's displacement, not its place, which folds it to nothing.
        folded = np.abs(translations).max(axis=(0, 2)) < 0.01 * np.abs(skeleton.offsets).max(axis=1)
        folded[0] = False
        translations = translations + folded[:, None] * skeleton.offsets
        self.points = skeleton.forward(rotations, translations, end_sites=True)[1]
        self.parents = [*skeleton.parents, *(joint for joint, _ in skeleton.end_sites)]
        self.lengths = self._bone_lengths(translations)
        self._measure_branches()
        self.pairs = self._mirrored_pairs()
        self.limbs = [pair for pair in self.pairs if pair.reach > 0.16 * self.size and min(map(len, pair.paths)) > 1]
        candidates = [pair for pair in self.limbs if self.named(pair, _FOOT) or not self.named_as_arms(pair)]
        self.legs = max(candidates, key=self._likeness_to_legs, default=None)
        self.hips = self._travelling_joint(translations)

    def _bone_lengths(self, translations: Floats) -> Floats:
        lengths = np.linalg.norm(self.points - self.points[:, self.parents], axis=-1)
        short, usual, long = np.quantile(lengths, [0.1, 0.5, 0.9], axis=0)
        # A link that stretches is no bone: it joins a figure, a prop or a control to a fixed root.
        result: Floats = np.where(long - short > 0.5 * usual, 0.0, usual)
        # Far from that root, or circling it, the link hardly changes in length; but its end travels.
        travel = np.ptp(np.quantile(translations, [0.1, 0.9], axis=0), axis=0).max(axis=-1)
        result[: len(travel)][travel > np.quantile(result, 0.9)] = 0
        result[0] = 0
        return result

    def _measure_branches(self) -> None:
        """The longest path, longest fork and point count of the branch that each point's bone starts."""
        count = len(self.parents)
        self.children: list[list[int]] = [[] for _ in range(count)]
        for point in range(1, count):
            self.children[self.parents[point]].append(point)
        self.reach, self._fork, self._count = [0.0] * count, [0.0] * count, [1] * count
        span = 0.0
        for point in reversed(range(count)):
            below = self.children[point]
            below.sort(key=lambda child: -self.reach[child])
            longest, second = [*(self.reach[child] for child in below), 0.0, 0.0][:2]
            self.reach[point] = float(self.lengths[point]) + longest
            self._fork[point] = max([second, *(self._fork[child] for child in below)])
            self._count[point] += sum(self._count[child] for child in below)
            span = max(span, longest + second if second else 0.0)
        # The longest way from tip to tip, toe to finger on a person. It leaves out a root on the floor.
        self.size = span if span > 0.5 * self.reach[0] else self.reach[0] or 1.0

    def _mirrored_pairs(self) -> list[Pair]:
        pairs, hubs = [], [0]
        while hubs:
            hub = hubs.pop()
            free = set(self.children[hub])
            # A trunk forks into long branches; a limb only into fingers or toes.
            single = [point for point in self.children[hub] if self._fork[point] < 0.45 * self.reach[point]]
            for mismatch, a, b in sorted((self._mismatch(a, b), a, b) for a, b in combinations(single[:32], 2)):
                if mismatch < 0.3 and {a, b} <= free:
                    free -= {a, b}
                    paths = self.path_from(min(a, b)), self.path_from(max(a, b))
                    pairs.append(Pair(hub, paths, min(self.reach[a], self.reach[b])))
            hubs += sorted(free)
        return pairs

    def _mismatch(self, a: int, b: int) -> float:
        def gap(first: float, second: float) -> float:
            return abs(first - second) / max(first, second, 1e-3 * self.size)

        counts = self._count[a], self._count[b]
        return (
            gap(self.reach[a], self.reach[b])
            + 0.1 * gap(self.lengths[a], self.lengths[b])
            + 0.3 * abs(counts[0] - counts[1]) / max(counts)
        )

    def path_from(self, point: int) -> list[int]:
        """The points on the longest way from `point` to a tip."""
        path = [point]
        while self.children[path[-1]]:
            path.append(self.children[path[-1]][0])
        return path

    def lineage(self, point: int) -> list[int]:
        """`point` and its ancestors, ending with the root."""
        line = [point]
        while line[-1]:
            line.append(self.parents[line[-1]])
        return line

    def branch(self, point: int) -> list[int]:
        """`point` and every point that hangs from it, in order."""
        found = [point]
        for member in found:
            found.extend(self.children[member])
        return sorted(found)

    def joints(self, points: list[int]) -> list[int]:
        """Those of the points that are not End Sites."""
        return [point for point in points if point < len(self.skeleton.names)]

    def named(self, pair: Pair, pattern: re.Pattern[str]) -> bool:
        """Whether a joint of the pair has such a name."""
        return any(pattern.search(self.skeleton.names[joint]) for joint in self.joints(pair.paths[0]))

    def named_as_arms(self, pair: Pair) -> bool:
        """Whether the names speak of hands, which stay hands when their owner crawls."""
        return self.named(pair, _HAND)

    def named_ankles(self) -> list[int]:
        """The topmost joints named as feet: all there is to go by when legs do not mirror each other."""
        named = {joint for joint in self.joints(self.branch(self.hips)) if _FOOT.search(self.skeleton.names[joint])}
        return [joint for joint in sorted(named) if named.isdisjoint(self.lineage(joint)[1:])]

    def _likeness_to_legs(self, pair: Pair) -> float:
        """Legs are long and near the root, and no head sits between them."""
        carriers = {point for limb in self.limbs for path in limb.paths for point in self.lineage(path[0])}
        head = any(self.reach[point] > 0.05 * self.size for point in set(self.children[pair.hub]) - carriers)
        depth = float(self.lengths[self.lineage(pair.hub)].sum()) / self.size
        length = pair.reach / max(limb.reach for limb in self.limbs)
        return length - 0.8 * depth - 0.2 * head + 0.5 * self.named(pair, _FOOT)

    def _travelling_joint(self, translations: Floats) -> int:
        """The last joint that both moves by position channels and carries the whole body."""
        stem = [0]
        while heavy := [p for p in self.children[stem[-1]] if self._count[p] > 0.5 * self._count[stem[-1]]]:
            stem.append(heavy[0])
        for limb in self.limbs:
            if limb is self.legs or limb.hub in stem:
                line = self.lineage(limb.hub)
                stem = [point for point in stem if point in line]
        free = [joint for joint in self.joints(stem) if joint in self.skeleton.position_layout[0]]
        travel = np.ptp(translations[:, free], axis=0).max(axis=-1)
        # Without limbs to say where the body starts, a bone that stretches a little must not count.
        least = 1e-3 * self.size if self.limbs else max(1e-3 * self.size, 0.5 * travel.max(initial=0))
        moving = [joint for joint, distance in zip(free, travel, strict=True) if distance >= least]
        return (moving or (free if self.limbs else free[:1]) or [0])[-1]

    def leg_points(self, path: list[int]) -> tuple[int, int, int]:
        """The hip, knee and ankle on a limb's path. Without a foot joint, the ankle is the End Site."""
        beyond = self._beyond(path)
        # A foot is under a third of the whole limb; a twist joint in the shin has more than that beyond it.
        ankle = next(point for point in path[1:] if beyond[point] < 0.31 * self.reach[path[0]])
        for joint in self.joints(path[1 : path.index(ankle)]):
            if _FOOT.search(self.skeleton.names[joint]) and beyond[joint] < 0.45 * self.reach[path[0]]:
                ankle = joint
                break
        return self.leg_above(path, ankle)

    def _beyond(self, path: list[int]) -> dict[int, float]:
        return {point: self.reach[point] - float(self.lengths[point]) for point in path}

    def limb_through(self, joint: int) -> list[int]:
        """The path from where the limb that holds `joint` leaves the trunk, through `joint`, to a tip."""
        hubs, path = {self.hips, 0, *(limb.hub for limb in self.limbs)}, self.path_from(joint)
        while path[0] and (parent := self.parents[path[0]]) not in hubs:
            if any(self.reach[other] > 0.75 * self.reach[path[0]] for other in set(self.children[parent]) - {path[0]}):
                break
            path.insert(0, parent)
        return path

    def leg_above(self, path: list[int], ankle: int) -> tuple[int, int, int]:
        """The hip and knee that go with this ankle on a limb's path, and the ankle."""
        above, beyond = path[: path.index(ankle)], self._beyond(path)
        # Helper joints may come before the hip: it is the first that stands apart from the hub.
        hip = next((point for point in above if self.lengths[point] > 0.01 * self.size), above[0])
        middle = (beyond[hip] + beyond[ankle]) / 2
        return hip, min(above, key=lambda point: abs(beyond[point] - middle)), ankle

    def centre(self, points: list[int]) -> Floats:
        """The `(frames, 3)` mean of some points."""
        centre: Floats = self.points[:, points].mean(axis=1)
        return centre


def unit(vectors: Floats) -> Floats:
    """`(..., 3)` vectors scaled to length 1; zero stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    result: Floats = vectors / np.where(lengths > 0, lengths, 1)
    return result
