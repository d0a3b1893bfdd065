"""Drafts of the couriers' queues: what they cost, and where an order would fit in them."""

import math
from typing import NamedTuple

import numpy as np

from couriergym.baselines.matching_outlook import OUTLOOK, cost_to_later_orders
from couriergym.world.city import NONE, travel_time
from couriergym.world.compiled import Array, Record, compiled, inlined, record
from couriergym.world.dispatch.routes import (
    LATE,
    delivery_time,
    fixed_stops,
    pick_up_time,
    try_route,
    write_insertion,
)
from couriergym.world.dispatch.state import MAX_STOPS, DayWorld

SHORTLIST = 12  # drafts in which an order is tried
MOST_LOOSE = 8  # orders out of their drafts at once
MOST_STOPS_CARRIED = 5  # passed with an order on board, where trips mix restaurants
RIDE_SHARE = 0.5  # in the shortlist's ranking, a minute's ride against a minute's delay
QUEUE_SHARE = 0.2  # and the delay that a courier's queue adds, since that queue may move

DRAFT = record(
    cost=np.float64,
    remoteness=np.float64,  # of the courier's own place
    position=np.int32,  # on the roster
    courier=np.int32,
    num_stops=np.int32,
    stops=(np.int32, MAX_STOPS),
)
NOTE = record(
    remoteness=np.float64,  # of the order's customer
    holder=np.int32,  # the draft that has it, or NONE
    num_listed=np.int32,  # NONE until its shortlist is needed
)
LISTED = record(draft=np.int32, rank=np.float32, least_cost=np.float32)
LOOSE = record(slot=np.int32, holder=np.int32)
SEARCH = record(
    random=np.uint64,
    work=np.int64,  # stops costed; the search's measure of time, and the same on any machine
    num_movable=np.int32,
    num_urgent=np.int32,
    num_loose=np.int32,
    num_saved=np.int32,
)


class Desk(NamedTuple):
    """Scratch space. Nothing in it outlasts a tick, so a plan depends on the world alone."""

    outlook: Array  # OUTLOOK[1]
    search: Array  # SEARCH[1]
    drafts: Array  # DRAFT[shifts], in the roster's order
    notes: Array  # NOTE[orders]
    shortlists: Array  # LISTED[orders, SHORTLIST]
    movable: Array  # int32[orders]: those that nobody has set off for, the urgent ones first
    loose: Array  # LOOSE[...]: the orders that a move has taken out, and from where
    saved: Array  # DRAFT[...]: the drafts that it has changed, as they were


def make_desk(shifts: int, orders: int) -> Desk:
    return Desk(
        np.zeros(1, OUTLOOK),
        np.zeros(1, SEARCH),
        np.zeros(shifts, DRAFT),
        np.zeros(orders, NOTE),
        np.zeros((orders, SHORTLIST), LISTED),
        np.zeros(orders, np.int32),
        np.zeros(MOST_LOOSE, LOOSE),
        np.zeros(2 * MOST_LOOSE, DRAFT),
    )


@inlined
def cost_of(world: DayWorld, desk: Desk, draft: Record, stops: Array, count: int) -> float:
    courier = world.couriers[draft.courier]
    wait, end_at = try_route(world, courier, stops, count)
    remote = desk.notes[stops[count - 1] >> 1].remoteness if count else draft.remoteness
    desk.search[0].work += count
    return wait + cost_to_later_orders(world, desk.outlook[0], courier, end_at, remote)


@inlined
def cheapest_fit(world: DayWorld, desk: Desk, draft: Record, slot: int) -> tuple[float, int, int]:
    """The least that an order adds to a draft, and where; infinite if that makes one late."""
    least, best_pick_up, best_drop_off = math.inf, NONE, NONE
    count, first = draft.num_stops, fixed_stops(world, world.couriers[draft.courier])
    for pick_up in range(first, count + 1 if count + 2 <= MAX_STOPS else 0):
        if world.rules.one_restaurant and _is_within_a_trip(draft, pick_up):
            continue
        for drop_off in range(pick_up, _last_drop_off(world, draft, slot, pick_up) + 1):
            length = write_insertion(world, draft, slot, pick_up, drop_off)
            added = cost_of(world, desk, draft, world.route, length) - draft.cost
            if added < min(least, LATE / 2):
                least, best_pick_up, best_drop_off = added, pick_up, drop_off
    return least, best_pick_up, best_drop_off


@inlined
def _is_within_a_trip(draft: Record, position: int) -> bool:
    if position == 0 or position == draft.num_stops:
        return False
    return draft.stops[position - 1] & 1 == 0 or draft.stops[position] & 1 == 1


@inlined
def _last_drop_off(world: DayWorld, draft: Record, slot: int, pick_up: int) -> int:
    if not world.rules.one_restaurant:
        return min(draft.num_stops, pick_up + MOST_STOPS_CARRIED)
    end = pick_up
    if end < draft.num_stops and _fetches_with(world, draft.stops[end], slot):
        end += 1
        while _is_within_a_trip(draft, end):
            end += 1
    return end


@inlined
def _fetches_with(world: DayWorld, stop: int, slot: int) -> bool:
    return stop & 1 == 0 and world.orders[stop >> 1].kitchen == world.orders[slot].kitchen


@inlined
def soonest_pick_up(world: DayWorld, courier: Record, order: Record) -> tuple[int, int, float]:
    """Were it the courier's next stop: the time, the ride, and the order's cost, or infinity."""
    rules = world.rules
    ride = travel_time(world.network, courier.place, order.restaurant)
    arrival = max(courier.expected_free_at, world.clock.now) + ride
    time = pick_up_time(rules, arrival, order.expected_ready_at)
    wait = delivery_time(rules, order, arrival) - order.placed_at
    in_time = time <= courier.off_at and wait <= rules.longest_wait
    return time, ride, order.weight * wait if in_time else math.inf


@compiled
def make_shortlist(world: DayWorld, desk: Desk, slot: int) -> None:
    """List the drafts whose couriers could fetch the order soonest, with the shortest ride."""
    order, listed, count = world.orders[slot], desk.shortlists[slot], 0
    for position in range(world.clock.num_on_roster):
        courier = world.couriers[world.roster[position]]
        time, ride, least_cost = soonest_pick_up(world, courier, order)
        is_full, worst = count == SHORTLIST, listed[SHORTLIST - 1].rank
        if least_cost == math.inf or (is_full and time - world.clock.now >= worst):
            continue
        rank = _rank(world, courier, slot, time, ride) - world.clock.now
        if is_full and rank >= worst:
            continue
        count += not is_full
        at = count - 1
        while at > 0 and rank < listed[at - 1].rank:
            listed[at] = listed[at - 1]
            at -= 1
        listed[at].draft, listed[at].rank, listed[at].least_cost = position, rank, least_cost
    desk.notes[slot].num_listed = count
    desk.search[0].work += world.clock.num_on_roster


@inlined
def _rank(world: DayWorld, courier: Record, slot: int, time: int, ride: int) -> float:
    order, first = world.orders[slot], time + RIDE_SHARE * ride
    if courier.num_stops == 0:
        return first
    for position in range(courier.num_stops):
        if _fetches_with(world, courier.stops[position], slot):
            return time
    ride = travel_time(world.network, courier.end_place, order.restaurant)
    time = pick_up_time(world.rules, courier.end_at + ride, order.expected_ready_at)
    last = time + RIDE_SHARE * ride
    return min(last, first + QUEUE_SHARE * (last - first))
