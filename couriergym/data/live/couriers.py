"""The couriers of a live state: who is at work, and where each was last seen."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from couriergym.data.days.columns import LIKE_PLACE
from couriergym.data.days.places import Places
from couriergym.data.days.stand_in_shifts import default_starts
from couriergym.data.live.columns import UNDATED_PLACES
from couriergym.data.live.moments import LogClock
from couriergym.data.live.past import Past
from couriergym.data.tables.headings import plain_name
from couriergym.data.tables.table import Mask, Table
from couriergym.world.city import NONE
from couriergym.world.day import DAY, HOUR, Indices, Terms
from couriergym.world.days.records import Stage
from couriergym.world.streets import Floats

LIKE_SHIFT_END = r"\b(end|ends|until|off|out|finish)\b"
_AWAY = r"^(off|cancel|absent|no.?show|inactive|unavailable|paused?$|(on.?)?break)"
_USUAL_SHIFT_LEFT = 9 * HOUR  # a time of day is the end within twelve hours of this


class Roster(NamedTuple):
    table: Table  # a row for each courier at work
    on_at: Floats
    off_at: Floats


class Sightings(NamedTuple):
    xy: Floats
    seen_at: Floats
    arrived_for: Indices  # the order at whose stop a courier stands, or NONE


def at_work(
    table: Table, clock: LogClock, now: float, holders: Collection[str], is_whole: bool
) -> Roster:
    """Each courier's latest shift, if it is still on or they hold an order, or if `is_whole`."""
    table.require("courier_id")
    table.refuse_lookalikes({"off_at": LIKE_SHIFT_END})
    seconds, ids = clock.timeline.seconds, table.ids("courier_id")
    near = seconds["on_at"] + DAY / 2 if "on_at" in table else now + _USUAL_SHIFT_LEFT
    off_at = seconds["off_at"] if "off_at" in seconds else clock.read(table, "off_at", near)
    on_at = seconds["on_at"] if "on_at" in table else np.fmin(now, off_at)
    has_begun, is_open_ended = on_at <= now, np.isnan(off_at)
    table.note(has_begun & is_open_ended, "have no end to their shift, and work on")
    off_at = np.where(is_open_ended, now + DAY, off_at)
    table.refuse("off_at", has_begun & (off_at < on_at), "is before the shift begins")
    if "shift_status" in table:
        is_away = has_begun & table.matches("shift_status", _AWAY)
        table.note(is_away, "are not at work by their status, and get no new orders")
        off_at = np.where(is_away, np.minimum(off_at, now - 1), off_at)
        on_at = np.where(is_away, np.minimum(on_at, off_at), on_at)
    by_start = np.flatnonzero(has_begun)[np.argsort(on_at[has_begun], kind="stable")]
    is_earlier = np.zeros(len(table), bool)
    is_earlier[by_start] = pd.Index(ids[by_start]).duplicated(keep="last")
    table.refuse("courier_id", is_earlier & (off_at > now), "is at work in another row too")
    rows = has_begun & ~is_earlier & ((off_at >= now) | pd.Index(ids).isin(holders) | is_whole)
    return Roster(table.only(rows), on_at[rows], off_at[rows])


def check_positions_are_present(table: Table, past: Past, renamed: Collection[str]) -> None:
    """A heading such as `lat` means the start of a shift in a whole day's log."""
    for axis in "lat", "x":
        heading, plain = table.headings.get(f"current_{axis}", ""), UNDATED_PLACES[axis]
        if f"current_{axis}" not in renamed and plain_name(heading) in map(plain_name, plain):
            problem = (
                "could be where the shift began or where the courier is, whose orders go on after "
                f"that time. Name it with --column, as start_{axis} or current_{axis}, and its "
                "other coordinate likewise"
            )
            goes_on = pd.Index(table.ids("courier_id")).isin(past.busy_later)
            table.refuse(f"current_{axis}", goes_on, problem, ask=True)


def last_seen(
    roster: Roster,
    places: dict[str, Places],
    past: Past,
    stops: tuple[Floats, Floats],
    now: float,
    terms: Terms,
) -> Sightings:
    """Where the table says, or else at the shift's last recorded stop, or else at its start.

    `stops` has the place of each order's restaurant, and of its customer.
    """
    table, times, count = roster.table, past.timeline.seconds, len(roster.table)
    nowhere = np.full((count, 2), np.nan)
    xy, seen_at = (places["start"].xy if "start" in places else nowhere).copy(), roster.on_at.copy()
    arrived_for, latest = np.full(count, NONE), np.full(count, -np.inf)
    rows = pd.Index(table.ids("courier_id")).get_indexer(past.log.optional_ids("courier_id"))
    for name, place, service, stage in (
        ("arrived_at", stops[0], 0, Stage.ACCEPTED),
        ("picked_up_at", stops[0], terms.pick_up_service, None),
        ("arrived_at_customer", stops[1], 0, Stage.ON_BOARD),
        ("delivered_at", stops[1], terms.drop_off_service, None),
    ):
        at = times[name]
        orders = np.flatnonzero(
            (rows >= 0) & (at <= now) & (at >= np.fmax(latest, roster.on_at)[rows])
        )
        orders = orders[np.argsort(at[orders], kind="stable")]
        orders = orders[~pd.Index(rows[orders]).duplicated(keep="last")]
        xy[rows[orders]], latest[rows[orders]] = place[orders], at[orders]
        seen_at[rows[orders]] = at[orders] + service / 2
        arrived_for[rows[orders]] = np.where(past.stage[orders] == stage, orders, NONE)

    is_told: Mask = np.zeros(count, bool)
    if "current" in places:
        places["current"].refuse_stray(~is_told)
        is_told = ~np.isnan(places["current"].xy[:, 0]) & (arrived_for == NONE)
        xy[is_told], seen_at[is_told] = places["current"].xy[is_told], now
    remark = "are taken to have been last at their latest recorded stop"
    table.note(~is_told & np.isfinite(latest) & (arrived_for == NONE), remark)
    for owner in "current", "start":
        if owner in places:
            places[owner].require(np.isnan(xy[:, 0]))
    if np.isnan(xy).any():
        table.refuse_lookalikes({"current_lat": LIKE_PLACE})
        by_time = np.argsort(times["placed_at"], kind="stable")
        shifts = {"xy": xy, "on_at": roster.on_at}
        xy = default_starts(shifts, times["placed_at"][by_time], stops[0][by_time], table.notes)
    return Sightings(xy, seen_at, arrived_for)
