"""A day's queues as the annealing search sees them: copies, which it is free to change."""

import math
from typing import NamedTuple

import numba

from couriergym.world.compiled import Array, Record, compiled, inlined
from couriergym.world.days import insertions
from couriergym.world.days.courier_arrays import (
    FREE_AT,
    KEY,
    RIDE,
    measure_rides,
    rank_columns,
    set_column,
)
from couriergym.world.days.insertions import FREE_ENDING, cheapest_insertion
from couriergym.world.days.records import Stage
from couriergym.world.days.routes import least_cost, walk
from couriergym.world.days.state import Platform

_MARGIN = 1.05  # a queue is annealed if inserting costs at most this much of the cheapest
_MOST_ANNEALED = 3
_MINUTES_PER_STOP = 3  # counted against a courier, or the same few would be nearest to every order


class DayQueues(NamedTuple):
    platform: Platform
    visits: Array  # VISIT[shifts, MAX_STOPS + 1]: each queue's walk
    starts: Array  # courier arrays: where queues start
    couriers: Array  # copies of the platform's
    roster: Array
    route: Array


@numba.njit(inline="always")  # as for `platform_at`
def day_queues(
    platform: Platform, visits: Array, starts: Array, couriers: Array, route: Array
) -> DayQueues:
    roster = platform.roster[: platform.clock.num_on_roster]
    return DayQueues(platform, visits, starts, couriers, roster, route)


@inlined
def route_cost(queues: DayQueues, courier: Record, stops: Array, count: int) -> float:
    return walk(queues.platform, courier, stops, count, queues.platform.visits)


@inlined
def fixed_stops(queues: DayQueues, courier: Record) -> int:
    """A one-restaurant trip is fixed as it sets off."""
    return courier.load if queues.platform.rules.one_restaurant else 0


@inlined
def is_movable(queues: DayQueues, slot: int) -> bool:
    return queues.platform.orders[slot].stage <= Stage.ASSIGNED


@inlined
def write_insertion(
    queues: DayQueues, courier: Record, slot: int, pick_up: int, drop_off: int
) -> int:
    return insertions.write_insertion(queues.route, courier, slot, pick_up, drop_off)


@inlined
def best_insertion(queues: DayQueues, courier: Record, slot: int) -> tuple[float, int, int]:
    best = insertions.best_insertion(queues.platform, courier, courier, slot)
    return best.added_cost, best.pick_up, best.drop_off


@inlined
def set_route(queues: DayQueues, index: int, stops: Array, count: int) -> None:
    courier = queues.couriers[index]
    courier.num_stops = count
    for position in range(count):
        courier.stops[position] = stops[position]
    walk_queue(queues, index)


@compiled
def walk_queue(queues: DayQueues, index: int) -> None:
    platform, courier, start = queues.platform, queues.couriers[index], queues.visits[index, 0]
    courier.cost = walk(platform, courier, courier.stops, courier.num_stops, queues.visits[index])
    set_column(platform, queues.starts, courier.position, courier, start.place, start.leaves_at)


@inlined
def least_added(queues: DayQueues, index: int, slot: int, limit: float) -> float:
    """What `best_insertion` would add, up to `limit`."""
    courier, visits = queues.couriers[index], queues.visits[index]
    best = cheapest_insertion(queues.platform, courier, courier, visits, slot, limit, FREE_ENDING)
    return best.added_cost


@inlined
def _keep_nearest(queues: DayQueues, slot: int, shortlist: Array) -> None:
    """Rule out all but the couriers who could arrive first, if one of those can take the order."""
    size, keys = len(queues.roster), queues.starts[KEY]
    rides, free_at = queues.starts[RIDE], queues.starts[FREE_AT]
    per_stop = _MINUTES_PER_STOP * queues.platform.rules.units_per_minute
    for column in range(size):
        stops = queues.couriers[queues.roster[column]].num_stops
        keys[column] = free_at[column] + rides[column] + stops * per_stop
    count = rank_columns(keys, size, shortlist)
    for rank in range(count):
        if least_added(queues, queues.roster[shortlist[rank].column], slot, math.inf) < math.inf:
            for column in range(size):
                is_far = keys[column] > shortlist[count - 1].key
                rides[column] = math.inf if is_far else rides[column]
            return


@inlined
def fill_shortlist(queues: DayQueues, slot: int, shortlist: Array) -> int:
    """The cheapest insertions. They have no bound, as reordering a queue may save any amount."""
    platform, order, size = queues.platform, queues.platform.orders[slot], len(queues.roster)
    measure_rides(platform, queues.starts, size, order)
    rides, free_at, keys = queues.starts[RIDE], queues.starts[FREE_AT], queues.starts[KEY]
    unbeatable = _MARGIN * least_cost(platform.rules, order, platform.clock.now)
    limit, column = math.inf, 0
    if platform.clock.is_first_plan:  # a whole backlog is too much to try with everyone
        _keep_nearest(queues, slot, shortlist)
    while column < size and limit > unbeatable:
        keys[column] = math.inf
        arrival = free_at[column] + rides[column]
        if arrival < math.inf and least_cost(platform.rules, order, int(arrival)) < limit:
            added = least_added(queues, queues.roster[column], slot, limit)
            if added < limit:
                keys[column], limit = added, min(limit, _MARGIN * added)
        column += 1
    count = rank_columns(keys, column, shortlist[:_MOST_ANNEALED])
    for rank in range(count):
        shortlist[rank].key = -math.inf if shortlist[rank].key <= limit else math.inf
    return count
