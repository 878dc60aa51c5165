"""What a user can do with every temporal model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tsbm.engine.estimator import RandomState, check_count, random_generator
from tsbm.engine.likelihood import Likelihood
from tsbm.engine.machine import Machine
from tsbm.engine.partition import Annealing
from tsbm.engine.tensors import Floats, Tensor
from tsbm.engine.units import logits
from tsbm.engine.weights import Weights
from tsbm.errors import DivergenceError, TsbmError
from tsbm.temporal import imputation
from tsbm.temporal.core import TemporalCore
from tsbm.temporal.rollout import Draw, Rollout, Stream
from tsbm.temporal.scan import Scan
from tsbm.temporal.scoring import NO_PAST, sequence_likelihood
from tsbm.temporal.sequences import Array, is_one_sequence, named_sequences
from tsbm.temporal.styles import one_for_each
from tsbm.temporal.windows import Context, Reel, Track

KEPT_CELLS = 4_000_000
OVERFLOW = "the result overflowed; give data in the units that the model was fitted on."


class TemporalModel(TemporalCore):
    """A Boltzmann machine over each frame, shaped by what came before it.

    A subclass writes `declare_weights` and `conditional`, and if it is recurrent `initial_state`, `advance`
    and `n_unrolled`. See docs/extending.md.
    """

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
        return self._continue(seed, draw, 1, n_frames, style, inputs, random_state).squeeze(axis=0)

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
            return machine.chain(previous, gibbs_steps, sample_visibles=True)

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
        draw = self._smooth_draw(gibbs_steps, mean_field_steps)
        return Stream(self, self._as_seed(seed), draw, style, inputs, self._key(random_state))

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
        return self._at_each_frame(x, style, inputs, lambda machine, _, frame: machine.features(frame))

    def score(self, x: Any, y: Any = None, inputs: Any = None) -> float:
        """Return minus the one-step error: squared, summed over features, averaged over frames, then sequences."""
        predicted = self.predict(x, style=y, inputs=inputs)
        sequences = [self._as_frames(frames, name) for name, frames in named_sequences(x).items()]
        pairs = zip(sequences, [predicted] if is_one_sequence(x) else predicted, strict=True)
        errors = [np.square(true - guess)[1:].sum(axis=1).mean() for true, guess in pairs if len(true) > 1]
        if not errors:
            raise TsbmError(NO_PAST)
        return -float(np.mean(errors))

    def log_likelihood(
        self,
        x: Any,
        *,
        style: Any = None,
        inputs: Any = None,
        method: str = "auto",
        n_chains: int = 10,
        n_steps: int = 1000,
        reverse: bool = False,
        random_state: RandomState = None,
    ) -> Likelihood:
        """Return the mean log-probability of a frame given the true past: `.value`, `.error` and `.kind`.

        It is exact where a layer has at most 14 binary units, unless `method` is "ais". Otherwise each frame gets
        `n_chains` of annealed importance sampling, `n_steps` long, and with `reverse` as many back from the data.
        First frames are left out, as in `predict`, unless the model has `order` 0. So is a feature that was
        constant in training.
        """
        _, reel = self._read(x, style, inputs)
        base = logits(self.rates_) if self.visible == "binary" else None
        annealing = Annealing(method, n_chains, n_steps, reverse, random_generator(self._key(random_state)))
        result = sequence_likelihood(self, reel, annealing, base)
        if not np.isfinite(result.value):
            raise DivergenceError(OVERFLOW)
        return result.in_units_of(float(np.log(self.scale_[self.scale_ > 0]).sum()))

    def impute(self, x: Any, *, style: Any = None, inputs: Any = None) -> Array:
        """Return one (frames, features) sequence with each NaN filled from both sides, and the rest untouched.

        The values are those that make the whole sequence likeliest. Binary units get probabilities.

        >>> x[100:124, 2] = np.nan  # doctest: +SKIP
        >>> model.impute(x)[100:124, 2]  # doctest: +SKIP
        """
        return self._likeliest(x, 0.0, style, inputs)

    def denoise(self, x: Any, noise: Any, *, style: Any = None, inputs: Any = None) -> Array:
        """Return the likeliest sequence behind a noisy one, with its NaN filled as by `impute`.

        `noise` is the standard deviation, in the units of `x`: one for all, for each feature, or for each cell.

        >>> model.denoise(x, noise=[0.1, 0.1, 0])  # doctest: +SKIP
        """
        if self.visible == "binary":
            raise TsbmError("binary units have no noise to remove; set doubtful values to NaN, and use impute.")
        return self._likeliest(x, noise, style, inputs)

    def _likeliest(self, x: Any, noise: Any, style: Any, inputs: Any) -> Array:
        self._check_fitted()
        frames = self._as_frames(x, "the sequence", allow_nan=True)
        missing = np.isnan(frames)
        if missing.all():
            raise TsbmError("the sequence is all NaN; give at least one known value, or use generate.")
        deviations = _deviations(noise, frames.shape)
        precisions = np.divide(self.scale_, deviations, out=np.full(frames.shape, np.inf), where=deviations > 0) ** 2
        precisions[missing] = 0
        typical = np.where(missing, self.rates_ if self.visible == "binary" else self.mean_, frames)
        self._study()
        filled = imputation.impute(self, self.autoregressions_, self._track(typical, style, inputs), precisions)
        if not np.isfinite(filled).all():
            raise DivergenceError(OVERFLOW)
        return np.where(np.isinf(precisions), frames, self.scaling.undo(filled, like=frames))

    def _after_training(self, reel: Reel) -> None:
        self._unstudied: Reel | None = reel
        if reel.frames.size > KEPT_CELLS:
            self._study()

    def _study(self) -> None:
        """Learn what `impute` needs from the training frames, and let them go.

        That would be a quarter of a short fit, so it waits until it is needed, or the model is saved or pickled.
        """
        if reel := getattr(self, "_unstudied", None):
            self.autoregressions_ = {} if self.visible == "binary" else imputation.study(self, reel)
            self._unstudied = None

    def _get_state(self) -> dict[str, Any]:
        self._study()
        return super()._get_state()

    def __getstate__(self) -> Any:
        self._study()
        return super().__getstate__()

    def _as_seed(self, seed: Any) -> Array:
        self._check_fitted()
        frames = self._as_frames(seed, "the seed")
        if len(frames) < self.n_seed_frames:
            raise TsbmError(f"the seed has {len(frames)} frames; give at least {self.n_seed_frames}.")
        return frames

    def _smooth_draw(self, gibbs_steps: int, mean_field_steps: int) -> Draw:
        self._check_fitted()
        check_count("gibbs_steps", gibbs_steps, least=int(self.discrete_))
        check_count("mean_field_steps", mean_field_steps, least=int(gibbs_steps == 0))
        if self.discrete_:
            return lambda machine, previous: machine.chain(previous, gibbs_steps, sample_visibles=True)
        return lambda machine, previous: machine.chain(previous, gibbs_steps, mean_field_steps)

    def _continue(
        self, seed: Any, draw: Draw, n_runs: int, n_frames: int, style: Any, inputs: Any, random_state: RandomState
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
        compute: Callable[[Any, Tensor, Tensor], Tensor],
        finish: Callable[[Floats, Array], Array] = lambda values, like: values.astype(like.dtype),
    ) -> Any:
        """Apply `compute(machine, expected frame, true frame)`. Several sequences give a list."""
        sequences, reel = self._read(x, style, inputs)
        w = Weights.of(self.weights_)

        def formula(context: Context, frame: Tensor) -> list[Tensor]:
            machine = self.conditional(w, context)
            return [compute(machine, self.expected(machine, context), frame)]

        (values,) = Scan(self, w, reel, reel.starts, reel.starts + reel.lengths, formula).run()
        if not np.isfinite(values).all():
            raise DivergenceError(OVERFLOW)
        results = list(map(finish, np.split(values, np.cumsum(reel.lengths)[:-1]), sequences))
        return results[0] if is_one_sequence(x) else results

    def _read(self, x: Any, style: Any, inputs: Any) -> tuple[list[Array], Reel]:
        self._check_fitted()
        named = {name: self._as_frames(frames, name) for name, frames in named_sequences(x).items()}
        styles = [style] if is_one_sequence(x) else one_for_each(style, x, len(named), "style")
        return list(named.values()), self._reel_of(named, styles, one_for_each(inputs, x, len(named), "inputs"))


def _deviations(noise: Any, shape: tuple[int, ...]) -> Array:
    try:
        deviations = np.broadcast_to(np.asarray(noise, np.float64), shape)
    except (TypeError, ValueError):
        raise TsbmError(f"noise must be a number, one for each of {shape[1]} features, or one for each cell.") from None
    if not (deviations >= 0).all():
        raise TsbmError(f"noise is a standard deviation, so give 0 or more, not {deviations.min()}.")
    return deviations
