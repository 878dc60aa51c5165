"""Kinds of column. Each says how its values become features, and how features become possible values again."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from tsbm.series.past import Array

_KNOTS = 200
_DISPROOF = 3, 0.02  # so many values, and such a share, beyond an inferred bound show that it is none


@dataclass(frozen=True, kw_only=True)
class Column:
    """A text column's values are places in `labels`."""

    name: str
    labels: list[str] = field(default_factory=list)
    kind: str

    is_amount: ClassVar[bool] = False  # so that each series of many may have a scale of its own
    wants_mean: ClassVar[bool] = True  # Chances and directions need a forecast's mean; amounts, its median.

    @property
    def width(self) -> int:
        return int(self.encode(np.zeros(1)).shape[1])

    @property
    def is_discrete(self) -> bool:
        return getattr(self, "whole", True)

    def encode(self, values: Array) -> Array:
        """(frames,) to (frames, features), with NaN for gaps."""
        raise NotImplementedError

    def decode(self, features: Array) -> Array:
        """The possible value nearest to each row of features."""
        raise NotImplementedError

    def draw(self, centre: Array, samples: Array, ranks: Array) -> Array:
        """Possible values, (samples, horizon), from a forecast of the features."""
        return self.decode(samples)

    def calibrated(self, forecasts: Array, outcomes: Array) -> Self:
        """Learn what held-out forecasts, (cases, features), are worth. Every outcome is known."""
        return self

    def allowing(self, values: Array) -> Self:
        """The column without any bound that these values disprove."""
        return self

    def rules_out(self, values: Array) -> Array:
        """Which of these values, (frames,), cannot be. A gap can."""
        return np.zeros(len(values), bool)


@dataclass(frozen=True, kw_only=True)
class Constant(Column):
    value: float

    def encode(self, values: Array) -> Array:
        return np.zeros((len(values), 0))

    def decode(self, features: Array) -> Array:
        return np.full(features.shape[:-1], self.value)

    def allowing(self, values: Array) -> Self:
        seen = values[~np.isnan(values)]
        return replace(self, value=float(seen[-1])) if len(seen) else self

    def rules_out(self, values: Array) -> Array:
        return np.asarray(np.abs(values - self.value) > 0)


@dataclass(frozen=True, kw_only=True)
class Amount(Column):
    """A number. A `power` below 1 takes out skew from `bottom` to `top`, and is straight beyond."""

    power: float = 1.0
    offset: float = 1.0
    bottom: float = 0.0
    top: float = 1.0
    low: float = -np.inf
    high: float = np.inf
    whole: bool = False
    declared: bool = False

    is_amount, wants_mean = True, False

    def encode(self, values: Array) -> Array:
        if self.power == 1:
            return values[:, None]
        within = values.clip(self.bottom, self.top) / self.offset + 1
        beyond = values / self.offset + 1 - within
        return np.asarray(within**self.power + beyond * self.power * within ** (self.power - 1))[:, None]

    def decode(self, features: Array) -> Array:
        values = features[..., 0].astype(np.float64)
        if self.power != 1:
            bent = values.clip(*(np.array([self.bottom, self.top]) / self.offset + 1) ** self.power)
            within = bent ** (1 / self.power)
            values = (within + (values - bent) / (self.power * within ** (self.power - 1)) - 1) * self.offset
        return np.asarray((np.rint(values) if self.whole else values).clip(self.low, self.high) + 0.0)

    def allowing(self, values: Array) -> Self:
        low = -np.inf if (values < self.low).any() and not self.declared else self.low
        high = np.inf if (values > self.high).any() else self.high
        return replace(self, low=low, high=high, whole=self.whole and not (values % 1 > 0).any())

    def rules_out(self, values: Array) -> Array:
        # A count cannot be negative, but a measurement that has not been so far may meet its first frost.
        below = values < self.low
        return np.asarray((below & self.declared) | _if_rare(below & self.whole) | _if_rare(values > self.high))


@dataclass(frozen=True, kw_only=True)
class Angle(Column):
    low: float
    period: float
    bounded: bool = True  # if the training data kept to one turn

    def encode(self, values: Array) -> Array:
        radians = values * (2 * np.pi / self.period)
        return np.column_stack([np.sin(radians), np.cos(radians)])

    def decode(self, features: Array) -> Array:
        return self.wrapped(np.arctan2(features[..., 0], features[..., 1], dtype=float) * (self.period / (2 * np.pi)))

    def rules_out(self, values: Array) -> Array:
        return np.asarray(self.bounded & (np.abs((values - self.low) / self.period - 0.5) > 0.502))

    def wrapped(self, values: Array) -> Array:
        # Twice, since a tiny negative number rounds to the period itself.
        return np.asarray((values - self.low) % self.period % self.period + self.low)

    def turn(self, values: Array, start: Array) -> Array:
        """The shorter way round from `start` to `values`."""
        return np.asarray((values - start + self.period / 2) % self.period - self.period / 2)


