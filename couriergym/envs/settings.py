"""An environment's settings are a dataclass that checks its own values."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar

from couriergym.errors import check_choice

Settings = TypeVar("Settings")


def read_settings(kind: type[Settings], env_id: str, given: Mapping[str, Any]) -> Settings:
    """`given`, with the dataclass's defaults for the rest. A name that it lacks is refused."""
    names = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    for name in given:
        check_choice(f"{env_id} setting", name, names)
    return kind(**given)
