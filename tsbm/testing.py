"""The contract that every temporal model keeps, as checks that you can run on your own."""

import itertools
import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal, assert_equal, assert_raises
from sklearn.base import clone

from tsbm.engine.model_files import load
from tsbm.errors import TsbmError
from tsbm.temporal.base import TemporalModel
from tsbm.temporal.sequences import Array

N_FEATURES = 4


def check_model(model: TemporalModel) -> None:
    """Fit copies of an unfitted model on 4 features, and raise `AssertionError` at the first broken promise.

    Give it small settings. Its class must be registered, as it is saved and loaded.

    >>> check_model(tsbm.CRBM(n_hidden=8))  # doctest: +SKIP
    """
    trial = Trial(model)
    for check in CHECKS:
        check(trial)


class Trial:
    """A model fitted on noisy waves, in two styles and with an input, and a sequence that it has not seen."""

    def __init__(self, model: TemporalModel) -> None:
        rng = np.random.default_rng(0)
        self.binary = model.visible == "binary"

        def waves(length: int, pace: float) -> tuple[Array, Array]:
            phase = pace * np.arange(length)[:, None] + rng.uniform(0, 7)
            x = np.sin(phase + np.arange(N_FEATURES)) + 0.1 * rng.standard_normal((length, N_FEATURES))
            return (x > 0) * 1.0 if self.binary else 50 + x * [1, 2, 5, 10], np.cos(phase)

        data = [waves(length, pace) for length, pace in ((400, 0.3), (330, 0.6), (model.n_seed_frames + 2, 0.3))]
        self.training = ([x for x, _ in data], ["slow", "fast", "slow"], [signal for _, signal in data])
        self.blank = clone(model).set_params(random_state=0)
        self.model: TemporalModel = clone(self.blank).fit(*self.training)
        self.x, self.inputs = waves(60, 0.3)
        self.seed = self.x[:20]

    def call(self, verb: str, *arguments: Any, n_inputs: int = 60, model: Any = None, **options: Any) -> Any:
        given = {"style": "slow", "inputs": self.inputs[:n_inputs]} | options
        return getattr(model or self.model, verb)(*arguments, **given)

    def generate(self, **options: Any) -> Any:
        return self.call("generate", self.seed, 40, **{"random_state": 1} | options)


def _require(holds: Any, promise: str) -> None:
    if not holds:
        raise AssertionError(promise)


def check_shapes(t: Trial) -> None:
    draws, features = t.call("forecast", t.seed, 40, 7), t.call("transform", t.x)
    assert_equal((t.generate().shape, draws.shape), ((40, N_FEATURES), (7, 40, N_FEATURES)))
    assert_equal((t.call("score_samples", t.x).shape, len(features)), ((60,), 60))
    _require(np.isfinite(draws).all() and np.ptp(draws, axis=0).any(), "forecasts are finite, and differ")
    _require(0 <= features.min() <= features.max() <= 1 + 1e-5, "transform returns probabilities")
    _require(not t.binary or np.isin(draws, (0, 1)).all(), "binary units draw 0 or 1")


def check_it_learns(t: Trial) -> None:
    predicted = t.call("predict", t.x)
    _require(np.isnan(predicted[0]).all(), "the first frame has no prediction")
    error, spread = np.square(predicted - t.x)[10:].mean(), t.x.var(axis=0).mean()
    _require(error < spread / 2, f"predictions halve the variance of waves: {error:.3g} of {spread:.3g} is left")
    shuffled = np.random.default_rng(0).permutation(t.x)
    scores = [t.call("score_samples", x).mean() for x in (t.x, shuffled)]
    _require(scores[0] > scores[1], "frames in order score higher than shuffled ones")


def check_the_future_is_unseen(t: Trial) -> None:
    changed = np.vstack([t.x[:30], t.x[:29:-1]])
    assert_array_equal(t.call("predict", t.x)[:31], t.call("predict", changed)[:31])


def check_continuations_start_from_the_seed(t: Trial) -> None:
    if not t.binary:  # Binary frames are drawn.
        first = t.generate(gibbs_steps=0, mean_field_steps=t.model.n_prediction_steps)[0]
        assert_allclose(first, t.call("predict", t.x)[len(t.seed)], rtol=1e-3, atol=1e-3)


