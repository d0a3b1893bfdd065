"""Reads an order log for forecasting: one file, or a folder of days. Every column is optional."""

from __future__ import annotations

import datetime
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from couriergym.data.files import PathLike
from couriergym.data.headings import EXTRA, matching_headings, plain_name
from couriergym.data.order_log import TERMS_FILE, read_terms
from couriergym.data.table_files import find_table
from couriergym.data.tables import Table, read_table
from couriergym.data.timeline import TimeOptions
from couriergym.errors import InputError
from couriergym.forecast.columns import COLUMNS
from couriergym.forecast.log_cells import holds_numbers, read_cells, read_feature, read_times
from couriergym.forecast.places import Complain, to_metres
from couriergym.world.day import DAY, HOUR
from couriergym.world.streets import Floats

MAX_ROWS = 20_000_000


@dataclass(frozen=True)
class Reading:
    """How to read a log. Save `Log.reading` with a model, and read new orders with it."""

    columns: Mapping[str, str] = field(default_factory=dict)  # our name -> the file's heading
    features: Sequence[str] = ()  # further headings; `*` matches anything
    day_first: bool | None = None
    time_zone: str | None = None
    time_unit: str | None = None
    # Settled by the first log read, so that later ones mean the same.
    numeric: Mapping[str, bool] | None = None  # each feature's heading -> is it a number
    clock: str | None = None  # the zone in which hours and weekdays are told
    origin: Sequence[float] | None = None  # the latitude and longitude of x = y = 0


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

    def take(self, rows: np.ndarray) -> Log:
        """Some rows, by mask or by position."""
        return replace(
            self,
            rows=self.rows.iloc[rows].reset_index(drop=True),
            features=self.features.iloc[rows].reset_index(drop=True),
            at=None if self.at is None else self.at[rows],
        )

    def lacks(self, what: str) -> InputError:
        """The error for a log without `what`, such as "placed_at and delivered_at, or minutes"."""
        others = ", ".join(self.unused_headings) or "none"
        return InputError(
            f"{self.name} needs {what}. Name yours with --column OURS=THEIRS. "
            f"Headings not recognised: {others}."
        )


def read_log(path: PathLike, wanted: Collection[str], reading: Reading | None = None) -> Log:
    """Read the `wanted` of `COLUMNS` from a table, a day's folder, or a folder of days' folders.

    Undated days count as consecutive, in the order of their names. With a settled `reading`, a
    renamed column or a feature may be absent, since new orders have no outcome yet.
    """
    path, reading = Path(path).expanduser(), reading or Reading()
    if isinstance(reading.features, str):
        reading = replace(reading, features=[reading.features])
    days: list[Log] = []
    for file in _files(path):
        days.append(_read_file(file, wanted, reading, len(days) if path.is_dir() else None))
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
        notes=[f"{len(days)} folders are read as one log.", *notes],
    )


def local_time(at: Floats, clock: str | None) -> tuple[Floats, Floats]:
    """The hour of the day and the weekday at these times."""
    if clock is not None:
        stamps = pd.to_datetime(at, unit="s", utc=True).tz_convert(clock).tz_localize(None)
        at = (stamps.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return at % DAY / HOUR, (at // DAY + 3) % 7  # 1970 began on a Thursday


def _no_text(count: int) -> np.ndarray:
    return np.full(count, "", object)


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    joined = pd.concat(frames, ignore_index=True)
    return joined.fillna({name: "" for name in joined if joined[name].dtype.kind != "f"})


def _files(path: Path) -> list[Path]:
    def logs_in(folder: Path) -> list[Path]:
        return [file] if (file := find_table(folder, "orders")) else []

    def day_2_before_day_10(folder: Path) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), folder.name)

    if not path.is_dir():
        return [path]
    folders = sorted(filter(Path.is_dir, path.iterdir()), key=day_2_before_day_10)
    files = logs_in(path) or [file for folder in folders for file in logs_in(folder)]
    if not files:
        raise InputError(f"{path} has no orders.csv, and nor have its folders. Name the file.")
    return files


def _read_file(path: Path, wanted: Collection[str], reading: Reading, day: int | None) -> Log:
    """`day` counts a folder's days, and is None for a file that was named itself."""
    table = _open(path, reading)
    notes: list[str] = []
    kinds = {name: c.kind for name, c in COLUMNS.items() if name in wanted and name in table}
    values = {}
    for name in (name for name, kind in kinds.items() if kind not in ("time", "date")):
        # A heading such as "Items" may only look like ours.
        guessed = kinds[name] in ("number", "money", "hour") and name not in reading.columns
        if guessed and not holds_numbers(table, name):
            notes.append(f"'{table.headings[name]}' is not used: it does not hold numbers.")
        else:
            values[name] = read_cells(table, name, notes)
    origin = to_metres(values, reading.origin, _complainer(table, notes))
    reading = replace(reading, origin=origin)

    if (path.parent / TERMS_FILE).exists():
        day = day or 0
        reading = replace(reading, time_unit=reading.time_unit or read_terms(path.parent)[1])
    at = None
    if names := [name for name, kind in kinds.items() if kind == "time"]:
        at, reading = _add_times(table, names, values, reading, day, notes)
    elif "placed_at" in wanted and "date" in table:
        at = _add_dates(table, values, reading)
    features, reading = _features(table, reading, notes)
    held = {n: v for n, v in values.items() if (v != "" if v.dtype == object else v == v).any()}
    rows = pd.DataFrame(held, index=range(len(table)))
    return Log(str(path), rows, features, at, reading, notes, table.unused_headings)


