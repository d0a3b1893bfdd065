"""The one reader for users' tables: CSV and its kin, Excel workbooks and Parquet.

A table as people really save it reads like a clean one, or raises an `InputError` that names the
line, the column and the value. No row of data is left out unasked.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from couriergym.data.tables.files import MAX_ROWS, check_shape, read_sheet
from couriergym.data.tables.headings import EXTRA, Spellings, either, find_columns, plain_spellings
from couriergym.data.tables.numbers import (
    MINUTES_IN,
    Texts,
    evident_decimal_mark,
    heading_unit,
    parse_numbers,
    split_units,
)
from couriergym.data.tables.rows import BadRows, data_rows, left_out_note
from couriergym.data.tables.texts import as_ids, as_text, flags
from couriergym.errors import InputError
from couriergym.paths import user_path
from couriergym.world.streets import Floats

Mask = NDArray[np.bool_]
NO_NUMBER = ("", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "nat")
LARGEST_NUMBER = 1e30  # so that no sum or product overflows, and it fits 32 bits
_UNUSED = "?"  # before its heading, names a column that is none of ours
_QUANTITY = r"^\W*\d|\d:\d\d"
_FLAGS = dict.fromkeys(["1", "1.0", "true", "t", "yes", "y"], True)
_FLAGS |= dict.fromkeys([*NO_NUMBER, "0", "0.0", "false", "f", "no", "n"], False)


@dataclass(frozen=True)
class Table:
    """A file's columns, under our names for them. Make one with `read_table`."""

    path: Path
    cells: pd.DataFrame  # by line
    headings: Mapping[str, str]  # our name -> the file's
    unused_headings: Sequence[str]
    separator: str  # empty for Parquet
    notes: list[str]  # what was assumed or left out so far
    absent: Collection[str] = ()  # columns that the user says it has not

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, column: str) -> bool:
        return column in self.headings

    def require(self, *columns: str) -> None:
        if problem := self.lacking(*columns):
            raise InputError(problem)

    def lacking(self, *columns: str) -> str:
        """A sentence on those of `columns` that are missing, if any."""
        missing = either(column for column in columns if column not in self)
        found = ", ".join(dict.fromkeys([*self.headings.values(), *self.unused_headings]))
        return missing and f"{self.path} has no column {missing}. It has: {found:.600}."

    def lookalikes(self, words: str, cells: str = _QUANTITY) -> list[str]:
        """Unused headings that fit the pattern `words`, over numbers, times or other `cells`."""
        spaced = {h: re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", h) for h in self.unused_headings}
        alike = [heading for heading in spaced if re.search(words, spaced[heading], re.I)]
        return [heading for heading in alike if self.matches(_UNUSED + heading, cells).any()]

    def refuse_lookalikes(
        self,
        patterns: Mapping[str, str],
        cells: str = _QUANTITY,
        durations: Mapping[str, str] | None = None,
    ) -> None:
        """No default stands in for a missing column while an unused one could be it.

        `durations` has our other name for a time, for when the column is a length of time.
        """
        doubts = []
        for name in patterns.keys() - {*self.headings, *self.absent}:
            if alike := self.lookalikes(patterns[name], cells):
                other = (durations or {}).get(name)
                also = f' (for a duration, --column {other}="{alike[0]}")' if other else ""
                doubts.append(
                    f"{self.path} has no column '{name}', but {either(alike)} could be it. Set "
                    f'--column {name}="{alike[0]}"{also} or, if there is none, --column {name}=""'
                )
        if doubts:
            raise InputError("\n".join(sorted(doubts)))

    def only(self, rows: Mask) -> Table:
        """Some of the rows. Messages still name their lines in the file."""
        return self if rows.all() else replace(self, cells=self.cells[rows])

    def without(self, rows: Mask, reason: str) -> Table:
        """The other rows, with a note that lists these. `reason` follows "3 rows"."""
        if rows.all():
            raise InputError(f"{self.path} has only rows {reason}.")
        if rows.any():
            self.notes.append(left_out_note(self.path, self.cells.index[rows], reason))
        return self.only(~rows)

    def blanked(self, column: str, rows: Mask) -> Table:
        if not rows.any():
            return self
        return replace(self, cells=self.cells.assign(**{column: self.cells[column].mask(rows)}))

    def describe_row(self, row: int) -> str:
        return f"{'line' if self.separator else 'row'} {self.cells.index[row]}"

    def refuse(self, column: str, bad_rows: Mask, problem: str, *, ask: bool = False) -> None:
        """Raise for `bad_rows`, if any. `problem` follows the value: "is too big".

        With `ask`, the rows are sound and only the user can say what they mean.
        """
        if bad_rows.any():
            row, others = int(bad_rows.argmax()), int(bad_rows.sum()) - 1
            value = self.cells[column].iloc[row : row + 1].astype(object).fillna("").iloc[0]
            cause = f"column '{self.headings[column]}': '{value!s:.60}' {problem}"
            message = f"{self.path}, {self.describe_row(row)}, {cause}."
            message += f" The same goes for {others:,} more row(s)." if others else ""
            lines = self.cells.index[bad_rows]
            raise InputError(message) if ask else BadRows(message, self.path, column, lines, cause)

    def rows_note(self, rows: Mask, remark: str) -> list[str]:
        """A sentence on `rows`, if there are any. `remark` follows "3 rows"."""
        if not rows.any():
            return []
        first = self.describe_row(int(rows.argmax()))
        return [f"{self.path.name}: {rows.sum():,} row(s), first at {first}, {remark}."]

    def note(self, rows: Mask, remark: str) -> None:
        self.notes.extend(self.rows_note(rows, remark))

    def headings_beyond(self, used: Collection[str]) -> list[str]:
        """Those of no column in `used`, of none that dates one, and of none that a pattern fit."""
        kept = {h for n, h in self.headings.items() if n.split()[0] in used or n.startswith(EXTRA)}
        return [
            h
            for h in dict.fromkeys([*self.unused_headings, *self.headings.values()])
            if h not in kept
        ]

    def report(self) -> list[str]:
        """The notes, and a last one on the columns that are none of ours."""
        unused = f"{self.path.name}: not used: {', '.join(self.unused_headings)}."
        return list(dict.fromkeys(self.notes + [unused] * bool(self.unused_headings)))

    def texts(self, column: str, allow_blank: bool = True) -> pa.Array:
        if column not in self.cells:
            self.require(column)
        try:
            texts = as_text(self.cells[column])
        except UnicodeDecodeError:
            raise InputError(f"{self.path}: column '{column}' is not text.") from None
        if not allow_blank:
            self.refuse(column, flags(pc.equal(texts, "")), "is blank")
        return texts

    def text(self, column: str, *, allow_blank: bool = False) -> Texts:
        """The cells as strings, without surrounding spaces."""
        return np.asarray(self.texts(column, allow_blank).to_numpy(zero_copy_only=False))

    def matches(self, column: str, pattern: str) -> Mask:
        return flags(pc.match_substring_regex(self.texts(column), pattern, ignore_case=True))

    def ids(self, column: str, *, allow_blank: bool = False) -> Texts:
        """Text that names things, as it was before a spreadsheet had it."""
        ids, rounded = as_ids(self.texts(column, allow_blank))
        if allow_blank:
            self.note(rounded, f"have no '{self.headings[column]}': a spreadsheet has rounded it")
            ids = pc.if_else(rounded, "", ids) if rounded.any() else ids
        else:
            problem = "is an id that a spreadsheet has rounded. Export the column as text"
            self.refuse(column, rounded, problem)
        return np.asarray(ids.to_numpy(zero_copy_only=False))

    def optional_ids(self, column: str) -> Texts:
        if column not in self:
            return np.broadcast_to(np.array("", object), len(self))
        return self.ids(column, allow_blank=True)

    def flags(self, column: str) -> Mask:
        """Yes or no, in any usual spelling; no where blank or absent."""
        if column not in self:
            return np.zeros(len(self), bool)
        answers = pd.Series(self.text(column, allow_blank=True)).str.lower().map(_FLAGS)
        self.refuse(column, answers.isna().to_numpy(), "is not yes or no, true or false, 1 or 0")
        return answers.to_numpy(bool)

    def numbers(
        self,
        column: str,
        low: float = -np.inf,
        high: float = np.inf,
        *,
        allow_blank: bool = False,
        unit: str | None = None,
    ) -> Floats:
        """Finite numbers from `low` to `high`; with `allow_blank`, NaN for blanks and "NA".

        With a `unit`, such as "min", cells may name it or another of its kind. Bare
        numbers are in any unit of time that ends the heading.
        """
        scale = 1.0
        if unit == "min" and (own := heading_unit(self.headings.get(column, ""))):
            unit, scale = own, MINUTES_IN[own]
        if column in self and pd.api.types.is_numeric_dtype(self.cells[column]):
            numbers = self.cells[column].to_numpy(float, na_value=np.nan, copy=True)
            bad = np.isinf(numbers) if allow_blank else ~np.isfinite(numbers)
            self.refuse(column, bad, "is not a finite number")
        else:
            texts = self.texts(column)
            texts, factors = split_units(texts, unit) if unit else (texts, 1.0)
            mark = evident_decimal_mark(texts) or self._usual_decimal_mark(column, texts)
            numbers = parse_numbers(texts, mark)
            if (bad := ~np.isfinite(numbers)).any() and allow_blank:
                bad &= ~among(texts, NO_NUMBER)
            self.refuse(column, bad, f"is not a number written like 1234{mark}5")
            numbers = numbers.clip(-2 * LARGEST_NUMBER, 2 * LARGEST_NUMBER) * factors
        self.refuse(column, np.abs(numbers) > LARGEST_NUMBER, "is too large")
        numbers *= scale
        self.refuse(column, numbers < low, f"is less than {low:g}")
        self.refuse(column, numbers > high, f"is more than {high:g}")
        return numbers

    def optional(self, column: str, low: float, high: float, unit: str | None = None) -> Floats:
        """As `numbers`, but NaN where blank or absent."""
        if column not in self:
            return np.full(len(self), np.nan)
        return self.numbers(column, low, high, allow_blank=True, unit=unit)

    def money(self, column: str, low: float = 0) -> Floats:
        """Amounts of `low` or more, with or without a currency sign; NaN for blanks."""
        return self.numbers(column, low, allow_blank=True, unit="money")

    def _usual_decimal_mark(self, column: str, texts: pa.Array) -> str:
        """For a column that shows none itself, as with 1,500: what the other columns agree on."""
        has_point, has_comma = (flags(pc.match_substring(texts, mark)).any() for mark in ".,")
        if not (has_point or has_comma):
            return "."
        marks = {evident_decimal_mark(self.texts(other)) for other in self.headings} - {None}
        # Semicolons come from countries where a point may group thousands, and commas do not.
        in_doubt = len(marks) != 1 and (has_comma or self.separator == ";")
        if in_doubt or (has_point and marks == {","} and self.separator in (",", "")):
            self.refuse(
                column,
                np.abs(parse_numbers(texts, ".") - parse_numbers(texts, ",")) > 0,
                "could have decimals or thousands. Save the numbers without thousands separators, "
                "or with other than three decimals",
                ask=True,
            )
        return "," if marks == {","} else "."


def among(texts: pa.Array, words: Sequence[str]) -> Mask:
    return flags(pc.is_in(pc.ascii_lower(texts), pa.array(words, texts.type)))


def read_table(
    path: str | os.PathLike[str],
    columns: Spellings,
    renames: Mapping[str, str] | None = None,
    patterns: Sequence[str] = (),
    max_rows: int = MAX_ROWS,
    skip_bad_rows: bool | None = None,
) -> Table:
    """Read whichever of `columns` the file has.

    `columns` maps each of our names to other headings that mean the same, best first. `renames`
    maps our name to the one heading that the user says it has, or to "" for none. Headings match
    whatever their letter case, spaces and punctuation. `patterns` are further headings, perhaps
    with wildcards. `skip_bad_rows` leaves out rows with more cells than the header.
    """
    path, renames = user_path(path), renames or {}
    spellings = plain_spellings(columns, renames)
    sheet, notes = read_sheet(path, spellings, max_rows), list[str]()
    headings, places = sheet.headings, find_columns(path, sheet.headings, spellings, patterns)
    if unfound := [heading for name, heading in renames.items() if heading and name not in places]:
        raise InputError(f"{path} has no column {either(unfound)}.")
    if not sheet.encoding.startswith("utf"):
        notes.append(f"{path.name} is not UTF-8, and is read as {sheet.encoding}.")
    cells = data_rows(path, sheet, notes, bool(skip_bad_rows)) if sheet.separator else sheet.cells
    if len(cells) == 0:
        raise InputError(f"{path} has a header but no rows.")
    check_shape(path, len(cells), len(headings), max_rows)
    named = {name: headings[place] for name, place in places.items()}
    unused = {h: at for at, h in enumerate(headings) if h and at not in places.values()}
    places |= {_UNUSED + heading: at for heading, at in unused.items()}
    cells = cells.iloc[:, list(places.values())].set_axis(list(places), axis="columns")
    absent = [name for name, heading in renames.items() if not heading]
    return Table(path, cells, named, list(unused), sheet.separator, notes, absent)
