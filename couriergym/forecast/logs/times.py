"""One file's times on the log's clock, and the hour and weekday that follow from them."""

import datetime
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from couriergym.data.days.logged_day import OTHER_CLOCK_SECONDS
from couriergym.data.tables.table import Table
from couriergym.data.tables.timeline import Timeline, TimeOptions, read_timeline
from couriergym.data.tables.times import Kind
from couriergym.data.tables.undated_times import are_spreadsheet_days, seconds_since_1970
from couriergym.forecast.logs.cells import without_words
from couriergym.forecast.logs.reading import Reading
from couriergym.world.day import DAY, HOUR, MINUTE
from couriergym.world.streets import Floats


def local_time(at: Floats, clock: str | None) -> tuple[Floats, Floats]:
    """The hour of the day and the weekday at these times."""
    if clock is not None:
        stamps = pd.to_datetime(at, unit="s", utc=True).tz_convert(clock).tz_localize(None)
        at = (stamps.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return at % DAY / HOUR, (at // DAY + 3) % 7  # 1970 began on a Thursday


def add_times(
    table: Table,
    names: list[str],
    values: dict[str, Floats],
    reading: Reading,
    day: int | None,
    notes: list[str],
) -> tuple[Floats | None, Reading]:
    """Put the columns `names` in `values`, with the hour and weekday. Return `Log.at`."""
    options = TimeOptions(reading.day_first, reading.time_zone, reading.time_unit)
    times, timeline = _read_times(table, names, options, notes)
    if timeline is None:
        return None, reading
    written, start = next(iter(times)), timeline.start
    if written != "placed_at" and "delivered_at" in times and "minutes" in values:
        times = {"placed_at": times["delivered_at"] - (values["minutes"] * MINUTE).round(), **times}
    first = next(iter(times))
    if isinstance(start, datetime.datetime):
        # Where the first log had no zone, only wall clocks compare.
        clock = str(start.tzinfo) if start.tzinfo and not reading.is_settled else reading.clock
        reading = replace(reading, clock=clock, day_first=timeline.day_first)
        midnight = pd.Timestamp(start)
        if not (start.tzinfo and clock):
            midnight = midnight.tz_localize(None).tz_localize(clock or "UTC")
        values |= {name: seconds + midnight.timestamp() for name, seconds in times.items()}
        values["hour"], values["weekday"] = local_time(values[first], clock)
        if start.tzinfo and not reading.time_zone:
            # Offsets other than UTC's tell the local hour, through summer time and across cities.
            cells = without_words(table, written, [], zero_too=True)
            stamps = cells.times(written, day_first=timeline.day_first, allow_blank=True)
            if np.nan_to_num(stamps.utc_offsets).any():
                wall_clock = values[first] + stamps.utc_offsets
                values["hour"], values["weekday"] = local_time(wall_clock, None)
    else:
        values |= {name: seconds + (day or 0) * DAY for name, seconds in times.items()}
        values["hour"] = values[first] % DAY / HOUR
        # A lone file's times of day may come from many days, unless they count on past the first.
        if day is None and np.nanmax(times[first]) < 2 * DAY:
            return None, reading
    notes += timeline.notes
    return values[first], reading


def add_dates(
    table: Table, values: dict[str, Floats], reading: Reading
) -> tuple[Floats | None, Reading]:
    """With nothing but its date, an order counts as placed at midnight."""
    dates = table.times("date", day_first=reading.day_first, allow_blank=True)
    if dates.kind == "number" and are_spreadsheet_days(dates.values, "days"):
        kind: Kind = "timestamp" if (dates.values % 1 > 0).any() else "date"
        dates = replace(dates, kind=kind, values=seconds_since_1970(dates.values))
    if dates.kind not in ("date", "timestamp"):
        return None, reading
    hour, values["weekday"] = local_time(dates.values, None)
    values["placed_at"] = dates.values.round()
    if dates.kind == "timestamp":
        values["hour"] = hour
    return values["placed_at"], reading.with_day_first(dates.day_first)


def _read_times(
    table: Table, names: Sequence[str], options: TimeOptions, notes: list[str]
) -> tuple[dict[str, Floats], Timeline | None]:
    """Seconds from the timeline's start. A row that lacks the first of `names` has no times."""
    for name in names:
        table = without_words(table, name, notes, zero_too=True)
    given = {name: rows for name in names if (rows := _given(table, name)).any()}
    if not given:
        return {}, None
    first, *later = given
    # The timeline hangs everything on `placed_at`, which a log may lack.
    timed = table.only(given[first]).with_alias("placed_at", first)
    timeline = read_timeline(timed, later, None, options)
    notes += table.rows_note(~given[first], f"have no {first}, so their times are not used")
    times = {}
    for name, seconds in timeline.seconds.items():
        name = first if name == "placed_at" else name
        if np.nanmedian(seconds - timeline.seconds["placed_at"]) < -OTHER_CLOCK_SECONDS:
            notes.append(
                f"'{table.headings[name]}' is not used: it is usually long before "
                f"'{table.headings[first]}', as on another clock."
            )
            continue
        times[name] = np.full(len(table), np.nan)
        times[name][given[first]] = seconds
    return times, timeline


def _given(table: Table, name: str) -> Any:
    cells = table.cells[name]
    return (cells.notna() & (cells != "")).to_numpy(bool)
