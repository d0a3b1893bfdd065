"""Finds the header and the separator of a CSV file or its kin, and splits it into cells."""

from __future__ import annotations

import contextlib
import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from couriergym.data.tables.headings import Columns, count_known
from couriergym.data.tables.numbers import are_numbers
from couriergym.errors import InputError

SEPARATORS = (",", ";", "\t", "|", " ")
HEADER_SEARCH_ROWS = 50
MAX_COLUMNS = 16_384
MAX_CELLS = 400_000_000
_HEAD_BYTES, _BATCH_CELLS = 1 << 17, 200_000
_LINE_END = re.compile(rb"\r\n?|\n")


@dataclass(frozen=True)
class Sheet:
    """The cells below a header, as text without surrounding spaces."""

    path: Path
    headings: list[str]
    separator: str
    cells: pa.Table  # a column for each heading
    lines: NDArray[np.int64]  # where each row begins in the file


class _Header(NamedTuple):
    headings: list[str]
    separator: str
    last_line: int
    ends_rows_with_separator: bool


def check_cells(path: Path, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{path} has {rows:,} rows of {columns:,} columns, and the limits are "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Use a part of it."
        )


def split_text(
    path: Path, content: bytearray, spellings: Columns, separators: Iterable[str] = SEPARATORS
) -> Sheet:
    """`content` is UTF-8, and its header is the row with the most of `spellings`."""
    header = _find_header(
        path, content[:_HEAD_BYTES].decode(errors="ignore"), spellings, separators
    )
    ends = [end.end() for end in islice(_LINE_END.finditer(content), header.last_line)]
    del content[: ends[-1] if len(ends) == header.last_line else len(content)]
    count = content.count(b"\n") + (not content.endswith((b"\n", b"\r")))
    if b"\r" in content:
        count += content.count(b"\r") - content.count(b"\r\n")
    check_cells(path, count, len(header.headings))

    cells, lines = _tidy_cells(content, header), np.arange(count) + header.last_line + 1
    if cells is None or len(cells) != count:
        cells, lines = _untidy_cells(path, content, header)
    for place, name in enumerate(cells.column_names):
        cells = cells.set_column(place, name, pc.utf8_trim_whitespace(cells[place]))
    return Sheet(path, header.headings, header.separator, cells, lines)


def _records(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _top_rows(head: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The first rows that hold anything, each with the line on which it ends."""
    reader = _records(io.StringIO(head, newline=None), separator)
    with contextlib.suppress(csv.Error):
        for cells in islice(filter(any, reader), HEADER_SEARCH_ROWS):
            yield reader.line_num, [" ".join(cell.split()) for cell in cells]


def _find_header(path: Path, head: str, spellings: Columns, separators: Iterable[str]) -> _Header:
    if not head.strip():
        raise InputError(f"{path} is empty.")
    tops = {separator: list(_top_rows(head, separator)) for separator in separators}

    def score(separator: str, row: int) -> float:
        known = count_known(tops[separator][row][1], spellings)
        # Spaces also split titles and headings into words, so they count only as a last resort.
        return known / (len(spellings) + 1 if separator == " " else 1)

    candidates = [(s, row) for row in range(HEADER_SEARCH_ROWS) for s in tops if row < len(tops[s])]
    best = max(candidates, key=lambda candidate: score(*candidate), default=None)
    if best is None or score(*best) == 0:
        raise InputError(
            f"{path} has no header with any of the columns {', '.join(spellings)}. "
            f"It begins: {head.strip().splitlines()[0][:80]}"
        )
    separator, row = best
    rows, (line, headings) = tops[separator], tops[separator][row]
    for above, cells in rows[:row]:
        if sum(map(bool, cells)) >= max(2, sum(map(bool, headings))) and are_numbers(cells).any():
            raise InputError(
                f"{path}, line {above}: this looks like data, but the header is on line {line}. "
                "Put the header first."
            )
    # Some programs end every row with a separator. In one row alone, it means shifted cells.
    below = [cells for _, cells in rows[row + 1 :] if cells[: len(headings)] != headings]
    trailing = separator == " " or all(len(cells) > len(headings) for cells in below)
    return _Header(headings, separator, line, trailing)


def _schema(header: _Header) -> pa.Schema:
    return pa.schema([(str(place), pa.large_string()) for place in range(len(header.headings))])


def _tidy_cells(body: bytearray, header: _Header) -> pa.Table | None:
    """Ten times as fast as `_untidy_cells`, but only for whole rows with no padding."""
    if header.separator == " " or (b'"' in body and b' "' in body):
        return None
    schema, copy = _schema(header), pa.BufferOutputStream()
    copy.write(body)  # Arrow's reading thread must hold no Python object when Python exits
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(copy.getvalue()),
            pyarrow.csv.ReadOptions(column_names=schema.names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=schema, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None


def _untidy_cells(
    path: Path, body: bytearray, header: _Header
) -> tuple[pa.Table, NDArray[np.int64]]:
    schema, rows = _schema(header), _padded_rows(path, body, header)
    batches, lines = [], [np.zeros(0, np.int64)]
    while batch := list(islice(rows, _BATCH_CELLS // len(schema))):
        numbers, *columns = zip(*batch, strict=True)
        batches.append(pa.record_batch(columns, schema=schema))
        lines.append(np.array(numbers))
    return pa.Table.from_batches(batches, schema), np.concatenate(lines)


def _padded_rows(path: Path, body: bytearray, header: _Header) -> Iterator[tuple[int | str, ...]]:
    """Each row's line, and then its cells."""
    separator, width, source = header.separator, len(header.headings), []

    def remembered_lines() -> Iterator[str]:
        for text in io.TextIOWrapper(pa.BufferReader(body), "utf-8"):
            source.append(text)
            yield text

    line = header.last_line + 1
    try:
        for cells in _records(remembered_lines(), separator):
            if len(source) > 1:  # a stray quotation mark would swallow rows, up to the next one
                next(_records(source, separator, strict=True))
            if len(cells) > width:
                harmless = cells[width:] if header.ends_rows_with_separator else cells
                if "".join(harmless).strip():
                    raise InputError(
                        f"{path}, line {line}: more cells than the header has. "
                        f"A value that contains {separator!r} must be in quotation marks."
                    )
            if cells:
                yield line, *cells[:width], *[""] * (width - len(cells))
            line += len(source)
            source.clear()
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quotation mark is never closed, or a cell is too long."
        ) from error
