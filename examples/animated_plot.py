"""A generated walk beside its knee angles, with a cursor that moves along them."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

import tsbm
from tsbm import datasets, viz

clips = [clip for clip in datasets.load("walkers") if clip.label in ("normal", "march")]
seed = clips[0][:30]
model = tsbm.MotionModel(verbose=True).fit(clips)
motion = model.generate(seed, seconds=4, style=[(1, "march")], random_state=0)

film = viz.animate(motion, seed=seed, size=(240, 360))
ax = viz.plot_continuation(seed, motion, ["RightLeg.Xrotation", "LeftLeg.Xrotation"])
cursor = ax.axvline(0, color="black", animated=True)

# The plot is drawn once. After that only the cursor is, which is many times faster.
canvas = FigureCanvasAgg(ax.figure)
canvas.figure.set(dpi=100, size_inches=(7, 3.6))
canvas.draw()
plot = canvas.copy_from_bbox(canvas.figure.bbox)

frames = []
for seconds in np.arange(len(film)) / film.fps:
    canvas.restore_region(plot)
    cursor.set_xdata([seconds - seed.duration])  # the plot's clock starts where the seed ends
    ax.draw_artist(cursor)
    both = np.hstack([film.frame(seconds), np.asarray(canvas.buffer_rgba())[..., :3]])
    frames.append(Image.fromarray(both).quantize(method=Image.Quantize.FASTOCTREE))
frames[0].save("knees.gif", save_all=True, append_images=frames[1:], duration=1000 / film.fps, loop=0)
print("Wrote knees.gif")
