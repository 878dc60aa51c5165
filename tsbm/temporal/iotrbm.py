"""Input-output temporal RBMs (Zeiler, Taylor, Sigal, Matthews and Fergus, 2011)."""

from tsbm.engine.estimator import check_count
from tsbm.engine.rbm import RBM
from tsbm.engine.settings import with_settings
from tsbm.engine.weights import Weight, Weights
from tsbm.temporal.base import TemporalModel
from tsbm.temporal.crbm import CRBM
from tsbm.temporal.factored_crbm import FactoredCRBM
from tsbm.temporal.settings import PAPERS_RECIPE
from tsbm.temporal.windows import Context, Sizes, joined


@with_settings
class _InputWindow(TemporalModel):
    input_order: int = 3

    @property
    def n_past_inputs(self) -> int:
        return self.input_order

    def check_settings(self) -> None:
        super().check_settings()
        check_count("input_order", self.input_order, least=0)


@with_settings
class IOTRBM(CRBM, _InputWindow):
    """A CRBM that also sees `s`, the present row of an input sequence and the `input_order` rows before it:

        a_t = a + A u + P s        b_t = b + B u + Q s

    `P` and `Q` are the last rows of the weights `A` and `B`.

    >>> model = IOTRBM().fit(arms, inputs=legs)  # doctest: +SKIP
    >>> model.generate(arms[:10], 90, inputs=legs[:100])  # doctest: +SKIP
    """


@with_settings
class FactoredIOTRBM(FactoredCRBM, _InputWindow):
    """A factored CRBM whose gates follow `s`, the present row of an input sequence and `input_order` before it.

        g = 1 + Z'R'[y, s]

    As in `IOTRBM`, `s` is also appended to `u`, so that it can move the frame as well as change its dynamics.
    """

    presets = {"paper": PAPERS_RECIPE}

    def declare_weights(self, n: Sizes) -> dict[str, Weight]:
        return self.factored_weights(n.visible, n.past + n.inputs, n.style + n.inputs)

    def conditional(self, w: Weights, context: Context) -> RBM:
        gating = joined(context.style, context.inputs) if context.style or context.inputs else None
        return self.factored(w, self.units(w), joined(context.past, context.inputs), gating)
