"""The one reader for users' tables: CSV and its kin, and Parquet.

A table as people really save it reads like a clean one, or raises an `InputError` that names the
line, the column and the value. No row with anything in it is ever skipped below the header.
"""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from couriergym.data.table_numbers import Texts, evident_decimal_mark, parse_numbers
from couriergym.errors import InputError

Columns = Mapping[str, Sequence[str]]

SEPARATORS = (",", ";", "\t", "|", " ")
HEADER_SEARCH_LINES = 50
NO_NUMBER = ("", "na", "n/a", "#n/a", "nan", "null", "none")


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
            found = ", ".join([*self.headings.values(), *self.unused_headings])
            raise InputError(f"{self.path} has no column {_either(missing)}. It has: {found}.")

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
            cells = cells.astype(str).where(cells.notna(), "")
        texts = _stripped(cells)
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
    path: str | os.PathLike[str], columns: Columns, renames: Mapping[str, str] | None = None
) -> Table:
    """Read whichever of `columns` the file has.

    `columns` maps each of our names to other headings that mean the same, best first. `renames`
    maps our name to the one heading that the user says it has. Headings match whatever their
    letter case, spaces and punctuation.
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
        table = read(path, spellings)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error
    if absent := [heading for name, heading in renames.items() if name not in table]:
        raise InputError(f"{path} has no column {_either(absent)}.")
    if len(table) == 0:
        raise InputError(f"{path} has a header but no rows.")
    return table


def plain_name(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()


def _either(names: Sequence[str]) -> str:
    return " or ".join(f"'{name}'" for name in names)


def _stripped(cells: pd.Series[str]) -> Texts:
    return np.fromiter(map(str.strip, cells.to_numpy(object)), object, len(cells))


def _select(
    path: Path,
    frame: pd.DataFrame,
    headings: Sequence[str],
    spellings: Columns,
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


def _read_parquet(path: Path, spellings: Columns) -> Table:
    try:
        frame = pd.read_parquet(path)
    except ImportError as error:
        raise InputError(f"{path}: reading Parquet needs `pip install pyarrow`.") from error
    except ValueError as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    headings = [str(heading) for heading in frame.columns]
    return _select(path, frame, headings, spellings, "", lambda row: f"row {row + 1}")


def _read_delimited(path: Path, spellings: Columns) -> Table:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save it as CSV UTF-8.") from error
    if "\0" in text:  # the parser would cut a cell short there
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line}: a NUL byte. Save it as CSV UTF-8.")
    *top, _ = (text + "\n").split("\n", HEADER_SEARCH_LINES)
    titles, separator, headings = _find_header(path, top, spellings)
    body = text.split("\n", titles)[-1].encode()
    # Some programs end every row with a separator. In one row alone, it means shifted cells.
    rows = [cells for line in top[titles + 1 :] if any(cells := _split(line, separator))]
    spare_cell = separator == " " or all(len(cells) > len(headings) for cells in rows)
    frame = _parse(path, body, separator, len(headings) + spare_cell, titles)
    records = frame.index.to_numpy()

    def describe_row(row: int) -> str:
        return f"line {titles + _line_of_record(body, separator, records[row])}"

    if spare_cell and (overflow := _stripped(frame[len(headings)]) != "").any():
        raise _too_many_cells(path, describe_row(int(overflow.argmax())), separator)
    return _select(path, frame, headings, spellings, separator, describe_row)


def _find_header(path: Path, lines: list[str], spellings: Columns) -> tuple[int, str, list[str]]:
    """The line and separator that show the most known headings, and that line's cells."""
    known = {spelling for options in spellings.values() for spelling in options}
    candidates = [
        (number, separator, _split(line, separator))
        for number, line in enumerate(lines)
        for separator in SEPARATORS
    ]

    def score(candidate: tuple[int, str, list[str]]) -> float:
        _, separator, cells = candidate
        names = set(map(plain_name, cells))
        # Spaces also split titles and headings into words, so they count only as a last resort.
        return len(names & known) / (len(known) + 1 if separator == " " else 1)

    number, separator, headings = best = max(candidates, key=score)
    if score(best) == 0:
        first = next((line for line in lines if line.strip()), None)
        if first is None:
            raise InputError(f"{path} is empty.")
        raise InputError(
            f"{path} has no header with any of the columns {', '.join(spellings)}. "
            f"It begins: {first[:80]}"
        )
    for above, line in enumerate(lines[:number]):
        cells = [cell for cell in _split(line, separator) if cell]
        has_number = np.isfinite(parse_numbers(np.array(cells, object), ".")).any()
        if has_number and len(cells) >= max(2, sum(map(bool, headings))):
            raise InputError(
                f"{path}, line {above + 1}: this looks like data, but the header is on line "
                f"{number + 1}. Put the header first."
            )
    return number, separator, headings


def _split(line: str, separator: str) -> list[str]:
    short_enough = line[: csv.field_size_limit()]
    cells = next(csv.reader([short_enough], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _parse(path: Path, body: bytes, separator: str, width: int, titles: int) -> pd.DataFrame:
    """The rows below the header that hold anything, as text, indexed by record number."""
    try:
        frame = pd.read_csv(
            io.BytesIO(body),
            sep=separator,
            header=None,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            line = titles + _line_of_record(body, separator, int(found[1]) - 1)
            raise _too_many_cells(path, f"line {line}", separator) from error
        if found := re.search(r"inside string starting at row (\d+)", str(error)):
            line = titles + _line_of_record(body, separator, int(found[1]))
            raise InputError(f"{path}, line {line}: a quotation mark is never closed.") from error
        raise InputError(f"{path} cannot be read as a table: {error}") from error
    frame = frame.iloc[1:]
    empty = frame
    for column in frame:
        empty = empty[_stripped(empty[column]) == ""]
    return frame.drop(empty.index)


def _line_of_record(body: bytes, separator: str, record: int) -> int:
    """Lines and records differ once a quoted cell holds a line break."""
    reader = csv.reader(io.StringIO(body.decode()), delimiter=separator, skipinitialspace=True)
    try:
        for _ in islice(reader, int(record)):
            pass
    except csv.Error:  # a cell longer than the csv module takes
        return record + 1
    return reader.line_num + 1


def _too_many_cells(path: Path, line: str, separator: str) -> InputError:
    return InputError(
        f"{path}, {line}: more cells than the header has. "
        f"A value that contains {separator!r} must be in quotation marks."
    )
