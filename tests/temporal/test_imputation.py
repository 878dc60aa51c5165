import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import solve_discrete_lyapunov

import tsbm
from tsbm.engine.weights import Weights
from tsbm.temporal import MODELS, autoregression
from tsbm.temporal.autoregression import Autoregression
from tsbm.temporal.scan import ReversibleScan

# Two smooth oscillators, one driving the other, with correlated noise: the state is two frames.
TRANSITION = np.array([[1.8, 0, -0.9, 0], [0.1, 1.5, 0, -0.7], [1, 0, 0, 0], [0, 1, 0, 0]])
SHOCKS = np.array([[1.0, 0], [0.9, 0.4], [0, 0], [0, 0]])


def simulate(n_frames, random_state):
    state, frames = np.zeros(4), []
    for shock in np.random.default_rng(random_state).standard_normal((n_frames + 100, 2)):
        state = TRANSITION @ state + SHOCKS @ shock
        frames.append(state[:2])
    return np.array(frames[100:])


def exact_mean(x, noise=0.0):
    """The conditional mean and deviation of every cell, from the process's joint covariance."""
    stationary, n = solve_discrete_lyapunov(TRANSITION, SHOCKS @ SHOCKS.T), len(x)
    lagged = [(np.linalg.matrix_power(TRANSITION, lag) @ stationary)[:2, :2] for lag in range(n)]
    joint = np.block([[lagged[i - j] if i >= j else lagged[j - i].T for j in range(n)] for i in range(n)])
    known = ~np.isnan(x.ravel())
    gain = np.linalg.solve(joint[known][:, known] + noise**2 * np.eye(known.sum()), joint[known]).T
    variances = np.diag(joint - gain @ joint[known])
    return (gain @ x.ravel()[known]).reshape(x.shape), np.sqrt(np.abs(variances)).reshape(x.shape)


@pytest.fixture(scope="module", params=["CRBM", "RTRBM"])
def model(request):
    return getattr(tsbm, request.param)(n_hidden=8, order=2, n_epochs=3, random_state=0).fit(simulate(12_000, 0))


@pytest.mark.parametrize(
    "gap",
    [np.s_[30:54, 1], np.s_[30:42], np.s_[:12], np.s_[-12:], np.s_[:, 0], np.s_[::3], np.s_[:20, 0]],
    ids=["a column", "frames", "the start", "the end", "a whole column", "every third", "a column's start"],
)
def test_gaps_in_a_linear_process_get_its_conditional_mean(model, gap):
    x = simulate(80, 1)
    x[gap] = np.nan
    filled, (exact, deviations), missing = model.impute(x), exact_mean(x), np.isnan(x)
    assert_array_equal(filled[~missing], x[~missing])
    assert np.sqrt(np.mean(((filled - exact)[missing] / deviations[missing]) ** 2)) < 0.35


def test_denoising_matches_the_kalman_smoother(model):
    x = simulate(80, 2) + np.random.default_rng(0).normal(0, 2, (80, 2))
    exact, deviations = exact_mean(x, noise=2)
    assert np.abs((model.denoise(x, 2) - exact) / deviations).max() < 0.35
    assert_array_equal(model.denoise(x, [0, 2])[:, 0], x[:, 0])


def test_distant_gaps_and_frames_have_no_bearing(model):
    x = simulate(1000, 3)
    x[500:510] = np.nan
    alone = model.impute(x[350:650])[150:160]
    x[100:130, 0] = x[-1] = np.nan
    assert_allclose(model.impute(x)[500:510], alone, atol=1e-3)


def test_the_answer_rests_on_the_model_where_no_linear_process_will_do():
    x = np.random.default_rng(0).standard_normal((4000, 2))
    x[1:, 1] = np.abs(x[:-1, 0]) + 0.05 * x[1:, 1]
    model = tsbm.RNNRBM(n_hidden=4, n_recurrent=16, n_epochs=40, learning_rate=1e-2, random_state=0).fit(x[:3800])
    gappy = x[3800:].copy()
    gappy[50:150, 1] = np.nan
    assert np.std(model.impute(gappy)[50:150, 1] - x[3850:3950, 1]) < x[:, 1].std() / 2


