"""An order log's addresses and hand-over times."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from couriergym.data.order_log import read_ids
from couriergym.data.table_numbers import Texts
from couriergym.data.tables import NO_NUMBER, Table
from couriergym.errors import InputError
from couriergym.world.day import MAX_HAND_OVER, MINUTE
from couriergym.world.streets import Floats

ADDRESS_LINES = ("address", "unit")
DOOR_TIMES = ("arrived_at_customer", "left_customer_at")


def read_doors(log: Table, times: Mapping[str, Floats], notes: list[str]) -> dict[str, Any]:
    """The `address` and `hand_over` of `Orders`. `times` are the log's own."""
    lines = [read_ids(log, name, allow_blank=True) for name in ADDRESS_LINES if name in log]
    minutes = unknown = np.full(len(log), np.nan)
    if "hand_over_minutes" in log:
        minutes = log.numbers("hand_over_minutes", allow_blank=True)
    arrived_at, left_at = (times.get(name, unknown) for name in DOOR_TIMES)
    return {
        "address": whole_addresses(*lines) if lines else np.full(len(log), "", object),
        "hand_over": hand_over_seconds(left_at - arrived_at, minutes, notes),
    }


def whole_addresses(*lines: Texts) -> Texts:
    """Each address's lines joined by commas, less those that say "n/a"."""
    rows = zip(*lines, strict=True)
    return np.array(
        [", ".join(t for t in row if t.lower() not in NO_NUMBER) for row in rows], object
    )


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
