"""Plays rosters through drawn days, and counts what was late in each hour."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from couriergym.envs.dispatch.day_simulator import DaySimulator
from couriergym.envs.dispatch.task import DispatchTask
from couriergym.envs.policy import Policy
from couriergym.errors import InputError
from couriergym.experiments.evaluation.evaluator import play_batches
from couriergym.experiments.evaluation.statistics import Estimate, estimate_ratio
from couriergym.experiments.staffing.drawn_days import DrawnDays
from couriergym.experiments.staffing.rosters import Roster
from couriergym.world.compiled import Array
from couriergym.world.day import HOUR, MINUTE, Day, seconds_past_midnight
from couriergym.world.day_summary import least_click_to_door, summarise

MAX_HOURS = 8 * 24
# An order needs a courier from a little before its food is ready until a little after.
_NEEDED_AT = np.array([-10, -5, 0, 5]) * MINUTE
_APPROACH = 10 * MINUTE


class Counts(NamedTuple):
    """Of the orders that were not cancelled, in each hour."""

    orders: Array  # by when they were placed,
    on_time: Array
    undelivered: Array
    promised_before_ready: Array
    hopeless: Array  # late even with a courier waiting at the restaurant
    ready: Array  # by when they needed a courier,
    avoidably_late: Array
    work: Array  # in hours, to carry them one by one


@dataclasses.dataclass(frozen=True, eq=False)
class Trial:
    """Some days under one roster. Each of its `counts` is [days, hours]."""

    roster: Roster | None
    seeds: range
    counts: Counts
    summaries: list[dict[str, float]]

    @property
    def on_time(self) -> Estimate:
        return self.share(self.counts.on_time)

    def share(self, counted: Array) -> Estimate:
        return estimate_ratio(counted.sum(axis=1), self.counts.orders.sum(axis=1))

    def per_delivery(self, name: str) -> float:
        """A summary's column, over all the days' deliveries."""
        pairs = np.nan_to_num([(each[name], each["delivered"]) for each in self.summaries])
        return estimate_ratio(pairs.prod(axis=1), pairs[:, 1]).mean


class Trials:
    def __init__(self, task: DispatchTask, policy: Policy, least_hours: int) -> None:
        self.task, self._policy, self._least_hours = task, policy, least_hours

    @functools.cached_property
    def days(self) -> Sequence[Day]:
        """The recorded ones, or a few synthetic ones."""
        scenario = self.task.scenario
        return [scenario.day(number, 0).day for number in range(scenario.num_days or 4)]

    @functools.cached_property
    def hours(self) -> Array:
        """Those in which a courier may be needed."""
        midnights = np.array([seconds_past_midnight(day) for day in self.days])
        first = (midnights + [day.orders.placed_at[0] for day in self.days]).min() // HOUR
        first = max(first, np.ceil(midnights.min() / HOUR))  # no shift starts before its day
        ready = (midnights + [_last_ready(day) for day in self.days]).max()
        end = max((ready + 2 * _APPROACH) // HOUR + 1, first + self._least_hours)
        if end - first > MAX_HOURS:
            raise InputError(
                f"the orders of one day span {end - first:,.0f} hours, and the limit for staffing "
                f"is {MAX_HOURS}; give a folder with a log for each date"
            )
        return np.arange(first, end).astype(int)

    def play(self, roster: Roster | None, seeds: range, as_recorded: bool = False) -> Trial:
        """With no `roster`, the days keep their own shifts."""
        scenario = DrawnDays(self.task.scenario, roster, as_recorded)
        counts, summaries = zip(*self._play(scenario, seeds), strict=True)
        return Trial(roster, seeds, Counts(*np.stack(counts, axis=1)), list(summaries))

    def _play(self, scenario: DrawnDays, seeds: range) -> Iterator[tuple[Array, dict[str, float]]]:
        task = dataclasses.replace(self.task, scenario=scenario)
        for simulator in play_batches(self._policy, task, len(seeds), seeds.start):
            assert isinstance(simulator, DaySimulator)
            for index in range(simulator.num_worlds):
                day, outcome, trips = simulator.outcome(index)
                counts = self._count(day, outcome.delivered_at, ~outcome.cancelled, trips)
                yield np.array(counts), summarise(day, outcome, trips)

    def _count(self, day: Day, delivered_at: Array, wanted: Array, trips: Array) -> Counts:
        orders, midnight = day.orders, seconds_past_midnight(day)

        def by_hour(times: Array, amounts: Array) -> Array:
            slots = ((times + midnight) // HOUR - self.hours[0]).clip(0, len(self.hours) - 1)
            return np.bincount(slots.astype(int), amounts * wanted, len(self.hours))

        def by_need(amounts: Array) -> Array:
            times = np.maximum(orders.ready_at + _NEEDED_AT[:, None], orders.placed_at)
            return np.mean([by_hour(each, amounts) for each in times], axis=0)

        on_time = delivered_at <= orders.promised_at
        least = least_click_to_door(_always_staffed(day), trips, uncertain=True)
        hopeless = (orders.placed_at + least > orders.promised_at) & ~on_time
        work = _APPROACH + day.terms.pick_up_service + trips + day.hand_over
        too_soon = orders.promised_at < orders.ready_at
        kinds = wanted, on_time, np.isnan(delivered_at), too_soon, hopeless
        return Counts(
            *(by_hour(orders.placed_at, each) for each in kinds),
            *map(by_need, (wanted, ~on_time & ~hopeless, work / HOUR)),
        )


def _last_ready(day: Day) -> float:
    orders = day.orders
    return np.minimum(orders.ready_at, orders.placed_at + day.terms.max_click_to_door).max()


def _always_staffed(day: Day) -> Day:
    ends = np.full(len(day.couriers), day.orders.ready_at.max())
    shifts = dataclasses.replace(day.couriers, on_at=np.zeros_like(ends), off_at=ends)
    return dataclasses.replace(day, couriers=shifts)
