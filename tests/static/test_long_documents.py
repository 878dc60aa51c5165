"""Replicated Softmax's likelihood and training where a narrow mode rules the long documents."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from tsbm.static import ReplicatedSoftmax


def documents(n, length, rng, n_words=60, n_topics=6):
    topics = np.random.default_rng(0).dirichlet(np.full(n_words, 0.1), n_topics)
    return rng.multinomial(rng.geometric(1 / length, n), rng.dirichlet(np.full(n_topics, 0.2), n) @ topics)


def test_annealing_finds_a_mode_that_no_document_is_near():
    rng = np.random.default_rng(1)
    X = documents(50, 300, rng)
    model = ReplicatedSoftmax(n_hidden=16, n_epochs=1, random_state=0).fit(X)
    w = model.weights_
    w["h_mean"][:] = w["v_mean"][:] = 0
    # Each unit costs a little, and pays only when nearly all are on together.
    w["W"][:], w["b"][:], w["a"][0, 0] = 0, -0.1, -14
    w["W"][0] = 1.1

    h = np.array(list(itertools.product([0, 1], repeat=16)))
    f = h @ w["b"][0] + logsumexp(w["a"] + h @ w["W"].T.astype(float), axis=1)
    assert f.argmax() == len(h) - 1
    lengths = X.sum(axis=1)
    weights = X @ w["a"][0] + np.logaddexp(0, X @ w["W"] + lengths[:, None] * w["b"]).sum(axis=1)
    truth = (weights - [logsumexp(length * f) for length in lengths]).sum() / lengths.sum()
    assert model.log_likelihood(X, n_chains=4, n_steps=50).value == pytest.approx(truth, abs=0.02)


def test_default_training_beats_word_frequencies_on_long_documents():
    rng = np.random.default_rng(2)
    X, later = documents(1000, 200, rng), documents(200, 200, rng)
    model = ReplicatedSoftmax(n_hidden=12, n_epochs=60, random_state=0).fit(X)
    rates = (X.sum(axis=0) + 0.5) / (X.sum() + 0.5 * X.shape[1])
    assert model.log_likelihood(later).kind == "exact"
    assert model.perplexity(later) < 0.8 * np.exp(-(later @ np.log(rates)).sum() / later.sum())
