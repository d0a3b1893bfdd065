"""Applies a calibration to a scenario's days, vehicles and traffic. A setting overrules it."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from couriergym.envs.dispatch.settings import DaySettings
from couriergym.errors import InputError, check_mapping
from couriergym.world.calibration.parameters import ANY_VEHICLE, Calibration, Preparation, Speeds
from couriergym.world.day import HOUR, MAX_SECONDS, MAX_SPEED_KMH, MIN_SPEED_KMH, MINUTE, Day
from couriergym.world.day_identity import day_identity
from couriergym.world.days.placing import PlacedDay, Streets
from couriergym.world.days.records import TRAFFIC_PERIODS
from couriergym.world.days.traffic import FASTEST, SLOWEST, Traffic, traffic_from
from couriergym.world.days.vehicles import BUILT_IN, UNNAMED
from couriergym.world.what_ifs import own_seed, straight_km

_PREPARATION = 103  # a random stream
_RESTAURANTS_MEASURED = 30


def calibrated_record(day: Day, calibration: Calibration, settings: DaySettings) -> Day:
    """It keeps the ready times that it recorded. Which those are is all that its history tells."""
    if day.history is None:
        return _calibrated(day, np.zeros(len(day.orders), bool), [0], calibration, settings)
    from couriergym.data.days.stand_in_shifts import has_sized_shifts, with_sized_shifts

    zone, own = calibration.time_zone, getattr(day.start, "tzinfo", None)
    if zone and own and settings.time_zone is None and str(own) != zone:
        raise InputError(
            f"the calibration's hours are those of {zone}; set time_zone for the log too"
        )
    unknown = np.isnan(day.history.ready_at)
    changed = _calibrated(day, unknown, [own_seed(day)], calibration, settings)
    if not has_sized_shifts(day):
        return changed
    noise = 1 + (settings.travel_noise or 0) * bool(calibration.speeds)
    return with_sized_shifts(changed, changed.terms.metres_per_minute / noise)


def calibrated_draw(
    day: Day, seed: Sequence[int], calibration: Calibration, settings: DaySettings
) -> Day:
    return _calibrated(day, np.ones(len(day.orders), bool), seed, calibration, settings)


def _calibrated(
    day: Day, unknown: Any, seed: Sequence[int], calibration: Calibration, settings: DaySettings
) -> Day:
    terms = calibration.terms
    if (speeds := calibration.speeds) is not None:
        terms["metres_per_minute"] = _free_kmh(speeds, ANY_VEHICLE, settings) * 1000 / 60
        day = _with_own_speeds_scaled(day, speeds, settings)
    day = dataclasses.replace(day, terms=dataclasses.replace(day.terms, **terms | settings.terms))
    if calibration.preparation is None or not (day.is_log or unknown.any()):
        return day
    generator = None if settings.preparation_noise else np.random.default_rng([*seed, _PREPARATION])
    return _with_preparation(day, unknown, calibration.preparation, generator)


def _with_preparation(
    day: Day, unknown: Any, preparation: Preparation, generator: np.random.Generator | None
) -> Day:
    orders, step, expected = day.orders, day.terms.time_step, preparation.expected(day)
    drawn = expected if generator is None else preparation.draw(day, generator)
    ready_at, expected_at = (
        np.minimum(orders.placed_at + (seconds / step).round() * step, MAX_SECONDS)
        for seconds in (drawn, expected)
    )
    is_given = ~np.isnan(orders.expected_ready_at)
    orders = dataclasses.replace(
        orders,
        ready_at=np.where(unknown, ready_at, orders.ready_at),
        expected_ready_at=np.where(is_given, orders.expected_ready_at, expected_at),
    )
    notes = tuple(note for note in day.notes if "have no ready time" not in note)
    return dataclasses.replace(day, orders=orders, notes=notes)


def _free_kmh(speeds: Speeds, vehicle: str, settings: DaySettings) -> float:
    """Noise only ever slows a leg, so a ride has the fitted speed on average."""
    kmh = speeds.kmh.get(vehicle, speeds.kmh[ANY_VEHICLE])
    return min(kmh * (1 + (settings.travel_noise or 0)), MAX_SPEED_KMH)


def _with_own_speeds_scaled(day: Day, speeds: Speeds, settings: DaySettings) -> Day:
    """Couriers with speeds of their own stay quicker or slower than each other."""
    shifts, kmh = day.couriers, day.couriers.speed_kmh.copy()
    if not (has_own := ~np.isnan(kmh)).any():
        return day
    for vehicle in set(shifts.vehicle[has_own]):
        rows = has_own & (shifts.vehicle == vehicle)
        if vehicle in speeds.kmh or vehicle not in BUILT_IN:
            kmh[rows] *= _free_kmh(speeds, vehicle, settings) * (1 / kmh[rows]).mean()
    kmh = kmh.clip(MIN_SPEED_KMH, MAX_SPEED_KMH)
    return dataclasses.replace(day, couriers=dataclasses.replace(shifts, speed_kmh=kmh))


def calibrated_vehicles(names: set[str], settings: DaySettings) -> dict[str, Any]:
    """The setting `vehicles`, over the fitted speeds. One that nobody knows gets the fleet's."""
    given = {str(name).lower(): each for name, each in (settings.vehicles or {}).items()}
    if not ((calibration := settings.open_calibration()) and (speeds := calibration.speeds)):
        return given
    for name in names - {UNNAMED}:
        if name in speeds.kmh or name not in BUILT_IN:
            own = check_mapping(f"vehicles.{name}", given.get(name))
            given[name] = {"speed_kmh": _free_kmh(speeds, name, settings), **own}
    return given


