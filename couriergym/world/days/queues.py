"""The only code that changes a courier's queue, and what is expected of it."""

from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, compiled, inlined
from couriergym.world.days.records import Stage
from couriergym.world.days.routes import after, find, first_bundle, is_idle, strike_order, walk
from couriergym.world.days.state import Platform
from couriergym.world.days.travel import travel_time


@inlined
def expect(platform: Platform, order: Record, delivered_at: int) -> None:
    platform.tally.delay += order.weight * (delivered_at - order.expected_at)
    order.expected_at = delivered_at


@compiled
def refresh(platform: Platform, courier: Record) -> None:
    """Bring what is expected of the courier's own queue up to date."""
    visits, count = platform.visits, courier.num_stops
    courier.cost = walk(platform, courier, courier.stops, count, visits)
    slack = visits[first_bundle(platform, courier)].waited
    courier.sets_off_at = visits[0].leaves_at + slack
    if slack > 0 and platform.rules.has_traffic:
        _allow_for_traffic(platform, courier, visits[0].leaves_at, visits[1].place)
    courier.end_at, courier.end_place = visits[count].leaves_at, visits[count].place
    for position in range(count):
        if courier.stops[position] & 1:
            order = platform.orders[courier.stops[position] >> 1]
            at_customer = after(0, order.expected_hand_over)
            expect(platform, order, visits[position + 1].leaves_at - at_customer)


@inlined
def _allow_for_traffic(platform: Platform, courier: Record, earliest: int, target: int) -> None:
    """Set off sooner if the ride is slower later on."""
    wanted = courier.sets_off_at + travel_time(platform, courier, courier.place, target, earliest)
    in_time, tried = earliest, courier.sets_off_at
    too_late = tried + 1
    while too_late - in_time > 1:  # by bisection, after trying the latest
        if tried + travel_time(platform, courier, courier.place, target, tried) <= wanted:
            in_time = tried
        else:
            too_late = tried
        tried = (in_time + too_late) // 2
    courier.sets_off_at = in_time


@compiled
def set_route(platform: Platform, index: int, stops: Array, count: int) -> None:
    """Replace a courier's queue with one that the validator has passed.

    Orders left out wait again. One taken from a colleague must leave that queue in the same tick.
    """
    courier, clock = platform.couriers[index], platform.clock
    clock.num_idle -= is_idle(courier)
    for position in range(courier.num_stops):
        stop = courier.stops[position]
        order = platform.orders[stop >> 1]
        if stop & 1 == 0 and order.courier == index and find(stops, count, stop) == NONE:
            _wait_again(platform, order)
    for position in range(count):
        stop = courier.stops[position] = stops[position]
        order = platform.orders[stop >> 1]
        if stop & 1 == 0 and order.courier != index:
            clock.num_waiting -= order.stage == Stage.WAITING
            order.stage, order.courier, order.assigned_at = Stage.ASSIGNED, index, clock.now
    courier.num_stops = count
    clock.num_idle += is_idle(courier)
    refresh(platform, courier)


@inlined
def release(platform: Platform, courier: Record, slot: int) -> None:
    """An order that its courier has not picked up, and now will not, waits again."""
    order, clock = platform.orders[slot], platform.clock
    courier.load -= order.stage == Stage.FETCHING
    strike_order(courier, slot)
    clock.num_idle += is_idle(courier)
    _wait_again(platform, order)


@inlined
def take_stops(courier: Record, count: int) -> None:
    """The courier has set off for its first stops."""
    courier.num_stops -= count
    for position in range(courier.num_stops):
        courier.stops[position] = courier.stops[position + count]


@inlined
def _wait_again(platform: Platform, order: Record) -> None:
    order.stage, order.courier = Stage.WAITING, NONE
    platform.clock.num_waiting += 1
