"""Skeletal motion: pose features, styles, generation, and measures of the result."""

from tsbm.motion.cleaning import plant_feet
from tsbm.motion.features import Anchor, PoseFeatures
from tsbm.motion.mirroring import mirror
from tsbm.motion.model import MotionModel
from tsbm.motion.paths import circle, figure_of_eight
from tsbm.motion.report import Report, Scores, compare, evaluate, moving_part
from tsbm.motion.stream import MotionStream

__all__ = [
    "Anchor",
    "MotionModel",
    "MotionStream",
    "PoseFeatures",
    "Report",
    "Scores",
    "circle",
    "compare",
    "evaluate",
    "figure_of_eight",
    "mirror",
    "moving_part",
    "plant_feet",
]
