"""Clean a clip whose feet slide, as they do when its travel has been scaled, and mirror it."""

from tsbm import datasets, viz
from tsbm.datasets import walkers
from tsbm.motion import mirror, plant_feet

sliding = walkers.walk("strut", seconds=3)  # or datasets.read("take.bvh")
sliding.values[:, sliding.skeleton.channel_names.index("Hips.Zposition")] *= 0.85

planted = plant_feet(sliding)
datasets.write(planted, "planted.bvh")
viz.animate([sliding, planted, mirror(planted)], "planted.gif", titles=["sliding", "planted", "mirrored"])
print("Wrote planted.bvh and planted.gif")
