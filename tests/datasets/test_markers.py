import numpy as np
import pytest

from tsbm import datasets
from tsbm.datasets import Markers, Store, clouds, walkers
from tsbm.datasets.units import UP_AXES, upright
from tsbm.errors import TsbmError


@pytest.fixture(scope="module")
def walk():
    return Markers.from_motion(walkers.walk("strut", seconds=2))


def test_gaps_are_whole_markers_and_are_listed():
    points = np.arange(36.0).reshape(6, 2, 3)
    points[0, 0, 1] = points[3:, 1, 2] = np.nan
    clip = Markers(["a", "b"], points, 10)
    assert clip.gaps() == [("a", 0, 1), ("b", 3, 6)]
    assert np.isnan(clip.values).sum() == 12
    assert np.isnan(points).sum() == 4


def test_resampling_follows_straight_paths_and_keeps_gaps():
    points = np.arange(10.0)[:, None, None] * [[1, 2, 3]]
    points[4] = np.nan
    slow = Markers(["a"], points, 30).resample(20)
    np.testing.assert_allclose(slow.points[:, 0, 0], [0, 1.5, 3, np.nan, 6, 7.5, 9])
    assert slow[::2].fps == 10


@pytest.mark.parametrize("up", UP_AXES)
@pytest.mark.parametrize("metres", [1, 0.01, 0.001])
def test_up_and_units_are_inferred(walk, up, metres):
    points = walk.points @ upright(walk.up) @ upright(up).T * walk.metres_per_unit / metres
    clip = Markers(walk.names, points, walk.fps)
    assert (clip.up, clip.metres_per_unit, clip[:1].up) == (up, metres, up)


def test_sticks_join_what_is_rigid(walk):
    pairs = clouds.sticks(walk.points)
    lengths = np.linalg.norm(walk.points[:, pairs[:, 0]] - walk.points[:, pairs[:, 1]], axis=2)
    assert set(pairs.ravel()) == set(range(len(walk.names)))
    assert (lengths.std(axis=0) * walk.metres_per_unit).max() < 0.01


@pytest.mark.parametrize(
    ("names", "points", "message"),
    [
        ("ab", np.zeros((4, 6)), "shape"),
        ("aa", np.zeros((4, 2, 3)), "called 'a'"),
        ("a", [[[1, np.inf, 1]]], "infinite"),
    ],
)
def test_bad_points_are_refused(names, points, message):
    with pytest.raises(TsbmError, match=message):
        Markers(names, points, 30)


def test_folders_and_stores_hold_markers_beside_skeletons(walk, tmp_path):
    points = walk.points[:9, :2].copy()
    points[3, 0] = np.nan
    clip = Markers(["a/b", "$c"], points, 100, up="-x", metres_per_unit=0.01)
    (tmp_path / "takes").mkdir()
    datasets.write(clip, tmp_path / "takes/one.trc")
    datasets.write(walkers.walk("strut", seconds=0.2), tmp_path / "takes/one.bvh")
    motion, markers = datasets.read_all(tmp_path / "takes")
    with Store(tmp_path / "all.h5", "w") as store:
        store.update({"m": motion, "x/y": markers, "flat": Markers("a", [[[1, 2]]], 30)})
    _, back, flat = datasets.read_all(tmp_path / "all.h5")
    assert (back.names, back.fps, back.up, back.metres_per_unit, back.label) == (clip.names, 100, "-x", 0.01, "one")
    np.testing.assert_array_equal(back.points, markers.points)
    assert flat.in_pixels
