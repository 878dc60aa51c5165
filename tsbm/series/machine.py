"""The temporal Boltzmann machine's part: it learns what seasons and slow levels leave, and draws the paths."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from tsbm.datasets.runs import runs
from tsbm.errors import TsbmError
from tsbm.series.guide import profiles
from tsbm.series.past import Array, Past, delayed, run_lengths
from tsbm.series.situations import level_of
from tsbm.temporal.choosing import class_named, fresh_copy

DEFAULT_MODEL = "crbm"
# Learning from its own forecasts is what makes a machine good 24 steps ahead.
_RECIPE = {"n_hidden": 64, "order": 6, "lookahead": 12, "n_prediction_steps": 1, "history_noise": 0.05}
_RECIPE |= {"learning_rate": 2e-3, "validation_fraction": 0.0}
_RECURRENT = {"batch_size": 16, "n_steps_unrolled": 12}
_UPDATES = 300, 2000
_MOST_FRAMES = 200_000
_SETTLING = 60  # frames of a seed in which a recurrent state settles
_GIBBS_STEPS = 5
_NEARBY, _USUAL_LEVELS = 8, 4
_LONG_GAP, _LONG_SEASON = 6, 100


def untrained(model: Any, settings: Mapping[str, Any] | None, random_state: Any, verbose: bool, longest: int) -> Any:
    """A fresh temporal model from SeriesModel's arguments, for series of up to `longest` frames."""
    if model is None or isinstance(model, str):
        model = class_named(model or DEFAULT_MODEL)()
        short = {key: min(int(_RECIPE[key]), max(longest // 12, 1)) for key in ("order", "lookahead")}
        model.set_params(**_RECIPE | short | (_RECURRENT if model.n_unrolled > 1 else {}))
    fresh = fresh_copy(model, settings, random_state, verbose)
    if fresh.visible == "binary":
        raise TsbmError("Every kind of column is coded in real numbers; use visible='gaussian', and see kinds=.")
    return fresh


@dataclass(frozen=True)
class Machine:
    """`model` sees each frame less a baseline that is known `reach` steps ahead, and the known features as inputs."""

    model: Any
    reach: int
    seasons: list[int]
    drift: Array  # (features,): the share of the slow level that lasts

    @classmethod
    def fit(cls, model: Any, pasts: Sequence[Past], stops: Sequence[int], reach: int, seasons: list[int]) -> "Machine":
        """Train on each series up to its stop."""
        # A short cycle that follows no clock drifts in phase, and is better left for the machine to learn.
        seasons = [season for season in seasons if pasts[0].known.shape[1] or season > _LONG_SEASON]
        levels = np.concatenate([level_of(past.unexplained)[:-reach] for past in pasts])
        later = np.concatenate([past.unexplained[reach:] for past in pasts])
        drift = ((levels * later).sum(axis=0) / (np.square(levels).sum(axis=0) + 1e-9)).clip(0, 1)
        machine, pieces, inputs = cls(model, reach, seasons, drift), [], []
        for past, stop in zip(pasts, stops, strict=True):
            frames = (past.values - machine.baseline(past))[:stop]
            # A bridge across a long gap in most columns is too smooth to learn from.
            sound = (run_lengths(~past.seen[:stop]) > _LONG_GAP).mean(axis=1, keepdims=True) <= 0.5
            sound[: -max(_MOST_FRAMES // len(pasts), 1000)] = False
            _, firsts, ends = runs(sound if sound.mean() > 0.3 or stop > _MOST_FRAMES else np.ones_like(sound))
            spans = [slice(a, b) for a, b in zip(firsts, ends, strict=True) if b - a > model.n_seed_frames]
            pieces += [frames[span] for span in spans]
            inputs += [past.known[span] for span in spans]
        if not pieces:
            raise TsbmError(
                f"No stretch of the data is long enough for order={model.order}; lower it, or give more rows."
            )
        if model.n_epochs is None:
            n_frames, batch = sum(map(len, pieces)), model.batch_size * model.n_unrolled
            updates = np.clip(n_frames, *_UPDATES) / (2 if model.n_unrolled > 1 else 1)
            model.set_params(n_epochs=max(round(updates / -(-n_frames // batch)), 1))
        return replace(machine, model=model.fit(pieces, inputs=inputs if inputs[0].shape[1] else None))

    def baseline(self, past: Past) -> Array:
        rest = past.unexplained
        level = level_of(rest)[(np.arange(len(rest)) - self.reach).clip(0)]
        baseline = past.effect[: len(rest)] + self.drift * level
        for season, profile in zip(self.seasons, profiles(rest, self.seasons), strict=True):
            baseline += delayed(profile, season * -(-self.reach // season))
        return np.asarray(baseline)

    def means(self, past: Past, origins: Array, steps: int) -> Array:
        """Mean-field forecasts from origins that `steps` more frames follow, (origins, features, steps)."""
        baseline, paths = self.baseline(past) if len(origins) else past.values, []
        for origin in origins:
            seed, inputs = self._seed(past, baseline, origin, steps)
            path = self.model.generate(seed, steps, 0, mean_field_steps=self.model.n_prediction_steps, inputs=inputs)
            paths.append((path + baseline[origin : origin + steps]).T)
        return np.array(paths, np.float32).reshape(len(origins), baseline.shape[1], steps)

    def draws(self, past: Past, origin: int, steps: int, n_samples: int, random_state: Any) -> Array:
        """Sampled paths as standard scores at each step, (samples, steps, features)."""
        seed, inputs = self._seed(past, self.baseline(past), origin, steps)
        paths = self.model.forecast(
            seed, steps, n_samples, gibbs_steps=_GIBBS_STEPS, inputs=inputs, random_state=random_state
        )
        return np.asarray((paths - paths.mean(axis=0)) / (paths.std(axis=0) + 1e-12))

    def imputed(self, past: Past) -> Array:
        """The frames with what was not seen made likeliest."""
        baseline, inputs = self.baseline(past), past.known[: len(past)] if past.known.shape[1] else None
        # The baseline lags behind a shift in level, and the machine would pull a gap back to it.
        weights = np.where(past.seen, 1.0, 0.01)
        level = gaussian_filter1d(weights * (past.values - baseline), _NEARBY, axis=0)
        level /= gaussian_filter1d(weights, _NEARBY, axis=0)
        unusual = np.abs(level) / (_USUAL_LEVELS * np.median(np.abs(level), axis=0) + 1e-6)
        baseline = baseline + level * (unusual - 1).clip(0, 1)
        frames = np.where(past.seen, past.values - baseline, np.nan)
        return np.asarray(self.model.impute(frames, inputs=inputs) + baseline)

    def _seed(self, past: Past, baseline: Array, origin: int, steps: int) -> tuple[Array, Array | None]:
        length = self.model.n_seed_frames + self.model.n_past_inputs + _SETTLING * (self.model.n_unrolled > 1)
        rows = np.arange(origin - length, origin + steps).clip(0)
        seed = past.values[rows[:length]] - baseline[rows[:length]]
        return seed, past.known[rows] if past.known.shape[1] else None
