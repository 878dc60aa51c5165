import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation
from sklearn.metrics import roc_auc_score

import tsbm
from tsbm import datasets
from tsbm.datasets import Markers, walkers
from tsbm.errors import TsbmError


def recorded(seconds, random_state):
    """A walk in metres with Y up, as cameras with half a millimetre of noise would see it."""
    clip = Markers.from_motion(walkers.walk("strut", seconds=seconds, fps=60, random_state=random_state))
    noise = np.random.default_rng(random_state).normal(0, 5e-4, clip.points.shape)
    return clip.replace(points=clip.points * clip.metres_per_unit + noise, metres_per_unit=1)


def without(clip, frames, markers=slice(None)):
    points = clip.positions()
    points[frames, markers] = np.nan
    return clip.replace(points=points)


def misses(filled, gappy, truth):
    """The mean error of the filled points, and that of a cubic spline."""
    spline = gappy.positions()
    for marker, lost in enumerate(gappy.missing.T):
        spline[lost, marker] = CubicSpline(np.flatnonzero(~lost), spline[~lost, marker])(np.flatnonzero(lost))
    lost = gappy.missing & ~truth.missing
    return [np.linalg.norm(points - truth.points, axis=2)[lost].mean() for points in (filled.points, spline)]


@pytest.fixture(scope="module")
def walk():
    return recorded(5, 0)


@pytest.fixture(scope="module")
def other():
    return recorded(3, 1)


@pytest.fixture(scope="module")
def model(walk):
    return tsbm.SeriesModel().fit([without(walk, slice(100, 130), slice(3, 6))])


@pytest.mark.parametrize(("markers", "share"), [([4], 0.2), ([3, 4, 5], 0.5), (slice(None), 0.8)])
def test_fill_beats_a_spline_and_keeps_what_was_seen(model, other, markers, share):
    gappy = without(other, slice(70, 100), markers)
    filled = model.fill(gappy)
    np.testing.assert_array_equal(filled.points[~gappy.missing], gappy.points[~gappy.missing])
    ours, spline = misses(filled, gappy, other)
    assert ours < share * spline


def test_fill_on_the_real_gappy_file_itself(real_data):
    walk = datasets.read(real_data / "cmu02/02_01.c3d")
    gappy = without(without(walk, slice(40, 100), [14, 33]), slice(200, 260), [8, 21, 36])
    ours, spline = misses(tsbm.SeriesModel().fit(gappy).fill(gappy), gappy, walk)
    assert ours < 0.3 * spline


def test_fill_reaches_the_ends_and_markers_never_seen(model, other):
    gappy = without(without(without(other, slice(0, 15)), slice(-15, None)), slice(None), [4])
    errors = np.linalg.norm(model.fill(gappy).points - other.points, axis=2)
    assert errors[15:-15, 4].mean() < 0.02
    assert max(errors[:15].mean(), errors[-15:].mean()) < 0.06


def test_fill_invents_no_long_absence(model, other, caplog):
    assert model.fill(without(other, slice(20, 160))).missing[20:160].all()
    assert "stay gaps" in caplog.text


def test_place_heading_axes_units_and_order_do_not_matter(model, other):
    turn = (Rotation.from_euler("x", 90, degrees=True) * Rotation.from_euler("y", 130, degrees=True)).as_matrix().T

    def moved(points):
        return (points[:, ::-1] + np.array([7, 0, -3])) @ turn * 1000

    names = [f"Anna:{name}" for name in other.names[::-1]]
    elsewhere = Markers(names, moved(other.points), other.fps, up="z", metres_per_unit=0.001)
    made = model.generate(elsewhere, 1)
    assert (made.names, made.up, made.metres_per_unit, len(made)) == (elsewhere.names, "z", 0.001, 60)
    np.testing.assert_allclose(made.points, moved(model.generate(other, 1).points), atol=1)


def test_generated_markers_keep_walking_and_keep_their_shape(model, other):
    def measures(clip):
        middle = clip.points.mean(axis=1, keepdims=True)
        speed = np.linalg.norm(middle[-1] - middle[0]) / clip.duration
        return speed, (clip.points - middle)[..., 1].std(axis=0).mean()

    made = model.generate(other, seconds=30)
    np.testing.assert_allclose(measures(made[-180:]), measures(other), rtol=0.25)
    steps = np.linalg.norm(np.diff(np.concatenate([other.points, made.points]), axis=0), axis=2)
    assert steps[len(other) - 1 :].max() < 1.5 * steps[: len(other) - 1].max()
    parents = walkers.walk("strut", seconds=0.1).skeleton.parents[1:]
    real, new = (
        np.linalg.norm(c.points[:, 1 : len(parents) + 1] - c.points[:, parents], axis=2) for c in (other, made)
    )
    assert np.abs(new - real.mean(axis=0)).max() < 0.015


