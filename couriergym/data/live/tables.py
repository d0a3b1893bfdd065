"""Opens a live state's two tables, from files or from pandas frames."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from couriergym.data.days.folders import courier_tables, day_paths, is_grubhub_instance
from couriergym.data.files import require_finished
from couriergym.data.live.columns import COURIER_COLUMNS, ORDER_COLUMNS
from couriergym.data.tables.headings import Spellings
from couriergym.data.tables.table import Table, read_table
from couriergym.data.tables.untidy import without_copies
from couriergym.errors import InputError, check_choice
from couriergym.paths import user_path
from couriergym.world.day import MAX_ORDERS, MAX_SHIFTS


class LiveTables(NamedTuple):
    orders: Table | None  # None if it has no rows
    couriers: Table | None


def find_files(given: Any) -> tuple[Path, Path]:
    """The orders and couriers in a folder, or a file of orders and the couriers beside it."""
    require_finished(user_path(given))
    if len(paths := day_paths(given)) != 1:
        found = f"holds {len(paths)} days" if paths else "is no folder with orders.csv"
        raise InputError(f"'{given}' {found}. Name one with orders.csv and couriers.csv.")
    if is_grubhub_instance(paths[0]):
        raise InputError(
            f"{given} is a Grubhub instance, which records no deliveries. Replay it with --out, "
            "and plan on that log."
        )
    if (couriers := courier_tables(paths[0])[0]) is None:
        raise InputError(f"{paths[0].parent} has no couriers.csv, to say who is at work and where.")
    return paths[0], couriers


def open_tables(orders: Any, couriers: Any, renames: Mapping[str, str], skip: bool) -> LiveTables:
    """A renamed column that both tables may have need be in only one of them."""
    for name in renames:
        check_choice("column", name, ORDER_COLUMNS | COURIER_COLUMNS)
    shared = {n: h for n, h in renames.items() if h and n in ORDER_COLUMNS and n in COURIER_COLUMNS}

    def read(given: Any, kind: str, columns: Spellings, max_rows: int) -> Table | None:
        own = {n: h for n, h in renames.items() if n in columns and n not in shared}
        columns = {n: [shared[n], n, *c] if n in shared else c for n, c in columns.items()}
        reader = _read_frame if isinstance(given, pd.DataFrame) else _read_file
        table = reader(given, f"{kind}s", columns, own, (), max_rows, skip)
        return None if table is None else without_copies(table, f"{kind}_id")

    tables = LiveTables(
        read(orders, "order", ORDER_COLUMNS, MAX_ORDERS),
        read(couriers, "courier", COURIER_COLUMNS, MAX_SHIFTS),
    )
    for name, heading in shared.items():
        if not any(table is None or name in table for table in tables):
            raise InputError(f"Neither the orders nor the couriers have a column '{heading}'.")
    return tables


def _read_file(path: Any, name: str, *how: Any) -> Table | None:
    if not isinstance(path, str | Path):
        raise InputError(f"the {name} must be a file or a pandas DataFrame, not {path!r:.80}")
    try:
        return read_table(path, *how)
    except InputError as error:
        if str(error).endswith("has a header but no rows."):
            return None
        raise


def _read_frame(frame: pd.DataFrame, name: str, *how: Any) -> Table | None:
    """By way of a file, so that it means just what the file would. Messages count rows from 0."""
    if len(frame) == 0:
        return None
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, name), index=any(frame.index.names))
        try:
            table = read_table(path, *how)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None
    cells = table.cells.set_axis(table.cells.index - 2)
    return replace(table, path=Path(name), cells=cells, separator="")
