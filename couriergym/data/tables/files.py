"""Gets a table's headings and cells from delimited text, a workbook or Parquet."""

from __future__ import annotations

import contextlib
import csv
import datetime
import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
import python_calamine as calamine

from couriergym.data.tables.headings import Spellings, best_header
from couriergym.data.tables.numbers import are_numbers
from couriergym.data.user_files import check_size, file_size, read_text
from couriergym.errors import InputError

MAX_ROWS, MAX_COLUMNS, MAX_CELLS, MAX_SHEET_CELLS = 20_000_000, 16_384, 400_000_000, 25_000_000
HEADER_SEARCH_ROWS = 50
_HEAD_CHARACTERS, _SPARE_LINES, _SPREADSHEET_ROWS = 1 << 17, 1_000, 1 << 20
_DAMAGE = (OSError, EOFError, ValueError, TypeError, LookupError, OverflowError, RuntimeError)
_DAMAGE_TOO = (zipfile.BadZipFile, zlib.error, calamine.CalamineError, pa.ArrowException)


class Sheet(NamedTuple):
    headings: list[str]
    cells: pd.DataFrame  # by line; a column for each heading, and more for rows that are too long
    separator: str  # empty for Parquet
    encoding: str = "utf-8"


def read_sheet(path: Path, spellings: Spellings, max_rows: int) -> Sheet:
    kind = {".parquet": "Parquet", ".xlsx": "an Excel workbook"}.get(path.suffix.lower(), "a table")
    file_size(path)
    try:
        if kind == "Parquet":
            return _parquet(path, max_rows)
        return _text(path, spellings, max_rows) if kind == "a table" else _workbook(path, spellings)
    except InputError:
        raise
    except (*_DAMAGE, *_DAMAGE_TOO) as error:
        hint = " Is a quotation mark never closed?" if kind == "a table" else ""
        raise InputError(f"{path} cannot be read as {kind}: {error!s:.200}.{hint}") from error


def check_shape(path: Path, rows: int, columns: int, max_rows: float = np.inf) -> None:
    if rows > max_rows:
        raise InputError(f"{path} has over {max_rows:,} rows. Use a part of it.")
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{path} has {rows:,} rows of {columns:,} columns, and the limits are "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Use a part of it."
        )


def _header(
    path: Path, rows: Sequence[Sequence[str]], spellings: Spellings
) -> tuple[int, list[str]]:
    known, row = best_header(rows, spellings)
    if not known:
        if not (first := next(filter(str.strip, map(",".join, filter(any, rows))), "")):
            raise InputError(f"{path} is empty.")
        raise InputError(
            f"{path} has no header with any of the columns {', '.join(spellings):.400}. "
            f"It begins: {first:.80}"
        )
    for above, cells in enumerate(rows[:row]):
        if sum(map(bool, cells)) >= max(2, sum(map(bool, rows[row]))) and are_numbers(cells).any():
            raise InputError(
                f"{path}, line {above + 1}: this looks like data, but the header comes after it."
            )
    return row, [" ".join(cell.split()) for cell in rows[row]]


def _frame(cells: pa.Table, lines: Any) -> pd.DataFrame:
    return cells.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow")).set_axis(lines)


def _text(path: Path, spellings: Spellings, max_rows: int) -> Sheet:
    text, encoding = read_text(path, max(max_rows + _SPARE_LINES, _SPREADSHEET_ROWS))
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    tops: dict[str, list[tuple[list[str], int]]] = {}
    for mark in ",;\t| ":
        reader = csv.reader(
            io.StringIO(text[:_HEAD_CHARACTERS]), delimiter=mark, skipinitialspace=True
        )
        with contextlib.suppress(csv.Error):
            tops[mark] = []
            tops[mark].extend((row, reader.line_num) for row in islice(reader, HEADER_SEARCH_ROWS))
    known = {mark: best_header([row for row, _ in top], spellings)[0] for mark, top in tops.items()}
    # Spaces also split titles and headings into words, so they count only as a last resort.
    separator = max(known, key=lambda mark: min(known[mark], 0.5) if mark == " " else known[mark])
    row, headings = _header(path, [cells for cells, _ in tops[separator]], spellings)
    header_line = tops[separator][row][1]
    text = "".join(text.split("\n", header_line)[header_line:])
    check_shape(path, text.count("\n"), len(headings))
    if separator == " ":
        text = re.sub(r"(?m)^ +| +(?= |$)", "", text)
    elif '"' in text:  # Arrow sees no opening quotation mark after a space
        mark = re.escape(separator)
        text = re.sub(f'{mark} +"(?!"[^\n{mark}])', f'{separator}"', text)
    cells = _split(text, separator, len(headings))
    return Sheet(
        headings, _frame(cells, _lines(path, text, cells, header_line)), separator, encoding
    )


