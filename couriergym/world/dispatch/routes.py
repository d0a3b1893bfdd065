"""The dispatcher's seat: what a queue of stops would cost, and how queues are changed."""

import math

import numpy as np

from couriergym.world.actions import CourierStatus, OrderStatus
from couriergym.world.city import NONE, travel_time
from couriergym.world.compiled import Array, Record, compiled, inlined
from couriergym.world.dispatch.state import MAX_STOPS, DayWorld

# Added to a cost for each pick-up after the shift and each delivery past the maximum. It is finite
# because delays can make a queue late, and late queues must still compare.
LATE = 1e12


@inlined
def bundle_at(world: DayWorld, stops: Array, first: int, count: int) -> tuple[int, int]:
    """Where the run of pick-ups at one restaurant from `first` ends, and when it is ready."""
    kitchen, ready, end = world.orders[stops[first] >> 1].kitchen, 0, first
    while end < count and stops[end] & 1 == 0 and world.orders[stops[end] >> 1].kitchen == kitchen:
        ready = max(ready, world.orders[stops[end] >> 1].expected_ready_at)
        end += 1
    return end, ready


@inlined
def pick_up_time(rules: Record, arrival: int, ready_at: int) -> int:
    return max(ready_at, arrival + rules.pick_up_service // 2)


@inlined
def after(event_at: int, service: int) -> int:
    """When a courier can leave: half of a service comes before its event, and half after."""
    return event_at + service - service // 2


@inlined
def delivery_time(rules: Record, order: Record, arrival: int) -> int:
    """The expected delivery of an order carried alone by a courier who arrives for it then."""
    leaving = after(pick_up_time(rules, arrival, order.expected_ready_at), rules.pick_up_service)
    return leaving + order.trip + order.expected_hand_over // 2


@inlined
def is_on_shift(world: DayWorld, courier: Record) -> bool:
    return world.clock.now <= courier.off_at


@inlined
def is_idle(courier: Record) -> bool:
    """With nothing to fetch or deliver. It may still be leaving a door, or repositioning."""
    return courier.num_stops == 0 and courier.status == CourierStatus.IDLE


@inlined
def fixed_stops(world: DayWorld, courier: Record) -> int:
    """How many leading stops may not be changed: a one-restaurant trip is fixed as it sets off."""
    return courier.load if world.rules.one_restaurant else 0


@inlined
def expect(world: DayWorld, order: Record, delivered_at: int) -> None:
    world.tally.delay += order.weight * (delivered_at - order.expected_at)
    order.expected_at = delivered_at


@inlined
def _walk(
    world: DayWorld, courier: Record, stops: Array, count: int, adopt: np.bool_
) -> tuple[float, int]:
    rules, network = world.rules, world.network
    place, time = courier.place, max(courier.expected_free_at, world.clock.now)
    load, cost, position = courier.load, 0.0, 0
    while position < count:
        stop = stops[position]
        order = world.orders[stop >> 1]
        if stop & 1:
            if order.status <= OrderStatus.OFFERED and find(stops, position, stop - 1) == NONE:
                return math.inf, 0
            time += travel_time(network, place, order.customer) + order.expected_hand_over // 2
            wait = time - order.placed_at
            cost += order.weight * wait + LATE * (wait > rules.longest_wait)
            if adopt:
                expect(world, order, time)
            place, time = order.customer, after(time, order.expected_hand_over)
            load, position = load - 1, position + 1
        else:
            end, ready_at = bundle_at(world, stops, position, count)
            if (rules.one_restaurant and load > 0) or load + end - position > rules.capacity:
                return math.inf, 0
            time = pick_up_time(
                rules, time + travel_time(network, place, order.restaurant), ready_at
            )
            cost += LATE * (time > courier.off_at)
            place, time = order.restaurant, after(time, rules.pick_up_service)
            load, position = load + end - position, end
    if adopt:
        courier.cost, courier.end_at, courier.end_place = cost, time, place
    return cost, time


@inlined
def try_route(world: DayWorld, courier: Record, stops: Array, count: int) -> tuple[float, int]:
    """The tip-weighted wait that these stops are expected to cost, and when they would end.

    Infinite if a drop-off precedes its pick-up or the load breaks the rules; see also `LATE`.
    """
    return _walk(world, courier, stops, count, np.False_)


@compiled
def refresh(world: DayWorld, courier: Record) -> None:
    """Bring what is expected of the courier's own queue up to date."""
    _walk(world, courier, courier.stops, courier.num_stops, np.True_)


@inlined
def find(stops: Array, count: int, stop: int) -> int:
    for position in range(count):
        if stops[position] == stop:
            return position
    return NONE


@compiled
def set_route(world: DayWorld, index: int, stops: Array, count: int) -> None:
    """Replace a courier's queue with a feasible one that keeps its fixed stops and its load.

    Orders left out wait again. One taken from a colleague must leave that queue in the same tick.
    """
    courier = world.couriers[index]
    for position in range(courier.num_stops):
        stop = courier.stops[position]
        order = world.orders[stop >> 1]
        if stop & 1 == 0 and order.courier == index and find(stops, count, stop) == NONE:
            order.status, order.courier = OrderStatus.WAITING, NONE
    for position in range(count):
        stop = courier.stops[position] = stops[position]
        order = world.orders[stop >> 1]
        if stop & 1 == 0 and order.courier != index:
            order.status, order.courier = OrderStatus.OFFERED, index
            order.assigned_at = world.clock.now
    courier.num_stops = count
    refresh(world, courier)


@inlined
def write_insertion(
    world: DayWorld, courier: Record, slot: int, pick_up: int, drop_off: int
) -> int:
    """Put the queue, with an order's stops before those positions, in `world.route`."""
    for position in range(courier.num_stops):
        shift = int(position >= pick_up) + int(position >= drop_off)
        world.route[position + shift] = courier.stops[position]
    world.route[pick_up], world.route[drop_off + 1] = 2 * slot, 2 * slot + 1
    return courier.num_stops + 2


@compiled
def best_insertion(world: DayWorld, courier: Record, slot: int) -> tuple[float, int, int]:
    """The least cost that an order adds to a queue, and where; infinite if that makes one late."""
    least, best_pick_up, best_drop_off = math.inf, NONE, NONE
    count = courier.num_stops
    if count + 2 <= MAX_STOPS:
        for pick_up in range(count, fixed_stops(world, courier) - 1, -1):
            for drop_off in range(pick_up, count + 1):
                length = write_insertion(world, courier, slot, pick_up, drop_off)
                added = try_route(world, courier, world.route, length)[0] - courier.cost
                if added < min(least, LATE / 2):
                    least, best_pick_up, best_drop_off = added, pick_up, drop_off
    return least, best_pick_up, best_drop_off


@inlined
def insert(world: DayWorld, index: int, slot: int, pick_up: int, drop_off: int) -> None:
    length = write_insertion(world, world.couriers[index], slot, pick_up, drop_off)
    set_route(world, index, world.route, length)
