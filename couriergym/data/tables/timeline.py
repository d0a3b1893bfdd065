"""Puts the time columns of an order log, and of its shifts, on one clock."""

from __future__ import annotations

import contextlib
import datetime
import zoneinfo
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from couriergym.data.tables.table import Table
from couriergym.data.tables.times import AmbiguousDates, Kind, Times, times_from_stamps
from couriergym.data.tables.undated_times import (
    UNITS,
    are_spreadsheet_days,
    first_moment,
    nearest_day,
    seconds_since_1970,
    unlikely_minutes,
)
from couriergym.errors import InputError, check_choice, check_flag
from couriergym.world.day import DAY, HOUR
from couriergym.world.streets import Floats

DATE_COLUMNS = {"placed_at": "date", "on_at": "shift_date"}
LONGEST_NIGHT_SHIFT = 18 * HOUR
YEARS_1971_TO_2200 = (365 * DAY, 84_000 * DAY)


@dataclass(frozen=True)
class TimeOptions:
    """What a log may leave open. Each is needed only where an error asks for it."""

    day_first: bool | None = None  # in dates like 01/02/2024
    time_zone: str | None = None  # of times that give none, and of the day's clock
    time_unit: str | None = None  # of plain numbers

    def __post_init__(self) -> None:
        if self.day_first is not None:
            check_flag("day_first", self.day_first)
        if self.time_unit is not None:
            check_choice("time_unit", self.time_unit, UNITS)
        if self.time_zone is not None:
            try:
                zoneinfo.ZoneInfo(self.time_zone)
            except (KeyError, ValueError, TypeError, OSError):
                raise InputError(
                    f"time_zone must be a name like America/Chicago or UTC, not {self.time_zone!r}"
                ) from None


@dataclass(frozen=True)
class Timeline:
    seconds: dict[str, Floats]  # whole seconds from `start`, by column; NaN where blank
    start: datetime.datetime | datetime.time | None  # a midnight; None for plain numbers
    notes: list[str]
    day_first: bool | None  # what its dates showed


def read_timeline(
    orders: Table, stages: Sequence[str], shifts: Table | None, options: TimeOptions
) -> Timeline:
    """`placed_at`, those of the later `stages` that have values, and `on_at` and `off_at`."""
    tables = dict.fromkeys(["placed_at", *(name for name in stages if name in orders)], orders)
    if shifts is not None:
        tables |= {"on_at": shifts, "off_at": shifts}
    return _Reading(tables, options).timeline()


