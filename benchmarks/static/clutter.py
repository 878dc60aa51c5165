"""A DBM that knows only clean digits sees them in clutter (Reichert, Seriès and Storkey).

One feed-forward sweep is set against recurrent inference. Negative hidden biases come in two ways: a sparsity target
sets them in training, and `suppression` lowers the first layer's afterwards. Each way of inferring has a classifier
on the top layer, trained on clean digits. That layer is also decoded, and compared with the clean image.
"""

from functools import partial
from itertools import product

import numpy as np
from common import arguments, mnist, print_head, print_row
from sklearn.linear_model import LogisticRegression

from tsbm import viz
from tsbm.static import DBM

TAUGHT, SCORED = 20_000, 2000
SWEEPS, SUPPRESSIONS = (0, 20), (0, 2)


def with_bars(X, rng):
    """Add three bars of 2 x 10 pixels, level or upright."""
    images = X.reshape(-1, 28, 28).copy()
    for image in images:
        for height, width in rng.permuted(np.tile([2, 10], (3, 1)), axis=1):
            top, left = rng.integers([29 - height, 29 - width])
            image[top : top + height, left : left + width] = 1
    return images.reshape(X.shape)


def with_specks(X, rng):
    return np.maximum(X, rng.random(X.shape) < 0.1)


CLUTTER = {"none": lambda X, rng: X, "bars": with_bars, "specks": with_specks}


def main():
    data, rng = mnist(arguments(__doc__).valid), np.random.default_rng(0)
    X, clean = np.float32(data.X[:TAUGHT] > 0.5), np.float32(data.X_scored[:SCORED] > 0.5)
    seen = {name: spoil(clean, rng) for name, spoil in CLUTTER.items()}

    def error(images):
        return f"{np.square(images - clean).sum(axis=1).mean():.0f}"

    print("Cells give % right / squared error of the decoded image / mean activity of the first layer.")
    print_head("sparsity target", "sweeps", "suppression", *CLUTTER)
    print_row("the input itself", "", "", *map(error, seen.values()))
    shown = [clean[:16], seen["bars"][:16]]
    for target in None, 0.1:
        dbm = DBM(n_hidden=(300, 150), sparsity_target=target, n_pretraining_epochs=8, n_epochs=8, random_state=0).fit(
            X
        )
        for n_sweeps, shift in product(SWEEPS, SUPPRESSIONS):
            infer, cells = partial(dbm.infer, n_sweeps=n_sweeps, suppression=(shift, 0)), []
            reader = LogisticRegression(max_iter=300).fit(infer(X[:5000])[-1], data.y[:5000])
            for first, top in map(infer, seen.values()):
                right = 100 * reader.score(top, data.y_scored[:SCORED])
                cells.append(f"{right:.1f} / {error(dbm.inverse_transform(top))} / {first.mean():.2f}")
            print_row(str(target), n_sweeps, shift, *cells)
            shown.append(dbm.inverse_transform(infer(shown[1])[-1]))
    viz.plot_samples(np.vstack(shown), n=16 * len(shown), columns=16).figure.savefig("clutter.png")
    print("\nWrote clutter.png: clean digits, the same with bars, and their decoding for each row of the table")


if __name__ == "__main__":
    main()
