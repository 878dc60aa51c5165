"""Time MotionModel on cmu-styles: training, a finished minute of motion, and a streamed pose.

TSBM_DATA=/path/to/data python benchmarks/motion_speed.py [--cpu]

Times are wall times once the kernels are compiled, or processor times with --cpu.
"""

import logging
import sys
import time
import timeit

import numpy as np
from forecasting import print_head, print_row

from tsbm import MotionModel, datasets

N_POSES = 1000


def main():
    logging.getLogger("tsbm").setLevel(logging.ERROR)
    timer, clips = time.process_time if "--cpu" in sys.argv else time.perf_counter, datasets.load("cmu-styles")
    model = MotionModel(settings={"n_epochs": 1}).fit(clips)
    model.generate(seconds=1)

    def report(title, work, repeats, scale=1.0):
        times = np.array(timeit.repeat(work, timer=timer, number=1, repeat=repeats)) * scale
        print_row(title, f"{np.median(times):.3g}", f"{times.max():.3g}")

    def steer(stream):
        for share in np.linspace(0, 1, N_POSES).tolist():
            stream.step({"cat": share, "drunk": 1 - share}, speed=0.6 + share / 2, turn=30 * share)

    print_head("work", "median", "slowest")
    model = MotionModel()
    report("training, s", lambda: model.fit(clips), 3)
    report("a minute at 120 fps, s", lambda: model.generate(seconds=60), 7)
    report("the same from a seed, along a path, s", lambda: model.generate(clips[0], 60, path=[(0, 0), (9, 90)]), 7)
    for fps in 30, 60, 120:
        stream = model.stream(fps=fps)
        report(f"a pose at {fps} fps, ms", lambda s=stream: [s.step() for _ in range(N_POSES)], 5, 1000 / N_POSES)
        report("the same with all controls changing, ms", lambda s=stream: steer(s), 5, 1000 / N_POSES)


if __name__ == "__main__":
    main()
