"""Discriminative fine-tuning of a deep Boltzmann machine (Salakhutdinov and Hinton, 2009)."""

from dataclasses import replace

from tsbm.engine.settings import Rates, with_settings
from tsbm.engine.tensors import Tensor, dropout, sigmoid
from tsbm.engine.weights import Weight, Weights
from tsbm.static.classifier import TunedClassifier
from tsbm.static.dbm import DeepMachine
from tsbm.static.tuning import TUNED

BELIEF_SWEEPS = 1


@with_settings
class DBMClassifier(TunedClassifier, DeepMachine):
    """A `DBM` whose inference, cut short, is a network with a softmax on top, trained on by backpropagation.

    As in the paper, each layer hears from the one below, and from the machine's own belief about the one above.

    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> DBMClassifier(random_state=0).fit(X[:1500], y[:1500]).predict(X[1500:]).shape
    (297,)
    """

    tuning_rate: Rates = 3e-3

    def _tuned_names(self) -> list[str]:
        return [f"{name}{k + 1}" for k in range(len(self.sizes)) for name in "Wb"]

    def network_weights(self) -> dict[str, Weight]:
        machine = DeepMachine.layout(self)
        # Backpropagation has no chains to wait for.
        layers = {name: replace(machine[name], pace=1.0) for name in self._tuned_names()}
        return layers | self.softmax_weights(self.sizes[-1])

    def network_start(self, w: Weights) -> dict[str, Tensor]:
        return {name: w[name] for name in self._tuned_names()}

    def encoded(self, w: Weights, v: Tensor, rate: float = 0.0) -> Tensor:
        beliefs, _ = replace(self.machine(w), n_sweeps=BELIEF_SWEEPS).infer(v)
        network = self.machine(w.replaced(w.part(TUNED)))
        h = network.units.signal(v)
        for k in range(1, network.depth + 1):
            above = {k + 1: dropout(beliefs[k + 1], rate)} if k < network.depth else {}
            h = sigmoid(network.bias(k) + network.links.drive(k, {k - 1: dropout(h, rate) if k > 1 else h} | above))
        return h
