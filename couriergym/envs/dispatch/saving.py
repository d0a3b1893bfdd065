"""Writes a snapshot as the two tables of a live state, with whatever else its plan depends on."""

import dataclasses
import hashlib
from typing import Any

import numpy as np
import pyarrow as pa

from couriergym.data import order_log
from couriergym.data.files import PathLike, require_unused
from couriergym.data.live.saved import STATE_FILE, SavedFacts
from couriergym.data.new_files import write_new_files
from couriergym.world.actions import CourierStatus
from couriergym.world.city import NONE, CityKind
from couriergym.world.compiled import Array
from couriergym.world.day import MINUTE
from couriergym.world.days.conditions import Conditions
from couriergym.world.days.records import MAX_STOPS, NEVER, Stage
from couriergym.world.streets import StreetMap

_GROUNDS = {CityKind.PLANE: "plane", CityKind.GRID: "grid", CityKind.ROADS: "streets"}
_NOT_AT_WORK = "?"  # in place of the id of a courier who declined, and has gone


def save_snapshot(snapshot: Any, folder: PathLike) -> None:
    files = {
        "orders.csv": order_log.as_csv(_orders(snapshot)),
        "couriers.csv": order_log.as_csv(_couriers(snapshot)),
        order_log.TERMS_FILE: order_log.terms_file(snapshot.terms, True),
        STATE_FILE: _facts(snapshot).as_file(),
    }
    write_new_files(require_unused(folder), files)


def map_digest(streets: StreetMap) -> str:
    return hashlib.sha256(streets.xy.tobytes() + streets.metres.tobytes()).hexdigest()[:16]


def _orders(snapshot: Any) -> dict[str, Any]:
    orders, couriers = snapshot.platforms.orders[0], snapshot.platforms.couriers[0]
    stage, holder = orders["stage"], orders["courier"]
    status = np.array(["", *(each.name.lower() for each in Stage)], object)[stage]
    status[couriers["order"][couriers["status"] == CourierStatus.CARRYING]] = "dropping_off"
    ranks, is_queued = (
        np.zeros(2 * len(orders), int),
        np.arange(MAX_STOPS) < couriers["num_stops"][:, None],
    )
    ranks[couriers["stops"][is_queued]] = np.nonzero(is_queued)[1] + 1
    names = dict(zip(couriers["person"].tolist(), snapshot.courier_ids, strict=True))
    declined_by = [
        ";".join(_listed(names.get(person, _NOT_AT_WORK)) for person in persons[:count])
        for persons, count in zip(
            orders["declined_by"].tolist(), orders["num_declines"], strict=True
        )
    ]
    is_timed = snapshot.platforms.rules["longest_on_board"][0] != NEVER
    is_fresh = is_timed & np.isin(stage, (Stage.FETCHING, Stage.ON_BOARD))
    return {
        "order_id": order_log.id_column(snapshot.order_ids),
        "status": pa.array(status, pa.string()),
        "courier_id": order_log.id_column(snapshot.courier_ids).take(
            pa.array(holder, mask=holder == NONE)
        ),
        "movable": stage == Stage.ASSIGNED,
        "pick_up_stop": pa.array(ranks[::2], mask=ranks[::2] == 0),
        "drop_off_stop": pa.array(ranks[1::2], mask=ranks[1::2] == 0),
        "declined_by": order_log.id_column(np.array(declined_by, object)),
        "restaurant_id": order_log.id_column(snapshot.restaurant_ids[orders["kitchen"]]),
        **_places(snapshot, "restaurant", orders["restaurant"]),
        **_places(snapshot, "customer", orders["customer"]),
        "placed_at": snapshot.placed_at / MINUTE,
        "expected_ready_at": _minutes(snapshot, orders["expected_ready_at"]),
        "promised_at": _minutes(snapshot, orders["promised_at"]),
        "cancelled_at": _minutes(snapshot, orders["ended_at"], stage == Stage.CANCELLED),
        "fresh_until": _minutes(snapshot, orders["fresh_until"], is_fresh),
        "expected_hand_over_minutes": _minutes(snapshot, orders["expected_hand_over"]),
        "tip": orders["tip"],
    }


def _couriers(snapshot: Any) -> dict[str, Any]:
    orders, couriers = snapshot.platforms.orders[0], snapshot.platforms.couriers[0]
    rides_in_vain = couriers["status"] == CourierStatus.FETCHING
    rides_in_vain[orders["courier"][orders["stage"] == Stage.FETCHING]] = False
    return {
        "courier_id": order_log.id_column(snapshot.courier_ids),
        "on_at": _minutes(snapshot, np.minimum(couriers["on_at"], couriers["off_at"])),
        "off_at": _minutes(snapshot, couriers["off_at"]),
        **_places(snapshot, "current", couriers["place"]),
        "free_at": _minutes(snapshot, couriers["expected_free_at"]),
        "sets_off_at": _minutes(snapshot, couriers["sets_off_at"], couriers["num_stops"] > 0),
        "rides_in_vain": rides_in_vain,
        "vehicle": order_log.id_column(snapshot.couriers["vehicle"]),
        "speed_kmh": pa.array(snapshot.speeds_kmh, from_pandas=True),
        "capacity": couriers["capacity"],
    }


def _facts(snapshot: Any) -> SavedFacts:
    platforms, streets, names = snapshot.platforms, snapshot.streets, [*snapshot.vehicles]
    rules, clock, orders = platforms.rules[0], platforms.clocks[0], platforms.orders[0]
    tipped = np.sort(orders[orders["weight"] > 1][["tip", "weight"]])[-1:].tolist()
    tip, weight = tipped[0] if tipped else (Conditions.tip_scale, 2.0)
    traffic = dict(zip(names, rules["traffic"].tolist(), strict=False))
    settings = {
        "tick_seconds": round(float(rules["tick"] * snapshot.unit), 6),
        "tip_scale": float(f"{tip / (weight - 1):.10g}"),
        "traffic": traffic if rules["has_traffic"] else None,
        "vehicles": {n: dataclasses.asdict(v) for n, v in snapshot.vehicles.items() if v} or None,
        "max_speed_kmh": streets and streets.max_speed_kmh,
    }
    return SavedFacts(
        at=float(clock["now"] * snapshot.unit / MINUTE),
        start=snapshot.start and snapshot.start.isoformat(),
        midnight=round(float(rules["time_of_day"] * snapshot.unit), 6),
        origin=snapshot.origin,
        ground=_GROUNDS[rules["kind"]],
        map_name=streets and streets.name,
        map_digest=streets and map_digest(streets),
        settings={name: value for name, value in settings.items() if value is not None},
        top_speeds=dict(zip(names, rules["top_speeds"].tolist(), strict=False)),
        typical_vehicle=names[rules["vehicle"]],
        typical_speed=float(rules["speed"]),
        first_order=int(orders["number"][0]) if len(orders) else 0,
        open_weight=float(clock["open_weight"]),
        moves_left=int(clock["moves_left"]),
        is_first_plan=bool(clock["is_first_plan"]),
    )


def _listed(name: str) -> str:
    return f'"{name}"' if set(name) & set(";|,[]'") else name


def _minutes(snapshot: Any, units: Array, is_given: Any = True) -> pa.Array:
    return pa.array(np.where(is_given, units * snapshot.unit / MINUTE, np.nan), from_pandas=True)


def _places(snapshot: Any, owner: str, places: Array) -> dict[str, Array]:
    """In metres, which come back to the last digit."""
    return {f"{owner}_{axis}": snapshot.platforms.places[axis][0, places] for axis in "xy"}
