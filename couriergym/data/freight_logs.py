"""Reads a broker's folder: orders.csv, offers.csv and, if it is there, places.csv."""

import dataclasses
import datetime
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from couriergym.data.files import PathLike
from couriergym.data.tables.files import find_table
from couriergym.data.tables.headings import EXTRA
from couriergym.data.tables.numbers import are_numbers
from couriergym.data.tables.table import Table, open_table, read_table
from couriergym.data.tables.timeline import Timeline, TimeOptions, read_timeline
from couriergym.errors import InputError, check_choice
from couriergym.paths import user_path
from couriergym.world.compiled import Array
from couriergym.world.day import HOUR
from couriergym.world.freight.market import Market, Orders, Period, Places, Shipments

LATER_SHARE = 0.25
MAX_OFFERS_PER_ORDER = 1000
_AXES = {"lat": ["latitude"], "lon": ["longitude", "lng", "long"]}
_ID = {"order_id": ["shipment_id", "reference_number", "load_id"]}
ORDER_COLUMNS = _ID | {
    **{
        f"{end}_{axis}": [f"{word}_{each}" for word in (end, *words) for each in (axis, *others)]
        for end, words in {"origin": ["pickup"], "destination": ["dest", "dropoff"]}.items()
        for axis, others in _AXES.items()
    },
    "placed_at": ["posted_at", "order_datetime", "order_time"],
    "deadline": ["deadline_at", "pickup_deadline"],
    "fallback_rate": ["fallback"],
    "closed_at": ["booked_at"],
    "refrigerated": ["reefer"],
    "hazardous": ["hazmat"],
}
OFFER_COLUMNS = _ID | {"offered_at": ["created_at", "offer_time"], "rate": ["price", "rate_usd"]}
_FLAGS = dict.fromkeys(["1", "1.0", "true", "t", "yes", "y"], True)
_FLAGS |= dict.fromkeys(["", "0", "0.0", "false", "f", "no", "n"], False)


def read_market(folder: PathLike, columns: Mapping[str, str], options: TimeOptions) -> Market:
    """`columns` maps our names to the files' headings."""
    folder = user_path(folder)
    for name in columns:
        check_choice("column", name, ORDER_COLUMNS | OFFER_COLUMNS)
    table = open_table(folder, "orders", ORDER_COLUMNS, columns)
    offers = open_table(folder, "offers", OFFER_COLUMNS, columns)
    table.require("order_id")
    orders, timeline = _orders(table, ["deadline", "closed_at"], options)
    table.refuse("order_id", pd.Index(orders.ids).duplicated(), "is there twice")
    if len(orders) < 2:
        raise InputError(f"{table.path} needs at least 2 orders: an earlier and a later one.")
    placed_at = timeline.seconds["placed_at"]
    window = timeline.seconds["deadline"] - placed_at
    open_for = np.fmin(timeline.seconds.get("closed_at", np.nan) - placed_at, window)
    table.refuse("closed_at", open_for < 0, "is before the order is placed")

    owner = pd.Index(orders.ids).get_indexer(offers.ids("order_id"))
    offers.refuse("order_id", owner < 0, f"is not in {table.path.name}")
    crowded = np.bincount(owner)[owner] > MAX_OFFERS_PER_ORDER
    offers.refuse("order_id", crowded, f"has over {MAX_OFFERS_PER_ORDER:,} offers")
    rate, after = _amounts(offers, "rate"), _offer_times(offers, timeline, options)
    after -= placed_at[owner]
    offers.refuse("offered_at", after < 0, "is before its order is placed")
    late = after > open_for[owner]

    notes = timeline.notes + offers.rows_note(late, "came after their order closed: not used")
    if unused := [*table.unused_headings, *offers.unused_headings]:
        notes.append(f"Headings not recognised, so not used: {', '.join(unused)}.")
    notes += table.rows_note(open_for < window, "were closed early")
    by_time = np.argsort(placed_at, kind="stable")
    at, owner = after / window[owner], by_time.argsort()[owner]
    kept = np.lexsort((at, owner))
    kept = kept[~late[kept]]
    closed_at = (open_for / window)[by_time]
    every = Shipments(orders.part(by_time), closed_at, owner[kept], at[kept], rate[kept])
    cut = int(len(every) * (1 - LATER_SHARE))
    notes.append(f"The first {cut:,} shipments are to learn from, the rest to score on.")
    earlier, later = Period(every.between(0, cut)), Period(every.between(cut, len(every)))
    return Market(earlier, later, _places(folder, notes), tuple(notes))


