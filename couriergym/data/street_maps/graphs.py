"""Reads streets from networkx graphs and GraphML files, OSMnx's or plain."""

from __future__ import annotations

import math
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from couriergym.data.coordinates import looks_like_degrees
from couriergym.data.street_maps.graph_shapes import edge_shapes, parse_lines
from couriergym.data.street_maps.graphml import PlainGraph
from couriergym.data.street_maps.networks import Network, id_array, streets_from_network
from couriergym.data.street_maps.road_rules import OSM_CREDIT
from couriergym.data.street_maps.speed_limits import road_kmh
from couriergym.errors import InputError
from couriergym.world.streets import FARTHEST_METRES, Floats, StreetMap, check_map_size

if TYPE_CHECKING:
    import networkx as nx

TIME_KEYS = ("travel_time", "seconds")
LENGTH_KEYS = ("length", "metres", "meters", "distance")
SPEED_KEYS = ("speed_kph", "speed_kmh", "speed")
POSITION_KEYS = (("x", "y"), ("lon", "lat"), ("lng", "lat"), ("longitude", "latitude"))


def from_networkx(graph: nx.Graph[Any]) -> PlainGraph:
    """A directed graph's edges run as given; an undirected graph's run both ways."""
    check_map_size(str(graph.name or "graph"), len(graph), graph.number_of_edges())
    plain = PlainGraph(graph.graph, dict(graph.nodes(data=True)))
    for tail, head, data in graph.edges(data=True):
        plain.add_edge(tail, head, data, graph.is_directed())
    return plain


def streets_from_graph(graph: PlainGraph, name: str, max_speed_kmh: float | None) -> StreetMap:
    if not graph.edges:
        raise InputError(f"{name} has no edges.")
    edges, index = _Edges(name, graph), {node: number for number, node in enumerate(graph.nodes)}
    tail, head = (np.array([index[node] for node in ends]) for ends in (graph.tails, graph.heads))
    seconds, metres = edges.numbers(TIME_KEYS), edges.numbers(LENGTH_KEYS)
    if np.isnan(seconds).all() and np.isnan(metres).all():
        seconds = edges.numbers(("weight",))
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
        kmh=edges.speeds(),
        shapes=None if positions is None else edges.shapes(positions[tail], positions[head]),
        credit=OSM_CREDIT if "osmid" in edges.keys else "",
    )
    return streets_from_network(network, max_speed_kmh)


class _Edges:
    """The edges' attributes, a column at a time."""

    def __init__(self, name: str, graph: PlainGraph) -> None:
        self.name, self.graph = name, graph
        self.keys = set(chain.from_iterable(graph.edges))

    def numbers(self, keys: tuple[str, ...]) -> Floats:
        """Each edge's value under the first of `keys` that it has, or NaN."""
        numbers = np.full(len(self.graph.edges), np.nan)
        for key in (key for key in keys if key in self.keys):
            values = self._column(key)
            given = np.fromiter(map(_number, values), float, len(values))
            if (bad := (given < 0) | (given > FARTHEST_METRES)).any():
                edge = int(bad.argmax())
                raise self._refusal(
                    edge, f"{key}={values[edge]!r}; it must be a number from 0 to a billion"
                )
            numbers = np.where(np.isnan(numbers), given, numbers)
        return numbers

    def speeds(self) -> Floats:
        given = self.numbers(SPEED_KEYS)
        if (given == 0).any():
            raise self._refusal(int((given == 0).argmax()), "a speed of 0")
        tags = (map(str, self._column(key)) for key in ("maxspeed", "highway"))
        return np.where(np.isnan(given), list(map(road_kmh, *tags)), given)

    def shapes(self, starts: Floats, ends: Floats) -> tuple[Floats, NDArray[np.int64]] | None:
        # A shapely object's text is its WKT, and pandas' gaps are NaN.
        wkts = list(map(str, self._column("geometry")))
        drawn = [edge for edge, wkt in enumerate(wkts) if wkt not in ("", "None", "nan")]
        if not drawn:
            return None
        try:
            lines = parse_lines([wkts[edge] for edge in drawn])
        except ValueError:
            edge = next((edge for edge in drawn if not _is_line(wkts[edge])), drawn[0])
            raise self._refusal(edge, "a geometry that is not a LineString") from None
        return edge_shapes(starts, ends, np.array(drawn), *lines)

    def _column(self, key: str) -> list[Any]:
        return [data.get(key) for data in self.graph.edges]

    def _refusal(self, edge: int, what: str) -> InputError:
        tail, head = self.graph.tails[edge], self.graph.heads[edge]
        return InputError(f"{self.name}: the edge from {tail} to {head} has {what}.")


def _number(value: Any) -> float:
    """NaN for none, and -1 for what is not a number."""
    try:
        return math.nan if value is None or value == "" else float(value)
    except (TypeError, ValueError, OverflowError):
        return -1


def _is_line(wkt: str) -> bool:
    try:
        parse_lines([wkt])
    except ValueError:
        return False
    return True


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
        except (KeyError, TypeError, ValueError, OverflowError):
            x = y = math.nan
        if not abs(x) + abs(y) < FARTHEST_METRES:
            raise InputError(
                f"{name}: node {node} needs two numbers as its {' and '.join(keys)}, and has "
                f"{', '.join(repr(data.get(key)) for key in keys)}."
            )
        positions.append((x, y))
    xy = np.array(positions)
    crs = str(graph.attributes.get("crs", "")).lower()
    declared = keys in POSITION_KEYS[1:] or crs.endswith("epsg:4326") or "longlat" in crs
    return xy, declared or looks_like_degrees(xy)
