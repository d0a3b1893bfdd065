"""Lets compiled code write an observation's columns by name."""

import collections
from collections.abc import Iterable
from typing import Any


def column_positions(names: Iterable[str], first: int = 0) -> Any:
    """A named tuple of each column's index, counted from `first`, for `row[AT.trip_time] = ...`.

    Keep it in a module's global. numba then compiles each look-up to a constant, and a misspelt
    name fails when it compiles.
    """
    names = list(names)
    return collections.namedtuple("Positions", names)(*range(first, first + len(names)))
