"""A table with a row for each order, and the same columns whether it was logged or simulated.

The stages are seconds since placing, and NaN where not recorded.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from couriergym.world.calibration.parameters import bands_of, promises_of
from couriergym.world.day import HOUR, MAX_SECONDS, Day, Outcome, seconds_past_midnight
from couriergym.world.history import History
from couriergym.world.streets import Floats
from couriergym.world.what_ifs import straight_km

FEWEST = 30  # orders, from which anything is fitted
_STAGES = {"ready": "ready_at", "arrived": "arrived_at", "picked_up": "picked_up_at"}


def logged(days: Sequence[Day]) -> pd.DataFrame:
    return pd.concat([_table(day) for day in days], ignore_index=True)


def as_logged(day: Day, outcome: Outcome) -> Day:
    """A simulated day, as a platform would record it."""
    stages = {
        name: getattr(outcome, name) for name in ("arrived_at", "picked_up_at", "delivered_at")
    }
    history = History.of(len(day.orders), ready_at=day.orders.ready_at, **stages)
    return dataclasses.replace(day, history=history)


def has(orders: pd.DataFrame, *columns: str) -> bool:
    """Whether enough orders have all of these."""
    return bool(orders[list(columns)].notna().all(axis=1).sum() >= FEWEST)


def _table(day: Day) -> pd.DataFrame:
    orders, history = day.orders, day.history or History.of(len(day.orders))
    # A customer who ordered ahead waited as long as they chose to.
    placed_at = np.where(np.isnan(orders.ordered_at), orders.placed_at, np.nan)
    ready_at = orders.ready_at if day.history is None else history.ready_at
    stages = {name: getattr(history, at) - placed_at for name, at in _STAGES.items()}
    total = history.delivered_at - placed_at
    rode = dict(zip(day.couriers.ids, day.couriers.vehicle, strict=True))
    by_courier = np.array([rode.get(name, "") for name in history.courier_id], object)
    return pd.DataFrame(
        {
            "restaurant": day.restaurants.ids[orders.restaurant],
            "vehicle": np.where(history.vehicle == "", by_courier, history.vehicle),
            "km": straight_km(day),
            **bands_of(day),
            "clock": (orders.placed_at + seconds_past_midnight(day)) / HOUR,
            "promise": promises_of(day),
            "expected": orders.expected_ready_at - placed_at,
            **stages,
            "ready": np.maximum(ready_at - placed_at, 0),
            "delivered": np.where(total > 0, total, np.nan),
            "hand_over": orders.hand_over,
            "is_direct": _is_direct(history),
            "declines": history.declines,
            "trip_km": history.trip_km,
            "time_step": day.terms.time_step,
        }
    )


def _is_direct(history: History) -> Floats:
    """1 if its courier made no other stop from its pick-up to its delivery; NaN if unknown."""
    known = (history.courier_id != "") & (history.delivered_at >= history.picked_up_at)
    apart = np.unique(history.courier_id[known], return_inverse=True)[1] * 2 * MAX_SECONDS
    start, end = apart + history.picked_up_at[known], apart + history.delivered_at[known]
    stops, is_direct = np.sort(np.concatenate([start, end])), np.full(len(history), np.nan)
    is_direct[known] = np.searchsorted(stops, end, "right") - np.searchsorted(stops, start) == 2
    return is_direct
