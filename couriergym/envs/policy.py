"""The one protocol that every policy meets, learned or not."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from couriergym.envs.simulator import Simulator
from couriergym.world.compiled import Array


class Policy(ABC):
    seat = "courier"
    on_autopilot = False  # it plays the same where routes are left to the shortest path
    takes_any_rows = False  # each row's action depends on that row alone

    def start(self, simulator: Simulator, seed: int) -> None:  # noqa: B027
        """Get ready to play `simulator`, or raise `InputError` if this policy cannot."""

    @abstractmethod
    def act(self, observations: Array, masks: Array) -> Array:
        """Actions [worlds, agents], from observations and masks [worlds, agents, ...]."""

    def require_actions(self) -> None:  # noqa: B027
        """Raise `InputError` if the actions of the simulator in play cannot express this policy."""

    def step(self, simulator: Simulator) -> int:
        """Play one step, and return how many worlds are finished."""
        if simulator.task.has_decisions:
            simulator.ask(self)  # type: ignore[attr-defined]
            return simulator.advance()
        return simulator.step(self.act(simulator.buffers.observations, simulator.buffers.masks))

    def skip_to_end(self) -> bool:
        """Finish every episode as `act` would, if there is a quicker way; say whether there was."""
        return False


def random_allowed(masks: Array, generator: np.random.Generator) -> Array:
    """For each mask, one of its allowed actions, all equally likely."""
    return (generator.random(masks.shape, np.float32) + masks).argmax(axis=-1)


def play_out(
    policy: Policy, simulator: Simulator, seed: int, watch: Callable[[int], Any] | None = None
) -> None:
    """Play one episode in every world. `watch` is told how many have finished after each step."""
    finished = 0
    simulator.reset(seed)
    policy.start(simulator, seed)
    if policy.skip_to_end():
        return
    while finished < simulator.num_worlds:
        finished = policy.step(simulator)
        if watch is not None:
            watch(finished)
