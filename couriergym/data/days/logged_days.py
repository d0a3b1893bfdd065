"""Reads days from a user's log of orders, and from the tables of couriers beside it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from couriergym.data.days import columns as known
from couriergym.data.days.drop_offs import DOOR_TIMES
from couriergym.data.days.folders import courier_tables
from couriergym.data.days.logged_orders import (
    TIMES,
    Arrays,
    note_statuses,
    open_orders,
    read_orders,
)
from couriergym.data.days.logged_shifts import has_shifts, read_couriers, read_shifts, worked_shifts
from couriergym.data.days.places import find_restaurants, place_columns, read_places
from couriergym.data.days.splitting import WholeLog, take
from couriergym.data.order_log import SavedTerms, read_terms
from couriergym.data.tables.table import Table, read_table
from couriergym.data.tables.timeline import Timeline, TimeOptions, read_timeline
from couriergym.data.tables.untidy import read_usable_rows, without_copies
from couriergym.errors import InputError, check_choice
from couriergym.world.day import (
    DAY,
    MAX_DAYS,
    MAX_ORDERS,
    MAX_SECONDS,
    MAX_SHIFTS,
    Day,
)
from couriergym.world.history import STAGES
from couriergym.world.streets import StreetMap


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
        check_choice("column", name, known.ORDER_COLUMNS | known.ROSTER_COLUMNS)
    saved = read_terms(path.parent)
    saved = saved._replace(terms=replace(saved.terms, **term_changes))
    options = replace(options, time_unit=options.time_unit or saved.time_unit)
    orders, *others = _open_tables(path, renames, skip)
    split = not (others and has_shifts(others[0])) if by_date is None else by_date
    others = [worked_shifts(table) if has_shifts(table) else table for table in others]
    read = partial(_read, streets, options, saved, split)
    log = read_usable_rows(
        read, open_orders(orders), *others, skip=skip, soft=known.RECORDED_COLUMNS
    )

    is_own_folder = re.fullmatch(r"(?i)orders?\..*", path.name)
    name = path.resolve().parent.name if is_own_folder else path.name.partition(".")[0]
    return log.days(name, split)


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
    # A bare "Time" is an order's here, where one is required; to a forecast it may be a duration.
    columns = known.ORDER_COLUMNS | {"placed_at": [*known.ORDER_COLUMNS["placed_at"], "time"]}
    tables = [without_copies(read(path, columns, MAX_ORDERS), "order_id")]
    if couriers:
        tables.append(
            without_copies(read(couriers, known.ROSTER_COLUMNS, MAX_SHIFTS), "courier_id")
        )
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
) -> WholeLog:
    shifts = others[0] if others and has_shifts(others[0]) else None
    lacking = log.lacking("placed_at", *place_columns(log, "restaurant", "customer"))
    groups = [(log, [*TIMES, *STAGES, DOOR_TIMES[1]])]
    if shifts:
        groups.append((shifts, ["on_at", "off_at"]))
        if no_times := shifts.lacking("on_at", "off_at"):
            lacking += f' {no_times} If it holds no shifts, set --column on_at="".'
    if lacking:
        raise InputError(f"{lacking.strip()} Name yours with --column OURS=THEIRS.")
    timeline = read_timeline(options, *groups)
    if timeline.kind == "number" and "date" in log and len(set(log.optional_ids("date"))) > 2:
        spans_days = np.ptp(timeline.seconds["placed_at"]) > DAY
        problem = "is a plain number, but the log has many dates. Write it like 17:30"
        log.refuse("placed_at", np.full(len(log), not spans_days), problem, ask=True)
    if not split:
        _check_span(timeline, log, shifts)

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
    note_statuses(log)
    orders |= {"restaurant": restaurant, "xy": places["customer"].xy}
    facts = [read_couriers(table, places.get("start"), trips) for table in others]
    general = [] if shifts else list(facts)  # what one shift says need not hold for another
    if "vehicle" in log:
        pairs = {"ids": history["courier_id"], "vehicle": history["vehicle"]}
        general.append(pd.DataFrame(take(pairs, pairs["vehicle"] != "")))
    by_id = pd.concat(general).groupby("ids").first() if general else pd.DataFrame()
    rows = read_shifts(shifts, timeline.seconds, facts[0], by_id) if shifts else None
    notes = [note for table in (log, *others) for note in table.report()]
    tables = _filled(orders), _filled(history), rows, by_id, restaurants
    return WholeLog(timeline, *tables, origin, streets, saved, notes)


def _check_span(timeline: Timeline, log: Table, shifts: Table | None) -> None:
    """Blame whichever end of too long a log is farther from the bulk of its orders."""
    tables = {"placed_at": log} | ({"on_at": shifts, "off_at": shifts} if shifts else {})
    times = {name: timeline.seconds[name] for name in tables}
    zero = timeline.midnight_before(min(map(np.min, times.values())), 0)[1]
    if max(map(np.max, times.values())) - zero > MAX_SECONDS:
        gaps = {name: np.abs(at - np.median(times["placed_at"])) for name, at in times.items()}
        name = max(gaps, key=lambda name: gaps[name].max())
        problem = f"makes the log longer than {MAX_DAYS} days"
        tables[name].refuse(name, gaps[name] == gaps[name].max(), problem)


def _filled(table: Arrays) -> Arrays:
    """Most logs lack most columns, and blank ones cost time."""
    return {
        n: c for n, c in table.items() if (any(c) if c.dtype == object else not np.isnan(c).all())
    }
