"""The arrays of an observation and of an action. Each is one record, with a field for each part."""

from typing import NamedTuple

import numpy as np

from couriergym.envs.dispatch.candidates import CAP
from couriergym.envs.dispatch.scenario import Scenario
from couriergym.world.compiled import Array
from couriergym.world.day import HOUR
from couriergym.world.days.records import MAX_STOPS, RECENT_ORDERS

DAY_COLUMNS = ("hour_sine", "hour_cosine", "idle_couriers", "waiting_orders", "open_orders")
ORDER_COLUMNS = (
    *("waiting", "movable", "on_board"),
    *("age", "until_ready", "until_promised", "until_expected", "trip_time", "tip", "declines"),
    *("restaurant_x", "restaurant_y", "customer_x", "customer_y"),
)
COURIER_COLUMNS = (
    *("idle", "can_move", "free_in", "sets_off_in", "busy_for", "shift_left"),
    *("load", "capacity", "num_stops", "speed", "x", "y", "end_x", "end_y"),
)
PAIR_COLUMNS = ("added_delay", "ride_time")
RESTAURANT_COLUMNS = ("x", "y", "recent_orders")
COLUMNS = {
    "day": DAY_COLUMNS,
    "orders": ORDER_COLUMNS,
    "couriers": COURIER_COLUMNS,
    "pairs": PAIR_COLUMNS,
    "restaurants": RESTAURANT_COLUMNS,
}
MOST_BY_DEFAULT = 512
_PADDING = 8


class Observation(NamedTuple):
    """One world's, as views of its record."""

    day: Array
    orders: Array
    couriers: Array
    pairs: Array
    restaurants: Array
    order_mask: Array
    courier_mask: Array
    restaurant_mask: Array
    allowed: Array  # the order could go to the courier
    assigned: Array  # it is with the courier now


class ActionParts(NamedTuple):
    scores: Array
    postpone: Array
    refuse: Array
    offer: Array
    sequence: Array  # the places of an order's pick-up and drop-off in its queue, from 1
    move: Array  # 0 to stay, or a restaurant's row, from 1


class Rows(NamedTuple):
    """What each row of an observation stands for; NONE for padding."""

    orders: Array
    couriers: Array
    kitchens: Array


OBSERVATION_BOUNDS = {
    name: (-CAP, CAP) if name in COLUMNS else (0, 1) for name in Observation._fields
}
ACTION_CHOICES = {
    "postpone": 2,
    "refuse": 2,
    "offer": 2,
    "sequence": MAX_STOPS + 1,
    "move": RECENT_ORDERS + 1,
}


def observation_type(orders: int, couriers: int) -> np.dtype[np.void]:
    rows = {"day": (), "orders": (orders,), "couriers": (couriers,), "pairs": (orders, couriers)}
    rows["restaurants"] = (RECENT_ORDERS,)
    masks = {
        "order_mask": rows["orders"],
        "courier_mask": rows["couriers"],
        "restaurant_mask": rows["restaurants"],
        "allowed": rows["pairs"],
        "assigned": rows["pairs"],
    }
    numbers = [(name, np.float32, (*rows[name], len(names))) for name, names in COLUMNS.items()]
    return np.dtype(
        [*numbers, *((name, np.int8, size) for name, size in masks.items())], align=True
    )


def action_type(orders: int, couriers: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("scores", np.float32, (orders, couriers)),
            *((name, np.int8, (orders,)) for name in ("postpone", "refuse", "offer")),
            ("sequence", np.int64, (orders, 2)),
            ("move", np.int64, (couriers,)),
        ],
        align=True,
    )


def default_sizes(scenario: Scenario) -> tuple[int, int]:
    """Room for the orders of the busiest hour, and the couriers at work in it."""
    orders = couriers = 1
    for number in range(scenario.num_days or 3):
        day = scenario.day(number, 0).day
        placed_at, shifts = day.orders.placed_at, day.couriers
        orders = max(orders, _most_at_once(placed_at, placed_at + HOUR))
        couriers = max(couriers, _most_at_once(shifts.on_at, shifts.off_at + HOUR))
    sizes = (min(-(-count // _PADDING) * _PADDING, MOST_BY_DEFAULT) for count in (orders, couriers))
    return next(sizes), next(sizes)


def _most_at_once(starts: Array, ends: Array) -> int:
    ended = np.sort(ends).searchsorted(np.sort(starts))
    return int((np.arange(1, len(starts) + 1) - ended).max())
