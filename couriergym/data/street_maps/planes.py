"""What a source's coordinates are: degrees, a projection's, or metres on a plane of its own."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from couriergym.data.coordinates import (
    DEGREES,
    great_circle_metres,
    looks_like_degrees,
    middle,
    transformed,
)
from couriergym.errors import InputError
from couriergym.world.streets import Floats, LatLon, project

_PLAIN_DEGREES = re.compile(r"(?i)(.*epsg:)?4326|.*longlat.*|wgs ?84")
_TRUE_METRES = 0.01  # how far a projection's unit may be from a metre, for it to be kept


@dataclass(frozen=True)
class Plane:
    """Without an origin, the source's coordinates are the map's."""

    crs: str = ""  # the source's, if it is known
    origin: LatLon | None = None
    in_feet: bool = False

    def native(self, points: Floats) -> Floats:
        """The source's points as degrees if there is an origin, and otherwise as they are."""
        if self.origin is None or self.crs == DEGREES:
            return points
        return transformed(points, self.crs, DEGREES)

    def xy(self, native: Floats) -> Floats:
        return native if self.origin is None else project(native[:, 1], native[:, 0], self.origin)

    def metres(self, starts: Floats, ends: Floats) -> Floats:
        if self.origin is None:
            return np.asarray(np.linalg.norm(ends - starts, axis=1))
        return great_circle_metres(starts, ends)


def plane_of(name: str, points: Floats, crs: str) -> Plane:
    """A projection in true metres is kept, so that orders may be given in it too."""
    if _PLAIN_DEGREES.fullmatch(crs) or (not crs and looks_like_degrees(points)):
        if (off_earth := (np.abs(points) > (180, 90)).any(axis=1)).any():
            lon, lat = points[off_earth.argmax()]
            raise InputError(
                f"{name}: a node is at longitude {lon:g}, latitude {lat:g}. "
                "Longitudes run from -180 to 180 and latitudes from -90 to 90."
            )
        return Plane(DEGREES, middle(points))
    if not crs:
        if looks_like_degrees(points[:, ::-1]):
            raise InputError(
                f"{name}: x looks like a latitude and y like a longitude. Name them lat and lon."
            )
        return Plane()

    from pyproj import CRS
    from pyproj.exceptions import ProjError

    crs = f"EPSG:{crs}" if crs.isdigit() else crs
    centre = np.median(points, axis=0)
    try:
        here, *steps = transformed(centre + np.array([[0, 0], [1, 0], [0, 1]]), crs, DEGREES)
    except ProjError:
        raise InputError(
            f"{name}: the coordinate system {crs!r:.80} is not known. Give it like EPSG:32632."
        ) from None
    if not np.isfinite([here, *steps]).all() or (
        CRS(crs).is_projected and looks_like_degrees(points)
    ):
        raise InputError(f"{name}: the coordinates do not fit its coordinate system, {crs:.80}.")
    unit = great_circle_metres(np.array([here, here]), np.array(steps))
    if (abs(unit - 1) < _TRUE_METRES).all():
        return Plane(crs)
    return Plane(crs, middle(here[None]), "foot" in CRS(crs).axis_info[0].unit_name.lower())
