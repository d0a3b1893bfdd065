"""What clock times with no date, and plain numbers, must mean."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from couriergym.world.day import DAY, HOUR, MINUTE
from couriergym.world.streets import Floats

UNITS = {"seconds": 1.0, "minutes": MINUTE, "hours": HOUR, "days": DAY}
_DAYS_TO_1970, _DAYS_TO_2100 = 25_569, 73_051  # as spreadsheets count
NIGHT_LULL = 3 * HOUR
LONGEST_USUAL_STAGE_MINUTES = 120
ENOUGH_TO_TELL = 20  # so many numbers of minutes would hardly all end in 00 to 59


def nearest_day(clock: Floats, near: Floats | float) -> Floats:
    """The moments with these times of day that are within twelve hours of `near`."""
    return clock + np.round((near - clock) / DAY) * DAY


def first_moment(starts: Floats, lengths: Floats) -> float:
    """The time of day at which a log begins; anything earlier belongs to the following night.

    A log that is quiet around midnight begins then. Another begins where it comes out shortest.
    """
    by_start = np.argsort(starts)
    starts, ends = starts[by_start], (starts + lengths)[by_start]
    if starts[0] + DAY - ends.max() >= NIGHT_LULL:
        return 0.0
    moved_end = np.append(-np.inf, np.maximum.accumulate(ends)[:-1] + DAY)
    spans = np.maximum(moved_end, ends.max()) - starts
    return float(starts[spans.argmin()])


def are_spreadsheet_days(numbers: Floats, unit: str | None) -> bool:
    """With no `unit`, only long fractions that come to whole seconds show it: 45502.7291666667."""
    days = numbers[~np.isnan(numbers)]
    if not (len(days) and _DAYS_TO_1970 < days.min() <= days.max() < _DAYS_TO_2100):
        return False
    if unit is not None:
        return unit == "days"
    whole_seconds = np.abs(days * DAY - np.round(days * DAY)) < 0.005
    return bool(whole_seconds.all() and (days != days.round(3)).any())


def seconds_since_1970(spreadsheet_days: Floats) -> Floats:
    return np.round((spreadsheet_days - _DAYS_TO_1970) * DAY)


def unlikely_minutes(columns: Mapping[str, Floats]) -> str | None:
    """Why these plain numbers may be something other than minutes, and what to do about it."""
    numbers = np.unique(np.concatenate(list(columns.values())))
    numbers = numbers[~np.isnan(numbers)]
    whole, span = (numbers % 1 == 0).all(), numbers[-1] - numbers[0]
    waits = np.concatenate(
        [
            [],
            *(v - columns["placed_at"] for n, v in columns.items() if n not in ("on_at", "off_at")),
        ]
    )
    waits = waits[waits > 0]
    usual_wait = np.median(waits) if len(waits) else None
    advice = f"Set time_unit to one of {', '.join(UNITS)}"
    if usual_wait > LONGEST_USUAL_STAGE_MINUTES if usual_wait else numbers[-1] > 2 * DAY / MINUTE:
        return f"the numbers are large, like seconds or a spreadsheet's days. {advice}"
    if not whole and (usual_wait < 1 if usual_wait else span <= 24):
        return f"the steps are small, like hours or days. {advice}"
    like_clock = whole and (numbers % 100 < 60).all() and numbers[-1] <= 2400
    if like_clock and span > 100 and len(numbers) >= ENOUGH_TO_TELL:
        return "all could be clock times like 1730. Write 17:30, or set time_unit to minutes"
    return None
