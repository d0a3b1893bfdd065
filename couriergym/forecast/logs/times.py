"""One file's times on the log's clock, and the hour and weekday that follow from them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from couriergym.data.days.logged_orders import OTHER_CLOCK_SECONDS
from couriergym.data.tables.dates import MONTH
from couriergym.data.tables.table import Mask, Table
from couriergym.data.tables.timeline import TimeOptions, read_timeline
from couriergym.data.tables.times import read_dates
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
    table: Table, names: list[str], values: dict[str, Floats], reading: Reading, day: int | None
) -> tuple[Floats | None, Reading]:
    """Put the columns `names` in `values`, with the hour and weekday. Return `Log.at`."""
    for name in names:
        table = without_words(table, name)
    given = {name: rows for name in names if (rows := _given(table, name)).any()}
    if not (written := next((name for name in given if name != "estimated_at"), None)):
        return None, reading
    table.note(~given[written], f"have no {written}, so their times are not used")
    options = TimeOptions(reading.day_first, reading.time_zone, reading.time_unit)
    timeline = read_timeline(options, (table.only(given[written]), list(given)))

    def spread(some: Floats) -> Floats:
        whole = np.full(len(table), np.nan)
        whole[given[written]] = some
        return whole

    times = {}
    for name, seconds in timeline.seconds.items():
        if np.nanmedian(seconds - timeline.seconds[written]) >= -OTHER_CLOCK_SECONDS:
            times[name] = spread(seconds)
        else:
            table.notes.append(
                f"'{table.headings[name]}' is not used: it is usually long before "
                f"'{table.headings[written]}', as on another clock."
            )
    if written != "placed_at" and "delivered_at" in times and "minutes" in values:
        times = {"placed_at": times["delivered_at"] - (values["minutes"] * MINUTE).round(), **times}
    first = next(iter(times))
    if timeline.kind != "timestamp":
        values |= {name: seconds + (day or 0) * DAY for name, seconds in times.items()}
        values["hour"] = values[first] % DAY / HOUR
        if not np.isnan(timeline.weekday).all():
            values["weekday"] = spread(timeline.weekday)
        # A lone file's times of day may come from many days, unless they count on past the first.
        unordered = timeline.kind == "day" or (day is None and np.nanmax(times[first]) < 2 * DAY)
        return None if unordered else values[first], reading

    clock = str(timeline.zone) if timeline.zone and not reading.is_settled else reading.clock
    offsets, shift = spread(timeline.utc_offsets), np.zeros(len(table))
    if clock is None:  # where the first log had no zone, only wall clocks compare
        shift = offsets
    elif timeline.zone is None:
        wall = pd.to_datetime(times[written], unit="s")
        utc = wall.tz_localize(clock, np.ones(len(wall), bool), "shift_forward").tz_convert(None)
        shift = ((utc - wall) / pd.Timedelta(seconds=1)).to_numpy()
    values |= {name: seconds + shift for name, seconds in times.items()}
    # Offsets other than UTC's tell the local hour, through summer time and across cities.
    as_written = timeline.utc_offsets.any()
    local = (times[first] + offsets, None) if as_written else (values[first], clock)
    values["hour"], values["weekday"] = local_time(*local)
    return values[first], replace(reading, clock=clock, day_first=timeline.day_first)


def add_dates(
    table: Table, values: dict[str, Floats], reading: Reading
) -> tuple[Floats | None, Reading]:
    """With nothing but its date, an order counts as placed at midnight."""
    dates = read_dates(table, "date", reading.day_first)
    if dates.kind not in ("date", "timestamp") or not (dates.values > 12 * MONTH * DAY).any():
        return None, reading
    hour, values["weekday"] = local_time(dates.values, None)
    values["placed_at"] = dates.values.round()
    if dates.kind == "timestamp":
        values["hour"] = hour
    return values["placed_at"], reading.with_day_first(dates.day_first)


def _given(table: Table, name: str) -> Mask:
    """Among epoch times, 0 stands for none."""
    cells = table.cells[name]
    given = (cells.notna() & (cells != "")).to_numpy(bool)
    if (zero := cells.isin([0, "0"]).to_numpy()).any() and table.matches(name, r"^\d{10}").any():
        return given & ~zero
    return given
