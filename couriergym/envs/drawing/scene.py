"""What a picture shows, whichever environment it comes from, and who describes it."""

import dataclasses
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from couriergym.envs.drawing import style
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.errors import InputError
from couriergym.world.compiled import Array
from couriergym.world.streets import StreetMap


class Spots(NamedTuple):
    xy: Array
    weights: Array


@dataclasses.dataclass(frozen=True, eq=False)
class Ground:
    """What stands still. It is drawn once, for as long as a painter gives the same object."""

    extent: Array  # points that must be in view
    restaurants: Spots
    customers: Spots
    streets: StreetMap | None = None
    cells: int | None = None  # across, on a grid

    def square(self) -> tuple[Array, float]:
        """The north-west corner and the side of the square that is shown."""
        low, high = self.extent.min(axis=0), self.extent.max(axis=0)
        side = float((high - low).max()) or 1.0
        side *= self.cells / (self.cells - 1) if self.cells else 1.05
        return (low + high) / 2 + np.array([-side, side]) / 2, side

    def zones(self, xy: Array, across: int) -> Array:
        """For each point, its zone among `across` × `across`, counted in reading order."""
        corner, side = self.square()
        column, row = ((xy - corner) * (1, -1) * across / side).astype(int).clip(0, across - 1).T
        return row * across + column


@dataclasses.dataclass(frozen=True)
class Scene:
    """What moves. Points are [n, 2], east and north in the ground's units."""

    clock: str
    score: str
    couriers: Array
    statuses: Array  # each one's CourierStatus
    routes: Sequence[Array]  # each one's way to its next stop; a single point if it has none
    waiting: Array  # the restaurants of orders that have no courier
    pick_ups: Array  # the restaurants of orders that have one
    doors: Array  # the customers of orders that have one
    trips: Sequence[Array] = ()  # from restaurant to door, for orders not yet picked up
    refused: Sequence[Array] = ()  # the same, for offers just turned down
    agents: Sequence[int] = ()  # among the couriers, where a policy plays only some


class Painter(ABC):
    """Describes a simulator's worlds. `Task.painter` names the subclass. Times are in ticks."""

    ticks_per_frame = 1.0
    legend: tuple[style.Mark, ...] | None = None  # what the marks mean, if not couriers and meals

    def __init__(self, simulator: Any) -> None:
        self.simulator = simulator

    @abstractmethod
    def now(self, world: int) -> float: ...

    @abstractmethod
    def ground(self, world: int) -> Ground: ...

    @abstractmethod
    def scene(self, world: int, at: float) -> Scene:
        """The world at a time within its last step."""

    def step(self, policy: Policy) -> None:
        """One step of a clip."""
        policy.step(self.simulator)


def make_painter(simulator: Simulator) -> Painter:
    if simulator.task.painter is None:
        raise InputError(f"{simulator.task.env_id} has no pictures")
    return pkgutil.resolve_name(simulator.task.painter)(simulator)
