"""What a dispatcher knows at one moment."""

import copy
import functools
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from couriergym.envs.dispatch.lazy_table import Table
from couriergym.errors import InputError, check_number
from couriergym.world.actions import CourierStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, bind
from couriergym.world.day import MINUTE, Terms, seconds_past_midnight
from couriergym.world.days.cost_matrices import fill_insertion_costs, fill_travel_times
from couriergym.world.days.placing import PlacedDay
from couriergym.world.days.records import MAX_STOPS, RECENT_ORDERS, VISIT, Stage
from couriergym.world.days.state import Platforms
from couriergym.world.streets import unproject

PICK_UP, DROP_OFF = "pick_up", "drop_off"
_STAGE_NAMES = np.array(["", *(stage.name.lower() for stage in Stage)], object)


class Snapshot:
    """The orders that are open and the couriers at work, and nothing that is still to come.

    Times are minutes, counted from the start of the day, and `x` and `y` are metres. A snapshot is
    a copy, so it can be kept. docs/your-dispatcher.md lists the columns.
    """

    def __init__(self, platforms: Platforms, placed: PlacedDay) -> None:
        day = placed.day
        self.terms: Terms = day.terms
        self.start, self.origin, self._midnight = day.start, day.origin, seconds_past_midnight(day)
        self._minutes, self.vehicles = placed.unit / MINUTE, placed.ground.vehicles
        self._show(platforms)
        numbers, shifts = self._orders["number"], self._couriers["shift"]
        self.order_ids, self.courier_ids = day.orders.ids[numbers], day.couriers.ids[shifts]
        self.restaurant_ids = day.restaurants.ids[self._kitchens["row"]]
        # For `save`, as the day gave them: the platform has them only in its own units.
        self.unit, self.streets = placed.unit, placed.ground.streets
        self.placed_at, self.speeds_kmh = (
            day.orders.placed_at[numbers],
            day.couriers.speed_kmh[shifts],
        )

    def _show(self, platforms: Platforms) -> None:
        self.platforms = platforms
        self._orders, self._couriers = platforms.orders[0], platforms.couriers[0]
        self._kitchens = platforms.kitchens[0][platforms.kitchens[0]["is_known"]]
        self.slots = np.flatnonzero(self._orders["stage"] < Stage.DELIVERED.value)  # of each row

    def with_platform(self, platforms: Platforms) -> "Snapshot":
        """Of a copy of its platform, on which plans have been tried."""
        other = copy.copy(self)
        vars(other).pop("_slot_of_order", None)
        other._show(platforms)
        return other

    @property
    def now(self) -> float:
        return float(self.platforms.clocks["now"][0] * self._minutes)

    @property
    def hour(self) -> float:
        """The time of day, from 0 to 24."""
        return (self.now + self._midnight / MINUTE) / 60 % 24

    @property
    def tick(self) -> float:
        """The minutes until the next plan."""
        return float(self.platforms.rules["tick"][0] * self._minutes)

    @property
    def moves_left(self) -> int:
        """How many idle couriers may still be sent to restaurants."""
        return int(self.platforms.clocks["moves_left"][0])

    @functools.cached_property
    def orders(self) -> Table:
        """A row for each order that has not ended, oldest first."""
        return self._order_table(self.slots)

    @functools.cached_property
    def recent_orders(self) -> Table:
        """The latest orders, ended or not: a sample of the demand."""
        return self._order_table(np.arange(len(self._orders))[-RECENT_ORDERS:])

    @functools.cached_property
    def couriers(self) -> Table:
        """A row for each courier who is on shift, or finishing one."""
        field, now = self._couriers.__getitem__, self.platforms.clocks["now"][0]
        return Table(
            {
                "id": lambda: self.courier_ids,
                "idle": lambda: (field("num_stops") == 0) & (field("status") == CourierStatus.IDLE),
                **self._place_columns("", lambda: field("place")),
                "free_at": lambda: np.maximum(field("expected_free_at"), now) * self._minutes,
                "queue": self._queues,
                "num_stops": lambda: field("num_stops"),
                "sets_off_at": lambda: np.where(
                    field("num_stops") > 0, field("sets_off_at") * self._minutes, np.nan
                ),
                **self._place_columns("end_", lambda: field("end_place")),
                "end_at": lambda: np.maximum(field("end_at"), now) * self._minutes,
                "load": lambda: field("load"),
                "capacity": lambda: field("capacity"),
                "vehicle": lambda: np.array([*self.vehicles], object)[field("vehicle")],
                "on_at": lambda: field("on_at") * self._minutes,
                "off_at": lambda: field("off_at") * self._minutes,
            }
        )

    @functools.cached_property
    def restaurants(self) -> Table:
        """Those of the open and recent orders."""
        places = self._place_columns("", lambda: self._kitchens["place"])
        return Table({"id": lambda: self.restaurant_ids, **places})

    def insertion_costs(self, orders: ArrayLike | None = None) -> Array:
        """[orders, couriers]: the tip-weighted minutes of waiting that each order would add.

        Infinite where it cannot be done. An order in a queue is costed as if taken out first.
        `orders` picks rows, as `snapshot.orders["waiting"]` does.
        """
        slots = self._rows(self.slots, orders, "orders")
        costs, roster = np.empty((len(self._couriers), len(slots))), self.platforms.rosters[0]
        scratch = self._couriers[:1].copy(), np.empty(MAX_STOPS + 1, VISIT)
        bind(fill_insertion_costs, self.platforms, slots, roster, *scratch, costs)()
        return costs.T * self._minutes

    def ride_times(self, orders: ArrayLike | None = None) -> Array:
        """[orders, couriers]: minutes from each courier's `place` to each order's restaurant."""
        targets = self._orders["restaurant"][self._rows(self.slots, orders, "orders")]
        departures = np.maximum(self._couriers["expected_free_at"], self.platforms.clocks["now"])
        everyone = np.arange(len(self._couriers))
        return self._travel_times(self._couriers["place"], targets, everyone, departures).T

    def travel_times(
        self, origins: ArrayLike, targets: ArrayLike, courier: Any = None, at: float | None = None
    ) -> Array:
        """[origins, targets]: minutes between places, as the `place` columns number them.

        They are for the courier with that id, or a typical one, who leaves `at` then, or now.
        """
        places = np.arange(2 * (len(self._orders) + len(self._couriers)))
        origins, targets = (self._rows(places, each, "places") for each in (origins, targets))
        traveller = NONE if courier is None else self.courier_row(courier)
        departure = round((self.now if at is None else check_number("at", at, 0)) / self._minutes)
        constants = (np.full(len(origins), each) for each in (traveller, departure))
        return self._travel_times(origins, targets, *constants)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a new folder, from which `couriergym.plan` gives the same plans as this does."""
        from couriergym.envs.dispatch.saving import save_snapshot  # it brings pandas

        save_snapshot(self, folder)

    def order_slot(self, order: Any) -> int:
        return self._find(self._slot_of_order, order, "order", "open")

    def courier_row(self, courier: Any) -> int:
        return self._find(self._row_of_courier, courier, "courier", "at work")

    def restaurant_row(self, restaurant: Any) -> int:
        rows = {name: row for row, name in enumerate(self.restaurant_ids)}
        return self._find(rows, restaurant, "restaurant", "in snapshot.restaurants")

    def stops_of(self, queue: np.void) -> list[tuple[str, str]]:
        stops = queue["stops"][: queue["num_stops"]].tolist()
        return [(self.order_ids[stop >> 1], DROP_OFF if stop & 1 else PICK_UP) for stop in stops]

    def __repr__(self) -> str:
        counts = f"{len(self.slots):,} open orders, {len(self._couriers):,} couriers"
        return f"Snapshot(minute {self.now:g}, {counts})"

    def __reduce__(self) -> tuple[Any, ...]:
        kept = {name: value for name, value in vars(self).items() if not isinstance(value, Table)}
        return object.__new__, (type(self),), kept

    @functools.cached_property
    def _slot_of_order(self) -> dict[str, int]:
        return dict(zip(self.order_ids[self.slots].tolist(), self.slots.tolist(), strict=True))

    @functools.cached_property
    def _row_of_courier(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.courier_ids.tolist())}

    def _find(self, rows: Mapping[str, int], name: Any, kind: str, state: str) -> int:
        if (row := rows.get(str(name))) is None:
            raise InputError(f"at minute {self.now:g}, {kind} {str(name)!r} is not {state}")
        return row

    def _rows(self, every: Array, chosen: Any, kind: str) -> Array:
        try:
            return every if chosen is None else np.ascontiguousarray(every[chosen]).reshape(-1)
        except IndexError as error:
            raise InputError(f"these are not {kind} of this snapshot: {error}") from None

    def _travel_times(
        self, origins: Array, targets: Array, travellers: Array, departures: Array
    ) -> Array:
        times = np.empty((len(origins), len(targets)))
        given = (each.astype(np.int64) for each in (origins, targets, travellers, departures))
        bind(fill_travel_times, self.platforms, *given, times)()
        return times * self._minutes

    def _order_table(self, slots: Array) -> Table:
        def field(name: str) -> Array:
            return self._orders[name][slots]

        def minutes(name: str) -> Callable[[], Array]:
            return lambda: field(name) * self._minutes

        holders = np.append(self.courier_ids, np.array([None]))
        return Table(
            {
                "id": lambda: self.order_ids[slots],
                "waiting": lambda: field("stage") == Stage.WAITING.value,
                "movable": lambda: field("stage") <= Stage.ASSIGNED.value,
                "stage": lambda: _STAGE_NAMES[field("stage")],
                "courier_id": lambda: holders[field("courier")],
                "restaurant_id": lambda: self.restaurant_ids[field("kitchen")],
                **self._place_columns("restaurant_", lambda: field("restaurant")),
                **self._place_columns("customer_", lambda: field("customer")),
                "placed_at": minutes("placed_at"),
                "expected_ready_at": minutes("expected_ready_at"),
                "expected_delivery_at": lambda: np.where(
                    np.isin(field("stage"), range(Stage.ASSIGNED, Stage.DELIVERED)),
                    field("expected_at") * self._minutes,
                    np.nan,
                ),
                "promised_at": minutes("promised_at"),
                "deadline": minutes("deadline"),
                "trip_time": minutes("trip"),
                "hand_over_time": minutes("expected_hand_over"),
                "tip": lambda: field("tip"),
                "weight": lambda: field("weight"),
                "declines": lambda: field("num_declines"),
            }
        )

    def _place_columns(
        self, prefix: str, places: Callable[[], Array]
    ) -> dict[str, Callable[[], Array]]:
        def axis(name: str) -> Array:
            return self.platforms.places[name][0, places()]

        def degrees(which: int) -> Array:
            assert self.origin is not None
            return unproject(np.stack([axis("x"), axis("y")], axis=1), self.origin)[which]

        columns = {
            "place": lambda: places().astype(int),
            "x": lambda: axis("x"),
            "y": lambda: axis("y"),
        }
        if self.origin is not None:
            columns |= {"lat": lambda: degrees(0), "lon": lambda: degrees(1)}
        return {prefix + name: maker for name, maker in columns.items()}

    def _queues(self) -> Array:
        return np.fromiter((tuple(self.stops_of(each)) for each in self._couriers), object)
