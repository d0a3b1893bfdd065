"""Fills an observation. Times are in tens of minutes, and places in units of 5 km."""

import math
from typing import NamedTuple

import numpy as np

from couriergym.envs.column_positions import column_positions
from couriergym.envs.dispatch.assignment import layout
from couriergym.envs.dispatch.assignment.layout import Observation, Rows
from couriergym.envs.dispatch.candidates import CAP, scaled
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, inlined, kernel
from couriergym.world.days.cost_matrices import cost_column
from couriergym.world.days.courier_arrays import RANKED, rank_columns
from couriergym.world.days.plans import ROUTE
from couriergym.world.days.records import MAX_STOPS, RECENT_ORDERS, VISIT, Stage
from couriergym.world.days.routes import is_idle, least_cost, stands_still
from couriergym.world.days.state import Platform, Platforms, Room, platform_at
from couriergym.world.days.travel import travel_time

_METRES = 5000.0
_LAST_IN_LINE = 1e15
_DAY, _ORDER, _COURIER, _PAIR, _RESTAURANT = map(column_positions, layout.COLUMNS.values())


class Turns(NamedTuple):
    """When each order and courier was last shown. Past the padding, the longest hidden go first."""

    orders: Array
    couriers: Array


class Workspace(NamedTuple):
    keys: Array
    ranked: Array
    costs: Array
    visits: Array
    spare: Array


def make_workspace(room: Room, rows: int) -> Workspace:
    return Workspace(
        np.zeros(max(room.orders, room.shifts)),
        np.zeros(rows, RANKED),
        np.zeros(rows),
        np.zeros(MAX_STOPS + 1, VISIT),
        np.zeros(1, ROUTE),
    )


@kernel
def observe(
    platforms: Platforms,
    index: int,
    blank: Array,
    seen: Observation,
    rows: Rows,
    turns: Turns,
    workspace: Workspace,
) -> None:
    """`blank` is the whole observation, as bytes."""
    platform = platform_at(platforms, index)
    for at in range(len(blank)):
        blank[at] = 0
    num_orders = _choose_orders(platform, rows.orders, turns.orders, workspace)
    num_couriers = _choose_couriers(platform, rows.couriers, turns.couriers, workspace)
    east, north = _see_restaurants(platform, seen, rows.kitchens)
    _see_day(platform, seen.day)
    for row in range(num_orders):
        seen.order_mask[row] = 1
        _see_order(platform, platform.orders[rows.orders[row]], seen.orders[row], east, north)
    slots, now = rows.orders[:num_orders], platform.clock.now
    for column in range(num_couriers):
        number = rows.couriers[column]
        courier, seen.courier_mask[column] = platform.couriers[number], 1
        _see_courier(platform, courier, seen.couriers[column], east, north)
        cost_column(platform, number, slots, workspace.spare[0], workspace.visits, workspace.costs)
        for row in range(num_orders):
            order, cost = platform.orders[slots[row]], workspace.costs[row]
            is_own, free_at = order.courier == number, max(courier.expected_free_at, now)
            seen.assigned[row, column] = is_own
            seen.allowed[row, column] = cost < math.inf or is_own
            least = least_cost(platform.rules, order, order.placed_at)
            seen.pairs[row, column, _PAIR.added_delay] = scaled(platform, cost - least)
            if order.stage <= Stage.ASSIGNED:
                ride = travel_time(platform, courier, courier.place, order.restaurant, free_at)
                seen.pairs[row, column, _PAIR.ride_time] = scaled(platform, ride)


@inlined
def _choose_orders(platform: Platform, rows: Array, shown_at: Array, workspace: Workspace) -> int:
    """Every open order, oldest first. If there are too many, the waiting ones come first."""
    first, count = platform.clock.first_live, platform.clock.num_orders - platform.clock.first_live
    overflows = platform.tally.num_open > len(rows)
    for number in range(count):
        order, key = platform.orders[first + number], 0.0
        if order.stage >= Stage.DELIVERED:
            key = math.inf
        elif overflows:
            key = max(shown_at[first + number], order.placed_at)
            key += _LAST_IN_LINE * (order.stage - Stage.WAITING)
        workspace.keys[number] = key
    size = rank_columns(workspace.keys, count, workspace.ranked[: len(rows)])
    for row in range(len(rows)):
        rows[row] = first + workspace.ranked[row].column if row < size else NONE
        if row < size:
            shown_at[rows[row]] = platform.clock.now + 1
    return size


