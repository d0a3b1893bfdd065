"""Candidate routes, one for each courier: what they cost, and where an order would fit in them."""

import math
from typing import NamedTuple

import numpy as np

from couriergym.baselines.dispatch.matching.demand_estimate import DEMAND, ending_of
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, compiled, inlined, record
from couriergym.world.days.courier_arrays import (
    FREE_AT,
    KEY,
    OFF_AT,
    RANKED,
    RIDE,
    make_courier_arrays,
    measure_rides,
    rank_columns,
)
from couriergym.world.days.insertions import Insertion, cheapest_insertion, cost_of_ending
from couriergym.world.days.records import MAX_STOPS, VISIT, Stage
from couriergym.world.days.routes import delivery_time, least_cost, pick_up_time, walk
from couriergym.world.days.state import Platform

SHORTLIST = 12  # routes in which an order is tried
MOST_LOOSE = 8  # orders out of their routes at once
RIDE_SHARE = 0.5  # in the shortlist's ranking, a minute's ride against a minute's delay
QUEUE_SHARE = 0.2  # and the delay that a courier's queue adds, since that queue may move
_RANKED_PER_STOP = 8  # couriers ranked in the time that one stop is costed

CANDIDATE_ROUTE = record(
    cost=np.float64,
    remoteness=np.float64,  # of the courier's own place
    end_remoteness=np.float64,  # of where its stops end
    end_at=np.int64,
    end_place=np.uint32,
    position=np.int32,  # on the roster
    courier=np.int32,
    num_stops=np.int32,
    stops=(np.int32, MAX_STOPS),
)
NOTE = record(
    remoteness=np.float64,  # of the order's customer
    holder=np.int32,  # the route that has it, or NONE
    num_listed=np.int32,  # NONE until its shortlist is needed
)
LISTED = record(route=np.int32, least_cost=np.float32)
LOOSE = record(slot=np.int32, holder=np.int32)
SEARCH = record(
    random=np.uint64,
    work=np.int64,  # stops costed; the search's measure of time, and the same on any machine
    num_movable=np.int32,
    num_urgent=np.int32,
    num_loose=np.int32,
    num_saved=np.int32,
)


class Workspace(NamedTuple):
    """Scratch space. Nothing in it outlasts a tick, so a plan depends on the platform alone."""

    demand: Array  # DEMAND[1]
    search: Array  # SEARCH[1]
    routes: Array  # CANDIDATE_ROUTE[shifts], in the roster's order
    visits: Array  # VISIT[shifts, MAX_STOPS + 1]: each route's walk
    courier_arrays: Array  # where couriers are, and where their queues end
    ranked: Array  # RANKED[SHORTLIST]
    notes: Array  # NOTE[orders]
    shortlists: Array  # LISTED[orders, SHORTLIST]
    movable: Array  # int32[orders]: those that nobody has set off for, the urgent ones first
    loose: Array  # LOOSE[...]: the orders that a move has taken out, and from where
    saved: Array  # CANDIDATE_ROUTE[...]: the routes that it has changed, as they were


def make_workspace(shifts: int, orders: int) -> Workspace:
    return Workspace(
        np.zeros(1, DEMAND),
        np.zeros(1, SEARCH),
        np.zeros(shifts, CANDIDATE_ROUTE),
        np.zeros((shifts, MAX_STOPS + 1), VISIT),
        make_courier_arrays(2, shifts),
        np.zeros(SHORTLIST, RANKED),
        np.zeros(orders, NOTE),
        np.zeros((orders, SHORTLIST), LISTED),
        np.zeros(orders, np.int32),
        np.zeros(MOST_LOOSE, LOOSE),
        np.zeros(2 * MOST_LOOSE, CANDIDATE_ROUTE),
    )


@inlined
def copy_queue_ends(platform: Platform, workspace: Workspace) -> None:
    for position in range(platform.clock.num_on_roster):
        route, courier = workspace.routes[position], platform.couriers[platform.roster[position]]
        route.courier, route.position = platform.roster[position], position
        route.end_at, route.end_place = courier.end_at, courier.end_place
        route.num_stops = courier.num_stops


@inlined
def measure(platform: Platform, workspace: Workspace, route: Record) -> float:
    """Cost a route whose stops have changed. Returns how much its cost rose."""
    courier, visits = platform.couriers[route.courier], workspace.visits[route.position]
    count, before = route.num_stops, route.cost
    remote = workspace.notes[route.stops[count - 1] >> 1].remoteness if count else route.remoteness
    ending = ending_of(platform, workspace.demand[0], remote, remote)
    route.cost, route.end_remoteness = walk(platform, courier, route.stops, count, visits), remote
    route.cost += cost_of_ending(ending, courier, visits[count].leaves_at, ending.at_old_place)
    return route.cost - before


@inlined
def cheapest_fit(
    platform: Platform, workspace: Workspace, position: int, slot: int, limit: float
) -> Insertion:
    route, visits = workspace.routes[position], workspace.visits[position]
    ending = ending_of(
        platform, workspace.demand[0], route.end_remoteness, workspace.notes[slot].remoteness
    )
    workspace.search[0].work += 1 + route.num_stops
    return cheapest_insertion(
        platform, platform.couriers[route.courier], route, visits, slot, limit, ending
    )


@compiled
def make_shortlist(platform: Platform, workspace: Workspace, slot: int) -> None:
    """List the routes whose couriers could fetch the order soonest, with the shortest ride."""
    rules, order, count = platform.rules, platform.orders[slot], platform.clock.num_on_roster
    here, there = workspace.courier_arrays[0], workspace.courier_arrays[1]
    measure_rides(platform, here, count, order)
    measure_rides(platform, there, count, order)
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
    other = platform.kitchens[order.kitchen].last_open
    while other != NONE:
        if platform.orders[other].stage in (Stage.ASSIGNED, Stage.ACCEPTED):  # a bundle to join
            column = platform.couriers[platform.orders[other].courier].position
            if keys[column] < math.inf:
                keys[column] = pick_up_time(rules, free_at[column] + rides[column], ready_at)
        other = platform.orders[other].previous_here
    workspace.notes[slot].num_listed = rank_columns(keys, count, workspace.ranked)
    for rank in range(workspace.notes[slot].num_listed):
        column, listed = workspace.ranked[rank].column, workspace.shortlists[slot, rank]
        listed.route = column
        listed.least_cost = least_cost(rules, order, int(free_at[column] + rides[column]))
    workspace.search[0].work += count // _RANKED_PER_STOP
