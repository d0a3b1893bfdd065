"""Logs with rows that were pasted twice, or that cannot be used."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from couriergym.data.tables.rows import BadRows
from couriergym.data.tables.table import Table
from couriergym.errors import InputError

Result = TypeVar("Result")
MOST_SKIPPED = 0.25  # beyond this share, the file is misread rather than untidy
_QUICK_ROWS = 1_000
PASTED_ROWS = 10  # so many rows hardly come again in the same order by chance


def without_copies(table: Table, id_column: str = "") -> Table:
    """Less rows that equal an earlier one in every cell, with an id or as a whole pasted block."""
    if not _may_have_copies(table, id_column):
        return table
    codes = pd.factorize(pd.util.hash_pandas_object(table.cells.astype(str), index=False))[0]
    again, half = pd.Index(codes).duplicated(), len(codes) // 2
    if id_column in table:
        copies = again & (table.optional_ids(id_column) != "")
    elif codes.max() >= max(1, half / 2) and np.array_equal(codes[:half], codes[half:]):
        copies = np.arange(len(codes)) >= half
    else:
        runs = np.cumsum((np.diff(codes, prepend=0) != 1) | ~again | ~np.roll(again, 1))
        copies = again & (np.bincount(runs)[runs] >= min(PASTED_ROWS, max(2, codes.max() + 1)))
    return table.without(copies, "that repeat earlier rows")


def _may_have_copies(table: Table, id_column: str) -> bool:
    """Most logs have none, which one column is enough to show."""
    if id_column in table:
        return not table.cells[id_column].is_unique
    if len(table) < _QUICK_ROWS:
        return True
    telling = table.cells.iloc[:: len(table) // _QUICK_ROWS].astype(str).nunique().idxmax()
    codes = pd.factorize(table.texts(telling).to_pandas())[0]
    windows = np.convolve(codes, 1_000_003 ** np.arange(PASTED_ROWS), "valid")  # wraps, as a hash
    return not np.diff(np.sort(windows)).all()


def read_usable_rows(
    read: Callable[..., Result], *tables: Table, skip: bool | None, soft: Collection[str] = ()
) -> Result:
    """`read(*tables)`, again and again without the rows that it refuses, if `skip` allows.

    A refused cell of a `soft` column, which the job can do without, only becomes blank.
    """
    current, sizes = {table.path: table for table in tables}, {t.path: len(t) for t in tables}
    while True:
        try:
            return read(*(replace(table, notes=list(table.notes)) for table in current.values()))
        except BadRows as error:
            if error.path not in current:
                raise
            table, size = current[error.path], sizes[error.path]
            rows = table.cells.index.isin(error.lines)
            is_few = size - len(table) + rows.sum() <= min(max(1, MOST_SKIPPED * size), size - 1)
            if error.column in soft and table.cells[error.column][rows].notna().any():
                table.note(rows, f"count as blank in {error.cause}")
                current[error.path] = table.blanked(error.column, rows)
            elif skip and is_few:
                current[error.path] = table.without(rows, f"as in {error.cause}")
            elif is_few:
                raise InputError(f"{error} To leave such rows out, set skip_bad_rows.") from None
            elif skip:
                raise InputError(f"{error} That is too many rows to leave out.") from None
            else:
                raise
