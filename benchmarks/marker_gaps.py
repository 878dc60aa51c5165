"""Marker gaps of half a second, filled by a model that was trained on the gappy file itself, beside a cubic spline.

    TSBM_DATA=/path/to/data TSBM_FORMATS=/path/to/formats python benchmarks/marker_gaps.py [trials [files]]

Each trial cuts gaps at new places, trains with a new random state and fills. The kinds of gap are four markers, each
at a time of its own; a marker with its five nearest neighbours; a third of the markers; and all of them. Errors are
mean distances from the true places, in mm.
"""

import logging
import os
import sys
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

import tsbm
from tsbm import datasets
from tsbm.datasets import clouds

DATA, FORMATS = (Path(os.environ.get(name, "")) for name in ("TSBM_DATA", "TSBM_FORMATS"))
FILES = [
    DATA / "cmu02/02_01.c3d",
    FORMATS / "c3d/intel_float.c3d",
    FORMATS / "trc/motion_analysis_gait.trc",
    FORMATS / "trc/spaces_in_header.trc",
    DATA / "cmu137/137_16.amc",
]
KINDS = ("single", "cluster", "third", "all")


def holes(clip, kind, random):
    """`(frames, markers)` flags, only where a marker is seen through the gap and on both sides of it."""
    length, count = round(0.5 * clip.fps), len(clip.names)
    apart, hidden = clouds.distances(clip.points)[0], np.zeros(clip.missing.shape, bool)
    for marker in random.permutation(count)[: 4 if kind == "single" else 1]:
        chosen = {
            "single": np.array([marker]),
            "cluster": np.argsort(apart[marker])[: min(6, count // 2)],
            "third": random.permutation(count)[: count // 3],
            "all": np.arange(count),
        }[kind]
        for start in random.permutation(np.arange(3, len(clip) - length - 3)):
            whole = chosen[~clip.missing[start - 3 : start + length + 3, chosen].any(axis=0)]
            if len(whole) >= 0.8 * len(chosen):
                hidden[start : start + length, whole] = True
                break
    return hidden


def spline(clip):
    points = clip.positions()
    for marker, lost in enumerate(clip.missing.T):
        points[lost, marker] = CubicSpline(np.flatnonzero(~lost), points[~lost, marker])(np.flatnonzero(lost))
    return points


def trial(clip, kind, random_state):
    hidden = holes(clip, kind, np.random.default_rng(random_state))
    lost = hidden.any(axis=1, keepdims=True) if kind == "all" else hidden
    gappy = clip.replace(points=np.where(lost[..., None], np.nan, clip.points))
    filled = tsbm.SeriesModel(random_state=random_state).fit(gappy).fill(gappy)
    misses = (np.linalg.norm(points - clip.points, axis=2)[hidden] for points in (filled.points, spline(gappy)))
    return [1000 * clip.metres_per_unit * miss.mean() for miss in misses]


def main(n_trials, files):
    logging.disable(logging.WARNING)
    print("| file | gap | tsbm | cubic spline | trials won |\n|---|---|---|---|---|")
    for file in filter(Path.exists, files):
        clip = datasets.read(file)
        clip = clip if isinstance(clip, datasets.Markers) else datasets.Markers.from_motion(clip)
        for kind in KINDS:
            ours, splines = np.transpose([trial(clip, kind, state) for state in range(n_trials)])
            won = f"{(ours < splines).sum()} of {n_trials}"
            print(f"| {file.name} | {kind} | {ours.mean():.1f} | {splines.mean():.1f} | {won} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3, list(map(Path, sys.argv[2:])) or FILES)
