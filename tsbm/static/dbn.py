"""The deep belief net (Hinton, Osindero and Teh, 2006)."""

from collections.abc import Callable
from typing import Any

from tsbm.engine.machine import Machine
from tsbm.engine.settings import with_settings
from tsbm.engine.stack import Stack
from tsbm.engine.tensors import Tensor, cut
from tsbm.engine.weights import Weights
from tsbm.static.columns import Array
from tsbm.static.layers import Layers
from tsbm.static.sampling import Source
from tsbm.static.tuning import fine_tuned


@with_settings
class BeliefNet(Layers):
    """An RBM on top, and directed layers that carry its state down to the visible units."""

    n_hidden: Any = (200, 100)

    def stack(self, w: Weights) -> Stack:
        *lower, top = (self.layer(w, k) for k in range(len(self.sizes)))
        return Stack(lower, top)

    def machine(self, w: Weights) -> Machine:
        return self.stack(w) if len(self.sizes) > 1 else self.layer(w, 0)

    def sources(self, w: Weights) -> list[Source]:
        stack = self.stack(w)

        def shown(h: Tensor, sample: bool) -> Tensor:
            for layer in reversed(stack.lower):
                h = layer.visible(h, sample or layer is not stack.lower[0])
            return h

        return [Source(stack.top, self.base_bias(len(stack.lower)), shown if stack.lower else None)]

    def summed_out(self, w: Weights) -> tuple[int, Callable[[Tensor, Tensor], Tensor]] | None:
        stack, widths = self.stack(w), self.sizes[:-1]

        def log_weight(v: Tensor, state: Tensor) -> Tensor:
            layers = [v, *cut(state, widths)]
            downward = (rbm.log_p_visible(layers[k], layers[k + 1]) for k, rbm in enumerate(stack.lower))
            return sum(downward, -stack.top.free_energy(layers[-1]))

        return (sum(widths), log_weight) if widths else None

    def decoded(self, w: Weights, h: Tensor) -> Tensor:
        return self.machine(w).visible(h)

    def inverse_transform(self, H: Any) -> Array:
        """Return the rows that these states of the top layer, (rows, units), stand for."""
        return self._from_hidden(H, self.sizes[-1], self.decoded)


@with_settings
class DBN(BeliefNet):
    """RBMs of the sizes in `n_hidden`, each trained on the hidden probabilities of the one below.

        p(v, h1, ..., hn) = p(v | h1) p(h1 | h2) ... p_RBM(h(n-1), hn)

    With a `sparsity_target` it is the sparse net of Lee, Ekanadham and Ng (2008). The weights of layer 2 are
    named "2.W", "2.a" and so on.

    >>> from sklearn.datasets import load_digits
    >>> DBN(n_hidden=(60, 20), random_state=0).fit(load_digits().data).sample(5).shape
    (5, 64)
    """

    def fine_tune(self, X: Any, y: Any = None, **settings: Any) -> Any:
        """Return a new model that starts from these weights: a `DeepAutoencoder` or, given `y`, a `DBNClassifier`."""
        from tsbm.static.unrolled import DBNClassifier, DeepAutoencoder

        return fine_tuned(self, DeepAutoencoder if y is None else DBNClassifier, X, y, settings)
