"""The one reader for users' tables: CSV and its kin, and Parquet.

A table as people really save it reads like a clean one, or raises an `InputError` that names the
line, the column and the value. No row with anything in it is ever skipped below the header.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from couriergym.data.delimited_text import Columns, plain_name, read_delimited, stripped
from couriergym.data.table_numbers import Texts, evident_decimal_mark, parse_numbers
from couriergym.data.table_times import (
    Times,
    times_from_numbers,
    times_from_stamps,
    times_from_text,
)
from couriergym.errors import InputError

NO_NUMBER = ("", "na", "n/a", "#n/a", "nan", "null", "none")
NO_TIME = (*NO_NUMBER, "nat", "\\n", "-")
EXTRA = "+"  # before a heading, names a column that one of `read_table`'s patterns matched
CURRENCY_SIGN = re.compile(r"^(?:US|[RAC])?[$€£¥₹]\s*|\s*[$€£¥₹]$")


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file, under our names for them. Make one with `read_table`."""

    path: Path
    cells: pd.DataFrame
    headings: Mapping[str, str]  # our name -> the file's
    unused_headings: Sequence[str]
    separator: str  # empty for Parquet
    describe_row: Callable[[int], str]  # "line 7" for a row of `cells`

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, column: str) -> bool:
        return column in self.headings

    def require(self, *columns: str) -> None:
        missing = [column for column in columns if column not in self]
        if missing:
            found = ", ".join(dict.fromkeys([*self.headings.values(), *self.unused_headings]))
            raise InputError(f"{self.path} has no column {_either(missing)}. It has: {found}.")

    def only(self, rows: NDArray[np.bool_]) -> Table:
        """Some of the rows. Messages still name their lines in the file."""
        kept = np.flatnonzero(rows)
        return replace(
            self, cells=self.cells.iloc[kept], describe_row=lambda row: self.describe_row(kept[row])
        )

    def refuse(self, column: str, bad_rows: NDArray[np.bool_], problem: str) -> None:
        """Raise for the first of `bad_rows`, if any. `problem` follows the value: "is too big"."""
        if bad_rows.any():
            row, others = int(bad_rows.argmax()), int(bad_rows.sum()) - 1
            raise InputError(
                f"{self.path}, {self.describe_row(row)}, column '{self.headings[column]}': "
                f"'{str(self.cells[column].iloc[row])[:60]}' {problem}."
                + (f" The same goes for {others:,} more row(s)." if others else "")
            )

    def text(self, column: str, *, allow_blank: bool = False) -> Texts:
        """The cells as strings, without surrounding spaces."""
        self.require(column)
        cells = self.cells[column]
        if not self.separator:
            if cells.dtype.kind == "f" and (cells.dropna().abs() < 2**53).all():
                # pandas stores whole numbers as floats as soon as one is missing.
                cells = cells.convert_dtypes()
            cells = cells.astype(str).where(cells.notna(), "")
        texts = stripped(cells)
        if not allow_blank:
            self.refuse(column, texts == "", "is blank")
        return texts

    def numbers(
        self, column: str, low: float = -np.inf, high: float = np.inf, *, allow_blank: bool = False
    ) -> NDArray[np.float64]:
        """Finite numbers from `low` to `high`; with `allow_blank`, NaN for blanks and "NA"."""
        self.require(column)
        if pd.api.types.is_numeric_dtype(self.cells[column]):
            numbers = self.cells[column].to_numpy(float, na_value=np.nan, copy=True)
            blank, problem = np.isnan(numbers), "is not a finite number"
        else:
            texts = self.text(column, allow_blank=True)
            mark = self._decimal_mark(column, texts)
            numbers = parse_numbers(texts, mark)
            blank = np.isnan(numbers)
            blank[blank] = [text.lower() in NO_NUMBER for text in texts[blank]]
            problem = f"is not a number written like 1234{mark}5"
        self.refuse(column, ~np.isfinite(numbers) & ~(blank & allow_blank), problem)
        self.refuse(column, numbers < low, f"is less than {low:g}")
        self.refuse(column, numbers > high, f"is more than {high:g}")
        return numbers

    def money(self, column: str, low: float = 0) -> NDArray[np.float64]:
        """Amounts of `low` or more, with or without a currency sign; NaN for blanks."""
        table = self
        if not pd.api.types.is_numeric_dtype(self.cells[column]):
            codes, texts = pd.factorize(self.text(column, allow_blank=True))
            bare = np.array([CURRENCY_SIGN.sub("", text) for text in texts], object)
            table = replace(self, cells=self.cells.assign(**{column: bare[codes]}))
        return table.numbers(column, low, allow_blank=True)

    def times(
        self, column: str, *, day_first: bool | None = None, allow_blank: bool = False
    ) -> Times:
        """Timestamps, dates, clock times or numbers; `read_timeline` puts columns on one clock."""
        self.require(column)
        cells, refuse = self.cells[column], partial(self.refuse, column)
        if pd.api.types.is_datetime64_any_dtype(cells):
            times = times_from_stamps(cells)
        elif pd.api.types.is_numeric_dtype(cells):
            times = times_from_numbers(self.numbers(column, allow_blank=True), refuse)
        else:
            texts = self.text(column, allow_blank=True)
            texts[[len(text) < 5 and text.lower() in NO_TIME for text in texts]] = ""
            first = next(filter(None, texts), "0")
            if any(np.isfinite(parse_numbers(np.array([first], object), mark)) for mark in ".,"):
                table = replace(self, cells=self.cells.assign(**{column: texts}))
                times = times_from_numbers(table.numbers(column, allow_blank=True), refuse)
            else:
                times = times_from_text(texts, day_first, refuse)
        if not allow_blank:
            refuse(np.isnan(times.values), "is blank")
        return times

    def rows_note(self, rows: NDArray[np.bool_], remark: str) -> list[str]:
        """A sentence on `rows`, if there are any. `remark` follows "3 rows"."""
        if not rows.any():
            return []
        first = self.describe_row(int(rows.argmax()))
        return [f"{self.path.name}: {rows.sum():,} row(s), first at {first}, {remark}."]

    def _decimal_mark(self, column: str, texts: Texts) -> str:
        """What this column shows, or else what all the others agree on."""
        if mark := evident_decimal_mark(texts):
            return mark
        joined = "".join(texts)
        # Semicolons come from countries where a point may group thousands.
        if "," not in joined and not ("." in joined and self.separator == ";"):
            return "."
        others = (self.text(other, allow_blank=True) for other in self.headings)
        marks = set(map(evident_decimal_mark, others)) - {None}
        if len(marks) != 1:
            as_point, as_comma = parse_numbers(texts, "."), parse_numbers(texts, ",")
            self.refuse(
                column,
                np.abs(as_point - as_comma) > 0,
                "could have decimals or thousands. Save the numbers without thousands separators, "
                "or with other than three decimals",
            )
        return "," if marks == {","} else "."


