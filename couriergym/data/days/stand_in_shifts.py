"""Shifts for a log that has none, and starting places for shifts that have none."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from couriergym.data.days.logged_orders import Arrays
from couriergym.data.days.logged_shifts import with_facts
from couriergym.world.day import HOUR, MAX_SECONDS, MINUTE, Couriers, Day, Orders, Terms
from couriergym.world.history import History
from couriergym.world.streets import Floats

LONGEST_PAUSE = 2 * HOUR  # within one shift
BUSY_SHARE = 0.75  # of a fleet that is sized to its orders
_APPROACH = 10 * MINUTE  # to reach a restaurant, and to wait there
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples spread evenly from 0 to 1
_SIZED_NOTE = (
    "There are no shifts and no courier ids, so each hour has enough couriers to carry its "
    f"orders one by one in {BUSY_SHARE:.0%} of their time."
)


def inferred_shifts(
    orders: Orders,
    sites: Floats,
    history: History,
    by_id: pd.DataFrame,
    terms: Terms,
    notes: list[str],
) -> Arrays:
    """`sites` is each order's restaurant, and `by_id` what is known of each courier."""
    if (history.courier_id != "").mean() >= 0.5:
        notes.append(
            "There are no shifts, so each courier in the log works from their first order to their "
            f"last, but for pauses of over {LONGEST_PAUSE / HOUR:g} hours. With no starting place, "
            "they start at the first one's restaurant."
        )
        worked = _worked(orders, history)
        shifts = with_facts(worked, by_id)
        return shifts | {
            "xy": np.where(np.isnan(shifts["xy"]), sites[worked["first"]], shifts["xy"])
        }
    notes.append(_SIZED_NOTE)
    return with_facts(_sized(orders, sites, terms), by_id[:0])


def has_sized_shifts(day: Day) -> bool:
    """Whether they are still those that its log was given, for want of any."""
    if _SIZED_NOTE not in day.notes:
        return False
    return np.array_equal(day.couriers.on_at, with_sized_shifts(day).couriers.on_at)


def with_sized_shifts(day: Day, metres_per_minute: float | None = None) -> Day:
    """Sized again, after its terms or ready times have changed."""
    sites, terms = day.restaurants.xy[day.orders.restaurant], day.terms
    terms = replace(terms, metres_per_minute=metres_per_minute or terms.metres_per_minute)
    shifts = with_facts(_sized(day.orders, sites, terms), pd.DataFrame())
    shifts["xy"] = default_starts(shifts, day.orders.placed_at, sites, [])
    return replace(day, couriers=Couriers(**shifts))


def _worked(orders: Orders, history: History) -> pd.DataFrame:
    on_at = orders.placed_at  # not its assignment, which would build in the platform's own delay
    done_at = np.where(np.isnan(history.delivered_at), orders.promised_at, history.delivered_at)
    off_at = np.fmax.reduce([done_at, orders.ready_at, history.assigned_at]) + _APPROACH
    jobs = pd.DataFrame({"ids": history.courier_id, "on_at": on_at, "off_at": off_at})
    jobs = jobs[jobs["ids"] != ""].reset_index(names="first").sort_values(["ids", "on_at"])
    free_at = jobs.groupby("ids")["off_at"].cummax().groupby(jobs["ids"]).shift()
    shift = (~(jobs["on_at"] - free_at <= LONGEST_PAUSE)).cumsum()
    shifts = jobs.groupby(shift).agg(
        {"ids": "first", "first": "first", "on_at": "min", "off_at": "max"}
    )
    return shifts.sort_values("on_at", kind="stable")


def _sized(orders: Orders, sites: Floats, terms: Terms) -> pd.DataFrame:
    """Courier n works each run of hours that need n or more, and until its food is picked up."""
    ride = np.hypot(*(orders.xy - sites).T) / terms.metres_per_minute * MINUTE
    work = _APPROACH + terms.pick_up_service + ride + terms.drop_off_service
    hours = (np.concatenate([orders.placed_at, orders.ready_at + _APPROACH]) // HOUR).astype(int)
    needed = np.ceil(np.bincount(hours, np.tile(work, 2) / 2) / (HOUR * BUSY_SHARE))
    steps = np.diff(needed > np.arange(needed.max())[:, None] + 0, prepend=0, append=0)
    (courier, on), (_, off) = np.nonzero(steps > 0), np.nonzero(steps < 0)
    ids = [f"c{number + 1}" for number in courier]
    off_at = np.minimum(off * HOUR + 2 * _APPROACH, MAX_SECONDS)
    return pd.DataFrame({"ids": ids, "on_at": on * HOUR, "off_at": off_at})


def default_starts(shifts: Arrays, placed_at: Floats, sites: Floats, notes: list[str]) -> Floats:
    """Later orders never move a start: it is the restaurant of an order that is placed by then."""
    xy, unplaced = shifts["xy"], np.isnan(shifts["xy"][:, :1])
    if unplaced.any():
        notes.append(
            "A shift with no starting place starts at the restaurant of an earlier order, or of "
            "the day's first."
        )
    so_far = np.searchsorted(placed_at, shifts["on_at"])
    picked = np.arange(1, len(xy) + 1) * _GOLDEN_RATIO % 1 * so_far
    return np.where(unplaced, sites[picked.astype(int)], xy)
