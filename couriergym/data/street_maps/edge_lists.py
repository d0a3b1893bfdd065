"""Reads streets from a table with one row per edge."""

from __future__ import annotations

import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from couriergym.data.coordinates import looks_like_degrees
from couriergym.data.street_maps import road_rules
from couriergym.data.street_maps.networks import Network, id_array, streets_from_network
from couriergym.data.street_maps.speed_limits import KMH_PER_MPH, road_kmh
from couriergym.data.tables.headings import plain_name
from couriergym.data.tables.table import Table, read_table
from couriergym.errors import InputError
from couriergym.world.streets import MAX_EDGES, Floats, StreetMap, check_map_size

Ints = NDArray[np.int64]

END_NAMES = {"from": ("from", "u", "source", "start"), "to": ("to", "v", "target", "end")}
END_PARTS = {
    "": ("", "node", "id", "node_id"),
    "_lon": ("lon", "lng", "long", "longitude"),
    "_lat": ("lat", "latitude"),
    "_x": ("x",),
    "_y": ("y",),
}
COLUMNS = {
    end + part: [f"{name}_{ending}" for name in names for ending in endings]
    for end, names in END_NAMES.items()
    for part, endings in END_PARTS.items()
} | {
    "seconds": ["travel_time", "travel_time_s", "travel_time_seconds", "time_s"],
    "minutes": ["travel_time_min", "travel_time_minutes", "time_min"],
    "metres": ["meters", "length", "length_m", "distance", "distance_m"],
    "km": ["length_km", "distance_km"],
    "speed_kmh": ["speed_kph", "speed", "kmh"],
    "speed_mph": ["mph"],
    "maxspeed": ["speed_limit"],
    "highway": ["road_class"],
    "oneway": [],
    "weight": ["cost"],
    "osmid": [],
}
# For each quantity, its columns with the factor to our unit, and words that betray other columns.
TIME = {"seconds": 1.0, "minutes": 60.0}, ("time", "duration")
LENGTH = {"metres": 1.0, "km": 1000.0}, ("length", "distance")
SPEED = {"speed_kmh": 1.0, "speed_mph": KMH_PER_MPH}, ("speed",)
ONEWAY_VALUES = ("", *road_rules.FORWARD_ONLY, *road_rules.BACKWARD_ONLY, *road_rules.BOTH_WAYS)
# A node's positions in different rows may differ by rounding: about a metre.
SAME_PLACE_DEGREES, SAME_PLACE_METRES = 2e-5, 2.0


def read_edge_list(path: Path, max_speed_kmh: float | None = None) -> StreetMap:
    table = read_table(path, COLUMNS, max_rows=MAX_EDGES)
    table.require("from", "to")
    ends = np.column_stack([table.ids("from"), table.ids("to")])
    nodes, names = pd.factorize(ends.ravel())
    nodes = nodes.reshape(-1, 2)
    check_map_size(str(path), len(names))
    _check_spelling(table, nodes, names)
    seconds, metres = _quantity(table, *TIME), _quantity(table, *LENGTH)
    if "weight" in table and np.isnan(seconds).all() and np.isnan(metres).all():
        seconds = table.numbers("weight", low=0)
    positions, in_degrees = _positions(table, nodes)
    if positions is None:
        _check_measured(table, seconds, metres)
    rows, tail, head = _directed_edges(table, nodes)
    network = Network(
        name=path.name,
        ids=id_array(names.tolist()),
        positions=positions,
        in_degrees=in_degrees,
        tail=tail,
        head=head,
        seconds=seconds[rows],
        metres=metres[rows],
        kmh=_speeds(table)[rows],
        credit=road_rules.OSM_CREDIT if "osmid" in table else "",
    )
    return streets_from_network(network, max_speed_kmh)


