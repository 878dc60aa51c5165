"""The seam between a static model and the engine: checked input, `fit` and `partial_fit`."""

import copy
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.utils.validation import validate_data

from tsbm.engine.estimator import random_generator
from tsbm.engine.settings import Learner, Rates, with_settings
from tsbm.engine.tensors import Floats, Tensor
from tsbm.engine.weights import Weight, Weights
from tsbm.errors import DivergenceError, TsbmError, about
from tsbm.static import coding
from tsbm.static.coding import LARGEST_VALUE, Coding
from tsbm.static.columns import Array, Columns, Matrix
from tsbm.static.fitting import Fitting, Memory, Stage
from tsbm.static.rows import Batch, Rows, Sweep

STARTING_ROWS = 100
OVERFLOW = "the result overflowed; give data in the units that the model was fitted on."


@contextmanager
def plain_refusals() -> Iterator[None]:
    """Give scikit-learn's refusals as ours, on one line."""
    try:
        yield
    except ValueError as error:
        lines = [line for line in str(error).splitlines() if line[:1].isalpha() or line[:1] == "-"]
        raise TsbmError(" ".join(line for line in lines if not line.startswith("array="))) from None


@with_settings
class StaticCore(Learner, ABC):
    learning_rate: Rates = 3e-3
    validation_fraction: float = 0.0
    patience: int | Literal["auto"] | None = None

    takes_gaps: ClassVar[bool] = True
    keeps_chains: ClassVar[bool] = True
    usual_updates: ClassVar[tuple[int, int]] = 2000, 20_000  # unless `n_epochs` is given

    def check_settings(self) -> None:
        super().check_settings()
        if self.persistent and not self.keeps_chains:
            raise TsbmError(f"a {type(self).__name__} has no persistent chains; leave persistent=False.")

    # What a model says about itself

    @abstractmethod
    def choose_coding(self, matrix: Matrix, columns: Columns) -> Coding: ...

    @abstractmethod
    def layout(self) -> dict[str, Weight]: ...

    @abstractmethod
    def stages(self, partial: bool) -> list[Stage]:
        """Return the steps of training, in order; if `partial`, those that each `partial_fit` takes."""

    # Fitting

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from (rows, columns): an array, a DataFrame or a sparse matrix. `y` is not used."""
        with self._fitting():
            self._fit_to(self._matrix(X, reset=True))
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Go on learning, with one pass over these rows at a constant rate.

        Until 100 rows have come, each call starts over with them all: fewer are too few to choose a start from.
        """
        with self._fitting():
            goes_on = self._is_fitted()
            self._fit_to(self._matrix(X, reset=not goes_on), partial=True, goes_on=goes_on)
        return self

    def _fit_to(
        self,
        matrix: Matrix,
        labels: Floats | None = None,
        unlabelled: Any = None,
        partial: bool = False,
        goes_on: bool = False,
    ) -> None:
        first: Rows | None = getattr(self, "_first_rows", None)
        if goes_on and first:
            so_far = first.followed_by(Rows(matrix, first.coding).labelled(labels))
            matrix, labels, goes_on = so_far.matrix, so_far.extra, False
        coding, more = self._training_coding(matrix, goes_on), None
        if unlabelled is not None:
            with about("X_unlabelled"):
                more = Rows(extra := self._matrix(unlabelled), coding := coding.extended(extra))
        self.learn(rows := Rows(matrix, coding).labelled(labels), more, partial, goes_on)
        self._first_rows = copy.deepcopy(rows) if partial and not goes_on and len(rows) < STARTING_ROWS else None

    def learn(self, rows: Rows, unlabelled: Rows | None = None, partial: bool = False, goes_on: bool = False) -> Self:
        """Train on rows that are already checked and coded."""
        self.coding_ = rows.coding
        if goes_on:
            self._check_fitted()
            rng = np.random.default_rng([self._key(None), len(self.history_["stage"])])
        else:
            rng = random_generator(self.random_state)
            self.weights_ = {name: weight.initial(rng) for name, weight in self.layout().items()}
            self.history_: dict[str, list[float]] = {"stage": []}
            self._memories: dict[str, Memory] = {}
        self._train(self.stages(partial), Fitting(self, rows, unlabelled, rng, partial), prepared=goes_on)
        return self

    def _train(self, stages: Sequence[Stage], fitting: Fitting, prepared: bool) -> None:
        w, history = Weights.of(self.weights_, constant=False), dict(self.history_)
        memories = copy.deepcopy(getattr(self, "_memories", {}))  # The old ones must outlive a failure.
        for number, stage in enumerate(stages):
            if stage.prepare and not prepared:
                stage.prepare(w, fitting.rows, fitting.rng)
            # Moments suit only their own optimiser, and chains their batch size.
            memory = memories.setdefault(f"{stage.title} {self.optimizer} {self.batch_size}", Memory())
            fitting.run(w, stage, memory).add_to(history, number)
        self.weights_, self.history_, self._memories = w.arrays(), history, memories if fitting.partial else {}

    def _training_coding(self, matrix: Matrix, goes_on: bool) -> Coding:
        if goes_on:
            self.coding_.check(matrix)
            return self.coding_.extended(matrix)
        if not (columns := Columns.of(matrix)).count.any():
            raise TsbmError("X holds nothing but missing values.")
        chosen = self.choose_coding(matrix, columns)
        chosen.check(matrix)
        return chosen.checked()

    # Using a fitted model

    def _matrix(self, X: Any, reset: bool = False) -> Matrix:
        finite = "allow-nan" if self.takes_gaps else True
        with plain_refusals():
            data = validate_data(
                self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=finite
            )
        if np.ma.is_masked(X):
            return self._matrix(np.ma.filled(X.astype(data.dtype), np.nan), reset)
        if not getattr(data, "has_canonical_format", True):
            (data := data.copy()).sum_duplicates()
        matrix = Matrix(data, getattr(self, "missing_value", None))
        if data.dtype == np.float64 and max(map(abs, _extent(matrix.stored))) > LARGEST_VALUE:
            raise TsbmError(f"X holds values beyond {LARGEST_VALUE:g}; if they mark gaps, replace them with NaN.")
        return matrix

    def _rows(self, X: Any) -> Rows:
        self._check_fitted()
        matrix = self._matrix(X)
        self.coding_.check(matrix)
        return Rows(matrix, self.coding_)

    def _for_each_row(self, rows: Rows, compute: Callable[[Weights, Batch], Tensor], key: int = 0) -> Array:
        """Work out a formula for every row, in the precision that the rows came in."""
        (values,) = self._several_for_each_row(rows, lambda w, batch: [compute(w, batch)], key)
        return values

    def _several_for_each_row(
        self, rows: Rows, compute: Callable[[Weights, Batch], Sequence[Tensor]], key: int = 0
    ) -> list[Array]:
        w = Weights.of(self.weights_)
        results = Sweep(rows, lambda batch: compute(w, batch)).run(key)
        if not all(np.isfinite(values).all() for values in results):
            raise DivergenceError(OVERFLOW)
        return [values.astype(rows.matrix.data.dtype, copy=False) for values in results]

    def _check_fitted(self) -> None:
        super()._check_fitted()
        self._check_weights(self.layout(), self.weights_)

    def _get_state(self) -> dict[str, Any]:
        state: dict[str, Any] = super()._get_state() | {"coding_": coding.describe(self.coding_)}
        # Model files hold text only in lists.
        names = [name for name, value in state.items() if isinstance(value, np.ndarray) and value.dtype.kind in "OU"]
        return state | {name: state[name].tolist() for name in names}

    def _set_state(self, state: dict[str, Any]) -> None:
        arrays = {name: np.array(state[name], object) for name in ["feature_names_in_"] if name in state}
        super()._set_state(state | arrays | {"coding_": coding.rebuild(**state["coding_"])})
        self.check_settings()
        self._check_fitted()
        widths = {len(self.coding_.columns.mean), *map(len, arrays.values())}
        if widths != {self.n_features_in_} or "stage" not in self.history_:
            raise ValueError("the coding or the names do not fit the features, or the history is missing")

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_fitted()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self.takes_gaps
        if tags.transformer_tags:
            tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _extent(values: Array) -> tuple[float, float]:
    return float(np.fmin.reduce(values, None, initial=0)), float(np.fmax.reduce(values, None, initial=0))


def layer_sizes(n_hidden: Any) -> tuple[int, ...]:
    """Return the sizes that `n_hidden`, one number or several, stands for."""
    sizes = tuple(n_hidden) if isinstance(n_hidden, list | tuple | np.ndarray) else (n_hidden,)
    if not sizes or not all(isinstance(n, numbers.Integral) and not isinstance(n, bool) and int(n) > 0 for n in sizes):
        raise TsbmError(f"n_hidden must be a whole number for each layer, such as (500, 200), not {n_hidden!r}.")
    return tuple(map(int, sizes))
