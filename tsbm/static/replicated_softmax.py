"""Replicated Softmax (Salakhutdinov and Hinton, 2009)."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logsumexp

from tsbm.engine.estimator import RandomState, check_count, random_generator
from tsbm.engine.likelihood import ROWS, Likelihood
from tsbm.engine.partition import Annealing
from tsbm.engine.program import evaluate
from tsbm.engine.rbm import RBM, Dense
from tsbm.engine.settings import with_settings
from tsbm.engine.tensors import Floats, Tensor, log_sum_exp, ones, row_sums
from tsbm.engine.units import Counts
from tsbm.engine.weights import Weight, Weights
from tsbm.errors import TsbmError
from tsbm.static.base import Features
from tsbm.static.coding import LONGEST_DOCUMENT, WordCoding
from tsbm.static.columns import Array, Columns, Matrix
from tsbm.static.fitting import Centring, Lesson, Memory, Stage
from tsbm.static.layers import rbm_weights
from tsbm.static.lengths import Landscape, is_annealed, log_partitions
from tsbm.static.negatives import divergence, persistent_fantasy
from tsbm.static.rows import Batch, Rows
from tsbm.static.sampling import Source

SEARCHES, CHAINS_A_PEAK = 30, 100  # every few batches


@with_settings
class ReplicatedSoftmax(Features):
    """An RBM over a document's word counts `v`. With `D` words in all, it has `D` softmax units that share weights:

        E = -a'v - v'W h - D b'h

    >>> counts = np.random.default_rng(0).poisson(0.2, (200, 50))
    >>> ReplicatedSoftmax(n_hidden=10, random_state=0).fit(counts).codes(counts[:3]).shape
    (3, 10)
    """

    n_hidden: int = 50
    # Chains from the data never meet the modes that they create, and those ruin the likelihood of long documents.
    persistent: bool = True
    cd_steps: int = 2
    momentum: float = 0.3
    weight_decay: float = 0.2

    takes_gaps = False

    def choose_coding(self, matrix: Matrix, columns: Columns) -> WordCoding:
        return WordCoding(columns)

    def layout(self) -> dict[str, Weight]:
        rates = WordCoding(self.coding_.columns).word_rates
        return rbm_weights(rates, self.coding_.base_bias, self.n_hidden)

    def machine(self, w: Weights, lengths: Tensor) -> RBM:
        """Return the RBM for documents of these lengths, a column."""
        a, b = self._biases(w).values()
        return RBM(Counts(lengths, self.coding_.density), Dense(w.W), a, lengths @ b)

    def _biases(self, w: Weights) -> dict[str, Tensor]:
        return {"a": w.a - w.h_mean @ w.W.T, "b": w.b - w.v_mean @ w.W}

    def features(self, w: Weights, batch: Batch) -> Tensor:
        return self.machine(w, row_sums(batch.v)).hidden(batch.v)

    def _word_logits(self, w: Weights, h: Tensor) -> Tensor:
        return self._biases(w)["a"] + h @ w.W.T

    def stages(self, partial: bool) -> list[Stage]:
        def loss(w: Weights, lesson: Lesson) -> Tensor:
            v = lesson.batch.v
            machine = self.machine(w, row_sums(v))
            if self.persistent:
                return divergence(
                    machine, v, persistent_fantasy(machine, lesson, v, v.rows, self.cd_steps, f"{v.rows}")
                )
            return divergence(machine, v, machine.chain(v, self.cd_steps, sample_visibles=True))

        def error(w: Weights, batch: Batch) -> Tensor:
            """Nats a word under the reconstruction, relative to a uniform guess."""
            logits, lengths = self._word_logits(w, self.features(w, batch)), row_sums(batch.v)
            nats = lengths * log_sum_exp(logits) - row_sums(batch.v * logits)
            return nats / ((lengths + 1e-6) * math.log(self.n_features_in_ + 1))

        centring = Centring(lambda w, batch: {"h_mean": self.features(w, batch)}, self._biases)
        return [Stage("Training", loss, error, centring=centring, tend_chains=self._visit_peaks)]

    def _visit_peaks(self, w: Weights, memory: Memory, rng: np.random.Generator) -> None:
        """Put a few chains on the highest modes. Narrow ones rule long documents, yet chains seldom find them."""
        for chains in memory.chains.values():
            peaks, _ = self._landscape(w).peaks(SEARCHES, rng)
            n_moved = min(len(peaks), -(-chains.rows // CHAINS_A_PEAK))
            chains.value[rng.choice(chains.rows, n_moved, replace=False)] = peaks[:n_moved]

    def _landscape(self, w: Weights) -> Landscape:
        return Landscape(w.W.value, *evaluate(*self._biases(w).values()))

    def _matrix(self, X: Any, reset: bool = False) -> Matrix:
        return Matrix(sparse.csr_array(super()._matrix(X, reset).data))

    def log_likelihood(
        self,
        X: Any,
        *,
        method: str = "auto",
        n_chains: int = 100,
        n_steps: int = 2000,
        reverse: bool = True,
        random_state: RandomState = None,
    ) -> Likelihood:
        """Return the log-probability of the documents' words, in any one order, divided by their number.

        Each length of document has a partition function of its own: exact up to 14 hidden units, unless `method`
        is "ais", and otherwise from `n_chains` that anneal through all lengths in `n_steps`.
        """
        annealing = Annealing(method, n_chains, n_steps, reverse, random_generator(self._key(random_state)))
        rows, w = self._rows(X), Weights.of(self.weights_)
        if (rows.matrix.stored % 1).any() or not rows.matrix.stored.any():
            raise TsbmError("a likelihood needs whole counts of words, and at least one word.")
        lengths, counts = np.unique(np.ravel(rows.matrix.data.sum(axis=1, dtype=np.float64)), return_counts=True)
        forward, backward = log_partitions(self._landscape(w), lengths, annealing)
        log_z = logsumexp(forward, axis=0) - math.log(n_chains)
        reverse_log_z = math.log(n_chains) - logsumexp(-backward, axis=0)
        weight, n_words = self.score_samples(X).sum(dtype=np.float64), lengths @ counts
        value, reverse_value = (float((weight - counts @ z) / n_words) for z in (log_z, reverse_log_z))
        if not is_annealed(self.n_hidden, annealing):
            return Likelihood(value, 0.0, "exact", int(n_words), None, "word")
        # All lengths share their chains, and so their errors.
        error = float((np.exp(forward - log_z) @ counts).std(ddof=1) / math.sqrt(n_chains) / n_words)
        return Likelihood(value, error, "AIS", int(n_words), reverse_value if reverse else None, "word")

    def perplexity(self, X: Any, **settings: Any) -> float:
        """Return `exp(-log_likelihood)`: how many equally likely words a word is as hard to guess as."""
        settings.setdefault("reverse", False)
        return math.exp(-self.log_likelihood(X, **settings).value)

    def score_samples(self, X: Any) -> Array:
        """Return each document's log-probability, but for a constant of each length, (rows,)."""
        rows = self._rows(X)
        return -self._for_each_row(rows, lambda w, batch: self.machine(w, row_sums(batch.v)).free_energy(batch.v))[:, 0]

    def score(self, X: Any, y: Any = None) -> float:
        """Hide a fixed half of each document's words, and return their mean log-probability given the others."""
        counts = sparse.csr_array(self._rows(X).matrix.data)
        shown = counts.copy()
        shown.data = np.random.default_rng(0).binomial(np.rint(counts.data).astype(np.int64), 0.5).astype(counts.dtype)
        hidden, total, height = counts - shown, 0.0, Rows(Matrix(counts), self.coding_).steps_in_a_block(1)
        for first in range(0, counts.shape[0], height):
            logs = self._for_each_row(Rows(Matrix(shown[first : first + height]), self.coding_), self._log_next_word)
            total += float(hidden[first : first + height].multiply(logs).sum())
        return total / max(float(hidden.sum()), 1.0)

    def _log_next_word(self, w: Weights, batch: Batch) -> Tensor:
        logits = self._word_logits(w, self.features(w, batch))
        return logits - log_sum_exp(logits)

    def reconstruct(self, X: Any) -> Array:
        """Return each word's probability of coming next in each document, (rows, words)."""
        return np.exp(self._for_each_row(self._rows(X), self._log_next_word))

    def codes(self, X: Any) -> NDArray[np.bool_]:
        """Return a binary code for each document, (rows, n_hidden). Near codes, by Hamming distance, share topics."""
        return self._for_each_row(self._rows(X), self.features) > 0.5

    def sample(
        self,
        n_samples: int = 1,
        gibbs_steps: int = 1000,
        *,
        length: int | None = None,
        random_state: RandomState = None,
    ) -> Any:
        """Return new documents as sparse counts, (n_samples, words), of this `length` or the mean one."""
        self._check_fitted()
        length = max(1, round(self.coding_.means.sum())) if length is None else length
        for name, count in ("n_samples", n_samples), ("gibbs_steps", gibbs_steps), ("length", length):
            check_count(name, count)
        if length > LONGEST_DOCUMENT:
            raise TsbmError(f"a document can have at most {LONGEST_DOCUMENT:,} words, not {length:,}.")
        source = Source(self.machine(Weights.of(self.weights_), length * ones(1, 1)), self.coding_.base_bias)
        rng, sizes = random_generator(self._key(random_state)), np.diff([*range(0, n_samples, ROWS), n_samples])
        return sparse.vstack([sparse.csr_array(source.draw(n, gibbs_steps, False, rng).astype(int)) for n in sizes])

    @property
    def components_(self) -> Floats:
        """How much each hidden unit raises each word's log-probability, (n_hidden, words)."""
        return self.weights_["W"].T

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
