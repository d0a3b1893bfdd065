"""`Dispatch-v0` and `Assignment-v0` as tasks."""

import dataclasses
import functools
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

from couriergym.envs.day_fleet.policy_couriers import PolicyCouriers
from couriergym.envs.dispatch.assignment.layout import default_sizes
from couriergym.envs.dispatch.assignment.simulator import AssignmentSimulator
from couriergym.envs.dispatch.calibrated import calibrated_traffic
from couriergym.envs.dispatch.custom_functions import (
    CustomAssignmentSimulator,
    CustomDispatchSimulator,
    Sample,
    sample,
)
from couriergym.envs.dispatch.day_simulator import DaySimulator
from couriergym.envs.dispatch.scenario import Scenario
from couriergym.envs.dispatch.scenarios import open_scenario
from couriergym.envs.dispatch.settings import AssignmentSettings, DaySettings
from couriergym.envs.dispatch.simulator import DispatchSimulator
from couriergym.envs.dispatch.time_estimates import Estimated
from couriergym.envs.other_seat import identity_of
from couriergym.envs.settings import read_settings
from couriergym.envs.simulator import Task
from couriergym.errors import InputError
from couriergym.world.day import Day
from couriergym.world.days.conditions import Conditions
from couriergym.world.days.traffic import OTHERS, RUSH_HOUR, Traffic, rush_hour, traffic_from

_ORDERS_SCORED = 60_000
_PAIRS_AT_ONCE = 1 << 22
_ALWAYS_DESCRIBED = ("tick_seconds", "tip_scale", "preparation_noise", "travel_noise")


@dataclasses.dataclass(eq=False)
class DispatchTask(Task):
    env_id: str
    chosen: DaySettings
    scenario: Scenario
    conditions: Conditions
    notes: tuple[str, ...] = ()
    seat = "dispatcher"
    painter = "couriergym.envs.drawing.dispatch_painter:DispatchPainter"

    def __post_init__(self) -> None:
        self.settings = dict(vars(self.chosen))

    @property
    def reward_scale(self) -> float:
        return 10.0 if self.chosen.reward_function is None else self._sample.largest_reward or 1.0

    @functools.cached_property
    def fingerprint(self) -> str:
        given = vars(self.conditions).items()  # runs store this, so a default adds nothing
        conditions = ", ".join(f"{n}={v!r}" for n, v in given if v or n in _ALWAYS_DESCRIBED)
        own = f"Conditions({conditions}) {self._shape} {self.chosen.reward}"
        functions = f" {self._sample.digest}" if self._is_custom else ""
        other = "" if self._other_seat is None else f" with {identity_of(self._other_seat)}"
        return f"{self.scenario.digest()} {own}{functions}{other}"

    @property
    def default_episodes(self) -> int:
        return self.scenario.num_days or max(
            2, min(100, 2 * _ORDERS_SCORED // self.scenario.room.orders)
        )

    @property
    def worlds_at_once(self) -> int:
        return max(1, _ORDERS_SCORED // self.scenario.room.orders)

    @property
    def validation_episodes(self) -> int:
        return min(self.scenario.num_days or 8, 8)

    @property
    def distinct_episodes(self) -> int | None:
        return None if self.conditions.is_random else self.scenario.num_days

    @property
    def recorded_days(self) -> Sequence[Day]:
        return self.scenario.originals

    def only_days(self, numbers: Sequence[int]) -> Self:
        return dataclasses.replace(self, scenario=self.scenario.only_days(numbers))

    def for_training(self) -> Self:
        """The same returns but for a constant, paid sooner."""
        if self.chosen.reward_function is not None:
            return self
        return dataclasses.replace(self, chosen=dataclasses.replace(self.chosen, reward="delay"))

    @property
    def _shape(self) -> Any:
        return self.chosen.num_candidates

    @property
    def _other_seat(self) -> Any:
        return self.chosen.courier_policy

    def _with_couriers(self, simulator: DaySimulator) -> DaySimulator:
        if self.chosen.courier_policy is not None:
            simulator.seat_couriers(PolicyCouriers(self, simulator))
        return simulator

    @property
    def _is_custom(self) -> bool:
        return (self.chosen.observation_function or self.chosen.reward_function) is not None

    @functools.cached_property
    def _sample(self) -> Sample:
        return sample(self.simulator())

    def simulator(self, num_worlds: int = 1) -> DaySimulator:
        kind = CustomDispatchSimulator if self._is_custom else DispatchSimulator
        simulator = kind(self, num_worlds, self.scenario, self.conditions, self.chosen)
        return self._with_couriers(simulator)


class AssignmentTask(DispatchTask):
    chosen: AssignmentSettings
    is_discrete = False

    @property
    def worlds_at_once(self) -> int:
        orders, couriers, _ = self._shape
        return max(1, min(super().worlds_at_once, _PAIRS_AT_ONCE // (orders * couriers)))

    @functools.cached_property
    def _shape(self) -> Any:
        orders, couriers = default_sizes(self.scenario)
        chosen = self.chosen
        return chosen.max_orders or orders, chosen.max_couriers or couriers, chosen.action_form

    def simulator(self, num_worlds: int = 1) -> DaySimulator:
        kind = CustomAssignmentSimulator if self._is_custom else AssignmentSimulator
        sizes = dict(zip(("max_orders", "max_couriers"), self._shape, strict=False))
        chosen = dataclasses.replace(self.chosen, **sizes)
        return self._with_couriers(kind(self, num_worlds, self.scenario, self.conditions, chosen))


def dispatch(env_id: str, given: Mapping[str, Any]) -> DispatchTask:
    return day_task(DispatchTask, env_id, read_settings(DaySettings, env_id, given))


def assignment(env_id: str, given: Mapping[str, Any]) -> DispatchTask:
    return day_task(AssignmentTask, env_id, read_settings(AssignmentSettings, env_id, given))


def day_task(kind: type[DispatchTask], env_id: str, settings: DaySettings) -> DispatchTask:
    names = [field.name for field in dataclasses.fields(Conditions) if field.name != "traffic"]
    conditions = Conditions(**{name: getattr(settings, name) for name in names})
    scenario = Estimated(open_scenario(settings), settings)
    for unit in scenario.units:
        if abs(math.remainder(conditions.tick_seconds, unit)) > 1e-6:
            raise InputError(f"tick_seconds must be a multiple of this day's time step, {unit:g} s")
    notes, fitted = scenario.notes, settings.open_calibration()
    traffic = None if settings.traffic is None else _traffic(settings.traffic, scenario)
    if fitted and fitted.speeds:
        traffic = calibrated_traffic(fitted.speeds, traffic, scenario.day(0, 0), settings)
    if traffic is not None:
        conditions = dataclasses.replace(conditions, traffic=traffic)
        if scenario.day(0, 0).day.is_grubhub:
            notes += ("Grubhub's days have no clock, so traffic takes them to start at 09:00.",)
    return kind(env_id, settings, scenario, conditions, notes)


def _traffic(given: Any, scenario: Scenario) -> Traffic:
    vehicles = scenario.ground.vehicles
    if isinstance(given, str) and given == RUSH_HOUR:
        return rush_hour({name: each.roads for name, each in vehicles.items() if each})
    if isinstance(given, str | os.PathLike):
        from couriergym.data.traffic_tables import read_traffic

        given = read_traffic(given)
    traffic = given if isinstance(given, Traffic) else traffic_from(given)
    if not traffic.factors.keys() & {OTHERS, *vehicles}:
        raise InputError(f"traffic is given for {', '.join(traffic.factors)}, which no shift rides")
    return traffic
