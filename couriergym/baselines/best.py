"""`optimal`: the exact best policy for whichever seat it is given."""

from couriergym.baselines.freight.brokers import OptimalBroker
from couriergym.baselines.optimal import Optimal
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.errors import InputError
from couriergym.world.compiled import Array

SOLVERS: tuple[type[Policy], ...] = (Optimal, OptimalBroker)  # one for each seat that has one


class Best(Policy):
    def __init__(self) -> None:
        self._by_seat = {solver.seat: solver() for solver in SOLVERS}

    def start(self, simulator: Simulator, seed: int) -> None:
        if simulator.seat not in self._by_seat:
            raise InputError(
                f"optimal plays {' or '.join(f'a {seat}' for seat in self._by_seat)}, and "
                f"{simulator.task.env_id} has no such seat"
            )
        self.seat, self._player = simulator.seat, self._by_seat[simulator.seat]
        self._player.start(simulator, seed)

    def act(self, observations: Array, masks: Array) -> Array:
        return self._player.act(observations, masks)
