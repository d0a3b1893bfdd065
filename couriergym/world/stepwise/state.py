"""The arrays that hold a batch of worlds. Times are clock units; NONE marks a missing index."""

import dataclasses
from typing import NamedTuple

import numba
import numpy as np

from couriergym.world.actions import NUM_EXITS
from couriergym.world.city import Network
from couriergym.world.compiled import Array, Record, inlined, record
from couriergym.world.stepwise.demand import Arrivals
from couriergym.world.stepwise.rewards import Rewards

# Trips are short below the first multiple of the mean trip, and long from the second.
TRIP_BANDS = {"short": 0.0, "medium": 0.75, "long": 1.25}

RULES = record(
    tick=np.int64,
    ticks_per_unit=np.float64,
    horizon=np.int64,
    patience=np.int64,
    lost_penalty=np.float64,
    medium_trip=np.float64,
    long_trip=np.float64,
    hub=np.int32,
    match_offers=np.bool_,  # offer_rule is "min_total"
    unused=np.bool_,  # holds its place in the fingerprints that runs store
    scripted=np.bool_,  # orders come from the script, and none are drawn
    can_reject=np.bool_,
    can_roam=np.bool_,  # move while idle
    autopilot=np.bool_,  # an accepted order is delivered by the shortest path
    skip_forced=np.bool_,  # play on until some courier has a choice to make
    **{field.name: np.float64 for field in dataclasses.fields(Rewards)},
)
CLOCK = record(
    now=np.int64,
    next_tick=np.int64,
    random=np.uint64,
    seed=np.uint64,
    episode=np.int64,  # how many have started since the seed was set
    next_scripted=np.int64,
    # Orders not yet accepted, oldest first, and unused slots: two lists linked by `Order.next`.
    first_open=np.int32,
    last_open=np.int32,
    first_unused=np.int32,
    slots_used=np.int32,
    variant=np.int32,  # which of the task's problems this episode plays
    finished=np.bool_,
)
TALLY = record(  # the episode so far
    reward=np.float64,
    placed=np.int64,
    picked_up=np.int64,
    delivered=np.int64,
    lost=np.int64,
    offers=np.int64,
    idle_ticks=np.int64,  # summed over couriers: each could have brought an offer
    rejections=np.int64,
    forbidden=np.int64,
    delivery_time=np.int64,  # summed over delivered orders
    placed_by_trip=(np.int64, len(TRIP_BANDS)),
    delivered_by_trip=(np.int64, len(TRIP_BANDS)),
)
COURIER = record(
    free_at=np.int64,  # when its last action ends
    reward_per_tick=np.float64,  # until then
    place=np.uint32,  # where it is, or where its edge ends
    status=np.int32,  # CourierStatus
    order=np.int32,  # the slot of the order it is offered, fetching or carrying
    target=np.uint32,  # where that order needs it next; when idle, the hub
    allowed=np.int32,  # one bit per action
    exits=(np.int32, NUM_EXITS),  # the edge behind each move
)
ORDER = record(
    placed_at=np.int64,
    restaurant=np.uint32,
    customer=np.uint32,
    trip=np.int32,  # from restaurant to customer
    status=np.int32,  # OrderStatus
    next=np.int32,
    rejections=np.int32,
    runner_up=np.int64,  # when offered: the next-nearest idle courier's time to the restaurant
)
SCRATCH = record(
    courier=np.int32,
    order=np.int32,
    time=np.int64,
    # For the least-total matching:
    partner=np.int32,
    previous=np.int32,
    seen=np.bool_,
    slack=np.int64,
    row_price=np.int64,
    column_price=np.int64,
)


class Worlds(NamedTuple):
    """A batch of worlds, with one variant's city, demand and rules.

    A task's variants share the `CHANGING` arrays, so a kernel must pass over each world that is
    not `in_variant`: its places may not exist in this city.
    """

    variant: int
    network: Network
    arrivals: Arrivals
    rules: Array  # RULES[1]
    clocks: Array  # CLOCK[worlds]
    tallies: Array  # TALLY[worlds]
    couriers: Array  # COURIER[worlds, couriers]
    orders: Array  # ORDER[worlds, slots]
    rejected: Array  # uint8[worlds, slots, couriers / 8]: a bit for each courier that rejected
    scratch: Array  # SCRATCH[max(couriers, slots) + 1]


CHANGING = ("clocks", "tallies", "couriers", "orders", "rejected")


class World(NamedTuple):
    """One world of a batch."""

    network: Network
    arrivals: Arrivals
    rules: Record
    clock: Record
    tally: Record
    couriers: Array
    orders: Array
    rejected: Array
    scratch: Array


@inlined
def in_variant(worlds: Worlds, index: int) -> bool:
    return worlds.clocks[index].variant == worlds.variant


@numba.njit(inline="always")  # numba cannot return records in a tuple, so paste this in instead
def world_at(worlds: Worlds, index: int) -> World:
    return World(
        worlds.network,
        worlds.arrivals,
        worlds.rules[0],
        worlds.clocks[index],
        worlds.tallies[index],
        worlds.couriers[index],
        worlds.orders[index],
        worlds.rejected[index],
        worlds.scratch,
    )
