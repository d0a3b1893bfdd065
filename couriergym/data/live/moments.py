"""Puts times that lie around the present, and the present itself, on a log's clock."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from couriergym.data.tables.clocks import nearest_day
from couriergym.data.tables.table import Table
from couriergym.data.tables.timeline import UNITS, Timeline, TimeOptions
from couriergym.data.tables.times import Times, read_times, spreadsheet_seconds, times_from_stamps
from couriergym.errors import InputError
from couriergym.world.day import DAY, HOUR
from couriergym.world.streets import Floats


@dataclass(frozen=True)
class LogClock:
    timeline: Timeline
    options: TimeOptions
    midnight: float = 0.0  # seconds before the 0 of plain numbers

    def present(self, at: Any) -> float:
        """`at` is written like the log's times, or is a time of day that comes only once in it."""
        cells = pd.DataFrame({"at": [str(at)]}, dtype="string")
        table, placed_at = Table(Path(), cells, {"at": "at"}, (), ",", []), self._placed_at
        try:
            if read_times(table, "at", self._day_first).kind != "clock":
                now = self.read(table, "at", placed_at.max())
                table.refuse("at", np.isnan(now), "is no time")
                return float(now[0])
            first, last = (
                self.read(table, "at", near)[0]
                for near in (placed_at.min() + DAY / 2, placed_at.max() - DAY / 2)
            )
            table.refuse(
                "at", np.array([last > first + HOUR]), "comes on several days. Add the date"
            )
            return float(self.read(table, "at", (placed_at.min() + placed_at.max()) / 2)[0])
        except InputError as error:
            raise InputError(f"the time to plan at:{str(error).partition(':')[2]}") from None

    def read(self, table: Table, column: str, near: Floats | float) -> Floats:
        """NaN where blank or absent. A time of day is the one within twelve hours of `near`."""
        if column not in table:
            return np.full(len(table), np.nan)
        times, kind = read_times(table, column, self._day_first), self.timeline.kind
        given = ~np.isnan(times.values)
        if times.kind == "number" and kind == "timestamp":
            if (seconds := spreadsheet_seconds(times.values, True)) is not None:
                times = Times("timestamp", seconds, times.utc_offsets)
        if times.kind == "clock":
            offset = self.timeline.utc_offsets[np.abs(self._placed_at - np.median(near)).argmin()]
            return nearest_day(times.values - offset - self.midnight, near).round()
        like = {"number": "a plain number", "clock": "17:30", "timestamp": "2024-07-29 17:30"}
        problem = f"is not written like the orders' times, such as {like.get(kind, 'Jul 29 17:30')}"
        table.refuse(column, given & (times.kind != kind), problem, ask=True)
        if kind == "number":
            return np.round(times.values * UNITS[self.options.time_unit or "minutes"], 6)
        return np.round(times.values - self._offsets(table, column, times))

    def _offsets(self, table: Table, column: str, times: Times) -> Floats | float:
        zone, is_zoned = self.timeline.zone, ~np.isnan(times.utc_offsets)
        if zone is None:
            problem = "has a zone, though the orders' times have none. Set time_zone"
            table.refuse(column, is_zoned, problem, ask=True)
            return 0.0
        if isinstance(zone, datetime.timezone):  # as at the latest order that is no later
            wall = self._placed_at + self.timeline.utc_offsets
            rows = np.argsort(wall)
            latest = rows[np.maximum(wall[rows].searchsorted(times.values, "right") - 1, 0)]
            return np.where(is_zoned, times.utc_offsets, self.timeline.utc_offsets[latest])
        stamps = pd.Series(pd.to_datetime(times.values, unit="s")).dt.tz_localize(
            zone, "NaT", "NaT"
        )
        offsets = np.where(is_zoned, times.utc_offsets, times_from_stamps(stamps).utc_offsets)
        problem = "falls where the clocks change. Write it with its offset"
        table.refuse(column, np.isnan(offsets) & ~np.isnan(times.values), problem)
        return offsets

    @property
    def _placed_at(self) -> Floats:
        return self.timeline.seconds["placed_at"]

    @property
    def _day_first(self) -> bool | None:
        return self.timeline.day_first