def _split(text: str, separator: str, width: int) -> pa.Table:
    """Arrow reads rows of one width, so those of each other width are read on their own."""
    others = defaultdict(list)

    def set_aside(row: Any) -> str:
        others[row.actual_columns].append((row.number - 1, row.text))
        return "skip"

    schema = pa.schema([(str(place), pa.large_string()) for place in range(width)])
    content = pa.BufferOutputStream()  # Arrow's reading thread must hold no Python buffer at exit
    content.write(text.encode())
    content.write(b"" if text.endswith("\n") else b"\n")
    cells = pyarrow.csv.read_csv(
        pa.BufferReader(content.getvalue()),
        pyarrow.csv.ReadOptions(column_names=schema.names, use_threads=False, block_size=1 << 22),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=schema, check_utf8=False),
    )
    if not others:
        return cells
    moved = [number for rows in others.values() for number, _ in rows]
    if (len(cells) + len(moved)) * max(others) > MAX_CELLS or max(others) > MAX_COLUMNS:
        raise ValueError(f"a row has {max(others):,} cells")
    parts = [_split("\n".join(t for _, t in rows), separator, n) for n, rows in others.items()]
    places = np.append(np.delete(np.arange(len(cells) + len(moved)), moved), moved)
    return pa.concat_tables([cells, *parts], promote_options="default").take(places.argsort())


def _lines(path: Path, text: str, cells: pa.Table, header_line: int) -> np.ndarray:
    """Where each row begins. A stray quotation mark would swallow rows, up to the next one."""
    spans = np.ones(len(cells), np.int64)
    if '"' not in text or len(cells) == text.count("\n") + (not text.endswith("\n")):
        return spans.cumsum() + header_line
    breaks = [pc.count_substring(column, "\n").fill_null(0).to_numpy() for column in cells.columns]
    spans += sum(breaks)
    lines, found = spans.cumsum() - spans + header_line + 1, 0
    for row in np.flatnonzero(spans > 1):
        for column, count in zip(cells.columns, breaks, strict=True):
            quoted = '"{}"'.format(column[row].as_py().replace('"', '""')) if count[row] else ""
            if (found := text.find(quoted, found)) < 0:
                raise InputError(f"{path}, line {lines[row]}: a quotation mark is never closed.")
    return np.asarray(lines)


def _workbook(path: Path, spellings: Spellings) -> Sheet:
    """The only sheet with many of the headings. Others may hold notes or summaries."""
    _check_workbook(path)
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
    sheets = {
        sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in book.sheets_metadata
        if sheet.visible == calamine.SheetVisibleEnum.Visible
    }
    tops = {
        name: [list(map(_cell_text, row)) for row in sheet.to_python(False, HEADER_SEARCH_ROWS)]
        for name, sheet in sheets.items()
    }
    known = {name: best_header(top, spellings)[0] for name, top in tops.items()}
    if len(likely := [name for name in known if known[name] > max(known.values()) / 2]) > 1:
        raise InputError(
            f"{path} has such a table on several sheets: {', '.join(likely)}. Keep one."
        )
    name = (likely or list(sheets))[0]
    row, headings = _header(path, tops[name], spellings)
    rows = sheets[name].to_python(skip_empty_area=False, preserve_errors=True)[row:]
    texts = [pa.array(_column_texts(c)[1:], pa.large_string()) for c in zip(*rows, strict=True)]
    cells = pa.table(texts, list(map(str, range(len(texts)))))
    return Sheet(headings, _frame(cells, np.arange(len(cells)) + row + 2), ",")


def _check_workbook(path: Path) -> None:
    """Each sheet is held as a full rectangle, however few of its cells are filled."""
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(part.file_size for part in archive.infolist()))
        for name in archive.namelist():
            with archive.open(name) as part:
                found = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4_096))
            letters, rows = found.groups() if found else (b"", b"0")
            if (
                int(rows) * sum((c - 64) * 26**n for n, c in enumerate(letters[::-1]))
                > MAX_SHEET_CELLS
            ):
                raise InputError(
                    f"{path} has a sheet that reaches {(letters + rows).decode()}, which is over "
                    f"{MAX_SHEET_CELLS:,} cells. Delete stray cells, or save it as CSV UTF-8."
                )


def _column_texts(column: tuple[Any, ...]) -> list[str]:
    if {datetime.datetime, datetime.time}.isdisjoint(map(type, column)):
        return list(map(_cell_text, column))
    # A workbook cannot tell a date from its midnight.
    return [f"{c} 00:00:00" if type(c) is datetime.date else _cell_text(c) for c in column]


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"  # a spreadsheet keeps no more digits
    if isinstance(cell, datetime.timedelta):  # as in 25:10
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell.value if isinstance(cell, calamine.CellError) else str(cell)


def _parquet(path: Path, max_rows: int) -> Sheet:
    with pa.OSFile(str(path)) as file:
        parquet, batches, size = pyarrow.parquet.ParquetFile(file), [], 0
        check_shape(path, parquet.metadata.num_rows, parquet.metadata.num_columns, max_rows)
        for batch in parquet.iter_batches(batch_size=16_384, use_threads=False):
            check_size(path, size := size + batch.nbytes)
            batches.append(batch)
        table = pa.Table.from_batches(batches, parquet.schema_arrow)
    table.validate(full=True)
    for column in table.columns:
        if pa.types.is_timestamp(column.type):
            pc.min_max(column).as_py()  # raises past the year 9999, as pandas later would
    frame = table.to_pandas()
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    return Sheet(list(map(str, frame.columns)), frame.set_axis(frame.index + 1), "")