class _Reading:
    def __init__(self, tables: dict[str, Table], options: TimeOptions) -> None:
        self.tables, self.options = tables, options
        self.zone = zoneinfo.ZoneInfo(options.time_zone) if options.time_zone else None
        self.notes: list[str] = []
        self.times: dict[str, Times] = {}
        self.day_first = options.day_first
        self._parse(list(tables))
        self.firsts = [name for name in DATE_COLUMNS if name in self.times]
        for name in self.firsts:
            date = DATE_COLUMNS[name]
            if self.times[name].kind == "clock" and date in tables[name]:
                tables[date] = tables[name]
                self._parse([date])
                if self.times[date].kind not in ("date", "timestamp"):
                    self._refuse(date, "is not a date written like 2024-07-29")
                midnights = self.times.pop(date).values // DAY * DAY
                self._update(name, "timestamp", midnights + self.times[name].values)

    def timeline(self) -> Timeline:
        for name, times in self.times.items():
            if times.kind == "date":
                self._refuse(name, "has no time of day")
        if any(times.kind == "number" for times in self.times.values()):
            self._scale_numbers()
        else:
            self._place_clock_times()
        seconds = {name: times.values for name, times in self.times.items()}
        kind, zero = self.times["placed_at"].kind, 0.0
        start: datetime.datetime | datetime.time | None = None
        if kind == "clock":
            start = datetime.time()
        elif kind == "timestamp":
            seconds, zone = self._in_one_zone()
            first = min(seconds[name].min() for name in self.firsts).round()
            moment = datetime.datetime.fromtimestamp(first, zone or datetime.UTC)
            midnight = moment.replace(hour=0, minute=0, second=0)
            start, zero = midnight.replace(tzinfo=zone), midnight.timestamp()
        seconds = {name: np.round(values - zero) for name, values in seconds.items()}
        return Timeline(seconds, start, self.notes, self.day_first)

    def _parse(self, names: list[str]) -> None:
        """Columns whose dates leave the day and month open follow those that show them."""

        def parse(name: str, day_first: bool | None) -> None:
            optional = name not in ("off_at", *DATE_COLUMNS, *DATE_COLUMNS.values())
            times = self.tables[name].times(name, day_first=day_first, allow_blank=optional)
            self.times[name] = _on_the_wall_clock(times, self.zone) if self.zone else times

        for name in names:
            with contextlib.suppress(AmbiguousDates):
                parse(name, self.options.day_first)
        shown = {times.day_first for times in self.times.values()} - {None}
        agreed = next(iter(shown)) if len(shown) == 1 else None
        self.day_first = self.day_first if agreed is None else agreed
        for name in names:
            if name not in self.times:
                parse(name, agreed)
            if np.isnan(self.times[name].values).all():
                del self.times[name]
        self._date_spreadsheet_days([name for name in names if name in self.times])

    def _date_spreadsheet_days(self, names: list[str]) -> None:
        numbers = {name: self._at(name) for name in names if self.times[name].kind == "number"}
        unit = "days" if set(names) <= set(DATE_COLUMNS.values()) else self.options.time_unit
        if numbers and are_spreadsheet_days(np.concatenate(list(numbers.values())), unit):
            for name, days in numbers.items():
                self._update(name, "timestamp", seconds_since_1970(days))

    def _update(self, name: str, kind: Kind, values: Floats) -> None:
        self.times[name] = replace(self.times[name], kind=kind, values=values)

    def _refuse(self, name: str, problem: str) -> None:
        self.tables[name].refuse(name, ~np.isnan(self.times[name].values), problem)

    def _scale_numbers(self) -> None:
        unit, numbers = self.options.time_unit, {n: t.values for n, t in self.times.items()}
        if any(times.kind != "number" for times in self.times.values()):
            plain = next(name for name, times in self.times.items() if times.kind == "number")
            advice = "Write them alike or, for a spreadsheet's dates, set time_unit to days"
            self._refuse(plain, f"is a plain number, but other times are not. {advice}")
        if unit is None:
            if reason := unlikely_minutes(numbers):
                self._refuse("placed_at", f"may not be in minutes: {reason}")
            unit = "minutes"
            self.notes.append("Times are plain numbers, read as minutes from the day's start.")
        for name, values in numbers.items():
            if name in self.firsts:
                self.tables[name].refuse(name, values < 0, "is before the day's start")
            self._update(name, "number", values * UNITS[unit])
        if "on_at" in numbers:  # as in a shift from 1320 to 120
            self._end_shifts_after_they_begin()

    def _place_clock_times(self) -> None:
        """Give a day to each clock time: first to orders and shifts, then to what follows them."""
        followers = {
            name: "on_at" if name == "off_at" else "placed_at"
            for name in self.times
            if name not in self.firsts
        }
        for name, first in followers.items():
            if self.times[first].kind == "clock" != self.times[name].kind:
                self._refuse(first, f"has no date, though {name} has. Write them alike")
        clock_shifts = "off_at" in self.times and self.times["off_at"].kind == "clock"
        lengths = np.zeros(0)
        if clock_shifts:
            on_at = self.times["on_at"]
            if on_at.kind == "timestamp":
                self._update("off_at", "clock", on_at.values // DAY * DAY + self._at("off_at"))
            self._end_shifts_after_they_begin()
            lengths = self._at("off_at") - on_at.values

        undated = [name for name in self.firsts if self.times[name].kind == "clock"]
        if undated == self.firsts:
            self._pass_midnight(lengths)
        elif undated:
            self._borrow_dates(undated[0], lengths)

        for name, first in followers.items():
            if self.times[name].kind == "clock":
                if name == "off_at":
                    values = self._at(first) + lengths
                else:
                    values = nearest_day(self._at(name), self._at(first))
                self._update(name, self.times[first].kind, values)

    def _at(self, name: str) -> Floats:
        return self.times[name].values

    def _end_shifts_after_they_begin(self) -> None:
        table, length = self.tables["off_at"], self._at("off_at") - self._at("on_at")
        table.refuse("off_at", length == 0, "is also when the shift begins")
        overnight = length < 0
        table.refuse(
            "off_at",
            overnight & ((length + DAY > LONGEST_NIGHT_SHIFT) | (length <= -DAY)),
            f"is before the shift begins, or over {LONGEST_NIGHT_SHIFT / HOUR:g} hours after",
        )
        self._update("off_at", self.times["off_at"].kind, self._at("off_at") + overnight * DAY)
        self.notes += table.rows_note(overnight, "end on the day after they begin")

    def _pass_midnight(self, shift_lengths: Floats) -> None:
        self.notes.append("Times have no dates, and are read as one day.")
        starts = np.concatenate([self._at(name) for name in self.firsts])
        if starts.max() > DAY:  # the log counts on past 24:00 by itself
            return
        lengths = np.append(np.zeros(len(self._at("placed_at"))), shift_lengths)
        first = first_moment(starts, lengths)
        for name in self.firsts:
            late = self._at(name) < first
            self._update(name, "clock", self._at(name) + late * DAY)
            self.notes += self.tables[name].rows_note(late, "belong to the night after the day")

    def _borrow_dates(self, name: str, shift_lengths: Floats) -> None:
        if name == "on_at":
            first, last = self._at("placed_at").min(), self._at("placed_at").max()
        else:
            first, last = self._at("on_at").min(), self._at("off_at").max()
        if last - first > DAY:
            self._refuse(name, "has no date, and the other file covers more than a day. Add dates")
        half = shift_lengths / 2 if name == "on_at" else 0
        middles = nearest_day(self._at(name) + half, (first + last) / 2)
        self._update(name, "timestamp", middles - half)
        self.notes.append(f"{self.tables[name].path.name} takes its dates from the other file.")

    def _in_one_zone(self) -> tuple[dict[str, Floats], datetime.tzinfo | None]:
        """Seconds since 1970 in UTC and the day's zone, or wall-clock seconds and None."""
        zone: datetime.tzinfo | None = self.zone
        zoned = any(np.isfinite(times.utc_offsets).any() for times in self.times.values())
        seconds = {}
        for name, times in self.times.items():
            table, (earliest, latest) = self.tables[name], YEARS_1971_TO_2200
            implausible = (times.values < earliest) | (times.values > latest)
            table.refuse(name, implausible, "is not in the years 1971 to 2199")
            offsets = times.utc_offsets
            local = np.isnan(offsets) & ~np.isnan(times.values)
            if zone and local.any():
                stamps = _stamps(times.values).dt.tz_localize(
                    zone, ambiguous="NaT", nonexistent="NaT"
                )
                offsets = np.where(local, times_from_stamps(stamps).utc_offsets, offsets)
                problem = "falls where the clocks change. Write it with its offset"
                table.refuse(name, local & np.isnan(offsets), problem)
            elif zoned:
                table.refuse(name, local, "has no zone, though other times have. Set time_zone")
            seconds[name] = times.values - np.nan_to_num(offsets)
        if zoned and not zone:
            offset = self.times["placed_at"].utc_offsets[seconds["placed_at"].argmin()]
            zone = datetime.timezone(datetime.timedelta(seconds=offset))
            self.notes.append(f"The day's clock is {zone}; time_zone sets another.")
        return seconds, zone


def _stamps(seconds: Floats) -> pd.Series:
    return pd.Series(np.clip(seconds, *YEARS_1971_TO_2200).astype("datetime64[s]"))


def _on_the_wall_clock(times: Times, zone: datetime.tzinfo) -> Times:
    """Times that give a zone, moved to `zone`, where they compare with those that give none."""
    zoned, utc = np.isfinite(times.utc_offsets), times.values - times.utc_offsets
    offsets = times_from_stamps(_stamps(utc).dt.tz_localize("UTC").dt.tz_convert(zone)).utc_offsets
    return replace(times, values=np.where(zoned, utc + offsets, times.values), utc_offsets=offsets)
