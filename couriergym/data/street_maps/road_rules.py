"""What OpenStreetMap's tags say about a road: whether a courier may drive it, and which way."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache

from couriergym.data.street_maps.speed_limits import KMH_BY_ROAD_CLASS, road_kmh

OSM_CREDIT = "© OpenStreetMap contributors"

FORWARD_ONLY = ("yes", "true", "1", "y")
BACKWARD_ONLY = ("-1", "reverse")
BOTH_WAYS = ("no", "false", "0", "n", "reversible", "alternating")
ROUNDABOUTS = ("roundabout", "circular")

VEHICLES = ("motorcar", "motor_vehicle", "vehicle")  # the most specific tag decides
# Not `delivery`, `destination` or `customers`, under which a courier may enter.
NO_ACCESS = {"no", "private", "agricultural", "forestry", "emergency", "military", "restricted"}
NO_ACCESS |= {"psv", "bus", "taxi", "official"}
WORKS_THAT_LEAVE_IT_OPEN = ("no", "minor", "widening")
CLOSING_TAGS = {
    ("area", "yes"),  # the outline of a square
    ("impassable", "yes"),
    ("oneway", "reversible"),  # open each way for only part of the day
    ("service", "emergency_access"),
}
ROAD_KEYS = {"highway", "junction", "construction", *(key for key, _ in CLOSING_TAGS)}
ROAD_KEYS |= {f"oneway:{vehicle}" for vehicle in VEHICLES}
ROAD_KEYS |= {
    key + side
    for key in (*VEHICLES, "access", "maxspeed")
    for side in ("", ":forward", ":backward")
}


def directions(oneway: str, road_class: str = "", junction: str = "") -> tuple[bool, bool]:
    """Whether traffic may go along a road, and against it."""
    oneway = oneway.strip().lower()
    if oneway in BACKWARD_ONLY:
        return False, True
    if oneway in BOTH_WAYS:
        return True, True
    implied = junction in ROUNDABOUTS or road_class == "motorway"
    return True, not (oneway in FORWARD_ONLY or implied)


@lru_cache(maxsize=4096)
def way_kmh(road_tags: tuple[tuple[str, str], ...]) -> tuple[float, float]:
    """The speeds along a way and against it, from its tags among `ROAD_KEYS`. 0 is no entry."""
    tags = dict(road_tags)
    road_class = tags.get("highway", "")
    being_built = tags.get("construction", "no") not in WORKS_THAT_LEAVE_IT_OPEN
    if road_class not in KMH_BY_ROAD_CLASS or being_built or CLOSING_TAGS & set(road_tags):
        return 0, 0
    oneway = _first(tags, [*(f"oneway:{vehicle}" for vehicle in VEHICLES), "oneway"])

    def kmh(side: str) -> float:
        access = _first(tags, (k for key in (*VEHICLES, "access") for k in (f"{key}:{side}", key)))
        if {value.strip() for value in access.split(";")} <= NO_ACCESS:
            return 0
        return road_kmh(_first(tags, [f"maxspeed:{side}", "maxspeed"]), road_class)

    along, against = directions(oneway, road_class, tags.get("junction", ""))
    return along * kmh("forward"), against * kmh("backward")


def _first(tags: Mapping[str, str], keys: Iterable[str]) -> str:
    return next((tags[key] for key in keys if key in tags), "")
