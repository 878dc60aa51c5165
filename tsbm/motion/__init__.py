"""Skeletal motion: pose features, styles, generation, and measures of the result."""

from tsbm.motion.cleaning import plant_feet
from tsbm.motion.features import Anchor, PoseFeatures
from tsbm.motion.model import MotionModel
from tsbm.motion.report import Report, Scores, compare, evaluate, moving_part

__all__ = [
    "Anchor",
    "MotionModel",
    "PoseFeatures",
    "Report",
    "Scores",
    "compare",
    "evaluate",
    "moving_part",
    "plant_feet",
]
