"""The model that repairs pose features: each gait's cycle, and a CRBM of how motion departs from it.

The generator would do worse. It is trained on a noisy past, to stay stable for minutes rather than to be exact, and
it leans on cues that nobody knows inside a gap.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tsbm.motion import rhythm
from tsbm.motion.couplings import Coupling, Departures
from tsbm.motion.curves import Array, ease, running_mean
from tsbm.motion.features import N_TRAVEL
from tsbm.motion.gaits import Passage
from tsbm.motion.smoothing import smoothed
from tsbm.temporal.crbm import CRBM

_ORDER, _UPDATES, _MOST_EPOCHS, _MOST_FRAMES = 3, 2500, 40, 20_000
# Over how many seconds each of these is evened out.
_GAIT_SECONDS, _PHASE_SECONDS, _VIGOUR_SECONDS, _POSTURE_SECONDS, _NEARBY_SECONDS = 0.5, 0.3, 0.3, 2.0, 0.05
_N_PHASES, _SLIPS = 96, np.arange(-3, 4)
_SLIP_COST = 0.008  # of the phase slipping by one step in a frame, in units of the features' mean squared misfit
# In units of a feature's scatter: the most that is usual, and the jitter that training adds. Without that, a model of
# very clean clips would read much into the last digits of others.
_USUAL, _JITTER = 2.0, 0.05


@dataclass(frozen=True)
class Course:
    """What motion would do if it held no surprises: `(frames, features)` rows, how far real ones stray, and phases.

    `postures` is the part of the rows that is the clip's own. `gaits` are `(frames, gaits)` weights, and `gaitless` is
    1 where the motion is like none of them.
    """

    rows: Array
    scales: Array
    phases: Array
    cadences: Array
    postures: Array
    gaits: Array
    gaitless: Array


@dataclass(frozen=True)
class Mender:
    """For each gait: the features' mean and spread, their cycle and scatter about it, and radians of phase a frame.

    `reflection` is the matrix that mirrors a change in features, if the rig has two sides.
    """

    fps: float
    means: Array
    spreads: Array
    cycles: Array
    scatters: Array
    cadences: Array
    resolution: Array
    model: Any = None
    reflection: Array | None = None
    couplings: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def fit(cls, gaits: list[list[Passage]], resolution: Array, fps: float) -> "Mender":
        """Learn from each gait's passages."""
        gaits = [_at_most(group, max(_MOST_FRAMES // len(gaits), 100)) for group in gaits]
        mender = cls._of_cycles(gaits, resolution, fps)
        # Phases are found again as they will be in a damaged clip.
        gaits = [
            [Passage(one.rows, mender.course(one.rows, gait).phases) for one in group]
            for gait, group in enumerate(gaits)
        ]
        mender, departures, random = cls._of_cycles(gaits, resolution, fps), [], np.random.default_rng(0)
        for gait, group in enumerate(gaits):
            for one in group:
                course = mender.course(one.rows, gait, one.phases)
                departures.append(random.normal(((one.rows - course.rows) / course.scales).clip(-4, 4), _JITTER))
        n_epochs = min(1 + 100 * _UPDATES // sum(map(len, departures)), _MOST_EPOCHS)
        order = min(_ORDER, min(map(len, departures)) - 1)
        model = CRBM(n_hidden=32, order=order, n_epochs=n_epochs, validation_fraction=0)
        return replace(mender, model=model.set_params(standardize=False, random_state=0).fit(departures))

    @classmethod
    def _of_cycles(cls, gaits: list[list[Passage]], resolution: Array, fps: float) -> "Mender":
        described = []
        for group in gaits:
            rows = np.concatenate([one.rows for one in group])
            waves, centred = rhythm.harmonics(np.concatenate([one.phases for one in group])), rows - rows.mean(axis=0)
            cycle = np.linalg.solve(waves.T @ waves + 1e-3 * len(rows) * np.eye(waves.shape[1]), waves.T @ centred)
            spread = np.hypot(rows.std(axis=0), resolution)
            # A marker's glitch would swell a standard deviation.
            scatter = np.hypot(1.25 * np.abs(centred - waves @ cycle).mean(axis=0), resolution / 4)
            cadence = np.concatenate([np.diff(one.phases) for one in group]).mean()
            described.append((rows.mean(axis=0), spread, cycle, scatter, cadence))
        means, spreads, cycles, scatters, cadences = map(np.array, zip(*described, strict=True))
        return cls(fps, means, spreads, cycles, scatters, cadences, resolution)

    def to_dict(self) -> dict[str, Any]:
        """The arrays and the model, for saving."""
        return dict(vars(self))

    def fill(self, rows: Array) -> Array:
        """`(frames, features)` with each NaN replaced."""
        course = self.course(rows)
        filled = course.rows + course.scales * self.model.impute((rows - course.rows) / course.scales)
        missing, changes = np.isnan(rows), np.zeros(rows.shape)
        views = self.views(filled, missing, course)
        for limb in (Coupling(**arrays) for arrays in self.couplings.values()):
            # A part of a limb is left alone where the whole has been changed.
            if (absent := (missing & (changes == 0))[:, limb.columns].all(axis=1)).any():
                changes[:, limb.columns] += limb.changes(views, absent, course.gaits, self.fps)
        return np.asarray(filled + (1 - course.gaitless) * course.scales * changes)

    def views(self, rows: Array, missing: Any, course: Course) -> list[Departures]:
        """How the features depart from the cycle, posture and all; then the same in a mirror. A limp keeps its leg."""
        departures = rows - course.rows + course.postures
        own = Departures(departures / course.scales, missing, course.phases)
        if self.reflection is None:
            return [own]
        # A walk's mirror image is half a cycle ahead, and a hop's is not.
        swings = self.cycles[:, :: rhythm.N_HARMONICS]
        alternates = (swings @ self.reflection * swings / self.resolution**2).sum(axis=(1, 2)) < 0
        sources = (self.reflection * self.scatters.mean(axis=0)[:, None]) ** 2
        guessed, phases = missing @ sources > sources.sum(axis=0) / 2, own.phases + np.pi * course.gaits @ alternates
        return [own, Departures(departures @ self.reflection / course.scales, guessed, phases)]

    def denoise(self, rows: Array, noise: Array) -> Array:
        """The features behind rows with this `(features,)` noise. Values that are far out are then left out."""
        course = self.course(rows, noise=noise)
        departures, noise = (rows - course.rows) / course.scales, noise / course.scales
        clean = self.model.denoise(departures, noise)
        if (spikes := np.abs(departures - clean) > 4 * noise + 1e-9).any():
            clean = self.model.denoise(np.where(spikes, np.nan, departures), noise)
        return np.asarray(course.rows + course.scales * clean)

    def course(
        self, rows: Array, gait: int | None = None, phases: Array | None = None, noise: Array | float = 0.0
    ) -> Course:
        """Follow the gait, its phase, its vigour and the posture through features with gaps."""
        known = ~np.isnan(rows)
        weights = self._gaits(rows, known) if gait is None else np.eye(len(self.means))[[gait] * len(rows)]
        means, spreads, cadences = weights @ self.means, weights @ self.spreads, weights @ self.cadences
        # What moves the figure most has the most say.
        say = known / (spreads * self.resolution + noise**2)
        say /= (spreads / self.resolution).sum(axis=1, keepdims=True)
        centred = np.where(known, rows - means, 0)
        if phases is None:
            phases = self._phases(centred, say, weights.argmax(axis=1), cadences)
        waves, cycle = rhythm.harmonics(phases), np.zeros(rows.shape)
        for one in np.flatnonzero(weights.any(axis=0)):
            cycle += weights[:, [one]] * (waves @ self.cycles[one])
        # A figure that stands has no swing, and goes nowhere.
        cycle[:, :N_TRAVEL] += means[:, :N_TRAVEL]
        means[:, :N_TRAVEL] = 0
        vigours = self._vigours(rows, cycle, say / ((say * spreads**2).sum(axis=1, keepdims=True) + 1e-9))
        usual = means + np.minimum(1.3 * vigours, 1) * cycle
        posture = smoothed(rows - usual, known * 1.0, tension=_POSTURE_SECONDS * self.fps, fade=0.2)
        # Where the motion is no known gait's, the frames nearby are a better guide than any mean.
        nearby = smoothed(rows - usual, known * 1.0, tension=_NEARBY_SECONDS * self.fps)
        gaitless = ease(1.5 - 2.5 * vigours)
        posture += gaitless * (nearby - posture)
        # Features unlike any in training must not pass for strong evidence about the others.
        squares = running_mean(np.where(known, rows - usual - posture, 0) ** 2, _POSTURE_SECONDS * self.fps)
        strays = np.sqrt(np.maximum(squares / (running_mean(known, _POSTURE_SECONDS * self.fps) + 0.05) - noise**2, 0))
        scatters = np.sqrt(weights @ self.scatters * self.scatters.mean(axis=0))
        scales = np.maximum(scatters, strays / _USUAL)
        return Course(usual + posture, scales, phases, cadences, posture, weights, gaitless)

    def _gaits(self, rows: Array, known: Any) -> Array:
        """`(frames, gaits)` weights: the likeliest gait around each frame, fading into the next across a gap."""
        misfits = [
            np.nansum(4 * np.log1p(((rows - mean) / spread) ** 2 / 7) + np.log(spread), axis=1)
            for mean, spread in zip(self.means, self.spreads, strict=True)
        ]
        shares, frames = known.mean(axis=1, keepdims=True), _GAIT_SECONDS * self.fps
        best = smoothed(np.transpose(misfits), shares, tension=frames).argmin(axis=1)
        weights = smoothed(np.eye(len(self.means))[best], shares, bend=frames / 4, tension=frames / 4).clip(0)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _phases(self, centred: Array, say: Array, gaits: Any, cadences: Array) -> Array:
        """The path of phases that fits best while keeping near the cadence, by Viterbi's algorithm."""
        step, states, clock = 2 * np.pi / _N_PHASES, np.arange(_N_PHASES), np.cumsum(cadences)
        misfits = np.empty((len(centred), _N_PHASES))
        for gait in np.unique(gaits):
            cycle, own = rhythm.harmonics(step * states.astype(float)) @ self.cycles[gait], gaits == gait
            misfits[own] = say[own] @ cycle.T**2 - 2 * (say * centred)[own] @ cycle.T
        # A state is a lead over the clock, so that keeping time costs nothing.
        ticks = np.rint(clock / step).astype(int)
        misfits = np.take_along_axis(misfits, (ticks[:, None] + states) % _N_PHASES, axis=1)
        sources, costs, slips = (states - _SLIPS[:, None]) % _N_PHASES, np.zeros(_N_PHASES), []
        tolls = _SLIP_COST * _SLIPS[:, None] ** 2
        for misfit in misfits:
            options = costs[sources] + tolls
            slips.append(options.argmin(axis=0))
            costs = options.min(axis=0) + misfit
        leads = [int(costs.argmin())]
        for slip in slips[:0:-1]:
            leads.append(leads[-1] - _SLIPS[slip[leads[-1] % _N_PHASES]])
        found, frames = step * (ticks + leads[::-1]) - clock, _PHASE_SECONDS * self.fps
        sure = (say > 0).mean(axis=1, keepdims=True)
        return np.asarray(clock + smoothed(found[:, None], sure, bend=frames, tension=frames / 2)[:, 0])

    def _vigours(self, rows: Array, cycle: Array, say: Array) -> Array:
        """`(frames, 1)`: how fast the features change, along and relative to the cycle's. Posture has no bearing."""
        lag = min(max(round(self.fps / 10), 1), len(rows) - 1)
        ahead, behind = (np.clip(np.arange(len(rows)) + shift, 0, len(rows) - 1) for shift in (lag, -lag))
        moved, due = rows[ahead] - rows[behind], cycle[ahead] - cycle[behind]
        say = say * ~np.isnan(moved)
        products = np.column_stack([np.nansum(say * due * moved, axis=1), (say * due**2).sum(axis=1)])
        sure = (say > 0).mean(axis=1, keepdims=True)
        found, full = smoothed(products, sure, tension=_VIGOUR_SECONDS * self.fps).T + 1e-3
        return np.asarray(np.clip(found / full, 0, 1)[:, None])


def _at_most(group: list[Passage], n_frames: int) -> list[Passage]:
    """Passages spread over the group, with about this many frames in all at the most."""
    share = n_frames / sum(len(one.rows) for one in group)
    if share >= 1:
        return group
    kept = [group[at] for at in np.linspace(0, len(group) - 1, int(share * len(group)) + 1).astype(int)]
    return [Passage(one.rows[:n_frames], one.phases[:n_frames]) for one in kept]
