"""Moves idle couriers, in short hops, towards the recent orders' restaurants that lack them."""

from couriergym.baselines.dispatch.matching.demand_estimate import (
    estimate_demand,
    has_time_left,
    nearness,
    shortage,
)
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, compiled, inlined
from couriergym.world.days.plans import Instruction, PlanArrays, instruct
from couriergym.world.days.routes import stands_still
from couriergym.world.days.state import Platform
from couriergym.world.days.travel import free_flow_time

# A hop must lower the mean shortage by this much, and by this much more for each minute it takes.
LEAST_GAIN, LEAST_GAIN_PER_MINUTE = 0.003, 0.002


@compiled
def spread_out(
    platform: Platform, demand: Record, routes: Array, near: Array, plan: PlanArrays
) -> None:
    """`near` is scratch: each sampled restaurant's nearness to the others, then the courier's."""
    looked, moves_left = False, platform.clock.moves_left
    for position in range(platform.clock.num_on_roster):
        courier = platform.couriers[platform.roster[position]]
        is_free = routes[position].num_stops == 0 and stands_still(platform, courier)
        if not is_free or not has_time_left(platform, courier, routes[position].end_at):
            continue
        if not looked:
            estimate_demand(platform, demand, routes)
            for number in range(demand.size):
                _measure(platform, platform.rules, demand, demand.places[number], near[number])
            looked = True
        _measure(platform, courier, demand, courier.place, near[-1])
        for number in range(demand.size):
            demand.supply[number] -= near[-1, number]
        best = _best_hop(platform, demand, courier, near)
        for number in range(demand.size):
            demand.supply[number] += near[-1 if best == NONE else best, number]
        if best != NONE and moves_left > 0:
            instruct(plan, Instruction.MOVE, platform.roster[position], demand.kitchens[best])
            moves_left -= 1


@inlined
def _measure(
    platform: Platform, traveller: Record, demand: Record, place: int, near: Array
) -> None:
    for number in range(demand.size):
        near[number] = nearness(
            platform, free_flow_time(platform, traveller, place, demand.places[number])
        )


@inlined
def _mean_shortage(demand: Record, near: Array) -> float:
    total = 0.0
    for number in range(demand.size):
        total += shortage(demand.supply[number] + near[number])
    return total / max(1, demand.size)


@inlined
def _best_hop(platform: Platform, demand: Record, courier: Record, near: Array) -> int:
    best, most, here = NONE, 0.0, _mean_shortage(demand, near[-1])
    for number in range(demand.size):
        ride = free_flow_time(platform, courier, courier.place, demand.places[number])
        minutes = ride / platform.rules.units_per_minute
        least_gain = LEAST_GAIN + LEAST_GAIN_PER_MINUTE * minutes
        if here > least_gain and platform.clock.now + ride < courier.off_at:
            gain = here - _mean_shortage(demand, near[number]) - least_gain
            gain /= (1 + minutes) ** 2  # a courier cannot be diverted, so short hops are safer
            if gain > most:
                best, most = number, gain
    return best
