"""How fast a road is, by OpenStreetMap's `maxspeed` and `highway` tags."""

from __future__ import annotations

import re
from functools import lru_cache

import numpy as np

# These classes are the ones that motor vehicles get from OSM files.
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
PLAUSIBLE_KMH = (1.0, 200.0)
KMH_PER_MPH = 1.609344
KMH_PER_UNIT = {"mph": KMH_PER_MPH, "knots": 1.852}
MPH_COUNTRIES = ("gb", "uk", "us")
# What a code such as DE:urban means in most countries, and the commonest exceptions.
KMH_BY_ZONE = {"walk": 6.0, "living_street": 10.0, "bicycle_road": 30.0, "cyclestreet": 30.0}
KMH_BY_ZONE |= {"urban": 50.0, "rural": 90.0, "trunk": 110.0, "motorway": 130.0}
KMH_BY_ZONE |= {"ru:urban": 60.0, "by:urban": 60.0, "be-bru:urban": 30.0, "ru:motorway": 110.0}
KMH_BY_ZONE |= {f"{country}:living_street": 20.0 for country in ("ru", "by", "ua")}
KMH_BY_ZONE |= {f"{country}:rural": 80.0 for country in ("ch", "dk", "fi", "fr", "nl", "no")}
KMH_BY_ZONE |= {"at:rural": 100.0, "de:rural": 100.0}
KMH_BY_ZONE |= {
    zone: mph * KMH_PER_MPH
    for zone, mph in {"nsl_restricted": 30, "nsl_single": 60, "nsl_dual": 70}.items()
} | {"gb:motorway": 70 * KMH_PER_MPH, "uk:motorway": 70 * KMH_PER_MPH}

_LIMIT = re.compile(
    r"(?:(?P<country>[a-z]{2})(?:-[a-z]+)?:)?"
    r"(?:(?:zone:?)?(?P<number>\d+(?:[.,]\d+)?) ?(?P<unit>mph|knots|km/?h|kph)?|(?P<zone>[a-z_]+))"
)


@lru_cache(maxsize=4096)
def road_kmh(maxspeed: str, road_class: str) -> float:
    """The speed limit, or else the class's usual speed.

    Either tag may hold several values, as in "50;30" or OSMnx's "['25 mph', '30 mph']"; they are
    averaged.
    """
    classes = re.findall(r"[a-z_]+", road_class.lower())
    usual = [KMH_BY_ROAD_CLASS[name] for name in classes if name in KMH_BY_ROAD_CLASS]
    return float(np.mean(stated_limits(maxspeed) or usual or [DEFAULT_KMH]))


def stated_limits(maxspeed: str) -> list[float]:
    parts = [part.strip(" []'\"") for part in re.split(r"[;|]|, ", maxspeed.lower())]
    return [kmh for kmh in map(_limit, parts) if PLAUSIBLE_KMH[0] <= kmh <= PLAUSIBLE_KMH[1]]


def _limit(value: str) -> float:
    """In km/h; 0 for a value that gives none."""
    if not (found := _LIMIT.fullmatch(value)):
        return 0
    if found["zone"]:
        return KMH_BY_ZONE.get(value) or KMH_BY_ZONE.get(found["zone"], 0)
    unit = found["unit"] or ("mph" if found["country"] in MPH_COUNTRIES else "")
    return float(found["number"].replace(",", ".")) * KMH_PER_UNIT.get(unit, 1)
