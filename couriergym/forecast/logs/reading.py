"""How a log is read, and how its first file settles the meaning of later ones."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from couriergym.data.tables.headings import plain_name
from couriergym.data.tables.table import Table, read_table
from couriergym.forecast.logs.columns import COLUMNS


@dataclass(frozen=True)
class Reading:
    """Save `Log.reading` with a model, and read new orders with it."""

    columns: Mapping[str, str] = field(default_factory=dict)  # our name -> the file's heading
    features: Sequence[str] = ()  # further headings; `*` matches anything
    day_first: bool | None = None
    time_zone: str | None = None
    time_unit: str | None = None
    skip_bad_rows: bool | None = None
    # Settled by the first file read, so that later ones mean the same.
    is_settled: bool = False
    headings: Mapping[str, str] = field(default_factory=dict)  # of the columns that it filled
    numeric: Mapping[str, bool] = field(default_factory=dict)  # by feature: is it a number
    clock: str | None = None  # the zone in which hours and weekdays are told
    origin: Sequence[float] | None = None  # the latitude and longitude of x = y = 0
    names_by_degrees: bool = False  # restaurants with no id are named by degrees, not by x and y

    def with_day_first(self, day_first: bool | None) -> Reading:
        return self if day_first is None else replace(self, day_first=day_first)

    def open(self, path: Path) -> Table:
        if not self.is_settled:
            known = {name: column.synonyms for name, column in COLUMNS.items()}
            return read_table(
                path, known, self.columns, self.features, skip_bad_rows=self.skip_bad_rows
            )
        return read_table(path, dict(self._spellings()), patterns=list(self.numeric))

    def _spellings(self) -> Iterator[tuple[str, list[str]]]:
        """The first file's heading, and then ours. An amount's synonyms may be in other units."""
        headings = {**self.headings, **self.columns}
        taken = set(map(plain_name, headings.values()))
        for name, column in COLUMNS.items():
            synonyms = () if column.kind in ("number", "money") else column.synonyms
            others = [name, *(other for other in synonyms if plain_name(other) not in taken)]
            if headings.get(name) == "":
                continue
            if name in headings:
                yield name, [headings[name], *others]
            elif plain_name(name) not in taken:
                yield name, others
