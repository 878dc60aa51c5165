"""The papers' MNIST figures: log-probabilities, classification errors, and 30-dimensional codes.

    TSBM_DATA=/path/to/data python benchmarks/static/mnist.py [--valid] [--run rbm dbm drbm hybrid few-labels codes]

Settings were chosen with --valid. Log-probabilities are of pixels drawn once as 0 or 1, not thresholded.
"""

import numpy as np
from common import arguments, minutes, mnist
from sklearn.decomposition import PCA

from tsbm.static import DBM, DRBM, RBM, DeepAutoencoder

SPARSE = {"binarize": True, "sparsity_target": 0.1, "sparsity_cost": 0.02, "momentum": 0.2, "weight_decay": 0.005}
ANNEALING = {"n_chains": 100, "n_steps": 20_000}


def report(name, figure, spent):
    print(f"{name}: {figure}; trained in {spent:.1f} processor minutes", flush=True)


def error(model, data):
    return f"{100 * (1 - model.score(data.X_scored, data.y_scored)):.2f}% error"


def rbm(data):
    model, spent = minutes(RBM(n_hidden=500, n_epochs=200, learning_rate=7e-3, random_state=0, **SPARSE).fit, data.X)
    report("RBM, 500 hidden", model.log_likelihood(data.X_scored, **ANNEALING), spent)


def dbm(data):
    model = DBM(n_hidden=(500, 500), n_epochs=80, n_pretraining_epochs=5, n_sweeps=2, random_state=0, **SPARSE)
    model, spent = minutes(model.set_params(learning_rate=3e-3, cd_steps=2).fit, data.X)
    report("DBM, 500 and 500 hidden", model.log_likelihood(data.X_scored, **ANNEALING), spent)
    settings = {"n_tuning_epochs": 40, "dropout": 0.1, "input_dropout": 0.4, "momentum": 0.9, "weight_decay": 0}
    settings["tuning_rate"] = {"default": 2e-3, "tuned.U": 1e-2}
    tuned, spent = minutes(model.fine_tune, data.X, data.y, **settings)
    report("the same, fine-tuned", error(tuned, data), spent)


def drbm(data):
    model = DRBM(n_hidden=500, objective="discriminative", n_epochs=30, random_state=0)
    model, spent = minutes(model.fit, data.X, data.y)
    report("DRBM, 500 hidden", error(model, data), spent)


def hybrid(data):
    model = DRBM(n_hidden=1500, generative_weight=0.02, n_epochs=30, learning_rate=0.02, binarize=True, random_state=0)
    # With no cost, the target only says how active the hidden units start.
    model, spent = minutes(model.set_params(sparsity_target=0.05, sparsity_cost=0).fit, data.X, data.y)
    report("hybrid DRBM, 1500 hidden", error(model, data), spent)


def few_labels(data, n_labels=800):
    for seed in range(3):
        labelled = np.arange(seed * n_labels, (seed + 1) * n_labels)
        X, y, rest = data.X[labelled], data.y[labelled], np.delete(data.X, labelled, axis=0)
        for name, unlabelled in ("alone", None), ("with the other rows unlabelled", rest):
            model, spent = minutes(DRBM(n_hidden=500, random_state=seed).fit, X, y, X_unlabelled=unlabelled)
            report(f"hybrid DRBM, set {seed} of {n_labels} labels {name}", error(model, data), spent)


def codes(data):
    autoencoder = DeepAutoencoder(n_hidden=(500, 250, 30), n_epochs=5, n_tuning_epochs=20, random_state=0)
    for name, model in ("PCA", PCA(30, random_state=0)), ("deep autoencoder, 500-250-30", autoencoder):
        _, spent = minutes(model.fit, data.X)
        remade = model.inverse_transform(model.transform(data.X_scored)).clip(0, 1)
        report(name, f"squared error {np.square(remade - data.X_scored).sum(axis=1).mean():.2f} an image", spent)


RUNS = {"rbm": rbm, "dbm": dbm, "drbm": drbm, "hybrid": hybrid, "few-labels": few_labels, "codes": codes}

if __name__ == "__main__":
    given = arguments(__doc__, run=RUNS)
    for run in given.run:
        RUNS[run](mnist(given.valid))
