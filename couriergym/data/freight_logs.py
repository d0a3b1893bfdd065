"""Reads a broker's folder: orders.csv, offers.csv and, if it is there, places.csv."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from couriergym.data.days.folders import find_table
from couriergym.data.files import PathLike
from couriergym.data.tables.headings import EXTRA
from couriergym.data.tables.numbers import are_numbers
from couriergym.data.tables.table import Table, read_table
from couriergym.data.tables.texts import as_ids
from couriergym.data.tables.timeline import Timeline, TimeOptions, read_timeline
from couriergym.data.tables.untidy import read_usable_rows, without_copies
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
_NEEDED = [f"{end}_{axis}" for end in ("origin", "destination") for axis in _AXES]
_NEEDED += ["placed_at", "deadline", "fallback_rate"]
_LOOKALIKES = {"refrigerated": "refrig|reefer", "hazardous": r"\bhaz", "closed_at": "closed|booked"}


def read_market(
    folder: PathLike,
    columns: Mapping[str, str],
    options: TimeOptions,
    skip_bad_rows: bool | None = None,
) -> Market:
    """`columns` maps our names to the files' headings."""
    folder, tables = user_path(folder), []
    for name in columns:
        check_choice("column", name, ORDER_COLUMNS | OFFER_COLUMNS)
    for stem, known in {"orders": ORDER_COLUMNS, "offers": OFFER_COLUMNS}.items():
        if (path := find_table(folder, stem)) is None:
            raise InputError(f"{folder} has no {stem}.csv, .tsv, .xlsx or .parquet.")
        own = {name: heading for name, heading in columns.items() if name in known}
        table = read_table(path, known, own, skip_bad_rows=skip_bad_rows)
        tables.append(without_copies(table, "order_id" if stem == "orders" else ""))
    lacking = tables[0].lacking("order_id", *_NEEDED), tables[1].lacking(*OFFER_COLUMNS)
    if any(lacking):
        raise InputError(" ".join(lacking).strip())
    tables[0].refuse_lookalikes(_LOOKALIKES, r"^(\d|y|true)")
    return read_usable_rows(partial(_market, options), *tables, skip=skip_bad_rows)


def _market(options: TimeOptions, table: Table, offers: Table) -> Market:
    stages = ["placed_at", "deadline", "closed_at"]
    timeline = read_timeline(options, (table, stages), (offers, ["offered_at"]))
    orders = _orders(table, timeline)
    table.refuse("order_id", pd.Index(orders.ids).duplicated(), "is there twice")
    if len(orders) < 2:
        raise InputError(f"{table.path} needs at least 2 orders: an earlier and a later one.")
    placed_at = timeline.seconds["placed_at"]
    window = timeline.seconds["deadline"] - placed_at
    open_for = np.fmin(timeline.seconds.get("closed_at", np.nan) - placed_at, window)
    table.refuse("closed_at", open_for < 0, "is before the order is placed")

    offered = as_ids(offers.texts("order_id", allow_blank=False))[0]
    owner = pc.index_in(offered, pa.array(orders.ids, offered.type)).fill_null(-1).to_numpy()
    offers.refuse("order_id", owner < 0, f"is not in {table.path.name}")
    crowded = np.bincount(owner)[owner] > MAX_OFFERS_PER_ORDER
    offers.refuse("order_id", crowded, f"has over {MAX_OFFERS_PER_ORDER:,} offers")
    rate, after = _amounts(offers, "rate"), timeline.seconds["offered_at"] - placed_at[owner]
    offers.refuse("offered_at", after < 0, "is before its order is placed")
    late = after > open_for[owner]

    offers.note(late, "came after their order closed: not used")
    table.note(open_for < window, "were closed early")
    notes = table.report() + offers.report()
    by_time = np.argsort(placed_at, kind="stable")
    at, owner = after / window[owner], by_time.argsort()[owner]
    kept = np.lexsort((at, owner))
    kept = kept[~late[kept]]
    closed_at = (open_for / window)[by_time]
    every = Shipments(orders.part(by_time), closed_at, owner[kept], at[kept], rate[kept])
    cut = int(len(every) * (1 - LATER_SHARE))
    notes.append(f"The first {cut:,} shipments are to learn from, the rest to score on.")
    earlier, later = Period(every.between(0, cut)), Period(every.between(cut, len(every)))
    return Market(earlier, later, _places(table.path.parent, notes), tuple(notes))


def read_orders(path: PathLike, columns: Mapping[str, str], options: TimeOptions) -> Orders:
    """New orders, in the file's order."""
    renames = {n: h for n, h in columns.items() if n in ORDER_COLUMNS and n != "closed_at"}
    table = read_table(path, ORDER_COLUMNS, renames)
    table.require(*_NEEDED)
    return _orders(table, read_timeline(options, (table, ["placed_at", "deadline"])))


def _orders(table: Table, timeline: Timeline) -> Orders:
    if timeline.kind != "timestamp":
        heading = table.headings["placed_at"]
        raise InputError(f"{table.path}: '{heading}' needs dates, as in 2024-07-29 17:30.")
    placed_at = timeline.seconds["placed_at"]
    hours = (timeline.seconds.get("deadline", np.nan) - placed_at) / HOUR
    table.refuse("deadline", ~(hours > 0), "is not a time after the order is placed")
    numbered = np.arange(1, len(table) + 1).astype(str).astype(object)
    return Orders(
        table.ids("order_id") if "order_id" in table else numbered,
        _points(table, "origin_"),
        _points(table, "destination_"),
        placed_at + timeline.utc_offsets,
        hours,
        table.flags("refrigerated"),
        table.flags("hazardous"),
        _amounts(table, "fallback_rate"),
    )


def _points(table: Table, prefix: str) -> Array:
    lon, lat = table.numbers(f"{prefix}lon", -180, 180), table.numbers(f"{prefix}lat", -90, 90)
    return np.column_stack([lon, lat])


def _amounts(table: Table, column: str) -> Array:
    amounts = table.money(column)
    table.refuse(column, ~(amounts > 0), "is not an amount above 0")
    return amounts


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
