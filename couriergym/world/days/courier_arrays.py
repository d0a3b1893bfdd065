"""Couriers as columns of numbers, so that the processor compares several at a time."""

import math

import numpy as np

from couriergym.world.city import NONE, CityKind
from couriergym.world.compiled import Array, Record, compiled, inlined, record
from couriergym.world.days.state import Platform
from couriergym.world.days.travel import (
    grid_metres,
    in_traffic,
    straight_metres,
    table_time,
    traffic_ahead,
)
from couriergym.world.street_times.queries import NO_COLUMN, street_times_to

# The rows. Their user fills `KEY`, by which couriers are ranked; infinity rules one out.
X, Y, SITE, COLUMN, ACCESS, SPEED, VEHICLE, PERSON, FREE_AT, OFF_AT, RIDE, KEY = range(12)
PERIOD_LEFT, FACTOR, NEXT_FACTOR = range(12, _NUM_ROWS := 15)  # `traffic_ahead`, from `FREE_AT`
RANKED = record(key=np.float64, column=np.int64)
_OUT_OF_REACH = 1e15


def make_courier_arrays(count: int, shifts: int) -> Array:
    return np.zeros((count, _NUM_ROWS, shifts))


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
        arrays[COLUMN, column] = start.column
    if platform.rules.has_traffic:
        ahead = traffic_ahead(platform.rules, courier.vehicle, free_at)
        arrays[PERIOD_LEFT, column], arrays[FACTOR, column], arrays[NEXT_FACTOR, column] = ahead


@inlined
def measure_rides(platform: Platform, arrays: Array, count: int, order: Record) -> None:
    """Fill `RIDE` with each column's `travel_time` to the restaurant, unless it has declined."""
    bound_rides(platform, arrays, count, order, np.True_)


@inlined
def has_slow_queries(platform: Platform, order: Record) -> bool:
    """Whether some travel times to the order's restaurant come from hub labels."""
    rules, is_slow = platform.rules, False
    for vehicle in range(rules.num_vehicles if rules.kind == CityKind.ROADS else 0):
        end = platform.places[vehicle * rules.places_per_vehicle + order.restaurant]
        is_slow |= end.column == NO_COLUMN
    return is_slow


@compiled
def bound_rides(
    platform: Platform, arrays: Array, count: int, order: Record, is_exact: np.bool_
) -> None:
    """The same or, unless `is_exact`, a lower bound on it where it takes hub labels."""
    rules, end, rides = platform.rules, platform.places[order.restaurant], arrays[RIDE]
    x, y, xs, ys, speeds = end.x, end.y, arrays[X], arrays[Y], arrays[SPEED]
    if rules.kind == CityKind.PLANE:
        for column in range(count):
            rides[column] = straight_metres(xs[column] - x, ys[column] - y) / speeds[column]
    elif rules.kind == CityKind.GRID:
        for column in range(count):
            rides[column] = grid_metres(xs[column] - x, ys[column] - y) / speeds[column]
    else:
        _measure_on_streets(platform, arrays, count, order.restaurant, is_exact)
    if rules.has_traffic:
        _slow_down(rules, arrays, count)
    for column in range(count):
        rides[column] = np.ceil(rides[column])
    for number in range(order.num_declines):
        persons = arrays[PERSON]
        for column in range(count):
            if persons[column] == order.declined_by[number]:
                rides[column] = _OUT_OF_REACH


@inlined
def _slow_down(rules: Record, arrays: Array, count: int) -> None:
    """`in_traffic` for every ride: several at a time, unless one reaches a third period."""
    rides, free_flow, period = arrays[RIDE], arrays[KEY], rules.traffic_period
    left, factors, next_factors = arrays[PERIOD_LEFT], arrays[FACTOR], arrays[NEXT_FACTOR]
    for column in range(count):
        time, reach = rides[column], left[column] * factors[column]
        later = left[column] + (time - reach) / next_factors[column]
        free_flow[column], rides[column] = time, time / factors[column] if time <= reach else later
    for column in range(count):
        if rides[column] > left[column] + period:
            vehicle, departure = int(arrays[VEHICLE, column]), arrays[FREE_AT, column]
            rides[column] = in_traffic(rules, vehicle, free_flow[column], departure)


@inlined
def _measure_on_streets(
    platform: Platform, arrays: Array, count: int, target: int, is_exact: np.bool_
) -> None:
    rules, streets, rides, along = platform.rules, platform.streets, arrays[RIDE], arrays[KEY]
    xs, ys, vehicles, access = arrays[X], arrays[Y], arrays[VEHICLE], arrays[ACCESS]
    columns, speeds = arrays[COLUMN], arrays[SPEED]
    for vehicle in range(rules.num_vehicles):
        end = platform.places[vehicle * rules.places_per_vehicle + target]
        x, y, row, way_in = end.x, end.y, end.row, end.access_time
        if end.column != NO_COLUMN:
            for column in range(count):
                own = np.int32(columns[column]) if vehicles[column] == vehicle else np.int32(0)
                along[column] = access[column] + table_time(streets, row, own) + way_in
        elif is_exact:
            for column in range(count):
                along[column] = arrays[SITE, column] if vehicles[column] == vehicle else NONE
            street_times_to(streets, along, count, end.site, along, platform.street_scratch)
            for column in range(count):
                along[column] += access[column] + way_in
        else:
            pace = streets.sites[end.site].least_pace
            for column in range(count):
                along[column] = pace * straight_metres(xs[column] - x, ys[column] - y)
        for column in range(count):
            time = 0.0 if (xs[column] == x) & (ys[column] == y) else along[column] / speeds[column]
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
