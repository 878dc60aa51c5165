"""Brings clips of any axes, units and marker order to the points that a marker model works on, and back."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tsbm.datasets import Markers, clouds
from tsbm.datasets.notices import listed, notice
from tsbm.datasets.rotations import Floats
from tsbm.datasets.units import upright
from tsbm.errors import TsbmError

_LEAST_SEEN = 0.15  # of the frames, for a marker to be modelled


def name_of(clip: Markers) -> str:
    return clip.source or clip.label or "The markers"


def well_seen(points: Floats) -> NDArray[np.bool_]:
    """The frames that show at least half of what the best one shows."""
    seen = np.isfinite(points[..., 0]).sum(axis=1)
    return np.asarray(seen >= max(seen.max(initial=0) / 2, 1))


def complete(points: Floats) -> NDArray[np.bool_]:
    """The frames without a gap."""
    return np.asarray(np.isfinite(points).all(axis=(1, 2)))


def _keys(names: Sequence[str]) -> list[str]:
    """Names without the subject's, as in "Anna:LTOE", unless that tells two subjects apart."""
    bare = [name.rpartition(":")[2] for name in names]
    return bare if len(set(bare)) == len(bare) else list(names)


def _unit(clip: Markers) -> float:
    return 1.0 if clip.in_pixels else clip.metres_per_unit


@dataclass(frozen=True)
class Layout:
    """The modelled markers, and the cloud's `size` in metres or pixels. Points have 2 or 3 `axes`, the height last."""

    names: tuple[str, ...]
    size: float
    axes: int

    @classmethod
    def fit(cls, clips: Sequence[Markers]) -> "Layout":
        """Markers go by name. Those that are in every clip, and not hardly ever seen, are modelled."""
        first, files, frames = clips[0], Counter[str](), Counter[str]()
        for clip in clips:
            if clip.flat != first.flat:
                raise TsbmError(f"{name_of(clip)}: 2D and 3D markers are mixed; train a model for each kind.")
            files.update(_keys(clip.names))
            frames.update(dict(zip(_keys(clip.names), (~clip.missing).sum(axis=0).tolist(), strict=True)))
        least = max(_LEAST_SEEN * sum(well_seen(clip.points).sum() for clip in clips), 3)
        names = dict(zip(_keys(first.names), first.names, strict=True))
        names = {key: name for key, name in names.items() if files[key] == len(clips) and frames[key] >= least}
        if not names:
            why = (
                "in every clip; give takes of one set of markers" if len(clips) > 1 else "for long; give a longer take"
            )
            raise TsbmError(f"{name_of(first)}: no marker is seen {why}.")
        if others := [key for key in files if key not in names]:
            notice(name_of(first), f"not modelled, being seldom seen or not in every clip: {listed(others)}.")
        size = clouds.size(first.select(list(names.values())).points) * _unit(first)
        return cls(tuple(names.values()), size, 2 if first.flat else 3)

    def order(self, clip: Markers) -> NDArray[np.intp]:
        """Where each of the clip's markers goes among the points. Those that are not modelled come last."""
        if not isinstance(clip, Markers):
            raise TsbmError(f"This model was trained on markers, not on a {type(clip).__name__}; give Markers.")
        if not len(clip) or clip.missing.all():
            raise TsbmError(f"{name_of(clip)}: no marker is seen in any frame; give other frames.")
        places = {key: at for at, key in enumerate(_keys(self.names))} | {n: at for at, n in enumerate(self.names)}
        pairs = zip(clip.names, _keys(clip.names), strict=True)
        order = np.array([places.get(name, places.get(key, -1)) for name, key in pairs])
        if 2 * (order >= 0).sum() < len(self.names):
            lacking = listed((name for at, name in enumerate(self.names) if at not in order), 5)
            raise TsbmError(f"{name_of(clip)}: it lacks the model's markers {lacking}; train on this set of markers.")
        if clip.flat != (self.axes == 2):
            raise TsbmError(f"{name_of(clip)}: the model is of {self.axes}D markers; train one on this clip's kind.")
        order[order < 0] = len(self.names) + np.arange((order < 0).sum())
        return order

    def _basis(self, clip: Markers) -> Floats:
        """`(3, axes)`: from the clip's coordinates to the points'."""
        turn = np.eye(3)[:, :2] if self.axes == 2 else upright(clip.up)[:, [2, 0, 1]]
        return turn * (_unit(clip) / self.size)

    def points(self, clip: Markers) -> Floats:
        """`(frames, markers, axes)` in sizes of the cloud. A modelled marker that the clip lacks is all gaps."""
        order = self.order(clip)
        points = np.full((len(clip), max(order.max() + 1, len(self.names)), self.axes), np.nan)
        points[:, order] = clip.points @ self._basis(clip)
        return points

    def coordinates(self, points: Floats, like: Markers) -> Floats:
        """`(..., markers, axes)` points as `(..., markers, 3)` of a clip, in its order. Any not among them are NaN."""
        order = self.order(like)
        given = order < points.shape[-2]
        coordinates = np.full((*points.shape[:-2], len(order), 3), np.nan)
        coordinates[..., given, :] = points[..., order[given], :] @ np.linalg.pinv(self._basis(like))
        return coordinates

    def modelled(self, clip: Markers) -> Markers:
        """The clip without the markers that the model does not know."""
        order = self.order(clip)
        return clip.select([name for name, at in zip(clip.names, order, strict=True) if at < len(self.names)])

    def as_modelled(self, clip: Markers) -> Markers:
        """The clip with the model's markers, by the model's names and in its order."""
        order, points = self.order(clip), np.full((len(clip), len(self.names), 3), np.nan)
        points[:, order[order < len(self.names)]] = clip.points[:, order < len(self.names)]
        return self.modelled(clip).replace(names=self.names, points=points)
