"""Generated motion beside real motion, style by style."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tsbm.datasets import Motion
from tsbm.errors import TsbmError
from tsbm.motion.curves import Array
from tsbm.motion.measures import FIGURES, FPS, Yardstick, at_measuring_rate, figures, moving_spans, windows
from tsbm.motion.rig import Rig
from tsbm.motion.takes import Clips, Take, gather

if TYPE_CHECKING:
    from tsbm.motion.model import MotionModel

_STRETCH = 30 * FPS
_UNITS = ("m/s", "m", "m/s", "m/s^3", "m/s^3")
_FORMATS = (".2f", ".3f", ".3f", ".0f", ".0f")


@dataclass(frozen=True)
class Scores:
    """One style's measures. `generated`, `real` and `ratios` each hold speed, swing, slide, jerk and pops.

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
        """The median style's ratio of generated to real speed, swing, slide, jerk or pops."""
        return float(np.median([scores.ratios[figure] for scores in self.values()]))

    def __repr__(self) -> str:
        rows = [["style", "still walking", "style kept", *map(" ".join, zip(FIGURES, _UNITS, strict=True))]]
        for style, scores in self.items():
            pairs = [
                f"{scores.generated[name]:{form}} / {scores.real[name]:{form}}"
                for name, form in zip(FIGURES, _FORMATS, strict=True)
            ]
            rows.append([style, "yes" if scores.still_walking else "NO", _share(scores.style_kept), *pairs])
        medians = [f"x {self.median(name):.2f}" for name in FIGURES]
        rows.append(["all", f"{self.n_still_walking} of {len(self)}", _share(self.style_kept), *medians])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
        return "\n".join([*lines, "Pairs are generated / real; x is the median style's ratio."])


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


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
        yardstick = Yardstick.fit(real)
    styles = [style for style in model.styles_ if style in yardstick.styles]
    if not styles:
        raise TsbmError(
            f"The clips are labelled {', '.join(yardstick.styles)}, but the model's styles are "
            f"{', '.join(model.styles_)}; label the clips as in training."
        )
    generated = [model.generate(seconds=seconds, style=style, random_state=random_state) for style in styles]
    return _judge(gather([clip.replace(source="The motion") for clip in generated], rig=rig), yardstick)


def compare(generated_clips: Clips, real_clips: Clips) -> Report:
    """Measure clips made anywhere against real ones of the same rig.

    A clip's intended style is its label, or its `style_weights` if it has none. A blend or a timeline is
    judged against the range between its styles.

    >>> print(compare([model.generate(seed, 60, "cat")], clips))
    """
    real = gather(real_clips)
    return _judge(gather(generated_clips, rig=real[0].body.rig), Yardstick.fit(real))


def moving_part(clip: Motion) -> Motion:
    """The part of a real clip that the measures look at: without a T-pose, and from setting off to stopping.

    >>> print(compare(moving_part(held_out), clips))
    """
    return clip[max(moving_spans(gather(clip)[0]), key=lambda span: span.stop - span.start)]


def _judge(takes: list[Take], yardstick: Yardstick) -> Report:
    groups: dict[str, list[tuple[Array, Array]]] = {}
    for take in takes:
        positions = at_measuring_rate(take.positions, take.clip.fps)
        if len(positions) < 4:
            raise TsbmError(f"{take.name} is too short to measure; give at least {4 / FPS:.2f} s.")
        weights = _intended(take, yardstick.styles)
        name = " + ".join(np.array(yardstick.styles)[weights.any(axis=0)])
        frames = np.linspace(0, len(weights) - 1, len(positions)).round().astype(int)
        groups.setdefault(name, []).append((positions, weights[frames]))
    rig = takes[0].body.rig
    return Report({name: _score(group, yardstick, rig) for name, group in groups.items()})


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


def _score(clips: list[tuple[Array, Array]], yardstick: Yardstick, rig: Rig) -> Scores:
    generated = figures([positions for positions, _ in clips], rig)
    real, ratios = _against(generated, np.concatenate([weights for _, weights in clips]), yardstick)
    walking, kept = True, []
    for positions, weights in clips:
        last = max(len(positions) - _STRETCH, 0)
        for start in {*range(0, last, _STRETCH), last}:
            stretch = slice(start, start + _STRETCH)
            speed, swing = _against(figures([positions[stretch]], rig), weights[stretch], yardstick)[1][:2]
            walking &= bool(0.5 <= speed <= 1.5 and swing > 0.5)
        if len(yardstick.styles) > 1:
            given = zip(windows(len(positions)), yardstick.classify(positions, rig), strict=True)
            kept += [weights[window, style].any() for window, style in given]
    named = (dict(zip(FIGURES, map(float, values), strict=True)) for values in (generated, real, ratios))
    return Scores(next(named), next(named), next(named), walking, float(np.mean(kept)) if kept else None)


def _against(generated: Array, weights: Array, yardstick: Yardstick) -> tuple[Array, Array]:
    """The real figures nearest to these within the range of the styles in play, and the ratios to them."""
    in_play = yardstick.real[weights.any(axis=0)]
    real = np.clip(generated, in_play.min(axis=0), in_play.max(axis=0))
    # Where both are nil, as speed is on a treadmill, they agree.
    return real, (generated + 1e-9) / (real + 1e-9)
