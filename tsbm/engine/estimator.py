"""The base of every model: scikit-learn's conventions, checked settings, and saving."""

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from tsbm.engine import model_files
from tsbm.errors import TsbmError
from tsbm.files import PathLike, check_writable

RandomState = int | np.random.Generator | np.random.RandomState | None


class UnfittedError(TsbmError, NotFittedError):  # type: ignore[misc]
    """A model was used before `fit`."""


class Estimator(BaseEstimator):  # type: ignore[misc]
    """Settings are the constructor's arguments; what is learned ends in `_`."""

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the fitted model to one HDF5 file for `tsbm.load`. Only `force` replaces another kind of file."""
        self._check_fitted()
        target = check_writable(path)
        if not force and target.exists() and target.stat().st_size and not model_files.is_model_file(target):
            raise TsbmError(f"{path}: this exists and is no model; choose another name, or pass force=True.")
        model_files.save(self, path)

    def _get_state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if _is_learned(name)}

    def _set_state(self, state: dict[str, Any]) -> None:
        for name in filter(_is_learned, state):
            setattr(self, name, state[name])

    def _is_fitted(self) -> bool:
        return any(map(_is_learned, vars(self)))

    def _check_fitted(self) -> None:
        if not self._is_fitted():
            raise UnfittedError(f"this {type(self).__name__} is not fitted yet; call fit first.")


def _is_learned(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def random_generator(random_state: RandomState) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if not isinstance(random_state, np.random.Generator | None):
        check_count("random_state", random_state, least=0)
    return np.random.default_rng(random_state)


def random_key(random_state: RandomState) -> int:
    """Draw the key of a program's random numbers."""
    return int(random_generator(random_state).integers(2**63))


def check_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or int(value) < least:
        raise TsbmError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def check_number(name: str, value: object, least: float = 0.0, below: float = math.inf) -> None:
    if not isinstance(value, numbers.Real) or not least <= float(value) < below:
        limit = f" and less than {below:g}" if below < math.inf else ""
        raise TsbmError(f"{name} must be a number, {least:g} or more{limit}, not {value!r}.")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise TsbmError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
