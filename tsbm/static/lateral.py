"""RBMs whose visible units are linked to each other."""

from dataclasses import dataclass, replace

from tsbm.engine.rbm import RBM
from tsbm.engine.tensors import Tensor, bernoulli, exp, log, normal, repeat_rows, row_sums, sigmoid, square
from tsbm.engine.units import Gaussian

SOLVER_STEPS, SOLVER_ROUNDS = 20, 3


@dataclass(frozen=True)
class LateralRBM(RBM):
    """Binary visible units with `-v'L v / 2` added to the energy, where `L` is `C C'` without its diagonal.

    Any links can be written so, and then a Gaussian draw `z = C'v + noise` leaves the visible units independent,
    which makes Gibbs sampling exact and parallel (Martens and Sutskever, 2010).
    """

    C: Tensor
    usual_visible: Tensor  # where settling starts
    n_settling_steps: int
    damping: float

    links_visibles = True

    def lateral_input(self, v: Tensor) -> Tensor:
        return (v @ self.C) @ self.C.T - v * self._diagonal

    def free_energy(self, v: Tensor) -> Tensor:
        lateral = row_sums(square(v @ self.C)) - row_sums(square(v) * self._diagonal)
        return super().free_energy(v) - lateral / 2

    def settle(self, v: Tensor, h: Tensor) -> Tensor:
        """Return the visible units' means given `h`, by damped mean field from `v`."""
        for _ in range(self.n_settling_steps):
            v = self.damping * v + (1 - self.damping) * sigmoid(self._input(h) + self.lateral_input(v))
        return v

    def resample(self, v: Tensor, h: Tensor) -> Tensor:
        return bernoulli(self._input(h) - self._diagonal / 2 + normal(v @ self.C, 1.0) @ self.C.T)

    def visible(self, h: Tensor, sample: bool = False) -> Tensor:
        v = self.settle(repeat_rows(self.usual_visible, h.rows), h)
        for _ in range(3 * self.n_settling_steps * sample):
            v = self.resample(v, h)
        return v

    def chain(
        self, v: Tensor, gibbs_steps: int = 0, mean_field_steps: int = 0, sample_visibles: bool = False
    ) -> Tensor:
        for _ in range(gibbs_steps):
            v = (self.resample if sample_visibles else self.settle)(v, self.hidden(v, sample=True))
        for _ in range(mean_field_steps):
            v = self.settle(v, self.hidden(v))
        return v

    def complete(self, v: Tensor, known: Tensor, steps: int, sample: bool = False) -> Tensor:
        # The known units must hold while the others settle.
        return RBM.complete(replace(self, n_settling_steps=1), v, known, steps, sample)

    def tempered(self, beta: Tensor, base: Tensor | None) -> "LateralRBM":
        return replace(self, **vars(super().tempered(beta, base)), C=self.C * exp(log(beta + 1e-30) / 2))

    def _input(self, h: Tensor) -> Tensor:
        return self.visible_bias + self.links.down(h)

    @property
    def _diagonal(self) -> Tensor:
        return row_sums(square(self.C)).T


@dataclass(frozen=True)
class Correlated(Gaussian):
    """Gaussian units that are independent only once whitened, as `v R`: their links are `-R R' / sigma^2`.

    Their bias and `sigma` belong to the whitened units.
    """

    R: Tensor
    inverse: Tensor
    log_volume: Tensor  # of the inverse

    def signal(self, v: Tensor) -> Tensor:
        return self._white.signal(v @ self.R)

    def energy(self, v: Tensor, bias: Tensor) -> Tensor:
        return self._white.energy(v @ self.R, bias)

    def log_integral(self, bias: Tensor, drive: Tensor) -> Tensor:
        return self._white.log_integral(bias, drive) + self.log_volume

    def mean(self, bias: Tensor, drive: Tensor) -> Tensor:
        return self._white.mean(bias, drive) @ self.inverse

    def sample(self, bias: Tensor, drive: Tensor) -> Tensor:
        return self._white.sample(bias, drive) @ self.inverse

    def tempered(self, beta: Tensor) -> "Correlated":
        return replace(self, sigma=super().tempered(beta).sigma)

    def given(self, v: Tensor, known: Tensor, mean: Tensor) -> Tensor:
        """Return the mean of the other units given the `known` ones, by conjugate gradients from `v`."""

        def pull(x: Tensor) -> Tensor:
            return (1 - known) * (self._white.signal(self.signal(x)) @ self.R.T)

        direction = residual = pull(mean - v)
        for _ in range(SOLVER_STEPS):
            size = row_sums(square(residual)) + 1e-20
            step = size / (row_sums(direction * pull(direction)) + 1e-20)
            v, residual = v + step * direction, residual - step * pull(direction)
            direction = residual + direction * (row_sums(square(residual)) / size)
        return v

    @property
    def _white(self) -> Gaussian:
        return Gaussian(self.sigma)


@dataclass(frozen=True)
class CorrelatedRBM(RBM):
    units: Correlated
    usual_hidden: Tensor

    def complete(self, v: Tensor, known: Tensor, steps: int, sample: bool = False) -> Tensor:
        mean = self.visible(self.usual_hidden)
        for _ in range(SOLVER_ROUNDS):
            v = self.units.given(v, known, mean)
            mean = self.visible(self.hidden(v))
        return v
