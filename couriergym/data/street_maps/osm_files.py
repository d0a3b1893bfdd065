"""Reads OpenStreetMap's own XML and PBF, through osmium."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from pathlib import Path

import osmium

from couriergym.data.street_maps.osm_contents import FOOD_AMENITIES, NOWHERE, Contents, LonLat
from couriergym.data.street_maps.road_rules import ROAD_KEYS
from couriergym.errors import InputError

FORMATS = {".pbf": "pbf", ".gz": "osm.gz", ".bz2": "osm.bz2"}


def scan_with_osmium(contents: Contents) -> Callable[[int], LonLat]:
    """Fill `contents`. Returns a function from a node's id to its place."""
    try:
        return _scan(contents, _osm_file(contents.path))
    except InputError:
        raise
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise InputError(
            f"{contents.path} cannot be read as OpenStreetMap data: {error}"
        ) from error


def _scan(contents: Contents, source: osmium.io.File) -> Callable[[int], LonLat]:
    """Positions are looked up afterwards, because Overpass may put ways before their nodes."""
    wanted = [("highway", name) for name in contents.classes]
    wanted += [("amenity", name) for name in FOOD_AMENITIES]
    index = osmium.index.create_map("flex_mem")
    store = osmium.NodeLocationsForWays(index)
    store.ignore_errors()
    objects = osmium.FileProcessor(source, osmium.osm.NODE | osmium.osm.WAY)
    for item in objects.with_filter(store).with_filter(osmium.filter.TagFilter(*wanted)):
        if isinstance(item, osmium.osm.Way):
            if item.visible:
                _add_way(item, contents)
        elif isinstance(item, osmium.osm.Node) and item.tags.get("amenity") in FOOD_AMENITIES:
            if item.visible:
                contents.food_lon_lat.append(_lon_lat(item.location))
    # The index sorts itself only when it meets a way, and one may not follow the last node.
    osmium.apply(osmium.io.FileBuffer(b"w1 Nn1\n", "opl"), store)

    drafts = {}  # editors give new nodes negative ids, which osmium's index cannot hold
    if any(min(nodes, default=0) < 0 for nodes in [contents.road_nodes, *contents.food_outlines]):
        for item in osmium.FileProcessor(source, osmium.osm.NODE):
            if isinstance(item, osmium.osm.Node) and item.id < 0:
                drafts[item.id] = _lon_lat(item.location)

    def place(node: int) -> LonLat:
        try:
            return drafts[node] if node < 0 else _lon_lat(index.get(node))
        except KeyError:
            return NOWHERE

    return place


def _lon_lat(location: osmium.osm.Location) -> LonLat:
    try:
        return location.lon, location.lat
    except osmium.InvalidLocationError:
        return NOWHERE


def _osm_file(path: Path) -> osmium.io.File:
    """Names the format, since osmium knows only lower-case suffixes."""
    # Absolute, because osmium would download a name that starts like a URL.
    return osmium.io.File(str(path.absolute()), FORMATS.get(path.suffix.lower(), "osm"))


def _add_way(way: osmium.osm.Way, contents: Contents) -> None:
    listed, refs = way.tags, way.nodes  # osmium is slow to signal the end of either
    tags = {tag.k: tag.v for tag in islice(listed, len(listed))}
    nodes = [refs[position].ref for position in range(len(refs))]
    if tags.get("amenity") in FOOD_AMENITIES:
        contents.food_outlines.append(set(nodes))
    if tags.get("highway") in contents.classes:
        contents.add_road(tuple([tag for tag in tags.items() if tag[0] in ROAD_KEYS]), nodes)
