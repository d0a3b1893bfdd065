"""Puts the time columns of a log's tables on one clock."""

from __future__ import annotations

import contextlib
import datetime
import zoneinfo
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from couriergym.data.tables.clocks import (
    after,
    check_clock_changes,
    first_moment,
    nearest_day,
    unlikely_minutes,
)
from couriergym.data.tables.dates import MONTH, AmbiguousDates, read_weekdays
from couriergym.data.tables.headings import plain_name
from couriergym.data.tables.table import Table
from couriergym.data.tables.times import (
    Kind,
    Times,
    read_dates,
    read_times,
    spreadsheet_seconds,
    times_from_stamps,
)
from couriergym.errors import InputError, check_choice, check_flag
from couriergym.world.day import DAY, HOUR, MINUTE
from couriergym.world.streets import Floats

UNITS = {"seconds": 1.0, "minutes": MINUTE, "hours": HOUR, "days": DAY}
LONGEST_NIGHT_SHIFT = 18 * HOUR
YEARS_1971_TO_2200 = (365 * DAY, 84_000 * DAY)
Start = datetime.datetime | datetime.time | None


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
    kind: Kind
    # Whole seconds by column, NaN where blank. Timestamps count from 1970, in UTC if `zone`.
    seconds: dict[str, Floats]
    zone: datetime.tzinfo | None
    utc_offsets: Floats  # of the first column; 0 with no zone
    weekday: Floats  # of the first column; NaN where unknown
    day_first: bool | None  # what its dates showed

    def midnight_before(self, moment: float, row: int) -> tuple[Start, float]:
        """As a day's `start`, and in seconds, on the clock of one row of the first column."""
        if self.kind != "timestamp":
            zero = moment // DAY * DAY if self.kind == "day" else 0
            return None if self.kind == "number" else datetime.time(), zero
        zone = self.zone
        if isinstance(zone, datetime.timezone):
            zone = datetime.timezone(datetime.timedelta(seconds=self.utc_offsets[row]))
        local = datetime.datetime.fromtimestamp(moment, zone or datetime.UTC)
        midnight = local.replace(hour=0, minute=0, second=0)
        return midnight.replace(tzinfo=zone), midnight.timestamp()


def read_timeline(options: TimeOptions, *groups: tuple[Table, Sequence[str]]) -> Timeline:
    """Each group is a table and its time columns: one that every row has, then later ones."""
    return _Reading(options, groups).timeline()


