"""Use each temporal model in MotionModel, with its settings for motion, on the ten styles of cmu-styles.

TSBM_DATA=/path/to/data python benchmarks/motion_models.py [MODEL ...]

Each makes a minute in every style, 30 s of every half-and-half blend, and every transition.
"""

import logging
import sys
import time

from forecasting import print_head, print_row
from motion_quality import Run, clips_of, summary

from tsbm import MotionModel
from tsbm.temporal import MODELS


def main(*names):
    logging.getLogger("tsbm").setLevel(logging.ERROR)
    measures = "still walking", "style kept", "slide", "jerk", "pops"
    print_head("model", "fit, CPU s", *measures, "novelty, cm", "blends walking", "blends' pops", "transitions")
    MotionModel(settings={"n_epochs": 1}).fit(clips_of("walkers")).generate()  # Compiling is not to be timed.
    for name in names or MODELS:
        run, start = Run(name, random_state=0), time.process_time()
        run.model.generate(seconds=0.1)
        seconds = time.process_time() - start
        (_, styles), _ = run.styles(60)
        ((_, blends),) = run.blends(30)
        _, (_, arrived) = run.transitions()
        novelty = sum(scores.generated["novelty"] for scores in styles.values()) / len(styles)
        walking, *_, pops = summary([blends])
        found = *summary([styles]), f"{100 * novelty:.1f}", walking, pops, f"{-min(arrived.values())} of 90"
        print_row(name, f"{seconds:.1f}", *found)


if __name__ == "__main__":
    main(*sys.argv[1:])
