"""Reads streets from the lines of a GeoJSON, GeoPackage, shapefile or FlatGeobuf file."""

from __future__ import annotations

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from couriergym.data.street_maps.edge_lists import ENDS, node_numbers
from couriergym.data.street_maps.edge_tags import Listing, oneway_of_rows
from couriergym.data.street_maps.edges import OSM_IDS, Edges, streets_from_edges
from couriergym.data.street_maps.lines import Lines, lines_from_wkb
from couriergym.data.street_maps.networks import id_array
from couriergym.data.street_maps.records import gather
from couriergym.data.street_maps.road_rules import ROAD_KEYS
from couriergym.data.street_maps.spellings import EDGE_COLUMNS, END_COLUMNS
from couriergym.data.tables.headings import plain_name
from couriergym.data.user_files import file_size
from couriergym.errors import InputError
from couriergym.world.streets import StreetMap, check_map_size

_DRIVERS = ("GeoJSON", "GeoJSONSeq", "GPKG", "ESRI Shapefile", "FlatGeobuf")
_STREET_LAYER = re.compile(r"(?i)edge|link|road|street|^lines$")
_COLUMNS = {end: END_COLUMNS[end] for end in ENDS} | {
    name: others for name, others in EDGE_COLUMNS.items() if name != "geometry"
}


def read_layer(path: Path, max_speed_kmh: float | None = None) -> StreetMap:
    crs, lines, is_line, fields, notes = _read(path)
    if not is_line.any():
        raise InputError(f"{path} has no lines. Streets must be LineStrings.")
    if not is_line.all():
        notes.append(f"{(~is_line).sum():,} feature(s) are not lines, and are left out")
    features = np.flatnonzero(is_line)
    fields = _with_osm_tags(fields)
    # Those of other kinds of feature, such as a GeoJSON's points, are blank here.
    given = [name for name, values in fields.items() if any(v is not None for v in values)]
    table = gather(
        str(path),
        given,
        fields.__getitem__,
        _COLUMNS,
        len(features),
        lambda row: f"feature {features[row] + 1}",
    )
    ids = ends = None
    if all(end in table for end in ENDS):
        names, ends = node_numbers(table)
        ids = id_array(names.tolist())
    oneway, assumed = oneway_of_rows(table, ends, Listing.LINES)
    edges = Edges(path.name, table, oneway, ids, ends, lines=lines, crs=crs, notes=notes + assumed)
    return streets_from_edges(edges, max_speed_kmh)


def _read(path: Path) -> tuple[str, Lines, NDArray[np.bool_], dict[str, list[Any]], list[str]]:
    """The coordinate system, the lines, which features they are, their fields, and notes."""
    try:
        import pyogrio
        from pyogrio.errors import DataLayerError, DataSourceError
    except ModuleNotFoundError as error:
        raise InputError(
            f'{path} needs {error.name}: install it with pip install ".[gis]"'
        ) from None
    file_size(path)
    source = str(path.absolute())  # GDAL would download a name that starts like a URL
    try:
        with warnings.catch_warnings(action="ignore"):  # about features, which are judged here
            layer, notes = _street_layer(path, pyogrio.list_layers(source))
            info = pyogrio.read_info(source, layer)
            if info["driver"] not in _DRIVERS:
                raise InputError(f"{path} holds {info['driver']} data, not what its name says.")
            check_map_size(str(path), 0, info["features"])
            meta, table = pyogrio.read_arrow(source, layer)
            fields = {name: table[name] for name in meta["fields"]}
            wkbs = table[meta["geometry_name"] or "wkb_geometry"].to_pylist()
            lines, is_line = lines_from_wkb(wkbs)
            values = {name: field.filter(is_line).to_pylist() for name, field in fields.items()}
    except InputError:
        raise
    except (DataLayerError, DataSourceError, ValueError, OSError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    return meta["crs"] or "", lines, is_line, values, notes


def _street_layer(path: Path, layers: Any) -> tuple[str, list[str]]:
    drawn = [name for name, kind in layers if kind and ("Line" in kind or kind == "Unknown")]
    named = [name for name in drawn if _STREET_LAYER.search(name)] or drawn
    if not named:
        raise InputError(f"{path} has no lines. Streets must be LineStrings.")
    if len(named) > 1:
        raise InputError(
            f"{path} has several layers of lines: {', '.join(named)}. "
            "Save the streets as a file of their own."
        )
    return named[0], [f"only the layer {named[0]} is read"] if len(layers) > 1 else []


def _with_osm_tags(fields: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """OpenStreetMap's tags as GDAL and Overpass Turbo export them, as plain fields."""
    for row, packed in enumerate(others := fields.pop("other_tags", [])):
        for key, value in re.findall(r'"([^"]+)"=>"([^"]*)"', packed or ""):
            if key in ROAD_KEYS:
                if key not in fields:
                    fields[key] = [None] * len(others)
                fields[key][row] = value
    if "@id" in fields:
        fields["osm_id"] = fields.pop("@id")
    if "highway" in fields and OSM_IDS & set(map(plain_name, fields)):
        fields["highway"] = ["no" if v is None else v for v in fields["highway"]]  # rivers, rails
        fields.setdefault("oneway", [""] * len(fields["highway"]))
    return fields
