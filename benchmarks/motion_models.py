"""Use each temporal model in MotionModel, with its default settings, and measure a minute of motion.

TSBM_DATA=/path/to/data python benchmarks/motion_models.py [cmu-walk-run | cmu-styles] [MODEL ...]
"""

import logging
import sys
import time

from forecasting import print_head, print_row

from tsbm import MotionModel, datasets
from tsbm.motion import evaluate
from tsbm.temporal import MODELS


def main(data="cmu-walk-run", *names):
    logging.getLogger("tsbm").setLevel(logging.ERROR)
    clips = datasets.load(data)
    print_head("model", "fit, s", "still walking", "style kept", "speed", "slide", "jerk")
    for name in names or MODELS:
        start = time.perf_counter()
        model = MotionModel(name).fit(clips)
        seconds, report = time.perf_counter() - start, evaluate(model, seconds=60)
        walking = f"{report.n_still_walking} of {len(report)}"
        ratios = (float(report.median(measure)) for measure in ("speed", "slide", "jerk"))
        print_row(name, f"{seconds:.1f}", walking, float(report.style_kept), *ratios)


if __name__ == "__main__":
    main(*sys.argv[1:])
