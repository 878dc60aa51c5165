"""The engine's gradients, and the step that `fit` takes, against finite differences of the twins."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from tsbm.engine.gradients import gradients
from tsbm.engine.program import evaluate
from tsbm.engine.tensors import Variable, total
from tsbm.engine.weights import Weights
from tsbm.temporal.windows import Context


def slope_along(cost, weights, name, direction):
    up, down = (cost(weights | {name: weights[name] + sign * 1e-5 * direction}) for sign in (1, -1))
    return (up - down) / 2e-5


def penalty(model, weights):
    n = weights.get("n")
    return 0 if n is None else model.graph_penalty * abs(n + 3)[~np.eye(len(n), dtype=bool)].sum()


def test_gradient_of_the_free_energy_of_a_sequence(case):
    model, w = case.model, Weights.of(case.model.weights_, constant=False)
    state, terms = model.initial_state(w), [model.penalty(w)] if "n" in w else []
    for t, frame in enumerate(map(Variable, case.z)):
        cues = [Variable(rows[t]) if rows.size else None for rows in (case.y, case.s)]
        context = Context(Variable(case.past(t)), *cues, state=state)
        terms.append(model.conditional(w, context).free_energy(frame))
        state = model.advance(w, context, frame)
    value, *slopes = evaluate(total(terms), *gradients(total(terms), list(w.values())))

    def cost(weights):
        energies = [frame.free_energy(v) for frame, v in zip(case.frames(weights), case.z, strict=True)]
        return np.sum(energies) + penalty(model, weights)

    assert value.item() == pytest.approx(cost(case.weights), abs=1e-3)
    rng = np.random.default_rng(0)
    for name, slope in zip(w, slopes, strict=True):
        direction = rng.standard_normal(slope.shape)
        expected = slope_along(cost, case.weights, name, direction)
        assert (slope * direction).sum() == pytest.approx(expected, rel=1e-3, abs=1e-4), name


def after_one_gibbs_step(frame, v, as_means):
    """Return the frames that the chain can reach from `v`, and their probabilities."""
    grid, _ = frame.support(step=0.6, reach=7)
    p_hidden, given_hidden = softmax(frame.log_weight(v[None])[0]), softmax(frame.log_weight(grid), axis=0)
    return (given_hidden.T @ grid, p_hidden) if as_means else (grid, given_hidden @ p_hidden)


def one_step(case, clips):
    """Return how far one batch of all the clips moves each weight downhill, for a unit of learning rate."""

    class Started(type(case.model)):
        def layout(self):
            declared = super().layout().items()
            return {name: replace(x, spread=0.0, start=case.weights[name]) for name, x in declared}

    settings = {"optimizer": "momentum", "learning_rate": 0.01, "schedule": "constant", "weight_decay": 0.0}
    settings |= {"batch_size": 10**6, "cd_steps": 1, "persistent": False, "history_noise": 0.0}
    settings |= {"cd_from": "data", "standardize": False, "random_state": 0}
    if hasattr(case.model, "n_steps_unrolled"):
        settings["n_steps_unrolled"] = len(case.z)
    moved = Started(**case.model.get_params() | settings).fit(clips).weights_
    paces = {name: weight.pace for name, weight in case.model.layout().items()}
    return {name: (start - moved[name]) / (0.01 * paces[name]) for name, start in case.weights.items()}


@pytest.mark.parametrize(
    ("name", "units"),
    [
        ("narrow CRBM", "binary"),
        ("narrow CRBM", "fixed"),
        ("narrow CRBM", "learned"),
        ("RTRBM", "binary"),
        ("learned graph", "fixed"),
    ],
)
@pytest.mark.parametrize("frames_a_chain_batch", [1, 2])
def test_fit_steps_along_the_expected_contrastive_divergence(make_case, monkeypatch, name, units, frames_a_chain_batch):
    monkeypatch.setattr("tsbm.temporal.fitting.FEW_ROWS", 10**6)
    monkeypatch.setattr("tsbm.temporal.fitting.CHAIN_ROWS", 3000 * frames_a_chain_batch)
    case, rng = make_case(name, units), np.random.default_rng(0)
    clips = [case.z, case.z[:2:-1]]  # Stretches as long as the first run past the end of the second.
    step = one_step(case, clips * 1500)
    order = case.model.order
    fantasies = [
        [after_one_gibbs_step(f, v, units == "fixed") for f, v in zip(case.frames(z=z), z, strict=True)] for z in clips
    ]

    def costs(weights):
        contrasts = [
            sum(
                frame.free_energy(v)[0] - p @ frame.free_energy(reached)
                for frame, v, (reached, p) in list(zip(case.frames(weights, z), z, ends, strict=True))[order:]
            )
            for z, ends in zip(clips, fantasies, strict=True)
        ]
        return np.array(contrasts)  # The graph's penalty starts from nothing.

    directions = [(key, rng.standard_normal(x.shape)) for key, x in step.items() for _ in range(4)]
    taken = np.array([(step[key] * direction).sum() for key, direction in directions])
    slopes = np.array([slope_along(costs, case.weights, *direction) for direction in directions])
    # The step is a mean over frames. How often each clip is drawn is left open.
    shares = np.linalg.lstsq(slopes, taken)[0]
    assert_allclose(taken, slopes @ shares, atol=0.04 * abs(taken).max())
    assert shares.min() > 0.02
    assert 0.75 < shares @ [len(z) - order for z in clips] < 1.1
