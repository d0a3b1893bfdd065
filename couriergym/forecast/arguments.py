"""Checks the columns that a `predict` method is given in Python."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from couriergym.data.tables.numbers import Texts
from couriergym.data.tables.texts import as_seen
from couriergym.errors import InputError
from couriergym.world.streets import FARTHEST_METRES, Floats


def as_texts(name: str, given: Any) -> Texts:
    """One text, or many, as a table would give them."""
    is_many = isinstance(given, Iterable) and not isinstance(given, str)
    texts = list(given) if is_many else [given]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f'{name} must be text; give "" for an unknown one')
    return np.array(list(map(as_seen, texts)), object)


def one_for_each(name: str, values: Any, shape: tuple[int, ...]) -> Floats:
    try:
        numbers = np.broadcast_to(np.asarray(values, float), shape)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers of shape {shape}, or one for all") from None
    if (np.abs(numbers) > FARTHEST_METRES).any():
        raise InputError(f"{name} is too large; give NaN where it is unknown")
    return numbers
