"""Take the jitter out of a clip."""

import numpy as np

import tsbm
from tsbm import datasets, viz
from tsbm.datasets import walkers

model = tsbm.MotionModel().fit(datasets.load("walkers"))  # or tsbm.load("walker.h5")
take = walkers.walk("march", seconds=3, random_state=99)

jitter = np.random.default_rng(0).normal(0, 3, take.values.shape)  # degrees
jitter[:, :3] *= 0.005  # The hips' position is in metres.
noisy = take.replace(values=take.values + jitter, label="noisy")

clean = model.denoise(noisy).replace(label="denoised")
viz.animate([noisy, clean], "denoised.gif")
before, after = (100 * np.linalg.norm(clip.positions() - take.positions(), axis=2).mean() for clip in (noisy, clean))
print(f"Wrote denoised.gif; the joints were {before:.1f} cm from their true places, and are now {after:.1f} cm")
