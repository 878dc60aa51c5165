"""The seam between a temporal model and the engine, and `fit`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import astuple
from typing import Any, ClassVar, Self

import numpy as np

from tsbm.engine.estimator import random_generator
from tsbm.engine.machine import Machine
from tsbm.engine.tensors import Floats, Tensor, exp
from tsbm.engine.units import Binary, Gaussian, Units
from tsbm.engine.weights import Weight, Weights, bias
from tsbm.errors import TsbmError
from tsbm.temporal.fitting import Fitting, Stage
from tsbm.temporal.sequences import Array, Scaling, as_frames, as_sequences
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

    def log_sigma(self, n_visible: int) -> Weight:
        return bias(n_visible, floor=math.log(self.min_variance) / 2, role="log sigma")

    def units(self, w: Weights) -> Units:
        if self.visible == "binary":
            return Binary()
        return Gaussian(exp(w.log_sigma) if self.learns_variance else math.sqrt(self.fixed_variance))

    # Fitting

    def fit(self, sequences: Any, y: Any = None, inputs: Any = None) -> Self:
        """Learn from one (frames, features) array, a list of them of any lengths, or a Store.

        `y` gives each sequence a style: a label, a real vector, or one of those for each frame.
        `inputs` gives each sequence a (frames, k) array of signals that are known in advance.
        """
        self.check_settings()
        before = dict(vars(self))
        try:
            self._fit(as_sequences(sequences), y, inputs)
        except BaseException:
            self.__dict__ = before  # A failed fit leaves the model as it was.
            raise
        return self

    @property
    def variance_(self) -> Array:
        """Each Gaussian visible's variance given the hidden units, in the caller's units."""
        if self.learns_variance:
            return self.scale_**2 * np.exp(2 * self.weights_["log_sigma"][0])
        return self.scale_**2 * self.fixed_variance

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
        return Sizes(
            n, n * self.n_seed_frames, len(self.style_mean_), len(self.input_mean_) * (self.n_past_inputs + 1)
        )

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
        layout = self.declare_weights(self.sizes)
        if self.learns_variance:
            layout["log_sigma"] = self.log_sigma(self.n_features_in_)
        return layout

    def _fit(self, named: dict[str, Array], y: Any, inputs: Any) -> None:
        sequences = list(named.values())
        for name, x in named.items():
            self._check_range(x, name)
            if len(x) <= self.n_seed_frames and self.order:
                raise TsbmError(
                    f"{name} has {len(x)} frames, but order={self.order} needs at least {self.n_seed_frames + 1}; "
                    "leave it out, or lower the order."
                )
        y, inputs = one_for_each(y, len(named), "y"), one_for_each(inputs, len(named), "inputs")
        self.n_features_in_ = sequences[0].shape[1]
        standardizes = self.standardize and self.visible != "binary"
        self.mean_, self.scale_ = astuple(
            Scaling.of(sequences) if standardizes else Scaling.none(self.n_features_in_)
        )
        styles = Styles.learn(y, [len(x) for x in sequences])
        self.styles_, (self.style_mean_, self.style_scale_) = styles.labels, astuple(styles.scaling)
        signals = (
            None if inputs[0] is None else list(as_sequences(list(map(np.asarray, inputs)), "input").values())
        )
        self.input_mean_, self.input_scale_ = astuple(Scaling.of(signals) if signals else Scaling.none(0))

        reel = self.reel([self._track(*parts) for parts in zip(sequences, y, inputs, strict=True)])
        self.extent_ = max(1.0, float(np.abs(reel.frames).max()))
        self.discrete_ = self.visible == "binary" and bool(np.isin(reel.frames, (0, 1)).all())
        rng, layout = random_generator(self.random_state), self.layout()
        w = Weights.of({name: weight.initial(rng) for name, weight in layout.items()}, constant=False)
        self.rates_ = np.concatenate(sequences).mean(axis=0) if self.visible == "binary" else np.zeros(0)
        fitting = Fitting(self, reel, rng)
        if self.init == "data":
            start_from_data(self, w, layout, reel, fitting.targets)
        self.history_, self.best_epoch_ = fitting.run(w, layout)
        self.weights_ = w.arrays()

    def _check_fitted(self) -> None:
        super()._check_fitted()
        declared = {name: (weight.rows, weight.cols) for name, weight in self.layout().items()}
        if declared != {name: array.shape for name, array in self.weights_.items()}:
            raise TsbmError(
                "the weights do not have the shapes that the settings call for; fit the model again."
            )

    def _set_state(self, state: dict[str, Any]) -> None:
        super()._set_state(state)
        self.check_settings()
        self._check_fitted()
        if not self.mean_.shape == self.scale_.shape == (self.n_features_in_,):
            raise ValueError("the scaling does not fit the features")

    def _check_range(self, x: Array, name: str) -> None:
        if self.visible == "binary" and not 0 <= x.min() <= x.max() <= 1:
            raise TsbmError(
                f"{name} runs from {x.min():g} to {x.max():g}, but binary units take 0 to 1; "
                "rescale it, or use visible='gaussian'."
            )

    def _track(self, x: Array, style: Any, inputs: Any) -> Track:
        return Track(self.scaling.apply(x), self.style_rows(style, len(x)), self.input_rows(inputs, len(x)))
