"""Opens a street map from whatever the user gave as `city`.

Readers are imported only when their kind of source comes: the generated town needs no pandas.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from couriergym.data.user_files import chunks
from couriergym.errors import InputError, check_number
from couriergym.paths import user_path
from couriergym.world.generated_streets import generated_streets
from couriergym.world.streets import StreetMap

BUILT_IN_CITIES = {"generated": generated_streets}
OSM_SUFFIXES = (".osm", ".osm.gz", ".osm.bz2", ".xml", ".xml.gz", ".xml.bz2", ".pbf")
GRAPHML_SUFFIXES = (".graphml", ".graphml.gz", ".graphml.bz2")
EDGE_LIST_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
LAYER_SUFFIXES = (".geojson", ".json", ".gpkg", ".shp", ".fgb")
EDGE_LIST_STEMS = ("link", "links", "edge", "edges")


def open_streets(city: Any, max_speed_kmh: float | None = None) -> StreetMap:
    """A built-in name, a street file or folder, a networkx graph or a `StreetMap`, as a map.

    `max_speed_kmh` caps the speed on every road. Nothing is cached: to share one map among
    environments, open it once and pass the result as their `city`.
    """
    if max_speed_kmh is not None:
        check_number("max_speed_kmh", max_speed_kmh, 1, 1000)
    if isinstance(city, str) and city in BUILT_IN_CITIES:
        city = BUILT_IN_CITIES[city]()
    if isinstance(city, StreetMap):
        return city.capped(max_speed_kmh)
    if isinstance(city, str | os.PathLike):
        path = user_path(city)
        return _read_file(_edge_list_in(path) if os.path.isdir(path) else path, max_speed_kmh)

    import networkx as nx

    from couriergym.data.street_maps.graphs import from_networkx, streets_from_graph

    if not isinstance(city, nx.Graph):
        raise InputError(
            "city must be a built-in name, a street file, a networkx graph or a StreetMap, "
            f"not {type(city).__name__}."
        )
    return streets_from_graph(from_networkx(city), str(city.name or "graph"), max_speed_kmh)


def _edge_list_in(folder: Path) -> Path:
    """GMNS keeps link.csv in a network's folder, and FleetPy base/edges.csv."""
    names = {stem + suffix for stem in EDGE_LIST_STEMS for suffix in EDGE_LIST_SUFFIXES}
    files = sorted([*folder.glob("*"), *folder.glob("base/*")])
    found = [path for path in files if path.name.lower() in names]
    if len(found) != 1:
        raise InputError(
            f"city '{folder}' is a folder with {len(found)} tables named like link.csv or "
            "edges.csv. Name the street file itself."
        )
    return found[0]


def _read_file(path: Path, max_speed_kmh: float | None) -> StreetMap:
    if not os.path.isfile(path):
        raise InputError(
            f"city '{path}' is neither a file nor a built-in name ({', '.join(BUILT_IN_CITIES)})."
        )
    name = path.name.lower()
    is_overpass_json = name.endswith(".json") and b'"elements"' in next(chunks(path, 4096), b"")
    if name.endswith(OSM_SUFFIXES) or is_overpass_json:
        from couriergym.data.street_maps.osm import read_osm

        return read_osm(path, max_speed_kmh)
    if name.endswith(GRAPHML_SUFFIXES):
        from couriergym.data.street_maps.graphml import read_graphml
        from couriergym.data.street_maps.graphs import streets_from_graph

        return streets_from_graph(read_graphml(path), path.name, max_speed_kmh)
    if name.endswith(EDGE_LIST_SUFFIXES):
        from couriergym.data.street_maps.edge_lists import read_edge_list

        return read_edge_list(path, max_speed_kmh)
    if name.endswith(LAYER_SUFFIXES):
        from couriergym.data.street_maps.gis_layers import read_layer

        return read_layer(path, max_speed_kmh)
    suffixes = ", ".join(OSM_SUFFIXES + GRAPHML_SUFFIXES + EDGE_LIST_SUFFIXES + LAYER_SUFFIXES)
    raise InputError(f"{path}: the name of a street file must end in one of {suffixes}.")
