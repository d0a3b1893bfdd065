"""A column of times, lengths or speeds, whose cells may hold a unit or one of OSMnx's lists."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from couriergym.data.street_maps.records import AttributeTable
from couriergym.errors import InputError
from couriergym.world.streets import FARTHEST_METRES, Floats

# Our unit and another: a cell that names its unit reads differently under the two.
_UNITS = {"time": ("s", "h"), "length": ("m", "km"), "speed": ("km/h", "mph")}


class Amounts(NamedTuple):
    """Each row has a value in one of the first two at most; the rest is NaN."""

    plain: Floats  # in whatever unit the column has
    converted: Floats  # to seconds, metres or km/h, from a unit in the cell
    unused_lists: int = 0


def read_amounts(table: AttributeTable, column: str, quantity: str) -> Amounts:
    plain, converted = np.full((2, len(table)), np.nan)
    if column not in table:
        return Amounts(plain, converted)
    try:
        return Amounts(table.numbers(column, 0, FARTHEST_METRES, allow_blank=True), converted)
    except InputError:
        texts = table.texts(column)  # only then is each cell looked at
    lists = np.asarray(pc.starts_with(texts, "["))
    singles = table.only(~lists)
    ours, other = (
        singles.numbers(column, 0, FARTHEST_METRES, allow_blank=True, unit=unit)
        for unit in _UNITS[quantity]
    )
    plain[~lists] = np.where(ours == other, ours, np.nan)
    converted[~lists] = np.where(ours == other, np.nan, ours)
    if quantity != "speed":  # OSMnx lists the distinct values, so they have no true sum
        return Amounts(plain, converted, int(lists.sum()))
    found = (re.findall(r"(?<![\w.])\d+\.?\d*", text) for text in texts.filter(lists).to_pylist())
    plain[lists] = [np.array(values or "nan", float).mean() for values in found]
    return Amounts(plain, converted)
