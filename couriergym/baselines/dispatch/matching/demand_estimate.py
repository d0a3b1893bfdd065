"""What `matching` expects of orders not yet placed, learned from the latest ones that were.

A plan pays for the couriers' time that it uses, and for leaving them far from the next orders.
"""

import math

import numpy as np

from couriergym.world.compiled import Array, Record, compiled, inlined, record
from couriergym.world.days.insertions import Ending
from couriergym.world.days.routes import is_on_shift
from couriergym.world.days.state import Platform
from couriergym.world.days.travel import free_flow_time

SAMPLE = 48  # the latest orders, which stand for the coming ones
# A courier's minute is worth this many minutes of waiting at one open order per courier.
PRICE, PRICE_POWER, HIGHEST_PRICE = 0.18, 1.5, 2.0
PRICE_OF_REMOTENESS = 0.25
TAPER_MINUTES = 90  # where a courier is left matters less and less as its shift ends
REACH_MINUTES = 10  # a courier this far from a restaurant counts as a quarter of one at its door
LAST_MINUTES = 10  # with less of its shift left, it does not count
BUSY_SHARE = 0.5  # a minute of its queue counts as this much of a minute's ride
SPARE = 0.5  # couriers added to each supply, so that an uncovered restaurant's need is finite

DEMAND = record(
    weight=np.float64,  # of the mean open order
    price=np.float64,  # of a courier's time
    size=np.int32,
    kitchens=(np.int32, SAMPLE),
    places=(np.int32, SAMPLE),
    supply=(np.float64, SAMPLE),  # couriers who will soon be near each of those restaurants
    need=(np.float64, SAMPLE),  # sums to 1
)


@compiled
def estimate_demand(platform: Platform, demand: Record, routes: Array) -> None:
    """`routes` says when and where each courier on the roster will be free."""
    placed, now = platform.clock.num_orders, platform.clock.now
    demand.size = min(SAMPLE, placed)
    for number in range(demand.size):
        order = platform.orders[placed - 1 - number]
        demand.kitchens[number], demand.places[number] = order.kitchen, order.restaurant
        demand.supply[number] = 0.0
    working = 0
    for position in range(platform.clock.num_on_roster):
        courier = platform.couriers[platform.roster[position]]
        working += is_on_shift(platform, courier)
        end_at, end_place = routes[position].end_at, routes[position].end_place
        if has_time_left(platform, courier, end_at):
            busy = BUSY_SHARE * max(0, end_at - now)
            for number in range(demand.size):
                ride = free_flow_time(platform, courier, end_place, demand.places[number])
                demand.supply[number] += nearness(platform, busy + ride)
    total = 0.0
    for number in range(demand.size):
        total += shortage(demand.supply[number])
    for number in range(demand.size):
        demand.need[number] = shortage(demand.supply[number]) / total
    open_orders = max(1, platform.tally.num_open)
    demand.weight = platform.clock.open_weight / open_orders
    demand.price = min(PRICE * (open_orders / max(1, working)) ** PRICE_POWER, HIGHEST_PRICE)


@inlined
def has_time_left(platform: Platform, courier: Record, end_at: int) -> bool:
    left = courier.off_at - max(end_at, platform.clock.now)
    return left > LAST_MINUTES * platform.rules.units_per_minute


@inlined
def nearness(platform: Platform, time: float) -> float:
    """From 1, for a courier who needs no time to get there, towards 0."""
    reach = REACH_MINUTES * platform.rules.units_per_minute
    root = reach * reach / (reach * reach + time * time)
    return root * root  # numba's `**` is a loop


@inlined
def shortage(supply: float) -> float:
    return 1 / (SPARE + supply)


@compiled
def remoteness(platform: Platform, demand: Record, place: int) -> float:
    """The ride whose nearness is this place's mean nearness to where couriers are needed."""
    near = 1e-12
    for number in range(demand.size):
        ride = free_flow_time(platform, platform.rules, place, demand.places[number])
        near += demand.need[number] * nearness(platform, ride)
    return (
        REACH_MINUTES
        * platform.rules.units_per_minute
        * math.sqrt(max(0.0, 1 / math.sqrt(near) - 1))
    )


@inlined
def ending_of(platform: Platform, demand: Record, old_remote: float, new_remote: float) -> Ending:
    """What later orders lose by a queue's end, given how remote it is and would be."""
    price = demand.weight * PRICE_OF_REMOTENESS
    taper = 1 / (TAPER_MINUTES * platform.rules.units_per_minute)
    return Ending(demand.weight * demand.price, price * old_remote, price * new_remote, taper)
