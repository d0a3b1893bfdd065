"""The places in an order log and its shifts, as metres on one plane."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from couriergym.data.coordinates import degrees_on_map, looks_like_degrees, require_true_positions
from couriergym.data.tables.numbers import Texts
from couriergym.data.tables.table import Table
from couriergym.data.tables.texts import folded
from couriergym.errors import InputError
from couriergym.world.day import Indices, Restaurants
from couriergym.world.streets import Floats, LatLon, StreetMap, project

MAX_KM_FROM_CENTRE = 100
MAX_METRES_FROM_STREET = 1_000
SAME_RESTAURANT_METRES = 50
_SAMPLE_ROWS = 20_000  # enough to find a log's centre


@dataclass(frozen=True)
class Places:
    """One pair of columns. `xy` is NaN where they are blank or stray."""

    table: Table
    column: str  # the first of the pair
    xy: Floats
    as_logged: Floats
    stray: NDArray[np.bool_]
    stray_problem: str

    def refuse_stray(self, rows: NDArray[np.bool_]) -> None:
        self.table.refuse(self.column, rows & self.stray, self.stray_problem)

    def require(self, rows: NDArray[np.bool_]) -> None:
        self.refuse_stray(rows)
        self.table.refuse(self.column, rows & np.isnan(self.xy[:, 0]), "is blank")


def place_columns(table: Table, *owners: str) -> list[str]:
    """In degrees, unless the table has only metres."""
    in_metres = any(f"{o}_x" in table for o in owners) and f"{owners[0]}_lat" not in table
    return [f"{o}_{axis}" for o in owners for axis in (("x", "y") if in_metres else ("lat", "lon"))]


def place_names(pairs: Floats, in_degrees: bool) -> Texts:
    """Ids for restaurants that have none, which every reader and every day agrees on."""
    digits = 5 if in_degrees else 0  # a metre
    codes, places = pd.factorize(pairs.round(digits) @ (1, 1j) + 0)
    names = [f"at {place.real:.{digits}f} {place.imag:.{digits}f}" for place in places]
    return np.array([*names, ""], object)[codes]


def read_places(
    tables: dict[str, Table], streets: StreetMap | None
) -> tuple[dict[str, Places], LatLon | None]:
    """Places and their origin. `tables` maps a prefix, such as "customer", to its table."""
    first, table = next(iter(tables.items()))
    axes = [column.removeprefix(f"{first}_") for column in place_columns(table, first)]
    in_degrees = "lat" in axes
    pairs = {name: _pair(table, [f"{name}_{a}" for a in axes]) for name, table in tables.items()}
    if in_degrees and _in_millionths(pairs):
        pairs = {name: pair / 1e6 for name, pair in pairs.items()}
        table.notes.append("Latitudes and longitudes are read as millionths of a degree.")
    points = np.concatenate([pair[:: len(pair) // _SAMPLE_ROWS + 1] for pair in pairs.values()])
    points = points[~np.isnan(points[:, 0]) & (points.any(axis=1) | (not in_degrees))]
    if len(points) == 0:
        raise InputError(f"{table.path} has no usable coordinates.")
    origin = streets.origin if streets else None
    if streets:
        require_true_positions(streets)
    if in_degrees:
        origin = origin if streets else _centre_on_earth(table, points)
    elif looks_like_degrees(points) or looks_like_degrees(points[:, ::-1]):
        raise InputError(
            f"{table.path}: x and y look like degrees, not metres. "
            f"Name them as {first}_lat and {first}_lon, and the others likewise."
        )
    elif streets:
        table.notes.append(f"x and y are read as the metres of the map {streets.name}.")
    centre = streets.xy.mean(axis=0) if streets else np.zeros(2)
    if not in_degrees:
        centre = np.quantile(points, 0.5, axis=0, method="lower")

    def on_plane(lat: Floats, lon: Floats) -> Floats:
        return degrees_on_map(streets, lat, lon) if streets else project(lat, lon, origin or (0, 0))

    def near(xy: Floats) -> NDArray[np.bool_]:
        return np.asarray(np.hypot(*(xy - centre).T) <= MAX_KM_FROM_CENTRE * 1_000)

    places = {}
    for name, pair in pairs.items():
        xy = pair.copy()
        if in_degrees:
            lat, lon = pair.T
            swapped = ~near(xy := on_plane(lat, lon))
            swapped[swapped] = near(on_plane(lon[swapped], lat[swapped]))
            xy[swapped] = on_plane(lon[swapped], lat[swapped])
            pair[swapped] = pair[swapped, ::-1]
            remark = f"have the {name}'s latitude and longitude swapped, and were mended"
            tables[name].note(swapped, remark)
        good = near(xy)
        problem = f"puts the {name} over {MAX_KM_FROM_CENTRE} km from the other places"
        if streets:
            good[good] = _metres_to_street(streets, xy[good]) <= MAX_METRES_FROM_STREET
            problem = f"puts the {name} over {MAX_METRES_FROM_STREET:,} m from the map's streets"
        stray = ~good & ~np.isnan(pair[:, 0])
        xy[stray] = np.nan
        places[name] = Places(tables[name], f"{name}_{axes[0]}", xy, pair, stray, problem)
    return places, origin


def find_restaurants(places: Places, ids: Texts) -> tuple[Restaurants, Indices]:
    """The restaurants, and each order's index among them. `ids` may be blank.

    Rows with one id, whatever its letter case, share a place if they nearly do already. Rows
    without are told apart by place.
    """
    table, named, xy = places.table, ids != "", places.xy.copy()
    if not named.all():
        ids = np.where(named, ids, place_names(places.as_logged, places.column.endswith("lat")))
    codes, names = pd.factorize(ids)
    codes = pd.factorize(np.array([folded(name) for name in names], object))[0][codes]
    usual = pd.DataFrame(xy).groupby(codes).transform("first").to_numpy()
    unplaced = np.isnan(xy[:, 0])
    elsewhere = named & (np.hypot(*(xy - usual).T) > SAME_RESTAURANT_METRES)
    has_one_place = named & ~np.isnan(usual[:, 0]) & ~np.isin(codes, codes[elsewhere])
    places.require(~has_one_place)
    xy[~elsewhere] = usual[~elsewhere]

    branches = np.zeros(len(ids), np.int64)
    branches[elsewhere] = pd.factorize(xy[elsewhere] @ (1, 1j))[0] + 1
    index = pd.factorize(codes + branches * len(names))[0]
    rows = np.flatnonzero(np.diff(np.maximum.accumulate(index), prepend=-1))
    table.note(unplaced, "take the restaurant's place from its other rows")
    table.note(~named, "have no restaurant id, and are told apart by place")
    table.note(elsewhere, "put a restaurant elsewhere, and count as another branch")
    return Restaurants(_unique_names(ids[rows]), xy[rows]), index


def _pair(table: Table, columns: list[str]) -> Floats:
    table.require(*columns)
    pair = np.column_stack([table.numbers(name, -1e9, 1e9, allow_blank=True) for name in columns])
    for column, blank, other_blank in zip(
        columns, np.isnan(pair.T), np.isnan(pair.T[::-1]), strict=True
    ):
        table.refuse(column, blank & ~other_blank, "is blank, though its other coordinate is not")
    return pair


def _in_millionths(pairs: dict[str, Floats]) -> bool:
    """Whole numbers too large for metres, which make most trips 0.2 to 10 km."""
    ends = [pairs[name][:_SAMPLE_ROWS] for name in ("restaurant", "customer") if name in pairs]
    if len(ends) < 2 or (np.abs(ends[0]).max(axis=1) > 1e7).mean() <= 0.5:
        return False
    trips = np.hypot(*(ends[0] - ends[1]).T)
    return bool(((trips > 2e3) & (trips < 1e5)).mean() > 0.5 and not (ends[0] % 1 > 0).any())


def _centre_on_earth(table: Table, points: Floats) -> LatLon:
    """A point in the busiest square degree, which strays cannot pull aside."""
    points = np.where(np.abs(points[:, :1]) > 90, points[:, ::-1], points)
    points = points[(np.abs(points) <= (90, 360)).all(axis=1)]
    if len(points) == 0:
        raise InputError(f"{table.path}: the latitudes and longitudes are not in degrees.")
    squares = pd.factorize(np.floor(points) @ (1_000, 1))[0]
    lat, lon = np.median(points[squares == np.bincount(squares).argmax()], axis=0).round(3)
    return float(lat), float(lon)


def _metres_to_street(streets: StreetMap, xy: Floats) -> Floats:
    from scipy.spatial import KDTree

    return np.asarray(KDTree(streets.shape_xy, balanced_tree=False).query(xy)[0])


def _unique_names(ids: Texts) -> Texts:
    given, numbers, names = set(ids), dict.fromkeys(ids, 1), ids.copy()
    for site in np.flatnonzero(pd.Index(ids).duplicated()):
        while names[site] in given:
            numbers[ids[site]] += 1
            names[site] = f"{ids[site]} ({numbers[ids[site]]})"
        given.add(names[site])
    return names
