"""What a user can do with every static model that is a distribution over rows."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array

from tsbm.engine.estimator import RandomState, check_choice, check_count, random_generator
from tsbm.engine.likelihood import Likelihood
from tsbm.engine.machine import Machine
from tsbm.engine.partition import Annealing
from tsbm.engine.settings import with_settings
from tsbm.engine.tensors import Tensor, detach, ones, row_sums, square
from tsbm.engine.weights import Weights
from tsbm.errors import DivergenceError, TsbmError
from tsbm.static.coding import CategoricalCoding, RealCoding
from tsbm.static.columns import Array, Columns, Matrix
from tsbm.static.core import OVERFLOW, StaticCore, plain_refusals
from tsbm.static.rows import Batch, Rows
from tsbm.static.sampling import Source
from tsbm.static.scoring import MOST_SUMMED, shared_likelihood, summed_over_states
from tsbm.static.visibles import TableModel

COMPLETING_STEPS, TRAINING_COMPLETING_STEPS = 50, 5
HIDDEN_SHARE = 0.2  # of the cells, in `score`


class Features(ClassNamePrefixFeaturesOutMixin, TransformerMixin, StaticCore):  # type: ignore[misc]
    """A model that gives each row features."""

    @abstractmethod
    def features(self, w: Weights, batch: Batch) -> Tensor: ...

    def transform(self, X: Any) -> Array:
        """Return the top hidden units' probabilities, (rows, units)."""
        return self._for_each_row(self._rows(X), self.features)

    @property
    def _n_features_out(self) -> int:
        return self.features(Weights.of(self.weights_), Batch(ones(2, len(self.coding_.means)))).cols


