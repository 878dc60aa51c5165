"""What `fit` learns, and which frames and weights it may touch."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import tsbm
from tsbm.temporal import MODELS

PLAIN = {"n_hidden": 4, "order": 2, "n_epochs": 4, "batch_size": 20, "random_state": 0, "init": "random"}
PLAIN |= {"optimizer": "adam", "learning_rate": 0.01, "schedule": "constant", "weight_decay": 0.0}
PLAIN |= {"variance": "learned", "history_noise": 0.0, "lookahead": 0, "persistent": False, "cd_steps": 1}
PLAIN |= {"validation_fraction": 0.0, "patience": None, "standardize": True, "cd_from": "data"}


def make(name="CRBM", **settings):
    return getattr(tsbm, name)(**PLAIN | settings)


def noise(*lengths):
    rng = np.random.default_rng(0)
    return [rng.standard_normal((n, 3)) for n in lengths]


def changed(first, second):
    return {name for name, x in first.weights_.items() if (x != second.weights_[name]).any()}


@pytest.mark.parametrize("init", ["random", "data"])
def test_a_known_variance_is_recovered(init):
    deviations = np.array([0.01, 3.0, 200.0])
    x = noise(4000)[0] * deviations
    for t in range(1, len(x)):
        x[t] += x[t - 1] * [0.9, -0.5, 0.0]
    model = make(init=init, n_epochs=30, batch_size=100, schedule="cosine").fit(x + 1000)
    assert_allclose(model.variance_, deviations**2, rtol=0.12)
    assert model.log_likelihood(x[:1000] + 1000).value == pytest.approx(
        -np.log(deviations * np.sqrt(2 * np.pi * np.e)).sum(), abs=0.15
    )


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("CRBM", {"init": "data"}),
        ("CRBM", {"lookahead": 3, "persistent": True}),
        ("CRBM", {"visible": "binary", "init": "data"}),
        ("StackedCRBM", {}),
        ("RTRBM", {"order": 0, "n_steps_unrolled": 12}),
        ("RTRBM", {"order": 0, "n_steps_unrolled": 12, "persistent": True}),
        ("RNNRBM", {"n_recurrent": 3, "n_steps_unrolled": 12, "lookahead": 8}),
    ],
    ids=str,
)
def test_held_out_tails_are_never_trained_on(name, settings):
    clips = [np.abs(np.sin(x)) for x in noise(10, 60, 10)]
    others = [np.vstack([x[:-n], x[-n:] ** 3]) for x, n in zip(clips, (3, 28, 3), strict=True)]
    first, second = (make(name, validation_fraction=0.5, standardize=False, **settings).fit(x) for x in (clips, others))
    assert first.history_["validation_error"] != second.history_["validation_error"]
    assert not changed(first, second)


def test_early_stopping_keeps_the_best_epoch():
    # The tail alternates twice as slowly, so that learning the rest first helps there and then harms.
    x = np.r_[np.tile([1.0, -1], 150), np.tile([1.0, -1, -1, 1, -1, 1], 17)]
    settings = {"order": 1, "validation_fraction": 0.25, "learning_rate": 0.003}
    stopped = make(n_epochs=100, patience=3, **settings).fit(x)
    errors = stopped.history_["validation_error"]
    assert 1 < stopped.best_epoch_ == np.argmin(errors) + 1 == len(errors) - 3
    assert_equal(stopped.weights_, make(n_epochs=stopped.best_epoch_, **settings).fit(x).weights_)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("CRBM", {"lookahead": 0}), ("CRBM", {"lookahead": 2}), ("TRBM", {"n_steps_unrolled": 6})],
    ids=str,
)
def test_windows_never_cross_clips(name, settings):
    # Within a clip each frame is the one before; across the cut it is the opposite.
    clips = [np.full((n, 1), sign) for n in (2, 3, 7) * 5 for sign in (1.0, -1.0)]
    model = make(name, order=1, variance=1.0, n_epochs=300, schedule="cosine", **settings).fit(clips)
    assert_allclose([guess[-1, 0] for guess in model.predict(clips[:2])], [1, -1], atol=0.05)


def test_persistent_chains_find_the_shares_of_modes_that_one_step_cannot():
    # Both modes fit from the start, in equal shares. Only chains that cross over can tell that this is wrong.
    class TwoModes(tsbm.CRBM):
        def layout(self):
            starts = {"W": 5.0, "a": -2.5, "b": -15.0}
            return {k: replace(x, spread=0.0, start=starts.get(k, 0)) for k, x in super().layout().items()}

    x = (np.random.default_rng(0).random((400, 1)) < 0.9).repeat(6, axis=1)
    settings = {"n_hidden": 1, "visible": "binary", "optimizer": "momentum", "momentum": 0.0, "n_epochs": 200}
    settings |= {"learning_rate": {"default": 0.0, "b": 0.02}, "batch_size": 100}
    one_step, persistent = (
        TwoModes(**PLAIN | settings | {"persistent": flag}).fit(x).weights_["b"].item() + 15 for flag in (False, True)
    )
    assert persistent > 5 * abs(one_step)


@pytest.mark.parametrize("optimizer", ["adam", "momentum"])
def test_each_weight_moves_at_its_own_rate(optimizer):
    start, even, own = (
        make(optimizer=optimizer, learning_rate=rate, n_epochs=1, batch_size=99).fit(noise(50)).weights_
        for rate in (0.0, 0.01, {"default": 0.01, "A": 0.001, "b": 0.0})
    )
    for name, share in {"W": 1, "A": 0.1, "b": 0}.items():
        assert (even[name] != start[name]).all()
        assert_allclose(own[name] - start[name], share * (even[name] - start[name]), atol=1e-7)


@pytest.mark.parametrize("name", MODELS.values())
def test_the_papers_recipe_trains(name):
    model = getattr(tsbm, name).preset("paper", n_hidden=4, order=2, n_epochs=2, cd_steps=1, random_state=0)
    assert (model.optimizer, model.momentum, model.weight_decay) == ("momentum", 0.9, 2e-4)
    model.fit(noise(12))
    assert len(model.history_["train_error"]) >= 2
    assert_allclose(model.variance_, noise(12)[0].var(axis=0))


def test_the_crbm_recipe_slows_the_autoregression():
    assert tsbm.CRBM.preset("paper").learning_rate == {"default": 1e-3, "A": 1e-5}


@pytest.mark.parametrize(
    ("name", "settings", "trained"),
    [
        ("CRBM", {"pretrain": "autoencoder"}, ["W a b log_sigma", "A B", "W a b log_sigma A B"]),
        ("TRBM", {"pretrain": "autoencoder"}, ["W a b log_sigma", "A B C D", "W a b log_sigma A B C D"]),
        ("StackedCRBM", {"n_layers": 2}, ["1.W 1.A 1.B 1.a 1.b log_sigma", "2.W 2.A 2.B 2.a 2.b"]),
        (
            "HierarchicalFCRBM",
            {},
            ["W B a b log_sigma", "top.Wv top.Wh top.Ap top.Av top.Bp top.Bh top.a top.b"],
        ),
    ],
)
def test_each_stage_moves_only_its_own_weights(name, settings, trained):
    def after(n_stages):
        class Shortened(getattr(tsbm, name)):
            def stages(self):
                return [replace(stage, n_epochs=2) for stage in super().stages()[:n_stages]]

        return Shortened(**PLAIN | settings).fit(noise(12, 9))

    models = [after(n) for n in range(len(trained) + 1)]
    assert list(map(changed, models, models[1:])) == [set(names.split()) for names in trained]
    assert_array_equal(models[-1].history_["stage"], np.arange(len(trained)).repeat(2))


def test_diverging_training_raises_and_leaves_the_model_as_it_was():
    model = make().fit(noise(50))
    before = model.predict(noise(9))
    with pytest.raises(tsbm.DivergenceError, match="lower learning_rate"):
        model.set_params(optimizer="momentum", learning_rate=10.0).fit(noise(200)[0] + 5)
    assert_array_equal(model.predict(noise(9)), before)


@pytest.mark.parametrize("growth", [1.5, 1e30, np.nan])
def test_diverging_generation_raises(growth):
    model, (seed,) = make(order=1).fit(noise(50)), noise(5)
    model.weights_["A"][:] = growth * np.eye(3)
    stream = model.stream(seed)
    for attempt in (model.generate, model.forecast, lambda _, n: [stream.step() for _ in range(n)]):
        with pytest.raises(tsbm.DivergenceError, match="diverged at frame"):
            attempt(seed, 200)
