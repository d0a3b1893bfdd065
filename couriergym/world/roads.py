"""A street map as a city: shortest-path trees to a bounded set of sites, and demand on them."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from tqdm import tqdm

from couriergym.errors import InputError
from couriergym.world.actions import NUM_EXITS
from couriergym.world.city import EDGE, NONE, PLACE, City, CityKind, Network
from couriergym.world.compiled import Array
from couriergym.world.grid import default_map
from couriergym.world.street_times.queries import UNITS_PER_SECOND
from couriergym.world.street_times.search import edge_times
from couriergym.world.streets import StreetMap

MAX_RESTAURANT_SITES = 300
MAX_CUSTOMER_SITES = 700
MAX_JUNCTIONS_PER_FOOD_PLACE = 1000
MAX_TABLE_ENTRIES = 1_000_000_000  # 4 GB
_TREES_AT_ONCE = 32


class RoadCity(City):
    """Junctions, which users call by the map's own node ids. Sites come from `reaching`."""

    def __init__(self, streets: StreetMap) -> None:
        self.streets = streets
        self.name = streets.name
        places = np.zeros(streets.num_junctions, PLACE)
        places["x"], places["y"] = streets.xy.T
        places["num_edges"] = np.bincount(streets.tail, minlength=len(places))
        places["first_edge"] = np.cumsum(places["num_edges"]) - places["num_edges"]
        places["open_exits"] = (1 << places["num_edges"].clip(max=NUM_EXITS)) - 1
        places["site"] = NONE

        edges = np.zeros(streets.num_edges, EDGE)
        edges["head"] = streets.head
        edges["time"] = edge_times(streets)
        offsets = streets.xy[streets.head] - streets.xy[streets.tail]
        edges["east"], edges["north"] = offsets.T / np.maximum(np.hypot(*offsets.T), 1e-9)
        self.network = Network(int(CityKind.ROADS), places, edges, np.zeros((0, len(places)), "i4"))

    @cached_property
    def _index_of(self) -> dict[Any, int]:
        ids = list(enumerate(self.streets.junction_ids.tolist()))
        # Also as text, which is all that a TOML table's keys can be.
        return {str(name): index for index, name in ids} | {name: index for index, name in ids}

    def place(self, name: Any) -> int:
        try:
            return self._index_of[name]
        except (KeyError, TypeError):
            raise InputError(
                f"{self.name} has no junction {name!r}; its ids look like {self.place_name(0)!r}"
            ) from None

    def place_name(self, index: int) -> Any:
        return self.streets.junction_ids[index : index + 1].tolist()[0]

    def travel_seconds(self, origin: Any, target: Any) -> float:
        """The time a courier takes from one junction to another."""
        return float(self._trees([self.place(target)])[0, self.place(origin)]) / UNITS_PER_SECOND

    def mean_time_to(self, weights: Array) -> Array:
        total = np.zeros(self.num_places)
        for place in np.flatnonzero(weights):
            total += weights[place] * self.network.times[self.network.places["site"][place]]
        return total

    def reaching(self, targets: Sequence[int] | Array) -> "RoadCity":
        places, known = self.network.places.copy(), self.network.times
        wanted = np.unique(np.asarray(targets, np.int64))
        new = wanted[places["site"][wanted] == NONE]
        if len(new) == 0:
            return self
        sites = len(known) + len(new)
        if sites * len(places) > MAX_TABLE_ENTRIES:
            raise InputError(
                f"{self.name}: orders at {sites:,} distinct junctions of {len(places):,} need "
                f"more than {MAX_TABLE_ENTRIES:,} travel times; use a smaller map"
            )
        times = np.empty((sites, len(places)), np.int32)
        times[: len(known)] = known
        starts = range(0, len(new), _TREES_AT_ONCE)
        for start in tqdm(starts, "shortest paths", delay=2, leave=False, disable=None):
            trees = self._trees(new[start : start + _TREES_AT_ONCE])
            times[len(known) + start :][: len(trees)] = trees
        places["site"][new] = np.arange(len(known), sites)
        city = copy.copy(self)
        city.network = self.network._replace(places=places, times=times)
        return city

    def _trees(self, targets: Sequence[int] | Array) -> Array:
        times = dijkstra(self._reversed_edges, indices=targets)
        if times.max() > np.iinfo(np.int32).max:
            raise InputError(f"{self.name}: some trips take years; check its lengths and speeds")
        return times

    @cached_property
    def _reversed_edges(self) -> csr_array:
        times, shape = self.network.edges["time"].astype(float), (self.num_places,) * 2
        return csr_array((times, (self.streets.head, self.streets.tail)), shape=shape)

    @property
    def has_food_places(self) -> bool:
        """Extracts cut down to roads keep a stray café or two, which is not a city's trade."""
        return len(self.streets.food_xy) * MAX_JUNCTIONS_PER_FOOD_PLACE >= self.num_places

    def default_weights(self) -> tuple[Array, Array]:
        """The grid's default map laid over the streets, but with the map's own food places."""
        low, high = self.xy.min(axis=0), self.xy.max(axis=0)
        east, north = ((self.xy - low) / np.maximum(high - low, 1e-9)).T
        restaurants, customers = default_map(np.stack([1 - north, east], axis=1))
        if self.has_food_places:
            _, nearest = KDTree(self.xy).query(self.streets.food_xy)
            restaurants = np.bincount(nearest, minlength=self.num_places) / len(nearest)
        return restaurants, customers


def thin_to_sites(restaurants: Array, customers: Array, seed: int) -> tuple[Array, Array]:
    """Weights with about the same spread, on few enough junctions to give each a tree."""
    generator = np.random.default_rng(seed)

    def thin(weights: Array, limit: int) -> Array:
        if np.count_nonzero(weights) <= limit:
            return weights
        return generator.multinomial(limit, weights) / limit

    return thin(restaurants, MAX_RESTAURANT_SITES), thin(customers, MAX_CUSTOMER_SITES)
