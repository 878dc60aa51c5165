"""Learn features of digits without labels, and classify on them: python digit_features.py [mnist.npz]

The file holds `x_train` and `y_train`. Without it, the example uses scikit-learn's small digits.
"""

import sys

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from tsbm import viz
from tsbm.static import RBM

if len(sys.argv) > 1:
    with np.load(sys.argv[1]) as file:
        X, y = file["x_train"][:10_000], file["y_train"][:10_000]
else:
    X, y = load_digits(return_X_y=True)
X = X.reshape(len(X), -1) / X.max()
X, X_test, y, y_test = train_test_split(X, y, random_state=0)

# With `binarize`, a grey pixel is the probability of ink.
rbm = RBM(n_hidden=100, binarize=True, random_state=0)
on_features = make_pipeline(rbm, LogisticRegression(C=10, max_iter=1000)).fit(X, y).score(X_test, y_test)
on_pixels = LogisticRegression(max_iter=1000).fit(X, y).score(X_test, y_test)
print(f"Logistic regression is right on {on_pixels:.1%} from pixels, and on {on_features:.1%} from the features")

viz.plot_filters(rbm).figure.savefig("filters.png")
viz.plot_samples(rbm).figure.savefig("samples.png")
print("Wrote filters.png and samples.png")
