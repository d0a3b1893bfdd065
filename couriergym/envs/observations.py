"""What a courier sees: its own columns, then its exits on roads, then its fleet.

Positions run from 0 to 1 across the city. Times are in units of m ticks unless named `_ticks`.
"""

from typing import NamedTuple

import numpy as np

from couriergym.envs.simulator import Columns
from couriergym.world.actions import NUM_ACTIONS, NUM_EXITS, CourierStatus, OrderStatus
from couriergym.world.city import NONE, CityKind, travel_time
from couriergym.world.compiled import Array, Record, inlined, record
from couriergym.world.courier_seat import is_allowed, time_via
from couriergym.world.setting import Setting
from couriergym.world.state import World
from couriergym.world.transitions import has_rejected

_CAP = 8.0
_SHARE, _SIGNED, _CAPPED = (0.0, 1.0), (-1.0, 1.0), (0.0, _CAP)

OWN_COLUMNS = {
    "x": _SHARE,
    "y": _SHARE,
    "idle": _SHARE,
    "offered": _SHARE,
    "fetching": _SHARE,
    "carrying": _SHARE,
    "target_dx": _SIGNED,
    "target_dy": _SIGNED,
    "target_east": _SIGNED,
    "target_north": _SIGNED,
    "time_to_target": _CAPPED,
    "time_to_restaurants": _CAPPED,
    "customer_x": _SHARE,
    "customer_y": _SHARE,
    "trip_time": _CAPPED,
    "customer_time_to_restaurants": _CAPPED,
}
_EXIT_COLUMNS = {
    "ticks": _CAPPED,
    "detour_ticks": _CAPPED,
    "east": _SIGNED,
    "north": _SIGNED,
    "restaurants_gain_ticks": (-_CAP, _CAP),
}
ROAD_COLUMNS = {"busy_ticks": _CAPPED} | {
    f"exit_{move}_{name}": bounds
    for move in range(NUM_EXITS)
    for name, bounds in _EXIT_COLUMNS.items()
}
_ZONES_ACROSS = 5
_ZONE_ROW = _ZONES_ACROSS + 2  # an empty border gives every zone four neighbours
_NEARBY = {"here": 0, "north": _ZONE_ROW, "south": -_ZONE_ROW, "west": -1, "east": 1}
_NEARBY_STEPS = tuple(_NEARBY.values())
_QUEUE_SEEN, _QUEUE_SEARCHED = 3, 8
_QUEUE_COLUMNS = {"waiting": _SHARE, "time": _CAPPED, "customer_time_to_restaurants": _CAPPED}
FLEET_COLUMNS = (
    {
        "idle_colleagues": _SHARE,
        "waiting_orders": _CAPPED,
        "offer_age": _SHARE,
        "offer_rejections": _SHARE,
        "offer_has_colleague": _SHARE,
        "offer_colleague_time": _CAPPED,
    }
    | {
        f"{name}_{side}": bounds
        for side in _NEARBY
        for name, bounds in {"demand": _SHARE, "idle": _SHARE, "waiting": _CAPPED}.items()
    }
    | {
        f"queue_{rank}_{name}": bounds
        for rank in range(_QUEUE_SEEN)
        for name, bounds in _QUEUE_COLUMNS.items()
    }
)
_NUM_OWN, _NUM_PER_EXIT, _NUM_FLEET = len(OWN_COLUMNS), len(_EXIT_COLUMNS), len(FLEET_COLUMNS)
_NUM_QUEUE = _QUEUE_SEEN * len(_QUEUE_COLUMNS)

SPOT = record(x=np.float32, y=np.float32, time_to_restaurants=np.float32, zone=np.int32)
ZONE = record(demand=np.float32, idle=np.int32, waiting=np.int32)


class Sight(NamedTuple):
    """What observing needs besides the world."""

    spots: Array  # SPOT[places]
    zones: Array  # ZONE[zones], counted anew for each world; empty for a lone courier
    per_unit: float  # from clock units to multiples of m ticks
    scale: float  # m


def columns(setting: Setting, is_fleet: bool) -> Columns:
    roads = {} if setting.on_grid else ROAD_COLUMNS
    return OWN_COLUMNS | roads | (FLEET_COLUMNS if is_fleet else {})


def make_sight(setting: Setting, is_fleet: bool) -> Sight:
    west, south, side = setting.city.frame()
    xy = (setting.city.xy - (west, south)) / side
    per_unit = 1 / (setting.scale * setting.tick)
    spots = np.zeros(len(xy), SPOT)
    spots["x"], spots["y"] = xy.T
    spots["time_to_restaurants"] = np.minimum(setting.demand.time_to_restaurants * per_unit, _CAP)
    column, row = 1 + np.minimum(xy * _ZONES_ACROSS, _ZONES_ACROSS - 1).astype(int).T
    spots["zone"] = row * _ZONE_ROW + column
    zones = np.zeros(_ZONE_ROW**2, ZONE)
    zones["demand"] = np.bincount(spots["zone"], setting.demand.restaurants, len(zones))
    return Sight(spots, zones if is_fleet else zones[:0].copy(), per_unit, float(setting.scale))


