"""Generated motion beside real motion, style by style."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tsbm.datasets import Motion
from tsbm.errors import TsbmError
from tsbm.motion import likeness
from tsbm.motion.curves import Array
from tsbm.motion.measures import (
    FIGURES,
    FPS,
    Yardstick,
    at_measuring_rate,
    depths,
    figures,
    moving_spans,
    penetration,
    windows,
)
from tsbm.motion.rig import Rig
from tsbm.motion.takes import Clips, Take, gather

if TYPE_CHECKING:
    from tsbm.motion.model import MotionModel

_STRETCH = 30 * FPS
_LENGTHS = ("penetration", "variety", "novelty")
# Each figure's unit in the table, its size in that unit, and its format.
_COLUMNS = {
    "speed": ("m/s", 1, ".2f"),
    "swing": ("m", 1, ".3f"),
    "slide": ("m/s", 1, ".3f"),
    "jerk": ("m/s^3", 1, ".0f"),
    "pops": ("m/s^3", 1, ".0f"),
} | dict.fromkeys(_LENGTHS, ("cm", 100, ".1f"))


@dataclass(frozen=True)
class Scores:
    """One style's measures. `generated`, `real` and `ratios` each hold speed, swing, slide, jerk, pops,
    penetration, variety and novelty, in metres and seconds, with NaN for what the clips are too few to tell.

    `style_kept` is None when there is only one style to choose from.
    """

    generated: dict[str, float]
    real: dict[str, float]
    ratios: dict[str, float]
    still_walking: bool
    style_kept: float | None


@dataclass(frozen=True, repr=False)
class Report(Mapping[str, Scores]):
    """The `Scores` of each style. It prints as a table.

    >>> report = evaluate(model)
    >>> report.n_still_walking, report.style_kept, report["cat"].ratios["slide"], report.median("jerk")
    """

    scores: dict[str, Scores]

    def __getitem__(self, style: str) -> Scores:
        return self.scores[style]

    def __iter__(self) -> Iterator[str]:
        return iter(self.scores)

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def n_still_walking(self) -> int:
        """How many styles kept their speed and swing in every 30 s."""
        return sum(scores.still_walking for scores in self.values())

    @property
    def style_kept(self) -> float | None:
        """The mean of the styles' shares."""
        shares = [scores.style_kept for scores in self.values() if scores.style_kept is not None]
        return float(np.mean(shares)) if shares else None

    def median(self, figure: str) -> float:
        """The median style's ratio of generated to real speed, slide or another figure."""
        known = [ratio for scores in self.values() if not math.isnan(ratio := scores.ratios[figure])]
        return float(np.median(known)) if known else math.nan

    def __repr__(self) -> str:
        verdicts = [["yes" if scores.still_walking else "NO", _text(scores.style_kept)] for scores in self.values()]
        in_all = [f"{self.n_still_walking} of {len(self)}", _text(self.style_kept)]
        styles, walking = ["style", *self, "all"], zip(["still walking", "style kept"], *verdicts, in_all, strict=True)
        first = _table([styles, *walking, *map(self._column, FIGURES)])
        second = _table([styles, *map(self._column, _LENGTHS)])
        return (
            f"{first}\n\n{second}\nPairs are generated / real; x is the median style's ratio.\n"
            "Variety and novelty are distances to the nearest 5 s of another run and of the real clips; a replay has 0."
        )

    def _column(self, figure: str) -> list[str]:
        unit, size, form = _COLUMNS[figure]
        pairs = [(scores.generated[figure] * size, scores.real[figure] * size) for scores in self.values()]
        cells = [f"{_text(generated, form)} / {_text(real, form)}" for generated, real in pairs]
        return [f"{figure} {unit}", *cells, f"x {_text(self.median(figure))}"]


def _table(columns: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in columns]
    rows = zip(*columns, strict=True)
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)


def _text(value: float | None, form: str = ".2f") -> str:
    return "-" if value is None or math.isnan(value) else f"{value:{form}}"


def evaluate(
    model: "MotionModel", clips: Clips | None = None, seconds: float = 60, random_state: int | None = 0
) -> Report:
    """Generate `seconds` in each style and measure it against `clips`, or else the model's training clips.

    >>> print(evaluate(tsbm.load("walker.h5")))
    """
    model._check_fitted()
    rig = model.features_.rig
    yardstick = model.yardstick_
    if clips is not None:
        real = gather(clips, model.styles_[0] if len(model.styles_) == 1 else None, rig)
        yardstick = Yardstick.fit(real, math.inf)
    styles = [style for style in model.styles_ if style in yardstick.styles]
    if not styles:
        raise TsbmError(
            f"The clips are labelled {', '.join(yardstick.styles)}, but the model's styles are "
            f"{', '.join(model.styles_)}; label the clips as in training."
        )

    def runs(state: int | None) -> list[Take]:
        generated = [model.generate(seconds=seconds, style=style, random_state=state) for style in styles]
        return gather([clip.replace(source="The motion") for clip in generated], rig=rig)

    first, second = (
        _grouped(runs(state), yardstick, np.reshape(model.home_["floor"], 3))
        for state in (random_state, None if random_state is None else random_state + 1)
    )
    return Report({name: _score(group, second[name], yardstick, rig) for name, group in first.items()})


