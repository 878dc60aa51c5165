"""Train MotionModel with its default settings, and measure styles, blends, transitions, steering and loops.

    TSBM_DATA=/path/to/data python benchmarks/motion_quality.py [--model crbm] [--runs 3] [CASE ...]

The CMU sets are read from TSBM_DATA, or else downloaded. Each figure is the worst of the runs.
"""

import argparse
import functools
import itertools
import logging

import numpy as np
from forecasting import print_head, print_row
from scipy.stats import spearmanr

from tsbm import MotionModel, datasets
from tsbm.datasets import Motion, walkers
from tsbm.motion import circle, compare, figure_of_eight

ANGLES = np.linspace(0, 2 * np.pi, 241)
PATHS = {
    "circle": circle(3),
    "eight": figure_of_eight(2),
    # A figure of eight, 8 m long, that bends more sharply.
    "lemniscate": np.column_stack([4 * np.sin(ANGLES), 2 * np.sin(2 * ANGLES)]),
}

clips_of = functools.cache(datasets.load)


class Run:
    """One random state. Each case yields titles with a `Report`, or with named figures."""

    def __init__(self, name, random_state):
        self.name, self.random_state, self.real = name, random_state, clips_of("cmu-styles")

    def fit(self, clips, styles=None):
        return MotionModel(self.name, random_state=self.random_state).fit(clips, styles)

    @functools.cached_property
    def model(self):
        return self.fit(self.real)

    def generate(self, seconds, style, **asked):
        return self.model.generate(None, seconds, style, self.random_state, **asked).resample(30)

    def styles(self, seconds=600):
        made = [self.generate(seconds, style) for style in self.model.styles_]
        yield "ten minutes a style", (report := compare(made, self.real))
        yield "ten minutes a style", {"least novelty, cm": -100 * min(s.generated["novelty"] for s in report.values())}

    def seeds(self):
        seeds = [clip.resample(30).replace(label=None) for clip in self.real]
        made = [
            self.model.generate(seed, 60, random_state=2 * self.random_state + run).replace(label=clip.label)
            for seed, clip in zip(seeds, self.real, strict=True)
            for run in range(2)
        ]
        yield "two runs from each seed", (report := compare(made, self.real))
        apart = -100 * min(scores.generated["variety"] for scores in report.values())
        yield "two runs from each seed", {"least variety, cm": apart}

    def blends(self, seconds=60):
        pairs = itertools.combinations(self.model.styles_, 2)
        yield "45 blends", compare([self.generate(seconds, dict.fromkeys(pair, 1)) for pair in pairs], self.real)

    def sweeps(self):
        def posture(clip):
            points = clip[::4].positions()
            return np.linalg.norm(points[:, None] - points[:, :, None], axis=3).mean(axis=0).ravel()

        real, shares, found = {clip.label: posture(clip) for clip in self.real}, np.linspace(0, 1, 7), []
        for first, second in itertools.combinations(real, 2):
            made = [self.generate(6, {first: 1 - share, second: share}) for share in shares]
            found.append(spearmanr(shares, [posture(clip) @ (real[second] - real[first]) for clip in made])[0])
        yield "45 sweeps of a blend", {"least rank correlation": -min(found)}

    def transitions(self):
        pairs = list(itertools.permutations(self.model.styles_, 2))
        times = np.random.default_rng(self.random_state).integers(90, 150, len(pairs))
        made = [
            self.generate(12, [(0, a), (time / 30, b)])[time - 45 :] for (a, b), time in zip(pairs, times, strict=True)
        ]
        yield "90 transitions, 4 s around each", compare([clip[:120] for clip in made], self.real)
        # The change ends 75 frames in. This window of 2 s ends 3 s after that.
        after = compare([clip[105:165] for clip in made], self.real)
        yield "90 transitions, 3 s after", {"classified as the new style": -round(90 * after.style_kept)}

    def paths(self):
        for (name, path), speed in itertools.product(PATHS.items(), (None, 1.0)):
            speeds = {style: speed or self.model.stream(style=style).speed for style in self.model.styles_}
            made = [self.generate(60, style, speed=speeds[style], path=path) for style in speeds]
            title = f"{name}, {'1 m/s' if speed else 'own speed'}"
            yield title, compare(made, self.real)
            yield title, {"mean gap, m": max(gap(clip, path, speeds[clip.label]) for clip in made)}

    def turns(self):
        for turn in 20, -45:
            made = [self.generate(30, style, turn=turn) for style in self.model.styles_]
            yield f"turning {turn} degrees a second", compare(made, self.real)

    def straight_walks(self):
        walks = [clip for clip in clips_of("cmu-walk-run") if clip.label == "walk"]
        model = self.fit(walks)
        for (name, path), speed in itertools.product(PATHS.items(), (1.0, 1.3)):
            made = model.generate(None, 60, None, self.random_state, speed=speed, path=path)
            yield f"straight walks only, {name}, {speed} m/s", compare(made, walks)
            yield f"straight walks only, {name}, {speed} m/s", {"mean gap, m": gap(made, path, speed)}

    def loops(self):
        rounds, seams = [], []
        for style in self.model.styles_:
            loop = self.generate(4, style, loop=True)
            onward = np.zeros(loop.values.shape[1])
            onward[2] = self.model.stream(style=style).speed * loop.duration / loop.metres_per_unit
            rounds.append(Motion.join([loop.replace(values=loop.values + lap * onward) for lap in range(3)]))
            seams.append(rounds[-1][len(loop) - 15 : len(loop) + 15])
        yield "loops of 4 s, three times round", compare(rounds, self.real)
        yield "loops of 4 s, the second around the seam", compare(seams, self.real)

    def values(self):
        inside, beyond = [(1.0, 1.2), (0.85, 1.35), (1.2, 1.05), (0.7, 1.2)], [(1.45, 1.5), (0.55, 0.85), (1.4, 1.2)]
        taught = [pair for pair in itertools.product((0.7, 1.0, 1.3), (1.0, 1.2, 1.4)) if pair not in inside]
        clips = [walkers.walk("normal", 12, *pair, random_state=number) for number, pair in enumerate(taught)]
        model = self.fit(clips, [{"speed": speed, "stride": stride} for speed, stride in taught])
        for title, pairs in ("inside", inside), ("beyond", beyond):
            made = [model.generate(None, 40, {"speed": a, "stride": b}, self.random_state) for a, b in pairs]
            misses = 100 * np.abs(np.array([speed_and_stride(clip) for clip in made]) / pairs - 1).max(axis=0)
            yield f"walkers, {title} the trained range", {"speed off, %": misses[0], "stride off, %": misses[1]}

    def other_sets(self):
        clips = clips_of("cmu-walk-run")
        seeds, rest = clips[::4], [clip for number, clip in enumerate(clips) if number % 4]
        for title, styles in {"labelled": None, "one label": "any"}.items():
            model = self.fit(rest, styles)
            made = [model.generate(seed.replace(label=None), 30, random_state=self.random_state) for seed in seeds]
            made = [clip.replace(label=seed.label) for clip, seed in zip(made, seeds, strict=True)]
            yield f"cmu-walk-run, {title}, held-out seeds", compare(made, rest)
        for title, clips in {"walkers": clips_of("walkers"), "the cat's clip alone": self.real[:1]}.items():
            model = self.fit(clips)
            yield title, compare([model.generate(None, 60, style, self.random_state) for style in model.styles_], clips)


