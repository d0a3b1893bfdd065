"""A source's streets before any vehicle is chosen, and the map that each vehicle gets from them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from couriergym.data.street_maps.contraction import contract
from couriergym.data.street_maps.road_rules import Tags, way_kmh
from couriergym.data.street_maps.speed_limits import stated_limits
from couriergym.errors import InputError
from couriergym.world.streets import (
    USUAL_KMH,
    Floats,
    LatLon,
    StreetMap,
    build_street_map,
    select_shapes,
    travel_seconds,
)

Ints = NDArray[np.int64]
Shapes = tuple[Floats, Ints]  # all edges' points, and where each edge's begin

USERS = {"motor": "motor vehicles", "bicycle": "bicycles", "foot": "walkers"}


@dataclass(frozen=True)
class TaggedEdges:
    """Edges as the source lists them. Their tags say which ways they run, and for whom."""

    name: str
    ids: NDArray[Any]
    xy: Floats
    tail: Ints
    head: Ints
    metres: Floats
    seconds: Floats  # NaN where the source gives neither a time nor a speed
    tags: Sequence[Tags]  # the distinct sets of them
    tags_of: Ints  # each edge's index into `tags`
    origin: LatLon | None = None
    crs: str = ""
    invented_positions: bool = False
    shapes: Shapes | None = None
    in_segments: bool = False  # whether nodes that offer no choice are only bends
    food_xy: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    missing_nodes: int = 0
    credit: str = ""
    notes: Sequence[str] = ()

    def usual_map(self, max_speed_kmh: float | None) -> StreetMap:
        """The motor roads, or if there are none, whichever kind has the most edges."""
        if self.open_edges("motor").any():
            return replace(self.map_for("motor", max_speed_kmh), source=self.map_for)
        roads = max(("bicycle", "foot"), key=lambda roads: self.open_edges(roads).sum())
        kmh = min(USUAL_KMH[roads] or np.inf, max_speed_kmh or np.inf)
        streets = self.map_for(roads, kmh)
        note = f"{self.name} has no motor roads, so it is for {USERS[roads]}, at {kmh:g} km/h."
        return replace(
            streets,
            assumed=(note, *streets.assumed),
            max_speed_kmh=max_speed_kmh,
            source=self.map_for,
        )

    def open_edges(self, roads: str) -> NDArray[np.bool_]:
        return np.asarray(self._kmh(roads)[:, :2].max(axis=1)[self.tags_of] > 0)

    def map_for(self, roads: str, max_speed_kmh: float | None) -> StreetMap:
        streets = self.segments_for(roads, max_speed_kmh)
        return replace(
            contract(streets) if self.in_segments else streets,
            assumed=(*self.notes, *self._notes_on(roads)),
            invented_positions=self.invented_positions,
            crs=self.crs,
            roads=roads,
            max_speed_kmh=max_speed_kmh,
        )

    def segments_for(self, roads: str, max_speed_kmh: float | None) -> StreetMap:
        """The map with every node as a junction."""
        kmh = self._kmh(roads)
        backwards, edges = np.nonzero((kmh[:, :2] > 0)[self.tags_of].T)
        if len(edges) == 0:
            raise InputError(f"{self.name} has no roads that are open to {USERS[roads]}.")
        ends, metres, tags = (
            np.stack([self.tail, self.head]),
            self.metres[edges],
            self.tags_of[edges],
        )
        tail, head = ends[backwards, edges], ends[1 - backwards, edges]
        seconds = self.seconds[edges]
        seconds = np.where(
            np.isnan(seconds), travel_seconds(metres, kmh[tags, 2 + backwards]), seconds
        )
        ceiling = np.minimum(kmh[tags, backwards], max_speed_kmh or np.inf)
        used = np.bincount(np.append(tail, head), minlength=len(self.ids)) > 0
        new_index = np.cumsum(used) - 1
        return build_street_map(
            self.name,
            junction_ids=self.ids[used],
            xy=self.xy[used],
            tail=new_index[tail],
            head=new_index[head],
            seconds=np.maximum(seconds, travel_seconds(metres, ceiling)),
            metres=metres,
            shapes=self.shapes and _directed_shapes(self.shapes, edges, backwards == 1),
            origin=self.origin,
            food_xy=self.food_xy,
            credit=self.credit,
            missing_nodes=self.missing_nodes,
        )

    def _kmh(self, roads: str) -> Floats:
        return np.array([way_kmh(tags, roads) for tags in self.tags]).reshape(-1, 4)

    def _notes_on(self, roads: str) -> list[str]:
        is_open, notes = self.open_edges(roads), []
        if not is_open.all():
            notes.append(
                f"{self.name}: {(~is_open).sum():,} of {len(is_open):,} road segments are closed "
                f"to {USERS[roads]}."
            )
        has_limit = np.array(
            [
                any(key.startswith("maxspeed") and stated_limits(value) for key, value in tags)
                for tags in self.tags
            ]
        )
        unstated = is_open & np.isnan(self.seconds) & ~has_limit[self.tags_of]
        if roads == "motor" and unstated.any():
            notes.append(
                f"{self.name}: {unstated.sum():,} of {is_open.sum():,} road segments give no "
                "speed, and take the usual one of their class, or 30 km/h."
            )
        return notes


def _directed_shapes(shapes: Shapes, edges: Ints, backwards: NDArray[np.bool_]) -> Shapes:
    points, offsets = select_shapes(*shapes, edges)
    if not backwards.any():
        return points, offsets
    counts, forwards = np.diff(offsets), np.arange(len(points))
    mirrored = np.repeat(offsets[:-1] + offsets[1:] - 1, counts) - forwards
    return points[np.where(np.repeat(backwards, counts), mirrored, forwards)], offsets


def id_array(ids: Sequence[Hashable]) -> NDArray[Any]:
    """Whole numbers as int64, even if a file spelled them as text; any other ids as they are."""
    spelled = [str(node) for node in ids]
    try:
        numbers = np.array(spelled, object).astype(np.int64)
    except (ValueError, OverflowError):
        return np.fromiter(ids, object, len(ids))
    same = numbers.astype(str).tolist() == spelled and len(set(spelled)) == len(spelled)
    return numbers if same else np.fromiter(ids, object, len(ids))
