"""Reads streets from a table with one row per edge, as GMNS, FleetPy and people write them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from couriergym.data.coordinates import DEGREES, looks_like_degrees
from couriergym.data.street_maps import side_files
from couriergym.data.street_maps.edge_tags import Listing, oneway_of_rows
from couriergym.data.street_maps.edges import Edges, streets_from_edges
from couriergym.data.street_maps.lines import Lines, read_lines
from couriergym.data.street_maps.networks import Ints, id_array
from couriergym.data.street_maps.records import AttributeTable
from couriergym.data.street_maps.spellings import EDGE_COLUMNS, END_COLUMNS, could_hold
from couriergym.data.tables.headings import plain_name
from couriergym.data.tables.table import Table, read_table
from couriergym.data.tables.texts import folded
from couriergym.errors import InputError
from couriergym.world.streets import MAX_EDGES, Floats, StreetMap, check_map_size

ENDS = ("from", "to")
# A node's positions in different rows may differ by rounding: about a metre.
SAME_PLACE_DEGREES, SAME_PLACE_METRES = 2e-5, 2.0


def read_edge_list(path: Path, max_speed_kmh: float | None = None) -> StreetMap:
    table = read_table(path, END_COLUMNS | EDGE_COLUMNS | {"geometry_id": []}, max_rows=MAX_EDGES)
    lines, unread = _lines(table)
    if lines is not None and not any(end in table for end in ENDS):
        table.refuse("geometry", ~np.isin(np.arange(len(table)), lines.rows), "is blank")
        oneway, notes = oneway_of_rows(table, None, Listing.LINES)
        drawn = Edges(path.name, table, oneway, lines=lines, notes=notes)
        return streets_from_edges(drawn, max_speed_kmh)

    table.require(*ENDS)
    names, ends = node_numbers(table)
    ids = id_array(names.tolist())
    if ids.dtype == object:
        _check_spelling(table, ends, names)
    oneway, notes = oneway_of_rows(table, ends, Listing.ROWS)
    edges = Edges(path.name, table, oneway, ids, ends, lines=lines, notes=notes)
    edges.notes += unread
    edges.needs_units = _is_gmns(table)
    edges.units, edges.crs = side_files.declarations(path)
    edges.positions, in_degrees = _positions(table, ends)
    if edges.positions is None:
        edges.positions, in_degrees, edges.unused = side_files.node_positions(
            path, table, names, ends
        )
    edges.crs = DEGREES if in_degrees else edges.crs
    edges.lines = lines or side_files.shared_lines(path, table)
    if edges.positions is None and edges.lines is None:
        if heading := could_hold("position", table.unused_headings):
            raise InputError(
                f"{path} gives no positions that are known, and '{heading}' could be one. Name "
                "them from_lat, from_lon, to_lat and to_lon, or from_x and so on, or remove them."
            )
    return streets_from_edges(edges, max_speed_kmh)


def node_numbers(table: AttributeTable) -> tuple[NDArray[Any], Ints]:
    """The distinct node ids, and each row's two indices among them."""
    ends, names = pd.factorize(np.column_stack([table.ids(end) for end in ENDS]).ravel())
    check_map_size(str(table.path), len(names))
    return names, ends.reshape(-1, 2)


def _lines(table: Table) -> tuple[Lines | None, list[str]]:
    """Node ids and lengths make a map without shapes, so one in another format stops nothing."""
    if "geometry" in table and "from" in table:
        cells = table.cells["geometry"].head(1).tolist()
        if isinstance(cells[0], str) and cells[0].lstrip().startswith(("<", "[", "{")):
            return None, [f"'{table.headings['geometry']}' is neither WKT nor WKB, and is not used"]
    return read_lines(table), []


def _is_gmns(table: Table) -> bool:
    headings = set(map(plain_name, [*table.headings.values(), *table.unused_headings]))
    return "fromnodeid" in headings and bool(headings & {"freespeed", "dirflag", "alloweduses"})


def _check_spelling(table: Table, ends: Ints, names: NDArray[np.object_]) -> None:
    """One "old town" among many "Old Town" is a slip that would cut a street off."""
    has_twin = pd.Index(list(map(folded, names))).duplicated(keep=False)
    slips = has_twin & (np.bincount(ends.ravel()) == 1)
    for column, rows in zip(ENDS, slips[ends].T, strict=True):
        table.refuse(column, rows, "differs from another id only in case, spacing or a full stop")


def _positions(table: Table, ends: Ints) -> tuple[Floats | None, bool]:
    """Every node's x and y, if the table has any, and whether they are named as degrees."""
    for axes, limits in side_files.AXES:
        columns = [f"{end}_{axis}" for end in ENDS for axis in axes]
        if any(column in table for column in columns):
            table.require(*columns)
            bounded = zip(columns, limits * 2, strict=True)
            given = np.column_stack([table.numbers(name, -most, most) for name, most in bounded])
            _, first_mention = np.unique(ends, return_index=True)
            positions = given.reshape(-1, 2)[first_mention]
            in_degrees = axes[0] == "lon" or looks_like_degrees(positions)
            drift = np.abs(given - positions[ends].reshape(-1, 4))
            moved = drift > (SAME_PLACE_DEGREES if in_degrees else SAME_PLACE_METRES)
            for column, rows in zip(columns, moved.T, strict=True):
                table.refuse(column, rows, "is not where an earlier row puts the same node")
            return positions, axes[0] == "lon"
    return None, False
