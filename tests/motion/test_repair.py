import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import butter, sosfiltfilt

import tsbm
from tsbm import TsbmError, datasets
from tsbm.datasets import walkers
from tsbm.motion import damage
from tsbm.motion.couplings import Departures, fit_couplings
from tsbm.motion.smoothing import smoothed


@pytest.fixture(scope="module")
def take():
    return walkers.walk("march", 4, fps=60, turn=10, random_state=99)


def metres(clip):
    return clip.positions() * clip.metres_per_unit


def error(clip, truth):
    """The largest distance of a joint from its true place, averaged over the frames in which any differs."""
    apart = np.linalg.norm(metres(clip) - metres(truth), axis=2).max(axis=1)
    return apart[apart > 0].mean()


def jolt(clip):
    return np.linalg.norm(np.diff(metres(clip), 2, axis=0), axis=2).max()


def with_nan(clip, where):
    values = clip.values.copy()
    values[where] = np.nan
    return clip.replace(values=values, gaps=True)


def joints_in(clip, missing):
    return {clip.names[joint] for joint in damage.owners(clip)[missing.any(axis=0)]}


@pytest.mark.parametrize(("joints", "limit"), [("left leg", 0.03), ("upper body", 0.04), ("Hips", 0.05), (None, 0.08)])
def test_a_missing_second_is_rebuilt_without_seeing_it(model, take, joints, limit):
    missing = damage.named(take, joints, None, (1.5, 2.5))
    mended = model.fill(with_nan(take, missing))
    assert_array_equal(mended.values[~missing], take.values[~missing])
    assert error(mended, take) < limit
    assert jolt(mended) < 1.3 * jolt(take)
    ruined = take.replace(values=np.where(missing, 77.0, take.values))
    assert_array_equal(model.fill(ruined, joints, frames=(90, 150)).values, mended.values)


@pytest.mark.parametrize(
    "where",
    [np.s_[:30], np.s_[-30:], np.s_[::2], np.s_[100:101], np.s_[:, 6:9], np.s_[60:120, 7], np.s_[60:120, :3]],
    ids=["start", "end", "every other frame", "one frame", "a joint throughout", "one angle", "the path"],
)
def test_gaps_of_other_shapes(model, take, where):
    gappy = with_nan(take, where)
    mended, known = model.fill(gappy), ~np.isnan(gappy.values)
    assert_array_equal(mended.values[known], take.values[known])
    assert error(mended, take) < 0.06
    assert jolt(mended) < 1.5 * jolt(take)


@pytest.mark.parametrize("fps", [12, 100])
def test_other_rates_units_axes_and_orders(model, edit, fps):
    real = edit.moved(walkers.walk("old", 4, fps=fps, random_state=5), degrees=(0, 175, 0), shift=(5, 0.3, -2))
    real = edit.reordered(edit.z_up_centimetres(real))
    mended = model.fill(real, seconds=(1.5, 2.3))
    assert (mended.fps, mended.up, mended.skeleton) == (fps, "z", real.skeleton)
    assert error(mended, real) < 0.06
    assert jolt(mended) < 1.5 * jolt(real)


def test_angles_go_on_as_the_file_spells_them(model, take):
    wound = take.replace(values=take.values + np.where(np.arange(take.values.shape[1]) > 2, 720, 0))
    assert np.abs(model.fill(wound, seconds=(1, 2)).values - wound.values).max() < 20


def test_a_long_gap_keeps_walking_and_arrives(model):
    real = walkers.walk("normal", 10, turn=15, random_state=3)
    mended = model.fill(real, seconds=(2, 8))
    scores = tsbm.motion.compare(mended[90:210], real)["normal"]
    assert 0.8 < scores.ratios["swing"] < 1.2
    assert jolt(mended) < 1.3 * jolt(real)


def test_a_standing_figure_is_not_made_to_walk(model, take, edit):
    standing = edit.held(take, -1, 3)
    assert error(model.fill(standing, seconds=(5, 6)), standing) < 0.05


