"""Finds the header and the separator of a CSV file or its kin, and splits it into cells."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from couriergym.data.table_numbers import Texts, parse_numbers
from couriergym.errors import InputError

Columns = Mapping[str, Sequence[str]]

SEPARATORS = (",", ";", "\t", "|", " ")
HEADER_SEARCH_LINES = 50


def plain_name(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()


def stripped(cells: pd.Series[str]) -> Texts:
    return np.fromiter(map(str.strip, cells.to_numpy(object)), object, len(cells))


def read_delimited(
    path: Path, spellings: Columns
) -> tuple[pd.DataFrame, list[str], str, Callable[[int], str]]:
    """The cells as text, the headings, the separator, and a function that names a row's line."""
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

    if spare_cell and (overflow := stripped(frame[len(headings)]) != "").any():
        raise _too_many_cells(path, describe_row(int(overflow.argmax())), separator)
    return frame, headings, separator, describe_row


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
        empty = empty[stripped(empty[column]) == ""]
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
