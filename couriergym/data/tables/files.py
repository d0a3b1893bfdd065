"""Finds a table's file, and gets its headings and cells whatever the format."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from couriergym.data.tables.delimited_text import check_cells, split_text
from couriergym.data.tables.headings import Columns
from couriergym.data.tables.other_rows import data_rows
from couriergym.data.tables.workbooks import workbook_as_csv
from couriergym.data.user_files import check_size, file_size, read_utf8
from couriergym.errors import InputError

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
MAX_ROWS = 20_000_000
# Room for a header and titles, and for all the empty rows that a spreadsheet can save.
SPARE_LINES, SPREADSHEET_ROWS = 1_000, 1 << 20

# The cells, the headings, the separator, and a function that says where a row is.
FileCells = tuple[pd.DataFrame, list[str], str, Callable[[int], str]]


def find_table(folder: Path, stem: str) -> Path | None:
    """The one file in `folder` with this name, in any letter case and any of `SUFFIXES`."""
    names = [stem + suffix for suffix in SUFFIXES]
    try:
        paths = sorted(path for path in folder.iterdir() if path.name.lower() in names)
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from error
    if len(paths) > 1:
        raise InputError(f"{folder} has both {paths[0].name} and {paths[1].name}. Keep one.")
    return paths[0] if paths else None


def read_cells(path: Path, spellings: Columns, max_rows: int) -> FileCells:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return _read_parquet(path, max_rows)
    if suffix == ".xlsx":
        sheet = split_text(path, workbook_as_csv(path, spellings), spellings, ",")
    else:
        max_lines = max(max_rows + SPARE_LINES, SPREADSHEET_ROWS)
        sheet = split_text(path, read_utf8(path, max_lines), spellings)
    sheet = data_rows(sheet)
    lines = sheet.lines
    _check_rows(path, len(lines), max_rows)
    frame = sheet.cells.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
    return frame, sheet.headings, sheet.separator, lambda row: f"line {lines[row]}"


def _read_parquet(path: Path, max_rows: int) -> FileCells:
    file_size(path)
    try:
        with pa.OSFile(str(path)) as file:
            frame = _checked_table(path, pyarrow.parquet.ParquetFile(file), max_rows).to_pandas()
    except InputError:
        raise
    except (OSError, ValueError, TypeError, LookupError, OverflowError, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    return frame, [str(heading) for heading in frame.columns], "", lambda row: f"row {row + 1}"


def _checked_table(path: Path, parquet: pyarrow.parquet.ParquetFile, max_rows: int) -> pa.Table:
    _check_rows(path, parquet.metadata.num_rows, max_rows)
    check_cells(path, parquet.metadata.num_rows, parquet.metadata.num_columns)
    batches, size = [], 0
    for batch in parquet.iter_batches(batch_size=16_384, use_threads=False):
        check_size(path, size := size + batch.nbytes)
        batches.append(batch)
    table = pa.Table.from_batches(batches, parquet.schema_arrow)
    table.validate(full=True)
    for column in table.columns:
        if pa.types.is_timestamp(column.type):
            pc.min_max(column).as_py()  # raises past the year 9999, as pandas later would
    return table


def _check_rows(path: Path, rows: int, max_rows: int) -> None:
    if rows > max_rows:
        raise InputError(f"{path} has over {max_rows:,} rows. Use a part of it.")
