"""One file's cells as the values that forecasts use."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from couriergym.data.tables.dates import read_weekdays
from couriergym.data.tables.headings import plain_name
from couriergym.data.tables.numbers import are_numbers, split_units
from couriergym.data.tables.table import LARGEST_NUMBER, NO_NUMBER, Table, among
from couriergym.data.tables.texts import folded
from couriergym.forecast.logs.columns import COLUMNS
from couriergym.world.streets import FARTHEST_METRES, Floats

MOSTLY = 0.9
_SAMPLE_ROWS = 10_000


def read_cells(table: Table, name: str, is_named: bool) -> Any:
    """A column that is neither a time nor a date: text, or numbers with NaN for blanks.

    Unless the user named it, a heading such as "Items" or "Day" may only look like ours.
    """
    kind = COLUMNS[name].kind
    if kind == "text":
        return (
            _one_spelling(table.optional_ids(name))
            if name == "restaurant_id"
            else table.optional_ids(name)
        )
    if kind == "weekday":
        return _weekdays(table, name)
    if kind in ("number", "money", "hour") and not (is_named or holds_numbers(table, name)):
        table.notes.append(f"'{table.headings[name]}' is not used: it does not hold numbers.")
        return np.full(len(table), np.nan)
    if kind == "hour":
        return without_words(table, name).numbers(name, 0, 48, allow_blank=True) % 24
    return read_amounts(table, name, FARTHEST_METRES if kind == "place" else LARGEST_NUMBER)


def read_amounts(table: Table, name: str, most: float = LARGEST_NUMBER) -> Floats:
    amounts = without_words(table, name).numbers(name, allow_blank=True, unit=_unit(table, name))
    table.refuse(name, np.abs(amounts) > most, f"is over {most:g} in size")
    return amounts


def _unit(table: Table, name: str) -> str:
    if name != "distance":
        return "min" if name in COLUMNS and COLUMNS[name].kind == "minutes" else "money"
    heading = plain_name(table.headings[name])
    if heading.endswith(("mi", "miles")):
        return "mi"
    return "m" if heading.endswith(("distancem", "meters", "metres")) else "km"


def _one_spelling(ids: Any) -> Any:
    """The first one of each name. Codes, which have digits, may differ in nothing but case."""
    codes, names = pd.factorize(ids)
    keys = [folded(name) if " " in name or name.isalpha() else name for name in names]
    first: dict[str, str] = {}
    return np.array([first.setdefault(*pair) for pair in zip(keys, names, strict=True)], object)[
        codes
    ]


def _weekdays(table: Table, name: str) -> Floats:
    days = read_weekdays(table, name)
    odd = np.isnan(days) & ~among(table.texts(name), NO_NUMBER)
    if odd.mean() > 1 - MOSTLY:  # days of the month, say, whose first seven are no weekdays
        table.notes.append(
            f"'{table.headings[name]}' is not used: it does not hold English weekdays."
        )
        return days * np.nan
    table.note(odd, f"have no weekday in '{table.headings[name]}'")
    return days


def holds_numbers(table: Table, name: str) -> bool:
    texts = table.only(np.arange(len(table)) % (len(table) // _SAMPLE_ROWS + 1) == 0).texts(name)
    given = split_units(texts.filter(~among(texts, NO_NUMBER)), _unit(table, name))[0]
    return bool(are_numbers(given).sum() >= MOSTLY * len(given))


def without_words(table: Table, name: str) -> Table:
    """Blank the odd "nc" or "cancelled"."""
    if table.cells[name].dtype.kind in "Mifub":
        return table
    words = table.matches(name, r"^\PN*$|^#DIV/0!$")
    odd = words & ~among(table.texts(name), NO_NUMBER)
    if odd.sum() > (~words).sum():  # not this kind of column at all: let its reader say so
        return table
    table.note(odd, f"have no value in '{table.headings[name]}', but a word")
    return table.blanked(name, words)
