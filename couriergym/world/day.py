"""A day of orders and shifts to dispatch, and what came of it.

Times are seconds from the day's start, and places are metres east and north. Arrays are read-only
copies of what was given, so environments can share a day.
"""

from __future__ import annotations

import datetime
import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from couriergym.errors import InputError, check_flag, check_number
from couriergym.world.city import NONE
from couriergym.world.history import History
from couriergym.world.streets import Floats, LatLon, StreetMap

Ids = NDArray[np.object_]  # of str
Indices = NDArray[np.int64]

MINUTE, HOUR, DAY = 60.0, 3_600.0, 86_400.0
MAX_DAYS = 366
MAX_SECONDS = MAX_DAYS * DAY
MAX_ORDERS = 5_000_000
MAX_SHIFTS = 1_000_000
MAX_CAPACITY = 32
MAX_HAND_OVER = HOUR
MIN_SPEED_KMH, MAX_SPEED_KMH = 1, 150


def _absent() -> Any:
    """An optional column that was left out."""
    return np.zeros(0)


@dataclass(frozen=True)
class Terms:
    """The platform's rules. Every duration is in seconds."""

    metres_per_minute: float = 320.0  # in a straight line; a street map has its own times
    time_step: float = 1.0  # one unit of the clock: each leg of travel rounds up to it
    pick_up_service: float = 4 * MINUTE  # half before the event and half after
    drop_off_service: float = 4 * MINUTE
    target_click_to_door: float = 40 * MINUTE
    max_click_to_door: float = 90 * MINUTE
    pay_per_order: float = 10.0
    pay_per_hour: float = 15.0  # guaranteed: a shift earns the larger of the two
    capacity: int = 4  # orders on board
    one_restaurant_bundles: bool = False
    pay_per_km: float = 0.0  # of an order's trip, on top of `pay_per_order`
    max_time_on_board: float | None = None

    def __post_init__(self) -> None:
        for name, low, high in (
            ("metres_per_minute", 1, 100_000),
            ("time_step", 1, 3_600),
            ("pick_up_service", 0, 3_600),
            ("drop_off_service", 0, 3_600),
            ("target_click_to_door", 1, int(DAY)),
            ("max_click_to_door", 1, int(DAY)),
            ("pay_per_order", 0, np.inf),
            ("pay_per_hour", 0, np.inf),
            ("pay_per_km", 0, np.inf),
        ):
            object.__setattr__(self, name, check_number(name, getattr(self, name), low, high))
        if self.max_time_on_board is not None:
            longest = check_number("max_time_on_board", self.max_time_on_board, 60, int(DAY))
            object.__setattr__(self, "max_time_on_board", longest)
        capacity = check_number("capacity", self.capacity, 1, MAX_CAPACITY, whole=True)
        object.__setattr__(self, "capacity", capacity)
        check_flag("one_restaurant_bundles", self.one_restaurant_bundles)


