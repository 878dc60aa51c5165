"""A sparse DBN learns edge filters from natural patches (Lee, Ekanadham and Ng). Draws both layers' features.

A filter counts as an edge if a Gabor function that is narrow, and longer than a dot, explains 80% of its variance.
"""

import numpy as np
from common import arguments, print_head, print_row
from patches import patches, photographs, whitened
from scipy.optimize import least_squares

from tsbm import viz
from tsbm.static import DBN

SIDE = 12
ROWS, COLUMNS = np.indices((SIDE, SIDE)).reshape(2, -1)


def gabor(row, column, angle, frequency, across, along, cosine, sine):
    x = (COLUMNS - column) * np.cos(angle) + (ROWS - row) * np.sin(angle)
    y = (ROWS - row) * np.cos(angle) - (COLUMNS - column) * np.sin(angle)
    phase = 2 * np.pi * frequency * x
    return np.exp(-((x / across) ** 2 + (y / along) ** 2) / 2) * (cosine * np.cos(phase) + sine * np.sin(phase))


def gabor_fit(weights):
    """Return the share of variance explained, and the deviations of the envelope across and along the stripes."""
    weights = weights / np.linalg.norm(weights)
    spectrum = np.abs(np.fft.fft2(weights.reshape(SIDE, SIDE), (32, 32)))
    down, right = np.fft.fftfreq(32)[list(divmod(spectrum.argmax(), 32))]
    peak = np.abs(weights).argmax()
    start = [ROWS[peak], COLUMNS[peak], np.arctan2(down, right), np.hypot(down, right), 1.5, 2.5, weights[peak], 0]
    fit = least_squares(lambda x: gabor(*x) - weights, start, method="lm", max_nfev=300)
    return 1 - 2 * fit.cost, *np.abs(fit.x[4:6])


def described(model, X):
    explained, across, along = np.transpose([gabor_fit(x) for x in model.filters(1)])
    # A lone pixel or a dot is a Gabor function too, but no edge.
    edges = (explained > 0.8) & (across < SIDE / 4) & (along > 1.5)
    return float(np.median(explained)), f"{edges.mean():.0%}", f"{model.transform(X).mean():.3f}"


def draw_second_layer(model, X, n_units=20, n_parts=4):
    """For the units that vary most, draw the mean patch that excites each, and then its strongest filters."""
    links, filters, activity = model.weights_["2.W"].T, model.filters(1), model.transform(X)
    liveliest = np.argsort(-activity.std(axis=0))[:n_units]
    rows = [[activity[:, unit] @ X, *filters[np.argsort(-links[unit])[:n_parts]]] for unit in liveliest]
    viz.plot_filters(np.vstack(rows), columns=2 * (1 + n_parts)).figure.savefig("edges-layer-2-parts.png")
    viz.plot_filters(model, layer=2).figure.savefig("edges-layer-2.png")


def turned(X):
    """Give the patches all four quarter turns in equal shares: eight photographs are mostly upright lines."""
    quarters = np.split(X.reshape(-1, SIDE, SIDE), 4)
    return np.vstack([np.rot90(x, k, axes=(1, 2)) for k, x in enumerate(quarters)]).reshape(X.shape)


def main():
    scored = "valid" if arguments(__doc__).valid else "test"
    images = [whitened(image) for image in photographs()]
    X, X_scored = turned(patches(images, SIDE, 40_000, "train")), turned(patches(images, SIDE, 10_000, scored))
    print_head("model", "median variance that a Gabor explains", "edge filters", "top layer's mean activity")
    for name, target in ("plain", None), ("sparse", 0.01):
        model = DBN(n_hidden=(150, 50), sparsity_target=target, sparsity_cost=5, random_state=0)
        model.set_params(n_epochs=20, persistent=False).fit(X)
        print_row(name, *described(model, X_scored))
        viz.plot_filters(model, layer=1, n=150).figure.savefig(f"edges-{name}.png")
    draw_second_layer(model, X_scored)
    print("\nWrote edges-plain.png, edges-sparse.png, edges-layer-2.png and edges-layer-2-parts.png")


if __name__ == "__main__":
    main()
