"""One column of times, as people and programs write them."""

from __future__ import annotations

import contextlib
import datetime
import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from couriergym.data.tables.dates import MONTH, NOT_A_TIME, parse_dates
from couriergym.data.tables.numbers import are_numbers, parse_numbers
from couriergym.data.tables.table import NO_NUMBER, Mask, Table, among
from couriergym.data.tables.texts import flags
from couriergym.world.day import DAY, HOUR, MINUTE
from couriergym.world.streets import Floats

# A "day" is a timestamp that lacks the year, or the month too.
Kind = Literal["timestamp", "day", "date", "clock", "number"]

_YEARS_2000_TO_2100 = (946_684_800, 4_102_444_800)
_DAYS_TO_1970, _DAYS_TO_2100 = 25_569, 73_051  # as spreadsheets count
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MDT": -6, "PDT": -7}
_ALSO_OUTSIDE_AMERICA = {"CST": -6, "MST": -7, "PST": -8}
_CELL = (
    r"^(?P<before>[^:]*?)(?P<hour>\d\d?)[:h](?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?(?P<after>(?:\D.*)?)$"
)
# Databases and programming languages write their zero for a time that was never set.
_NO_TIME = [*NO_NUMBER, "-"] + [
    f"{date}{joint}00:00:00{ending}"
    for date in ("0000-00-00", "0001-01-01", "1970-01-01")
    for joint in " t"
    for ending in ("", "z", ".000", ".000z", " utc", "+00", "+00:00")
]
_HALF_DAY = re.compile(r"^\s*([ap])\.?\s?m\b\.?", re.I)
_ZONE = re.compile(
    r"(?:^|\s)(?:(?:UTC|GMT)?(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?"
    r"(?: ?\(.*\)| ?\[.*\]| [A-Z]{3,4})?|(?P<name>Z|[A-Z]{2,3}[TC]|WIB|MSK))(?=\s|$)"
)


@dataclass(frozen=True)
class Times:
    """A column of times, all of one kind; NaN where blank."""

    kind: Kind
    values: Floats  # seconds on the wall clock since 1970, or since midnight; or plain numbers
    utc_offsets: Floats  # seconds east; NaN where the cell gives no zone
    day_first: bool | None = None  # what its dates showed, if they are like 29/07/2024


def read_times(
    table: Table, column: str, day_first: bool | None = None, zone: datetime.tzinfo | None = None
) -> Times:
    """Timestamps, dates, clock times or numbers; `read_timeline` puts columns on one clock."""
    table.require(column)
    if pd.api.types.is_datetime64_any_dtype(table.cells[column]):
        return times_from_stamps(table.cells[column])
    if pd.api.types.is_numeric_dtype(table.cells[column]):
        return _from_numbers(table, column)
    texts = table.texts(column)
    blank = among(texts, _NO_TIME)
    texts = pc.if_else(blank, pa.scalar(None, texts.type), texts)
    sample = texts.drop_null()[:200]
    if not flags(pc.match_substring(sample, ":")).any() and 2 * are_numbers(sample).sum() >= len(
        sample
    ):
        return _from_numbers(table.blanked(column, blank), column)
    if pc.min(pc.binary_length(texts)).as_py() > len("2024-07-29 17"):
        with contextlib.suppress(pa.ArrowInvalid):  # the commonest form is many times faster
            if pc.min(sample.cast(pa.timestamp("us"))).as_py().year > 1904:
                return times_from_stamps(texts.cast(pa.timestamp("us")).to_pandas())
    return _from_text(table, column, texts.fill_null(""), day_first, zone)


def has_time(table: Table, column: str) -> Mask:
    return table.matches(column, "[1-9]") & ~among(table.texts(column), _NO_TIME)


def times_from_stamps(stamps: pd.Series) -> Times:
    def seconds(naive: pd.Series) -> Floats:
        since_epoch = naive.to_numpy("datetime64[us]") - np.datetime64(0, "us")
        return np.asarray(since_epoch / np.timedelta64(1, "s"))

    wall = seconds(stamps.dt.tz_localize(None))
    if stamps.dt.tz is None:
        return Times("timestamp", wall, wall * np.nan)
    return Times("timestamp", wall, np.round(wall - seconds(stamps.dt.tz_convert(None))))


def spreadsheet_seconds(days: Floats, is_sure: bool) -> Floats | None:
    """Seconds since 1970, if these are a spreadsheet's dates, as 45502.7291666667 shows itself."""
    given = days[~np.isnan(days)]
    if not (len(given) and _DAYS_TO_1970 < given.min() <= given.max() < _DAYS_TO_2100):
        return None
    whole_seconds = np.abs(given * DAY - np.round(given * DAY)) < 0.005
    shown = whole_seconds.all() and (given != given.round(3)).any()
    return np.round((days - _DAYS_TO_1970) * DAY) if is_sure or shown else None


def read_dates(table: Table, column: str, day_first: bool | None) -> Times:
    """A column of dates, where numbers are days of the month, 20240729 or a spreadsheet's."""
    dates = read_times(table, column, day_first)
    if dates.kind != "number":
        return dates
    if (seconds := spreadsheet_seconds(dates.values, True)) is not None:
        return Times(
            "timestamp" if (seconds % DAY > 0).any() else "date", seconds, seconds * np.nan
        )
    whole = pa.array(dates.values.clip(0, 1e9).round(), from_pandas=True).cast(pa.int64())
    return _from_text(table, column, whole.cast(pa.large_string()).fill_null(""), None, None)


