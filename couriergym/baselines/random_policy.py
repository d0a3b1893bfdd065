"""`random`: any allowed action."""

import numpy as np

from couriergym.envs.policy import Policy, random_allowed
from couriergym.envs.simulator import Simulator
from couriergym.world.compiled import Array


class Random(Policy):
    takes_any_rows = True

    def start(self, simulator: Simulator, seed: int) -> None:
        self.seat, self._generator = simulator.seat, np.random.default_rng(seed)
        self._scores = None if simulator.task.is_discrete else simulator.buffers.actions["scores"]

    def act(self, observations: Array, masks: Array) -> Array:
        if self._scores is not None:
            return self._generator.random(self._scores[:, 0].shape, np.float32)
        return random_allowed(masks, self._generator)
