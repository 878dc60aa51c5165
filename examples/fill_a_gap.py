"""Rebuild a leg that is missing for a second, and then a second of whole frames."""

import numpy as np

import tsbm
from tsbm import datasets, viz
from tsbm.datasets import walkers

model = tsbm.MotionModel().fit(datasets.load("walkers"))  # or tsbm.load("walker.h5")
take = walkers.walk("strut", seconds=4, turn=20, random_state=99)

mended = model.fill(take, "left leg", seconds=(0.5, 1.5))

gappy = mended.values.copy()
gappy[70:100] = np.nan  # as in datasets.read("gappy.bvh", gaps=True)
mended = model.fill(mended.replace(values=gappy, gaps=True))

error = np.linalg.norm(mended.positions() - take.positions(), axis=2).max()
viz.animate([take.replace(label="real"), mended.replace(label="rebuilt")], "filled.gif")
print(f"Wrote filled.gif; no joint is more than {100 * error:.1f} cm from its true place")
