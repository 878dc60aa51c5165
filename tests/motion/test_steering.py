import numpy as np
import pytest

from tsbm import TsbmError
from tsbm.datasets import Motion, walkers
from tsbm.motion import circle, compare, figure_of_eight


def ground(clip):
    return clip.positions()[:, 0, ::2] * clip.metres_per_unit


def along(path, metres):
    reached = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1)))
    return np.column_stack([np.interp(metres % reached[-1], reached, axis) for axis in np.transpose(path)])


@pytest.mark.parametrize(("style", "speed"), [("normal", 0.6), ("normal", 1.7), ("old", 1.0)])
def test_a_speed_is_kept_straight_ahead(model, style, speed):
    made = model.generate(seconds=15, style=style, speed=speed, random_state=0)
    assert np.abs(ground(made) - np.outer(np.arange(450) / 30, [0, speed])).max() < 0.2


@pytest.mark.parametrize("turn", [30, -60])
def test_a_turn_makes_a_circle_to_its_side(model, turn):
    made = model.generate(seconds=12, speed=1.2, turn=turn, random_state=0)
    assert np.abs(ground(made) - along(circle(1.2 / np.radians(turn)), 1.2 * np.arange(360) / 30)).max() < 0.25


@pytest.mark.parametrize("path", [circle(3), figure_of_eight(2), [(0, 0), (4, 0), (4, 4), (0, 4), (0, 0)]])
def test_a_closed_path_is_followed_lap_after_lap(model, clips, path):
    made = model.generate(seconds=60, style="march", speed=1.1, path=path, random_state=0)
    assert np.linalg.norm(ground(made) - along(path, 1.1 * np.arange(1800) / 30), axis=1).mean() < 0.12
    assert compare(made, clips)["march"].ratios["pops"] < 1.5


def test_an_open_path_ends_standing_at_its_last_point(model):
    asked = {"speed": 1.0, "path": [(0, 2), (3, 6)], "random_state": 0}
    assert model.generate(**asked).duration == pytest.approx(8)
    made = model.generate(seconds=14, **asked)
    assert ground(made)[-1] == pytest.approx([3, 6], abs=0.15)
    assert np.ptp(made.positions()[-30:], axis=0).max() < 0.005
    assert all(flags[-30:].all() for flags in made.contacts.values())


@pytest.mark.parametrize("size", [1, 0.6])
def test_a_path_is_in_a_seeds_own_metres_from_where_it_ends(model, edit, size):
    seed = edit.moved(edit.stretched(walkers.walk(seconds=3, fps=120), size), (0, 90, 0), (5, 0, -2))
    made = model.generate(seed, 10, speed=size, path=circle(3), random_state=0)
    left, ahead = along(circle(3), size * np.arange(1, 1201) / 120).T
    assert np.linalg.norm(ground(made) - ground(seed)[-1] - np.column_stack([ahead, -left]), axis=1).mean() < 0.2


def test_timelines_stop_and_start_without_a_jolt(model, clips):
    made = model.generate(seconds=12, speed=[(0, 1.2), (3, 0), (8, 1.2)], turn=[(5, 45), (7, 0)], random_state=0)
    assert np.ptp(ground(made)[135:240], axis=0).max() < 0.15
    assert ground(made)[-1] - ground(made)[-31] == pytest.approx([1.2, 0], abs=0.2)
    jolts = [np.abs(np.diff(clip.positions(), 3, axis=0)).max() for clip in (made, clips[0])]
    assert jolts[0] < 1.5 * jolts[1]


def test_a_treadmill_clip_travels_when_it_is_steered(small, edit, gauge):
    model = small.fit(edit.in_place(walkers.walk(seconds=8)))
    assert model.stream().speed == pytest.approx(1.3, rel=0.15)
    made = model.generate(seconds=8, speed=1.2, random_state=0)
    assert ground(made)[-1] == pytest.approx([0, 9.6], abs=0.3)
    assert gauge.slip(made) < 0.04


def test_what_is_far_beyond_the_clips_is_clamped_and_said_once(model, clips, caplog):
    stream = model.stream(random_state=0)
    made = Motion.join(stream.step(speed=1e30, turn=-1000) for _ in range(150))
    assert sorted(caplog.messages) == [
        f"A speed of 1e+30 m/s is too fast for this style; using {stream.speed:.2f} m/s.",
        "A turn of -1000 degrees a second is too sharp; using -90.",
    ]
    assert 2 < stream.speed < 2.6
    assert np.abs(made.positions()[:, 0, 1] - clips[0].positions()[:, 0, 1].mean()).max() < 0.2


