"""Puts a day on the plane, a grid or streets. Every restaurant, start and customer is a place."""

import dataclasses
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from couriergym.errors import InputError
from couriergym.world.city import CityKind
from couriergym.world.compiled import Array
from couriergym.world.day import HOUR, MINUTE, Day, Terms
from couriergym.world.days.records import MAX_VEHICLES, PLACE
from couriergym.world.days.vehicles import UNNAMED, Vehicle
from couriergym.world.street_times.queries import NO_STREETS, UNITS_PER_SECOND
from couriergym.world.streets import KMH_PER_METRE_PER_SECOND, StreetMap

Vehicles = Mapping[str, Vehicle | None]  # those in use; None for the unnamed one


class Plane:
    """The open plane, where legs are straight."""

    kind = CityKind.PLANE
    street_times = NO_STREETS
    streets: StreetMap | None = None
    map_xy: Array | None = None  # its cells or junctions
    cells: int | None = None  # across, on a grid
    num_layers = 1  # of places: on streets, each vehicle has its own

    def __init__(self, vehicles: Vehicles) -> None:
        if len(vehicles) > MAX_VEHICLES:
            raise InputError(
                f"a scenario can have {MAX_VEHICLES} kinds of vehicle, not {len(vehicles)}: "
                f"{', '.join(vehicles)}"
            )
        self.vehicles = vehicles

    def unit(self, terms: Terms) -> float:
        """Seconds in one unit of the clock."""
        return terms.time_step

    def place(self, day: Day) -> "PlacedDay":
        return PlacedDay(day, self, self.unit(day.terms), self._places(points_of(day)))

    def speeds(self, day: Day, vehicles: Array) -> Array:
        """Each shift's, as the engine counts it."""
        unit, terms = self.unit(day.terms), day.terms
        own = day.couriers.speed_kmh
        usual = [np.nan if each is None else each.speed_kmh for each in self.vehicles.values()]
        kmh = np.where(np.isnan(own), np.take(usual, vehicles), own)
        metres_per_unit = kmh * 1000 * unit / HOUR
        return np.where(np.isnan(kmh), terms.metres_per_minute * unit / MINUTE, metres_per_unit)

    def _places(self, xy: Array) -> Array:
        places = np.zeros((self.num_layers, len(xy)), PLACE)
        places["x"], places["y"] = xy.T
        return places

    def __deepcopy__(self, memo: dict[int, object]) -> "Plane":
        return self


class Grid(Plane):
    """Square blocks. Every point moves to the nearest crossing."""

    kind = CityKind.GRID

    def __init__(self, vehicles: Vehicles, xy: Array, cells: int) -> None:
        from scipy.spatial import KDTree

        super().__init__(vehicles)
        self.map_xy, self.cells, self._tree = xy, cells, KDTree(xy)

    def speeds(self, day: Day, vehicles: Array) -> Array:
        return super().speeds(day, vehicles) * (1 + 1e-12)  # a whole block never rounds up

    def _places(self, xy: Array) -> Array:
        return super()._places(self._tree.data[self._tree.query(xy)[1]])


