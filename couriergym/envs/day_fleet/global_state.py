"""The whole of a day's present in one row, for centralised critics."""

import numpy as np

from couriergym.envs.buffers import ColumnBounds
from couriergym.envs.day_fleet.simulator import FleetSimulator
from couriergym.envs.dispatch.scenario import Scenario
from couriergym.world.actions import CourierStatus
from couriergym.world.compiled import Array
from couriergym.world.days.records import Stage

_BOUND = 1000.0
_DAY = ("time_of_day", "open_orders", "waiting_orders", "moves_left")
_SHIFT = (
    *("at_work", "agent", "x", "y", "end_x", "end_y", "free_in", "end_in", "shift_left"),
    *("fetching", "carrying", "load", "stops", "offers"),
)
_ORDER = (
    *("open", "stage", "shift", "restaurant_x", "restaurant_y", "customer_x", "customer_y"),
    *("age", "until_ready", "until_promised", "until_expected", "weight", "declines"),
)
_DAYS_SAMPLED, _MARGIN = 3, 1.5


class GlobalState:
    """Shifts are in order of their start, and orders oldest first. Unused rows are zeros.

    Times are in hours from now, and places in km from the day's first shift. `agent` and `shift`
    count from 1, as a share of their number.
    """

    def __init__(self, scenario: Scenario) -> None:
        self._shifts, self._orders = scenario.room.shifts, _most_open(scenario)
        names = [
            *_DAY,
            *(f"shift_{row}.{name}" for row in range(self._shifts) for name in _SHIFT),
            *(f"order_{row}.{name}" for row in range(self._orders) for name in _ORDER),
        ]
        self.columns: ColumnBounds = dict.fromkeys(names, (-_BOUND, _BOUND))

    def of(self, simulator: FleetSimulator, index: int) -> Array:
        platforms = simulator.platforms
        clock, rules, places = (
            part[index] for part in (platforms.clocks, platforms.rules, platforms.places)
        )
        now, hour = clock["now"], 60 * rules["units_per_minute"]
        origin = simulator.truths.places[index, simulator.truths.shifts["place"][index, 0]]

        def km(rows: Array) -> list[Array]:
            return [(places[axis][rows] - origin[axis]) / 1000 for axis in "xy"]

        def hours(*times: Array) -> list[Array]:
            return [(each - now) / hour for each in times]

        roster = platforms.rosters[index, : clock["num_on_roster"]]
        roster = roster[platforms.couriers["on_at"][index, roster] <= now]
        couriers, shifts = platforms.couriers[index, roster], np.zeros((self._shifts, len(_SHIFT)))
        free_at, end_at = (
            np.maximum(couriers[name], now) for name in ("expected_free_at", "end_at")
        )
        shifts[roster] = np.transpose([
            np.ones(len(roster)),
            (simulator.fleets.seats["agent"][index, roster] + 1) / simulator.num_agents,
            *km(couriers["place"]),
            *km(couriers["end_place"]),
            *hours(free_at, end_at, couriers["off_at"]),
            couriers["status"] == CourierStatus.FETCHING,
            couriers["status"] == CourierStatus.CARRYING,
            *(couriers[name] for name in ("load", "num_stops", "num_offers")),
        ])  # fmt: skip

        live = platforms.orders[index, clock["first_live"] : clock["num_orders"]]
        live = live[live["stage"] < Stage.DELIVERED]
        shown, orders = live[: self._orders], np.zeros((self._orders, len(_ORDER)))
        orders[: len(shown)] = np.transpose([
            np.ones(len(shown)),
            shown["stage"],
            (shown["courier"] + 1) / self._shifts,
            *km(shown["restaurant"]),
            *km(shown["customer"]),
            (now - shown["placed_at"]) / hour,
            *hours(shown["expected_ready_at"], shown["promised_at"], shown["expected_at"]),
            shown["weight"],
            shown["num_declines"],
        ])  # fmt: skip

        counts = len(live), (live["stage"] == Stage.WAITING).sum(), clock["moves_left"] > 0
        day = [(now + rules["time_of_day"]) / hour % 24 / 24, *counts]
        day[1:3] = np.divide(day[1:3], self._orders)
        row = np.concatenate([day, shifts.ravel(), orders.ravel()])
        return row.clip(-_BOUND, _BOUND).astype(np.float32)


def _most_open(scenario: Scenario) -> int:
    """Room for every order placed within the longest wait, with a margin for other days."""
    most = 1
    for number in range(scenario.num_days or _DAYS_SAMPLED):
        day = scenario.day(number, 0).day
        times = day.orders.placed_at
        within = np.arange(len(times)) - times.searchsorted(times - day.terms.max_click_to_door)
        most = max(most, within.max() + 1)
    return min(scenario.room.orders, int(_MARGIN * most))
