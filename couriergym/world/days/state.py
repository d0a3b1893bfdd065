"""The world's records, with the fields that a day of dispatching adds. Times are clock units.

The transitions compile for either set of records, so the courier's seat pays nothing for these.
A dispatcher plans with the `expected_` fields. Those marked *hidden* are the world's alone.
"""

from typing import NamedTuple

import numba
import numpy as np

from couriergym.world.city import Network
from couriergym.world.compiled import Array, Record, record
from couriergym.world.stepwise import state

MAX_STOPS = 24  # in one courier's queue
ENDED = -2

RULES = record(
    state.RULES,
    units_per_minute=np.float64,
    speed=np.float64,
    pick_up_service=np.int64,
    longest_wait=np.int64,  # the maximum click-to-door time
    lost_wait=np.int64,  # what an undelivered order costs, on top of the time it waited
    capacity=np.int32,
    num_orders=np.int32,  # hidden
    num_shifts=np.int32,
    one_restaurant=np.bool_,  # no pick-up while anything is on board
    uncertain=np.bool_,  # what happens may differ from what was expected
)
CLOCK = record(
    state.CLOCK,
    open_weight=np.float64,  # of orders placed and not yet ended
    next_shift=np.int32,
    num_on_roster=np.int32,
    num_idle=np.int32,  # of those
    num_waiting=np.int32,  # orders in no queue
    num_legs=np.int32,
    num_repositions=np.int32,
    in_hand=np.int32,  # the order that the dispatcher is asked about
    wakes_every_tick=np.bool_,  # a planner has the seat, and plans even with no order in hand
)
TALLY = record(
    state.TALLY,  # `reward` is what has been paid out so far
    wait=np.float64,  # tip-weighted, as it accrues, with the cost of lost orders
    delay=np.float64,  # the same beyond each order's least wait, counted once it is expected
    on_time=np.int64,
)
# A stop is twice an order's slot for its pick-up, and one more for its drop-off.
COURIER = record(
    state.COURIER,  # `order`, `status` and `place` are of the stop it set off for; `free_at` hidden
    on_at=np.int64,
    off_at=np.int64,
    due_at=np.int64,  # hidden: when that stop's pick-up or drop-off happens
    expected_free_at=np.int64,
    sets_off_at=np.int64,  # for the first stop in its queue, as late as causes no delay
    end_at=np.int64,  # when its queue is expected to end,
    end_place=np.int32,  # and where
    shift=np.int32,  # its row in the day; couriers are sorted by `on_at`
    earlier=np.int32,  # the same person's last shift, or NONE,
    later=np.int32,  # and next
    position=np.int32,  # on the roster; NONE before its shift, and `ENDED` after
    load=np.int32,  # orders it has set off to fetch, and not yet set off to drop off
    num_stops=np.int32,
    stops=(np.int32, MAX_STOPS),  # its queue: the stops that it has not set off for
    cost=np.float64,  # of that queue
)
ORDER = record(
    state.ORDER,  # OFFERED means in a queue; every slot from `tally.placed` on is hidden
    weight=np.float64,  # 1 + tip / tip_scale
    promised_at=np.int64,
    deadline=np.int64,  # `placed_at` is rounded up, so this may be short of `longest_wait` after it
    ready_at=np.int64,  # hidden
    expected_ready_at=np.int64,
    hand_over=np.int32,  # hidden: the service at the door
    expected_hand_over=np.int32,
    slowness=(np.float32, 2),  # hidden: at least 1, on the legs to its two stops
    kitchen=np.int32,  # the restaurant's row in the day; several may share a place
    previous_here=np.int32,  # the open order before it from that restaurant, or NONE
    courier=np.int32,
    expected_at=np.int64,  # its delivery
    assigned_at=np.int64,
    arrived_at=np.int64,
    picked_up_at=np.int64,
    delivered_at=np.int64,
)
KITCHEN = record(place=np.int32, last_open=np.int32)
# A walk through a queue: the first visit is where the courier starts, and each stop adds one.
VISIT = record(
    leaves_at=np.int64,
    spare=np.int64,  # the longest delay that would not make it late
    weight=np.float64,  # of the order dropped off here, or 0
    waited=np.int32,  # for food, here and earlier
    place=np.int32,
    kitchen=np.int32,  # NONE unless it is a pick-up
    load=np.int32,  # on leaving
)
LEG = record(
    departed_at=np.int64,
    arrived_at=np.int64,  # hidden
    origin=np.int32,
    destination=np.int32,
    courier=np.int32,
    to_kitchen=np.int32,
    to_order=np.int32,
)


class Days(NamedTuple):
    """A batch of worlds, each with a day of its own."""

    network: Network
    places: Array  # PLACE[worlds, places] on the plane, where each day brings its own
    rules: Array  # RULES[worlds]
    clocks: Array  # CLOCK[worlds]
    tallies: Array  # TALLY[worlds]
    couriers: Array  # COURIER[worlds, shifts]
    orders: Array  # ORDER[worlds, orders], by time
    kitchens: Array  # KITCHEN[worlds, restaurants]
    rosters: Array  # int32[worlds, shifts]: couriers on shift or finishing, as they came on
    legs: Array  # LEG[worlds, legs]
    routes: Array  # int32[worlds, MAX_STOPS], scratch
    visits: Array  # VISIT[worlds, MAX_STOPS + 1], scratch


class DayWorld(NamedTuple):
    """One world of a batch."""

    network: Network
    rules: Record
    clock: Record
    tally: Record
    couriers: Array
    orders: Array
    kitchens: Array
    roster: Array
    legs: Array
    route: Array
    visits: Array


@numba.njit(inline="always")  # as for `world_at`
def day_at(days: Days, index: int) -> DayWorld:
    shared, rules = days.network, days.rules[index]
    places = days.places[index] if days.places.shape[1] else shared.places
    return DayWorld(
        Network(shared.kind, places, shared.edges, shared.times, rules.speed),
        rules,
        days.clocks[index],
        days.tallies[index],
        days.couriers[index],
        days.orders[index],
        days.kitchens[index],
        days.rosters[index],
        days.legs[index],
        days.routes[index],
        days.visits[index],
    )
