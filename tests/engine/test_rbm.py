"""Samplers and free energies against full enumeration of tiny machines."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from tsbm.engine.program import evaluate
from tsbm.engine.rbm import RBM, Dense, Factored
from tsbm.engine.tensors import Variable
from tsbm.engine.units import Binary, Gaussian

rng = np.random.default_rng(0)
Wv, Wh, GATES = rng.normal(size=(4, 5)), 0.4 * rng.normal(size=(5, 3)), rng.uniform(0.5, 1.5, 5)
W, A, B, SIGMA = (Wv * GATES) @ Wh, rng.normal(size=4), rng.normal(size=3), np.array([0.5, 1, 1.5, 2])
LINKS = [Dense(Variable(W)), Factored(Variable(Wv), Variable(Wh), Variable(GATES))]
CHAINS = 40_000


def states(n):
    return np.array(list(itertools.product([0.0, 1.0], repeat=n)))


def counts(draws):
    return np.bincount((draws @ 2 ** np.arange(draws.shape[1])[::-1]).astype(int), minlength=2 ** draws.shape[1])


@pytest.mark.parametrize("links", LINKS)
def test_binary_machine(links):
    v, h = states(4), states(3)
    log_weight = special.logsumexp((v @ A)[:, None] + v @ W @ h.T + h @ B, axis=1)
    machine = RBM(Binary(), links, Variable(A), Variable(B))
    energy, draws = evaluate(
        machine.free_energy(Variable(v)),
        machine.chain(Variable(np.zeros((CHAINS, 4))), 40, sample_visibles=True),
    )
    assert_allclose(-energy[:, 0], log_weight, atol=1e-5)
    assert stats.chisquare(counts(draws), CHAINS * special.softmax(log_weight)).pvalue > 1e-3


@pytest.mark.parametrize("links", LINKS)
def test_gaussian_machine_is_the_mixture_that_its_energy_implies(links):
    h = states(3)
    drive = h @ W.T
    p_h = special.softmax(h @ B + drive @ (A / SIGMA) + (drive**2).sum(axis=1) / 2)
    means = A + SIGMA * drive
    machine = RBM(Gaussian(Variable(SIGMA)), links, Variable(A), Variable(B))
    v = machine.chain(Variable(np.zeros((CHAINS, 4))), 150, sample_visibles=True)
    draws, hidden, energy = evaluate(v, machine.hidden(v, sample=True), machine.free_energy(v))

    assert stats.chisquare(counts(hidden), CHAINS * p_h).pvalue > 1e-3
    for k in range(4):
        mixture_cdf = stats.norm.cdf(draws[:, k, None], means[:, k], SIGMA[k]) @ p_h
        assert stats.kstest(mixture_cdf, "uniform").pvalue > 1e-3
    log_density = special.logsumexp(stats.norm.logpdf(draws[:99, None], means, SIGMA).sum(axis=2), b=p_h, axis=1)
    assert np.ptp(log_density + energy[:99, 0]) < 1e-4
