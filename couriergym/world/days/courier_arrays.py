"""Couriers as columns of numbers, so that the processor compares several at a time."""

import math

import numpy as np

from couriergym.world.city import NONE, CityKind
from couriergym.world.compiled import Array, Record, inlined, record
from couriergym.world.days.state import Platform
from couriergym.world.days.travel import grid_metres, in_traffic, straight_metres
from couriergym.world.street_times.queries import street_times_to

# The rows. Their user fills `KEY`, by which couriers are ranked; infinity rules one out.
X, Y, SITE, ACCESS, SPEED, VEHICLE, PERSON, FREE_AT, OFF_AT, RIDE, KEY = _ROWS = range(11)
RANKED = record(key=np.float64, column=np.int64)
_OUT_OF_REACH = 1e15


def make_courier_arrays(count: int, shifts: int) -> Array:
    return np.zeros((count, len(_ROWS), shifts))


@inlined
def set_column(
    platform: Platform, arrays: Array, column: int, courier: Record, place: int, free_at: int
) -> None:
    """Show a courier as free to set off from `place` at `free_at`."""
    start = platform.places[courier.first_place + np.uint32(place)]
    arrays[X, column], arrays[Y, column], arrays[SPEED, column] = start.x, start.y, courier.speed
    arrays[FREE_AT, column], arrays[OFF_AT, column] = free_at, courier.off_at
    arrays[VEHICLE, column], arrays[PERSON, column] = courier.vehicle, courier.person
    if platform.rules.kind == CityKind.ROADS:
        arrays[SITE, column], arrays[ACCESS, column] = start.site, start.access_time


@inlined
def measure_rides(platform: Platform, arrays: Array, count: int, order: Record) -> None:
    """Fill `RIDE` with each column's `travel_time` to the restaurant, unless it has declined."""
    rules, end, rides = platform.rules, platform.places[order.restaurant], arrays[RIDE]
    x, y, xs, ys, speeds = end.x, end.y, arrays[X], arrays[Y], arrays[SPEED]
    if rules.kind == CityKind.PLANE:
        for column in range(count):
            rides[column] = straight_metres(xs[column] - x, ys[column] - y) / speeds[column]
    elif rules.kind == CityKind.GRID:
        for column in range(count):
            rides[column] = grid_metres(xs[column] - x, ys[column] - y) / speeds[column]
    else:
        _measure_on_streets(platform, arrays, count, order.restaurant)
    if rules.has_traffic:
        vehicles, free_at = arrays[VEHICLE], arrays[FREE_AT]
        for column in range(count):
            rides[column] = in_traffic(rules, int(vehicles[column]), rides[column], free_at[column])
    for column in range(count):
        rides[column] = np.ceil(rides[column])
    for number in range(order.num_declines):
        persons = arrays[PERSON]
        for column in range(count):
            if persons[column] == order.declined_by[number]:
                rides[column] = _OUT_OF_REACH


@inlined
def _measure_on_streets(platform: Platform, arrays: Array, count: int, target: int) -> None:
    rules, rides, vehicles, sites = platform.rules, arrays[RIDE], arrays[VEHICLE], arrays[KEY]
    for vehicle in range(rules.num_vehicles):
        end = platform.places[vehicle * rules.places_per_vehicle + target]
        for column in range(count):
            sites[column] = arrays[SITE, column] if vehicles[column] == vehicle else NONE
        street_times_to(platform.streets, sites, count, end.site, rides, platform.street_scratch)
        for column in range(count):
            time = arrays[ACCESS, column] + rides[column] + end.access_time
            is_there = (arrays[X, column] == end.x) & (arrays[Y, column] == end.y)
            time = 0.0 if is_there else time / arrays[SPEED, column]
            rides[column] = time if vehicles[column] == vehicle else rides[column]


@inlined
def rank_columns(keys: Array, count: int, ranked: Array) -> int:
    """Fill `ranked` with the columns of least key, the leftmost on ties. Returns how many."""
    size, worst = 0, math.inf
    for column in range(count):
        key = keys[column]
        if key < worst:
            size = min(size + 1, len(ranked))
            rank = size - 1
            while rank > 0 and key < ranked[rank - 1].key:
                ranked[rank] = ranked[rank - 1]
                rank -= 1
            ranked[rank].key, ranked[rank].column = key, column
            if size == len(ranked):
                worst = ranked[size - 1].key
    return size
