"""Turns an Excel workbook's one sheet into the CSV text that it stands for."""

from __future__ import annotations

import csv
import datetime
import io
import zipfile
from pathlib import Path
from typing import Any

import python_calamine as calamine

from couriergym.data.user_files import check_size, file_size
from couriergym.errors import InputError

EXACT_DIGITS = 15  # a spreadsheet keeps no more


def workbook_as_csv(path: Path) -> bytearray:
    """A line for each row, so that messages name the rows that the user sees."""
    rows = _only_sheet(path).to_python(skip_empty_area=False, preserve_errors=True)
    text = io.StringIO()
    csv.writer(text).writerows(zip(*map(_texts, zip(*rows, strict=True)), strict=True))
    return bytearray(text.getvalue().encode())


def _only_sheet(path: Path) -> calamine.CalamineSheet:
    file_size(path)
    try:
        with path.open("rb") as file:
            check_size(path, sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
            file.seek(0)
            book = calamine.CalamineWorkbook.from_filelike(file)
        sheets = [
            book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
        ]
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, zipfile.BadZipFile, calamine.CalamineError) as error:
        raise InputError(f"{path} cannot be read as an Excel workbook: {error}") from error
    sheets = [sheet for sheet in sheets if sheet.height]
    if len(sheets) != 1:
        names = ", ".join(sheet.name for sheet in sheets) or "none"
        raise InputError(f"{path} must have one sheet with anything in it, and has: {names}.")
    return sheets[0]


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
