"""The classes that a model file may name. A file never says what to import: only this table does."""

import importlib

from tsbm.errors import TsbmError

CLASSES = {
    "CRBM": "tsbm.temporal.crbm",
    "FactoredCRBM": "tsbm.temporal.factored_crbm",
    "MotionModel": "tsbm.motion.model",
}


def find_class(name: str) -> type:
    if name not in CLASSES:
        raise TsbmError(f"this version of tsbm has no model class {name!r}; upgrade tsbm.")
    found: type = getattr(importlib.import_module(CLASSES[name]), name)
    return found


def name_of(cls: type) -> str:
    """Return the name that finds `cls` again: its own, never a parent's."""
    if cls.__name__ not in CLASSES or find_class(cls.__name__) is not cls:
        raise TsbmError(f"{cls.__name__} is not one of tsbm's classes, so a file of it could not be loaded.")
    return cls.__name__
