"""Insertion costs and travel times, for many orders and couriers at once."""

import math

from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, compiled, kernel
from couriergym.world.days.insertions import best_insertion, exact_insertion
from couriergym.world.days.records import Stage
from couriergym.world.days.routes import strike_order, walk
from couriergym.world.days.state import Platform, Platforms, platform_at
from couriergym.world.days.travel import travel_time


@compiled
def cost_column(
    platform: Platform, index: int, slots: Array, spare: Record, visits: Array, costs: Array
) -> None:
    """What each order would add to one courier's queue. `spare` is a record with room for stops."""
    courier = platform.couriers[index]
    cost = walk(platform, courier, courier.stops, courier.num_stops, visits)
    for row in range(len(slots)):
        slot, order = slots[row], platform.orders[slots[row]]
        if order.stage > Stage.ASSIGNED:
            costs[row] = math.inf
        elif order.courier != index:
            costs[row] = exact_insertion(platform, courier, courier, visits, cost, slot).added_cost
        else:
            spare.num_stops = courier.num_stops
            for position in range(courier.num_stops):
                spare.stops[position] = courier.stops[position]
            strike_order(spare, slot)
            costs[row] = best_insertion(platform, courier, spare, slot).added_cost


@kernel
def fill_insertion_costs(
    platforms: Platforms, slots: Array, couriers: Array, spare: Array, visits: Array, costs: Array
) -> None:
    """`costs` is [couriers, orders], in the first world."""
    platform = platform_at(platforms, 0)
    for column in range(len(couriers)):
        cost_column(platform, couriers[column], slots, spare[0], visits, costs[column])


@kernel
def fill_travel_times(
    platforms: Platforms,
    origins: Array,
    targets: Array,
    travellers: Array,
    departures: Array,
    times: Array,
) -> None:
    """Each origin has its own courier, or NONE for a typical one, and its own departure."""
    platform = platform_at(platforms, 0)
    for row in range(len(origins)):
        origin, at = origins[row], departures[row]
        for column in range(len(targets)):
            if travellers[row] == NONE:
                time = travel_time(platform, platform.rules, origin, targets[column], at)
            else:
                courier = platform.couriers[travellers[row]]
                time = travel_time(platform, courier, origin, targets[column], at)
            times[row, column] = time
