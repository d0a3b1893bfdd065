"""Cuts a table of orders off at a moment, so that nothing later reaches a plan."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from couriergym.data.days.drop_offs import DOOR_TIMES
from couriergym.data.live.columns import STATUS_NAMES, STATUSES, UNTOLD
from couriergym.data.tables.headings import plain_name
from couriergym.data.tables.table import NO_NUMBER, Mask, Table
from couriergym.data.tables.timeline import Timeline
from couriergym.world.day import DAY, MINUTE, Indices
from couriergym.world.days.records import Stage
from couriergym.world.streets import Floats

# The stage that each recorded time shows an order to have reached.
EVENTS = {
    "assigned_at": Stage.ACCEPTED,
    "arrived_at": Stage.ACCEPTED,
    "picked_up_at": Stage.ON_BOARD,
    "arrived_at_customer": Stage.ON_BOARD,
    "delivered_at": Stage.DELIVERED,
    "left_customer_at": Stage.DELIVERED,
    "cancelled_at": Stage.CANCELLED,
}
_MEANINGS = {word: meaning for meaning, words in STATUSES.items() for word in words.split()}
_MEANINGS |= {plain_name(word): (UNTOLD, False) for word in NO_NUMBER}
_UNTIMED = ("movable", "pick_up_stop", "drop_off_stop", "declined_by", "fresh_until")


class Past(NamedTuple):
    """The orders placed by a moment, and what was known of them then."""

    log: Table
    timeline: Timeline
    stage: Indices  # UNTOLD if only `courier_id` can say
    is_under_way: Mask  # by its status
    busy_later: set[str]  # couriers whose stops go on; only ever a reason to refuse


def cut_off(
    log: Table, timeline: Timeline, now: float, open_for: float, told: Collection[str]
) -> Past:
    """Orders stay open for `open_for` seconds. Outcomes in the columns `told` are known ahead."""
    times = _with_durations(log, timeline)
    is_placed, couriers = times["placed_at"] <= now, log.optional_ids("courier_id")
    stage, first_later = np.full(len(log), UNTOLD), np.full(len(log), np.inf)
    for name, reached in EVENTS.items():
        stage = np.maximum(stage, reached * (times[name] <= now))
        first_later = np.minimum(first_later, np.where(times[name] > now, reached, np.inf))
    said, is_under_way = _read_statuses(log, times, is_placed)
    # A status counts only if it was written before the row's later events.
    is_later = np.isfinite(first_later) & (
        (said == UNTOLD) | (said >= np.minimum(first_later, Stage.DELIVERED))
    )
    if (~is_placed & ((said > Stage.ACCEPTED) | (couriers != ""))).any():
        is_untimed = (stage == UNTOLD) & (couriers != "") | (
            said > np.maximum(stage, Stage.ACCEPTED)
        )
        in_doubt = is_placed & is_untimed & np.isinf(first_later) & (said != Stage.LOST)
        problem = (
            "is an order that may have been open then, in a log that goes on, with no time to say "
            "how far it had come. Give assigned_at, picked_up_at and delivered_at"
        )
        log.refuse("placed_at", in_doubt & (times["placed_at"] > now - open_for), problem)
        is_later |= (said == Stage.LOST) & (times["placed_at"] > now - open_for)
    stage = np.maximum(stage, np.where(is_later, UNTOLD, said))
    is_unheld = is_later & (stage == UNTOLD)
    remark = "have a courier but no assigned_at, and count as waiting until their first stop"
    log.note(is_placed & is_unheld & (couriers != "") & np.isnan(times["assigned_at"]), remark)

    blanks = dict.fromkeys(_UNTIMED, is_unheld) | {"courier_id": is_unheld, "vehicle": is_unheld}
    blanks |= dict.fromkeys(("minutes", "declines", "trip_km"), np.ones(len(log), bool))
    hidden = [*EVENTS, "ready_at"]
    if "ready_at" in told:
        hidden.remove("ready_at")
    else:
        blanks["prep_minutes"] = is_unready = times["ready_at"] > now
        remark = "are ready only later, which nobody knows yet. Give estimates as expected_ready_at"
        has_estimate = "expected_ready_at" in log or "expected_prep_minutes" in log
        log.note(is_placed & is_unready & (not has_estimate), remark)
    if "hand_over" in told:
        hidden = [name for name in hidden if name not in DOOR_TIMES]
    else:
        blanks["hand_over_minutes"] = stage != Stage.DELIVERED
    for name in filter(log.__contains__, blanks):
        log = log.blanked(name, blanks[name])
    times |= {name: np.where(times[name] > now, np.nan, times[name]) for name in hidden}
    timeline = replace(
        timeline,
        seconds={name: column[is_placed] for name, column in times.items()},
        utc_offsets=timeline.utc_offsets[is_placed],
        weekday=timeline.weekday[is_placed],
    )
    busy_later = set(couriers[is_later & (said == UNTOLD) | is_later & (said >= Stage.DELIVERED)])
    rows = stage[is_placed], (is_under_way & ~is_later & (said == stage))[is_placed]
    return Past(log.only(is_placed), timeline, *rows, busy_later)


def _with_durations(log: Table, timeline: Timeline) -> dict[str, Floats]:
    """The orders' times, including those that are given in minutes from placing."""
    times = dict.fromkeys([*EVENTS, "ready_at"], np.full(len(log), np.nan)) | timeline.seconds
    for name, minutes in ("ready_at", "prep_minutes"), ("delivered_at", "minutes"):
        given = times["placed_at"] + np.round(
            log.optional(minutes, 0, DAY / MINUTE, "min") * MINUTE
        )
        times[name] = np.where(np.isnan(times[name]), given, times[name])
    return {name: column for name, column in times.items() if name not in ("on_at", "off_at")}


def _read_statuses(log: Table, times: dict[str, Floats], is_placed: Mask) -> tuple[Indices, Mask]:
    words = log.text("status", allow_blank=True) if "status" in log else np.full(len(log), "")
    distinct, codes = np.unique(words.astype(str), return_inverse=True)
    meanings = np.array([_MEANINGS.get(plain_name(word), (-1, False)) for word in distinct])[codes]
    said, is_cancelled = meanings[:, 0], ~np.isnan(times["cancelled_at"])
    if "status" in log:
        is_ended = is_cancelled | ~np.isnan(times["delivered_at"])
        log.refuse("status", is_placed & (said < 0) & ~is_ended, f"is none of {STATUS_NAMES}")
    return np.maximum(said, UNTOLD), meanings[:, 1] == 1
