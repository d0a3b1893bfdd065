"""A sheet's rows that are not data: empty ones, the header again, and totals at the foot."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from couriergym.data.tables.files import Sheet
from couriergym.data.tables.numbers import (
    CURRENCY_SIGN,
    UNIT_NAMES,
    are_numbers,
    evident_decimal_mark,
    parse_numbers,
    split_units,
)
from couriergym.data.tables.texts import as_text, flags
from couriergym.errors import InputError

MAX_LINES_LISTED = 100
_ROWS_THAT_PROVE_A_SUM = 20


class BadRows(InputError):
    """Some lines of a file cannot be used, though the others may."""

    def __init__(self, message: str, path: Path, column: str, lines: pd.Index, cause: str) -> None:
        super().__init__(message)
        self.path, self.column, self.lines, self.cause = path, column, lines, cause

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return InputError, (str(self),)


def left_out_note(path: Path, lines: pd.Index, reason: str) -> str:
    listed = ", ".join(map(str, lines[:MAX_LINES_LISTED]))
    more = " and more" if len(lines) > MAX_LINES_LISTED else ""
    return f"{path.name}: left out {len(lines):,} row(s) {reason}: line {listed}{more}."


def data_rows(path: Path, sheet: Sheet, notes: list[str], skip_long_rows: bool) -> pd.DataFrame:
    cells, headings = sheet.cells, sheet.headings
    if len(fillers := _holding_only(cells, ["", *headings])):
        texts = np.column_stack([_bare(fillers[name]) for name in fillers])[:, : len(headings)]
        others = cells.drop(fillers.index)
        # A graph's nodes may well be named u and v.
        is_header = (texts != "").any() and not all(_holds(others, word) for word in headings)
        again = (np.sort(texts) == sorted(headings)).all(1) & is_header
        cells = cells.drop(fillers.index[(texts == "").all(1) | again])
        if (moved := again & (texts != headings).any(1)).any():
            raise InputError(
                f"{path}, line {fillers.index[moved][0]}: a second header, with the columns in "
                "another order. Give all rows one order."
            )
    top = (
        {cell.strip("()[]").lower() for cell in _filled(cells, 0).values()} if len(cells) else set()
    )
    if top <= {*UNIT_NAMES, "-", ""} and top & UNIT_NAMES - {"s", "m", "h"}:
        raise InputError(
            f"{path}, line {cells.index[0]}: a row of units. Put them in the headings."
        )
    beyond = cells.iloc[:, len(headings) :]
    # Some programs end every row with a separator. In one row alone, it means shifted cells.
    long = beyond.index[beyond.notna().any(axis=1)] if beyond.size else beyond.index[:0]
    if len(long) and len(long) == len(cells):
        long = long.difference(_holding_only(beyond, [""]).index)
    if len(long):
        if not skip_long_rows or len(long) > len(cells) / 2:
            raise InputError(
                f"{path}, line {long[0]}: more cells than the header has, in {len(long):,} row(s). "
                f"A value that contains {sheet.separator!r} must be in quotation marks."
            )
        notes.append(left_out_note(path, long, "with more cells than the header"))
        cells = cells.drop(long)
    return _without_totals(path, cells.iloc[:, : len(headings)], notes)


def _holding_only(cells: pd.DataFrame, words: Sequence[str]) -> pd.DataFrame:
    for name in cells:
        if len(cells):
            cells = cells[flags(pc.is_in(_bare(cells[name]), pa.array(words, pa.large_string())))]
    return cells


def _bare(column: pd.Series) -> pa.Array:
    """Where files were joined, a byte-order mark lets a heading keep its quotation marks."""
    return pc.utf8_trim(as_text(column), '"')


def _holds(cells: pd.DataFrame, word: str) -> bool:
    return bool((cells == word).any(axis=None))


def _without_totals(path: Path, cells: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Only arithmetic shows that the last row is totals, since any word may be a name."""
    if len(cells) < 3:
        return cells
    body, firsts = cells.iloc[:-1], pa.array(cells.iloc[:-1, 0])
    for row in np.flatnonzero(pc.ends_with(pc.ascii_lower(firsts), "total").fill_null(False))[:50]:
        if len(_filled(cells, row)) < len(_filled(cells, 0)):
            raise InputError(
                f"{path}, line {cells.index[row]}: this looks like totals among the data."
            )
    foot = _filled(cells, -1)
    figures = dict(compress(foot.items(), are_numbers(list(foot.values()))))
    labels = [cell for name, cell in foot.items() if name not in figures]
    if len(labels) > 1 or not figures or re.search(r"\d", "".join(labels)):
        return cells
    says_so = bool(labels and re.fullmatch(r"(?i)(grand |sub)?totals?:?|sum|average", labels[0]))
    says_so = says_so and not _holds(body, labels[0])
    has_gaps = not _filled(cells, 0).keys() <= foot.keys()
    is_long = len(body) >= _ROWS_THAT_PROVE_A_SUM
    if not (says_so or has_gaps or (labels and is_long)):
        return cells
    sums = [_is_sum(cell, body[name]) for name, cell in figures.items()]
    if all(sums) and (says_so or is_long):
        notes.append(left_out_note(path, cells.index[-1:], "of totals"))
        return body
    if all(sums) or says_so or (any(sums) and cells.columns[0] not in foot):
        raise InputError(
            f"{path}, line {cells.index[-1]}: this looks like a row of totals. Remove it or, if it "
            "is data, move it up."
        )
    return cells


def _filled(cells: pd.DataFrame, row: int) -> dict[Any, str]:
    given = cells.iloc[row].dropna().to_dict().items()
    return {name: CURRENCY_SIGN.sub("", cell.strip()) for name, cell in given if cell.strip()}


def _is_sum(cell: str, column: pd.Series) -> bool:
    bare = split_units(as_text(column), "money")[0]
    mark = evident_decimal_mark(bare) or evident_decimal_mark(pa.array([cell])) or "."
    numbers, total = np.nan_to_num(parse_numbers(bare, mark)), parse_numbers([cell], mark)[0]
    with np.errstate(all="ignore"):
        return bool(np.count_nonzero(numbers) > 1 and np.isclose(total, numbers.sum(), 1e-6, 0.005))
