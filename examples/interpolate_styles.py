"""Go from one style to another: a grid of blends between four corners, then one walk that changes as it goes."""

import numpy as np

import tsbm
from tsbm import datasets, viz

corners = ["normal", "march", "sneak", "old"]
model = tsbm.MotionModel(verbose=True).fit([clip for clip in datasets.load("walkers") if clip.label in corners])

grid, titles = [], []
for down in np.linspace(0, 1, 3):
    for across in np.linspace(0, 1, 4):
        blend = dict(zip(corners, np.outer([1 - down, down], [1 - across, across]).flat, strict=True))
        grid.append(model.generate(seconds=2.5, style=blend, random_state=0))
        titles.append(grid[-1].label or "")
viz.animate(grid, "grid.gif", titles=titles, size=(800, 780))

timeline = [(0, "old"), (2, {"old": 0.5, "march": 0.5}), (4, "march")]
viz.animate(model.generate(seconds=7, style=timeline, random_state=0), "timeline.gif")
print("Wrote grid.gif and timeline.gif")
