"""The only ways in which orders and couriers change. Each assumes that it is allowed."""

from couriergym.world.actions import CourierStatus, OrderStatus
from couriergym.world.city import NONE, travel_time
from couriergym.world.compiled import Record, inlined
from couriergym.world.stepwise.state import World


@inlined
def place(world: World, restaurant: int, customer: int, placed_at: int) -> None:
    clock, tally = world.clock, world.tally
    trip = travel_time(world.network, restaurant, customer)
    tally.placed += 1
    tally.placed_by_trip[_trip_band(world.rules, trip)] += 1
    if clock.first_unused != NONE:
        slot = clock.first_unused
        clock.first_unused = world.orders[slot].next
    elif clock.slots_used < len(world.orders):
        slot = clock.slots_used
        clock.slots_used += 1
    else:  # slots are counted so that this needs a rush rarer than one in 10^15
        tally.lost += 1
        return
    order = world.orders[slot]
    order.placed_at, order.restaurant, order.customer = placed_at, restaurant, customer
    order.trip, order.status, order.rejections = trip, OrderStatus.WAITING, 0
    keep_open(world, slot)


@inlined
def keep_open(world: World, slot: int) -> None:
    """Put an order at the end of the open list."""
    clock = world.clock
    world.orders[slot].next = NONE
    if clock.last_open == NONE:
        clock.first_open = slot
    else:
        world.orders[clock.last_open].next = slot
    clock.last_open = slot


@inlined
def offer(world: World, courier: Record, slot: int, runner_up: int) -> None:
    order = world.orders[slot]
    order.status, order.runner_up = OrderStatus.OFFERED, runner_up
    courier.status, courier.order, courier.target = CourierStatus.OFFERED, slot, order.restaurant
    world.tally.offers += 1


@inlined
def withdraw(world: World, courier: Record) -> None:
    """Take back an offer, as if it had not been made."""
    world.orders[courier.order].status = OrderStatus.WAITING
    world.tally.offers -= 1
    make_idle(world.rules, courier)


@inlined
def accept(world: World, courier: Record) -> None:
    world.orders[courier.order].status = OrderStatus.ACCEPTED
    courier.status = CourierStatus.FETCHING


@inlined
def reject(world: World, index: int) -> None:
    courier = world.couriers[index]
    order, marks = world.orders[courier.order], world.rejected[courier.order]
    if order.rejections == 0:  # the marks are still those of the slot's last order
        for byte in range(len(marks)):
            marks[byte] = 0
    marks[index >> 3] |= 1 << (index & 7)
    order.rejections += 1
    order.status = OrderStatus.WAITING
    world.tally.rejections += 1
    make_idle(world.rules, courier)


@inlined
def has_rejected(world: World, index: int, slot: int) -> bool:
    if world.orders[slot].rejections == 0:
        return False
    return (world.rejected[slot, index >> 3] >> (index & 7)) & 1 == 1


@inlined
def travel(courier: Record, destination: int, arrival: int) -> None:
    courier.place, courier.free_at = destination, arrival


@inlined
def pick_up(world: World, courier: Record) -> None:
    order = world.orders[courier.order]
    order.status = OrderStatus.ON_BOARD
    courier.status, courier.target = CourierStatus.CARRYING, order.customer
    world.tally.picked_up += 1


@inlined
def drop_off(world: World, courier: Record) -> None:
    order, tally = world.orders[courier.order], world.tally
    tally.delivered += 1
    tally.delivered_by_trip[_trip_band(world.rules, order.trip)] += 1
    tally.delivery_time += courier.free_at - order.placed_at
    _release(world, courier.order)
    make_idle(world.rules, courier)


@inlined
def lapse(world: World, slot: int) -> None:
    world.tally.lost += 1
    _release(world, slot)


@inlined
def make_idle(rules: Record, courier: Record) -> None:
    courier.status, courier.order, courier.target = CourierStatus.IDLE, NONE, rules.hub


@inlined
def _release(world: World, slot: int) -> None:
    order = world.orders[slot]
    order.status = OrderStatus.GONE
    order.next, world.clock.first_unused = world.clock.first_unused, slot


@inlined
def _trip_band(rules: Record, trip: int) -> int:
    return int(trip >= rules.medium_trip) + int(trip >= rules.long_trip)
