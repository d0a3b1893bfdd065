"""Travel time, from the vehicle, the two places and the time of departure.

A `traveller` is a courier, or the rules, which stand for a typical one.
"""

from typing import Any

import numpy as np

from couriergym.world.city import CityKind
from couriergym.world.compiled import Record, compiled, inlined
from couriergym.world.days.records import TRAFFIC_PERIODS
from couriergym.world.days.state import Platform
from couriergym.world.street_times.queries import (
    LENGTH_BITS,
    NO_COLUMN,
    StreetTimes,
    street_metres,
    street_time,
)


@inlined
def travel_time(
    platform: Platform, traveller: Record, origin: int, target: int, departure: int
) -> int:
    """Leaving later never means arriving earlier."""
    time = _separation(platform, traveller.first_place, origin, target) / traveller.speed
    if platform.rules.has_traffic:
        time = in_traffic(platform.rules, np.int64(traveller.vehicle), time, float(departure))
    return int(np.ceil(time))


@inlined
def free_flow_time(platform: Platform, traveller: Record, origin: int, target: int) -> int:
    """With no traffic: good enough for a dispatcher's rough view of the hours ahead."""
    separation = _separation(platform, traveller.first_place, origin, target)
    return int(np.ceil(separation / traveller.speed))


@inlined
def least_time(platform: Platform, origin: int, target: int) -> int:
    """No courier is quicker, at any hour."""
    rules, least = platform.rules, np.inf
    for vehicle in range(rules.num_vehicles):
        if rules.top_speeds[vehicle] > 0:
            first_place = vehicle * rules.places_per_vehicle
            separation = _separation(platform, first_place, origin, target)
            least = min(least, separation / rules.top_speeds[vehicle])
    return int(np.ceil(least))


@compiled
def travel_metres(platform: Platform, traveller: Record, origin: int, target: int) -> float:
    start = platform.places[traveller.first_place + np.uint32(origin)]
    end = platform.places[traveller.first_place + np.uint32(target)]
    if platform.rules.kind != CityKind.ROADS or _coincide(start, end):
        return _separation(platform, traveller.first_place, origin, target)
    along = street_metres(platform.streets, start.site, end.site)
    return start.access_metres + along + end.access_metres


@inlined
def traffic_ahead(rules: Record, vehicle: int, departure: float) -> tuple[float, float, float]:
    """How long the period lasts from then, its factor, and the next period's."""
    now = departure + rules.time_of_day
    period, periods = np.uint32(now / rules.traffic_period), np.uint32(TRAFFIC_PERIODS)
    left = (period + 1) * rules.traffic_period - now
    factors = (
        rules.traffic[vehicle, period % periods],
        rules.traffic[vehicle, (period + 1) % periods],
    )
    return left, float(factors[0]), float(factors[1])


@compiled
def in_traffic(rules: Record, vehicle: Any, time: float, departure: float) -> float:
    """A free-flow time, ridden at each period's speed for as long as the period lasts."""
    began = now = departure + rules.time_of_day
    period = int(now / rules.traffic_period)
    while True:
        factor = rules.traffic[vehicle, np.uint32(period) % np.uint32(TRAFFIC_PERIODS)]
        period += 1
        reach = (period * rules.traffic_period - now) * factor
        if time <= reach:
            return now - began + time / factor
        time, now = time - reach, period * rules.traffic_period


@inlined
def grid_metres(east: float, north: float) -> float:
    return abs(east) + abs(north)


@inlined
def straight_metres(east: float, north: float) -> float:
    return np.sqrt(east * east + north * north)


@inlined
def _coincide(start: Record, end: Record) -> bool:
    return start.x == end.x and start.y == end.y


@inlined
def _separation(platform: Platform, first_place: int, origin: int, target: int) -> float:
    """Metres, or on streets the map's own time. Over a traveller's speed, either is a time."""
    start = platform.places[np.uint32(first_place + origin)]
    end = platform.places[np.uint32(first_place + target)]
    if platform.rules.kind == CityKind.PLANE:
        return straight_metres(start.x - end.x, start.y - end.y)
    if platform.rules.kind == CityKind.GRID:
        return grid_metres(start.x - end.x, start.y - end.y)
    if _coincide(start, end):
        return 0.0
    if end.column == NO_COLUMN:
        along = _time_by_labels(platform.streets, start, end)
    else:
        along = table_time(platform.streets, end.row, start.column)
    return float(start.access_time + along + end.access_time)


@compiled
def _time_by_labels(streets: StreetTimes, start: Record, end: Record) -> int:
    return street_time(streets, start.site, end.site)


@inlined
def table_time(streets: StreetTimes, row: Any, column: Any) -> int:
    return int(streets.costs[np.uint64(row) + np.uint64(column)] >> LENGTH_BITS)
