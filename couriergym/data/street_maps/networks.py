"""Fills in what a user's graph or edge list leaves unsaid: lengths, times and positions."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from couriergym.data.coordinates import great_circle_metres, laid_out, middle
from couriergym.data.street_maps.speed_limits import limit_speed
from couriergym.errors import InputError
from couriergym.world.streets import (
    Floats,
    StreetMap,
    build_street_map,
    project,
    straight_shapes,
    travel_seconds,
)

UNMEASURED_EDGE_METRES = 100.0


@dataclass(frozen=True)
class Network:
    """Directed edges as the user gave them. NaN marks a time or length that was not given."""

    name: str
    ids: NDArray[Any]
    positions: Floats | None  # [N, 2] x and y
    in_degrees: bool  # whether x and y are longitude and latitude
    tail: NDArray[np.int64]
    head: NDArray[np.int64]
    seconds: Floats
    metres: Floats
    kmh: Floats
    shapes: tuple[Floats, NDArray[np.int64]] | None = None  # in the same units as `positions`
    credit: str = ""


def id_array(ids: Sequence[Hashable]) -> NDArray[Any]:
    """Whole numbers as int64, even if a file spelled them as text; any other ids as they are."""
    spelled = [str(node) for node in ids]
    try:
        numbers = np.array(spelled, object).astype(np.int64)
    except (ValueError, OverflowError):
        return np.fromiter(ids, object, len(ids))
    same = numbers.astype(str).tolist() == spelled and len(set(spelled)) == len(spelled)
    return numbers if same else np.fromiter(ids, object, len(ids))


def streets_from_network(network: Network, max_speed_kmh: float | None) -> StreetMap:
    if network.positions is None:
        xy, shapes, origin = np.zeros((len(network.ids), 2)), None, None
        metres = _lengths_without_positions(network)
    else:
        xy, origin = network.positions, None
        points, offsets = network.shapes or straight_shapes(xy, network.tail, network.head)
        drawn_metres = _shape_lengths(points, offsets, network.in_degrees)
        metres = np.where(np.isnan(network.metres), drawn_metres, network.metres)
        if network.in_degrees:
            _check_degrees(network.name, network.ids, xy)
            origin = middle(xy)
            xy, points = (project(part[:, 1], part[:, 0], origin) for part in (xy, points))
        shapes = points, offsets

    given = ~np.isnan(network.seconds)
    seconds = np.where(given, network.seconds, travel_seconds(metres, network.kmh))
    streets = build_street_map(
        network.name,
        junction_ids=network.ids,
        xy=xy,
        tail=network.tail,
        head=network.head,
        seconds=limit_speed(seconds, metres, max_speed_kmh),
        metres=metres,
        shapes=shapes,
        origin=origin,
        credit=network.credit,
    )
    return laid_out(streets) if network.positions is None else streets


def _check_degrees(name: str, ids: NDArray[Any], lon_lat: Floats) -> None:
    off_earth = (np.abs(lon_lat) > (180, 90)).any(axis=1)
    if off_earth.any():
        node = off_earth.argmax()
        raise InputError(
            f"{name}: node {ids[node]} is at longitude {lon_lat[node, 0]:g}, latitude "
            f"{lon_lat[node, 1]:g}. Longitudes run from -180 to 180 and latitudes from -90 to 90."
        )


def _shape_lengths(points: Floats, offsets: NDArray[np.int64], in_degrees: bool) -> Floats:
    if in_degrees:
        steps = great_circle_metres(points[:-1], points[1:])
    else:
        steps = np.linalg.norm(points[1:] - points[:-1], axis=1)
    steps[offsets[1:-1] - 1] = 0  # from the end of one edge to the start of the next
    return np.add.reduceat(steps, offsets[:-1])


def _lengths_without_positions(network: Network) -> Floats:
    from_time = network.seconds / travel_seconds(1, network.kmh)
    metres = np.where(np.isnan(network.metres), from_time, network.metres)
    unknown = np.isnan(metres)
    if unknown.all():
        return np.full(len(metres), UNMEASURED_EDGE_METRES)
    if unknown.any():
        tail, head = network.tail[unknown.argmax()], network.head[unknown.argmax()]
        raise InputError(
            f"{network.name}: the edge from {network.ids[tail]} to {network.ids[head]} has no "
            "travel time or length, and there are no coordinates to measure it by."
        )
    return metres
