"""Turns an Excel workbook's sheet of data into the CSV text that it stands for."""

from __future__ import annotations

import csv
import datetime
import fnmatch
import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import python_calamine as calamine

from couriergym.data.tables.delimited_text import HEADER_SEARCH_ROWS
from couriergym.data.tables.headings import Columns, count_known
from couriergym.data.user_files import check_size, file_size
from couriergym.errors import InputError

MAX_CELLS = 25_000_000
EXACT_DIGITS = 15  # a spreadsheet keeps no more
_LAST_CELL = re.compile(r'dimension ref="\w+:([A-Z]+)(\d+)"')
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


def workbook_as_csv(path: Path, spellings: Columns) -> bytearray:
    """A line for each row, so that messages name the rows that the user sees."""
    rows = _sheet_of_data(path, spellings).to_python(skip_empty_area=False, preserve_errors=True)
    text = io.StringIO()
    csv.writer(text).writerows(zip(*map(_texts, zip(*rows, strict=True)), strict=True))
    return bytearray(text.getvalue().encode())


def _sheet_of_data(path: Path, spellings: Columns) -> calamine.CalamineSheet:
    """The only sheet with many of the headings. Others may hold notes or summaries."""
    sheets = [sheet for sheet in _visible_sheets(path) if sheet.height]
    if not sheets:
        raise InputError(f"{path} is empty.")
    scores = [
        max(count_known(map(str, row), spellings) for row in top)
        for top in (sheet.to_python(nrows=HEADER_SEARCH_ROWS) for sheet in sheets)
    ]
    likely = [sheet for sheet, score in zip(sheets, scores, strict=True) if score > max(scores) / 2]
    if len(likely) > 1:
        names = ", ".join(sheet.name for sheet in likely)
        raise InputError(f"{path} has such a table on several sheets: {names}. Keep one.")
    return (likely or sheets)[0]


def _visible_sheets(path: Path) -> list[calamine.CalamineSheet]:
    file_size(path)
    try:
        with path.open("rb") as file:
            _check_limits(path, zipfile.ZipFile(file))
            file.seek(0)
            book = calamine.CalamineWorkbook.from_filelike(file)
        return [
            book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
        ]
    except InputError:
        raise
    except (*_DAMAGE, calamine.CalamineError) as error:
        raise InputError(f"{path} cannot be read as an Excel workbook: {error}") from error


def _check_limits(path: Path, archive: zipfile.ZipFile) -> None:
    """Each sheet is held as a full rectangle, however few of its cells are filled."""
    check_size(path, sum(part.file_size for part in archive.infolist()))
    for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
        with archive.open(name) as sheet:
            found = _LAST_CELL.search(sheet.read(4_096).decode("ascii", "ignore"))
        if found:
            columns = sum((ord(c) - ord("@")) * 26**at for at, c in enumerate(found[1][::-1]))
            if columns * int(found[2]) > MAX_CELLS:
                raise InputError(
                    f"{path} has a sheet that reaches {found[1]}{found[2]}, which is over "
                    f"{MAX_CELLS:,} cells. Delete stray cells, or save it as CSV UTF-8."
                )


def _texts(column: tuple[Any, ...]) -> list[str]:
    has_times = datetime.datetime in map(type, column)
    return [_text(cell, has_times) for cell in column]


def _text(cell: Any, among_times: bool) -> str:
    if isinstance(cell, float):
        return f"{cell:.{EXACT_DIGITS}g}"
    if isinstance(cell, str):
        return " ".join(cell.splitlines())
    if isinstance(cell, datetime.timedelta):  # as in 25:10
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if type(cell) is datetime.date and among_times:  # a workbook cannot tell it from midnight
        return f"{cell} 00:00:00"
    return cell.value if isinstance(cell, calamine.CellError) else str(cell)
