"""What a courier sees: its own columns, then its exits on roads, then its fleet.

Positions run from 0 to 1 across the city. Times are in units of m ticks unless named `_ticks`.
"""

import numpy as np

from couriergym.envs.buffers import ColumnBounds
from couriergym.envs.column_positions import column_positions
from couriergym.envs.courier.fleet_observations import FLEET_COLUMNS, make_zones, observe_fleet
from couriergym.envs.courier.observation_context import (
    CAP,
    CAPPED,
    PLACE_FEATURES,
    SHARE,
    SIGNED,
    ObservationContext,
)
from couriergym.world.actions import NUM_ACTIONS, NUM_EXITS, CourierStatus
from couriergym.world.city import NONE, CityKind, travel_time
from couriergym.world.compiled import Array, Record, inlined
from couriergym.world.stepwise.courier_seat import time_via
from couriergym.world.stepwise.problem import Problem
from couriergym.world.stepwise.state import World

OWN_COLUMNS = {
    "x": SHARE,
    "y": SHARE,
    "idle": SHARE,
    "offered": SHARE,
    "fetching": SHARE,
    "carrying": SHARE,
    "target_dx": SIGNED,
    "target_dy": SIGNED,
    "target_east": SIGNED,
    "target_north": SIGNED,
    "time_to_target": CAPPED,
    "time_to_restaurants": CAPPED,
    "customer_x": SHARE,
    "customer_y": SHARE,
    "trip_time": CAPPED,
    "customer_time_to_restaurants": CAPPED,
}
_EXIT_COLUMNS = {
    "ticks": CAPPED,
    "detour_ticks": CAPPED,
    "east": SIGNED,
    "north": SIGNED,
    "restaurants_gain_ticks": (-CAP, CAP),
}
ROAD_COLUMNS = {"busy_ticks": CAPPED} | {
    f"exit_{move}_{name}": bounds
    for move in range(NUM_EXITS)
    for name, bounds in _EXIT_COLUMNS.items()
}
_AT = column_positions(OWN_COLUMNS | ROAD_COLUMNS)
_EXIT = column_positions(_EXIT_COLUMNS)  # within one exit's columns


def columns(problem: Problem, is_fleet: bool) -> ColumnBounds:
    roads = {} if problem.on_grid else ROAD_COLUMNS
    return OWN_COLUMNS | roads | (FLEET_COLUMNS if is_fleet else {})


def make_context(problem: Problem, is_fleet: bool) -> ObservationContext:
    west, south, side = problem.city.frame()
    xy = (problem.city.xy - (west, south)) / side
    per_unit = 1 / (problem.scale * problem.tick)
    places = np.zeros(len(xy), PLACE_FEATURES)
    places["x"], places["y"] = xy.T
    places["time_to_restaurants"] = np.minimum(problem.demand.time_to_restaurants * per_unit, CAP)
    places["zone"], zones = make_zones(xy, problem.demand.restaurants)
    return ObservationContext(
        places, zones if is_fleet else zones[:0].copy(), per_unit, float(problem.scale)
    )


@inlined
def observe(world: World, context: ObservationContext, observations: Array, masks: Array) -> None:
    for index in range(len(world.couriers)):
        courier = world.couriers[index]
        allowed = courier.allowed
        for action in range(NUM_ACTIONS):
            masks[index, action] = (allowed >> action) & 1
        _observe_self(world, context, courier, observations[index])
        if world.network.kind == CityKind.ROADS:
            _observe_exits(world, context, courier, observations[index])
    if len(context.zones):
        observe_fleet(world, context, observations)


@inlined
def _observe_self(world: World, context: ObservationContext, courier: Record, row: Array) -> None:
    here, target, status = (
        context.places[courier.place],
        context.places[courier.target],
        courier.status,
    )
    dx, dy = target.x - here.x, target.y - here.y
    row[_AT.x], row[_AT.y] = here.x, here.y
    row[_AT.idle] = status == CourierStatus.IDLE
    row[_AT.offered] = status == CourierStatus.OFFERED
    row[_AT.fetching] = status == CourierStatus.FETCHING
    row[_AT.carrying] = status == CourierStatus.CARRYING
    row[_AT.target_dx], row[_AT.target_dy] = dx, dy
    row[_AT.target_east] = int(dx > 0) - int(dx < 0)
    row[_AT.target_north] = int(dy > 0) - int(dy < 0)
    ride = travel_time(world.network, courier.place, courier.target)
    row[_AT.time_to_target] = min(ride * context.per_unit, CAP)
    row[_AT.time_to_restaurants] = here.time_to_restaurants
    if courier.order == NONE:
        row[_AT.customer_x] = row[_AT.customer_y] = 0.0
        row[_AT.trip_time] = row[_AT.customer_time_to_restaurants] = 0.0
        return
    order = world.orders[courier.order]
    customer = context.places[order.customer]
    row[_AT.customer_x], row[_AT.customer_y] = customer.x, customer.y
    row[_AT.trip_time] = min(
        order.trip * (status != CourierStatus.CARRYING) * context.per_unit, CAP
    )
    row[_AT.customer_time_to_restaurants] = customer.time_to_restaurants


@inlined
def _observe_exits(world: World, context: ObservationContext, courier: Record, row: Array) -> None:
    network, ticks = world.network, world.rules.ticks_per_unit
    busy = courier.free_at - world.clock.now
    row[_AT.busy_ticks] = min(busy * ticks, CAP)
    shortest = travel_time(network, courier.place, courier.target)
    from_here = context.places[courier.place].time_to_restaurants
    for move in range(NUM_EXITS):
        at = _AT.exit_0_ticks + move * len(_EXIT)
        if busy > 0 or courier.exits[move] == NONE:
            for column in range(len(_EXIT)):
                row[at + column] = 0.0
            continue
        edge = network.edges[courier.exits[move]]
        detour = time_via(network, courier.exits[move], courier.target) - shortest
        gain = (from_here - context.places[edge.head].time_to_restaurants) * context.scale
        row[at + _EXIT.ticks] = min(edge.time * ticks, CAP)
        row[at + _EXIT.detour_ticks] = min(detour * ticks, CAP)
        row[at + _EXIT.east], row[at + _EXIT.north] = edge.east, edge.north
        row[at + _EXIT.restaurants_gain_ticks] = max(-CAP, min(gain, CAP))
