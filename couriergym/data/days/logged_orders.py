"""A log's orders: when each is released, ready, promised or cancelled, and what became of it."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from couriergym.data.days import columns as known
from couriergym.data.days.drop_offs import read_doors
from couriergym.data.days.logged_shifts import read_vehicles, row_ids
from couriergym.data.order_log import SavedTerms
from couriergym.data.tables.numbers import heading_unit
from couriergym.data.tables.table import Mask, Table
from couriergym.data.tables.timeline import Timeline
from couriergym.data.tables.times import has_time
from couriergym.world.day import DAY, MAX_SECONDS, MINUTE
from couriergym.world.history import STAGES
from couriergym.world.streets import Floats

Arrays = dict[str, NDArray[Any]]

TIMES = (
    "placed_at",
    "ready_at",
    "expected_ready_at",
    "promised_at",
    "cancelled_at",
    "ordered_ahead_at",
)
# Food that is usually ready this long before it is ordered is timed on another clock.
OTHER_CLOCK_SECONDS = 30 * MINUTE
# An order was placed ahead if its promise is farther off than the first, or its food the second.
LONGEST_PROMISE, LONGEST_PREPARATION = 90 * MINUTE, 60 * MINUTE
_TIME_TO_REACH_RESTAURANT = 20 * MINUTE
_CANCELLED = r"cancel|ann?ul|storn|^(void|abort|reject)|取消"
_DURATIONS = {"ready_at": "prep_minutes", "promised_at": "promised_minutes"}
_LONGEST_USUAL_MINUTES = 240


def marked_cancelled(log: Table) -> Mask:
    """By a status, or in a column of its own: by a word, a time, or yes."""
    marked = np.zeros(len(log), bool)
    for name in filter(log.__contains__, ("status", "cancelled")):
        marked |= log.matches(name, _CANCELLED) & ~log.matches(name, r"\b(not?|un)\W?cancel")
    if "cancelled" in log:
        marked |= log.matches("cancelled", r"\d:\d\d")
        marked |= log.blanked("cancelled", marked).flags("cancelled")
    return marked


def note_statuses(log: Table) -> None:
    """Whether a failed or refunded order was ever a delivery, only the user knows."""
    if "status" in log:
        words = pd.unique(log.text("status", allow_blank=True)[~marked_cancelled(log)])
        if len(words) > 1:
            listed = ", ".join(f"'{word}'" for word in words[:20])
            log.notes.append(f"{log.path.name}: all these statuses are played: {listed:.300}.")


def open_orders(log: Table) -> Table:
    """The rows that are orders to play, once no default would replace a column that is there."""
    alike = {"tip": known.LIKE_TIP}
    for names, words in (
        (("promised_at", "promised_minutes"), known.LIKE_PROMISE),
        (
            ("ready_at", "prep_minutes", "expected_ready_at", "expected_prep_minutes"),
            known.LIKE_READY,
        ),
        (("cancelled_at", "cancelled", "status"), known.LIKE_CANCELLED),
    ):
        if not any(name in log or name in log.absent for name in names):
            alike[names[0]] = words
    if "placed_at" in log:
        log.refuse_lookalikes(alike, durations=_DURATIONS)
        if "cancelled_at" in alike:
            log.refuse_lookalikes({"cancelled": known.LIKE_CANCELLED}, "^(true|t|yes|y)$")
            log.refuse_lookalikes({"status": known.LIKE_STATUS}, _CANCELLED)
    if (
        "cancelled" in log
        and "cancelled_at" not in log
        and log.matches("cancelled", r"\d:\d\d").any()
    ):
        renamed = {"cancelled": "cancelled_at"}
        headings = {renamed.get(name, name): heading for name, heading in log.headings.items()}
        log = replace(log, cells=log.cells.rename(columns=renamed), headings=headings)
    if "offer_accepted" in log and "order_id" in log:  # a row for each offer
        declined, ids = pd.Series(~log.flags("offer_accepted")), log.optional_ids("order_id")
        counts = declined.groupby(ids).transform("sum").to_numpy()
        headings = {**log.headings, "declines": log.headings["offer_accepted"]}
        log = replace(log, cells=log.cells.assign(declines=counts), headings=headings)
        by_answer = np.argsort(declined.to_numpy(), kind="stable")
        again = pd.Index(ids[by_answer]).duplicated()[by_answer.argsort()]
        log = log.without(
            again & declined.to_numpy(), "that are declined offers, and count as such"
        )
    if "order_id" in log and not log.cells["order_id"].is_unique:
        again = log.cells[list(log.headings)].duplicated().to_numpy()
        reason = "that repeat an order, as for each of its items"
        log = log.without(again & (log.optional_ids("order_id") != ""), reason)
    untimed = marked_cancelled(log)
    if "cancelled_at" in log:
        untimed = untimed & ~has_time(log, "cancelled_at")
    return log.without(untimed, "that were cancelled at no given time")


def read_orders(
    log: Table, timeline: Timeline, trip_metres: Floats, saved: SavedTerms
) -> tuple[Arrays, Arrays]:
    """The fields of `Orders`, but for their places, and those of `History`."""
    terms, unknown = saved.terms, np.full(len(log), np.nan)
    times, placed_at = timeline.seconds, timeline.seconds["placed_at"]

    def wait(name: str, minutes: str = "") -> Floats:
        """From placing to the column `name`, or else as the column `minutes` gives it."""
        seconds = times.get(name, unknown) - placed_at
        log.refuse(name, seconds > MAX_SECONDS / 2, "is too far in the future")
        given = np.round(log.optional(minutes, 0, DAY / MINUTE, "min") * MINUTE)
        too_long = given > _LONGEST_USUAL_MINUTES * MINUTE
        if too_long.sum() > np.isfinite(given).sum() / 2 and not heading_unit(
            log.headings[minutes]
        ):
            problem = "is very long in minutes, as in most rows. End its heading with its unit"
            log.refuse(minutes, too_long, problem, ask=True)
        return np.where(np.isnan(seconds), given, seconds)

    logged, expected = (
        wait("ready_at", "prep_minutes"),
        wait("expected_ready_at", "expected_prep_minutes"),
    )
    promise, cancelled = wait("promised_at", "promised_minutes"), wait("cancelled_at")
    log.refuse("promised_at", promise < 0, "is before the order is placed")
    log.refuse("cancelled_at", cancelled < 0, "is before the order is placed")
    _check_clock(log, "ready_at", logged)
    _check_clock(log, "expected_ready_at", expected)
    ready = np.where(np.isnan(logged), expected, logged)
    log.note(np.isnan(logged) & ~np.isnan(ready), "have no ready time, and are ready when expected")
    log.note(np.isnan(ready), "have no ready time, and count as ready once placed")
    log.note(ready < 0, "were ready before they were ordered, and count as ready once placed")

    release, ordered_at = np.zeros(len(log)), times.get("ordered_ahead_at", unknown)
    if not saved.is_ours:  # a log that we wrote has its orders' release times already
        ride = trip_metres / terms.metres_per_minute * MINUTE
        needed = _TIME_TO_REACH_RESTAURANT + terms.pick_up_service + terms.drop_off_service + ride
        release = _release(promise, ready, np.maximum(needed, terms.target_click_to_door).round())
        ordered_at = np.where(release > 0, placed_at, ordered_at)
        log.note(release > 0, "were ordered ahead, and count as placed in time for their promise")
    target = terms.target_click_to_door
    log.note(np.isnan(promise), f"have no promise, and get one of {target / MINUTE:g} minutes")
    log.note(cancelled >= 0, "were cancelled, and will be so again")

    ids = row_ids(log, "order_id")
    if len(set(ids)) < len(ids):
        log.refuse("order_id", pd.Index(ids).duplicated(), "is the id of an earlier, different row")
    in_cents = re.search(r"(?i)cents\W*$", log.headings.get("tip", ""))
    orders = {
        "ids": ids,
        "placed_at": placed_at + release,
        "ready_at": placed_at + np.fmax(ready, release),
        "promised_at": placed_at + np.where(np.isnan(promise), release + target, promise),
        "expected_ready_at": placed_at + np.maximum(expected, release),
        "cancelled_at": placed_at + np.maximum(cancelled, release),
        "ordered_at": ordered_at,
        "tip": np.nan_to_num(log.optional("tip", 0, np.inf, "money")) / (100 if in_cents else 1),
        **read_doors(log, times),
    }
    for name in filter(times.__contains__, STAGES):
        _check_clock(log, name, wait(name))
    history = {
        **{name: times.get(name, unknown) for name in STAGES},
        "courier_id": log.optional_ids("courier_id"),
        "vehicle": read_vehicles(log),
        "ready_at": placed_at + logged,
        "delivered_at": placed_at + wait("delivered_at", "minutes"),
        "declines": log.optional("declines", 0, np.inf),
        "trip_km": log.optional("trip_km", 0, np.inf, "km"),
        "weekday": timeline.weekday,
    }
    return orders, history


def _check_clock(log: Table, name: str, wait: Floats) -> None:
    log.refuse(name, wait < -DAY, "is over a day before the order is placed")
    if (wait < -OTHER_CLOCK_SECONDS).sum() > max(1, np.isfinite(wait).sum() / 2):
        problem = "is long before the order, as in most rows. Is it a duration, or in another zone"
        log.refuse(name, np.isfinite(wait), problem + " than placed_at? Write both on one clock")


def _release(promise: Floats, ready: Floats, lead: Floats) -> Floats:
    """Seconds from placing until an order is due to be dispatched: 0 unless placed ahead."""
    ahead = (promise > LONGEST_PROMISE) | ((ready > LONGEST_PREPARATION) & (promise >= ready))
    unpromised = np.isnan(promise) & (ready > LONGEST_PROMISE)
    return np.select([ahead, unpromised], [promise - lead, ready - _TIME_TO_REACH_RESTAURANT]).clip(
        0
    )
