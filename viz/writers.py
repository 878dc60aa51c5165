"""GIF and MP4 files from a stream of RGBA frames. Neither writer holds more than one frame."""

import importlib.util
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from tsbm.errors import TsbmError
from tsbm.files import PathLike
from tsbm.viz import colours, raster

Frames = Iterable[NDArray[np.uint8]]


def check_format(path: PathLike) -> str:
    """Return ".gif" or ".mp4", or say why an animation cannot be written under this name."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".gif", ".mp4"):
        raise TsbmError(f"{path}: an animation is written as .gif or .mp4; end the name with one of them.")
    if suffix == ".mp4" and not importlib.util.find_spec("imageio_ffmpeg"):
        raise TsbmError(f'{path}: MP4 needs the video extra; run pip install "tsbm[video]", or write a .gif.')
    return suffix


def write_gif(file: BinaryIO, frames: Frames, size: tuple[int, int], fps: float) -> None:
    """Write a GIF that loops."""
    palette, table = _palette_and_table()
    indices = np.empty(size[0] * size[1], np.uint8)
    image = Image.new("P", size)
    image.putpalette(palette)
    file.writelines(GifImagePlugin.getheader(image, info={"loop": 0})[0])
    for number, frame in enumerate(frames):
        raster.look_up(frame.view(np.uint32).ravel(), table, indices)
        image.frombytes(indices.data)
        # Delays are whole hundredths of a second; rounding the clock, not the delay, keeps the speed true.
        delay = 10 * (round(100 * (number + 1) / fps) - round(100 * number / fps))
        blocks = GifImagePlugin.getdata(image, duration=delay)
        file.writelines(blocks)
        blocks.clear()  # Pillow keeps the list on a class, which only the garbage collector would free
    file.write(b";")


def write_mp4(path: Path, frames: Frames, size: tuple[int, int], fps: float) -> None:
    """Write H.264 in the form that browsers and phones play."""
    import imageio_ffmpeg

    source = f"-f rawvideo -pix_fmt rgba -s {size[0]}x{size[1]} -r {fps} -i -"
    encoding = "-c:v libx264 -preset veryfast -crf 20 -pix_fmt yuv420p -movflags +faststart -f mp4"
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *source.split(), *encoding.split(), str(path)]
    # imageio-ffmpeg's own writer ignores ffmpeg's exit status, so a full disk would pass for success.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as ffmpeg:
        assert ffmpeg.stdin
        try:
            with suppress(BrokenPipeError):
                ffmpeg.stdin.writelines(frame.data for frame in frames)
            complaints = ffmpeg.communicate()[1].decode(errors="replace").splitlines()
        except BaseException:
            # Left running, it could write the file again after the caller has removed it.
            ffmpeg.kill()
            ffmpeg.communicate()
            raise
    if ffmpeg.returncode:
        raise OSError(f"ffmpeg stopped ({complaints[0] if complaints else f'status {ffmpeg.returncode}'})")


@cache
def _palette_and_table() -> tuple[bytes, NDArray[np.uint8]]:
    """The palette, and its nearest entry for every colour of six bits a channel."""
    palette = Image.new("P", (1, 1))
    palette.putpalette(colours.gif_palette().tobytes())
    cube = np.moveaxis(4 * np.indices((64, 64, 64), np.uint8) + 2, 0, -1).reshape(512, 512, 3)
    nearest = Image.fromarray(cube).quantize(palette=palette, dither=Image.Dither.NONE)
    return colours.gif_palette().tobytes(), np.array(nearest).ravel()
