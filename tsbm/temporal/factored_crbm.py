"""The factored, style-gated conditional RBM (Taylor and Hinton, 2009)."""

from tsbm.engine.rbm import RBM, Factored
from tsbm.engine.settings import Rates, with_settings
from tsbm.engine.tensors import Tensor
from tsbm.engine.units import Units
from tsbm.engine.weights import Weight, Weights, bias, projection
from tsbm.temporal.base import TemporalModel
from tsbm.temporal.settings import PAPERS_RECIPE
from tsbm.temporal.windows import Context, Sizes, joined


@with_settings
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
    learning_rate: Rates = 5e-4

    presets = {
        "paper": PAPERS_RECIPE
        | {"n_hidden": 600, "n_factors": 200, "n_style_features": 100, "order": 12}
        | {"cd_steps": 10, "history_noise": 1.0, "n_epochs": 200}
    }

    def declare_weights(self, n: Sizes) -> dict[str, Weight]:
        return self.factored_weights(n.visible, n.past + n.inputs, n.style)

    def conditional(self, w: Weights, context: Context) -> RBM:
        return self.factored(w, self.units(w), joined(context.past, context.inputs), context.style)

    def factored_weights(
        self, n_visible: int, n_context: int, n_gating: int, sees_data: bool = True
    ) -> dict[str, Weight]:
        factors = self.n_factors
        one_each = sees_data and factors >= n_visible  # Then a factor can start as each feature's autoregression.
        weights = {
            "Wv": projection(n_visible, factors),
            "Wh": projection(factors, self.n_hidden),
            "Ap": projection(n_context, factors, role="autoregression" if one_each else None),
            "Av": projection(factors, n_visible, role="identity" if one_each else None),
            "Bp": projection(n_context, factors),
            "Bh": projection(factors, self.n_hidden),
            "a": bias(n_visible, role="visible bias" if sees_data else None),
            "b": bias(self.n_hidden),
        }
        if n_gating:
            weights["R"] = Weight(n_gating, self.n_style_features, spread=0.3)
            weights |= {name: Weight(self.n_style_features, factors) for name in ("Zw", "Za", "Zb")}
        return weights

    @staticmethod
    def factored(w: Weights, units: Units, u: Tensor, y: Tensor | None) -> RBM:
        def gates(name: str) -> Tensor | float:
            if y is None:
                return 1.0
            return 1 + (y @ (w.R @ w[name]) if w.R.rows < w.R.cols else (y @ w.R) @ w[name])  # the cheaper order

        return RBM(
            units,
            Factored(w.Wv, w.Wh, gates("Zw")),
            visible_bias=w.a + ((u @ w.Ap) * gates("Za")) @ w.Av,
            hidden_bias=w.b + ((u @ w.Bp) * gates("Zb")) @ w.Bh,
        )
