"""The hierarchical factored conditional RBM (Chiu and Marsella, 2011)."""

from dataclasses import dataclass

import numpy as np

from tsbm.engine.machine import Machine
from tsbm.engine.rbm import RBM, Dense
from tsbm.engine.settings import Rates, with_settings
from tsbm.engine.stack import Stack
from tsbm.engine.tensors import Tensor, Variable, repeat_rows, rows_of, side_by_side, stacked, total
from tsbm.engine.units import Binary
from tsbm.engine.weights import Weight, Weights, bias, prefixed
from tsbm.temporal.factored_crbm import FactoredCRBM
from tsbm.temporal.fitting import Stage
from tsbm.temporal.settings import PAPERS_RECIPE
from tsbm.temporal.windows import Context, Sizes, joined


@with_settings
class HierarchicalFCRBM(FactoredCRBM):
    """A style-gated `FactoredCRBM` over the hidden probabilities of a CRBM that has no `A`.

    Without `A`, a frame follows from its hidden vector alone. So to blend styles, the top runs once in each,
    the hidden vectors are mixed, and the mix is decoded. Real-valued styles gate the top directly, as blends
    also do in `log_likelihood`.
    A seed needs `2 * order` frames. The top's weights are named "top.Wv" and so on.
    """

    learning_rate: Rates = 1e-3

    presets = {"paper": PAPERS_RECIPE}

    @property
    def n_seed_frames(self) -> int:
        return 2 * self.order

    def declare_weights(self, n: Sizes) -> dict[str, Weight]:
        top = self.factored_weights(self.n_hidden, self.order * self.n_hidden + n.inputs, n.style, sees_data=False)
        return {
            "W": Weight(n.visible, self.n_hidden),
            "B": Weight(self.order * n.visible, self.n_hidden),
            "a": bias(n.visible, role="visible bias"),
            "b": bias(self.n_hidden),
        } | prefixed("top.", top)

    def conditional(self, w: Weights, context: Context) -> Machine:  # type: ignore[override]
        frames, top, y = context.frames(self.n_features_in_), w.part("top."), context.style
        hidden = [self._bottom(w, frames[:t]).hidden(frames[t]) for t in range(self.order, len(frames))]
        u = joined(*hidden, context.inputs)
        stack = Stack([self._bottom(w, frames)], self.factored(top, Binary(), u, y))
        if y is None or self.styles_ is None or context.progress:
            return stack
        pure = Variable(np.eye(y.cols).repeat(u.rows, axis=0), constant=True)
        return _Blend(stack.lower, stack.top, self.factored(top, Binary(), stacked([u] * y.cols), pure), y)

    def stages(self) -> list[Stage]:
        def bottom(w: Weights, context: Context) -> RBM:
            return self._bottom(w, context.frames(self.n_features_in_))

        top = [name for name in self.layout() if name.startswith("top.")]
        return [Stage("Bottom", bottom, is_last=False), Stage("Top", self.conditional, top)]

    def _bottom(self, w: Weights, frames: list[Tensor]) -> RBM:
        return RBM(self.units(w), Dense(w.W), w.a, w.b + side_by_side(frames[-self.order :]) @ w.B)


@dataclass(frozen=True)
class _Blend(Stack):
    in_each_style: RBM  # a block of rows for each style
    weights: Tensor

    def chain(
        self, v: Tensor, gibbs_steps: int = 0, mean_field_steps: int = 0, sample_visibles: bool = False
    ) -> Tensor:
        n_styles = self.weights.cols
        n = self.in_each_style.hidden_bias.rows // n_styles
        starts = stacked([repeat_rows(self.up(v), n)] * n_styles)
        endings = self.in_each_style.chain(starts, gibbs_steps, mean_field_steps, sample_visibles)
        mix = total(self.weights.columns(k, k + 1) * rows_of(endings, k * n, (k + 1) * n) for k in range(n_styles))
        return self.down(mix, sample_visibles)
