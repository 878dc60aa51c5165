"""A clip of skeletal motion."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tsbm.datasets import rotations as quat
from tsbm.datasets.body import Body
from tsbm.datasets.rotations import Floats
from tsbm.datasets.skeleton import Skeleton
from tsbm.datasets.stance import infer_metres_per_unit, infer_up
from tsbm.datasets.units import check_positive, check_up
from tsbm.errors import TsbmError

_BLOCK = 768
_POSES = 96


class Motion:
    """A skeleton and its `(frames, channels)` values, as a BVH file holds them: angles are in degrees.

    `up` ("y", "-z", ...) and `metres_per_unit` are inferred from the poses unless given. `source` names
    the clip in messages. On generated motion, `style_weights` maps each style to a `(frames,)` array, and
    `contacts` maps each foot's joint to `(frames,)` flags, true while it is planted. With `gaps`, values may be NaN;
    such a clip has no poses until `MotionModel.fill` has rebuilt them.

    >>> clip = datasets.read("137_04.amc")
    >>> clip[120:360].resample(30).positions().shape
    (60, 31, 3)
    """

    def __init__(
        self,
        skeleton: Skeleton,
        values: ArrayLike,
        fps: float,
        label: str | None = None,
        up: str | None = None,
        metres_per_unit: float | None = None,
        source: str | None = None,
        style_weights: Mapping[str, ArrayLike] | None = None,
        contacts: Mapping[str, ArrayLike] | None = None,
        gaps: bool = False,
    ) -> None:
        self.gaps = gaps
        self.skeleton = skeleton
        self.values: Floats = np.asarray(values, dtype=np.float64)
        self.fps = check_positive(fps, "fps")
        self.label = label
        self.source = source
        self.style_weights: dict[str, Floats] | None = None
        if style_weights is not None:
            self.style_weights = {name: np.asarray(w, dtype=np.float64) for name, w in style_weights.items()}
        self.contacts: dict[str, NDArray[np.bool_]] | None = None
        if contacts is not None:
            self.contacts = {foot: np.asarray(flags, dtype=np.bool_) for foot, flags in contacts.items()}
        self._up = None if up is None else check_up(up)
        self._scale = None if metres_per_unit is None else check_positive(metres_per_unit, "metres_per_unit")
        # Slices infer from the whole take, so that all parts of it agree.
        self._take = _Take(skeleton, self.values, self._up)
        self._check()

    def _check(self) -> None:
        where, columns = self.source or "Motion", self.skeleton.channel_names
        if self.values.ndim != 2 or self.values.shape[1] != len(columns):
            raise TsbmError(f"{where}: values have shape {self.values.shape}; give (frames, {len(columns)}).")
        self._refuse(np.isinf(self.values) if self.gaps else ~np.isfinite(self.values))
        shape = self.values.shape[:1]
        for kind, entry, tracks in ("style", "weight", self.style_weights), ("foot", "flag", self.contacts):
            for name, track in (tracks or {}).items():
                if track.shape != shape:
                    raise TsbmError(f"{where}: {kind} {name!r} needs one {entry} for each of {len(self)} frames.")

    def _refuse(self, faults: NDArray[np.bool_]) -> None:
        if faults.any():
            frame, column = np.argwhere(faults)[0]
            raise TsbmError(
                f"{self.source or 'Motion'}: {self.skeleton.channel_names[column]} is {self.values[frame, column]} "
                f"in frame {frame}; cut those frames, or give the clip gaps=True and fill it."
            )

    @classmethod
    def from_poses(
        cls, skeleton: Skeleton, rotations: ArrayLike, translations: ArrayLike, fps: float, **fields: Any
    ) -> "Motion":
        """A clip from local quaternions `(frames, joints, 4)` and translations `(frames, joints, 3)`.

        Angles come out continuous in time. What a joint has no channel for is left out.
        """
        turns, moves = np.asarray(rotations, dtype=np.float64), np.asarray(translations, dtype=np.float64)
        count = len(skeleton.names)
        if turns.shape[1:] != (count, 4) or moves.shape != (len(turns), count, 3):
            raise TsbmError(
                f"Poses have shapes {turns.shape} and {moves.shape}; "
                f"give (frames, {count}, 4) rotations and (frames, {count}, 3) translations."
            )
        values = np.empty((len(turns), len(skeleton.channel_names)))
        for order, (joints, columns) in skeleton.rotation_layout.items():
            values[:, columns] = quat.to_euler(turns[:, joints], order, degrees=True, continuous=True)
        joints, axes, columns = skeleton.position_layout
        values[:, columns] = moves[:, joints, axes]
        return cls(skeleton, values, fps, **fields)

    @classmethod
    def join(cls, clips: Iterable["Motion"]) -> "Motion":
        """One clip of the frames of several, such as a stream's poses. Nothing is moved or blended.

        >>> Motion.join([clip[:30], clip[30:]])
        """
        parts = list(clips)
        if not parts:
            raise TsbmError("There are no clips to join; give at least one.")
        first = parts[0]
        if any((part.skeleton.channel_names, part.fps) != (first.skeleton.channel_names, first.fps) for part in parts):
            raise TsbmError("The clips differ in their channels or frame rate; join only parts of one motion.")

        def joined(field: str) -> dict[str, Any] | None:
            tracks = [(getattr(part, field) or {}, np.zeros(len(part))) for part in parts]
            names = dict.fromkeys(name for own, _ in tracks for name in own)
            return {name: np.concatenate([own.get(name, nil) for own, nil in tracks]) for name in names} or None

        return first.replace(
            values=np.concatenate([part.values for part in parts]),
            label=first.label if all(part.label == first.label for part in parts) else None,
            style_weights=joined("style_weights"),
            contacts=joined("contacts"),
        )

    @property
    def names(self) -> tuple[str, ...]:
        """The joints' names, End Sites left out."""
        return self.skeleton.names

    @property
    def duration(self) -> float:
        """Seconds: frames over frame rate."""
        return len(self) / self.fps

    @property
    def up(self) -> str:
        """The axis that points away from the floor: "x", "y", "z", "-x", "-y" or "-z"."""
        return self._up or self._take.up

    @property
    def metres_per_unit(self) -> float:
        """The length of the file's unit, such as 0.01 for centimetres."""
        return self._scale or self._take.metres_per_unit

    @property
    def body(self) -> Body:
        """The figure's build, which `anatomy` answers from."""
        return self._take.body

    def rotations(self) -> Floats:
        """Each joint's rotation from its parent: `(frames, joints, 4)` unit quaternions, xyzw."""
        if self.gaps:
            self._refuse(np.isnan(self.values))
        turns = quat.identity(len(self), len(self.names))
        for order, (joints, columns) in self.skeleton.rotation_layout.items():
            turns[:, joints] = quat.from_euler(self.values[:, columns], order, degrees=True)
        return turns

    def translations(self) -> Floats:
        """Each joint's place in its parent's frame, `(frames, joints, 3)`: channels, else the offset."""
        moves = np.repeat(self.skeleton.offsets[None], len(self), axis=0)
        joints, axes, columns = self.skeleton.position_layout
        moves[:, joints, axes] = self.values[:, columns]
        return moves

    def positions(self, end_sites: bool = False) -> Floats:
        """World positions in the file's units and axes, `(frames, joints, 3)`; End Sites follow if asked."""
        return self._world(end_sites, 1)

    def world_rotations(self) -> Floats:
        """Each joint's rotation in the world, `(frames, joints, 4)`."""
        return self._world(False, 0)

    def _world(self, end_sites: bool, part: int) -> Floats:
        """Kinematics on a few hundred frames at a time, which then stay in the cache."""
        blocks = (self[start : start + _BLOCK] for start in range(0, len(self), _BLOCK))
        clips = blocks if len(self) > _BLOCK else [self]
        return np.concatenate(
            [self.skeleton.forward(clip.rotations(), clip.translations(), end_sites)[part] for clip in clips]
        )

    def replace(self, **fields: Any) -> "Motion":
        """A clip with some of the constructor's arguments changed, as in `clip.replace(label="cat")`.

        An inferred `up` or scale is inferred afresh for new values or a new skeleton; a given one stays.
        """
        current: dict[str, Any] = {
            "skeleton": self.skeleton,
            "values": self.values,
            "fps": self.fps,
            "label": self.label,
            "up": self._up,
            "metres_per_unit": self._scale,
            "source": self.source,
            "style_weights": self.style_weights,
            "contacts": self.contacts,
            "gaps": self.gaps,
        }
        clip = Motion(**(current | fields))
        if not fields.keys() & {"skeleton", "values"} and clip._up == self._up:
            clip._take = self._take
        return clip

    def _retimed(self, values: Floats, fps: float, retime: Callable[[NDArray[Any]], NDArray[Any]]) -> "Motion":
        weights = {style: retime(w) for style, w in (self.style_weights or {}).items()}
        contacts = {foot: retime(flags) > 0.5 for foot, flags in (self.contacts or {}).items()}
        clip = self.replace(values=values, fps=fps, style_weights=weights or None, contacts=contacts or None)
        clip._take = self._take
        return clip

    def resample(self, fps: float) -> "Motion":
        """The clip at another frame rate, from the same first frame.

        A whole ratio picks frames unchanged. Otherwise rotations follow the shortest arc between frames.
        """
        step = self.fps / check_positive(fps, "fps")
        if len(self) < 2 or math.isclose(step, round(step), rel_tol=1e-9):
            return self[:: max(round(step), 1)].replace(fps=fps)
        times = np.arange(int((len(self) - 1) / step + 1e-6) + 1) * step
        before = np.minimum(times.astype(np.intp), len(self) - 2)
        fraction = (times - before)[:, None]
        turns, moves = self.rotations(), self.translations()
        turns = quat.slerp(turns[before], turns[before + 1], fraction)
        moves = moves[before] + fraction[..., None] * (moves[before + 1] - moves[before])
        values = Motion.from_poses(self.skeleton, turns, moves, fps).values
        return self._retimed(values, fps, lambda track: np.interp(times, np.arange(len(self)), track))

    def __len__(self) -> int:
        return len(self.values)

    @overload
    def __getitem__(self, frames: slice) -> "Motion": ...
    @overload
    def __getitem__(self, frames: int) -> Floats: ...
    def __getitem__(self, frames: slice | int) -> "Motion | Floats":
        """A slice is a clip, whose frame rate follows the step; an index is that frame's values."""
        if not isinstance(frames, slice):
            return np.asarray(self.values[frames])
        fps = self.fps / abs(frames.step or 1)
        return self._retimed(self.values[frames].copy(), fps, lambda track: track[frames].copy())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        label = "" if self.label is None else f" {self.label!r}"
        return f"<Motion{label}: {len(self)} frames at {self.fps:g} fps, {len(self.names)} joints>"


class _Take:
    """The frames that build, up and scale are inferred from, and each answer once it is known."""

    def __init__(self, skeleton: Skeleton, values: Floats, up: str | None) -> None:
        self._skeleton, self._values, self._given_up = skeleton, values, up

    @cached_property
    def body(self) -> Body:
        count = len(self._values)
        # Steps of the golden ratio cannot keep time with a gait, as even steps could.
        frames = np.arange(count) if count <= _POSES else (np.arange(_POSES) * 0.618034 % 1 * count).astype(int)
        values = self._values[frames] if count else np.zeros((1, self._values.shape[1]))
        poses = Motion(self._skeleton, values, fps=1)
        return Body(self._skeleton, poses.rotations(), poses.translations())

    @cached_property
    def up(self) -> str:
        return self._given_up or infer_up(self.body)

    @cached_property
    def metres_per_unit(self) -> float:
        return infer_metres_per_unit(self.body, self.up)
