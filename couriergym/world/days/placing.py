"""Gives a day's restaurants, couriers and customers their places in a city, or on the plane."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike

from couriergym.world.city import City
from couriergym.world.compiled import Array
from couriergym.world.day import Day, Terms


@dataclasses.dataclass(frozen=True, eq=False)
class PlacedDay:
    day: Day
    unit: float  # seconds in one unit of the clock
    xy: Array  # of every place, in metres
    restaurants: Array  # places, as are the next two
    starts: Array
    customers: Array
    # Seconds that dispatchers plan with, where the day's own are hidden from them.
    planned_preparation: Array | None = None
    planned_hand_over: Array | None = None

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


class Plane:
    """The open plane: every point is its own place, and legs are straight."""

    city: City | None = None

    def unit(self, terms: Terms) -> float:
        """Seconds in one unit of the clock."""
        return terms.time_step

    def place(self, day: Day) -> PlacedDay:
        xy = _points(day)
        return _split(day, self.unit(day.terms), xy, np.arange(len(xy)))


class Snapped(Plane):
    """A grid or a street map: every point moves to the nearest of the city's `sites`."""

    def __init__(self, city: City, xy: Array, unit: float, sites: Array) -> None:
        from scipy.spatial import KDTree

        self.city, self._xy, self._unit = city, xy, unit
        self._sites, self._tree = sites, KDTree(xy[sites])

    def unit(self, terms: Terms) -> float:
        return self._unit

    def place(self, day: Day) -> PlacedDay:
        return _split(day, self._unit, self._xy, self._sites[self._tree.query(_points(day))[1]])


def _points(day: Day) -> Array:
    return np.concatenate([day.restaurants.xy, day.couriers.xy, day.orders.xy])


def _split(day: Day, unit: float, xy: Array, places: Array) -> PlacedDay:
    starts, customers = len(day.restaurants), len(day.restaurants) + len(day.couriers)
    return PlacedDay(day, unit, xy, places[:starts], places[starts:customers], places[customers:])
