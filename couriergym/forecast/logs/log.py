"""Reads an order log for forecasting: one file, or a folder of days. Every column is optional."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from couriergym.data.days.folders import day_paths
from couriergym.data.days.logged_orders import marked_cancelled
from couriergym.data.files import PathLike, require_finished
from couriergym.data.order_log import TERMS_FILE, read_terms
from couriergym.data.tables.files import MAX_ROWS
from couriergym.data.tables.table import Table
from couriergym.data.tables.times import has_time
from couriergym.data.tables.untidy import read_usable_rows, without_copies
from couriergym.errors import InputError
from couriergym.forecast.logs.cells import read_cells
from couriergym.forecast.logs.columns import COLUMNS
from couriergym.forecast.logs.features import read_features
from couriergym.forecast.logs.places import Complain, locate
from couriergym.forecast.logs.reading import Reading
from couriergym.forecast.logs.times import add_dates, add_times
from couriergym.paths import user_path
from couriergym.world.streets import Floats

_OUTCOMES = {name for name, column in COLUMNS.items() if column.hindsight}
_RIVALS = ("estimated_at", "estimated_minutes")
_OF_AN_ITEM = ["item_type", "items", "order_value"]


@dataclass(frozen=True)
class Log:
    """Rows in the files' order. Blank text is "" and a blank number is NaN.

    `rows` has the wanted columns that hold anything. Times are seconds since 1970, or from the
    first day's start. Places are `_x` and `_y` in metres; with both, and no logged `distance`, that
    is the straight line in km. `hour` (0 to 24) and `weekday` (Monday is 0) follow the first time.
    """

    name: str
    rows: pd.DataFrame
    features: pd.DataFrame  # by heading
    at: Floats | None  # each row's first time; None if the log cannot say which row came first
    reading: Reading
    notes: list[str]
    unused_headings: Sequence[str]

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, column: str) -> bool:
        return column in self.rows

    def __getitem__(self, column: str) -> np.ndarray:
        """A column, all blank if the log lacks it."""
        if COLUMNS[column].kind == "text":
            return self.rows[column].to_numpy(object) if column in self else _no_text(len(self))
        return self.rows[column].to_numpy() if column in self else np.full(len(self), np.nan)

    @property
    def ids(self) -> np.ndarray:
        """Each row's `order_id`, or else its number."""
        return self["order_id"] if "order_id" in self else np.arange(1, len(self) + 1)

    def take(self, rows: np.ndarray) -> Log:
        """Some rows, by mask or by position."""
        return replace(
            self,
            rows=self.rows.iloc[rows].reset_index(drop=True),
            features=self.features.iloc[rows].reset_index(drop=True),
            at=None if self.at is None else self.at[rows],
        )

    def without_repeats(self) -> Log:
        """Each order once, though exports overlap or give each item a line.

        A copy among the test orders would flatter the scores. Ids alone may start anew each day.
        """
        if "order_id" not in self or self.rows["order_id"].is_unique:
            return self
        of_order = self.rows.drop(columns=_OF_AN_ITEM, errors="ignore")
        again = of_order.duplicated().to_numpy() & (self["order_id"] != "")
        notes = [f"Left out: {again.sum():,} row(s) that repeat an order."] if again.any() else []
        return replace(self.take(~again), notes=[*self.notes, *notes])

    def lacks(self, what: str) -> InputError:
        """The error for a log without `what`, such as "placed_at and delivered_at, or minutes"."""
        others = ", ".join(self.unused_headings) or "none"
        return InputError(
            f"{self.name} needs {what}. Name yours with --column OURS=THEIRS. "
            f"Headings not used: {others}."
        )


