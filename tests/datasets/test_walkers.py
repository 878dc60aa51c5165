import itertools

import numpy as np
import pytest

from tsbm import datasets
from tsbm.datasets import walkers
from tsbm.errors import TsbmError


def track(clip, joint):
    return clip.positions()[:, clip.names.index(joint)]


def speeds(points, fps):
    return np.linalg.norm(np.diff(points, axis=0), axis=1) * fps


def footprints(clip, joint):
    """Where the joint comes to rest, and the share of the time that it rests."""
    points = track(clip, joint)
    resting = speeds(points, clip.fps) < 1e-3
    return points[1:-1][resting[1:] & ~resting[:-1]], resting.mean()


@pytest.mark.parametrize("style", walkers.STYLES)
@pytest.mark.parametrize("settings", [{}, {"turn": -60}, {"speed": 0.4}, {"speed": 2.0, "stride": 1.9}])
def test_feet_are_planted_on_the_floor_and_never_sink(style, settings):
    clip = walkers.walk(style, 8, fps=60, **settings)
    for toe in ("LeftToe", "RightToe"):
        prints, share = footprints(clip, toe)
        assert share > 0.37
        np.testing.assert_allclose(prints[:, 1], 0.025, atol=1e-4)
    assert clip.positions(end_sites=True)[..., 1].min() > 0


@pytest.mark.parametrize("style", walkers.STYLES)
def test_it_moves_as_people_do(style):
    clip = walkers.walk(style, 8, fps=120)
    angle = dict(zip(clip.skeleton.channel_names, clip.values.T, strict=True))
    assert 5 < angle["LeftLeg.Xrotation"].min() < angle["LeftLeg.Xrotation"].max() < 130
    assert np.abs(np.diff(clip.values[:, 3:], 2, axis=0)).max() < 4  # no joint pops
    ahead = {j: (track(clip, j) - track(clip, "Hips"))[:, 2] for j in ("LeftFoot", "RightFoot", "LeftHand")}
    assert np.corrcoef(ahead["LeftHand"], ahead["RightFoot"] - ahead["LeftFoot"])[0, 1] > 0.7
    assert (track(clip, "LeftFoot")[:, 0] > track(clip, "RightFoot")[:, 0]).all()


@pytest.mark.parametrize(("speed", "stride"), [(0.6, 0.8), (0.8, 1.4), (1.6, 1.2), (1.8, 1.7)])
def test_speed_and_stride_are_as_asked(speed, stride):
    clip = walkers.walk("normal", 20, speed=speed, stride=stride)
    assert np.ptp(track(clip, "Hips")[:, 2]) / clip.duration == pytest.approx(speed, rel=0.02)
    assert speeds(footprints(clip, "LeftToe")[0], 1).mean() == pytest.approx(stride, rel=0.02)


def test_a_steady_turn_to_the_left_closes_a_circle():
    hips = track(walkers.walk(seconds=12, speed=1.0, turn=30, variation=0), "Hips")
    radius = 12 / (2 * np.pi)
    np.testing.assert_allclose(np.hypot(hips[:, 0] - radius, hips[:, 2]), radius, atol=0.05)
    assert np.linalg.norm(hips[-1] - hips[0]) < 0.1


def test_the_frame_rate_does_not_change_the_walk():
    slow, fast = (walkers.walk("strut", 2, fps=fps).positions() for fps in (25, 100))
    np.testing.assert_allclose(slow, fast[::4], atol=1e-9)


def test_variation_is_seeded():
    first, again, other = (walkers.walk(seconds=2, random_state=state).values for state in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_styles_are_further_apart_than_takes_of_one_style():
    clips = walkers.clips()
    assert {clip.label for clip in clips} == set(walkers.STYLES)
    portraits = [np.r_[clip.values[:, 6:].mean(axis=0), clip.values[:, 6:].std(axis=0)] for clip in clips]
    apart = {True: [], False: []}
    for (a, first), (b, second) in itertools.combinations(zip(clips, portraits, strict=True), 2):
        apart[a.label == b.label].append(np.linalg.norm(first - second))
    assert min(apart[False]) > 3 * max(apart[True])


def test_it_survives_a_bvh_file(tmp_path):
    clip = walkers.walk("march", 2, turn=80)
    datasets.write(clip, tmp_path / "march.bvh")
    back = datasets.read(tmp_path / "march.bvh")
    np.testing.assert_allclose(back.positions(), clip.positions(), atol=1e-3)
    assert (back.up, back.metres_per_unit) == ("y", 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"style": "hop"}, "normal, march"),
        ({"speed": 0}, "speed of 0"),
        ({"speed": float("nan")}, "speed of nan"),
        ({"stride": 3}, "stride of 3"),
        ({"turn": [0, 200]}, "at most 90"),
        ({"seconds": 0}, "no clip"),
    ],
)
def test_impossible_walks_are_refused(settings, message):
    with pytest.raises(TsbmError, match=message):
        walkers.walk(**settings)
