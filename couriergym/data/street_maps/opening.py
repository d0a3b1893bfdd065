"""Opens a street map from whatever the user gave as `city`."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from couriergym.data.street_maps.graphml import read_graphml
from couriergym.data.street_maps.graphs import from_networkx, streets_from_graph
from couriergym.data.street_maps.speed_limits import limit_speed
from couriergym.errors import InputError, check_number
from couriergym.paths import user_path
from couriergym.world.generated_streets import generated_streets
from couriergym.world.streets import StreetMap

if TYPE_CHECKING:
    import networkx as nx

BUILT_IN_CITIES = {"generated": generated_streets}
OSM_SUFFIXES = (".osm", ".osm.gz", ".osm.bz2", ".xml", ".xml.gz", ".xml.bz2", ".pbf")
GRAPHML_SUFFIXES = (".graphml", ".graphml.gz", ".graphml.bz2")
EDGE_LIST_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")


def open_streets(
    city: str | os.PathLike[str] | nx.Graph[Any] | StreetMap, max_speed_kmh: float | None = None
) -> StreetMap:
    """A built-in name, a street file, a networkx graph or a `StreetMap`, as a `StreetMap`.

    `max_speed_kmh` caps the speed on every road, as for a bicycle. Nothing is cached: to share one
    map among environments, open it once and pass the result as their `city`.
    """
    if max_speed_kmh is not None:
        check_number("max_speed_kmh", max_speed_kmh, 1, 1000)
    if isinstance(city, str) and city in BUILT_IN_CITIES:
        city = BUILT_IN_CITIES[city]()
    if isinstance(city, StreetMap):
        if max_speed_kmh is None:
            return city
        return replace(city, seconds=limit_speed(city.seconds, city.metres, max_speed_kmh))
    if isinstance(city, str | os.PathLike):
        return _read_file(user_path(city), max_speed_kmh)

    import networkx as nx

    if not isinstance(city, nx.Graph):
        raise InputError(
            "city must be a built-in name, a street file, a networkx graph or a StreetMap, "
            f"not {type(city).__name__}."
        )
    return streets_from_graph(from_networkx(city), str(city.name or "graph"), max_speed_kmh)


def _read_file(path: Path, max_speed_kmh: float | None) -> StreetMap:
    """The readers that need osmium or pandas are imported only when their kind of file comes."""
    if not os.path.isfile(path):
        raise InputError(
            f"city '{path}' is neither a file nor a built-in name ({', '.join(BUILT_IN_CITIES)})."
        )
    name = path.name.lower()
    if name.endswith(OSM_SUFFIXES):
        from couriergym.data.street_maps.osm import read_osm

        return read_osm(path, max_speed_kmh)
    if name.endswith(GRAPHML_SUFFIXES):
        return streets_from_graph(read_graphml(path), path.name, max_speed_kmh)
    if name.endswith(EDGE_LIST_SUFFIXES):
        from couriergym.data.street_maps.edge_lists import read_edge_list

        return read_edge_list(path, max_speed_kmh)
    suffixes = ", ".join(OSM_SUFFIXES + GRAPHML_SUFFIXES + EDGE_LIST_SUFFIXES)
    raise InputError(f"{path}: the name of a street file must end in one of {suffixes}.")
