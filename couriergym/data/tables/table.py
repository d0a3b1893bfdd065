"""The one reader for users' tables: CSV and its kin, Excel workbooks and Parquet.

A table as people really save it reads like a clean one, or raises an `InputError` that names the
line, the column and the value. No row of data is ever skipped.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from couriergym.data.tables.files import MAX_ROWS, SUFFIXES, find_table, read_cells
from couriergym.data.tables.headings import Columns, either, find_columns, plain_spellings
from couriergym.data.tables.numbers import (
    CURRENCY_SIGN,
    Texts,
    are_numbers,
    evident_decimal_mark,
    parse_numbers,
)
from couriergym.data.tables.texts import as_ids, as_text, flags
from couriergym.data.tables.times import (
    Times,
    times_from_numbers,
    times_from_stamps,
    times_from_text,
)
from couriergym.errors import InputError
from couriergym.paths import user_path

NO_NUMBER = ("", "na", "n/a", "#n/a", "nan", "null", "none", "\\n")
LARGEST_NUMBER = 1e30  # so that no sum or product overflows, and it fits 32 bits
NO_TIME = (*NO_NUMBER, "nat", "-")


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
            raise InputError(f"{self.path} has no column {either(missing)}. It has: {found}.")

    def only(self, rows: NDArray[np.bool_]) -> Table:
        """Some of the rows. Messages still name their lines in the file."""
        kept = np.flatnonzero(rows)
        return replace(
            self, cells=self.cells.iloc[kept], describe_row=lambda row: self.describe_row(kept[row])
        )

    def with_alias(self, alias: str, column: str) -> Table:
        """The table with `column` under a second name too."""
        self.require(column)
        headings = {**self.headings, alias: self.headings[column]}
        return replace(
            self, cells=self.cells.assign(**{alias: self.cells[column]}), headings=headings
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
        return np.asarray(self._texts(column, allow_blank).to_numpy(zero_copy_only=False))

    def ids(self, column: str, *, allow_blank: bool = False) -> Texts:
        """Text that names things, as it was before a spreadsheet had it."""
        ids = as_ids(self._texts(column, allow_blank), partial(self.refuse, column))
        return np.asarray(ids.to_numpy(zero_copy_only=False))

    def numbers(
        self, column: str, low: float = -np.inf, high: float = np.inf, *, allow_blank: bool = False
    ) -> NDArray[np.float64]:
        """Finite numbers from `low` to `high`; with `allow_blank`, NaN for blanks and "NA"."""
        if not self._is_numeric(column):
            return self._parse(column, self._texts(column), low, high, allow_blank)
        numbers = self.cells[column].to_numpy(float, na_value=np.nan, copy=True)
        bad = np.isinf(numbers) if allow_blank else ~np.isfinite(numbers)
        self.refuse(column, bad, "is not a finite number")
        return self._within(column, numbers, low, high)

    def money(self, column: str, low: float = 0) -> NDArray[np.float64]:
        """Amounts of `low` or more, with or without a currency sign; NaN for blanks."""
        if self._is_numeric(column):
            return self.numbers(column, low, allow_blank=True)
        distinct = self._texts(column).dictionary_encode()
        bare = pc.replace_substring_regex(distinct.dictionary, CURRENCY_SIGN.pattern, "")
        return self._parse(column, bare.take(distinct.indices), low)

    def times(
        self, column: str, *, day_first: bool | None = None, allow_blank: bool = False
    ) -> Times:
        """Timestamps, dates, clock times or numbers; `read_timeline` puts columns on one clock."""
        refuse = partial(self.refuse, column)
        if self._is_numeric(column):
            times = times_from_numbers(self.numbers(column, allow_blank=True), refuse)
        elif pd.api.types.is_datetime64_any_dtype(self.cells[column]):
            times = times_from_stamps(self.cells[column])
        else:
            texts = self._texts(column)
            blank = _among(texts, NO_TIME)
            texts = pc.if_else(blank, "", texts)
            if blank.all() or are_numbers(texts.slice(blank.argmin(), 1))[0]:
                times = times_from_numbers(self._parse(column, texts), refuse)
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

    def _is_numeric(self, column: str) -> bool:
        self.require(column)
        return bool(pd.api.types.is_numeric_dtype(self.cells[column]))

    def _texts(self, column: str, allow_blank: bool = True) -> pa.Array:
        self.require(column)
        try:
            texts = as_text(self.cells[column])
        except UnicodeDecodeError:
            raise InputError(
                f"{self.path}: column '{self.headings[column]}' is not text."
            ) from None
        if not allow_blank:
            self.refuse(column, flags(pc.equal(texts, "")), "is blank")
        return texts

    def _parse(
        self,
        column: str,
        texts: pa.Array,
        low: float = -np.inf,
        high: float = np.inf,
        allow_blank: bool = True,
    ) -> NDArray[np.float64]:
        mark = evident_decimal_mark(texts) or self._usual_decimal_mark(column, texts)
        numbers = parse_numbers(texts, mark)
        bad = ~np.isfinite(numbers)
        if allow_blank and bad.any():
            bad &= ~_among(texts, NO_NUMBER)
        self.refuse(column, bad, f"is not a number written like 1234{mark}5")
        return self._within(column, numbers, low, high)

    def _within(
        self, column: str, numbers: NDArray[np.float64], low: float, high: float
    ) -> NDArray[np.float64]:
        self.refuse(column, np.abs(numbers) > LARGEST_NUMBER, "is too large")
        self.refuse(column, numbers < low, f"is less than {low:g}")
        self.refuse(column, numbers > high, f"is more than {high:g}")
        return numbers

    def _usual_decimal_mark(self, column: str, texts: pa.Array) -> str:
        """For a column that shows none itself, as with 1,500: what the other columns agree on."""
        has_point, has_comma = (flags(pc.match_substring(texts, mark)).any() for mark in ".,")
        if not (has_point or has_comma):
            return "."
        marks = {evident_decimal_mark(self._texts(other)) for other in self.headings} - {None}
        # Semicolons come from countries where a point may group thousands, and commas do not.
        in_doubt = len(marks) != 1 and (has_comma or self.separator == ";")
        if in_doubt or (has_point and marks == {","} and self.separator in (",", "")):
            self.refuse(
                column,
                np.abs(parse_numbers(texts, ".") - parse_numbers(texts, ",")) > 0,
                "could have decimals or thousands. Save the numbers without thousands separators, "
                "or with other than three decimals",
            )
        return "," if marks == {","} else "."


def _among(texts: pa.Array, words: Sequence[str]) -> NDArray[np.bool_]:
    return flags(pc.is_in(pc.ascii_lower(texts), pa.array(words, texts.type)))


def read_table(
    path: str | os.PathLike[str],
    columns: Columns,
    renames: Mapping[str, str] | None = None,
    patterns: Sequence[str] = (),
    max_rows: int = MAX_ROWS,
) -> Table:
    """Read whichever of `columns` the file has.

    `columns` maps each of our names to other headings that mean the same, best first. `renames`
    maps our name to the one heading that the user says it has. Headings match whatever their
    letter case, spaces and punctuation. `patterns` are further headings, perhaps with wildcards.
    """
    path, renames = user_path(path), renames or {}
    spellings = plain_spellings(columns, renames)
    frame, headings, separator, describe_row = read_cells(path, spellings, max_rows)
    places = find_columns(path, headings, spellings, patterns)
    if absent := [heading for name, heading in renames.items() if name not in places]:
        raise InputError(f"{path} has no column {either(absent)}.")
    if len(frame) == 0:
        raise InputError(f"{path} has a header but no rows.")
    return Table(
        path=path,
        cells=frame.iloc[:, list(places.values())].set_axis(list(places), axis="columns"),
        headings={name: headings[place] for name, place in places.items()},
        unused_headings=[h for at, h in enumerate(headings) if h and at not in places.values()],
        separator=separator,
        describe_row=describe_row,
    )


def open_table(
    folder: Path, stem: str, columns: Columns, renames: Mapping[str, str], max_rows: int = MAX_ROWS
) -> Table:
    """One of a folder's tables. `renames` may also hold those of the others."""
    if (path := find_table(folder, stem)) is None:
        raise InputError(f"{folder} has none of {', '.join(stem + end for end in SUFFIXES)}.")
    own = {name: heading for name, heading in renames.items() if name in columns}
    return read_table(path, columns, own, max_rows=max_rows)
