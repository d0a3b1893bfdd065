"""What every environment does with a user's observation and reward functions."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from couriergym.errors import InputError
from couriergym.plugins import is_reference, load_reference
from couriergym.world.compiled import Array

UNBOUNDED = (-np.inf, np.inf)


def read_function(name: str, given: Any) -> Callable[[Any], Any] | None:
    function = load_reference(given) if is_reference(given) else given
    if given is not None and not callable(function):
        raise InputError(f"{name} must be a function or its module:name, not {given!r}")
    return function


def read_only(array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view


def check_observation(values: Any) -> Mapping[str, Any]:
    if not (isinstance(values, Mapping) and values and set(map(type, values)) == {str}):
        raise InputError(
            "observation_function must return a dict from column names to arrays, such as "
            f'{{"x": state["x"]}}, not this {type(values).__name__}'
        )
    return values


def store(name: str, values: Any, target: Array) -> None:
    values = np.asarray(values)
    # One axis could mean worlds or agents, and numpy would silently pick agents.
    is_ambiguous = values.ndim == 1 and target.ndim > 1
    if not is_ambiguous and values.dtype.kind in "biuf":
        try:
            target[...] = values
            return
        except ValueError:
            pass
    raise InputError(
        f"{name} must be numbers of shape [worlds, ...], here {target.shape}, not "
        f"{values.dtype} of shape {values.shape}"
    )
