"""Recent orders and idle couriers on a coarse map, as they stood at the last tick.

It is brought up to date before anyone drives, so a decision between two ticks learns nothing of
what others do in that time. Reading it costs the same in any city.
"""

import math

from couriergym.envs.day_fleet.state import MAP_CELLS, Fleet
from couriergym.world.city import NONE
from couriergym.world.compiled import Record, inlined
from couriergym.world.days.records import Stage
from couriergym.world.days.routes import is_idle, is_on_shift
from couriergym.world.days.state import Platform

CELL_METRES = 600.0
MEMORY_MINUTES = 60.0  # an order counts for 1/e after this long
_LARGEST_WEIGHT = 1e20
_WRAP = MAP_CELLS - 1


@inlined
def cell_of(platform: Platform, place: int) -> int:
    spot = platform.places[place]
    return _cell(math.floor(spot.x / CELL_METRES), math.floor(spot.y / CELL_METRES))


@inlined
def _cell(column: int, row: int) -> int:
    return (row & _WRAP) * MAP_CELLS + (column & _WRAP)


@inlined
def beside(cell: int, east: int, north: int) -> int:
    return _cell(cell + east, cell // MAP_CELLS + north)


@inlined
def _nearness(east: int, north: int) -> float:
    return 1 / (1 + east * east + north * north)


@inlined
def orders_near(fleet: Fleet, cell: int) -> float:
    return fleet.cells[cell].orders / fleet.world.order_weight


@inlined
def idle_near(fleet: Fleet, cell: int) -> float:
    return fleet.cells[cell].idle if fleet.cells[cell].counted == fleet.world.surveys else 0.0


@inlined
def survey(platform: Platform, fleet: Fleet) -> None:
    world, clock, working, idle = fleet.world, platform.clock, 0, 0
    _age_orders(fleet, (clock.now - world.surveyed_at) / platform.rules.units_per_minute)
    for slot in range(world.orders_seen, clock.num_orders):
        _add_order(platform, fleet, platform.orders[slot])
    world.surveyed_at, world.orders_seen = clock.now, clock.num_orders
    world.surveys += 1
    _list_cooking(platform, fleet)
    for position in range(clock.num_on_roster):
        courier = platform.couriers[platform.roster[position]]
        working += is_on_shift(platform, courier)
        if is_idle(courier):
            idle += 1
            _add_idle(fleet, cell_of(platform, courier.place))
    world.orders_per_courier = world.orders / world.order_weight / max(1, working)
    world.idle_share = idle / max(1, clock.num_on_roster)


@inlined
def _age_orders(fleet: Fleet, minutes: float) -> None:
    world = fleet.world
    world.order_weight *= math.exp(min(minutes / MEMORY_MINUTES, 30.0))
    if world.order_weight > _LARGEST_WEIGHT:
        for cell in range(len(fleet.cells)):
            fleet.cells[cell].orders /= world.order_weight
        world.orders, world.order_weight = world.orders / world.order_weight, 1.0


@inlined
def _add_order(platform: Platform, fleet: Fleet, order: Record) -> None:
    world, cells, centre = fleet.world, fleet.cells, cell_of(platform, order.restaurant)
    world.orders += world.order_weight
    cells[centre].kitchen = order.kitchen
    for north in range(-1, 2):
        for east in range(-1, 2):
            cells[beside(centre, east, north)].orders += world.order_weight * _nearness(east, north)
    if world.busiest == NONE or cells[centre].orders > cells[world.busiest].orders:
        world.busiest = centre


@inlined
def _add_idle(fleet: Fleet, centre: int) -> None:
    for north in range(-1, 2):
        for east in range(-1, 2):
            cell = beside(centre, east, north)
            fleet.cells[cell].idle = idle_near(fleet, cell) + _nearness(east, north)
            fleet.cells[cell].counted = fleet.world.surveys


@inlined
def _list_cooking(platform: Platform, fleet: Fleet) -> None:
    orders, slot = platform.orders, platform.clock.first_open
    while slot != NONE:
        order, ready_at = orders[slot], orders[slot].expected_ready_at
        if order.stage <= Stage.ASSIGNED and ready_at > platform.clock.now:
            cell = fleet.cells[cell_of(platform, order.restaurant)]
            is_first, cell.listed = cell.listed != fleet.world.surveys, fleet.world.surveys
            if is_first or ready_at < orders[cell.cooking[0]].expected_ready_at:
                cell.cooking[0] = slot
            if is_first or ready_at > orders[cell.cooking[1]].expected_ready_at:
                cell.cooking[1] = slot
        slot = order.next
