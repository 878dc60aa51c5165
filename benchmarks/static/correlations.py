"""Do a semi-restricted machine's samples have the pixel correlations of natural patches? (Osindero and Hinton)

Each is set beside an RBM or a DBN of the same size and training. The error is the root mean square, over all pairs
of pixels, of the difference in correlation between the samples and patches from other parts of the photographs.
"""

import numpy as np
from common import arguments, print_head, print_row
from matplotlib.figure import Figure
from patches import patches, photographs, whitened

from tsbm import viz
from tsbm.static import DBN, SemiRestrictedBM

SIDE, ROWS, SAMPLES, SEEDS = 8, 20_000, 6000, 2
# A DBN of one layer is an RBM.
MODELS = {"DBN at its own rate": (DBN, 1e-2), "DBN": (DBN, 3e-3), "semi-restricted": (SemiRestrictedBM, 3e-3)}
CASES = {
    "binary, persistent chains": ("binary", {"n_hidden": 32, "persistent": True}),
    "binary, CD-1": ("binary", {"n_hidden": 32, "persistent": False}),
    "binary, persistent, 128 hidden": ("binary", {"n_hidden": 128, "persistent": True}),
    "binary, persistent, two layers": ("binary", {"n_hidden": (32, 32), "persistent": True}),
    "real, persistent chains": ("real", {"n_hidden": 32, "persistent": True}),
    "real, CD-1": ("real", {"n_hidden": 32, "persistent": False}),
}


def patches_of_each_kind(part):
    """Binary patches are the signs of whitened ones."""
    images = photographs()
    signs = patches([whitened(image) for image in images], SIDE, ROWS, part) > 0
    return {"binary": np.float32(signs), "real": patches(images, SIDE, ROWS, part)}


def error(samples, X):
    return np.sqrt(np.mean((np.corrcoef(samples.T) - np.corrcoef(X.T))[np.triu_indices(SIDE**2, 1)] ** 2))


def main():
    taught, scored = map(patches_of_each_kind, ("train", "valid" if arguments(__doc__).valid else "test"))
    figure = Figure((2.2 * len(CASES), 9), layout="constrained")
    print_head("patches and training", "against", *MODELS, "real training patches")
    for (name, (kind, settings)), axes in zip(CASES.items(), figure.subplots(4, len(CASES)).T, strict=True):
        X = taught[kind]
        models = [model(**settings, n_epochs=25, learning_rate=rate) for model, rate in MODELS.values()]
        draws = [[x.set_params(random_state=k).fit(X).sample(SAMPLES, 400) for k in range(SEEDS)] for x in models]
        draws.append([X[:SAMPLES]])
        for against, patches_there in ("training", X[SAMPLES:]), ("held out", scored[kind]):
            print_row(name, against, *(f"{np.mean([error(x, patches_there) for x in runs]):.3f}" for runs in draws))
        for ax, title, runs in zip(axes, (*MODELS, "real"), draws, strict=True):
            viz.plot_samples(runs[0], n=36, ax=ax).set_ylabel(title)
        axes[0].set_title(name, size=9)
    figure.savefig("correlations.png")
    print("\nWrote correlations.png")


if __name__ == "__main__":
    main()
