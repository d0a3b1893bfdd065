"""The dispatcher's seat: what a queue of stops would cost, and how queues are changed."""

import math

from couriergym.world.actions import CourierStatus, OrderStatus
from couriergym.world.city import NONE, travel_time
from couriergym.world.compiled import Array, Record, compiled, inlined
from couriergym.world.days.state import DayWorld

# Added to a cost for each pick-up after the shift and each delivery past the maximum. It is finite
# because delays can make a queue late, and late queues must still compare.
LATE = 1e12


@inlined
def first_bundle(world: DayWorld, courier: Record) -> int:
    """How many pick-ups at one restaurant a courier's queue begins with."""
    stops, size = courier.stops, 0
    while size < courier.num_stops and stops[size] & 1 == 0:
        if world.orders[stops[size] >> 1].kitchen != world.orders[stops[0] >> 1].kitchen:
            break
        size += 1
    return size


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
def least_cost(rules: Record, order: Record, arrival: int) -> float:
    """The tip-weighted wait until that delivery."""
    return order.weight * (delivery_time(rules, order, arrival) - order.placed_at)


@inlined
def is_on_shift(world: DayWorld, courier: Record) -> bool:
    return world.clock.now <= courier.off_at


@inlined
def is_idle(courier: Record) -> bool:
    """With nothing to fetch or deliver. It may still be leaving a door, or repositioning."""
    return courier.num_stops == 0 and courier.status == CourierStatus.IDLE


@inlined
def expect(world: DayWorld, order: Record, delivered_at: int) -> None:
    world.tally.delay += order.weight * (delivered_at - order.expected_at)
    order.expected_at = delivered_at


@inlined
def has_room(rules: Record, load: int, joins_bundle: bool) -> bool:
    """Whether a courier with this load may pick up another order."""
    return load < rules.capacity and (load == 0 or joins_bundle or not rules.one_restaurant)


@inlined
def leave_stop(world: DayWorld, stop: int, time: int, place: int, kitchen: int) -> tuple[int, int]:
    """When a stop is expected to be left, and the wait for food there, after such a visit."""
    order, service = world.orders[stop >> 1], world.rules.pick_up_service
    if stop & 1:
        ride = travel_time(world.network, place, order.customer)
        return time + ride + order.expected_hand_over, 0
    if order.kitchen != kitchen:  # a bundle takes one service
        time += travel_time(world.network, place, order.restaurant) + service
    wait = max(0, after(order.expected_ready_at, service) - time)
    return time + wait, wait


@inlined
def last_leaving(rules: Record, courier: Record, order: Record, stop: int) -> int:
    """A stop left after this is late."""
    if stop & 1:
        return after(order.deadline, order.expected_hand_over)
    return after(courier.off_at, rules.pick_up_service)


@inlined
def cost_of_delivery(order: Record, leaves_at: int) -> float:
    return order.weight * (leaves_at - after(order.placed_at, order.expected_hand_over))


@inlined
def walk(world: DayWorld, courier: Record, stops: Array, count: int, visits: Array) -> float:
    """The tip-weighted wait that these stops are expected to cost; `visits` gets the details.

    Infinite if the load breaks the rules; see also `LATE`. Pick-ups must precede their drop-offs.
    """
    time, place = max(courier.expected_free_at, world.clock.now), courier.place
    kitchen, load, waited, cost = NONE, courier.load, 0, 0.0
    for position in range(count + 1):
        visit = visits[position]
        if position > 0:
            stop = stops[position - 1]
            order = world.orders[stop >> 1]
            time, wait = leave_stop(world, stop, time, place, kitchen)
            if stop & 1:
                place, kitchen, load, visit.weight = order.customer, NONE, load - 1, order.weight
                cost += cost_of_delivery(order, time)
            elif has_room(world.rules, load, order.kitchen == kitchen):
                place, kitchen, load, visit.weight = order.restaurant, order.kitchen, load + 1, 0.0
            else:
                return math.inf
            visit.spare = last_leaving(world.rules, courier, order, stop) - time
            cost, waited = cost + LATE * (visit.spare < 0), waited + wait
        visit.leaves_at, visit.waited, visit.load = time, waited, load
        visit.place, visit.kitchen = place, kitchen
    return cost


@compiled
def refresh(world: DayWorld, courier: Record) -> None:
    """Bring what is expected of the courier's own queue up to date."""
    visits, count = world.visits, courier.num_stops
    courier.cost = walk(world, courier, courier.stops, count, visits)
    courier.sets_off_at = visits[0].leaves_at + visits[first_bundle(world, courier)].waited
    courier.end_at, courier.end_place = visits[count].leaves_at, visits[count].place
    for position in range(count):
        if courier.stops[position] & 1:
            order = world.orders[courier.stops[position] >> 1]
            at_door = after(0, order.expected_hand_over)
            expect(world, order, visits[position + 1].leaves_at - at_door)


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
    courier, clock = world.couriers[index], world.clock
    clock.num_idle -= is_idle(courier)
    for position in range(courier.num_stops):
        stop = courier.stops[position]
        order = world.orders[stop >> 1]
        if stop & 1 == 0 and order.courier == index and find(stops, count, stop) == NONE:
            order.status, order.courier = OrderStatus.WAITING, NONE
            clock.num_waiting += 1
    for position in range(count):
        stop = courier.stops[position] = stops[position]
        order = world.orders[stop >> 1]
        if stop & 1 == 0 and order.courier != index:
            clock.num_waiting -= order.status == OrderStatus.WAITING
            order.status, order.courier = OrderStatus.OFFERED, index
            order.assigned_at = clock.now
    courier.num_stops = count
    clock.num_idle += is_idle(courier)
    refresh(world, courier)