def read_table(
    path: str | os.PathLike[str],
    columns: Columns,
    renames: Mapping[str, str] | None = None,
    patterns: Sequence[str] = (),
) -> Table:
    """Read whichever of `columns` the file has.

    `columns` maps each of our names to other headings that mean the same, best first. `renames`
    maps our name to the one heading that the user says it has. Headings match whatever their
    letter case, spaces and punctuation. `patterns` are further headings, perhaps with wildcards.
    """
    path, renames = Path(path), renames or {}
    if unknown := [name for name in renames if name not in columns]:
        raise InputError(
            f"There is no column {_either(unknown)}. Choose from: {', '.join(columns)}."
        )
    taken = {plain_name(heading) for heading in renames.values()}
    spellings = {
        name: [plain for plain in map(plain_name, (name, *others)) if plain not in taken]
        for name, others in columns.items()
    } | {name: [plain_name(heading)] for name, heading in renames.items()}
    try:
        read = _read_parquet if path.suffix.lower() == ".parquet" else _read_delimited
        table = read(path, spellings, patterns)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error
    if absent := [heading for name, heading in renames.items() if name not in table]:
        raise InputError(f"{path} has no column {_either(absent)}.")
    if len(table) == 0:
        raise InputError(f"{path} has a header but no rows.")
    return table


def matching_headings(headings: Sequence[str], pattern: str) -> list[str]:
    """Those that fit as typed, letter case aside, or else whatever their punctuation."""
    typed = pattern.lower()
    fitting = [h for h in headings if h and (h.lower() == typed or fnmatchcase(h.lower(), typed))]
    return fitting or [h for h in headings if h and plain_name(h) == plain_name(pattern)]


def _either(names: Sequence[str]) -> str:
    return " or ".join(f"'{name}'" for name in names)


def _select(
    path: Path,
    frame: pd.DataFrame,
    headings: Sequence[str],
    spellings: Columns,
    patterns: Sequence[str],
    separator: str,
    describe_row: Callable[[int], str],
) -> Table:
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
    return Table(
        path=path,
        cells=frame.iloc[:, list(places.values())].set_axis(list(places), axis="columns"),
        headings={name: headings[place] for name, place in places.items()},
        unused_headings=[
            h for place, h in enumerate(headings) if h and place not in places.values()
        ],
        separator=separator,
        describe_row=describe_row,
    )


def _read_parquet(path: Path, spellings: Columns, patterns: Sequence[str]) -> Table:
    try:
        frame = pd.read_parquet(path)
    except ImportError as error:
        raise InputError(f"{path}: reading Parquet needs `pip install pyarrow`.") from error
    except ValueError as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    headings = [str(heading) for heading in frame.columns]
    return _select(path, frame, headings, spellings, patterns, "", lambda row: f"row {row + 1}")


def _read_delimited(path: Path, spellings: Columns, patterns: Sequence[str]) -> Table:
    frame, headings, separator, describe_row = read_delimited(path, spellings)
    return _select(path, frame, headings, spellings, patterns, separator, describe_row)
