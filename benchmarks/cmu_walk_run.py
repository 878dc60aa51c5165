"""Every model's forecasts of CMU subject 35, cross-validated over clips.

    TSBM_DATA=/path/to/data python benchmarks/cmu_walk_run.py [ROW ...]

Models see no labels and no inputs, so the input-output ones are their plain forms.
 Forecasts start from every third frame, and are the mean of 100 draws; 400 for the tuned model.
"""

import itertools
import sys

import numpy as np
from forecasting import (
    LastFrame,
    Sampled,
    WalksAndRuns,
    errors,
    means,
    print_head,
    print_row,
    ridge_errors,
    tuned_ridge,
)

import tsbm
from tsbm.temporal import MODELS

EVERY = 3
TUNED = 'RNNRBM.preset("forecast")'
GLITCHED = "35_19"  # A marker on its right hand jumps by 89 deviations. The "clean" columns leave it out.
PUBLISHED = {
    "RTRBM (Mittelman et al., 2014)": (14.41, 10.91),
    "spike-and-slab RTRBM (the same)": (8.45, 6.22),
    "structured spike-and-slab RTRBM (the same)": (8.13, 5.88),
    "deep sigmoid belief net (Gan et al., 2015)": (4.40, 2.56),
}
CAVEAT = """
The published figures are only roughly comparable: their test clips are not named, and their 58 channels
seem to be the AMC files', where ours are MotionModel's pose features."""


def models(joints):
    """Yield every model with its default settings, and the tuned one."""
    by_joint = {"groups": np.unique(joints, return_inverse=True)[1]}
    for name in MODELS.values():
        yield name, getattr(tsbm, name)(**by_joint if name == "StructuredRTRBM" else {})
    yield "RTRBM, spike-and-slab", tsbm.RTRBM(visible="spike_slab")
    yield "StructuredRTRBM, spike-and-slab", tsbm.StructuredRTRBM(visible="spike_slab", **by_joint)
    yield TUNED, tsbm.RNNRBM.preset("forecast", n_recurrent=350, n_epochs=50)


def main(*wanted):
    data = WalksAndRuns()
    tuned = tuned_ridge([data.split(data.validation)[:2]])
    results = {}
    for fold in data.folds:
        training, test, _ = data.split(fold)
        results.setdefault("last frame", []).extend(errors(LastFrame(), [x], EVERY) for x in test)
        results.setdefault("ridge autoregression", []).extend(ridge_errors(tuned, training, [x], EVERY) for x in test)
        for title, model in models(data.features.joints):
            if not wanted or title in wanted:
                model.set_params(random_state=0).fit(training)
                forecaster = Sampled(model, n_samples=400 if title == TUNED else 100, gibbs_steps=10)
                results.setdefault(title, []).extend(errors(forecaster, [x], EVERY) for x in test)

    clips = [data.clips[index] for fold in data.folds for index in fold]
    walks = np.array([clip.label == "walk" for clip in clips])
    clean = np.array([GLITCHED not in str(clip.source) for clip in clips])
    print_head("model", "1, walks", "1, runs", "10", "20", "1, clean runs", "10, clean", "20, clean")
    for title, by_clip in results.items():
        of_walks, of_runs, of_clean_runs, of_clean = (
            means(*itertools.compress(by_clip, chosen)) for chosen in (walks, ~walks, ~walks & clean, clean)
        )
        print_row(title, of_walks[0], of_runs[0], *means(*by_clip)[1:], of_clean_runs[0], *of_clean[1:])
    for title, figures in PUBLISHED.items():
        print_row(f"published: {title}", *figures, *[""] * 5)
    print(CAVEAT)


if __name__ == "__main__":
    main(*sys.argv[1:])
