"""Makes a network from edges with attributes, whether a table, a graph or a GIS layer gave them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from couriergym.data.coordinates import laid_out
from couriergym.data.street_maps.edge_tags import Texts, tags_of_rows, without_twins
from couriergym.data.street_maps.lines import Lines, edge_shapes, node_positions, segments_of
from couriergym.data.street_maps.networks import Ints, Shapes, TaggedEdges
from couriergym.data.street_maps.planes import Plane, plane_of
from couriergym.data.street_maps.quantities import Quantities
from couriergym.data.street_maps.records import AttributeTable
from couriergym.data.street_maps.road_rules import OSM_CREDIT, Tags, way_kmh
from couriergym.data.tables.headings import plain_name
from couriergym.errors import InputError
from couriergym.world.streets import Floats, StreetMap, check_map_size, travel_seconds

UNMEASURED_EDGE_METRES = 100.0
OSM_IDS = {"osmid", "osmwayid"}
_SAME_POINT_DECIMALS = {True: 7, False: 2}  # in degrees or not: about a centimetre
_TAGGED = ("highway", "oneway", "allowed_uses", "access", "bicycle", "foot")


@dataclass
class Edges:
    """What a reader found. Without `ends`, the rows meet where their lines share a point."""

    name: str
    table: AttributeTable
    oneway: Texts
    ids: NDArray[Any] | None = None
    ends: Ints | None = None  # [rows, 2] indices of `ids`
    positions: Floats | None = None
    lines: Lines | None = None
    crs: str = ""
    units: Mapping[str, float] = field(default_factory=dict)
    needs_units: bool = False
    notes: list[str] = field(default_factory=list)  # clauses, which the map's name will precede
    unused: list[str] = field(default_factory=list)  # beside the table's own


@dataclass(frozen=True)
class _Drawing:
    plane: Plane
    ids: NDArray[Any]
    xy: Floats
    ends: Ints
    rows: Ints  # of each edge
    metres: Floats | None = None
    shapes: Shapes | None = None


def streets_from_edges(edges: Edges, max_speed_kmh: float | None) -> StreetMap:
    table, drawing = edges.table, _draw(edges)
    rows, plane = drawing.rows, drawing.plane
    drawn: Floats | None = None
    if drawing.metres is not None:
        drawn = np.bincount(rows, drawing.metres, len(table)).astype(float)
    has_shapes = edges.ends is None or drawing.shapes is not None
    quantities = Quantities(
        table, drawn, bool(plane.crs), has_shapes, edges.units, plane.in_feet, edges.needs_units
    )
    seconds, metres, kmh = quantities.read()
    notes = [*edges.notes, *quantities.notes]
    oneway = edges.oneway if edges.ends is None else without_twins(edges.oneway, edges.ends, metres)
    # OpenStreetMap's own heading is in km/h wherever a value does not say otherwise.
    limit = table.headings.get("maxspeed", "maxspeed")
    in_mph = limit != "maxspeed" and quantities.is_imperial
    if limit != "maxspeed":
        notes.append(f"'{limit}' is read as {'mph' if in_mph else 'km/h'}")
    tags, tags_of = tags_of_rows(table, oneway, in_mph)

    if (unmeasured := np.isnan(metres)).any():
        if drawn is None:
            filled = _lengths_from_times(edges, seconds, kmh, tags, tags_of, unmeasured)
        else:
            filled = drawn, "are measured by their coordinates"
            _check_drawn_scale(edges, plane, drawn, seconds)
        metres = np.where(unmeasured, filled[0], metres)
        notes.append(f"{unmeasured.sum():,} edge(s) give no length, and {filled[1]}")
    seconds = np.where(np.isnan(seconds), travel_seconds(metres, kmh), seconds)
    share = np.ones(len(rows))  # of its row that each edge is
    if edges.ends is None and drawn is not None and drawing.metres is not None:
        share = drawing.metres / np.maximum(drawn[rows], 1e-9)

    if drawn is None:
        notes.append("no positions are given, so the layout is invented")
    elif not quantities.to_scale:
        notes.append("the positions disagree with the lengths, so they only serve for pictures")
    elif not plane.crs:
        notes.append("x and y are read as metres")
    unused = [*table.unused_headings, *edges.unused]
    if "weight" in table and not quantities.weight_is_used:
        unused.append(table.headings["weight"])
    if unused:
        notes.append(f"not used: {', '.join(unused)}")
    network = TaggedEdges(
        name=edges.name,
        ids=drawing.ids,
        xy=drawing.xy,
        tail=drawing.ends[:, 0],
        head=drawing.ends[:, 1],
        metres=metres[rows] * share,
        seconds=seconds[rows] * share,
        tags=tags,
        tags_of=tags_of[rows],
        origin=plane.origin,
        crs="" if plane.origin else plane.crs,
        invented_positions=drawn is None or not quantities.to_scale,
        shapes=drawing.shapes,
        in_segments=edges.ends is None,
        credit=OSM_CREDIT if OSM_IDS & set(map(plain_name, unused)) else "",
        notes=[*table.notes, *[f"{edges.name}: {'; '.join(notes)}."] * bool(notes)],
    )
    is_tagged = any(column in table for column in _TAGGED)
    if drawn is None:
        network = replace(network, xy=_invented_xy(network))
    streets = network.usual_map(max_speed_kmh)
    return streets if is_tagged else replace(streets, source=None)


def _draw(edges: Edges) -> _Drawing:
    lines, positions, ids, ends = edges.lines, edges.positions, edges.ids, edges.ends
    rows = np.arange(len(edges.table))
    if ids is None or ends is None:
        assert lines is not None
        plane = plane_of(edges.name, lines.points, edges.crs)
        lines = lines._replace(points=plane.native(lines.points))
        positions, ends, rows = segments_of(lines, _SAME_POINT_DECIMALS[plane.origin is not None])
        check_map_size(edges.name, len(positions), len(ends))
        metres = plane.metres(positions[ends[:, 0]], positions[ends[:, 1]])
        return _Drawing(plane, np.arange(len(positions)), plane.xy(positions), ends, rows, metres)
    lines = lines and lines.joined()
    if positions is None and lines is not None:
        positions = _positions_from_lines(edges, ids, ends, lines)
    if positions is None:
        return _Drawing(Plane(), ids, np.zeros((len(ids), 2)), ends, rows)

    plane = plane_of(edges.name, positions, edges.crs)
    if lines is not None and not lines.lie_at(positions[ends[lines.rows]]):
        edges.notes.append("the lines do not lie at their nodes, and are not used")
        lines = None
    positions = plane.native(positions)
    starts, stops = positions[ends[:, 0]], positions[ends[:, 1]]
    if lines is None:
        return _Drawing(plane, ids, plane.xy(positions), ends, rows, plane.metres(starts, stops))
    points, offsets = edge_shapes(starts, stops, lines._replace(points=plane.native(lines.points)))
    steps = plane.metres(points[:-1], points[1:])
    steps[offsets[1:-1] - 1] = 0  # from the end of one edge to the start of the next
    metres, shapes = np.add.reduceat(steps, offsets[:-1]), (plane.xy(points), offsets)
    return _Drawing(plane, ids, plane.xy(positions), ends, rows, metres, shapes)


def _positions_from_lines(edges: Edges, ids: NDArray[Any], ends: Ints, lines: Lines) -> Floats:
    turned = None
    if "dir_flag" in edges.table:
        turned = edges.table.numbers("dir_flag", allow_blank=True)[lines.rows] == -1
    positions = node_positions(lines, ends[lines.rows], len(ids), turned)
    if (unplaced := np.isnan(positions[:, 0])).any():
        raise InputError(f"{edges.name}: no geometry says where node {ids[unplaced.argmax()]} is.")
    if not lines.lie_at(positions[ends[lines.rows]]):
        names = " and ".join(
            f"'{edges.table.headings[end]}'" for end in ("from", "to") if end in edges.table
        )
        raise InputError(
            f"{edges.name}: {names or 'its ids'} do not name the ends of its lines. "
            "Without them, lines are joined where they share a point."
        )
    return positions


def _check_drawn_scale(edges: Edges, plane: Plane, drawn: Floats, seconds: Floats) -> None:
    points = edges.lines.points if edges.positions is None and edges.lines else edges.positions
    is_toy = points is None or np.abs(points).max() < 4  # such as networkx's layouts
    if not (plane.crs or is_toy) and np.isnan(seconds).any() and np.median(drawn) < 1:
        raise InputError(
            f"{edges.name}: with x and y as metres, the median edge is {np.median(drawn):.2g} m. "
            "Give lengths, or coordinates in metres, or name degrees as lon and lat."
        )


def _lengths_from_times(
    edges: Edges,
    seconds: Floats,
    kmh: Floats,
    tags: list[Tags],
    tags_of: Ints,
    unmeasured: NDArray[np.bool_],
) -> tuple[Floats, str]:
    """For a source without positions. Returns lengths, and how they were found."""
    limits = np.array([way_kmh(each, "motor")[2] for each in tags])[tags_of]
    metres = seconds / travel_seconds(1, np.where(np.isnan(kmh), limits, kmh))
    unknown = unmeasured & np.isnan(metres)
    if unknown.all():
        return np.full(len(metres), UNMEASURED_EDGE_METRES), "are taken as 100 m"
    for column in ("stated_time", "bare_time", "stated_length", "bare_length", "weight"):
        if column in edges.table:
            edges.table.refuse(column, unknown, "gives no value, and there are no coordinates")
    return metres, "get one from their time and speed"


def _invented_xy(network: TaggedEdges) -> Floats:
    """One layout for every kind of vehicle, so that they share a plane."""
    numbered = replace(network, ids=np.arange(len(network.ids)))
    streets = laid_out(numbered.usual_map(None))
    xy = np.zeros_like(network.xy)
    xy[streets.junction_ids] = streets.xy
    return xy
