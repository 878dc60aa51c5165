"""Train on 4,000 videos of bouncing balls, and print the one-step error on 200 others beside plain baselines.

    python benchmarks/bouncing_balls.py [MODEL ...]

The settings were chosen on 200 validation videos (random_state=1), which `--validation` scores instead.
"""

import argparse
import time
from typing import Any

import numpy as np
from scipy import linalg

import tsbm
from tsbm.datasets import bouncing_balls

SIDE = 30
COMMON = {
    "visible": "binary",
    "cd_from": "previous",
    "lookahead": 1,
    "lookahead_weight": 30.0,
    "n_prediction_steps": 1,
    "validation_fraction": 0.0,
    "weight_decay": 0.0,
    "persistent": False,
    "random_state": 0,
}
STRETCHES = {"batch_size": 12, "n_steps_unrolled": 20}
DENSE = STRETCHES | {"n_hidden": 512, "n_epochs": 8, "learning_rate": 5e-3}
LOCAL = STRETCHES | {"n_hidden": 1152, "n_epochs": 4, "learning_rate": {"default": 1.5e-2, "U": 1e-2}, "patch": 5}
RECIPES: dict[str, tuple[str, dict[str, Any]]] = {
    "RTRBM": ("RTRBM", DENSE),
    "StructuredRTRBM": ("StructuredRTRBM", LOCAL),
    "RTRBM-1152": ("RTRBM", DENSE | {"n_hidden": 1152, "n_epochs": 4, "learning_rate": 3e-3}),
    "StructuredRTRBM-CD-only": ("StructuredRTRBM", LOCAL | {"lookahead": 0}),
}
PUBLISHED = {"RTRBM": 3.88, "StructuredRTRBM": 3.31}
RIDGE_ORDER, RIDGE_PENALTIES = 3, (0.1, 1, 10, 100)


def patches(width: int) -> tuple[np.ndarray, dict[str, Any]]:
    """Return the pixels patch by patch, and the settings that link each patch to the eight around it."""
    n = SIDE // width
    row, column = np.indices((SIDE, SIDE)).reshape(2, -1) // width
    order = np.argsort(groups := row * n + column, kind="stable")
    near = abs(np.arange(n)[:, None] - np.arange(n)) <= 1
    return order, {"groups": groups[order], "graph": np.kron(near, near).astype(int)}


def recipe(name: str) -> tuple[Any, Any]:
    """Return an unfitted model, and the order in which it takes the pixels."""
    class_name, settings = RECIPES[name]
    settings = COMMON | settings
    order, structure = patches(settings.pop("patch")) if "patch" in settings else (slice(None), {})
    return getattr(tsbm, class_name)(**settings, **structure), order


def error(guesses: np.ndarray, videos: np.ndarray) -> float:
    """The guesses are of each frame from the second on."""
    return float(np.square(guesses - videos[:, 1:]).sum(axis=2).mean(dtype=np.float64))


def pasts(videos: np.ndarray) -> np.ndarray:
    """Return what comes before each frame from the second on, padded with the first, and a 1."""
    frames = (np.arange(1, videos.shape[1])[:, None] + np.arange(-RIDGE_ORDER, 0)).clip(0)
    windows = videos[:, frames].reshape(len(videos), len(frames), -1)
    return np.pad(windows, [(0, 0), (0, 0), (0, 1)], constant_values=1)


def ridge(train: np.ndarray, validation: np.ndarray, scored: np.ndarray) -> float:
    """Linear autoregression, clipped to the pixels' range, with its penalty chosen on the validation videos."""
    gram = moments = np.zeros(())
    for videos in np.array_split(train, -(-len(train) // 100)):
        u, v = np.concatenate(pasts(videos)), np.concatenate(videos[:, 1:])
        gram, moments = gram + (u.T @ u).astype(float), moments + (u.T @ v).astype(float)

    def error_on(videos: np.ndarray, weights: np.ndarray) -> float:
        return error((pasts(videos) @ weights.astype(np.float32)).clip(0, 1), videos)

    fits = [linalg.solve(gram + x * np.eye(len(gram)), moments, assume_a="sym") for x in RIDGE_PENALTIES]
    return error_on(scored, min(fits, key=lambda weights: error_on(validation, weights)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", help=f"any of {', '.join(RECIPES)}; by default all")
    parser.add_argument("--epochs", type=int, help="in place of each recipe's")
    parser.add_argument("--validation", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - set(RECIPES):
        parser.error(f"unknown model {min(unknown)!r}; choose from {', '.join(RECIPES)}")

    train, validation = bouncing_balls(4000, random_state=0), bouncing_balls(200, random_state=1)
    scored = validation if arguments.validation else bouncing_balls(200, random_state=2)
    print("| model | error | published | minutes of training |\n|---|---|---|---|")
    print(f"| last frame | {error(scored[:, :-1], scored):.2f} | | |")
    print(f"| ridge autoregression, order {RIDGE_ORDER} | {ridge(train, validation, scored):.2f} | | |", flush=True)
    for name in arguments.models or RECIPES:
        model, order = recipe(name)
        model.set_params(n_epochs=arguments.epochs or model.n_epochs, verbose=True)
        started = time.perf_counter()
        model.fit(np.ascontiguousarray(train[..., order]))
        minutes, found = (time.perf_counter() - started) / 60, -model.score(scored[..., order])
        print(f"| {name} | {found:.2f} | {PUBLISHED.get(name, '')} | {minutes:.1f} |", flush=True)


if __name__ == "__main__":
    main()
