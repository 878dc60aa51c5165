"""Random formulas, run and differentiated by the engine, against the same ones in float64 NumPy."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from tsbm.engine import program, schedule
from tsbm.engine import tensors as t
from tsbm.engine.gradients import gradients
from tsbm.engine.program import Program, evaluate
from tsbm.engine.tensors import Variable

ENGINE = SimpleNamespace(**vars(t), columns=t.Tensor.columns)
NUMPY = SimpleNamespace(
    sigmoid=special.expit,
    tanh=np.tanh,
    softplus=lambda x: np.logaddexp(0, x),
    exp=np.exp,
    log=np.log,
    row_sums=lambda x: x.sum(axis=1, keepdims=True),
    column_sums=lambda x: x.sum(axis=0, keepdims=True),
    side_by_side=np.hstack,
    stacked=np.vstack,
    columns=lambda x, start, stop: x[:, start:stop],
)
N = 35
STEPS = [
    lambda f, x, y, row: x + y,
    lambda f, x, y, row: x - 0.5 * row,
    lambda f, x, y, row: f.tanh(x) * y,
    lambda f, x, y, row: (x * row) * 0.5 + 1,
    lambda f, x, y, row: x / (1 + f.exp(f.tanh(y))),
    lambda f, x, y, row: f.tanh(x @ y / N + row),
    lambda f, x, y, row: y - f.sigmoid(x).T @ y / N,
    lambda f, x, y, row: f.tanh(x @ y.T / N),
    lambda f, x, y, row: x.T,
    lambda f, x, y, row: f.log(1 + f.softplus(x)),
    lambda f, x, y, row: x + f.row_sums(y) / N,
    lambda f, x, y, row: x * f.sigmoid(f.column_sums(y) / N),
    lambda f, x, y, row: f.side_by_side([f.columns(x, 3, N), f.columns(y, 7, 10)]),
    lambda f, x, y, row: f.columns(f.stacked([row, x]).T, 0, N),
]


def random_formula(f, seed, x, y, row):
    rng, made = np.random.default_rng(seed), [x, y]
    for _ in range(14):
        first, second = made[-1], made[rng.integers(len(made))]
        made.append(STEPS[rng.integers(len(STEPS))](f, *[first, second][:: rng.choice([1, -1])], row))
    return made[-1] + made[-2] + x * y * row


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("seed", range(40))
def test_values_and_gradients(monkeypatch, seed, n_threads):
    monkeypatch.setattr(schedule, "useful_threads", lambda code: n_threads)
    monkeypatch.setattr(program, "THREAD_START_SECONDS", 0)
    rng = np.random.default_rng(seed)
    arrays = [rng.standard_normal(shape) for shape in [(N, N), (N, N), (1, N)]]
    variables = [Variable(array, constant=rng.random() < 0.3) for array in arrays]
    formula = random_formula(ENGINE, seed, *variables)
    value, *slopes = evaluate(formula, *gradients(formula, variables))

    assert_allclose(value, random_formula(NUMPY, seed, *arrays), atol=1e-4, rtol=1e-4)
    for index, slope in enumerate(slopes):
        nudge = 1e-6 * rng.standard_normal(slope.shape)
        up, down = (
            random_formula(NUMPY, seed, *(x + sign * nudge if k == index else x for k, x in enumerate(arrays)))
            for sign in (1, -1)
        )
        assert (slope * nudge).sum() == pytest.approx((up - down).sum() / 2, rel=1e-3, abs=1e-9)


def test_no_gradient_flows_through_a_draw_or_a_detached_value():
    x = Variable([[1.0, 2.0]])
    assert gradients(t.bernoulli(x) + t.detach(x), [x]) == [None]


def test_assignments_all_see_the_old_values():
    x, y = Variable(0.0), Variable(1.0)
    (fibonacci,) = Program([x], assign=[(y, x + y), (x, y)], max_steps=8).run(8)
    assert_array_equal(fibonacci.ravel(), [0, 1, 1, 2, 3, 5, 8, 13])


def test_shapes_that_do_not_fit_are_refused_before_any_kernel_runs():
    x, y = Variable(np.ones((2, 3))), Variable(np.ones((4, 5)))
    for attempt in (lambda: x + y, lambda: x @ y, lambda: x.columns(2, 4), lambda: Program([], [(x, y)])):
        with pytest.raises(ValueError, match="shape"):
            attempt()


def test_a_normal_draw_is_its_mean_plus_its_deviation_times_fixed_noise():
    mean, deviation = Variable([[1.0, -2.0]]), Variable([[0.5, 3.0]])
    draw = t.normal(mean, deviation)
    x, by_mean, by_deviation = evaluate(draw, *gradients(t.square(draw), [mean, deviation]))
    assert_allclose(by_mean, 2 * x, rtol=1e-5)
    assert_allclose(by_deviation, 2 * x * (x - mean.value) / deviation.value, rtol=1e-5)
