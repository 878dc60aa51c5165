"""A model of your own: an RBM whose biases follow a fading average of all the frames before."""

import numpy as np

import tsbm
from tsbm.engine.rbm import RBM, Dense
from tsbm.engine.tensors import ones, sigmoid
from tsbm.engine.weights import Weight, bias
from tsbm.temporal.windows import joined


@tsbm.register
@tsbm.with_settings
class FadingRBM(tsbm.TemporalModel):
    """A CRBM that also sees `trace_t = trace_(t-1) + s(rate) * (v_t - trace_(t-1))`, and learns each rate."""

    n_steps_unrolled: int = 8

    @property
    def n_unrolled(self):
        return self.n_steps_unrolled

    def declare_weights(self, n):
        return {
            "W": Weight(n.visible, self.n_hidden),
            "A": Weight(n.context + n.visible, n.visible),
            "B": Weight(n.context + n.visible, self.n_hidden),
            "a": bias(n.visible, role="visible bias"),
            "b": bias(self.n_hidden),
            "rate": bias(n.visible, start=-1.0),
        }

    def initial_state(self, w):
        return (0 * ones(1, w.rate.cols),)

    def conditional(self, w, context):
        u = joined(context.past, context.style, context.inputs, *context.state)
        return RBM(self.units(w), Dense(w.W), visible_bias=w.a + u @ w.A, hidden_bias=w.b + u @ w.B)

    def advance(self, w, context, frame):
        (trace,) = context.state
        return (trace + sigmoid(w.rate) * (frame - trace),)


if __name__ == "__main__":
    model = FadingRBM(n_hidden=8, batch_size=16, learning_rate=0.01, random_state=0)
    tsbm.testing.check_model(model)

    waves = np.sin(np.arange(1000)[:, None] * [0.2, 0.3])
    model.fit(waves[:800]).save("fading.h5")
    error = -tsbm.load("fading.h5").score(waves[800:])
    print(f"Wrote fading.h5; its one-step error on new frames is {error:.4f}")
