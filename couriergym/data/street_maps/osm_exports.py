"""Reads what Overpass and JOSM add to OpenStreetMap's format, which osmium refuses or misreads.

That is positions inside ways, centres, counts, areas, remarks, deleted objects and JSON. Elements
are brought into the form of Overpass's JSON. Python reads them more slowly than osmium would.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.parsers import expat

from couriergym.data.street_maps.osm_contents import FOOD_AMENITIES, NOWHERE, Contents, LonLat
from couriergym.data.street_maps.road_rules import ROAD_KEYS
from couriergym.data.user_files import chunks
from couriergym.errors import InputError

Element = dict[str, Any]

_ADDED_XML = re.compile(rb"<(?:ce|co|ar|rem|nd [^>]*lat=)")
_DELETED = re.compile(rb"action=.delete")
_MAKERS = re.compile(rb"JOSM|Overpass")
_HEADER_BYTES, _LONGEST_MARK = 500, 200
_FIRST_UNNAMED_ID = -(1 << 62)  # far from the negative ids that editors give


def is_export(path: Path) -> bool:
    suffix, tail = path.suffix.lower(), b""
    if suffix in (".json", ".pbf"):
        return suffix == ".json"
    if suffix in (".gz", ".bz2") and not _MAKERS.search(next(chunks(path, _HEADER_BYTES), b"")):
        return False  # to look further would be to unpack it twice
    for chunk in chunks(path):
        if _ADDED_XML.search(text := tail + chunk) or _DELETED.search(text):
            return True
        tail = chunk[-_LONGEST_MARK:]
    return False


def scan_export(contents: Contents) -> Callable[[int], LonLat]:
    """Fill `contents`. Returns a function from a node's id to its place."""
    path, places = contents.path, _Places()
    food: dict[Any, LonLat] = {}  # by id: a query may print an object twice
    try:
        for element in (_json if path.suffix.lower() == ".json" else _xml)(path):
            kind, tags = element["type"], element.get("tags", {})
            sells_food = tags.get("amenity") in FOOD_AMENITIES
            if kind == "remark" and "error" in element["text"]:
                raise InputError(f"{path} is incomplete. Overpass says: {element['text'].strip()}")
            if kind == "node" and "id" in element and "lat" in element:
                places.by_id[int(element["id"])] = _lon_lat(element)
            if sells_food and (kind == "node" or "center" in element):
                place = _lon_lat(element.get("center", element))
                food[kind, element.get("id", place)] = place
            elif sells_food and kind == "way":
                contents.food_outlines.append(set(places.nodes_of(element)))
            if kind == "way" and tags.get("highway") in contents.classes:
                road_tags = tuple((k, str(v)) for k, v in tags.items() if k in ROAD_KEYS)
                contents.add_road(road_tags, places.nodes_of(element))
    except InputError:
        raise
    except (
        expat.ExpatError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
    ) as error:
        raise InputError(f"{path} cannot be read as OpenStreetMap data: {error}") from error
    contents.food_lon_lat += food.values()
    return lambda node: places.by_id.get(node, NOWHERE)


class _Places:
    def __init__(self) -> None:
        self.by_id: dict[int, LonLat] = {}
        self._unnamed: dict[LonLat, int] = {}

    def nodes_of(self, way: Element) -> list[int]:
        """`out tags geom` gives no ids, so there nodes are known by their places."""
        places = [_lon_lat(point or {}) for point in way.get("geometry", ())]
        nodes = [int(node) for node in way.get("nodes", ())] or [
            self._unnamed.setdefault(place, _FIRST_UNNAMED_ID + len(self._unnamed))
            for place in places
        ]
        self.by_id |= {n: at for n, at in zip(nodes, places, strict=False) if at is not NOWHERE}
        return nodes


def _lon_lat(point: Element) -> LonLat:
    if "lat" not in point:
        return NOWHERE
    lon, lat = float(point["lon"]), float(point["lat"])
    return (lon, lat) if abs(lon) <= 180 and abs(lat) <= 90 else NOWHERE


def _json(path: Path) -> Iterator[Element]:
    answer = json.loads(b"".join(chunks(path)))
    yield {"type": "remark", "text": answer.get("remark", "")}
    yield from answer["elements"]


def _xml(path: Path) -> Iterator[Element]:
    parser, depth = expat.ParserCreate(), 0
    finished: list[Element] = []
    current: Element = {}

    def start(name: str, given: Element) -> None:
        nonlocal depth, current
        depth += 1
        if depth == 2:
            current = given
            current["type"] = name
            if name == "remark":
                current["text"], parser.CharacterDataHandler = "", text
        elif name == "nd":
            current.setdefault("geometry", []).append(given)
            if "ref" in given:
                current.setdefault("nodes", []).append(given["ref"])
        elif name == "tag":
            current.setdefault("tags", {})[given["k"]] = given["v"]
        elif name == "center":
            current["center"] = given

    def text(piece: str) -> None:
        if current["type"] == "remark":
            current["text"] += piece

    def end(name: str) -> None:
        nonlocal depth
        depth -= 1
        if depth == 1 and current.get("action") != "delete" and current.get("visible") != "false":
            finished.append(current)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    for chunk in chunks(path):
        parser.Parse(chunk)
        yield from finished
        finished.clear()
    parser.Parse(b"", True)
    yield from finished
