"""Reads a table of speed factors by hour and, if it likes, by vehicle."""

import numpy as np

from couriergym.data.files import PathLike
from couriergym.data.tables.table import Table, read_table
from couriergym.world.compiled import Array
from couriergym.world.days.records import TRAFFIC_PERIODS
from couriergym.world.days.traffic import FASTEST, OTHERS, SLOWEST

_COLUMNS = {
    "hour": ("from hour", "start hour", "hour of day", "time", "from"),
    "speed_factor": ("factor", "speed multiplier", "multiplier", "relative speed"),
    "vehicle": ("vehicle type", "mode"),
}
_PERIODS_AN_HOUR = TRAFFIC_PERIODS // 24


def read_traffic(path: PathLike) -> dict[str, Array]:
    """A factor holds from its hour until the same vehicle's next, round the clock."""
    table = read_table(path, _COLUMNS)
    table.require("hour", "speed_factor")
    periods = _hours(table) * _PERIODS_AN_HOUR
    table.refuse("hour", periods % 1 != 0, "is not a whole or half hour")
    factors = table.numbers("speed_factor", SLOWEST, FASTEST)
    named = table.text("vehicle", allow_blank=True) if "vehicle" in table else [""] * len(table)
    vehicles = np.array([name.lower() or OTHERS for name in named])
    profiles = {}
    for vehicle in np.unique(vehicles).tolist():
        rows = np.flatnonzero(vehicles == vehicle)
        starts, first = np.unique(periods[rows] % TRAFFIC_PERIODS, return_index=True)
        is_repeat = np.isin(np.arange(len(table)), np.delete(rows, first))
        table.refuse("hour", is_repeat, "is given twice")
        latest = starts.searchsorted(np.arange(TRAFFIC_PERIODS), "right") - 1
        profiles[vehicle] = factors[rows[first[latest]]]
    return profiles


def _hours(table: Table) -> Array:
    if not table.matches("hour", ":").any():
        return table.numbers("hour", 0, 24)
    is_clock = table.matches("hour", r"^([01]?\d|2[0-4]):[0-5]\d(:00)?$")
    table.refuse("hour", ~is_clock, "is not a time such as 17:30")
    parts = np.array([text.split(":")[:2] for text in table.text("hour")], float)
    return np.asarray(parts @ [1, 1 / 60])
