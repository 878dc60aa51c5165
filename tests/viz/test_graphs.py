import io
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from tsbm import viz
from tsbm.errors import TsbmError


def test_a_row_reaches_a_column_and_names_stay_text():
    model = SimpleNamespace(graph_=np.array([[0, 0.4], [0, 0]]))
    ax = viz.plot_graph(model, [r"$\nonsense{$", "arms"], Figure().subplots())
    ax.figure.savefig(io.BytesIO())
    assert [(text.get_position(), text.get_text()) for text in ax.texts] == [((1, 0), "0.4")]
    assert (ax.get_ylabel(), ax.get_xticklabels()[1].get_text()) == ("from", "arms")
    assert ax.images[0].get_clim() == (0, 1)
    np.testing.assert_array_equal(ax.images[0].get_array(), model.graph_)


@pytest.mark.parametrize("n", [1, 5, 60])
def test_every_name_is_legible_and_clear_of_the_next(n):
    pyplot.switch_backend("agg")
    ax = viz.plot_graph(np.eye(n), [f"RightForeArm {i}" for i in range(n)])
    ax.figure.canvas.draw()
    for labels in (ax.get_xticklabels(), ax.get_yticklabels()):
        assert len(labels) == n and labels[0].get_fontsize() >= 7
        assert not any(a.get_window_extent().overlaps(b.get_window_extent()) for a, b in pairwise(labels))
    pyplot.close(ax.figure)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (object(), "no graph"),
        ([[1, 0]], "shape"),
        ([[2]], "0 to 1"),
        ([[np.nan]], "nan"),
        (np.eye(2), "names"),
    ],
)
def test_what_is_no_graph_is_refused(graph, message):
    with pytest.raises(TsbmError, match=message):
        viz.plot_graph(graph, ["a"])
