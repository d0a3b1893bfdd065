"""Positions for junctions: from degrees, or worked out when the source has none."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from couriergym.errors import InputError
from couriergym.world.streets import (
    EARTH_RADIUS_METRES,
    Floats,
    LatLon,
    StreetMap,
    project,
    straight_shapes,
)

LAYOUT_LANDMARKS = 32
DEGREES = "EPSG:4326"


def middle(lon_lat: Floats) -> LatLon:
    """The centre of some points, even if they straddle the 180th meridian."""
    lon, lat = lon_lat.T
    mean_direction = np.exp(1j * np.radians(lon)).mean()
    return float(lat.mean()), float(np.angle(mean_direction, deg=True))


def great_circle_metres(start_lon_lat: Floats, end_lon_lat: Floats) -> Floats:
    (lon1, lat1), (lon2, lat2) = np.radians(start_lon_lat.T), np.radians(end_lon_lat.T)
    across = np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    haversine = np.minimum(np.sin((lat2 - lat1) / 2) ** 2 + across, 1)
    return np.asarray(2 * EARTH_RADIUS_METRES * np.arcsin(np.sqrt(haversine)))


def looks_like_degrees(xy: Floats) -> bool:
    """Whether x and y could be a city's longitudes and latitudes, and hardly its metres."""
    on_earth = (np.abs(xy) <= (180, 90)).all()
    city_sized = (np.ptp(xy, axis=0) < 2).all()
    # Toy graphs sit around (0, 0), which on Earth is open sea.
    toy = np.abs(xy).max() < 4 or (xy == xy.round()).all()
    return bool(on_earth and city_sized and not toy)


def transformed(points: Floats, source_crs: str, target_crs: str) -> Floats:
    """Points in another coordinate system. x, or the longitude, comes first in both."""
    from pyproj import Transformer

    transformer = Transformer.from_crs(source_crs, target_crs, always_xy=True)
    return np.column_stack(transformer.transform(*points.T.tolist()))


def require_true_positions(streets: StreetMap) -> None:
    if streets.invented_positions:
        raise InputError(
            f"{streets.name} does not say where its junctions are, so orders cannot be placed on "
            "it. Give its nodes longitudes and latitudes, or x and y in metres."
        )


def degrees_on_map(streets: StreetMap, lat: Floats, lon: Floats) -> Floats:
    """Latitudes and longitudes as points of the map's plane; not finite where they cannot be."""
    require_true_positions(streets)
    if streets.origin is not None:
        return project(lat, lon, streets.origin)
    if not streets.crs:
        raise InputError(f"{streets.name} has no place on Earth, so give x and y in its metres.")
    return transformed(np.column_stack([lon, lat]), DEGREES, streets.crs)


def laid_out(streets: StreetMap) -> StreetMap:
    """The map with positions whose distances resemble those by road (pivot MDS)."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    count = streets.num_junctions
    roads = csr_array((streets.metres, (streets.tail, streets.head)), shape=(count, count))
    landmarks = np.random.default_rng(0).permutation(count)[:LAYOUT_LANDMARKS]
    squares = dijkstra(roads, directed=False, indices=landmarks).T ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    axes, spread, _ = np.linalg.svd(squares, full_matrices=False)
    xy = axes[:, :2] * np.sqrt(spread[:2])
    drawn_metres = np.linalg.norm(xy[streets.head] - xy[streets.tail], axis=1).sum()
    if drawn_metres > 0:
        xy *= streets.metres.sum() / drawn_metres
    shape_xy, shape_offsets = straight_shapes(xy, streets.tail, streets.head)
    return replace(
        streets, xy=xy, shape_xy=shape_xy, shape_offsets=shape_offsets, invented_positions=True
    )
