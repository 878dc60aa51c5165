"""The temporal RBM (Sutskever and Hinton, 2007)."""

from tsbm.engine.rbm import RBM, Dense
from tsbm.engine.settings import Rates, with_settings
from tsbm.engine.tensors import Tensor, detach, ones, side_by_side
from tsbm.engine.weights import Weight, Weights, bias
from tsbm.temporal.pretraining import Pretrained
from tsbm.temporal.recurrent import Recurrent
from tsbm.temporal.windows import Context, Sizes


@with_settings
class TRBM(Recurrent, Pretrained):
    """An RBM whose biases follow the last `order` frames `u` and the last `n_past_hidden` hidden vectors `g`:

        a_t = a + A u + C g        b_t = b + B u + D g

    The hidden vectors are found by mean-field filtering: each is its probabilities given its frame and the
    past, and is never revised. No gradient flows back through them.
    """

    order: int = 3
    n_past_hidden: int = 1
    learning_rate: Rates = 5e-4

    filters_approximately = True

    def declare_weights(self, n: Sizes) -> dict[str, Weight]:
        return self.window_weights(n) | {
            "W": Weight(n.visible, self.n_hidden),
            "C": Weight(self.n_past_hidden * self.n_hidden, n.visible, spread=0.001),
            "D": Weight(self.n_past_hidden * self.n_hidden, self.n_hidden),
            "a": bias(n.visible, role="visible bias"),
            "b": bias(self.n_hidden),
        }

    def initial_state(self, w: Weights) -> tuple[Tensor, ...]:
        return (0 * ones(1, self.n_hidden),) * self.n_past_hidden

    def conditional(self, w: Weights, context: Context) -> RBM:
        g = side_by_side(context.state)
        return RBM(self.units(w), Dense(w.W), *self.with_window(w, context, w.a + g @ w.C, w.b + g @ w.D))

    def advance(self, w: Weights, context: Context, frame: Tensor) -> tuple[Tensor, ...]:
        return (*context.state[1:], detach(self.conditional(w, context).hidden(frame)))