@inlined
def observe(world: World, sight: Sight, observations: Array, masks: Array) -> None:
    for index in range(len(world.couriers)):
        courier = world.couriers[index]
        for action in range(NUM_ACTIONS):
            masks[index, action] = is_allowed(courier, action)
        _see_self(world, sight, courier, observations[index])
        if world.network.kind == CityKind.ROADS:
            _see_exits(world, sight, courier, observations[index])
    if len(sight.zones):
        _see_fleet(world, sight, observations)


@inlined
def _see_self(world: World, sight: Sight, courier: Record, row: Array) -> None:
    here, target, status = sight.spots[courier.place], sight.spots[courier.target], courier.status
    dx, dy = target.x - here.x, target.y - here.y
    row[0], row[1] = here.x, here.y
    row[2], row[3] = status == CourierStatus.IDLE, status == CourierStatus.OFFERED
    row[4], row[5] = status == CourierStatus.FETCHING, status == CourierStatus.CARRYING
    row[6], row[7] = dx, dy
    row[8], row[9] = int(dx > 0) - int(dx < 0), int(dy > 0) - int(dy < 0)
    row[10] = min(travel_time(world.network, courier.place, courier.target) * sight.per_unit, _CAP)
    row[11] = here.time_to_restaurants
    if courier.order == NONE:
        row[12] = row[13] = row[14] = row[15] = 0.0
        return
    order = world.orders[courier.order]
    customer = sight.spots[order.customer]
    row[12], row[13] = customer.x, customer.y
    row[14] = min(order.trip * (status != CourierStatus.CARRYING) * sight.per_unit, _CAP)
    row[15] = customer.time_to_restaurants


@inlined
def _see_exits(world: World, sight: Sight, courier: Record, row: Array) -> None:
    network, ticks = world.network, world.rules.ticks_per_unit
    busy = courier.free_at - world.clock.now
    row[_NUM_OWN] = min(busy * ticks, _CAP)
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
        row[at], row[at + 1] = min(edge.time * ticks, _CAP), min(detour * ticks, _CAP)
        row[at + 2], row[at + 3] = edge.east, edge.north
        row[at + 4] = max(-_CAP, min(gain, _CAP))


@inlined
def _see_fleet(world: World, sight: Sight, observations: Array) -> None:
    """Counts are per courier of the fleet, so that they mean the same at any fleet size."""
    idle, waiting = _count_by_zone(world, sight)
    share, at = 1 / len(world.couriers), observations.shape[1] - _NUM_FLEET
    for index in range(len(world.couriers)):
        courier, row = world.couriers[index], observations[index]
        is_idle = int(courier.status == CourierStatus.IDLE)
        row[at], row[at + 1] = (idle - is_idle) * share, min(waiting * share, _CAP)
        row[at + 2] = row[at + 3] = row[at + 4] = row[at + 5] = 0.0
        if courier.status == CourierStatus.OFFERED:
            order = world.orders[courier.order]
            age = world.clock.now - order.placed_at
            row[at + 2] = min((age + 1) / (world.rules.patience + 1), 1.0)
            row[at + 3] = min(order.rejections / 4, 1.0)
            row[at + 4] = order.runner_up != NONE
            row[at + 5] = min(max(order.runner_up, 0) * sight.per_unit, _CAP)
        for side in range(len(_NEARBY_STEPS)):
            zone = sight.zones[sight.spots[courier.place].zone + _NEARBY_STEPS[side]]
            row[at + 6 + 3 * side] = zone.demand
            row[at + 7 + 3 * side] = (zone.idle - is_idle * (side == 0)) * share
            row[at + 8 + 3 * side] = min(zone.waiting * share, _CAP)
        _see_queue(world, sight, index, min(waiting, _QUEUE_SEARCHED), row)


@inlined
def _see_queue(world: World, sight: Sight, index: int, listed: int, row: Array) -> None:
    """The oldest orders that this courier could be offered next, from where it will be idle."""
    courier, at = world.couriers[index], len(row) - _NUM_QUEUE
    has_accepted = courier.status >= CourierStatus.FETCHING
    origin = world.orders[courier.order].customer if has_accepted else courier.place
    oldest_kept = world.clock.next_tick - world.rules.patience
    for position in range(listed):
        slot = world.scratch[position].order
        order = world.orders[slot]
        if (
            at < len(row)
            and order.placed_at >= oldest_kept
            and not has_rejected(world, index, slot)
        ):
            time = travel_time(world.network, origin, order.restaurant) + order.trip
            row[at], row[at + 1] = 1.0, min(time * sight.per_unit, _CAP)
            row[at + 2] = sight.spots[order.customer].time_to_restaurants
            at += 3
    for column in range(at, len(row)):
        row[column] = 0.0


@inlined
def _count_by_zone(world: World, sight: Sight) -> tuple[int, int]:
    """Also lists the waiting orders in the scratch, and returns the idle and waiting totals."""
    zones, idle, waiting = sight.zones, 0, 0
    for index in range(len(zones)):
        zones[index].idle = zones[index].waiting = 0
    for index in range(len(world.couriers)):
        courier = world.couriers[index]
        if courier.status == CourierStatus.IDLE:
            zones[sight.spots[courier.place].zone].idle += 1
            idle += 1
    slot = world.clock.first_open
    while slot != NONE:
        order = world.orders[slot]
        if order.status == OrderStatus.WAITING:
            zones[sight.spots[order.restaurant].zone].waiting += 1
            world.scratch[waiting].order = slot
            waiting += 1
        slot = order.next
    return idle, waiting
