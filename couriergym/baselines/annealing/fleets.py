"""Queues for the fleet environments, which have none of their own, as the search sees them.

A courier carries one order, so a queue lists only pick-ups: each drop-off follows at once.
"""

import math
from typing import NamedTuple

import numpy as np

from couriergym.world.actions import CourierStatus
from couriergym.world.city import NONE, CityKind, grid_time, travel_time
from couriergym.world.compiled import Array, Record, compiled, inlined, record
from couriergym.world.days import insertions
from couriergym.world.days.courier_arrays import FREE_AT, KEY, X, Y, rank_columns
from couriergym.world.days.records import MAX_STOPS
from couriergym.world.stepwise.state import World

_TICKS_PER_QUEUED = 2  # counted against a courier in the shortlist, or a few would get every order

QUEUE = record(
    free_at=np.int64,  # when the courier will have ended the order that it has set off for,
    place=np.int32,  # and where
    num_stops=np.int32,
    stops=(np.int32, MAX_STOPS),
    cost=np.float64,
)


class FleetQueues(NamedTuple):
    world: World
    lost_wait: float  # what an order costs if it lapses
    couriers: Array  # QUEUE[couriers]
    roster: Array
    route: Array
    starts: Array  # courier arrays: where queues start


@inlined
def clear_queue(queues: FleetQueues, index: int) -> None:
    world, queue = queues.world, queues.couriers[index]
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
    start, starts = world.network.places[queue.place], queues.starts
    starts[X, index], starts[Y, index], starts[FREE_AT, index] = start.x, start.y, queue.free_at


@inlined
def _delivery_time(world: World, order: Record, place: int, departure: int) -> int:
    ride = travel_time(world.network, place, order.restaurant)
    return departure + ride + order.trip + 2 * world.rules.tick


@inlined
def _has_lapsed(world: World, order: Record, time: int) -> bool:
    return time >= order.placed_at + world.rules.patience + world.rules.tick


@inlined
def route_cost(queues: FleetQueues, courier: Record, stops: Array, count: int) -> float:
    place, time, cost = courier.place, courier.free_at, 0.0
    for position in range(count):
        order = queues.world.orders[stops[position] >> 1]
        if _has_lapsed(queues.world, order, time):
            cost += queues.lost_wait
        else:
            place, time = order.customer, _delivery_time(queues.world, order, place, time)
            cost += time - order.placed_at
    return cost


@inlined
def fixed_stops(queues: FleetQueues, courier: Record) -> int:
    return 0


@inlined
def is_movable(queues: FleetQueues, slot: int) -> bool:
    return True


@inlined
def write_insertion(
    queues: FleetQueues, courier: Record, slot: int, pick_up: int, drop_off: int
) -> int:
    """The drop-off is put last, and cut off."""
    return insertions.write_insertion(queues.route, courier, slot, pick_up, courier.num_stops) - 1


@compiled
def best_insertion(queues: FleetQueues, courier: Record, slot: int) -> tuple[float, int, int]:
    least, best = math.inf, NONE
    for position in range(courier.num_stops, -1, -1):
        count = write_insertion(queues, courier, slot, position, position)
        added = route_cost(queues, courier, queues.route, count) - courier.cost
        if added < least:
            least, best = added, position
    return least, best, best


@inlined
def set_route(queues: FleetQueues, index: int, stops: Array, count: int) -> None:
    queue = queues.couriers[index]
    for position in range(count):
        queue.stops[position] = stops[position]
    queue.num_stops, queue.cost = count, route_cost(queues, queue, stops, count)
    queues.starts[FREE_AT, index] = (
        queue.free_at + count * _TICKS_PER_QUEUED * queues.world.rules.tick
    )


@inlined
def least_added(queues: FleetQueues, index: int, slot: int, limit: float) -> float:
    """The order's own wait if it goes first, up to `limit`: it adds no less to a sorted queue."""
    queue, order = queues.couriers[index], queues.world.orders[slot]
    if queue.num_stops + 2 > MAX_STOPS or _has_lapsed(queues.world, order, queue.free_at):
        return limit
    wait = _delivery_time(queues.world, order, queue.place, queue.free_at) - order.placed_at
    return min(limit, wait, queues.lost_wait)


@inlined
def fill_shortlist(queues: FleetQueues, slot: int, shortlist: Array) -> int:
    """The couriers who could reach the restaurant first."""
    network, starts, count = queues.world.network, queues.starts, len(queues.roster)
    target = queues.world.orders[slot].restaurant
    xs, ys, free_at, keys = starts[X], starts[Y], starts[FREE_AT], starts[KEY]
    if network.kind == CityKind.GRID:  # in this form, several at a time
        x, y = network.places[target].x, network.places[target].y
        for column in range(count):
            keys[column] = free_at[column] + grid_time(xs[column] - x, ys[column] - y)
    else:
        for column in range(count):
            ride = travel_time(network, queues.couriers[column].place, target)
            keys[column] = free_at[column] + ride
    count = rank_columns(keys, count, shortlist)
    for rank in range(count):
        shortlist[rank].key = least_added(queues, shortlist[rank].column, slot, math.inf)
    return count
