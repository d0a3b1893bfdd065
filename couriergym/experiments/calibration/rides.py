"""Speeds and service times, from how the time to the door grows with distance."""

import dataclasses
from typing import NamedTuple

import numpy as np
import pandas as pd

from couriergym.experiments.calibration.estimates import Line, fit_line, group_effects, shrunk
from couriergym.experiments.calibration.evidence import FEWEST, has
from couriergym.world.calibration.parameters import ANY_VEHICLE, Speeds
from couriergym.world.day import HOUR, MINUTE
from couriergym.world.streets import Floats

SLOWEST_KMH, FASTEST_KMH = 2, 100
_MOST_VARIATION = 0.8  # of a ride's time, as a share of its mean
_LONGEST_RIDE = 6  # times the usual for its distance; a longer one was not logged when it ended
_FEWEST_IN_HOUR = 10


class Rides(NamedTuple):
    """The part of each order's time that holds its ride."""

    start: str | None  # the stage at which it begins; None for placing
    are_direct: bool  # they hold no other stop, so need no simulation

    def seconds(self, orders: pd.DataFrame) -> pd.Series:
        seconds = orders["delivered"] - (0 if self.start is None else orders[self.start])
        possible = seconds > orders["km"] / FASTEST_KMH * HOUR
        return seconds.where(possible & ((orders["is_direct"] == 1) | (not self.are_direct)))


def find_rides(orders: pd.DataFrame) -> Rides | None:
    """The narrowest part that most of the timed orders have."""
    timed = orders["delivered"].count()
    for rides in Rides("picked_up", True), Rides("picked_up", False), Rides("ready", False):
        if rides.seconds(orders).count() >= max(FEWEST, 0 if rides.are_direct else timed / 2):
            return rides
    return Rides(None, False) if timed >= FEWEST else None


def fit_speeds(orders: pd.DataFrame, rides: Rides) -> tuple[Speeds, float] | None:
    """With the seconds that a ride of no length takes. None if distance makes no difference."""
    seconds = (
        rides.seconds(orders) - orders["hand_over"].fillna(orders["hand_over"].mean()).fillna(0) / 2
    )
    if not fit_line(orders["km"], seconds).rises:
        return None
    began = 0 if rides.start is None else orders[rides.start]
    hour = (orders["clock"] + (began + seconds / 2) / HOUR) // 1 % 24
    table = orders[["km", "vehicle", "restaurant"]].assign(
        seconds=seconds, hour=hour if rides.are_direct else orders["hour"], weight=1.0
    )
    table = table.dropna(subset="seconds")
    if rides.are_direct:
        table, fixed = _without_fixed_time(table)
    else:
        line = fit_line(table["km"], table["seconds"])
        kitchens = group_effects(table["seconds"] - line.slope * table["km"], table["restaurant"])
        table, fixed = (
            table.assign(seconds=table["seconds"] - table["restaurant"].map(kitchens)),
            line.intercept,
        )
    fleets = {ANY_VEHICLE: table} | {name: own for name, own in table.groupby("vehicle") if name}
    paces = {name: _pace(own, rides) for name, own in fleets.items() if len(own) >= FEWEST}
    paces = {name: line for name, line in paces.items() if line.rises}
    if ANY_VEHICLE not in paces:
        return None
    kmh = {name: kmh_of(line.slope) for name, line in paces.items()}
    # A vehicle that seldom rides in some hour is slowed then as the others are.
    pace = table["vehicle"].map({name: line.slope for name, line in paces.items()})
    table = table.assign(pace=pace.fillna(paces[ANY_VEHICLE].slope))
    common = _slowness_by_hour(table, rides, np.ones(24))
    by_hour = {ANY_VEHICLE: common} | {
        name: _slowness_by_hour(table[table["vehicle"] == name], rides, common)
        for name in paces.keys() - {ANY_VEHICLE}
    }
    speeds = Speeds(kmh, {name: (1 / by_hour[name]).round(3).tolist() for name in kmh})
    if rides.are_direct:
        speeds = dataclasses.replace(speeds, travel_noise=noise_of(_variation(table, speeds)))
    return speeds, max(fixed - orders["time_step"].mean() / 2, 0.0)  # legs round up


