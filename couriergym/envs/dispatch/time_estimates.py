"""What dispatchers plan with in place of true preparation and hand-over times."""

import dataclasses
import functools
import os
import pkgutil
from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np

from couriergym.envs.dispatch.scenario import Scenario, Wrapper
from couriergym.envs.dispatch.settings import DaySettings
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


Estimator = Callable[[Day], Floats | None]  # seconds for each order; None leaves them the truth


class Estimated(Wrapper):
    """Another scenario's days, with the times that dispatchers plan with."""

    def __init__(self, inner: Scenario, settings: DaySettings) -> None:
        super().__init__(inner)
        self._preparation = _estimator(
            "preparation_forecast", settings, _usual_preparation, _average_preparation
        )
        self._hand_over = _estimator(
            "hand_over_forecast", settings, _usual_hand_over, _average_hand_over
        )
        self._recorded: dict[PlacedDay, PlacedDay] = {}
        # A forecast that does not suit the scenario fails now.
        days = [self.day(number, 0) for number in range(self.num_days or 1)]
        if settings.preparation_forecast is None:
            self.notes += _note_on_ready_times(days)

    def day(self, seed: int, episode: int) -> PlacedDay:
        placed = self.inner.day(seed, episode)
        if self.num_days is None:
            return self._estimated(placed)
        if placed not in self._recorded:
            self._recorded[placed] = self._estimated(placed)
        return self._recorded[placed]

    def continued(self, placed: PlacedDay, kept: int, now: float, seed: int) -> PlacedDay:
        return self._estimated(self.inner.continued(placed, kept, now, seed))

    def _estimated(self, placed: PlacedDay) -> PlacedDay:
        preparation, hand_over = self._preparation(placed.day), self._hand_over(placed.day)
        if preparation is None and hand_over is None:
            return placed
        return dataclasses.replace(
            placed, planned_preparation=preparation, planned_hand_over=hand_over
        )


def _estimator(name: str, settings: DaySettings, usual: Estimator, average: Estimator) -> Estimator:
    given = getattr(settings, name)
    if given is None or given in (TRUTH, AVERAGE):
        return {None: usual, TRUTH: _truth, AVERAGE: average}[given]
    if isinstance(given, str | os.PathLike) and user_path(given).is_dir():
        given = pkgutil.resolve_name(FORECASTS[name])(given)
    if not isinstance(given, Forecast):
        raise InputError(
            f'{name} must be "{TRUTH}", "{AVERAGE}", a fitted model\'s folder or an object with '
            f"minutes(orders), not {given!r}"
        )
    return functools.partial(_ask, name, given)


def _truth(day: Day) -> None:
    return None


def _usual_preparation(day: Day) -> Floats | None:
    """The platform's own estimates; without one, the average in a log, and else the truth."""
    orders = day.orders
    given, true = orders.expected_ready_at - orders.placed_at, orders.ready_at - orders.placed_at
    is_missing = np.isnan(given)
    if is_missing.any():
        given = np.where(is_missing, _average_preparation(day) if day.is_log else true, given)
    is_recorded = day.history is None or not np.isnan(day.history.ready_at).all()
    if is_missing.all() and not (is_recorded and true.any()):
        return None  # every order is ready once placed
    return None if np.array_equal(given, true) else given


def _usual_hand_over(day: Day) -> Floats | None:
    is_recorded = day.is_log and not np.isnan(day.orders.hand_over).all()
    return _average_hand_over(day) if is_recorded else None


def _note_on_ready_times(days: list[PlacedDay]) -> tuple[str, ...]:
    hidden = [placed.day.orders for placed in days if placed.planned_preparation is not None]
    if not any(np.isnan(orders.expected_ready_at).any() for orders in hidden):
        return ()
    return (
        "Dispatchers learn an order's ready time only when it comes. Where no expected_ready_at "
        "is given, they expect the day's average so far.",
    )


def _ask(name: str, forecast: Forecast, day: Day) -> Floats:
    orders = day.orders
    restaurants = day.restaurants.ids[orders.restaurant]
    kitchens = day.restaurants.xy[orders.restaurant]
    known = NewOrders(
        restaurants, orders.address, orders.xy, orders.placed_at, day.origin, kitchens
    )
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
