"""What every temporal model can do. A model itself only declares weights and writes `conditional`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import astuple
from typing import Any, Self

import numpy as np

from tsbm.engine.estimator import RandomState, check_count, random_generator, random_key
from tsbm.engine.rbm import Machine
from tsbm.engine.tensors import Floats, Tensor, exp
from tsbm.engine.units import Binary, Gaussian, Units
from tsbm.engine.weights import Weight, Weights, bias
from tsbm.errors import DivergenceError, TsbmError
from tsbm.temporal.fitting import Fitting
from tsbm.temporal.rollout import Draw, Rollout, Stream
from tsbm.temporal.scan import Scan
from tsbm.temporal.sequences import Array, Scaling, as_frames, as_sequences, is_one_sequence
from tsbm.temporal.settings import Settings
from tsbm.temporal.styles import Styles, one_for_each
from tsbm.temporal.windows import Context, Reel, Sizes, Track

PREDICTION_STEPS = 20  # of mean field


class TemporalModel(Settings, ABC):
    """A Boltzmann machine over each frame, shaped by what came before it."""

    # What a model says about itself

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

    def units(self, w: Weights) -> Units:
        if self.visible == "binary":
            return Binary()
        return Gaussian(exp(w.log_sigma) if self.variance == "learned" else math.sqrt(self.variance))

    # What a user calls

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

    def generate(
        self,
        seed: Any,
        n_frames: int,
        gibbs_steps: int = 30,
        *,
        mean_field_steps: int = 1,
        style: Any = None,
        inputs: Any = None,
        random_state: RandomState = None,
    ) -> Array:
        """Return a smooth continuation of `seed`, (n_frames, features).

        Each frame takes `gibbs_steps` from the one before, then `mean_field_steps` that leave the noise out.
        Where the training data was all 0 or 1, so are the frames. `style` and `inputs` cover the new frames,
        or the seed and the new frames. `random_state` defaults to the model's.

        >>> CRBM().fit(x).generate(x[:10], 100, random_state=0).shape  # doctest: +SKIP
        """
        check_count("n_frames", n_frames)
        draw = self._smooth_draw(gibbs_steps, mean_field_steps)
        return self._continue(seed, draw, 1, n_frames, style, inputs, random_state)[0]

    def forecast(
        self,
        seed: Any,
        horizon: int,
        n_samples: int = 100,
        *,
        gibbs_steps: int = 30,
        style: Any = None,
        inputs: Any = None,
        random_state: RandomState = None,
    ) -> Array:
        """Return draws of what follows `seed`, noise included, (n_samples, horizon, features)."""
        for name, count in ("horizon", horizon), ("n_samples", n_samples), ("gibbs_steps", gibbs_steps):
            check_count(name, count)

        def draw(machine: Machine, previous: Tensor) -> Tensor:
            return machine.gibbs(previous, gibbs_steps, sample_visibles=True)

        return self._continue(seed, draw, n_samples, horizon, style, inputs, random_state)

    def stream(
        self,
        seed: Any,
        gibbs_steps: int = 30,
        *,
        mean_field_steps: int = 1,
        style: Any = None,
        inputs: Any = None,
        random_state: RandomState = None,
    ) -> Stream:
        """Return an object whose `step()` gives `generate`'s frames one at a time. `inputs` are the seed's."""
        seed = self._as_seed(seed)
        draw = self._smooth_draw(gibbs_steps, mean_field_steps)
        # Until a style or inputs are given, the seed counts as having average ones.
        n_styles, n_inputs = self.sizes.style, len(self.input_mean_)
        track = Track(
            self.scaling.apply(seed),
            np.zeros((len(seed), n_styles), np.float32)
            if style is None
            else self.style_rows(style, len(seed)),
            np.zeros((len(seed), n_inputs), np.float32)
            if inputs is None
            else self.input_rows(inputs, len(seed)),
        )
        return Stream(self, Rollout(self, track, draw, 1, 1, self._key(random_state)), seed, style)

    def predict(self, x: Any, *, style: Any = None, inputs: Any = None) -> Any:
        """Return each frame's mean-field mean given the true past, padded with `x[0]`. Like `x`; row 0 is NaN."""

        def finish(means: Floats, like: Array) -> Array:
            predicted = self.scaling.undo(means, like)
            predicted[0] = np.nan
            return predicted

        return self._at_each_frame(x, style, inputs, lambda _, expected, frame: expected, finish)

    def score_samples(self, x: Any, *, style: Any = None, inputs: Any = None) -> Any:
        """Return how much likelier each frame is than the predicted one, in nats, (frames,). Low is unusual."""
        return self._at_each_frame(
            x,
            style,
            inputs,
            lambda machine, expected, frame: machine.free_energy(expected) - machine.free_energy(frame),
            lambda scores, like: scores[:, 0].astype(like.dtype),
        )

    def transform(self, x: Any, *, style: Any = None, inputs: Any = None) -> Any:
        """Return the hidden units' probabilities at each frame, (frames, n_hidden)."""
        return self._at_each_frame(
            x,
            style,
            inputs,
            lambda machine, _, frame: machine.hidden(frame),
            lambda h, like: h.astype(like.dtype),
        )

    def score(self, x: Any, y: Any = None, inputs: Any = None) -> float:
        """Return minus the one-step error: squared, summed over features, averaged over frames, then sequences."""
        sequences = list(as_sequences(x).values())
        styles, signals = one_for_each(y, len(sequences), "y"), one_for_each(inputs, len(sequences), "inputs")
        pairs = zip(sequences, self.predict(sequences, style=styles, inputs=signals), strict=True)
        return -float(np.mean([np.square(true - guess)[1:].sum(axis=1).mean() for true, guess in pairs]))

    @property
    def n_seed_frames(self) -> int:
        """The length of the shortest seed."""
        return self.order

    @property
    def variance_(self) -> Array:
        """Each Gaussian visible's variance given the hidden units, in the caller's units."""
        learned = self.variance == "learned"
        return self.scale_**2 * (
            np.exp(2 * self.weights_["log_sigma"][0]) if learned else float(self.variance)
        )

    # What the rest of the package uses

    @property
    def samples_visibles(self) -> bool:
        """Tell if training draws the visibles. A variance cannot be learned from their means."""
        return self.visible == "binary" or self.variance == "learned"

    @property
    def scaling(self) -> Scaling:
        return Scaling(self.mean_, self.scale_)

    @property
    def sizes(self) -> Sizes:
        n = self.n_features_in_
        return Sizes(n, n * self.order, len(self.style_mean_), len(self.input_mean_))

    def reel(self, tracks: Sequence[Track]) -> Reel:
        return Reel(tracks, self.order, run_out=self.n_unrolled - 1)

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
        if self.visible == "gaussian" and self.variance == "learned":
            layout["log_sigma"] = bias(self.n_features_in_, floor=math.log(self.min_variance) / 2)
        return layout

    def _fit(self, named: dict[str, Array], y: Any, inputs: Any) -> None:
        sequences = list(named.values())
        for name, x in named.items():
            self._check_range(x, name)
            if len(x) <= self.order:
                raise TsbmError(
                    f"{name} has {len(x)} frames, but order={self.order} needs at least {self.order + 1}; "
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
        monitor = Fitting(self, reel, rng).run(w, layout)
        self.weights_, self.history_, self.best_epoch_ = w.arrays(), monitor.history, monitor.best_epoch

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

    def _key(self, random_state: RandomState) -> int:
        return random_key(self.random_state if random_state is None else random_state)

    def _track(self, x: Array, style: Any, inputs: Any) -> Track:
        return Track(self.scaling.apply(x), self.style_rows(style, len(x)), self.input_rows(inputs, len(x)))

    def _as_seed(self, seed: Any) -> Array:
        self._check_fitted()
        frames = as_frames(seed, "the seed", self.n_features_in_)
        self._check_range(frames, "the seed")
        if len(frames) < self.n_seed_frames:
            raise TsbmError(f"the seed has {len(frames)} frames; give at least {self.n_seed_frames}.")
        return frames

    def _smooth_draw(self, gibbs_steps: int, mean_field_steps: int) -> Draw:
        self._check_fitted()
        check_count("gibbs_steps", gibbs_steps, least=int(self.discrete_))
        check_count("mean_field_steps", mean_field_steps, least=int(gibbs_steps == 0))
        if self.discrete_:
            return lambda machine, previous: machine.gibbs(previous, gibbs_steps, sample_visibles=True)
        return lambda machine, previous: machine.mean_field(
            machine.gibbs(previous, gibbs_steps, sample_visibles=False), mean_field_steps
        )

    def _continue(
        self,
        seed: Any,
        draw: Draw,
        n_runs: int,
        n_frames: int,
        style: Any,
        inputs: Any,
        random_state: RandomState,
    ) -> Array:
        seed = self._as_seed(seed)

        def from_seed_on(encode: Callable[[Any, int], Floats], given: Any) -> list[Floats]:
            if np.shape(given)[:1] == (len(seed) + n_frames,):
                return np.split(encode(given, len(seed) + n_frames), [len(seed)])
            rows = encode(given, n_frames)
            return [rows[:1].repeat(len(seed), axis=0), rows]

        styles, signals = from_seed_on(self.style_rows, style), from_seed_on(self.input_rows, inputs)
        track = Track(self.scaling.apply(seed), styles[0], signals[0])
        rollout = Rollout(self, track, draw, n_runs, n_frames, self._key(random_state))
        return self.scaling.undo(rollout.run(styles[1], signals[1]).swapaxes(0, 1), like=seed)

    def _at_each_frame(
        self,
        x: Any,
        style: Any,
        inputs: Any,
        compute: Callable[[Machine, Tensor, Tensor], Tensor],
        finish: Callable[[Floats, Array], Array],
    ) -> Any:
        """Apply `compute(machine, expected frame, true frame)`. Several sequences give a list."""
        self._check_fitted()
        named, single = as_sequences(x, n_features=self.n_features_in_), is_one_sequence(x)
        for name, frames in named.items():
            self._check_range(frames, name)
        styles = [style] if single else one_for_each(style, len(named), "style")
        signals = one_for_each(inputs, len(named), "inputs")
        reel = self.reel([self._track(*parts) for parts in zip(named.values(), styles, signals, strict=True)])
        w = Weights.of(self.weights_)

        def formula(context: Context, frame: Tensor) -> list[Tensor]:
            machine = self.conditional(w, context)
            return [
                compute(machine, machine.mean_field(context.previous(frame.cols), PREDICTION_STEPS), frame)
            ]

        (values,) = Scan(self, w, reel, reel.starts, reel.starts + reel.lengths, formula).run()
        if not np.isfinite(values).all():
            raise DivergenceError(
                "the result overflowed; give data in the units that the model was fitted on."
            )
        results = list(map(finish, np.split(values, np.cumsum(reel.lengths)[:-1]), named.values()))
        return results[0] if single else results
