"""Reads a live state's tables as a day that has only a past, and how far that day has come."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from couriergym.data.days.drop_offs import DOOR_TIMES
from couriergym.data.days.logged_orders import TIMES, Arrays, open_orders, read_orders
from couriergym.data.days.logged_shifts import read_couriers, with_facts
from couriergym.data.days.places import find_restaurants, place_columns, read_places
from couriergym.data.days.splitting import since, take
from couriergym.data.live import holdings
from couriergym.data.live.couriers import Roster, at_work, check_positions_are_present, last_seen
from couriergym.data.live.moments import LogClock
from couriergym.data.live.past import Past, cut_off
from couriergym.data.live.tables import LiveTables
from couriergym.data.order_log import SavedTerms
from couriergym.data.tables.table import Table
from couriergym.data.tables.timeline import Timeline, TimeOptions, read_timeline
from couriergym.data.tables.untidy import read_usable_rows
from couriergym.errors import InputError
from couriergym.world.day import DAY, MAX_HAND_OVER, MIN_SPEED_KMH, MINUTE, Couriers, Day, Orders
from couriergym.world.days.records import Stage
from couriergym.world.history import STAGES
from couriergym.world.progress import CourierProgress, OrderProgress, Progress
from couriergym.world.streets import Floats, StreetMap

_ORDER_TIMES = (*TIMES, *STAGES, DOOR_TIMES[1])


class DaySoFar(NamedTuple):
    day: Day  # after the couriers at work, its shifts have one for each spare vehicle
    progress: Progress


@dataclass(frozen=True)
class Reading:
    """How to read the tables."""

    at: Any
    options: TimeOptions
    saved: SavedTerms
    streets: StreetMap | None = None
    renamed: Collection[str] = ()
    told: Collection[str] = ()  # "ready_at" or "hand_over", if dispatchers know the truth of it
    estimates_ready_times: bool = False  # a calibration or a forecast is given
    # Of a saved snapshot, whose times are exact minutes and whose couriers are all at work:
    is_snapshot: bool = False
    midnight: float = 0.0
    spare_vehicles: Collection[str] = ()


def read_day_so_far(tables: LiveTables, how: Reading, skip: bool) -> DaySoFar | None:
    """None if no order has been placed."""
    if tables.orders is None:
        return None
    given = open_orders(tables.orders), *filter(None, [tables.couriers])
    return read_usable_rows(lambda *usable: _read(how, *usable), *given, skip=skip)


def _read(how: Reading, log: Table, shifts: Table | None = None) -> DaySoFar | None:
    if lacking := log.lacking("placed_at", *place_columns(log, "restaurant", "customer")):
        raise InputError(f"{lacking} Name yours with --column OURS=THEIRS.")
    clock, terms = LogClock(_timeline(how, log, shifts), how.options, how.midnight), how.saved.terms
    now = clock.present(how.at)
    if now < clock.timeline.seconds["placed_at"].min():
        return None
    past = cut_off(log, clock.timeline, now, terms.max_click_to_door, how.told)
    log, holders = past.log, set(holdings.open_holders(past))
    roster = at_work(shifts, clock, now, holders, how.is_snapshot) if shifts else None
    roster = roster if roster and len(roster.table) else None

    owners = {"restaurant": log, "customer": log}
    for owner in "current", "start":
        if roster and any(name.startswith(f"{owner}_") for name in roster.table.headings):
            owners[owner] = roster.table
    places, origin = read_places(owners, how.streets)
    places["customer"].require(np.ones(len(log), bool))
    restaurants, kitchen = find_restaurants(places["restaurant"], log.optional_ids("restaurant_id"))
    stops = restaurants.xy[kitchen], places["customer"].xy
    trips, remarks = np.hypot(*(stops[1] - stops[0]).T), list[str]()
    orders, history = read_orders(replace(log, notes=remarks), past.timeline, trips, how.saved)
    log.notes.extend(note for note in remarks if "promise" in note)  # the others are for replays
    orders |= {"restaurant": kitchen, "xy": stops[1]}

    columns: Arrays = {name: np.zeros(0, object) for name in ("ids", "vehicle")}
    times, arrived_for = (
        dict.fromkeys(("seen_at", "free_at", "sets_off_at"), np.zeros(0)),
        kitchen[:0],
    )
    if roster:
        check_positions_are_present(roster.table, past, how.renamed)
        xy, seen_at, arrived_for = last_seen(roster, places, past, stops, now, terms)
        columns = _shift_columns(roster, history, trips) | {"xy": xy}
        times = {name: clock.read(roster.table, name, now) for name in times} | {"seen_at": seen_at}
    state = _order_progress(how, past, clock, now, columns["ids"], kitchen, arrived_for)
    rows = _released(how, past, orders, state, now)
    if len(rows) == 0:
        return None

    first = min(orders["placed_at"][rows[0]], columns.get("on_at", np.zeros(0)).min(initial=now))
    start, zero = past.timeline.midnight_before(first, rows[0])
    spares = how.spare_vehicles or [""] * (not roster)
    couriers = Couriers(**since(_with_spares(columns, spares, stops[0][0], now), zero))
    notes = tuple(note for table in (log, shifts) if table for note in table.report())
    parts = terms, restaurants, Orders(**since(take(orders, rows), zero)), couriers, origin, start
    for name in "assigned_at", "fresh_until", "ready_at", "overdue_from":
        state[name] = np.maximum(state[name] - zero, 0)
    times = {name: np.maximum(at - zero, 0) for name, at in times.items()}
    in_vain = roster.table.flags("rides_in_vain") if roster else np.zeros(0, bool)
    at_times = CourierProgress(**times, rides_in_vain=in_vain)
    progress = Progress(now - zero, OrderProgress(**take(state, rows)), at_times)
    return DaySoFar(Day("live", *parts, how.streets, notes, is_log=True), progress)


def _timeline(how: Reading, log: Table, shifts: Table | None) -> Timeline:
    groups: list[tuple[Table, list[str]]] = [(log, [*_ORDER_TIMES])]
    if shifts and "on_at" in shifts:
        has_ends = "off_at" in shifts and shifts.matches("off_at", r"\d").all()
        groups.append((shifts, ["on_at", *["off_at"] * bool(has_ends)]))
    if not how.is_snapshot:
        return read_timeline(how.options, *groups)
    seconds = {  # `read_timeline` rounds to seconds, and a street map's clock is finer
        name: np.round(table.numbers(name, 0, allow_blank=name != names[0]) * MINUTE, 6)
        for table, names in groups
        for name in filter(table.__contains__, names)
    }
    return Timeline("number", seconds, None, np.zeros(len(log)), np.full(len(log), np.nan), None)


def _shift_columns(roster: Roster, history: Arrays, trip_metres: Floats) -> Arrays:
    """A vehicle may also be given with a courier's orders."""
    own = read_couriers(roster.table, None, trip_metres).assign(
        on_at=roster.on_at, off_at=roster.off_at
    )
    pairs = pd.DataFrame({"ids": history["courier_id"], "vehicle": history["vehicle"]})
    return with_facts(own, pairs[pairs["vehicle"] != ""].groupby("ids").last())


