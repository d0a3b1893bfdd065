"""The files beside an edge table: its nodes, GMNS's config and geometry, and FleetPy's crs.info."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from couriergym.data.street_maps.lines import Lines, read_lines
from couriergym.data.street_maps.networks import Ints
from couriergym.data.street_maps.spellings import NODE_COLUMNS, UNITS, could_hold
from couriergym.data.tables.headings import plain_name
from couriergym.data.tables.table import Table, read_table
from couriergym.data.user_files import chunks
from couriergym.errors import InputError
from couriergym.world.streets import FARTHEST_METRES, MAX_EDGES, Floats, select_shapes

AXES = ((("lon", "lat"), (180.0, 90.0)), (("x", "y"), (FARTHEST_METRES, FARTHEST_METRES)))
_NODE_IDS = {"node_id": ["node_index", "node", "id", "osmid", "node_number", "index", "name"]}
_CONFIG = {"length": "long_length", "speed": "speed"}


def declarations(edge_table: Path) -> tuple[dict[str, float], str]:
    """The units, as factors, and the coordinate system, as far as they are declared."""
    units, crs = {}, ""
    if path := _beside(edge_table, "crs.info"):
        crs = next(chunks(path), b"").decode("utf-8-sig", "replace").strip()
    if path := _beside(edge_table, "config" + edge_table.suffix):
        config = read_table(path, {name: [] for name in (*_CONFIG.values(), "crs", "dataset_name")})
        if "long_length" in config or "dataset_name" in config:  # or it is another program's
            for quantity, column in _CONFIG.items():
                if column in config and (unit := config.text(column, allow_blank=True)[0]):
                    unit = plain_name(re.sub(r"(?i)s? per h(ou)?r", "ph", unit))
                    unit = {"mileph": "mph", "kilometerph": "kph"}.get(unit, unit)
                    unknown = np.arange(len(config)) == (-1 if unit in UNITS[quantity] else 0)
                    config.refuse(column, unknown, f"is not a known unit of {quantity}")
                    units[quantity] = UNITS[quantity][unit]
            crs = config.ids("crs", allow_blank=True)[0] if "crs" in config else crs
    return units, crs


def node_positions(
    edge_table: Path, edges: Table, names: NDArray[np.object_], ends: Ints
) -> tuple[Floats | None, bool, list[str]]:
    """Where `names` are, whether in degrees, and the unused headings of the node table.

    That table is named like the edges' own, with "node" for "link" or "edge".
    """
    name, changes = re.subn(r"(?i)(road_)?link|edge", "node", edge_table.name)
    if not changes or (path := _beside(edge_table, name)) is None:
        return None, False, []
    nodes = read_table(path, _NODE_IDS | NODE_COLUMNS | {"geometry": ["wkt"]}, max_rows=MAX_EDGES)
    axes, limits = next((pair for pair in AXES if pair[0][0] in nodes), AXES[1])
    if axes[0] not in nodes and "geometry" not in nodes:
        if could_hold("position", nodes.unused_headings) is None:
            return None, False, [path.name]
    ids = pd.Index(nodes.ids("node_id"))
    nodes.refuse("node_id", ids.duplicated(), "is in an earlier row too")
    rows = ids.get_indexer(names)
    for column, absent in zip(("from", "to"), (rows < 0)[ends].T, strict=True):
        edges.refuse(column, absent, f"is not in {path.name}")
    wanted = np.isin(np.arange(len(nodes)), rows)
    nodes, rows = nodes.only(wanted), (np.cumsum(wanted) - 1)[rows]
    if axes[0] not in nodes and "geometry" in nodes:
        points = _points(nodes)
    else:
        nodes.require(*axes)
        bounded = zip(axes, limits, strict=True)
        points = np.column_stack([nodes.numbers(axis, -most, most) for axis, most in bounded])
    return points[rows], axes[0] == "lon", [f"{h} of {path.name}" for h in nodes.unused_headings]


def shared_lines(edge_table: Path, edges: Table) -> Lines | None:
    """The lines that GMNS keeps in a table of their own, under `geometry_id`."""
    path = _beside(edge_table, "geometry" + edge_table.suffix)
    if path is None or "geometry_id" not in edges:
        return None
    table = read_table(path, {"geometry_id": [], "geometry": []}, max_rows=MAX_EDGES)
    if (lines := read_lines(table)) is None:
        return None
    points, counts, rows = lines.joined()
    ids = pd.Index(table.ids("geometry_id"))
    table.refuse("geometry_id", ids.duplicated(), "is in an earlier row too")
    line = ids[rows].get_indexer(edges.ids("geometry_id", allow_blank=True))
    drawn = np.flatnonzero(line >= 0)
    points, offsets = select_shapes(points, np.append(0, np.cumsum(counts)), line[drawn])
    return Lines(points, np.diff(offsets), drawn) if len(drawn) else None


def _points(nodes: Table) -> Floats:
    found = pd.Series(nodes.text("geometry")).str.extract(r"(?i)^POINT[ ZM]*\(\s*(\S+) +([^\s)]+)")
    points = found.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    nodes.refuse("geometry", ~(np.abs(points) < FARTHEST_METRES).all(axis=1), "is not a Point")
    return np.asarray(points)


def _beside(path: Path, name: str) -> Path | None:
    try:
        others = sorted(other for other in path.parent.iterdir() if other != path)
    except OSError as error:
        raise InputError(f"{path.parent} cannot be listed: {error.strerror}.") from error
    return next((p for p in others if p.name.lower() == name.lower() and p.is_file()), None)
