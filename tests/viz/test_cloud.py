import numpy as np
import pytest

from tsbm import viz
from tsbm.datasets import Markers, walkers
from tsbm.errors import TsbmError
from tsbm.viz.cloud import Cloud


@pytest.fixture(scope="module")
def walk():
    return Markers.from_motion(walkers.walk("strut", seconds=2))


def colourful(picture):
    return int((np.ptp(picture[:-40].astype(int), axis=2) > 90).sum())


def test_sides_are_coloured_but_seeds_and_gaps_are_not(walk):
    points = walk.positions()
    points[round(1.5 * walk.fps) :] = np.nan
    half = round(0.5 * walk.fps)
    film = viz.animate(walk.replace(points=points)[half:], seed=walk[:half], size=(320, 240))
    assert colourful(film.frame(0.2)) == colourful(film.frame(1.8)) == 0
    assert colourful(film.frame(1)) > 200
    assert film.frame(0.2)[30:-40].min() < 130 < film.frame(1.8)[30:-40].min()


def test_sides_come_from_pairs_of_names():
    names = ["S:LKNE", "S:RKNE", "S:RBAC", "paw_left", "paw_right", "L.Toe", "R.Toe", "Lumbar"]
    cloud = Cloud(Markers(names, np.random.default_rng(0).random((4, 8, 3)), 30), None, 25)
    assert cloud.sides[:8].tolist() == [-1, 1, 0, -1, 1, -1, 1, 0]


def test_a_picture_is_not_mirrored():
    clip = Markers(["left", "right"], [[[10, 10], [300, 200]]] * 3, 30, up="-y")
    picture = viz.animate(clip, size=(320, 240)).frame(0).astype(int)
    orange = np.argwhere(picture[:200, :, 0] - picture[:200, :, 2] > 90).mean(axis=0)
    assert (orange < (60, 80)).all()


def test_refusals(walk):
    with pytest.raises(TsbmError, match="own kind"):
        viz.animate(walk, seed=walkers.walk("strut", seconds=0.2))
    with pytest.raises(TsbmError, match="no marker is seen"):
        viz.animate(walk.replace(points=walk.points * np.nan))
