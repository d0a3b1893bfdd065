"""One file's cells as the values that forecasts use."""

from __future__ import annotations

import calendar
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from couriergym.data.tables.numbers import CURRENCY_SIGN, are_numbers
from couriergym.data.tables.table import LARGEST_NUMBER, NO_NUMBER, Table
from couriergym.forecast.logs.columns import COLUMNS
from couriergym.world.streets import FARTHEST_METRES, Floats

MOSTLY = 0.9
WEEKDAYS = {
    name.lower(): number
    for names in (calendar.day_name, calendar.day_abbr, "01234567")
    for number, name in enumerate(names)
} | {"tues": 1, "weds": 2, "thur": 3, "thurs": 3}


def read_cells(table: Table, name: str, is_named: bool, notes: list[str]) -> Any:
    """A column that is neither a time nor a date: text, or numbers with NaN for blanks.

    Unless the user named it, a heading such as "Items" or "Day" may only look like ours.
    """
    kind = COLUMNS[name].kind
    if kind == "text":
        return table.ids(name, allow_blank=True)
    if kind == "weekday":
        return _weekdays(table, name, notes)
    if kind in ("number", "money", "hour") and not (is_named or holds_numbers(table, name)):
        notes.append(f"'{table.headings[name]}' is not used: it does not hold numbers.")
        return np.full(len(table), np.nan)
    if kind == "hour":
        return without_words(table, name, notes).numbers(name, 0, 48, allow_blank=True) % 24
    return read_amounts(table, name, notes, FARTHEST_METRES if kind == "place" else LARGEST_NUMBER)


def read_amounts(table: Table, name: str, notes: list[str], most: float = LARGEST_NUMBER) -> Floats:
    amounts = without_words(table, name, notes).money(name, -np.inf)
    table.refuse(name, np.abs(amounts) > most, f"is over {most:g} in size")
    return amounts


def _weekdays(table: Table, name: str, notes: list[str]) -> Floats:
    texts = pd.Series(table.text(name, allow_blank=True)).str.lower()
    days = texts.str.replace(r"\.0?$", "", regex=True).map(WEEKDAYS).to_numpy(float)
    odd = np.isnan(days) & ~texts.isin(NO_NUMBER).to_numpy()
    if odd.mean() > 1 - MOSTLY:  # days of the month, say, whose first seven are no weekdays
        notes.append(f"'{table.headings[name]}' is not used: it does not hold English weekdays.")
        return days * np.nan
    notes += table.rows_note(odd, f"have no weekday in '{table.headings[name]}'")
    return days


def holds_numbers(table: Table, name: str) -> bool:
    texts = table.only(np.arange(len(table)) % (len(table) // 10_000 + 1) == 0).text(
        name, allow_blank=True
    )
    given = [CURRENCY_SIGN.sub("", text) for text in texts if text.lower() not in NO_NUMBER]
    return bool(are_numbers(np.array(given, object)).sum() >= MOSTLY * len(given))


def without_words(table: Table, name: str, notes: list[str], zero_too: bool = False) -> Table:
    """Blank the odd "nc" or "cancelled", and the 0 that stands for none among epoch times."""
    cells = table.cells[name]
    if pd.api.types.is_datetime64_any_dtype(cells):
        return table
    if pd.api.types.is_numeric_dtype(cells):
        blanked = cells.where(cells != 0) if zero_too and (cells > 1e8).any() else cells
        return replace(table, cells=table.cells.assign(**{name: blanked}))
    texts = pd.Series(table.text(name, allow_blank=True), cells.index, pd.StringDtype("pyarrow"))
    words = ~texts.str.contains(r"\d") | (texts == "#DIV/0!")
    if zero_too and texts.str.len().max() >= len("1000000000"):
        words |= texts == "0"
    odd = (words & ~texts.str.lower().isin(NO_NUMBER)).to_numpy(bool)
    if odd.sum() > (~words).sum():  # not this kind of column at all: let its reader say so
        return table
    notes += table.rows_note(odd, f"have no value in '{table.headings[name]}', but a word or 0")
    return replace(table, cells=table.cells.assign(**{name: texts.where(~words, "")}))
