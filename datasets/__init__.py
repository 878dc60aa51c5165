"""Motion capture clips: reading, writing, kinematics, stores and named sets."""

from tsbm.datasets.files import format_of, read, write
from tsbm.datasets.motion import Motion
from tsbm.datasets.skeleton import Skeleton

__all__ = ["Motion", "Skeleton", "format_of", "read", "write"]
