"""A city: places, the edges between them, and travel times in whole clock units."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from couriergym.world.compiled import Array, inlined, record

NONE = -1


class CityKind(IntEnum):
    GRID = 0
    ROADS = 1
    PLANE = 2


PLACE = record(
    x=np.float64,  # east: cells on a grid, otherwise metres
    y=np.float64,  # north
    first_edge=np.uint32,
    num_edges=np.int32,
    open_exits=np.int32,  # a bit for each move that leads somewhere
    site=np.int32,  # on roads, the row of `times` that leads here; NONE if orders cannot
)
EDGE = record(
    head=np.int32,  # NONE for a wall
    time=np.int32,
    east=np.float32,  # the edge's direction, as a unit vector
    north=np.float32,
)


class Network(NamedTuple):
    """The part of a city that compiled code reads."""

    kind: int
    places: Array  # PLACE[places]
    edges: Array  # EDGE[edges], grouped by the place they leave
    times: Array  # int32[sites, places], from a place to a site; only on roads

    def __deepcopy__(self, memo: dict[int, Any]) -> "Network":
        return self


@inlined
def travel_time(network: Network, origin: int, target: int) -> int:
    start, end = network.places[origin], network.places[target]
    if network.kind == CityKind.GRID:
        return int(grid_time(start.x - end.x, start.y - end.y))
    return int(network.times[end.site, origin])


@inlined
def grid_time(east: float, north: float) -> float:
    return abs(east) + abs(north)


class City(ABC):
    """A network, and how users name its places. Never changed once built, so it can be shared."""

    name: str
    network: Network

    @property
    def num_places(self) -> int:
        return len(self.network.places)

    @property
    def xy(self) -> Array:
        return np.stack([self.network.places["x"], self.network.places["y"]], axis=1)

    def frame(self) -> tuple[float, float, float]:
        """The west edge, south edge and side of a square that holds every place."""
        low, high = self.xy.min(axis=0), self.xy.max(axis=0)
        return float(low[0]), float(low[1]), float((high - low).max()) or 1.0

    @abstractmethod
    def place(self, name: Any) -> int:
        """The index of the place that a user calls `name`."""

    @abstractmethod
    def place_name(self, index: int) -> Any:
        """The inverse of `place`."""

    @abstractmethod
    def mean_time_to(self, weights: Array) -> Array:
        """From each place, the mean travel time to a place drawn by `weights`."""

    @abstractmethod
    def default_weights(self) -> tuple[Array, Array]:
        """Each place's share of restaurant trade and of customers."""

    def reaching(self, targets: Sequence[int] | Array) -> "City":
        """This city, with travel times to `targets` known."""
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> "City":
        return self
