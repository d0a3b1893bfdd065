"""Reads a day from a user's folder with a log of orders and a table of shifts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from couriergym.data.days.drop_offs import DOOR_TIMES, read_doors
from couriergym.data.days.places import Places, find_restaurants, read_places
from couriergym.data.order_log import ORDER_COLUMNS, SHIFT_COLUMNS, read_terms
from couriergym.data.tables.numbers import Texts
from couriergym.data.tables.table import Table, open_table
from couriergym.data.tables.timeline import TimeOptions, read_timeline
from couriergym.errors import check_choice
from couriergym.world.day import (
    DAY,
    MAX_DAYS,
    MAX_ORDERS,
    MAX_SECONDS,
    MAX_SHIFTS,
    MINUTE,
    Couriers,
    Day,
    Orders,
    Restaurants,
)
from couriergym.world.streets import Floats, StreetMap

# Food that is usually ready this long before it is ordered is timed on another clock.
OTHER_CLOCK_SECONDS = 30 * MINUTE


def read_logged_day(
    folder: Path,
    columns: Mapping[str, str],
    streets: StreetMap | None,
    options: TimeOptions,
    term_changes: Mapping[str, Any],
) -> Day:
    for name in columns:
        check_choice("column", name, ORDER_COLUMNS | SHIFT_COLUMNS)
    terms, saved_unit = read_terms(folder)
    terms = replace(terms, **term_changes)
    options = replace(options, time_unit=options.time_unit or saved_unit)
    log = open_table(folder, "orders", ORDER_COLUMNS, columns, MAX_ORDERS)
    shifts = open_table(folder, "couriers", SHIFT_COLUMNS, columns, MAX_SHIFTS)

    timeline = read_timeline(log, ("ready_at", "promised_at", *DOOR_TIMES), shifts, options)
    times = timeline.seconds
    _check_span(times, {"placed_at": log, "on_at": shifts, "off_at": shifts})
    owners = {"restaurant": log, "customer": log}
    if any(name.startswith("start_") for name in shifts.headings):
        owners["start"] = shifts
    places, origin, place_notes = read_places(owners, streets)
    places["customer"].require(np.ones(len(log), bool))
    restaurant_ids = np.full(len(log), "", object)
    if "restaurant_id" in log:
        restaurant_ids = log.ids("restaurant_id", allow_blank=True)
    restaurants, restaurant, site_notes = find_restaurants(places["restaurant"], restaurant_ids)

    notes = [*timeline.notes, *place_notes, *site_notes]
    order_ids = _ids(log, "order_id", notes)
    log.refuse("order_id", pd.Index(order_ids).duplicated(), "is the id of an earlier row too")
    fields: dict[str, Any] = {
        "ids": order_ids,
        "restaurant": restaurant,
        "xy": places["customer"].xy,
        "placed_at": times["placed_at"],
        "ready_at": _ready_times(log, times, notes),
        "promised_at": _promises(log, times, terms.target_click_to_door),
        "tip": np.nan_to_num(log.money("tip")) if "tip" in log else np.zeros(len(log)),
        **read_doors(log, times, notes),
    }
    by_time = np.argsort(times["placed_at"], kind="stable")
    orders = Orders(**{name: values[by_time] for name, values in fields.items()})
    couriers = _couriers(shifts, times, places.get("start"), restaurants, notes)
    if (
        couriers.on_at.min() > orders.ready_at.max()
        or couriers.off_at.max() < orders.ready_at.min()
    ):
        notes.append("No shift overlaps the orders. Are both files on the same clock?")
    for table in (log, shifts):
        if table.unused_headings:
            notes.append(f"{table.path.name}: not used: {', '.join(table.unused_headings)}.")
    name = folder.resolve().name
    return Day(
        name, terms, restaurants, orders, couriers, origin, timeline.start, streets, tuple(notes)
    )


def _ids(table: Table, column: str, notes: list[str]) -> Texts:
    if column in table:
        return table.ids(column)
    notes.append(f"{table.path.name} has no {column}, so its rows are numbered from 1.")
    return np.arange(1, len(table) + 1).astype(str).astype(object)


def _check_span(times: dict[str, Floats], tables: dict[str, Table]) -> None:
    """Blame whichever end of too long a log is farther from the bulk of its orders."""
    if max(times[name].max() for name in tables) > MAX_SECONDS:
        gaps = {name: np.abs(times[name] - np.median(times["placed_at"])) for name in tables}
        name = max(gaps, key=lambda name: gaps[name].max())
        problem = f"makes the log longer than {MAX_DAYS} days"
        tables[name].refuse(name, gaps[name] == gaps[name].max(), problem)


def _ready_times(log: Table, times: dict[str, Floats], notes: list[str]) -> Floats:
    wait = times.get("ready_at", np.nan) - times["placed_at"]
    log.refuse("ready_at", wait < -DAY, "is over a day before the order is placed")
    log.refuse("ready_at", times["placed_at"] + wait > MAX_SECONDS, "is too far in the future")
    far_early = wait < -OTHER_CLOCK_SECONDS
    if far_early.sum() > max(1, np.isfinite(wait).sum() / 2):
        problem = "is long before the order, as in most rows. Is it a duration, or in another zone"
        log.refuse("ready_at", far_early, problem + " than placed_at? Write both on one clock")
    if "prep_minutes" in log:
        minutes = log.numbers("prep_minutes", 0, DAY / MINUTE, allow_blank=True)
        wait = np.where(np.isnan(wait), np.round(minutes * MINUTE), wait)
    outcome = "and count as ready once placed"
    notes += log.rows_note(np.isnan(wait), f"have no ready time, {outcome}")
    notes += log.rows_note(wait < 0, f"were ready before they were ordered, {outcome}")
    return np.asarray(times["placed_at"] + np.fmax(wait, 0))


def _promises(log: Table, times: dict[str, Floats], target: float) -> Floats:
    wait = times.get("promised_at", np.nan) - times["placed_at"]
    log.refuse("promised_at", wait < 0, "is before the order is placed")
    log.refuse("promised_at", times["placed_at"] + wait > MAX_SECONDS, "is too far in the future")
    return np.asarray(times["placed_at"] + np.where(np.isnan(wait), target, wait))


def _couriers(
    shifts: Table,
    times: dict[str, Floats],
    starts: Places | None,
    restaurants: Restaurants,
    notes: list[str],
) -> Couriers:
    ids, on_at, off_at = _ids(shifts, "courier_id", notes), times["on_at"], times["off_at"]
    shifts.refuse("off_at", off_at <= on_at, "is not after the shift begins")
    by_start = np.argsort(on_at, kind="stable")
    earlier_end = pd.Series(off_at[by_start]).groupby(ids[by_start]).shift().to_numpy()
    overlaps = np.zeros(len(ids), bool)
    overlaps[by_start] = on_at[by_start] < earlier_end
    shifts.refuse("on_at", overlaps, "is during another shift of the same courier")

    xy = np.full((len(ids), 2), np.nan)
    if starts:
        starts.refuse_stray(starts.stray)
        xy = starts.xy.copy()
    unplaced = np.isnan(xy[:, 0])
    from_middle = np.hypot(*(restaurants.xy - np.median(restaurants.xy, axis=0)).T)
    xy[unplaced] = restaurants.xy[from_middle.argmin()]
    notes += shifts.rows_note(unplaced, "have no place, and start at the most central restaurant")
    return Couriers(ids, xy, on_at, off_at)
