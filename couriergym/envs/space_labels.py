"""Labels an environment's spaces with its task.

Stable-Baselines3 saves a model's spaces with it, so the label still says what the model was trained
under when it is loaded again. A wrapper that replaces a space drops its label, which shows too.
"""

import os
from collections.abc import Mapping
from typing import Any

from couriergym.envs.simulator import Task
from couriergym.world.day_identity import day_identity

_ATTRIBUTE = "couriergym_task"


def label_spaces(task: Task, *spaces: Any) -> None:
    """Only plain values go in, so that a saved model loads without couriergym."""
    label = {
        "env": task.env_id,
        "settings": {name: _short(v) for name, v in task.settings.items() if _is_plain(v)},
        "autopilot": task.autopilot,
        "days": [code for day in task.recorded_days for code in day_identity(day.orders.placed_at)],
    }
    for space in spaces:
        setattr(space, _ATTRIBUTE, label)


def label_of(space: Any) -> dict[str, Any] | None:
    return getattr(space, _ATTRIBUTE, None)


def _is_plain(value: Any) -> bool:
    if isinstance(value, Mapping) and not hasattr(value, "edges"):
        return all(isinstance(key, str) and _is_plain(item) for key, item in value.items())
    return value is None or isinstance(value, str | int | float | os.PathLike)


def _short(value: Any) -> Any:
    """A model gets shared, and the user's folders should not."""
    return os.path.basename(value) if isinstance(value, str | os.PathLike) else value
