"""The base of dispatchers that plan for all orders at once, and not one in hand at a time."""

from abc import abstractmethod

import numpy as np

from couriergym.envs.dispatch.simulator import DispatchSimulator
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.errors import InputError
from couriergym.world.compiled import Array


class Planner(Policy):
    """Changes couriers' queues itself, and then postpones, which ends the tick."""

    seat = "dispatcher"
    simulator: DispatchSimulator

    def start(self, simulator: Simulator, seed: int) -> None:
        if not isinstance(simulator, DispatchSimulator):
            raise InputError("it holds the dispatcher's seat: use Dispatch-v0")
        self.simulator = simulator
        self._wakes = simulator.days.clocks["wakes_every_tick"]
        self._postpone = np.full_like(simulator.buffers.actions, simulator.postpone)

    def act(self, observations: Array, masks: Array) -> Array:
        self._wakes[:] = True
        self.plan()
        return self._postpone

    @abstractmethod
    def plan(self) -> None:
        """Plan this tick, in every world that is not finished."""