def _add_times(
    table: Table,
    names: list[str],
    values: dict[str, Floats],
    reading: Reading,
    day: int | None,
    notes: list[str],
) -> tuple[Floats | None, Reading]:
    options = TimeOptions(reading.day_first, reading.time_zone, reading.time_unit)
    times, timeline = read_times(table, names, options, notes)
    if timeline is None:
        return None, reading
    first, start = next(iter(times)), timeline.start
    if isinstance(start, datetime.datetime):
        # Where the first log had no zone, only wall clocks compare.
        is_first = reading.numeric is None
        clock = str(start.tzinfo) if start.tzinfo and is_first else reading.clock
        reading = replace(reading, clock=clock, day_first=timeline.day_first)
        midnight = pd.Timestamp(start)
        if not (start.tzinfo and clock):
            midnight = midnight.tz_localize(None).tz_localize(clock or "UTC")
        values |= {name: seconds + midnight.timestamp() for name, seconds in times.items()}
        values["hour"], values["weekday"] = local_time(values[first], clock)
    else:
        values |= {name: seconds + (day or 0) * DAY for name, seconds in times.items()}
        values["hour"] = values[first] % DAY / HOUR
        # A lone file's times of day may come from many days, unless they count on past the first.
        if day is None and np.nanmax(times[first]) < 2 * DAY:
            return None, reading
    notes += timeline.notes
    return values[first], reading


def _add_dates(table: Table, values: dict[str, Floats], reading: Reading) -> Floats | None:
    """With nothing but its date, an order counts as placed at midnight."""
    dates = table.times("date", day_first=reading.day_first, allow_blank=True)
    if dates.kind not in ("date", "timestamp"):
        return None
    hour, values["weekday"] = local_time(dates.values, None)
    values["placed_at"] = dates.values.round()
    if dates.kind == "timestamp":
        values["hour"] = hour
    return values["placed_at"]


def _open(path: Path, reading: Reading) -> Table:
    known = {name: column.synonyms for name, column in COLUMNS.items()}
    if reading.numeric is None:
        return read_table(path, known, reading.columns, reading.features)
    # New orders may use the log's headings or ours, and lack any of them.
    for name, heading in reading.columns.items():
        known = {
            n: [s for s in others if plain_name(s) != plain_name(heading)]
            for n, others in known.items()
        }
        known[name] = [heading]
    return read_table(path, known, patterns=list(reading.numeric))


def _features(table: Table, reading: Reading, notes: list[str]) -> tuple[pd.DataFrame, Reading]:
    headings = [heading for name, heading in table.headings.items() if name.startswith(EXTRA)]
    numeric: Mapping[str, bool | None] = reading.numeric or {}
    if reading.numeric is None:
        numeric = dict.fromkeys(_known_in_time(table, headings, reading.features, notes))
    values = {}
    for name, is_number in numeric.items():
        if found := matching_headings(headings, name):
            values[name] = read_feature(table, EXTRA + found[0], is_number, notes)
    if reading.numeric is None:
        reading = replace(reading, numeric={n: v.dtype != object for n, v in values.items()})
    return pd.DataFrame(values, index=range(len(table))), reading


def _known_in_time(
    table: Table, headings: list[str], patterns: Sequence[str], notes: list[str]
) -> list[str]:
    """The headings that match, less those of our columns that only hindsight fills."""
    late = {table.headings[n]: n for n, c in COLUMNS.items() if n in table and c.hindsight}
    for pattern in patterns:
        matches = matching_headings(headings, pattern)
        if not matches:
            table.require(pattern)
        if set(matches) <= set(late):
            raise InputError(
                f"'{matches[0]}' ({late[matches[0]]}) is not known when an order is placed, "
                "so it cannot be a feature."
            )
    if skipped := [heading for heading in headings if heading in late]:
        notes.append(f"Not known when an order is placed, so no features: {', '.join(skipped)}.")
    return [heading for heading in headings if heading not in late]


def _complainer(table: Table, notes: list[str]) -> Complain:
    def complain(column: str, rows: np.ndarray, problem: str, fatal: bool) -> None:
        if fatal:
            table.refuse(column, rows, problem)
        notes.extend(table.rows_note(rows, problem))

    return complain
