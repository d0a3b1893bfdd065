"""A user's table of couriers: their shifts, vehicles, speeds and capacities."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from couriergym.data.days.columns import LIKE_CAPACITY, LIKE_SHIFT, LIKE_SPEED
from couriergym.data.days.places import Places
from couriergym.data.tables.headings import plain_name
from couriergym.data.tables.numbers import Texts
from couriergym.data.tables.table import NO_NUMBER, Table
from couriergym.data.tables.texts import folded
from couriergym.world.day import MAX_CAPACITY, MAX_SPEED_KMH, MIN_SPEED_KMH
from couriergym.world.streets import Floats

VEHICLES = {
    "walking": "walk walker foot onfoot pedestrian apie zufuß",
    "bicycle": "bike cycle pushbike cyclist biker bicicleta bici fahrrad vélo velo",
    "ebike": "electricbike electricbicycle ebicycle pedelec",
    "scooter": "moped escooter electricscooter motorscooter roller",
    "motorcycle": "motorbike moto motor motocicleta motoboy motorrad",
    "car": "auto automobile carro coche voiture pkw sedan suv",
    "van": "minivan cargovan",
}
_VEHICLE_NAMES = {word: name for name, words in VEHICLES.items() for word in (name, *words.split())}
_SPEEDS = {"speed_kmh": ("km/h", 1.0), "speed_mph": ("mph", 1.609344), "speed_mps": ("m/s", 3.6)}
_FASTEST_WALK_KMH, _LONGEST_WALK_METRES, _FASTEST_TOWN_KMH = 8, 2_000, 80


def has_shifts(table: Table) -> bool:
    """A table with no times only describes couriers."""
    if "on_at" in table or "off_at" in table or "courier_id" not in table:
        return True
    return "on_at" not in table.absent and bool(
        table.lookalikes(LIKE_SHIFT) or table.lookalikes("", r"\d:\d\d")
    )


def worked_shifts(table: Table) -> Table:
    if "shift_status" not in table:
        return table
    missed = table.matches("shift_status", r"^(cancel|absent|no.?show)")
    return table.without(missed, "that are shifts which nobody worked")


def row_ids(table: Table, column: str) -> Texts:
    """Rows with no id are numbered from 1, or named after their lines if others have one."""
    if column not in table:
        table.notes.append(f"{table.path.name} has no {column}, so its rows are numbered from 1.")
        return np.arange(1, len(table) + 1).astype(str).astype(object)
    ids = table.optional_ids(column)
    table.note(blank := ids == "", f"have no {column}, and are named after their lines")
    ids[blank] = [f"line-{line}" for line in table.cells.index[blank]]
    return ids


def read_vehicles(table: Table) -> Texts:
    """Our name for each usual spelling, and any other name in lower case."""
    if "vehicle" not in table:
        return table.optional_ids("vehicle")
    codes, words = pd.factorize(table.optional_ids("vehicle"))
    names = [_VEHICLE_NAMES.get(plain_name(folded(word)), word.lower()) for word in words]
    names = ["" if name in NO_NUMBER else name for name in names]
    if changes := [
        f"'{w}' as {n}" for w, n in zip(words, names, strict=True) if n and w.lower() != n
    ]:
        table.notes.append(f"{table.path.name}: vehicles are read so: {', '.join(changes):.300}.")
    return np.array(names, object)[codes]


def read_couriers(table: Table, starts: Places | None, trip_metres: Floats) -> pd.DataFrame:
    """A row for each of the table's, with NaN for what it does not say."""
    has_speed = any(name in table or name in table.absent for name in (*_SPEEDS, "speed"))
    table.refuse_lookalikes(
        {"capacity": LIKE_CAPACITY} | ({} if has_speed else {"speed_kmh": LIKE_SPEED})
    )
    table.refuse_lookalikes({"vehicle": ""}, f"^({'|'.join(VEHICLES)}|bike|motorbike|moped)$")
    vehicle, capacity = read_vehicles(table), table.optional("capacity", 1, np.inf)
    table.refuse("capacity", capacity % 1 > 0, "is not a whole number of orders")
    table.note(capacity > MAX_CAPACITY, f"carry {MAX_CAPACITY} orders, which is the most")
    facts: dict[str, Any] = {
        "ids": row_ids(table, "courier_id"),
        "vehicle": pd.Series(vehicle).where(vehicle != ""),
    }
    facts |= {
        "speed_kmh": _speeds(table, vehicle, trip_metres),
        "capacity": capacity.clip(1, MAX_CAPACITY),
    }
    facts["x"] = facts["y"] = np.full(len(table), np.nan)
    if starts and starts.table is table:
        starts.refuse_stray(starts.stray)
        facts["x"], facts["y"] = starts.xy.T
    return pd.DataFrame(facts)