def check_sequences_stay_apart(t: Trial) -> None:
    together = t.call("predict", [t.x[:33], t.x, t.x[:1]], inputs=[t.inputs[:n] for n in (33, 60, 1)])
    assert_allclose(together[1], t.call("predict", t.x), rtol=1e-3, atol=1e-3)


def check_random_states(t: Trial) -> None:
    assert_array_equal(t.generate(), t.generate(model=clone(t.blank).fit(*t.training)))
    first, second = (t.call("forecast", t.seed, 40, 3, random_state=state) for state in (1, 2))
    _require((first != second).any(), "another random_state gives other draws")


def check_streaming(t: Trial) -> None:
    stream = t.call("stream", t.seed, n_inputs=20, random_state=1)
    assert_array_equal([stream.step(inputs=row) for row in t.inputs[20:]], t.generate())


def check_styles(t: Trial) -> None:
    assert_array_equal(t.generate(style={"slow": 2.0}), t.generate())
    _require(np.isfinite(t.generate(style={"slow": 0.5, "fast": 0.5})).all(), "styles blend")
    slow, fast = (t.call("predict", t.x, style=style)[1:] for style in ("slow", "fast"))
    _require((slow != fast).any(), "the style has an effect")


def check_saving(t: Trial) -> None:
    with tempfile.TemporaryDirectory() as folder:
        t.model.save(Path(folder) / "model.h5")
        copies = [load(Path(folder) / "model.h5"), pickle.loads(pickle.dumps(t.model))]
    for copy in copies:
        _require(type(copy) is type(t.model), "a model comes back as its own class")
        assert_array_equal(t.generate(model=copy), t.generate())


def check_imputation(t: Trial) -> None:
    missing = np.random.default_rng(0).random(t.x.shape) < 0.2
    missing[0, 0] = missing[30] = True
    filled = t.call("impute", np.where(missing, np.nan, t.x))
    assert_array_equal(filled[~missing], t.x[~missing])
    error, spread = (np.square(guess - t.x)[missing].mean() for guess in (filled, t.x.mean(axis=0)))
    _require(error < spread / 2, "gaps are filled with half the mean's squared error")
    gappy = np.where(np.arange(60)[:, None] // 2 == 15, np.nan, t.x)
    changed = np.vstack([gappy[:32], t.x[::-1][:28]])
    _require((t.call("impute", gappy) != t.call("impute", changed))[30].any(), "what follows a gap bears on it")


def check_likelihood(t: Trial) -> None:
    found = t.call("log_likelihood", t.x[:20], n_inputs=20)
    annealed = t.call("log_likelihood", t.x[:20], n_inputs=20, method="ais", n_steps=3000, random_state=1)
    margin = 0.1 + 5 * (found.error + annealed.error)
    _require(abs(found.value - annealed.value) < margin, f"two ways agree: {found} and {annealed}")
    if t.binary and not found.error and found.kind != "bound":
        total = 0.0
        before = t.call("log_likelihood", t.x[:9], n_inputs=9)
        for frame in itertools.product((0, 1), repeat=N_FEATURES):
            after = t.call("log_likelihood", np.vstack([t.x[:9], frame]), n_inputs=10)
            total += np.exp(after.value * after.n_cases - before.value * before.n_cases)
        assert_allclose(total, 1, rtol=1e-3, err_msg="the probabilities of all next frames add up to 1")


def check_refusals(t: Trial) -> None:
    with_gap = np.vstack([t.x[:-1], np.full(N_FEATURES, np.nan)])
    for attempt in (
        lambda: t.generate(model=t.blank),
        lambda: t.generate(style="unheard of"),
        lambda: t.generate(n_inputs=5),
        lambda: t.call("generate", t.seed[: t.model.n_seed_frames - 1], 60),
        lambda: t.call("predict", t.x[:, :-1]),
        lambda: clone(t.blank).fit(with_gap),
    ):
        assert_raises(TsbmError, attempt)


CHECKS: list[Callable[[Trial], None]] = [
    check_shapes,
    check_it_learns,
    check_the_future_is_unseen,
    check_continuations_start_from_the_seed,
    check_sequences_stay_apart,
    check_random_states,
    check_streaming,
    check_styles,
    check_saving,
    check_imputation,
    check_likelihood,
    check_refusals,
]
