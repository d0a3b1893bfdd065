"""The couriers that an order may be given to, and how the dispatcher sees them."""

import math

import numpy as np

from couriergym.envs.buffers import ColumnBounds
from couriergym.envs.column_positions import column_positions
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, inlined, record
from couriergym.world.days.courier_arrays import (
    FREE_AT,
    KEY,
    OFF_AT,
    RIDE,
    measure_rides,
    rank_columns,
    set_column,
)
from couriergym.world.days.insertions import best_insertion
from couriergym.world.days.records import MAX_STOPS, Stage
from couriergym.world.days.routes import has_declined, least_delivery_time, pick_up_time
from couriergym.world.days.state import Platform

CANDIDATE = record(
    courier=np.int32,  # NONE where there are too few
    pick_up=np.int32,  # where in its queue the order's stops would go
    drop_off=np.int32,
    joins_bundle=np.bool_,
    ride=np.int64,  # to the restaurant; with `picks_up_at`, the ranking
    picks_up_at=np.int64,
    added_cost=np.float64,
    added_work=np.int64,  # how much later its queue would end
)

_LONGEST_RIDE = 2.0**26  # in clock units; a key holds a time and a ride, both exactly
_JOINS = -1.0  # in place of a ride
_MINUTES, CAP = 10.0, 12.0
_FLAG, _TIME, _SIGNED = (0.0, 1.0), (0.0, CAP), (-CAP, CAP)
ORDER_COLUMNS = {
    "has_order": _FLAG,
    "age": _TIME,
    "until_ready": _SIGNED,
    "until_promised": _SIGNED,
    "trip_time": _TIME,
    "tip": _TIME,
    "delay_so_far": _SIGNED,
    "least_added_delay": _SIGNED,
    "idle_couriers": _FLAG,
    "waiting_orders": _TIME,
    "open_orders": _TIME,
}
CANDIDATE_COLUMNS = {
    "available": _FLAG,
    "extra_delay": _TIME,
    "added_work": _SIGNED,
    "ride_time": _TIME,
    "slack": _TIME,
    "busy_for": _TIME,
    "joins_bundle": _FLAG,
    "shift_left": _SIGNED,
}
_AT, _EACH = column_positions(ORDER_COLUMNS), column_positions(CANDIDATE_COLUMNS)


def columns(num_candidates: int) -> ColumnBounds:
    return ORDER_COLUMNS | {
        f"candidate_{rank}_{name}": bounds
        for rank in range(num_candidates)
        for name, bounds in CANDIDATE_COLUMNS.items()
    }


@inlined
def show_queue_end(platform: Platform, arrays: Array, index: int) -> None:
    courier = platform.couriers[index]
    free_at = max(courier.end_at, platform.clock.now)
    set_column(platform, arrays, courier.position, courier, courier.end_place, free_at)
    if courier.num_stops + 2 > MAX_STOPS:
        arrays[OFF_AT, courier.position] = NONE


@inlined
def list_candidates(
    platform: Platform, arrays: Array, slot: int, listed: Array, ranked: Array
) -> int:
    """The couriers who could pick the order up soonest, then those with the shortest ride to it."""
    rules, order, now = platform.rules, platform.orders[slot], platform.clock.now
    count, kept = platform.clock.num_on_roster, 0
    measure_rides(platform, arrays, count, order)
    rides, keys, free_at, off_at = arrays[RIDE], arrays[KEY], arrays[FREE_AT], arrays[OFF_AT]
    for column in range(count):
        time = pick_up_time(rules, free_at[column] + rides[column], order.expected_ready_at)
        keys[column] = _key(time - now, rides[column], off_at[column] - now)
    other = platform.kitchens[order.kitchen].last_open
    while other != NONE:
        if platform.orders[other].stage in (Stage.ASSIGNED, Stage.ACCEPTED):  # a bundle to join
            courier = platform.couriers[platform.orders[other].courier]
            time = pick_up_time(rules, max(courier.expected_free_at, now), order.expected_ready_at)
            if not has_declined(courier, order):
                keys[courier.position] = _key(time - now, 0.0, off_at[courier.position] - now)
                rides[courier.position] = _JOINS
        other = platform.orders[other].previous_here
    for rank in range(rank_columns(keys, count, ranked)):
        column, entry = ranked[rank].column, listed[kept]
        entry.courier = platform.roster[column]
        courier = platform.couriers[entry.courier]
        entry.added_cost, entry.pick_up, entry.drop_off, end_at = best_insertion(
            platform, courier, courier, slot
        )
        entry.added_work = end_at - max(courier.end_at, now)
        entry.joins_bundle, entry.ride = rides[column] == _JOINS, max(0, rides[column])
        entry.picks_up_at = now + int(keys[column] / _LONGEST_RIDE)
        kept += entry.pick_up != NONE
    for rank in range(kept, len(listed)):
        listed[rank].courier = NONE
    return kept


