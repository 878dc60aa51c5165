"""Accuracy against input noise, for a DRBM and for both kinds of MultilayerDRBM (Kanno and Yasuda).

Training rows are clean. The scored ones get Gaussian noise after the columns are standardised.
"""

import argparse
import gzip
import pickle
import sys
from pathlib import Path

import numpy as np
from common import mnist, print_head, print_row, split, static_file
from matplotlib.figure import Figure
from sklearn.preprocessing import StandardScaler

from tsbm.static import DRBM, MultilayerDRBM

NOISES = 0.0, 0.5, 1.0, 2.0
TRAINING_ROWS, UPDATES = 3000, 1000


def fashion(folder, valid):
    def read(name, header):
        return np.frombuffer(gzip.decompress((folder / f"{name}-ubyte.gz").read_bytes()), np.uint8, offset=header)

    def part(name):
        return read(f"{name}-images-idx3", 16).reshape(-1, 784), read(f"{name}-labels-idx1", 8)

    return split(*part("train"), *part("t10k"), valid)


def urban(valid):
    """The larger file trains, although it is named the test set: the other has under 20 rows a class."""

    def part(name):
        cells = np.loadtxt(static_file(f"urban_land_cover_{name}.csv"), str, delimiter=",", skiprows=1)
        return cells[:, 1:].astype(np.float32), cells[:, 0]

    return split(*part("test"), *part("train"), valid)


def cifar(folder, valid):
    """Read the official batches, pickled or binary, in grey."""

    def read(file):
        if file.suffix == ".bin":
            records = np.fromfile(file, np.uint8).reshape(-1, 3073)
            return records[:, 1:], records[:, 0]
        batch = pickle.loads(file.read_bytes(), encoding="latin1")
        return batch["data"], batch["labels"]

    def part(name):
        if not (files := sorted(folder.rglob(name))):
            sys.exit(f"There is no {name} in {folder}; unpack CIFAR-10's python or binary version there.")
        # A folder can hold both versions.
        X, y = map(np.concatenate, zip(*(read(x) for x in files if x.suffix == files[0].suffix), strict=True))
        return np.float32([0.299, 0.587, 0.114]) @ X.reshape(-1, 3, 1024), y

    return split(*part("data_batch_*"), *part("test_batch*"), valid)


def models(seed, n_rows):
    n_epochs = UPDATES * 100 // n_rows
    shared = {"n_epochs": n_epochs, "random_state": seed}
    return {
        "DRBM": DRBM(hidden="spin", objective="discriminative", visible="gaussian", **shared),
        "random layer": MultilayerDRBM(layer="random", **shared),
        "RBM layer": MultilayerDRBM(n_layer_epochs=n_epochs, **shared),
        "RBM layer, variance 4": MultilayerDRBM(n_layer_epochs=n_epochs, layer_variance=4.0, **shared),
    }


def accuracies(data, seed, n_scored):
    """Return each model's percentage right at each noise. The seed also picks the training rows and the noise."""
    rng = np.random.default_rng(seed)
    taught, scored = rng.permutation(len(data.y))[:TRAINING_ROWS], rng.permutation(len(data.y_scored))[:n_scored]
    scaler = StandardScaler().fit(data.X[taught])
    X, clean = (np.float32(scaler.transform(x)) for x in (data.X[taught], data.X_scored[scored]))
    noise = rng.standard_normal(clean.shape, np.float32)
    fitted = {name: model.fit(X, data.y[taught]) for name, model in models(seed, len(X)).items()}
    y = data.y_scored[scored]
    return {name: [100 * model.score(clean + size * noise, y) for size in NOISES] for name, model in fitted.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--valid", action="store_true", help="score rows held out from training, not the test set")
    parser.add_argument("--data", nargs="*", choices=["mnist", "fashion", "urban"], help="by default all three")
    parser.add_argument("--fashion", type=Path, default="/usr/share/datasets/fashion-mnist", metavar="FOLDER")
    parser.add_argument("--cifar", type=Path, metavar="FOLDER", help="add CIFAR-10; pickles must be ones you trust")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--scored", type=int, default=2000, help="the most rows that each seed scores")
    args = parser.parse_args()
    readers = {"mnist": mnist, "fashion": lambda valid: fashion(args.fashion, valid), "urban": urban}
    sets = {name: readers[name](args.valid) for name in (readers if args.data is None else args.data)}
    if args.cifar:
        sets["cifar"] = cifar(args.cifar, args.valid)

    figure = Figure((4 * len(sets), 3.4), layout="constrained")
    print_head("data", "model", *(f"noise {size:g}" for size in NOISES))
    for (title, data), ax in zip(sets.items(), figure.subplots(1, len(sets), squeeze=False).flat, strict=True):
        runs = [accuracies(data, seed, args.scored) for seed in range(args.seeds)]
        for name in runs[0]:
            means, spreads = (summary([run[name] for run in runs], axis=0) for summary in (np.mean, np.std))
            print_row(title, name, *(f"{mean:.1f} ± {spread:.1f}" for mean, spread in zip(means, spreads, strict=True)))
            ax.errorbar(NOISES, means, spreads, label=name)
        ax.set(title=title, xlabel="deviation of the noise", ylabel="% right")
    ax.legend()
    figure.savefig("noise.png")
    print("\nWrote noise.png")


if __name__ == "__main__":
    main()
