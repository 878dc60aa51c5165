"""Several RBMs over the same visible units, for a mixture or for classes."""

from collections.abc import Callable

import numpy as np

from tsbm.engine.mixture import Mixture
from tsbm.engine.program import evaluate
from tsbm.engine.rbm import Dense, centred_rbm
from tsbm.engine.tensors import Tensor, column_sums
from tsbm.engine.units import logits
from tsbm.engine.weights import Weight, Weights, bias, prefixed
from tsbm.static.base import StaticModel
from tsbm.static.layers import rbm_weights
from tsbm.static.rows import Batch, Rows


def mixture_weights(model: StaticModel, n_components: int, n_hidden: int) -> dict[str, Weight]:
    layout = {"level": bias(n_components)} | model.sigma_weights(model.n_visible)
    for k in range(n_components):
        layout |= prefixed(f"{k}.", rbm_weights(model.coding_.means, model.coding_.base_bias, n_hidden))
    return layout


def mixture(model: StaticModel, w: Weights) -> Mixture:
    parts = (w.part(f"{k}.") for k in range(w.level.cols))
    return Mixture([centred_rbm(model.units(w), Dense(x.W), x.a, x.b, x.v_mean, x.h_mean) for x in parts], w.level)


def start_components(model: StaticModel, w: Weights, rows: Rows, shares_of: Callable[[Batch], Tensor]) -> None:
    """Start each component at the mean of its own rows, and all with about the same partition function."""
    sums, counts = model.coding_.means[None], np.ones((1, 1))  # as if each had one row at the overall mean
    for picks in np.array_split(np.arange(len(rows)), -(-len(rows) // rows.steps_in_a_block(1))):
        shares = shares_of(batch := rows.take(picks).as_batch())
        more, counted = evaluate(shares.T @ batch.v, column_sums(shares).T)
        sums, counts = sums + more, counts + counted
    for k, mean in enumerate(sums / counts):
        w[f"{k}.v_mean"].value[:], w[f"{k}.a"].value[:] = mean, mean if model.has_real_visibles else logits(mean)
    biases = [w[f"{k}.a"] for k in range(len(sums))]
    log_z = np.ravel(evaluate(*(model.units(w).log_integral(a, 0 * a) for a in biases)))
    w.level.value[:] = np.log(counts[:, 0]) - (log_z - log_z.mean())
