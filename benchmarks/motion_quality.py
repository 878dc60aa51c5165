"""Train MotionModel with its default settings, and measure a minute of motion in each style.

    TSBM_DATA=/path/to/data python benchmarks/motion_quality.py [--model crbm] [--runs 3]

The CMU sets are read from TSBM_DATA, or else downloaded.
"""

import argparse
import itertools
import logging
import time

import numpy as np

from tsbm import MotionModel, datasets
from tsbm.motion import compare, evaluate

SECONDS = 60
RATIOS = ("speed", "swing", "slide", "jerk", "pops")


def trained(name, clips, random_state, styles=None):
    start = time.perf_counter()
    model = MotionModel(name, random_state=random_state).fit(clips, styles)
    return model, time.perf_counter() - start


def from_seeds(model, seeds, real, random_state):
    """The seeds' labels are hidden from the model, and say what each continuation should have been."""
    made = [model.generate(seed.resample(30).replace(label=None), SECONDS, random_state=random_state) for seed in seeds]
    return compare([clip.replace(label=seed.label) for clip, seed in zip(made, seeds, strict=True)], real)


def from_blends(model, real, random_state):
    pairs = itertools.combinations(model.styles_, 2)
    return compare([model.generate(None, SECONDS, dict.fromkeys(pair, 1), random_state)[::4] for pair in pairs], real)


def cases(name, random_state):
    """Yield each case's title, the seconds that fitting took, and its report."""
    clips = datasets.load("cmu-styles")
    model, seconds = trained(name, clips, random_state)
    yield "cmu-styles, no seed", seconds, evaluate(model, None, SECONDS, random_state)
    yield "cmu-styles, whole files as seeds", seconds, from_seeds(model, clips, clips, random_state)
    yield "cmu-styles, half-and-half blends", seconds, from_blends(model, clips, random_state)

    clips = datasets.load("cmu-walk-run")
    seeds, rest = clips[::4], [clip for number, clip in enumerate(clips) if number % 4]
    labellings = {"labelled": None, "one label": "any", "a label a file": map(str, range(len(rest)))}
    for title, styles in labellings.items():
        model, seconds = trained(name, rest, random_state, styles)
        yield f"cmu-walk-run, {title}, held-out seeds", seconds, from_seeds(model, seeds, rest, random_state)

    model, seconds = trained(name, datasets.load("walkers"), random_state)
    yield "walkers, no seed", seconds, evaluate(model, None, SECONDS, random_state)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", help="a name in tsbm.temporal.MODELS")
    parser.add_argument("--runs", type=int, default=3, help="how many random states")
    options = parser.parse_args()
    logging.getLogger("tsbm").setLevel(logging.ERROR)

    results = {}
    for random_state in range(options.runs):
        for title, seconds, report in cases(options.model, random_state):
            results.setdefault(title, []).append((seconds, report))

    print("Still walking and style kept are the worst run's. Ratios to real motion are the median style's.\n")
    print(f"| case | fit, s | still walking | style kept | {' | '.join(RATIOS)} |")
    print("|---" * (4 + len(RATIOS)) + "|")
    for title, runs in results.items():
        times, reports = zip(*runs, strict=True)
        walking = f"{min(report.n_still_walking for report in reports)} of {len(reports[0])}"
        kept = f"{min(report.style_kept for report in reports):.2f}"
        ratios = (f"{np.mean([report.median(name) for report in reports]):.2f}" for name in RATIOS)
        print(f"| {title} | {np.median(times):.1f} | {walking} | {kept} | {' | '.join(ratios)} |")


if __name__ == "__main__":
    main()
