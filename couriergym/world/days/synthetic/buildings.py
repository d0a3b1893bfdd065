"""Synthetic buildings and households, and how long a courier spends at each door."""

from typing import NamedTuple

import numpy as np

from couriergym.world.compiled import Array
from couriergym.world.day import HOUR, MAX_HAND_OVER
from couriergym.world.days.synthetic.address_text import LANGUAGES, Household, spell


class _Kind(NamedTuple):
    share: float
    buildings: int  # at most, as are the units
    units: int
    floors: tuple[int, int]
    gate_seconds: float


_KINDS = {
    "house": _Kind(0.3, 1, 1, (1, 1), 20),
    "estate": _Kind(0.35, 8, 4, (4, 7), 50),
    "towers": _Kind(0.2, 5, 2, (9, 30), 70),
    "office": _Kind(0.15, 2, 1, (8, 35), 110),
}
_SITES_PER_ORDER, _MOST_SITES, _HOUSEHOLDS_PER_SITE = 0.8, 10_000, 30
_HIGHEST_WITHOUT_LIFT = 7
_STAIRS_SECONDS, _LIFT_SECONDS = 22, 5  # a floor, up and down
_LIFT_PEAKS = (12.75 * HOUR, 19.25 * HOUR)
_WALK_SECONDS_PER_METRE = 1.4  # there and back
_SHARE_MET_DOWNSTAIRS = 0.1
_GPS_METRES = 25
_CHANCE = 0.25  # the deviation of the logarithm of what nothing explains


class Buildings:
    """Sites, each with buildings, units and floors, and households of which some order often."""

    def __init__(
        self, language: str, xy: Array, weights: Array, num_orders: int, mean_seconds: float
    ) -> None:
        """Sites stand at points of `xy`. Hand-overs take about `mean_seconds` on average."""
        generator, self._language = np.random.default_rng(1), LANGUAGES[language]
        sites = int(np.clip(num_orders * _SITES_PER_ORDER, 20, _MOST_SITES))
        shares, buildings, units, floors, gate = map(np.array, zip(*_KINDS.values(), strict=True))
        kind = generator.choice(len(_KINDS), sites, p=shares)
        self._kinds = np.array(list(_KINDS))[kind].tolist()
        self._names = generator.integers(1 << 30, size=sites).tolist()
        gates = xy[generator.choice(len(xy), sites, p=weights)]
        gate_seconds = gate[kind] * generator.lognormal(0, 0.6, sites)
        num_buildings = generator.integers(1, buildings[kind] + 1)
        num_units = generator.integers(1, units[kind] + 1)

        each_building = sites, buildings.max()
        spread = 25 * np.sqrt(num_buildings - 1)[:, None, None]
        offsets = spread * generator.standard_normal((*each_building, 2))
        heights = generator.integers(floors[kind, :1], floors[kind, 1:] + 1, each_building)
        has_lift = (heights > _HIGHEST_WITHOUT_LIFT) | (generator.random(each_building) < 0.2)
        lift_wait = 50 * generator.lognormal(0, 0.5, each_building)
        unit_seconds = generator.exponential(15, (*each_building, units.max()))

        size = num_buildings * num_units * heights[:, 0] ** 0.7
        count = sites * _HOUSEHOLDS_PER_SITE
        site = generator.choice(sites, count, p=size / size.sum())
        building, unit = (generator.integers(each[site]) for each in (num_buildings, num_units))
        where = site, building
        floor = generator.integers(1, heights[where] + 1)
        downstairs = (generator.random(count) < _SHARE_MET_DOWNSTAIRS) & (floor > 1)
        climbed = np.where(downstairs, 0, floor - 1)
        self._seconds = (
            gate_seconds[site]
            + _WALK_SECONDS_PER_METRE * np.linalg.norm(offsets[where], axis=1)
            + unit_seconds[site, building, unit]
            + climbed * np.where(has_lift[where], _LIFT_SECONDS, _STAIRS_SECONDS)
            + generator.exponential(20, count)  # answering the door
        )
        self._lift_wait = lift_wait[where] * has_lift[where] * (climbed > 0)
        noise = generator.normal(0, _GPS_METRES, (count, 2))
        self._xy = (gates[site] + offsets[where] + noise).round()
        appetite = generator.lognormal(0, 1.2, count)
        self._shares_so_far = np.cumsum(appetite / appetite.sum())
        self._scale = mean_seconds / np.average(
            self._seconds + 1.5 * self._lift_wait, weights=appetite
        )
        # A site with one building, or a building with one unit, does not number it.
        numbers = (building + 1) * (num_buildings[site] > 1), (unit + 1) * (num_units[site] > 1)
        self._households = np.column_stack([site, *numbers, floor, downstairs])
        self._addresses: dict[int, str] = {}

    def draw(self, generator: np.random.Generator, placed_at: Array) -> tuple[Array, Array, Array]:
        """A customer for each order: the place, the address and the hand-over in seconds."""
        count = len(placed_at)
        who = np.searchsorted(self._shares_so_far[:-1], generator.random(count))
        rush = sum(np.exp(-(((placed_at - peak) / HOUR) ** 2)) for peak in _LIFT_PEAKS)
        usual = self._seconds[who] + self._lift_wait[who] * (0.5 + 2 * rush)
        seconds = self._scale * usual * generator.lognormal(-(_CHANCE**2) / 2, _CHANCE, count)
        addresses = np.array([self._address(each) for each in who.tolist()], object)
        return self._xy[who], addresses, seconds.clip(max=MAX_HAND_OVER)

    def _address(self, who: int) -> str:
        """Typed once, slips and all, and then saved in the customer's app."""
        if who not in self._addresses:
            site, *door = self._households[who].tolist()
            household = Household(self._kinds[site], self._names[site], *door)
            self._addresses[who] = spell(self._language, household, seed=who)
        return self._addresses[who]
