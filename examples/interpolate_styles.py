"""Go from one style to another: five fixed blends side by side, then one walk that changes as it goes."""

import tsbm
from tsbm import datasets, viz

first, second = "old", "march"
clips = [clip for clip in datasets.load("walkers") if clip.label in (first, second)]
model = tsbm.MotionModel(verbose=True).fit(clips)

blends = [
    model.generate(seconds=4, style={first: 1 - share, second: share}, random_state=0)
    for share in (0, 0.25, 0.5, 0.75, 1)
]
viz.animate(blends, "blends.gif")

timeline = [(0, first), (2, {first: 0.5, second: 0.5}), (4, second)]
viz.animate(model.generate(seconds=7, style=timeline, random_state=0), "timeline.gif")
print("Wrote blends.gif and timeline.gif")
