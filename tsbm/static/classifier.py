"""What a user can do with every static classifier."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from tsbm.engine.settings import with_settings
from tsbm.engine.tensors import Floats, Tensor, dropout, log_sum_exp, row_sums, softmax
from tsbm.engine.weights import Weight, Weights, bias
from tsbm.errors import TsbmError
from tsbm.static.columns import Array
from tsbm.static.core import StaticCore, plain_refusals
from tsbm.static.rows import Batch
from tsbm.static.tuning import TUNED, FineTuned

MOST_CLASSES = 1000


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return log_sum_exp(logits) - row_sums(labels * logits)


class Labelled(StaticCore):
    """A model that can learn from labels."""

    def _one_hot(self, y: Any, classes: Any = None, goes_on: bool = False) -> Floats:
        """Learn `classes_`, unless training `goes_on`, and return a row for each label."""
        if y is None:
            raise TsbmError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        with plain_refusals():
            labels = column_or_1d(y, warn=True)
            if labels.dtype == object and len({isinstance(label, str) for label in labels}) > 1:
                raise TsbmError("y has missing labels, or mixes text and numbers; give each row a label of one kind.")
            assert_all_finite(labels, input_name="y")
            check_classification_targets(labels)
        found = np.unique(labels if classes is None else classes)
        if not goes_on:
            if len(found) < 2:
                raise TsbmError(
                    f"y holds {len(found)} class, but a classifier needs more than one class to tell apart."
                )
            if len(found) > MOST_CLASSES:
                raise TsbmError(f"y holds {len(found)} classes, but at most {MOST_CLASSES} can be told apart.")
            self.classes_: NDArray[Any] = found
        elif classes is not None and not np.array_equal(found, self.classes_):
            raise TsbmError(f"classes must be those of the first call, {self.classes_.tolist()}.")
        rows = labels[:, None] == self.classes_
        if not rows.any(axis=1).all():
            stray = labels[rows.any(axis=1).argmin()]
            raise TsbmError(f"the label {stray} is not among the classes; list them all in partial_fit's classes=.")
        self.class_count_: NDArray[np.int64] = rows.sum(axis=0) + (self.class_count_ if goes_on else 0)
        return np.asarray(rows, np.float32)

    def _class_number(self, label: Any) -> int:
        known = self.classes_.tolist()
        if label not in known:
            raise TsbmError(f"the label {label!r} is not among the classes, {known}.")
        return int(known.index(label))

    def _set_state(self, state: dict[str, Any]) -> None:
        super()._set_state(state | {"classes_": np.asarray(state["classes_"])})
        if self.class_count_.shape != self.classes_.shape:
            raise ValueError("the counts do not fit the classes")


class Classifier(ClassifierMixin, Labelled):  # type: ignore[misc]
    """A classifier sees a missing value as its column's mean, in training and in prediction alike."""

    @abstractmethod
    def class_logits(self, w: Weights, v: Tensor) -> Tensor:
        """Return `log p(y | v)` for each class, but for a constant of each row."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from (rows, columns), an array, a DataFrame or a sparse matrix, and a label for each row."""
        return self._fit_labelled(X, y)

    def partial_fit(self, X: Any, y: Any = None, classes: Any = None) -> Self:
        """Go on learning, with one pass over these rows. The first call needs `classes` if `y` lacks some."""
        return self._fit_labelled(X, y, classes, partial=True)

    def _fit_labelled(self, X: Any, y: Any, classes: Any = None, partial: bool = False, unlabelled: Any = None) -> Self:
        with self._fitting():
            goes_on = partial and self._is_fitted()
            matrix = self._matrix(X, reset=not goes_on)
            self._fit_to(matrix, self._one_hot(y, classes, goes_on), unlabelled, partial, goes_on)
        return self

    def predict_log_proba(self, X: Any) -> Array:
        """Return the log of each class's probability, (rows, classes), in the order of `classes_`."""
        logits = self._for_each_row(self._rows(X), lambda w, batch: self.class_logits(w, batch.v))
        return np.asarray(log_softmax(logits.astype(np.float64), axis=1))

    def predict_proba(self, X: Any) -> Array:
        """Return each class's probability, (rows, classes), in the order of `classes_`."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's likeliest class."""
        likeliest = self.predict_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def class_error(self, w: Weights, batch: Batch) -> Tensor:
        """Return the probability given to wrong classes."""
        return 1 - row_sums(softmax(self.class_logits(w, batch.v)) * batch.labels)


@with_settings
class TunedClassifier(Classifier, FineTuned):
    """A softmax on the top layer of a network."""

    @abstractmethod
    def encoded(self, w: Weights, v: Tensor, rate: float = 0.0) -> Tensor:
        """Return the top layer, with this rate of dropout below it."""

    def softmax_weights(self, n_inputs: int) -> dict[str, Weight]:
        return {"U": Weight(n_inputs, len(self.classes_)), "d": bias(len(self.classes_))}

    def class_logits(self, w: Weights, v: Tensor, rate: float = 0.0) -> Tensor:
        return w[TUNED + "d"] + dropout(self.encoded(w, v, rate), rate) @ w[TUNED + "U"]

    def features(self, w: Weights, batch: Batch) -> Tensor:
        return self.encoded(w, batch.v)

    def network_loss(self, w: Weights, batch: Batch, v: Tensor, rate: float) -> Tensor:
        return cross_entropy(self.class_logits(w, v, rate), batch.labels)

    def network_error(self, w: Weights, batch: Batch) -> Tensor:
        return self.class_error(w, batch)
