import io
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy import sparse

from tsbm import viz
from tsbm.errors import TsbmError
from tsbm.static import DBN, RBM, ReplicatedSoftmax

GAP = np.nan
BITS = np.random.default_rng(0).integers(2, size=(20, 9))


def sheet(plot, *given, **settings):
    ax = Figure().subplots()
    assert plot(*given, ax=ax, **settings) is ax
    return ax.images[0].get_array().filled(GAP)


def topic_texts(*given, **settings):
    ax = viz.plot_topics(*given, ax=Figure().subplots(), **settings)
    ax.figure.savefig(io.BytesIO(), format="svg")
    return [text.get_text() for text in ax.texts]


def test_filters_lie_row_by_row_with_zero_in_mid_grey():
    filters = [[2, -1], [0, 0], [-4, 4]]
    own = [[1, 0.25, GAP, 0.5, 0.5], [GAP] * 5, [0, 1, GAP, GAP, GAP]]
    np.testing.assert_array_equal(sheet(viz.plot_filters, filters, (1, 2), columns=2), own)
    common = sheet(viz.plot_filters, filters, (1, 2), columns=3, same_scale=True)
    np.testing.assert_array_equal(common, [[0.75, 0.375, GAP, 0.5, 0.5, GAP, 0, 1]])


@pytest.mark.parametrize("form", [np.array, sparse.coo_array, pd.DataFrame, lambda x: np.reshape(x, (3, 2, 2))])
def test_samples_share_one_scale_in_any_form(form):
    rows = form([[0, 10, 20, 30], [40, 40, GAP, 0], [99, 99, 99, 99]])
    expected = [[0, 0.25, GAP, 1, 1], [0.5, 0.75, GAP, GAP, 0]]
    np.testing.assert_array_equal(sheet(viz.plot_samples, rows, n=2), expected)


def test_probabilities_blank_images_and_colours_are_drawn_as_they_are():
    np.testing.assert_array_equal(sheet(viz.plot_samples, [0.2, 0.8], (1, 2)), [[0.2, 0.8]])
    np.testing.assert_array_equal(sheet(viz.plot_samples, [0, 0], (1, 2)), [[0, 0]])
    colours = sheet(viz.plot_samples, [[255, 0, 0], [0, 0, 255]], (1, 1, 3), columns=2)
    np.testing.assert_array_equal(colours[0, ::2], [[1, 0, 0], [0, 0, 1]])


def test_models_give_their_own_filters_and_samples():
    deep = DBN(n_hidden=(4, 2), n_epochs=1, random_state=0).fit(BITS)
    first, second = deep.weights_["1.W"], deep.weights_["2.W"]
    for plot, model, settings, values in [
        (viz.plot_filters, deep, {"layer": 1}, first.T),
        (viz.plot_filters, deep, {}, (first @ second).T),
        (viz.plot_filters, SimpleNamespace(components_=BITS), {}, BITS),
        (viz.plot_samples, deep, {"n": 3}, deep.sample(3, mean=True)),
    ]:
        np.testing.assert_array_equal(sheet(plot, model, **settings), sheet(plot, values))


def test_topics_list_the_heaviest_words_as_plain_text():
    weights, words = [[0, 1, 0.5], [3, -9, 2]], [r"$\nonsense{$", "moon", 1969]
    assert topic_texts(weights, words, n_words=2) == ["unit 1", r"\$\nonsense{\$", "1969", "unit 0", "moon", "1969"]
    assert topic_texts(weights, {"c": 2, "a": 0, "b": 1}, units=[0]) == ["unit 0", "b", "c", "a"]
    model = ReplicatedSoftmax(n_hidden=2, n_epochs=1).fit(pd.DataFrame(BITS, columns=list("abcdefghi")))
    assert topic_texts(model, units=[1], n_words=1) == ["unit 1", "abcdefghi"[model.components_[1].argmax()]]


def test_new_figures_leave_settings_alone_and_words_clear_of_each_other():
    pyplot.switch_backend("agg")
    before = dict(matplotlib.rcParams)
    viz.plot_filters(BITS)
    ax = viz.plot_topics(np.eye(7), ["internationalisations" * 2] * 7, n_words=2)
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    pyplot.close("all")
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 21
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize(
    ("plot", "given", "settings", "message"),
    [
        (viz.plot_filters, np.eye(5), {}, "give shape="),
        (viz.plot_filters, np.eye(4), {"shape": (-2, -2)}, "give shape="),
        (viz.plot_filters, np.eye(4), {"layer": 2}, "no layer 2"),
        (viz.plot_filters, object(), {}, "holds no filters"),
        (viz.plot_filters, RBM(), {}, "fit"),
        (viz.plot_samples, RBM(), {}, "fit"),
        (viz.plot_samples, [], {}, "empty"),
        (viz.plot_samples, [np.inf], {}, "infinities"),
        (viz.plot_samples, np.eye(4), {"n": 10**9}, "n must"),
        (viz.plot_samples, np.eye(4), {"columns": 0}, "columns must"),
        (viz.plot_topics, np.eye(4), {"words": ["a"]}, "1 words for 4"),
        (viz.plot_topics, np.eye(4), {"units": [4]}, "0 to 3"),
        (viz.plot_topics, np.eye(400), {"units": 400}, "fewer"),
    ],
)
def test_what_cannot_be_drawn_is_refused(plot, given, settings, message):
    with pytest.raises(TsbmError, match=message):
        plot(given, **settings)
