"""What matters in an OpenStreetMap file: roads and food places, with places still as node ids."""

from __future__ import annotations

from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from couriergym.data.street_maps.road_rules import Tags
from couriergym.errors import InputError
from couriergym.world.streets import MAX_JUNCTIONS

FOOD_AMENITIES = ("restaurant", "fast_food", "cafe", "food_court")
MAX_ROAD_POINTS = 2 * MAX_JUNCTIONS  # a node counts once for each road through it
NOWHERE = (np.nan, np.nan)

LonLat = tuple[float, float]


@dataclass
class Contents:
    path: Path
    classes: Collection[str]  # the values of `highway` that are wanted
    road_nodes: array[int] = field(default_factory=lambda: array("q"))  # road after road
    road_sizes: list[int] = field(default_factory=list)
    road_tags: list[int] = field(default_factory=list)  # numbers from `tags`
    tags: dict[Tags, int] = field(default_factory=dict)
    food_outlines: list[set[int]] = field(default_factory=list)
    food_lon_lat: list[LonLat] = field(default_factory=list)

    def add_road(self, tags: Tags, nodes: Sequence[int]) -> None:
        self.road_nodes.extend(nodes)
        self.road_sizes.append(len(nodes))
        self.road_tags.append(self.tags.setdefault(tags, len(self.tags)))
        if len(self.road_nodes) > MAX_ROAD_POINTS:
            raise InputError(
                f"{self.path} has over {MAX_ROAD_POINTS:,} road points. Cut out a city."
            )
