"""What `matching` expects of orders not yet placed, learned from the latest ones that were.

A plan pays for the couriers' time that it uses, and for leaving them far from the next orders.
"""

import math

import numpy as np

from couriergym.world.city import travel_time
from couriergym.world.compiled import Record, compiled, inlined, record
from couriergym.world.days.insertions import Ending
from couriergym.world.days.routes import is_on_shift
from couriergym.world.days.state import DayWorld

SAMPLE = 48  # the latest orders, which stand for the coming ones
# A courier's minute is worth this many minutes of waiting at one open order per courier.
PRICE, PRICE_POWER, HIGHEST_PRICE = 0.18, 1.5, 2.0
PRICE_OF_REMOTENESS = 0.25
FADING_MINUTES = 90  # where a courier is left matters less and less as its shift ends
REACH_MINUTES = 10  # a courier this far from a restaurant counts as a quarter of one at its door
LAST_MINUTES = 10  # with less of its shift left, it does not count
BUSY_SHARE = 0.5  # a minute of its queue counts as this much of a minute's ride
SPARE = 0.5  # couriers added to each supply, so that an uncovered restaurant's need is finite

OUTLOOK = record(
    weight=np.float64,  # of the mean open order
    price=np.float64,  # of a courier's time
    size=np.int32,
    kitchens=(np.int32, SAMPLE),
    places=(np.int32, SAMPLE),
    supply=(np.float64, SAMPLE),  # couriers who will soon be near each of those restaurants
    need=(np.float64, SAMPLE),  # sums to 1
)


@compiled
def look_ahead(world: DayWorld, outlook: Record) -> None:
    tally, now = world.tally, world.clock.now
    outlook.size = min(SAMPLE, tally.placed)
    for number in range(outlook.size):
        order = world.orders[tally.placed - 1 - number]
        outlook.kitchens[number], outlook.places[number] = order.kitchen, order.restaurant
        outlook.supply[number] = 0.0
    working = 0
    for position in range(world.clock.num_on_roster):
        courier = world.couriers[world.roster[position]]
        working += is_on_shift(world, courier)
        if has_time_left(world, courier):
            busy = BUSY_SHARE * max(0, courier.end_at - now)
            for number in range(outlook.size):
                ride = travel_time(world.network, courier.end_place, outlook.places[number])
                outlook.supply[number] += nearness(world, busy + ride)
    total = 0.0
    for number in range(outlook.size):
        total += shortage(outlook.supply[number])
    for number in range(outlook.size):
        outlook.need[number] = shortage(outlook.supply[number]) / total
    open_orders = max(1, tally.placed - tally.delivered - tally.lost)
    outlook.weight = world.clock.open_weight / open_orders
    outlook.price = min(PRICE * (open_orders / max(1, working)) ** PRICE_POWER, HIGHEST_PRICE)


@inlined
def has_time_left(world: DayWorld, courier: Record) -> bool:
    left = courier.off_at - max(courier.end_at, world.clock.now)
    return left > LAST_MINUTES * world.rules.units_per_minute


@inlined
def nearness(world: DayWorld, time: float) -> float:
    """From 1, for a courier who needs no time to get there, towards 0."""
    reach = REACH_MINUTES * world.rules.units_per_minute
    root = reach * reach / (reach * reach + time * time)
    return root * root  # numba's `**` is a loop


@inlined
def shortage(supply: float) -> float:
    return 1 / (SPARE + supply)


@compiled
def remoteness(world: DayWorld, outlook: Record, place: int) -> float:
    """The ride whose nearness is this place's mean nearness to where couriers are needed."""
    near = 1e-12
    for number in range(outlook.size):
        ride = travel_time(world.network, place, outlook.places[number])
        near += outlook.need[number] * nearness(world, ride)
    return (
        REACH_MINUTES * world.rules.units_per_minute * math.sqrt(max(0.0, 1 / math.sqrt(near) - 1))
    )


@inlined
def ending_of(world: DayWorld, outlook: Record, old_remote: float, new_remote: float) -> Ending:
    """What later orders lose by a queue's end, given how remote it is and would be."""
    price = outlook.weight * PRICE_OF_REMOTENESS
    fading = 1 / (FADING_MINUTES * world.rules.units_per_minute)
    return Ending(outlook.weight * outlook.price, price * old_remote, price * new_remote, fading)
