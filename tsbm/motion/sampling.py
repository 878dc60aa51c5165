"""Drawing pose features from the temporal model, a block at a time, under weights that may change."""

import math
from typing import Any

import numpy as np

from tsbm.motion.cues import Cues, Wandering
from tsbm.motion.curves import Array, ease, running_mean
from tsbm.motion.features import N_TRAVEL
from tsbm.motion.gaits import Passage, within

_GIBBS_STEPS = 2
# A cycle longer than this is no gait's, and a loop need not wait for it.
_LONGEST_CYCLE_SECONDS, _SEAM_SECONDS = 10.0, 1.0


class Sampler:
    """Features that go on from `phase` under `(gaits,)` weights, after `past` or else after the gaits' mean cycle."""

    def __init__(
        self,
        temporal: Any,
        mean_field_steps: int,
        cues: Cues,
        weights: Array,
        random: np.random.Generator,
        phase: float = 0.0,
        past: Array | None = None,
    ) -> None:
        self._gaits, self._fps, inner = cues.gaits, cues.fps, within(weights)
        if past is None:
            past = self._gaits.typical(weights, self._gaits.phases_until(weights, phase, temporal.n_seed_frames + 1))
        self.past = past
        phases = self._gaits.phases_until(weights, phase, len(past))
        known = past - self._beyond(weights, inner, phases)
        self._cues = Wandering(cues, Passage(known, phases), inner, random)
        seed = self._gaits.standardise(known, inner)
        steps = {"gibbs_steps": _GIBBS_STEPS, "mean_field_steps": mean_field_steps}
        self._stream = temporal.stream(seed, style=inner, inputs=self._cues.known, random_state=random, **steps)

    def rows(self, weights: Array) -> Array:
        """A row of features for each row of `(frames, gaits)` weights."""
        return self._draw(weights)[0]

    def _draw(self, weights: Array) -> tuple[Array, Array]:
        inner = within(weights)
        cues, phases = self._cues.take(weights, inner)
        rows = self._gaits.restore(self._stream.steps(inner, cues), inner)
        return (rows if inner is weights else rows + self._beyond(weights, inner, phases)), phases

    def _beyond(self, weights: Array, inner: Array, phases: Array) -> Array:
        """The model stays among the gaits that it knows; only the mean cycle is drawn out beyond them."""
        return self._gaits.typical(weights - inner, phases)

    def cycles(self, weights: Array, seconds: float) -> Array:
        """Whole cycles from phase 0, lasting about `seconds`, whose last rows lead into their first."""
        period = 2 * math.pi / self._gaits.cadence(weights)
        is_cyclic, wanted = period < _LONGEST_CYCLE_SECONDS * self._fps, seconds * self._fps
        n_cycles, lead = max(1, round(wanted / period)), round(2 * _SEAM_SECONDS * self._fps)
        n_rows = lead + int(1.1 * (n_cycles + 2) * period if is_cyclic else wanted) + 4
        rows, phases = self._draw(np.tile(weights, (n_rows, 1)))
        start, stop = lead, lead + max(2, round(wanted))
        if is_cyclic:
            start = int(np.abs(phases - 2 * math.pi * math.ceil(phases[lead] / (2 * math.pi))).argmin())
            stop = max(int(np.abs(phases - phases[start] - 2 * math.pi * n_cycles).argmin()), start + 2)
        seam = min(round(_SEAM_SECONDS * self._fps), stop - start)
        share = ease(np.arange(1, seam + 1) / seam)[:, None]
        loop = rows[start:stop].copy()
        loop[len(loop) - seam :] += share * (rows[start - seam : start] - loop[len(loop) - seam :])
        # Weaving from side to side would show at every repeat, and on the spot: keep only what is within a cycle.
        width = min(period, len(loop))
        weaving = running_mean(np.tile(loop[:, :N_TRAVEL:2], (3, 1)), width)[len(loop) : 2 * len(loop)]
        loop[:, :N_TRAVEL:2] -= weaving - weaving.mean(axis=0)
        return loop


class Repeater:
    """Stands in for a `Sampler`, giving the same rows round and round."""

    def __init__(self, rows: Array) -> None:
        self._rows, self._n_given = rows, 0

    def rows(self, weights: Array) -> Array:
        """A row for each row of `weights`."""
        self._n_given += len(weights)
        return self._rows.take(np.arange(self._n_given - len(weights), self._n_given), axis=0, mode="wrap")
