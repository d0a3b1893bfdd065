"""Makes a task from an environment's id and settings."""

import logging
import pkgutil
from collections.abc import Mapping
from typing import Any

from couriergym.envs.catalogue import NAMESPACE, TASK_MAKERS
from couriergym.envs.simulator import Task
from couriergym.errors import InputError, check_choice, check_mapping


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
