"""One file's cells as the values that forecasts use."""

from __future__ import annotations

import calendar
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from couriergym.data.logged_day import OTHER_CLOCK_SECONDS
from couriergym.data.table_numbers import CURRENCY_SIGN, parse_numbers
from couriergym.data.tables import NO_NUMBER, Table
from couriergym.data.timeline import Timeline, TimeOptions, read_timeline
from couriergym.forecast.columns import COLUMNS
from couriergym.world.streets import Floats

MOSTLY = 0.9
_WEEKDAYS = {
    name.lower(): number
    for names in (calendar.day_name, calendar.day_abbr, "01234567")
    for number, name in enumerate(names)
}


def read_cells(table: Table, name: str, notes: list[str]) -> Any:
    """A column that is neither a time nor a date: text, or numbers with NaN for blanks."""
    kind = COLUMNS[name].kind
    if kind == "text":
        return table.ids(name, allow_blank=True)
    if kind == "weekday":
        texts = pd.Series(table.text(name, allow_blank=True))
        return texts.str.lower().map(_WEEKDAYS).to_numpy(float)
    if kind == "hour":
        return table.numbers(name, 0, 48, allow_blank=True) % 24
    table = _without_words(table, name, notes)
    return table.money(name, -np.inf) if kind == "money" else table.numbers(name, allow_blank=True)


def read_feature(table: Table, name: str, is_number: bool | None, notes: list[str]) -> Any:
    """A user's own column: numbers if it mostly holds them or `is_number` says so, or else text."""
    if holds_numbers(table, name) if is_number is None else is_number:
        return _without_words(table, name, notes).money(name, -np.inf)
    return table.ids(name, allow_blank=True)


def holds_numbers(table: Table, name: str) -> bool:
    texts = table.only(np.arange(len(table)) % (len(table) // 10_000 + 1) == 0).text(
        name, allow_blank=True
    )
    given = [CURRENCY_SIGN.sub("", text) for text in texts if text.lower() not in NO_NUMBER]
    readings = [np.isfinite(parse_numbers(np.array(given, object), mark)) for mark in ".,"]
    return bool((readings[0] | readings[1]).sum() >= MOSTLY * len(given))


def read_times(
    table: Table, names: Sequence[str], options: TimeOptions, notes: list[str]
) -> tuple[dict[str, Floats], Timeline | None]:
    """Seconds from the timeline's start. A row that lacks the first of `names` has no times."""
    for name in names:
        table = _without_words(table, name, notes, zero_too=True)
    given = {name: rows for name in names if (rows := _given(table, name)).any()}
    if not given:
        return {}, None
    first, *later = given
    timed = table.only(given[first])
    timed = replace(  # the timeline hangs everything on `placed_at`, which a log may lack
        timed,
        cells=timed.cells.assign(placed_at=timed.cells[first]),
        headings={**timed.headings, "placed_at": timed.headings[first]},
    )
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


def _without_words(table: Table, name: str, notes: list[str], zero_too: bool = False) -> Table:
    """Blank the odd "nc" or "cancelled", and the 0 that stands for none among epoch times."""
    cells = table.cells[name]
    if pd.api.types.is_datetime64_any_dtype(cells):
        return table
    if pd.api.types.is_numeric_dtype(cells):
        blanked = cells.where(cells != 0) if zero_too and cells.max() > 1e8 else cells
        return replace(table, cells=table.cells.assign(**{name: blanked}))
    texts = pd.Series(table.text(name, allow_blank=True), cells.index, pd.StringDtype("pyarrow"))
    words = ~texts.str.contains(r"\d")
    if zero_too and texts.str.len().max() >= len("1000000000"):
        words |= texts == "0"
    odd = (words & ~texts.str.lower().isin(NO_NUMBER)).to_numpy(bool)
    if odd.sum() > (~words).sum():  # not this kind of column at all: let its reader say so
        return table
    notes += table.rows_note(odd, f"have no value in '{table.headings[name]}', but a word or 0")
    return replace(table, cells=table.cells.assign(**{name: cells.where(~words, "")}))
