"""Log-likelihood of piano rolls, in nats a frame, by AIS and reverse AIS.

    TSBM_DATA=/path/to/data python benchmarks/music.py [jsb_chorales | nottingham] [valid | test]

The settings were chosen on the validation sets. Each piece's first frame is scored too.
"""

import sys
import time

import numpy as np
from forecasting import data_folder, print_head, print_row

import tsbm

COMMON = {"visible": "binary", "validation_fraction": 0, "order": 0, "cd_steps": 10, "random_state": 0}
MODELS = {
    "jsb_chorales": [
        tsbm.RTRBM(**COMMON, n_hidden=200, n_epochs=100, learning_rate=0.015, weight_decay=0.05),
        tsbm.RNNRBM(**COMMON, n_hidden=200, n_epochs=100, learning_rate=0.01, weight_decay=0.1),
    ],
    "nottingham": [
        tsbm.RTRBM(**COMMON | {"cd_steps": 20}, n_hidden=120, n_epochs=10, learning_rate=0.015, weight_decay=0.02),
        tsbm.RNNRBM(**COMMON | {"cd_steps": 20}, n_hidden=60, n_epochs=10, learning_rate=0.005, weight_decay=0.02),
    ],
}
# Nottingham's frames are so predictable that they need long chains, so only every tenth piece is scored.
ANNEALING = {"jsb_chorales": {"n_chains": 4, "n_steps": 1500}, "nottingham": {"n_chains": 2, "n_steps": 7000}}
EVERY = {"jsb_chorales": 1, "nottingham": 10}


def pieces(name, part):
    rolls = np.load(data_folder() / "music" / f"{name}.npz")
    return np.split(rolls[part].astype(np.float32), np.cumsum(rolls[f"{part}_lengths"])[:-1])


def note_by_note(training, scored, looks_back):
    """Score each key on its own: by its rate or, looking back, by its rate after being on, and after off."""

    def pairs(rolls):
        before = np.vstack([np.vstack([0 * roll[:1], roll[:-1]]) for roll in rolls])
        return before * looks_back > 0, np.vstack(rolls)

    was_on, frames = pairs(training)
    rates = [((frames * when).sum(axis=0) + 0.5) / (when.sum(axis=0) + 1) for when in (was_on, ~was_on)]
    was_on, frames = pairs(scored)
    p = np.where(was_on, *rates)
    return float(np.log(np.where(frames > 0, p, 1 - p)).sum(axis=1).mean())


def main(name="jsb_chorales", part="test"):
    training, scored = pieces(name, "train"), pieces(name, part)[:: EVERY[name]]
    print_head("model", "fit, s", "AIS", "its error", "reverse AIS")
    print_row("independent keys", "", note_by_note(training, scored, False), "", "")
    print_row("each key given its last frame", "", note_by_note(training, scored, True), "", "")
    for model in MODELS[name]:
        start = time.perf_counter()
        model.fit(training)
        seconds = round(time.perf_counter() - start)
        found = model.log_likelihood(scored, reverse=True, **ANNEALING[name])
        print_row(type(model).__name__, seconds, found.value, f"{found.error:.3f}", found.reverse)


if __name__ == "__main__":
    main(*sys.argv[1:])
