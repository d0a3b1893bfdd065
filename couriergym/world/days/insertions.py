"""Where an order's two stops fit best in a queue."""

import math
from typing import NamedTuple

from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, compiled, inlined
from couriergym.world.days.records import MAX_STOPS
from couriergym.world.days.routes import (
    cost_of_delivery,
    count_late,
    has_declined,
    has_room,
    last_fresh_leaving,
    last_leaving,
    leave_stop,
    walk,
)
from couriergym.world.days.state import Platform


class Ending(NamedTuple):
    """A dispatcher's prices on when and where a queue ends."""

    per_unit: float  # until the shift's end
    at_old_place: float
    at_new_place: float  # the inserted order's customer
    taper: float  # the share of a place's price that counts, per unit of the shift left


FREE_ENDING = Ending(0.0, 0.0, 0.0, 0.0)


class Insertion(NamedTuple):
    added_cost: float
    pick_up: int  # the stops go before these positions; NONE if there is no such insertion
    drop_off: int
    end_at: int


@compiled
def best_insertion(platform: Platform, courier: Record, queue: Record, slot: int) -> Insertion:
    """The least wait that an order adds to a queue; infinite if it makes a stop late."""
    cost = walk(platform, courier, queue.stops, queue.num_stops, platform.visits)
    return exact_insertion(platform, courier, queue, platform.visits, cost, slot)


@inlined
def exact_insertion(
    platform: Platform, courier: Record, queue: Record, visits: Array, cost: float, slot: int
) -> Insertion:
    """The same, given the queue's walk and its cost.

    The search takes a delay to stay the same along a queue. In traffic it may grow, so there the
    answer is walked.
    """
    best = cheapest_insertion(platform, courier, queue, visits, slot, math.inf, FREE_ENDING)
    if best.pick_up == NONE or not platform.rules.has_traffic:
        return best
    stops = platform.route
    count = write_insertion(stops, queue, slot, best.pick_up, best.drop_off)
    new_cost = walk(platform, courier, stops, count, platform.visits)
    if count_late(new_cost) > count_late(cost):
        return Insertion(math.inf, NONE, NONE, 0)
    return Insertion(new_cost - cost, best.pick_up, best.drop_off, platform.visits[count].leaves_at)


@inlined
def cost_of_ending(ending: Ending, courier: Record, end_at: int, at_place: float) -> float:
    left = max(0, courier.off_at - end_at)
    return at_place * min(1.0, left * ending.taper) - ending.per_unit * left


@inlined
def cheapest_insertion(
    platform: Platform,
    courier: Record,
    queue: Record,
    visits: Array,
    slot: int,
    limit: float,
    ending: Ending,
) -> Insertion:
    """The best that adds under `limit` and makes no stop late. `visits` is the queue's walk.

    Detours only ever delay later stops, so most positions are ruled out before they are costed.
    """
    rules, order, count = platform.rules, platform.orders[slot], queue.num_stops
    best, last = Insertion(limit, NONE, NONE, 0), visits[count]
    if count + 2 > MAX_STOPS or has_declined(courier, order):
        return best
    before = cost_of_ending(ending, courier, last.leaves_at, ending.at_old_place)
    at_best = min(ending.at_old_place, ending.at_new_place)
    soonest_end = last.leaves_at + max(0, order.expected_hand_over - last.waited)
    saving = before - cost_of_ending(ending, courier, soonest_end, at_best)
    fetch, deliver, last_leg = 2 * slot, 2 * slot + 1, order.trip + order.expected_hand_over
    due_at = last_leaving(rules, courier, order, deliver)
    latest = min(last_leaving(rules, courier, order, fetch), due_at - last_leg)
    for pick_up in range(count, -1, -1):
        start = visits[pick_up]
        joins_bundle = start.kitchen == order.kitchen
        time = start.leaves_at + rules.pick_up_service * (not joins_bundle)
        if cost_of_delivery(order, time + last_leg) - saving >= best.added_cost or time > latest:
            continue
        if not has_room(rules, courier, start.load, joins_bundle):
            continue
        time = leave_stop(platform, courier, fetch, start.leaves_at, start.place, start.kitchen)[0]
        own = cost_of_delivery(order, time + last_leg)
        if own - saving >= best.added_cost or time > latest:
            continue
        place, detour, others = order.restaurant, 0, 0.0
        limit_at = min(due_at, last_fresh_leaving(rules, order, time))
        if pick_up < count:
            if rules.one_restaurant and start.load > 0 and visits[pick_up + 1].kitchen != NONE:
                continue
            detour = _delay(platform, courier, queue, visits, pick_up, time, place, order.kitchen)
            delay = max(0, detour + order.expected_hand_over - (last.waited - start.waited))
            own += cost_of_ending(ending, courier, last.leaves_at + delay, at_best) - before
            if own + _knock_on(visits, pick_up + 1, count, detour)[0] >= best.added_cost:
                continue
        for drop_off in range(pick_up, count + 1):
            if drop_off > pick_up:
                passed = visits[drop_off]
                if passed.kitchen != NONE and not has_room(rules, courier, passed.load, False):
                    break
                if passed.kitchen == order.kitchen and drop_off == pick_up + 1:
                    break  # a bundle is joined at its end
                delay = max(0, detour - (passed.waited - visits[pick_up + 1].waited))
                time, place = passed.leaves_at + delay, passed.place
                others += passed.weight * delay
            end_at = leave_stop(platform, courier, deliver, time, place, NONE)[0]
            added, at_place = others + cost_of_delivery(order, end_at), ending.at_new_place
            if end_at > limit_at or added - saving >= best.added_cost:
                break
            if drop_off < count:
                delay = _delay(
                    platform, courier, queue, visits, drop_off, end_at, order.customer, NONE
                )
                cost, delay = _knock_on(visits, drop_off + 1, count, delay)
                added, end_at, at_place = added + cost, last.leaves_at + delay, ending.at_old_place
            added += cost_of_ending(ending, courier, end_at, at_place) - before
            if added < best.added_cost:
                best = Insertion(added, pick_up, drop_off, end_at)
    return best


@inlined
def _delay(
    platform: Platform,
    courier: Record,
    queue: Record,
    visits: Array,
    position: int,
    time: int,
    place: int,
    kitchen: int,
) -> int:
    """How much later the stop at `position` is left, by a courier who comes from elsewhere."""
    leaves_at = leave_stop(platform, courier, queue.stops[position], time, place, kitchen)[0]
    return leaves_at - visits[position + 1].leaves_at


@inlined
def _knock_on(visits: Array, first: int, last: int, delay: int) -> tuple[float, int]:
    """What a delay to one visit costs, and how much of it the waits for food leave at the end."""
    cost, remaining = 0.0, 0
    for position in range(first, last + 1):
        visit = visits[position]
        remaining = delay - (visit.waited - visits[first].waited)
        if remaining <= 0:
            return cost, 0
        if remaining > visit.spare >= 0:  # a stop that is late already cannot be made so
            return math.inf, 0
        cost += visit.weight * remaining
    return cost, remaining


@inlined
def write_insertion(route: Array, queue: Record, slot: int, pick_up: int, drop_off: int) -> int:
    """Put the queue, with an order's stops before those positions, in `route`, which may be it."""
    for position in range(queue.num_stops - 1, -1, -1):
        shift = int(position >= pick_up) + int(position >= drop_off)
        route[position + shift] = queue.stops[position]
    route[pick_up], route[drop_off + 1] = 2 * slot, 2 * slot + 1
    return queue.num_stops + 2
