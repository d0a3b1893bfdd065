"""Drafts of the couriers' queues: what they cost, and where an order would fit in them."""

import math
from typing import NamedTuple

import numpy as np

from couriergym.baselines.dispatch.matching.demand_estimate import OUTLOOK, ending_of
from couriergym.world.actions import OrderStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, compiled, inlined, record
from couriergym.world.days.courier_arrays import (
    FREE_AT,
    KEY,
    OFF_AT,
    RANKED,
    RIDE,
    make_boards,
    measure_rides,
    rank_columns,
)
from couriergym.world.days.insertions import Insertion, cheapest_insertion, cost_of_ending
from couriergym.world.days.routes import delivery_time, least_cost, pick_up_time, walk
from couriergym.world.days.state import MAX_STOPS, VISIT, DayWorld

SHORTLIST = 12  # drafts in which an order is tried
MOST_LOOSE = 8  # orders out of their drafts at once
RIDE_SHARE = 0.5  # in the shortlist's ranking, a minute's ride against a minute's delay
QUEUE_SHARE = 0.2  # and the delay that a courier's queue adds, since that queue may move
_RANKED_PER_STOP = 8  # couriers ranked in the time that one stop is costed

DRAFT = record(
    cost=np.float64,
    remoteness=np.float64,  # of the courier's own place
    end_remoteness=np.float64,  # of where its stops end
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
LISTED = record(draft=np.int32, least_cost=np.float32)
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
    visits: Array  # VISIT[shifts, MAX_STOPS + 1]: each draft's walk
    boards: Array  # where couriers are, and where their queues end
    ranked: Array  # RANKED[SHORTLIST]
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
        np.zeros((shifts, MAX_STOPS + 1), VISIT),
        make_boards(2, shifts),
        np.zeros(SHORTLIST, RANKED),
        np.zeros(orders, NOTE),
        np.zeros((orders, SHORTLIST), LISTED),
        np.zeros(orders, np.int32),
        np.zeros(MOST_LOOSE, LOOSE),
        np.zeros(2 * MOST_LOOSE, DRAFT),
    )


@inlined
def measure(world: DayWorld, desk: Desk, draft: Record) -> float:
    """Cost a draft whose stops have changed. Returns how much its cost rose."""
    courier, visits = world.couriers[draft.courier], desk.visits[draft.position]
    count, before = draft.num_stops, draft.cost
    remote = desk.notes[draft.stops[count - 1] >> 1].remoteness if count else draft.remoteness
    ending = ending_of(world, desk.outlook[0], remote, remote)
    draft.cost, draft.end_remoteness = walk(world, courier, draft.stops, count, visits), remote
    draft.cost += cost_of_ending(ending, courier, visits[count].leaves_at, ending.at_old_place)
    return draft.cost - before


@inlined
def cheapest_fit(world: DayWorld, desk: Desk, position: int, slot: int, limit: float) -> Insertion:
    draft, visits = desk.drafts[position], desk.visits[position]
    ending = ending_of(world, desk.outlook[0], draft.end_remoteness, desk.notes[slot].remoteness)
    desk.search[0].work += 1 + draft.num_stops
    return cheapest_insertion(
        world, world.couriers[draft.courier], draft, visits, slot, limit, ending
    )


@compiled
def make_shortlist(world: DayWorld, desk: Desk, slot: int) -> None:
    """List the drafts whose couriers could fetch the order soonest, with the shortest ride."""
    rules, order, count = world.rules, world.orders[slot], world.clock.num_on_roster
    here, there = desk.boards[0], desk.boards[1]
    measure_rides(world.network, here, count, order.restaurant)
    measure_rides(world.network, there, count, order.restaurant)
    rides, free_at, off_at, keys = here[RIDE], here[FREE_AT], here[OFF_AT], here[KEY]
    later_rides, end_at, ready_at = there[RIDE], there[FREE_AT], order.expected_ready_at
    spare = order.deadline - delivery_time(rules, order, 0)
    latest = pick_up_time(rules, 0, ready_at) + spare
    for column in range(count):
        ride, later_ride = rides[column], later_rides[column]
        time = pick_up_time(rules, free_at[column] + ride, ready_at)
        first = time + RIDE_SHARE * ride
        last = pick_up_time(rules, end_at[column] + later_ride, ready_at) + RIDE_SHARE * later_ride
        rank = min(last, first + QUEUE_SHARE * (last - first))
        keys[column] = rank if time <= min(off_at[column], latest) else math.inf
    other = world.kitchens[order.kitchen].last_open
    while other != NONE:
        if world.orders[other].status == OrderStatus.OFFERED:  # it could join that bundle
            column = world.couriers[world.orders[other].courier].position
            if keys[column] < math.inf:
                keys[column] = pick_up_time(rules, free_at[column] + rides[column], ready_at)
        other = world.orders[other].previous_here
    desk.notes[slot].num_listed = rank_columns(here, count, desk.ranked)
    for rank in range(desk.notes[slot].num_listed):
        column, listed = desk.ranked[rank].column, desk.shortlists[slot, rank]
        listed.draft = column
        listed.least_cost = least_cost(rules, order, int(free_at[column] + rides[column]))
    desk.search[0].work += count // _RANKED_PER_STOP
