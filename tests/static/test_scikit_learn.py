"""The models where scikit-learn's users put them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import tsbm
from tsbm import static
from tsbm.engine import schedule

COLUMNS = list("abcdefghi")


def answers(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.transform(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_check_estimator(small, name):
    model = small(name, batch_size=50, learning_rate=0.1)
    least = {"n_sweeps": 1, "n_pretraining_epochs": 1, "layer": "random", "n_components": 2, "tuning_rate": 0.1}
    least |= {"n_epochs": 8 if name.endswith(("DRBM", "RBMs")) else 1, "n_tuning_epochs": 8}
    least |= {"n_hidden": 12} if name.endswith("Classifier") else {"n_tuning_epochs": 1}
    check_estimator(model.set_params(**{key: x for key, x in least.items() if key in model.get_params()}))


def test_a_classifier_pretrains_as_its_machine_does():
    for machine, classifier in (static.DBM, static.DBMClassifier), (static.DBN, static.DBNClassifier):
        for setting in ("persistent", "cd_steps", "n_sweeps"):
            assert getattr(classifier(), setting, None) == getattr(machine(), setting, None)


def test_grid_search_over_a_pipeline_prefers_learning(small, name, table):
    model = small(name)
    rates = [rate for rate in ("learning_rate", "tuning_rate") if hasattr(model, rate)]
    grid = [{f"{name.lower()}__{rate}": [value] for rate in rates} for value in (0.0, 0.03)]
    search = GridSearchCV(make_pipeline(model), grid, cv=2, error_score="raise").fit(*table)
    # Untrained, these two already stand at the means of their classes or clusters.
    assert search.best_index_ == 1 or name in ("ClassRBMs", "ImplicitMixtureRBM")
    final = search if is_classifier(model) else make_pipeline(model, LogisticRegression()).fit(*table)
    assert final.score(*table) > (0.6 if name == "SemiRestrictedBM" else 0.9)  # Its links take what is linear.


def test_frames_and_sparse_matrices_give_what_arrays_do(small, name, table):
    X, y = table
    expected = answers(small(name).fit(X, y), X)
    frame = pd.DataFrame(X, columns=COLUMNS).astype({"a": "Int64", "b": "Float32", "c": int, "d": "category"})
    halves = sparse.coo_array(X / 2)
    twice = sparse.coo_array((np.tile(halves.data, 2), np.tile(halves.coords, 2)), X.shape)
    for given in (frame, sparse.csc_matrix(X.astype(np.uint8)), twice):
        assert_allclose(answers(small(name).fit(given, y), given), expected, atol=2e-3)


@pytest.mark.parametrize("name", sorted({*static.__all__} - {"SemiRestrictedBM"}))  # It whitens up to 20,000 rows.
def test_a_sparse_matrix_is_read_in_blocks(small, name, table, monkeypatch):
    X, y = sparse.csr_array(np.tile(table[0], (8, 1))), np.tile(table[1], 8)
    heights, toarray = [], sparse.csr_array.toarray
    monkeypatch.setattr(sparse.csr_array, "toarray", lambda x: heights.append(x.shape[0]) or toarray(x))
    for limit in ("rows.BLOCK_CELLS", "columns.CACHED_CELLS"):
        monkeypatch.setattr(f"tsbm.static.{limit}", 9 * 100)
    model = small(name, n_epochs=3, validation_fraction=0.1).fit(X, y)
    in_blocks = answers(model, X)
    assert 0 < max(heights) < X.shape[0] / 2
    assert_allclose(in_blocks[-150:], answers(model, table[0]), atol=1e-5)
    assert LogisticRegression().fit(in_blocks, y).score(in_blocks, y) > 0.9


def test_frames_come_back_with_their_names_and_index(small, table):
    frame = pd.DataFrame(table[0], columns=COLUMNS, index=np.arange(150) * 2).astype("Int64")
    frame.iloc[3, 4] = pd.NA
    model = small("RBM", n_hidden=2).set_output(transform="pandas")
    features, filled = model.fit_transform(frame), model.impute(frame)
    assert list(features.columns) == ["rbm0", "rbm1"]
    assert features.index.equals(frame.index)
    assert filled.notna().all(axis=None)
    pd.testing.assert_frame_equal(filled.mask(frame.isna()), frame.astype(float))
    with pytest.raises(tsbm.TsbmError, match="same order"):
        model.transform(frame[COLUMNS[::-1]])


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(["ü", "a/b", "$"], dtype="category"),
        pd.Series(["x", "y", "z"], dtype="string"),
        pd.Series([7, -1, 3], dtype="Int64"),
        pd.Series([True, False, False]),
        np.array(["cat", "dog", "eel"]),
        np.array([2.0, 5.0, 9.0]),
    ],
    ids=lambda x: str(x.dtype),
)
def test_labels_come_back_as_given(small, table, labels, tmp_path):
    X, y = table[0], labels.take(table[1])
    model = small("DRBM").fit(X, y)
    model.save(tmp_path / "model.h5")
    for copy in (model, tsbm.load(tmp_path / "model.h5")):
        assert copy.score(X, y) > 0.95
        assert copy.predict(X[:3]).tolist() == labels.tolist()
        assert copy.sample(2, 2, label=labels[1]).shape == (2, 9)


def test_copies_answer_alike_and_go_on_learning(small, name, table, tmp_path):
    X, y = pd.DataFrame(table[0], columns=COLUMNS), np.array(list("xyz"))[table[1]]
    model = small(name).partial_fit(X, y)
    model.save(tmp_path / "model.h5")
    loaded, unpickled = tsbm.load(tmp_path / "model.h5"), pickle.loads(pickle.dumps(model))
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    assert list(loaded.feature_names_in_) == COLUMNS
    assert_array_equal(before := answers(loaded, X), answers(model, X))
    assert_array_equal(answers(unpickled.partial_fit(X, y), X), answers(model.partial_fit(X, y), X))
    assert (answers(loaded.partial_fit(X, y), X) != before).any()


def test_only_the_random_state_decides_the_result(small, name, table, monkeypatch):
    model = small(name, n_epochs=2, n_hidden=70)
    X, y = np.tile(table[0], 8) * (np.random.default_rng(0).random((150, 72)) < 0.2), table[1]
    X = X if name == "ReplicatedSoftmax" else X > 0
    first = answers(model.fit(X, y), X)
    assert (answers(clone(model).set_params(random_state=1).fit(X, y), X) != first).any()
    monkeypatch.setattr(schedule, "useful_threads", lambda code: 3)
    assert_array_equal(answers(model.fit(X, y), X), first)
