"""A task is an environment id with its settings checked and its city built."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from couriergym.envs.registry import NAMESPACE, TASK_MAKERS
from couriergym.envs.simulator import Simulator
from couriergym.errors import check_choice


class Task(ABC):
    """Makes simulators. Build one, and share it, to open a map only once."""

    env_id: str
    settings: dict[str, Any]  # as given, with the defaults filled in
    is_fleet = False
    team_reward = False
    notes: tuple[str, ...] = ()  # what users should know about how their input was read

    @property
    @abstractmethod
    def reward_scale(self) -> float:
        """The size of a large reward; learners divide by it."""

    @abstractmethod
    def simulator(self, num_worlds: int = 1) -> Simulator: ...

    def __deepcopy__(self, memo: dict[int, Any]) -> "Task":
        return self


def make_task(env_id: str, /, **settings: Any) -> Task:
    """The task for `env_id`, given with or without the `couriergym/` prefix."""
    name = check_choice("environment", str(env_id).removeprefix(NAMESPACE), TASK_MAKERS)
    return pkgutil.resolve_name(TASK_MAKERS[name])(name, settings)


def with_defaults(env_id: str, given: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict:
    for name in given:
        check_choice(f"{env_id} setting", name, defaults)
    return {**defaults, **given}
