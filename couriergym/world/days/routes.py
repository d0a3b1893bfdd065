"""What a queue of stops is expected to cost. Nothing here changes the platform."""

import math

from couriergym.world.actions import CourierStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, inlined
from couriergym.world.days.records import NEVER
from couriergym.world.days.state import Platform
from couriergym.world.days.travel import travel_time

# Added to a cost for each pick-up after the shift and each delivery past its limit. It is finite
# because delays can make a queue late, and late queues must still compare.
LATE = 1e12


@inlined
def count_late(cost: float) -> int:
    return int(cost / LATE + 0.5)


@inlined
def first_bundle(platform: Platform, courier: Record) -> int:
    """How many pick-ups at one restaurant a courier's queue begins with."""
    stops, size = courier.stops, 0
    while size < courier.num_stops and stops[size] & 1 == 0:
        if platform.orders[stops[size] >> 1].kitchen != platform.orders[stops[0] >> 1].kitchen:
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
    """The soonest expected delivery of an order whose courier arrives for it then."""
    leaving = after(pick_up_time(rules, arrival, order.expected_ready_at), rules.pick_up_service)
    return leaving + order.trip + order.expected_hand_over // 2


@inlined
def least_delivery_time(rules: Record, order: Record) -> int:
    return delivery_time(rules, order, order.placed_at)


@inlined
def least_cost(rules: Record, order: Record, arrival: int) -> float:
    """The tip-weighted wait until that delivery."""
    return order.weight * (delivery_time(rules, order, arrival) - order.placed_at)


@inlined
def is_on_shift(platform: Platform, courier: Record) -> bool:
    return platform.clock.now <= courier.off_at


@inlined
def is_idle(courier: Record) -> bool:
    """With nothing to fetch or deliver. It may still be leaving a customer, or repositioning."""
    return courier.num_stops == 0 and courier.status == CourierStatus.IDLE


@inlined
def stands_still(platform: Platform, courier: Record) -> bool:
    return courier.status == CourierStatus.IDLE and courier.expected_free_at <= platform.clock.now


@inlined
def has_room(rules: Record, courier: Record, load: int, joins_bundle: bool) -> bool:
    """Whether a courier with this load may pick up another order."""
    return load < courier.capacity and (load == 0 or joins_bundle or not rules.one_restaurant)


@inlined
def has_declined(courier: Record, order: Record) -> bool:
    for number in range(order.num_declines):
        if order.declined_by[number] == courier.person:
            return True
    return False


@inlined
def leave_stop(
    platform: Platform, courier: Record, stop: int, time: int, place: int, kitchen: int
) -> tuple[int, int]:
    """When a stop is expected to be left, and the wait for food there, after such a visit."""
    order, service = platform.orders[stop >> 1], platform.rules.pick_up_service
    if stop & 1:
        ride = travel_time(platform, courier, place, order.customer, time)
        return time + ride + order.expected_hand_over, 0
    if order.kitchen != kitchen:  # a bundle takes one service
        time += travel_time(platform, courier, place, order.restaurant, time) + service
    wait = max(0, after(order.expected_ready_at, service) - time)
    return time + wait, wait


@inlined
def last_leaving(rules: Record, courier: Record, order: Record, stop: int) -> int:
    """A stop left after this is late."""
    if stop & 1:
        return after(order.deadline, order.expected_hand_over)
    return after(courier.off_at, rules.pick_up_service)


@inlined
def last_fresh_leaving(rules: Record, order: Record, left_restaurant_at: int) -> int:
    """A drop-off left after this kept the food on board too long."""
    picked_up_at = left_restaurant_at - after(0, rules.pick_up_service)
    return after(picked_up_at + rules.longest_on_board, order.expected_hand_over)


@inlined
def cost_of_delivery(order: Record, leaves_at: int) -> float:
    return order.weight * (leaves_at - after(order.placed_at, order.expected_hand_over))


@inlined
def walk(platform: Platform, courier: Record, stops: Array, count: int, visits: Array) -> float:
    """The tip-weighted wait that these stops are expected to cost; `visits` gets the details.

    Infinite if the courier has no room for an order, or has declined it; see also `LATE`.
    Pick-ups must precede their drop-offs.
    """
    rules = platform.rules
    time, place = max(courier.expected_free_at, platform.clock.now), courier.place
    kitchen, load, waited, cost = NONE, courier.load, 0, 0.0
    for position in range(count + 1):
        visit = visits[position]
        if position > 0:
            stop = stops[position - 1]
            order = platform.orders[stop >> 1]
            time, wait = leave_stop(platform, courier, stop, time, place, kitchen)
            latest = last_leaving(rules, courier, order, stop)
            if stop & 1:
                place, kitchen, load, visit.weight = order.customer, NONE, load - 1, order.weight
                cost += cost_of_delivery(order, time)
                if rules.longest_on_board != NEVER:
                    latest = min(latest, _fresh_limit(rules, order, stops, position - 1, visits))
            elif has_declined(courier, order):
                return math.inf
            elif has_room(rules, courier, load, order.kitchen == kitchen):
                place, kitchen, load, visit.weight = order.restaurant, order.kitchen, load + 1, 0.0
            else:
                return math.inf
            visit.spare = latest - time
            cost, waited = cost + LATE * (visit.spare < 0), waited + wait
        visit.leaves_at, visit.waited, visit.load = time, waited, load
        visit.place, visit.kitchen = place, kitchen
    return cost


@inlined
def _fresh_limit(rules: Record, order: Record, stops: Array, drop_off: int, visits: Array) -> int:
    pick_up = find(stops, drop_off, stops[drop_off] - 1)
    if pick_up == NONE:
        return after(order.fresh_until, order.expected_hand_over)
    return last_fresh_leaving(rules, order, visits[pick_up + 1].leaves_at)


@inlined
def find(stops: Array, count: int, stop: int) -> int:
    for position in range(count):
        if stops[position] == stop:
            return position
    return NONE


@inlined
def strike_order(queue: Record, slot: int) -> None:
    """Take an order's stops out of any record that has `stops` and `num_stops`."""
    kept = 0
    for position in range(queue.num_stops):
        queue.stops[kept] = queue.stops[position]
        kept += queue.stops[kept] >> 1 != slot
    queue.num_stops = kept
