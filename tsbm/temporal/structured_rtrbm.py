"""The structured RTRBM (Mittelman, Kuipers, Savarese and Lee, 2014)."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsbm.engine.estimator import check_number
from tsbm.engine.program import evaluate
from tsbm.engine.settings import Rates, Variance, with_settings
from tsbm.engine.tensors import Indices, Mask, Tensor, Variable, absolute, column_sums, row_sums, sigmoid
from tsbm.engine.weights import Weight, Weights
from tsbm.errors import TsbmError
from tsbm.temporal.rtrbm import RTRBM
from tsbm.temporal.windows import Sizes

FAINT = -3 / 8  # Links start weak: from a dense start, every group comes to lean on all the others.


@with_settings
class StructuredRTRBM(RTRBM):
    """An RTRBM whose features fall into `groups`, each with its share of the hidden units.

    `groups` gives each feature a group, numbered from 0; None gives each its own. `W` and `U` are masked block by
    block: `graph[i, j]` lets group i's features and past hidden units reach group j's hidden units. A group
    always reaches itself. The graph is given as a 0/1 matrix, whose zeros then cost no time, or it is learned:

        graph[i, j] = s(8 n_ij)        penalty = graph_penalty * sum |n_ij + 3|, off the diagonal

    `graph_` is the graph in use. An RBM's links work both ways, so read a learned one without its directions.
    """

    groups: Sequence[int] | Indices | None = None
    graph: ArrayLike | Literal["learned"] = "learned"
    graph_penalty: float = 0.003
    # Without decay, large weights would make up for a faint link, and the graph would mean little.
    weight_decay: float = 0.1
    learning_rate: Rates = 1e-2
    variance: Variance = 1.0
    persistent: bool = True  # At this rate, short chains leave false modes that forecasts fall into.

    def check_settings(self) -> None:
        super().check_settings()
        check_number("graph_penalty", self.graph_penalty)

    def declare_weights(self, n: Sizes) -> dict[str, Weight]:
        n_groups, weights = self._groups().max() + 1, super().declare_weights(n)
        if n_groups > self.n_hidden:
            raise TsbmError(f"{n_groups} groups need at least as many hidden units; raise n_hidden, or set groups.")
        if self._learns_graph:
            return weights | {"n": Weight(n_groups, n_groups, spread=0.0, start=FAINT, decays=False, pace=0.2)}
        if np.shape(self.graph) != (n_groups, n_groups) or not np.isin(self.graph, (0, 1)).all():
            raise TsbmError(f"graph must be 'learned' or a {n_groups} x {n_groups} matrix of 0 and 1.")
        return weights

    def visible_links(self, w: Weights, W: Tensor) -> Tensor:
        return W * self._mask(w, "visible", self._groups())

    def hidden_links(self, w: Weights, U: Tensor) -> Tensor:
        return U * self._mask(w, "hidden", self.hidden_groups_)

    def penalty(self, w: Weights) -> Tensor | None:
        if not self._learns_graph:
            return None
        return self.graph_penalty * column_sums(row_sums(absolute(w.n + 3) * (1 - self._diagonal(w))))

    @property
    def hidden_groups_(self) -> Indices:
        """The group of each hidden unit."""
        return np.arange(self.n_hidden) * (int(self._groups().max()) + 1) // self.n_hidden

    @property
    def graph_(self) -> NDArray[Any]:
        """How strongly group i reaches group j, (groups, groups), from 0 to 1."""
        self._check_fitted()
        return evaluate(self._learned(Weights.of(self.weights_)))[0] if self._learns_graph else self._given()

    @property
    def _learns_graph(self) -> bool:
        return isinstance(self.graph, str) and self.graph == "learned"

    def _groups(self) -> Indices:
        n = self.n_features_in_
        groups = np.arange(n) if self.groups is None else np.asarray(self.groups)
        if groups.shape != (n,) or groups.dtype.kind not in "iu" or set(groups) != set(range(len(set(groups)))):
            raise TsbmError(f"groups must give each of the {n} features a number, from 0 up without gaps.")
        return groups.astype(np.int64)

    def _given(self) -> NDArray[Any]:
        return np.maximum(np.asarray(self.graph, np.float32), np.eye(len(np.asarray(self.graph))))

    def _diagonal(self, w: Weights) -> Tensor:
        return w.constant("diagonal", lambda: Variable(np.eye(w.n.rows), constant=True))

    def _learned(self, w: Weights) -> Tensor:
        return self._diagonal(w) + (1 - self._diagonal(w)) * sigmoid(8 * w.n)

    def _mask(self, w: Weights, name: str, groups: Indices) -> Tensor:
        if not self._learns_graph:
            return w.constant(name, lambda: Mask(self._given()[np.ix_(groups, self.hidden_groups_)]))

        def members(name: str, groups: Indices) -> Tensor:
            return w.constant(name, lambda: Variable(np.eye(w.n.rows)[groups], constant=True))

        return members(name, groups) @ self._learned(w) @ members("hidden", self.hidden_groups_).T
