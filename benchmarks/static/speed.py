"""Time whole fits of a 784 x 500 RBM by PCD-1, in batches of 100, beside scikit-learn and PyTorch, all in float32.

    pip install ".[benchmark]"
    TSBM_DATA=/path/to/data python benchmarks/static/speed.py

Each library runs in a process of its own, and every figure is the best of three. tsbm skips zeros, so it is timed
on MNIST, and on noise with no zeros at all. Then Replicated Softmax is timed as words and vocabulary grow.
"""

import os
import subprocess
import sys
import time

import numpy as np
from common import mnist, print_head, print_row
from scipy import sparse

ROWS, HIDDEN, BATCH, EPOCHS, RATE = 20_000, 500, 100, 5, 0.05
BLAS_BRAKES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
DATA = {
    "MNIST": lambda: mnist(valid=False).X[:ROWS].copy(),
    "dense noise": lambda: np.random.default_rng(0).random((ROWS, 784), np.float32),
}


def best_time(fit, X):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        fit(X)
        times.append(time.perf_counter() - start)
    return min(times)


def with_tsbm(X, **settings):
    from tsbm.static import RBM

    return RBM(n_hidden=HIDDEN, visible="binary", n_epochs=EPOCHS, persistent=True, cd_steps=1, **settings).fit(X)


def with_sklearn(X):
    from sklearn.neural_network import BernoulliRBM

    return BernoulliRBM(HIDDEN, learning_rate=RATE, batch_size=BATCH, n_iter=EPOCHS, random_state=0).fit(X)


def with_torch(X):
    """Written for speed: no autograd, no allocation, fused biases, and one product for the whole update."""
    import torch

    X, step = torch.from_numpy(X), RATE / BATCH
    W, a, b = 0.01 * torch.randn(784, HIDDEN), torch.zeros(784), torch.zeros(HIDDEN)
    v, h, chain = torch.empty(2 * BATCH, 784), torch.empty(2 * BATCH, HIDDEN), torch.zeros(BATCH, HIDDEN)
    v_noise, h_noise = torch.empty(BATCH, 784), torch.empty(BATCH, HIDDEN)
    signs = torch.cat([torch.ones(BATCH), -torch.ones(BATCH)])
    with torch.no_grad():
        for _ in range(EPOCHS):
            for picks in torch.randperm(len(X)).split(BATCH):
                torch.index_select(X, 0, picks, out=v[:BATCH])
                torch.addmm(a, chain, W.T, out=v[BATCH:]).sigmoid_().gt_(v_noise.uniform_())
                torch.addmm(b, v, W, out=h).sigmoid_()
                chain.copy_(h[BATCH:]).gt_(h_noise.uniform_())
                b.addmv_(h.T, signs, alpha=step)
                a.addmv_(v.T, signs, alpha=step)
                h[BATCH:].neg_()
                W.addmm_(v.T, h, alpha=step)
    return W


PEERS_ALGORITHM = {
    "optimizer": "momentum",
    "momentum": 0.0,
    "learning_rate": RATE,
    "schedule": "constant",
    "weight_decay": 0,
}
FITS = {
    "tsbm": lambda X: with_tsbm(X, centering=False, **PEERS_ALGORITHM),
    "tsbm with Adam and centring": with_tsbm,
    "scikit-learn": with_sklearn,
    "PyTorch": with_torch,
}


def in_own_process(*arguments):
    environment = {name: value for name, value in os.environ.items() if name not in BLAS_BRAKES}
    return float(subprocess.check_output([sys.executable, __file__, *arguments], env=environment))


def topics_speed(n_words, length, n_documents=5000):
    from tsbm.static import ReplicatedSoftmax

    shares = 1 / np.arange(10, n_words + 10)
    words = np.random.default_rng(0).choice(n_words, n_documents * length, p=shares / shares.sum())
    counts = sparse.csr_array((np.ones(len(words), np.float32), (np.arange(n_documents).repeat(length), words)))
    return 1e6 * best_time(ReplicatedSoftmax(n_epochs=3, cd_steps=1).fit, counts) / (3 * n_documents)


def main():
    print_head("thousands of rows a second", *FITS, "against scikit-learn", "against PyTorch")
    for data in DATA:
        speeds = {name: ROWS * EPOCHS / in_own_process(name, data) / 1000 for name in FITS}
        ratios = (f"{speeds['tsbm'] / speeds[peer]:.1f}x" for peer in ("scikit-learn", "PyTorch"))
        print_row(data, *(f"{speed:.1f}" for speed in speeds.values()), *ratios)
    lengths = (10, 100, 1000)
    print_head("microseconds a document", *(f"{length} words long" for length in lengths))
    for n_words in 2000, 20_000:
        print_row(f"vocabulary of {n_words}", *(f"{topics_speed(n_words, length):.1f}" for length in lengths))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(best_time(FITS[sys.argv[1]], DATA[sys.argv[2]]()))
    else:
        main()
