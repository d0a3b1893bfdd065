"""The policy that a setting puts in the seat which an environment's actions do not play."""

import copy
import hashlib
import os
import pkgutil
from typing import Any

from couriergym.envs.policy import Policy
from couriergym.envs.policy_loaders import POLICY_LOADERS
from couriergym.envs.simulator import Task
from couriergym.errors import InputError
from couriergym.paths import user_path


def load_other_seat(setting: str, given: Any, task: Task) -> Policy:
    """A policy for one simulator. Several may play at once, so each gets its own shallow copy."""
    load = pkgutil.resolve_name(POLICY_LOADERS[setting])
    try:
        return load(copy.copy(given) if isinstance(given, Policy) else given, task)
    except InputError as error:
        raise InputError(f"{setting}: {error}") from None


def identity_of(given: Any) -> str:
    """For a fingerprint: a run's weights wherever they lie, or else a name and any plain values."""
    if isinstance(given, str | os.PathLike):
        weights = user_path(given) / "weights.npz"
        if not os.path.isfile(weights):
            return os.fspath(given)
        with weights.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    values = {
        name: value
        for name, value in getattr(given, "__dict__", {}).items()
        if isinstance(value, str | int | float) and not name.startswith("_")
    }
    return f"{getattr(given, '__qualname__', type(given).__qualname__)}{values}"