def compare(generated_clips: Clips, real_clips: Clips) -> Report:
    """Measure clips made anywhere against real ones of the same rig.

    A clip's intended style is its label, or its `style_weights` if it has none. A blend or a timeline is
    judged against the range between its styles.

    >>> print(compare([model.generate(seed, 60, "cat")], clips))
    """
    real = gather(real_clips)
    rig, yardstick = real[0].body.rig, Yardstick.fit(real, math.inf)
    groups = _grouped(gather(generated_clips, rig=rig), yardstick)
    return Report({name: _score(group, [], yardstick, rig) for name, group in groups.items()})


def moving_part(clip: Motion) -> Motion:
    """The part of a real clip that the measures look at: without a T-pose, and from setting off to stopping.

    >>> print(compare(moving_part(held_out), clips))
    """
    return clip[max(moving_spans(gather(clip)[0]), key=lambda span: span.stop - span.start)]


@dataclass(frozen=True)
class _Run:
    """A clip at the measuring rate, with its `(frames, styles)` weights and how far it reaches below the floor."""

    positions: Array
    weights: Array
    depths: Array


def _grouped(takes: list[Take], yardstick: Yardstick, floor: Array | None = None) -> dict[str, list[_Run]]:
    groups: dict[str, list[_Run]] = {}
    for take in takes:
        positions = at_measuring_rate(take.positions, take.clip.fps)
        if len(positions) < 4:
            raise TsbmError(f"{take.name} is too short to measure; give at least {4 / FPS:.2f} s.")
        weights = _intended(take, yardstick.styles)
        name = " + ".join(np.array(yardstick.styles)[weights.any(axis=0)])
        frames = np.linspace(0, len(weights) - 1, len(positions)).round().astype(int)
        groups.setdefault(name, []).append(_Run(positions, weights[frames], depths(take, floor=floor)))
    return groups


def _intended(take: Take, styles: list[str]) -> Array:
    """`(frames, styles)` weights."""
    clip = take.clip
    given = clip.style_weights if clip.label is None else None
    weights = {style: w for style, w in (given or {take.style: np.ones(len(clip))}).items() if w.any()}
    for style in weights.keys() - set(styles):
        raise TsbmError(
            f"{take.name} has the style {style!r}, but the real clips have {', '.join(styles)}; "
            "label it as one of them, or add real clips of its style."
        )
    return np.column_stack([weights.get(style, np.zeros(len(clip))) for style in styles])


def _score(runs: list[_Run], reruns: list[_Run], yardstick: Yardstick, rig: Rig) -> Scores:
    """Measure `runs`. The `reruns` count only towards variety."""
    in_play = np.concatenate([run.weights for run in runs]).max(axis=0) > 0
    own = np.append(figures([run.positions for run in runs], rig), penetration([run.depths for run in runs]))
    nearest = _nearest(own, np.column_stack([yardstick.real, yardstick.penetrations])[in_play])
    sketches, real_sketches = [yardstick.sketch(run.positions) for run in runs + reruns], yardstick.sketches_of(in_play)
    apart = likeness.variety(sketches, real_sketches), likeness.novelty(sketches[: len(runs)], real_sketches)
    generated, real = np.hstack([[own, nearest], np.transpose(apart)])
    walking, kept = True, []
    for run in runs:
        positions, weights = run.positions, run.weights
        last = max(len(positions) - _STRETCH, 0)
        for start in {*range(0, last, _STRETCH), last}:
            stretch = slice(start, start + _STRETCH)
            found = figures([positions[stretch]], rig)
            speed, swing = _ratios(found, _nearest(found, yardstick.real[weights[stretch].any(axis=0)]))[:2]
            walking &= bool(0.5 <= speed <= 1.5 and swing > 0.5)
        if len(yardstick.styles) > 1:
            given = zip(windows(len(positions)), yardstick.classify(positions, rig), strict=True)
            kept += [weights[window, style].any() for window, style in given]
    named = (
        dict(zip(_COLUMNS, map(float, values), strict=True)) for values in (generated, real, _ratios(generated, real))
    )
    return Scores(next(named), next(named), next(named), walking, float(np.mean(kept)) if kept else None)


def _nearest(generated: Array, styles: Array) -> Array:
    """The real figures nearest to these within the range of some styles' `(styles, figures)`."""
    return np.clip(generated, styles.min(axis=0), styles.max(axis=0))


def _ratios(generated: Array, real: Array) -> Array:
    # Where both are nil, as speed is on a treadmill, they agree.
    return (generated + 1e-9) / (real + 1e-9)
