"""Steer a model that has only seen a straight walk: round a figure of eight, then by speed and turn."""

from matplotlib import pyplot

import tsbm
from tsbm import viz
from tsbm.datasets import walkers
from tsbm.motion import figure_of_eight

model = tsbm.MotionModel(verbose=True).fit(walkers.walk("normal", seconds=12))

path = figure_of_eight(radius=2)  # or your own points: [(0, 0), (0, 3), (2, 5)]
walk = model.generate(path=path, speed=1.1, random_state=0)
points = walk.positions()

figure, ax = pyplot.subplots(figsize=(8, 4.5), layout="constrained")
ax.plot(*path.T, color="0.85", linewidth=6, label="path")
ax.plot(*points[:, 0, ::2].T, color="black", linewidth=1, label="hips")
for foot, planted in walk.contacts.items():
    ax.plot(*points[planted, walk.names.index(foot), ::2].T, ".", label=foot)
ax.set(aspect="equal", xlabel="metres to the left", ylabel="metres ahead")
ax.invert_xaxis()
figure.legend(loc="outside upper center", ncols=4)
figure.savefig("path.png")

steered = model.generate(seconds=7, speed=[(0, 0.8), (2, 1.5), (5, 0)], turn=[(2, 45), (5, 0)], random_state=0)
viz.animate(steered, "steered.gif")
print("Wrote path.png and steered.gif")
