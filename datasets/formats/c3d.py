"""C3D, through the `c3d` library. Only the points are read: analog channels and events are passed over."""

import io
import itertools
import struct
import warnings
from pathlib import Path
from typing import Any

import c3d
import numpy as np

from tsbm.datasets.formats.marker_fields import in_metric_units, markers_from, one_line, zeros_as_gaps
from tsbm.datasets.markers import Markers
from tsbm.datasets.notices import listed, notice
from tsbm.datasets.units import UP_AXES
from tsbm.errors import TsbmError

_BLOCK, _MOST_16_BITS = 512, 65535
_LABELS_A_PARAMETER, _LONGEST_LABEL, _MOST_LABEL_BYTES = 255, 128, 120_000
_NOT_POSITIONS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")
_FAULTS = (ArithmeticError, AssertionError, AttributeError, LookupError, NameError, TypeError, ValueError, struct.error)


class _Points(c3d.Reader):  # type: ignore[misc]
    """Takes a frame's analog samples for one block, so that faults in their parameters do not matter."""

    analog_per_frame = 1
    first_frame = last_frame = 0  # Set by the caller, who knows how many frames the file has room for.

    @property
    def analog_used(self) -> int:
        return int(self.header.analog_count)

    def get_analog_transform(self) -> tuple[float, float]:
        return 1.0, 0.0

    def _check_metadata(self) -> None:
        if self.header.point_count != self.point_used or not 0 < abs(self.point_scale) < np.inf:
            raise ValueError("its header and its parameters disagree")

    def texts(self, name: str) -> list[str]:
        """A list such as POINT:LABELS, which goes on in POINT:LABELS2 and so forth."""
        parts = itertools.takewhile(bool, (self.get(f"{name}{n if n > 1 else ''}") for n in itertools.count(1)))
        return [str(text).strip("\0 \t") for part in parts if part.total_bytes for text in part.string_array.ravel()]

    def text(self, name: str) -> str:
        return next(iter(self.texts(name)), "")

    def declared_frames(self) -> int:
        """The header's own numbers stop at 65,535, and programs differ in where they put larger ones."""
        first, last = self.get("TRIAL:ACTUAL_START_FIELD"), self.get("TRIAL:ACTUAL_END_FIELD")
        if self.header.last_frame == _MOST_16_BITS:
            if first and last:
                low, high = last.uint16_array.ravel().astype(int) - first.uint16_array.ravel()
                return int(low + (high << 16)) + 1
            for count in filter(None, map(self.get, ("POINT:LONG_FRAMES", "POINT:FRAMES"))):
                if count.bytes_per_element == 4:
                    return int(count.float_value)
        # Some let the last frame's number wrap round instead.
        return (int(self.header.last_frame) - int(self.header.first_frame) + 1) % (_MOST_16_BITS + 1)


def parse(data: bytes, path: Path, fps: float | None = None) -> Markers:
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return _parse(_Points(io.BytesIO(data)), len(data), path, fps)
    except TsbmError:
        raise
    except _FAULTS as error:
        raise TsbmError(f"{path}: this C3D file is damaged or cut short; copy or export it again.") from error


def _parse(reader: _Points, size: int, path: Path, fps: float | None) -> Markers:
    count = int(reader.point_used)
    frame_bytes = (4 * count + reader.analog_used) * (4 if reader.point_scale < 0 else 2)
    room = (size - _BLOCK * (int(reader.header.data_block) - 1)) // frame_bytes if count else 0
    declared = reader.declared_frames()
    # Far more data than a 16-bit count allows for means that the count overflowed.
    overflowed = room > _MOST_16_BITS >= declared and (room - declared) * frame_bytes >= _BLOCK
    reader.last_frame = (room if overflowed else min(declared, room)) - 1
    if reader.last_frame < 0:
        raise TsbmError(f"{path}: this C3D file holds no frames of markers; export it with trajectories.")
    if room < declared:
        notice(path, f"the file ends after {room} of its {declared} frames.")
    raw = np.array([points for _, points, _ in reader.read_frames()])
    if overflowed:  # The last block is filled up with zeros.
        raw = raw[: np.flatnonzero(raw.any(axis=(1, 2))).max(initial=0) + 1]
    points = np.where(raw[..., 3:4] < 0, np.nan, raw[..., :3].astype(np.float64))

    names = (reader.texts("POINT:LABELS") + [""] * count)[:count]
    others = {name for kind in _NOT_POSITIONS for name in reader.texts(f"POINT:{kind}") if name}
    kept = [at for at, name in enumerate(names) if name not in others]
    if not kept:
        raise TsbmError(f"{path}: this C3D file holds only angles and forces; export it with trajectories.")
    if len(kept) < count:
        notice(path, f"angles and forces stored as points were left out: {listed(sorted(others & {*names}), 4)}.")
    rate = fps or float(f"{reader.point_rate:.7g}")
    if not 0 < rate < np.inf:
        raise TsbmError(f"{path}: the file gives no frame rate; set it with fps (--fps).")
    up = reader.text("POINT:Y_SCREEN").lower().removeprefix("+")
    names, points, unit = [names[at] for at in kept], points[:, kept], reader.text("POINT:UNITS")
    if reader.text("MANUFACTURER:SOFTWARE") == "tsbm":
        return markers_from(path, names, points, rate, unit).replace(up=up)
    # Many programs write +Y whatever is up.
    return markers_from(path, names, zeros_as_gaps(points, path), rate, unit, up if up in UP_AXES else None)


def write(clip: Markers, path: Path, name: str) -> None:
    """As 32-bit floats. `name` is what the file will be called."""
    clip, unit = in_metric_units(clip)
    labels = [label.encode() for label in one_line(clip.names)]
    width = max(map(len, labels))
    if width > _LONGEST_LABEL or width * len(labels) > _MOST_LABEL_BYTES or len(labels) > _MOST_16_BITS:
        raise TsbmError(f"{name}: the markers' names are too long or too many for C3D; shorten them, or write .trc.")
    if (np.abs(clip.points) > np.finfo(np.float32).max).any():
        raise TsbmError(f"{name}: the coordinates are too large for C3D; scale them, or write .trc.")
    writer = c3d.Writer(point_rate=clip.fps, point_units=unit)
    for part, first in enumerate(range(0, len(labels), _LABELS_A_PARAMETER), 1):
        own, suffix = labels[first : first + _LABELS_A_PARAMETER], str(part) if part > 1 else ""
        padded = b"".join(label.ljust(width) for label in own).decode()
        writer.point_group.add_str(f"LABELS{suffix}", "", padded, width, len(own))
        writer.point_group.add_str(f"DESCRIPTIONS{suffix}", "", " " * len(own), 1, len(own))
    writer.set_screen_axis("+Y" if "x" in clip.up else "+X", clip.up.upper().rjust(2, "+"))
    writer.get_create("MANUFACTURER").add_str("SOFTWARE", "", "tsbm", 4)
    raw: Any = np.zeros((*clip.points.shape[:2], 5), np.float32)
    raw[..., :3], raw[..., 3] = np.nan_to_num(clip.points), np.where(clip.missing, -1, 0)
    writer.add_frames([(frame, np.empty((0, 0))) for frame in raw])
    with path.open("wb") as file, warnings.catch_warnings(action="ignore"):
        writer.write(file)