@dataclass(frozen=True, eq=False)
class Restaurants:
    ids: Ids
    xy: Floats

    def __post_init__(self) -> None:
        _freeze(self, ids=object, xy=float)
        _require(self, _is_finite(self.xy), "has no finite place")
        _require_unique_ids(self)

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False)
class Orders:
    """Sorted by `placed_at`."""

    ids: Ids
    restaurant: Indices
    xy: Floats  # the customer
    placed_at: Floats
    ready_at: Floats
    promised_at: Floats
    tip: Floats
    address: Ids = field(default_factory=_absent)  # blank where unknown
    # From arriving at the customer to leaving; NaN for the terms' `drop_off_service`.
    hand_over: Floats = field(default_factory=_absent)
    # Each of these is NaN where it does not apply: the platform's estimate when the order came in;
    # a cancellation, before any pick-up; and when an order released at `placed_at` was made ahead.
    expected_ready_at: Floats = field(default_factory=_absent)
    cancelled_at: Floats = field(default_factory=_absent)
    ordered_at: Floats = field(default_factory=_absent)

    def __post_init__(self) -> None:
        check_number("the number of orders", len(self), 1, MAX_ORDERS, whole=True)
        optional = dict.fromkeys(("expected_ready_at", "cancelled_at", "ordered_at"), float)
        _fill_blanks(self, address=object, hand_over=float, **optional)
        times = {"placed_at": float, "ready_at": float, "promised_at": float}
        door = {"address": object, "hand_over": float, **optional}
        _freeze(self, ids=object, restaurant=np.int64, xy=float, tip=float, **times, **door)
        _require(self, _is_finite(self.xy), "has no finite place")
        _require_within_the_day(self, *times)
        _require(
            self,
            np.append(True, self.placed_at[1:] >= self.placed_at[:-1]),
            "is not in order of placed_at",
        )
        _require(self, self.ready_at >= self.placed_at, "is ready before it is placed")
        _require(self, self.promised_at >= self.placed_at, "is promised before it is placed")
        for name in "expected_ready_at", "cancelled_at":
            strange = (getattr(self, name) < self.placed_at) | (getattr(self, name) > MAX_SECONDS)
            _require(self, ~strange, f"needs {name} from placed_at to {MAX_SECONDS:,.0f} seconds")
        _require(self, np.isfinite(self.tip) & (self.tip >= 0), "needs a finite tip of 0 or more")
        strange = (self.hand_over < 0) | (self.hand_over > MAX_HAND_OVER)
        _require(self, ~strange, f"needs hand_over from 0 to {MAX_HAND_OVER:,.0f} seconds")
        _require_unique_ids(self)

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False)
class Couriers:
    """One row per shift, so ids may repeat. A courier index elsewhere is a row of this table."""

    ids: Ids
    xy: Floats  # where the shift starts
    on_at: Floats
    off_at: Floats
    vehicle: Ids = field(default_factory=_absent)  # its name, or blank
    # NaN for the vehicle's own:
    speed_kmh: Floats = field(default_factory=_absent)
    capacity: Floats = field(default_factory=_absent)

    def __post_init__(self) -> None:
        check_number("the number of shifts", len(self), 1, MAX_SHIFTS, whole=True)
        vehicles = {"vehicle": object, "speed_kmh": float, "capacity": float}
        _fill_blanks(self, **vehicles)
        _freeze(self, ids=object, xy=float, on_at=float, off_at=float, **vehicles)
        strange = (self.speed_kmh < MIN_SPEED_KMH) | (self.speed_kmh > MAX_SPEED_KMH)
        _require(self, ~strange, f"needs speed_kmh from {MIN_SPEED_KMH} to {MAX_SPEED_KMH}")
        strange = abs(self.capacity - self.capacity.round().clip(1, MAX_CAPACITY)) > 0
        _require(self, ~strange, f"needs a whole capacity from 1 to {MAX_CAPACITY}")
        _require(self, _is_finite(self.xy), "has no finite place")
        _require_within_the_day(self, "on_at", "off_at")
        _require(self, self.off_at >= self.on_at, "goes off before coming on")

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False, repr=False)
class Day:
    name: str
    terms: Terms
    restaurants: Restaurants
    orders: Orders
    couriers: Couriers
    origin: LatLon | None = None  # where xy is (0, 0), if the day has a place on Earth
    start: datetime.datetime | datetime.time | None = None  # second 0, as far as it is known
    streets: StreetMap | None = None  # shares the day's xy
    notes: tuple[str, ...] = ()  # sentences on how the input was read
    is_grubhub: bool = False
    is_log: bool = False  # its ready and hand-over times are outcomes, which nobody knew ahead
    history: History | None = None  # what its log recorded of each order

    def __post_init__(self) -> None:
        restaurant = self.orders.restaurant
        known = (restaurant >= 0) & (restaurant < len(self.restaurants))
        _require(self.orders, known, "has a restaurant index that is out of range")
        object.__setattr__(self, "notes", tuple(self.notes))

    @property
    def hand_over(self) -> Floats:
        """Each order's time at the door."""
        own = self.orders.hand_over
        return np.where(np.isnan(own), self.terms.drop_off_service, own)

    def __repr__(self) -> str:
        return (
            f"Day({self.name!r}, {len(self.orders)} orders, {len(self.restaurants)} restaurants, "
            f"{len(self.couriers)} shifts)"
        )


@dataclass(frozen=True, eq=False)
class Legs:
    """Every movement. One courier's rows are in time order; couriers may be interleaved.

    Each trip has its leg to the restaurant, even of zero length. A leg to a restaurant with no
    pick-up is repositioning.
    """

    courier: Indices
    departed_at: Floats
    arrived_at: Floats
    to_restaurant: Indices  # or NONE
    to_order: Indices  # or NONE
    metres: Floats = field(default_factory=_absent)
    vehicle_cost: Floats = field(default_factory=_absent)

    def __post_init__(self) -> None:
        indices = dict.fromkeys(("courier", "to_restaurant", "to_order"), np.int64)
        _fill_blanks(self, metres=float, vehicle_cost=float)
        _freeze(
            self, departed_at=float, arrived_at=float, metres=float, vehicle_cost=float, **indices
        )
        _require(self, self.courier >= 0, "has no courier")
        _require(self, self.arrived_at >= self.departed_at, "does not arrive after it departs")
        one_end = (self.to_restaurant >= 0) != (self.to_order >= 0)
        _require(self, one_end, "must go to either a restaurant or an order")

    def __len__(self) -> int:
        return len(self.courier)