def _from_numbers(table: Table, column: str) -> Times:
    """Epoch seconds, milliseconds, microseconds or nanoseconds, where 0 is none; or else plain."""
    numbers, (low, high) = table.numbers(column, allow_blank=True), _YEARS_2000_TO_2100
    for per_second in (1, 1e3, 1e6, 1e9):
        seconds = np.where(numbers == 0, np.nan, numbers / per_second)
        if (plausible := (seconds >= low) & (seconds < high)).any():
            problem = "is not an epoch time like the column's others"
            table.refuse(column, ~plausible & ~np.isnan(seconds), problem)
            return Times("timestamp", seconds, seconds * 0)
    return Times("number", numbers, numbers * np.nan)


def _from_text(
    table: Table, column: str, cells: pa.Array, day_first: bool | None, zone: datetime.tzinfo | None
) -> Times:
    if not flags(pc.match_substring(cells, ":")).any():  # as in Finland's 29.7.2024 17.30.05
        cells = pc.replace_substring_regex(cells, r"(\d{4},? \d\d?)\.(\d\d)\.(\d\d)$", r"\1:\2:\3")
        cells = pc.replace_substring_regex(cells, r"(\d{4},? \d\d?)\.(\d\d)$", r"\1:\2")
    parts, given = pc.extract_regex(cells, _CELL), flags(pc.not_equal(cells, ""))
    if not (timed := flags(parts.is_valid())).any():
        days, shown = parse_dates(table, column, cells, day_first)
        return Times("date", days * DAY, days * np.nan, shown)

    endings = parts.field("after").dictionary_encode()
    after = endings.indices.to_numpy()
    half_days, zones, rests = zip(*map(_ending, endings.dictionary.to_pylist()), strict=True)
    half_day, offset = np.array(half_days)[after], _offsets(zones, zone)[after]
    hour, minute, second, fraction = (
        np.asarray(pc.binary_replace_slice(parts.field(name), 0, 0, zero).cast(pa.float64()))
        for name, zero in {"hour": "0", "minute": "0", "second": "0", "fraction": "0."}.items()
    )
    twelve_hour = ~np.isnan(half_day)
    no_clock = (minute > 59) | (second > 60) | (twelve_hour & (hour > 12))
    hour = np.where(twelve_hour, hour % 12 + half_day, hour)
    clock = np.where(timed, hour * HOUR + minute * MINUTE + second + fraction, np.nan)
    if (untimed := given & ~timed).any():  # a spreadsheet's 0.75 among clock times, or 1 for 24:00
        share = parse_numbers(pc.replace_substring(cells.filter(untimed), ",", "."), ".")
        clock[untimed] = np.where((share >= 0) & (share < 2), share, np.nan) * DAY
    table.refuse(column, given & np.isnan(clock), NOT_A_TIME)
    problem = "has a zone that is unknown or not unique. Write one like -06:00"
    table.refuse(column, np.isinf(offset), problem, ask=True)

    rest, space = pa.array(rests, cells.type).take(after), pa.scalar(" ", cells.type)
    dates = pc.binary_join_element_wise(parts.field("before"), rest, space)
    days, shown = parse_dates(table, column, dates, day_first)
    table.refuse(column, no_clock | (days + clock >= days + 2 * DAY), "is not a time of day")
    if np.isnan(days).all():
        table.refuse(column, ~np.isnan(offset), "has a zone but no date")
        return Times("clock", clock, offset)
    table.refuse(column, given & np.isnan(days), "has no date, unlike others in the column")
    no_year = 0 <= np.nanmin(days) <= np.nanmax(days) < 12 * MONTH
    return Times("day" if no_year else "timestamp", days * DAY + clock, offset, shown)


def _ending(text: str) -> tuple[float, float | str, str]:
    """What follows a time of day: the hours that AM or PM adds, the zone, and the rest."""
    half_day, zone = np.nan, np.nan
    if found := _HALF_DAY.match(text):
        half_day, text = 12 * (found[1] in "pP"), text[found.end() :]
    if found := _ZONE.search(text):
        text = text[: found.start()] + text[found.end() :]
        if found["name"]:
            return half_day, found["name"], text
        hours = (int(found["hours"]) + int(found["minutes"] or 0) / 60) * int(found["sign"] + "1")
        zone = hours if -12 <= hours <= 14 else np.inf  # as in the slot 17:30-18:00
    return half_day, zone, text


def _offsets(zones: tuple[float | str, ...], local: datetime.tzinfo | None) -> Floats:
    """PST is Manila's too, so a lone name that is not unique only says that the time is local."""
    names = {zone for zone in zones if isinstance(zone, str)}
    american = {name for name in names if re.fullmatch("[ECMP][SD]T", name)}
    in_america = len(american) > 1 or str(local).startswith(("America/", "US/"))
    hours: dict[Any, float] = {**_ZONE_HOURS}
    hours.update(_ALSO_OUTSIDE_AMERICA if in_america else {})
    if len(vague := names - hours.keys()) == 1:
        own = {datetime.datetime(2024, month, 1, tzinfo=local).tzname() or "" for month in (1, 7)}
        if vague <= own or not any(map(str.isalpha, own)):
            hours[vague.pop()] = np.nan
    offsets = [hours.get(zone, np.inf if zone in names else zone) for zone in zones]
    return np.round(np.array(offsets, float) * HOUR)
