"""Reads OpenStreetMap's own XML and PBF, through osmium.

osmium writes the wanted objects as OPL, a line of text each. Splitting those lines takes a fraction
of the time that its Python objects do.
"""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import osmium

from couriergym.data.street_maps.osm_contents import FOOD_AMENITIES, NOWHERE, Contents, LonLat
from couriergym.data.street_maps.road_rules import ROAD_KEYS
from couriergym.errors import InputError

FORMATS = {".pbf": "pbf", ".gz": "osm.gz", ".bz2": "osm.bz2"}
_ESCAPE = re.compile("%([0-9a-f]+)%")
_FOOD_TAGS = {f"amenity={name}" for name in FOOD_AMENITIES}


def scan_with_osmium(contents: Contents) -> Callable[[int], LonLat]:
    """Fill `contents`. Returns a function from a node's id to its place."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            return _scan(contents, _osm_file(contents.path), Path(folder, "wanted.opl"))
    except InputError:
        raise
    except (RuntimeError, ValueError, OSError, osmium.InvalidLocationError) as error:
        raise InputError(
            f"{contents.path} cannot be read as OpenStreetMap data: {error}"
        ) from error


def _scan(contents: Contents, source: osmium.io.File, scratch: Path) -> Callable[[int], LonLat]:
    """Positions are looked up afterwards, because Overpass may put ways before their nodes."""
    wanted = [("highway", name) for name in contents.classes]
    wanted += [("amenity", name) for name in FOOD_AMENITIES]
    index = osmium.index.create_map("flex_mem")
    store = osmium.NodeLocationsForWays(index)
    store.ignore_errors()
    with (
        osmium.io.Reader(source, osmium.osm.NODE | osmium.osm.WAY) as reader,
        osmium.SimpleWriter(osmium.io.File(str(scratch), "opl,add_metadata=version")) as writer,
    ):
        osmium.apply(reader, store, osmium.filter.TagFilter(*wanted), writer)
    with scratch.open(encoding="utf-8", newline="\n") as lines:
        for line in lines:
            _add_object(line, contents)
    # The index sorts itself only when it meets a way, and one may not follow the last node.
    osmium.apply(osmium.io.FileBuffer(b"w1 Nn1\n", "opl"), store)

    drafts = {}  # editors give new nodes negative ids, which osmium's index cannot hold
    if any(min(nodes, default=0) < 0 for nodes in [contents.road_nodes, *contents.food_outlines]):
        for item in osmium.FileProcessor(source, osmium.osm.NODE):
            if isinstance(item, osmium.osm.Node) and item.id < 0:
                drafts[item.id] = item.location

    def place(node: int) -> LonLat:
        try:
            location = drafts[node] if node < 0 else index.get(node)
            return location.lon, location.lat
        except (KeyError, osmium.InvalidLocationError):
            return NOWHERE

    return place


def _osm_file(path: Path) -> osmium.io.File:
    """Names the format, since osmium knows only lower-case suffixes."""
    # Absolute, because osmium would download a name that starts like a URL.
    return osmium.io.File(str(path.absolute()), FORMATS.get(path.suffix.lower(), "osm"))


def _add_object(line: str, contents: Contents) -> None:
    """From "n1 v1 dV Tamenity=cafe x11.5 y48.1" or "w2 v1 dV Thighway=primary,lit=no Nn1,n3"."""
    _, _, visibility, packed, *place = line.rstrip("\n").split(" ")
    if visibility != "dV":
        return
    tags = packed[1:].split(",")
    sells_food = not _FOOD_TAGS.isdisjoint(tags)
    if line[0] == "n":
        if sells_food:
            lon, lat = (float(field[1:] or "nan") for field in place)
            contents.food_lon_lat.append((lon, lat))
        return
    nodes = list(map(int, place[0][2:].split(",n"))) if place[0] != "N" else []
    if sells_food:
        contents.food_outlines.append(set(nodes))
    pairs = (tag.partition("=") for tag in tags)
    road_tags = {key: _unescaped(value) for key, _, value in pairs if key in ROAD_KEYS}
    if road_tags.get("highway") in contents.classes:
        contents.add_road(tuple(road_tags.items()), nodes)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "%" in text else text
