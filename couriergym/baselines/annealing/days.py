"""The queues of `Dispatch-v0` as the annealing search sees them."""

import math
from typing import NamedTuple

import numba

from couriergym.world.compiled import Array, Record, compiled, inlined
from couriergym.world.days import insertions, routes
from couriergym.world.days.courier_arrays import (
    FREE_AT,
    KEY,
    RIDE,
    measure_rides,
    pin,
    rank_columns,
)
from couriergym.world.days.insertions import FREE_ENDING, cheapest_insertion
from couriergym.world.days.routes import least_cost, walk
from couriergym.world.days.state import DayWorld

_MARGIN = 1.05  # a queue is annealed if inserting costs at most this much of the cheapest
_MOST_ANNEALED = 3


class DayPlan(NamedTuple):
    world: DayWorld
    visits: Array  # VISIT[shifts, MAX_STOPS + 1]: each queue's walk
    board: Array  # where queues start
    couriers: Array
    roster: Array
    route: Array


@numba.njit(inline="always")  # as for `world_at`
def day_plan(world: DayWorld, visits: Array, board: Array) -> DayPlan:
    roster = world.roster[: world.clock.num_on_roster]
    return DayPlan(world, visits, board, world.couriers, roster, world.route)


@inlined
def route_cost(plan: DayPlan, courier: Record, stops: Array, count: int) -> float:
    return walk(plan.world, courier, stops, count, plan.world.visits)


@inlined
def fixed_stops(plan: DayPlan, courier: Record) -> int:
    """A one-restaurant trip is fixed as it sets off."""
    return courier.load if plan.world.rules.one_restaurant else 0


@inlined
def write_insertion(plan: DayPlan, courier: Record, slot: int, pick_up: int, drop_off: int) -> int:
    return insertions.write_insertion(plan.route, courier, slot, pick_up, drop_off)


@inlined
def best_insertion(plan: DayPlan, courier: Record, slot: int) -> tuple[float, int, int]:
    best = insertions.best_insertion(plan.world, courier, slot)
    return best.added_cost, best.pick_up, best.drop_off


@inlined
def set_route(plan: DayPlan, index: int, stops: Array, count: int) -> None:
    routes.set_route(plan.world, index, stops, count)
    walk_queue(plan, index)


@compiled
def walk_queue(plan: DayPlan, index: int) -> None:
    world, courier, start = plan.world, plan.couriers[index], plan.visits[index, 0]
    walk(world, courier, courier.stops, courier.num_stops, plan.visits[index])
    pin(world.network, plan.board, courier.position, start.place, start.leaves_at, courier.off_at)


@inlined
def least_added(plan: DayPlan, index: int, slot: int, limit: float) -> float:
    """What `best_insertion` would add, up to `limit`."""
    courier, visits = plan.couriers[index], plan.visits[index]
    return cheapest_insertion(plan.world, courier, courier, visits, slot, limit, FREE_ENDING)[0]


@inlined
def fill_shortlist(plan: DayPlan, slot: int, shortlist: Array) -> int:
    """The cheapest insertions. They have no bound, as reordering a queue may save any amount."""
    world, order, size = plan.world, plan.world.orders[slot], len(plan.roster)
    measure_rides(world.network, plan.board, size, order.restaurant)
    rides, free_at, keys = plan.board[RIDE], plan.board[FREE_AT], plan.board[KEY]
    unbeatable = _MARGIN * least_cost(world.rules, order, world.clock.now)
    limit, column = math.inf, 0
    while column < size and limit > unbeatable:
        keys[column] = math.inf
        if least_cost(world.rules, order, int(free_at[column] + rides[column])) < limit:
            added = least_added(plan, plan.roster[column], slot, limit)
            if added < limit:
                keys[column], limit = added, min(limit, _MARGIN * added)
        column += 1
    count = rank_columns(plan.board, column, shortlist[:_MOST_ANNEALED])
    for rank in range(count):
        shortlist[rank].key = -math.inf if shortlist[rank].key <= limit else math.inf
    return count
