"""Do an implicit mixture's components follow the classes of MNIST's digits, which it never sees? (Nair and Hinton)

Purity is the share of digits that are of their component's commonest class.
"""

import numpy as np
from common import arguments, mnist, print_head, print_row
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from tsbm import viz
from tsbm.static import ImplicitMixtureRBM

COMPONENTS, ROWS, SEEDS = 10, 5000, 3


def models(seed):
    shared = {"n_components": COMPONENTS, "n_epochs": 15, "random_state": seed}
    return {
        "k-means": KMeans(COMPONENTS, n_init=10, random_state=seed),
        "mixture from random rows": ImplicitMixtureRBM(init="random", **shared),
        "mixture from k-means": ImplicitMixtureRBM(**shared),
        "mixture from spectral clusters": ImplicitMixtureRBM(init="spectral", temperature=1, **shared),
    }


def main():
    data, scores = mnist(arguments(__doc__).valid), {}
    for seed in range(SEEDS):
        for name, model in models(seed).items():
            found = model.fit(data.X[seed * ROWS : (seed + 1) * ROWS]).predict(data.X_scored)
            purity = contingency_matrix(data.y_scored, found).max(axis=0).sum() / len(found)
            smallest = np.bincount(found, minlength=COMPONENTS).min() / len(found)
            scores.setdefault(name, []).append([purity, normalized_mutual_info_score(data.y_scored, found), smallest])
    print_head("model", "purity", "normalised mutual information", "smallest component's share")
    for name, runs in scores.items():
        print_row(name, *(f"{x.mean():.3f} ± {x.std():.3f}" for x in np.transpose(runs)))
    members = [data.X_scored[np.resize(np.flatnonzero(found == k), 10)] for k in np.unique(found)]
    draws = [model.sample(6, 200, component=k, mean=True) for k in np.unique(found)]
    viz.plot_samples(np.vstack(np.hstack([members, draws])), n=160, columns=16).figure.savefig("mixture.png")
    print("\nWrote mixture.png: for each component, ten of its digits and six samples")


if __name__ == "__main__":
    main()
