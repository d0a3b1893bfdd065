"""A street map, and the one function through which every source of streets becomes one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from couriergym.errors import InputError, check_choice, check_number
from couriergym.world.street_pruning import (
    describe_dropped,
    fastest_edges,
    food_near,
    largest_connected_part,
)

Floats = NDArray[np.float64]
LatLon = tuple[float, float]

EARTH_RADIUS_METRES = 6_371_009.0
KMH_PER_METRE_PER_SECOND = 3.6
MAX_JUNCTIONS = 2_000_000
MAX_EDGES = 8_000_000
MAX_EDGE_SECONDS = 86_400.0
FARTHEST_METRES = 1e9
# The kinds of road, each with the km/h of a vehicle whose speed is not given.
USUAL_KMH = {"motor": None, "bicycle": 18.0, "foot": 5.0}


@dataclass(frozen=True, eq=False, repr=False)
class StreetMap:
    """Junctions and the directed edges between them. Make one with `build_street_map`.

    Every junction can reach every other. Edges are sorted by tail, then head; none is a loop and
    no two share both ends. The arrays are read-only, so environments can share a map.
    """

    name: str
    junction_ids: NDArray[Any]  # [N] the source's own node ids
    xy: Floats  # [N, 2] metres east and north
    origin: LatLon | None  # where xy is (0, 0), if the map has a place on Earth
    tail: NDArray[np.int32]  # [E] the junction an edge leaves
    head: NDArray[np.int32]  # [E] the junction it reaches
    seconds: Floats  # [E]
    metres: Floats  # [E]
    shape_xy: Floats  # [P, 2] every edge's points from tail to head, both ends included
    shape_offsets: NDArray[np.int64]  # [E + 1] where each edge's points begin
    food_xy: Floats  # [F, 2] places that sell food; may be empty
    credit: str  # to be shown with any picture of the map
    dropped: str  # one sentence on what was left out, or empty
    assumed: tuple[str, ...] = ()  # sentences on what the reader assumed or did not use
    invented_positions: bool = False  # xy is only good for pictures, so no order may be put on it
    crs: str = ""  # the projection whose metres xy is in, if it is the source's own
    roads: str = "motor"  # whose roads these are
    max_speed_kmh: float | None = None  # the cap that `seconds` is under
    # Builds the map for a kind of road and a cap. Without it, every edge is open to all.
    source: Callable[[str, float | None], StreetMap] | None = None
    _for_vehicles: dict[Any, StreetMap] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    @property
    def num_junctions(self) -> int:
        return len(self.xy)

    @property
    def num_edges(self) -> int:
        return len(self.tail)

    @property
    def notes(self) -> tuple[str, ...]:
        """What a user should be told: all that was assumed, not used or left out."""
        return tuple(note for note in (*self.assumed, self.dropped) if note)

    def for_vehicle(self, roads: str, speed_kmh: float | None = None) -> StreetMap:
        """The roads open to "motor", "bicycle" or "foot", at no more than `speed_kmh`.

        The result lies on the same plane, and has junctions of its own. This map's cap still holds.
        """
        check_choice("roads", roads, USUAL_KMH)
        if speed_kmh is not None:
            check_number("speed_kmh", speed_kmh, 0.1, 1000)
        cap = _least(speed_kmh or USUAL_KMH[roads], self.max_speed_kmh)
        if (roads, cap) == (self.roads, self.max_speed_kmh):
            return self
        if (roads, cap) not in self._for_vehicles:
            built = self.source(roads, cap) if self.source else self.capped(cap)
            self._for_vehicles[roads, cap] = replace(built, roads=roads, source=self.source)
        return self._for_vehicles[roads, cap]

    def capped(self, max_speed_kmh: float | None) -> StreetMap:
        """The same edges, none of them quicker than `max_speed_kmh` allows."""
        if max_speed_kmh is None:
            return self
        seconds = np.maximum(self.seconds, travel_seconds(self.metres, max_speed_kmh))
        cap = _least(max_speed_kmh, self.max_speed_kmh)
        return replace(self, seconds=seconds, max_speed_kmh=cap)

    def shape(self, edge: int) -> Floats:
        """The points along one edge, from tail to head."""
        return self.shape_xy[self.shape_offsets[edge] : self.shape_offsets[edge + 1]]

    def __repr__(self) -> str:
        return f"StreetMap({self.name!r}, {self.num_junctions} junctions, {self.num_edges} edges)"


def _least(*caps: float | None) -> float | None:
    return min((cap for cap in caps if cap is not None), default=None)


def project(lat: ArrayLike, lon: ArrayLike, origin: LatLon) -> Floats:
    """Degrees to metres east and north of `origin`, on a flat Earth: enough for one city."""
    degrees_east = (np.asarray(lon, float) - origin[1] + 180) % 360 - 180
    east = np.radians(degrees_east) * np.cos(np.radians(origin[0]))
    north = np.radians(np.asarray(lat, float) - origin[0])
    return np.stack([east, north], axis=-1) * EARTH_RADIUS_METRES


def unproject(xy: ArrayLike, origin: LatLon) -> tuple[Floats, Floats]:
    """The inverse of `project`: latitudes and longitudes."""
    degrees = np.degrees(np.asarray(xy, float) / EARTH_RADIUS_METRES)
    lon = origin[1] + degrees[..., 0] / np.cos(np.radians(origin[0]))
    return origin[0] + degrees[..., 1], (lon + 180) % 360 - 180


def travel_seconds(metres: ArrayLike, kmh: ArrayLike) -> Floats:
    return np.asarray(metres, float) * KMH_PER_METRE_PER_SECOND / np.asarray(kmh, float)


def straight_shapes(
    xy: Floats, tail: NDArray[Any], head: NDArray[Any]
) -> tuple[Floats, NDArray[np.int64]]:
    return np.hstack([xy[tail], xy[head]]).reshape(-1, 2), 2 * np.arange(len(tail) + 1)


def select_shapes(
    points: Floats, offsets: NDArray[np.int64], edges: NDArray[np.int64]
) -> tuple[Floats, NDArray[np.int64]]:
    counts = np.diff(offsets)[edges]
    new_offsets = np.concatenate([[0], np.cumsum(counts)])
    shift = np.repeat(offsets[edges] - new_offsets[:-1], counts)
    return points[np.arange(new_offsets[-1]) + shift], new_offsets


def build_street_map(
    name: str,
    *,
    junction_ids: ArrayLike,
    xy: ArrayLike,
    tail: ArrayLike,
    head: ArrayLike,
    seconds: ArrayLike,
    metres: ArrayLike,
    shapes: tuple[Floats, NDArray[np.int64]] | None = None,
    origin: LatLon | None = None,
    food_xy: ArrayLike = (),
    credit: str = "",
    missing_nodes: int = 0,
) -> StreetMap:
    """Check a directed network and keep its largest strongly connected part.

    `tail` and `head` index `xy`. `shapes` is `(shape_xy, shape_offsets)`; without it, edges are
    straight. Loops and the slower of parallel edges go unremarked: no shortest path uses them.
    """
    ids, xy = np.asarray(junction_ids), np.asarray(xy, float)
    tail, head = np.asarray(tail, np.int64), np.asarray(head, np.int64)
    seconds, metres = np.asarray(seconds, float), np.asarray(metres, float)
    check_map_size(name, len(ids), tail.size)
    _check_junctions(name, ids, xy)
    _check_edges(name, ids, tail, head, seconds, metres)
    shapes = shapes or straight_shapes(xy, tail, head)

    useful = fastest_edges(len(ids), tail, head, seconds)
    connected = largest_connected_part(len(ids), tail[useful], head[useful])
    if connected.sum() < 2:
        raise InputError(
            f"{name}: no two junctions can reach each other. "
            "A two-way street needs an edge in each direction."
        )
    edges = useful[connected[tail[useful]] & connected[head[useful]]]
    new_index = (np.cumsum(connected) - 1).astype(np.int32)
    shape_xy, shape_offsets = select_shapes(*shapes, edges)
    return StreetMap(
        name=name,
        junction_ids=ids[connected],
        xy=xy[connected],
        origin=origin,
        tail=new_index[tail[edges]],
        head=new_index[head[edges]],
        seconds=seconds[edges],
        metres=metres[edges],
        shape_xy=shape_xy,
        shape_offsets=shape_offsets,
        food_xy=food_near(shape_xy, np.asarray(food_xy, float).reshape(-1, 2)),
        credit=credit,
        dropped=describe_dropped(connected, len(edges), len(useful), missing_nodes),
    )


def check_map_size(name: str, junctions: int, edges: int = 0) -> None:
    for count, most, what in ((junctions, MAX_JUNCTIONS, "nodes"), (edges, MAX_EDGES, "edges")):
        if count > most:
            raise InputError(f"{name} has over {most:,} {what}. Cut out a city.")


def _check_junctions(name: str, ids: NDArray[Any], xy: Floats) -> None:
    if len(ids) < 2:
        raise InputError(f"{name}: a map needs 2 junctions or more, and this has {len(ids)}.")
    if xy.shape != (len(ids), 2):
        raise InputError(f"{name}: xy must have shape ({len(ids)}, 2), not {xy.shape}.")
    unplaced = ~(np.abs(xy) < FARTHEST_METRES).all(axis=1)
    if unplaced.any():
        raise InputError(f"{name}: junction {ids[unplaced.argmax()]} has no finite place on Earth.")


def _check_edges(
    name: str,
    ids: NDArray[Any],
    tail: NDArray[np.int64],
    head: NDArray[np.int64],
    seconds: Floats,
    metres: Floats,
) -> None:
    if tail.ndim != 1 or not tail.shape == head.shape == seconds.shape == metres.shape:
        raise InputError(f"{name}: tail, head, seconds and metres need one value for each edge.")
    if len(tail) == 0:
        raise InputError(f"{name} has no edges.")
    if min(tail.min(), head.min()) < 0 or max(tail.max(), head.max()) >= len(ids):
        raise InputError(f"{name}: tail and head must be from 0 to {len(ids) - 1}.")
    time_rule = f"seconds; a time must be from 0 to {MAX_EDGE_SECONDS:,.0f}"
    length_rule = "metres; a length must be from 0 to a million km"
    for values, valid, rule in (
        (metres, (metres >= 0) & (metres < FARTHEST_METRES), length_rule),
        (seconds, (seconds >= 0) & (seconds <= MAX_EDGE_SECONDS), time_rule),
    ):
        if not valid.all():
            edge = valid.argmin()
            raise InputError(
                f"{name}: the edge from {ids[tail[edge]]} to {ids[head[edge]]} has "
                f"{values[edge]:g} {rule}."
            )
