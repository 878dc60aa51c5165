"""Fill the gaps of a marker file with a model trained on that same file, and then go on walking."""

import numpy as np

import tsbm
from tsbm import datasets, viz
from tsbm.datasets import walkers

truth = datasets.Markers.from_motion(walkers.walk("strut", seconds=3, fps=60))
points = truth.positions()
points[60:90, 3:6] = np.nan  # half a second of a foot
take = truth.replace(points=points, label="recorded")  # or datasets.read("walk.c3d")

model = tsbm.SeriesModel().fit(take)
filled = model.fill(take).replace(label="filled")
onward = model.generate(seed=filled, seconds=3).replace(label="generated")

datasets.write(filled, "filled.trc")
viz.animate([take, filled, onward], "markers.gif")
error = np.linalg.norm(filled.points - truth.points, axis=2).max() * truth.metres_per_unit
print(f"Wrote filled.trc and markers.gif; no marker is more than {1000 * error:.0f} mm from its true place")
