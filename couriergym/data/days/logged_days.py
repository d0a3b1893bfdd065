"""Reads days from a user's log of orders, and from the tables of couriers beside it."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from couriergym.data.days import columns as known
from couriergym.data.days.drop_offs import DOOR_TIMES
from couriergym.data.days.folders import courier_tables
from couriergym.data.days.logged_orders import TIMES, Arrays, open_orders, read_orders
from couriergym.data.days.logged_shifts import has_shifts, read_couriers, read_shifts
from couriergym.data.days.places import find_restaurants, place_columns, read_places
from couriergym.data.days.stand_in_shifts import default_starts, inferred_shifts
from couriergym.data.order_log import SavedTerms, read_terms
from couriergym.data.tables.table import Table, read_table
from couriergym.data.tables.timeline import Timeline, TimeOptions, read_timeline
from couriergym.data.tables.untidy import read_usable_rows, without_copies
from couriergym.errors import InputError, check_choice
from couriergym.world.day import (
    DAY,
    HOUR,
    MAX_DAYS,
    MAX_ORDERS,
    MAX_SECONDS,
    MAX_SHIFTS,
    Couriers,
    Day,
    Indices,
    Orders,
    Restaurants,
)
from couriergym.world.history import STAGES, History
from couriergym.world.streets import LatLon, StreetMap

LONGEST_DAY = 30 * HOUR  # of orders; a longer log has several dates
_MOMENTS = {*TIMES, *STAGES, "ordered_at", "on_at", "off_at"}


@dataclass(frozen=True)
class _Log:
    """All of a log's dates, on its timeline."""

    timeline: Timeline
    orders: Arrays
    history: Arrays
    shifts: Arrays | None
    couriers: pd.DataFrame  # what is known of each courier id
    restaurants: Restaurants
    origin: LatLon | None
    notes: list[str]


def read_logged_days(
    path: Path,
    renames: Mapping[str, str],
    streets: StreetMap | None,
    options: TimeOptions,
    skip: bool,
    by_date: bool | None,
    term_changes: Mapping[str, Any],
) -> list[Day]:
    for name in renames:
        check_choice("column", name, known.ORDER_COLUMNS | known.SHIFT_COLUMNS)
    saved = read_terms(path.parent)
    saved = saved._replace(terms=replace(saved.terms, **term_changes))
    options = replace(options, time_unit=options.time_unit or saved.time_unit)
    orders, *others = _open_tables(path, renames, skip)
    split = not (others and has_shifts(others[0])) if by_date is None else by_date
    read = partial(_read, streets, options, saved, split)
    log = read_usable_rows(
        read, open_orders(orders), *others, skip=skip, soft=known.RECORDED_COLUMNS
    )

    is_own_folder = re.fullmatch(r"(?i)orders?\..*", path.name)
    name = path.resolve().parent.name if is_own_folder else path.name.partition(".")[0]
    parts = list(_dates(log)) if split else [np.arange(len(log.orders["ids"]))]
    return [_day(log, rows, name, len(parts) > 1, saved, streets) for rows in parts]


def _open_tables(path: Path, renames: Mapping[str, str], skip: bool) -> list[Table]:
    """A renamed column that both orders and couriers may have need be in only one of them."""
    shared = {
        n: h for n, h in renames.items() if n in known.ORDER_COLUMNS and n in known.SHIFT_COLUMNS
    }

    def read(file: Path, columns: Mapping[str, list[str]], max_rows: int) -> Table:
        own = {n: h for n, h in renames.items() if n in columns and not shared.get(n)}
        columns = {n: [shared[n], n, *c] if shared.get(n) else c for n, c in columns.items()}
        return read_table(file, columns, own, max_rows=max_rows, skip_bad_rows=skip)

    couriers, starts = courier_tables(path)
    tables = [without_copies(read(path, known.ORDER_COLUMNS, MAX_ORDERS), "order_id")]
    if couriers:
        tables.append(without_copies(read(couriers, known.SHIFT_COLUMNS, MAX_SHIFTS), "courier_id"))
        if starts and not has_shifts(tables[1]):
            tables.append(read_table(starts, known.SHIFT_COLUMNS, max_rows=MAX_SHIFTS))
    for name, heading in shared.items():
        if heading and not any(name in table for table in tables):
            raise InputError(f"{path} has no column '{heading}', and nor has a table of couriers.")
    return tables


