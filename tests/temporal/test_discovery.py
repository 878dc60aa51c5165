"""Models find structure that was planted in their data."""

import numpy as np
from numpy.testing import assert_array_equal

import tsbm


def test_a_learned_graph_links_the_groups_that_follow_each_other_and_the_penalty_prunes():
    rng, frames = np.random.default_rng(0), [np.zeros((40, 4))]
    for _ in range(100):  # Features 0 and 1 turn around each other; 2 and 3 keep to themselves.
        frames.append(0.9 * frames[-1][:, [1, 0, 2, 3]] * [1, -1, 1, 1] + rng.standard_normal((40, 4)))
    model = tsbm.StructuredRTRBM(n_hidden=64, n_epochs=150, patience=None, random_state=0)
    clips = list(np.stack(frames, axis=1))

    graph = model.fit(clips).graph_
    assert_array_equal(np.argwhere(np.triu(np.maximum(graph, graph.T), 1) > 0.3), [[0, 1]])
    assert_array_equal(model.set_params(graph_penalty=10.0).fit(clips).graph_ > 0.01, np.eye(4))


def test_a_mixture_tells_two_activities_apart_without_labels():
    rng = np.random.default_rng(0)

    def activity(pace, posture):
        phase = pace * np.arange(90)[:, None] + rng.uniform(0, 7)
        return np.sin(phase + np.arange(5)) + posture * np.arange(5) + 0.1 * rng.standard_normal((90, 5))

    clips = [activity(*kind) for kind in [(0.2, 0), (0.5, 0.3)] * 9]
    model = tsbm.ImplicitMixtureCRBM(n_hidden=20, n_epochs=50, random_state=0).fit(clips[2:])
    slow, fast = (shares[3:].argmax(axis=1).mean() for shares in model.responsibilities(clips[:2]))
    assert abs(slow - fast) > 0.9
