"""Makes the temporal model that a wrapper's `model=` and `settings=` ask for."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import clone

from tsbm.errors import TsbmError
from tsbm.registry import find_class
from tsbm.temporal import MODELS


def class_named(name: str) -> Any:
    if name not in MODELS:
        raise TsbmError(f"Unknown model {name!r}; choose one of {', '.join(MODELS)}.")
    return find_class(MODELS[name])


def fresh_copy(model: Any, settings: Mapping[str, Any] | None, random_state: Any, verbose: bool, **own: Any) -> Any:
    """Return a checked, unfitted copy with the wrapper's `own` settings, and then the user's."""
    if isinstance(model, type) or not hasattr(model, "n_seed_frames"):
        raise TsbmError(f"model must be {', '.join(MODELS)} or an instance such as tsbm.CRBM(), not {model!r}.")
    if unknown := set(settings or {}) - set(model.get_params()):
        raise TsbmError(f"Unknown setting {min(unknown)!r}; choose from {', '.join(model.get_params())}.")
    own_state = random_state if model.random_state is None else model.random_state
    fresh = clone(model).set_params(**own, random_state=own_state, verbose=verbose or model.verbose)
    fresh.set_params(**(settings or {})).check_settings()
    return fresh