def test_forecast(model, other):
    ahead = model.forecast(other[:120], "0.5s", n_samples=50)
    truth = other.values[120:150]
    assert ahead.samples.shape == (50, *truth.shape)
    assert (ahead.mean.index[0], ahead.mean.columns[2]) == (2, f"{other.names[0]} Z")
    steady = other.values[119] + np.arange(1, 31)[:, None] * (other.values[119] - other.values[118])
    assert np.abs(ahead.markers().values - truth).mean() < 0.5 * np.abs(steady - truth).mean()
    assert ((ahead.quantile(0.05) <= truth) & (truth <= ahead.quantile(0.95))).mean(axis=None) > 0.7


def test_anomalies_name_the_marker_and_its_true_place(model, other):
    points = other.positions()
    points[40, 3, 0] += 0.05
    points[80:100, 8] = points[79, 8]
    points[130:140, [4, 9]] = points[130:140, [9, 4]]
    wrong = (points != other.points).any(axis=2)
    scores = model.anomaly_scores(other.replace(points=points))[list(other.names)].to_numpy()
    assert roc_auc_score(wrong.ravel(), scores.ravel()) > 0.97
    events = model.anomalies(other.replace(points=points))
    spike = events.iloc[0]
    assert set(events["column"]) >= {other.names[marker] for marker in (3, 4, 8, 9)}
    assert (spike["start"], spike["axis"], spike["observed"]) == (40 / 60, "X", points[40, 3, 0])
    assert spike["expected"] == pytest.approx(other.points[40, 3, 0], abs=0.005)
    assert (model.anomaly_scores(other).max(axis=1) > 2).mean() <= 0.02


def test_the_backtest_is_in_millimetres(model, other):
    report = tsbm.series.evaluate(model, other, horizon=12, every=12)
    errors = [np.abs(other.values[at : at + 12] - other.values[at - 1]).mean() for at in (144, 156, 168)]
    assert report.loc["last value", "MAE"] == pytest.approx(1000 * np.mean(errors), rel=1e-3)
    assert report.loc["model", "CRPS"] < 0.3 * report.loc["last value", "CRPS"]


def test_a_saved_model_gives_the_same(model, other, tmp_path):
    model.save(tmp_path / "m.h5")
    loaded, gappy = tsbm.load(tmp_path / "m.h5"), without(other, slice(50, 70))
    np.testing.assert_array_equal(loaded.generate(seconds=1).points, model.generate(seconds=1).points)
    np.testing.assert_array_equal(loaded.fill(gappy).points, model.fill(gappy).points)


@pytest.mark.parametrize("markers", [slice(None), slice(4, 5)])
def test_points_in_a_picture_and_a_single_marker(walk, markers):
    flat = Markers(walk.names[markers], walk.points[:120, markers, 2:0:-1] * (200, -200), 60, up="-y")
    gappy = without(flat, slice(50, 56), [0])
    model = tsbm.SeriesModel(settings={"n_epochs": 30}).fit(gappy)
    assert np.abs(model.fill(gappy).points - flat.points).max() < 5
    made = model.generate(flat, 2)
    assert made.in_pixels
    assert np.abs(made.points[..., 1].mean() - flat.points[..., 1].mean()) < 20


def test_markers_that_stand_still(walk):
    still = walk.replace(points=walk.points[:1].repeat(60, axis=0)).select(walk.names[:5])
    model = tsbm.SeriesModel(settings={"n_epochs": 30}).fit(still)
    np.testing.assert_allclose(model.fill(without(still, slice(20, 40), [2])).points, still.points, atol=1e-6)
    np.testing.assert_allclose(model.generate(still, 1).points, still.points, atol=0.005)


def test_refusals(model, walk):
    for work, message in [
        (lambda: tsbm.SeriesModel().fit(walk[:20]), "too short"),
        (lambda: tsbm.SeriesModel().fit([walk, pd.DataFrame({"a": range(30)})]), "mixed"),
        (lambda: tsbm.SeriesModel(inputs="a").fit(walk), "for tables"),
        (lambda: tsbm.MotionModel().fit(walk), "use tsbm.SeriesModel"),
        (lambda: model.fill(walk.select(walk.names[:3])), "lacks the model's markers"),
        (lambda: model.fill(pd.DataFrame({"a": range(30)})), "trained on markers"),
        (lambda: model.generate(walk[:3]), "too little is seen"),
        (lambda: model.generate(walk, 1e9), "too much"),
        (lambda: model.generate(walk, -1), "seconds must be"),
    ]:
        with pytest.raises(TsbmError, match=message):
            work()
