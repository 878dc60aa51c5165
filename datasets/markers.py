"""A clip of tracked points."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tsbm.datasets import clouds
from tsbm.datasets.motion import Motion
from tsbm.datasets.names import distinct
from tsbm.datasets.rotations import Floats
from tsbm.datasets.runs import each_run
from tsbm.datasets.units import check_positive, check_up
from tsbm.errors import TsbmError


class Markers:
    """Named points, `(frames, markers, 3)`, with NaN where one was not seen.

    A marker that lacks one coordinate lacks all three. Points in a picture, `(frames, markers, 2)`, get a
    Z of zero. `up` ("z", "-y", ...) and `metres_per_unit` are inferred from the points unless given.
    `source` names the clip in messages.

    >>> walk = datasets.read("02_01.c3d")
    >>> walk[:240].resample(30).positions().shape
    (60, 41, 3)
    """

    def __init__(
        self,
        names: Sequence[str],
        points: ArrayLike,
        fps: float,
        label: str | None = None,
        up: str | None = None,
        metres_per_unit: float | None = None,
        source: str | None = None,
    ) -> None:
        self.names, self.label, self.source = tuple(map(str, names)), label, source
        self.fps = check_positive(fps, "fps")
        self.points = self._checked(np.array(points, dtype=np.float64, order="C"))
        self._up = None if up is None else check_up(up)
        self._scale = None if metres_per_unit is None else check_positive(metres_per_unit, "metres_per_unit")
        # Slices infer from the whole take, so that all parts of it agree.
        self._take = _Take(self.points, self._up)

    def _checked(self, points: Floats) -> Floats:
        where, count = self.source or "Markers", len(self.names)
        if not count or points.shape[1:] not in ((count, 3), (count, 2)):
            raise TsbmError(f"{where}: {count} names, points of shape {points.shape}; give (frames, {count or 1}, 3).")
        name, times = Counter(self.names).most_common(1)[0]
        if times > 1:
            raise TsbmError(f"{where}: {times} markers are called {name!r}; give each its own name.")
        if np.isinf(points).any():
            frame, marker, _ = np.argwhere(np.isinf(points))[0]
            raise TsbmError(f"{where}: {self.names[marker]} is infinite in frame {frame}; mark a gap with NaN.")
        if points.shape[2] == 2:
            points = np.pad(points, ((0, 0), (0, 0), (0, 1)))
        points[np.isnan(points).any(axis=2)] = np.nan
        return points

    @classmethod
    def from_motion(cls, clip: Motion) -> "Markers":
        """A marker on each joint and End Site of skeletal motion.

        >>> Markers.from_motion(datasets.read("137_04.amc")).names[:2]
        ('root', 'lhipjoint')
        """
        names = distinct([*clip.names, *(f"{clip.names[joint]}_End" for joint, _ in clip.skeleton.end_sites)])
        points = clip.positions(end_sites=True)
        return cls(names, points, clip.fps, clip.label, clip.up, clip.metres_per_unit, clip.source)

    def positions(self) -> Floats:
        """A copy of the points in the file's units and axes, `(frames, markers, 3)`."""
        return self.points.copy()

    @property
    def values(self) -> Floats:
        """The points as `(frames, 3 * markers)`: x, y and z of each marker in turn."""
        return self.points.reshape(len(self), 3 * len(self.names))

    @property
    def missing(self) -> NDArray[np.bool_]:
        """`(frames, markers)`, true in gaps."""
        return np.asarray(np.isnan(self.points).any(axis=2))

    def gaps(self) -> list[tuple[str, int, int]]:
        """Each gap's marker, first frame, and the frame after its last.

        >>> datasets.read("gait.trc").gaps()[:1]
        [('R.Shoulder', 0, 31)]
        """
        return [(self.names[marker], start, stop) for marker, start, stop in each_run(self.missing)]

    @property
    def duration(self) -> float:
        """Seconds: frames over frame rate."""
        return len(self) / self.fps

    @property
    def flat(self) -> bool:
        """Whether these are points in a picture, with a Z of zero throughout."""
        return self._take.flat

    @property
    def in_pixels(self) -> bool:
        """Whether these are points in a picture whose scale nobody gave."""
        return self.flat and self._scale is None

    @property
    def up(self) -> str:
        """The axis that points away from the floor: "x", "y", "z", "-x", "-y" or "-z"."""
        return self._up or self._take.up

    @property
    def metres_per_unit(self) -> float:
        """The length of the file's unit, such as 0.001 for millimetres."""
        return self._scale or self._take.metres_per_unit

    def replace(self, **fields: Any) -> "Markers":
        """A clip with some of the constructor's arguments changed, as in `clip.replace(label="walk")`.

        An inferred `up` or scale is kept while the names are, so that a repaired clip stands as it stood.
        """
        current: dict[str, Any] = {
            "names": self.names,
            "points": self.points,
            "fps": self.fps,
            "label": self.label,
            "up": self._up,
            "metres_per_unit": self._scale,
            "source": self.source,
        }
        clip = Markers(**(current | fields))
        if "names" not in fields and clip._up == self._up and (clip._take.flat or not self.flat):
            clip._take = self._take
        return clip

    def select(self, names: Sequence[str]) -> "Markers":
        """These markers only, in this order."""
        places = {name: at for at, name in enumerate(self.names)}
        for name in names:
            if name not in places:
                raise TsbmError(f"{self.source or 'Markers'}: there is no marker {name!r}; choose from `names`.")
        points = self.points[:, [places[name] for name in names]]
        scale = None if self.in_pixels else self.metres_per_unit
        return self.replace(names=names, points=points, up=self.up, metres_per_unit=scale)

    def resample(self, fps: float) -> "Markers":
        """The clip at another frame rate, from the same first frame.

        A whole ratio picks frames unchanged. Otherwise points move straight between frames, and never into a gap.
        """
        step = self.fps / check_positive(fps, "fps")
        if len(self) < 2 or math.isclose(step, round(step), rel_tol=1e-9):
            return self[:: max(round(step), 1)].replace(fps=fps)
        return self.replace(points=self.at(np.arange(int((len(self) - 1) / step + 1e-6) + 1) / fps), fps=fps)

    def at(self, seconds: ArrayLike) -> Floats:
        """The points at these times from the first frame, `(times, markers, 3)`. The ends hold still."""
        return clouds.between(self.points, np.clip(np.asarray(seconds, np.float64) * self.fps, 0, len(self) - 1))

    def __len__(self) -> int:
        return len(self.points)

    @overload
    def __getitem__(self, frames: slice) -> "Markers": ...
    @overload
    def __getitem__(self, frames: int) -> Floats: ...
    def __getitem__(self, frames: slice | int) -> "Markers | Floats":
        """A slice is a clip, whose frame rate follows the step; an index is that frame's values."""
        if not isinstance(frames, slice):
            return np.asarray(self.values[frames])
        return self.replace(points=self.points[frames], fps=self.fps / abs(frames.step or 1))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        label = "" if self.label is None else f" {self.label!r}"
        return f"<Markers{label}: {len(self)} frames at {self.fps:g} fps, {len(self.names)} markers>"


class _Take:
    """The frames that up and scale are inferred from, and each answer once it is known."""

    def __init__(self, points: Floats, up: str | None) -> None:
        self._points, self._given_up = points, up

    @cached_property
    def flat(self) -> bool:
        depths = self._points[..., 2]
        return bool((depths == 0).any() and not (np.abs(depths) > 0).any())

    @cached_property
    def up(self) -> str:
        return self._given_up or clouds.infer_up(self._points, self.flat)

    @cached_property
    def metres_per_unit(self) -> float:
        return clouds.infer_metres_per_unit(self._points)
