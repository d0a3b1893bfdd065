"""Cuts a log that has been read into days."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from couriergym.data.days.logged_orders import TIMES, Arrays
from couriergym.data.days.stand_in_shifts import default_starts, inferred_shifts
from couriergym.data.order_log import SavedTerms
from couriergym.data.tables.timeline import Timeline
from couriergym.world.day import (
    DAY,
    HOUR,
    Couriers,
    Day,
    Indices,
    Orders,
    Restaurants,
)
from couriergym.world.history import STAGES, History
from couriergym.world.streets import LatLon, StreetMap

LONGEST_DAY = 30 * HOUR  # of orders; a longer log has several dates
_MOMENTS = {*TIMES, *STAGES, "ordered_at", "on_at", "off_at"}


@dataclass(frozen=True)
class WholeLog:
    """All of a log's dates, on its timeline. Columns that hold nothing are left out."""

    timeline: Timeline
    orders: Arrays
    history: Arrays
    shifts: Arrays | None
    couriers: pd.DataFrame  # what is known of each courier id
    restaurants: Restaurants
    origin: LatLon | None
    streets: StreetMap | None
    saved: SavedTerms
    notes: list[str]

    def days(self, name: str, by_date: bool) -> list[Day]:
        if by_date and len(dates := self._dates()) > 1:
            return [self._day(rows, name, True) for rows in dates]
        return [self._day(np.arange(len(self.orders["ids"])), name, False)]

    def _dates(self) -> list[Indices]:
        """The rows of each date. Dates part at the quietest hour, so that a night stays whole."""
        timeline = self.timeline
        wall = self.orders["placed_at"] + timeline.utc_offsets
        # Where dates have no month, the weekday tells the 9th of one month from that of another.
        month = np.nan_to_num((timeline.weekday - timeline.seconds["placed_at"] // DAY) % 7)
        month *= timeline.kind == "day"
        longest_lull = np.diff(np.sort(wall)).max(initial=0)
        if np.ptp(wall) <= LONGEST_DAY and longest_lull < DAY / 2 and not np.ptp(month):
            return []
        quietest = np.bincount((wall % DAY // HOUR).astype(int), minlength=24).argmin() * HOUR
        date = np.maximum((wall - quietest) // DAY, wall.min() // DAY)
        key = pd.Series(month * 1_000 + date)
        return [np.asarray(rows) for _, rows in sorted(key.groupby(key).indices.items())]

    def _day(self, rows: Indices, name: str, is_part: bool) -> Day:
        rows = rows[np.argsort(self.orders["placed_at"][rows], kind="stable")]
        columns, shifts, restaurants = take(self.orders, rows), self.shifts, self.restaurants
        first, last, notes = columns["placed_at"][0], columns["ready_at"].max(), list(self.notes)
        if shifts and is_part:
            during = (shifts["off_at"] > first) & (shifts["on_at"] <= last)
            shifts = take(shifts, during) if during.any() else None
        if shifts and (shifts["on_at"].min() > last or shifts["off_at"].max() < first):
            notes.append("No shift overlaps the orders. Are both files on the same clock?")
        first = min(first, shifts["on_at"].min()) if shifts else first
        start, zero = self.timeline.midnight_before(first, rows[0])
        if is_part:
            zero = zero if self.timeline.kind == "timestamp" else first // DAY * DAY
            name += f" {_date_name(start, zero, self.timeline.weekday[rows[0]])}"
            used, columns["restaurant"] = np.unique(columns["restaurant"], return_inverse=True)
            restaurants = Restaurants(restaurants.ids[used], restaurants.xy[used])

        orders, terms = Orders(**since(columns, zero)), self.saved.terms
        history = History.of(len(rows), **since(take(self.history, rows), zero))
        sites = restaurants.xy[orders.restaurant]
        if shifts:
            shifts = since(shifts, zero)
        else:
            shifts = inferred_shifts(orders, sites, history, self.couriers, terms, notes)
        shifts["xy"] = default_starts(shifts, orders.placed_at, sites, notes)
        parts = name, terms, restaurants, orders, Couriers(**shifts), self.origin, start
        return Day(*parts, self.streets, tuple(notes), is_log=self.saved.is_log, history=history)


def take(table: Arrays, rows: Any) -> Arrays:
    return {name: column[rows] for name, column in table.items()}


def _date_name(start: Any, zero: float, weekday: float) -> str:
    if isinstance(start, datetime.datetime):
        return str(start.date())
    suffix = "" if np.isnan(weekday) else f" {datetime.date(2001, 1, 1 + int(weekday)):%a}"
    return f"day {zero // DAY + 1:.0f}{suffix}"


def since(table: Arrays, zero: float) -> Arrays:
    return {name: column - zero if name in _MOMENTS else column for name, column in table.items()}