def _check_spelling(table: Table, nodes: Ints, names: NDArray[np.object_]) -> None:
    """One "old town" among many "Old Town" is a slip that would cut a street off."""
    folded = [" ".join(unicodedata.normalize("NFKC", n).casefold().split()) for n in names]
    has_twin = pd.Index([name.rstrip(".") for name in folded]).duplicated(keep=False)
    slips = has_twin & (np.bincount(nodes.ravel()) == 1)
    for column, rows in zip(END_NAMES, slips[nodes].T, strict=True):
        table.refuse(column, rows, "differs from another id only in case, spacing or a full stop")


def _quantity(table: Table, factors: dict[str, float], words: tuple[str, ...]) -> Floats:
    """The values of whichever column gives a quantity, or NaN."""
    for column, factor in factors.items():
        if column in table:
            return table.numbers(column, low=0, allow_blank=True) * factor
    for heading in table.unused_headings:
        if plain_name(heading).removeprefix("travel").startswith(words):
            raise InputError(
                f"{table.path}: the unit of column '{heading}' is not known. "
                f"Give it as {' or '.join(factors)}, or remove it."
            )
    return np.full(len(table), np.nan)


def _check_measured(table: Table, seconds: Floats, metres: Floats) -> None:
    for column in (*TIME[0], *LENGTH[0]):
        if column in table:
            unmeasured = np.isnan(seconds) & np.isnan(metres)
            table.refuse(column, unmeasured, "gives no value, and there are no coordinates instead")


def _speeds(table: Table) -> Floats:
    given = _quantity(table, *SPEED)
    for column in SPEED[0]:
        if column in table:
            table.refuse(column, given == 0, "is not a speed above 0")
    maxspeed, road_class = (
        table.text(column, allow_blank=True) if column in table else [""] * len(table)
        for column in ("maxspeed", "highway")
    )
    return np.where(np.isnan(given), list(map(road_kmh, maxspeed, road_class)), given)


def _positions(table: Table, nodes: Ints) -> tuple[Floats | None, bool]:
    """Every node's x and y, if the table has any, and whether they are degrees."""
    for axes, limits in ((("lon", "lat"), (180, 90)), (("x", "y"), (np.inf, np.inf))):
        columns = [f"{end}_{axis}" for end in END_NAMES for axis in axes]
        if any(column in table for column in columns):
            table.require(*columns)
            bounded = zip(columns, limits * 2, strict=True)
            given = np.column_stack([table.numbers(name, -most, most) for name, most in bounded])
            _, first_mention = np.unique(nodes, return_index=True)
            positions = given.reshape(-1, 2)[first_mention]
            in_degrees = axes[0] == "lon" or looks_like_degrees(positions)
            drift = np.abs(given - positions[nodes].reshape(-1, 4))
            moved = drift > (SAME_PLACE_DEGREES if in_degrees else SAME_PLACE_METRES)
            for column, rows in zip(columns, moved.T, strict=True):
                table.refuse(column, rows, "is not where an earlier row puts the same node")
            return positions, in_degrees
    return None, False


def _directed_edges(table: Table, nodes: Ints) -> tuple[Ints, Ints, Ints]:
    """Each edge's row, tail and head. Without a oneway column, a row is one direction."""
    rows, (start, end) = np.arange(len(table)), nodes.T
    if "oneway" not in table:
        return rows, start, end
    codes, values = pd.factorize(table.text("oneway", allow_blank=True))
    values = [value.lower().removesuffix(".0") for value in values]
    table.refuse("oneway", ~np.isin(values, ONEWAY_VALUES)[codes], "is not yes, no or -1")
    along, against = np.array([road_rules.directions(value) for value in values])[codes].T
    # OSMnx lists a two-way street twice, and each direction keeps its own time.
    count = nodes.max() + 1
    listed_back = pd.Index(end * count + start).isin((start * count + end)[along & against])
    against = against & ~(along & listed_back)
    return (
        np.append(rows[along], rows[against]),
        np.append(start[along], end[against]),
        np.append(end[along], start[against]),
    )
