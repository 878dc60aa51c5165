"""Likelihoods and forecasts against enumeration, or integration on a grid, by the twins."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsbm


def true_likelihood(case, measure="log_p"):
    values = [getattr(frame, measure)(v) for frame, v in zip(case.frames(), case.z, strict=True)]
    return np.mean(values[bool(case.model.order) :]) - np.log(case.scale).sum()


def test_likelihood_is_exact_or_the_bound(case):
    model, truth = case.model, true_likelihood(case)
    is_stack = isinstance(model, tsbm.StackedCRBM | tsbm.HierarchicalFCRBM)
    found = model.log_likelihood(case.x, **case.cues, n_chains=400 if is_stack else 2, random_state=0)
    assert (found.n_cases, found.reverse) == (len(case.x) - bool(model.order), None)
    if is_stack:
        bound = true_likelihood(case, "bound")
        assert found.kind == "bound"
        assert abs(found.value - bound) < 4 * found.error < truth - bound
    else:
        assert found.kind == ("approximation" if isinstance(model, tsbm.TRBM) else "exact")
        assert (found.value, found.error) == pytest.approx((truth, 0), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "units"),
    [
        ("CRBM", "binary"),
        ("factored", "learned"),
        ("full gates", "fixed"),
        ("mixture", "binary"),
        ("mixture", "learned"),
        ("labelled mixture", "fixed"),
        ("RTRBM with a window", "spike_slab"),
        ("stack", "learned"),
    ],
)
def test_annealing_both_ways(make_case, name, units):
    case = make_case(name, units)
    options = {"method": "ais", "n_chains": 80, "n_steps": 300, "reverse": True, "random_state": 0}
    found = case.model.log_likelihood(case.x, **case.cues, **options)
    truth = true_likelihood(case, "bound" if name == "stack" else "log_p")
    assert found.kind == ("bound" if name == "stack" else "AIS")
    assert abs(found.value - truth) < 4 * found.error < (0.5 if name == "stack" else 0.1)
    assert found.reverse == pytest.approx(truth, abs=0.02 + 5 * found.error)


def test_likelihood_of_a_blend_of_components(make_case):
    case = copy.copy(make_case("labelled mixture", "learned"))
    case.y = np.tile([0.25, 0.75], (len(case.x), 1))
    found = case.model.log_likelihood(case.x, **case.cues | {"style": {"a": 1, "b": 3}})
    assert found.value == pytest.approx(true_likelihood(case), abs=1e-3)


def test_generation_starts_from_the_past_that_prediction_sees(case):
    seed, new = (
        case.x[:-1],
        {"gibbs_steps": 0, "mean_field_steps": case.model.n_prediction_steps, **case.cues},
    )
    if case.model.visible == "binary":
        case = copy.deepcopy(case)
        case.model.discrete_ = False  # so that it gives means, not draws
    expected = case.model.predict(case.x, **case.cues)[-1]
    assert_allclose(case.model.generate(seed, 1, **new)[0], expected, rtol=1e-4, atol=1e-4)


def forecast(case, n_seen, n_samples):
    horizon = len(case.x) - n_seen
    options = {"gibbs_steps": 60, "random_state": 0, **case.cues}
    return (case.model.forecast(case.x[:n_seen], horizon, n_samples, **options) - case.mean) / case.scale


@pytest.mark.parametrize(
    "name", ["CRBM", "factored IOTRBM", "mixture", "labelled mixture", "hierarchy", "TRBM", "learned graph"]
)
def test_frequencies_of_the_next_two_binary_frames(make_case, name):
    case, n = make_case(name, "binary"), 10_000
    frames = (np.arange(8)[:, None] >> np.arange(3) & 1) * 1.0
    second = [case.frames(z=np.vstack([case.z[:5], v, v]))[6].log_p(frames) for v in frames]
    expected = n * np.exp(case.frames()[5].log_p(frames)[:, None] + second).ravel()
    counts = np.bincount((forecast(case, 5, n) @ [1, 2, 4] @ [8, 1]).astype(int), minlength=64)
    assert stats.chi2.sf(((counts - expected) ** 2 / expected).sum(), 63) > 1e-4


@pytest.mark.parametrize(
    ("name", "units"),
    [
        ("full gates", "fixed"),
        ("mixture", "learned"),
        ("RNNRBM", "learned"),
        ("RTRBM with a window", "spike_slab"),
        ("given graph", "spike_slab"),
    ],
)
def test_moments_of_the_next_real_frame(make_case, name, units):
    case = make_case(name, units)
    frame = case.frames()[6]
    grid, volume = frame.support()

    def moments(v):
        return np.hstack([v, v**2, v[:, :1] * v[:, 1:], np.cos(2 * v)])

    drawn, expected = moments(forecast(case, 6, 10_000)[:, 0]), volume * np.exp(frame.log_p(grid))
    assert_allclose((drawn.mean(axis=0) - expected @ moments(grid)) / stats.sem(drawn), 0, atol=4)


@pytest.mark.parametrize("name", ["RTRBM", "given graph", "learned graph"])
def test_spike_and_slab_stays_proper_under_large_weights(make_case, name):
    case = make_case(name, "spike_slab")
    model = copy.deepcopy(case.model)
    model.weights_["W"][:] = 3
    model.weights_["P"][:] = 0
    model.weights_.get("n", np.zeros(1))[:] = 0  # Links of strength one half, as at the start of training.
    assert abs((model.forecast(case.x, 1, 200, gibbs_steps=200, random_state=0) - case.mean) / case.scale).max() < 30