@with_settings
class StaticModel(Features, TableModel):
    """A Boltzmann machine over the rows of a table. A subclass writes `layout`, `machine` and `stages`."""

    @abstractmethod
    def machine(self, w: Weights) -> Machine: ...

    @abstractmethod
    def sources(self, w: Weights) -> Sequence[Source]:
        """Return a source of samples for each of the machine's `terms`."""

    def summed_out(self, w: Weights) -> tuple[int, Callable[[Tensor, Tensor], Tensor]] | None:
        """For a deep model, return how many units its bound is over, and the log weight given their state."""
        return None

    def completed(self, w: Weights, batch: Batch) -> Tensor:
        """Return the rows with their gaps at the model's best guess."""
        return self.machine(w).complete(batch.v, batch.known, COMPLETING_STEPS) if batch.known else batch.v

    def seen(self, w: Weights, batch: Batch) -> Tensor:
        """Return the rows as the hidden units are to see them."""
        return self.completed(w, batch)

    def features(self, w: Weights, batch: Batch) -> Tensor:
        return self.machine(w).features(self.seen(w, batch))

    def remade(self, w: Weights, v: Tensor) -> Tensor:
        machine = self.machine(w)
        return machine.visible(machine.hidden(v))

    def training_rows(self, machine: Machine, batch: Batch) -> Tensor:
        """Return the rows to learn from, with a draw from the machine in each gap."""
        v = self.drawn(batch.v)
        return detach(machine.complete(v, batch.known, TRAINING_COMPLETING_STEPS, sample=True)) if batch.known else v

    def relative_error(self, batch: Batch, remade: Tensor) -> Tensor:
        misses = square(batch.v - remade) * (batch.known or 1.0)
        # The variance of a few rows, or of identical ones, is no measure of how far is too far.
        return row_sums(misses) / max(self.coding_.variance, 1e-3 * self.n_visible)

    def reconstruction_error(self, w: Weights, batch: Batch) -> Tensor:
        return self.relative_error(batch, self.remade(w, batch.v))

    def reconstruct(self, X: Any) -> Array:
        """Return the rows as the hidden units remake them, (rows, columns)."""
        rows = self._rows(X)
        return self._decoded(self._for_each_row(rows, lambda w, batch: self.remade(w, self.seen(w, batch))), rows)

    def impute(self, X: Any, *, mean: bool = False) -> Any:
        """Return `X`, dense, with each missing value filled in and the others untouched. A DataFrame stays one.

        A categorical column gets its likeliest value or, with `mean`, its expected one, as suits ratings.
        A binary one gets a probability.
        """
        rows = self._rows(X)
        given = rows.matrix.block(slice(None))
        filled = np.where(np.isnan(given), self._decoded(self._for_each_row(rows, self.completed), rows, mean), given)
        return type(X)(filled, index=X.index, columns=X.columns) if hasattr(X, "iloc") else filled

    def score_samples(self, X: Any) -> Array:
        """Return each row's log-probability but for a constant of the model, (rows,). Low is unusual."""
        energies = self._for_each_row(self._rows(X), lambda w, batch: self.machine(w).free_energy(self.seen(w, batch)))
        return -energies[:, 0]

    def score(self, X: Any, y: Any = None) -> float:
        """Hide a fixed fifth of the cells, and return the share of their variance that `impute` explains.

        Unlike `score_samples`, it can be compared between models, as `GridSearchCV` does.
        """
        rows, rng, errors = self._rows(X), np.random.default_rng(0), np.zeros(2)
        coding, height = self.coding_, rows.steps_in_a_block(1)
        # Each column that varies counts alike, whatever units the model gives it.
        weights = (coding.columns.variance > 0) / RealCoding(coding.columns, standardize=True).scale
        for first in range(0, len(rows), height):
            true = rows.matrix.block(slice(first, first + height))
            hidden = rng.random(true.shape) < HIDDEN_SHARE
            guess = self._for_each_row(Rows(Matrix(np.where(hidden, np.nan, true)), coding), self.completed)
            if isinstance(coding, CategoricalCoding):
                misses = [
                    (coding.encode(true) - x) * np.tile(hidden, len(coding.levels)) for x in (guess, coding.means)
                ]
            else:
                misses = [(true - x) * hidden * weights for x in (coding.decode(guess), coding.columns.mean)]
            errors += [np.nansum(np.square(x)) for x in misses]
        return float(1 - errors[0] / errors[1]) if errors[1] else 0.0

    def sample(
        self, n_samples: int = 1, gibbs_steps: int = 1000, *, mean: bool = False, random_state: RandomState = None
    ) -> Array:
        """Return new rows, (n_samples, columns). With `mean`, the last step leaves the noise out, as pictures need."""
        self._check_fitted()
        return self._sample(self.sources(Weights.of(self.weights_)), n_samples, gibbs_steps, mean, random_state)

    def gibbs(self, X: Any, gibbs_steps: int = 1, *, random_state: RandomState = None) -> Array:
        """Return where a chain from each row has got to, (rows, columns)."""
        check_count("gibbs_steps", gibbs_steps)
        rows = self._rows(X)

        def moved(w: Weights, batch: Batch) -> Tensor:
            return self.machine(w).chain(self.seen(w, batch), gibbs_steps, sample_visibles=True)

        # Each call must draw afresh, or a loop of them would be no chain.
        key = int(random_generator(random_state).integers(2**63))
        return self._decoded(self._for_each_row(rows, moved, key), rows)

    def log_likelihood(
        self,
        X: Any,
        *,
        method: str = "auto",
        n_chains: int = 100,
        n_steps: int = 5000,
        reverse: bool = True,
        random_state: RandomState = None,
    ) -> Likelihood:
        """Return the mean log-probability of a row: `.value`, `.error`, `.kind` and `.reverse`.

        It is exact where a layer has at most 14 binary units, unless `method` is "ais". Otherwise `n_chains`
        anneal from the base rates in `n_steps`, and with `reverse` as many back from the data. A deep model gives
        a lower bound, unless it is tiny and `method` is "auto". For binary units, values between 0 and 1 are
        first drawn as 0 or 1.
        """
        check_choice("method", method, ("auto", "ais", "bound"))
        rng = random_generator(self._key(random_state))
        annealing = Annealing("ais" if method == "ais" else "auto", n_chains, n_steps, reverse, rng)
        rows, w = self._whole_rows(X, rng), Weights.of(self.weights_)
        deep = self.summed_out(w)
        exact = summed_over_states(rows, *deep) if deep and deep[0] <= MOST_SUMMED and method == "auto" else None
        result = shared_likelihood(rows, self.machine(w).terms, [x.base for x in self.sources(w)], annealing, exact)
        if not math.isfinite(result.value):
            raise DivergenceError(OVERFLOW)
        return result.in_units_of(self.coding_.log_stretch)

    def _whole_rows(self, X: Any, rng: np.random.Generator) -> Rows:
        rows = self._rows(X)
        if rows.has_gaps:
            raise TsbmError("X has missing or unknown values, and a likelihood needs whole rows; drop or impute them.")
        if self.visible_ != "binary":
            return rows
        self.coding_.extended(rows.matrix)  # It refuses values beyond 0 to 1.
        bits = Matrix(rows.matrix.data.copy())
        bits.stored[:] = rng.random(bits.stored.shape, np.float32) < bits.stored
        return Rows(bits, self.coding_)

    def _sample(
        self, sources: Sequence[Source], n_samples: int, gibbs_steps: int, mean: bool, random_state: RandomState
    ) -> Array:
        check_count("n_samples", n_samples)
        check_count("gibbs_steps", gibbs_steps)
        rng, shares = random_generator(self._key(random_state)), np.array([source.share for source in sources])
        counts = rng.multinomial(n_samples, shares / shares.sum())
        draws = np.vstack([x.draw(n, gibbs_steps, mean, rng) for x, n in zip(sources, counts, strict=True) if n])
        if not np.isfinite(draws).all():
            raise DivergenceError("sampling diverged; train for longer, or with a lower learning_rate.")
        return self.coding_.decode(rng.permutation(draws), mean).astype(np.float64)

    def _decoded(self, v: Array, like: Rows, mean: bool = False) -> Array:
        return self.coding_.decode(v, mean).astype(like.matrix.data.dtype, copy=False)

    def _from_hidden(self, H: Any, n_units: int, compute: Callable[[Weights, Tensor], Tensor]) -> Array:
        """Work out the visible units from given hidden ones."""
        self._check_fitted()
        rows = hidden_rows(H, n_units)
        return self._decoded(self._for_each_row(rows, lambda w, batch: compute(w, batch.v)), rows)


def hidden_rows(H: Any, n_units: int) -> Rows:
    """Check states that a user gives for a hidden layer."""
    with plain_refusals():
        matrix = Matrix(check_array(H, dtype=[np.float64, np.float32], input_name="the hidden state"))
    if matrix.data.shape[1] != n_units:
        raise TsbmError(f"the hidden state has {matrix.data.shape[1]} columns, but the layer has {n_units} units.")
    return Rows(matrix, RealCoding(Columns.of(matrix), standardize=False))
