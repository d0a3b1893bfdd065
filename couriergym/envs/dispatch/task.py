"""`Dispatch-v0`: its settings and defaults."""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from couriergym.envs.dispatch.scenarios import DRAWING, READING, TERMS, Scenario, open_scenario
from couriergym.envs.dispatch.simulator import DispatchSimulator
from couriergym.envs.dispatch.time_estimates import FORECASTS, TRUTH, foreseen
from couriergym.envs.settings import with_defaults
from couriergym.envs.simulator import Task
from couriergym.errors import InputError, check_choice, check_number
from couriergym.world.day import Day
from couriergym.world.days.loading import Conditions

REWARDS = ("wait", "delay")
_DEFAULTS = (
    {"scenario": "town", "num_candidates": 6, "reward": "wait"}
    | vars(Conditions())
    | dict.fromkeys(("city", "max_speed_kmh", *DRAWING, *READING, *TERMS))
    | dict.fromkeys(FORECASTS, TRUTH)
)
_ORDERS_SCORED = 60_000


@dataclasses.dataclass(eq=False)
class DispatchTask(Task):
    env_id: str
    settings: dict[str, Any]
    scenario: Scenario
    conditions: Conditions
    num_candidates: int
    reward: str
    notes: tuple[str, ...] = ()
    seat = "dispatcher"
    painter = "couriergym.envs.drawing.dispatch_painter:DispatchPainter"

    @property
    def reward_scale(self) -> float:
        return 10.0

    @functools.cached_property
    def fingerprint(self) -> str:
        return f"{self.scenario.digest()} {self.conditions} {self.num_candidates} {self.reward}"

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
        noisy = self.conditions.preparation_noise or self.conditions.travel_noise
        return None if noisy else self.scenario.num_days

    @property
    def recorded_days(self) -> Sequence[Day]:
        return [self.scenario.day(number, 0).day for number in range(self.scenario.num_days or 0)]

    def only_days(self, numbers: Sequence[int]) -> "DispatchTask":
        return dataclasses.replace(self, scenario=self.scenario.only_days(numbers))

    def for_training(self) -> "DispatchTask":
        return dataclasses.replace(self, reward="delay")

    def simulator(self, num_worlds: int = 1) -> DispatchSimulator:
        return DispatchSimulator(self, num_worlds)


def dispatch(env_id: str, given: Mapping[str, Any]) -> DispatchTask:
    settings = with_defaults(env_id, given, _DEFAULTS)
    conditions = Conditions(
        tick_seconds=check_number("tick_seconds", settings["tick_seconds"], 1, 3600),
        tip_scale=check_number("tip_scale", settings["tip_scale"], 0.001),
        preparation_noise=check_number("preparation_noise", settings["preparation_noise"], 0, 2),
        travel_noise=check_number("travel_noise", settings["travel_noise"], 0, 2),
    )
    candidates = check_number("num_candidates", settings["num_candidates"], 1, 64, whole=True)
    reward = check_choice("reward", settings["reward"], REWARDS)
    scenario = foreseen(open_scenario(settings), settings)
    for unit in scenario.units:
        if abs(math.remainder(conditions.tick_seconds, unit)) > 1e-6:
            raise InputError(f"tick_seconds must be a multiple of this day's time step, {unit:g} s")
    return DispatchTask(env_id, settings, scenario, conditions, candidates, reward, scenario.notes)
