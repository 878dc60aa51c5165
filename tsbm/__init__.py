"""Temporal Boltzmann machines for motion capture and time series."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

# In a checkout, tsbm.datasets and tsbm.viz are found only in the installed copy.
__path__ = pkgutil.extend_path(__path__, __name__)
__version__ = "0.1.0.dev0"

if TYPE_CHECKING:
    from tsbm.errors import TsbmError as TsbmError

_HOMES = {
    "CRBM": "tsbm.temporal.crbm",
    "FactoredCRBM": "tsbm.temporal.factored_crbm",
    "MotionModel": "tsbm.motion.model",
    "TsbmError": "tsbm.errors",
    "load": "tsbm.engine.model_files",
}


def __getattr__(name: str) -> Any:
    if name in ("datasets", "motion", "viz"):
        return importlib.import_module(f"tsbm.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'tsbm' has no attribute {name!r}")
