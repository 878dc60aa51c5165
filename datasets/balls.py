"""Videos of bouncing balls: the usual test of temporal models (Sutskever, Hinton and Taylor, 2008)."""

import itertools

import numpy as np
from numpy.typing import NDArray

from tsbm.errors import TsbmError

BOX, SPEED = 10.0, 0.5  # SPEED: the norm of all balls' velocities together, a frame
SUBSTEPS = 10  # in which collisions are found
ATTEMPTS = 10_000


def bouncing_balls(
    n_videos: int = 1,
    n_frames: int = 100,
    size: int = 30,
    n_balls: int = 3,
    radius: float = 1.2,
    random_state: int | np.random.Generator | None = None,
) -> NDArray[np.float32]:
    """Return (n_videos, n_frames, size * size) grey pixels from 0 to 1, of equal balls in a 10 x 10 box.

    >>> bouncing_balls(2, random_state=0).shape
    (2, 100, 900)
    """
    if min(n_videos, n_frames, size, n_balls) < 1 or not 0 < radius < BOX / 2:
        raise TsbmError(f"counts and size must be 1 or more, and radius between 0 and {BOX / 2:g}.")
    paths = ball_paths(n_videos, n_frames, n_balls, radius, np.random.default_rng(random_state))
    centres = ((np.arange(size) + 0.5) * BOX / size).astype(np.float32)
    videos = np.empty((n_videos, n_frames, size * size), np.float32)
    for video, path in zip(videos, paths.astype(np.float32), strict=True):
        across, down = np.moveaxis(np.square((path[..., None] - centres) / radius), 2, 0)
        distances = across[..., None, :] + down[..., None]
        # The cap keeps the faint rim clear of denormal numbers, which are slow.
        brightness = np.exp(-np.minimum(np.square(np.square(distances)), 60))
        video[:] = np.minimum(1, brightness.sum(axis=1)).reshape(n_frames, -1)
    return videos


def ball_paths(
    n_videos: int, n_frames: int, n_balls: int, radius: float, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Return the centres, (n_videos, n_frames, n_balls, 2). Collisions are elastic."""
    places, pairs = _apart(n_videos, n_balls, radius, rng), list(itertools.combinations(range(n_balls), 2))
    velocities = rng.standard_normal(places.shape)
    velocities *= SPEED / np.linalg.norm(velocities, axis=(1, 2), keepdims=True)
    paths = np.empty((n_videos, n_frames, n_balls, 2))
    for frame in range(n_frames):
        paths[:, frame] = places
        for _ in range(SUBSTEPS):
            places += velocities / SUBSTEPS
            velocities[((places < radius) & (velocities < 0)) | ((places > BOX - radius) & (velocities > 0))] *= -1
            for i, j in pairs:
                gap = places[:, i] - places[:, j]
                squared = (gap * gap).sum(axis=1, keepdims=True)
                closing = ((velocities[:, i] - velocities[:, j]) * gap).sum(axis=1, keepdims=True)
                # Equal masses swap their velocities along the line between them.
                swapped = gap * closing / squared * ((squared < 4 * radius**2) & (closing < 0))
                velocities[:, i] -= swapped
                velocities[:, j] += swapped
    return paths


def _apart(n_videos: int, n_balls: int, radius: float, rng: np.random.Generator) -> NDArray[np.float64]:
    places, crowded = np.empty((n_videos, n_balls, 2)), np.arange(n_videos)
    first, second = np.triu_indices(n_balls, 1)
    for _ in range(ATTEMPTS):
        places[crowded] = drawn = rng.uniform(radius, BOX - radius, (len(crowded), n_balls, 2))
        crowded = crowded[(np.linalg.norm(drawn[:, first] - drawn[:, second], axis=2) < 2 * radius).any(axis=1)]
        if not len(crowded):
            return places
    raise TsbmError(f"{n_balls} balls of radius {radius:g} do not fit in the box; use fewer or smaller ones.")
