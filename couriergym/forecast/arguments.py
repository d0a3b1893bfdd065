"""Checks the columns that a `predict` method is given in Python."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from couriergym.data.table_numbers import Texts
from couriergym.errors import InputError
from couriergym.forecast.log_cells import FARTHEST
from couriergym.world.streets import Floats


def as_texts(name: str, given: Any) -> Texts:
    """One text, or many."""
    is_many = isinstance(given, Iterable) and not isinstance(given, str)
    texts = list(given) if is_many else [given]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f'{name} must be text; give "" for an unknown one')
    return np.array(texts, object)


def one_for_each(name: str, values: Any, shape: tuple[int, ...]) -> Floats:
    try:
        numbers = np.broadcast_to(np.asarray(values, float), shape)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers of shape {shape}, or one for all") from None
    if (np.abs(numbers) > FARTHEST).any():
        raise InputError(f"{name} is too large; give NaN where it is unknown")
    return numbers
