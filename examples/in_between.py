"""Join two clips with new motion, which takes the figure from one style into the other."""

import tsbm
from tsbm import datasets, viz
from tsbm.datasets import walkers

model = tsbm.MotionModel().fit(datasets.load("walkers"))  # or tsbm.load("walker.h5")
first = walkers.walk("sneak", seconds=1.5, random_state=98)  # or datasets.read("first.bvh")
second = walkers.walk("march", seconds=1.5, random_state=99)

joined = model.between(first, second)  # seconds=2 would set the length of the new motion
datasets.write(joined, "joined.bvh")
viz.animate(joined, "joined.gif")
print("Wrote joined.bvh and joined.gif")