def read_orders(path: PathLike, columns: Mapping[str, str], options: TimeOptions) -> Orders:
    """New orders, in the file's order."""
    renames = {n: h for n, h in columns.items() if n in ORDER_COLUMNS and n != "closed_at"}
    table = read_table(path, ORDER_COLUMNS, renames)
    return _orders(table, ["deadline"], options)[0]


def _orders(table: Table, stages: Sequence[str], options: TimeOptions) -> tuple[Orders, Timeline]:
    table.require("placed_at", "deadline")
    timeline = read_timeline(table, stages, None, options)
    placed_at, midnight = timeline.seconds["placed_at"], _midnight(table, timeline)
    hours = (timeline.seconds.get("deadline", np.nan) - placed_at) / HOUR
    table.refuse("deadline", ~(hours > 0), "is not a time after the order is placed")
    numbered = np.arange(1, len(table) + 1).astype(str).astype(object)
    stamps = pd.Timestamp(midnight) + pd.to_timedelta(placed_at, unit="s")
    orders = Orders(
        table.ids("order_id") if "order_id" in table else numbered,
        _points(table, "origin_"),
        _points(table, "destination_"),
        (stamps.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s"),
        hours,
        _flags(table, "refrigerated"),
        _flags(table, "hazardous"),
        _amounts(table, "fallback_rate"),
    )
    return orders, timeline


def _midnight(table: Table, timeline: Timeline) -> datetime.datetime:
    if not isinstance(timeline.start, datetime.datetime):
        heading = table.headings["placed_at"]
        raise InputError(f"{table.path}: '{heading}' needs dates, as in 2024-07-29 17:30.")
    return timeline.start


def _offer_times(offers: Table, orders: Timeline, options: TimeOptions) -> Array:
    """Seconds on the orders' timeline."""
    timed = offers.with_alias("placed_at", "offered_at")  # a timeline hangs on `placed_at`
    own = read_timeline(timed, [], None, dataclasses.replace(options, day_first=orders.day_first))
    ours, theirs = pd.Timestamp(_midnight(timed, own)), pd.Timestamp(orders.start)
    if (ours.tzinfo is None) != (theirs.tzinfo is None):
        raise InputError(f"Only one of {offers.path} and its orders has zones. Give time_zone.")
    return own.seconds["placed_at"] + (ours - theirs).total_seconds()


def _points(table: Table, prefix: str) -> Array:
    lon, lat = table.numbers(f"{prefix}lon", -180, 180), table.numbers(f"{prefix}lat", -90, 90)
    return np.column_stack([lon, lat])


def _amounts(table: Table, column: str) -> Array:
    table.require(column)
    amounts = table.money(column)
    table.refuse(column, ~(amounts > 0), "is not an amount above 0")
    return amounts


def _flags(table: Table, column: str) -> Array:
    if column not in table:
        return np.zeros(len(table), bool)
    flags = pd.Series(table.text(column, allow_blank=True)).str.lower().map(_FLAGS)
    table.refuse(column, flags.isna().to_numpy(), "is not yes or no, true or false, 1 or 0")
    return flags.to_numpy(bool)


def _places(folder: Path, notes: list[str]) -> Places | None:
    if (path := find_table(folder, "places")) is None:
        return None
    table, values = read_table(path, _AXES, patterns=["*"]), {}
    points = _points(table, "")
    for name, heading in table.headings.items():
        if name.startswith(EXTRA) and heading not in map(table.headings.get, _AXES):
            if are_numbers(table.text(name, allow_blank=True)).any():
                values[heading] = table.numbers(name)
    if not values:
        raise InputError(f"{path} needs a column of numbers, such as rainfall, beside lat and lon.")
    notes.append(f"Conditions along each lane, from {path.name}: {', '.join(values)}.")
    return Places(points, list(values), np.column_stack(list(values.values())))