class _Reading:
    def __init__(self, options: TimeOptions, groups: Sequence[tuple[Table, Sequence[str]]]) -> None:
        self.unit, self.day_first = options.time_unit, options.day_first
        self.zone = zoneinfo.ZoneInfo(options.time_zone) if options.time_zone else None
        self.tables = {n: t for t, names in groups for n in names if n in t or n == names[0]}
        self.first_of = {name: names[0] for _, names in groups for name in names}
        self.firsts = [names[0] for _, names in groups]
        self.notes = groups[0][0].notes
        self.times: dict[str, Times] = {}
        for name in self.tables:  # columns whose dates are ambiguous follow those that are not
            with contextlib.suppress(AmbiguousDates):
                self.times[name] = self._parse(name)
        if len(shown := {times.day_first for times in self.times.values()} - {None}) == 1:
            self.day_first = shown.pop()
        parsed = {name: self.times.get(name) or self._parse(name) for name in self.tables}
        self.times = {name: t for name, t in parsed.items() if not np.isnan(t.values).all()}

    def _parse(self, name: str) -> Times:
        table = self.tables[name]
        times = read_times(table, name, self.day_first, self.zone)
        if name in (*self.firsts, "off_at"):
            table.refuse(name, np.isnan(times.values), "is blank")
        table.refuse(name, (times.kind == "date") & (times.values > 0), "has no time of day")
        dated_by = [f"{name} date", *(["date", "shift_date"] if name in self.firsts else [])]
        date = next((column for column in dated_by if column in table), None)
        if times.kind == "number" and self.unit in (None, "days"):
            if (seconds := spreadsheet_seconds(times.values, bool(self.unit))) is not None:
                times = replace(times, kind="timestamp", values=seconds)
            elif date and not (times.values >= 2).any():
                times = replace(times, kind="clock", values=times.values * DAY)
        if date and times.kind == "clock":
            dates = read_dates(table, date, self.day_first)
            undated = np.isnan(dates.values) | (dates.kind == "clock")
            table.refuse(date, undated & (times.values >= 0), "is not a date like 2024-07-29")
            kind: Kind = "timestamp" if (dates.values >= 12 * MONTH * DAY).any() else "day"
            values = dates.values // DAY * DAY + times.values
            times = Times(kind, values, times.utc_offsets, dates.day_first)
        if times.kind == "timestamp" and plain_name(table.headings[name]).endswith("utc"):
            in_utc = np.where(np.isnan(times.utc_offsets), 0 * times.values, times.utc_offsets)
            times = replace(times, utc_offsets=in_utc)
        if self.zone and (zoned := np.isfinite(times.utc_offsets)).any():  # onto its wall clock
            utc = times.values - times.utc_offsets
            local = times_from_stamps(_stamps(utc).dt.tz_localize("UTC").dt.tz_convert(self.zone))
            values = np.where(zoned, utc + local.utc_offsets, times.values)
            times = replace(times, values=values, utc_offsets=local.utc_offsets)
        return times

    def timeline(self) -> Timeline:
        first = self.firsts[0]
        if any(times.kind == "number" for times in self.times.values()):
            self._scale_numbers()
        else:
            self._place_clock_times()
        kind, wall = self.times[first].kind, self._at(first).round()
        zone, offsets, weekday = None, dict.fromkeys(self.times, 0 * wall[:1]), wall * np.nan
        if kind == "timestamp":
            zone, offsets = self._offsets()
            weekday = (wall // DAY + 3) % 7  # 1970 began on a Thursday
        elif f"{first} weekday" in self.tables[first]:
            weekday = read_weekdays(self.tables[first], f"{first} weekday")
        seconds = {name: np.round(self._at(name) - offsets[name]) for name in self.times}
        return Timeline(kind, seconds, zone, offsets[first] + 0 * wall, weekday, self.day_first)

    def _at(self, name: str) -> Floats:
        return self.times[name].values

    def _update(self, name: str, kind: Kind, values: Floats) -> None:
        self.times[name] = replace(self.times[name], kind=kind, values=values)

    def _refuse(self, name: str, problem: str) -> None:
        given = ~np.isnan(self._at(name))
        self.tables[name].refuse(name, given, problem, ask=name in self.firsts)

    def _scale_numbers(self) -> None:
        plain = [name for name, times in self.times.items() if times.kind == "number"]
        if others := [name for name in self.times if name not in plain]:
            if self.firsts[0] in plain:
                self._refuse(
                    others[-1], "is no plain number, but other times are. Write them alike"
                )
            advice = "Name a duration with --column, or for dates set time_unit to days"
            self._refuse(plain[0], f"is a plain number, but other times are not. {advice}")
        if self.unit is None:
            first = self.firsts[0]
            waits = [self._at(n) - self._at(first) for n in plain if self.first_of[n] == first]
            if reason := unlikely_minutes(list(map(self._at, plain)), np.concatenate(waits)):
                advice = f"Set time_unit to one of {', '.join(UNITS)}"
                self._refuse(first, f"may not be in minutes: {reason}. {advice}")
            self.notes.append("Times are plain numbers, read as minutes from the day's start.")
        for name in plain:
            if name in self.firsts:
                self.tables[name].refuse(name, self._at(name) < 0, "is before the day's start")
            self._update(name, "number", self._at(name) * UNITS[self.unit or "minutes"])
        if "off_at" in self.times:  # as in a shift from 1320 to 120
            self._update("off_at", "number", self._at("on_at") + self._shift_lengths())

    def _place_clock_times(self) -> None:
        """Give a day to each clock time: first to orders and shifts, then to what follows them."""
        kinds = {name: times.kind for name, times in self.times.items()}
        if {"day", "timestamp"} <= set(kinds.values()):
            partial = next(name for name in kinds if kinds[name] == "day")
            self._refuse(partial, "has no year, though other times have. Write them alike")
        gaps = {}
        for name in (name for name in self.times if name not in self.firsts):
            first = self.first_of[name]
            if kinds[first] == "clock" != kinds[name]:
                self._refuse(name, f"has a date, though {first} has no date. Write them alike")
            if name == "off_at" and kinds[name] == "clock":
                gaps[name] = self._shift_lengths()
            elif kinds[name] != "timestamp":
                gaps[name] = after(self._at(first), self._at(name), kinds[name], name)
        lengths = {n: gaps.get("off_at", 0) if n == "on_at" else 0 for n in self.firsts}
        undated = [name for name in self.firsts if kinds[name] == "clock"]
        if undated == self.firsts:
            self.notes.append("Times have no dates, and are read as one day.")
            starts = np.concatenate([self._at(name) for name in undated])
            begins = first_moment(
                starts, np.concatenate([self._at(n) + lengths[n] for n in undated])
            )
            for name in undated:
                late = self._at(name) < begins
                self._update(name, "clock", self._at(name) + late * DAY)
                self.tables[name].note(late, "belong to the night after the day")
        elif undated:
            name, dated = undated[0], next(n for n in self.firsts if n not in undated)
            begins, ends = self._at(dated).min(), (self._at(dated) + lengths[dated]).max()
            if dated == "on_at" and "off_at" not in gaps:
                ends = self._at("off_at").max()
            if ends - begins > DAY:
                self._refuse(
                    name, "has no date, and the other file covers more than a day. Add dates"
                )
            middles = nearest_day(self._at(name) + lengths[name] / 2, (begins + ends) / 2)
            self._update(name, kinds[dated], middles - lengths[name] / 2)
            self.notes.append(f"{self.tables[name].path.name} takes its dates from the other file.")
        if "day" in kinds.values():
            self.notes.append(
                "Dates have no year, so rows may come from different months or years."
            )
        for name, gap in gaps.items():
            first = self.first_of[name]
            self._update(name, self.times[first].kind, self._at(first) + gap)

    def _shift_lengths(self) -> Floats:
        table, on_at = self.tables["off_at"], self._at("on_at")
        length = self._at("off_at") - (
            on_at % DAY if self.times["on_at"].kind in ("timestamp", "day") else on_at
        )
        overnight = length < 0
        table.refuse(
            "off_at",
            overnight & ((length + DAY > LONGEST_NIGHT_SHIFT) | (length <= -DAY)),
            f"is before the shift begins, or over {LONGEST_NIGHT_SHIFT / HOUR:g} hours after",
        )
        table.note(overnight, "end on the day after they begin")
        return np.asarray(length + overnight * DAY)

    def _offsets(self) -> tuple[datetime.tzinfo | None, dict[str, Floats]]:
        """The log's zone, and each time's seconds east of UTC."""
        zoned = [name for name, times in self.times.items() if np.isfinite(times.utc_offsets).any()]
        offsets = {}
        for name, times in self.times.items():
            table, (earliest, latest), first = (
                self.tables[name],
                YEARS_1971_TO_2200,
                self.first_of[name],
            )
            implausible = (times.values < earliest) | (times.values > latest)
            table.refuse(name, implausible, "is not in the years 1971 to 2199")
            given = times.utc_offsets
            local = np.isnan(given) & ~np.isnan(times.values)
            if self.zone and local.any():
                stamps = _stamps(times.values).dt.tz_localize(self.zone, "NaT", "NaT")
                given = np.where(local, times_from_stamps(stamps).utc_offsets, given)
                problem = "falls where the clocks change. Write it with its offset"
                table.refuse(name, local & np.isnan(given), problem)
            elif zoned and self.firsts[0] in zoned:
                problem = "has no zone, though other times have. Set time_zone"
                table.refuse(name, local, problem, ask=name in self.firsts)
            elif name in zoned:
                self._refuse(name, "has a zone, though other times have none. Set time_zone")
            elif name != first:
                check_clock_changes(table, name, self._at(first), times.values)
            offsets[name] = np.nan_to_num(given)
        if self.zone or not zoned:
            return self.zone, offsets
        offset = offsets[self.firsts[0]][self._at(self.firsts[0]).argmin()]
        zone = datetime.timezone(datetime.timedelta(seconds=offset))
        self.notes.append(f"The day's clock is {zone}; time_zone sets another.")
        return zone, offsets


def _stamps(seconds: Floats) -> pd.Series:
    return pd.Series(np.clip(seconds, *YEARS_1971_TO_2200).astype("datetime64[s]"))
