"""What the forecasting benchmarks share: their data, one way to score, and the plain baselines."""

import itertools
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import tsbm
from tsbm.motion import PoseFeatures

FIRST_ORIGIN = 6  # frames known before the first forecast
HORIZONS = (10, 20)
FPS = 30


def data_folder() -> Path:
    if "TSBM_DATA" not in os.environ:
        sys.exit("Name the folder of the data in TSBM_DATA; docs/results.md shows its layout.")
    return Path(os.environ["TSBM_DATA"])


def padded(x: np.ndarray, length: int) -> np.ndarray:
    return np.vstack([x[:1].repeat(max(0, length - len(x)), axis=0), x])


def pasts(x: np.ndarray, order: int) -> np.ndarray:
    """Return the `order` frames before each frame, in a row, padded with the first."""
    frames = padded(x, len(x) + order)
    return np.hstack([frames[lag : lag + len(x)] for lag in range(order)])


class LastFrame:
    def predict(self, x):
        return pasts(x, 1)

    def mean_forecast(self, seed, horizon):
        return seed[-1:].repeat(horizon, axis=0)


class Ridge:
    """Linear autoregression on all features, iterated for longer horizons."""

    GRID = tuple(itertools.product((1, 2, 3, 4, 6, 9, 12), (0.1, 1, 3, 10, 30, 100, 300, 1000, 3000)))

    def __init__(self, order, penalty):
        self.order, self.penalty = order, penalty

    def fit(self, clips):
        u, v = np.vstack([pasts(x, self.order)[1:] for x in clips]), np.vstack([x[1:] for x in clips])
        centred = u - u.mean(axis=0)
        self.slopes = np.linalg.solve(centred.T @ centred + self.penalty * np.eye(u.shape[1]), centred.T @ v)
        self.intercept = v.mean(axis=0) - u.mean(axis=0) @ self.slopes
        return self

    def predict(self, x):
        return pasts(x, self.order) @ self.slopes + self.intercept

    def mean_forecast(self, seed, horizon):
        frames = list(padded(seed, self.order)[-self.order :])
        for _ in range(horizon):
            frames.append(np.concatenate(frames[-self.order :]) @ self.slopes + self.intercept)
        return np.array(frames[self.order :])


class Sampled:
    """A fitted tsbm model, whose forecast is the mean of its draws."""

    def __init__(self, model, n_samples, gibbs_steps=30):
        self.model, self.n_samples, self.gibbs_steps = model, n_samples, gibbs_steps
        self.predict = model.predict

    def mean_forecast(self, seed, horizon):
        seed, options = padded(seed, self.model.n_seed_frames), {"gibbs_steps": self.gibbs_steps}
        return self.model.forecast(seed, horizon, self.n_samples, random_state=len(seed), **options).mean(axis=0)


def step_errors(predict: Callable, clips: Sequence[np.ndarray]) -> list[float]:
    """Return each clip's error one step ahead: squared, summed over features, averaged from its second frame."""
    return [float(np.square(predict(x) - x)[1:].sum(axis=1).mean()) for x in clips]


def errors(forecaster, clips: Sequence[np.ndarray], every: int = 1) -> list[list[float]]:
    """Return the errors at 1 step, one a clip, and at each of HORIZONS, one an origin."""
    found = [[] for _ in HORIZONS]
    for x in clips:
        for origin in range(FIRST_ORIGIN, len(x) - min(HORIZONS) + 1, every):
            mean = forecaster.mean_forecast(x[:origin], max(HORIZONS))
            for horizon, misses in zip(HORIZONS, found, strict=True):
                if origin + horizon <= len(x):
                    misses.append(float(np.square(mean[horizon - 1] - x[origin + horizon - 1]).sum()))
    return [step_errors(forecaster.predict, clips), *found]


def means(*parts: list[list[float]]) -> np.ndarray:
    """Pool the results of `errors` into one figure a horizon."""
    return np.array([np.mean(np.concatenate(column)) for column in zip(*parts, strict=True)])


def tuned_ridge(splits) -> list[tuple[int, float]]:
    """Return the order and penalty that do best over (training, validation) splits, apart for each horizon."""
    scores = [
        means(*(errors(Ridge(*settings).fit(training), clips, every=3) for training, clips in splits))
        for settings in Ridge.GRID
    ]
    return [Ridge.GRID[best] for best in np.argmin(scores, axis=0)]


def ridge_errors(tuned, training, clips, every: int = 1) -> list[list[float]]:
    return [errors(Ridge(*settings).fit(training), clips, every)[k] for k, settings in enumerate(tuned)]


def print_row(*cells) -> None:
    print("|", " | ".join(f"{x:.2f}" if isinstance(x, float) else str(x) for x in cells), "|", flush=True)


def print_head(*cells) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


class WalksAndRuns:
    """CMU subject 35 as MotionModel's pose features at 30 fps, z-scored on the clips that train.

    Every sixth clip is for choosing settings and is never scored. The rest are cross-validated in three folds.
    """

    def __init__(self):
        data_folder()
        self.clips = [clip[1:] for clip in tsbm.datasets.load("cmu-walk-run")]  # Frame 0 is a T-pose.
        self.validation = list(range(1, len(self.clips), 6))
        scored = [index for index in range(len(self.clips)) if index not in self.validation]
        self.folds = [scored[k::3] for k in range(3)]

    def split(self, held_out: Sequence[int]):
        """Return the training arrays, a phase of a clip each, the held-out ones, and the held-out labels."""
        kept = [clip for index, clip in enumerate(self.clips) if index not in held_out]
        self.features = features = PoseFeatures.fit(kept)
        phases = [features.transform(clip[k:], FPS) for clip in kept for k in range(round(clip.fps / FPS))]
        mean, deviation = np.vstack(phases).mean(axis=0), np.vstack(phases).std(axis=0)
        tested = [features.transform(self.clips[index], FPS) for index in held_out]
        labels = np.array([self.clips[index].label for index in held_out])
        return [(x - mean) / deviation for x in phases], [(x - mean) / deviation for x in tested], labels
