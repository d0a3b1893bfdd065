"""The queues of `Dispatch-v0` as the annealing search sees them, and a bound on joining one."""

import math
from typing import NamedTuple

import numba
import numpy as np

from couriergym.world.city import NONE, travel_time
from couriergym.world.compiled import Array, Record, compiled, inlined, record
from couriergym.world.dispatch import routes
from couriergym.world.dispatch.routes import after, pick_up_time, try_route
from couriergym.world.dispatch.state import MAX_STOPS, DayWorld

_ENDLESS = 1 << 60

# The room before each stop of a queue, and after the last.
GAP = record(
    opens_at=np.int64,  # when the courier can leave the stop before,
    place=np.int32,  # which is here,
    kitchen=np.int32,  # and a pick-up from this restaurant, or NONE
    load=np.int32,
    ride=np.int32,  # to the next stop
    weight=np.float64,  # of all later drop-offs
    slack=np.int64,  # all later waits for food, which absorb a delay
    spare=np.int64,  # the longest delay that makes no later stop late
)


class DayPlan(NamedTuple):
    world: DayWorld
    gaps: Array  # GAP[shifts, MAX_STOPS + 1]
    couriers: Array
    roster: Array
    route: Array


@numba.njit(inline="always")  # as for `world_at`
def day_plan(world: DayWorld, gaps: Array) -> DayPlan:
    roster = world.roster[: world.clock.num_on_roster]
    return DayPlan(world, gaps, world.couriers, roster, world.route)


@inlined
def route_cost(plan: DayPlan, courier: Record, stops: Array, count: int) -> float:
    return try_route(plan.world, courier, stops, count)[0]


@inlined
def fixed_stops(plan: DayPlan, courier: Record) -> int:
    return routes.fixed_stops(plan.world, courier)


@inlined
def write_insertion(plan: DayPlan, courier: Record, slot: int, pick_up: int, drop_off: int) -> int:
    return routes.write_insertion(plan.world, courier, slot, pick_up, drop_off)


@inlined
def best_insertion(plan: DayPlan, courier: Record, slot: int) -> tuple[float, int, int]:
    return routes.best_insertion(plan.world, courier, slot)


@inlined
def set_route(plan: DayPlan, index: int, stops: Array, count: int) -> None:
    routes.set_route(plan.world, index, stops, count)
    measure_gaps(plan, index)


@compiled
def measure_gaps(plan: DayPlan, index: int) -> None:
    world, courier, gaps = plan.world, plan.couriers[index], plan.gaps[index]
    rules, count = world.rules, courier.num_stops
    place, kitchen, load = courier.place, NONE, courier.load
    for position in range(count + 1):
        gap = gaps[position]
        gap.opens_at = try_route(world, courier, courier.stops, position)[1]
        gap.place, gap.kitchen, gap.load = place, kitchen, load
        gap.weight, gap.slack, gap.spare = 0.0, 0, _ENDLESS
        if position < count:
            order = world.orders[courier.stops[position] >> 1]
            if courier.stops[position] & 1:
                place, kitchen, load = order.customer, NONE, load - 1
            else:
                place, kitchen, load = order.restaurant, order.kitchen, load + 1
            gap.ride = travel_time(world.network, gap.place, place)
    for position in range(count - 1, -1, -1):
        gap, following = gaps[position], gaps[position + 1]
        order = world.orders[courier.stops[position] >> 1]
        if courier.stops[position] & 1:
            gap.weight, wait = following.weight + order.weight, 0
            spare = order.placed_at + rules.longest_wait - order.expected_at
        else:
            service = rules.pick_up_service * (gap.kitchen != order.kitchen)
            gap.weight = following.weight
            wait = following.opens_at - gap.opens_at - gap.ride - service
            spare = after(courier.off_at, rules.pick_up_service) - following.opens_at
        gap.slack = following.slack + wait
        # A stop that is late already cannot be made so.
        gap.spare = wait + (following.spare if spare < 0 else min(spare, following.spare))


@inlined
def least_added(plan: DayPlan, index: int, slot: int, limit: float) -> float:
    """At most what `best_insertion` would add, and equal unless food is awaited; up to `limit`."""
    world, courier, gaps = plan.world, plan.couriers[index], plan.gaps[index]
    rules, order, count = world.rules, world.orders[slot], courier.num_stops
    if count + 2 > MAX_STOPS:
        return limit
    last_leg = order.trip + order.expected_hand_over // 2 - order.placed_at
    for pick_up in range(fixed_stops(plan, courier), count + 1):
        gap = gaps[pick_up]
        if order.weight * (gap.opens_at + last_leg) >= limit:
            break
        if gap.load >= rules.capacity:
            continue
        if gap.kitchen == order.kitchen:
            leaving = max(gap.opens_at, after(order.expected_ready_at, rules.pick_up_service))
        elif rules.one_restaurant and gap.load > 0:
            continue
        else:
            arrival = gap.opens_at + travel_time(world.network, gap.place, order.restaurant)
            picked_up_at = pick_up_time(rules, arrival, order.expected_ready_at)
            leaving = after(picked_up_at, rules.pick_up_service)
        if leaving > after(courier.off_at, rules.pick_up_service) and gap.kitchen != order.kitchen:
            continue
        own = order.weight * (leaving + last_leg)
        if own < limit:
            detour = _delay(world, gaps, pick_up, order.restaurant, leaving)
            if own + _cost_of_delay(gap, detour) < limit:
                limit = _least_drop_off(world, gaps, order, pick_up, leaving, detour, limit)
    return limit


@inlined
def _least_drop_off(
    world: DayWorld,
    gaps: Array,
    order: Record,
    pick_up: int,
    leaving: int,
    detour: int,
    limit: float,
) -> float:
    first, rules, position = gaps[pick_up], world.rules, pick_up
    arrival, others = leaving + order.trip, 0.0
    while True:
        gap, delivered_at = gaps[position], arrival + order.expected_hand_over // 2
        cost = others + order.weight * (delivered_at - order.placed_at)
        if cost >= limit or delivered_at - order.placed_at > rules.longest_wait:
            return limit
        free_at = after(delivered_at, order.expected_hand_over)
        delay = _delay(world, gaps, position, order.customer, free_at)
        limit = min(limit, cost + _cost_of_delay(gap, delay))
        if gap.weight == 0 or (rules.one_restaurant and gap.load == 0):
            return limit
        position += 1
        gap = gaps[position]
        if gap.load >= rules.capacity:
            return limit
        carried = max(0, detour - (first.slack - gap.slack))
        arrival = gap.opens_at + carried + travel_time(world.network, gap.place, order.customer)
        others = carried * (first.weight - gap.weight)


@inlined
def _delay(world: DayWorld, gaps: Array, position: int, place: int, leaving: int) -> int:
    """How much later the stop after a gap is reached, when the courier leaves from `place`."""
    gap = gaps[position]
    if gap.weight == 0:  # the end of the queue
        return 0
    arrival = leaving + travel_time(world.network, place, gaps[position + 1].place)
    return arrival - gap.opens_at - gap.ride


@inlined
def _cost_of_delay(gap: Record, delay: int) -> float:
    return math.inf if delay > gap.spare else gap.weight * max(0, delay - gap.slack)
