"""The seam between a temporal model and the engine, and `fit`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any, ClassVar, Self

import numpy as np

from tsbm.engine.estimator import random_generator
from tsbm.engine.machine import Machine
from tsbm.engine.tensors import Floats, Tensor
from tsbm.engine.units import Binary, Gaussian, Units
from tsbm.engine.weights import Weight, Weights
from tsbm.errors import TsbmError, about
from tsbm.temporal.fitting import Fitting, Stage
from tsbm.temporal.sequences import Array, Scaling, as_frames, column_names, in_column_order, named_sequences
from tsbm.temporal.settings import Settings
from tsbm.temporal.starts import start_from_data
from tsbm.temporal.styles import Styles, one_for_each
from tsbm.temporal.windows import Context, Reel, Sizes, Track


class TemporalCore(Settings, ABC):
    # What a model says about itself

    filters_approximately: ClassVar[bool] = False  # so that its likelihood is not quite the paper's model's

    @abstractmethod
    def declare_weights(self, n: Sizes) -> dict[str, Weight]: ...

    @abstractmethod
    def conditional(self, w: Weights, context: Context) -> Machine:
        """Return the distribution of the next frame."""

    def initial_state(self, w: Weights) -> tuple[Tensor, ...]:
        """Return a recurrent model's state before the first frame, one row each."""
        return ()

    def advance(self, w: Weights, context: Context, frame: Tensor) -> tuple[Tensor, ...]:
        """Return a recurrent model's state after `frame`."""
        return ()

    @property
    def n_unrolled(self) -> int:
        """The frames that a gradient flows back through."""
        return 1

    @property
    def n_seed_frames(self) -> int:
        """The frames in `Context.past`, and so the length of the shortest seed."""
        return max(self.order, 1)

    @property
    def n_past_inputs(self) -> int:
        """The earlier rows of inputs in `Context.inputs`, before the frame's own."""
        return 0

    def stages(self) -> list[Stage]:
        """Return the steps of training, in order."""
        return [Stage("Training", self.conditional)]

    def penalty(self, w: Weights) -> Tensor | None:
        """Return a 1 x 1 cost that is added to each frame's loss."""
        return None

    def units(self, w: Weights) -> Units:
        return Binary() if self.visible == "binary" else Gaussian(self.sigma(w))

    # Fitting

    def fit(self, sequences: Any, y: Any = None, inputs: Any = None) -> Self:
        """Learn from one (frames, features) array, a list of them of any lengths, or a Store.

        `y` gives each sequence a style: a label, a real vector, or one of those for each frame.
        `inputs` gives each sequence a (frames, k) array of signals that are known in advance.
        """
        with self._fitting():
            self._fit(sequences, y, inputs)
        return self

    @property
    def variance_(self) -> Array:
        """Each Gaussian visible's variance given the hidden units, in the caller's units."""
        unit = np.exp(2 * self.weights_["log_sigma"][0]) if self.learns_variance else self.fixed_variance
        return np.asarray(self.scale_**2 * unit)

    # What the rest of the package uses

    @property
    def samples_visibles(self) -> bool:
        """Tell if training draws the visibles. A variance cannot be learned from their means."""
        return self.discrete_ or self.learns_variance or self.visible == "spike_slab"

    @property
    def scaling(self) -> Scaling:
        return Scaling(self.mean_, self.scale_)

    @property
    def sizes(self) -> Sizes:
        n = self.n_features_in_
        return Sizes(n, n * self.n_seed_frames, len(self.style_mean_), len(self.input_mean_) * (self.n_past_inputs + 1))

    def expected(self, machine: Machine, context: Context) -> Tensor:
        """Predict a frame by mean field, starting from the one before."""
        return machine.chain(context.previous(self.n_features_in_), mean_field_steps=self.n_prediction_steps)

    def reel(self, tracks: Sequence[Track]) -> Reel:
        return Reel(tracks, self.n_seed_frames, self.n_past_inputs, run_out=self.n_unrolled + self.lookahead)

    def style_rows(self, style: Any, n_frames: int) -> Floats:
        return Styles(self.styles_, Scaling(self.style_mean_, self.style_scale_)).rows(style, n_frames)

    def input_rows(self, inputs: Any, n_frames: int) -> Floats:
        width = len(self.input_mean_)
        if (inputs is None) != (width == 0):
            remedy = f"with inputs, so it needs inputs= of shape ({n_frames}, {width})"
            raise TsbmError(f"the model was fitted {remedy if width else 'without inputs; leave them out'}.")
        rows = as_frames(inputs, "inputs", width) if width else np.zeros((n_frames, 0))
        if len(rows) != n_frames:
            raise TsbmError(f"inputs has {len(rows)} rows, but needs one for each of {n_frames} frames.")
        return Scaling(self.input_mean_, self.input_scale_).apply(rows)

    def layout(self) -> dict[str, Weight]:
        return self.declare_weights(self.sizes) | self.sigma_weights(self.n_features_in_)

    def _fit(self, sequences: Any, y: Any, inputs: Any) -> None:
        given = named_sequences(sequences)
        name, first = next(iter(given.items()))
        self.n_features_in_, self.columns_ = as_frames(first, name).shape[1], column_names(first)
        named = {name: self._as_frames(x, name) for name, x in given.items()}
        for name, x in named.items():
            if len(x) <= self.n_seed_frames and self.order:
                raise TsbmError(
                    f"{name} has {len(x)} frames, but order={self.order} needs at least {self.n_seed_frames + 1}; "
                    "leave it out, or lower the order."
                )
        y, inputs = (one_for_each(y, sequences, len(named), "y"), one_for_each(inputs, sequences, len(named), "inputs"))
        self._learn_scalings(named, y, inputs)
        reel = self._reel_of(named, y, inputs)
        rng, layout = random_generator(self.random_state), self.layout()
        fitting, binary = Fitting(self, reel, rng), self.visible == "binary"
        self.extent_ = max(1.0, float(np.abs(reel.frames).max()))
        self.discrete_ = binary and bool(((reel.frames == 0) | (reel.frames == 1)).all())
        self.rates_ = fitting.some_windows(20_000, 1).mean(axis=(0, 1), dtype=float) if binary else np.zeros(0)

        w = Weights.of({name: weight.initial(rng) for name, weight in layout.items()}, constant=False)
        if self.init == "data":
            start_from_data(self, w, layout, fitting)
        self.history_, self.best_epoch_ = fitting.run(w, layout)
        self.weights_ = w.arrays()
        self._after_training(reel)

    @abstractmethod
    def _after_training(self, reel: Reel) -> None: ...

    def _learn_scalings(self, named: Mapping[str, Array], y: list[Any], inputs: list[Any]) -> None:
        standardizes = self.standardize and self.visible != "binary"
        scaling = Scaling.of(list(named.values())) if standardizes else Scaling.none(self.n_features_in_)
        self.mean_, self.scale_ = astuple(scaling)
        styles = Styles.learn(y, {name: len(x) for name, x in named.items()})
        self.styles_, (self.style_mean_, self.style_scale_) = styles.labels, astuple(styles.scaling)
        signals: list[Array] = []
        for name, signal in zip(named, inputs, strict=True):
            if inputs[0] is not None:
                signals.append(as_frames(signal, f"the input of {name}", signals[0].shape[1] if signals else None))
        self.input_mean_, self.input_scale_ = astuple(Scaling.of(signals) if signals else Scaling.none(0))

    def _reel_of(self, named: Mapping[str, Array], styles: list[Any], inputs: list[Any]) -> Reel:
        tracks = []
        for (name, x), style, signal in zip(named.items(), styles, inputs, strict=True):
            with about(name):
                tracks.append(self._track(x, style, signal))
        return self.reel(tracks)

    def _check_fitted(self) -> None:
        super()._check_fitted()
        self._check_weights(self.layout(), self.weights_)

    def _set_state(self, state: dict[str, Any]) -> None:
        super()._set_state(state)
        self.check_settings()
        self._check_fitted()
        if not self.mean_.shape == self.scale_.shape == (self.n_features_in_,):
            raise ValueError("the scaling does not fit the features")

    def _as_frames(self, given: Any, name: str, allow_nan: bool = False) -> Array:
        x = as_frames(in_column_order(given, self.columns_, name), name, self.n_features_in_, allow_nan)
        if self.visible == "binary" and ((x < 0) | (x > 1)).any():
            raise TsbmError(
                f"{name} runs from {np.nanmin(x):g} to {np.nanmax(x):g}, but binary units take 0 to 1; "
                "rescale it, or use visible='gaussian'."
            )
        return x

    def _track(self, x: Array, style: Any, inputs: Any) -> Track:
        return Track(self.scaling.apply(x), self.style_rows(style, len(x)), self.input_rows(inputs, len(x)))
