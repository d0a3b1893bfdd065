"""Matches a file's headings to our names for its columns."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from couriergym.errors import InputError

Columns = Mapping[str, Sequence[str]]

EXTRA = "+"  # before a heading, names a column that one of `read_table`'s patterns matched


def plain_name(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()


def either(names: Sequence[str]) -> str:
    return " or ".join(f"'{name}'" for name in names)


def plain_spellings(columns: Columns, renames: Mapping[str, str]) -> Columns:
    """For each of our names, the plain headings that mean it, best first.

    The name itself is the best, unless it is ranked among the others.
    """
    if unknown := [name for name in renames if name not in columns]:
        raise InputError(
            f"There is no column {either(unknown)}. Choose from: {', '.join(columns)}."
        )
    taken = {plain_name(heading) for heading in renames.values()}
    ranked = {name: rest if name in rest else (name, *rest) for name, rest in columns.items()}
    return {
        name: [plain for plain in map(plain_name, options) if plain not in taken]
        for name, options in ranked.items()
    } | {name: [plain_name(heading)] for name, heading in renames.items()}


def count_known(cells: Iterable[str], spellings: Columns) -> int:
    """How many of our columns a row would name, were it the header."""
    names = set(map(plain_name, cells))
    return sum(not names.isdisjoint(options) for options in spellings.values())


def matching_headings(headings: Sequence[str], pattern: str) -> list[str]:
    """Those that fit as typed, letter case aside, or else whatever their punctuation."""
    typed = pattern.lower()
    fitting = [h for h in headings if h and (h.lower() == typed or fnmatchcase(h.lower(), typed))]
    return fitting or [h for h in headings if h and plain_name(h) == plain_name(pattern)]


def find_columns(
    path: Path, headings: Sequence[str], spellings: Columns, patterns: Sequence[str]
) -> dict[str, int]:
    """Where among `headings` each of our names is, and each heading that fits a pattern."""
    plain = [plain_name(heading) for heading in headings]
    places = {}
    for name, options in spellings.items():
        if match := next((option for option in options if option in plain), None):
            if plain.count(match) > 1:
                raise InputError(f"{path} has two columns named '{headings[plain.index(match)]}'.")
            places[name] = plain.index(match)
    extras = {heading for pattern in patterns for heading in matching_headings(headings, pattern)}
    for place, heading in enumerate(headings):
        if heading in extras:
            if EXTRA + heading in places:
                raise InputError(f"{path} has two columns named '{heading}'.")
            places[EXTRA + heading] = place
    return places
