"""Orders' places as metres, and their distance. Unlike a replayed day, a log may span countries."""

from collections.abc import Callable, Sequence

import numpy as np

from couriergym.data.coordinates import great_circle_metres
from couriergym.world.streets import Floats, project

MAX_TRIP_KM = 200
Complain = Callable[[str, np.ndarray, str, bool], None]  # column, rows, problem, is it fatal


def to_metres(
    values: dict[str, Floats], origin: Sequence[float] | None, complain: Complain
) -> Sequence[float] | None:
    """Replace `_lat` and `_lon` by `_x` and `_y`, add any missing distance, return the origin."""
    ends = []
    for owner in ("restaurant", "customer"):
        lat, lon = (values.pop(f"{owner}_{axis}", None) for axis in ("lat", "lon"))
        if lat is None or lon is None:
            continue
        column, off_earth = f"{owner}_lat", (np.abs(lat) > 90) | (np.abs(lon) > 360)
        complain(column, off_earth, "and its longitude are not degrees, in that order", True)
        unknown = (lat == 0) & (lon == 0)
        complain(column, unknown, f"put the {owner} at 0,0, which counts as blank", False)
        lon_lat = np.where(unknown[:, None], np.nan, np.column_stack([lon, lat]))
        placed = lon_lat[~np.isnan(lon_lat).any(axis=1)]
        if len(placed):
            # Whole degrees, so that adding orders to a log does not shift the plane.
            origin = origin or np.quantile(placed, 0.5, 0, method="lower")[::-1].round().tolist()
            xy = project(lon_lat[:, 1], lon_lat[:, 0], (origin[0], origin[1]))
            values[f"{owner}_x"], values[f"{owner}_y"] = xy.T
            ends.append(lon_lat)
    axes = [(f"restaurant_{axis}", f"customer_{axis}") for axis in "xy"]
    if "distance" not in values and all(name in values for pair in axes for name in pair):
        east, north = (values[customer] - values[restaurant] for restaurant, customer in axes)
        km = (great_circle_metres(*ends) if len(ends) == 2 else np.hypot(east, north)) / 1000
        far = km > MAX_TRIP_KM
        complain("distance", far, f"are over {MAX_TRIP_KM} km long, so have no distance", False)
        values["distance"] = np.where(far, np.nan, km)
    return origin
