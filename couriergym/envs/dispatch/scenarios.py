"""Opens the scenario that a day environment's settings name."""

import dataclasses
import datetime
import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from couriergym.data.calibrations import open_sample
from couriergym.data.coordinates import require_true_positions
from couriergym.data.days import READING_OPTIONS, open_days
from couriergym.data.days.folders import day_paths
from couriergym.data.street_maps import open_streets
from couriergym.envs.dispatch.calibrated import (
    calibrated_draw,
    calibrated_record,
    calibrated_vehicles,
    calibration_notes,
)
from couriergym.envs.dispatch.scenario import Recorded, Scenario, Synthetic
from couriergym.envs.dispatch.scenario_notes import (
    actual_times,
    check_access,
    ground_notes,
    pay_notes,
)
from couriergym.envs.dispatch.settings import BUILT_IN, DaySettings
from couriergym.errors import InputError
from couriergym.world.calibration.parameters import Calibration
from couriergym.world.calibration.sample import DaysLike
from couriergym.world.day import MINUTE, Day, Terms
from couriergym.world.days.placing import (
    Grid,
    Plane,
    Streets,
    Vehicles,
    points_of,
    vehicles_in_use,
)
from couriergym.world.days.state import Room
from couriergym.world.days.synthetic.town import Town
from couriergym.world.days.vehicles import UNNAMED, vehicle_table, with_fleet_mix
from couriergym.world.grid import GridCity, default_map
from couriergym.world.what_ifs import own_seed

DRAWING = ("num_orders", "num_couriers", "addresses")
_DEFAULT_ORDERS, _ORDERS_PER_COURIER, _DEFAULT_SIDE_METRES = 600, 7, 7000
_BICYCLE_KMH = 20
_GRUBHUB_START = datetime.time(9)  # its days have no clock, and this puts their peaks at meal times

Draw = Callable[[list[int]], Day]  # from a seed and an episode


def open_scenario(settings: DaySettings) -> Scenario:
    given = settings.scenario
    if given == "streets" or settings.city is not None:
        settings.refuse(("metres_per_minute", "time_step"), "a street map; set max_speed_kmh")
    if isinstance(given, str) and given in BUILT_IN:
        settings.refuse(READING_OPTIONS, "a built-in scenario")
        return _synthetic(given, settings)
    if settings.draws_from_calibration:
        return _like_a_log(settings)
    settings.refuse(DRAWING, "a recorded day")
    return recorded_scenario(open_recorded_days(settings), settings)


def recorded_scenario(days: list[Day], settings: DaySettings) -> Scenario:
    what_ifs, fitted = settings.what_ifs, settings.open_calibration()
    if settings.traffic is not None or fitted:
        days = [dataclasses.replace(d, start=_GRUBHUB_START) if d.is_grubhub else d for d in days]
    equipped = [
        _equipped(settings, calibrated_record(day, fitted, settings) if fitted else day)
        for day in days
    ]
    changed = [what_ifs.apply(day, [own_seed(day)]) for day in equipped]
    if not (played := [day for day in changed if day]):
        raise _no_orders_left(settings)
    vehicles = _vehicles(settings, {name for day in equipped for name in set(day.couriers.vehicle)})
    originals = [day for day, kept in zip(days, changed, strict=True) if kept]
    scenario = Recorded(played, _ground_under(played, vehicles), originals)
    scenario.notes += ground_notes(scenario.ground)
    if played[0].streets is not None:
        scenario.notes += (check_access([scenario.day(n, 0) for n in range(len(played))]),)
    scenario.notes += tuple(calibration_notes(fitted, days) if fitted else ())
    scenario.notes += (*what_ifs.notes(equipped, changed), *pay_notes(played))
    scenario.notes += actual_times(days, is_calibrated=fitted is not None)
    return scenario


def _ground_under(days: list[Day], vehicles: Vehicles) -> Plane:
    if (streets := days[0].streets) is None and not any(day.streets for day in days):
        return Plane(vehicles)
    for day in days:
        if not (day.streets and streets and np.array_equal(day.streets.xy, streets.xy)):
            raise InputError("the days of one scenario must share one street map")
    assert streets is not None
    points = np.concatenate([points_of(day) for day in days])
    if streets.invented_positions and not np.isin(points @ [1, 1j], streets.xy @ [1, 1j]).all():
        require_true_positions(streets)  # places at its junctions need none
    return Streets(vehicles, streets, points)


def _no_orders_left(settings: DaySettings) -> InputError:
    return InputError(f"max_trip_km={settings.max_trip_km:g} leaves a day with no orders")


def open_recorded_days(settings: DaySettings, by_date: bool | None = None) -> list[Day]:
    given, terms = settings.scenario, settings.terms
    listed = given if isinstance(given, list | tuple) else [given]
    if listed and all(isinstance(day, Day) for day in listed):
        settings.refuse((*READING_OPTIONS, "city", "max_speed_kmh"), "a Day")
        return [dataclasses.replace(d, terms=dataclasses.replace(d.terms, **terms)) for d in listed]
    for each in listed or [""]:
        is_path = isinstance(each, str | os.PathLike) and os.fspath(each)
        if not (is_path and (os.path.exists(os.path.expanduser(each)) or day_paths(each))):
            raise InputError(
                f"scenario '{each}' is neither a folder nor a built-in name ({', '.join(BUILT_IN)})"
            )
    if settings.city is None:
        settings.refuse(("max_speed_kmh",), "a day with no street map; set metres_per_minute")
    streets = None if settings.city is None else open_streets(settings.city, settings.max_speed_kmh)
    reading: Any = {name: getattr(settings, name) for name in READING_OPTIONS} | {
        "by_date": by_date
    }
    return [day for each in listed for day in open_days(each, streets=streets, **reading, **terms)]