def _speeds(table: Table, vehicle: Texts, trip_metres: Floats) -> Floats:
    column = next((name for name in _SPEEDS if name in table), "speed")
    unit, kmh_per_unit = _SPEEDS.get(column, _SPEEDS["speed_kmh"])
    kmh = table.optional(column, 0, np.inf, unit) * kmh_per_unit
    if column == "speed" and np.isfinite(kmh).any() and not table.matches(column, "[hs]$").any():
        walk = vehicle == "walking"
        usual = np.nanmedian(kmh[~walk]) if np.isfinite(kmh[~walk]).any() else np.nan
        # A fleet that rides, or whose trips are too long to walk, is not as slow as a walker.
        rides = (vehicle[~walk] != "").any() or np.quantile(trip_metres, 0.9) > _LONGEST_WALK_METRES
        in_doubt = usual > _FASTEST_TOWN_KMH or (usual < _FASTEST_WALK_KMH and not rides)
        advice = f"has no unit. Name it with --column, as one of {', '.join(_SPEEDS)}"
        table.refuse(column, np.isfinite(kmh) & in_doubt, advice, ask=True)
        unit, kmh_per_unit = _SPEEDS["speed_mps" if usual < _FASTEST_WALK_KMH else "speed_kmh"]
        table.notes.append(f"{table.path.name}: '{table.headings[column]}' is read as {unit}.")
        kmh = kmh * kmh_per_unit
    strange = (kmh < MIN_SPEED_KMH) | (kmh > MAX_SPEED_KMH)
    table.refuse(column, strange, f"is not from {MIN_SPEED_KMH} to {MAX_SPEED_KMH} km/h")
    return kmh


def with_facts(own: pd.DataFrame, by_id: pd.DataFrame) -> dict[str, NDArray[Any]]:
    """The fields of `Couriers`: from a row for each shift, or else from its courier's id."""
    rows, columns = by_id.index.get_indexer(own["ids"]) if len(by_id) else None, {}
    for name in "vehicle", "speed_kmh", "capacity", "x", "y":
        values = own[name].to_numpy(object) if name in own else np.full(len(own), np.nan)
        if rows is not None and name in by_id:
            values = np.where(
                pd.isna(values) & (rows >= 0), by_id[name].to_numpy(object)[rows], values
            )
        columns[name] = np.where(
            pd.isna(values), "" if name == "vehicle" else np.nan, values.astype(object)
        )
    xy = np.column_stack([columns.pop("x"), columns.pop("y")]).astype(float)
    return (
        columns | {"xy": xy} | {name: own[name].to_numpy() for name in ("ids", "on_at", "off_at")}
    )


def read_shifts(
    table: Table, times: Mapping[str, Floats], facts: pd.DataFrame, by_id: pd.DataFrame
) -> dict[str, NDArray[Any]]:
    on_at, off_at = times["on_at"], times["off_at"]
    table.refuse("off_at", off_at < on_at, "is before the shift begins")
    table = table.without(off_at == on_at, "that are shifts of no length")
    shifts = facts.assign(on_at=on_at, off_at=off_at)[off_at > on_at]
    if not shifts["ids"].is_unique:
        earlier_end = shifts.sort_values("on_at", kind="stable").groupby("ids")["off_at"].shift()
        overlaps = (shifts["on_at"] < earlier_end.sort_index()).to_numpy()
        table.refuse("on_at", overlaps, "is during another shift of the same courier")
    return with_facts(shifts, by_id)
