"""Every sampler against the enumerated distribution."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.special import logsumexp, softmax

from tsbm.engine.program import Program
from tsbm.engine.tensors import Variable
from tsbm.engine.weights import Weights
from tsbm.static.fitting import Lesson, Memory
from tsbm.static.rows import Batch

N = 3000
RBMS = ["RBM binary", "RBM real", "RBM real visible=spike_slab", "RBM categorical"]
LATERAL = ["SemiRestrictedBM binary", "SemiRestrictedBM real"]
DEEP = [
    *("DBN binary n_hidden=3,2,3", "DBN real n_hidden=3,2", "SemiRestrictedBM real n_hidden=3,2"),
    *("DBM binary n_hidden=3,2,3 n_sweeps=30", "DBM real n_hidden=3,2 n_sweeps=30"),
]
MIXTURES = ["ImplicitMixtureRBM binary", "ImplicitMixtureRBM real", "DRBM binary hidden=spin", "ClassRBMs real"]


def cases(names):
    return pytest.mark.parametrize("case", names, indirect=True)


@cases(RBMS + LATERAL + DEEP)
def test_samples(case):
    assert case.fits(case.model.sample(N, 200)) > 1e-3


@cases(MIXTURES)
def test_samples_of_one_component_and_of_all(case):
    each = case.by_component(case.w, case.units(case.support))
    each, model = each - logsumexp(each, axis=0) - case.log_cell, case.model
    labelled = hasattr(model, "classes_")
    counts = model.class_count_ if labelled else model.component_count_
    assert case.fits(model.sample(N, 200, **{"label" if labelled else "component": 1}), each[:, 1]) > 1e-3
    assert case.fits(model.sample(N, 200), logsumexp(each, b=counts / counts.sum(), axis=1)) > 1e-3


@cases(RBMS + LATERAL + MIXTURES[::2] + DEEP[3:4])
def test_a_long_chain_forgets_its_start(case):
    assert case.fits(case.model.gibbs(np.tile(case.X[0], (N, 1)), 80, random_state=0)) > 1e-3


@cases(RBMS[:1])
def test_one_gibbs_step_draws_afresh_at_each_call(case):
    start, joint = np.tile(case.X[0], (N, 1)), case.layers(case.w)[0].log_joint(case.support)
    first, again, other = (case.model.gibbs(start, random_state=state) for state in (0, 0, None))
    assert case.fits(first, np.log(softmax(joint, axis=0) @ softmax(joint[case.picks[0]]))) > 1e-3
    assert_array_equal(first, again)
    assert (other != case.model.gibbs(start)).any()


def last_fantasy(model, n_steps):
    """Run the chains of training with the weights held still."""
    machine, v = model.layer(Weights.of(model.weights_), 0), Variable(np.zeros((2, model.n_visible)))
    lesson = Lesson(Batch(v), None, Variable(1.0), Memory())
    program = Program([model.fantasy(machine, v, lesson, 0)], lesson.assign, max_steps=n_steps)
    return model.coding_.decode(program.run(n_steps, key=1)[0][-1])


@cases(
    [f"{x} persistent=True batch_size={N}" for x in RBMS + LATERAL]
    + [f"{x} n_temperatures=4 batch_size={N}" for x in RBMS]
)
def test_the_chains_of_training(case):
    assert case.fits(last_fantasy(case.model, 150 if case.model.persistent else 50)) > 1e-3


def test_tempering_crosses_between_modes_that_hold_a_plain_chain(small):
    X = np.repeat([[0.0] * 6, [1.0] * 6], 10, axis=0)
    shares = []
    for settings in ({"persistent": True}, {"n_temperatures": 6}):
        model = small("RBM", n_hidden=4, n_epochs=1, batch_size=500, centering=False, **settings).fit(X)
        model.weights_["W"][:], model.weights_["a"][:], model.weights_["b"][:] = 3, -6, -9
        shares.append(last_fantasy(model, 200).mean())
    assert shares[0] < 0.1
    assert shares[1] == pytest.approx(0.5, abs=0.07)
