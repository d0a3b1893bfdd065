"""Reads streets and food places from OpenStreetMap XML and PBF files."""

from __future__ import annotations

from array import array
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
import osmium
from numpy.typing import NDArray

from couriergym.data.coordinates import great_circle_metres, middle
from couriergym.data.street_maps.contraction import contract
from couriergym.data.street_maps.road_rules import OSM_CREDIT, ROAD_KEYS, way_kmh
from couriergym.data.street_maps.speed_limits import KMH_BY_ROAD_CLASS, limit_speed
from couriergym.data.user_files import MAX_FILE_BYTES, file_size
from couriergym.errors import InputError
from couriergym.world.streets import (
    MAX_JUNCTIONS,
    Floats,
    StreetMap,
    build_street_map,
    check_map_size,
    project,
    travel_seconds,
)

FOOD_AMENITIES = ("restaurant", "fast_food", "cafe", "food_court")
MAX_PACKED_BYTES = 512 << 20
MAX_ROAD_POINTS = 2 * MAX_JUNCTIONS  # a node counts once for each road through it
NOWHERE = (np.nan, np.nan)


@dataclass
class _Contents:
    """What matters in a file, with places still given as node ids."""

    road_nodes: array[int] = field(default_factory=lambda: array("q"))  # road after road
    road_sizes: list[int] = field(default_factory=list)
    road_kmh: list[tuple[float, float]] = field(default_factory=list)  # along, against; 0: no entry
    food_outlines: list[set[int]] = field(default_factory=list)
    food_lon_lat: list[tuple[float, float]] = field(default_factory=list)


def read_osm(path: Path, max_speed_kmh: float | None = None) -> StreetMap:
    return contract(read_osm_segments(path, max_speed_kmh))


def read_osm_segments(path: Path, max_speed_kmh: float | None = None) -> StreetMap:
    """The map with every node of every road as a junction."""
    try:
        contents, locations = _scan(path)
    except InputError:
        raise
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise InputError(f"{path} cannot be read as OpenStreetMap data: {error}") from error
    if not contents.road_nodes:
        raise InputError(f"{path} has no roads: no open way has highway=motorway to residential.")
    ids, node = np.unique(contents.road_nodes, return_inverse=True)
    check_map_size(str(path), len(ids))
    lon_lat = locations.find(ids.tolist())
    present = ~np.isnan(lon_lat[:, 0])
    tail, head, kmh = _segments(contents, node, present)
    if len(tail) == 0:
        raise InputError(f"{path} has roads but not their nodes. Export the nodes too.")

    used = np.bincount(np.append(tail, head), minlength=len(ids)) > 0
    metres = great_circle_metres(lon_lat[tail], lon_lat[head])
    origin = middle(lon_lat[used])
    food = _food_places(contents, locations)
    new_index = np.cumsum(used) - 1
    return build_street_map(
        path.name,
        junction_ids=ids[used],
        xy=project(lon_lat[used, 1], lon_lat[used, 0], origin),
        tail=new_index[tail],
        head=new_index[head],
        seconds=limit_speed(travel_seconds(metres, kmh), metres, max_speed_kmh),
        metres=metres,
        origin=origin,
        food_xy=project(food[:, 1], food[:, 0], origin),
        credit=OSM_CREDIT,
        missing_nodes=int((~present).sum()),
    )


class _Locations:
    """Node positions by id."""

    def __init__(self) -> None:
        self.index = osmium.index.create_map("flex_mem")
        # Editors give new nodes negative ids, which osmium's index cannot hold.
        self.drafts: dict[int, tuple[float, float]] = {}

    def find(self, ids: list[int]) -> Floats:
        """Longitudes and latitudes; NaN for nodes that the file lacks."""
        return np.array([self._find_one(node) for node in ids]).reshape(-1, 2)

    def _find_one(self, node: int) -> tuple[float, float]:
        if node < 0:
            return self.drafts.get(node, NOWHERE)
        try:
            return _lon_lat(self.index.get(node))
        except KeyError:
            return NOWHERE


