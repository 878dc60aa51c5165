"""The classes that a model file may name. A file never says what to import: only this table does."""

import importlib
from typing import TypeVar

from tsbm.errors import TsbmError

CLASSES = {
    "CRBM": "tsbm.temporal.crbm",
    "FactoredCRBM": "tsbm.temporal.factored_crbm",
    "FactoredIOTRBM": "tsbm.temporal.iotrbm",
    "GatedCRBM": "tsbm.temporal.gated_crbm",
    "HierarchicalFCRBM": "tsbm.temporal.hierarchical_fcrbm",
    "IOTRBM": "tsbm.temporal.iotrbm",
    "ImplicitMixtureCRBM": "tsbm.temporal.mixture_crbm",
    "RNNRBM": "tsbm.temporal.rnn_rbm",
    "RTRBM": "tsbm.temporal.rtrbm",
    "StackedCRBM": "tsbm.temporal.stacked_crbm",
    "StructuredRTRBM": "tsbm.temporal.structured_rtrbm",
    "TRBM": "tsbm.temporal.trbm",
    "ClassRBMs": "tsbm.static.class_rbms",
    "DBM": "tsbm.static.dbm",
    "DBMClassifier": "tsbm.static.dbm_classifier",
    "DBN": "tsbm.static.dbn",
    "DBNClassifier": "tsbm.static.unrolled",
    "DRBM": "tsbm.static.drbm",
    "DeepAutoencoder": "tsbm.static.unrolled",
    "ImplicitMixtureRBM": "tsbm.static.mixture_rbm",
    "MultilayerDRBM": "tsbm.static.multilayer_drbm",
    "RBM": "tsbm.static.rbm",
    "ReplicatedSoftmax": "tsbm.static.replicated_softmax",
    "SemiRestrictedBM": "tsbm.static.semi_restricted",
    "MotionModel": "tsbm.motion.model",
    "SeriesModel": "tsbm.series.model",
}


_registered: dict[str, type] = {}
Class = TypeVar("Class", bound=type)


def register(cls: Class) -> Class:
    """Let models of your own class be saved, and loaded by any program that has run this decorator."""
    if cls.__name__ in CLASSES:
        raise TsbmError(f"tsbm has its own {cls.__name__}; give your class another name.")
    known = _registered.get(cls.__name__, cls)
    if known.__module__ != cls.__module__:
        raise TsbmError(f"{known.__module__} has already registered a {cls.__name__}; choose another name.")
    _registered[cls.__name__] = cls
    return cls


def find_class(name: str) -> type:
    if name in _registered:
        return _registered[name]
    if name not in CLASSES:
        raise TsbmError(
            f"the model class {name!r} is unknown; import the module that registers it first, or upgrade tsbm."
        )
    found: type = getattr(importlib.import_module(CLASSES[name]), name)
    return found


def name_of(cls: type) -> str:
    """Return the name that finds `cls` again: its own, never a parent's."""
    name = cls.__name__
    if (name not in CLASSES and name not in _registered) or find_class(name) is not cls:
        raise TsbmError(f"{name} is not registered, so its file could not be loaded; add @tsbm.register to it.")
    return name
