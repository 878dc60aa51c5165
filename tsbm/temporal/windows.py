"""Sequences laid end to end, from which each batch's windows are gathered. No window is ever stored."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsbm.engine.tensors import Feed, Floats, Indices, Tensor, repeat_rows, side_by_side, stacked


@dataclass(frozen=True)
class Sizes:
    """The widths of a model's frames and of each part of its `Context`; 0 where a part is absent."""

    visible: int
    past: int
    style: int
    inputs: int

    @property
    def context(self) -> int:
        return self.past + self.style + self.inputs


@dataclass(frozen=True)
class Context:
    """What is known before a frame, one case a row. An absent part is None."""

    past: Tensor  # the last frames side by side, oldest first
    style: Tensor | None = None
    inputs: Tensor | None = None
    state: tuple[Tensor, ...] = ()  # what a recurrent model carries along
    progress: Tensor | None = None  # in training only: how much of it is done, from 0 to 1

    def previous(self, n_features: int) -> Tensor:
        return self.past.columns(self.past.cols - n_features, self.past.cols)

    def frames(self, n_features: int) -> list[Tensor]:
        return [self.past.columns(start, start + n_features) for start in range(0, self.past.cols, n_features)]

    def past_after(self, frame: Tensor) -> Tensor:
        """Return the past as it is once `frame` has joined it."""
        kept = self.past.columns(frame.cols, self.past.cols) if self.past.cols > frame.cols else None
        return joined(kept, frame)


def stacked_contexts(contexts: Sequence[Context]) -> Context:
    """Make one context of several, each one's rows below the one before's."""
    first = contexts[0]
    if len(contexts) == 1:
        return first

    def stack(parts: Iterable[Tensor | None]) -> Tensor:
        return stacked([repeat_rows(part, first.past.rows) for part in parts if part])

    return Context(
        stack(context.past for context in contexts),
        first.style and stack(context.style for context in contexts),
        first.inputs and stack(context.inputs for context in contexts),
        tuple(map(stack, zip(*(context.state for context in contexts), strict=True))),
        first.progress,
    )


def joined(*parts: Tensor | None) -> Tensor:
    """Put the parts of a context that are present side by side."""
    return side_by_side([part for part in parts if part is not None])


@dataclass(frozen=True)
class Track:
    """One sequence on unit scale, with a row of style and of inputs for each frame."""

    frames: Floats
    style: Floats
    inputs: Floats


class Reel:
    """Tracks end to end, each led in by `order` copies of its first frame so that no window crosses over.

    A frame's position is its track's entry in `starts`, plus its number within the track.
    """

    def __init__(self, tracks: Sequence[Track], order: int, input_order: int = 0, run_out: int = 0) -> None:
        self.order, self.input_order = order, input_order
        self._lead = max(order, input_order)
        self.lengths = np.array([len(track.frames) for track in tracks])
        self.starts = np.cumsum(self.lengths + self._lead) - self.lengths - self._lead

        def splice(parts: list[Floats]) -> Floats:
            led_in = [piece for part in parts for piece in (part[:1].repeat(self._lead, axis=0), part)]
            return np.ascontiguousarray(np.concatenate([*led_in, parts[-1][-1:].repeat(run_out, axis=0)]))

        self.frames = splice([track.frames for track in tracks])
        self._style = splice([track.style for track in tracks])
        self._inputs = splice([track.inputs for track in tracks])

    def frame(self, picks: Indices, later: int = 0) -> Tensor:
        """Return the frames at positions `picks[step] + later`."""
        return Feed(self.frames[self._lead + later :], picks)

    def windows(self, lasts: Indices, length: int) -> Floats:
        """Return the `length` frames up to each position, (positions, length, features)."""
        return self.frames.take(self._lead + lasts[:, None] + np.arange(1 - length, 1), axis=0)

    def with_frames(self, frames: Floats) -> "Reel":
        other = copy.copy(self)
        other.frames = frames
        return other

    def write(self, positions: Indices, frames: Floats) -> None:
        self.frames[self._lead + positions] = frames

    def refill(self, frames: NDArray[Any]) -> None:
        """Replace all frames, which are given without their lead-ins."""
        self.write(positions_in(self.starts, self.starts + self.lengths), frames)
        self.frames[self.starts[:, None] + np.arange(self._lead)] = self.frames[self.starts + self._lead, None]

    def folded(self, by_past: Floats, by_frame: Floats) -> NDArray[np.float64]:
        """Add up gradients for each position's past and frame into those for the frames of `refill`."""
        rows, sums = self._lead + positions_in(self.starts, self.starts + self.lengths), np.zeros(self.frames.shape)
        for lag, part in enumerate([by_frame, *np.hsplit(by_past, self.order)[::-1]]):
            sums[rows - lag] += part
        sums[self.starts + self._lead] += sums[self.starts[:, None] + np.arange(self._lead)].sum(axis=1)
        return sums[rows]

    def context(self, picks: Indices, later: int = 0) -> Context:
        now = self._lead + later
        style, inputs = self._style[now:], self._inputs[now - self.input_order :]
        return Context(
            past=Feed(self.frames[now - self.order :], picks, span=self.order),
            style=Feed(style, picks) if style.size else None,
            inputs=Feed(inputs, picks, span=self.input_order + 1) if inputs.size else None,
        )


def positions_in(firsts: Indices, stops: Indices) -> Indices:
    """Return every position from each first up to its stop."""
    counts = np.maximum(stops - firsts, 0)
    offsets: Indices = firsts - np.cumsum(counts) + counts
    return np.arange(int(counts.sum())) + offsets.repeat(counts)
