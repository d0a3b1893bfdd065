"""The tasks of the four courier environments."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from couriergym.envs.courier.custom_simulator import CustomSimulator, Functions
from couriergym.envs.courier.function_trial import Trial, try_functions
from couriergym.envs.courier.problems import (
    Layout,
    Settings,
    build_problems,
    grid_layout,
    road_layout,
)
from couriergym.envs.courier.settings import (
    FleetSettings,
    GridFleetSettings,
    GridSettings,
    RoadFleetSettings,
    RoadSettings,
)
from couriergym.envs.courier.simulator import CourierSimulator
from couriergym.envs.settings import read_settings
from couriergym.envs.simulator import Task
from couriergym.envs.user_functions import read_function
from couriergym.errors import InputError
from couriergym.world.stepwise.problem import Problem


@dataclasses.dataclass(eq=False)
class CourierTask(Task):
    env_id: str
    settings: dict[str, Any]
    problems: tuple[Problem, ...]  # one for each variant; their fleet, horizon and rules are alike
    functions: Functions
    is_fleet: bool
    team_reward: bool
    notes: tuple[str, ...] = ()
    seat = "courier"
    painter = "couriergym.envs.drawing.courier_painter:CourierPainter"

    @property
    def num_couriers(self) -> int:
        return self.problems[0].num_couriers

    @property
    def is_custom(self) -> bool:
        return self.functions != Functions()

    @functools.cached_property
    def _trial(self) -> Trial:
        return try_functions(self, self.problems, self._plain_fingerprint)

    @property
    def reward_scale(self) -> float:
        if self.functions.reward is not None:
            return self._trial.largest_reward or 1.0
        earnable = (vars(each.rewards) | {"forbidden": each.lost_penalty} for each in self.problems)
        return max(abs(reward) for named in earnable for reward in named.values()) or 1.0

    @property
    def autopilot(self) -> bool:
        return self.problems[0].autopilot

    @property
    def fingerprint(self) -> str:
        return self._trial.digest if self.is_custom else self._plain_fingerprint

    @property
    def _plain_fingerprint(self) -> str:
        joined = " ".join(problem.fingerprint for problem in self.problems)
        return joined if len(self.problems) == 1 else hashlib.sha256(joined.encode()).hexdigest()

    @property
    def default_episodes(self) -> int:
        return self._whole_rounds(min(1000, max(10, 4000 // self.num_couriers)))

    @property
    def validation_episodes(self) -> int:
        return self._whole_rounds(max(2, 200 // self.num_couriers))

    def _whole_rounds(self, episodes: int) -> int:
        """At least that many, and as many of each variant."""
        return episodes + -episodes % len(self.problems)

    @property
    def worlds_at_once(self) -> int:
        return max(1, 2048 // self.num_couriers)

    def only_variant(self, index: int) -> "CourierTask":
        if len(self.problems) == 1:
            return self
        return dataclasses.replace(self, problems=(self.problems[index],))

    def alone(self, order_rates: Sequence[float]) -> "CourierTask":
        """One courier of this fleet, who is offered orders at a rate for each variant."""
        problems = tuple(map(Problem.with_order_rate, self.problems, order_rates))
        task = dataclasses.replace(self, problems=problems, is_fleet=False, team_reward=False)
        return task._with_rules(num_couriers=1, patience=0, lost_penalty=0.0)

    def cut_to(self, ticks: int) -> "CourierTask":
        """This task, with episodes of at most `ticks`. A demand profile is squeezed into them."""
        return self._with_rules(horizon=min(self.problems[0].horizon, ticks))

    def on_autopilot(self) -> "CourierTask":
        return self if self.autopilot else self._on_autopilot

    @functools.cached_property
    def _on_autopilot(self) -> "CourierTask":
        return self._with_rules(autopilot=True)

    def for_training(self) -> "CourierTask":
        """On roads the shortest paths are known, and a learner learns the rest."""
        return self if self.problems[0].on_grid else self.on_autopilot()

    def _with_rules(self, **changes: Any) -> "CourierTask":
        problems = tuple(dataclasses.replace(problem, **changes) for problem in self.problems)
        return dataclasses.replace(self, problems=problems)

    def simulator(self, num_worlds: int = 1) -> CourierSimulator:
        if self.is_custom:
            return CustomSimulator(self, self.problems, self.functions, num_worlds)
        return CourierSimulator(self, self.problems, num_worlds)


def courier_task(task: Task, needed_by: str) -> CourierTask:
    """`task`, if it is one of these."""
    if not isinstance(task, CourierTask):
        raise InputError(
            f"{needed_by} plays couriers on a grid or roads, and {task.env_id} has no such seat"
        )
    return task


def _make_task(
    kind: type[Settings],
    lay_out: Callable[[Settings], Layout],
    env_id: str,
    given: Mapping[str, Any],
) -> CourierTask:
    settings = read_settings(kind, env_id, given)
    problems, notes = build_problems(settings, lay_out)
    functions = Functions(
        read_function("observation_function", settings.observation_function),
        read_function("reward_function", settings.reward_function),
    )
    is_fleet = isinstance(settings, FleetSettings)
    shares = isinstance(settings, FleetSettings) and settings.team_reward
    return CourierTask(env_id, dict(vars(settings)), problems, functions, is_fleet, shares, notes)


grid = functools.partial(_make_task, GridSettings, grid_layout)
grid_fleet = functools.partial(_make_task, GridFleetSettings, grid_layout)
road = functools.partial(_make_task, RoadSettings, road_layout)
road_fleet = functools.partial(_make_task, RoadFleetSettings, road_layout)
