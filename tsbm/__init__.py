"""Temporal Boltzmann machines for motion capture and time series."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from tsbm.errors import DivergenceError as DivergenceError
from tsbm.errors import TsbmError as TsbmError
from tsbm.registry import CLASSES
from tsbm.registry import register as register
from tsbm.version import __version__ as __version__

# In a checkout, tsbm.datasets and tsbm.viz are found only in the installed copy.
__path__ = pkgutil.extend_path(__path__, __name__)

if TYPE_CHECKING:
    from tsbm import static as static
    from tsbm.engine.model_files import load as load
    from tsbm.engine.settings import with_settings as with_settings
    from tsbm.motion.model import MotionModel as MotionModel
    from tsbm.series.model import SeriesModel as SeriesModel
    from tsbm.temporal.base import TemporalModel as TemporalModel
    from tsbm.temporal.crbm import CRBM as CRBM
    from tsbm.temporal.factored_crbm import FactoredCRBM as FactoredCRBM
    from tsbm.temporal.gated_crbm import GatedCRBM as GatedCRBM
    from tsbm.temporal.hierarchical_fcrbm import HierarchicalFCRBM as HierarchicalFCRBM
    from tsbm.temporal.iotrbm import IOTRBM as IOTRBM
    from tsbm.temporal.iotrbm import FactoredIOTRBM as FactoredIOTRBM
    from tsbm.temporal.mixture_crbm import ImplicitMixtureCRBM as ImplicitMixtureCRBM
    from tsbm.temporal.rnn_rbm import RNNRBM as RNNRBM
    from tsbm.temporal.rtrbm import RTRBM as RTRBM
    from tsbm.temporal.stacked_crbm import StackedCRBM as StackedCRBM
    from tsbm.temporal.structured_rtrbm import StructuredRTRBM as StructuredRTRBM
    from tsbm.temporal.trbm import TRBM as TRBM

# Everything heavy is imported on first use.
_SUBMODULES = ("datasets", "motion", "series", "static", "testing", "viz")
_HOMES = {
    **{name: home for name, home in CLASSES.items() if not home.startswith("tsbm.static.")},
    "load": "tsbm.engine.model_files",
    "TemporalModel": "tsbm.temporal.base",
    "with_settings": "tsbm.engine.settings",
}


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"tsbm.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'tsbm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_SUBMODULES, *_HOMES, "DivergenceError", "TsbmError", "register", "__version__"])