def read_log(path: PathLike, wanted: Collection[str], reading: Reading | None = None) -> Log:
    """Read the `wanted` of `COLUMNS` from a table, a day's folder, or a folder of days' folders.

    Undated days count as consecutive, in the order of their names. With a settled `reading`, a
    renamed column or a feature may be absent, since new orders have no outcome yet.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give the path of a file or folder, not a {type(path).__name__}.")
    path, reading = user_path(path), reading or Reading()
    if isinstance(reading.features, str):
        reading = replace(reading, features=[reading.features])
    days: list[Log] = []
    require_finished(path)
    if not (files := day_paths(path) if path.is_dir() else [path]):
        raise InputError(f"{path} has no orders.csv, and nor have its folders. Name the file.")
    for file in files:
        require_finished(file.parent)
        table = reading.open(file)
        if _OUTCOMES & {*wanted}:  # orders to predict each keep their row
            table = _real_orders(table)
        is_day = len(files) > 1 or (path.is_dir() and file.stem.lower() == "orders")
        read = partial(_read_table, wanted, reading, len(days) if is_day else None)
        skip = reading.skip_bad_rows and bool(_OUTCOMES & {*wanted})
        days.append(read_usable_rows(read, table, skip=skip, soft=_RIVALS))
        reading = days[-1].reading
        if sum(map(len, days)) > MAX_ROWS:
            raise InputError(f"{path} has over {MAX_ROWS:,} orders. Use its latest weeks.")
    if len(days) == 1:
        return days[0]
    times = [day.at for day in days if day.at is not None]
    notes = list(dict.fromkeys(note for day in days for note in day.notes))
    return replace(
        days[0],
        name=str(path),
        rows=_joined([day.rows for day in days]),
        features=_joined([day.features for day in days]),
        at=np.concatenate(times) if len(times) == len(days) else None,
        reading=reading,
        notes=[
            f"{len(days)} {'folders' if files[0].parent != path else 'files'} are read as one log.",
            *notes,
        ],
    )


def _no_text(count: int) -> np.ndarray:
    return np.full(count, "", object)


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    joined = pd.concat(frames, ignore_index=True)
    return joined.fillna({name: "" for name in joined if joined[name].dtype.kind != "f"})


def _real_orders(table: Table) -> Table:
    """A cancelled order's last time is when it was closed, and no delivery."""
    table = without_copies(table, "order_id")
    cancelled = marked_cancelled(table)
    if "cancelled_at" in table:
        cancelled |= has_time(table, "cancelled_at")
    for name in filter(table.__contains__, ("delivered_at", "minutes")):
        table.note(cancelled, "were cancelled, so have no delivery time")
        table = table.blanked(name, cancelled)
    return table


def _read_table(wanted: Collection[str], reading: Reading, day: int | None, table: Table) -> Log:
    """`day` counts a folder's days, and is None for a file that was named itself."""
    kinds = {name: c.kind for name, c in COLUMNS.items() if name in wanted and name in table}
    times = [name for name, kind in kinds.items() if kind == "time"]
    others = [name for name in kinds if name not in (*times, "date")]
    values = _filled({n: read_cells(table, n, n in reading.columns) for n in others})
    features = read_features(table, reading)
    if not reading.is_settled:
        headings = {name: table.headings[name] for name in (*times, *values)}
        numeric = {heading: column.dtype != object for heading, column in features.items()}
        reading = replace(reading, headings=headings, numeric=numeric)
    reading = locate(values, reading, _complainer(table))

    if (table.path.parent / TERMS_FILE).exists():
        day = day or 0
        reading = replace(
            reading, time_unit=reading.time_unit or read_terms(table.path.parent).time_unit
        )
    at = None
    if set(times) - {*_RIVALS}:
        at, reading = add_times(table, times, values, reading, day)
    elif "placed_at" in wanted and "date" in table:
        at, reading = add_dates(table, values, reading)
    rows, own = (pd.DataFrame(each, range(len(table))) for each in (_filled(values), features))
    reading = replace(reading, is_settled=True)
    used = [*wanted, "date", "status", "cancelled", "cancelled_at"]
    notes = list(dict.fromkeys(table.notes))
    return Log(str(table.path), rows, own, at, reading, notes, table.headings_beyond(used))


def _filled(values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {n: v for n, v in values.items() if (v != "" if v.dtype == object else v == v).any()}


def _complainer(table: Table) -> Complain:
    def complain(column: str, rows: np.ndarray, problem: str, fatal: bool) -> None:
        if fatal:
            table.refuse(column, rows, problem)
        table.note(rows, problem)

    return complain
