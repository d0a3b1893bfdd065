"""The order-log format, which simulations write and which replays and forecasts read."""

from __future__ import annotations

import datetime
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from couriergym.data.files import guarded
from couriergym.data.new_files import write_new_files
from couriergym.data.tables.numbers import Texts
from couriergym.data.user_files import file_size
from couriergym.errors import InputError
from couriergym.world.day import MINUTE, Day, Outcome, Terms
from couriergym.world.streets import Floats, unproject

VERSION = 1
TERMS_FILE = "terms.json"
OUTCOME_TIMES = ("assigned_at", "arrived_at", "picked_up_at", "delivered_at")

MAX_TERMS_BYTES = 1 << 20


class SavedTerms(NamedTuple):
    terms: Terms
    time_unit: str | None = None  # of the log's plain numbers
    is_ours: bool = False  # `write_order_log` wrote it
    is_log: bool = True  # as `Day.is_log`


def read_terms(folder: Path) -> SavedTerms:
    """What was saved with a log, or the defaults."""
    path = folder / TERMS_FILE
    if not path.exists():
        return SavedTerms(Terms())
    file_size(path, MAX_TERMS_BYTES)
    try:
        saved = json.loads(path.read_bytes())
        if saved["version"] != VERSION:
            raise ValueError(f"its version is {saved['version']!r}, not {VERSION}")
        is_log = saved.get("is_log") is not False
        return SavedTerms(Terms(**saved["terms"]), saved.get("time_unit"), True, is_log)
    except (OSError, ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} does not hold a version and usable terms: {error}") from error


def write_order_log(day: Day, outcome: Outcome, folder: str | os.PathLike[str]) -> None:
    """Write orders.csv, couriers.csv and terms.json: a folder that `open_day` reads again."""
    orders, couriers = day.orders, day.couriers
    log = {
        "order_id": id_column(orders.ids),
        "placed_at": time_column(day.start, orders.placed_at),
        "ready_at": time_column(day.start, orders.ready_at),
        "promised_at": time_column(day.start, orders.promised_at),
        "restaurant_id": id_column(day.restaurants.ids).take(orders.restaurant),
        **_places(day, "restaurant", day.restaurants.xy[orders.restaurant]),
        **_places(day, "customer", orders.xy),
        "tip": orders.tip,
        "courier_id": id_column(couriers.ids).take(
            pa.array(outcome.courier, mask=~outcome.delivered)
        ),
        **{name: time_column(day.start, getattr(outcome, name)) for name in OUTCOME_TIMES},
    }
    if any(orders.address):
        log["address"] = id_column(orders.address)
    if np.isfinite(orders.hand_over).any():
        log["hand_over_minutes"] = pa.array((orders.hand_over / MINUTE).round(4), from_pandas=True)
    expected = orders.expected_ready_at
    if not day.is_log and np.isnan(expected).all():
        expected = orders.ready_at
    optional = {"expected_ready_at": expected, "cancelled_at": orders.cancelled_at}
    optional["ordered_ahead_at"] = orders.ordered_at
    log |= {
        name: time_column(day.start, at) for name, at in optional.items() if np.isfinite(at).any()
    }
    shifts = {
        "courier_id": id_column(couriers.ids),
        "on_at": time_column(day.start, couriers.on_at),
        "off_at": time_column(day.start, couriers.off_at),
        **_places(day, "start", couriers.xy),
    }
    if any(couriers.vehicle):
        shifts["vehicle"] = id_column(couriers.vehicle)
    for name in "speed_kmh", "capacity":
        if np.isfinite(own := getattr(couriers, name)).any():
            shifts[name] = pa.array(own, from_pandas=True)
    tables = {"orders.csv": as_csv(log), "couriers.csv": as_csv(shifts)}
    write_new_files(folder, tables | {TERMS_FILE: terms_file(day.terms, day.is_log)})


def terms_file(terms: Terms, is_log: bool) -> bytes:
    saved = {"version": VERSION, "time_unit": "minutes", "is_log": is_log, "terms": asdict(terms)}
    return json.dumps(saved, indent=2).encode() + b"\n"


def id_column(ids: Texts) -> pa.Array:
    return pa.array(map(guarded, ids), pa.string())


def _places(day: Day, owner: str, xy: Floats) -> dict[str, Floats]:
    if day.origin is None:
        return {f"{owner}_x": xy[:, 0], f"{owner}_y": xy[:, 1]}
    lat, lon = unproject(xy, day.origin)
    return {f"{owner}_lat": lat.round(8), f"{owner}_lon": lon.round(8)}


def time_column(start: datetime.datetime | datetime.time | None, seconds: Floats) -> pa.Array:
    """In the manner that the day's times came in: minutes, clock times or timestamps."""
    blank = np.isnan(seconds)
    if start is None:
        return pa.array((seconds / MINUTE).round(4), mask=blank)
    whole = np.nan_to_num(seconds).round().astype(np.int64)
    if isinstance(start, datetime.time):  # hours count on past 24, so the day is never in doubt
        whole += start.hour * 3_600 + start.minute * 60 + start.second
        whole = np.where(whole < 0, whole % 86_400, whole)  # ordered on the day before
        parts = (pa.array(p, mask=blank) for p in (whole // 3_600, whole // 60 % 60, whole % 60))
        return pc.binary_join_element_wise(
            *(pc.utf8_lpad(p.cast("str"), 2, "0") for p in parts), ":"
        )
    stamps = (pd.Timestamp(start) + pd.to_timedelta(whole, unit="s")).as_unit("s")
    wall = stamps.tz_localize(None)
    texts = pa.array(wall.to_numpy(), mask=blank).cast("str")
    if start.tzinfo is None:
        return texts
    codes, offsets = pd.factorize(wall - stamps.tz_convert(None))
    gaps = offsets.to_pytimedelta()  # `timezone` takes pandas 2's own for zero
    zones = [datetime.time(tzinfo=datetime.timezone(gap)).isoformat()[8:] for gap in gaps]
    return pc.binary_join_element_wise(texts, pa.array(zones).take(codes), "")


def as_csv(columns: dict[str, Any]) -> bytes:
    rows = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.table(columns), rows, pyarrow.csv.WriteOptions(include_header=False))
    return ",".join(columns).encode() + b"\n" + bytes(rows.getvalue())
