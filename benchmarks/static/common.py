"""What the static benchmarks share: their data, split once for choosing settings, and printing."""

import argparse
import os
import sys
import time
from collections import namedtuple
from pathlib import Path

import numpy as np
from scipy import sparse

Split = namedtuple("Split", "X y X_scored y_scored")


def arguments(description, **choices):
    """Read `--valid`, and for each keyword an optional list of its choices, by default all of them."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--valid", action="store_true", help="score rows held out from training, not the test set")
    for name, options in choices.items():
        parser.add_argument(f"--{name}", nargs="+", choices=list(options), default=list(options))
    return parser.parse_args()


def static_file(name):
    if "TSBM_DATA" not in os.environ:
        sys.exit("Name the folder of the data in TSBM_DATA; docs/static-results.md shows its layout.")
    return Path(os.environ["TSBM_DATA"]) / "static" / name


def split(X, y, X_test, y_test, valid):
    """Shuffle the training rows. With `valid`, the last sixth of them stands in for the test set."""
    order = np.random.default_rng(0).permutation(len(y))
    X, y, kept = X[order], y[order], len(y) - len(y) // 6
    return Split(X[:kept], y[:kept], X[kept:], y[kept:]) if valid else Split(X, y, X_test, y_test)


def mnist(valid):
    """Pixels from 0 to 1."""
    file = np.load(static_file("mnist.npz"))
    X, X_test = (file[name].reshape(-1, 784) / np.float32(255) for name in ("x_train", "x_test"))
    return split(X, file["y_train"], X_test, file["y_test"], valid)


def newsgroups(valid):
    file = np.load(static_file("20news_2000.npz"))
    X, X_test = (sparse.csr_array(file[name].astype(np.float32)) for name in ("x_train", "x_test"))
    return split(X, file["y_train"], X_test, file["y_test"], valid)


def minutes(fit, *data, **more):
    """Return what `fit` does, and its processor time in minutes, summed over the cores."""
    start = time.process_time()
    return fit(*data, **more), (time.process_time() - start) / 60


def print_row(*cells):
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_head(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
