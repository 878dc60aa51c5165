"""Free energies, likelihoods, bounds and conditionals against enumeration."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, log_softmax, logsumexp, softmax

RBMS = [
    "RBM binary",
    "RBM binary n_hidden=6",
    "RBM binary centering=False",
    "RBM real",
    "RBM real variance=0.6",
    "RBM real visible=spike_slab",
    "RBM categorical",
    "SemiRestrictedBM binary",
    "SemiRestrictedBM real",
    "DBN binary n_hidden=3,",
    "DBM real n_hidden=3,",
]
CLASSIFIERS = [
    *(f"DRBM {kind} hidden={hidden}" for kind in ("binary", "real") for hidden in ("binary", "spin")),
    "ClassRBMs binary",
    "ClassRBMs real",
]
MIXTURES = ["ImplicitMixtureRBM binary", "ImplicitMixtureRBM real"]
DBNS = ["DBN binary n_hidden=3,2", "DBN real n_hidden=3,2", "DBN binary n_hidden=3,2,3"]
DBMS = [f"DBM {x} n_sweeps=30" for x in ("binary n_hidden=3,2", "real n_hidden=3,2", "binary n_hidden=3,2,3")]


def cases(names):
    return pytest.mark.parametrize("case", names, indirect=True)


@cases(RBMS + CLASSIFIERS + MIXTURES)
def test_scores_are_log_probabilities_but_for_a_constant(case):
    assert np.ptp(case.model.score_samples(case.X) - case.log_p[case.picks]) < 1e-4


@cases([*RBMS, *CLASSIFIERS, *MIXTURES, *DBNS, *DBMS, "SemiRestrictedBM real n_hidden=3,2"])
def test_exact_likelihood(case):
    found = case.model.log_likelihood(case.X)
    assert (found.kind, found.error, found.n_cases) == ("exact", 0, len(case.X))
    assert found.value == pytest.approx(case.log_p[case.picks].mean(), abs=1e-4)


@cases(RBMS[3:] + RBMS[:1] + CLASSIFIERS[3:5] + MIXTURES[1:])
def test_annealing_finds_the_likelihood_from_both_sides(case):
    found = case.model.log_likelihood(case.X, method="ais", n_chains=100, n_steps=500)
    true = case.log_p[case.picks].mean()
    assert found.kind == "AIS"
    assert 0 < found.error < 0.05
    assert abs(found.value - true) < 4 * found.error
    assert abs(found.reverse - true) < 0.1


@cases(["RBM real"])
def test_the_error_of_annealing_is_its_spread(case):
    runs = [case.model.log_likelihood(case.X, method="ais", n_steps=50, random_state=k) for k in range(20)]
    assert np.std([run.value for run in runs]) == pytest.approx(np.mean([run.error for run in runs]), rel=0.5)


@cases(DBNS)
def test_a_belief_nets_bound(case, twins):
    *lower, top = case.layers(case.w)
    inputs = [case.units(case.X), *(twins.states(len(rbm.b)) for rbm in lower)]
    bound = top.log_weight(inputs[-1])
    for k, rbm in reversed(list(enumerate(lower))):
        log_q = twins.log_bernoulli(inputs[k + 1], rbm.hidden_logits(inputs[k]))
        bound = (np.exp(log_q) * (rbm.log_p_visible(inputs[k]) - log_q + bound)).sum(axis=1)
    gap = np.mean(case.log_weight(case.w, inputs[0]) - bound)
    found = case.model.log_likelihood(np.tile(case.X, (100, 1)), method="bound")
    assert found.kind == "bound"
    assert 0 < 5 * found.error < gap
    assert found.value == pytest.approx(case.log_p[case.picks].mean() - gap, abs=0.03)


@cases(DBMS)
def test_a_deep_machines_bound(case):
    twin, v = case.deep(case.w), case.units(case.X)
    q = twin.mean_field(v)
    gaps = twin.log_weight(v) - twin.bound(v, q)
    expected = np.mean(case.log_p[case.picks] - gaps)
    assert gaps.min() > 0
    assert_allclose(np.hstack(case.model.infer(case.X)), np.hstack(q), atol=1e-4)
    assert_allclose(case.model.transform(case.X), q[-1], atol=1e-4)
    found = case.model.log_likelihood(case.X, method="bound")
    assert (found.kind, found.value) == ("bound", pytest.approx(expected, abs=1e-4))
    annealed = case.model.log_likelihood(case.X, method="ais", n_steps=500)
    assert abs(annealed.value - expected) < 4 * annealed.error < 0.2
    assert abs(annealed.reverse - expected) < 0.1


@cases(DBMS[2:])
def test_suppressed_and_clamped_inference_ends_at_a_fixed_point(case):
    twin, shifts, state = case.deep(case.w), [0.5, 2.0, 1.0], [1.0, 0.0, 1.0]
    layers = [case.X, *case.model.infer(case.X, suppression=shifts, clamp={3: state})]
    assert_allclose(layers[3], np.tile(state, (len(case.X), 1)))
    for k in (1, 2):
        assert_allclose(layers[k], twin.conditional(k, layers, shifts[k - 1]), atol=1e-4)


@cases([*RBMS[:5], *RBMS[6:9], *DBNS])
def test_features_are_the_hidden_units_probabilities(case):
    h = case.units(case.X)
    for rbm in case.layers(case.w):
        h = rbm.hidden(h)
    assert_allclose(case.model.transform(case.X), h, atol=1e-5)


@cases(["RBM binary", "RBM real", "RBM categorical", "SemiRestrictedBM real"])
def test_inverse_transform_is_the_conditional_mean(case, twins):
    given_hidden = softmax(case.layers(case.w)[0].log_joint(case.units(case.support)), axis=0)
    expected = (
        case.support[given_hidden.argmax(axis=0)] if case.kind == "categorical" else given_hidden.T @ case.support
    )
    assert_allclose(case.model.inverse_transform(twins.states(3)), expected, rtol=1e-4, atol=1e-5)


@cases(CLASSIFIERS)
def test_class_probabilities(case):
    expected = log_softmax(case.by_component(case.w, case.units(case.X)), axis=1)
    assert_allclose(case.model.predict_log_proba(case.X), expected, atol=1e-4)


@cases(MIXTURES)
def test_responsibilities(case):
    expected = softmax(case.by_component(case.w, case.units(case.X)), axis=1)
    assert_allclose(case.model.responsibilities(case.X), expected, atol=1e-5)


def test_a_multilayer_drbm_averages_over_its_stochastic_layer(small, table, twins):
    X, y = table
    model = small("MultilayerDRBM", n_hidden=3, n_layer_units=4, n_prediction_draws=300, n_epochs=1).fit(X, y)
    rng = np.random.default_rng(0)
    for key in ("W0", "b0", "W", "b", "U", "d"):
        model.weights_[key][:] = rng.normal(0, 0.4 if key == "W0" else 1, model.weights_[key].shape)
    w, z, h = model.weights_, 2 * twins.states(4) - 1, 2 * twins.states(3) - 1
    given_z = softmax(w["d"] + logsumexp(((w["b"] + (z - w["v_mean"]) @ w["W"])[:, None] + w["U"]) @ h.T, 2), axis=1)
    p_z = softmax((w["b0"] + (X - X.mean(axis=0)) / X.std(axis=0) @ w["W0"]) @ z.T, axis=1)
    assert_allclose(model.predict_proba(X), p_z @ given_z, atol=0.06)


@pytest.fixture(scope="module")
def topics(small, twins):
    """A Replicated Softmax over three words, and the probability of every string of a given length."""
    rng = np.random.default_rng(0)
    model = small("ReplicatedSoftmax", n_hidden=3, n_epochs=1).fit(rng.poisson(2, (20, 3)))
    for key in "Wab":
        model.weights_[key][:] = rng.normal(0, 0.7, model.weights_[key].shape)
    w, h = model.weights_, twins.states(3)

    def strings(length):
        counts = np.eye(3)[list(itertools.product(range(3), repeat=length))].sum(axis=1)
        joint = counts @ w["a"].T + length * w["b"] @ h.T
        joint = joint + (counts - length * w["v_mean"]) @ w["W"] @ (h - w["h_mean"]).T
        return counts, log_softmax(logsumexp(joint, axis=1)), softmax(joint, axis=1) @ h

    return model, strings


def test_each_length_of_document_has_its_own_distribution(topics):
    model, strings = topics
    X, log_p, hidden = (np.concatenate([x[::4] for x in part]) for part in zip(*map(strings, (1, 2, 5)), strict=True))
    true, with_empty = log_p.sum() / X.sum(), np.vstack([X, np.zeros(3)])
    assert_allclose(model.transform(X), hidden, atol=1e-5)
    assert model.log_likelihood(with_empty).value == pytest.approx(true, abs=1e-5)
    assert model.perplexity(X) == pytest.approx(np.exp(-true), rel=1e-4)
    annealed = model.log_likelihood(with_empty, method="ais", n_chains=50, n_steps=300)
    assert abs(annealed.value - true) < 4 * annealed.error < 0.05
    assert abs(annealed.reverse - true) < 0.05


def test_annealing_agrees_with_enumeration_on_long_documents(small):
    rng = np.random.default_rng(0)
    X = rng.poisson(np.geomspace(0.1, 30, 20)[:, None], (20, 30))
    model = small("ReplicatedSoftmax", n_hidden=10, n_epochs=1).fit(X)
    model.weights_["W"][:] = rng.standard_normal((30, 10))
    exact, annealed = model.log_likelihood(X), model.log_likelihood(X, method="ais", n_chains=30, n_steps=200)
    assert (annealed.value, annealed.reverse) == pytest.approx((exact.value, exact.value), abs=0.01)


def test_sampled_documents(topics, twins):
    model, strings = topics
    counts, log_p, _ = strings(4)
    draws, digits = model.sample(3000, 40, length=4).toarray(), [25, 5, 1]
    p = np.bincount((counts @ digits).astype(int), np.exp(log_p), 125)
    assert twins.p_value(np.bincount(draws @ digits, minlength=125), p) > 1e-3


@cases(["RBM binary", "RBM real"])
def test_public_parameters_are_those_of_the_plain_energy(case):
    model, (rbm,) = case.model, case.layers(case.w)
    assert_allclose(model.intercept_visible_, rbm.a, atol=1e-5)
    if case.kind == "binary":
        assert_allclose(expit(case.X @ model.components_.T + model.intercept_hidden_), rbm.hidden(case.X), atol=1e-5)
    else:
        given_hidden = softmax(rbm.log_joint(case.units(case.support))[:, 0])
        assert_allclose(model.variance_, np.cov(case.support.T, aweights=given_hidden, ddof=0).diagonal(), rtol=1e-4)


@cases(["SemiRestrictedBM binary", "SemiRestrictedBM real"])
def test_lateral_links_are_the_energys_mixed_differences(case):
    (rbm,), unit = case.layers(case.w), np.eye(case.X.shape[1])
    mixed = [rbm.own(x + unit) - rbm.own(x[None]) - rbm.own(unit) + rbm.own(0 * unit) for x in unit]
    assert_allclose(case.model.lateral_, mixed * (1 - unit), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "kind", "settings"),
    [
        *(
            (name, kind, {})
            for name in ("RBM", "SemiRestrictedBM", "ImplicitMixtureRBM")
            for kind in ("binary", "real")
        ),
        ("RBM", "real", {"visible": "spike_slab"}),
        ("RBM", "categorical", {}),
        ("DBM", "binary", {"n_hidden": (3, 2)}),
        ("DBM", "real", {"n_hidden": (3, 2)}),
        ("DRBM", "binary", {}),
    ],
)
def test_imputation_is_near_the_conditional_mean(twins, name, kind, settings):
    """With moderate weights, mean field is nearly exact."""
    case = twins.Case(name, kind, spread=0.4, **settings)
    p, misses = np.exp(case.log_p + case.log_cell), np.zeros(2)
    for column, values in enumerate(case.support.T):
        others = np.delete(case.support, column, axis=1)
        alike = (others[case.picks, None] == others).all(axis=2) * p
        true = alike @ values / alike.sum(axis=1)
        filled = case.model.impute(np.where(np.arange(case.X.shape[1]) == column, np.nan, case.X), mean=True)
        assert_allclose(np.delete(filled, column, axis=1), others[case.picks], rtol=0)
        misses += np.array([np.square(x - true).mean() for x in (filled[:, column], p @ values)]) / values.var()
    assert misses[0] < misses[1] / (2 if kind == "categorical" else 5)
