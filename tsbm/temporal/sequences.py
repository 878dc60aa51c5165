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
        return len(given) > 0 and np.ndim(given[0]) < 2 and not isinstance(given[0], np.ndarray)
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
        raise TsbmError(
            f"{name} is not an array of real numbers with rows of one length ({error})."
        ) from None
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


def as_sequences(given: Any, name: str = "sequence", n_features: int | None = None) -> dict[str, Array]:
    """Return each sequence under the name that messages call it by.

    Takes one array, several, or a mapping of them such as a Store.
    """
    if isinstance(given, Mapping):
        named: Iterable[tuple[str, Any]] = ((f"{name} {key!r}", value) for key, value in given.items())
    elif is_one_sequence(given):
        named = [(f"the {name}", given)]
    else:
        named = ((f"{name} {index}", value) for index, value in enumerate(given))
    sequences = {}
    for title, value in named:
        sequences[title] = as_frames(value, title, n_features)
        n_features = sequences[title].shape[1]
    if not sequences:
        raise TsbmError(f"no {name} was given; pass a (frames, features) array, or a list of them.")
    return sequences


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
