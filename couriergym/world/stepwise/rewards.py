"""The reward table."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from couriergym.errors import InputError, check_choice, check_number

_LARGEST = 1e12


@dataclasses.dataclass(frozen=True)
class Rewards:
    """What each event earns. The two moves are per tick of travel."""

    stay: float
    idle_move: float
    move: float
    pick_up: float
    drop_off: float
    reject: float
    forbidden: float

    @classmethod
    def of(cls, scale: float, changes: Any = None) -> "Rewards":
        """The paper's table for a city of size `scale` (its m), with a user's `changes`."""
        prize = scale * scale
        paper = cls(0.0, -0.1, -1.0, prize, prize, -scale / 3, -prize)
        if changes is None:
            return paper
        if not isinstance(changes, Mapping):
            raise InputError(f"rewards must map names to numbers, not {changes!r}")
        checked = {
            check_choice("reward", name, vars(paper)): check_number(
                f"the reward for {name}", value, -_LARGEST, _LARGEST
            )
            for name, value in changes.items()
        }
        return dataclasses.replace(paper, **checked)
