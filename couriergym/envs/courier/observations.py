"""What a courier sees: its own columns, then its exits on roads, then its fleet.

Positions run from 0 to 1 across the city. Times are in units of m ticks unless named `_ticks`.
"""

import numpy as np

from couriergym.envs.buffers import Columns
from couriergym.envs.courier.fleet_observations import FLEET_COLUMNS, make_zones, see_fleet
from couriergym.envs.courier.observation_context import CAP, CAPPED, SHARE, SIGNED, SPOT, Sight
from couriergym.world.actions import NUM_ACTIONS, NUM_EXITS, CourierStatus
from couriergym.world.city import NONE, CityKind, travel_time
from couriergym.world.compiled import Array, Record, inlined
from couriergym.world.stepwise.courier_seat import time_via
from couriergym.world.stepwise.setting import Setting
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
_NUM_OWN, _NUM_PER_EXIT = len(OWN_COLUMNS), len(_EXIT_COLUMNS)


def columns(setting: Setting, is_fleet: bool) -> Columns:
    roads = {} if setting.on_grid else ROAD_COLUMNS
    return OWN_COLUMNS | roads | (FLEET_COLUMNS if is_fleet else {})


def make_sight(setting: Setting, is_fleet: bool) -> Sight:
    west, south, side = setting.city.frame()
    xy = (setting.city.xy - (west, south)) / side
    per_unit = 1 / (setting.scale * setting.tick)
    spots = np.zeros(len(xy), SPOT)
    spots["x"], spots["y"] = xy.T
    spots["time_to_restaurants"] = np.minimum(setting.demand.time_to_restaurants * per_unit, CAP)
    spots["zone"], zones = make_zones(xy, setting.demand.restaurants)
    return Sight(spots, zones if is_fleet else zones[:0].copy(), per_unit, float(setting.scale))


@inlined
def observe(world: World, sight: Sight, observations: Array, masks: Array) -> None:
    for index in range(len(world.couriers)):
        courier = world.couriers[index]
        allowed = courier.allowed
        for action in range(NUM_ACTIONS):
            masks[index, action] = (allowed >> action) & 1
        _see_self(world, sight, courier, observations[index])
        if world.network.kind == CityKind.ROADS:
            _see_exits(world, sight, courier, observations[index])
    if len(sight.zones):
        see_fleet(world, sight, observations)


@inlined
def _see_self(world: World, sight: Sight, courier: Record, row: Array) -> None:
    here, target, status = sight.spots[courier.place], sight.spots[courier.target], courier.status
    dx, dy = target.x - here.x, target.y - here.y
    row[0], row[1] = here.x, here.y
    row[2], row[3] = status == CourierStatus.IDLE, status == CourierStatus.OFFERED
    row[4], row[5] = status == CourierStatus.FETCHING, status == CourierStatus.CARRYING
    row[6], row[7] = dx, dy
    row[8], row[9] = int(dx > 0) - int(dx < 0), int(dy > 0) - int(dy < 0)
    row[10] = min(travel_time(world.network, courier.place, courier.target) * sight.per_unit, CAP)
    row[11] = here.time_to_restaurants
    if courier.order == NONE:
        row[12] = row[13] = row[14] = row[15] = 0.0
        return
    order = world.orders[courier.order]
    customer = sight.spots[order.customer]
    row[12], row[13] = customer.x, customer.y
    row[14] = min(order.trip * (status != CourierStatus.CARRYING) * sight.per_unit, CAP)
    row[15] = customer.time_to_restaurants


@inlined
def _see_exits(world: World, sight: Sight, courier: Record, row: Array) -> None:
    network, ticks = world.network, world.rules.ticks_per_unit
    busy = courier.free_at - world.clock.now
    row[_NUM_OWN] = min(busy * ticks, CAP)
    shortest = travel_time(network, courier.place, courier.target)
    from_here = sight.spots[courier.place].time_to_restaurants
    for move in range(NUM_EXITS):
        at = _NUM_OWN + 1 + move * _NUM_PER_EXIT
        if busy > 0 or courier.exits[move] == NONE:
            row[at] = row[at + 1] = row[at + 2] = row[at + 3] = row[at + 4] = 0.0
            continue
        edge = network.edges[courier.exits[move]]
        detour = time_via(network, courier.exits[move], courier.target) - shortest
        gain = (from_here - sight.spots[edge.head].time_to_restaurants) * sight.scale
        row[at], row[at + 1] = min(edge.time * ticks, CAP), min(detour * ticks, CAP)
        row[at + 2], row[at + 3] = edge.east, edge.north
        row[at + 4] = max(-CAP, min(gain, CAP))