def _read(
    streets: StreetMap | None,
    options: TimeOptions,
    saved: SavedTerms,
    split: bool,
    log: Table,
    *others: Table,
) -> _Log:
    shifts = others[0] if others and has_shifts(others[0]) else None
    missing = [log.lacking("placed_at", *place_columns(log, "restaurant", "customer"))]
    if lacking := " ".join([*missing, shifts.lacking("on_at", "off_at") if shifts else ""]).strip():
        raise InputError(f"{lacking} Name yours with --column OURS=THEIRS.")
    groups = [(log, [*TIMES, *STAGES, DOOR_TIMES[1]])]
    timeline = read_timeline(options, *groups, *([(shifts, ["on_at", "off_at"])] if shifts else []))
    if not split:
        _check_span(
            timeline, {"placed_at": log} | ({"on_at": shifts, "off_at": shifts} if shifts else {})
        )

    owners = {"restaurant": log, "customer": log}
    placed = [table for table in others if any(n.startswith("start_") for n in table.headings)]
    for table in () if placed else others:
        table.refuse_lookalikes({"start_lat": known.LIKE_PLACE})
    places, origin = read_places(owners | ({"start": placed[0]} if placed else {}), streets)
    places["customer"].require(np.ones(len(log), bool))
    restaurants, restaurant = find_restaurants(
        places["restaurant"], log.optional_ids("restaurant_id")
    )

    trips = np.hypot(*(places["customer"].xy - restaurants.xy[restaurant]).T)
    orders, history = read_orders(log, timeline, trips, saved)
    orders |= {"restaurant": restaurant, "xy": places["customer"].xy}
    facts = [read_couriers(table, places.get("start"), trips) for table in others]
    worked = pd.DataFrame({"ids": history["courier_id"], "vehicle": history["vehicle"]})
    by_id = pd.concat([*facts, worked[worked["vehicle"] != ""]]).groupby("ids").first()
    rows = read_shifts(shifts, timeline.seconds, facts[0], by_id) if shifts else None
    if rows and not (
        rows["on_at"].min() <= orders["ready_at"].max()
        and orders["ready_at"].min() <= rows["off_at"].max()
    ):
        log.notes.append("No shift overlaps the orders. Are both files on the same clock?")
    notes = [note for table in (log, *others) for note in table.report()]
    return _Log(timeline, orders, history, rows, by_id, restaurants, origin, notes)


def _check_span(timeline: Timeline, tables: Mapping[str, Table]) -> None:
    """Blame whichever end of too long a log is farther from the bulk of its orders."""
    times = {name: timeline.seconds[name] for name in tables}
    zero = timeline.midnight_before(min(map(np.min, times.values())), 0)[1]
    if max(map(np.max, times.values())) - zero > MAX_SECONDS:
        gaps = {name: np.abs(at - np.median(times["placed_at"])) for name, at in times.items()}
        name = max(gaps, key=lambda name: gaps[name].max())
        problem = f"makes the log longer than {MAX_DAYS} days"
        tables[name].refuse(name, gaps[name] == gaps[name].max(), problem)


def _dates(log: _Log) -> Iterator[Indices]:
    """The rows of each date. Dates part at the quietest hour, so that a night stays whole."""
    timeline = log.timeline
    wall = log.orders["placed_at"] + timeline.utc_offsets
    first_weekday = np.nan_to_num((timeline.weekday - timeline.seconds["placed_at"] // DAY) % 7)
    month = first_weekday * (timeline.kind == "day")  # tells the 9th of one from that of another
    if (
        np.ptp(wall) <= LONGEST_DAY
        and not np.ptp(month)
        and np.diff(np.sort(wall), prepend=wall.min()).max() < DAY / 2
    ):
        yield np.arange(len(wall))
        return
    quietest = np.bincount((wall % DAY // HOUR).astype(int), minlength=24).argmin() * HOUR
    key = pd.Series(month * 1_000 + (wall - quietest) // DAY)
    yield from (np.asarray(rows) for _, rows in sorted(key.groupby(key).indices.items()))


def _day(
    log: _Log, rows: Indices, name: str, is_part: bool, saved: SavedTerms, streets: StreetMap | None
) -> Day:
    rows = rows[np.argsort(log.orders["placed_at"][rows], kind="stable")]
    orders, history = (_take(table, rows) for table in (log.orders, log.history))
    first, notes, shifts = orders["placed_at"][0], list(log.notes), log.shifts
    if shifts and is_part:
        shifts = _take(
            shifts, (shifts["off_at"] > first) & (shifts["on_at"] <= orders["ready_at"].max())
        )
    if shifts and len(shifts["ids"]):
        first = min(first, shifts["on_at"].min())
    start, zero = log.timeline.midnight_before(first, rows[0])
    if is_part:
        zero = zero if log.timeline.kind == "timestamp" else first // DAY * DAY
        name += f" {_date_name(start, zero, history['weekday'][0])}"
    used, orders["restaurant"] = np.unique(orders["restaurant"], return_inverse=True)
    restaurants = Restaurants(log.restaurants.ids[used], log.restaurants.xy[used])
    day_orders, recorded = Orders(**_since(orders, zero)), History(**_since(history, zero))
    sites = restaurants.xy[day_orders.restaurant]
    if shifts and len(shifts["ids"]):
        shifts = _since(shifts, zero)
    else:
        shifts = inferred_shifts(day_orders, sites, recorded, log.couriers, saved.terms, notes)
    shifts["xy"] = default_starts(shifts, day_orders.placed_at, sites, notes)
    couriers = Couriers(
        **{field.name: shifts[field.name] for field in fields(Couriers) if field.name in shifts}
    )
    return Day(
        name,
        saved.terms,
        restaurants,
        day_orders,
        couriers,
        origin=log.origin,
        start=start,
        streets=streets,
        notes=tuple(dict.fromkeys(notes)),
        is_log=saved.is_log,
        history=recorded,
    )


def _date_name(start: Any, zero: float, weekday: float) -> str:
    if isinstance(start, datetime.datetime):
        return str(start.date())
    suffix = "" if np.isnan(weekday) else f" {datetime.date(2001, 1, 1 + int(weekday)):%a}"
    return f"day {zero // DAY + 1:.0f}{suffix}"


def _take(table: Arrays, rows: Any) -> Arrays:
    return {name: column[rows] for name, column in table.items()}


def _since(table: Arrays, zero: float) -> Arrays:
    return {name: column - zero if name in _MOMENTS else column for name, column in table.items()}
