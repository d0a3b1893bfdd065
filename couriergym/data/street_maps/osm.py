"""Reads streets and food places from OpenStreetMap files."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from couriergym.data.coordinates import great_circle_metres, middle
from couriergym.data.street_maps import road_rules
from couriergym.data.street_maps.networks import TaggedEdges
from couriergym.data.street_maps.osm_contents import Contents, LonLat
from couriergym.data.street_maps.osm_exports import is_export, scan_export
from couriergym.data.street_maps.osm_files import FORMATS, scan_with_osmium
from couriergym.data.street_maps.speed_limits import KMH_BY_ROAD_CLASS
from couriergym.data.user_files import MAX_FILE_BYTES, file_size
from couriergym.errors import InputError
from couriergym.world.streets import Floats, LatLon, StreetMap, check_map_size, project

MAX_PACKED_BYTES = 512 << 20
MOTOR_CLASSES = frozenset(KMH_BY_ROAD_CLASS)
ALL_CLASSES = MOTOR_CLASSES | {"service", "road"} | set(road_rules.CEILINGS["motor"])


def read_osm(path: Path, max_speed_kmh: float | None = None) -> StreetMap:
    stamp = _stamp(path)
    motor = read_osm_network(path)
    source = _Source(path.absolute(), stamp, motor)
    return replace(motor.map_for("motor", max_speed_kmh), source=source.map_for)


@dataclass(frozen=True)
class _Source:
    """Paths outnumber roads, so the file is read for them only when a vehicle needs them."""

    path: Path
    stamp: tuple[int, int] | None
    motor: TaggedEdges

    def map_for(self, roads: str, max_speed_kmh: float | None) -> StreetMap:
        return (self.motor if roads == "motor" else self._all_ways).map_for(roads, max_speed_kmh)

    @cached_property
    def _all_ways(self) -> TaggedEdges:
        if _stamp(self.path) != self.stamp:
            raise InputError(
                f"{self.path} has changed or gone since it was opened, and is needed for its "
                "cycleways and footways. Open it again."
            )
        return read_osm_network(self.path, ALL_CLASSES, self.motor.origin)


def read_osm_network(
    path: Path, classes: Collection[str] = MOTOR_CLASSES, origin: LatLon | None = None
) -> TaggedEdges:
    """An edge for every two consecutive nodes of a way. A missing node leaves a gap."""
    file_size(path, MAX_PACKED_BYTES if path.suffix.lower() in FORMATS else MAX_FILE_BYTES)
    contents = Contents(path, classes)
    place_of = (scan_export if is_export(path) else scan_with_osmium)(contents)
    tags = list(contents.tags)
    tags_of = np.repeat(np.array(contents.road_tags, int), np.array(contents.road_sizes, int))
    is_open = np.array([any(road_rules.way_kmh(each, "motor")[:2]) for each in tags], bool)
    if not is_open.any():
        raise InputError(
            f"{path} has no roads: no open way has highway=motorway to residential. "
            "Overpass leaves tags out under `out skel` and `out ids`; use `out geom`."
        )
    ids, node = np.unique(contents.road_nodes, return_inverse=True)
    check_map_size(str(path), len(ids))
    lon_lat = _places(place_of, ids.tolist())
    present = ~np.isnan(lon_lat[:, 0])
    road = np.repeat(np.arange(len(contents.road_sizes)), contents.road_sizes)
    starts = np.flatnonzero((road[:-1] == road[1:]) & present[node[:-1]] & present[node[1:]])
    ends = np.column_stack([node[starts], node[starts + 1]])
    driven = np.flatnonzero(np.bincount(ends[is_open[tags_of[starts]]].ravel()))
    if len(driven) == 0:
        raise InputError(
            f"{path} has roads but not their nodes. Export the nodes too; "
            "in Overpass, end with `out geom;` or `(._;>;); out;`."
        )
    origin = origin or middle(lon_lat[driven])
    food = _food_places(contents, place_of)
    counted = node[is_open[tags_of]] if classes == MOTOR_CLASSES else node
    return TaggedEdges(
        name=path.name,
        ids=ids,
        xy=project(lon_lat[:, 1], lon_lat[:, 0], origin),
        tail=ends[:, 0],
        head=ends[:, 1],
        metres=great_circle_metres(lon_lat[ends[:, 0]], lon_lat[ends[:, 1]]),
        seconds=np.full(len(ends), np.nan),
        tags=tags,
        tags_of=tags_of[starts],
        origin=origin,
        in_segments=True,
        food_xy=project(food[:, 1], food[:, 0], origin),
        missing_nodes=len(np.unique(counted[~present[counted]])),
        credit=road_rules.OSM_CREDIT,
    )


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _places(place_of: Callable[[int], LonLat], nodes: list[int]) -> Floats:
    """Longitudes and latitudes; NaN for nodes that the file lacks."""
    return np.array(list(map(place_of, nodes))).reshape(-1, 2)


def _food_places(contents: Contents, place_of: Callable[[int], LonLat]) -> Floats:
    places = list(contents.food_lon_lat)
    for outline in contents.food_outlines:
        corners = _places(place_of, sorted(outline))
        corners = corners[~np.isnan(corners[:, 0])]
        if len(corners):
            lat, lon = middle(corners)
            places.append((lon, lat))
    return np.array(places).reshape(-1, 2)