def calibrated_traffic(
    speeds: Speeds, given: Traffic | None, placed: PlacedDay, settings: DaySettings
) -> Traffic | None:
    """On streets the factors also bring the map's times to the log's."""
    ground, factors = placed.ground, {}
    for number, vehicle in enumerate(ground.vehicles):
        fitted = speeds.by_hour.get(vehicle, speeds.by_hour[ANY_VEHICLE])
        hourly = np.repeat(fitted, TRAFFIC_PERIODS // 24) if given is None else given.of(vehicle)
        if isinstance(ground, Streets) and settings.max_speed_kmh is None:
            own = ground.vehicles[vehicle]
            wanted = own.speed_kmh if own else _free_kmh(speeds, ANY_VEHICLE, settings)
            hourly = hourly * wanted / (_kmh_on_map(placed, ground, number) or wanted)
        factors[vehicle] = np.broadcast_to(hourly, TRAFFIC_PERIODS).clip(SLOWEST, FASTEST).round(3)
    return traffic_from(factors) if (np.array([*factors.values()]) != 1).any() else given


def _kmh_on_map(placed: PlacedDay, ground: Streets, vehicle: int) -> float:
    """The straight-line speed of some of the day's trips."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    day, streets, kitchen = placed.day, ground.maps[vehicle], placed.day.orders.restaurant
    graph = csr_array((streets.seconds, (streets.tail, streets.head)), (streets.num_junctions,) * 2)
    junctions = ground.nearest_junctions(vehicle, placed.xy)
    access = placed.places["access_time"][vehicle] * placed.unit
    km, seconds, trips = 0.0, 0.0, straight_km(day)
    for restaurant in np.argsort(-np.bincount(kitchen), kind="stable")[:_RESTAURANTS_MEASURED]:
        rows = np.flatnonzero(kitchen == restaurant)
        doors = placed.first_customer + rows
        along = dijkstra(graph, indices=junctions[restaurant])[junctions[doors]]
        km, seconds = (
            km + trips[rows].sum(),
            seconds + (access[restaurant] + along + access[doors]).sum(),
        )
    return km / seconds * HOUR if seconds else 0.0


def calibration_notes(calibration: Calibration, days: Sequence[Day]) -> list[str]:
    """`days` are the recorded ones, if any."""
    parts = [
        f"{name} {seconds / MINUTE:.1f} minutes" for name, seconds in calibration.terms.items()
    ]
    if calibration.speeds is not None:
        parts.insert(0, f"speeds around {calibration.speeds.kmh[ANY_VEHICLE]:.1f} km/h")
    if calibration.decline_rate:
        parts.append(f"decline_rate {calibration.decline_rate:.3f}")
    if calibration.preparation is not None:
        parts.append("the ready times that a day did not record")
    notes = [f"The calibration gives, unless a setting does: {'; '.join(parts) or 'nothing'}."]
    if calibration.speeds is not None and calibration.speeds.travel_noise:
        notes.append("Those speeds include delays, so a vehicle's own is set higher.")
    fitted = set(calibration.days)
    if seen := sum(not fitted.isdisjoint(day_identity(day.orders.placed_at)) for day in days):
        notes.append(
            f"It was fitted on {seen:,} of these {len(days):,} day(s), so agreement with their "
            "logged times is no test of it."
        )
    return notes
