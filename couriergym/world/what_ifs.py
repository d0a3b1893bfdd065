"""A day with more or fewer shifts or orders, or with a smaller service area.

A smaller scale keeps a subset of what a larger one keeps, so that their scores differ by the change
and hardly by chance.
"""

import dataclasses
import math
import zlib
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from couriergym.errors import InputError, check_number
from couriergym.world.day import (
    HOUR,
    MAX_ORDERS,
    MAX_SECONDS,
    MAX_SHIFTS,
    MINUTE,
    Day,
    Ids,
    Indices,
    Orders,
)
from couriergym.world.history import History
from couriergym.world.streets import Floats

MIN_SCALE, MAX_SCALE = 0.01, 100
_JITTER = 10 * MINUTE
_STRIDE = 2**0.5 - 1  # its multiples spread evenly, and not in step with those that deal vehicles
_FLEET, _DEMAND = 101, 102  # random streams

Table = TypeVar("Table")


@dataclasses.dataclass(frozen=True)
class WhatIfs:
    fleet_scale: float = 1.0
    demand_scale: float = 1.0
    max_trip_km: float | None = None

    def __post_init__(self) -> None:
        for name in "fleet_scale", "demand_scale":
            check_number(name, getattr(self, name), MIN_SCALE, MAX_SCALE)
        if self.max_trip_km is not None:
            check_number("max_trip_km", self.max_trip_km, 0.01)

    def apply(self, day: Day, seed: Sequence[int]) -> Day | None:
        """None if no order is left."""
        if self.fleet_scale != 1:
            day = _with_shifts(day, self.shifts(len(day.couriers)), seed)
        if self.demand_scale != 1:
            day = _with_orders(day, self.orders(len(day.orders)), seed)
        if self.max_trip_km is None:
            return day
        rows = np.flatnonzero(straight_km(day) <= self.max_trip_km)
        history = day.history and day.history.take(rows)
        if not len(rows):
            return None
        return dataclasses.replace(day, orders=take(day.orders, rows), history=history)

    def shifts(self, count: int) -> int:
        return _scaled("fleet_scale", self.fleet_scale, count, MAX_SHIFTS)

    def orders(self, count: int) -> int:
        return _scaled("demand_scale", self.demand_scale, count, MAX_ORDERS // 2)

    def notes(self, before: Sequence[Day], after: Sequence[Day | None]) -> list[str]:
        notes = []
        if self.fleet_scale != 1:
            counts = [len(day.couriers) for day in before]
            how = "adding copies" if self.fleet_scale > 1 else "dropping some"
            notes.append(
                f"fleet_scale={self.fleet_scale:g} makes {sum(map(self.shifts, counts)):,} shifts "
                f"of {sum(counts):,}, by {how} evenly through the day."
            )
        counts = [len(day.orders) for day in before]
        orders = sum(map(self.orders, counts))
        if self.demand_scale != 1:
            how = "repeating trips at other times" if self.demand_scale > 1 else "dropping some"
            notes.append(
                f"demand_scale={self.demand_scale:g} makes {orders:,} orders of {sum(counts):,}, "
                f"by {how} at random. The shifts do not follow."
            )
        if self.max_trip_km is not None:
            outside = orders - sum(len(day.orders) for day in after if day)
            emptied = sum(day is None for day in after)
            notes.append(
                f"max_trip_km={self.max_trip_km:g} leaves out {outside:,} of {orders:,} orders, "
                "whose trips are longer in a straight line. They count in no score."
                + (f" {emptied:,} day(s) have none left, and are not played." if emptied else "")
            )
        return notes


def own_seed(day: Day) -> int:
    """A recorded day's, which is the same wherever and beside whichever days it is opened."""
    return zlib.crc32(day.orders.placed_at.astype("<f8").tobytes())


def straight_km(day: Day) -> Floats:
    """From each order's restaurant to its customer."""
    return np.hypot(*(day.orders.xy - day.restaurants.xy[day.orders.restaurant]).T) / 1000


def jittered(times: Floats, first: float, last: float, generator: np.random.Generator) -> Floats:
    """Moved a little, and reflected at the two ends."""
    moved = first + abs(times + generator.normal(0, _JITTER, len(times)) - first)
    return np.maximum(last - abs(last - moved), first)


def moved_times(orders: Orders, rows: Indices, seconds: Any) -> dict[str, Floats]:
    times = {name: column for name, column in vars(orders).items() if name.endswith("_at")}
    return {name: np.minimum(at[rows] + seconds, MAX_SECONDS) for name, at in times.items()}


def _scaled(name: str, scale: float, count: int, most: int) -> int:
    if (scaled := max(1, round(scale * count))) > max(most, count):
        raise InputError(f"{name}={scale:g} makes {scaled:,} in a day, and the most is {most:,}")
    return scaled


def _with_shifts(day: Day, count: int, seed: Sequence[int]) -> Day:
    shifts, own = day.couriers, len(day.couriers)
    alike = np.lexsort((shifts.off_at, shifts.on_at // HOUR, shifts.vehicle.astype(str)))
    start = np.random.default_rng([*seed, _FLEET]).random()
    preferred = alike[np.argsort((start + np.arange(own) * _STRIDE) % 1)]
    copy, rows = np.divmod(
        np.sort(np.arange(count) // own * own + np.resize(preferred, count)), own
    )
    ids = _copies_of(shifts.ids, rows, copy)
    return dataclasses.replace(day, couriers=take(shifts, rows, ids=ids))


def _with_orders(day: Day, count: int, seed: Sequence[int]) -> Day:
    """A copy takes the time of another order: twins would be too easy to bundle."""
    orders, own, step = day.orders, len(day.orders), day.terms.time_step
    generator, placed_at = np.random.default_rng([*seed, _DEMAND]), day.orders.placed_at
    rounds, times = [generator.permutation(own)], [np.zeros(0)]
    for _ in range(math.ceil(count / own) - 1):
        rounds.append(generator.permutation(own))
        times.append(
            jittered(generator.permutation(placed_at), placed_at[0], placed_at[-1], generator)
        )
    rows, copy = np.concatenate(rounds)[:count], np.arange(count) // own
    moved = np.zeros(count)
    moved[own:] = (np.concatenate(times)[: len(rows[own:])] - placed_at[rows[own:]]) / step
    moved = np.trunc(moved) * step
    by_time = np.lexsort((rows, placed_at[rows] + moved))
    rows, copy, moved = rows[by_time], copy[by_time], moved[by_time]
    changes = moved_times(orders, rows, moved)
    history = day.history and _history_of(day.history.take(rows), copy > 0, moved)
    orders = take(orders, rows, ids=_copies_of(orders.ids, rows, copy), **changes)
    return dataclasses.replace(day, orders=orders, history=history)


def _history_of(history: History, is_copy: Any, moved: Floats) -> History:
    """A copy has a ready time if its original has, but it was never delivered."""
    blank = vars(History.of(len(history)))
    columns = {name: np.where(is_copy, blank[name], own) for name, own in vars(history).items()}
    return dataclasses.replace(History(**columns), ready_at=history.ready_at + moved)


def _copies_of(ids: Ids, rows: Indices, copy: Indices) -> Ids:
    mark, taken = "+", " ".join(ids)
    while mark in taken:
        mark += "+"
    named = zip(ids[rows], copy.tolist(), strict=True)
    return np.array([f"{name}{mark}{number}" if number else name for name, number in named], object)


def take(table: Table, rows: Indices, **changes: Any) -> Table:
    return type(table)(**{name: column[rows] for name, column in vars(table).items()} | changes)
