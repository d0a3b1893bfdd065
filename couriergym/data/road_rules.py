"""What OpenStreetMap's tags say about a road: which way it runs, and how fast."""

from __future__ import annotations

import re
from functools import lru_cache

import numpy as np

from couriergym.world.streets import Floats, travel_seconds

OSM_CREDIT = "© OpenStreetMap contributors"

# These classes are the ones read from OSM files.
KMH_BY_ROAD_CLASS = {
    "motorway": 100.0,
    "motorway_link": 60.0,
    "trunk": 80.0,
    "trunk_link": 50.0,
    "primary": 50.0,
    "primary_link": 40.0,
    "secondary": 50.0,
    "secondary_link": 40.0,
    "tertiary": 40.0,
    "tertiary_link": 30.0,
    "unclassified": 30.0,
    "residential": 30.0,
    "living_street": 10.0,
}
DEFAULT_KMH = 30.0
WALKING_KMH = 6.0
PLAUSIBLE_KMH = (1.0, 200.0)
KMH_PER_MPH = 1.609344

FORWARD_ONLY = ("yes", "true", "1", "y")
BACKWARD_ONLY = ("-1", "reverse")
BOTH_WAYS = ("no", "false", "0", "n", "reversible", "alternating")
ROUNDABOUTS = ("roundabout", "circular")

# Not the digits of a code such as "GB:zone20", whose unit depends on the country.
_SPEED = re.compile(r"(?<![\w:.,-])\d+(?:\.\d+)?")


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
def road_kmh(maxspeed: str, road_class: str) -> float:
    """The speed limit, or else the class's usual speed.

    Either tag may hold several values, as in "50;30" or OSMnx's "['25 mph', '30 mph']"; they are
    averaged.
    """
    limits = [kmh for part in re.split(r"[;|]|, ", maxspeed.lower()) for kmh in _limits(part)]
    classes = re.findall(r"[a-z_]+", road_class.lower())
    usual = [KMH_BY_ROAD_CLASS[name] for name in classes if name in KMH_BY_ROAD_CLASS]
    return float(np.mean(limits or usual or [DEFAULT_KMH]))


def _limits(maxspeed: str) -> list[float]:
    if "walk" in maxspeed:
        return [WALKING_KMH]
    unit = KMH_PER_MPH if "mph" in maxspeed else 1.0
    speeds = [float(number) * unit for number in _SPEED.findall(maxspeed)]
    return [kmh for kmh in speeds if PLAUSIBLE_KMH[0] <= kmh <= PLAUSIBLE_KMH[1]]


def limit_speed(seconds: Floats, metres: Floats, max_speed_kmh: float | None) -> Floats:
    if max_speed_kmh is None:
        return seconds
    return np.maximum(seconds, travel_seconds(metres, max_speed_kmh))
