"""Turns styles, in all the forms a user may give them, into one row of numbers a frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsbm.engine.tensors import Floats
from tsbm.errors import TsbmError, about
from tsbm.temporal.sequences import Array, Scaling, as_frames

Label = str | int


@dataclass(frozen=True)
class Styles:
    """Either `labels`, one-hot and blended, or real values, standardised. With neither, rows are empty."""

    labels: list[Label] | None
    scaling: Scaling

    @property
    def width(self) -> int:
        return len(self.scaling.mean)

    @classmethod
    def learn(cls, y: Sequence[Any], lengths: Mapping[str, int]) -> "Styles":
        """Take a style for each named sequence. Text and single whole numbers are labels; the rest is real."""
        if all(style is None for style in y):
            return cls(None, Scaling.none(0))
        cases = list(zip(lengths, lengths.values(), y, strict=True))
        for name, _, style in cases:
            if style is None:
                raise TsbmError(f"{name} has no style in y; give every sequence one, or none of them.")
        if all(isinstance(style, Mapping) or _are_labels(style, n) for _, n, style in cases):
            found = {label for style in y for label in _labels_in(style)}
            return cls(sorted(found, key=lambda label: (isinstance(label, str), label)), Scaling.none(len(found)))
        width = 1 if np.shape(y[0]) in ((), (cases[0][1],)) else np.shape(y[0])[-1]
        rows = []
        for name, n_frames, style in cases:
            with about(name):
                rows.append(_real_rows(style, n_frames, width))
        return cls(None, Scaling.of(rows))

    def rows(self, style: Any, n_frames: int) -> Floats:
        """Return (n_frames, width) for a label, a blend `{label: weight}`, a vector, or one of them a frame."""
        if self.width == 0:
            if style is not None:
                raise TsbmError(f"style={style!r} was given, but the model was fitted without styles; leave it out.")
            return np.zeros((n_frames, 0), np.float32)
        if style is None and self.labels is not None and self.width == 1:
            style = self.labels[0]
        if style is None:
            wanted = f"one of {self._listed}" if self.labels else f"{self.width} real value(s)"
            raise TsbmError(f"the model was fitted with styles, so it needs style=: {wanted}.")
        if self.labels is not None and isinstance(style, Mapping):
            style = self._blend(style)
        elif self.labels is not None and _are_labels(style, n_frames):
            names, which = np.unique(style, return_inverse=True)
            style = np.array([self._blend({name: 1.0}) for name in names.tolist()])[which]
        return self.scaling.apply(_real_rows(style, n_frames, self.width))

    def _blend(self, weights: Mapping[Label, float]) -> Array:
        labels, row = self.labels or [], np.zeros(self.width)
        for label, weight in weights.items():
            if label not in labels:
                raise TsbmError(f"unknown style {label!r}; the model knows {self._listed}.")
            row[labels.index(label)] = as_frames([weight], f"the weight of style {label!r}", 1)[0, 0]
        if not row.sum() > 0:
            raise TsbmError(f"the weights in style={dict(weights)!r} must add up to more than 0.")
        return row / float(row.sum())

    @property
    def _listed(self) -> str:
        return ", ".join(map(repr, self.labels or []))


def one_for_each(y: Any, sequences: Any, n_sequences: int, name: str) -> list[Any]:
    """Split `y` into an entry for each sequence; by name, if both are mappings with the same keys."""
    if isinstance(y, Mapping) and isinstance(sequences, Mapping) and set(sequences) <= set(y):
        return [y[key] for key in sequences]
    if isinstance(y, Mapping) and isinstance(sequences, Mapping) and not set(y).isdisjoint(sequences):
        absent = next(key for key in sequences if key not in y)
        raise TsbmError(f"{name} has no entry for sequence {absent!r}; give one for each sequence.")
    if y is None or np.isscalar(y) or isinstance(y, Mapping):
        return [y] * n_sequences
    entries = list(y.to_numpy() if hasattr(y, "to_numpy") else y)
    if len(entries) == n_sequences:
        return entries
    if n_sequences == 1:
        return [y]
    raise TsbmError(f"{name} has {len(entries)} entries for {n_sequences} sequences; give one for each sequence.")


def _are_labels(style: Any, n_frames: int) -> bool:
    array = np.asarray(style)
    is_text = array.dtype.kind == "U" or (array.dtype == object and all(isinstance(x, str) for x in array.flat))
    return (is_text and array.ndim < 2) or (array.dtype.kind in "biu" and array.shape in ((), (n_frames,)))


def _labels_in(style: Any) -> list[Label]:
    return list(style) if isinstance(style, Mapping) else list(np.unique(style).tolist())


def _real_rows(style: Any, n_frames: int, width: int) -> Array:
    given = as_frames(np.atleast_1d(style), "the style")
    rows = given.T if np.ndim(style) == 1 and width > 1 else given
    if rows.shape not in ((1, width), (n_frames, width)):
        raise TsbmError(f"the style has shape {np.shape(style)}, but must be ({width},) or ({n_frames}, {width}).")
    return np.broadcast_to(rows, (n_frames, width))
