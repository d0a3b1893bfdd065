"""The headings under which tables, graphs and GIS layers give streets, and the units in them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from couriergym.data.street_maps.road_rules import ROAD_KEYS
from couriergym.data.street_maps.speed_limits import KMH_PER_MPH
from couriergym.data.tables.headings import plain_name

FOOT, MILE = 0.3048, 1609.344


def _factors(spellings: Mapping[float, str]) -> dict[str, float]:
    return {word: factor for factor, words in spellings.items() for word in words.split()}


# For each quantity, how its units are written, and what each is in seconds, metres or km/h.
UNITS = {
    "time": _factors(
        {1: "seconds second secs sec s", 60: "minutes minute mins min", 3600: "hours hour hrs hr h"}
    ),
    "length": _factors(
        {
            1: "metres meters metre meter m",
            1000: "km kms kilometres kilometers kilometre kilometer",
            MILE: "miles mile mi",
            FOOT: "feet foot ft",
            3 * FOOT: "yards yard yd",
        }
    ),
    "speed": _factors({1: "kmh kph kmph kmhr", KMH_PER_MPH: "mph mih", 3.6: "mps ms"}),
}
# Headings that give a quantity in our unit, unless something else in the source says otherwise.
_BARE = {
    "time": ["travel_time"],
    "length": ["length", "distance", "len", "dist"]
    + [f"{thing}_length" for thing in ("edge", "link", "road", "segment", "street")],
    "speed": ["speed", "free_speed", "free_flow_speed", "ff_speed", "avg_speed", "average_speed"],
}
# Headings that give it only together with a unit.
_STEMS = {
    "time": ["time", "duration", "drive_time", "free_flow_time", "fftt", "tt", "cost"],
    "length": [],
    "speed": ["velocity", "maxspeed", "speed_limit"],
}
_UNITS_ALONE = {
    "time": ["seconds", "minutes", "hours", "secs", "mins"],
    "length": ["metres", "meters", "km", "kilometres", "kilometers", "miles", "feet"],
    "speed": ["kmh", "kph", "mph"],
}
# For each quantity, the plain headings that state a unit, best first, and that unit's factor.
STATED = {
    quantity: {unit: units[unit] for unit in _UNITS_ALONE[quantity]}
    | {
        plain_name(stem + joint + unit): factor
        for stem in _BARE[quantity] + _STEMS[quantity]
        for unit, factor in units.items()
        for joint in ("", "in")
        if stem + joint + unit not in ("times", "costs", "durations")
    }
    for quantity, units in UNITS.items()
}

AXES = {
    "lon": ("lon", "lng", "long", "longitude"),
    "lat": ("lat", "latitude"),
    "x": ("x", "x_coord", "pos_x", "coord_x", "x_coordinate", "x_m", "easting"),
    "y": ("y", "y_coord", "pos_y", "coord_y", "y_coordinate", "y_m", "northing"),
}
_ENDS = {
    "from": ("from", "u", "source", "start", "origin", "src", "tail", "init"),
    "to": ("to", "v", "target", "end", "destination", "dst", "dest", "head", "term"),
}
_OTHER_ENDS = {
    "from": ["a_node", "node_a", "f_node", "node_from", "node_1", "node_start"],
    "to": ["b_node", "node_b", "t_node", "node_to", "node_2", "node_end"],
}
END_COLUMNS = {
    end: [f"{name}_{ending}" for name in names for ending in ("", "node", "id", "node_id")]
    + _OTHER_ENDS[end]
    for end, names in _ENDS.items()
} | {
    f"{end}_{axis}": [
        *(f"{name}_{word}" for name in names for word in words),
        *(f"{word}_{name}" for name in (*names, number) for word in words),
    ]
    for number, (end, names) in enumerate(_ENDS.items(), 1)  # as in x1, y1, x2, y2
    for axis, words in AXES.items()
}
EDGE_COLUMNS: dict[str, list[str]] = (
    {key: [] for key in sorted(ROAD_KEYS)}
    | {f"stated_{quantity}": list(headings) for quantity, headings in STATED.items()}
    | {f"bare_{quantity}": headings for quantity, headings in _BARE.items()}
    | {
        "weight": ["cost"],
        "maxspeed": ["speed_limit"],
        "highway": ["road_class", "fclass", "link_type_name", "facility_type", "road_type"],
        "oneway": ["is_oneway", "direction", "dir"],
        "directed": ["is_directed"],
        "two_way": ["is_two_way", "bidirectional", "is_bidirectional", "both_ways"],
        "dir_flag": [],
        "allowed_uses": [],
        "geometry": ["wkt", "geom", "the_geom", "geometry_wkt"],
    }
)
NODE_COLUMNS = {axis: list(words) for axis, words in AXES.items()}

# Words by which a heading that we do not know may yet hold a quantity.
_TELLING_WORDS = {
    "time": r"\w*time|traveltime\w*|duration|tt|fftt\d*|secs?|seconds|mins|minutes|hours",
    "length": r"\w*length\w*|leng?|dist|distance|km|miles?|mileage|met(re|er)s|feet|ft",
    "speed": r"\w*speed\w*|spd|velocity|vel|kmh|kph|mph",
    "direction": r"oneway\w*|twoway|dir|\w*direction\w*|forward|backward|reverse|undirected",
    "position": r"lat|lon|lng|latitude|longitude|[xy]\d?|\w*coord\w*|easting|position|geom\w*",
}
# Words which show that it is about something else, as in "last_edit_time" and "width_ft".
_OTHER_WORDS = r"stamp|date|zone|(creat|updat|modif|edit)\w*|width|height|elev\w*|id|source|type"


def could_hold(quantity: str, headings: Iterable[str]) -> str | None:
    """The first of `headings` that may hold `quantity`."""
    for heading in headings:
        words = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", heading)
        telling, other = (
            any(re.fullmatch(pattern, word.lower()) for word in words)
            for pattern in (_TELLING_WORDS[quantity], _OTHER_WORDS)
        )
        if telling and not other:
            return heading
    return None
