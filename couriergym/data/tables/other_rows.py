"""Takes out a sheet's rows that are not data: empty ones, the header again, totals at the foot."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from couriergym.data.tables.delimited_text import Sheet
from couriergym.data.tables.numbers import CURRENCY_SIGN, are_numbers, parse_numbers
from couriergym.errors import InputError

_TOTAL = (
    r"^[^\pL\d]*(?:(?:.* |sub-?|grand)totals?|totals?|sum|average|avg|mean|median|count"
    r"|total[ei]|totaa?lt?|summ[ae]|somme|suma|gesamt\pL*|ergebnis|mittelwert|moyenne|promedio"
    r"|yhteensä|razem|toplam|итого|всего|[合总總小][计計]|합계)(?: g[ée]\pL+| orders)?[^\pL\d]*$"
)
_ROWS_TO_TELL = 1_000
_REMEDY = "Remove it or, if it is data, move it up"


def data_rows(sheet: Sheet) -> Sheet:
    sheet = _without(sheet, _rows_of(sheet, [""]))
    sheet = _without(sheet, _repeated_headers(sheet))
    return _without_totals(sheet) if len(sheet.lines) > 1 else sheet


def _rows_of(sheet: Sheet, words: list[str]) -> NDArray[np.int64]:
    """The rows that hold nothing but `words`."""
    rows, allowed = None, pa.array(words, pa.large_string())
    for column in sheet.cells.columns:
        fits = pc.is_in(column if rows is None else column.take(rows), allowed).to_numpy()
        rows = np.flatnonzero(fits) if rows is None else rows[fits]
        if len(rows) == 0:
            break
    return np.asarray(rows)


def _without(sheet: Sheet, rows: NDArray[np.int64]) -> Sheet:
    if len(rows) == 0:
        return sheet
    kept = np.ones(len(sheet.lines), bool)
    kept[rows] = False
    return replace(sheet, cells=sheet.cells.filter(kept), lines=sheet.lines[kept])


def _repeated_headers(sheet: Sheet) -> NDArray[np.int64]:
    """As where files were joined, each perhaps with its byte-order mark."""
    first = sheet.headings[0]
    rows = _rows_of(sheet, [*sheet.headings, f"\ufeff{first}", f'\ufeff"{first}"'])
    if len(rows) == 0:
        return rows
    others = _without(sheet, rows).cells.columns
    if all(any(pc.index(c, word).as_py() >= 0 for c in others) for word in sheet.headings):
        return rows[:0]  # a graph's nodes may well be named u and v
    for column, heading in list(zip(sheet.cells.columns, sheet.headings, strict=True))[1:]:
        if (moved := pc.not_equal(column.take(rows), heading).to_numpy()).any():
            raise InputError(
                f"{sheet.path}, line {sheet.lines[rows[moved.argmax()]]}: a second header, with "
                "the columns in another order. Give all rows one order."
            )
    return rows


def _without_totals(sheet: Sheet) -> Sheet:
    """Rows at the foot that are plainly totals go, and a row that may be one is refused."""
    labels = _first_cells(sheet)
    labelled = pc.match_substring_regex(labels, _TOTAL, ignore_case=True).to_numpy()
    if labelled.all():
        return sheet
    foot = len(labelled) - int(labelled[::-1].argmin())
    body = sheet.cells[:foot]
    usual = [pc.mean(pc.not_equal(c[:_ROWS_TO_TELL], "")).as_py() > 0.5 for c in body.columns]

    totals = []
    for row in [*np.flatnonzero(labelled[:foot])[:_ROWS_TO_TELL], *range(foot, len(labelled))]:
        (_, *figures), gaps = _filled(sheet, row, usual)
        if row < foot and not gaps:
            continue
        only_numbers = are_numbers([cell for _, cell in figures]).all()
        if row < foot:
            if only_numbers:
                raise _doubt(sheet, row, "a row of totals among the data. Remove it")
        elif only_numbers and (gaps or any(_is_sum(cell, body[at]) for at, cell in figures)):
            totals.append(row)
        elif pc.index(labels[:foot], labels[row]).as_py() >= 0:
            break  # a name
        elif only_numbers or gaps:
            raise _doubt(sheet, row, f"a row of totals. {_REMEDY}")

    _check_last_row(sheet, foot - 1, usual)
    return _without(sheet, np.array(totals, np.int64))


def _check_last_row(sheet: Sheet, row: int, usual: list[bool]) -> None:
    """Refuse totals that have no label, and a note."""
    figures, gaps = _filled(sheet, row, usual)
    if gaps and row > 1 and are_numbers([cell for _, cell in figures]).all():
        sums = [_is_sum(cell, sheet.cells[at][:row]) for at, cell in figures]
        if any(sums) if figures[0][0] > 0 else all(sums):  # a first column may count 1, 2, 3
            raise _doubt(sheet, row, f"a row of totals. {_REMEDY}")
    if gaps > 1 and len(figures) == 1 and " " in figures[0][1]:
        raise _doubt(sheet, row, f"a note. {_REMEDY}")


def _first_cells(sheet: Sheet) -> pa.ChunkedArray:
    first, *later = sheet.cells.columns
    for column in later:
        if not pc.any(blank := pc.equal(first, "")).as_py():
            break
        first = pc.if_else(blank, column, first)
    return first


def _filled(sheet: Sheet, row: int, usual: list[bool]) -> tuple[list[tuple[int, str]], int]:
    """A row's cells with their places, and how many of the `usual` columns it leaves blank."""
    cells = sheet.cells.slice(row, 1).to_pylist()[0].values()
    gaps = sum(is_usual and not cell for is_usual, cell in zip(usual, cells, strict=True))
    return [(at, CURRENCY_SIGN.sub("", cell)) for at, cell in enumerate(cells) if cell], gaps


def _is_sum(cell: str, column: pa.ChunkedArray) -> bool:
    if not are_numbers([cell])[0]:
        return False
    bare = pc.replace_substring_regex(column, CURRENCY_SIGN.pattern, "").combine_chunks()
    with np.errstate(all="ignore"):
        sums = {mark: np.nansum(parse_numbers(bare, mark)) for mark in ".,"}
    return any(np.isclose(parse_numbers([cell], mark)[0], sums[mark], 1e-3) for mark in sums)


def _doubt(sheet: Sheet, row: int, what: str) -> InputError:
    return InputError(f"{sheet.path}, line {sheet.lines[row]}: this looks like {what}.")
