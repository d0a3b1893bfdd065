"""The one protocol that every policy meets, learned or not."""

from abc import ABC, abstractmethod

import numpy as np

from couriergym.envs.simulator import Simulator
from couriergym.world.compiled import Array


class Policy(ABC):
    seat = "courier"

    def start(self, simulator: Simulator, seed: int) -> None:  # noqa: B027
        """Get ready to play `simulator`, or raise `InputError` if this policy cannot."""

    @abstractmethod
    def act(self, observations: Array, masks: Array) -> Array:
        """Actions [worlds, agents], from observations and masks [worlds, agents, ...]."""


def random_allowed(masks: Array, generator: np.random.Generator) -> Array:
    """For each mask, one of its allowed actions, all equally likely."""
    return (generator.random(masks.shape, np.float32) + masks).argmax(axis=-1)
