"""Turns what tables, graphs and layers say of directions and uses into OpenStreetMap's tags."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from enum import Enum, auto

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from couriergym.data.street_maps import road_rules
from couriergym.data.street_maps.networks import Ints
from couriergym.data.street_maps.records import AttributeTable
from couriergym.data.street_maps.road_rules import Tags, listed
from couriergym.data.street_maps.spellings import could_hold
from couriergym.errors import InputError
from couriergym.world.streets import Floats

Texts = NDArray[np.object_]


class Listing(Enum):
    """What a row is, where no column says which way it runs."""

    ROWS = auto()  # of a table: one direction
    LINES = auto()  # of a drawing: a street, unless most have a twin the other way


_ONEWAY = (
    dict.fromkeys(
        (*road_rules.FORWARD_ONLY, "forward", "ft", "one way", "one-way", "oneway"), "yes"
    )
    | dict.fromkeys((*road_rules.BACKWARD_ONLY, "backward", "reversed", "tf"), "-1")
    | dict.fromkeys((*road_rules.BOTH_WAYS, "both", "b", "2", "two way", "two-way"), "no")
    | {"reversible": "reversible", "yes; no": "no", "yes;no": "no"}
    | dict.fromkeys(("", "unknown", "none", "nan", "na", "null"), "")
)
_GEOFABRIK = {"f": "yes", "t": "-1"}  # beside B for both; elsewhere they may be false and true
_DIRECTED = dict.fromkeys((*road_rules.FORWARD_ONLY, "t", ""), "yes")
_DIRECTED |= dict.fromkeys(("no", "false", "0", "n", "f"), "no")
_TWO_WAY = {value: "no" if way == "yes" and value else "yes" for value, way in _DIRECTED.items()}
_DIR_FLAG = {"0": "no", "1": "yes", "-1": "yes", "": "yes"}  # its sign is about the drawn line

_CLASSES = dict.fromkeys(("sidewalk", "crosswalk", "walkway", "footpath"), "footway")
_CLASSES |= dict.fromkeys(("bikeway", "cycletrack", "bikepath", "bike_path"), "cycleway")
_CLASSES |= {f"track_grade{grade}": "track" for grade in range(1, 6)}
_CLASSES |= {"freeway": "motorway", "stairs": "steps"}
# GMNS's `allowed_uses`, for the tag of each kind of vehicle.
_USES = {
    "motorcar": {"auto", "car", "sov", "drive", "motor", "motorcycle"},
    "bicycle": {"bike", "bicycle", "cycle"},
    "foot": {"walk", "foot", "ped", "pedestrian"},
}
_OTHER_USES = {"bus", "truck", "transit", "rail", "railway", "aeroway", "hov", "hov2", "hov3"}


def oneway_of_rows(
    table: AttributeTable, ends: Ints | None, listing: Listing
) -> tuple[Texts, list[str]]:
    """Each row's `oneway` tag, and what was assumed."""
    if "directed" in table:
        return _translated(table, "directed", _DIRECTED), []
    if "oneway" in table:
        return _oneway_column(table, "reversed" in table.unused_headings), []
    for column, meanings in ("two_way", _TWO_WAY), ("dir_flag", _DIR_FLAG):
        if column in table:
            return _translated(table, column, meanings), []
    has_twins = ends is not None and _listed_back(ends).mean() > 0.5
    if not has_twins and (heading := could_hold("direction", table.unused_headings)):
        raise InputError(
            f"{table.path} gives no direction that is known, and '{heading}' could be it. "
            "Give a column oneway, with yes, no or -1, or remove it."
        )
    if listing == Listing.ROWS or has_twins:
        return np.full(len(table), "yes", object), ["each row is read as one direction"]
    return np.full(len(table), "", object), ["no column says oneway, so lines run both ways"]


def oneway_of_graph(
    table: AttributeTable, ends: Ints, directed: NDArray[np.bool_], stated_tails: Ints | None
) -> tuple[Texts, list[str]]:
    """Edges run as the graph says, except where OSMnx has listed each street once."""
    oneway = np.where(directed, "yes", "no").astype(object)
    if "oneway" not in table and "osmid" not in table.unused_headings:
        return oneway, []
    tagged = np.full(len(table), "", object)
    if "oneway" in table:
        tagged = _mapped(table, "oneway", lambda text: _oneway_value(text, _ONEWAY, True) or "")
    if stated_tails is not None:  # OSMnx's undirected graphs keep `from` and `to`
        way = np.where(stated_tails == ends[:, 0], "yes", "-1")
        return np.where(~directed & (tagged == "yes"), way, oneway), []
    if (~directed & (tagged == "yes")).any():
        return oneway, ["the graph is undirected, so its one-way streets run both ways"]
    two_way = directed & (tagged != "yes")
    is_from_osm = (tagged == "no").any() or "highway" in table
    if is_from_osm and two_way.any() and _listed_back(ends)[two_way].mean() < 0.5:
        note = "two-way streets are listed once, as under OSMnx's all_oneway, and run both ways"
        return np.where(directed, tagged, oneway), [note]
    return oneway, []


