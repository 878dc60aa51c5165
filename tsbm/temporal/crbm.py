"""The conditional RBM (Taylor, Hinton and Roweis, 2006)."""

from tsbm.engine.rbm import RBM, Dense
from tsbm.engine.weights import Weight, Weights, bias
from tsbm.temporal.base import TemporalModel
from tsbm.temporal.windows import Context, Sizes, joined


class CRBM(TemporalModel):
    """An RBM whose biases follow the last `order` frames, `u`:

        a_t = a + A u        b_t = b + B u
        E = |(v - a_t) / sigma|^2 / 2 - (v / sigma)'W h - b_t'h

    A style and inputs, where there are any, are appended to `u`.

    >>> import numpy as np
    >>> x = np.sin(np.arange(400)[:, None] * [0.2, 0.3])
    >>> CRBM(n_hidden=20, random_state=0).fit(x).generate(x[:10], 50).shape
    (50, 2)
    """

    def declare_weights(self, n: Sizes) -> dict[str, Weight]:
        n_context = n.past + n.style + n.inputs
        return {
            "W": Weight(n.visible, self.n_hidden),
            "A": Weight(n_context, n.visible),
            "B": Weight(n_context, self.n_hidden),
            "a": bias(n.visible),
            "b": bias(self.n_hidden),
        }

    def conditional(self, w: Weights, context: Context) -> RBM:
        u = joined(context.past, context.style, context.inputs)
        return RBM(self.units(w), Dense(w.W), visible_bias=w.a + u @ w.A, hidden_bias=w.b + u @ w.B)