@dataclass(frozen=True, eq=False)
class Outcome:
    """A row for each of a day's orders; undelivered ones have courier NONE and NaN times.

    A bundle is the orders that one courier picks up at one time. It counts as assigned when the
    last of them is.
    """

    courier: Indices
    assigned_at: Floats
    arrived_at: Floats  # at the restaurant
    picked_up_at: Floats
    delivered_at: Floats
    legs: Legs
    cancelled: NDArray[np.bool_] = field(default_factory=_absent)
    declines: Indices = field(default_factory=_absent)  # offers of it that couriers turned down
    trip_metres: Floats = field(default_factory=_absent)  # straight to the customer, as paid

    def __post_init__(self) -> None:
        optional = {"cancelled": bool, "declines": np.int64, "trip_metres": float}
        for name in optional:
            if np.size(getattr(self, name)) == 0:
                object.__setattr__(self, name, np.zeros(np.size(self.courier)))
        times = dict.fromkeys(("assigned_at", "arrived_at", "picked_up_at", "delivered_at"), float)
        _freeze(self, courier=np.int64, **times, **optional)
        agreed = self.delivered == np.isfinite(self.delivered_at)
        _require(self, agreed, "needs both a courier and delivered_at, or neither")
        in_sequence = np.maximum(self.assigned_at, self.arrived_at) <= self.picked_up_at
        in_sequence &= self.picked_up_at <= self.delivered_at
        _require(self, in_sequence | ~self.delivered, "has times that are missing or out of order")

    @property
    def delivered(self) -> NDArray[np.bool_]:
        return self.courier >= 0

    def bundles(self) -> tuple[Indices, Indices]:
        """The delivered orders by courier, pick-up and drop-off, and where each bundle begins."""
        orders = np.lexsort((self.delivered_at, self.picked_up_at, self.courier))
        orders = orders[self.delivered[orders]]
        new_courier = np.diff(self.courier[orders], prepend=NONE) != 0
        new_pick_up = np.diff(self.picked_up_at[orders], prepend=-np.inf) != 0
        return orders, np.flatnonzero(new_courier | new_pick_up)


def seconds_past_midnight(day: Day) -> float:
    """At the day's second 0; none, if its time of day is not known."""
    start = day.start
    return 0.0 if start is None else start.hour * HOUR + start.minute * MINUTE + start.second


@functools.lru_cache(8)
def _blanks(count: int, dtype: Any) -> NDArray[Any]:
    return _frozen([""] * count if dtype is object else np.full(count, np.nan), dtype)


def _fill_blanks(table: Any, **types: Any) -> None:
    for name, dtype in types.items():
        if np.size(getattr(table, name)) == 0:
            object.__setattr__(table, name, _blanks(len(table), dtype))


def _freeze(table: Any, **types: Any) -> None:
    rows = np.size(getattr(table, next(iter(types))))
    for name, dtype in types.items():
        label, given = f"{type(table).__name__}.{name}", getattr(table, name)
        try:
            values = given if _is_frozen(given, dtype) else _frozen(given, dtype)
        except (TypeError, ValueError) as error:
            raise InputError(f"{label} cannot be used: {error}") from error
        shape = (rows, 2) if name == "xy" else (rows,)
        if values.shape != shape:
            raise InputError(f"{label} must have shape {shape}, not {values.shape}")
        object.__setattr__(table, name, values)


def _is_frozen(column: Any, dtype: Any) -> bool:
    """Whether another table has made it, so that it can be shared."""
    is_own = isinstance(column, np.ndarray) and column.base is None and not column.flags.writeable
    if not (is_own and column.dtype == dtype):
        return False
    return dtype is not object or (column.size > 0 and isinstance(column.flat[0], str))


def _frozen(column: Any, dtype: Any) -> NDArray[Any]:
    values = np.array(list(map(str, column)) if dtype is object else column, dtype)
    values.flags.writeable = False
    return values


def _require(table: Any, valid: NDArray[np.bool_] | np.bool_, problem: str) -> None:
    if not valid.all():
        row = int(valid.argmin())
        which = repr(table.ids[row]) if hasattr(table, "ids") else f"row {row}"
        raise InputError(f"{type(table).__name__}: {which} {problem}")


def _is_finite(xy: Floats) -> NDArray[np.bool_]:
    return np.isfinite(xy[:, 0]) & np.isfinite(xy[:, 1])


def _require_within_the_day(table: Any, *names: str) -> None:
    for name in names:
        seconds = getattr(table, name)
        within = (seconds >= 0) & (seconds <= MAX_SECONDS)
        _require(table, within, f"needs {name} from 0 to {MAX_SECONDS:,.0f} seconds")


def _require_unique_ids(table: Any) -> None:
    if len(set(table.ids)) < len(table):
        _, first, count = np.unique(table.ids, return_index=True, return_counts=True)
        _require(table, ~np.isin(np.arange(len(table)), first[count > 1]), "appears twice")
