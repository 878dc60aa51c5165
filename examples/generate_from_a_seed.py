"""Train on labelled clips, then let the model carry on from two seconds of a clip that it has not seen."""

import tsbm
from tsbm import datasets, viz
from tsbm.datasets import walkers

clips = datasets.load("walkers")  # or your own: datasets.read_all("takes/")
model = tsbm.MotionModel(verbose=True).fit(clips)
model.save("walker.h5")

seed = walkers.walk("sneak", seconds=2, random_state=99)  # or datasets.read("seed.bvh")
motion = model.generate(seed, seconds=5, random_state=0)  # given no style, it keeps the seed's

datasets.write(motion, "continued.bvh")
viz.animate(motion, "continued.gif", seed=seed)
viz.plot_continuation(seed, motion).figure.savefig("continued.png")
print("Wrote walker.h5, continued.bvh, continued.gif and continued.png")
