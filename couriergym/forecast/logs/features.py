"""A user's own columns, named with `--feature`."""

from collections.abc import Sequence
from typing import Any

from couriergym.data.tables.headings import EXTRA, matching_headings
from couriergym.data.tables.table import Table
from couriergym.errors import InputError
from couriergym.forecast.logs.cells import holds_numbers, read_amounts
from couriergym.forecast.logs.columns import COLUMNS
from couriergym.forecast.logs.reading import Reading

MAX_FEATURES, MAX_TEXT_FEATURES = 300, 50


def read_features(table: Table, reading: Reading) -> dict[str, Any]:
    """By heading: numbers where the first file mostly held them, or else text."""
    headings = [heading for name, heading in table.headings.items() if name.startswith(EXTRA)]
    numeric = reading.numeric
    if not reading.is_settled:
        known = _known_in_time(table, headings, reading.features)
        if len(known) > MAX_FEATURES:
            raise InputError(f"Name at most {MAX_FEATURES} features, not {len(known):,}.")
        numeric = {heading: holds_numbers(table, EXTRA + heading) for heading in known}
        if list(numeric.values()).count(False) > MAX_TEXT_FEATURES:
            raise InputError(f"Name at most {MAX_TEXT_FEATURES} features that hold text.")
    values = {}
    for name, is_number in numeric.items():
        if found := [name] if name in headings else matching_headings(headings, name):
            column = EXTRA + found[0]
            values[name] = (
                read_amounts(table, column) if is_number else table.ids(column, allow_blank=True)
            )
    return values


def _known_in_time(table: Table, headings: list[str], patterns: Sequence[str]) -> list[str]:
    """The headings that match, less those of our columns that only hindsight fills."""
    late = {table.headings[n]: n for n, c in COLUMNS.items() if n in table and c.hindsight}
    for pattern in patterns:
        matches = matching_headings(headings, pattern)
        if not matches:
            table.require(pattern)
        if set(matches) <= set(late):
            raise InputError(
                f"'{matches[0]}' ({late[matches[0]]}) is not known when an order is placed, "
                "so it cannot be a feature."
            )
    if skipped := [heading for heading in headings if heading in late]:
        table.notes.append(
            f"Not known when an order is placed, so no features: {', '.join(skipped)}."
        )
    return [heading for heading in headings if heading not in late]
