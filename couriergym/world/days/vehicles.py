"""What couriers ride."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from couriergym.errors import InputError, check_choice, check_mapping, check_number
from couriergym.world.compiled import Array
from couriergym.world.day import MAX_CAPACITY, MAX_SPEED_KMH, MIN_SPEED_KMH, Day

UNNAMED = ""  # the vehicle of a shift that names none: the day's terms describe it
ROADS = ("motor", "bicycle", "foot")
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclasses.dataclass(frozen=True)
class Vehicle:
    speed_kmh: float  # in a straight line on the plane, and at most on streets
    capacity: int = 4  # orders on board
    cost_per_km: float = 0.0
    roads: str = "motor"  # those that are open to it

    def __post_init__(self) -> None:
        check_number("a vehicle's speed_kmh", self.speed_kmh, MIN_SPEED_KMH, MAX_SPEED_KMH)
        check_number("a vehicle's capacity", self.capacity, 1, MAX_CAPACITY, whole=True)
        check_number("a vehicle's cost_per_km", self.cost_per_km, 0)
        check_choice("kind of roads", self.roads, ROADS)


BUILT_IN = {
    "walking": Vehicle(5, 2, 0.0, "foot"),
    "bicycle": Vehicle(15, 3, 0.02, "bicycle"),
    "ebike": Vehicle(20, 3, 0.04, "bicycle"),
    "scooter": Vehicle(22, 4, 0.08),
    "motorcycle": Vehicle(23, 4, 0.10),
    "car": Vehicle(25, 6, 0.25),
    "van": Vehicle(25, 12, 0.35),
}


def vehicle_table(changes: Mapping[str, Any] | None) -> dict[str, Vehicle]:
    """The built-in vehicles, with a user's changes to them and additions."""
    table, fields = dict(BUILT_IN), [field.name for field in dataclasses.fields(Vehicle)]
    for given_name, given in check_mapping("vehicles", changes).items():
        name = str(given_name).lower()
        values = check_mapping(f"vehicles.{name}", given)
        for field in values:
            check_choice(f"field of vehicles.{name}", field, fields)
        if name not in table and "speed_kmh" not in values:
            raise InputError(f"vehicles.{name} is not built in, so it needs a speed_kmh")
        table[name] = Vehicle(**{**(vars(table[name]) if name in table else {}), **values})
    return table


def with_fleet_mix(day: Day, shares: Mapping[str, float]) -> Day:
    """Give the shifts these vehicles, spread evenly over the persons."""
    weights = np.cumsum([*shares.values()])
    draws = (persons(day) + 0.5) * _GOLDEN_RATIO % 1
    chosen = np.array([*shares], object)[np.searchsorted(weights / weights[-1], draws)]
    unknown = np.zeros(0)
    shifts = dataclasses.replace(day.couriers, vehicle=chosen, speed_kmh=unknown, capacity=unknown)
    return dataclasses.replace(day, couriers=shifts)


def persons(day: Day) -> Array:
    """For each shift, the row of the same person's first."""
    if len(set(day.couriers.ids)) == len(day.couriers):
        return np.arange(len(day.couriers))
    first: dict[str, int] = {}
    return np.array([first.setdefault(name, row) for row, name in enumerate(day.couriers.ids)])
