"""Masked products and their gradients, which skip blocks, against dense NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tsbm.engine import program, schedule
from tsbm.engine.assembler import Assembler
from tsbm.engine.gradients import gradients
from tsbm.engine.program import Program
from tsbm.engine.tensors import Mask, Variable, square, tanh, total

PATTERNS = {
    "empty": lambda i, j, rng: i + j < 0,
    "full": lambda i, j, rng: i + j >= 0,
    "last entry": lambda i, j, rng: i + j == (i + j).max(),
    "diagonal blocks": lambda i, j, rng: i // 7 == j // 19,
    "random blocks": lambda i, j, rng: (rng.random((40, 40)) < 0.3)[i // 5, j // 11],
    "scattered": lambda i, j, rng: rng.random(i.shape) < 0.02,
}


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(
    ("rows", "inner", "cols", "n_terms"),
    [(1, 1, 1, 1), (1, 37, 65, 4), (7, 17, 15, 2), (13, 65, 129, 1), (50, 130, 33, 4), (49, 49, 49, 2)],
)
def test_products_and_gradients(monkeypatch, rows, inner, cols, n_terms, pattern, n_threads):
    monkeypatch.setattr(schedule, "useful_threads", lambda code: n_threads)
    monkeypatch.setattr(program, "THREAD_START_SECONDS", 0)
    rng = np.random.default_rng(0)
    mask = PATTERNS[pattern](*np.indices((inner, cols)), rng)
    W, b = rng.normal(0, 0.2, (inner, cols)), rng.normal(size=(1, cols))
    xs = rng.normal(size=(n_terms, rows, inner))

    weight, bias, inputs = Variable(W), Variable(b), list(map(Variable, xs))
    masked = weight * Mask(mask)
    remade = [x - 0.5 * (tanh(bias + x @ masked) @ masked.T) for x in inputs]
    slopes = gradients(total(map(square, remade)) / 2, [weight, bias, inputs[0]])
    # The second step finds the buffers dirty.
    found = [result[1] for result in Program([remade[0], *slopes], max_steps=2).run(2)]

    V = W * mask
    h = np.tanh(b + xs @ V)
    r = xs - 0.5 * h @ V.T
    back = -0.5 * (r @ V) * (1 - h**2)
    of_weight = (xs.swapaxes(1, 2) @ back - 0.5 * r.swapaxes(1, 2) @ h).sum(axis=0) * mask
    expected = [r[0], of_weight, back.sum(axis=(0, 1))[None], r[0] + back[0] @ V.T]
    for value, truth in zip(found, expected, strict=True):
        assert_allclose(value, truth, rtol=1e-4, atol=1e-4 * max(1, abs(truth).max()))


def test_the_work_falls_in_proportion():
    x, weight = Variable(np.ones((8, 256))), Variable(np.ones((256, 256)))
    loss = square(x @ (weight * Mask(np.kron(np.eye(4), np.ones((64, 64))))))
    code = Assembler(gradients(loss, [weight, x])).step
    blocks = [instruction.blocks for instruction in code if instruction.blocks is not None]
    work = [(b[:, 1:6:2] - b[:, 0:6:2]).prod(axis=1).sum() for b in blocks]
    assert work == [8 * 256 * 256 // 4] * 3
