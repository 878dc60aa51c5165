"""Each stage's gradient against finite differences of its twin's loss, with the chains' ends held fixed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, log_softmax, logsumexp

from tsbm.engine.gradients import gradients
from tsbm.engine.machine import Machine
from tsbm.engine.program import evaluate
from tsbm.engine.tensors import Variable, detach, less
from tsbm.engine.weights import Weights
from tsbm.static import drbm, multilayer_drbm
from tsbm.static.fitting import Lesson, Memory
from tsbm.static.lateral import LateralRBM
from tsbm.static.rows import Batch

N = 25  # the batch size
LABELS = np.eye(3)[np.arange(N) % 3]


def cases(names):
    return pytest.mark.parametrize("case", names, indirect=True)


@pytest.fixture
def end_chains_at(monkeypatch):
    """Give every chain this value, but its own gradient, which a loss must not follow."""
    fantasies = []
    for kind in (Machine, LateralRBM):

        def chain(self, *arguments, original=kind.chain, **options):
            end = original(self, *arguments, **options)
            return Variable(fantasies[-1]) + (end - detach(end))

        monkeypatch.setattr(kind, "chain", chain)
    return fantasies.append


def check(model, number, cost, v, labels=None, unlabelled=None):
    stage, w = model.stages(partial=False)[number], Weights.of(model.weights_, constant=False)
    batch = Batch(Variable(v), extra=None if labels is None else Variable(labels))
    lesson = Lesson(batch, None if unlabelled is None else Batch(Variable(unlabelled)), Variable(9.0), Memory())
    names = [x for x, weight in model.layout().items() if weight.pace and x in (stage.weights or w)]
    slopes = gradients(stage.loss(w, lesson), [w[x] for x in names])
    slopes = evaluate(*(slope or 0 * w[x] for slope, x in zip(slopes, names, strict=True)))
    start, rng = {x: value.astype(float) for x, value in model.weights_.items()}, np.random.default_rng(0)
    for x, slope in zip(names, slopes, strict=True):
        step = 1e-5 * rng.standard_normal(slope.shape)
        expected = (cost(start | {x: start[x] + step}) - cost(start | {x: start[x] - step})) / 2e-5
        assert (slope * step).sum() / 1e-5 == pytest.approx(expected, rel=2e-3, abs=1e-4), x
    assert sum(slope.any() for slope in slopes) >= 3


def data_and_fantasy(case):
    return case.units(case.X[:N]), case.units(case.X[-N:])


def sparsity(model, *layers):
    target = model.sparsity_target
    means = np.hstack(layers).mean(axis=0)
    return -model.sparsity_cost * np.sum(target * np.log(means) + (1 - target) * np.log(1 - means)) if target else 0


@cases(
    [
        *("RBM binary", "RBM binary centering=False", "RBM real", "RBM real variance=0.6", "RBM categorical"),
        *("RBM real visible=spike_slab", "RBM binary persistent=True", "RBM real sparsity_target=0.1 sparsity_cost=3"),
        *("SemiRestrictedBM binary", "SemiRestrictedBM binary persistent=False", "SemiRestrictedBM real"),
        *("ImplicitMixtureRBM binary", "ImplicitMixtureRBM real"),
    ]
)
def test_contrastive_divergence(case, end_chains_at):
    v, fantasy = data_and_fantasy(case)
    end_chains_at(fantasy)

    def cost(w):
        penalty = sparsity(case.model, case.layers(w)[0].hidden(v)) if case.name == "RBM" else 0
        return np.mean(case.log_weight(w, fantasy) - case.log_weight(w, v)) + penalty

    check(case.model, 0, cost, v)


@cases(["DBN binary n_hidden=3,2,3", "DBN real n_hidden=3,2 sparsity_target=0.2", "SemiRestrictedBM real n_hidden=3,2"])
def test_each_layer_learns_the_probabilities_below_it(case, end_chains_at):
    below = v = case.units(case.X[:N])
    for k, rbm in enumerate(case.layers(case.w)):
        fantasy = np.random.default_rng(k).integers(2, size=below.shape)
        end_chains_at(fantasy)

        def cost(w, k=k, below=below, fantasy=fantasy):
            own = case.layers(w)[k]
            return np.mean(own.log_weight(fantasy) - own.log_weight(below)) + sparsity(case.model, own.hidden(below))

        check(case.model, k, cost, v)
        below = rbm.hidden(below)


@cases([f"DBM {x} n_sweeps=30" for x in ("binary n_hidden=3,2", "real n_hidden=3,2", "binary n_hidden=3,2,3")])
def test_a_deep_machine_raises_its_bound(case, end_chains_at):
    (v, dream), twin = data_and_fantasy(case), case.deep(case.w)
    second = np.random.default_rng(0).integers(2, size=(N, 2))
    end_chains_at(np.hstack([dream, second]))
    q, chain = twin.mean_field(v), [twin.first.signal(dream), None, second, None]
    for k in range(1, len(q) + 1, 2):
        chain[k] = twin.conditional(k, chain)

    def cost(w):
        return np.mean(case.deep(w).negative_energy(dream, *chain[1 : len(q) + 1]) - case.deep(w).bound(v, q))

    check(case.model, 0, cost, v)


def labelled_costs(case, w, v, dream, dream_labels):
    """Return `-log p(y | v)`, and the loss of contrastive divergence on `(v, y)`."""
    joint = case.by_component(w, v)
    contrast = (dream_labels * case.by_component(w, dream) - LABELS * joint).sum() / N
    return -(LABELS * log_softmax(joint, axis=1)).sum() / N, contrast


SHARES = {"discriminative": (1, 0), "generative": (0, 1), "hybrid": (1, 0.3)}


@cases(
    [
        f"DRBM {kind} objective={objective} generative_weight=0.3 unlabelled_weight=0.7"
        for kind in ("binary hidden=binary", "real hidden=spin", "binary persistent=True")
        for objective in SHARES
    ]
)
@pytest.mark.parametrize("semi_supervised", [False, True])
def test_the_drbms_objectives(case, semi_supervised, end_chains_at, monkeypatch):
    (v, dream), dream_labels = data_and_fantasy(case), LABELS[::-1, ::-1]
    more = case.units(case.X[7 : 7 + N]) if semi_supervised else None
    end_chains_at(np.hstack([dream, dream_labels]))
    monkeypatch.setattr(drbm, "categorical", lambda p: Variable(LABELS))

    def cost(w):
        unlabelled = labelled_costs(case, w, more, dream, dream_labels)[1] if semi_supervised else 0
        return np.dot(SHARES[case.model.objective], labelled_costs(case, w, v, dream, dream_labels)) + 0.7 * unlabelled

    check(case.model, 0, cost, v, LABELS, more)


@cases([f"ClassRBMs {kind} objective={x} generative_weight=0.3" for kind in ("binary", "real") for x in SHARES])
def test_class_rbms_learn_their_own_rows_and_the_levels_learn_the_labels(case, end_chains_at):
    v, dream = data_and_fantasy(case)
    end_chains_at(dream)

    def cost(w):
        levels, _ = labelled_costs(case, case.w | {"level": w["level"]}, v, dream, LABELS)
        return np.dot(SHARES[case.model.objective], labelled_costs(case, w, v, dream, LABELS)) + levels

    check(case.model, 0, cost, v, LABELS)


def scrambled(model, spread=0.5):
    rng = np.random.default_rng(0)
    for key, weight in model.layout().items():
        if weight.pace:
            model.weights_[key][:] = rng.normal(0, spread, (weight.rows, weight.cols))
    return model


@pytest.mark.parametrize("persistent", [False, True])
def test_replicated_softmax(small, table, end_chains_at, twins, persistent):
    v, h = table[0][:N], twins.states(3)
    end_chains_at(dream := v[:, ::-1])
    model = scrambled(small("ReplicatedSoftmax", n_hidden=3, n_epochs=1, persistent=persistent).fit(v), 0.2)

    def log_weight(w, counts):
        lengths = counts.sum(axis=1, keepdims=True)
        links = (counts - lengths * w["v_mean"]) @ w["W"] @ (h - w["h_mean"]).T
        return logsumexp(counts @ w["a"].T + lengths * (w["b"] @ h.T) + links, axis=1)

    check(model, 0, lambda w: np.mean(log_weight(w, dream) - log_weight(w, v)), v)


def test_multilayer_drbm(small, table, monkeypatch):
    model, rng = scrambled(small("MultilayerDRBM", n_hidden=3, n_layer_units=5).fit(*table)), np.random.default_rng(0)
    v, noise = rng.normal(size=(N, 9)), rng.logistic(size=(model.n_draws, N, 5))
    draws = iter(noise)
    monkeypatch.setattr(multilayer_drbm, "bernoulli", lambda logits: less(Variable(next(draws)), logits))

    def cost(w):
        z = np.sign(2 * (w["b0"] + v @ w["W0"]) - noise)
        inputs = (w["b"] + (z - w["v_mean"]) @ w["W"])[:, :, None] + w["U"]
        given_z = np.exp(log_softmax(w["d"] + np.log(np.cosh(inputs)).sum(axis=3), axis=2))
        return -(LABELS * np.log(given_z.mean(axis=0))).sum() / N

    check(model, 0, cost, v, LABELS)


@pytest.mark.parametrize("visible", ["binary", "gaussian"])
@pytest.mark.parametrize("name", ["DeepAutoencoder", "DBNClassifier", "DBMClassifier"])
def test_fine_tuning_is_backpropagation(small, table, name, visible):
    X, y = table
    model = scrambled(
        small(name, n_hidden=(4, 3), n_epochs=1, visible=visible, dropout=0, input_dropout=0).fit(X > 1, y)
    )
    v = np.random.default_rng(0).integers(2, size=(N, 9))

    def cost(w):
        sigma = np.exp(w["log_sigma"]) if visible == "gaussian" else 1
        own = {key.removeprefix("tuned."): value for key, value in w.items()}
        if name == "DBMClassifier":
            beliefs = model.infer(model.coding_.decode(v), n_sweeps=1)[1]
            above = (beliefs - w["mean2"]) @ w["tuned.W2"].T
            h = expit(w["tuned.b1"] + (v - w["mean0"]) / sigma @ w["tuned.W1"] + above)
            h = expit(w["tuned.b2"] + (h - w["mean1"]) @ w["tuned.W2"])
        else:
            h = expit(w["tuned.1.b"] + (v - w["1.v_mean"]) / sigma @ w["tuned.1.W"])
            h = expit(w["tuned.2.b"] + (h - w["2.v_mean"]) @ w["tuned.2.W"])
        if name != "DeepAutoencoder":
            return -(LABELS * log_softmax(own["d"] + h @ own["U"], axis=1)).sum() / N
        drive = (expit(w["tuned.2.a"] + (h - w["2.h_mean"]) @ own["2.V"]) - w["1.h_mean"]) @ own["1.V"]
        if visible == "gaussian":
            return -stats.norm.logpdf(v, w["tuned.1.a"] + sigma * drive, sigma).sum() / N
        return -stats.bernoulli.logpmf(v, expit(w["tuned.1.a"] + drive)).sum() / N

    check(model, -1, cost, v, LABELS)


@cases(
    [
        *("RBM binary", "RBM real", "RBM categorical", "SemiRestrictedBM binary", "SemiRestrictedBM real"),
        *("DBN real n_hidden=3,2", "SemiRestrictedBM real n_hidden=3,2", "DBM real n_hidden=3,2 n_sweeps=30"),
    ]
)
def test_recentring_leaves_the_distribution_as_it_was(case):
    w, v = Weights.of(case.model.weights_, constant=False), case.units(case.X)
    for stage in case.model.stages(partial=False):
        stage.centring.program(w, Batch(Variable(v))).run()
    moved = {key: value.astype(float) for key, value in w.arrays().items()}
    assert max(abs(moved[key] - case.w[key]).max() for key in moved if "mean" in key) > 0.02
    change = case.log_weight(moved, v) - case.log_weight(case.w, v)
    assert_allclose(change, change[0], atol=1e-4)
