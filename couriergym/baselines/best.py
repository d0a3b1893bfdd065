"""`optimal`: the exact best policy for whichever seat it is given."""

from couriergym.baselines.freight.brokers import OptimalBroker
from couriergym.baselines.optimal import Optimal
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.world.compiled import Array


class Best(Policy):
    def __init__(self) -> None:
        self._courier, self._broker = Optimal(), OptimalBroker()

    def start(self, simulator: Simulator, seed: int) -> None:
        self._player = self._broker if simulator.seat == self._broker.seat else self._courier
        self._player.start(simulator, seed)
        self.seat = self._player.seat

    def act(self, observations: Array, masks: Array) -> Array:
        return self._player.act(observations, masks)
