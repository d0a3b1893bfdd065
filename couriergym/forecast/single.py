"""One order given in Python, as the columns that `read_log` would make of it, without pandas."""

import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from couriergym.errors import InputError, check_choice, check_number
from couriergym.forecast.columns import COLUMNS
from couriergym.forecast.logs import Reading
from couriergym.forecast.places import to_metres
from couriergym.world.day import DAY, HOUR, MINUTE

Columns = dict[str, np.ndarray]
_KNOWN_WHEN_PLACED = [n for n, c in COLUMNS.items() if not c.hindsight and c.kind != "date"]


def read_order(order: Mapping[str, Any], reading: Reading) -> tuple[Columns, Columns]:
    """Our columns and the user's features, each of length 1. None and NaN are blanks.

    `placed_at` is a datetime, its ISO text, or minutes from the day's start. Monday is weekday 0.
    """
    rows: Columns = {}
    features: Columns = {}
    numeric = reading.numeric or {}
    for name, value in order.items():
        if name not in numeric:
            check_choice("column", name, [*_KNOWN_WHEN_PLACED, *numeric])
        if value is None or value != value:
            continue
        if name in numeric:
            features[name] = _cell(name, value, numeric[name])
        if name in COLUMNS and name != "placed_at":
            rows[name] = _cell(name, value, COLUMNS[name].kind != "text")
    if order.get("placed_at") is not None:
        rows |= {n: np.array([v]) for n, v in _moment(order["placed_at"], reading.clock).items()}
    to_metres(rows, reading.origin, _refuse)
    return rows, features


def _cell(name: str, value: Any, is_number: bool) -> np.ndarray:
    if is_number:
        return np.array([check_number(name, value)])
    return np.array([str(value).strip()], object)


def _moment(value: Any, clock: str | None) -> dict[str, float]:
    if not isinstance(value, str | datetime.datetime):
        seconds = round(check_number("placed_at, in minutes,", value, 0, 500_000) * MINUTE)
        return {"placed_at": float(seconds), "hour": seconds % DAY / HOUR}
    try:
        stamp = pd.Timestamp(
            datetime.datetime.fromisoformat(value) if isinstance(value, str) else value
        ).round("s")
    except ValueError:
        raise InputError(f"placed_at must be like 2024-07-29 17:30, not {value!r}") from None
    zone = clock or "UTC"
    if stamp.tzinfo is None:
        stamp = stamp.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    elif clock is None:  # the log had no zone, so only wall clocks compare
        stamp = stamp.tz_localize(None).tz_localize(zone)
    local = stamp.tz_convert(zone)
    hour = (local.hour * HOUR + local.minute * MINUTE + local.second) / HOUR
    return {"placed_at": stamp.timestamp(), "hour": hour, "weekday": float(local.weekday())}


def _refuse(column: str, rows: np.ndarray, problem: str, fatal: bool) -> None:
    if fatal and rows.any():
        raise InputError(f"{column} {problem}")
