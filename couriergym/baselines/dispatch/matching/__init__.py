"""`matching`: at every tick, match anew all the orders that nobody has set off for."""

import numpy as np

from couriergym.baselines.dispatch.matching.candidate_routes import Desk, make_desk
from couriergym.baselines.dispatch.matching.demand_estimate import SAMPLE
from couriergym.baselines.dispatch.matching.repositioning import spread_out
from couriergym.baselines.dispatch.matching.search import replan
from couriergym.baselines.dispatch.planner import Planner
from couriergym.envs.simulator import Simulator
from couriergym.world.compiled import Array, bind, kernel
from couriergym.world.days.state import Days, day_at


class Matching(Planner):
    def start(self, simulator: Simulator, seed: int) -> None:
        super().start(simulator, seed)
        days = self.simulator.days
        self._desk = make_desk(days.couriers.shape[1], days.orders.shape[1])
        self._match = bind(_match, days, self._desk)

    def plan(self) -> None:
        self._match()


class MatchingWithRepositioning(Matching):
    """Also sends idle couriers ahead to restaurants."""

    def start(self, simulator: Simulator, seed: int) -> None:
        super().start(simulator, seed)
        near = np.zeros((SAMPLE + 1, SAMPLE))
        self._reposition = bind(_reposition, self.simulator.days, self._desk.outlook, near)

    def plan(self) -> None:
        super().plan()
        self._reposition()


@kernel
def _match(days: Days, desk: Desk) -> None:
    for index in range(len(days.clocks)):
        if not days.clocks[index].finished:
            replan(day_at(days, index), desk)


@kernel
def _reposition(days: Days, outlook: Array, near: Array) -> None:
    for index in range(len(days.clocks)):
        if not days.clocks[index].finished:
            spread_out(day_at(days, index), outlook[0], near)
