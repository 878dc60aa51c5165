"""Continues a seed, frame after frame, each new frame becoming part of the past."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from tsbm.engine.machine import Machine
from tsbm.engine.program import Program, evaluate
from tsbm.engine.tensors import Feed, Floats, Tensor, Variable
from tsbm.engine.weights import Weights
from tsbm.errors import DivergenceError, TsbmError
from tsbm.temporal.scan import Scan
from tsbm.temporal.sequences import Array, Scaling
from tsbm.temporal.windows import Context, Track

if TYPE_CHECKING:
    from tsbm.temporal.core import TemporalCore

RUNAWAY = 20  # times the farthest that the training data, or the seed, lies from the mean
_STREAM_BLOCK = 256
Draw = Callable[[Machine, Tensor], Tensor]  # the next frame, from its distribution and the frame before


class Rollout:
    """Runs `n_runs` continuations side by side, on unit scale, up to `max_frames` at a time."""

    def __init__(
        self,
        model: "TemporalCore",
        seed: Track,
        draw: Draw,
        n_runs: int,
        max_frames: int,
        key: int,
    ) -> None:
        w, sizes, reel = Weights.of(model.weights_), model.sizes, model.reel([seed])
        self._key, self._n_made = key, 0
        self._limit = RUNAWAY * max(model.extent_, float(np.abs(seed.frames).max()))
        self._recent_inputs = seed.inputs[np.arange(-reel.input_order, 0).clip(-len(seed.inputs))]
        self._style = np.zeros((max_frames, seed.style.shape[1]), np.float32)
        self._inputs = np.zeros((reel.input_order + max_frames, seed.inputs.shape[1]), np.float32)

        def for_each_run(row: Floats) -> Variable:
            return Variable(np.broadcast_to(row, (n_runs, row.size)))

        initial = model.initial_state(w)
        if not initial:
            state = [for_each_run(row) for row in evaluate(*initial)]
        else:
            scan = Scan(model, w, reel, reel.starts, reel.lengths, lambda c, frame: model.advance(w, c, frame))
            state = [for_each_run(values[-1]) for values in scan.run()]
        past, now = (for_each_run(reel.windows(reel.lengths - 1, reel.order).ravel()), np.arange(max_frames)[:, None])
        context = Context(
            past,
            Feed(self._style, now) if self._style.size else None,
            Feed(self._inputs, now, span=reel.input_order + 1) if sizes.inputs else None,
            tuple(state),
        )
        frame = draw(model.conditional(w, context), context.previous(sizes.visible))
        following = zip(state, model.advance(w, context, frame), strict=True)
        assign = [(past, context.past_after(frame)), *following]
        self._program = Program([frame], assign, max_steps=max_frames)

    def run(self, style: Floats, inputs: Floats) -> Floats:
        """Return (frames, n_runs, features): a frame for each row of `style` and `inputs`."""
        n_frames, n_recent = len(style), len(self._recent_inputs)
        if style.shape[1] != self._style.shape[1]:
            raise TsbmError("this stream began without a style, so it cannot take one; give stream() a style.")
        self._style[:n_frames] = style
        self._inputs[:n_recent], self._inputs[n_recent : n_recent + n_frames] = self._recent_inputs, inputs
        self._recent_inputs = self._inputs[n_frames : n_frames + n_recent].copy()
        (frames,) = self._program.run(n_frames, self._key)
        if not -self._limit <= frames.min() <= frames.max() <= self._limit:
            first = self._n_made + int(np.argmin(np.abs(frames).max(axis=(1, 2)) <= self._limit))
            raise DivergenceError(
                f"generation diverged at frame {first}; train with more history_noise or more epochs, "
                "and keep the seed and style near the training data."
            )
        self._n_made += n_frames
        return frames


class Stream:
    """An endless continuation, one frame a call. `TemporalModel.stream` makes one."""

    def __init__(self, model: "TemporalCore", seed: Array, draw: Draw, style: Any, inputs: Any, key: int) -> None:
        self._model, self._seed, self._draw, self._key = model, seed, draw, key
        self._style = None if style is None else model.style_rows(style, 1)
        self._seed_inputs = None if inputs is None else model.input_rows(inputs, len(seed))
        # What `Scaling.apply` multiplies by, worked out once.
        scalings = Scaling(model.style_mean_, model.style_scale_), Scaling(model.input_mean_, model.input_scale_)
        self._style_gain, self._input_gain = (scaling.apply(scaling.mean + 1) for scaling in scalings)
        self._rollout: Rollout | None = None

    def step(self, style: Any = None, inputs: Any = None) -> Array:
        """Return the next frame, (features,). A `style` holds until another is given."""
        model = self._model
        if style is not None or self._style is None:
            self._style = model.style_rows(style, 1)
        rows = model.input_rows(None if inputs is None else np.reshape(inputs, (1, -1)), 1)
        return np.asarray(self._run(self._style, rows)[0])

    def steps(self, style: Array, inputs: Array) -> Array:
        """Return a frame for each row of numeric `style` and `inputs`. For speed, neither is checked."""
        model = self._model
        return self._run(
            (style - model.style_mean_) * self._style_gain, (inputs - model.input_mean_) * self._input_gain
        )

    def _run(self, style: Any, inputs: Any) -> Array:
        model, seed = self._model, self._seed
        if self._rollout is None:  # What was not given for the seed is taken from the first frame.
            before = inputs[:1].repeat(len(seed), axis=0) if self._seed_inputs is None else self._seed_inputs
            styles = style[:1].repeat(len(seed), axis=0)
            track = Track(model.scaling.apply(seed), styles.astype(np.float32), before.astype(np.float32))
            self._rollout = Rollout(model, track, self._draw, 1, _STREAM_BLOCK, self._key)
        if len(style) > _STREAM_BLOCK:
            blocks = (slice(start, start + _STREAM_BLOCK) for start in range(0, len(style), _STREAM_BLOCK))
            return np.concatenate([self._run(style[block], inputs[block]) for block in blocks])
        return model.scaling.undo(self._rollout.run(style, inputs)[:, 0], like=seed)

    def __iter__(self) -> Iterator[Array]:
        while True:
            yield self.step()
