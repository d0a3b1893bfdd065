"""One order given in Python, as the columns that `read_log` would make of it, without a table."""

import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from couriergym.data.tables.dates import WEEKDAYS
from couriergym.data.tables.table import LARGEST_NUMBER
from couriergym.data.tables.texts import as_seen
from couriergym.errors import InputError, check_choice, check_number
from couriergym.forecast.logs.columns import COLUMNS
from couriergym.forecast.logs.places import locate
from couriergym.forecast.logs.reading import Reading
from couriergym.world.day import DAY, HOUR, MINUTE

OrderColumns = dict[str, np.ndarray]
_KNOWN_WHEN_PLACED = [
    n for n, c in COLUMNS.items() if not c.hindsight and c.kind not in ("date", "time")
]
_KNOWN_WHEN_PLACED += ["placed_at"]


def read_order(order: Mapping[str, Any], reading: Reading) -> tuple[OrderColumns, OrderColumns]:
    """Our columns and the user's features, each of length 1. None and NaN are blanks.

    `placed_at` is a datetime, its ISO text, or minutes from the day's start. A `weekday` is its
    English name, or a number with Monday as 0.
    """
    rows: OrderColumns = {}
    features: OrderColumns = {}
    moment = {}
    for name, value in order.items():
        if name not in reading.numeric:
            check_choice("column", name, [*_KNOWN_WHEN_PLACED, *reading.numeric])
        if not pd.api.types.is_scalar(value):
            raise InputError(f"{name} must be one value, not {value!r}")
        if pd.isna(value):
            continue
        if name in reading.numeric:
            features[name] = _cell(name, value, "number" if reading.numeric[name] else "text")
        if name == "placed_at":
            moment = _moment(value, reading)
        elif name in COLUMNS:
            rows[name] = _cell(name, value, COLUMNS[name].kind)
    rows |= {name: np.array([value]) for name, value in moment.items()}
    locate(rows, reading, _refuse)
    return rows, features


def _cell(name: str, value: Any, kind: str) -> np.ndarray:
    if kind == "text":
        return np.array([as_seen(str(value))], object)
    if kind == "weekday":
        day = check_choice(name, str(value).lower().removesuffix(".0"), WEEKDAYS)
        return np.array([WEEKDAYS[day]], float)
    if kind == "hour":
        return np.array([check_number(name, value, 0, 48) % 24])
    return np.array([check_number(name, value, -LARGEST_NUMBER, LARGEST_NUMBER)])


def _moment(value: Any, reading: Reading) -> dict[str, float]:
    if not isinstance(value, str | datetime.datetime | np.datetime64):
        seconds = round(check_number("placed_at, in minutes,", value, 0, 500_000) * MINUTE)
        return {"placed_at": float(seconds), "hour": seconds % DAY / HOUR}
    zone = reading.clock or "UTC"
    try:
        stamp = pd.Timestamp(
            datetime.datetime.fromisoformat(value) if isinstance(value, str) else value
        ).round("s")
        if stamp.tzinfo is None or reading.clock is None:  # then only wall clocks compare
            stamp = stamp.tz_localize(None).tz_localize(zone, True, "shift_forward")
        local = stamp if stamp.utcoffset() and not reading.time_zone else stamp.tz_convert(zone)
    except ValueError:
        raise InputError(f"placed_at must be like 2024-07-29 17:30, not {value!r}") from None
    hour = (local.hour * HOUR + local.minute * MINUTE + local.second) / HOUR
    return {"placed_at": stamp.timestamp(), "hour": hour, "weekday": float(local.weekday())}


def _refuse(column: str, rows: np.ndarray, problem: str, fatal: bool) -> None:
    if fatal and rows.any():
        raise InputError(f"{column} {problem}")
