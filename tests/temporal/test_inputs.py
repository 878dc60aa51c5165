"""Every form of the same data gives the same model; bad data gets a message that says where and why."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import tsbm
from tsbm.datasets import Store

rng = np.random.default_rng(0)
X, SIGNALS = (list(rng.normal(5, 2, (3, 12, width))) for width in (2, 1))
LABELS, VECTORS = ["walk", "run", "walk"], rng.normal(size=(3, 2))
NAMED = dict(zip("pqr", X, strict=True))


def make(**settings):
    small = {"n_hidden": 3, "order": 2, "n_epochs": 2, "random_state": 0, "standardize": True, "lookahead": 0}
    return tsbm.CRBM(**small | {"validation_fraction": 0.0} | settings)


def assert_same_fit(first, second):
    first, second = (make().fit(*arguments).weights_ for arguments in (first, second))
    for name in first:
        assert_allclose(first[name], second[name], atol=1e-5)


def each_frame(styles):
    return [np.array([style] * 12) for style in styles]


SAME_FIT = {
    "one array of clips": ((np.array(X),), (X,)),
    "nested lists": (([x.tolist() for x in X],), (X,)),
    "an iterator": ((map(np.asfortranarray, X),), (X,)),
    "a mapping": ((NAMED, LABELS), (X, LABELS)),
    "labels by clip name": ((NAMED, {"q": 0, "p": 1, "r": 1}), (X, LABELS)),
    "inputs by clip name": ((NAMED, None, dict(zip("pqr", SIGNALS, strict=True))), (X, None, SIGNALS)),
    "whole numbers as labels": ((X, np.array([7, 2, 7])), (X, LABELS)),
    "a label for each frame": ((X, each_frame(LABELS)), (X, LABELS)),
    "one clip's labels": ((X[0], ["a", "b"] * 6), (X[:1], [["a", "b"] * 6])),
    "blends": ((X, [{"walk": 2}, {"run": 1, "walk": 0}, "walk"]), (X, LABELS)),
    "a vector for each frame": ((X, each_frame(VECTORS)), (X, VECTORS)),
    "a value for each frame": ((X, each_frame(VECTORS[:, 0])), (X, VECTORS[:, 0])),
    "vectors of whole numbers": ((X, [[3, 5], [5, 3], [3, 3]]), (X, [[3.0, 5], [5.0, 3], [3.0, 3]])),
    "flat inputs": ((X, None, [s[:, 0] for s in SIGNALS]), (X, None, SIGNALS)),
    "one clip's inputs": ((X[0], None, SIGNALS[0]), (X[:1], None, SIGNALS[:1])),
    "a flat series": ((X[0][:, 0].tolist(),), (X[0][:, :1],)),
    "flat series": (([X[0][:, 0], X[1][1:, 0]],), ([X[0][:, :1], X[1][1:, :1]],)),
}


@pytest.mark.parametrize("form", SAME_FIT)
def test_forms_of_training_data(form):
    assert_same_fit(*SAME_FIT[form])


@pytest.mark.parametrize("form", ["tables", "one table", "table of styles", "list of series"])
def test_pandas(form):
    pd = pytest.importorskip("pandas")
    tables, labels = list(map(pd.DataFrame, X)), pd.Series(LABELS, index=[9, 4, 6], dtype="category")
    forms = {
        "tables": ((tables, labels, [pd.Series(s[:, 0]) for s in SIGNALS]), (X, LABELS, SIGNALS)),
        "one table": ((tables[0], pd.Series(["a", "b"] * 6), tables[1]), (X[0], ["a", "b"] * 6, X[1])),
        "table of styles": ((X, pd.DataFrame(VECTORS)), (X, VECTORS)),
        "list of series": (([table[0] for table in tables],), ([x[:, :1] for x in X],)),
    }
    assert_same_fit(*forms[form])


def test_a_store(tmp_path):
    with Store(tmp_path / "clips.h5", "w") as store:
        store.update(NAMED)
    with Store(tmp_path / "clips.h5") as store:
        assert_same_fit((store, LABELS), (X, LABELS))


@pytest.fixture(scope="module")
def styled():
    return make().fit(X, LABELS, SIGNALS)


@pytest.mark.parametrize(
    ("style", "same"),
    [
        ([0, 1], "walk"),
        (["walk"] * 5, "walk"),
        (["walk"] * 17, "walk"),
        ({"walk": 3, "run": 1}, [0.25, 0.75]),
        (["run", "run", "walk", "run", "walk"], np.eye(2)[[0, 0, 1, 0, 1]]),
    ],
)
def test_forms_of_style(styled, style, same):
    first, second = (styled.generate(X[0], 5, style=s, inputs=SIGNALS[0][:5]) for s in (style, same))
    assert_array_equal(first, second)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_constant_feature_comes_back_exactly_in_the_callers_type(dtype):
    x = np.c_[X[0], np.full(12, 0.1)].astype(dtype)
    model = make().fit(x)
    for frames in (model.generate(x, 4), model.forecast(x, 4, 3), model.predict(x)[1:]):
        assert frames.dtype == dtype
        assert_array_equal(frames[..., 2], dtype(0.1))
    assert np.isfinite(model.log_likelihood(x).value)


def test_scikit_learn_clones_and_searches():
    clips = [np.sin(0.9 * np.arange(80) + phase)[:, None] for phase in range(4)]
    model = make(init="data", history_noise=0.0, variance="learned")
    search = GridSearchCV(model, {"order": [1, 2]}, cv=2, error_score="raise").fit(clips, ["a", "b"] * 2)
    assert search.best_params_ == {"order": 2}  # A sine follows from its last two values, but not from one.
    twin = clone(search.best_estimator_)
    assert not hasattr(twin, "weights_")
    assert_equal(twin.fit(clips, ["a", "b"] * 2).weights_, search.best_estimator_.weights_)


def with_second(bad, clips=X):
    return [clips[0], bad, clips[2]]


def generate(model, seed=X[0], **options):
    return model.generate(seed, 5, **{"style": "run", "inputs": SIGNALS[0][:5]} | options)


GAP = np.where(np.arange(12)[:, None] == 7, np.nan, X[1])
REFUSALS = {
    "other width": (lambda m: make().fit(with_second(X[1][:, :1])), r"sequence 1 .*\(12, 1\).*\(frames, 2\)"),
    "too many axes": (lambda m: make().fit(with_second(X[1][None])), r"sequence 1 .*\(1, 12, 2\)"),
    "ragged": (lambda m: make().fit(with_second([[1, 2], [3]])), "sequence 1 .*one length"),
    "ragged first": (lambda m: make().fit([[[1, 2], [3]], X[1]]), "sequence 0 .*one length"),
    "empty": (lambda m: make().fit([]), "no sequence"),
    "gap": (lambda m: make().fit(NAMED | {"q": GAP}), "'q' holds nan at frame 7"),
    "short clip": (lambda m: make().fit(NAMED | {"q": X[1][:2]}), "'q' has 2 frames.*order=2"),
    "short for a stack": (lambda m: tsbm.StackedCRBM(order=6, n_layers=2).fit(X), "sequence 0 .*at least 13"),
    "not binary": (lambda m: make(visible="binary").fit([X[0] > 5, X[1]]), "sequence 1 .*0 to 1"),
    "too few styles": (lambda m: make().fit(X, LABELS[:2]), "2 entries for 3 sequences"),
    "missing style": (lambda m: make().fit(X, with_second(None, LABELS)), "sequence 1 has no style"),
    "short labels": (lambda m: make().fit(X, with_second(["run"] * 5, LABELS)), "sequence 1"),
    "other style width": (lambda m: make().fit(X, with_second(np.ones(3), VECTORS)), "sequence 1"),
    "short inputs": (
        lambda m: make().fit(X, None, with_second(SIGNALS[1][:5], SIGNALS)),
        "(sequence|input) 1",
    ),
    "gap in inputs": (lambda m: make().fit(X, None, with_second(GAP)), "(sequence|input) 1.* nan at frame 7"),
    "short seed": (lambda m: generate(m, X[0][:1]), "seed has 1 frames.*at least 2"),
    "other seed": (lambda m: generate(m, SIGNALS[0]), r"seed has shape \(12, 1\).*\(frames, 2\)"),
    "unknown style": (lambda m: generate(m, style="hop"), "'hop'.*'run', 'walk'"),
    "no style": (lambda m: generate(m, style=None), "needs style=.*'run', 'walk'"),
    "no inputs": (lambda m: generate(m, inputs=None), r"needs inputs=.*\(5, 1\)"),
    "unwanted style": (lambda m: generate(make().fit(X), inputs=None), "without styles"),
    "unfitted": (lambda m: generate(make()), "not fitted"),
    "bad count": (lambda m: make(n_hidden=0).fit(X), "n_hidden.*not 0"),
    "unknown weight": (lambda m: make(learning_rate={"default": 0.1, "Q": 0.1}).fit(X), "Q.*W, A, B"),
    "unknown preset": (lambda m: tsbm.CRBM.preset("best"), "'paper'.*'best'"),
    "wrong graph": (lambda m: tsbm.StructuredRTRBM(groups=[0, 1], graph=np.eye(3)).fit(X), "2 x 2"),
}


@pytest.mark.parametrize("fault", REFUSALS)
def test_refusals(styled, fault):
    attempt, message = REFUSALS[fault]
    with pytest.raises(tsbm.TsbmError, match=message) as refusal:
        attempt(styled)
    assert "\n" not in str(refusal.value)


def test_a_pickle_imputes_alike_and_holds_no_training_frames():
    x = np.random.default_rng(0).normal(size=(20_000, 2)).cumsum(axis=0)
    model, gappy = tsbm.CRBM(n_hidden=4, n_epochs=1, random_state=0).fit(x), x[:30].copy()
    gappy[10:14, 0] = np.nan
    pickled = pickle.dumps(model)
    assert len(pickled) < x.nbytes / 4
    np.testing.assert_array_equal(pickle.loads(pickled).impute(gappy), clone(model).fit(x).impute(gappy))