@pytest.mark.parametrize("name", MODELS.values())
def test_gradients_through_time_match_differences(name):
    rng = np.random.default_rng(0)
    sequences = [rng.standard_normal((length, 2)) for length in (12, 9)]
    model = getattr(tsbm, name)(n_hidden=4, n_epochs=1, validation_fraction=0, random_state=0).fit(sequences)
    w = Weights.of({key: rng.normal(0, 1 / np.sqrt(len(x) + 2), x.shape) for key, x in model.weights_.items()})
    scan = ReversibleScan(
        model, w, model._read(sequences, None, None)[1], lambda c, x: x * model.expected(model.conditional(w, c), c)
    )
    frames, direction, slopes = rng.standard_normal((3, 21, 2))
    ahead, behind, _ = (np.sum(scan.forward(frames + step * direction) * slopes) for step in (2e-3, -2e-3, 0))
    assert np.sum(scan.backward(slopes) * direction) == pytest.approx((ahead - behind) / 4e-3, rel=0.01, abs=0.01)


@pytest.mark.parametrize("largest_group", [2, 128])
def test_the_banded_solver_inverts_the_hessian(monkeypatch, largest_group):
    monkeypatch.setattr(autoregression, "_LARGEST_GROUP", largest_group)
    x = np.hstack([simulate(500, 0), simulate(500, 1)])[:, :3]
    process = Autoregression.fit(x, np.arange(500), np.full(3, 1e-6))
    rng, ages = np.random.default_rng(0), np.arange(60) % 30
    rows, columns = ((rng.random((60, 3)) < 0.5) & (ages >= process.order)[:, None]).nonzero()
    step, moved = rng.standard_normal(len(rows)), x[:60].copy()
    moved[rows, columns] += step
    after, before = (process.energy(values, ages, ages >= 0)[1][rows, columns] for values in (moved, x[:60]))
    solve = process.solver(rows, columns, 29 - ages[rows], extra := 1.0 * (rows % 5 == 0))
    assert_allclose(solve(after - before + extra * step), step, atol=1e-5)


def test_a_band_too_large_for_memory_only_slows_the_answer(model, monkeypatch):
    x = simulate(80, 1)
    x[30:42] = np.nan
    whole = model.impute(x)
    monkeypatch.setattr(autoregression, "_LARGEST_BAND", 1)
    assert_allclose(model.impute(x), whole, atol=0.3)


@pytest.mark.parametrize("name", ["CRBM", "RNNRBM"])
def test_binary_gaps_come_near_the_enumerated_posterior(name):
    rng = np.random.default_rng(0)
    x = (np.cumsum(rng.random((3000, 2)) < 0.15, axis=0) % 2).astype(float)
    x = np.column_stack([x, np.abs(x[:, 0] - (rng.random(3000) < 0.1))])
    model = getattr(tsbm, name)(n_hidden=6, order=1, visible="binary", n_epochs=15, learning_rate=1e-2, random_state=0)
    model.fit(x)
    cells, errors = ([4, 5, 5], [0, 1, 2]), []
    for piece in x[:120].reshape(-1, 10, 3).copy():
        options, weights = np.array(list(itertools.product([0.0, 1.0], repeat=3))), []
        for option in options:
            piece[cells] = option
            weights.append(np.exp(9 * model.log_likelihood(piece).value))
        piece[cells] = np.nan
        errors.append(model.impute(piece)[cells] - np.average(options, axis=0, weights=weights))
    assert np.abs(errors).mean() < 0.06


def test_a_binary_gap_follows_what_comes_after_it():
    x = (np.cumsum(np.random.default_rng(0).random((3000, 1)) < 0.05, axis=0) % 2).astype(float)
    model = tsbm.CRBM(n_hidden=4, order=1, visible="binary", n_epochs=20, learning_rate=3e-2, random_state=0).fit(x)
    for bit in (0.0, 1.0):
        assert_allclose(model.impute([np.nan, np.nan, bit, bit, bit])[1:, 0], bit, atol=0.2)


def test_odd_sequences_and_bad_noise(model):
    x = simulate(5, 0).astype(np.float32)
    assert_array_equal(model.impute(x), x, strict=True)
    assert np.isfinite(model.impute([[np.nan, 1.0]])).all()
    for call, message in (
        (lambda: model.impute(x * np.nan), "all NaN"),
        (lambda: model.denoise(x, -1), "0 or more"),
        (lambda: model.denoise(x, [1, 1, 1]), "each of 2 features"),
    ):
        with pytest.raises(tsbm.TsbmError, match=message):
            call()
