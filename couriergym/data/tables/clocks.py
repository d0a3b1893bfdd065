"""What times must mean where they have no date, no zone or no unit."""

from __future__ import annotations

import numpy as np
import pandas as pd

from couriergym.data.tables.dates import MONTH
from couriergym.data.tables.table import Table
from couriergym.world.day import DAY, HOUR, MINUTE
from couriergym.world.streets import Floats

NIGHT_LULL = 3 * HOUR
LONGEST_USUAL_STAGE = 2 * HOUR
ENOUGH_TO_TELL = 20  # so many numbers of minutes would hardly all end in 00 to 59
# Between them, these change their clocks whenever most places that do so change theirs.
_CHANGING_ZONES = "America/New_York Europe/London Europe/Berlin Europe/Helsinki Australia/Sydney"


def nearest_day(clock: Floats, near: Floats | float) -> Floats:
    """The moments with these times of day that are within twelve hours of `near`."""
    return clock + np.round((near - clock) / DAY) * DAY


def after(first: Floats, later: Floats, kind: str, name: str) -> Floats:
    """Seconds from `first` to `later`, which are clock times, or "day"s that may pass a month."""
    if kind == "day":
        days = later // DAY - first // DAY
        days = np.where((later // DAY % MONTH == 0) & (first // DAY % MONTH >= 27), 1, days)
        return np.where(days < -MONTH / 2, days % MONTH, days) * DAY + later % DAY - first % DAY
    if name == "ordered_ahead_at":
        return -((first - later) % DAY)
    gap, is_promise = nearest_day(later, first) - first, name == "promised_at"
    early = gap < -NIGHT_LULL  # in a few rows, ordered far ahead; in most, on another clock
    return np.asarray(gap + early * DAY * (is_promise or early.sum() <= np.isfinite(gap).sum() / 2))


def first_moment(starts: Floats, ends: Floats) -> float:
    """The time of day at which a log begins; anything earlier belongs to the following night.

    That is midnight, unless the log is busy then and has its lull at another time.
    """
    by_start = np.argsort(starts)
    starts, ends = starts[by_start], ends[by_start]
    if starts[-1] > DAY or starts[0] + DAY - ends.max() >= NIGHT_LULL:
        return 0.0
    moved_end = np.append(-np.inf, np.maximum.accumulate(ends)[:-1] + DAY)
    spans = np.maximum(moved_end, ends.max()) - starts
    return float(starts[spans.argmin()]) if spans.min() <= DAY - NIGHT_LULL else 0.0


def unlikely_minutes(columns: list[Floats], waits: Floats) -> str | None:
    """Why these plain numbers may be something other than minutes."""
    numbers = np.unique(np.concatenate(columns))
    numbers = numbers[~np.isnan(numbers)]
    whole, span = (numbers % 1 == 0).all(), numbers[-1] - numbers[0]
    wait = np.median(waits[waits > 0]) if (waits > 0).any() else None
    if wait > LONGEST_USUAL_STAGE / MINUTE if wait else numbers[-1] > 2 * DAY / MINUTE:
        return "the numbers are large, like seconds or a spreadsheet's days"
    if not whole and (wait < 1 if wait else span <= 24):
        return "the steps are small, like hours or days"
    like_clock = whole and (numbers % 100 < 60).all() and numbers[-1] <= 2400
    if like_clock and span > 100 and len(numbers) >= ENOUGH_TO_TELL:
        return "all could be clock times like 1730, which must be written 17:30"
    return None


def check_clock_changes(table: Table, column: str, starts: Floats, ends: Floats) -> None:
    """With no zone, refuse stages that leap over a skipped hour or run back in a repeated one."""
    days = np.unique(ends[(ends // DAY + 3) % 7 == 6] // DAY)  # Sundays
    hours = (days[:, None] * DAY + np.arange(1, 4) * HOUR).ravel()
    stamps = pd.to_datetime(hours, unit="s")
    changes = [
        stamps.tz_localize(z, "NaT", "NaT").isna() for z in _CHANGING_ZONES.split() if len(days)
    ]
    for hour in hours[np.any(changes, axis=0)] if changes else ():
        begin_in, end_in = starts // HOUR * HOUR == hour, ends // HOUR * HOUR == hour
        across = (starts < hour) & (ends >= hour + HOUR)
        leaps = across & (ends - starts < HOUR + LONGEST_USUAL_STAGE) & ~(begin_in | end_in).any()
        problem = "comes after an hour in which many places change their clocks. Set time_zone"
        table.refuse(column, leaps | (begin_in & end_in & (ends < starts)), problem, ask=True)
        table.note(across, "span a night when clocks may change, which counts only with time_zone")