def _synthetic(name: str, settings: DaySettings) -> Scenario:
    orders, terms = settings.num_orders or _DEFAULT_ORDERS, Terms(**settings.terms)
    couriers = settings.num_couriers or max(5, orders // _ORDERS_PER_COURIER)
    vehicles = _vehicles(settings, {str(each).lower() for each in settings.fleet_mix or [UNNAMED]})
    if name != "streets" and (settings.city is not None or settings.max_speed_kmh is not None):
        raise InputError(f'the {name} scenario has no street map; use scenario="streets"')
    ground: Plane
    if name == "streets":
        from couriergym.world.roads import RoadCity, thin_to_sites

        usual = _BICYCLE_KMH if settings.fleet_mix is None else None
        fastest = usual if settings.max_speed_kmh is None else settings.max_speed_kmh
        streets = open_streets("generated" if settings.city is None else settings.city, fastest)
        xy, weights = streets.xy, thin_to_sites(*RoadCity(streets).default_weights(), seed=0)
        ground = Streets(vehicles, streets, xy[weights[0] + weights[1] > 0], only_those=True)
    elif name == "grid":
        city = GridCity(round(_DEFAULT_SIDE_METRES / Terms.metres_per_minute))
        xy, weights = city.xy * terms.metres_per_minute, city.default_weights()
        ground, terms = Grid(vehicles, xy, city.size), dataclasses.replace(terms, time_step=MINUTE)
    else:
        positions = np.random.default_rng(0).random((10_000, 2))
        xy = np.stack([positions[:, 1], 1 - positions[:, 0]], axis=1) * _DEFAULT_SIDE_METRES
        ground, xy, weights = Plane(vehicles), xy.round(), default_map(positions)
    spread_out = 0.5 * weights[0] + 0.5 * weights[1]  # some restaurants stand among the customers
    town = Town(name, xy, (spread_out, weights[1]), orders, couriers, terms, settings.addresses)
    about = f"The {name} scenario is synthetic: {orders:,} orders, {couriers:,} shifts."
    return _drawn(town.day, ground, Room(orders, couriers, len(town.restaurants)), about, settings)


def _like_a_log(settings: DaySettings) -> Scenario:
    refused = (*READING_OPTIONS, *DRAWING, "city", "max_speed_kmh")
    settings.refuse(refused, "days that are drawn from a calibration")
    days = DaysLike(sample := open_sample(settings.scenario))
    ground = Plane(_vehicles(settings, set(_equipped(settings, sample).couriers.vehicle)))
    largest = Room(days.most_orders, days.most_shifts, len(sample.restaurants))
    about = f"These days are synthetic, drawn like a log's: up to {days.most_orders:,} orders."
    return _drawn(days.day, ground, largest, about, settings)


def _drawn(draw: Draw, ground: Plane, largest: Room, about: str, settings: DaySettings) -> Scenario:
    what_ifs, fitted = settings.what_ifs, settings.open_calibration()
    room = Room(what_ifs.orders(largest[0]), what_ifs.shifts(largest[1]), largest[2])
    changed = functools.partial(_draw_changed, draw, fitted, settings)
    scenario, first = Synthetic(changed, ground, room), changed([0, 0])
    changes = [f"On the day of seed 0, {note}" for note in what_ifs.notes([draw([0, 0])], [first])]
    given = calibration_notes(fitted, []) if fitted else []
    scenario.notes = (about, *ground_notes(ground), *given, *changes, *pay_notes([first]))
    return scenario


def _draw_changed(
    draw: Draw, fitted: Calibration | None, settings: DaySettings, seed: list[int]
) -> Day:
    drawn = calibrated_draw(draw(seed), seed, fitted, settings) if fitted else draw(seed)
    if (day := settings.what_ifs.apply(_equipped(settings, drawn), seed)) is None:
        raise _no_orders_left(settings)
    return day


def _equipped(settings: DaySettings, day: Day) -> Day:
    """A speed or capacity in the settings holds for every shift."""
    if settings.fleet_mix is not None:
        mix = {str(name).lower(): share for name, share in settings.fleet_mix.items()}
        return with_fleet_mix(day, mix)
    overruled = {"speed_kmh": settings.metres_per_minute, "capacity": settings.capacity}
    blanks: Any = {name: np.zeros(0) for name, value in overruled.items() if value is not None}
    if all(np.isnan(getattr(day.couriers, name)).all() for name in blanks):
        return day
    return dataclasses.replace(day, couriers=dataclasses.replace(day.couriers, **blanks))


def _vehicles(settings: DaySettings, names: set[str]) -> Vehicles:
    changes: dict[str, Any] = {}
    if settings.capacity is not None:
        changes["capacity"] = settings.capacity
    if settings.metres_per_minute is not None:
        changes["speed_kmh"] = settings.metres_per_minute * 60 / 1000
    given = calibrated_vehicles(names, settings)
    in_use = vehicles_in_use(names, vehicle_table(given))
    if settings.vehicles and not in_use.keys() & {str(name).lower() for name in settings.vehicles}:
        raise InputError("no shift rides one of these vehicles; give them out with fleet_mix")
    return {name: each and dataclasses.replace(each, **changes) for name, each in in_use.items()}
