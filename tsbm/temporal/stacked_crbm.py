"""The conditional deep belief net (Taylor, Hinton and Roweis, 2011)."""

from collections.abc import Sequence
from functools import partial

from tsbm.engine.machine import Machine
from tsbm.engine.rbm import RBM
from tsbm.engine.settings import with_settings
from tsbm.engine.stack import Stack
from tsbm.engine.tensors import Tensor, side_by_side
from tsbm.engine.units import Binary
from tsbm.engine.weights import Weight, Weights, prefixed
from tsbm.temporal.base import TemporalModel
from tsbm.temporal.crbm import crbm, crbm_weights
from tsbm.temporal.fitting import Stage
from tsbm.temporal.windows import Context, Sizes, joined


@with_settings
class StackedCRBM(TemporalModel):
    """`n_layers` CRBMs, each modelling the hidden probabilities of the one below, and trained in turn.

    A frame is generated in the top CRBM, then passed down once, with each layer's `A` but not its `B`.
    Each layer's past is inferred from the past frames, so a seed needs `n_layers * order` of them.
    The style and inputs feed the top. The weights of layer 2 are named "2.W", "2.A" and so on.
    """

    n_layers: int = 2

    @property
    def n_seed_frames(self) -> int:
        return self.n_layers * self.order

    def declare_weights(self, n: Sizes) -> dict[str, Weight]:
        weights: dict[str, Weight] = {}
        for layer in range(1, self.n_layers + 1):
            below = n.visible if layer == 1 else self.n_hidden
            n_context = self.order * below + (n.style + n.inputs) * (layer == self.n_layers)
            weights |= prefixed(f"{layer}.", crbm_weights(below, n_context, self.n_hidden, sees_data=layer == 1))
        return weights

    def conditional(self, w: Weights, context: Context) -> Machine:
        return self._up_to(self.n_layers, w, context)

    def stages(self) -> list[Stage]:
        stages = []
        for layer in range(1, self.n_layers + 1):
            own = [name for name in self.layout() if name.startswith(f"{layer}.")] + ["log_sigma"] * (layer == 1)
            stages.append(Stage(f"Layer {layer}", partial(self._up_to, layer), own, is_last=layer == self.n_layers))
        return stages

    def _up_to(self, depth: int, w: Weights, context: Context) -> Machine:
        history, lower = context.frames(self.n_features_in_), []
        for layer in range(1, depth + 1):

            def after(past: Sequence[Tensor], layer: int = layer) -> RBM:
                cues = (context.style, context.inputs) if layer == self.n_layers else ()
                units = self.units(w) if layer == 1 else Binary()
                return crbm(w.part(f"{layer}."), units, joined(side_by_side(past[-self.order :]), *cues))

            lower.append(after(history))
            history = [after(history[:t]).hidden(history[t]) for t in range(self.order, len(history))]
        return Stack(lower[:-1], lower[-1]) if depth > 1 else lower[0]
