"""Dates and weekdays as people write them. A column has few, so each is parsed once."""

from __future__ import annotations

import calendar
import contextlib
import datetime
import re

import numpy as np
import pandas as pd
import pyarrow as pa
from dateutil import parser

from couriergym.data.tables.headings import plain_name
from couriergym.data.tables.table import Table
from couriergym.errors import InputError
from couriergym.world.streets import Floats

EPOCH = datetime.date(1970, 1, 1)
MONTH = 31  # dates with no year count as days since 1970, were every month this long
NOT_A_TIME = "is not a time written like 2024-07-29 17:30:00 or 17:30"
WEEKDAYS = {
    name.lower(): number
    for names in (calendar.day_name, calendar.day_abbr, "01234567")
    for number, name in enumerate(names)
} | {"tues": 1, "weds": 2, "thur": 3, "thurs": 3}

_NUMERIC = re.compile(r"(?:[^\W\d]+\.?,? )??(\d{1,4})([-/.年]) ?(\d\d?)[-/.月] ?(\d{1,4})[.日]?")
_NO_YEAR = re.compile(r"(\d\d?)(?:[-/.](\d\d?))?\.?")
# Spreadsheets put these before a time of day that has no date.
_NO_DATE = re.compile(r"1899-12-3[01]|190[04]-01-0[012]|0?[012][/.]0?[012][/.]1900")


class AmbiguousDates(InputError):
    """No date in a column shows the order of day, month and year."""


def parse_dates(
    table: Table, column: str, cells: pa.Array, day_first: bool | None
) -> tuple[Floats, bool | None]:
    """Days since 1970, NaN for none, and whether the dates themselves show the day first."""
    distinct = cells.dictionary_encode()
    texts = [
        re.sub(r"(?<=\d)T\s*$|\bat\b", "", t).strip(" ,") for t in distinct.dictionary.tolist()
    ]
    dated = np.array([bool(text) and not _NO_DATE.fullmatch(text) for text in texts])
    days = np.full((len(texts), 3), np.nan)
    for code in np.flatnonzero(dated):
        days[code] = _readings(texts[code])
    codes = distinct.indices.to_numpy()
    table.refuse(column, (dated & np.isnan(days).all(axis=1))[codes], NOT_A_TIME)

    # Day first, month first, year first. Logs are of the past, and do not leap from year to year.
    fits = np.isfinite(days).sum(axis=0)
    allowed = [0, 1, 2] if day_first is None else [0] if day_first else [1, 2]
    orders = [order for order in allowed if fits[order] == fits[allowed].max()]
    latest, earliest = np.fmax.reduce(days), np.fmin.reduce(days)
    next_year = (datetime.date.today() - EPOCH).days + 365
    if 2 in orders:
        for likely in (latest <= next_year, latest - earliest < 360):
            orders = [order for order in orders if likely[order]] or orders
    differ = np.fmax.reduce(days[:, orders], 1) > np.fmin.reduce(days[:, orders], 1)
    if day_first is None and differ.any():
        other = "month" if 1 in orders else "year"
        try:
            problem = f"could have the day or the {other} first. Set day_first to true or false"
            table.refuse(column, differ[codes], problem, ask=True)
        except InputError as error:
            raise AmbiguousDates(str(error)) from None
    chosen = days[:, orders[0]]
    first = ("day", "month", "year")[orders[0]]
    table.refuse(column, (dated & np.isnan(chosen))[codes], f"has not the {first} first")
    return chosen[codes], orders == [0] if len(orders) == 1 else None


def _readings(text: str) -> list[float]:
    """With the day, the month and the year first; the same where that is no question."""
    if found := _NO_YEAR.fullmatch(text):
        first, second = int(found[1]), int(found[2] or 1)
        pairs = [(first, second), (second, first)] if found[2] else [(first, 1)] * 2
        days = [(m - 1) * MONTH + d - 1 if _days(2000, m, d) > 0 else np.nan for d, m in pairs]
        return [*days, np.nan if found[2] else days[0]]
    if found := _NUMERIC.fullmatch(text):
        first, middle, last = int(found[1]), int(found[3]), int(found[4])
        if len(found[1]) == 4:
            return [_days(first, middle, last)] * 3
        year = {2: 2000 + last, 4: last}.get(len(found[4]), 0)
        by_year = _days(2000 + first, middle, last) if len(found[1]) == 2 else np.nan
        if found[2] == "年":
            return [by_year] * 3
        by_day = _days(year, middle, first)
        # Nobody who separates with points puts the month first.
        return [by_day] * 3 if found[2] == "." else [by_day, _days(year, first, middle), by_year]
    if re.search(r"[A-Za-z]{3}|^[12]\d{7}$", text):
        with contextlib.suppress(ValueError, OverflowError):
            # Two defaults show whether the parser had to fill in a part.
            one, other = (parser.parse(text, default=datetime.datetime(n, n, n)) for n in (4, 8))
            if one == other and one.time() == datetime.time():
                return [_days(one.year, one.month, one.day)] * 3
    return [np.nan] * 3


def _days(year: int, month: int, day: int) -> float:
    try:
        return (datetime.date(year, month, day) - EPOCH).days
    except ValueError:
        return np.nan


def read_weekdays(table: Table, column: str) -> Floats:
    """From English names or numbers, with Monday as 0; NaN for any other cell."""
    texts = pd.Series(table.text(column, allow_blank=True)).str.lower()
    days = texts.str.replace(r"\.0?$", "", regex=True).map(WEEKDAYS).to_numpy(float)
    return days - bool(re.search(r"mo(n|nday)?1$", plain_name(table.headings[column])))