@inlined
def _key(until_pick_up: float, ride: float, until_off: float) -> float:
    return until_pick_up * _LONGEST_RIDE + ride if until_pick_up <= until_off else math.inf


@inlined
def cheapest_cost(listed: Array, work_price: float) -> float:
    least = math.inf
    for rank in range(len(listed)):
        if listed[rank].courier != NONE:
            least = min(least, listed[rank].added_cost + work_price * listed[rank].added_work)
    return least


@inlined
def scaled(platform: Platform, time: float) -> float:
    return max(-CAP, min(time / (platform.rules.units_per_minute * _MINUTES), CAP))


@inlined
def observe(platform: Platform, slot: int, listed: Array, row: Array, mask: Array) -> None:
    """Times are in tens of minutes, and counts per courier at work."""
    clock, now = platform.clock, platform.clock.now
    for column in range(len(row)):
        row[column] = 0.0
    for rank in range(len(listed)):
        mask[rank] = slot != NONE and listed[rank].courier != NONE
    mask[len(listed)], mask[len(listed) + 1] = True, slot != NONE
    if slot == NONE:
        return
    order, working = platform.orders[slot], max(1, clock.num_on_roster)
    least, cheapest = least_delivery_time(platform.rules, order), cheapest_cost(listed, 0.0)
    row[_AT.has_order] = 1.0
    row[_AT.age] = scaled(platform, now - order.placed_at)
    row[_AT.until_ready] = scaled(platform, order.expected_ready_at - now)
    row[_AT.until_promised] = scaled(platform, order.promised_at - now)
    row[_AT.trip_time] = scaled(platform, order.trip)
    row[_AT.tip] = min(order.weight - 1, CAP)
    row[_AT.delay_so_far] = scaled(platform, order.weight * (order.expected_at - least))
    row[_AT.least_added_delay] = scaled(
        platform, cheapest - order.weight * (least - order.placed_at)
    )
    row[_AT.idle_couriers] = clock.num_idle / working
    row[_AT.waiting_orders] = min(clock.num_waiting / working, CAP)
    row[_AT.open_orders] = min(platform.tally.num_open / working, CAP)
    for rank in range(len(listed)):
        entry, at = listed[rank], len(_AT) + rank * len(_EACH)
        if entry.courier != NONE:
            courier = platform.couriers[entry.courier]
            free_at, half = max(courier.end_at, now), platform.rules.pick_up_service // 2
            slack = max(0, entry.picks_up_at - half - entry.ride - free_at)
            shift_left = courier.off_at - free_at - entry.added_work
            row[at + _EACH.available] = 1.0
            row[at + _EACH.extra_delay] = scaled(platform, entry.added_cost - cheapest)
            row[at + _EACH.added_work] = scaled(platform, entry.added_work)
            row[at + _EACH.ride_time] = scaled(platform, entry.ride)
            row[at + _EACH.slack] = scaled(platform, slack)
            row[at + _EACH.busy_for] = scaled(platform, free_at - now)
            row[at + _EACH.joins_bundle] = entry.joins_bundle
            row[at + _EACH.shift_left] = scaled(platform, shift_left / 6)
