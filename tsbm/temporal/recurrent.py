"""What the models with a recurrent state share."""

from tsbm.engine.settings import Rates, with_settings
from tsbm.engine.tensors import Tensor
from tsbm.engine.weights import Weight, Weights
from tsbm.temporal.base import TemporalModel
from tsbm.temporal.windows import Context, Sizes, joined


@with_settings
class Recurrent(TemporalModel):
    """Trains on `batch_size` stretches of `n_steps_unrolled` frames at a time.

    The state is all the memory that the model needs, so `order` may be 0. Above that, the last `order` frames
    also feed both biases through `A` and `B`, as in a CRBM; so do a style and inputs.
    """

    order: int = 0
    batch_size: int = 16
    n_steps_unrolled: int = 20
    learning_rate: Rates = 3e-3

    least_order = 0

    @property
    def n_unrolled(self) -> int:
        return self.n_steps_unrolled

    def window_weights(self, n: Sizes) -> dict[str, Weight]:
        width = n.context - (0 if self.order else n.past)
        weights = {
            "A": Weight(width, n.visible, role="autoregression" if self.order else None),
            "B": Weight(width, self.n_hidden),
        }
        return weights if width else {}

    def with_window(self, w: Weights, context: Context, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        """Return the visible and hidden biases with the window's part added."""
        if "A" not in w:
            return a, b
        u = joined(context.past if self.order else None, context.style, context.inputs)
        return a + u @ w.A, b + u @ w.B
