"""The colours of every picture, and the fixed palette that GIFs are reduced to."""

import numpy as np
from numpy.typing import NDArray

PAPER = (255, 255, 255)
SKY = (244, 246, 250)
SHADOW = (88, 102, 130)
INK = (44, 52, 70)

# Left, centre and right: the order of `anatomy.sides`.
FIGURE = np.array([(250, 138, 56), (96, 108, 138), (48, 150, 232)], np.float64)
SEED = np.array([(226, 222, 214), (176, 178, 184), (132, 136, 146)], np.float64)

# From bare sky to the deepest shadow; the floor and what is cast on it are all steps of this ramp.
FLOOR = np.linspace((*SKY, 255), (*SHADOW, 255), 256).round().astype(np.uint8)


def gif_palette() -> NDArray[np.uint8]:
    """(colours, 3): floor, text, and each material's shades and soft edges. Fewer make a smaller file."""
    ramps = [FLOOR[:120:7, :3].astype(np.float64), np.linspace(PAPER, INK, 9)]
    for colours, shades, edges in ((FIGURE, 16, 3), (SEED, 12, 2)):
        for colour in colours:
            ramps.append(np.linspace(0.52 * colour, colour, shades))
            ramps.append(np.linspace(colour, PAPER, 9)[1:6:2])
            ramps.append(np.linspace(0.7 * colour, FLOOR[48, :3], edges + 2)[1:-1])
    for limb in FIGURE[::2]:
        ramps.append(np.linspace(0.75 * limb, 0.75 * FIGURE[1], 4)[1:-1])
    return np.concatenate(ramps).round().astype(np.uint8)