def kmh_of(seconds_per_km: float) -> float:
    return float(HOUR / np.clip(seconds_per_km, HOUR / FASTEST_KMH, HOUR / SLOWEST_KMH))


def noise_of(squared_variation: float) -> float:
    """The `travel_noise` under which a leg's variance is that share of its squared mean."""
    variation = np.sqrt(np.clip(squared_variation, 0, _MOST_VARIATION**2))
    return round(float(variation / (np.sqrt(2) - variation)), 3)


def fit_services(orders: pd.DataFrame, fixed: float) -> tuple[float, float]:
    """A ride's fixed time is the second half of a pick-up and the first half of a drop-off."""
    if orders["hand_over"].count() >= FEWEST:
        return limited(2 * fixed), limited(orders["hand_over"].mean())
    if not has(orders, "arrived", "picked_up"):
        return limited(fixed), limited(fixed)
    stay = (orders["picked_up"] - orders["arrived"]).where(lambda seconds: seconds >= 0)
    unhindered = stay[(orders["picked_up"] > orders["ready"] + 1) & (orders["is_direct"] != 0)]
    # With no ready times, the shortest stays are those that waited for no food.
    half = unhindered.median() if unhindered.count() >= FEWEST else stay.quantile(0.1)
    half = min(np.nan_to_num(half), fixed)
    return limited(2 * half), limited(2 * (fixed - half))


def limited(service: float) -> float:
    return float(np.clip(round(service), 0, HOUR))


def _without_fixed_time(table: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    """Each vehicle and hour has its own pace. Long rides vary more, so they weigh less."""
    for _ in range(3):
        km, seconds, weight = table["km"], table["seconds"], table["weight"]
        terms = {"kk": weight * km**2 + 1e-18, "k": weight * km, "ks": weight * km * seconds}
        sums = pd.DataFrame(terms).groupby([table["vehicle"], table["hour"]]).transform("sum")
        own = weight * (1 - km * sums["k"] / sums["kk"])  # what of a constant no pace explains
        fixed = max(own @ seconds / max(own.sum(), 1e-18), 0.0)
        paces = (seconds - fixed).groupby(table["vehicle"]).sum() / km.groupby(
            table["vehicle"]
        ).sum()
        usual = np.maximum(fixed + km * table["vehicle"].map(paces).fillna(0), MINUTE)
        table = table.assign(weight=1 / usual**2)[seconds < _LONGEST_RIDE * usual]
    return table.assign(seconds=table["seconds"] - fixed), float(fixed)


def _pace(table: pd.DataFrame, rides: Rides) -> Line:
    """Its slope is in seconds a km."""
    km, seconds, weight = table["km"], table["seconds"], table["weight"]
    if not rides.are_direct:
        return fit_line(km, seconds)
    leverage = weight * km / max(weight @ km**2, 1e-18)
    pace = leverage @ seconds
    return Line(0.0, float(pace), float(np.linalg.norm(leverage * (seconds - pace * km))))


def _slowness_by_hour(table: pd.DataFrame, rides: Rides, usual: Floats) -> Floats:
    """Each hour's time over that at the vehicle's pace, shrunk towards `usual`."""
    by_hour = table.assign(km=table["km"] * table["pace"]).groupby("hour")
    lines = {int(hour): _pace(own, rides) for hour, own in by_hour if len(own) >= _FEWEST_IN_HOUR}
    if not (hours := [hour for hour, line in lines.items() if np.isfinite(line.error)]):
        return usual
    _, slopes, errors = np.array([lines[hour] for hour in hours]).T / usual[hours]
    level = np.average(slopes, weights=1 / np.maximum(errors, 1e-6) ** 2) if rides.are_direct else 1
    own = level + shrunk(slopes - level, errors**2)
    return np.clip(usual * np.interp(range(24), hours, own, period=24), 1 / 3, 3)


def _variation(table: pd.DataFrame, speeds: Speeds) -> float:
    names = table["vehicle"].where(table["vehicle"].isin(speeds.kmh), ANY_VEHICLE)
    kmh = [
        speeds.kmh[n] * speeds.by_hour[n][int(h)] for n, h in zip(names, table["hour"], strict=True)
    ]
    usual = table["km"] / kmh * HOUR
    line = fit_line(usual**2, (table["seconds"] - usual) ** 2, table["weight"] ** 2)
    return line.slope if line.rises else 0.0