def test_a_t_pose_has_no_bearing(model, take, edit):
    posed = model.fill(edit.after_t_pose(take), "legs", frames=(3, 40))
    assert_allclose(posed.values[1:], model.fill(take, "legs", frames=(2, 39)).values, atol=0.5)


def test_joints_are_named_in_many_ways(take):
    def found(*names):
        return joints_in(take, damage.named(take, names, None, None))

    leg = {"LeftUpLeg", "LeftLeg", "LeftFoot", "LeftToe"}
    assert found("left leg") == found("Left-Leg") == found("LeftUpLeg+") == found("left*leg", "LeftFoot+") == leg
    assert found("LeftLeg") == {"LeftLeg"}
    assert found("upper body", "legs") == set(take.names) - {"Hips"}
    assert "RightHand" in found("right arm") < found("arms") < found("upper_body") - {"Head"}


@pytest.mark.parametrize("kind", ["frozen", "zeroed"])
def test_dropouts_are_reported_and_rebuilt_only_on_request(model, take, kind, caplog):
    missing = damage.named(take, "right leg", (100, 140), None)
    broken = take.replace(values=np.where(missing, take.values[99] * (kind == "frozen"), take.values))
    assert not damage.dropouts(take).any()
    assert_array_equal(model.fill(broken).values, broken.values)
    assert "RightUpLeg" in caplog.text
    assert error(model.fill(broken, dropouts=True), take) < 0.03


def test_denoising_beats_the_best_low_pass_filter_and_spares_a_clean_clip(model, take):
    take = take[:120]
    noise = np.random.default_rng(0).normal(0, 2, take.values.shape) * np.r_[[0.005] * 3, [1] * (len(take[0]) - 3)]
    noisy = take.replace(values=take.values + noise)
    filtered = (sosfiltfilt(butter(2, hertz, fs=60, output="sos"), noisy.values, axis=0) for hertz in range(3, 12))
    assert error(model.denoise(noisy), take) < min(error(take.replace(values=values), take) for values in filtered)
    assert error(model.denoise(take), take) < 0.01


def test_denoising_takes_out_a_spike(model):
    real = walkers.walk("normal", 2, random_state=1)
    spiked = real.values.copy()
    spiked[30, real.skeleton.channel_names.index("LeftLeg.Xrotation")] += 12
    assert np.abs(model.denoise(real.replace(values=spiked)).values - real.values)[30].max() < 3


@pytest.mark.parametrize("seconds", [None, 2])
def test_two_clips_are_joined_without_a_seam(model, take, edit, seconds):
    second = walkers.walk("old", 2, fps=30, random_state=7)
    exported = edit.z_up_centimetres(edit.moved(edit.after_t_pose(second), degrees=(0, 120, 0), shift=(9, 1, 4)))
    joined, n_after = model.between(take, exported, seconds), 2 * len(second) - 1
    assert_array_equal(joined.values[: len(take)], take.values)
    assert (len(joined) - len(take) - n_after) / 60 == pytest.approx(seconds or 1, abs=0 if seconds else 0.7)
    assert_allclose(joined.values[-n_after::2, 6:], second.values[:, 6:], atol=1e-4)
    assert jolt(joined) < 1.3 * jolt(take)
    assert metres(joined)[-n_after:, :, 1].min() == pytest.approx(metres(take)[..., 1].min(), abs=0.02)


def test_an_in_between_goes_as_far_as_its_feet_carry_it(model, take, edit):
    def slide(clip):
        feet = metres(clip)[120:180, [clip.names.index(name) for name in ("LeftToe", "RightToe", *model.feet_)]]
        return np.linalg.norm(np.diff(feet[..., ::2], axis=0), axis=2).min(axis=1).sum()

    mending, new = model._mending(take, "the clip"), slice(120, 180)
    skating = take.values.copy()
    skating[:, 0] += 0.3 / take.metres_per_unit * np.clip(np.arange(len(take)) / 60 - 2, 0, 1)
    led = mending.led_by_feet(take.replace(values=skating), new)
    assert slide(led) < slide(take.replace(values=skating)) / 3
    assert_array_equal(led.values[:120], take.values[:120])
    assert_allclose(metres(mending.led_by_feet(edit.in_place(take), new)), metres(edit.in_place(take)), atol=1e-6)