class Streets(Plane):
    """A street map. A courier rides straight between a point and its nearest junction.

    Travel times are prepared for the junctions nearest to `points`. With `only_those`, a day's
    points first move to the nearest of them.
    """

    kind = CityKind.ROADS

    def __init__(
        self, vehicles: Vehicles, streets: StreetMap, points: Array, only_those: bool = False
    ) -> None:
        from scipy.spatial import KDTree

        from couriergym.world.street_times.building import build_street_times

        super().__init__(vehicles)
        self.streets, self.map_xy, self.num_layers = streets, streets.xy, len(vehicles)
        self.maps = [
            streets if each is None else streets.for_vehicle(each.roads, each.speed_kmh)
            for each in vehicles.values()
        ]
        self._points = KDTree(points) if only_those else None
        self._junctions = [np.unique(KDTree(each.xy).query(points)[1]) for each in self.maps]
        self._trees = [KDTree(m.xy[j]) for m, j in zip(self.maps, self._junctions, strict=True)]
        self.street_times, self._sites = build_street_times(self.maps, self._junctions)
        self._mean_speeds = [each.metres.sum() / each.seconds.sum() for each in self.maps]

    def unit(self, terms: Terms) -> float:
        return 1 / UNITS_PER_SECOND

    def speeds(self, day: Day, vehicles: Array) -> Array:
        usual = [
            mean * KMH_PER_METRE_PER_SECOND if each is None else each.speed_kmh
            for each, mean in zip(self.vehicles.values(), self._mean_speeds, strict=True)
        ]
        return np.nan_to_num(day.couriers.speed_kmh / np.take(usual, vehicles), nan=1.0)

    def nearest_junctions(self, vehicle: int, xy: Array) -> Array:
        return self._junctions[vehicle][self._trees[vehicle].query(xy)[1]]

    def _places(self, xy: Array) -> Array:
        if self._points is not None:
            xy = self._points.data[self._points.query(xy)[1]]
        places = super()._places(xy)
        for vehicle, layer in enumerate(places):
            metres, nearest = self._trees[vehicle].query(xy)
            layer["site"], layer["access_metres"] = self._sites[vehicle][nearest], metres
            sites = self.street_times.sites[layer["site"]]
            layer["row"], layer["column"] = sites["inward"], sites["column"]
            layer["access_time"] = np.ceil(metres / self._mean_speeds[vehicle] * UNITS_PER_SECOND)
        return places


@dataclasses.dataclass(frozen=True, eq=False)
class PlacedDay:
    day: Day
    ground: Plane
    unit: float  # seconds in one unit of the clock
    places: Array  # PLACE[layers, places]: restaurants, then starts, then customers
    # Seconds that dispatchers plan with, where the day's own are hidden from them.
    planned_preparation: Array | None = None
    planned_hand_over: Array | None = None

    @property
    def xy(self) -> Array:
        return np.stack([self.places["x"][0], self.places["y"][0]], axis=1)

    @property
    def first_start(self) -> int:
        return len(self.day.restaurants)

    @property
    def first_customer(self) -> int:
        return len(self.day.restaurants) + len(self.day.couriers)

    @property
    def vehicles(self) -> Array:
        """Each shift's, as a number."""
        if len(self.ground.vehicles) == 1:
            return np.zeros(len(self.day.couriers), int)
        numbers = {name: number for number, name in enumerate(self.ground.vehicles)}
        return np.array([numbers[name] for name in self.day.couriers.vehicle])

    def of_vehicles(self, field: str, unnamed: float) -> Array:
        """A field of each shift's vehicle."""
        kinds = self.ground.vehicles.values()
        return np.take([getattr(each, field, unnamed) for each in kinds], self.vehicles)

    @property
    def hides_times(self) -> bool:
        return self.planned_preparation is not None or self.planned_hand_over is not None

    @property
    def expected_ready_at(self) -> Array:
        orders, planned = self.day.orders, self.planned_preparation
        return orders.ready_at if planned is None else orders.placed_at + planned

    @property
    def expected_hand_over(self) -> Array:
        return self.day.hand_over if self.planned_hand_over is None else self.planned_hand_over

    def units(self, seconds: ArrayLike) -> Array:
        """Rounded up, so that nothing is known or ready early."""
        return np.ceil(np.asarray(seconds) / self.unit - 1e-6)

    def whole_units(self, seconds: ArrayLike) -> Array:
        """Rounded down, so that no limit is passed."""
        return np.floor(np.asarray(seconds) / self.unit + 1e-6)

    def __deepcopy__(self, memo: dict[int, object]) -> "PlacedDay":
        return self


def points_of(day: Day) -> Array:
    return np.concatenate([day.restaurants.xy, day.couriers.xy, day.orders.xy])


def vehicles_in_use(names: set[str], table: Mapping[str, Vehicle]) -> Vehicles:
    for name in sorted(names - {UNNAMED, *table}):
        raise InputError(
            f"the vehicle {name!r} is not one of {', '.join(table)}; describe it, as in "
            f"--set vehicles.{name}.speed_kmh=20"
        )
    return {name: table.get(name) for name in sorted(names)}
