"""Dates and times as people and programs write them, a column at a time.

A column has few distinct dates and zones, so only its times of day are parsed row by row.
"""

from __future__ import annotations

import contextlib
import datetime
import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser
from numpy.typing import NDArray

from couriergym.data.tables.texts import Refuse, flags
from couriergym.errors import InputError
from couriergym.world.day import DAY, HOUR, MINUTE
from couriergym.world.streets import Floats

Kind = Literal["timestamp", "date", "clock", "number"]

EPOCH = datetime.date(1970, 1, 1)
EPOCH_SECONDS_2000_TO_2100 = (946_684_800, 4_102_444_800)
# Not CST, IST or BST, each of which names several zones.
ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
NOT_A_TIME = "is not a time written like 2024-07-29 17:30:00 or 17:30"

_CELL = (
    r"^(?P<before>[^:]*?)(?P<hour>\d\d?)[:h](?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?(?P<after>(?:\D.*)?)$"
)
_HALF_DAY = re.compile(r"^\s*([ap])\.?\s?m\b\.?", re.I)
_ZONE = re.compile(
    r"(?:^|\s)(?:(?:UTC|GMT)?(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?"
    r"(?: ?\(.*\)| ?\[.*\]| [A-Z]{3,4})?|(?P<name>Z|[A-Z]{2,3}[TC]))(?=\s|$)"
)
_NUMERIC_DATE = re.compile(
    r"(?:[^\W\d]+\.?,? )??(\d{1,4})([-/.年]) ?(\d\d?)[-/.月] ?(\d{1,4})[.日]?"
)


class AmbiguousDates(InputError):
    """No date in a column shows whether the day or the month comes first."""


@dataclass(frozen=True)
class Times:
    """A column of times, all of one kind; NaN where blank."""

    kind: Kind
    values: Floats  # seconds on the wall clock since 1970, or since midnight; or plain numbers
    utc_offsets: Floats  # seconds east; NaN where the cell gives no zone
    day_first: bool | None = None  # what its dates showed, if they are like 29/07/2024


def times_from_stamps(stamps: pd.Series) -> Times:
    """From a column that Parquet stores as timestamps."""
    wall = _seconds(stamps.dt.tz_localize(None))
    if stamps.dt.tz is None:
        return Times("timestamp", wall, np.full(len(wall), np.nan))
    return Times("timestamp", wall, np.round(wall - _seconds(stamps.dt.tz_convert(None))))


def times_from_numbers(numbers: Floats, refuse: Refuse) -> Times:
    """Epoch seconds, milliseconds, microseconds or nanoseconds; or else plain numbers."""
    low, high = EPOCH_SECONDS_2000_TO_2100
    for per_second in (1, 1e3, 1e6, 1e9):
        seconds = numbers / per_second
        if (plausible := (seconds >= low) & (seconds < high)).any():
            refuse(~plausible & ~np.isnan(numbers), "is not an epoch time like the column's others")
            return Times("timestamp", seconds, seconds * 0)
    return Times("number", numbers, np.full(len(numbers), np.nan))


def times_from_text(cells: pa.Array, day_first: bool | None, refuse: Refuse) -> Times:
    """`cells` is empty where blank."""
    lengths = pc.binary_length(cells).to_numpy()
    given = lengths > 0
    if lengths[given].min() > len("2024-07-29 17"):
        with contextlib.suppress(pa.ArrowInvalid):  # the commonest form is many times faster
            stamps = pc.if_else(given, cells, None)
            stamps.slice(given.argmax(), 1).cast(pa.timestamp("us"))  # to fail fast
            return times_from_stamps(stamps.cast(pa.timestamp("us")).to_pandas())
    parts = pc.extract_regex(cells, _CELL)
    timed = flags(parts.is_valid())
    if not timed.any():
        days, shown = _dates(cells, day_first, refuse)
        return Times("date", days * DAY, np.full(len(cells), np.nan), shown)
    refuse(given & ~timed, NOT_A_TIME)

    after, endings = _distinct(parts.field("after"))
    half_days, offsets, trailing = zip(*map(_ending, endings), strict=True)
    half_day, offset = np.array(half_days)[after], np.array(offsets)[after]
    refuse(np.isinf(offset), "has a zone that is unknown or not unique. Write one like -06:00")
    dates = pc.binary_join_element_wise(
        parts.field("before"),
        pa.array(trailing, cells.type).take(after),
        pa.scalar(" ", cells.type),
    )
    hour, minute, second = (_number(parts.field(name)) for name in ("hour", "minute", "second"))
    twelve_hour = ~np.isnan(half_day)
    refuse((minute > 59) | (second > 60) | (twelve_hour & (hour > 12)), "is not a time of day")
    hour = np.where(twelve_hour, hour % 12 + half_day, hour)
    clock = hour * HOUR + minute * MINUTE + second + _number(parts.field("fraction"), "0.")
    clock[~given] = np.nan

    days, shown = _dates(dates, day_first, refuse)
    if np.isnan(days).all():
        refuse(~np.isnan(offset), "has a zone but no date")
        return Times("clock", clock, offset)
    refuse(given & np.isnan(days), "has no date, unlike others in the column")
    refuse(clock > DAY, "is not a time of day")
    return Times("timestamp", days * DAY + clock, offset, shown)