@inlined
def _choose_couriers(platform: Platform, rows: Array, shown_at: Array, workspace: Workspace) -> int:
    count = platform.clock.num_on_roster
    for position in range(count):
        workspace.keys[position] = shown_at[platform.roster[position]] * (count > len(rows))
    size = rank_columns(workspace.keys, count, workspace.ranked[: len(rows)])
    for row in range(len(rows)):
        rows[row] = platform.roster[workspace.ranked[row].column] if row < size else NONE
        if row < size:
            shown_at[rows[row]] = platform.clock.now + 1
    return size


@inlined
def _see_restaurants(platform: Platform, seen: Observation, rows: Array) -> tuple[float, float]:
    """Those of the latest orders, newest first. Returns their centre, from which places count."""
    recent, size, east, north = min(RECENT_ORDERS, platform.clock.num_orders), 0, 0.0, 0.0
    for number in range(recent):
        order, row = platform.orders[platform.clock.num_orders - 1 - number], 0
        while row < size and rows[row] != order.kitchen:
            row += 1
        rows[row], size = order.kitchen, max(size, row + 1)
        seen.restaurants[row, _RESTAURANT.recent_orders] += 1 / recent
        east += platform.places[order.restaurant].x / recent
        north += platform.places[order.restaurant].y / recent
    if recent == 0 and platform.clock.num_on_roster > 0:
        first = platform.places[platform.couriers[platform.roster[0]].place]
        east, north = first.x, first.y
    for row in range(len(rows)):
        if row < size:
            seen.restaurant_mask[row], place = 1, platform.kitchens[rows[row]].place
            _see_place(platform, place, seen.restaurants[row], _RESTAURANT.x, east, north)
        else:
            rows[row] = NONE
    return east, north


@inlined
def _see_place(
    platform: Platform, place: int, row: Array, at: int, east: float, north: float
) -> None:
    """Its x goes in column `at`, and its y in the next."""
    row[at] = max(-CAP, min((platform.places[place].x - east) / _METRES, CAP))
    row[at + 1] = max(-CAP, min((platform.places[place].y - north) / _METRES, CAP))


@inlined
def _see_day(platform: Platform, row: Array) -> None:
    clock, rules, working = platform.clock, platform.rules, max(1, platform.clock.num_on_roster)
    angle = 2 * math.pi * (clock.now + rules.time_of_day) / (24 * 60 * rules.units_per_minute)
    row[_DAY.hour_sine], row[_DAY.hour_cosine] = math.sin(angle), math.cos(angle)
    row[_DAY.idle_couriers] = clock.num_idle / working
    row[_DAY.waiting_orders] = min(clock.num_waiting / working, CAP)
    row[_DAY.open_orders] = min(platform.tally.num_open / working, CAP)


@inlined
def _see_order(platform: Platform, order: Record, row: Array, east: float, north: float) -> None:
    now, is_waiting = platform.clock.now, order.stage == Stage.WAITING
    row[_ORDER.waiting], row[_ORDER.movable] = is_waiting, order.stage <= Stage.ASSIGNED
    row[_ORDER.on_board] = order.stage == Stage.ON_BOARD
    row[_ORDER.age] = scaled(platform, now - order.placed_at)
    row[_ORDER.until_ready] = scaled(platform, order.expected_ready_at - now)
    row[_ORDER.until_promised] = scaled(platform, order.promised_at - now)
    row[_ORDER.until_expected] = 0.0 if is_waiting else scaled(platform, order.expected_at - now)
    row[_ORDER.trip_time] = scaled(platform, order.trip)
    row[_ORDER.tip], row[_ORDER.declines] = min(order.weight - 1, CAP), min(order.num_declines, CAP)
    _see_place(platform, order.restaurant, row, _ORDER.restaurant_x, east, north)
    _see_place(platform, order.customer, row, _ORDER.customer_x, east, north)


@inlined
def _see_courier(
    platform: Platform, courier: Record, row: Array, east: float, north: float
) -> None:
    now, has_queue = platform.clock.now, courier.num_stops > 0
    row[_COURIER.idle] = is_idle(courier)
    row[_COURIER.can_move] = not has_queue and stands_still(platform, courier)
    row[_COURIER.free_in] = scaled(platform, max(0, courier.expected_free_at - now))
    row[_COURIER.sets_off_in] = scaled(platform, max(0, courier.sets_off_at - now) * has_queue)
    row[_COURIER.busy_for] = scaled(platform, max(0, courier.end_at - now))
    row[_COURIER.shift_left] = scaled(platform, (courier.off_at - now) / 6)
    row[_COURIER.load], row[_COURIER.capacity] = courier.load / 4, courier.capacity / 4
    row[_COURIER.num_stops] = courier.num_stops / 4
    row[_COURIER.speed] = min(courier.speed / platform.rules.speed, CAP)
    _see_place(platform, courier.place, row, _COURIER.x, east, north)
    _see_place(platform, courier.end_place, row, _COURIER.end_x, east, north)
