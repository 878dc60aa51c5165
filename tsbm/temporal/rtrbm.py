"""The recurrent temporal RBM (Sutskever, Hinton and Taylor, 2008)."""

from tsbm.engine.machine import Annealable
from tsbm.engine.rbm import RBM, Dense
from tsbm.engine.settings import Variance, with_settings
from tsbm.engine.spike_slab import SpikeSlab, spike_slab_weights
from tsbm.engine.tensors import Tensor, column_sums
from tsbm.engine.weights import Weight, Weights, bias
from tsbm.temporal.recurrent import Recurrent
from tsbm.temporal.settings import PAPERS_RECIPE
from tsbm.temporal.windows import Context, Sizes


@with_settings
class RTRBM(Recurrent):
    """An RBM whose hidden bias follows its own hidden probabilities `r` at the frame before:

        b_t = b + U r_(t-1), but b_first at the first frame        r_t = s(W'v_t + b_t)

    It learns by contrastive divergence, with the gradient carried back through `r`. The state is `b_t`.

    With `visible="spike_slab"` the machine is a `SpikeSlab` (Mittelman et al., 2014). Its `P` is kept above each
    hidden unit's `|W|^2`, which makes every conditional a proper distribution: chains cannot diverge.
    """

    # With a learned variance, the hidden units come to copy the frame and ignore their past.
    variance: Variance = 0.5

    visible_kinds = ("gaussian", "binary", "spike_slab")
    presets = {"paper": PAPERS_RECIPE | {"cd_steps": 10, "n_steps_unrolled": 50, "batch_size": 1}}

    def declare_weights(self, n: Sizes) -> dict[str, Weight]:
        weights = self.window_weights(n) | {
            "W": Weight(n.visible, self.n_hidden),
            "U": Weight(self.n_hidden, self.n_hidden),
            "a": bias(n.visible, role="visible bias"),
            "b": bias(self.n_hidden),
            "b_first": bias(self.n_hidden),
        }
        return weights | (spike_slab_weights(n.visible, self.n_hidden) if self.visible == "spike_slab" else {})

    def initial_state(self, w: Weights) -> tuple[Tensor, ...]:
        return (w.b_first,)

    def conditional(self, w: Weights, context: Context) -> Annealable:
        biases, W = self.with_window(w, context, w.a, context.state[0]), self.visible_links(w, w.W)
        if self.visible != "spike_slab":
            return RBM(self.units(w), Dense(W), *biases)
        return SpikeSlab(W, self.visible_links(w, w.P + column_sums(W * w.W)), w.m, self.sigma(w), *biases)

    def advance(self, w: Weights, context: Context, frame: Tensor) -> tuple[Tensor, ...]:
        return (w.b + self.conditional(w, context).features(frame) @ self.hidden_links(w, w.U),)

    def visible_links(self, w: Weights, W: Tensor) -> Tensor:
        """Return visible-by-hidden weights as they take effect; `StructuredRTRBM` masks them."""
        return W

    def hidden_links(self, w: Weights, U: Tensor) -> Tensor:
        return U
