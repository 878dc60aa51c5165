"""The conditional RBM (Taylor, Hinton and Roweis, 2006)."""

from tsbm.engine.rbm import RBM, Dense
from tsbm.engine.settings import Rates, with_settings
from tsbm.engine.tensors import Tensor
from tsbm.engine.units import Units
from tsbm.engine.weights import Weight, Weights, bias
from tsbm.temporal.pretraining import Pretrained
from tsbm.temporal.settings import PAPERS_RECIPE
from tsbm.temporal.windows import Context, Sizes, joined


def crbm_weights(n_visible: int, n_context: int, n_hidden: int, sees_data: bool = True) -> dict[str, Weight]:
    return {
        "W": Weight(n_visible, n_hidden),
        "A": Weight(n_context, n_visible, role="autoregression" if sees_data else None),
        "B": Weight(n_context, n_hidden),
        "a": bias(n_visible, role="visible bias" if sees_data else None),
        "b": bias(n_hidden),
    }


def crbm(w: Weights, units: Units, u: Tensor) -> RBM:
    return RBM(units, Dense(w.W), visible_bias=w.a + u @ w.A, hidden_bias=w.b + u @ w.B)


@with_settings
class CRBM(Pretrained):
    """An RBM whose biases follow the last `order` frames, `u`:

        a_t = a + A u        b_t = b + B u
        E = |(v - a_t) / sigma|^2 / 2 - (v / sigma)'W h - b_t'h

    A style and inputs, where there are any, are appended to `u`.

    >>> import numpy as np
    >>> x = np.sin(np.arange(400)[:, None] * [0.2, 0.3])
    >>> CRBM(n_hidden=20, random_state=0).fit(x).generate(x[:10], 50).shape
    (50, 2)
    """

    n_hidden: int = 100
    learning_rate: Rates = 3e-4

    presets = {"paper": PAPERS_RECIPE | {"n_hidden": 150, "learning_rate": {"default": 1e-3, "A": 1e-5}}}

    def declare_weights(self, n: Sizes) -> dict[str, Weight]:
        return crbm_weights(n.visible, n.context, self.n_hidden)

    def conditional(self, w: Weights, context: Context) -> RBM:
        return crbm(w, self.units(w), joined(context.past, context.style, context.inputs))
