"""Training a recipe until its motion is about as smooth as the clips.

On a few seconds of motion a model learns the capture's noise by heart, and jitters. On many regular strides it
leaves out their fine detail. The error one step ahead shows neither, so a little motion is generated and measured.
"""

from typing import Any

import numpy as np
from sklearn.base import clone

from tsbm.motion import recipes
from tsbm.motion.cues import Cues
from tsbm.motion.curves import Array
from tsbm.motion.features import Anchor, PoseFeatures
from tsbm.motion.gaits import Passage
from tsbm.motion.recipes import MEAN_FIELD_STEPS
from tsbm.motion.sampling import Sampler

_SECONDS, _MOST_GAITS, _MOST_RETRIES = 8.0, 20, 3
# Jerk as a multiple of the clips': the most for any gait, and for the median gait.
_ROUGHEST, _ROUGH = 1.5, 1.1
# The same over all the motion: under the first it is worth training again, and under the second sampling less smoothly.
_BLURRED, _SMOOTH = 0.6, 0.75
_UNSEEN_JERK = 5.0  # m/s^3
_SHARPENING = 0.3


def trained(
    temporal: Any, cues: Cues, passages: list[list[Passage]], updates: int, features: PoseFeatures, anchor: Anchor
) -> tuple[Any, int]:
    """`temporal` trained for `updates`, or a copy trained for fewer or with a lower variance; its mean-field steps."""
    gaits, fps = cues.gaits, cues.fps

    def jerk(sequences: list[Array]) -> float:
        clips = [features.decode(rows, anchor, fps) for rows in sequences]
        changes = np.concatenate([np.diff(anchor.body.positions(clip), 3, axis=0) for clip in clips])
        return float(np.median(np.linalg.norm(changes, axis=2).mean(axis=1))) * fps**3 + _UNSEEN_JERK

    tried, n_rows = range(0, len(passages), 1 + len(passages) // _MOST_GAITS), max(round(_SECONDS * fps), 8)
    real = [jerk([one.rows[:n_rows] for one in passages[gait][:: 1 + len(passages[gait]) // 8]]) for gait in tried]
    sizes = [sum(len(one.rows) for one in passages[gait]) for gait in tried]

    def roughness(model: Any, steps: int = MEAN_FIELD_STEPS) -> tuple[bool, float]:
        """Whether it jitters, and its jerk against the clips', each gait counting by its length."""
        ratios = []
        for weights, own in zip(map(gaits.only, tried), real, strict=True):
            sampler = Sampler(model, steps, cues, weights, np.random.default_rng(0))
            ratios.append(jerk([sampler.rows(np.tile(weights, (n_rows, 1)))]) / own)
        return bool(max(ratios) > _ROUGHEST or np.median(ratios) > _ROUGH), float(np.average(ratios, weights=sizes))

    recipes.train(temporal, cues, passages, updates)
    if min(len(one.rows) for group in passages for one in group) < 4:
        return temporal, MEAN_FIELD_STEPS
    jitters, usual = roughness(temporal)
    if usual < _BLURRED and not jitters and temporal.variance == recipes.VARIANCE:
        sharper = clone(temporal).set_params(variance=_SHARPENING * temporal.variance)
        recipes.train(sharper, cues, passages, updates)
        if not (found := roughness(sharper))[0]:
            temporal, (jitters, usual) = sharper, found
    if usual < _SMOOTH and not jitters:
        # Each mean-field step irons out more of what the hidden units drew.
        jitters, livelier = roughness(temporal, 1)
        return temporal, MEAN_FIELD_STEPS if jitters or livelier > 1 else 1
    for retry in range(1, _MOST_RETRIES + 1 if jitters else 0):
        shorter = clone(temporal)
        recipes.train(shorter, cues, passages, updates // 2**retry)
        jitters, lower = roughness(shorter)
        # Too little training is rough as well.
        if lower > usual:
            break
        temporal, usual = shorter, lower
        if not jitters:
            break
    return temporal, MEAN_FIELD_STEPS
