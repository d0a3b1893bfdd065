"""Queues for the fleet environments, which have none of their own, as the search sees them.

A courier carries one order, so a queue lists only pick-ups: each drop-off follows at once.
"""

import math
from typing import NamedTuple

import numpy as np

from couriergym.world.actions import CourierStatus
from couriergym.world.city import NONE, travel_time
from couriergym.world.compiled import Array, Record, compiled, inlined, record
from couriergym.world.days import insertions
from couriergym.world.days.courier_arrays import (
    FREE_AT,
    KEY,
    RIDE,
    measure_rides,
    pin,
    rank_columns,
)
from couriergym.world.days.state import MAX_STOPS
from couriergym.world.stepwise.state import World

_TICKS_PER_QUEUED = 2  # counted against a courier in the shortlist, or a few would get every order

QUEUE = record(
    free_at=np.int64,  # when the courier will have ended the order that it has set off for,
    place=np.int32,  # and where
    num_stops=np.int32,
    stops=(np.int32, MAX_STOPS),
    cost=np.float64,
)


class FleetPlan(NamedTuple):
    world: World
    lost_wait: float  # what an order costs if it lapses
    couriers: Array  # QUEUE[couriers]
    roster: Array
    route: Array
    board: Array  # where queues start


@inlined
def clear_queue(plan: FleetPlan, index: int) -> None:
    world, queue = plan.world, plan.couriers[index]
    courier = world.couriers[index]
    queue.free_at, queue.place = max(courier.free_at, world.clock.now), courier.place
    queue.num_stops, queue.cost = 0, 0.0
    if courier.status != CourierStatus.IDLE:
        order = world.orders[courier.order]
        if courier.status == CourierStatus.FETCHING:
            queue.free_at = _delivery_time(world, order, queue.place, queue.free_at)
        else:
            ride = travel_time(world.network, queue.place, order.customer)
            queue.free_at += ride + world.rules.tick
        queue.place = order.customer
    pin(world.network, plan.board, index, queue.place, queue.free_at, 0)


@inlined
def _delivery_time(world: World, order: Record, place: int, departure: int) -> int:
    ride = travel_time(world.network, place, order.restaurant)
    return departure + ride + order.trip + 2 * world.rules.tick


@inlined
def _has_lapsed(world: World, order: Record, time: int) -> bool:
    return time >= order.placed_at + world.rules.patience + world.rules.tick


@inlined
def route_cost(plan: FleetPlan, courier: Record, stops: Array, count: int) -> float:
    place, time, cost = courier.place, courier.free_at, 0.0
    for position in range(count):
        order = plan.world.orders[stops[position] >> 1]
        if _has_lapsed(plan.world, order, time):
            cost += plan.lost_wait
        else:
            place, time = order.customer, _delivery_time(plan.world, order, place, time)
            cost += time - order.placed_at
    return cost


@inlined
def fixed_stops(plan: FleetPlan, courier: Record) -> int:
    return 0


@inlined
def write_insertion(
    plan: FleetPlan, courier: Record, slot: int, pick_up: int, drop_off: int
) -> int:
    """The drop-off is put last, and cut off."""
    return insertions.write_insertion(plan.route, courier, slot, pick_up, courier.num_stops) - 1


@compiled
def best_insertion(plan: FleetPlan, courier: Record, slot: int) -> tuple[float, int, int]:
    least, best = math.inf, NONE
    for position in range(courier.num_stops, -1, -1):
        count = write_insertion(plan, courier, slot, position, position)
        added = route_cost(plan, courier, plan.route, count) - courier.cost
        if added < least:
            least, best = added, position
    return least, best, best


@inlined
def set_route(plan: FleetPlan, index: int, stops: Array, count: int) -> None:
    queue = plan.couriers[index]
    for position in range(count):
        queue.stops[position] = stops[position]
    queue.num_stops, queue.cost = count, route_cost(plan, queue, stops, count)
    plan.board[FREE_AT, index] = queue.free_at + count * _TICKS_PER_QUEUED * plan.world.rules.tick


@inlined
def least_added(plan: FleetPlan, index: int, slot: int, limit: float) -> float:
    """The order's own wait if it goes first, up to `limit`: it adds no less to a sorted queue."""
    queue, order = plan.couriers[index], plan.world.orders[slot]
    if queue.num_stops + 2 > MAX_STOPS or _has_lapsed(plan.world, order, queue.free_at):
        return limit
    wait = _delivery_time(plan.world, order, queue.place, queue.free_at) - order.placed_at
    return min(limit, wait, plan.lost_wait)


@inlined
def fill_shortlist(plan: FleetPlan, slot: int, shortlist: Array) -> int:
    """The couriers who could reach the restaurant first."""
    board, count = plan.board, len(plan.roster)
    measure_rides(plan.world.network, board, count, plan.world.orders[slot].restaurant)
    rides, free_at, keys = board[RIDE], board[FREE_AT], board[KEY]
    for column in range(count):
        keys[column] = free_at[column] + rides[column]
    count = rank_columns(board, count, shortlist)
    for rank in range(count):
        shortlist[rank].key = least_added(plan, shortlist[rank].column, slot, math.inf)
    return count
