"""How a log is read, and how its first file settles the meaning of later ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from couriergym.data.headings import plain_name
from couriergym.data.tables import Table, read_table
from couriergym.forecast.columns import COLUMNS

_OURS = "couriergym "


@dataclass(frozen=True)
class Reading:
    """Save `Log.reading` with a model, and read new orders with it."""

    columns: Mapping[str, str] = field(default_factory=dict)  # our name -> the file's heading
    features: Sequence[str] = ()  # further headings; `*` matches anything
    day_first: bool | None = None
    time_zone: str | None = None
    time_unit: str | None = None
    # Settled by the first file read, so that later ones mean the same.
    is_settled: bool = False
    headings: Mapping[str, str] = field(default_factory=dict)  # of the columns that it filled
    numeric: Mapping[str, bool] = field(default_factory=dict)  # by feature: is it a number
    clock: str | None = None  # the zone in which hours and weekdays are told
    origin: Sequence[float] | None = None  # the latitude and longitude of x = y = 0

    def with_day_first(self, day_first: bool | None) -> Reading:
        return self if day_first is None else replace(self, day_first=day_first)

    def open(self, path: Path) -> Table:
        if not self.is_settled:
            known = {name: column.synonyms for name, column in COLUMNS.items()}
            return read_table(path, known, self.columns, self.features)
        # Under other names, since `read_table` would prefer our own name to the first heading.
        known = {_OURS + name: self._spellings(name) for name in COLUMNS}
        table = read_table(path, known, patterns=list(self.numeric))
        ours = {name: name.removeprefix(_OURS) for name in table.headings}
        headings = {ours[name]: heading for name, heading in table.headings.items()}
        return replace(table, cells=table.cells.rename(columns=ours), headings=headings)

    def _spellings(self, name: str) -> list[str]:
        """The first file's heading, and then ours. An amount's synonyms may be in other units."""
        headings, column = {**self.headings, **self.columns}, COLUMNS[name]
        taken = set(map(plain_name, headings.values()))
        others = [name] if column.kind in ("number", "money") else [name, *column.synonyms]
        first = [headings[name]] if name in headings else []
        return first + [other for other in others if plain_name(other) not in taken]
