"""The phase of a gait. Fed to the model as a clock, it keeps the stride even and the figure from freezing."""

import numpy as np

from tsbm.motion.curves import Array, running_mean

N_HARMONICS = 6
# Posture drifts over longer than the first; markers jitter over less than the second.
_DRIFT_SECONDS, _JITTER_SECONDS = 2.5, 0.12


def harmonics(phases: Array) -> Array:
    """`(..., 2 * N_HARMONICS)`: the cosines, then the sines, of multiples of the phase."""
    angles = phases[..., None] * np.arange(1, N_HARMONICS + 1)
    return np.concatenate([np.cos(angles), np.sin(angles)], axis=-1)


def find_phases(postures: list[Array], fps: list[float]) -> list[Array]:
    """The phase in radians of each `(frames, coordinates)` array, from the way that they swing most."""
    swings = [rows - running_mean(rows, _DRIFT_SECONDS * rate) for rows, rate in zip(postures, fps, strict=True)]
    axis = np.linalg.eigh(np.sum([rows.T @ rows for rows in swings], axis=0))[1][:, -1]
    return [_phase(running_mean(rows @ axis, _JITTER_SECONDS * rate)) for rows, rate in zip(swings, fps, strict=True)]


def _phase(swing: Array) -> Array:
    change = np.gradient(swing)
    angle = np.unwrap(np.arctan2(-change * swing.std(), swing * change.std()))
    turns = (angle[-1] - angle[0]) / (2 * np.pi)
    if turns <= 1:
        return np.linspace(angle[0], angle[-1], len(angle))
    # The angle hurries and lingers within each cycle: average over one, with the end cycles repeated.
    period = int((len(angle) - 1) / turns)
    padded = np.concatenate([angle[:period] - 2 * np.pi, angle, angle[-period:] + 2 * np.pi])
    return running_mean(padded, period)[period:-period]


def fit_cycle(rows: Array, phases: Array) -> Array:
    """The `(2 * N_HARMONICS, features)` weights that give centred rows from `harmonics(phases)`."""
    waves = harmonics(phases)
    # The ridge keeps a clip of less than one cycle from making wild claims about the rest.
    gram = waves.T @ waves + 0.02 * len(rows) * np.eye(waves.shape[1])
    return np.asarray(np.linalg.solve(gram, waves.T @ rows), dtype=np.float64)


def common_beat(cycles: Array) -> Array:
    """What to add to each gait's phase so that all step together, and their blends do not cancel."""
    fundamentals = cycles[:, 0] - 1j * cycles[:, N_HARMONICS]
    return np.asarray(np.angle(np.linalg.svd(fundamentals, full_matrices=False)[0][:, 0]))
