"""Bad data, settings and files get one clear line, and leave a fitted model as it was."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import tsbm
from tsbm import static
from tsbm.errors import DivergenceError, TsbmError

CLASSIFIERS = ["DRBM", "MultilayerDRBM", "ClassRBMs", "DBNClassifier", "DBMClassifier"]


def refused(match, call, *arguments, **options):
    with pytest.raises(TsbmError, match=match) as caught:
        call(*arguments, **options)
    assert "\n" not in str(caught.value)


def with_cell(X, value):
    X = X.astype(type(value))
    X[3, 4] = value
    return X


def test_bad_data_leaves_the_model_as_it_was(small, name, table):
    X, y = table
    model = small(name, n_epochs=1).partial_fit(X, y)
    before = pickle.dumps(vars(model))
    for bad, match in [
        (with_cell(X, np.inf), "infinity"),
        (sparse.csr_array(with_cell(X, -np.inf)), "infinity"),
        (with_cell(X, 1e300), "beyond"),
        (with_cell(X, "many"), "string"),
        (X * np.nan, "missing values|NaN"),
        (X[:0], "0 sample"),
        (X[0], "Reshape"),
    ]:
        refused(match, model.fit, bad, y)
    refused("8 features", model.partial_fit, X[:, 1:], y)
    refused("infinity", model.score, with_cell(X, np.inf), y)
    settings = model.get_params()
    for fit in (model.fit, model.partial_fit):
        model.set_params(learning_rate=1e38, weight_decay=1e38)
        with pytest.raises(DivergenceError):
            fit(X, y)
    assert pickle.dumps(vars(model.set_params(**settings))) == before


def test_counts(small, table):
    model = small("ReplicatedSoftmax", n_epochs=1).fit(X := table[0])
    for call in (model.fit, model.partial_fit, model.transform, model.perplexity, model.score):
        refused("Negative", call, sparse.csr_array(with_cell(X, -1.0)))
    refused("no words", model.fit, 0 * X)
    refused("row 3 has", model.fit, with_cell(X, 1e7))
    refused("whole counts", model.perplexity, X / 2)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_labels(small, name, table):
    (X, y), model = table, small(name, n_epochs=1)
    text = np.array(["a", "b", None])[y]
    for bad, match in [
        (0 * y, "1 class"),
        (None, "requires y"),
        (y[1:], "149 labels"),
        (y + 0.5, "continuous"),
        (np.where(y, y, np.nan), "NaN|missing"),
        (text, "missing"),
        (pd.Series(text, dtype="string"), "missing"),
        (np.array(["a", "b", 3], object)[y], "text and numbers"),
    ]:
        refused(match, model.fit, X, bad)
    refused("label 2 is not among", model.partial_fit, X, y, classes=[0, 1])
    refused("not fitted", model.predict, X)
    refused("first call", model.fit(X, y).partial_fit, X, y, classes=[0, 1, 2, 3])


def test_every_setting_is_checked(name, table):
    kind = getattr(static, name)
    for setting in kind().get_params():
        for value in ("nonsense", -1.5, [[0]]):
            if (setting, value) != ("missing_value", -1.5):
                refused(setting, kind(**{setting: value}).fit, *table)


def test_calls(small, table):
    X, y = table
    rbm, dbm, drbm = (small(name, n_epochs=1).fit(X, y) for name in ("RBM", "DBM", "DRBM"))
    refused("binary units take 0 to 1", small("RBM", visible="binary").fit, X)
    refused("column 0 .* categories", small("RBM", categories=[0, 1]).fit, X)
    refused("whole rows", rbm.log_likelihood, with_cell(X, np.nan))
    refused("n_chains", rbm.log_likelihood, X, n_chains=1)
    refused("n_samples", rbm.sample, 0)
    refused("12 units", rbm.inverse_transform, X)
    refused("overflowed", rbm.score_samples, X * 1e30)
    refused("shapes", rbm.set_params(n_hidden=3).transform, X)
    refused("layer must be from 1 to 2", dbm.infer, X, clamp={3: [0]})
    refused("clamped to 2 rows", dbm.infer, X, clamp={2: np.zeros((2, 8))})
    refused("suppression", dbm.infer, X, suppression=[1, 2, 3])
    refused("not among", drbm.sample, label=5)
    refused("X_unlabelled: .* 8 features", drbm.fit, X, y, X_unlabelled=X[:, 1:])
    refused("no setting 'colour'", dbm.fine_tune, X, y, colour=1)
    refused("requires y", dbm.fine_tune, X, None)
    for setting, value in {"n_hidden": (3, 3), "visible": "binary", "standardize": False, "variance": 2.0}.items():
        refused(setting, dbm.fine_tune, X, y, **{setting: value})


def shortened(value):
    return {key: shortened(x) for key, x in value.items()} if isinstance(value, dict) else value[:-1]


@pytest.mark.parametrize("name", ["RBM", "DRBM", "ImplicitMixtureRBM"])
def test_a_file_whose_parts_do_not_fit_together(small, name, table, tmp_path):
    path, settings = tmp_path / "model.h5", {"visible": "categorical"} if name == "RBM" else {}
    model = small(name, n_epochs=1, **settings).fit(pd.DataFrame(table[0], columns=list("abcdefghi")), table[1])
    state = model._get_state()
    coding = state["coding_"]
    broken = [{x: state[x] for x in state if x != lost} for lost in state if lost != "feature_names_in_"]
    broken += [state | {x: shortened(state[x])} for x in state if x not in ("n_features_in_", "coding_", "history_")]
    broken += [state | {"coding_": coding | {x: shortened(coding[x])}} for x in ("levels", "tallies") if x in coding]
    broken += [state | {"coding_": coding | {"columns": coding["columns"] | {"low": np.zeros(2)}}}]
    broken += [state | {"n_features_in_": 8}, state | {"coding_": coding | {"kind": "other"}}]
    for parts in broken:
        model._get_state = lambda parts=parts: parts
        model.save(path)
        refused("model.h5", tsbm.load, path)
    path.write_bytes(path.read_bytes()[:3000])
    refused("damaged", tsbm.load, path)
