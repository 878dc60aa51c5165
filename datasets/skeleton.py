"""A rig: named joints, their hierarchy and offsets, and the channels that move them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsbm.datasets import rotations as quat
from tsbm.datasets.rotations import Floats
from tsbm.errors import TsbmError

POSITION_CHANNELS = ("Xposition", "Yposition", "Zposition")
ROTATION_CHANNELS = ("Xrotation", "Yrotation", "Zrotation")
CHANNELS = frozenset(POSITION_CHANNELS + ROTATION_CHANNELS)

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False, repr=False)
class Skeleton:
    """Joints in depth-first order, as a BVH file lists them.

    `parents` holds -1 for the root, `offsets` is `(joints, 3)`, `channels` gives each joint's channels in
    BVH spelling, and `end_sites` holds `(joint, offset)` pairs. Position channels replace the offset.

    >>> rig = Skeleton(("Hips", "Head"), (-1, 0), [[0, 0, 0], [0, 60, 0]], (("Yposition",), ("Xrotation",)))
    >>> rig.channel_names
    ('Hips.Yposition', 'Head.Xrotation')
    """

    names: tuple[str, ...]
    parents: tuple[int, ...]
    offsets: Floats
    channels: tuple[tuple[str, ...], ...]
    end_sites: tuple[tuple[int, tuple[float, float, float]], ...] = ()

    def __post_init__(self) -> None:
        offsets = np.array(self.offsets, dtype=np.float64)
        offsets.flags.writeable = False
        tidy = {
            "names": tuple(map(str, self.names)),
            "parents": tuple(map(int, self.parents)),
            "offsets": offsets,
            "channels": tuple(tuple(map(str, own)) for own in self.channels),
            "end_sites": tuple((int(joint), tuple(map(float, tip))) for joint, tip in self.end_sites),
        }
        for field, value in tidy.items():
            object.__setattr__(self, field, value)
        self._check()

    def _check(self) -> None:
        count = len(self.names)
        if not count or (len(self.parents), len(self.channels), *self.offsets.shape) != (*[count] * 3, 3):
            raise TsbmError("A skeleton needs a name, a parent, channels and an x, y, z offset for each joint.")
        if len(set(self.names)) < count:
            raise TsbmError("Two joints of the skeleton have the same name; rename one.")
        if any(not 0 <= joint < count or len(tip) != 3 for joint, tip in self.end_sites):
            raise TsbmError("Each end site must be a joint's index and an x, y, z offset.")
        if not (np.isfinite(self.offsets).all() and np.isfinite([tip for _, tip in self.end_sites]).all()):
            raise TsbmError("The skeleton's offsets hold NaN or infinity; give finite numbers.")
        ancestors = [-1]
        for joint, (name, parent, own) in enumerate(zip(self.names, self.parents, self.channels, strict=True)):
            while ancestors and ancestors[-1] != parent:
                ancestors.pop()
            if not ancestors or (joint and parent < 0):
                raise TsbmError(f"Joint {name!r} is out of place; list one root, then its joints depth first.")
            ancestors.append(joint)
            if len(CHANNELS.intersection(own)) < len(own):
                raise TsbmError(
                    f"Joint {name!r} has the channels {' '.join(own)}; "
                    "use X, Y and Z position and rotation, each at most once."
                )

    def __repr__(self) -> str:
        return f"<Skeleton {self.names[0]!r}: {len(self.names)} joints, {len(self.channel_names)} channels>"

    @cached_property
    def channel_names(self) -> tuple[str, ...]:
        """A name such as "Hips.Xposition" for each column of a clip's values."""
        pairs = zip(self.names, self.channels, strict=True)
        return tuple(f"{name}.{channel}" for name, own in pairs for channel in own)

    @cached_property
    def children(self) -> tuple[tuple[int, ...], ...]:
        """For each joint, the joints that hang directly from it."""
        found: list[list[int]] = [[] for _ in self.names]
        for joint, parent in enumerate(self.parents[1:], start=1):
            found[parent].append(joint)
        return tuple(map(tuple, found))

    @cached_property
    def levels(self) -> tuple[tuple[Indices, Indices], ...]:
        """`(joints, their parents)` for each depth below the root, so that kinematics goes a level a step."""
        levels, joints = [], list(self.children[0])
        while joints:
            levels.append((np.array(joints), np.array([self.parents[joint] for joint in joints])))
            joints = [child for joint in joints for child in self.children[joint]]
        return tuple(levels)

    @cached_property
    def rotation_layout(self) -> dict[str, tuple[Indices, Indices]]:
        """For each rotation order in use, such as "ZYX": its joints, and their `(joints, axes)` columns."""
        groups: dict[str, dict[int, list[int]]] = {}
        start = 0
        for joint, own in enumerate(self.channels):
            columns = {name[0]: start + at for at, name in enumerate(own) if name in ROTATION_CHANNELS}
            if columns:
                groups.setdefault("".join(columns), {})[joint] = list(columns.values())
            start += len(own)
        return {axes: (np.array(list(group)), np.array(list(group.values()))) for axes, group in groups.items()}

    @cached_property
    def position_layout(self) -> tuple[Indices, Indices, Indices]:
        """The joint, the axis and the column of every position channel."""
        every = ((joint, name) for joint, own in enumerate(self.channels) for name in own)
        found = [
            (joint, POSITION_CHANNELS.index(name), column)
            for column, (joint, name) in enumerate(every)
            if name in POSITION_CHANNELS
        ]
        joints, axes, columns = np.array(found, dtype=np.intp).reshape(-1, 3).T
        return joints, axes, columns

    def forward(self, rotations: Floats, translations: Floats, end_sites: bool = False) -> tuple[Floats, Floats]:
        """World rotations and positions from local ones, `(frames, joints, 4)` and `(frames, joints, 3)`.

        With `end_sites`, their positions follow the joints'.
        """
        turns, places = _component_major(rotations), _component_major(translations)
        for joints, parents in self.levels:
            turns[joints] = quat.multiply(turns[parents], turns[joints])
        places[1:] = quat.rotate(turns[list(self.parents[1:])], places[1:])
        for joints, parents in self.levels:
            places[joints] += places[parents]
        if end_sites and self.end_sites:
            owners = [joint for joint, _ in self.end_sites]
            tips = np.array([tip for _, tip in self.end_sites])[:, None]
            places = np.concatenate([places, places[owners] + quat.rotate(turns[owners], tips)])
        return np.ascontiguousarray(turns.swapaxes(0, 1)), np.ascontiguousarray(places.swapaxes(0, 1))

    def to_dict(self) -> dict[str, Any]:
        """The skeleton as strings, numbers, lists and arrays, for saving."""
        return {
            "names": list(self.names),
            "parents": list(self.parents),
            "offsets": self.offsets.copy(),
            "channels": [" ".join(own) for own in self.channels],
            "end_site_joints": [joint for joint, _ in self.end_sites],
            "end_site_offsets": np.array([tip for _, tip in self.end_sites]).reshape(-1, 3),
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Skeleton":
        """The skeleton that `to_dict` described."""
        try:
            channels = tuple(tuple(own.split()) for own in saved["channels"])
            end_sites = tuple(zip(saved["end_site_joints"], saved["end_site_offsets"], strict=True))
            return cls(saved["names"], saved["parents"], saved["offsets"], channels, end_sites)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise TsbmError(f"The saved skeleton is damaged ({error}); save it again.") from error


def _component_major(array: Floats) -> Floats:
    """A `(joints, frames, parts)` copy of `(frames, joints, parts)`, with frames adjacent in memory."""
    return np.array(np.transpose(array, (1, 2, 0)), dtype=np.float64, order="C").swapaxes(1, 2)
