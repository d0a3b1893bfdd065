"""Fits a calibration: in closed form where a log's stages allow, and else by simulation.

Total times also hold waits for a courier and stops for other orders, which bias any formula. So
the days are played, and each value is moved until the simulated times show what the logged ones do.
"""

import dataclasses
import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from tqdm import tqdm

from couriergym.experiments.calibration.estimates import Line, fit_line
from couriergym.experiments.calibration.evidence import FEWEST, has
from couriergym.experiments.calibration.preparation import SHORTEST, corrected, fit_preparation
from couriergym.experiments.calibration.rides import (
    Rides,
    find_rides,
    fit_services,
    fit_speeds,
    kmh_of,
    limited,
    noise_of,
)
from couriergym.world.calibration.parameters import ANY_VEHICLE, Calibration, Speeds
from couriergym.world.day import DAY, HOUR, Terms
from couriergym.world.days.conditions import MAX_RATE

ROUNDS = 6
_DAMPING = 0.7  # busier couriers also wait longer, so a change does more than its size

Simulate = Callable[[Calibration], pd.DataFrame]


def first_fit(orders: pd.DataFrame, terms: Terms) -> Calibration:
    rides, values = find_rides(orders), {}
    fitted = rides and fit_speeds(orders, rides)
    if rides and fitted and rides.start:
        services = fit_services(orders, fitted[1])
        values = dict(zip(("pick_up_service", "drop_off_service"), services, strict=True))
    if rides:  # no order may be lost for a trip that the platform made
        longest = math.ceil(1.25 * orders["delivered"].quantile(0.999) / HOUR * 2) * HOUR / 2
        if longest > terms.max_click_to_door:
            values["max_click_to_door"] = min(longest, DAY)
    speeds = fitted[0] if fitted else None
    seconds = _preparation_seconds(orders, terms, speeds)
    return Calibration(
        speeds,
        _detour(orders),
        preparation=None if seconds is None else fit_preparation(orders, seconds),
        decline_rate=_decline_rate(orders["declines"]),
        **values,  # type: ignore[arg-type]
    )


def logs_ready_times(orders: pd.DataFrame) -> bool:
    return bool(orders["ready"].count() >= max(FEWEST, orders["delivered"].count() / 2))


def _preparation_seconds(
    orders: pd.DataFrame, terms: Terms, speeds: Speeds | None
) -> pd.Series | None:
    if logs_ready_times(orders):
        return orders["ready"]
    if has(orders, "picked_up"):
        return orders["picked_up"]
    if not has(orders, "delivered"):
        return None
    kmh = speeds.kmh[ANY_VEHICLE] if speeds else terms.metres_per_minute * 60 / 1000
    services = (terms.pick_up_service + terms.drop_off_service) / 2
    return orders["delivered"] - orders["km"] / kmh * HOUR - services


def _detour(orders: pd.DataFrame) -> float | None:
    measured = orders[(orders["trip_km"] > 0) & (orders["km"] > 0)]
    if len(measured) < FEWEST:
        return None
    return round(float(measured["trip_km"].sum() / measured["km"].sum()), 3)


def _decline_rate(declines: pd.Series) -> float | None:
    if declines.count() < FEWEST:
        return None
    return round(min(float(declines.sum() / (declines.sum() + declines.count())), MAX_RATE), 4)


def refined(
    calibration: Calibration, actual: pd.DataFrame, terms: Terms, simulate: Simulate
) -> Calibration:
    """`simulate` gives the rows of `actual` as they go under a calibration."""
    rides, draws_ready_times = find_rides(actual), not logs_ready_times(actual)
    if rides is None or (rides.are_direct and not draws_ready_times):
        return calibration
    for _ in tqdm(range(ROUNDS), "calibrating", leave=False, delay=1, disable=None):
        simulated = simulate(calibration)
        if simulated["delivered"].count() < FEWEST:
            break
        gap = actual["delivered"].mean() - simulated["delivered"].mean()
        if not rides.are_direct:
            calibration, added = _with_rides_matched(calibration, actual, simulated, rides, terms)
            gap -= added
        if draws_ready_times and (preparation := calibration.preparation):
            has_rides = rides.start is not None
            preparation = corrected(preparation, actual, simulated["delivered"], gap, has_rides)
            if preparation.mean == SHORTEST and not has_rides:  # quicker than the services
                calibration = _with_services_longer(calibration, min(gap, 0.0), terms)
            calibration = dataclasses.replace(calibration, preparation=preparation)
    return calibration


def _with_rides_matched(
    calibration: Calibration,
    actual: pd.DataFrame,
    simulated: pd.DataFrame,
    rides: Rides,
    terms: Terms,
) -> tuple[Calibration, float]:
    """With the seconds that this adds to the mean."""
    theirs, ours, added = rides.seconds(actual), rides.seconds(simulated), 0.0
    if (speeds := calibration.speeds) is not None:
        km, pace = actual["km"], HOUR / speeds.kmh[ANY_VEHICLE]
        steeper = fit_line(km, theirs).slope - fit_line(km, ours).slope
        slower = float(np.clip(1 + _DAMPING * steeper / pace, 0.5, 2))
        noise = speeds.travel_noise
        if (widening := _widening(km, theirs)).rises:
            wider = (widening.slope - _widening(km, ours).slope) / pace**2
            noise = noise_of(2 * (noise / (1 + noise)) ** 2 + _DAMPING * wider)
        kmh = {name: kmh_of(slower * HOUR / each) for name, each in speeds.kmh.items()}
        calibration = dataclasses.replace(calibration, speeds=Speeds(kmh, speeds.by_hour, noise))
        added = (HOUR / kmh[ANY_VEHICLE] - pace) * km.mean()
    if rides.start is None:
        return calibration, added
    longer = _DAMPING * (theirs.mean() - ours.mean() - added)
    return _with_services_longer(calibration, longer, terms, actual), added + longer


def _widening(km: pd.Series, seconds: pd.Series) -> Line:
    """How the variance grows with the square of the distance."""
    line = fit_line(km, seconds)
    errors = seconds - line.intercept - line.slope * km
    return fit_line(km**2, errors**2, 1 / (km.mean() + km + 1e-3) ** 4)


def _with_services_longer(
    calibration: Calibration, seconds: float, terms: Terms, orders: pd.DataFrame | None = None
) -> Calibration:
    """By that much on the way from a pick-up to the door."""
    now = vars(terms) | calibration.terms
    fixed = max((now["pick_up_service"] + now["drop_off_service"]) / 2 + seconds, 0.0)
    if orders is None:
        pick_up = drop_off = limited(fixed)
    else:
        at_door = np.nan_to_num(orders["hand_over"].mean()) / 2
        pick_up, drop_off = fit_services(orders, max(fixed - at_door, 0.0))
    return dataclasses.replace(calibration, pick_up_service=pick_up, drop_off_service=drop_off)
