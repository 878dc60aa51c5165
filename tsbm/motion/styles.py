"""The styles that a model knows: names to blend, or real values such as speed and stride.

Either way a request is a *mix*, a vector over the `axes`, and comes down to a weight for each trained style.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tsbm.errors import TsbmError
from tsbm.motion.curves import Array
from tsbm.motion.timeline import is_amount, is_number

Blend = str | Mapping[str, float] | float | Sequence[float]
Style = Blend | Sequence[tuple[float, Blend]]

# How far values may lie outside the trained range, as a share of it, and how large the weights may grow in all.
_BEYOND, _MOST_WEIGHT = 0.5, 6.0
_NOISE = 0.01


@dataclass(frozen=True)
class Names:
    """Styles that are blended by name."""

    names: list[str]

    @property
    def axes(self) -> list[str]:
        return self.names

    def read(self, blend: Any) -> tuple[Array, str | None]:
        """The mix that a name or a `{name: weight}` asks for, and what to say if it is not quite that."""
        if isinstance(blend, list | tuple | np.ndarray):
            raise TsbmError(
                f"Cannot read the style {blend!r}; give a name, a blend such as {{{self.names[0]!r}: 0.7, ...}} "
                f"or, to generate, a timeline such as [(0, {self.names[0]!r}), (8, ...)]."
            )
        weights = [0.0] * len(self.names)
        for name, weight in blend.items() if isinstance(blend, Mapping) else [(blend, 1.0)]:
            if str(name) not in self.names:
                raise TsbmError(f"Unknown style {str(name)!r}; this model knows {', '.join(self.names)}.")
            if not is_amount(weight):
                raise TsbmError(f"Style {name!r} has the weight {weight!r}; give a number, zero or more.")
            weights[self.names.index(str(name))] += float(weight)
        if not (most := max(weights)):
            raise TsbmError("The blend has no weight above zero; give at least one style a positive weight.")
        shares = [weight / most for weight in weights]
        return np.array(shares) / sum(shares), None

    def weights(self, mix: Array) -> Array:
        """The `(styles,)` weights of a mix, which sum to 1."""
        return mix

    def carried(self, last: Mapping[str, float]) -> Array | None:
        """The mix that generated motion ended on, if it is one of these styles'."""
        weights = np.array([last.get(name, 0.0) for name in self.names])
        return np.asarray(weights / weights.sum()) if weights.sum() > 0.999 else None

    def label(self, mixes: Array) -> str | None:
        """What to call motion with these `(frames, axes)` mixes."""
        (used,) = (mixes[0] if len(mixes) == 1 else mixes.max(axis=0)).nonzero()
        return self.names[used[0]] if len(used) == 1 else None


@dataclass(frozen=True)
class Values:
    """Real-valued styles: the trained ones are the rows of `points`, and `names` spell them out.

    Any other point is a weighted sum of them: a plane through all, bent to pass near each.
    """

    names: list[str]
    axes: list[str]
    points: Array

    @cached_property
    def _limits(self) -> tuple[Array, Array]:
        low, high = self.points.min(axis=0), self.points.max(axis=0)
        margin = _BEYOND * (high - low)
        # A speed or a length must not be drawn out to nothing.
        return np.where(low > 0, np.maximum(low - margin, low / 2), low - margin), high + margin

    @cached_property
    def _fit(self) -> tuple[Array, Array, Array, Array, Array]:
        centre, scale = self.points.mean(axis=0), 2 / np.maximum(np.ptp(self.points, axis=0), 1e-12)
        places = (self.points - centre) * scale
        design = np.column_stack([np.ones(len(places)), places])
        plane = np.linalg.pinv(design, 1e-3)
        nearness = np.exp(-((places[:, None] - places) ** 2).sum(axis=2) / 2) + _NOISE * np.eye(len(places))
        return centre, scale, places, plane, np.linalg.solve(nearness, np.eye(len(places)) - design @ plane)

    def read(self, values: Any) -> tuple[Array, str | None]:
        """The point that `{name: value}` or numbers ask for, and what to say if it has been clamped."""
        if isinstance(values, str) and values in self.names:
            return self.points[self.names.index(values)], None
        given = as_values(values)
        if given is not None and not isinstance(values, Mapping) and len(given) == len(self.axes):
            given = dict(zip(self.axes, given.values(), strict=True))
        if not given or given.keys() - set(self.axes):
            raise TsbmError(f"Cannot read the style {values!r}; this model takes values such as {self.names[0]}.")
        centre = self._fit[0]
        asked = np.array([given.get(axis, usual) for axis, usual in zip(self.axes, centre, strict=True)])
        point = asked.clip(*self._limits)
        while np.abs(self.weights(point)).sum() > _MOST_WEIGHT + 1 and np.abs(point - centre).max() > 1e-9:
            point = centre + 0.9 * (point - centre)
        if (point == asked).all():
            return point, None
        return (
            point,
            f"The style {spelled(self.axes, asked)} is too far from the clips; using {self.label(point[None])}.",
        )

    def weights(self, mix: Array) -> Array:
        """The `(styles,)` weights of a point, which sum to 1. Some may be negative."""
        centre, scale, places, plane, bend = self._fit
        place = (mix - centre) * scale
        return np.asarray(plane[0] + place @ plane[1:] + np.exp(-((places - place) ** 2).sum(axis=1) / 2) @ bend)

    def carried(self, last: Mapping[str, float]) -> Array | None:
        """The values that generated motion ended on, if they are these."""
        return self.read(last)[0] if set(last) == set(self.axes) else None

    def label(self, mixes: Array) -> str | None:
        """What to call motion with these `(frames, axes)` values."""
        return spelled(self.axes, mixes[0]) if (mixes == mixes[0]).all() else None


def spelled(axes: Sequence[str], point: Any) -> str:
    """Values as the command line takes them: "speed:1.2,stride:1.4"."""
    return ",".join(f"{axis}:{value:g}" for axis, value in zip(axes, point, strict=True))


def as_values(style: Any) -> dict[str, float] | None:
    """Named numbers from a mapping, a list of numbers or one number; None if `style` is anything else."""
    if not isinstance(style, Mapping):
        numbers = np.atleast_1d(np.asarray(style, dtype=object))
        style = {"value" if len(numbers) == 1 else f"value{at + 1}": number for at, number in enumerate(numbers)}
    return {str(name): float(value) for name, value in style.items()} if all(map(is_number, style.values())) else None


def learn_styles(given: Sequence[Any], clips: Sequence[str]) -> tuple[list[str], dict[str, dict[str, float]]]:
    """Each clip's style by name and, if the styles are real values, each name's. Whole numbers are names."""
    if not any(isinstance(style, Mapping | list | tuple | np.ndarray | float | np.floating) for style in given):
        return [str(style) for style in given], {}
    found: list[dict[str, float]] = []
    for style, clip in zip(given, clips, strict=True):
        values = as_values(style)
        if not values or (found and values.keys() != found[0].keys()):
            raise TsbmError(
                f"{clip} has the style {style!r}; give every clip a name, or every clip finite numbers "
                "for the same values, as in {'speed': 1.2, 'stride': 1.4}."
            )
        found.append(values)
    axes = list(found[0])
    names = [spelled(axes, [values[axis] for axis in axes]) for values in found]
    return names, {name: {axis: values[axis] for axis in axes} for name, values in zip(names, found, strict=True)}