def _seconds(stamps: pd.Series) -> Floats:
    since_epoch = stamps.to_numpy("datetime64[us]") - np.datetime64(EPOCH)
    return np.asarray(since_epoch / np.timedelta64(1, "s"))


def _distinct(cells: pa.Array) -> tuple[NDArray[np.int32], list[str]]:
    encoded = cells.dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()


def _number(digits: pa.Array, prefix: str = "0") -> Floats:
    padded = pc.binary_replace_slice(digits, 0, 0, prefix)
    return np.asarray(padded.cast(pa.float64()))


def _ending(text: str) -> tuple[float, float, str]:
    """What follows a time of day: the hours that AM or PM adds, the zone's offset, the rest."""
    half_day = offset = np.nan
    if found := _HALF_DAY.match(text):
        half_day, text = 12 * (found[1] in "pP"), text[found.end() :]
    if found := _ZONE.search(text):
        if found["name"]:
            offset = ZONE_HOURS.get(found["name"], np.inf) * HOUR
        else:
            offset = int(found["hours"]) * HOUR + int(found["minutes"] or 0) * MINUTE
            offset *= -1 if found["sign"] == "-" else 1
            if not -12 * HOUR <= offset <= 14 * HOUR:  # as in the slot 17:30-18:00
                offset = np.inf
        text = text[: found.start()] + text[found.end() :]
    return half_day, offset, text


def _dates(cells: pa.Array, day_first: bool | None, refuse: Refuse) -> tuple[Floats, bool | None]:
    """Days since 1970, and whether the dates themselves show that the day comes first."""
    codes, texts = _distinct(cells)
    readings = np.full((len(texts), 2), np.nan)
    for code, text in enumerate(texts):
        if text := re.sub(r"(?<=\d)T\s*$|\bat\b", "", text).strip(" ,"):
            readings[code] = _readings(text)
            if np.isnan(readings[code]).all():
                refuse(codes == code, NOT_A_TIME)
    by_month, by_day = readings[codes].T
    one_reading = np.isnan(by_month) != np.isnan(by_day)
    shown = bool(np.isnan(by_month[one_reading.argmax()])) if one_reading.any() else None
    if day_first is None and shown is None:
        try:
            refuse(
                np.abs(by_day - by_month) > 0,
                "could have the day or the month first. Set day_first to true or false",
            )
        except InputError as error:
            raise AmbiguousDates(str(error)) from None
    day_first = shown if day_first is None else day_first
    days = by_day if day_first else by_month
    refuse(one_reading & np.isnan(days), f"has not the {'day' if day_first else 'month'} first")
    return days, shown


def _readings(text: str) -> tuple[float, float]:
    """A date with the month first and with the day first; the same where that is no question."""
    if not (found := _NUMERIC_DATE.fullmatch(text)):
        days = _date_in_words(text)
        return days, days
    first, middle, last = int(found[1]), int(found[3]), int(found[4])
    if len(found[1]) == 4:
        return _days(first, middle, last), _days(first, middle, last)
    year = {2: 2000 + last, 4: last}.get(len(found[4]), 0)
    by_month, by_day = _days(year, first, middle), _days(year, middle, first)
    # Nobody who separates with points puts the month first.
    return (by_day, by_day) if found[2] == "." else (by_month, by_day)


def _date_in_words(text: str) -> float:
    if not re.search(r"[A-Za-z]{3}|^[12]\d{7}$", text):
        return np.nan
    try:  # two defaults show whether the parser had to fill in a part
        one, other = (parser.parse(text, default=datetime.datetime(2000 + n, n, n)) for n in (1, 3))
    except (ValueError, OverflowError):
        return np.nan
    whole = one == other and one.time() == datetime.time()
    return _days(one.year, one.month, one.day) if whole else np.nan


def _days(year: int, month: int, day: int) -> float:
    try:
        return (datetime.date(year, month, day) - EPOCH).days
    except ValueError:
        return np.nan
