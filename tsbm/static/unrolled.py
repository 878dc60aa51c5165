"""A deep belief net unrolled into an autoencoder or a classifier (Hinton and Salakhutdinov, 2006)."""

from typing import Any

from tsbm.engine.rbm import RBM, Dense, centred_rbm
from tsbm.engine.settings import Rates, with_settings
from tsbm.engine.tensors import Tensor, detach, dropout, sigmoid
from tsbm.engine.weights import Weight, Weights, bias
from tsbm.static.classifier import TunedClassifier
from tsbm.static.dbn import BeliefNet
from tsbm.static.rows import Batch
from tsbm.static.tuning import TUNED, FineTuned


@with_settings
class Encoder(FineTuned, BeliefNet):
    """The net's way up as a network: `h = s(b + (x - mean) W)` in each layer."""

    def network_weights(self) -> dict[str, Weight]:
        sizes = (self.n_visible, *self.sizes)
        weights: dict[str, Weight] = {}
        for k in range(len(self.sizes)):
            weights |= {f"{k + 1}.W": Weight(sizes[k], sizes[k + 1]), f"{k + 1}.b": bias(sizes[k + 1])}
        return weights

    def network_start(self, w: Weights) -> dict[str, Tensor]:
        start: dict[str, Tensor] = {}
        for k in range(len(self.sizes)):
            own = w.part(self.prefix(k))
            start |= {f"{k + 1}.W": own.W, f"{k + 1}.b": self.layer(w, k).hidden_input(own.v_mean)}
        return start

    def encoded(self, w: Weights, v: Tensor, rate: float = 0.0) -> Tensor:
        for k in range(len(self.sizes)):
            own, tuned, units = w.part(self.prefix(k)), w.part(TUNED + self.prefix(k)), self.layer_units(w, k)
            v = sigmoid(
                tuned.b - units.signal(own.v_mean) @ tuned.W + units.signal(dropout(v, rate) if k else v) @ tuned.W
            )
        return v


@with_settings
class DeepAutoencoder(Encoder):
    """A `DBN` whose ways up and down are untied, and trained to remake each row from the top layer's code.

    `transform` gives the codes, and `inverse_transform` the rows that they stand for.

    >>> from sklearn.datasets import load_digits
    >>> DeepAutoencoder(n_hidden=(60, 5), random_state=0).fit_transform(load_digits().data).shape
    (1797, 5)
    """

    n_hidden: Any = (200, 30)

    def network_weights(self) -> dict[str, Weight]:
        sizes, weights = (self.n_visible, *self.sizes), super().network_weights()
        for k in range(len(self.sizes)):
            weights |= {f"{k + 1}.V": Weight(sizes[k + 1], sizes[k]), f"{k + 1}.a": bias(sizes[k])}
        return weights

    def network_start(self, w: Weights) -> dict[str, Tensor]:
        start = super().network_start(w)
        for k in range(len(self.sizes)):
            own, rbm = w.part(self.prefix(k)), self.layer(w, k)
            start |= {
                f"{k + 1}.V": own.W.T,
                f"{k + 1}.a": rbm.units.shifted(rbm.visible_bias, rbm.links.down(own.h_mean)),
            }
        return start

    def _decoder(self, w: Weights, k: int) -> RBM:
        own, tuned = w.part(self.prefix(k)), w.part(TUNED + self.prefix(k))
        return centred_rbm(self.layer_units(w, k), Dense(tuned.V.T), tuned.a, tuned.b, own.v_mean, own.h_mean)

    def _first_layer(self, w: Weights, h: Tensor) -> Tensor:
        for k in range(len(self.sizes) - 1, 0, -1):
            h = self._decoder(w, k).visible(h)
        return h

    def features(self, w: Weights, batch: Batch) -> Tensor:
        return self.encoded(w, self.seen(w, batch))

    def decoded(self, w: Weights, h: Tensor) -> Tensor:
        return self._decoder(w, 0).visible(self._first_layer(w, h))

    def remade(self, w: Weights, v: Tensor) -> Tensor:
        return self.decoded(w, self.encoded(w, v))

    def network_loss(self, w: Weights, batch: Batch, v: Tensor, rate: float) -> Tensor:
        decoder, h = self._decoder(w, 0), self._first_layer(w, self.encoded(w, v, rate))
        # A gap that is taken to hold what the network makes of it teaches nothing.
        target = batch.v + (1 - batch.known) * (detach(decoder.visible(h)) - batch.v) if batch.known else batch.v
        return -decoder.log_p_visible(target, h)

    def network_error(self, w: Weights, batch: Batch) -> Tensor:
        return self.reconstruction_error(w, batch)


@with_settings
class DBNClassifier(Encoder, TunedClassifier):
    """A `DBN` with a softmax on its top layer, all trained on by backpropagation.

    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> DBNClassifier(random_state=0).fit(X[:1500], y[:1500]).predict(X[1500:]).shape
    (297,)
    """

    tuning_rate: Rates = 3e-3

    def network_weights(self) -> dict[str, Weight]:
        return super().network_weights() | self.softmax_weights(self.sizes[-1])
