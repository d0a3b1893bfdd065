"""What OpenStreetMap's tags say about a road: who may use it, and which way."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from couriergym.data.street_maps.speed_limits import road_kmh

Tags = tuple[tuple[str, str], ...]

OSM_CREDIT = "© OpenStreetMap contributors"

FORWARD_ONLY = ("yes", "true", "1", "y")
BACKWARD_ONLY = ("-1", "reverse")
BOTH_WAYS = ("no", "false", "0", "n", "reversible", "alternating")
ROUNDABOUTS = ("roundabout", "circular")

CLOSED, PUSHING_KMH, OPEN = 0.0, 5.0, math.inf
MOTORWAYS = {"motorway", "motorway_link"}
TRAILS = {"cycleway", "path", "track"}
FOOTWAYS = {"footway", "pedestrian", "bridleway", "corridor", "platform"}
STEPS = {"steps", "elevator", "escalator"}
BUSWAYS = {"busway", "bus_guideway"}
NOT_ROADS = {"no", "construction", "proposed", "planned", "abandoned", "disused", "razed"}
NOT_ROADS |= {"raceway", "escape", "via_ferrata", "ladder", "railway", "aeroway"}
# For each kind of road, the most km/h on the classes that are not simply open.
CEILINGS = {
    "motor": dict.fromkeys(TRAILS | FOOTWAYS | STEPS | BUSWAYS, CLOSED),
    "bicycle": dict.fromkeys(MOTORWAYS | STEPS | BUSWAYS, CLOSED)
    | dict.fromkeys(FOOTWAYS, PUSHING_KMH),
    "foot": dict.fromkeys(MOTORWAYS | BUSWAYS, CLOSED),
}
# The tags that say who may enter; the most specific decides.
VEHICLES = {
    "motor": ("motorcar", "motor_vehicle", "vehicle"),
    "bicycle": ("bicycle", "vehicle"),
    "foot": ("foot",),
}
# Not `delivery`, `destination` or `customers`, under which a courier may enter.
NO_ACCESS = {"no", "private", "agricultural", "forestry", "emergency", "military", "restricted"}
NO_ACCESS |= {"psv", "bus", "taxi", "official", "use_sidepath", "false", "forbidden"}
INVITED = ("yes", "designated", "permissive", "official")
WORKS_THAT_LEAVE_IT_OPEN = ("", "no", "minor", "widening")
CYCLE_LANES = ("cycleway", "cycleway:left", "cycleway:right")
ROAD_KEYS = {"highway", "junction", "construction", "area", "impassable", "service", "oneway"}
ROAD_KEYS |= {"motorroad", *CYCLE_LANES, *(f"{lane}:oneway" for lane in CYCLE_LANES)}
ROAD_KEYS |= {f"oneway:{key}" for keys in VEHICLES.values() for key in keys}
ROAD_KEYS |= {
    key + side
    for keys in (*VEHICLES.values(), ("access", "maxspeed"))
    for key in keys
    for side in ("", ":forward", ":backward")
}


@lru_cache(maxsize=4096)
def way_kmh(road_tags: Tags, roads: str) -> tuple[float, float, float, float]:
    """The most km/h that a vehicle may do along a way and against it, then the way's two limits.

    The first two are CLOSED, PUSHING_KMH or OPEN. Where OSMnx has joined ways and listed their
    values, the strictest decides.
    """
    tags = dict(road_tags)
    along, against = _directions(tags, roads)
    road_class = tags.get("highway", "")
    return (
        _ceiling(tags, roads, "forward") if along else CLOSED,
        _ceiling(tags, roads, "backward") if against else CLOSED,
        road_kmh(_first(tags, ["maxspeed:forward", "maxspeed"]), road_class),
        road_kmh(_first(tags, ["maxspeed:backward", "maxspeed"]), road_class),
    )


def listed(value: str) -> list[str]:
    """The items of a list that was written as text, such as "['a', ['b', 'c']]"; or the value."""
    if not value.startswith("["):
        return [value]
    return [item.strip(" []'\"") for item in value.split(",")]


def _directions(tags: Mapping[str, str], roads: str) -> tuple[bool, bool]:
    keys = [f"oneway:{key}" for key in VEHICLES[roads]]
    oneway = _first(tags, keys).strip().lower()
    if not oneway and (roads == "foot" or (roads == "bicycle" and _has_contraflow_lane(tags))):
        return True, True
    oneway = oneway or tags.get("oneway", "").strip().lower()
    if oneway in BACKWARD_ONLY:
        return False, True
    if oneway in BOTH_WAYS:
        return True, True
    implied = {*listed(tags.get("junction", "")), *listed(tags.get("highway", ""))}
    return True, not (oneway in FORWARD_ONLY or implied & {*ROUNDABOUTS, "motorway"})


def _has_contraflow_lane(tags: Mapping[str, str]) -> bool:
    return any(
        tags.get(lane, "").startswith("opposite") or tags.get(f"{lane}:oneway") in ("-1", "no")
        for lane in CYCLE_LANES
    )


def _ceiling(tags: Mapping[str, str], roads: str, side: str) -> float:
    def has(key: str, values: Iterable[str]) -> bool:
        return not set(listed(tags.get(key, ""))).isdisjoint(values)

    own = _first(tags, (k for key in VEHICLES[roads] for k in (f"{key}:{side}", key)))
    access = own or _first(tags, [f"access:{side}", "access"])
    # A tag for all vehicles invites no bicycle onto a footway, and nothing invites a car.
    invited = roads != "motor" and tags.get(roads) in INVITED
    barred = any(set(re.split(r"\s*;\s*", part.strip())) <= NO_ACCESS for part in listed(access))
    if (
        (barred and not (invited and own in INVITED))
        or has("highway", NOT_ROADS)
        or has("impassable", ["yes"])
        or not has("construction", WORKS_THAT_LEAVE_IT_OPEN)
        or (roads != "foot" and (has("highway", STEPS) or has("oneway", ["reversible"])))
        # The outline of a square is no road, though it is a way to walk round.
        or (roads == "motor" and (has("area", ["yes"]) or has("service", ["emergency_access"])))
    ):
        return CLOSED
    if invited:
        return OPEN
    if roads != "motor" and has("motorroad", ["yes"]):
        return CLOSED
    usual = min(CEILINGS[roads].get(name, OPEN) for name in listed(tags.get("highway", "")))
    return min(usual, PUSHING_KMH) if own == "dismount" else usual


def _first(tags: Mapping[str, str], keys: Iterable[str]) -> str:
    return next((tags[key] for key in keys if key in tags), "")
