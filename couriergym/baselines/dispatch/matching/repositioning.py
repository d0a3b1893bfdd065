"""Moves idle couriers, in short hops, towards the recent orders' restaurants that lack them."""

from couriergym.baselines.dispatch.matching.demand_estimate import (
    has_time_left,
    look_ahead,
    nearness,
    shortage,
)
from couriergym.world.city import NONE, travel_time
from couriergym.world.compiled import Array, Record, compiled, inlined
from couriergym.world.days.driving import reposition
from couriergym.world.days.routes import is_idle
from couriergym.world.days.state import DayWorld

# A hop must lower the mean shortage by this much, and by this much more for each minute it takes.
LEAST_GAIN, LEAST_GAIN_PER_MINUTE = 0.003, 0.002


@compiled
def spread_out(world: DayWorld, outlook: Record, near: Array) -> None:
    """`near` is scratch: each sampled restaurant's nearness to the others, then the courier's."""
    looked = False
    for position in range(world.clock.num_on_roster):
        courier = world.couriers[world.roster[position]]
        stands_still = is_idle(courier) and courier.expected_free_at <= world.clock.now
        if not stands_still or not has_time_left(world, courier):
            continue
        if not looked:
            look_ahead(world, outlook)
            for number in range(outlook.size):
                _measure(world, outlook, outlook.places[number], near[number])
            looked = True
        _measure(world, outlook, courier.place, near[-1])
        for number in range(outlook.size):
            outlook.supply[number] -= near[-1, number]
        best = _best_hop(world, outlook, courier, near)
        for number in range(outlook.size):
            outlook.supply[number] += near[-1 if best == NONE else best, number]
        if best != NONE:
            reposition(world, world.roster[position], outlook.kitchens[best])


@inlined
def _measure(world: DayWorld, outlook: Record, place: int, near: Array) -> None:
    for number in range(outlook.size):
        near[number] = nearness(world, travel_time(world.network, place, outlook.places[number]))


@inlined
def _mean_shortage(outlook: Record, near: Array) -> float:
    total = 0.0
    for number in range(outlook.size):
        total += shortage(outlook.supply[number] + near[number])
    return total / max(1, outlook.size)


@inlined
def _best_hop(world: DayWorld, outlook: Record, courier: Record, near: Array) -> int:
    best, most, here = NONE, 0.0, _mean_shortage(outlook, near[-1])
    for number in range(outlook.size):
        ride = travel_time(world.network, courier.place, outlook.places[number])
        minutes = ride / world.rules.units_per_minute
        least_gain = LEAST_GAIN + LEAST_GAIN_PER_MINUTE * minutes
        if here > least_gain and world.clock.now + ride < courier.off_at:
            gain = here - _mean_shortage(outlook, near[number]) - least_gain
            gain /= (1 + minutes) ** 2  # a courier cannot be diverted, so short hops are safer
            if gain > most:
                best, most = number, gain
    return best