@dataclass(frozen=True, kw_only=True)
class Choice(Column):
    """One of a few `levels`: a feature for each, or of two levels for the second alone."""

    levels: Array
    curve: Array = field(default_factory=lambda: np.array([[0.0, 1.0], [0.0, 1.0]]))

    def encode(self, values: Array) -> Array:
        chosen = values[:, None] == self.levels
        return np.where(chosen.any(axis=1, keepdims=True), chosen, np.nan)[:, int(len(self.levels) == 2) :]

    def decode(self, features: Array) -> Array:
        return np.asarray(self.levels[self._each_level(features).argmax(axis=-1)])

    def draw(self, centre: Array, samples: Array, ranks: Array) -> Array:
        chances = np.interp(self._each_level(centre), *self.curve) + 1e-9
        edges = np.cumsum(chances, axis=1) / chances.sum(axis=1, keepdims=True)
        return np.asarray(self.levels[(ranks[..., -1:] > edges[:, :-1]).sum(axis=2)])

    def calibrated(self, forecasts: Array, outcomes: Array) -> Self:
        return replace(self, curve=_chance_curve(self._each_level(forecasts), self._each_level(outcomes)))

    def _each_level(self, features: Array) -> Array:
        return np.concatenate([1 - features, features], axis=-1) if len(self.levels) == 2 else features


@dataclass(frozen=True, kw_only=True)
class MostlyZero(Column):
    """Whether there is any, and the root of how much. `ratios` are quantiles of that root over its forecast."""

    least: float
    typical: float
    high: float = np.inf
    whole: bool = False
    curve: Array = field(default_factory=lambda: np.array([[0.0, 1.0], [0.0, 1.0]]))
    ratios: Array = field(default_factory=lambda: np.array([0.5, 1.5]))

    def encode(self, values: Array) -> Array:
        return np.column_stack([np.sign(values.clip(0)), np.sqrt(values.clip(0))])

    def decode(self, features: Array) -> Array:
        return self._amounts(features[..., 0] > 0.5, self._root_if_any(features))

    def draw(self, centre: Array, samples: Array, ranks: Array) -> Array:
        chance = np.interp(centre[:, 0], *self.curve) + 1e-9
        among_wet = (ranks[..., 1] - 1) / chance + 1
        ratios = np.interp(among_wet, np.linspace(0, 1, len(self.ratios)), self.ratios)
        return self._amounts(among_wet > 0, ratios * self._root_if_any(centre))

    def calibrated(self, forecasts: Array, outcomes: Array) -> Self:
        wet = outcomes[:, 0] > 0.5
        ratios = outcomes[wet, 1] / self._root_if_any(forecasts[wet]) if wet.sum() > 5 else self.ratios
        shares = np.linspace(0.002, 0.998, _KNOTS)
        return replace(self, curve=_chance_curve(forecasts[:, 0], wet), ratios=np.quantile(ratios, shares))

    def allowing(self, values: Array) -> Self:
        return replace(self, high=np.inf) if (values > self.high).any() else self

    def rules_out(self, values: Array) -> Array:
        return np.asarray((values < 0) | _if_rare(values > self.high))

    def _root_if_any(self, features: Array) -> Array:
        chance, root = features[..., 0].clip(0, 1), features[..., 1].clip(0)
        return np.asarray((root + 0.1 * self.typical) / (chance + 0.1))

    def _amounts(self, wet: Array, roots: Array) -> Array:
        amounts = np.square(roots, dtype=float).clip(self.least, self.high)
        return np.where(wet, np.rint(amounts) if self.whole else amounts, 0.0)


def _if_rare(beyond: Array) -> Array:
    return np.asarray(beyond & (beyond.sum() <= max(_DISPROOF[0], _DISPROOF[1] * len(beyond))))


def _chance_curve(forecasts: Array, outcomes: Any) -> Array:
    """How often it happened, for each size of forecast, made monotone: (2, knots)."""
    from scipy.optimize import isotonic_regression

    order = np.argsort(forecasts, axis=None)
    n_bins = int(np.clip(np.sqrt(len(order)) / 2, 2, _KNOTS))
    x, y = ([part.mean() for part in np.array_split(a.ravel()[order], n_bins)] for a in (forecasts, outcomes))
    return np.array([x, isotonic_regression(y).x.clip(1 / len(order), 1 - 1 / len(order))])
