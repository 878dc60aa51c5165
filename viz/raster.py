"""Pixel loops: a chequered floor, soft shadows and shaded capsules, all with smooth edges.

The camera has no roll, so each row of pixels meets the floor along one line. `rows` holds that line's
distance beyond the figure, and the width of a pixel on it (0 above the horizon).
"""

import math

import numpy as np
from numpy.typing import NDArray

from tsbm.jit import compiled

Array = NDArray[np.float64]
TILE = 0.4  # in body heights, like every length here


@compiled
def _unit(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@compiled
def _within(low: float, high: float, size: int) -> tuple[int, int]:
    """The range of pixels that covers low to high. Nothing here checks bounds, so NaN must give none."""
    if not low < high:
        return 0, 0
    return int(min(max(low, 0.0), size)), int(min(max(high + 1, 0.0), size))


@compiled
def shade_floor(shade: Array, rows: Array, x: float, z: float, yaw: float) -> None:
    """Fill `shade` (height, width) with the darkness of a floor that fades out around the point (x, z)."""
    sin, cos = math.sin(yaw) / TILE, math.cos(yaw) / TILE
    height, width = shade.shape
    for row in range(height):
        beyond, pixel = rows[row, 0], rows[row, 1]
        deep = abs(rows[max(row - 1, 0), 0] - beyond)
        sharp_u = 2 / (pixel * abs(cos) + deep * abs(sin) + 1e-9)
        sharp_v = 2 / (pixel * abs(sin) + deep * abs(cos) + 1e-9)
        u0, v0 = x / TILE - beyond * sin, z / TILE - beyond * cos
        for column in range(width):
            across = (column + 0.5 - 0.5 * width) * pixel
            u, v = 0.5 * (u0 + across * cos), 0.5 * (v0 - across * sin)
            # Triangle waves clipped at the width of a pixel are square waves without jagged edges.
            wave_u = min(max((2 * abs(u - np.floor(u) - 0.5) - 0.5) * sharp_u, -1.0), 1.0)
            wave_v = min(max((2 * abs(v - np.floor(v) - 0.5) - 0.5) * sharp_v, -1.0), 1.0)
            near = max(1 - 0.2 * (across * across + beyond * beyond), 0.0)
            shade[row, column] = min(1.5 * near * near, 1.0) * (0.14 + 0.04 * wave_u * wave_v)


@compiled
def shade_shadows(shadow: Array, rows: Array, bones: Array) -> None:
    """Darken `shadow` (height, width) under `bones`: rows of both ends (across, beyond), radius, blur."""
    height, width = shadow.shape
    for bone in range(len(bones)):
        ax, az, bx, bz = bones[bone, 0], bones[bone, 1], bones[bone, 2], bones[bone, 3]
        blur = bones[bone, 5]
        reach = bones[bone, 4] + blur
        dx, dz = bx - ax, bz - az
        per_length = 1 / (dx * dx + dz * dz + 1e-12)
        for row in range(height):
            beyond, pixel = rows[row, 0], rows[row, 1]
            if pixel == 0 or beyond < min(az, bz) - reach or beyond > max(az, bz) + reach:
                continue
            middle = 0.5 * width
            first, last = _within(middle + (min(ax, bx) - reach) / pixel, middle + (max(ax, bx) + reach) / pixel, width)
            for column in range(first, last):
                px, pz = (column + 0.5 - 0.5 * width) * pixel - ax, beyond - az
                t = _unit((px * dx + pz * dz) * per_length)
                px, pz = px - t * dx, pz - t * dz
                inside = _unit((reach - math.sqrt(px * px + pz * pz)) / (2 * blur))
                shadow[row, column] += (1 - shadow[row, column]) * inside * inside * (3 - 2 * inside)


@compiled
def paint_floor(
    canvas: NDArray[np.uint32], left: int, top: int, shade: Array, shadow: Array, ramp: NDArray[np.uint32]
) -> None:
    """Colour the panel at (left, top) of `canvas`, and wipe `shadow` for the next frame."""
    for row in range(shade.shape[0]):
        for column in range(shade.shape[1]):
            dark = shade[row, column] + 0.24 * shadow[row, column]
            canvas[top + row, left + column] = ramp[int(255 * dark) & 255]
            shadow[row, column] = 0.0


@compiled
def paint_capsules(
    canvas: NDArray[np.uint8], left: int, top: int, nearest: Array, sides: Array, capsules: Array
) -> None:
    """Draw `capsules`, far to near: rows of x, y, nearness and radius of both ends (pixels), RGB and side.

    `nearest` and `sides` (height, width) keep the depth and the side of what each pixel shows.
    """
    height, width = nearest.shape
    for index in range(len(capsules)):
        capsule = capsules[index]
        ax, ay, az, ar = capsule[0], capsule[1], capsule[2], capsule[3]
        dx, dy, dz, dr = capsule[4] - ax, capsule[5] - ay, capsule[6] - az, capsule[7] - ar
        length = math.sqrt(dx * dx + dy * dy) + 1e-6
        per_length = 1 / length
        # The capsule is a row of spheres. From the one level with a pixel, `taper` leads to the one that
        # makes the outline there, and `tilt` on to the one nearest to the camera.
        taper = dr * per_length / math.sqrt(max(length * length - dr * dr, 1e-6))
        tilt = dz * per_length / math.sqrt(length * length + dz * dz)
        reach = max(ar, ar + dr) + 1
        first, last = _within(min(ax, ax + dx) - reach, max(ax, ax + dx) + reach, width)
        upper, lower = _within(min(ay, ay + dy) - reach, max(ay, ay + dy) + reach, height)
        for row in range(upper, lower):
            for column in range(first, last):
                x, y = column + 0.5 - ax, row + 0.5 - ay
                aside = abs(x * dy - y * dx) * per_length
                if aside > reach:
                    continue
                along = (x * dx + y * dy) * per_length * per_length
                t = _unit(along + taper * aside)
                px, py, radius = x - t * dx, y - t * dy, ar + t * dr
                inside = radius - math.sqrt(px * px + py * py)
                if inside <= -0.5:
                    continue
                bulge = math.sqrt(max(radius * radius - px * px - py * py, 0.0))
                nearness = az + t * dz + bulge
                t = _unit(along + taper * radius + tilt * bulge)
                squared = (ar + t * dr) ** 2 - (x - t * dx) ** 2 - (y - t * dy) ** 2
                if squared > 0 and az + t * dz + math.sqrt(squared) > nearness:
                    px, py, radius, bulge = x - t * dx, y - t * dy, ar + t * dr, math.sqrt(squared)
                    nearness = az + t * dz + bulge
                # Parts of one colour melt into each other where they meet; others meet along a line.
                melt = 0.6 * radius if sides[row, column] == capsule[11] else 1.0
                cover = min(inside + 0.5, (nearness - nearest[row, column]) / melt + 0.5, 1.0)
                if cover <= 0:
                    continue
                if cover > 0.5 and inside > 0.4:
                    nearest[row, column] = nearness
                    sides[row, column] = capsule[11]
                lit = 0.5 + 0.5 * (-0.45 * px - 0.62 * py + 0.64 * bulge) / (radius + 0.3)
                light = 0.52 + 0.52 * lit * lit
                gloss = 0.14 * max(8 * lit - 7, 0.0) ** 2
                for channel in range(3):
                    colour = min(capsule[8 + channel] * light, 255.0) * (1 - gloss) + 255 * gloss
                    behind = canvas[top + row, left + column, channel]
                    canvas[top + row, left + column, channel] = int(behind + cover * (colour - behind) + 0.5)


@compiled
def look_up(pixels: NDArray[np.uint32], table: NDArray[np.uint8], indices: NDArray[np.uint8]) -> None:
    """Fill `indices` with what a flat 64 x 64 x 64 `table` holds for each of the flat RGBA `pixels`."""
    for at in range(len(pixels)):
        pixel = pixels[at]
        indices[at] = table[(pixel & 0xFC) << 10 | (pixel & 0xFC00) >> 4 | (pixel & 0xFC0000) >> 18]


def without_gaps(rows: Array) -> Array:
    """The rows that hold no NaN: what hangs on a marker that is not seen is not drawn."""
    return np.ascontiguousarray(rows[np.isfinite(rows).all(axis=1)])
