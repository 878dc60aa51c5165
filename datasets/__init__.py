"""Motion capture clips: reading, writing, kinematics, stores and named sets."""

from tsbm.datasets import anatomy, rotations
from tsbm.datasets.files import format_of, read, write
from tsbm.datasets.folders import read_all
from tsbm.datasets.motion import Motion
from tsbm.datasets.named import CMU_CREDIT, NAMES, cmu, load
from tsbm.datasets.skeleton import Skeleton
from tsbm.datasets.store import Store, is_store

__all__ = [
    "CMU_CREDIT",
    "NAMES",
    "Motion",
    "Skeleton",
    "Store",
    "anatomy",
    "cmu",
    "format_of",
    "is_store",
    "load",
    "read",
    "read_all",
    "rotations",
    "write",
]
