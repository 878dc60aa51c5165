"""Motion capture clips: reading, writing, kinematics, stores and named sets. Also piano rolls and videos."""

from tsbm.datasets import anatomy, rotations
from tsbm.datasets.balls import bouncing_balls
from tsbm.datasets.files import format_of, read, write
from tsbm.datasets.folders import read_all
from tsbm.datasets.markers import Markers
from tsbm.datasets.motion import Motion
from tsbm.datasets.named import CMU_CREDIT, NAMES, cmu, load
from tsbm.datasets.piano_rolls import read_midi, write_midi
from tsbm.datasets.skeleton import Skeleton
from tsbm.datasets.store import Store, is_store
from tsbm.datasets.table import Table

__all__ = [
    "CMU_CREDIT",
    "NAMES",
    "Markers",
    "Motion",
    "Skeleton",
    "Store",
    "Table",
    "anatomy",
    "bouncing_balls",
    "cmu",
    "format_of",
    "is_store",
    "load",
    "read",
    "read_all",
    "read_midi",
    "rotations",
    "write",
    "write_midi",
]
