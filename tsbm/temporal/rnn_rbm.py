"""The RNN-RBM (Boulanger-Lewandowski, Bengio and Vincent, 2012)."""

from tsbm.engine.rbm import RBM, Dense
from tsbm.engine.settings import Rates, with_settings
from tsbm.engine.tensors import Tensor, tanh
from tsbm.engine.weights import Weight, Weights, bias, projection
from tsbm.temporal.recurrent import Recurrent
from tsbm.temporal.settings import PAPERS_RECIPE
from tsbm.temporal.windows import Context, Sizes, joined


@with_settings
class RNNRBM(Recurrent):
    """An RBM whose biases follow a separate recurrent network of `n_recurrent` units:

        r_t = tanh(c + V v_t + U r_(t-1))        a_t = a + C r_(t-1)        b_t = b + D r_(t-1)

    That is the paper's model, `order=0`. By default the last frame also feeds the biases directly, which keeps
    real-valued forecasts steady. A style and inputs enter the network beside `v_t`.
    """

    n_recurrent: int = 150
    order: int = 1
    learning_rate: Rates = 1e-3

    presets = {
        "paper": PAPERS_RECIPE | {"order": 0, "cd_steps": 15, "batch_size": 1, "n_steps_unrolled": 100},
        # For the mean some 10 to 20 frames ahead: the network does the work, and learns from its own forecasts.
        "forecast": {"n_hidden": 16, "n_recurrent": 200, "order": 3, "lookahead": 20, "n_prediction_steps": 2}
        | {"history_noise": 0.4, "weight_decay": 0.2, "learning_rate": {"default": 1e-3, "A": 1e-4}}
        | {"n_steps_unrolled": 12, "batch_size": 24, "validation_fraction": 0.0},
    }

    def declare_weights(self, n: Sizes) -> dict[str, Weight]:
        return self.window_weights(n) | {
            "W": Weight(n.visible, self.n_hidden),
            "V": projection(n.visible + n.style + n.inputs, self.n_recurrent, gain=0.5),
            "U": projection(self.n_recurrent, self.n_recurrent, gain=0.5),
            "C": Weight(self.n_recurrent, n.visible, spread=0.001),
            "D": Weight(self.n_recurrent, self.n_hidden),
            "a": bias(n.visible, role="visible bias"),
            "b": bias(self.n_hidden),
            "c": bias(self.n_recurrent),
            "r_first": bias(self.n_recurrent),
        }

    def initial_state(self, w: Weights) -> tuple[Tensor, ...]:
        return (w.r_first,)

    def conditional(self, w: Weights, context: Context) -> RBM:
        (r,) = context.state
        return RBM(self.units(w), Dense(w.W), *self.with_window(w, context, w.a + r @ w.C, w.b + r @ w.D))

    def advance(self, w: Weights, context: Context, frame: Tensor) -> tuple[Tensor, ...]:
        return (tanh(w.c + joined(frame, context.style, context.inputs) @ w.V + context.state[0] @ w.U),)
