"""A task is an environment id with its settings checked and its city built."""

import logging
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from couriergym.envs.registry import NAMESPACE, TASK_MAKERS
from couriergym.envs.simulator import Simulator
from couriergym.errors import InputError, check_choice, check_mapping
from couriergym.world.compiled import Array


class Task(ABC):
    """Makes simulators. Build one, and share it, to open a map only once."""

    env_id: str
    settings: dict[str, Any]  # as given, with the defaults filled in
    is_fleet = False
    team_reward = False
    notes: tuple[str, ...] = ()  # what users should know about how their input was read
    painter: str | None = None  # `module:name` of the `drawing.scene.Painter` for its worlds
    plain_policy = "rule"  # the baseline from which the gap to `optimal` is measured

    @property
    def autopilot(self) -> bool:
        """Whether routes are left to the shortest path."""
        return False

    def on_autopilot(self) -> "Task":
        """This task, with any routes left to the shortest path."""
        return self

    @property
    @abstractmethod
    def reward_scale(self) -> float:
        """The size of a large reward; learners divide by it."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Equal for two tasks exactly when they play the same episodes."""

    @property
    @abstractmethod
    def default_episodes(self) -> int:
        """Enough for a narrow interval in a few seconds."""

    @property
    @abstractmethod
    def validation_episodes(self) -> int:
        """Few enough to score a learner many times as it trains."""

    @property
    @abstractmethod
    def worlds_at_once(self) -> int:
        """A batch that is quick to step and small in memory."""

    @property
    def distinct_episodes(self) -> int | None:
        """How many episodes there are before they repeat, if they ever do."""
        return None

    @abstractmethod
    def simulator(self, num_worlds: int = 1) -> Simulator: ...

    def shared_out(self, rewards: Array) -> Array:
        """What each agent is paid, from what each earned [..., agents]."""
        if not self.team_reward:
            return rewards
        return rewards.sum(-1, keepdims=True).repeat(rewards.shape[-1], -1)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Task":
        return self


def make_task(env_id: str, /, **settings: Any) -> Task:
    """The task for `env_id`, given with or without the `couriergym/` prefix."""
    name = check_choice("environment", str(env_id).removeprefix(NAMESPACE), TASK_MAKERS)
    task: Task = pkgutil.resolve_name(TASK_MAKERS[name])(name, settings)
    for note in task.notes:
        logging.getLogger("couriergym").info(note)
    return task


def as_task(env: str | Task, settings: Mapping[str, Any] | None) -> Task:
    settings = check_mapping("settings", settings)
    if not isinstance(env, Task):
        return make_task(env, **settings)
    if settings:
        raise InputError("a task already has its settings; give them to make_task")
    return env


def with_defaults(env_id: str, given: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict:
    for name in given:
        check_choice(f"{env_id} setting", name, defaults)
    return {**defaults, **given}
