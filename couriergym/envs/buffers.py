"""The arrays through which a simulator is played, and its saved states."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

from couriergym.world.compiled import Array

ColumnBounds = Mapping[str, tuple[float, float]]  # each observation column's name and bounds


class Buffers(NamedTuple):
    """Written over by every step: copy what you keep."""

    actions: Array  # int64[worlds, agents]
    observations: Array  # float32[worlds, agents, columns]
    masks: Array  # int8[worlds, agents, actions]
    rewards: Array  # float64[worlds, agents]
    elapsed: Array  # float64[worlds], in ticks
    terminated: Array  # bool[worlds]
    truncated: Array  # bool[worlds]

    def of(self, worlds: slice) -> "Buffers":
        return Buffers(*(array[worlds] for array in self))


@dataclasses.dataclass(frozen=True, repr=False)
class SavedState:
    """A saved state. Opaque, and for this process and its workers: it is not a file format."""

    _identity: tuple[Any, ...]
    _context: Any
    _contents: tuple[bytes, ...]
