"""What dispatchers plan with in place of true preparation and hand-over times."""

import dataclasses
import functools
import os
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np

from couriergym.envs.dispatch.scenarios import Scenario
from couriergym.errors import InputError
from couriergym.paths import user_path
from couriergym.world.day import DAY, MINUTE, Day
from couriergym.world.days.placing import PlacedDay
from couriergym.world.new_orders import NewOrders
from couriergym.world.streets import Floats

TRUTH, AVERAGE = "truth", "average"
# Each setting, with what opens a saved model. Forecasts are an extra, and load on first use.
FORECASTS = {
    "preparation_forecast": "couriergym.forecast.preparation:load",
    "hand_over_forecast": "couriergym.forecast.handover:load",
}
USUAL_PREPARATION = 15 * MINUTE
_USUAL_COUNTS_AS = 5  # orders, in an average


@runtime_checkable
class Forecast(Protocol):
    def minutes(self, orders: NewOrders) -> Floats:
        """A time for each order, from that order's own row."""


class Foreseen(Scenario):
    """Another scenario's days, with the times that dispatchers plan with."""

    def __init__(self, scenario: Scenario, settings: Mapping[str, Any]) -> None:
        self._scenario, self.ground, self.room = scenario, scenario.ground, scenario.room
        self.notes, self.num_days = scenario.notes, scenario.num_days
        self.streets, self.units = scenario.streets, scenario.units
        self._preparation = _planner("preparation_forecast", settings, _average_preparation)
        self._hand_over = _planner("hand_over_forecast", settings, _average_hand_over)
        self._recorded: dict[PlacedDay, PlacedDay] = {}
        self.day(0, 0)  # a forecast that does not suit the scenario fails now

    def day(self, seed: int, episode: int) -> PlacedDay:
        placed = self._scenario.day(seed, episode)
        if self.num_days is None:
            return self._planned(placed)
        if placed not in self._recorded:
            self._recorded[placed] = self._planned(placed)
        return self._recorded[placed]

    def continued(self, placed: PlacedDay, kept: int, now: float, seed: int) -> PlacedDay:
        other = self._scenario.continued(placed, kept, now, seed)
        return placed if other is placed else self._planned(other)

    def _planned(self, placed: PlacedDay) -> PlacedDay:
        return dataclasses.replace(
            placed,
            planned_preparation=self._preparation(placed.day) if self._preparation else None,
            planned_hand_over=self._hand_over(placed.day) if self._hand_over else None,
        )


def foreseen(scenario: Scenario, settings: Mapping[str, Any]) -> Scenario:
    hides_nothing = all(settings[name] == TRUTH for name in FORECASTS)
    return scenario if hides_nothing else Foreseen(scenario, settings)


def _planner(
    name: str, settings: Mapping[str, Any], average: Callable[[Day], Floats]
) -> Callable[[Day], Floats] | None:
    given = settings[name]
    if given in (TRUTH, AVERAGE):
        return average if given == AVERAGE else None
    if isinstance(given, str | os.PathLike) and user_path(given).is_dir():
        given = pkgutil.resolve_name(FORECASTS[name])(given)
    if not isinstance(given, Forecast):
        raise InputError(
            f'{name} must be "{TRUTH}", "{AVERAGE}", a fitted model\'s folder or an object with '
            f"minutes(orders), not {given!r}"
        )
    return functools.partial(_ask, name, given)


def _ask(name: str, forecast: Forecast, day: Day) -> Floats:
    orders = day.orders
    restaurants = day.restaurants.ids[orders.restaurant]
    known = NewOrders(restaurants, orders.address, orders.xy, orders.placed_at, day.origin)
    seconds = np.asarray(forecast.minutes(known), float) * MINUTE
    if seconds.shape != (len(orders),) or not ((seconds >= 0) & (seconds <= DAY)).all():
        raise InputError(f"{name} must give each order a time from 0 to {DAY / MINUTE:g} minutes")
    return seconds


def _average_preparation(day: Day) -> Floats:
    placed_at, ready_at = day.orders.placed_at, day.orders.ready_at
    return _average_so_far(ready_at - placed_at, ready_at, placed_at, USUAL_PREPARATION)


def _average_hand_over(day: Day) -> Floats:
    """When an order ends depends on the dispatcher, so it counts once its time has run out."""
    placed_at, seconds = day.orders.placed_at, day.hand_over
    over_at = placed_at + day.terms.max_click_to_door + seconds
    return _average_so_far(seconds, over_at, placed_at, day.terms.drop_off_service)


def _average_so_far(values: Floats, known_at: Floats, asked_at: Floats, usual: float) -> Floats:
    by_time = np.argsort(known_at, kind="stable")
    count = np.searchsorted(known_at[by_time], asked_at)
    totals = np.concatenate([[0], np.cumsum(values[by_time])])
    return np.asarray((totals[count] + _USUAL_COUNTS_AS * usual) / (count + _USUAL_COUNTS_AS))
