"""Filling gaps, denoising and in-betweening on held-out clips, beside tuned baselines.

    TSBM_DATA=/path/to/data python benchmarks/repair.py [cmu35] [validation] [cmu137]

cmu35 holds out trials 18 and 29. `validation` holds out six others instead, and cmu137 the last third of each clip.
All methods get clips at 30 fps. Each baseline is given the settings that do best on the very cases it is scored on,
which flatters it. Errors are mean distances of the affected joints and End Sites from their true places, in cm.
"""

import itertools
import logging
import sys
import time

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.interpolate import CubicSpline
from scipy.signal import butter, sosfiltfilt

import tsbm
from tsbm import datasets, motion
from tsbm.motion import damage

FPS = GAP = 30
PARTS = ("left leg", "right leg", "upper body", None)
TEST, VALIDATION = (18, 29), (5, 17, 20, 24, 31, 33)


def split(name):
    """Return the training clips, and the held-out ones at 30 fps."""
    if name == "cmu137":
        moving = [motion.moving_part(clip) for clip in datasets.load("cmu-styles")]
        return [c[: 2 * len(c) // 3] for c in moving], [c[2 * len(c) // 3 :: 4].replace(label="all") for c in moving]
    trials = {int(clip.source[-6:-4]): clip for clip in datasets.load("cmu-walk-run")}
    held_out = TEST if name == "cmu35" else VALIDATION
    return [clip for n, clip in trials.items() if n not in TEST + held_out], [trials[n][1::4] for n in held_out]


def centimetres(clip, truth, frames=slice(None), joints=slice(None)):
    apart = clip[frames].positions(end_sites=True) - truth[frames].positions(end_sites=True)
    return 100 * truth.metres_per_unit * np.linalg.norm(apart[:, joints], axis=2).mean()


class Gap:
    """One part of a clip, or all of it, missing for a second. Baselines work on the model's pose features."""

    def __init__(self, features, clip, part, start):
        self.features, self.clip, self.part, self.frames = features, clip, part, slice(start, start + GAP)
        self.channels = damage.named(clip, part, self.frames, None)
        joints = np.unique(damage.owners(clip)[self.channels[start]])
        tips = [len(clip.names) + at for at, (joint, _) in enumerate(clip.skeleton.end_sites) if joint in joints]
        self.points, self.columns = [*joints, *tips], np.isin(features.joints, [clip.names[j] for j in joints])
        self.rows, self.anchor = features.encode(clip)
        self.rows[self.frames, self.columns] = np.nan

    def error(self, clip):
        return centimetres(clip, self.clip, self.frames, self.points)

    def error_of(self, guess):
        """Score (GAP, features) rows. A path that ends astray is sheared to arrive."""
        rows = self.rows.copy()
        rows[self.frames, self.columns] = guess[:, self.columns]
        values, stop = self.features.decode(rows, self.anchor, FPS).values, self.frames.stop
        values[self.frames, :3] += np.outer(np.arange(1, GAP + 1) / (GAP + 1), (self.clip[stop] - values[stop])[:3])
        return self.error(self.clip.replace(values=values))

    def interpolated(self):
        """Yield straight lines, then cubic splines."""
        known, inside = np.flatnonzero(~np.isnan(self.rows).any(axis=1)), np.arange(len(self.rows))[self.frames]
        yield np.transpose([np.interp(inside, known, column) for column in self.rows[known].T])
        yield CubicSpline(known, self.rows[known], bc_type="natural")(inside)


class Neighbours:
    """The mean of the k nearest windows, either one for the whole gap or one about each frame."""

    def __init__(self, features, clips):
        moving = [motion.moving_part(clip) for clip in clips]
        sequences = [features.transform(clip[start::4])[1:] for clip in moving for start in range(4)]
        self.rows, self.resolution = np.concatenate(sequences), features.resolution
        self.remaining = np.concatenate([np.arange(len(rows), 0, -1) for rows in sequences])

    def guesses(self, gap):
        """Yield a guess for each setting, from a frame before the gap to one after, with and without meeting both."""
        ends = gap.rows[[gap.frames.start - 1, gap.frames.stop]]
        for guess in self._searches(gap):
            yield guess[1:-1]
            yield (guess + np.linspace(*(ends - guess[[0, -1]]), GAP + 2))[1:-1]

    def _searches(self, gap):
        reach, spread = 8, self.rows.std(axis=0) + 1e-6
        asked = np.pad(gap.rows, [(reach, reach), (0, 0)], constant_values=np.nan)
        asked = asked[gap.frames.start - 1 : gap.frames.stop + 1 + 2 * reach]
        for scale in spread, self.resolution, np.sqrt(spread * self.resolution):
            ours, theirs = np.nan_to_num(asked / scale), self.rows / scale
            squares = (ours**2).sum(axis=1)[:, None] - 2 * ours @ theirs.T + ~np.isnan(asked) @ (theirs**2).T
            squares = squares.astype(np.float32)
            for context in 0, 2:
                nearest = self._nearest(squares[None, reach - context : len(asked) - reach + context])[0] + context
                yield from (self.rows[nearest[:k, None] + np.arange(GAP + 2)].mean(axis=0) for k in (1, 5, 15, 40))
            for half in 2, 7:
                windows = sliding_window_view(squares[reach - half : len(asked) - reach + half], 2 * half + 1, axis=0)
                nearest = self._nearest(windows.swapaxes(1, 2)) + half
                yield from (self.rows[nearest[:, :k]].mean(axis=1) for k in (5, 15, 40))

    def _nearest(self, squares):
        """The starts of the 40 best windows, from (queries, window, training frames) squared distances."""
        width, n = squares.shape[1], squares.shape[2] - squares.shape[1]
        sums = sum(squares[:, at, at : at + n] for at in range(width)) + np.where(self.remaining[:n] < width, np.inf, 0)
        best = np.argpartition(sums, 40, axis=1)[:, :40]
        return np.take_along_axis(best, np.take_along_axis(sums, best, axis=1).argsort(axis=1), axis=1)


def gaps_in(model, clips, part):
    """Up to six gaps in each clip, or two in each of ten, spread from end to end."""
    count = min(6, 24 // len(clips))
    spans = ((clip, np.unique(np.linspace(3, len(clip) - GAP - 3, count).astype(int))) for clip in clips)
    return [Gap(model.features_, clip, part, start) for clip, starts in spans for start in starts]


def filling(model, training, clips):
    neighbours = Neighbours(model.features_, training)
    print(
        "| missing for 1 s | clips | interpolation | k-NN | k-NN, ends met | fill | less error |\n" + "|---" * 7 + "|"
    )
    for part in PARTS:
        gaps = gaps_in(model, clips, part)
        lines = np.array([[gap.error_of(guess) for guess in gap.interpolated()] for gap in gaps])
        nearest = np.array([[gap.error_of(guess) for guess in neighbours.guesses(gap)] for gap in gaps])
        ours = np.array([[gap.error(model.fill(gap.clip, part, frames=gap.frames))] for gap in gaps])
        labels = np.array([gap.clip.label for gap in gaps])
        tuned = [errors[:, errors.mean(axis=0).argmin()] for errors in (lines, nearest[:, ::2], nearest[:, 1::2], ours)]
        for label in dict.fromkeys([*labels, "all"]):
            *others, own = (errors[(labels == label) | (label == "all")].mean() for errors in tuned)
            cells = " | ".join(f"{error:.2f}" for error in (*others, own))
            print(f"| {part or 'whole frames'} | {label} | {cells} | {1 - own / min(others):.0%} |", flush=True)


def denoising(model, clips):
    print("| noise on every angle | noisy | tuned low-pass | denoise |\n" + "|---" * 4 + "|")
    for degrees in 0, 0.5, 2, 5:
        rng, errors = np.random.default_rng(0), []
        for clip in clips:
            # The root's position gets 5 mm for each degree.
            sizes = [1 if "rotation" in name else 0.005 / clip.metres_per_unit for name in clip.skeleton.channel_names]
            noisy = clip.replace(values=clip.values + rng.normal(0, degrees, clip.values.shape) * sizes)
            filters = (butter(order, hertz, fs=FPS, output="sos") for order in (2, 4) for hertz in range(2, 15))
            filtered = [noisy.replace(values=sosfiltfilt(sos, noisy.values, axis=0)) for sos in filters]
            errors.append([centimetres(one, clip) for one in (noisy, model.denoise(noisy), *filtered)])
        noisy, ours, *filtered = np.mean(errors, axis=0)
        print(f"| {degrees} degrees | {noisy:.2f} | {min(filtered):.2f} | {ours:.2f} |")


def in_betweens(model, clips):
    """Compare the new frames, and four on each side, with the rougher of the two clips."""
    feet = [joint for foot in model.features_.rig.feet for joint in foot]

    def roughness(clip):
        points = clip.positions() * clip.metres_per_unit
        jerks = np.linalg.norm(np.diff(points, 3, axis=0), axis=2).mean(axis=1)
        return jerks, np.linalg.norm(np.diff(points[:, feet][..., ::2], axis=0), axis=2).min(axis=1).mean()

    print("| in-between | largest jerk at a seam / real 99th percentile | slide / real |\n" + "|---" * 3 + "|")
    for seconds in None, 0.5, 1, 3:
        ratios = []
        for a, b in itertools.islice(itertools.permutations(clips, 2), 0, None, 1 + len(clips) // 3):
            jerks, slide = roughness(model.between(a, b, seconds)[len(a) - 4 : 4 - len(b)])
            real = np.max([(np.percentile(own, 99), own_slide) for own, own_slide in map(roughness, (a, b))], axis=0)
            ratios.append([max(*jerks[:6], *jerks[-6:]), slide] / real)
        cells = (f"{np.median(column):.2f}, at most {column.max():.2f}" for column in np.transpose(ratios))
        print(f"| {f'{seconds} s' if seconds else 'default'} | {' | '.join(cells)} |")


def main(*names):
    logging.getLogger("tsbm").setLevel(logging.ERROR)
    for name in names or ("cmu35", "cmu137"):
        training, clips = split(name)
        model = tsbm.MotionModel().fit(training)
        print(f"\n{name}\n")
        filling(model, training, clips)
        denoising(model, clips)
        in_betweens(model, clips)
        started = time.perf_counter()
        model.fill(training[0], "left leg", seconds=(1, 2))
        print(f"Filling a leg in {training[0].duration:.0f} s at 120 fps took {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
