"""Reads streets from networkx graphs and GraphML files, OSMnx's or plain."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from couriergym.data.coordinates import DEGREES
from couriergym.data.street_maps.edge_tags import oneway_of_graph
from couriergym.data.street_maps.edges import Edges, streets_from_edges
from couriergym.data.street_maps.graphml import Attributes, PlainGraph
from couriergym.data.street_maps.lines import read_lines
from couriergym.data.street_maps.networks import id_array
from couriergym.data.street_maps.records import Records, gather
from couriergym.data.street_maps.spellings import EDGE_COLUMNS, NODE_COLUMNS, could_hold
from couriergym.errors import InputError
from couriergym.world.streets import FARTHEST_METRES, Floats, StreetMap, check_map_size

# A graph's own edges say which way they run.
_EDGE_COLUMNS: dict[str, list[str]] = {
    name: [] if name == "oneway" else others
    for name, others in EDGE_COLUMNS.items()
    if name not in ("directed", "two_way", "dir_flag")
} | {"from": [], "to": []}
_NODE_COLUMNS = NODE_COLUMNS | {"pos": ["position", "coords", "coordinates", "xy"]}


def from_networkx(graph: Any) -> PlainGraph:
    check_map_size(str(graph.name or "graph"), len(graph), graph.number_of_edges())
    plain = PlainGraph(graph.graph, dict(graph.nodes(data=True)))
    for tail, head, data in graph.edges(data=True):
        plain.add_edge(tail, head, data, graph.is_directed())
    return plain


def streets_from_graph(graph: PlainGraph, name: str, max_speed_kmh: float | None) -> StreetMap:
    if not graph.edges:
        raise InputError(f"{name} has no edges.")
    nodes = list(graph.nodes)
    index = {node: number for number, node in enumerate(nodes)}
    ends = np.array([[index[node] for node in side] for side in (graph.tails, graph.heads)]).T

    def describe_edge(row: int) -> str:
        return f"the edge from {graph.tails[row]} to {graph.heads[row]}"

    table = _records(name, graph.edges, _EDGE_COLUMNS, describe_edge)
    places = _records(name, list(graph.nodes.values()), _NODE_COLUMNS, lambda n: f"node {nodes[n]}")
    stated_tails = None
    if "from" in table and not all(graph.directed):
        by_name = {str(node): number for node, number in index.items()}
        stated_tails = np.array([by_name.get(str(node), -1) for node in table.cells["from"]])
        table.refuse("from", (stated_tails[:, None] != ends).all(axis=1), "is neither of its ends")
    oneway, notes = oneway_of_graph(table, ends, np.array(graph.directed), stated_tails)
    edges = Edges(name, table, oneway, id_array(nodes), ends, notes=notes)
    edges.positions, edges.crs = _positions(places, str(graph.attributes.get("crs") or ""))
    edges.lines = read_lines(table)
    edges.unused = [f"the nodes' {heading}" for heading in places.unused_headings]
    return streets_from_edges(edges, max_speed_kmh)


def _records(
    name: str,
    rows: Sequence[Attributes],
    columns: Mapping[str, Sequence[str]],
    describe_row: Callable[[int], str],
) -> Records:
    def cells_of(key: Any) -> list[Any]:
        return [row.get(key) for row in rows]

    return gather(name, set(chain.from_iterable(rows)), cells_of, columns, len(rows), describe_row)


def _positions(nodes: Records, crs: str) -> tuple[Floats | None, str]:
    """Every node's x and y, if the graph has any, and their coordinate system."""
    for axes in ("x", "y"), ("lon", "lat"):
        if all(axis in nodes for axis in axes):
            numbers = [nodes.numbers(axis, -FARTHEST_METRES, FARTHEST_METRES) for axis in axes]
            return np.column_stack(numbers), DEGREES if axes[0] == "lon" else crs
    if "pos" in nodes:
        xy = np.array([_pair(value) for value in nodes.cells["pos"]])
        nodes.refuse("pos", ~(np.abs(xy) < FARTHEST_METRES).all(axis=1), "is not two numbers")
        return xy, crs
    if heading := could_hold("position", [*nodes.headings.values(), *nodes.unused_headings]):
        raise InputError(
            f"{nodes.path} gives no positions that are known, and the nodes' '{heading}' could be "
            "one. Give them x and y, lon and lat, or pos, or remove it."
        )
    return None, ""


def _pair(value: Any) -> tuple[float, float]:
    """From two numbers, or from text such as "(3, 4)", which is all that GraphML can hold."""
    try:
        parts = re.findall(r"[^\s,()\[\]]+", value) if isinstance(value, str) else value
        x, y = map(float, parts)
    except (TypeError, ValueError, OverflowError):
        return math.nan, math.nan
    return x, y
