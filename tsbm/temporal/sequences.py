"""Checks the sequences that a user passes, and brings them to unit scale and back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsbm.engine.tensors import Floats
from tsbm.errors import TsbmError

Array = NDArray[np.floating[Any]]


def is_one_sequence(given: Any) -> bool:
    if isinstance(given, list | tuple):
        first = given[0] if given else [[]]
        return np.isscalar(first) or (isinstance(first, list | tuple) and all(map(np.isscalar, first)))
    if hasattr(given, "__array__"):
        return np.ndim(given) < 3 and not (np.ndim(given) == 1 and np.asarray(given).dtype == object)
    return not isinstance(given, Iterable) or isinstance(given, str)


def as_frames(given: Any, name: str, n_features: int | None = None, allow_nan: bool = False) -> Array:
    """Return a finite (frames, features) array; a flat one is a single feature."""
    try:
        frames = np.asarray(given)
        if np.iscomplexobj(frames):
            raise TypeError("it is complex")
        frames = frames if frames.dtype == np.float32 else frames.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise TsbmError(f"{name} is not an array of real numbers with rows of one length ({error}).") from None
    shape = frames.shape
    frames = frames[:, None] if frames.ndim == 1 else frames
    if frames.ndim != 2 or 0 in frames.shape or n_features not in (None, frames.shape[1]):
        raise TsbmError(f"{name} has shape {shape}, but must be (frames, {n_features or 'features'}).")
    if (bad := np.isinf(frames) if allow_nan else ~np.isfinite(frames)).any():
        frame, feature = np.argwhere(bad)[0]
        raise TsbmError(
            f"{name} holds {frames[frame, feature]} at frame {frame}, feature {feature}; "
            "fill the gap, or split the sequence there."
        )
    return frames


def named_sequences(given: Any) -> dict[str, Any]:
    """Return each sequence under the name that messages call it by.

    Takes one array, several, or a mapping of them such as a Store.
    """
    if is_one_sequence(given) and not isinstance(given, Mapping):
        return {"the sequence": given}
    pairs = given.items() if isinstance(given, Mapping) else enumerate(given)
    named = {f"sequence {key!r}": value for key, value in pairs}
    if not named:
        raise TsbmError("no sequence was given; pass a (frames, features) array, or a list of them.")
    shapes = {x.shape if isinstance(x, np.ndarray) else () for x in named.values()}
    if isinstance(given, list | tuple) and len(given) > 1 and [len(shape) for shape in shapes] == [1]:
        raise TsbmError(
            f"{len(given)} flat arrays of one length could be frames or sequences; "
            "stack frames into one array, or reshape each sequence to (frames, 1)."
        )
    return named


def column_names(given: Any) -> list[str] | None:
    return [str(name) for name in given.columns] if hasattr(given, "columns") else None


def in_column_order(given: Any, columns: list[str] | None, name: str) -> Any:
    """Match a DataFrame's columns by name to those that the model was fitted on."""
    own = column_names(given)
    if own is None or columns is None or own == columns:
        return given
    if sorted(own) != sorted(set(columns)):
        raise TsbmError(f"{name} has the columns {', '.join(own)}, but the model's are {', '.join(columns)}.")
    return np.asarray(given)[:, [own.index(column) for column in columns]]


@dataclass(frozen=True)
class Scaling:
    """`(x - mean) / scale`. A constant feature has scale 0: it goes in as 0, and comes back exactly."""

    mean: NDArray[np.float64]
    scale: NDArray[np.float64]

    @classmethod
    def of(cls, sequences: list[Array]) -> "Scaling":
        n_frames, first = sum(map(len, sequences)), sequences[0][0].astype(np.float64)
        # Measured from the first frame, a constant feature's mean is exact.
        mean = first + sum((x - first).sum(axis=0) for x in sequences) / n_frames
        squares = sum(np.einsum("ij,ij->j", centred := x - mean, centred) for x in sequences)
        return cls(mean, np.sqrt(squares / n_frames))

    @classmethod
    def none(cls, n_features: int) -> "Scaling":
        return cls(np.zeros(n_features), np.ones(n_features))

    def apply(self, x: Array) -> Floats:
        inverse = np.divide(1, self.scale, out=np.zeros_like(self.scale), where=self.scale > 0)
        return ((x - self.mean) * inverse).astype(np.float32, order="C")

    def undo(self, z: Floats, like: Array) -> Array:
        return (z * self.scale + self.mean).astype(like.dtype, copy=False)
