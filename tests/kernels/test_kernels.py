"""Each kernel against its plain NumPy twin, at sizes that fit no tile."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from tsbm.engine import tensors as t
from tsbm.engine.program import Program, Update, evaluate
from tsbm.engine.tensors import Feed, Variable
from tsbm.kernels.instructions import Op

SHAPES = [(1, 1), (1, 67), (5, 3), (7, 17), (13, 64), (31, 129)]


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


@pytest.mark.parametrize("rows", [1, 2, 5, 6, 7, 23, 251])
@pytest.mark.parametrize(("inner", "cols"), [(1, 1), (3, 9), (64, 16), (65, 33), (193, 97), (401, 203)])
def test_product(rows, inner, cols):
    x, y, z = noise(rows, inner), noise(inner, cols, seed=1), noise(rows, cols, seed=2)
    x[x < 0] = 0
    results = evaluate(
        Variable(x) @ Variable(y),
        Variable(x.T).T @ Variable(y.T).T,
        2 * Variable(z) - 0.5 * (Variable(x) @ Variable(y)),
        Variable(z[0]) + Variable(x) @ Variable(y),
    )
    xy = x.astype(float) @ y
    for result, twin in zip(results, (xy, xy, 2 * z - xy / 2, z[0] + xy), strict=True):
        assert_allclose(result, twin, atol=1e-4)


@pytest.mark.parametrize("rows", [1, 4])
def test_what_lies_beside_a_matrix_is_not_read_but_its_own_nan_is(rows):
    x = np.ones((rows, 80))
    x[:, 5:] = np.nan
    clean, spoiled = evaluate(*(Variable(x).columns(0, n) @ t.ones(n, 3) for n in (5, 6)))
    assert_array_equal(clean, np.full((rows, 3), 5))
    assert np.isnan(spoiled).all()


TWINS = {
    "affine": (lambda x, y: 3 * x - 2, lambda x, y: 3 * x - 2),
    "add": (lambda x, y: 2 * x - y, lambda x, y: 2 * x - y),
    "multiply": (lambda x, y: x * y, np.multiply),
    "divide": (lambda x, y: x / y, np.divide),
    "less": (t.less, np.less),
    "sigmoid": (lambda x, y: t.sigmoid(x), lambda x, y: special.expit(x)),
    "tanh": (lambda x, y: t.tanh(x), lambda x, y: np.tanh(x)),
    "slope": (lambda x, y: t.elementwise(Op.SIGMOID_SLOPE, x, y), lambda x, y: x * y * (1 - y)),
    "softplus": (lambda x, y: t.softplus(x), lambda x, y: np.logaddexp(0, x)),
    "exp": (lambda x, y: t.exp(x), lambda x, y: np.exp(x)),
    "log": (lambda x, y: t.log(x * x), lambda x, y: np.log(x * x)),
    "row_max": (lambda x, y: t.row_max(x), lambda x, y: x.max(axis=1, keepdims=True)),
    "transpose": (lambda x, y: x.T, lambda x, y: x.T),
    "side_by_side": (lambda x, y: t.side_by_side([x, y, x]), lambda x, y: np.hstack([x, y, x])),
    "stacked": (lambda x, y: t.stacked([x, y]), lambda x, y: np.vstack([x, y])),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", TWINS)
def test_elementwise(name, shape):
    x, y = 4 * noise(*shape), noise(*shape, seed=1)
    formula, twin = TWINS[name]
    (result,) = evaluate(formula(Variable(x), Variable(y)))
    assert_allclose(result, twin(x.astype(float), y.astype(float)), rtol=3e-6, atol=2e-6)


def test_huge_arguments_saturate():
    x = Variable([-1e30, -200, 200, 1e30])
    squashed, soft, drawn = evaluate(t.sigmoid(x), t.softplus(x), t.bernoulli(x))
    assert_allclose(squashed, [[0, 0, 1, 1]], atol=1e-30)
    assert_allclose(soft, [[0, 0, 200, 1e30]], rtol=1e-6)
    assert_array_equal(drawn, [[0, 0, 1, 1]])


@pytest.mark.parametrize(("width", "span"), [(1, 1), (3, 5), (49, 3)])
def test_feed_gathers_windows(width, span):
    source, picks = noise(40, width), np.random.default_rng(0).integers(40 - span + 1, size=(3, 7))
    (windows,) = Program([Feed(source, picks, span)], max_steps=3).run(3)
    assert_array_equal(windows, source[picks[..., None] + np.arange(span)].reshape(3, 7, -1))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rule", [Op.MOMENTUM, Op.ADAM])
def test_update(rule, shape):
    w, g, m, s = (noise(*shape, seed=seed) for seed in range(4))
    weight, moments = Variable(w), (Variable(m), Variable(s * s))[: 1 + (rule is Op.ADAM)]
    update = Update(rule, weight, 2 * Variable(g), moments, Variable(0.5), 0.2, 0.9, 0.01, floor=-1)
    Program([], updates=[update]).run()
    if rule is Op.ADAM:
        m = 0.9 * m + 0.1 * 2 * g
        w = w - 0.1 * (m / np.sqrt(0.999 * s * s + 0.001 * 4 * g * g) + 0.01 * w)
    else:
        m = 0.9 * m - 0.1 * (2 * g + 0.01 * w)
        w = w + m
    assert_allclose(weight.value, np.maximum(w, -1), rtol=1e-5, atol=1e-5)
    assert_allclose(moments[0].value, m, atol=1e-6)


@pytest.mark.parametrize(
    ("draw", "law"),
    [(lambda: t.uniform(50, 37), stats.uniform()), (lambda: t.normal(t.ones(50, 37), 2.0), stats.norm(1, 2))],
)
def test_draws_follow_their_law_and_are_independent(draw, law):
    first, second = Program([draw(), draw()], max_steps=200).run(200, key=5)
    assert stats.kstest(first.ravel().astype(float), law.cdf).pvalue > 1e-3
    for other in (second, *(np.roll(first, 1, axis) for axis in range(3))):
        pairs, *_ = np.histogram2d(law.cdf(first.ravel()), law.cdf(other.ravel()), bins=16)
        assert stats.chisquare(pairs.ravel()).pvalue > 1e-4


def test_bernoulli_frequencies():
    logits = np.linspace(-5, 5, 21)
    (draws,) = evaluate(t.bernoulli(t.repeat_rows(Variable(logits), 100_000)))
    p = special.expit(logits)
    assert np.all(np.abs(draws.mean(axis=0, dtype=float) - p) < 4 * np.sqrt(p * (1 - p) / len(draws)))


@pytest.mark.parametrize("density", [0.05, 0.3])
@pytest.mark.parametrize(("rows", "inner", "cols"), [(2, 64, 64), (7, 65, 3), (23, 193, 97), (50, 401, 203)])
def test_products_that_skip_zeros(density, rows, inner, cols):
    x, y, z = noise(rows, inner), noise(inner, cols, seed=1), noise(rows, cols, seed=2)
    x[1:][x[1:] < 0.5] = 0  # The density is only a guess: the first row is full, and the last empty.
    x[-1] = 0
    few = t.sparse(Variable(x), density)
    results = evaluate(
        2 * Variable(z) - 0.5 * (few @ Variable(y)),
        Variable(z[0]) + few @ Variable(y.T).T,
        few.T @ Variable(z),
        few.columns(1, inner) @ Variable(y[1:]),
    )
    x = x.astype(float)
    for result, twin in zip(results, (2 * z - x @ y / 2, z[0] + x @ y, x.T @ z, x[:, 1:] @ y[1:]), strict=True):
        assert_allclose(result, twin, atol=1e-4)


@pytest.mark.parametrize("cols", [1, 2, 15, 16, 17, 32, 33])
def test_row_max_sees_every_column_and_no_other(cols):
    x = np.hstack([np.eye(cols) - 5, np.full((cols, 20), 9)])
    (largest,) = evaluate(t.row_max(Variable(x).columns(0, cols)))
    assert_array_equal(largest, np.full((cols, 1), -4))


@pytest.mark.parametrize("cols", [3, 16, 17, 100])
def test_multinomial(cols):
    shares, lengths = np.exp(noise(cols)) * (np.arange(cols) % 5 != 1), np.arange(2000)[:, None] % 40
    beside = Variable(np.tile(np.append(shares, [9] * 20), (2000, 1))).columns(0, cols)
    (counts,) = Program([t.multinomial(beside, Variable(lengths))], max_steps=2).run(2)
    p, possible = shares.astype(float) / shares.sum(dtype=float), shares > 0
    assert_array_equal(counts.sum(axis=2, keepdims=True), [lengths] * 2)
    assert not counts[..., ~possible].any()
    assert (
        stats.chisquare(counts.sum(axis=(0, 1), dtype=float)[possible], 2 * lengths.sum() * p[possible]).pvalue > 1e-3
    )
    first = (counts - lengths * p)[..., 0]
    assert first.var() == pytest.approx(lengths.mean() * p[0] * (1 - p[0]), rel=0.15)
    assert all(abs(np.corrcoef(first.ravel(), np.roll(first, 1, axis).ravel())[0, 1]) < 0.08 for axis in (0, 1))
