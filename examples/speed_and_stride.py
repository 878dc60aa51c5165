"""Real-valued styles: learn from walks at a few speeds and strides, and ask for pairs that were never shown."""

import tsbm
from tsbm import viz
from tsbm.datasets import walkers

styles = [{"speed": speed, "stride": stride} for speed in (0.7, 1.3) for stride in (1.0, 1.4)]
clips = [walkers.walk("normal", seconds=10, **style) for style in styles]
model = tsbm.MotionModel(verbose=True).fit(clips, styles)

asked = [{"speed": 0.55, "stride": 1.2}, {"speed": 1.0, "stride": 1.2}, {"speed": 1.45, "stride": 1.5}]
viz.animate([model.generate(seconds=3, style=style, random_state=0) for style in asked], "speed_and_stride.gif")
print("Wrote speed_and_stride.gif")
