"""Forecasts of the MIT walking data: one step ahead, and the mean forecast 10 and 20 steps ahead.

    TSBM_DATA=/path/to/data python benchmarks/mit_walk.py

Settings were chosen on held-out training clips, the ridge's by six-fold cross-validation. Then all are used.
"""

import time

import scipy.io
from forecasting import LastFrame, Sampled, data_folder, errors, means, print_head, print_row, ridge_errors, tuned_ridge

import tsbm

TUNED = {"validation_fraction": 0, "random_state": 0}
MODELS = {
    "CRBM, default settings": tsbm.CRBM(random_state=0),
    "CRBM, tuned for one step": tsbm.CRBM(
        **TUNED, n_epochs=60, learning_rate={"default": 1e-3, "A": 1e-4, "B": 1e-4}, lookahead=1, lookahead_weight=100
    ),
    'RNNRBM.preset("forecast")': tsbm.RNNRBM.preset("forecast", order=4, history_noise=0.25, n_epochs=320, **TUNED),
}


def main():
    data = scipy.io.loadmat(data_folder() / "mit" / "mit_mocap.mat")
    training, test = list(data["train_data"].ravel()), list(data["test_data"].ravel())
    splits = [([x for n, x in enumerate(training) if n % 6 != k], training[k::6]) for k in range(6)]
    ridge = means(ridge_errors(tuned_ridge(splits), training, test))
    hindsight = means(ridge_errors(tuned_ridge([(training, test)]), training, test))

    print_head("model", "fit, s", "1 step", "10 steps", "20 steps", "against ridge")
    print_row("best published (Gan et al., 2015)", "", 3.71, "", "", "")
    print_row("last frame", "", *means(errors(LastFrame(), test)), "")
    print_row("ridge autoregression, tuned for each horizon", "", *ridge, "")
    print_row("the same, tuned on the test clips", "", *hindsight, "")
    for title, model in MODELS.items():
        start = time.perf_counter()
        model.fit(training)
        seconds = f"{time.perf_counter() - start:.1f}"
        found = means(errors(Sampled(model, n_samples=200, gibbs_steps=10), test))
        print_row(title, seconds, *found, ", ".join(f"{change:+.0%}" for change in found / ridge - 1))


if __name__ == "__main__":
    main()
