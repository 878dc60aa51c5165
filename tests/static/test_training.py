"""Learning in pieces, fine-tuning, and awkward tables."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression

from tsbm import static
from tsbm.static.columns import Columns, Matrix

TABLE_MODELS = [name for name in static.__all__ if name != "ReplicatedSoftmax"]
BRIEF = {"n_epochs": 150, "n_tuning_epochs": 150, "n_pretraining_epochs": 100, "n_layer_epochs": 150, "n_sweeps": 3}


@pytest.mark.parametrize(
    ("name", "kind"), [*((name, "bits") for name in static.__all__), ("RBM", "counts"), ("SemiRestrictedBM", "counts")]
)
def test_small_batches_learn_about_as_well_as_fit(small, name, kind, table):
    X, y = table[0] if kind == "counts" else (table[0] > 1) * 1.0, table[1]
    whole, pieces = small(name).fit(X, y), small(name)
    options = {"classes": [0, 1, 2]} if is_classifier(whole) else {}
    pieces.partial_fit(X[:1], y[:1], **options).partial_fit(sparse.csr_array(X[1:3]), y[1:3])
    for batch in np.random.default_rng(0).integers(150, size=(12, 150)):
        pieces.partial_fit(X[batch], y[batch])
    assert pieces.score(X, y) > whole.score(X, y) - 0.12


def test_partial_fit_carries_the_optimiser_and_the_chains_over(small, table):
    model = small("RBM", persistent=True).partial_fit(X := table[0] > 1)
    forgetful = pickle.loads(pickle.dumps(model))
    del forgetful._memories
    assert (model.partial_fit(X).components_ != forgetful.partial_fit(X).components_).any()


@pytest.mark.parametrize("first", [{"optimizer": "momentum"}, {"batch_size": 7}, {"n_temperatures": 3}])
def test_settings_can_change_between_partial_fits(small, table, first):
    model = small("RBM", **{"n_temperatures": 2} | first).partial_fit(X := table[0] > 1)
    model.set_params(optimizer="adam", batch_size=25, n_temperatures=2)
    for _ in range(15):
        model.partial_fit(X)
    assert model.score(X) > 0.3


@pytest.mark.parametrize(("name", "labelled"), [("DBN", False), ("DBN", True), ("DBM", True)])
def test_fine_tuning_starts_from_the_machine_and_leaves_it_alone(small, table, name, labelled):
    X, y = table[0], table[1] if labelled else None
    machine = small(name, **{"n_pretraining_epochs": 15} if name == "DBM" else {}).fit(X)
    before = pickle.dumps(vars(machine))
    untuned = machine.fine_tune(X, y, tuning_rate=0.0, n_tuning_epochs=1)
    tuned = machine.fine_tune(X, y, tuning_rate=0.02, n_tuning_epochs=20, dropout=0.1, batch_size=30)
    assert pickle.dumps(vars(machine)) == before
    assert (tuned.dropout, tuned.batch_size, len(tuned.history_["stage"])) == (0.1, 30, 20)
    assert_allclose(untuned.transform(X), machine.infer(X, 2)[-1] if name == "DBM" else machine.transform(X), atol=1e-4)
    if labelled:
        assert tuned.score(X, y) > 0.95
    else:
        assert_allclose(untuned.reconstruct(X), machine.reconstruct(X), atol=1e-3)
        assert np.square(tuned.reconstruct(X) - X).mean() < np.square(machine.reconstruct(X) - X).mean()


@pytest.mark.parametrize("name", TABLE_MODELS)
def test_unscaled_columns_of_every_sort_give_a_useful_model(name):
    X, y = load_wine(return_X_y=True)
    X = np.c_[X[:, :6] * 1e-6, X[:, 6:] + 1e9, np.full(len(X), 7.0), np.full(len(X), np.nan)]
    model = getattr(static, name)(random_state=0)
    model.set_params(**{key: value for key, value in BRIEF.items() if key in model.get_params()}).fit(X[::2], y[::2])
    if is_classifier(model):
        assert model.score(X[1::2], y[1::2]) > 0.85
    else:
        assert model.score(X[1::2]) > 0.1
        draws = model.sample(200, 20)
        assert_allclose(draws[:, :13].std(axis=0), X[:, :13].std(axis=0), rtol=0.6)
        assert (abs(draws.mean(axis=0) - X.mean(axis=0))[:13] < X[:, :13].std(axis=0)).all()
        assert_array_equal(draws[:, 13], 7)


@pytest.mark.parametrize("shape", [(2, 5), (30, 1)])
def test_the_smallest_tables(small, name, shape):
    X, y = np.random.default_rng(0).integers(1, 200, shape), np.arange(shape[0]) % 2
    model = small(name, n_epochs=3)
    X = X[:1] if shape[0] == 2 and not is_classifier(model) else X
    model.fit(X, y)
    assert np.isfinite(model.score(X, y))
    if hasattr(model, "sample"):
        assert model.sample(1, 2).shape == (1, shape[1])


def test_wild_values_cause_no_divergence(small):
    X, y = load_wine(return_X_y=True)
    wild = X * np.where(np.arange(178)[:, None] == np.arange(13) * 2, [1e12] * 4 + [1] * 9, 1)
    features = small("RBM", n_epochs=100).fit(wild).transform(X)
    assert LogisticRegression().fit(features, y).score(features, y) > 0.9


@pytest.mark.parametrize("name", TABLE_MODELS)
def test_learning_from_rows_with_gaps(small, table, name):
    X, y = table
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.25, np.nan, X)
    assert small(name).fit(gappy, y).score(X, y) > small(name).fit(X, y).score(X, y) - 0.15


@pytest.mark.parametrize("visible", ["categorical", "gaussian"])
def test_ratings_are_completed_better_than_by_item_means(small, visible):
    rng = np.random.default_rng(0)
    ratings = np.rint(3 + rng.normal(size=(300, 1)) * rng.choice([-1, 1], 30) + rng.normal(0, 0.3, (300, 30))).clip(
        1, 5
    )
    rated = rng.random(ratings.shape) < 0.3
    X = sparse.csr_array(ratings * rated)
    filled = small("RBM", visible=visible, missing_value=0, learning_rate=0.01, n_epochs=30).fit(X).impute(X, mean=True)
    assert_array_equal(filled[rated], ratings[rated])
    assert np.square(filled - ratings)[~rated].mean() < ratings.var(axis=0).mean() / 2


def test_categories_may_be_large_numbers(small):
    X = np.array([[20230101, 1], [20230102, 2], [20230103, 3]] * 20, float)
    model = small("RBM", visible="categorical").fit(X)
    assert_array_equal(model.impute(X[:3] * [1, np.nan]), X[:3])


def test_validation_stops_early(small, table):
    X, y = table[0], np.random.default_rng(0).permutation(table[1])
    errors = small("DRBM", n_epochs=200, validation_fraction=0.3, patience=3).fit(X, y).history_["validation_error"]
    assert len(errors) == np.argmin(errors) + 4 < 200


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("gaps", [0.0, 0.2])
def test_column_figures_add_up_over_pieces(form, gaps):
    rng = np.random.default_rng(0)
    X = rng.poisson(0.7, (60, 4)) * [1, -1, 1e-6, 1] + [0, 0, 0, 1e9]
    X[rng.random(X.shape) < gaps] = np.nan
    columns = Columns.of(Matrix(form(X[:1]))) + Columns.of(Matrix(form(X[1:])))
    found = (columns.mean, columns.variance, columns.low, columns.high)
    assert_allclose(found, [f(X, axis=0) for f in (np.nanmean, np.nanvar, np.nanmin, np.nanmax)], rtol=1e-6)
    assert (columns.density, columns.share_missing) == pytest.approx(((X != 0).mean(), np.isnan(X).mean()))