@pytest.mark.parametrize("fps", [30, 100])
def test_a_loop_on_the_spot_has_no_seam(model, fps):
    seed = walkers.walk("march", 1, fps=fps)
    loop = model.generate(seed, 4, loop=True, in_place=True, random_state=0)
    assert abs(loop.duration - 4) < 0.6
    assert np.ptp(ground(loop), axis=0).max() < 0.12
    for values in loop.positions(), loop.values:
        bends = np.abs(np.diff(np.concatenate([values, values[:2]]), 2, axis=0)).reshape(len(loop), -1).max(axis=1)
        assert bends[-2:].max() <= 1.2 * bends[:-2].max()
    steps = [np.count_nonzero(flags > np.roll(flags, 1)) for flags in loop.contacts.values()]
    assert steps == [4, 4]


def test_a_travelling_loop_goes_on_where_it_ends(model, gauge):
    loop = model.generate(seconds=0.1, speed=1.0, loop=True, random_state=0)
    assert 0.9 < loop.duration < 1.3
    onward = loop.values + np.eye(loop.values.shape[1])[2] * loop.duration
    twice = Motion.join([loop, loop.replace(values=onward)])
    bends = np.abs(np.diff(twice.positions(), 2, axis=0)).max(axis=(1, 2))
    assert bends[len(loop) - 2 : len(loop)].max() <= 1.2 * bends[: len(loop) - 2].max()
    assert gauge.slip(twice) < 0.03


def test_in_place_is_the_same_walk_seen_from_its_guide(model):
    moving, still = (model.stream(random_state=0, speed=1.0, turn=30, in_place=flag) for flag in (False, True))
    there, here = (stream.take(100).positions()[-1] for stream in (moving, still))
    left, ahead, degrees = still.place
    placed = (here[:, 0] + 1j * here[:, 2]) * np.exp(-1j * np.radians(degrees)) + complex(left, ahead)
    np.testing.assert_allclose(placed, there[:, 0] + 1j * there[:, 2], atol=1e-6)
    assert degrees == pytest.approx(100)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"path": [(1, 2)]}, "only one point"),
        ({"path": [(1, 2), (1, 2)]}, "only one point"),
        ({"path": [(0, 0, 0), (1, 0, 1)]}, r"\(left, ahead\) points"),
        ({"path": [(0, 0), (1, np.nan)]}, r"\(left, ahead\) points"),
        ({"path": "north"}, r"\(left, ahead\) points"),
        ({"path": [(0, 0), (0, 1e9)]}, "km long"),
        ({"path": circle(2), "turn": 5}, "either a turn or a path"),
        ({"path": circle(2), "speed": 0}, "cannot walk the path"),
        ({"path": circle(2), "speed": [(0, 1), (2, 1.2)]}, "give the seconds too"),
        ({"path": circle(2), "loop": True}, "no path or timeline"),
        ({"style": [(0, "old"), (1, "march")], "loop": True}, "no path or timeline"),
        ({"speed": -1}, "The speed is -1"),
        ({"speed": [(0, 1), (2, "fast")]}, "The speed is 'fast'"),
        ({"turn": np.inf}, "The turn is inf"),
    ],
)
def test_bad_steering_is_named(model, arguments, message):
    with pytest.raises(TsbmError, match=message):
        model.generate(**arguments)


def jolt(clip):
    return np.linalg.norm(np.diff(clip.positions(), 3, axis=0), axis=2).mean(axis=1).max()


def test_a_standing_seed_is_steered_off_without_a_jump(model, clips, edit):
    seed = edit.held(clips[0][:60], 59, 2)
    made = model.generate(seed, 1, path=circle(3), random_state=0)
    assert np.abs(made.positions()[0] - seed.positions()[-1]).max() < 0.01


def test_a_path_shorter_than_a_step_starts_without_a_jolt(model):
    made = model.generate(seconds=1, path=[(0, 0), (0, 0.1)], random_state=0)
    assert jolt(made) < jolt(model.generate(seconds=3, random_state=0))


def test_a_timeline_may_be_an_array(model):
    speeds = [[0, 0.8], [1, 1.4]]
    made, same = (model.generate(seconds=2, speed=form(speeds), random_state=0) for form in (np.array, list))
    np.testing.assert_array_equal(made.values, same.values)


def test_a_style_with_two_directions_keeps_to_one(small, gauge):
    forward, slower = walkers.walk(seconds=5), walkers.walk(seconds=6, speed=0.8)
    backward = slower.replace(values=slower.values[::-1])
    small.set_params(settings=small.settings | {"n_epochs": 20}).fit([backward, forward])
    for seed, speed, ahead in (None, 0.8, 0.8), (backward, 1.2, -1.2), (backward, None, -0.8):
        made = small.generate(seed, 5, speed=speed, random_state=0)
        toes = made.positions()[:, made.names.index("LeftToe")] - made.positions()[:, made.names.index("LeftFoot")]
        facing = toes.mean(axis=0)[::2] / np.linalg.norm(toes.mean(axis=0)[::2])
        assert (ground(made)[-1] - ground(made)[-91]) @ facing / 3 == pytest.approx(ahead, rel=0.15)
        assert gauge.slip(made) < 0.07
