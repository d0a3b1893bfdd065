"""Where `Dispatch-v0` gets its days: a built-in synthetic town, or days that users bring."""

import dataclasses
import glob
import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from couriergym.data.days.opening import is_grubhub_instance, open_day
from couriergym.data.street_maps.opening import open_streets
from couriergym.errors import InputError, check_choice, check_number
from couriergym.paths import user_path
from couriergym.world.compiled import Array
from couriergym.world.day import MAX_ORDERS, MAX_SHIFTS, MINUTE, Day, Terms
from couriergym.world.days.loading import Room
from couriergym.world.days.placing import PlacedDay, Plane, Snapped
from couriergym.world.days.synthetic.address_text import LANGUAGES
from couriergym.world.days.synthetic.town import Town
from couriergym.world.grid import GridCity, default_map
from couriergym.world.streets import StreetMap

BUILT_IN = ("town", "grid", "streets")
TERMS = tuple(field.name for field in dataclasses.fields(Terms))
READING = ("columns", "day_first", "time_zone", "time_unit")
DRAWING = ("num_orders", "num_couriers", "addresses")
MAX_METRES_FROM_JUNCTION = 2000
_DEFAULT_ORDERS, _ORDERS_PER_COURIER, _DEFAULT_SIDE_METRES = 600, 7, 7000
_BICYCLE_KMH = 20


class Scenario(ABC):
    ground: Plane
    room: Room
    units: set[float]  # of its days' clocks, in seconds
    notes: tuple[str, ...]
    num_days: int | None  # None if every seed draws a new one
    streets: StreetMap | None = None

    @abstractmethod
    def day(self, seed: int, episode: int) -> PlacedDay: ...

    def continued(self, placed: PlacedDay, kept: int, now: float, seed: int) -> PlacedDay:
        """The same day, but with other orders after the first `kept`, if orders are drawn."""
        return placed

    def only_days(self, numbers: Sequence[int]) -> "Scenario":
        return Selection(self, numbers)

    def digest(self) -> str:
        digest = hashlib.sha256()
        for number in range(self.num_days or 1):
            placed = self.day(number, 0)
            day = placed.day
            digest.update(repr((day.terms, placed.unit)).encode() + placed.xy.tobytes())
            digest.update(placed.expected_ready_at.tobytes() + placed.expected_hand_over.tobytes())
            for table in day.orders, day.couriers:
                for name, column in vars(table).items():
                    if column.dtype == object:
                        digest.update("".join(column).encode() if name == "vehicle" else b"")
                    elif name == "hand_over" or not np.isnan(column).all():
                        digest.update(column.tobytes())
        digest.update(b"" if self.streets is None else self.streets.seconds.tobytes())
        return digest.hexdigest()


class Recorded(Scenario):
    """Seed s plays day s, counting round, and later episodes go on from there."""

    def __init__(self, days: list[Day]) -> None:
        self.num_days, self.streets = len(days), days[0].streets
        self.ground = Plane() if self.streets is None else _streets_of(days, self.streets)
        self._days = [self.ground.place(day) for day in days]
        self.units = {placed.unit for placed in self._days}
        sizes = [(len(day.orders), len(day.couriers), len(day.restaurants)) for day in days]
        self.room = Room(*np.max(sizes, axis=0).tolist())
        self.notes = tuple(dict.fromkeys(note for day in days for note in day.notes))

    def day(self, seed: int, episode: int) -> PlacedDay:
        return self._days[(seed + episode) % len(self._days)]


class Selection(Scenario):
    """Some of another scenario's recorded days."""

    def __init__(self, scenario: Scenario, numbers: Sequence[int]) -> None:
        self._days = [scenario.day(number, 0) for number in numbers]
        self.ground, self.room, self.units = scenario.ground, scenario.room, scenario.units
        self.notes, self.num_days, self.streets = scenario.notes, len(numbers), scenario.streets

    def day(self, seed: int, episode: int) -> PlacedDay:
        return self._days[(seed + episode) % len(self._days)]