def _lon_lat(location: osmium.osm.Location) -> tuple[float, float]:
    return (location.lon, location.lat) if location.valid() else NOWHERE


def _scan(path: Path) -> tuple[_Contents, _Locations]:
    """Positions are looked up afterwards, because Overpass may put ways before their nodes."""
    source = _osm_file(path)
    wanted = [("highway", name) for name in KMH_BY_ROAD_CLASS]
    wanted += [("amenity", name) for name in FOOD_AMENITIES]
    contents, locations = _Contents(), _Locations()
    store = osmium.NodeLocationsForWays(locations.index)
    store.ignore_errors()
    objects = osmium.FileProcessor(source, osmium.osm.NODE | osmium.osm.WAY)
    for item in objects.with_filter(store).with_filter(osmium.filter.TagFilter(*wanted)):
        if isinstance(item, osmium.osm.Way):
            _add_way(item, contents)
            if len(contents.road_nodes) > MAX_ROAD_POINTS:
                raise InputError(
                    f"{path} has over {MAX_ROAD_POINTS:,} road points. Cut out a city."
                )
        elif isinstance(item, osmium.osm.Node) and item.tags.get("amenity") in FOOD_AMENITIES:
            contents.food_lon_lat.append(_lon_lat(item.location))
    # The index sorts itself only when it meets a way, and one may not follow the last node.
    osmium.apply(osmium.io.FileBuffer(b"w1 Nn1\n", "opl"), store)

    if any(min(nodes, default=0) < 0 for nodes in [contents.road_nodes, *contents.food_outlines]):
        for item in osmium.FileProcessor(source, osmium.osm.NODE):
            if isinstance(item, osmium.osm.Node) and item.id < 0:
                locations.drafts[item.id] = _lon_lat(item.location)
    return contents, locations


def _osm_file(path: Path) -> osmium.io.File:
    """Names the format, since osmium knows only lower-case suffixes."""
    suffix = path.suffix.lower()
    file_format = {".pbf": "pbf", ".gz": "osm.gz", ".bz2": "osm.bz2"}.get(suffix, "osm")
    file_size(path, MAX_FILE_BYTES if file_format == "osm" else MAX_PACKED_BYTES)
    # Absolute, because osmium would download a name that starts like a URL.
    return osmium.io.File(str(path.absolute()), file_format)


def _add_way(way: osmium.osm.Way, contents: _Contents) -> None:
    tags = way.tags
    listed = islice(tags, len(tags))  # osmium is slow to signal the end
    kmh = way_kmh(tuple([tag for tag in listed if tag.k in ROAD_KEYS]))
    nodes = [node.ref for node in way.nodes]
    if tags.get("amenity") in FOOD_AMENITIES:
        contents.food_outlines.append(set(nodes))
    if any(kmh) and nodes:
        contents.road_nodes.extend(nodes)
        contents.road_sizes.append(len(nodes))
        contents.road_kmh.append(kmh)


def _segments(
    contents: _Contents, node: NDArray[np.int64], present: NDArray[np.bool_]
) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats]:
    """Tails, heads and speeds between consecutive nodes. A missing node leaves a gap."""
    road = np.repeat(np.arange(len(contents.road_sizes)), contents.road_sizes)
    joined = (road[:-1] == road[1:]) & present[node[:-1]] & present[node[1:]]
    start, end = node[:-1][joined], node[1:][joined]
    kmh = np.array(contents.road_kmh)[road[:-1][joined]].T.ravel()
    allowed = kmh > 0
    return np.append(start, end)[allowed], np.append(end, start)[allowed], kmh[allowed]


def _food_places(contents: _Contents, locations: _Locations) -> Floats:
    places = list(contents.food_lon_lat)
    for outline in contents.food_outlines:
        corners = locations.find(sorted(outline))
        corners = corners[~np.isnan(corners[:, 0])]
        if len(corners):
            lat, lon = middle(corners)
            places.append((lon, lat))
    return np.array(places).reshape(-1, 2)
