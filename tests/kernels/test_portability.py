import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tsbm
from tsbm.engine import schedule


def fitted_weights(_=None):
    x = np.random.default_rng(0).standard_normal((700, 37))
    model = tsbm.FactoredCRBM(n_hidden=150, n_epochs=2, history_noise=0.1, random_state=0)
    return np.concatenate([w.ravel() for w in model.fit([x, x], y=["a", "b"]).weights_.values()])


def test_kernels_on_a_processor_without_vector_extensions():
    command = [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("test_kernels.py")]
    run = subprocess.run(command, env=os.environ | {"NUMBA_CPU_NAME": "generic"}, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


@pytest.mark.parametrize("n_threads", [2, 3, 7])
def test_results_do_not_depend_on_the_number_of_threads(monkeypatch, n_threads):
    monkeypatch.setattr(schedule, "useful_threads", lambda code: 1)
    alone = fitted_weights()
    monkeypatch.setattr(schedule, "useful_threads", lambda code: n_threads)
    assert_array_equal(fitted_weights(), alone)


def test_models_train_in_several_threads_at_once():
    with ThreadPoolExecutor(3) as pool:
        for weights in pool.map(fitted_weights, range(3)):
            assert_array_equal(weights, fitted_weights())


@pytest.mark.skipif(sys.platform != "linux", reason="forking is only safe on Linux")
def test_training_survives_a_fork():
    before, queue = fitted_weights(), multiprocessing.get_context("fork").Queue()
    child = multiprocessing.get_context("fork").Process(target=lambda: queue.put(fitted_weights()), daemon=True)
    child.start()
    assert_array_equal(queue.get(timeout=60), before)


def test_denormals_work_again_afterwards():
    fitted_weights()
    assert np.float32(1e-38) / np.float32(100) > 0
