"""ClassRBMs against logistic regression, on few rows of many columns (Schmah et al.).

The regression's penalty is chosen by cross-validation within each training set. ClassRBMs is not tuned to a set.
"""

import numpy as np
from common import arguments, mnist, print_head, print_row, static_file
from scipy.ndimage import gaussian_filter
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from tsbm.static import ClassRBMs

REPEATS, OBJECTIVES = 3, ("generative", "discriminative")


def faces(valid, seed):
    """Ten people, four pictures of each to learn from. The first ten people are for choosing settings."""
    file = np.load(static_file("orl_84x69.npz"))
    people = np.unique(file["subject"])
    kept = np.isin(file["subject"], people[:10] if valid else people[10 + 10 * seed : 20 + 10 * seed])
    X, y = np.float32(file["images"][kept].reshape(kept.sum(), -1)), file["subject"][kept]
    return train_test_split(X, y, train_size=40, stratify=y, random_state=seed)


def digits(valid, seed):
    data = mnist(valid)
    X, _, y, _ = train_test_split(data.X, data.y, train_size=200, stratify=data.y, random_state=seed)
    return X, data.X_scored[:2000], y, data.y_scored[:2000]


def scans(valid, seed, shift=0.1, own_networks=3):
    """Two conditions, 50 scans of each, 16 x 16 x 16 voxels of smooth noise in which networks wax and wane.

    A condition adds a faint pattern of its own, and has `own_networks` besides the five that both share.
    """
    rng = np.random.default_rng([valid, seed])

    def maps(n, smoothing):
        volumes = gaussian_filter(rng.standard_normal((n, 16, 16, 16)), smoothing, axes=(1, 2, 3), mode="wrap")
        return volumes.reshape(n, -1) / volumes.std()

    y = np.arange(600) % 2
    X = maps(len(y), 0.7) + shift * maps(2, 1.5)[y] + 0.3 * rng.standard_normal((len(y), 5)) @ maps(5, 1.5)
    for k in range(2 * bool(own_networks)):
        X[y == k] += 0.3 * rng.standard_normal((len(y) // 2, own_networks)) @ maps(own_networks, 1.5)
    return train_test_split(np.float32(X), y, train_size=100, stratify=y, random_state=seed)


def logistic_regression():
    # Turning to all the principal axes leaves an L2-penalised fit as it is, and makes it far quicker.
    steps = [("scale", "passthrough"), ("turn", PCA()), ("fit", LogisticRegression(max_iter=500))]
    return GridSearchCV(
        Pipeline(steps), {"scale": ["passthrough", StandardScaler()], "fit__C": np.logspace(-6, 3, 7)}, cv=4
    )


SETS = {
    "faces": faces,
    "digits": digits,
    "scans-mean": lambda valid, seed: scans(valid, seed, own_networks=0),
    "scans-networks": scans,
}


def main():
    args = arguments(__doc__, data=SETS)
    print_head("% right", "rows x columns", "logistic regression", *OBJECTIVES)
    for name in args.data:
        scores = []
        for seed in range(REPEATS):
            X, X_scored, y, y_scored = SETS[name](args.valid, seed)
            rbms = [ClassRBMs(objective=objective, n_epochs=100, random_state=seed) for objective in OBJECTIVES]
            scores.append([100 * model.fit(X, y).score(X_scored, y_scored) for model in (logistic_regression(), *rbms)])
        print_row(name, "{} x {}".format(*X.shape), *(f"{x.mean():.1f} ± {x.std():.1f}" for x in np.transpose(scores)))


if __name__ == "__main__":
    main()
