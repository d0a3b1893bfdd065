"""Orders' places as metres, and what follows from them. Unlike a day, a log may span countries."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from couriergym.data.coordinates import great_circle_metres
from couriergym.data.days.places import place_names
from couriergym.forecast.logs.reading import Reading
from couriergym.world.streets import Floats, project

MAX_TRIP_KM = 200
Complain = Callable[[str, np.ndarray, str, bool], None]  # column, rows, problem, is it fatal
_OWNERS = ("restaurant", "customer")


def locate(values: dict[str, np.ndarray], reading: Reading, complain: Complain) -> Reading:
    """Turn `_lat` and `_lon` into `_x` and `_y`, and return the reading with their origin.

    Where the first file had no `distance` or `restaurant_id`, places stand in for them, and only
    there: a model that learned from road miles must not be given straight kilometres.
    """
    degrees = {owner: _degrees(values, owner, complain) for owner in _OWNERS}
    metres = {owner: _pair(values, f"{owner}_x", f"{owner}_y") for owner in _OWNERS}
    if "distance" not in reading.headings and (km := _km(degrees, metres)) is not None:
        far = km > MAX_TRIP_KM
        complain("distance", far, f"are over {MAX_TRIP_KM} km long, so have no distance", False)
        values["distance"] = np.where(far, np.nan, km)
    for owner in _OWNERS:
        lon_lat, xy = degrees[owner], metres[owner]
        if lon_lat is not None and reading.origin is None and not reading.is_settled:
            # Whole degrees, so that adding orders to a log does not shift the plane.
            middle = np.nanquantile(lon_lat, 0.5, 0, method="lower")
            reading = replace(reading, origin=middle[::-1].round().tolist(), names_by_degrees=True)
        if reading.origin is not None:  # metres from some other origin would mislead
            origin = reading.origin[0], reading.origin[1]
            xy = None if lon_lat is None else project(lon_lat[:, 1], lon_lat[:, 0], origin)
        if xy is not None:
            values[f"{owner}_x"], values[f"{owner}_y"] = xy.T
    if "restaurant_id" not in reading.headings and "restaurant_x" in values:
        lon_lat = degrees["restaurant"] if reading.names_by_degrees else None
        xy = np.column_stack([values["restaurant_x"], values["restaurant_y"]])
        pairs = xy if lon_lat is None else lon_lat[:, ::-1]
        values["restaurant_id"] = place_names(pairs, lon_lat is not None)
    return reading


def _pair(values: dict[str, np.ndarray], east: str, north: str) -> Floats | None:
    """Takes the two columns out of `values`."""
    axes = [values.pop(name) for name in (east, north) if name in values]
    return np.column_stack(axes) if len(axes) == 2 else None


def _degrees(values: dict[str, np.ndarray], owner: str, complain: Complain) -> Floats | None:
    column = f"{owner}_lat"
    if (lon_lat := _pair(values, f"{owner}_lon", column)) is None:
        return None
    lon, lat = lon_lat.T
    off_earth, unknown = (np.abs(lat) > 90) | (np.abs(lon) > 360), (lat == 0) & (lon == 0)
    complain(column, off_earth, "and its longitude are not degrees, in that order", True)
    complain(column, unknown, f"put the {owner} at 0,0, which counts as blank", False)
    unknown |= np.isnan(lon + lat)
    return None if unknown.all() else np.where(unknown[:, None], np.nan, lon_lat)


def _km(degrees: dict[str, Floats | None], metres: dict[str, Floats | None]) -> Floats | None:
    start, end = degrees.values()
    if start is not None and end is not None:
        return great_circle_metres(start, end) / 1000
    start, end = metres.values()
    return None if start is None or end is None else np.hypot(*(end - start).T) / 1000
