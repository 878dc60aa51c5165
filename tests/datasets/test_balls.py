import math

import numpy as np
import pytest

from tsbm.datasets import bouncing_balls
from tsbm.datasets.balls import ball_paths
from tsbm.errors import TsbmError


@pytest.fixture(scope="module")
def paths():
    return ball_paths(40, 300, 3, 1.2, np.random.default_rng(0))


def test_energy_is_kept_while_the_balls_trade_it(paths):
    energies = np.square(np.diff(paths, axis=1)).sum(axis=3)
    # A bounce shortens the step of its own frame only.
    assert energies.sum(axis=2).max() < 0.25 + 1e-9
    np.testing.assert_allclose(np.median(energies[:, -50:].sum(axis=2), axis=1), 0.25)
    assert np.abs(np.median(energies[:, -5:], axis=1) - np.median(energies[:, :5], axis=1)).mean() > 0.02


def test_balls_reach_the_walls_and_each_other_but_do_not_pass(paths):
    assert 1.15 <= paths.min() < 1.2 and 8.8 < paths.max() <= 8.85
    assert 2.3 < np.linalg.norm(paths - np.roll(paths, 1, axis=2), axis=3).min() < 2.4


def test_pixels_follow_the_formula():
    centres = ball_paths(1, 4, 2, 2.0, np.random.default_rng(3))[0, -1]
    image = bouncing_balls(1, 4, size=20, n_balls=2, radius=2.0, random_state=3)[0, -1].reshape(20, 20)
    for (row, column), pixel in np.ndenumerate(image):
        distances = [math.dist(centre, (column / 2 + 0.25, row / 2 + 0.25)) for centre in centres]
        assert pixel == pytest.approx(min(1, sum(math.exp(-((d / 2) ** 8)) for d in distances)), abs=1e-5)


def test_repeating_the_last_frame_errs_as_on_the_published_videos():
    videos = bouncing_balls(200, random_state=0)
    assert (videos.shape, videos.dtype) == ((200, 100, 900), np.float32)
    assert np.square(np.diff(videos, axis=1)).sum(axis=2).mean() == pytest.approx(11.8, abs=0.3)


@pytest.mark.parametrize("settings", [{"n_frames": 0}, {"radius": 5}, {"radius": 4}])
def test_impossible_videos_are_refused(settings):
    with pytest.raises(TsbmError, match="radius"):
        bouncing_balls(**settings)
