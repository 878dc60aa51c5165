"""Motion for a game: a loop on the spot for an engine to play, and a stream that a player steers."""

import math

import tsbm
from tsbm import datasets, viz

clips = [clip for clip in datasets.load("walkers") if clip.label in ("normal", "sneak")]
model = tsbm.MotionModel(mirror=True, verbose=True).fit(clips)

loop = model.generate(seconds=3, style="sneak", speed=0.8, loop=True, in_place=True, random_state=0)
datasets.write(loop, "sneak_loop.bvh")  # its feet stay planted while the engine moves it at 0.8 m/s
viz.animate(loop, "sneak_loop.gif")

stream, poses = model.stream(style="normal", fps=60, random_state=0), []
for frame in range(5 * 60):
    stick, is_crouching = math.sin(frame / 50), frame > 120  # stand-ins for the player's controls
    poses.append(stream.step(style="sneak" if is_crouching else "normal", turn=40 * stick))
viz.animate(datasets.Motion.join(poses), "played.gif")
print("Wrote sneak_loop.bvh, sneak_loop.gif and played.gif")
