"""Couriers working through their queues: the courier's seat, following its rule.

A courier sets off for a pick-up as late as it can without delaying it, so that its queue stays open
to change. Once under way it cannot be diverted.
"""

import math

from couriergym.world.actions import CourierStatus, OrderStatus
from couriergym.world.city import NONE, travel_time
from couriergym.world.compiled import Record, inlined
from couriergym.world.days.routes import after, expect, first_bundle, pick_up_time, refresh
from couriergym.world.days.state import DayWorld
from couriergym.world.stepwise.transitions import accept, drop_off, make_idle, pick_up, travel

REPOSITIONS_PER_ORDER = 4  # the most that a day's log has room for, with as many per shift


@inlined
def drive(world: DayWorld, index: int, until: int) -> None:
    """Do what happens from now to `until`. Setting off just then waits for the dispatcher."""
    courier = world.couriers[index]
    while True:
        if courier.status != CourierStatus.IDLE:
            if courier.due_at > until:
                return
            _finish_stop(world, courier, until)
        elif courier.num_stops == 0 or courier.sets_off_at >= until:
            return
        elif courier.stops[0] & 1:
            _set_off_to_door(world, index, courier.sets_off_at)
        else:
            _set_off_to_fetch(world, index, courier.sets_off_at)


@inlined
def reposition(world: DayWorld, index: int, kitchen: int) -> None:
    """Send an idle courier, who is standing still, to a restaurant ahead of any order."""
    courier, clock = world.couriers[index], world.clock
    room = REPOSITIONS_PER_ORDER * (world.tally.placed + clock.next_shift)
    if clock.num_repositions < room and courier.free_at <= clock.now:
        clock.num_repositions += 1
        _ride(world, index, world.kitchens[kitchen].place, clock.now, 1.0, kitchen, NONE)
        courier.expected_free_at = courier.free_at
        refresh(world, courier)


@inlined
def _ride(
    world: DayWorld,
    index: int,
    place: int,
    departure: int,
    slowness: float,
    kitchen: int,
    slot: int,
) -> int:
    """Travel and log a leg. Returns the arrival that was to be expected."""
    courier, leg = world.couriers[index], world.legs[world.clock.num_legs]
    world.clock.num_legs += 1
    time = travel_time(world.network, courier.place, place)
    leg.origin, leg.destination = courier.place, place
    travel(courier, place, departure + math.ceil(time * slowness))
    leg.courier, leg.departed_at, leg.arrived_at = index, departure, courier.free_at
    leg.to_kitchen, leg.to_order = kitchen, slot
    return departure + time


@inlined
def _set_off_to_fetch(world: DayWorld, index: int, departure: int) -> None:
    courier, rules = world.couriers[index], world.rules
    first = world.orders[courier.stops[0] >> 1]
    size, slowness = first_bundle(world, courier), float(first.slowness[0])
    arrival = _ride(world, index, first.restaurant, departure, slowness, first.kitchen, NONE)
    ready_at = expected_ready_at = 0
    for position in range(size):
        courier.order = courier.stops[position] >> 1
        accept(world, courier)
        order = world.orders[courier.order]
        order.arrived_at, ready_at = courier.free_at, max(ready_at, order.ready_at)
        expected_ready_at = max(expected_ready_at, order.expected_ready_at)
    _take_stops(courier, size)
    courier.load += size
    # Held up past the end of its shift, a courier leaves the food for someone else.
    giving_up = max(courier.off_at + 1, courier.free_at)
    courier.due_at = min(pick_up_time(rules, courier.free_at, ready_at), giving_up)
    expected = pick_up_time(rules, arrival, expected_ready_at)
    courier.expected_free_at = after(expected, rules.pick_up_service)
    refresh(world, courier)


@inlined
def _set_off_to_door(world: DayWorld, index: int, departure: int) -> None:
    courier = world.couriers[index]
    courier.order, courier.status = courier.stops[0] >> 1, CourierStatus.CARRYING
    order = world.orders[courier.order]
    slowness = float(order.slowness[1])
    arrival = _ride(world, index, order.customer, departure, slowness, NONE, courier.order)
    _take_stops(courier, 1)
    courier.load -= 1
    courier.due_at = courier.free_at + order.hand_over // 2
    courier.expected_free_at = arrival + order.expected_hand_over
    refresh(world, courier)


@inlined
def _take_stops(courier: Record, count: int) -> None:
    courier.num_stops -= count
    for position in range(courier.num_stops):
        courier.stops[position] = courier.stops[position + count]


@inlined
def _finish_stop(world: DayWorld, courier: Record, until: int) -> None:
    when = courier.free_at = courier.due_at
    if courier.status == CourierStatus.CARRYING:
        order, tally = world.orders[courier.order], world.tally
        drop_off(world, courier)
        order.delivered_at = when
        # The whole tick has been charged, and no delivery costs more than the maximum.
        charged_until = min(when, order.placed_at + world.rules.longest_wait)
        tally.wait -= order.weight * (until - charged_until)
        expect(world, order, charged_until)
        world.clock.open_weight -= order.weight
        tally.on_time += when <= order.promised_at
        courier.free_at = after(when, order.hand_over)
    elif when <= courier.off_at:
        for position in range(courier.num_stops):
            courier.order = courier.stops[position] >> 1
            if world.orders[courier.order].status == OrderStatus.ACCEPTED:
                pick_up(world, courier)
                world.orders[courier.order].picked_up_at = when
        courier.free_at = after(when, world.rules.pick_up_service)
    else:
        _give_back(world, courier)
    make_idle(world.rules, courier)
    if courier.expected_free_at != courier.free_at or when > courier.off_at:
        courier.expected_free_at = courier.free_at
        refresh(world, courier)


@inlined
def _give_back(world: DayWorld, courier: Record) -> None:
    """The shift is over: everything that is not on board waits again."""
    kept = 0
    for position in range(courier.num_stops):
        stop = courier.stops[position]
        order = world.orders[stop >> 1]
        if order.status == OrderStatus.ON_BOARD:
            courier.stops[kept] = stop
            kept += 1
        else:
            order.status, order.courier = OrderStatus.WAITING, NONE
    courier.num_stops = courier.load = kept
