"""Clips side by side as a film: the layout, the lettering, and where the frames go."""

import base64
import io
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from tsbm.datasets.markers import Markers
from tsbm.datasets.motion import Motion
from tsbm.errors import TsbmError
from tsbm.files import PathLike, atomic_write
from tsbm.viz import colours, lettering, writers
from tsbm.viz.cloud import Cloud, FlatPanel
from tsbm.viz.figure import Figure
from tsbm.viz.panel import Panel

GAP = 4  # pixels between panels

Clip = Motion | Markers


def animate(
    clips: Clip | Sequence[Clip],
    path: PathLike | None = None,
    seed: Clip | Sequence[Clip | None] | None = None,
    titles: str | Sequence[str] | None = None,
    size: tuple[int, int] | None = None,
    fps: float = 25,
    angle: float = 55,
) -> "Animation":
    """Film one clip, or several side by side, into a .gif or .mp4. Without a path it shows in Jupyter.

    A `seed` (one for all clips, or one each) plays first, in grey. `titles` default to each clip's label,
    or to the styles that it is blending at that moment. `size` is the whole picture's width and height in
    pixels. `fps` is the film's rate: clips always play at their true speed. The camera stands `angle`
    degrees to the left of where the figure faces. Markers are balls, with sticks between those that keep their
    distance, and vanish in gaps.

    >>> from tsbm.datasets import walkers
    >>> clip = walkers.walk("strut", seconds=3)
    >>> animate(clip[30:], seed=clip[:30]).frame(2.0).shape
    (480, 640, 3)
    """
    animation = Animation(clips, seed, titles, size, fps, angle)
    if path is not None:
        animation.save(path)
    return animation


class Animation:
    """What `animate` returns. Frames are drawn when they are asked for, and none is kept."""

    def __init__(
        self,
        clips: Clip | Sequence[Clip],
        seed: Clip | Sequence[Clip | None] | None,
        titles: str | Sequence[str] | None,
        size: tuple[int, int] | None,
        fps: float,
        angle: float,
    ):
        clips = list(clips) if isinstance(clips, Sequence) else [clips]
        seeds = list(seed) if isinstance(seed, Sequence) else [seed] * len(clips)
        names = [titles] * len(clips) if titles is None or isinstance(titles, str) else list(titles)
        if not clips or not all(isinstance(c, Clip) for c in [*clips, *(s for s in seeds if s is not None)]):
            raise TsbmError(
                "There is no motion to animate; give a Motion, Markers or a list of them, from datasets.read."
            )
        if not len(clips) == len(seeds) == len(names):
            raise TsbmError(f"Give one seed and one title for each of the {len(clips)} clips, or one for all.")
        # Browsers slow down a GIF whose frames last under two hundredths of a second.
        if not 1 <= fps <= 50:
            raise TsbmError(f"An animation cannot run at {fps} frames a second; give 1 to 50.")
        if not math.isfinite(angle):
            raise TsbmError(f"The camera cannot stand at an angle of {angle}; give degrees.")
        self.fps = fps
        self.path: PathLike | None = None
        self.size, boxes = _layout(len(clips), size)
        self._panels = [_panel(*each, angle, fps) for each in zip(clips, seeds, boxes, strict=True)]
        self._titles = names

    def __len__(self) -> int:
        return max(len(panel.figure.points) for panel in self._panels)

    def __repr__(self) -> str:
        place = "" if self.path is None else f" in {self.path}"
        return f"<Animation: {len(self) / self.fps:.1f} s at {self.size[0]} x {self.size[1]}{place}>"

    def _repr_html_(self) -> str | None:
        if self.path is not None:
            return None
        gif = io.BytesIO()
        writers.write_gif(gif, self._frames(range(len(self))), self.size, self.fps)
        return f'<img alt="animation" src="data:image/gif;base64,{base64.b64encode(gif.getvalue()).decode()}">'

    def frame(self, seconds: float) -> NDArray[np.uint8]:
        """The picture at this time, as RGB (height, width, 3)."""
        return next(self._frames([max(round(seconds * self.fps), 0)]))[..., :3].copy()

    def save(self, path: PathLike) -> None:
        """Write a .gif or .mp4."""
        suffix = writers.check_format(path)
        progress = tqdm(range(len(self)), "Drawing", leave=False, disable=None, unit=" frames", delay=2)
        with progress, atomic_write(path) as temporary:
            frames = self._frames(progress)
            if suffix == ".mp4":
                writers.write_mp4(temporary, frames, self.size, self.fps)
            else:
                with temporary.open("wb") as file:
                    writers.write_gif(file, frames, self.size, self.fps)
        self.path = path

    def _frames(self, numbers: Iterable[int]) -> Iterator[NDArray[np.uint8]]:
        canvas = np.full((self.size[1], self.size[0], 4), (*colours.PAPER, 255), np.uint8)
        seeded = any(panel.figure.n_seed_frames for panel in self._panels)
        sided = any(panel.figure.sides.any() for panel in self._panels)
        for number in numbers:
            for panel, title in zip(self._panels, self._titles, strict=True):
                frame = min(number, len(panel.figure.points) - 1)  # a shorter clip holds its last pose
                panel.draw(canvas, frame)
                lettering.title(canvas, panel.box, panel.figure.caption(frame) if title is None else str(title))
            lettering.legend(canvas, self._panels[0].box, sided, seeded)
            yield canvas


def _panel(clip: Clip, seed: Clip | None, box: lettering.Box, angle: float, fps: float) -> Panel | FlatPanel:
    if isinstance(clip, Motion) and not isinstance(seed, Markers):
        return Panel(Figure(clip, seed, fps), box, angle, fps)
    if isinstance(clip, Markers) and not isinstance(seed, Motion):
        cloud = Cloud(clip, seed, fps)
        return FlatPanel(cloud, box, clip.up) if clip.flat else Panel(cloud, box, angle, fps)
    raise TsbmError("A skeleton and markers cannot lead into each other; give a seed of the clip's own kind.")


def _layout(count: int, size: tuple[int, int] | None) -> tuple[tuple[int, int], list[tuple[int, int, int, int]]]:
    """The picture's size and each panel's box, in the grid that shows the figures largest."""
    if size is None:
        rows = math.ceil(math.sqrt(count / 5))
        columns = math.ceil(count / rows)
        size = (640, 480) if count <= 2 else (232 * columns, 360 * rows)
    width, height = size
    rows = max(range(1, count + 1), key=lambda n: min(height / n, 1.5 * width / math.ceil(count / n)))
    columns = math.ceil(count / rows)
    across, down = (width + GAP) // columns, (height + GAP) // rows
    if min(across, down) < 64 or max(size) > 8192 or width % 2 or height % 2:
        raise TsbmError(
            f"Cannot draw {count} figure(s) at {width} x {height}; "
            "give even sizes up to 8192 that leave each figure 64 pixels each way."
        )
    return size, [(i % columns * across, i // columns * down, across - GAP, down - GAP) for i in range(count)]
