"""A DBM attends to one digit in the clutter of another: python attention.py [mnist.npz]

The file holds `x_train` and `y_train`. Without it, the example uses scikit-learn's small digits.
"""

import sys

import numpy as np
from sklearn.datasets import load_digits

from tsbm import viz
from tsbm.static import DBM

if len(sys.argv) > 1:
    with np.load(sys.argv[1]) as file:
        images, labels = file["x_train"][:10_000], file["y_train"][:10_000]
else:
    images, labels = load_digits(return_X_y=True)
ink = 1.0 * (images.reshape(len(images), -1) > images.max() / 2)
X, y, targets, wanted = ink[200:], labels[200:], ink[:100], labels[:100]
cluttered = np.maximum(targets, ink[100:200])

dbm = DBM(n_hidden=(100, 200), weight_decay=0.3, n_pretraining_epochs=30, n_epochs=30, random_state=0).fit(X)

# To look for a class, switch on the top units that are unusually active in it. Their feedback favours its strokes.
top = dbm.transform(X)
expected = [top[y == label].mean(axis=0) > 1.3 * top.mean(axis=0) for label in wanted]
states = {
    "one sweep": dbm.infer(cluttered, n_sweeps=0),
    "recurrent": dbm.infer(cluttered, n_sweeps=20),
    "with negative biases": dbm.infer(cluttered, n_sweeps=20, suppression=(1, 0)),
    "looking for its class": dbm.infer(cluttered, n_sweeps=20, clamp={2: expected}),
}
views = {"target": targets, "cluttered": cluttered}
views |= {name: dbm.inverse_transform(layers[0], layer=1) for name, layers in states.items()}
errors = {name: np.square(view - targets).sum(axis=1).mean() for name, view in views.items()}
for name, error in errors.items():
    print(f"{name:22} squared error {error:.1f}")

ax = viz.plot_samples(np.vstack([view[:12] for view in views.values()]), columns=12)
ax.set_yticks((np.arange(len(views)) + 0.5) * ax.get_ylim()[0] / len(views), views)
ax.figure.savefig("attention.png")
print("Wrote attention.png")
