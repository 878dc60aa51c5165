"""Every model's forecasts of CMU subject 35, cross-validated over clips.

    TSBM_DATA=/path/to/data python benchmarks/cmu_walk_run.py [ROW ...]

Models see no labels and no inputs, so the input-output ones are their plain forms.
 Forecasts start from every third frame, and are the mean of 100 draws.
"""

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
    yield 'RNNRBM.preset("forecast")', tsbm.RNNRBM.preset("forecast", n_epochs=50)


def main(*wanted):
    data = WalksAndRuns()
    tuned = tuned_ridge([data.split(data.validation)[:2]])
    results, labels = {}, []
    for fold in data.folds:
        training, test, fold_labels = data.split(fold)
        labels += list(fold_labels)
        results.setdefault("last frame", []).append(errors(LastFrame(), test, EVERY))
        results.setdefault("ridge autoregression", []).append(ridge_errors(tuned, training, test, EVERY))
        for title, model in models(data.features.joints):
            if wanted and title not in wanted:
                continue
            forecaster = Sampled(model.set_params(random_state=0).fit(training), n_samples=100, gibbs_steps=10)
            results.setdefault(title, []).append(errors(forecaster, test, EVERY))

    print_head("model", "1 step, walks", "1 step, runs", "10 steps", "20 steps", "against ridge")
    ridge, walks = means(*results["ridge autoregression"]), np.array(labels) == "walk"
    for title, folds in results.items():
        one_step, far = np.concatenate([fold[0] for fold in folds]), means(*folds)[1:]
        changes = ", ".join(f"{change:+.0%}" for change in far / ridge[1:] - 1)
        print_row(title, one_step[walks].mean(), one_step[~walks].mean(), *far, changes)
    for title, figures in PUBLISHED.items():
        print_row(f"published: {title}", *figures, "", "", "")
    print(CAVEAT)


if __name__ == "__main__":
    main(*sys.argv[1:])
