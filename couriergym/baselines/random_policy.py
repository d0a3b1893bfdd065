"""`random`: any allowed action."""

import numpy as np

from couriergym.envs.policy import Policy, random_allowed
from couriergym.envs.simulator import Simulator
from couriergym.world.compiled import Array


class Random(Policy):
    def start(self, simulator: Simulator, seed: int) -> None:
        self.seat, self._generator = simulator.seat, np.random.default_rng(seed)

    def act(self, observations: Array, masks: Array) -> Array:
        return random_allowed(masks, self._generator)
