"""A district: a street map with restaurants weighted by sales, and destinations by population."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from couriergym.data.coordinates import degrees_on_map
from couriergym.data.files import PathLike
from couriergym.data.street_maps.opening import open_streets
from couriergym.data.tables.table import Table, read_table
from couriergym.errors import InputError
from couriergym.world.day import MINUTE, Indices
from couriergym.world.streets import Floats, StreetMap, build_street_map, travel_seconds

KMH = 15.5
MAX_PLACES = 2_000
MAX_METRES_FROM_STREET = 2_000
PLACE_COLUMNS = {
    "junction": ["node", "node_id", "junction_id"],
    "lat": ["latitude"],
    "lon": ["lng", "long", "longitude"],
    "sales": ["monthly_sales", "orders"],
    "population": ["people", "residents"],
}
_SIDE, _BLOCK_METRES, _PLACES_OF_EACH_KIND = 7, 700.0, 10


@dataclass(frozen=True, eq=False)
class District:
    streets: StreetMap
    restaurants: Indices  # junctions, as are the destinations
    sales: Floats
    destinations: Indices
    population: Floats
    ride_minutes: Floats  # [destination, restaurant], by the quickest way
    ride_km: Floats  # the same, by the shortest
    is_synthetic: bool
    notes: tuple[str, ...] = ()  # how its files were read


def open_district(city: Any = None, places: PathLike | None = None) -> District:
    """Any street map with a table of its places, or with neither a synthetic stand-in."""
    if city is None and places is None:
        return _synthetic_district()
    if city is None or places is None:
        raise InputError("your own district needs both city, a street map, and places, a table")
    streets = open_streets(city, KMH)
    table = read_table(places, PLACE_COLUMNS, max_rows=MAX_PLACES)
    table.require("sales", "population")
    sales, population = (
        np.nan_to_num(table.numbers(column, 0, allow_blank=True))
        for column in ("sales", "population")
    )
    table.refuse("sales", sales + population == 0, "leaves a place with no sales or population")
    if not (sales.any() and population.any()):
        raise InputError(f"{places} needs a place with sales, and a place with a population.")
    district = _district(streets, _junctions(table, streets), sales, population, False)
    return replace(district, notes=(*streets.notes, *table.report()))


def _junctions(table: Table, streets: StreetMap) -> Indices:
    if "junction" in table or "lat" not in table:
        found = pd.Index(streets.junction_ids.astype(str)).get_indexer(table.ids("junction"))
        table.refuse("junction", found < 0, f"is not a connected junction of {streets.name}")
        return np.asarray(found)
    xy = degrees_on_map(streets, table.numbers("lat", -90, 90), table.numbers("lon", -180, 180))
    metres, found = KDTree(streets.xy).query(np.nan_to_num(xy, nan=1e12).clip(-1e12, 1e12))
    problem = f"is over {MAX_METRES_FROM_STREET:,} m from any junction of {streets.name}"
    table.refuse("lat", metres > MAX_METRES_FROM_STREET, problem)
    return np.asarray(found)


def _synthetic_district() -> District:
    """A bent lattice of two-way roads."""
    rng, cells = np.random.default_rng(0), np.arange(_SIDE**2).reshape(_SIDE, _SIDE)
    xy = np.argwhere(cells >= 0) + rng.uniform(-0.25, 0.25, (cells.size, 2))
    xy *= _BLOCK_METRES
    one = np.concatenate([cells[:-1], cells[:, :-1]], axis=None)
    other = np.concatenate([cells[1:], cells[:, 1:]], axis=None)
    tail, head = np.concatenate([one, other]), np.concatenate([other, one])
    metres = np.linalg.norm(xy[head] - xy[tail], axis=1)
    streets = build_street_map(
        "synthetic district",
        junction_ids=cells.ravel(),
        xy=xy,
        tail=tail,
        head=head,
        seconds=travel_seconds(metres, KMH),
        metres=metres,
    )
    count = _PLACES_OF_EACH_KIND
    sales = np.pad(rng.uniform(10_000, 24_000, count), (0, count))
    population = np.pad(rng.uniform(10_000, 50_000, count), (count, 0))
    return _district(streets, rng.permutation(cells.size)[: 2 * count], sales, population, True)


def _district(
    streets: StreetMap, junctions: Indices, sales: Floats, population: Floats, is_synthetic: bool
) -> District:
    restaurants, destinations = junctions[sales > 0], junctions[population > 0]

    def least(costs: Floats) -> Floats:
        graph = csr_array((costs, (streets.tail, streets.head)), (streets.num_junctions,) * 2)
        return np.column_stack([dijkstra(graph, indices=r)[destinations] for r in restaurants])

    return District(
        streets,
        restaurants,
        sales[sales > 0],
        destinations,
        population[population > 0],
        least(streets.seconds) / MINUTE,
        least(streets.metres) / 1000,
        is_synthetic,
    )
