"""Brings a world to a moment in the middle of its day, from what a platform knows then."""

import math

import numpy as np

from couriergym.errors import InputError
from couriergym.world.actions import CourierStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, bind, inlined, kernel, record
from couriergym.world.days.driving import set_off_to_customer, set_off_to_fetch
from couriergym.world.days.insertions import best_insertion, write_insertion
from couriergym.world.days.placing import PlacedDay
from couriergym.world.days.plans import ROUTE
from couriergym.world.days.queues import refresh
from couriergym.world.days.records import MAX_DECLINES, MAX_STOPS, Stage
from couriergym.world.days.routes import after, first_bundle, walk
from couriergym.world.days.state import Platform, Platforms, Truth, Truths, platform_at, truth_at
from couriergym.world.days.ticks import age_orders, place_orders, revise_couriers, start_shift
from couriergym.world.progress import OrderProgress, Progress

# A courier's numbered stops that it has not set off for, and its times, or NONE.
_KNOWN = record(ROUTE, seen_at=np.int64, free_at=np.int64, sets_off_at=np.int64)


def resume(platforms: Platforms, truths: Truths, placed: PlacedDay, progress: Progress) -> None:
    """The one world has just been loaded with `placed`, whose orders are all placed by now."""

    def units(seconds: Array) -> Array:
        return np.nan_to_num(placed.units(seconds), nan=NONE).astype(np.int64)

    given, clock, count = progress.orders, platforms.clocks[0], len(progress.couriers.seen_at)
    clock["now"], clock["moves_left"] = placed.units(progress.now), count
    indices = np.argsort(truths.shifts["row"][0, : len(placed.day.couriers)])[:count]
    bind(_reveal, platforms, truths, indices)()
    orders, couriers = platforms.orders[0, : len(given.stage)], platforms.couriers[0]
    is_open = given.stage < Stage.DELIVERED
    orders["stage"], orders["courier"] = given.stage, np.append(indices, NONE)[given.courier]
    orders["assigned_at"], orders["fresh_until"] = map(
        units, (given.assigned_at, given.fresh_until)
    )
    expected = np.maximum(orders["expected_ready_at"], units(given.overdue_from))
    orders["expected_ready_at"] = np.where(
        np.isnan(given.ready_at), expected, units(given.ready_at)
    )
    for slot in np.flatnonzero(given.declined_by.astype(bool)):
        persons = given.declined_by[slot][:MAX_DECLINES]  # each has one shift, whose row it is
        orders["declined_by"][slot, : len(persons)] = persons
        orders["num_declines"][slot] = len(persons)
    platforms.tallies["num_open"], clock["open_weight"] = (
        is_open.sum(),
        orders["weight"][is_open].sum(),
    )

    known = np.zeros(len(couriers), _KNOWN)
    for name in "seen_at", "free_at", "sets_off_at":
        known[name][indices] = units(getattr(progress.couriers, name))
    couriers["status"][indices[progress.couriers.rides_in_vain]] = CourierStatus.FETCHING
    np.add.at(couriers["load"], orders["courier"][given.stage == Stage.ON_BOARD], 1)
    _check_room(placed, given, couriers[indices])
    unnumbered = _write_stops(given, orders["courier"], couriers, known)
    bind(_resume, platforms, truths, known, unnumbered, orders["fresh_until"].copy())()
    at_work = couriers[indices]
    clock["num_idle"] = (
        (at_work["num_stops"] == 0) & (at_work["status"] == CourierStatus.IDLE)
    ).sum()
    for row in np.flatnonzero(np.isinf(at_work["cost"]) | (at_work["load"] > at_work["capacity"])):
        raise InputError(
            f"courier {placed.day.couriers.ids[row]!r} cannot make its stops in that sequence: it "
            f"carries at most {at_work['capacity'][row]} orders"
            + ", from one restaurant"
            * placed.day.terms.one_restaurant_bundles
        )


def _check_room(placed: PlacedDay, given: OrderProgress, at_work: Array) -> None:
    ids, is_held = placed.day.couriers.ids, given.courier != NONE
    for row in np.flatnonzero(at_work["load"] > at_work["capacity"]):
        raise InputError(
            f"courier {ids[row]!r} has {at_work['load'][row]} orders on board, and a capacity of "
            f"{at_work['capacity'][row]}. Mark those that are delivered, or give its capacity."
        )
    stops = 2 - (given.stage == Stage.ON_BOARD) - given.under_way
    counts = np.bincount(given.courier[is_held], stops[is_held])
    for row in np.flatnonzero(counts > MAX_STOPS):
        raise InputError(
            f"courier {ids[row]!r} has {counts[row]:.0f} stops to make, and a queue holds at most "
            f"{MAX_STOPS}. Mark the orders that are picked up or delivered."
        )


