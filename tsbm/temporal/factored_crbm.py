"""The factored, style-gated conditional RBM (Taylor and Hinton, 2009)."""

from dataclasses import dataclass

from tsbm.engine.rbm import RBM, Factored
from tsbm.engine.tensors import Tensor
from tsbm.engine.weights import Weight, Weights, bias
from tsbm.temporal.base import TemporalModel
from tsbm.temporal.windows import Context, Sizes, joined


@dataclass(kw_only=True, eq=False, repr=False)
class FactoredCRBM(TemporalModel):
    """A CRBM whose three weight matrices each pass through `n_factors` factors, gated by the style `y`:

        g = 1 + Z'R'y                       with its own Z for each of the three
        a_t = a + Av((Ap'u) * g)            b_t = b + Bh((Bp'u) * g)
        E = |(v - a_t) / sigma|^2 / 2 - sum (Wv'(v / sigma)) * (Wh'h) * g - b_t'h

    `R` maps the style to `n_style_features`. The paper's gates lack the 1, so that its `y = 0` switches every
    weight off. Fitted without styles, this is the plain factored CRBM. Inputs are appended to `u`.

    >>> model = FactoredCRBM().fit([walk, run], y=["walk", "run"])  # doctest: +SKIP
    >>> model.generate(walk[:10], 300, style={"walk": 0.5, "run": 0.5})  # doctest: +SKIP
    """

    n_factors: int = 100
    n_style_features: int = 32

    def declare_weights(self, n: Sizes) -> dict[str, Weight]:
        def projection(rows: int, cols: int) -> Weight:
            # Products of tiny weights have tiny gradients, so start each factor at a useful size.
            return Weight(rows, cols, spread=0.3 / rows**0.5)

        factors, n_context = self.n_factors, n.past + n.inputs
        weights = {
            "Wv": projection(n.visible, factors),
            "Wh": projection(factors, self.n_hidden),
            "Ap": projection(n_context, factors),
            "Av": projection(factors, n.visible),
            "Bp": projection(n_context, factors),
            "Bh": projection(factors, self.n_hidden),
            "a": bias(n.visible),
            "b": bias(self.n_hidden),
        }
        if n.style:
            weights["R"] = Weight(n.style, self.n_style_features, spread=0.3)
            weights |= {name: Weight(self.n_style_features, factors) for name in ("Zw", "Za", "Zb")}
        return weights

    def conditional(self, w: Weights, context: Context) -> RBM:
        def gates(name: str) -> Tensor | float:
            return 1.0 if context.style is None else 1 + context.style @ (w.R @ w[name])

        u = joined(context.past, context.inputs)
        return RBM(
            self.units(w),
            Factored(w.Wv, w.Wh, gates("Zw")),
            visible_bias=w.a + ((u @ w.Ap) * gates("Za")) @ w.Av,
            hidden_bias=w.b + ((u @ w.Bp) * gates("Zb")) @ w.Bh,
        )
