"""Train on clean rows, and classify noisy ones: python noisy_inputs.py [TABLE.csv]

After a header, the file's lines hold a class and then numbers. Without it, the example uses scikit-learn's digits.
"""

import sys

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from tsbm.static import DRBM, MultilayerDRBM

if len(sys.argv) > 1:
    cells = np.loadtxt(sys.argv[1], str, delimiter=",", quotechar='"', skiprows=1, encoding="utf-8")
    X, y = cells[:, 1:].astype(float), cells[:, 0]
else:
    X, y = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(X, y, random_state=0)
noise = np.random.default_rng(0).normal(0, X.std(axis=0), X_test.shape)

shared = {"n_hidden": 30, "n_epochs": 50, "learning_rate": 0.01, "random_state": 0}
models = {
    "DRBM": DRBM(hidden="spin", objective="discriminative", **shared),
    "on a random layer": MultilayerDRBM(layer="random", n_layer_units=100, **shared),
    "on an RBM's layer": MultilayerDRBM(layer="rbm", n_layer_units=100, **shared),
}
sizes, scores = (0, 0.5, 1, 1.5), {}
print(f"{'noise, in deviations':20}", *(f"{size:6}" for size in sizes))
for name, model in models.items():
    model.fit(X, y)
    scores[name] = [model.score(X_test + size * noise, y_test) for size in sizes]
    print(f"{name:20}", *(f"{score:6.1%}" for score in scores[name]))