def _write_stops(given: OrderProgress, holders: Array, couriers: Array, known: Array) -> Array:
    """Queues get the stops under way, and `known` the numbered ones. Returns the others' first."""
    held = np.flatnonzero(holders != NONE)
    stops = np.concatenate([2 * held[given.stage[held] != Stage.ON_BOARD], 2 * held + 1])
    slots, is_drop_off = stops >> 1, stops & 1 == 1
    is_next = is_drop_off == (given.stage[slots] == Stage.ON_BOARD)
    is_begun = given.under_way[slots] & is_next
    ranks = np.where(is_drop_off, given.drop_off_stop[slots], given.pick_up_stop[slots])
    for queues, chosen in (couriers, is_begun), (known, ~is_begun & ~np.isnan(ranks)):
        for stop in stops[chosen][np.argsort(ranks[chosen], kind="stable")].tolist():
            queue = queues[holders[stop >> 1]]
            queue["stops"][queue["num_stops"]] = stop
            queue["num_stops"] += 1
    left = np.isnan(ranks) & ~is_begun & (is_next | given.under_way[slots])
    return np.ascontiguousarray(stops[left][np.argsort(~is_drop_off[left], kind="stable")])


@kernel
def _reveal(platforms: Platforms, truths: Truths, indices: Array) -> None:
    platform, truth = platform_at(platforms, 0), truth_at(truths, 0)
    for position in range(len(indices)):
        start_shift(platform, truth, indices[position])
    place_orders(platform, truth)


@kernel
def _resume(
    platforms: Platforms, truths: Truths, known: Array, unnumbered: Array, fresh_until: Array
) -> None:
    platform, truth = platform_at(platforms, 0), truth_at(truths, 0)
    roster, now = platform.roster[: platform.clock.num_on_roster], platform.clock.now
    for index in roster:
        courier, own = platform.couriers[index], known[index]
        if courier.num_stops > 0:
            _set_off(platform, truth, courier, own.seen_at)
        else:
            courier.expected_free_at = own.seen_at if own.seen_at > now else 0
        if own.free_at != NONE:
            courier.expected_free_at = own.free_at
        if courier.status == CourierStatus.CARRYING:
            order = platform.orders[courier.order]
            order.expected_at = courier.expected_free_at - after(0, order.expected_hand_over)
        courier.num_stops = own.num_stops
        for position in range(own.num_stops):
            courier.stops[position] = own.stops[position]
    for slot in range(len(fresh_until)):
        if fresh_until[slot] != NONE:
            platform.orders[slot].fresh_until = fresh_until[slot]
    for stop in unnumbered:
        _insert(platform, platform.couriers[platform.orders[stop >> 1].courier], stop)
    for index in roster:
        courier, own = platform.couriers[index], known[index]
        if own.seen_at < now and own.free_at == NONE and _must_have_left(platform, courier):
            assigned_at = platform.orders[courier.stops[0] >> 1].assigned_at
            if courier.stops[0] & 1 or assigned_at != NONE:
                _set_off(platform, truth, courier, max(own.seen_at, assigned_at))
        refresh(platform, courier)
    age_orders(platform, truth)
    revise_couriers(platform)
    for index in roster:
        if known[index].sets_off_at != NONE:
            platform.couriers[index].sets_off_at = known[index].sets_off_at


@inlined
def _set_off(platform: Platform, truth: Truth, courier: Record, departure: int) -> None:
    courier.sets_off_at = departure
    if courier.stops[0] & 1:
        set_off_to_customer(platform, truth, courier)
    else:
        set_off_to_fetch(platform, truth, courier)


@inlined
def _must_have_left(platform: Platform, courier: Record) -> bool:
    """A courier who was last seen a while ago is on its way to any stop that it is bound to."""
    is_bound = courier.status == CourierStatus.IDLE and courier.num_stops > 0
    for position in range(first_bundle(platform, courier)):
        is_bound &= platform.orders[courier.stops[position] >> 1].stage == Stage.ACCEPTED
    return is_bound


@inlined
def _insert(platform: Platform, courier: Record, stop: int) -> None:
    """Put an order's remaining stops where they cost least, even if they are late."""
    count, route = courier.num_stops, platform.route
    if stop & 1 == 0:
        best = best_insertion(platform, courier, courier, stop >> 1)
        pick_up, drop_off = (
            (count, count) if best.pick_up == NONE else (best.pick_up, best.drop_off)
        )
        courier.num_stops = write_insertion(courier.stops, courier, stop >> 1, pick_up, drop_off)
        return
    least, chosen = math.inf, 0
    for place in range(count + 1):
        _write_with(route, courier, stop, place)
        cost = walk(platform, courier, route, count + 1, platform.visits)
        if cost <= least:
            least, chosen = cost, place
    _write_with(courier.stops, courier, stop, chosen if least < math.inf else 0)
    courier.num_stops += 1


@inlined
def _write_with(route: Array, queue: Record, stop: int, place: int) -> None:
    for position in range(queue.num_stops - 1, -1, -1):
        route[position + (position >= place)] = queue.stops[position]
    route[place] = stop