def test_a_coupling_follows_the_phase_and_reads_a_habit_from_around_the_gap():
    rng = np.random.default_rng(0)

    def walk(habit):
        phases, values = rng.uniform(0, 6) + 0.2 * np.arange(120), rng.normal(0, 0.7, (120, 6))
        values[:, 5] = np.cos(phases) * values[:, 4] + habit * np.sin(phases)
        return Departures(values, np.zeros(values.shape, bool), phases)

    (limb,) = fit_couplings([[walk(rng.normal(0, 0.3)) for _ in range(5)]], [np.array([5])], np.ones(6), 30)
    real, absent = walk(1.0), np.arange(120) // 30 == 1
    missing = np.outer(absent, np.arange(6) == 5)
    changes = limb.changes([Departures(real.values * ~missing, missing, real.phases)], absent, np.ones((120, 1)), 30)
    assert not changes[~absent].any()
    assert np.corrcoef(changes[33:57, 0], real.values[33:57, 5])[0, 1] > 0.97


def test_clips_that_keep_their_place(model, take):
    joined = model.between(take[:90], take[150:], seconds=1, keep_place=True)
    assert_array_equal(joined.values[150:], take.values[150:])
    assert error(joined, take) < 0.08
    with pytest.raises(TsbmError, match="too far to go"):
        model.between(take, take, seconds=1, keep_place=True)


def test_a_model_learns_each_limb_and_a_mirror_that_undoes_itself(model, take):
    assert set(model.mender_.couplings) == {"left leg", "right leg", "upper body", "left arm", "right arm"}
    steps, mirror = np.diff(model.features_.transform(take, 30), axis=0), model.mender_.reflection
    assert np.abs(steps @ mirror @ mirror - steps).mean() < 0.1 * np.abs(steps @ mirror - steps).mean()


def test_a_saved_model_repairs_alike(model, take, tmp_path):
    model.save(tmp_path / "model.h5")
    filled = (one.fill(take, "arms", seconds=(1, 2)).values for one in (model, tsbm.load(tmp_path / "model.h5")))
    assert_array_equal(*filled)


def test_a_clip_with_gaps_goes_nowhere_else(model, take, tmp_path):
    gappy = with_nan(take, np.s_[5, 4])
    for use in gappy.positions, lambda: datasets.write(gappy, tmp_path / "a.bvh"), lambda: model.generate(gappy):
        with pytest.raises(TsbmError, match="is nan in frame 5"):
            use()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"joints": "tail"}, "no joint or limb 'tail'; choose from legs"),
        ({"seconds": (5, 6)}, "within its 4 seconds"),
        ({"frames": (30, 10)}, "a later stop"),
        ({"seconds": 2}, "give .start, stop."),
        ({"seconds": (0, None)}, "no known value"),
    ],
)
def test_refusals(model, take, options, message):
    with pytest.raises(TsbmError, match=message):
        model.fill(take, **options)


def test_the_smoother_solves_its_least_squares_problem():
    rng, identity = np.random.default_rng(0), np.eye(20)
    values, weights = rng.standard_normal((20, 2)), rng.integers(0, 3, (20, 2)) * 1.0
    first, second = (np.diff(identity, order, axis=0) for order in (1, 2))
    costs = 2**4 * second.T @ second + 3**2 * first.T @ first + 0.1 * identity
    expected = [np.linalg.solve(costs + np.diag(w), w * y) for w, y in zip(weights.T, values.T, strict=True)]
    assert_allclose(smoothed(values, weights, bend=2, tension=3, fade=0.1).T, expected)
