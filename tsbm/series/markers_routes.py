"""Keeps generated markers moving: a cue that is cut together from the training takes, where two moments are alike.

Left to itself, a model of a few strides settles into a pose that glides along. So the model that generates is told
the rough pose, its first few components, and supplies the rest of the pose and the travel. The cuts are chosen as in
Video Textures (Schödl, Szeliski, Salesin and Essa, 2000).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

from tsbm.datasets.rotations import Floats
from tsbm.series.markers_dynamics import RECIPE, train
from tsbm.series.markers_features import N_TRAVEL
from tsbm.temporal.crbm import CRBM

CUE = slice(N_TRAVEL, N_TRAVEL + 5)
_CUED = RECIPE | {"order": 3, "history_noise": 0.3, "variance": 1.0, "init": "random"}
_RATES, _CUE_NOISE = {"default": 5e-3, "B": 1e-3}, 0.05
_MOST_FRAMES, _CHOICES = 3000, 4
_SHORTEST, _LONGEST = 12, 90  # frames between two cuts
_LOOK_BACK, _HEALING = 3, 0.85


def _states(features: Floats) -> Floats:
    """Each frame's pose, and where it was heading."""
    poses = features[:, N_TRAVEL : N_TRAVEL + 10]
    return np.hstack([poses, 1.5 * (poses - poses[(np.arange(len(poses)) - _LOOK_BACK).clip(0)])])


@dataclass(frozen=True)
class Routes:
    """The takes end to end. From each frame a cut can go to `entries` at `costs`, both `(frames, choices)`."""

    states: Floats
    left: NDArray[np.intp]  # frames of the take after each
    entries: NDArray[np.intp]
    costs: Floats
    prospects: Floats  # the cost of the cuts that must follow on entering at each frame; infinite where none may

    @classmethod
    def fit(cls, takes: Sequence[Floats], times: Sequence[Floats]) -> "Routes":
        """`times`, in frames, tell where takes are phases of one recording. Of very many, a sample is kept."""
        parts = [(take[at : at + 600], when[at : at + 600]) for take, when in zip(takes, times, strict=True)
                 for at in range(0, max(len(take) - _LONGEST, 1), 600)]  # fmt: skip
        parts = parts[:: -(-sum(len(take) for take, _ in parts) // _MOST_FRAMES)]
        states, when = np.concatenate([_states(take) for take, _ in parts]), np.concatenate([at for _, at in parts])
        ages = np.concatenate([np.arange(len(take)) for take, _ in parts])
        left = np.concatenate([np.arange(len(take))[::-1] for take, _ in parts])
        shortest = min(_SHORTEST, left.max() // 2)
        pace = uniform_filter1d(np.linalg.norm(states[:, states.shape[1] // 2 :], axis=1), 9) + 1e-6
        # Standing still fits itself perfectly, and would never be left.
        usable = (left >= shortest) & (ages >= _LOOK_BACK)
        (starts,) = np.nonzero(usable & (pace >= 0.5 * np.quantile(pace[usable], 0.7)))
        costs = (cdist(states, states[starts]) / np.minimum(pace[:, None], pace[starts]) + 0.1) ** 2
        costs[np.abs(when[:, None] - when[starts]) < shortest] += 1e3
        windows = np.arange(len(states))[:, None] + np.minimum(np.arange(shortest, _LONGEST), left[:, None])
        prospects = np.zeros(len(states))
        for _ in range(4):
            prospects = 0.7 * (costs + prospects[starts]).min(axis=1)[windows].min(axis=1)
        best = np.argsort(costs + prospects[starts], axis=1)[:, :_CHOICES]
        prospects[np.setdiff1d(np.arange(len(states)), starts)] = np.inf
        return cls(states, left, starts[best], np.take_along_axis(costs, best, axis=1), prospects)

    def cue(self, seed: Floats, n_frames: int, random: np.random.Generator) -> Floats:
        """The cue for the frames after a seed's features, `(n_frames, components)`."""
        state, width = _states(seed)[-1], seed[:, CUE].shape[1]
        misfits = np.square(self.states - state).sum(axis=1) / (np.square(state).mean() * len(state) + 1e-9)
        at, last = int((misfits + 0.2 * self.prospects).argmin()), state[:width]
        shortest, visits = min(_SHORTEST, self.left.max() // 2), np.zeros(len(self.states))
        path: list[int] = []
        seams = np.zeros((n_frames + _LONGEST, width))
        while len(path) < n_frames:
            seams[len(path)] = last - self.states[at, :width]
            exits = at + np.arange(shortest, min(self.left[at] + 1, _LONGEST))
            entries = self.entries[exits]
            # What has been played less is preferred, among cuts that are about as good.
            costs = (self.costs[exits] + self.prospects[entries]) * (1 + visits[entries] - visits[entries].min())
            row, choice = np.unravel_index((costs * random.lognormal(0, 0.5, costs.shape)).argmin(), costs.shape)
            path += range(at + 1, exits[row] + 1)
            visits[at : exits[row]] += 1
            at, last = int(entries[row, choice]), self.states[exits[row], :width]
        healing = lfilter([_HEALING], [1, -_HEALING], seams[:n_frames], axis=0)
        return np.asarray(self.states[path[:n_frames], :width] + healing)


@dataclass(frozen=True)
class Mover:
    """A CRBM that follows a cue, and the routes that the cue takes."""

    model: Any
    routes: Routes

    @classmethod
    def fit(cls, takes: Sequence[Sequence[Floats]], random: np.random.Generator) -> "Mover":
        """`takes` holds the features of each take's phases."""
        series = [one for take in takes for one in take]
        times = [
            np.arange(len(one), dtype=np.float64) - len(one) + 1e7 * n for n, take in enumerate(takes) for one in take
        ]
        copies = series * max(2000 // sum(map(len, series)), 1)
        cues = [one[:, CUE] + random.normal(0, _CUE_NOISE, one[:, CUE].shape) for one in copies]
        model = CRBM().set_params(**_CUED, learning_rate=_RATES, random_state=int(random.integers(2**31)))
        return cls(train(model, copies, cues), Routes.fit(series, times))

    def generate(self, seed: Floats, n_frames: int, random: np.random.Generator) -> Floats:
        """The features that follow a seed's."""
        cue = np.vstack([seed[:, CUE], self.routes.cue(seed, n_frames, random)])
        return np.asarray(self.model.generate(seed, n_frames, 2, mean_field_steps=3, inputs=cue, random_state=random))