def _order_progress(
    how: Reading,
    past: Past,
    clock: LogClock,
    now: float,
    at_work: Any,
    kitchen: Any,
    arrived_for: Any,
) -> Arrays:
    """The fields of `OrderProgress`, on the log's clock."""
    log, times, longest = past.log, past.timeline.seconds, how.saved.terms.max_time_on_board
    stage, holder = holdings.read_holders(past, at_work)
    under_way = holdings.read_under_way(past, stage, holder, kitchen, arrived_for)
    pick_up, drop_off = holdings.read_sequence(log, stage, holder)
    fresh_until = clock.read(log, "fresh_until", now)
    if longest is not None:
        fresh_until = np.where(np.isnan(fresh_until), times["picked_up_at"] + longest, fresh_until)
        problem = "has food on board with no picked_up_at, which max_time_on_board needs"
        log.refuse("courier_id", (stage == Stage.ON_BOARD) & np.isnan(fresh_until), problem)
    is_movable = log.flags("movable") & (stage == Stage.ACCEPTED) & ~under_way
    hand_over = log.optional("expected_hand_over_minutes", 0, MAX_HAND_OVER / MINUTE, "min")
    return {
        "stage": np.where(is_movable, Stage.ASSIGNED, stage),
        "courier": holder,
        "under_way": under_way,
        "pick_up_stop": pick_up,
        "drop_off_stop": drop_off,
        "assigned_at": times["assigned_at"],
        "fresh_until": fresh_until,
        "ready_at": np.maximum(times["ready_at"], times["placed_at"]),
        "overdue_from": np.where(_hears_kitchens(log) & (stage < Stage.ON_BOARD), now, np.nan),
        "expected_hand_over": hand_over * MINUTE,
        "declined_by": holdings.read_declines(log, holder, at_work),
    }


def _hears_kitchens(log: Table) -> bool:
    """If so, a blank ready time means that the food is not ready."""
    return "ready_at" in log or "prep_minutes" in log


def _released(how: Reading, past: Past, orders: Arrays, state: Arrays, now: float) -> Any:
    """The rows that are due to be dispatched, oldest first. Mends `orders` for the present."""
    is_due = (orders["placed_at"] <= now) | (state["stage"] != Stage.WAITING)
    past.log.note(~is_due, "were ordered ahead, and are not yet due to be planned")
    orders["placed_at"] = np.minimum(orders["placed_at"], now)
    orders["cancelled_at"] = np.full(len(is_due), np.nan)
    if _hears_kitchens(past.log) and "ready_at" not in how.told:  # no average may count it yet
        orders["ready_at"] = np.where(np.isnan(state["ready_at"]), now + DAY, orders["ready_at"])
    elif not _hears_kitchens(past.log) and (
        how.estimates_ready_times or "expected_ready_at" in past.log
    ):
        is_unknown = np.isnan(orders["expected_ready_at"])  # so it is estimated, and not ready
        orders["ready_at"] = np.where(is_unknown, now + DAY, orders["ready_at"])
    rows = np.flatnonzero(is_due)
    return rows[np.argsort(orders["placed_at"][rows], kind="stable")]


def _with_spares(columns: Arrays, vehicles: Collection[str], xy: Floats, now: float) -> Arrays:
    """Shifts that never begin: a day needs at least one, and its ground has only their vehicles."""
    count = len(vehicles)
    spares = {
        "ids": np.array([f"\0{number}" for number in range(count)], object),
        "vehicle": np.array([*vehicles], object),
        "xy": np.tile(xy, (count, 1)),
        **dict.fromkeys(("on_at", "off_at"), np.full(count, now + DAY)),
        # Among others, they must not count as the fastest.
        "speed_kmh": np.full(count, MIN_SPEED_KMH if "xy" in columns else np.nan),
        "capacity": np.ones(count),
    }
    return {name: np.concatenate([columns.get(name, own[:0]), own]) for name, own in spares.items()}