class Synthetic(Scenario):
    num_days = None

    def __init__(self, name: str, settings: dict[str, Any], terms: Terms) -> None:
        orders = _DEFAULT_ORDERS if settings["num_orders"] is None else settings["num_orders"]
        orders = check_number("num_orders", orders, 1, MAX_ORDERS // 2, whole=True)
        couriers = settings["num_couriers"]
        couriers = max(5, orders // _ORDERS_PER_COURIER) if couriers is None else couriers
        couriers = check_number("num_couriers", couriers, 1, MAX_SHIFTS, whole=True)
        if name == "streets":
            xy, weights = self._on_streets(settings)
        elif settings["city"] is not None or settings["max_speed_kmh"] is not None:
            raise InputError(f'the {name} scenario has no street map; use scenario="streets"')
        elif name == "grid":
            city = GridCity(round(_DEFAULT_SIDE_METRES / Terms.metres_per_minute))
            xy, weights = city.xy * terms.metres_per_minute, city.default_weights()
            terms = dataclasses.replace(terms, time_step=MINUTE)
            self.ground = Snapped(city, xy, MINUTE, np.arange(len(xy)))
        else:
            positions = np.random.default_rng(0).random((10_000, 2))
            xy = np.stack([positions[:, 1], 1 - positions[:, 0]], axis=1) * _DEFAULT_SIDE_METRES
            self.ground, xy, weights = Plane(), xy.round(), default_map(positions)
        spread_out = 0.5 * weights[0] + 0.5 * weights[1]  # some restaurants stand among the homes
        if (addresses := settings["addresses"]) is not None:
            check_choice("addresses", addresses, LANGUAGES)
        self.town = Town(name, xy, (spread_out, weights[1]), orders, couriers, terms, addresses)
        self.units = {self.ground.unit(terms)}
        self.room = Room(2 * orders, couriers, len(self.town.restaurants))  # see `continued`
        self.notes = (f"The {name} scenario is synthetic: {orders:,} orders, {couriers:,} shifts.",)

    def _on_streets(self, settings: dict[str, Any]) -> tuple[Array, tuple[Array, Array]]:
        from couriergym.world.roads import UNITS_PER_SECOND, RoadCity, thin_to_sites

        self.streets = open_streets(
            "generated" if settings["city"] is None else settings["city"],
            _BICYCLE_KMH if settings["max_speed_kmh"] is None else settings["max_speed_kmh"],
        )
        roads = RoadCity(self.streets)
        weights = thin_to_sites(*roads.default_weights(), seed=0)
        sites = np.flatnonzero(weights[0] + weights[1])
        self.ground = Snapped(roads.reaching(sites), roads.xy, 1 / UNITS_PER_SECOND, sites)
        return roads.xy, weights

    def day(self, seed: int, episode: int) -> PlacedDay:
        return self.ground.place(self.town.day([seed, episode]))

    def continued(self, placed: PlacedDay, kept: int, now: float, seed: int) -> PlacedDay:
        return self.ground.place(self.town.continued(placed.day, kept, now, [seed, 0]))


def open_scenario(settings: dict[str, Any]) -> Scenario:
    given = settings["scenario"]
    terms = {name: settings[name] for name in TERMS if settings[name] is not None}
    reading = {name: settings[name] for name in READING}
    if given == "streets" or settings["city"] is not None:
        _refuse(settings, ("metres_per_minute", "time_step"), "a street map; set max_speed_kmh")
    if isinstance(given, str) and given in BUILT_IN:
        _refuse(settings, READING, "a built-in scenario")
        return Synthetic(given, settings, Terms(**terms))
    _refuse(settings, DRAWING, "a recorded day")
    listed = given if isinstance(given, list | tuple) else [given]
    if listed and all(isinstance(day, Day) for day in listed):
        _refuse(settings, (*READING, "city", "max_speed_kmh"), "a Day")
        changed = [dataclasses.replace(day.terms, **terms) for day in listed]
        return Recorded(
            [dataclasses.replace(d, terms=t) for d, t in zip(listed, changed, strict=True)]
        )
    folders = [folder for each in listed or [""] for folder in day_folders(each)]
    if settings["city"] is None:
        _refuse(settings, ("max_speed_kmh",), "a day with no street map; set metres_per_minute")
    city, fastest = settings["city"], settings["max_speed_kmh"]
    streets = None if city is None else open_streets(city, fastest)
    return Recorded([open_day(folder, streets=streets, **reading, **terms) for folder in folders])


def _refuse(settings: dict[str, Any], names: tuple[str, ...], kind: str) -> None:
    for name in names:
        if settings[name] is not None:
            raise InputError(f"{name} does not apply to {kind}")


def day_folders(given: Any) -> list[Path]:
    """A day's folder, a folder of Grubhub instances, or a pattern such as `instances/[0-3]*`."""
    if isinstance(given, str | os.PathLike) and os.fspath(given):
        path = user_path(given)
        if os.path.isdir(path):
            return sorted(filter(is_grubhub_instance, path.iterdir())) or [path]
        if matches := sorted(filter(os.path.isdir, glob.glob(str(path)))):
            return [Path(match) for match in matches]
    raise InputError(
        f"scenario '{given}' is neither a folder nor a built-in name ({', '.join(BUILT_IN)})"
    )


def _streets_of(days: list[Day], streets: StreetMap) -> Snapped:
    from couriergym.world.roads import UNITS_PER_SECOND, RoadCity

    roads, unit = RoadCity(streets), 1 / UNITS_PER_SECOND
    everywhere = np.arange(roads.num_places)
    anywhere, targets = Snapped(roads, roads.xy, unit, everywhere), []
    for day in days:
        if day.streets is None or not np.array_equal(day.streets.xy, streets.xy):
            raise InputError("the days of one scenario must share one street map")
        placed = anywhere.place(day)
        tables: dict[str, Any] = {
            "restaurant": day.restaurants,
            "order": day.orders,
            "courier": day.couriers,
        }
        for (kind, table), places in zip(
            tables.items(), (placed.restaurants, placed.customers, placed.starts), strict=True
        ):
            metres = np.linalg.norm(table.xy - roads.xy[places], axis=1)
            if metres.max() > MAX_METRES_FROM_JUNCTION:
                raise InputError(
                    f"{day.name}: {kind} {table.ids[metres.argmax()]!r} is {metres.max():,.0f} m "
                    f"from the nearest junction of {streets.name}; the map must cover the day"
                )
        targets += [placed.restaurants, placed.customers]
    return Snapped(roads.reaching(np.concatenate(targets)), roads.xy, unit, everywhere)
