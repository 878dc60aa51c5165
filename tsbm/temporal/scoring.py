"""The likelihood of sequences: finds each frame's context, and hands its machine to the engine."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tsbm.engine.likelihood import Likelihood, likelihood
from tsbm.engine.machine import Term
from tsbm.engine.partition import Annealing
from tsbm.engine.program import evaluate
from tsbm.engine.tensors import Floats, Indices, Tensor, Variable
from tsbm.engine.weights import Weights
from tsbm.errors import TsbmError
from tsbm.temporal.scan import Scan
from tsbm.temporal.windows import Context, Reel, positions_in

if TYPE_CHECKING:
    from tsbm.temporal.core import TemporalCore

NO_PAST = "a sequence of one frame has no past to be scored by; give at least two frames."


def sequence_likelihood(model: "TemporalCore", reel: Reel, annealing: Annealing, base: Floats | None) -> Likelihood:
    w, ends = Weights.of(model.weights_), reel.starts + reel.lengths
    positions = positions_in(reel.starts, ends)
    states = Scan(model, w, reel, reel.starts, ends, lambda c, _: c.state).run() if model.initial_state(w) else []
    # A window's first frame is padded with itself, and would be given away.
    (scored,) = (~np.isin(positions, reel.starts if model.order else [])).nonzero()
    if len(scored) == 0:
        raise TsbmError(NO_PAST)

    def terms_of(cases: Indices) -> list[Term]:
        picks = positions[scored[cases]][None]
        context, frame = reel.context(picks), reel.frame(picks)
        past, style, inputs = _fixed(context.past), context.style, context.inputs
        state = tuple(Variable(values[scored[cases]], constant=True) for values in states)
        context = Context(past, style and _fixed(style), inputs and _fixed(inputs), state)
        return model.conditional(w, context).terms(_fixed(frame))

    result = likelihood(terms_of, len(scored), annealing, base)
    return replace(result, kind="approximation") if model.filters_approximately else result


def _fixed(feed: Tensor) -> Variable:
    """Freeze a feed's rows, so that what follows from them is worked out once, not at every step."""
    return Variable(evaluate(feed)[0], constant=True)
