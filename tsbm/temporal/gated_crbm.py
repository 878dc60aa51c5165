"""The gated conditional RBM (Memisevic and Hinton, 2007 and 2010)."""

from dataclasses import dataclass, replace

import numpy as np

from tsbm.engine.estimator import check_count
from tsbm.engine.rbm import RBM, Factored, Links
from tsbm.engine.settings import Rates, with_settings
from tsbm.engine.tensors import Tensor, Variable, side_by_side
from tsbm.engine.weights import Weight, Weights, projection
from tsbm.errors import TsbmError
from tsbm.temporal.base import TemporalModel
from tsbm.temporal.crbm import crbm, crbm_weights
from tsbm.temporal.windows import Context, Sizes, joined

LARGEST_TENSOR = 50_000_000  # entries


@with_settings
class GatedCRBM(TemporalModel):
    """A CRBM in which the past `u` also gates the weights between frame and hidden units:

        E = E_CRBM - sum T_ijk (v / sigma)_i h_j u_k

    With `n_factors=None`, `T` is a full tensor. Otherwise `T_ijk = sum_f Tv_if Th_fj Tu_kf`.
    """

    n_hidden: int = 100
    n_factors: int | None = 50
    learning_rate: Rates = 3e-4

    def check_settings(self) -> None:
        super().check_settings()
        if self.n_factors is not None:
            check_count("n_factors", self.n_factors)

    def declare_weights(self, n: Sizes) -> dict[str, Weight]:
        weights = crbm_weights(n.visible, n.context, self.n_hidden)
        if self.n_factors is not None:
            return weights | {
                "Tv": projection(n.visible, self.n_factors),
                "Th": projection(self.n_factors, self.n_hidden),
                "Tu": projection(n.context, self.n_factors),
            }
        if n.visible * n.context * max(self.n_hidden, n.visible) > LARGEST_TENSOR:
            raise TsbmError(
                f"a full tensor of {n.visible} x {self.n_hidden} x {n.context} is too large; set n_factors."
            )
        return weights | {"T": Weight(n.context * n.visible, self.n_hidden, spread=0.001)}

    def conditional(self, w: Weights, context: Context) -> RBM:
        u = joined(context.past, context.style, context.inputs)
        machine = crbm(w, self.units(w), u)
        gated = Factored(w.Tv, w.Th, u @ w.Tu) if self.n_factors else _full_tensor(w.T, u)
        return replace(machine, links=_Both(machine.links, gated))


def _full_tensor(T: Tensor, u: Tensor) -> Factored:
    """A full tensor is the factored one that has a factor for every pair of `v_i` and `u_k`."""
    n_visible = T.rows // u.cols
    spread_out = Variable(np.eye(n_visible, dtype=np.float32).repeat(u.cols, axis=1), constant=True)
    return Factored(spread_out, T, side_by_side([u] * n_visible))


@dataclass(frozen=True)
class _Both:
    first: Links
    second: Links

    def up(self, signal: Tensor) -> Tensor:
        return self.first.up(signal) + self.second.up(signal)

    def down(self, h: Tensor) -> Tensor:
        return self.first.down(h) + self.second.down(h)
