"""Couriers working through their queues.

A courier sets off for a pick-up as late as it can without delaying it, so that its queue stays open
to change. Once under way it cannot be diverted.
"""

import math

from couriergym.world.actions import CourierStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Record, compiled, inlined
from couriergym.world.days.endings import deliver
from couriergym.world.days.offers import make_offer
from couriergym.world.days.queues import refresh, release, take_stops
from couriergym.world.days.records import NEVER, Stage
from couriergym.world.days.routes import after, first_bundle, pick_up_time
from couriergym.world.days.state import Platform, Truth
from couriergym.world.days.travel import travel_time


@inlined
def drive(platform: Platform, truth: Truth, courier: Record, until: int) -> None:
    """Do what happens from now to `until`. Setting off just then waits for the dispatcher.

    A courier with a policy stops at its next offer, and drives on once that is answered.
    """
    while True:
        if courier.status != CourierStatus.IDLE:
            if truth.shifts[courier.number].due_at > until:
                return
            _finish_stop(platform, truth, courier, until)
        elif courier.num_stops == 0 or courier.sets_off_at >= until:
            return
        elif courier.stops[0] & 1:
            set_off_to_customer(platform, truth, courier)
        elif _accepts_bundle(platform, truth, courier):
            set_off_to_fetch(platform, truth, courier)
        elif courier.num_offers > 0:
            return


@inlined
def reposition(platform: Platform, truth: Truth, courier: Record, kitchen: int) -> None:
    """Send an idle courier, who is standing still, to a restaurant ahead of any order."""
    platform.clock.moves_left -= 1
    place, now = platform.kitchens[kitchen].place, platform.clock.now
    courier.expected_free_at = _ride(platform, truth, courier, place, now, 1.0, kitchen, NONE)
    refresh(platform, courier)


@inlined
def time_stop(platform: Platform, truth: Truth, courier: Record) -> None:
    """Work out when the pick-up or drop-off that a courier has set off for will happen."""
    shift = truth.shifts[courier.number]
    arrival, ready_at = truth.legs[shift.leg].arrived_at, NONE
    if courier.status == CourierStatus.CARRYING:
        shift.due_at = arrival + truth.orders[courier.order].hand_over // 2
        return
    for position in range(courier.num_stops):
        slot = courier.stops[position] >> 1
        if platform.orders[slot].stage == Stage.FETCHING:
            truth.orders[slot].arrived_at = arrival
            ready_at = max(ready_at, truth.orders[slot].ready_at)
    due_at = arrival if ready_at == NONE else pick_up_time(platform.rules, arrival, ready_at)
    # Held up past the end of its shift, a courier leaves the food for someone else.
    giving_up = max(courier.off_at + 1, arrival)
    shift.due_at = max(min(due_at, giving_up), platform.clock.now)


@compiled
def _ride(
    platform: Platform,
    truth: Truth,
    courier: Record,
    place: int,
    departure: int,
    slowness: float,
    kitchen: int,
    slot: int,
) -> int:
    """Travel and log a leg. Returns the arrival that was to be expected."""
    leg, truth.shifts[courier.number].leg = truth.legs[truth.hidden.num_legs], truth.hidden.num_legs
    truth.hidden.num_legs += 1
    time = leg.expected_time = travel_time(platform, courier, courier.place, place, departure)
    leg.origin, leg.destination, courier.place = courier.place, place, place
    leg.departed_at, leg.arrived_at = departure, departure + math.ceil(time * slowness)
    leg.courier, leg.to_kitchen, leg.to_order = courier.number, kitchen, slot
    return departure + time


@inlined
def _accepts_bundle(platform: Platform, truth: Truth, courier: Record) -> bool:
    for position in range(first_bundle(platform, courier)):
        slot = courier.stops[position] >> 1
        if platform.orders[slot].stage == Stage.ASSIGNED:
            if not make_offer(platform, truth, courier, slot, courier.sets_off_at):
                return False
    return True


@inlined
def set_off_to_fetch(platform: Platform, truth: Truth, courier: Record) -> None:
    rules, slot, size = platform.rules, courier.stops[0] >> 1, first_bundle(platform, courier)
    place, kitchen = platform.orders[slot].restaurant, platform.orders[slot].kitchen
    departure, slowness = courier.sets_off_at, float(truth.orders[slot].slowness[0])
    arrival = _ride(platform, truth, courier, place, departure, slowness, kitchen, NONE)
    expected = pick_up_time(rules, arrival, 0)
    for position in range(size):
        expected = max(expected, platform.orders[courier.stops[position] >> 1].expected_ready_at)
    for position in range(size):
        order = platform.orders[courier.stops[position] >> 1]
        order.stage, order.fresh_until = Stage.FETCHING, expected + rules.longest_on_board
    take_stops(courier, size)
    courier.status, courier.load = CourierStatus.FETCHING, courier.load + size
    time_stop(platform, truth, courier)
    courier.expected_free_at = after(expected, rules.pick_up_service)
    refresh(platform, courier)


@inlined
def set_off_to_customer(platform: Platform, truth: Truth, courier: Record) -> None:
    slot = courier.order = courier.stops[0] >> 1
    order, slowness = platform.orders[slot], float(truth.orders[slot].slowness[1])
    departure = courier.sets_off_at
    arrival = _ride(platform, truth, courier, order.customer, departure, slowness, NONE, slot)
    take_stops(courier, 1)
    courier.status, courier.load = CourierStatus.CARRYING, courier.load - 1
    time_stop(platform, truth, courier)
    courier.expected_free_at = arrival + order.expected_hand_over
    refresh(platform, courier)


@inlined
def _finish_stop(platform: Platform, truth: Truth, courier: Record, until: int) -> None:
    when = free_at = truth.shifts[courier.number].due_at
    if courier.status == CourierStatus.CARRYING:
        deliver(platform, platform.orders[courier.order], when, until)
        free_at = after(when, truth.orders[courier.order].hand_over)
    elif when > courier.off_at:
        _give_back(platform, courier)
    else:
        for position in range(courier.num_stops):
            order = platform.orders[courier.stops[position] >> 1]
            if order.stage == Stage.FETCHING:
                order.stage, order.picked_up_at = Stage.ON_BOARD, when
                order.fresh_until = when + platform.rules.longest_on_board
                free_at = after(when, platform.rules.pick_up_service)
    courier.status, courier.order = CourierStatus.IDLE, NONE
    is_timed = platform.rules.longest_on_board != NEVER
    if courier.expected_free_at != free_at or when > courier.off_at or is_timed:
        courier.expected_free_at = free_at
        refresh(platform, courier)


@inlined
def _give_back(platform: Platform, courier: Record) -> None:
    """The shift is over: everything that is not on board waits again."""
    position = 0
    while position < courier.num_stops:
        slot = courier.stops[position] >> 1
        if platform.orders[slot].stage == Stage.ON_BOARD:
            position += 1
        else:
            release(platform, courier, slot)
