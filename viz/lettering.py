"""Titles and the key to the colours, stamped onto a frame."""

import importlib.util
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from tsbm.viz import colours

Box = tuple[int, int, int, int]
Words = tuple[tuple[str, tuple[int, ...]], ...]  # text and its colour


def title(canvas: NDArray[np.uint8], box: Box, text: str) -> None:
    """Write one line across the top of a panel."""
    left, top, width, height = box
    strip = _strip(((" ".join(text.split()), colours.INK),), width - 8, max(height // 24, 10))
    _stamp(canvas, left + (width - strip.width) // 2, top + height // 40, strip)


def legend(canvas: NDArray[np.uint8], box: Box, sides: bool, seed: bool) -> None:
    """Name the colours in a panel's lower left corner."""
    left, top, width, height = box
    entries = [("left", colours.FIGURE[0]), ("right", colours.FIGURE[2])] * sides + [("seed", colours.SEED[1])] * seed
    words: Words = ()
    for name, colour in entries:
        words += (("● ", tuple(map(int, colour))), (f"{name}   ", colours.INK))
    if height >= 160:
        strip = _strip(words, width - 16, max(height // 40, 10))
        _stamp(canvas, left + 8, top + height - strip.height - 6, strip)


def _stamp(canvas: NDArray[np.uint8], left: int, top: int, strip: Image.Image) -> None:
    region = canvas[top : top + strip.height, left : left + strip.width]
    region[:] = np.asarray(Image.alpha_composite(Image.fromarray(region), strip))


@lru_cache(maxsize=256)
def _strip(words: Words, room: int, points: int) -> Image.Image:
    """The words on a clear ground; in smaller type, and then cut short, to fit in `room` pixels."""
    line = "".join(text for text, _ in words)
    font = _font(int(np.clip(points * room / (_font(points).getlength(line) + 8), 9, points)))
    strip = Image.new("RGBA", (min(int(font.getlength(line)) + 2, room), int(1.4 * points)))
    x = 0.0
    for text, colour in words:
        ImageDraw.Draw(strip).text((x, 0), text, colour, font)
        x += font.getlength(text)
    return strip


@cache
def _font(points: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's DejaVu Sans, which covers most alphabets, without the cost of importing Matplotlib."""
    package = importlib.util.find_spec("matplotlib")
    assert package and package.origin
    return ImageFont.truetype(Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", points)