def without_twins(oneway: Texts, ends: Ints, metres: Floats) -> Texts:
    """Where a two-way street has a row for each direction, each keeps its own time."""
    two_way = np.flatnonzero((oneway == "no") | (oneway == ""))
    twins = _listed_back(ends[two_way])
    if twins.any() and twins.mean() <= 0.5:  # then one of another length is another street
        lengths = metres[two_way].round()
        there, back = (
            pd.MultiIndex.from_arrays([*pair.T, lengths]) for pair in _both(ends[two_way])
        )
        twins = back.isin(there)
    oneway = oneway.copy()
    oneway[two_way[twins]] = "yes"
    return oneway


def tags_of_rows(
    table: AttributeTable, oneway: Texts, limits_in_mph: bool
) -> tuple[list[Tags], Ints]:
    """The distinct sets of tags, and each row's index among them."""
    keys = sorted(road_rules.ROAD_KEYS - {"oneway"})
    columns = {
        key: _mapped(table, key, _road_class if key == "highway" else str.lower)
        for key in keys
        if key in table
    }
    if limits_in_mph:
        columns["maxspeed"] = _mapped(
            table, "maxspeed", lambda text: re.sub(r"\d$", r"\g<0> mph", text)
        )
    if _is_filtered_for_driving(table, columns):
        columns["access"] = np.where(columns["access"] == "no", "", columns["access"])
    columns |= {"oneway": oneway} | (_use_tags(table) if "allowed_uses" in table else {})
    index = np.zeros(len(table), np.int64)
    for values in columns.values():
        codes, distinct = pd.factorize(values)
        index = pd.factorize(index * len(distinct) + codes)[0]
    examples = np.unique(index, return_index=True)[1]
    tags = [tuple((key, v[row]) for key, v in columns.items() if v[row]) for row in examples]
    return tags, index


def _is_filtered_for_driving(table: AttributeTable, columns: Mapping[str, Texts]) -> bool:
    """OSMnx picks its driving network by tags that it then drops, and that overrule access=no."""
    if "osmid" not in table.unused_headings or not {"access", "highway"} <= columns.keys():
        return False
    classes = {name for value in pd.unique(columns["highway"]) for name in listed(value)}
    return "motor_vehicle" not in columns and classes.isdisjoint(road_rules.CEILINGS["motor"])


def _road_class(text: str) -> str:
    name = text.lower() if text.startswith("[") else "_".join(text.lower().split())
    return _CLASSES.get(name, name)


def _use_tags(table: AttributeTable) -> dict[str, Texts]:
    codes, texts = _distinct(table, "allowed_uses")
    uses = [set(re.findall(r"[a-z0-9]+", text.lower())) for text in texts]
    known = _OTHER_USES.union(*_USES.values())
    unclear = np.array([bool(given - known) and "all" not in given for given in uses])
    has_motor = np.array([bool(given & _USES["motorcar"]) for given in uses])
    problem = "has a use that is not known. Give auto, bike, walk or all"
    table.refuse("allowed_uses", (unclear & ~has_motor)[codes], problem)
    tags = {}
    for key, names in _USES.items():
        # A network for cars alone does not say where bicycles and walkers may go.
        if key == "motorcar" or any(given & names for given in uses):
            values = [
                "yes" if given & names else "no" if given and "all" not in given else ""
                for given in uses
            ]
            tags[key] = np.array(values, object)[codes]
    return tags


def _oneway_column(table: AttributeTable, is_turned: bool) -> Texts:
    values = {text.lower() for text in _distinct(table, "oneway")[1]}
    meanings = _ONEWAY | (_GEOFABRIK if "b" in values else {})
    oneway = _mapped(table, "oneway", lambda text: _oneway_value(text, meanings, is_turned))
    table.refuse("oneway", pd.isna(oneway), "is not yes, no or -1")
    return oneway


def _oneway_value(text: str, meanings: Mapping[str, str], is_turned: bool) -> str | None:
    """`is_turned`: OSMnx turns a street tagged -1 round, and under `all_oneway` keeps the tag."""
    ways = {meanings.get(part.removesuffix(".0")) for part in listed(text.lower())}
    strictest = next(way for way in (None, "reversible", "yes", "-1", "no", "") if way in ways)
    return "yes" if is_turned and strictest == "-1" else strictest


def _translated(table: AttributeTable, column: str, meanings: Mapping[str, str]) -> Texts:
    oneway = _mapped(table, column, lambda text: meanings.get(text.lower().removesuffix(".0")))
    table.refuse(column, pd.isna(oneway), "is not 1 or 0")
    return oneway


def _mapped(table: AttributeTable, column: str, meaning: Callable[[str], str | None]) -> Texts:
    codes, texts = _distinct(table, column)
    return np.array([meaning(text) for text in texts], object)[codes]


def _distinct(table: AttributeTable, column: str) -> tuple[Ints, list[str]]:
    """Each row's index among the column's distinct texts, and those."""
    encoded = table.texts(column).dictionary_encode()
    return np.asarray(encoded.indices), encoded.dictionary.to_pylist()


def _both(ends: Ints) -> tuple[Ints, Ints]:
    return ends, ends[:, ::-1]


def _listed_back(ends: Ints) -> NDArray[np.bool_]:
    there, back = (pair @ (ends.max(initial=0) + 1, 1) for pair in _both(ends))
    return np.asarray(pd.Index(back).isin(there))
