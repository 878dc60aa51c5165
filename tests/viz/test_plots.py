import io

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from tsbm import viz
from tsbm.datasets import walkers
from tsbm.errors import TsbmError


@pytest.fixture
def ax():
    return Figure().subplots()


def test_a_channel_runs_from_the_seed_into_the_continuation(ax):
    clip = walkers.walk(seconds=3)
    knee = clip.values[:, clip.skeleton.channel_names.index("LeftLeg.Xrotation")]
    assert viz.plot_continuation(clip[:30:2], clip[30:], "LeftLeg.Xrotation", ax=ax) is ax
    after, before = ax.lines
    np.testing.assert_allclose(after.get_xydata(), np.c_[np.arange(60) / 30, knee[30:]])
    np.testing.assert_allclose(before.get_xydata(), np.c_[np.arange(-15, 1) / 15, knee[:31:2]])


def test_by_default_it_shows_the_gait_and_not_the_travel(ax):
    clip = walkers.walk("march", 12, turn=40)
    viz.plot_continuation(clip[:30], clip[30:], ax=ax)
    labels = {text.get_text() for text in ax.get_legend().get_texts()}
    assert {"seed", "LeftLeg.Xrotation", "RightLeg.Xrotation"} < labels
    assert not any(label.startswith("Hips") for label in labels)


def test_arrays_get_their_own_axes_and_leave_global_settings_alone():
    pyplot.switch_backend("agg")
    settings = dict(matplotlib.rcParams)
    ax = viz.plot_continuation([1, 2], [3, 4, 5])
    pyplot.close(ax.figure)
    assert (ax.get_xlabel(), list(ax.lines[0].get_ydata())) == ("frame", [3, 4, 5])
    assert dict(matplotlib.rcParams) == settings


def test_names_stay_text(ax):
    viz.plot_continuation(np.zeros((2, 2)), np.eye(2), names=[r"$\nonsense{$", "_hidden"], ax=ax)
    ax.figure.savefig(io.BytesIO())
    assert ax.get_legend().get_texts()[2].get_text() == "_hidden"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seed": np.zeros((3, 5))}, "5 channels"),
        ({"seed": []}, "shape"),
        ({"channels": [2]}, "no channel 2"),
        ({"channels": "knee"}, "channel 0, channel 1"),
        ({"names": ["a"]}, "one for each"),
    ],
)
def test_bad_requests_are_refused(ax, settings, message):
    with pytest.raises(TsbmError, match=message):
        viz.plot_continuation(**{"seed": np.eye(2), "continuation": np.eye(2), "ax": ax} | settings)