CASES = "styles seeds blends sweeps transitions paths turns straight_walks loops values other_sets"


def gap(clip, path, speed):
    """The hips' mean distance from a point that goes round the path at this speed."""
    reached = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1)))
    along = speed * np.arange(len(clip)) / clip.fps % reached[-1]
    wanted = np.column_stack([np.interp(along, reached, axis) for axis in path.T])
    return np.linalg.norm(clip.positions()[:, 0, ::2] * clip.metres_per_unit - wanted, axis=1).mean()


def speed_and_stride(clip):
    """Measured from positions alone: a stride ends whenever the left foot passes the right."""
    points = clip.positions()[..., ::2]
    hips, left, right = (points[:, clip.names.index(name)] for name in ("Hips", "LeftFoot", "RightFoot"))
    passes = np.flatnonzero(np.diff(np.sign(((left - right) * np.gradient(hips, axis=0)).sum(axis=1))) > 0)
    strides = np.linalg.norm(np.diff(hips[passes], axis=0), axis=1)
    return strides.sum() / (passes[-1] - passes[0]) * clip.fps, strides.mean()


def summary(reports):
    """Still walking, style kept, then the median and the worst style's slide, jerk and pops."""
    slide, jerk, pops = (
        np.array([[scores.ratios[name] for scores in report.values()] for report in reports])
        for name in ("slide", "jerk", "pops")
    )
    kept = [report.style_kept for report in reports if report.style_kept is not None]
    middle = np.median(jerk, axis=1)
    return (
        f"{min(report.n_still_walking for report in reports)} of {len(reports[0])}",
        f"{min(kept):.2f}" if kept else "-",
        f"{np.median(slide, axis=1).max():.2f} ({slide.max():.2f})",
        f"{' to '.join(dict.fromkeys(f'{x:.2f}' for x in (middle.min(), middle.max())))} ({jerk.max():.2f})",
        f"{np.median(pops, axis=1).max():.2f} ({pops.max():.2f})",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=CASES.split(), help=f"of {CASES}")
    parser.add_argument("--model", help="a name in tsbm.temporal.MODELS")
    parser.add_argument("--runs", type=int, default=3, help="how many random states")
    options = parser.parse_args()
    logging.getLogger("tsbm").setLevel(logging.ERROR)

    reports, figures = {}, {}
    for random_state in range(options.runs):
        run = Run(options.model, random_state)
        for title, found in itertools.chain.from_iterable(getattr(run, case)() for case in options.cases):
            if isinstance(found, dict):
                for name, value in found.items():
                    figures.setdefault((title, name), []).append(value)
            else:
                reports.setdefault(title, []).append(found)

    print("Ratios to real motion are the median style's, with the worst style's in brackets.\n")
    print_head("case", "still walking", "style kept", "slide", "jerk", "pops")
    for title, found in reports.items():
        print_row(title, *summary(found))
    print()
    print_head("case", "figure", "worst")
    for names, values in figures.items():
        # A figure that should be high comes negated, so that the largest is always the worst.
        print_row(*names, f"{abs(max(values)):.3g}")


if __name__ == "__main__":
    main()
