"""Reads streets from networkx graphs and GraphML files, OSMnx's or plain."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from couriergym.data.coordinates import looks_like_degrees
from couriergym.data.graphml import Edge, PlainGraph
from couriergym.data.networks import Network, id_array, streets_from_network
from couriergym.data.road_rules import OSM_CREDIT, road_kmh
from couriergym.errors import InputError
from couriergym.world.streets import Floats, StreetMap

if TYPE_CHECKING:
    import networkx as nx

TIME_KEYS = ("travel_time", "seconds")
LENGTH_KEYS = ("length", "metres", "meters", "distance")
SPEED_KEYS = ("speed_kph", "speed_kmh", "speed")
POSITION_KEYS = (("x", "y"), ("lon", "lat"), ("lng", "lat"), ("longitude", "latitude"))


def from_networkx(graph: nx.Graph[Any]) -> PlainGraph:
    """A directed graph's edges run as given; an undirected graph's run both ways."""
    edges: list[Edge] = list(graph.edges(data=True))
    if not graph.is_directed():
        edges += [(v, u, data) for u, v, data in edges]
    return PlainGraph(graph.graph, dict(graph.nodes(data=True)), edges)


def streets_from_graph(graph: PlainGraph, name: str, max_speed_kmh: float | None) -> StreetMap:
    edges = graph.edges
    if not edges:
        raise InputError(f"{name} has no edges.")
    index = {node: number for number, node in enumerate(graph.nodes)}
    tail = np.array([index[u] for u, _, _ in edges])
    head = np.array([index[v] for _, v, _ in edges])
    seconds, metres = _numbers(name, edges, TIME_KEYS), _numbers(name, edges, LENGTH_KEYS)
    if np.isnan(seconds).all() and np.isnan(metres).all():
        seconds = _numbers(name, edges, ("weight",))
    positions, in_degrees = _positions(name, graph)
    network = Network(
        name=name,
        ids=id_array(list(graph.nodes)),
        positions=positions,
        in_degrees=in_degrees,
        tail=tail,
        head=head,
        seconds=seconds,
        metres=metres,
        kmh=_speeds(name, edges),
        shapes=None if positions is None else _shapes(name, edges, positions, tail, head),
        credit=OSM_CREDIT if any("osmid" in data for _, _, data in edges) else "",
    )
    return streets_from_network(network, max_speed_kmh)


def _numbers(name: str, edges: list[Edge], keys: tuple[str, ...]) -> Floats:
    """Each edge's value under the first of `keys` that it has, or NaN."""
    numbers = [math.nan] * len(edges)
    for key in reversed(keys):
        for number, (u, v, data) in enumerate(edges):
            if key in data and data[key] is not None and data[key] != "":
                try:
                    numbers[number] = float(data[key])
                except (TypeError, ValueError):
                    numbers[number] = -1
                if numbers[number] < 0:
                    raise InputError(
                        f"{name}: the edge from {u} to {v} has {key}={data[key]!r}; "
                        "it must be a number, 0 or more."
                    )
    return np.array(numbers)


def _speeds(name: str, edges: list[Edge]) -> Floats:
    given = _numbers(name, edges, SPEED_KEYS)
    if (given == 0).any():
        u, v, _ = edges[(given == 0).argmax()]
        raise InputError(f"{name}: the edge from {u} to {v} has a speed of 0.")
    by_tags = [road_kmh(str(d.get("maxspeed")), str(d.get("highway"))) for _, _, d in edges]
    return np.where(np.isnan(given), by_tags, given)


def _positions(name: str, graph: PlainGraph) -> tuple[Floats | None, bool]:
    """Every node's x and y, if the graph has any, and whether they are degrees."""
    present = {key for data in graph.nodes.values() for key in data}
    keys: tuple[str, ...] = next((pair for pair in POSITION_KEYS if present >= {*pair}), ("pos",))
    if keys[0] not in present:
        return None, False
    positions = []
    for node, data in graph.nodes.items():
        try:
            x, y = map(float, data["pos"] if keys == ("pos",) else [data[key] for key in keys])
        except (KeyError, TypeError, ValueError):
            x = y = math.nan
        if not math.isfinite(x + y):
            raise InputError(
                f"{name}: node {node} needs two numbers as its {' and '.join(keys)}, and has "
                f"{', '.join(repr(data.get(key)) for key in keys)}."
            )
        positions.append((x, y))
    xy = np.array(positions)
    crs = str(graph.attributes.get("crs", "")).lower()
    declared = keys in POSITION_KEYS[1:] or crs.endswith("epsg:4326") or "longlat" in crs
    return xy, declared or looks_like_degrees(xy)


def _shapes(
    name: str,
    edges: list[Edge],
    positions: Floats,
    tail: NDArray[np.int64],
    head: NDArray[np.int64],
) -> tuple[Floats, NDArray[np.int64]]:
    points: list[list[float]] = []
    offsets = [0]
    ends = zip(edges, positions[tail].tolist(), positions[head].tolist(), strict=True)
    for (u, v, data), start, end in ends:
        try:
            line = _line(data.get("geometry"))
            # In an undirected graph one line serves both directions.
            if line and math.dist(line[0], start) > math.dist(line[-1], start):
                line.reverse()
        except (AttributeError, NotImplementedError, ValueError):
            raise InputError(
                f"{name}: the geometry of the edge from {u} to {v} is not a LineString."
            ) from None
        points += [start, *line[1:-1], end]
        offsets.append(len(points))
    return np.array(points), np.array(offsets)


def _line(geometry: Any) -> list[list[float]]:
    """The points of a shapely LineString, or of the WKT text that GraphML holds in its place."""
    if geometry is None or isinstance(geometry, float) or geometry == "":  # pandas' gaps are NaN
        return []
    if isinstance(geometry, str):
        points = [point.split() for point in geometry.partition("(")[2].rstrip(") ").split(",")]
    else:
        points = geometry.coords
    line = [[float(x), float(y)] for x, y, *_ in points]
    if not all(math.isfinite(x + y) for x, y in line):
        raise ValueError("a point is not finite")
    return line
