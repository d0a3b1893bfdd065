"""A blurred sample of a log's days, from which new ones are drawn."""

import dataclasses
import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np

from couriergym.world.day import (
    DAY,
    Couriers,
    Day,
    Ids,
    Orders,
    Restaurants,
    Terms,
    seconds_past_midnight,
)
from couriergym.world.streets import Floats, LatLon, project, unproject
from couriergym.world.what_ifs import jittered, moved_times, take

MOST_DAYS, BLUR_METRES = 120, 100
_APART = 3 * DAY  # a sample is one long `Day`, in which each of the log's begins this much later
_NEIGHBOURS = 0.03  # the share of the orders, nearest in time of day, that a trip is drawn from


def sample_of(days: Sequence[Day]) -> Day:
    """It keeps no id but a restaurant's, no address, and no person's exact place."""
    first, generator = days[0], np.random.default_rng()  # a known seed could undo the blur
    places: dict[str, Floats] = {}
    for day in days:
        places = (
            dict(zip(day.restaurants.ids, _moved(day.restaurants.xy, day, first), strict=True))
            | places
        )
    numbers = {name: number for number, name in enumerate(places)}
    orders, shifts = [], []
    for number, day in enumerate(days):
        zero, own, clock = number * _APART, day.orders, seconds_past_midnight(day)
        midnight = (own.placed_at[0] + clock) // DAY * DAY - clock
        rows = np.flatnonzero(own.placed_at - midnight < _APART)
        columns = {name: column[rows] for name, column in vars(own).items()}
        columns |= moved_times(own, rows, zero - midnight)
        columns["restaurant"] = [numbers[n] for n in day.restaurants.ids[columns["restaurant"]]]
        orders.append(columns | {"xy": _moved(columns["xy"], day, first)})
        times = {
            name: zero + np.clip(getattr(day.couriers, name) - midnight, 0, _APART - 1)
            for name in ("on_at", "off_at")
        }
        ids = np.unique(day.couriers.ids, return_inverse=True)[1] + 1
        xy = _moved(day.couriers.xy, day, first)
        shifts.append(vars(day.couriers) | times | {"ids": [f"c{n}" for n in ids], "xy": xy})

    def joined(tables: list[dict[str, Any]], *without: str) -> dict[str, Any]:
        names = [name for name in tables[0] if name not in without]
        whole = {name: np.concatenate([table[name] for table in tables]) for name in names}
        blur = generator.normal(0, BLUR_METRES, whole["xy"].shape)
        return whole | {"xy": (whole["xy"] + blur).round()}

    columns = joined(orders, "ids", "address", "ordered_at")
    return sample_day(
        first.terms,
        Restaurants(np.array([*places], object), np.array([*places.values()])),
        Orders(_order_ids(len(columns["xy"])), **columns),
        Couriers(**joined(shifts)),
        first.origin,
    )


def sample_day(
    terms: Terms, restaurants: Restaurants, orders: Orders, shifts: Couriers, origin: LatLon | None
) -> Day:
    midnight = datetime.time()
    return Day("calibrated", terms, restaurants, orders, shifts, origin, midnight, is_log=True)


class DaysLike:
    """A new day has the shifts and the volume of one of the sample's, and trips from all."""

    def __init__(self, sample: Day) -> None:
        self.sample = sample
        self._day_of, self._clock = np.divmod(sample.orders.placed_at, _APART)
        self._by_clock = np.argsort(self._clock, kind="stable")
        self._sorted_clock = self._clock[self._by_clock]
        self._day_of_shift = sample.couriers.on_at // _APART
        self.most_orders = int(np.bincount(self._day_of.astype(int)).max())
        self.most_shifts = int(np.bincount(self._day_of_shift.astype(int)).max())

    def day(self, seed: list[int]) -> Day:
        sample, generator, step = (
            self.sample,
            np.random.default_rng(seed),
            self.sample.terms.time_step,
        )
        number = generator.choice(self._day_of)  # busy days come up as often as their orders do
        own, pool = self._clock[self._day_of == number], len(self._clock)
        times = jittered(generator.choice(own, len(own)), own[0], own[-1], generator)
        times = np.sort(times) // step * step
        width = max(1, round(_NEIGHBOURS * pool))
        nearest = np.clip(np.searchsorted(self._sorted_clock, times) - width // 2, 0, pool - width)
        rows = self._by_clock[nearest + generator.integers(width, size=len(own))]
        changes = moved_times(sample.orders, rows, times - sample.orders.placed_at[rows])
        orders = take(sample.orders, rows, ids=_order_ids(len(rows)), **changes)
        shifts = np.flatnonzero(self._day_of_shift == number)
        hours = {
            name: getattr(sample.couriers, name)[shifts] % _APART for name in ("on_at", "off_at")
        }
        return dataclasses.replace(
            sample, orders=orders, couriers=take(sample.couriers, shifts, **hours)
        )


def _moved(xy: Floats, day: Day, onto: Day) -> Floats:
    if day.origin is None or onto.origin is None:
        return xy
    return project(*unproject(xy, day.origin), onto.origin)


def _order_ids(count: int) -> Ids:
    return np.array([f"o{number + 1}" for number in range(count)], object)
