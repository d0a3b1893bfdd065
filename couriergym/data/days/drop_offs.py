"""An order log's addresses and hand-over times."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from couriergym.data.tables.numbers import Texts
from couriergym.data.tables.table import NO_NUMBER, Table
from couriergym.errors import InputError
from couriergym.world.day import MAX_HAND_OVER, MINUTE
from couriergym.world.streets import Floats

ADDRESS_LINES = ("address", "unit")
DOOR_TIMES = ("arrived_at_customer", "left_customer_at")
_BARE_UNIT = re.compile(r"[A-Za-z]?\d{1,4}[A-Za-z]?|[A-Za-z]")


def read_doors(log: Table, times: Mapping[str, Floats]) -> dict[str, Any]:
    """The `address` and `hand_over` of `Orders`. `times` are the log's own."""
    streets, units = map(log.optional_ids, ADDRESS_LINES)
    minutes = log.optional("hand_over_minutes", -np.inf, np.inf, "min")
    arrived_at, left_at = (times.get(name, minutes * np.nan) for name in DOOR_TIMES)
    return {
        "address": whole_addresses(streets, units) if "address" in log else streets,
        "hand_over": hand_over_seconds(left_at - arrived_at, minutes, log.notes),
    }


def whole_addresses(streets: Texts, units: Texts) -> Texts:
    """The two lines joined, less any that says "n/a". A bare 5B becomes #5B, to mark it a flat."""
    units = np.array(["#" + text if _BARE_UNIT.fullmatch(text) else text for text in units], object)
    rows = zip(streets, units, strict=True)
    joined = [", ".join(text for text in row if text.lower() not in NO_NUMBER) for row in rows]
    return np.array(joined, object)


def hand_over_seconds(timed: Floats, minutes: Floats, notes: list[str]) -> Floats:
    """The `timed` seconds at each door, or else the logged `minutes`; NaN where neither will do."""
    seconds = np.where(np.isnan(timed), np.round(minutes * MINUTE), timed)
    strange, given = (seconds < 0) | (seconds > MAX_HAND_OVER), np.isfinite(seconds).sum()
    problem = f"{strange.sum():,} of {given:,} hand-over times are below 0 or over an hour"
    if strange.sum() > max(1, given / 5):
        raise InputError(f"{problem}. Are they in seconds, or their ends swapped or on two clocks?")
    if strange.any():
        notes.append(f"{problem}, and count as unknown.")
    return np.where(strange, np.nan, seconds)
