"""The couriers that an order may be given to, and how the dispatcher sees them."""

import math

import numpy as np

from couriergym.envs.buffers import Columns
from couriergym.world.actions import OrderStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, inlined, record
from couriergym.world.days.courier_arrays import (
    FREE_AT,
    KEY,
    OFF_AT,
    RIDE,
    measure_rides,
    pin,
    rank_columns,
)
from couriergym.world.days.insertions import best_insertion
from couriergym.world.days.routes import pick_up_time
from couriergym.world.days.state import MAX_STOPS, DayWorld
from couriergym.world.days.ticks import least_delivery_time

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
_MINUTES, _CAP = 10.0, 12.0
_FLAG, _TIME, _SIGNED = (0.0, 1.0), (0.0, _CAP), (-_CAP, _CAP)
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
_NUM_ORDER, _NUM_EACH = len(ORDER_COLUMNS), len(CANDIDATE_COLUMNS)


def columns(num_candidates: int) -> Columns:
    return ORDER_COLUMNS | {
        f"candidate_{rank}_{name}": bounds
        for rank in range(num_candidates)
        for name, bounds in CANDIDATE_COLUMNS.items()
    }


@inlined
def pin_queue_end(world: DayWorld, board: Array, index: int) -> None:
    courier = world.couriers[index]
    free_at = max(courier.end_at, world.clock.now)
    off_at = courier.off_at if courier.num_stops + 2 <= MAX_STOPS else NONE
    pin(world.network, board, courier.position, courier.end_place, free_at, off_at)


@inlined
def list_candidates(world: DayWorld, board: Array, slot: int, listed: Array, ranked: Array) -> int:
    """The couriers who could pick the order up soonest, then those with the shortest ride to it."""
    rules, order, now = world.rules, world.orders[slot], world.clock.now
    count, kept = world.clock.num_on_roster, 0
    measure_rides(world.network, board, count, order.restaurant)
    rides, keys, free_at, off_at = board[RIDE], board[KEY], board[FREE_AT], board[OFF_AT]
    for column in range(count):
        time = pick_up_time(rules, free_at[column] + rides[column], order.expected_ready_at)
        keys[column] = _key(time - now, rides[column], off_at[column] - now)
    other = world.kitchens[order.kitchen].last_open
    while other != NONE:
        if world.orders[other].status == OrderStatus.OFFERED:  # it could join that bundle
            courier = world.couriers[world.orders[other].courier]
            time = pick_up_time(rules, max(courier.expected_free_at, now), order.expected_ready_at)
            keys[courier.position] = _key(time - now, 0.0, off_at[courier.position] - now)
            rides[courier.position] = _JOINS
        other = world.orders[other].previous_here
    for rank in range(rank_columns(board, count, ranked)):
        column, entry = ranked[rank].column, listed[kept]
        entry.courier = world.roster[column]
        courier = world.couriers[entry.courier]
        entry.added_cost, entry.pick_up, entry.drop_off, end_at = best_insertion(
            world, courier, slot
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
def _scaled(world: DayWorld, time: float) -> float:
    return max(-_CAP, min(time / (world.rules.units_per_minute * _MINUTES), _CAP))


@inlined
def observe(world: DayWorld, listed: Array, row: Array, mask: Array) -> None:
    """Times are in tens of minutes, and counts per courier at work."""
    slot, now = world.clock.in_hand, world.clock.now
    for column in range(len(row)):
        row[column] = 0.0
    for rank in range(len(listed)):
        mask[rank] = slot != NONE and listed[rank].courier != NONE
    mask[len(listed)], mask[len(listed) + 1] = True, slot != NONE
    if slot == NONE:
        return
    order = world.orders[slot]
    least = least_delivery_time(world.rules, order)
    row[0], row[1] = 1.0, _scaled(world, now - order.placed_at)
    row[2] = _scaled(world, order.expected_ready_at - now)
    row[3], row[4] = _scaled(world, order.promised_at - now), _scaled(world, order.trip)
    row[5] = min(order.weight - 1, _CAP)
    row[6] = _scaled(world, order.weight * (order.expected_at - least))
    cheapest = cheapest_cost(listed, 0.0)
    row[7] = _scaled(world, cheapest - order.weight * (least - order.placed_at))
    clock, tally, working = world.clock, world.tally, max(1, world.clock.num_on_roster)
    row[8], row[9] = clock.num_idle / working, min(clock.num_waiting / working, _CAP)
    row[10] = min((tally.placed - tally.delivered - tally.lost) / working, _CAP)
    for rank in range(len(listed)):
        entry, at = listed[rank], _NUM_ORDER + rank * _NUM_EACH
        if entry.courier != NONE:
            courier = world.couriers[entry.courier]
            free_at, half = max(courier.end_at, now), world.rules.pick_up_service // 2
            row[at] = 1.0
            row[at + 1] = _scaled(world, entry.added_cost - cheapest)
            row[at + 2], row[at + 3] = _scaled(world, entry.added_work), _scaled(world, entry.ride)
            row[at + 4] = _scaled(world, max(0, entry.picks_up_at - half - entry.ride - free_at))
            row[at + 5], row[at + 6] = _scaled(world, free_at - now), entry.joins_bundle
            row[at + 7] = _scaled(world, (courier.off_at - free_at - entry.added_work) / 6)
